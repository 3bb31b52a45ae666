//! What one side holds at some point, on the paths that lead there.

use mirlathe_semantics::values::{Field, Word};
use mirlathe_solver::Term;
use rustc_hash::FxHashMap;

use super::memory::{Memories, Memory, Span};
use super::value::{Value, Values};

const CELL_BYTES: i32 = 8;

/// What holds a value that nobody else can see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Location {
    Word(Word),
    /// The eight bytes of the frame at so many times eight bytes from a base.
    Cell(Term, i32),
}

#[derive(Clone)]
pub(super) struct State {
    /// Whether control gets here.
    pub(super) path: Term,
    /// What is missing is undefined.
    pub(super) locations: FxHashMap<Location, Value>,
    pub(super) memory: Memory,
    /// How many of the first side's events stand in front of the last barrier that was passed, with that.
    pub(super) epoch: usize,
    /// The number of the region, and how many branches it has had on the way here.
    pub(super) region: u32,
    pub(super) branches: u32,
    /// The size of the call frame that is open.
    pub(super) call_frame: Option<u64>,
    /// Whether the variables of the frame may hold something.
    pub(super) is_in_use: bool,
    /// Whether the frame may have been taken down.
    pub(super) is_torn_down: bool,
}

fn cells(span: Span) -> impl Iterator<Item = (Location, Span, Span)> {
    let indices =
        span.offset.div_euclid(CELL_BYTES)..=(span.range().end - 1).div_euclid(CELL_BYTES);
    indices.filter_map(move |index| {
        let cell = Span { offset: index * CELL_BYTES, bytes: CELL_BYTES, ..span };
        Some((Location::Cell(span.base, index), cell, cell.common(span)?))
    })
}

impl State {
    pub(super) fn get(&self, values: &mut Values, location: Location, bits: u32) -> Value {
        self.locations.get(&location).copied().unwrap_or_else(|| values.undefined(bits))
    }

    pub(super) fn field(&self, values: &mut Values, field: Field) -> Value {
        let word = self.get(values, Location::Word(field.word), field.word_bits);
        values.extract(word, field.low, field.bits)
    }

    pub(super) fn set_field(&mut self, values: &mut Values, field: Field, value: Value) {
        let word = match field.bits == field.word_bits {
            true => value,
            false => {
                let old = self.get(values, Location::Word(field.word), field.word_bits);
                values.insert(old, field.low, value)
            }
        };
        self.locations.insert(Location::Word(field.word), word);
    }

    pub(super) fn forget_field(&mut self, values: &mut Values, field: Field) {
        if field.bits == field.word_bits {
            self.locations.remove(&Location::Word(field.word));
        } else if self.locations.contains_key(&Location::Word(field.word)) {
            let nothing = values.undefined(field.bits);
            self.set_field(values, field, nothing);
        }
    }

    /// At most 16 bytes of the frame.
    pub(super) fn in_cells(&self, values: &mut Values, span: Span) -> Value {
        let parts = cells(span).map(|(location, cell, part)| {
            let whole = self.get(values, location, 64);
            cell.cut(values, whole, part)
        });
        let parts = Vec::from_iter(parts);
        values.row(&parts)
    }

    pub(super) fn set_cells(&mut self, values: &mut Values, span: Span, value: Value) {
        for (location, cell, part) in cells(span) {
            let (old, new) = (self.get(values, location, 64), span.cut(values, value, part));
            self.locations
                .insert(location, values.insert(old, 8 * (part.offset - cell.offset) as u32, new));
        }
    }

    /// Makes the bytes of the frame at `base` undefined that lie below `end`.
    pub(super) fn forget_cells_below(&mut self, values: &mut Values, base: Term, end: i32) {
        let last = end.div_euclid(CELL_BYTES);
        self.locations.retain(
            |it, _| !matches!(*it, Location::Cell(own, index) if own == base && index < last),
        );
        let rest = Span { base, offset: last * CELL_BYTES, bytes: end.rem_euclid(CELL_BYTES) };
        if rest.bytes > 0 && self.locations.contains_key(&Location::Cell(base, last)) {
            let nothing = values.undefined(8 * rest.bytes as u32);
            self.set_cells(values, rest, nothing);
        }
    }

    /// The state of whichever path is taken, with the locations in which they differ. `None` if they do
    /// not agree on the call frame.
    pub(super) fn merge(
        values: &mut Values,
        memories: &mut Memories,
        mut all: Vec<State>,
    ) -> Option<(State, Vec<Location>)> {
        let mut merged = all.pop()?;
        if all.is_empty() {
            return Some((merged, Vec::new()));
        }
        let mut differing = Vec::new();
        for other in &all {
            let own = merged.locations.iter().filter(|it| !other.locations.contains_key(it.0));
            let theirs =
                other.locations.iter().filter(|it| merged.locations.get(it.0) != Some(it.1));
            differing.extend(
                own.chain(theirs).map(|(&location, &value)| (location, values.bits(value))),
            );
            values.graph().spend(other.locations.len() / 8);
            merged.is_in_use |= other.is_in_use;
            merged.branches = merged.branches.max(other.branches);
            (other.call_frame == merged.call_frame).then_some(())?;
            (merged.epoch, merged.is_torn_down) =
                (merged.epoch.max(other.epoch), merged.is_torn_down | other.is_torn_down);
        }
        differing.sort_unstable();
        differing.dedup();
        for &(location, bits) in &differing {
            let each = all
                .iter()
                .chain([&merged])
                .map(|it| (it.path, it.get(values, location, bits)))
                .collect();
            merged.locations.insert(location, values.merge(each)?);
        }
        merged.memory = memories
            .merge(values, all.iter().chain([&merged]).map(|it| (it.path, it.memory)).collect())?;
        merged.path = all.iter().fold(merged.path, |path, it| values.graph().or(path, it.path));
        Some((merged, differing.into_iter().map(|it| it.0).collect()))
    }
}
