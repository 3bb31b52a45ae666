//! The states of each function along a list of passes, with what changed and what was said.

use std::fmt;

use indexmap::IndexMap;
use mirlathe_check::{Outcome, Side, Verdict};
use mirlathe_ir::{Function, Inst};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::edits::{self, Edit};
use crate::listing::{self, Line, Shown};
use crate::paint::Paint::{Bold, Green, Plain, Red};

/// For each function, a column for each pass that changed it or spoke of it.
#[derive(Default)]
pub struct History {
    functions: IndexMap<String, Track>,
}

#[derive(Default, Serialize)]
pub(crate) struct Track {
    name: String,
    summary: String,
    columns: Vec<Column>,
    #[serde(skip)]
    latest: Vec<Line>,
}

#[derive(Serialize)]
struct Column {
    title: String,
    lines: Vec<Row>,
    /// What is about no one line.
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Row {
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    mark: Option<Mark>,
    #[serde(skip)]
    shown: Shown,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Mark {
    Added,
    Removed,
    Remark,
    Fault,
}

/// A remark to put under a line.
pub struct Note {
    about: Shown,
    mark: Mark,
    text: String,
}

impl Note {
    /// A remark on `inst`, or on the whole function.
    pub fn new(inst: Option<Inst>, text: impl Into<String>) -> Note {
        Note {
            about: inst.map_or(Shown::Other, Shown::Inst),
            mark: Mark::Remark,
            text: text.into(),
        }
    }

    /// What `verdict` says of one side: the value that differs, its origin and the path to it.
    pub fn of_verdict(verdict: &Verdict, side: Side) -> Vec<Note> {
        let difference = match verdict {
            Verdict::Equivalent => return vec![Note::new(None, "equivalent")],
            Verdict::Undecided(doubt) => {
                return vec![Note::new(doubt.insts[side], format!("undecided: {}", doubt.reason))];
            }
            Verdict::Differs(difference) => difference,
        };
        let values = [("should be", &difference.expected), ("is", &difference.found)];
        let fault = |inst, text| Note { mark: Mark::Fault, ..Note::new(inst, text) };
        let mut notes = vec![
            fault(None, format!("differs: {}", difference.summary)),
            fault(difference.insts[side], format!("it {} {}", values[side].0, values[side].1.text)),
        ];
        for (verb, origin) in values {
            let site = origin.site.filter(|site| site.side == side);
            notes.extend(
                site.map(|it| fault(Some(it.inst), format!("what it {verb} comes from here"))),
            );
        }
        let path = difference.path.iter().zip(1..).filter(|_| side == Side::After);
        notes.extend(path.map(|(&block, step)| Note {
            about: Shown::Label(block),
            ..Note::new(None, format!("step {step} of the path"))
        }));
        notes
    }
}

impl History {
    /// The two sides of each check, with the functions that differ first.
    pub fn of_checks(outcomes: &[Outcome]) -> History {
        let (mut history, mut outcomes) = (History::default(), Vec::from_iter(outcomes));
        outcomes.sort_by_key(|outcome| match outcome.verdict {
            Verdict::Differs(_) => 0,
            Verdict::Undecided(_) => 1,
            Verdict::Equivalent => 2,
        });
        for outcome in outcomes {
            let track = history.track(outcome.name());
            track.summary = outcome.verdict.word().to_owned();
            for side in Side::BOTH {
                let lines = outcome.functions[side].map(listing::lines).unwrap_or_default();
                let lines = lines.iter().map(|line| row(line, None)).collect();
                let mut column = Column { title: side.to_string(), lines, notes: Vec::new() };
                column.annotate(Note::of_verdict(&outcome.verdict, side));
                track.columns.push(column);
            }
        }
        history
    }

    /// Adds `function` as the pass `title` left it, unless that changed nothing and has no notes.
    pub fn record(&mut self, title: &str, function: &Function, notes: Vec<Note>) {
        self.record_lines(title, function.name(), listing::lines(function), notes);
    }

    /// Adds notes to the last column of the function `name`.
    pub fn annotate(&mut self, name: &str, notes: Vec<Note>) {
        if let Some(column) = self.track(name).columns.last_mut() {
            column.annotate(notes);
        }
    }

    /// Whether some state of the function `name` is there.
    pub fn has(&self, name: &str) -> bool {
        self.functions.contains_key(name)
    }

    pub(crate) fn record_lines(
        &mut self,
        title: &str,
        name: &str,
        new: Vec<Line>,
        notes: Vec<Note>,
    ) {
        let track = self.track(name);
        let old = if track.columns.is_empty() { &new } else { &track.latest };
        let lines = compare(old, &new);
        if track.columns.is_empty() || !notes.is_empty() || lines.iter().any(|it| it.mark.is_some())
        {
            let mut column = Column { title: title.to_owned(), lines, notes: Vec::new() };
            column.annotate(notes);
            track.columns.push(column);
        }
        track.latest = new;
    }

    /// The functions, as the page and JSON have them.
    pub fn functions(&self) -> impl Iterator<Item = impl Serialize> {
        self.functions.values()
    }

    fn track(&mut self, name: &str) -> &mut Track {
        let new = || Track { name: name.to_owned(), ..Track::default() };
        self.functions.entry(name.to_owned()).or_insert_with(new)
    }
}

fn row(line: &Line, mark: Option<Mark>) -> Row {
    Row { text: line.text.clone(), mark, shown: line.shown }
}

fn compare(old: &[Line], new: &[Line]) -> Vec<Row> {
    let [before, after] = [old, new].map(|lines| Vec::from_iter(lines.iter().map(|it| &it.text)));
    let mut rows = Vec::new();
    for Edit { same: [_, same], changed: [gone, come] } in edits::between(&before, &after) {
        rows.extend(new[same].iter().map(|line| row(line, None)));
        rows.extend(old[gone].iter().map(|line| row(line, Some(Mark::Removed))));
        rows.extend(new[come].iter().map(|line| row(line, Some(Mark::Added))));
    }
    rows
}

impl Column {
    /// A note goes under its instruction, or under where that was removed.
    fn annotate(&mut self, notes: Vec<Note>) {
        let mut places = FxHashMap::default();
        for (place, row) in self.lines.iter().enumerate().filter(|it| it.1.shown != Shown::Other) {
            if row.mark != Some(Mark::Removed) || !places.contains_key(&row.shown) {
                places.insert(row.shown, place);
            }
        }
        let mut rows = Vec::from_iter(self.lines.drain(..).enumerate());
        for Note { about, mark, text } in notes {
            match places.get(&about) {
                Some(&place) => {
                    rows.push((place, Row { text, mark: Some(mark), shown: Shown::Other }))
                }
                None => self.notes.push(text),
            }
        }
        rows.sort_by_key(|&(place, _)| place);
        self.lines.extend(rows.into_iter().map(|(_, row)| row));
    }
}

/// Each function's columns, with how many lines came and went.
impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for track in self.functions.values() {
            writeln!(f, "{}:", Bold.on(&track.name))?;
            for column in &track.columns {
                let count = |mark| column.lines.iter().filter(|it| it.mark == Some(mark)).count();
                let [added, removed] = [('+', Mark::Added), ('-', Mark::Removed)]
                    .map(|(sign, mark)| format!("{:>6}", format!("{sign}{}", count(mark))));
                writeln!(
                    f,
                    "{} {}  {}",
                    Green.on(added),
                    Red.on(removed),
                    Plain.on(&column.title)
                )?;
            }
        }
        Ok(())
    }
}
