//! Looks for an input on which the two functions part, by running both.
//!
//! It is a small coverage-guided fuzzer. Inputs are made up as a run asks for them. One that reaches a new
//! edge is kept, and changed so that a comparison turns or two pointers meet. An input counts only if the
//! first side is defined on it. The search is seeded, and its budget counts steps.

mod collisions;
mod comparison;
mod feasibility;
mod inventor;
mod parting;
mod premises;
mod report;
mod shrink;

use fastrand::Rng;
use mirlathe_interpreter::Cause;
use mirlathe_interpreter::isolated::{self, End, Key, Manner, Run, Scenario, stack_top};
use mirlathe_ir::{Block, FrameState, Inst};
use mirlathe_semantics::values::{Listing, Word};
use rustc_hash::{FxHashMap, FxHashSet};

use self::comparison::{Comparison, Mismatch};
use self::inventor::Dice;
use self::premises::Ranges;
pub(crate) use self::premises::are_comparable;
use crate::alias::Pointers;
use crate::frames::{Anchor, Frames};
use crate::subject::Subject;
use crate::verdict::{Difference, Side};

/// The search ends after so many runs in a row that reach nothing new.
const PATIENCE: usize = 96;
/// Short runs go on for so many steps in any case.
const LEAST_STEPS: usize = 60_000;
/// How often an input that makes the first side go wrong is mended.
const MOST_REPAIRS: usize = 6;

pub(crate) enum Found {
    Difference(Box<Difference>),
    /// Both sides did the same on so many inputs.
    Agreement(usize),
}

pub(crate) struct Search<'a> {
    subjects: [Subject<'a>; 2],
    listings: &'a [Listing<'a>; 2],
    pointers: Pointers<'a>,
    ranges: Ranges,
    /// Where each side's objects lie.
    placements: [Scenario; 2],
    is_placed_alike: bool,
    steps_per_run: usize,
}

/// Both runs on one input.
struct Trial {
    scenario: Scenario,
    runs: [Run; 2],
}

/// Whether the second side has each object of the first at the same place.
fn is_paired(frames: &Frames) -> bool {
    let [old, new] = frames
        .places
        .each_ref()
        .map(|all| FxHashSet::from_iter(all.values().flatten().map(|it| it.anchor)));
    frames.is_laid_out[Side::After] || old.is_subset(&new)
}

/// Puts the objects where the proof has them.
fn placement(listing: &Listing, frames: &Frames, side: Side) -> Scenario {
    let (top, mut next) = (stack_top(listing.convention().pointer_bits), 0);
    let mut anchors = FxHashMap::default();
    let mut all = Vec::from_iter(
        frames
            .places
            .iter()
            .flat_map(|it| it.values().flatten())
            .map(|it| (it.anchor, it.offset.unsigned_abs() + it.bytes as u32)),
    );
    all.sort_unstable();
    for (anchor, reach) in all.into_iter().rev().chain(frames.bottom.map(|it| (it.anchor, 0))) {
        anchors.entry(anchor).or_insert_with(|| match (anchor, frames.realignment) {
            (Anchor::Top, _) => top,
            (Anchor::Aligned, Some(it)) => {
                top.wrapping_add_signed(it.offset.into()) & it.alignment.wrapping_neg()
            }
            _ => {
                next += 2 * u64::from(reach + 256).next_multiple_of(256);
                top - (1 << 22) - next + u64::from(reach + 256).next_multiple_of(256)
            }
        });
    }
    let address =
        |it: crate::frames::Extent| anchors[&it.anchor].wrapping_add_signed(it.offset.into());
    let objects =
        frames.places[side].iter().filter(|it| it.1.is_some() && !listing.function()[it.0].fixed);
    let all = objects.filter_map(|(object, place)| Some((Key::Object(object), address((*place)?))));
    let all = all.chain(frames.bottom.map(|it| (Key::Bottom, address(it))));
    Scenario(all.filter(|_| listing.lifter.frame == FrameState::Abstract).collect())
}

impl<'a> Search<'a> {
    /// Without `frames`, each side has its objects where it likes.
    pub(crate) fn new(
        subjects: [Subject<'a>; 2],
        listings: &'a [Listing<'a>; 2],
        frames: Option<&Frames>,
    ) -> Search<'a> {
        let placements = Side::BOTH.map(|side| {
            frames.map_or(Scenario::default(), |it| placement(&listings[side], it, side))
        });
        let steps_per_run = 2000 + 2 * subjects[Side::Before].function.inst_capacity();
        Search {
            subjects,
            listings,
            pointers: Pointers::new(subjects[Side::Before]),
            ranges: Ranges::new(subjects[Side::Before], &listings[Side::Before]),
            placements,
            is_placed_alike: frames.is_some_and(is_paired),
            steps_per_run,
        }
    }

    /// `scenario` as `side` is run on it.
    fn placed(&self, side: Side, scenario: &Scenario) -> Scenario {
        let mut own = scenario.clone();
        own.0.extend(self.placements[side].0.clone());
        own
    }

    fn run(&self, side: Side, scenario: &mut Scenario, dice: Option<&mut Dice>) -> Run {
        let mut own = self.placed(side, scenario);
        let steps = if side == Side::Before { self.steps_per_run } else { 4 * self.steps_per_run };
        let run = isolated::run(
            &self.listings[side],
            &mut own,
            dice.map(|it| it as _),
            if side == Side::Before { Manner::Wary } else { Manner::Plain },
            steps,
        );
        own.0.retain(|key, _| !matches!(key, Key::Object(_) | Key::Bottom));
        *scenario = own;
        run
    }

    fn comparison<'c>(&'c self, runs: &'c [Run; 2]) -> Comparison<'c> {
        Comparison { listings: self.listings, runs, is_placed_alike: self.is_placed_alike }
    }

    /// Runs both sides on just what is given, and tells how they part if that counts.
    fn replay(&self, mut scenario: Scenario) -> Option<(Trial, Mismatch)> {
        let runs = Side::BOTH.map(|side| self.run(side, &mut scenario, None));
        let mismatch = self.comparison(&runs).first_mismatch()?;
        let is_defined = matches!(runs[Side::Before].end, End::Done)
            && feasibility::is_feasible(
                self.subjects[Side::Before],
                &self.pointers,
                &runs[Side::Before],
                &scenario,
            )
            && self.ranges.hold(&self.listings[Side::Before], &runs[Side::Before], &scenario);
        let trial = Trial { scenario, runs };
        (is_defined && self.is_concrete(&trial, &mismatch)).then_some((trial, mismatch))
    }

    /// Whether some values of the second side's undefined bits bring `mismatch` about. A run takes more bits
    /// for undefined than depend on those.
    fn is_concrete(&self, trial: &Trial, mismatch: &Mismatch) -> bool {
        let is_about_them = match (mismatch.values, &trial.runs[Side::After].end) {
            (Some(([_, found], _)), _) => found.bits.undefined != 0,
            (None, end) => matches!(end, End::Stopped { cause: Cause::UndefinedValue, .. }),
        };
        let shows = |manner: Manner| {
            let (listing, mut own) =
                (&self.listings[Side::After], self.placed(Side::After, &trial.scenario));
            let filled = isolated::run(listing, &mut own, None, manner, 4 * self.steps_per_run);
            !matches!(filled.end, End::Done)
                || self
                    .comparison(&[trial.runs[Side::Before].clone(), filled])
                    .first_mismatch()
                    .is_some()
        };
        let mut manners =
            [false, true].map(Manner::Uniform).into_iter().chain((0..4).map(Manner::Random));
        !is_about_them || manners.any(shows)
    }

    /// Whether the first side does the same with its objects elsewhere.
    fn ignores_placement(&self, trial: &Trial) -> bool {
        let (listing, mut moved) = (&self.listings[Side::Before], trial.scenario.clone());
        let (function, top) = (listing.function(), stack_top(listing.convention().pointer_bits));
        let mut next = top - (1 << 21);
        for object in function.stack_objects().filter(|&it| function[it].local_offset.is_none()) {
            next -= function[object].size.min(1 << 16).next_multiple_of(64) + 192;
            moved.0.insert(Key::Object(object), next);
        }
        moved.0.insert(Key::Bottom, next - (1 << 24) - 48);
        let runs = [
            trial.runs[Side::Before].clone(),
            isolated::run(listing, &mut moved, None, Manner::Wary, self.steps_per_run),
        ];
        self.is_placed_alike || self.comparison(&runs).first_mismatch().is_none()
    }

    /// The input as a counterexample: cut off behind the mismatch, replayed and shrunk.
    fn confirm(&self, trial: &Trial, mismatch: &Mismatch) -> Option<Difference> {
        let mut scenario = trial.scenario.clone();
        let events = &trial.runs[Side::Before].events;
        let is_call = |it: &&isolated::Event| matches!(it.kind, isolated::EventKind::Call(_));
        let calls = events[..mismatch.event].iter().filter(is_call).count() as u32;
        if events[mismatch.event..].iter().any(|it| is_call(&it)) {
            scenario.0.insert(Key::Exits(calls + 1), 1);
        }
        let found = self.replay(scenario).filter(|it| self.ignores_placement(&it.0))?;
        let (trial, mismatch) = self.shrink(found);
        Some(self.report(&trial, &mismatch))
    }

    /// Runs the first side, and gives a pointer to each input that it needs as one.
    fn first_run(&self, scenario: &mut Scenario, dice: &mut Dice, steps: &mut usize) -> Run {
        for repairs in 0.. {
            let run = self.run(Side::Before, scenario, Some(dice));
            *steps += run.steps.len() + run.inputs.len() + 50;
            match &run.end {
                End::Stopped { cause, culprit, .. }
                    if repairs < MOST_REPAIRS
                        && let Some(origin) = culprit.origin =>
                {
                    let key = run.inputs[origin as usize].clone();
                    scenario.0.insert(key.clone(), dice.repair(&key, *cause == Cause::BadAccess));
                }
                _ => return run,
            }
        }
        self.run(Side::Before, scenario, None)
    }

    /// Takes about so many `steps`. `hints` are values to begin with.
    pub(crate) fn find(&self, hints: &[(Word, u64)], budget: usize) -> Found {
        let mut rng = Rng::with_seed(1);
        let (mut kept, mut edges) =
            (Vec::<Trial>::new(), FxHashSet::<(Side, Block, Block)>::default());
        let (mut steps, mut idle, mut agreed, mut tried) =
            (0, 0, 0, FxHashMap::<Inst, u32>::default());
        let mut collisions = Vec::new();
        let hinted =
            Scenario(hints.iter().map(|&(word, value)| (Key::Register(0, word), value)).collect());
        for round in 0.. {
            if steps > budget || steps > LEAST_STEPS && idle > PATIENCE + 8 * kept.len() {
                break;
            }
            let mut dice = Dice::new(rng.fork(), &self.listings[Side::Before]);
            let collision = if rng.u32(..3) == 0 { collisions.pop() } else { None };
            let is_collision = collision.is_some();
            let mut scenario =
                match kept.len().checked_sub(1).filter(|_| round > 3 && rng.u32(..4) > 0) {
                    _ if let Some(collision) = collision => collision,
                    Some(last) => {
                        dice.mutate(&kept[rng.usize(..=last).max(rng.usize(..=last))], &mut tried)
                    }
                    None if round < 2 => hinted.clone(),
                    None => Scenario::default(),
                };
            let before = self.first_run(&mut scenario, &mut dice, &mut steps);
            let after = self.run(Side::After, &mut scenario, Some(&mut dice));
            steps += after.steps.len() + after.inputs.len() + 50;
            let trial = Trial { scenario, runs: [before, after] };
            match self.comparison(&trial.runs).first_mismatch() {
                Some(mismatch) if let Some(difference) = self.confirm(&trial, &mismatch) => {
                    return Found::Difference(Box::new(difference));
                }
                Some(_) => steps += 2 * trial.runs[Side::Before].steps.len(),
                None => {
                    agreed += usize::from(trial.runs.iter().all(|it| matches!(it.end, End::Done)))
                }
            }
            let known = edges.len();
            edges.extend(Side::BOTH.into_iter().flat_map(|side| {
                trial.runs[side].blocks.windows(2).map(move |it| (side, it[0].0, it[1].0))
            }));
            idle = if edges.len() > known { 0 } else { idle + 1 };
            // What such an input leads to is not followed further.
            if !is_collision && collisions.is_empty() && rng.u32(..4) == 0 {
                collisions = trial.collisions();
            }
            if edges.len() > known || kept.is_empty() {
                kept.push(trial.forgetful());
            }
        }
        Found::Agreement(agreed)
    }
}

impl Trial {
    /// With only what it takes to change the input.
    fn forgetful(mut self) -> Trial {
        for run in &mut self.runs {
            (run.events, run.steps, run.blocks, run.touches) = Default::default();
            let mut seen = FxHashSet::default();
            run.nudges.retain(|it| seen.insert((it.0, it.1)) && seen.len() < 2000);
        }
        self
    }
}
