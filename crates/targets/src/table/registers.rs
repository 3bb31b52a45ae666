//! Physical registers, their units and sub-registers, and call masks.

use fixedbitset::FixedBitSet;
use zerocopy::little_endian::U16;

use super::format::{List, RegisterRecord, item, items, position};
use super::{PhysReg, RegMask, SubIndex, Table, Unit};

impl Table {
    #[inline]
    fn register_list(self, reg: PhysReg, field: fn(&RegisterRecord) -> List) -> &'static [U16] {
        self.data.list_of(&self.data.registers, reg.0, field)
    }

    /// The register `$name`.
    pub fn register(self, name: &str) -> Option<PhysReg> {
        self.data.find(&self.data.registers, name).filter(|&id| id != 0).map(PhysReg)
    }

    /// A register's name.
    pub fn register_name(self, reg: PhysReg) -> &'static str {
        self.data.name(&self.data.registers, reg.0)
    }

    /// All registers.
    pub fn registers(self) -> impl ExactSizeIterator<Item = PhysReg> {
        self.data.registers.ids().skip(1).map(PhysReg)
    }

    /// A bound on the indices of registers.
    pub fn register_capacity(self) -> usize {
        self.data.registers.entries.len()
    }

    /// The number of units.
    pub fn unit_count(self) -> usize {
        self.data.units.len()
    }

    /// A register's units, in ascending order. They need not cover all its bits: `$rax` has the
    /// units of `$eax`, and `$ymm0` those of `$xmm0`.
    #[inline]
    pub fn units(self, reg: PhysReg) -> impl ExactSizeIterator<Item = Unit> + Clone {
        items(self.register_list(reg, |record| record.units), Unit)
    }

    /// A register's units, each with the lanes of the register that it holds.
    pub fn unit_lanes(self, reg: PhysReg) -> impl Iterator<Item = (Unit, u64)> {
        let lanes = items(self.register_list(reg, |record| record.lanes), u32::from);
        self.units(reg).zip(lanes.map(move |id| self.data.lanes(id)))
    }

    /// The registers that have `unit`.
    pub fn registers_with_unit(self, unit: Unit) -> impl ExactSizeIterator<Item = PhysReg> {
        let record = self.data.units.get(unit.index());
        items(record.map_or(&[], |record| self.data.list(record.registers)), PhysReg)
    }

    /// Whether two registers share a unit.
    pub fn overlap(self, a: PhysReg, b: PhysReg) -> bool {
        let units = self.register_list(b, |record| record.units);
        self.units(a).any(|unit| position(units, unit.0).is_some())
    }

    /// The registers that overlap `reg`, itself included, in ascending order.
    pub fn aliases(self, reg: PhysReg) -> Vec<PhysReg> {
        let mut all: Vec<_> = self.units(reg).flat_map(|u| self.registers_with_unit(u)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// All sub-registers of `reg` at any depth, each with its index.
    pub fn sub_registers(self, reg: PhysReg) -> impl Iterator<Item = (SubIndex, PhysReg)> {
        let distances = self.register_list(reg, |record| record.sub_distances).iter();
        let parts = distances.map(move |distance| PhysReg(reg.0.wrapping_add(distance.get())));
        items(self.register_list(reg, |record| record.sub_indices), SubIndex).zip(parts)
    }

    /// The part `index` of `reg`.
    pub fn sub_register(self, reg: PhysReg, index: SubIndex) -> Option<PhysReg> {
        let at = position(self.register_list(reg, |record| record.sub_indices), index.0)?;
        let distance = self.register_list(reg, |record| record.sub_distances).get(at)?;
        Some(PhysReg(reg.0.wrapping_add(distance.get())))
    }

    /// Which part of `whole` is `part`.
    pub fn sub_index_of(self, whole: PhysReg, part: PhysReg) -> Option<SubIndex> {
        self.sub_registers(whole).find(|&(_, sub)| sub == part).map(|(index, _)| index)
    }

    /// Whether `part` is `whole` or one of its sub-registers.
    pub fn covers(self, whole: PhysReg, part: PhysReg) -> bool {
        whole == part || self.sub_index_of(whole, part).is_some()
    }

    /// The registers of which `reg` is a sub-register.
    pub fn super_registers(self, reg: PhysReg) -> impl Iterator<Item = PhysReg> {
        let holders = self.units(reg).take(1).flat_map(move |unit| self.registers_with_unit(unit));
        holders.filter(move |&whole| self.sub_index_of(whole, reg).is_some())
    }

    /// Whether `reg` always reads the same, as `$xzr` does.
    pub fn is_constant(self, reg: PhysReg) -> bool {
        self.data.registers.get(reg.0).is_some_and(|record| record.flags.get() & 1 != 0)
    }

    /// Whether an allocatable class holds `reg`. It may still be reserved.
    pub fn in_allocatable_class(self, reg: PhysReg) -> bool {
        self.data.registers.get(reg.0).is_some_and(|record| record.flags.get() & 2 != 0)
    }

    /// The sub-register index `name`.
    pub fn sub_index(self, name: &str) -> Option<SubIndex> {
        self.data.find(&self.data.sub_indices, name).filter(|&id| id != 0).map(SubIndex)
    }

    /// A sub-register index's name.
    pub fn sub_index_name(self, index: SubIndex) -> &'static str {
        self.data.name(&self.data.sub_indices, index.0)
    }

    /// All sub-register indices.
    pub fn sub_indices(self) -> impl ExactSizeIterator<Item = SubIndex> {
        self.data.sub_indices.ids().skip(1).map(SubIndex)
    }

    /// The first bit of the part `index`, if the part is contiguous and LLVM tells. For a tuple of
    /// some targets LLVM gives 0 for every element, so lanes are the judge of overlap.
    pub fn sub_index_offset(self, index: SubIndex) -> Option<u32> {
        item(self.data.list(self.variant.index_ranges), 2 * index.index()).map(u32::from)
    }

    /// The number of bits in the part `index`, if LLVM tells.
    pub fn sub_index_bits(self, index: SubIndex) -> Option<u32> {
        item(self.data.list(self.variant.index_ranges), 2 * index.index() + 1).map(u32::from)
    }

    /// The lanes of the part `index`.
    pub fn sub_index_lanes(self, index: SubIndex) -> u64 {
        self.data.sub_indices.get(index.0).map_or(0, |record| self.data.lanes(record.lanes.get()))
    }

    /// The part `inner` of the part `outer`, if any register has it.
    pub fn compose(self, outer: SubIndex, inner: SubIndex) -> Option<SubIndex> {
        let row = self.data.list_of(&self.data.sub_indices, outer.0, |record| record.composed);
        item(row, inner.index()).filter(|&id| id != 0).map(SubIndex)
    }

    /// Where each lane of the part `index` is in the whole register.
    fn moved_lanes(self, index: SubIndex) -> impl Iterator<Item = (u64, u64)> {
        let moved = self.data.list_of(&self.data.sub_indices, index.0, |record| record.moved_lanes);
        (0..64).zip(items(moved, u32::from)).map(move |(lane, to)| (1 << lane, self.data.lanes(to)))
    }

    /// The lanes of a whole register that are `lanes` of its part `index`.
    pub fn lanes_in_whole(self, index: SubIndex, lanes: u64) -> u64 {
        let moved = self.moved_lanes(index).filter(|(from, _)| from & lanes != 0);
        moved.fold(0, |all, (_, to)| all | to)
    }

    /// The lanes of the part `index` that are `lanes` of the whole register. Mask the result with
    /// the lanes of the part's class.
    pub fn lanes_in_part(self, index: SubIndex, lanes: u64) -> u64 {
        let moved = self.moved_lanes(index).filter(|(_, to)| to & lanes != 0);
        moved.fold(0, |all, (from, _)| all | from)
    }

    /// The call mask `name`, such as `csr_64`.
    pub fn mask(self, name: &str) -> Option<RegMask> {
        self.data.find(&self.data.masks, name).map(RegMask)
    }

    /// A call mask's name.
    pub fn mask_name(self, mask: RegMask) -> &'static str {
        self.data.name(&self.data.masks, mask.0)
    }

    /// All call masks.
    pub fn masks(self) -> impl ExactSizeIterator<Item = RegMask> {
        self.data.masks.ids().map(RegMask)
    }

    /// The registers that a call with `mask` preserves whole, sub-registers included.
    pub fn preserved(self, mask: RegMask) -> impl ExactSizeIterator<Item = PhysReg> {
        items(self.data.list_of(&self.data.masks, mask.0, |&list| list), PhysReg)
    }

    /// Whether a call with `mask` preserves all of `reg`.
    pub fn preserves(self, mask: RegMask, reg: PhysReg) -> bool {
        position(self.data.list_of(&self.data.masks, mask.0, |&list| list), reg.0).is_some()
    }

    /// The units of `registers`. Units cannot tell that Win64 preserves `$xmm6` and not `$ymm6`:
    /// ask [`preserves`](Self::preserves) about the register that holds the value.
    pub fn unit_set(self, registers: impl IntoIterator<Item = PhysReg>) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.unit_count());
        set.extend(registers.into_iter().flat_map(|reg| self.units(reg)).map(Unit::index));
        set
    }
}
