//! The dumps of a log, taken as lines of text. Here every change of the text counts.

use std::fmt;

use serde::Serialize;

use crate::History;
use crate::edits::{self, Edit};
use crate::history::Track;
use crate::listing::{Line, Shown};
use crate::paint::Paint::{Bold, Green, Plain, Red};

/// The states of the functions that `wanted` accepts. A dump that a crash cut short is kept.
pub fn read(text: &str, wanted: impl Fn(&str) -> bool) -> History {
    let mut history = History::default();
    for dump in mirlathe_dump::dumps(text).into_iter().filter(|dump| wanted(dump.function)) {
        let title = dump.heading.map_or("dump".to_owned(), |heading| {
            format!("{}{}", if heading.is_before { "Before " } else { "" }, heading.text)
        });
        let lines = dump.lines().filter(|(_, line)| !line.is_empty());
        let lines = lines.map(|(_, line)| Line { text: line.to_owned(), shown: Shown::Other });
        history.track(dump.function).record(&title, lines.collect(), Vec::new());
    }
    history
}

/// What the passes did to one function. Its serialized form is the JSON that users see.
#[derive(Serialize)]
pub struct Changes<'a> {
    name: &'a str,
    summary: &'static str,
    columns: Vec<Column<'a>>,
}

#[derive(Serialize)]
struct Column<'a> {
    title: &'a str,
    lines: Vec<Row<'a>>,
    notes: [&'static str; 0],
}

#[derive(Serialize)]
struct Row<'a> {
    text: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    mark: Option<Mark>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Mark {
    Added,
    Removed,
}

/// The changes of each function.
pub fn changes(history: &History) -> impl Iterator<Item = Changes<'_>> {
    history.functions.iter().map(|(name, Track { states })| {
        let columns = states.iter().enumerate().map(|(nth, state)| Column {
            title: &state.title,
            lines: compare(&states[nth.saturating_sub(1)].lines, &state.lines),
            notes: [],
        });
        Changes { name, summary: "", columns: columns.collect() }
    })
}

fn compare<'a>(old: &'a [Line], new: &'a [Line]) -> Vec<Row<'a>> {
    let [old, new] = [old, new].map(|lines| Vec::from_iter(lines.iter().map(|it| &*it.text)));
    let mut rows = Vec::new();
    for Edit { same: [_, same], changed: [gone, come] } in edits::between(&old, &new) {
        let (removed, added) = (Some(Mark::Removed), Some(Mark::Added));
        for (texts, mark) in [(&new[same], None), (&old[gone], removed), (&new[come], added)] {
            rows.extend(texts.iter().map(|&text| Row { text, mark }));
        }
    }
    rows
}

/// The passes, with how many lines came and went.
impl fmt::Display for Changes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}:", Bold.on(self.name))?;
        for column in &self.columns {
            let count = |mark| column.lines.iter().filter(|it| it.mark == Some(mark)).count();
            let [added, removed] = [('+', Mark::Added), ('-', Mark::Removed)]
                .map(|(sign, mark)| format!("{:>6}", format!("{sign}{}", count(mark))));
            writeln!(f, "{} {}  {}", Green.on(added), Red.on(removed), Plain.on(column.title))?;
        }
        Ok(())
    }
}
