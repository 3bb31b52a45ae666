//! The parts of registers that a function tells apart.
//!
//! LLVM's register units say which registers overlap, but not all that matters here: `$rax` has the
//! units of `$eax`, and a call may preserve `$xmm6` but not `$ymm6`. So a register that has no more
//! units than one of its sub-registers gets an extra piece for its upper bits. Pieces that no
//! operand or call mask of the function separates then form one lane, which leaves most functions
//! with a few dozen.

use std::collections::BTreeMap;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use fixedbitset::FixedBitSet;
use mirlathe_ir::{Function, OperandKind, Symbol};
use mirlathe_targets::{PhysReg, Reserved, Subtarget};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::pieces::{Cut, Mentions, Piece, Pieces};

/// A part of a register that the function always reads and writes whole.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lane(u32);
entity_impl!(Lane, "lane");

/// A set of lanes, by index.
pub type LaneSet = FixedBitSet;

/// Whether reserved registers have lanes. Those that only may be reserved always do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReservedLanes {
    /// They have none.
    LeftOut,
    /// They are treated like the others.
    Tracked,
}

#[derive(Clone, Debug)]
struct Register {
    lanes: SmallVec<[Lane; 4]>,
    written: SmallVec<[Lane; 4]>,
    reserved: Reserved,
}

#[derive(Clone, Debug, Default)]
struct LaneData {
    /// The registers that consist of this lane and perhaps others, smallest first.
    holders: Vec<Symbol>,
    reserved: bool,
}

/// The lanes of the registers that a function names, and of their sub-registers.
#[derive(Clone, Debug, Default)]
pub struct Lanes {
    lanes: PrimaryMap<Lane, LaneData>,
    registers: FxHashMap<Symbol, Register>,
    clobbered: FxHashMap<OperandKind, Vec<Lane>>,
}

impl Lanes {
    /// The lanes of `function`, and of `extra` registers that it need not name.
    pub(super) fn new(
        function: &Function,
        subtarget: &Subtarget,
        reserved: ReservedLanes,
        extra: impl IntoIterator<Item = PhysReg>,
    ) -> Lanes {
        let Some(table) = subtarget.table() else { return Lanes::default() };
        let mentions = Mentions::of(function, table, extra);
        let pieces = Pieces::new(subtarget, table, &mentions, reserved);
        let masks: Vec<_> = mentions.masks.iter().map(|m| (*m, pieces.clobbered(m))).collect();
        let named = pieces.registers.iter().filter(|it| mentions.registers.contains(&it.reg));
        let cuts = named.flat_map(|it| [&it.own, &it.written]).chain(masks.iter().map(|it| &it.1));
        let mut lanes = Lanes::default();
        let (lane_of, sizes) = lanes.merge(&pieces.all, cuts);
        let as_lanes = |pieces: &[Piece]| {
            let mut list: SmallVec<_> = pieces.iter().map(|piece| lane_of[piece]).collect();
            list.sort_unstable();
            list.dedup();
            list
        };
        for Cut { reg, own, written, reserved } in &pieces.registers {
            let name = Symbol::new(table.register_name(*reg));
            let register =
                Register { lanes: as_lanes(own), written: as_lanes(written), reserved: *reserved };
            if register.lanes.iter().map(|&lane| sizes[lane]).sum::<usize>() == own.len() {
                register.lanes.iter().for_each(|&lane| lanes.lanes[lane].hold(name, *reserved));
            }
            lanes.registers.insert(name, register);
        }
        lanes.clobbered =
            masks.iter().map(|(m, all)| ((*m).clone(), as_lanes(all).to_vec())).collect();
        lanes
    }

    /// Makes a lane of each group of pieces that lie in the same `cuts`. Returns the lane of each
    /// piece, and how many pieces each lane has.
    fn merge<'a>(
        &mut self,
        pieces: &[Piece],
        cuts: impl Iterator<Item = &'a Vec<Piece>>,
    ) -> (FxHashMap<Piece, Lane>, PrimaryMap<Lane, usize>) {
        let mut within: BTreeMap<Piece, Vec<usize>> =
            pieces.iter().map(|&it| (it, vec![])).collect();
        for (number, cut) in cuts.enumerate() {
            cut.iter().for_each(|&piece| within.entry(piece).or_default().push(number));
        }
        let (mut groups, mut sizes) = (FxHashMap::default(), PrimaryMap::new());
        let lane_of = within.into_iter().map(|(piece, cuts)| {
            let lane = *groups.entry(cuts).or_insert_with(|| {
                sizes.push(0);
                self.lanes.push(LaneData::default())
            });
            sizes[lane] += 1;
            (piece, lane)
        });
        (lane_of.collect(), sizes)
    }

    /// How many lanes there are.
    pub fn len(&self) -> usize {
        self.lanes.len()
    }

    /// Whether there is no lane, as for a target without a table.
    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    /// All lanes, in the order of their indices.
    pub fn all(&self) -> impl Iterator<Item = Lane> + use<> {
        self.lanes.keys()
    }

    /// An empty set with room for all lanes.
    #[doc(hidden)]
    pub fn none(&self) -> LaneSet {
        LaneSet::with_capacity(self.len())
    }

    /// The lanes that `reg` overlaps. A register that the function names consists of just these.
    pub fn of(&self, reg: Symbol) -> &[Lane] {
        self.registers.get(&reg).map_or(&[], |register| &register.lanes)
    }

    /// The lanes that a write to `reg` changes: its own, and those above it that it clears.
    pub fn written(&self, reg: Symbol) -> &[Lane] {
        self.registers.get(&reg).map_or(&[], |register| &register.written)
    }

    /// The lanes that a call with this mask operand does not preserve.
    #[doc(hidden)]
    pub fn clobbered(&self, mask: &OperandKind) -> &[Lane] {
        self.clobbered.get(mask).map_or(&[], |lanes| lanes)
    }

    /// Whether `reg` is reserved, may be, or is not known.
    pub fn is_reserved(&self, reg: Symbol) -> bool {
        self.registers.get(&reg).is_none_or(|register| register.reserved != Reserved::No)
    }

    /// Whether the table lacks `reg`, which the function names.
    #[doc(hidden)]
    pub fn is_foreign(&self, reg: Symbol) -> bool {
        !self.registers.contains_key(&reg)
    }

    /// The lanes that only reserved registers have.
    pub(super) fn reserved(&self) -> impl Iterator<Item = Lane> {
        self.all().filter(|&lane| self.lanes[lane].reserved)
    }

    /// The registers that consist of `lane` and perhaps others, smallest first.
    #[doc(hidden)]
    pub fn holders(&self, lane: Lane) -> &[Symbol] {
        &self.lanes[lane].holders
    }

    /// The largest register that is all of `lane`; or else, as in `rax.hi`, the one that it tops.
    pub fn name(&self, lane: Lane) -> String {
        let holders = self.holders(lane);
        match (holders.iter().rfind(|&&reg| self.of(reg).len() == 1), holders.first()) {
            (Some(reg), _) => reg.to_string(),
            (None, Some(reg)) => format!("{reg}.hi"),
            (None, None) => format!("lane{}", lane.index()),
        }
    }
}

impl LaneData {
    fn hold(&mut self, name: Symbol, reserved: Reserved) {
        self.reserved = (self.reserved || self.holders.is_empty()) && reserved != Reserved::No;
        self.holders.push(name);
    }
}
