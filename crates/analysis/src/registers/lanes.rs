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
use mirlathe_ir::{Function, OperandKind, Reg, RegFlags, Symbol};
use mirlathe_target::{PhysReg, Reserved, Subtarget, Table, Unit};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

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
    pub fn clobbered(&self, mask: &OperandKind) -> &[Lane] {
        self.clobbered.get(mask).map_or(&[], |lanes| lanes)
    }

    /// Whether `reg` is reserved, may be, or is not known.
    pub fn is_reserved(&self, reg: Symbol) -> bool {
        self.registers.get(&reg).is_none_or(|register| register.reserved != Reserved::No)
    }

    /// Whether the table lacks `reg`, which the function names.
    pub fn is_foreign(&self, reg: Symbol) -> bool {
        !self.registers.contains_key(&reg)
    }

    /// The lanes that only reserved registers have.
    pub(super) fn reserved(&self) -> impl Iterator<Item = Lane> {
        self.all().filter(|&lane| self.lanes[lane].reserved)
    }

    /// The registers that consist of `lane` and perhaps others, smallest first.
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

/// What a function's code names.
#[derive(Default)]
struct Mentions<'a> {
    registers: FxHashSet<PhysReg>,
    renamable: Vec<PhysReg>,
    masks: FxHashSet<&'a OperandKind>,
}

impl<'a> Mentions<'a> {
    fn of(function: &'a Function, table: Table, extra: impl IntoIterator<Item = PhysReg>) -> Self {
        let (mut mentions, mut names) = (Mentions::default(), FxHashMap::<Symbol, bool>::default());
        for block in function.layout().blocks() {
            function[block]
                .live_ins
                .iter()
                .for_each(|entry| _ = names.entry(entry.reg).or_default());
        }
        for operand in function.layout().all_insts().flat_map(|inst| &function[inst].operands) {
            match &operand.kind {
                OperandKind::Reg(operand) if let Reg::Phys(name) = operand.reg => {
                    *names.entry(name).or_default() |= operand.flags.contains(RegFlags::RENAMABLE);
                }
                mask @ (OperandKind::RegMask(_) | OperandKind::CustomRegMask(_)) => {
                    mentions.masks.insert(mask);
                }
                _ => {}
            }
        }
        for (name, renamable) in names {
            let Some(reg) = table.register(name.as_str()) else { continue };
            mentions.registers.insert(reg);
            mentions.renamable.extend(renamable.then_some(reg));
        }
        mentions.registers.extend(extra);
        mentions
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Piece {
    Unit(Unit),
    /// What the register has beyond its sub-register with the same units.
    Upper(PhysReg),
}

/// A register, cut into pieces.
struct Cut {
    reg: PhysReg,
    own: Vec<Piece>,
    written: Vec<Piece>,
    reserved: Reserved,
}

struct Pieces {
    table: Table,
    /// The named registers and their sub-registers, smallest first.
    registers: Vec<Cut>,
    all: Vec<Piece>,
}

impl Pieces {
    fn new(
        subtarget: &Subtarget,
        table: Table,
        mentions: &Mentions,
        keep: ReservedLanes,
    ) -> Pieces {
        let mut known: Vec<_> =
            mentions.registers.iter().flat_map(|&r| with_parts(table, r)).collect();
        known.sort_unstable();
        known.dedup();
        // Only a register that is not reserved can be renamable, whatever the table expects.
        let doubted = mentions.renamable.iter().filter(|&&reg| subtarget.may_be_reserved(reg));
        let allocated: FxHashSet<Unit> = doubted.flat_map(|&reg| table.units(reg)).collect();
        let cut = |reg| {
            let reserved = match subtarget.reserved(reg) {
                _ if table.units(reg).any(|unit| allocated.contains(&unit)) => Reserved::No,
                reserved => reserved,
            };
            let written = widened(subtarget, table, reg).flat_map(|r| pieces(table, r)).collect();
            Cut { reg, own: pieces(table, reg).collect(), written, reserved }
        };
        let mut registers: Vec<Cut> = known.into_iter().map(cut).collect();
        registers.sort_by_key(|it| it.own.len());
        let is_kept = |it: &&Cut| keep == ReservedLanes::Tracked || it.reserved != Reserved::Yes;
        let all: FxHashSet<Piece> =
            registers.iter().filter(is_kept).flat_map(|it| it.own.clone()).collect();
        for list in registers.iter_mut().flat_map(|it| [&mut it.own, &mut it.written]) {
            list.retain(|piece| all.contains(piece));
            list.sort_unstable();
            list.dedup();
        }
        Pieces { table, registers, all: all.into_iter().collect() }
    }

    /// The pieces of no register that `mask` preserves. An unknown mask preserves nothing.
    fn clobbered(&self, mask: &OperandKind) -> Vec<Piece> {
        let table = self.table;
        let preserves = |reg| match mask {
            OperandKind::RegMask(name) => {
                table.mask(name.as_str()).is_some_and(|mask| table.preserves(mask, reg))
            }
            OperandKind::CustomRegMask(names) => {
                names.iter().any(|&it| it == table.register_name(reg))
            }
            _ => false,
        };
        let preserved = self.registers.iter().filter(|it| preserves(it.reg));
        let kept: FxHashSet<&Piece> = preserved.flat_map(|it| &it.own).collect();
        self.all.iter().filter(|piece| !kept.contains(piece)).copied().collect()
    }
}

fn with_parts(table: Table, reg: PhysReg) -> impl Iterator<Item = PhysReg> {
    table.sub_registers(reg).map(|(_, part)| part).chain([reg])
}

fn pieces(table: Table, reg: PhysReg) -> impl Iterator<Item = Piece> {
    let has_upper = move |&whole: &PhysReg| {
        table
            .sub_registers(whole)
            .any(|(_, part)| table.units(part).len() == table.units(whole).len())
    };
    table
        .units(reg)
        .map(Piece::Unit)
        .chain(with_parts(table, reg).filter(has_upper).map(Piece::Upper))
}

/// `reg`, and the wider registers that a write to it changes all of.
fn widened(subtarget: &Subtarget, table: Table, reg: PhysReg) -> impl Iterator<Item = PhysReg> {
    let rules = subtarget.data_flow();
    let cleared = with_parts(table, reg)
        .filter_map(move |part| table.register(&rules?.cleared_with(table.register_name(part))?));
    let same_units = move |&whole: &PhysReg| table.units(whole).len() == table.units(reg).len();
    table.super_registers(reg).filter(same_units).chain(cleared).chain([reg])
}

/// Whether a write to `reg` changes no bit outside it, so that a move to itself does nothing.
pub fn is_full_width(subtarget: &Subtarget, reg: PhysReg) -> bool {
    subtarget
        .table()
        .is_some_and(|table| widened(subtarget, table, reg).all(|wide| table.covers(reg, wide)))
}
