//! Tests candidates on several threads, with the result that one thread would give.
//!
//! Each candidate is made on the guess that all before it fail. The first interesting one in their
//! order wins, not the first to finish, and those behind it are cancelled.

use std::hash::{DefaultHasher, Hasher};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashSet;

use crate::case::Case;
use crate::oracle::{Counts, Error, Observer, Oracle, Verdict};

pub(crate) struct Speculator<'a, O> {
    pub(crate) oracle: &'a O,
    pub(crate) observer: &'a dyn Observer,
    pub(crate) jobs: usize,
    pub(crate) abort_on_unreadable: bool,
    pub(crate) counts: Mutex<Counts>,
    /// The hashes of the texts that are invalid or uninteresting.
    pub(crate) failed: Mutex<FxHashSet<u64>>,
}

struct Batch<T> {
    next: usize,
    running: Vec<(usize, T)>,
    /// The first that was interesting or went wrong.
    first: Option<(usize, Result<Case, Error>)>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<O: Oracle> Speculator<'_, O> {
    /// The first of `count` candidates that is smaller than `best` and interesting, with its place.
    pub(crate) fn first(
        &self,
        best: &Case,
        count: usize,
        make: &(dyn Fn(usize) -> String + Sync),
    ) -> Result<Option<(usize, Case)>, Error> {
        let batch = Mutex::new(Batch { next: 0, running: Vec::new(), first: None });
        let work = || {
            while let Some((place, token)) = self.enter(&batch, count) {
                let result = token.and_then(|token| self.judge(best, make(place), &token));
                self.finish(&mut lock(&batch), place, result.transpose());
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..self.jobs.min(count) {
                // With fewer threads the answer is the same.
                let _ = std::thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        let first = lock(&batch).first.take();
        first.map(|(place, result)| Ok((place, result?))).transpose()
    }

    fn enter(
        &self,
        batch: &Mutex<Batch<O::CancelToken>>,
        count: usize,
    ) -> Option<(usize, Result<O::CancelToken, Error>)> {
        let mut batch = lock(batch);
        let place = Some(batch.next).filter(|&place| place < count && batch.first.is_none())?;
        batch.next += 1;
        let token = self.oracle.cancel_token();
        batch.running.extend(token.iter().map(|token| (place, token.clone())));
        Some((place, token))
    }

    fn finish(
        &self,
        batch: &mut Batch<O::CancelToken>,
        place: usize,
        result: Option<Result<Case, Error>>,
    ) {
        batch.running.retain(|&(other, _)| other != place);
        if let Some(result) = result
            && batch.first.as_ref().is_none_or(|&(first, _)| place < first)
        {
            batch.first = Some((place, result));
            let later = batch.running.iter().filter(|&&(other, _)| other > place);
            later.for_each(|(_, token)| self.oracle.cancel(token));
        }
    }

    fn judge(
        &self,
        best: &Case,
        text: String,
        token: &O::CancelToken,
    ) -> Result<Option<Case>, Error> {
        if text == best.text() {
            return Ok(None);
        }
        let mut hasher = DefaultHasher::new();
        hasher.write(text.as_bytes());
        let hash = hasher.finish();
        if lock(&self.failed).contains(&hash) {
            lock(&self.counts).repeated += 1;
            return Ok(None);
        }
        let read = match best.with_text(text) {
            Ok(case) if case.score >= best.score => return Ok(None),
            Ok(case) => match case.new_error() {
                Some(error) => Err(format!("{}: {}", error.summary, error.detail)),
                None => Ok(case),
            },
            Err(error) if self.abort_on_unreadable => return Err(Error::Unreadable(error.message)),
            Err(error) => Err(error.message),
        };
        let Ok(case) = read.inspect_err(|why| self.observer.discarded(why)) else {
            lock(&self.counts).invalid += 1;
            lock(&self.failed).insert(hash);
            return Ok(None);
        };
        let verdict = self.oracle.test(case.text(), token)?;
        if verdict == Verdict::Uninteresting {
            lock(&self.failed).insert(hash);
        }
        let mut counts = lock(&self.counts);
        counts.tested += 1;
        self.observer.tested(*counts);
        Ok((verdict == Verdict::Interesting).then_some(case))
    }
}
