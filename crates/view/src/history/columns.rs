//! The data of the page that has a column for each pass.

use std::io;

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use super::lineage::Lineage;
use super::notes::{Anchor, Finding, Mark};
use super::{History, Standing, State, Track};
use crate::page::Sheet;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Columns<'a> {
    shows_changes: bool,
    columns: Vec<Column<'a>>,
    /// The passes that have no column, since they changed nothing that counts.
    quiet: Vec<&'a str>,
}

#[derive(Serialize)]
struct Column<'a> {
    title: &'a str,
    verdict: Option<&'static str>,
    finding: Option<&'a Finding>,
    /// The index of each line's text, the number that it shares with its ancestors, and its change.
    rows: Vec<(usize, usize, i8)>,
    notes: Vec<Remark<'a>>,
}

#[derive(Serialize)]
struct Remark<'a> {
    row: Option<usize>,
    mark: Mark,
    text: &'a str,
    operand: Option<[usize; 2]>,
}

const ADDED: i8 = 1;
const REMOVED: i8 = -1;

impl History {
    /// A sheet for each function, with those that differ first.
    pub fn sheets(&self) -> io::Result<Vec<Sheet>> {
        let mut tracks = Vec::from_iter(&self.functions);
        tracks.sort_by_key(|(_, track)| track.standing().unwrap_or(Standing::Equivalent));
        tracks
            .into_par_iter()
            .map(|(name, track)| sheet(name, track, !self.is_comparison))
            .collect()
    }
}

fn sheet(name: &str, track: &Track, shows_changes: bool) -> io::Result<Sheet> {
    let mut writer = Writer { shows_changes, ..Writer::default() };
    let mut all = Columns { shows_changes, ..Columns::default() };
    for (nth, state) in track.states.iter().enumerate() {
        let column = writer.column(state, nth.checked_sub(1).map(|it| &track.states[it]));
        let is_idle = column.rows.iter().all(|row| row.2 == 0) && column.notes.is_empty();
        match is_idle && shows_changes && nth > 0 && column.finding.is_none() {
            true => all.quiet.push(column.title),
            false => all.columns.push(column),
        }
    }
    Sheet::new(name, track.standing().map(Standing::word), &Vec::from_iter(writer.texts), &all)
}

#[derive(Default)]
struct Writer<'a> {
    shows_changes: bool,
    texts: IndexSet<&'a str, FxBuildHasher>,
    /// The number of each line of the last state.
    numbers: Vec<usize>,
    last_number: usize,
}

impl<'a> Writer<'a> {
    fn column(&mut self, state: &'a State, earlier: Option<&'a State>) -> Column<'a> {
        let old = earlier.map_or(&[][..], |it| &it.lines);
        let Lineage { parents, is_added, removed } = Lineage::new(old, &state.lines);
        let shows_changes = self.shows_changes && earlier.is_some();
        let (mut rows, mut places, mut numbers) = (Vec::new(), FxHashMap::default(), Vec::new());
        let mut removed = removed.into_iter().filter(|_| shows_changes).peekable();
        for at in 0..=state.lines.len() {
            while let Some((gone, _)) = removed.next_if(|it| it.1 == at) {
                places.insert(Anchor::Earlier(gone), rows.len());
                rows.push((self.texts.insert_full(&old[gone].text).0, self.numbers[gone], REMOVED));
            }
            let Some(line) = state.lines.get(at) else { break };
            self.last_number += usize::from(parents[at].is_none());
            numbers.push(parents[at].map_or(self.last_number, |parent| self.numbers[parent]));
            places.insert(Anchor::Own(at), rows.len());
            let change = if shows_changes && is_added[at] { ADDED } else { 0 };
            rows.push((self.texts.insert_full(&line.text).0, numbers[at], change));
        }
        self.numbers = numbers;
        let notes = state.notes.iter().map(|note| Remark {
            row: note.anchor.and_then(|anchor| places.get(&anchor).copied()),
            mark: note.mark,
            text: &note.text,
            operand: note.operand,
        });
        Column {
            title: &state.title,
            verdict: state.verdict.map(Standing::word),
            finding: state.finding.as_ref(),
            notes: notes.collect(),
            rows,
        }
    }
}
