//! The search.
//!
//! A reduction has a number of sites, and a candidate applies it at a range of them. On its first
//! visit the ranges halve, from all sites down to one. Later visits go one by one, and double the
//! range after each success. Ranges run from the end of the file, so that uses go before their
//! definitions and the sites still to come keep their numbers. A round takes the reductions of
//! structure, again while they gain much, and then those of detail. Rounds go on until one gains
//! nothing, so in the result no single site of any reduction can go.

use std::ops::Range;
use std::sync::Mutex;

use crate::case::{Case, Size};
use crate::oracle::{Counts, Error, Observer, Oracle};
use crate::reductions::{REDUCTIONS, Reduction, Stage, Strategy};
use crate::speculation::{Speculator, lock};

/// How to search.
#[derive(Clone, Debug)]
pub struct Options {
    /// The reductions to use. Their order does not matter.
    pub reductions: Vec<&'static Reduction>,
    /// Whether to drop default YAML even if `tidy` is not among them.
    pub drop_defaults: bool,
    /// How many tests run at once.
    pub jobs: usize,
    /// The most rounds to make.
    pub rounds: usize,
    /// How often the first range is halved before it is tried.
    pub granularity: u32,
    /// Whether a candidate that cannot be read back is an error.
    pub abort_on_unreadable: bool,
}

/// What one reduction achieved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gain {
    /// Its name.
    pub reduction: &'static str,
    /// How many of its candidates were kept.
    pub steps: usize,
    /// How many were tested.
    pub tests: usize,
    /// The instructions that it removed.
    pub instructions: isize,
    /// The bytes that it removed.
    pub bytes: isize,
}

/// How a reduction went.
#[derive(Debug)]
pub struct Summary {
    /// The smallest interesting file.
    pub best: Case,
    /// In the order in which the reductions first ran.
    pub gains: Vec<Gain>,
    /// What became of the candidates.
    pub counts: Counts,
    /// Why it ended early, if it did.
    pub error: Option<Error>,
}

struct Engine<'a, O> {
    speculator: Speculator<'a, O>,
    options: &'a Options,
    best: Case,
    gains: Vec<Gain>,
}

struct Step {
    name: &'static str,
    strategy: &'static Strategy,
    is_new: bool,
}

/// Shrinks `input`, which `oracle` must find interesting.
pub fn reduce(
    input: Case,
    oracle: &impl Oracle,
    observer: &dyn Observer,
    options: &Options,
) -> Summary {
    let speculator = Speculator {
        oracle,
        observer,
        jobs: options.jobs,
        abort_on_unreadable: options.abort_on_unreadable,
        counts: Mutex::default(),
        failed: Mutex::default(),
    };
    let mut engine = Engine { speculator, options, best: input, gains: Vec::new() };
    let error = engine.run().err();
    let counts = *lock(&engine.speculator.counts);
    Summary { best: engine.best, gains: engine.gains, counts, error }
}

impl<O: Oracle> Engine<'_, O> {
    fn steps(&self, stage: Stage) -> Vec<Step> {
        let strategies = REDUCTIONS
            .iter()
            .flat_map(|all| all.strategies.iter().map(move |strategy| (all.name, strategy)));
        let is_chosen = |name, strategy: &Strategy| {
            self.options.reductions.iter().any(|chosen| chosen.name == name)
                || self.options.drop_defaults && strategy.drops_defaults
        };
        let chosen = strategies
            .filter(|&(name, strategy)| is_chosen(name, strategy) && strategy.runs_in(stage));
        chosen.map(|(name, strategy)| Step { name, strategy, is_new: true }).collect()
    }

    fn run(&mut self) -> Result<(), Error> {
        let [mut opening, mut structure, mut detail] =
            [Stage::Opening, Stage::Structure, Stage::Detail].map(|it| self.steps(it));
        for round in 0..self.options.rounds {
            let before = self.best.score;
            if round == 0 {
                opening
                    .iter_mut()
                    .try_for_each(|step| self.visit(step, step.strategy.stage != Stage::Opening))?;
            }
            loop {
                let complexity = self.best.score.complexity;
                structure.iter_mut().try_for_each(|step| self.visit(step, false))?;
                if 3 * self.best.score.complexity >= 2 * complexity {
                    break;
                }
            }
            detail.iter_mut().try_for_each(|step| self.visit(step, false))?;
            if self.best.score == before {
                break;
            }
        }
        Ok(())
    }

    fn visit(&mut self, step: &mut Step, all_or_nothing: bool) -> Result<(), Error> {
        let sites = step.strategy.sites(&self.best);
        if sites == 0 {
            return Ok(());
        }
        self.speculator.observer.started(step.name);
        let (size, tested) = (self.best.size(), lock(&self.speculator.counts).tested);
        let mut steps = 0;
        let halves = std::mem::take(&mut step.is_new) && step.strategy.halves;
        let mut width = if halves || all_or_nothing {
            sites.checked_shr(self.options.granularity).unwrap_or(1)
        } else {
            1
        }
        .max(1);
        let result = loop {
            let result = self.sweep(step, width, &mut steps);
            if result.is_err() || width == 1 || all_or_nothing {
                break result;
            }
            width = width.min(step.strategy.sites(&self.best)).div_ceil(2).max(1);
        };
        let tests = lock(&self.speculator.counts).tested - tested;
        self.record(step.name, size, steps, tests);
        result
    }

    /// Tries each range of `width` sites once, from the last.
    fn sweep(&mut self, step: &Step, width: usize, steps: &mut usize) -> Result<(), Error> {
        let (mut end, mut streak) = (usize::MAX, 0);
        loop {
            end = end.min(step.strategy.sites(&self.best));
            let plain = (1..=end).rev().step_by(width).map(|end| end.saturating_sub(width)..end);
            // After two successes in a row, more is likely to go.
            let bold = (streak >= 2 && end > width)
                .then(|| end.saturating_sub(width << (streak - 1).min(20))..end);
            let ranges: Vec<Range<usize>> = bold.into_iter().chain(plain).collect();
            let make = |place: usize| step.strategy.candidate(&self.best, ranges[place].clone());
            let Some((place, case)) = self.speculator.first(&self.best, ranges.len(), &make)?
            else {
                return Ok(());
            };
            streak = if place == 0 { streak + 1 } else { 1 };
            (end, self.best) = (ranges[place].start, case);
            *steps += 1;
            self.speculator.observer.improved(step.name, &self.best)?;
        }
    }

    fn record(&mut self, reduction: &'static str, before: Size, steps: usize, tests: usize) {
        if self.gains.iter().all(|gain| gain.reduction != reduction) {
            self.gains.push(Gain { reduction, ..Gain::default() });
        }
        let after = self.best.size();
        for gain in self.gains.iter_mut().filter(|gain| gain.reduction == reduction) {
            gain.steps += steps;
            gain.tests += tests;
            gain.instructions += before.instructions as isize - after.instructions as isize;
            gain.bytes += before.bytes as isize - after.bytes as isize;
        }
    }
}
