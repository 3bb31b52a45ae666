//! Sets of the cells of one bank.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

/// A register of a bank, by its place in the order of allocation.
pub(super) type Cell = usize;

const WORDS: usize = 4;
/// No bank has more cells.
pub(super) const MOST_CELLS: usize = 64 * WORDS;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct CellSet([u64; WORDS]);

impl CellSet {
    pub(super) const NONE: CellSet = CellSet([0; WORDS]);

    /// The `width` cells from `first` on.
    pub(super) fn row(first: Cell, width: usize) -> CellSet {
        let below =
            |end: usize, word: usize| !u64::MAX.unbounded_shl(end.saturating_sub(64 * word) as u32);
        CellSet(std::array::from_fn(|word| below(first + width, word) & !below(first, word)))
    }

    pub(super) fn contains(&self, cell: Cell) -> bool {
        self.0.get(cell / 64).is_some_and(|word| word >> (cell % 64) & 1 != 0)
    }

    pub(super) fn insert(&mut self, cell: Cell) {
        self.0[cell / 64] |= 1 << (cell % 64);
    }

    pub(super) fn remove(&mut self, cell: Cell) {
        self.0[cell / 64] &= !(1 << (cell % 64));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    pub(super) fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub(super) fn first(&self) -> Option<Cell> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(64 * word + self.0[word].trailing_zeros() as usize)
    }

    /// One more than its last cell.
    pub(super) fn end(&self) -> Cell {
        let word = self.0.iter().rposition(|&word| word != 0);
        word.map_or(0, |word| 64 * (word + 1) - self.0[word].leading_zeros() as usize)
    }

    pub(super) fn iter(mut self) -> impl Iterator<Item = Cell> {
        std::iter::from_fn(move || self.first().inspect(|&cell| self.remove(cell)))
    }

    /// Each cell with `distance` added. Those that leave the bank are lost.
    pub(super) fn shifted(self, distance: isize) -> CellSet {
        if distance == 0 {
            return self;
        }
        let (words, bits) = (distance.div_euclid(64), distance.rem_euclid(64) as u32);
        let word =
            |at: isize| usize::try_from(at).ok().and_then(|at| self.0.get(at)).map_or(0, |it| *it);
        CellSet(std::array::from_fn(|at| {
            let from = at as isize - words;
            word(from) << bits | word(from - 1).unbounded_shr(64 - bits)
        }))
    }

    /// The cells at which a row of `width` of its cells begins.
    pub(super) fn starts_of_rows(self, width: usize) -> CellSet {
        (1..width as isize).fold(self, |all, nth| all & self.shifted(-nth))
    }

    /// Its cells that are in `wish`, or all if none is.
    pub(super) fn preferring(self, wish: CellSet) -> CellSet {
        if (self & wish).is_empty() { self } else { self & wish }
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $assigning:ident $assign:ident |$a:ident, $b:ident| $word:expr;)*) => {$(
        impl $name for CellSet {
            type Output = CellSet;

            #[inline]
            fn $method(self, other: CellSet) -> CellSet {
                let word = |$a: u64, $b: u64| $word;
                let (a, b) = (self.0, other.0);
                CellSet([word(a[0], b[0]), word(a[1], b[1]), word(a[2], b[2]), word(a[3], b[3])])
            }
        }

        impl $assigning for CellSet {
            #[inline]
            fn $assign(&mut self, other: CellSet) {
                *self = $name::$method(*self, other);
            }
        }
    )*};
}

operators! {
    BitAnd bitand BitAndAssign bitand_assign |a, b| a & b;
    BitOr bitor BitOrAssign bitor_assign |a, b| a | b;
    Sub sub SubAssign sub_assign |a, b| a & !b;
}

impl FromIterator<Cell> for CellSet {
    fn from_iter<I: IntoIterator<Item = Cell>>(cells: I) -> CellSet {
        let mut set = CellSet::NONE;
        cells.into_iter().for_each(|cell| set.insert(cell));
        set
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_and_shifts_cross_the_ends_of_words() {
        for (first, width) in [(0, 1), (62, 4), (100, 130), (250, 6)] {
            let row = CellSet::row(first, width);
            assert!(row.iter().eq(first..first + width));
            assert_eq!(
                (row.end(), row.starts_of_rows(width)),
                (first + width, CellSet::row(first, 1))
            );
            for distance in [-200, -64, -3, 0, 5, 64, 131] {
                let moved = row.iter().filter_map(|cell| cell.checked_add_signed(distance));
                assert!(row.shifted(distance).iter().eq(moved.filter(|&cell| cell < MOST_CELLS)));
            }
        }
    }
}
