//! The states of each function along a list of passes, with what was said of them.

mod columns;
mod lineage;
mod notes;

use indexmap::IndexMap;
use mirlathe_check::{Side, Verdict};
use mirlathe_ir::Function;

pub use self::notes::Note;
use self::notes::{Finding, Placed};
use crate::listing::{self, Line};

/// For each function, a state for each pass that changed it or spoke of it.
#[derive(Default)]
pub struct History {
    pub(crate) functions: IndexMap<String, Track>,
    /// Whether the states are two files, which have few lines in common, and not steps.
    is_comparison: bool,
}

#[derive(Default)]
pub(crate) struct Track {
    pub(crate) states: Vec<State>,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) title: String,
    pub(crate) lines: Vec<Line>,
    notes: Vec<Placed>,
    /// On the step that led here.
    verdict: Option<Standing>,
    finding: Option<Finding>,
}

/// The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Differs,
    Undecided,
    Equivalent,
}

/// What the checker says of one step.
#[non_exhaustive]
pub struct Judgement<'a> {
    functions: [Option<&'a Function>; 2],
    verdict: &'a Verdict,
    explanation: String,
    excuse: Option<&'a str>,
}

impl<'a> Judgement<'a> {
    /// `explanation` is the message on the terminal, without colour.
    pub fn new(
        functions: [Option<&'a Function>; 2],
        verdict: &'a Verdict,
        explanation: String,
    ) -> Judgement<'a> {
        Judgement { functions, verdict, explanation, excuse: None }
    }

    /// The same, but undecided for the `reason`, if there is one.
    pub fn excused(self, reason: Option<&'a str>) -> Judgement<'a> {
        Judgement { excuse: reason, ..self }
    }

    fn standing(&self) -> Standing {
        match self.verdict {
            Verdict::Equivalent => Standing::Equivalent,
            Verdict::Differs(_) if self.excuse.is_none() => Standing::Differs,
            _ => Standing::Undecided,
        }
    }
}

impl History {
    /// One that will hold the two sides of checks.
    pub fn of_comparisons() -> History {
        History { is_comparison: true, ..History::default() }
    }

    /// Adds `function` as the pass `title` left it, unless that changed nothing and has no notes.
    pub fn record(&mut self, title: &str, function: &Function, notes: Vec<Note>) {
        self.track(function.name()).record(title, listing::lines(function), notes);
    }

    /// Adds a verdict on the step between two states with these `titles`, and the states too unless
    /// they have just been recorded.
    pub fn judge(&mut self, titles: [&str; 2], judgement: &Judgement) {
        let Some(function) = judgement.functions.into_iter().flatten().next() else { return };
        let track = self.track(function.name());
        let lines = judgement.functions.map(|it| it.map(listing::lines).unwrap_or_default());
        let notes = Side::BOTH.map(|side| notes::of_judgement(judgement, side, &lines[side]));
        let is_recorded = matches!(&track.states[..], [_, .., last]
            if last.title == titles[1] && last.verdict.is_none());
        if !is_recorded {
            let [before, after] = lines;
            track.record(titles[0], before, Vec::new());
            track.states.push(State {
                title: titles[1].to_owned(),
                lines: after,
                ..State::default()
            });
        }
        let [.., before, after] = &mut track.states[..] else { return };
        (after.verdict, after.finding) = (Some(judgement.standing()), Finding::of(judgement));
        [before, after].into_iter().zip(notes).for_each(|(state, own)| state.notes.extend(own));
    }

    /// Makes `name` the first of the functions that have its verdict.
    pub fn lead_with(&mut self, name: &str) {
        if let Some(place) = self.functions.get_index_of(name) {
            self.functions.move_index(place, 0);
        }
    }

    /// Whether some state of the function `name` is there.
    pub fn has(&self, name: &str) -> bool {
        self.functions.contains_key(name)
    }

    pub(crate) fn track(&mut self, name: &str) -> &mut Track {
        self.functions.entry(name.to_owned()).or_default()
    }
}

impl Track {
    pub(crate) fn record(&mut self, title: &str, lines: Vec<Line>, notes: Vec<Note>) {
        let old = self.states.last().map_or(&[][..], |state| &state.lines);
        let is_same = old.iter().map(|it| &it.text).eq(lines.iter().map(|it| &it.text));
        let notes = notes::place(notes, old, &lines);
        match self.states.last_mut() {
            // The same text may now show other instructions.
            Some(last) if is_same && notes.is_empty() => last.lines = lines,
            _ => self.states.push(State {
                title: title.to_owned(),
                lines,
                notes,
                ..State::default()
            }),
        }
    }

    fn standing(&self) -> Option<Standing> {
        self.states.iter().filter_map(|state| state.verdict).min()
    }
}

impl Standing {
    fn word(self) -> &'static str {
        ["differs", "undecided", "equivalent"][self as usize]
    }
}
