//! The cell that each segment would best have, seen over the whole function.
//!
//! Assignment in dominance order cannot see the call, the PHI or the tuple that comes later. So the
//! groups of segments are first laid out on a chart of cells against positions, the most demanding
//! first. What does not fit as a whole is laid out in parts, or left out. The plan is only advice.

mod groups;
mod segments;

use cranelift_entity::SecondaryMap;
use mirlathe_ir::Block;
use smallvec::SmallVec;

use self::groups::Groups;
pub(super) use self::segments::Segment;
use self::segments::Segments;
use super::cells::{Cell, CellSet};
use super::file::RegisterFile;
use super::graph::Graph;
use super::liveness::Liveness;
use super::problem::Problem;
use super::spill::Spilling;

/// A group is laid out in at most so many parts.
const PARTS: usize = 6;
/// How many positions the assignment looks ahead on the chart.
const FORESIGHT: usize = 48;

pub(super) struct Plan {
    segments: Segments,
    cells: SecondaryMap<Segment, Option<Cell>>,
    /// The others that each would like to share a cell with, and how much.
    partners: SecondaryMap<Segment, SmallVec<[(Segment, f32); 2]>>,
    groups: Groups,
    /// The cells that are planned to be taken at each position.
    chart: Vec<CellSet>,
    used: CellSet,
}

/// Segments with their distances from a leader, and the cells that the leader may have.
type Shape<'a> = (&'a [(Segment, isize)], Option<CellSet>);

impl Plan {
    /// A plan within `cells`. With none it gives no advice.
    pub(super) fn new(
        graph: &Graph,
        file: &RegisterFile,
        problem: &Problem,
        liveness: &Liveness,
        spilling: &Spilling,
        cells: CellSet,
    ) -> Plan {
        let mut segments = Segments::new(graph, problem, liveness, spilling, cells);
        let mut groups = Groups::new(problem, &mut segments, cells);
        groups.copies.sort_unstable();
        let mut partners = SecondaryMap::<Segment, SmallVec<_>>::new();
        for &(a, b, weight) in &segments.affinities {
            partners[a].push((b, weight));
            partners[b].push((a, weight));
        }
        let all = std::mem::take(&mut groups.all);
        let is_leader = |&it: &Segment| {
            all[it].is_some() || groups.leaders[it].is_none() && !segments.all[it].ranges.is_empty()
        };
        let urgency = |leader: Segment| {
            let alone = [(leader, 0)];
            let (members, allowed) = all[leader]
                .as_ref()
                .map_or((&alone[..], segments.all[leader].allowed), |it| (&it.members, it.allowed));
            let data = || members.iter().map(|it| &segments.all[it.0]);
            let crosses_call =
                !(allowed & file.saved).is_empty() && (allowed - file.saved).is_empty();
            let has_wish = data().flat_map(|it| &it.wishes).any(|it| allowed.contains(it.0));
            let start = data().flat_map(|it| &it.ranges).map(|it| *it.start()).min();
            // Among those of about one size the earliest goes first, which leaves the fewest gaps.
            let area: u64 = data()
                .flat_map(|it| &it.ranges)
                .map(|it| u64::from(it.end() - it.start() + 1))
                .sum();
            (!crosses_call, !has_wish, std::cmp::Reverse(area.max(1).ilog2() / 2), start, leader)
        };
        let mut order: Vec<_> = segments.all.keys().filter(is_leader).map(urgency).collect();
        order.sort_unstable();
        let chart = vec![CellSet::NONE; 2 * problem.steps.len()];
        let mut plan = Plan {
            segments,
            cells: SecondaryMap::new(),
            partners,
            groups,
            chart,
            used: CellSet::NONE,
        };
        for (.., leader) in order {
            match &all[leader] {
                Some(group) => plan
                    .lay_out(file, (&group.members, group.is_in_tuple().then_some(group.allowed))),
                None => plan.lay_out(file, (&[(leader, 0)], None)),
            }
        }
        plan
    }

    /// The cells that the leader can have for the sake of one member.
    fn free(&self, (segment, offset): (Segment, isize)) -> CellSet {
        let data = &self.segments.all[segment];
        let positions = data
            .ranges
            .iter()
            .flat_map(|range| &self.chart[*range.start() as usize..=*range.end() as usize]);
        positions.fold(data.allowed, |free, &taken| free - taken).shifted(-offset)
    }

    fn lay_out(&mut self, file: &RegisterFile, (members, allowed): Shape) {
        let mut rest = SmallVec::<[_; 4]>::from_slice(members);
        for _ in 0..PARTS {
            let free: SmallVec<[CellSet; 4]> = rest
                .iter()
                .map(|&it| self.free(it))
                .map(|it| allowed.map_or(it, |all| it & all))
                .collect();
            let Some(leader) = self.choose(file, &rest, &free) else { return };
            let mut fits = free.iter().map(|it| it.contains(leader));
            rest.retain(|&mut (segment, offset)| {
                let Some(cell) =
                    leader.checked_add_signed(offset).filter(|_| fits.next() == Some(true))
                else {
                    return true;
                };
                self.take(segment, cell);
                false
            });
        }
    }

    /// The leader's cell that suits all members, or else that parts them at the least cost.
    fn choose(
        &self,
        file: &RegisterFile,
        members: &[(Segment, isize)],
        free: &[CellSet],
    ) -> Option<Cell> {
        let common = free.iter().copied().reduce(|a, b| a & b)?;
        let mut votes = SmallVec::<[(Cell, f32); 8]>::new();
        let mut vote = |cell: Cell, weight: f32| match votes.iter_mut().find(|it| it.0 == cell) {
            Some(known) => known.1 += weight,
            None => votes.push((cell, weight)),
        };
        for (&(segment, offset), &free) in members.iter().zip(free) {
            let partners = self.partners[segment].iter();
            let placed =
                partners.clone().filter_map(|&(other, weight)| Some((self.cells[other]?, weight)));
            for (cell, weight) in self.segments.all[segment].wishes.iter().copied().chain(placed) {
                let leader = cell
                    .checked_add_signed(-offset)
                    .filter(|&it| if common.is_empty() { free } else { common }.contains(it));
                leader.into_iter().for_each(|leader| vote(leader, weight));
            }
            if common.is_empty() {
                let stake = partners.map(|it| it.1).sum::<f32>().max(0.1);
                free.iter().for_each(|leader| vote(leader, stake));
            }
        }
        let best = votes.iter().map(|it| it.1).reduce(f32::max);
        let winners =
            best.map(|best| votes.iter().filter(|it| it.1 == best).map(|it| it.0).collect());
        file.cheapest(winners.unwrap_or(common), self.used)
    }

    fn take(&mut self, segment: Segment, cell: Cell) {
        self.cells[segment] = Some(cell);
        self.used.insert(cell);
        for range in &self.segments.all[segment].ranges {
            self.chart[*range.start() as usize..=*range.end() as usize]
                .iter_mut()
                .for_each(|taken| taken.insert(cell));
        }
    }

    /// All cells that it gives out.
    pub(super) fn used(&self) -> CellSet {
        self.used
    }

    /// The segments of [`Spilling::entries`].
    pub(super) fn entries(&self, block: Block) -> &[Segment] {
        &self.segments.entries[block]
    }

    pub(super) fn segment(&self, piece: usize) -> Option<Segment> {
        self.segments.of_piece[piece]
    }

    pub(super) fn cell(&self, segment: Segment) -> Option<Cell> {
        self.cells[segment]
    }

    /// The cell in which its step is to find `piece`, which may be that of a copy.
    pub(super) fn cell_of_piece(&self, piece: usize) -> Option<Cell> {
        let copy = self.groups.copies.binary_search_by_key(&piece, |it| it.0).ok();
        self.cells[copy.map(|at| self.groups.copies[at].1).or(self.segment(piece))?]
    }

    pub(super) fn allowed(&self, segment: Segment) -> CellSet {
        self.segments.all[segment].allowed
    }

    /// Whether another cell than the planned one is likely to cost a copy.
    pub(super) fn is_attached(&self, segment: Segment) -> bool {
        self.groups.leaders[segment].is_some() || !self.segments.all[segment].wishes.is_empty()
    }

    /// The cells that are planned for others while `segment` goes on from `position`, as far as is seen.
    pub(super) fn taken_during(&self, segment: Segment, position: usize) -> CellSet {
        let ranges = self.segments.all[segment].ranges.iter().take(FORESIGHT);
        let end = ranges
            .map(|it| (*it.start() as usize, *it.end() as usize))
            .find(|it| it.0 <= position + 1 && position <= it.1);
        let ahead = self
            .chart
            .iter()
            .take(end.map_or(usize::MAX, |it| it.1 + 1))
            .skip(position)
            .take(FORESIGHT);
        let taken = ahead.fold(CellSet::NONE, |all, &it| all | it);
        taken - self.cells[segment].into_iter().collect()
    }
}
