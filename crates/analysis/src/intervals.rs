//! Sets of positions on a line through a function, as live ranges are.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// Disjoint ranges of positions. Each question and edit takes logarithmic time for each range.
#[derive(Clone, Debug, Default)]
pub struct Intervals {
    /// The last position of each range, by its first.
    ranges: BTreeMap<u32, u32>,
}

impl Intervals {
    /// Adds the positions of `range`, and joins it with the ranges that it overlaps or touches.
    pub fn insert(&mut self, range: RangeInclusive<u32>) {
        let (mut first, mut last) = range.into_inner();
        while let Some((&start, &end)) = self.ranges.range(..=last.saturating_add(1)).next_back()
            && end.saturating_add(1) >= first
        {
            self.ranges.remove(&start);
            (first, last) = (first.min(start), last.max(end));
        }
        self.ranges.insert(first, last);
    }

    /// Whether it has a position of `range`.
    pub fn meets(&self, range: &RangeInclusive<u32>) -> bool {
        self.ranges.range(..=range.end()).next_back().is_some_and(|(_, last)| last >= range.start())
    }

    /// Whether the two share a position. The time is that for the one with fewer ranges.
    pub fn overlaps(&self, other: &Intervals) -> bool {
        let (few, many) =
            if self.ranges.len() < other.ranges.len() { (self, other) } else { (other, self) };
        few.ranges().any(|range| many.meets(&range))
    }

    /// Adds the positions of `other`. The time is that for the one with fewer ranges.
    pub fn absorb(&mut self, mut other: Intervals) {
        if self.ranges.len() < other.ranges.len() {
            std::mem::swap(self, &mut other);
        }
        self.extend(other.ranges());
    }

    /// The ranges in order. No two touch.
    pub fn ranges(&self) -> impl Iterator<Item = RangeInclusive<u32>> {
        self.ranges.iter().map(|(&first, &last)| first..=last)
    }
}

impl Extend<RangeInclusive<u32>> for Intervals {
    fn extend<I: IntoIterator<Item = RangeInclusive<u32>>>(&mut self, ranges: I) {
        ranges.into_iter().for_each(|range| self.insert(range));
    }
}

impl FromIterator<RangeInclusive<u32>> for Intervals {
    fn from_iter<I: IntoIterator<Item = RangeInclusive<u32>>>(ranges: I) -> Intervals {
        let mut all = Intervals::default();
        all.extend(ranges);
        all
    }
}
