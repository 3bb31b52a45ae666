//! Tests candidates on several threads, with the result that one thread would give.
//!
//! Each candidate is made on the guess that all before it fail. The first interesting one in their
//! order wins, not the first to finish, and those behind it are withdrawn.

use std::hash::{DefaultHasher, Hasher};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashSet;

use crate::{Case, Error, Observer};

/// What a test says of a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It still shows what is sought.
    Interesting,
    /// It does not.
    Boring,
    /// The test was stopped before it could tell.
    Withdrawn,
}

/// The test. It is called on several threads at once.
pub trait Oracle: Sync {
    /// A handle by which one test can be stopped.
    type Ticket: Clone + Send;

    /// A handle for the next test.
    fn ticket(&self) -> Result<Self::Ticket, Error>;

    /// Tests a file. An error ends the reduction.
    fn test(&self, text: &str, ticket: &Self::Ticket) -> Result<Verdict, Error>;

    /// Says that a test's answer is no longer needed.
    fn withdraw(&self, ticket: &Self::Ticket);
}

/// What became of the candidates.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    /// Given to the test.
    pub tested: usize,
    /// Discarded by the verifier.
    pub invalid: usize,
    /// Seen before.
    pub repeated: usize,
}

pub(crate) struct Racer<'a, O> {
    pub(crate) oracle: &'a O,
    pub(crate) observer: &'a dyn Observer,
    pub(crate) jobs: usize,
    pub(crate) abort_on_unreadable: bool,
    pub(crate) counts: Mutex<Counts>,
    /// The hashes of the texts that are invalid or boring.
    pub(crate) failed: Mutex<FxHashSet<u64>>,
}

struct Race<T> {
    next: usize,
    running: Vec<(usize, T)>,
    /// The first that was interesting or went wrong.
    first: Option<(usize, Result<Case, Error>)>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<O: Oracle> Racer<'_, O> {
    /// The first of `count` candidates that is smaller than `best` and interesting, with its place.
    pub(crate) fn first(
        &self,
        best: &Case,
        count: usize,
        make: &(dyn Fn(usize) -> String + Sync),
    ) -> Result<Option<(usize, Case)>, Error> {
        let race = Mutex::new(Race { next: 0, running: Vec::new(), first: None });
        let work = || {
            while let Some((place, ticket)) = self.enter(&race, count) {
                let result = ticket.and_then(|ticket| self.judge(best, make(place), &ticket));
                self.finish(&mut lock(&race), place, result.transpose());
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..self.jobs.min(count) {
                // With fewer threads the answer is the same.
                let _ = std::thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        let first = lock(&race).first.take();
        first.map(|(place, result)| Ok((place, result?))).transpose()
    }

    fn enter(
        &self,
        race: &Mutex<Race<O::Ticket>>,
        count: usize,
    ) -> Option<(usize, Result<O::Ticket, Error>)> {
        let mut race = lock(race);
        let place = Some(race.next).filter(|&place| place < count && race.first.is_none())?;
        race.next += 1;
        let ticket = self.oracle.ticket();
        race.running.extend(ticket.iter().map(|ticket| (place, ticket.clone())));
        Some((place, ticket))
    }

    fn finish(
        &self,
        race: &mut Race<O::Ticket>,
        place: usize,
        result: Option<Result<Case, Error>>,
    ) {
        race.running.retain(|&(other, _)| other != place);
        if let Some(result) = result
            && race.first.as_ref().is_none_or(|&(first, _)| place < first)
        {
            race.first = Some((place, result));
            let later = race.running.iter().filter(|&&(other, _)| other > place);
            later.for_each(|(_, ticket)| self.oracle.withdraw(ticket));
        }
    }

    fn judge(&self, best: &Case, text: String, ticket: &O::Ticket) -> Result<Option<Case>, Error> {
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
        let case = match best.with_text(text) {
            Ok(case) if case.score >= best.score => return Ok(None),
            Ok(case) if !case.has_new_errors() => case,
            Err(error) if self.abort_on_unreadable => return Err(Error::Unreadable(error.message)),
            _ => {
                lock(&self.counts).invalid += 1;
                lock(&self.failed).insert(hash);
                return Ok(None);
            }
        };
        let verdict = self.oracle.test(case.text(), ticket)?;
        if verdict == Verdict::Boring {
            lock(&self.failed).insert(hash);
        }
        let mut counts = lock(&self.counts);
        counts.tested += 1;
        self.observer.tested(*counts);
        Ok((verdict == Verdict::Interesting).then_some(case))
    }
}
