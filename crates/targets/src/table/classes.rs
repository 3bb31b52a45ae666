//! Register classes, banks and pressure sets.

use zerocopy::little_endian::U16;

use super::format::{ClassRecord, List, item, items, position};
use super::{Bank, Class, PhysReg, PressureSet, SubIndex, Table, Unit};

impl Table {
    fn class_list(self, class: Class, field: fn(&ClassRecord) -> List) -> &'static [U16] {
        self.data.list_of(&self.data.classes, class.0, field)
    }

    fn class_size(self, class: Class, which: usize) -> u32 {
        let sizes = self.data.list(self.variant.class_sizes);
        item(sizes, 3 * class.index() + which).map_or(0, u32::from)
    }

    /// The class `name`, such as `gr32`.
    pub fn class(self, name: &str) -> Option<Class> {
        self.data.find(&self.data.classes, name).map(Class)
    }

    /// A class's name.
    pub fn class_name(self, class: Class) -> &'static str {
        self.data.name(&self.data.classes, class.0)
    }

    /// All classes. Each comes before its sub-classes.
    pub fn classes(self) -> impl ExactSizeIterator<Item = Class> {
        self.data.classes.ids().map(Class)
    }

    /// A class's registers, in LLVM's default order of allocation.
    pub fn members(self, class: Class) -> impl ExactSizeIterator<Item = PhysReg> + Clone {
        items(self.class_list(class, |record| record.order), PhysReg)
    }

    /// Whether `class` holds `reg`.
    pub fn class_contains(self, class: Class, reg: PhysReg) -> bool {
        position(self.class_list(class, |record| record.sorted), reg.0).is_some()
    }

    /// Whether a virtual register may have `class`.
    pub fn is_allocatable(self, class: Class) -> bool {
        self.data.classes.get(class.0).is_some_and(|record| record.allocatable.get() != 0)
    }

    /// The size of a register of `class` in bits; the least size if it is scalable.
    pub fn class_bits(self, class: Class) -> u32 {
        self.class_size(class, 0)
    }

    /// The size of a spill slot for `class`, in bytes.
    pub fn spill_size(self, class: Class) -> u32 {
        self.class_size(class, 1)
    }

    /// The alignment of a spill slot for `class`, in bytes.
    pub fn spill_alignment(self, class: Class) -> u32 {
        self.class_size(class, 2)
    }

    /// The lanes of a register of `class`.
    pub fn class_lanes(self, class: Class) -> u64 {
        self.data.classes.get(class.0).map_or(0, |record| self.data.lanes(record.lanes.get()))
    }

    /// `class` and its sub-classes, largest first.
    pub fn sub_classes(self, class: Class) -> impl ExactSizeIterator<Item = Class> {
        items(self.class_list(class, |record| record.sub_classes), Class)
    }

    /// Whether `sub` is `class` or one of its sub-classes.
    pub fn is_sub_class(self, sub: Class, class: Class) -> bool {
        position(self.class_list(class, |record| record.sub_classes), sub.0).is_some()
    }

    /// The largest class that is a sub-class of both.
    pub fn common_sub_class(self, a: Class, b: Class) -> Option<Class> {
        self.sub_classes(a).find(|&sub| self.is_sub_class(sub, b))
    }

    /// The largest sub-class of `class` whose registers all have the part `index`.
    pub fn class_with_sub_register(self, class: Class, index: SubIndex) -> Option<Class> {
        item(self.class_list(class, |record| record.with_sub_register), index.index()).map(Class)
    }

    /// Whether every register of `class` has a part `index` that is in `parts`.
    pub fn parts_are_in(self, class: Class, index: SubIndex, parts: Class) -> bool {
        let fits = |part| self.class_contains(parts, part);
        self.members(class).all(|reg| self.sub_register(reg, index).is_some_and(fits))
    }

    /// The smallest class that holds `reg`, as LLVM picks it. This looks at every class.
    pub fn minimal_class(self, reg: PhysReg) -> Option<Class> {
        let holders = self.classes().filter(|&class| self.class_contains(class, reg));
        holders.reduce(|best, class| if self.is_sub_class(class, best) { class } else { best })
    }

    /// The bank `name`, such as `gpr`. Where a class has the same name, llc takes the class.
    pub fn bank(self, name: &str) -> Option<Bank> {
        self.data.find(&self.data.banks, name).map(Bank)
    }

    /// A bank's name.
    pub fn bank_name(self, bank: Bank) -> &'static str {
        self.data.name(&self.data.banks, bank.0)
    }

    /// All banks.
    pub fn banks(self) -> impl ExactSizeIterator<Item = Bank> {
        self.data.banks.ids().map(Bank)
    }

    /// The classes that `bank` covers.
    pub fn bank_classes(self, bank: Bank) -> impl ExactSizeIterator<Item = Class> {
        items(self.data.list_of(&self.data.banks, bank.0, |&list| list), Class)
    }

    /// All pressure sets.
    pub fn pressure_sets(self) -> impl ExactSizeIterator<Item = PressureSet> {
        self.data.pressure_sets.ids().map(PressureSet)
    }

    /// A pressure set's name.
    pub fn pressure_set_name(self, set: PressureSet) -> &'static str {
        self.data.name(&self.data.pressure_sets, set.0)
    }

    /// The weight that `set` can hold in a plain function, reserved registers included.
    pub fn pressure_limit(self, set: PressureSet) -> u32 {
        item(self.data.list(self.variant.pressure_limits), set.index()).map_or(0, u32::from)
    }

    /// What a live register of `class` weighs, and the sets in which it counts.
    pub fn class_pressure(self, class: Class) -> (u32, impl Iterator<Item = PressureSet>) {
        let weight = self.data.classes.get(class.0).map_or(0, |record| record.weight.get());
        (weight, items(self.class_list(class, |record| record.pressure_sets), PressureSet))
    }

    /// What a live unit weighs, and the sets in which it counts.
    pub fn unit_pressure(self, unit: Unit) -> (u32, impl Iterator<Item = PressureSet>) {
        let record = self.data.units.get(unit.index());
        let sets = record.map_or(&[][..], |record| self.data.list(record.pressure_sets));
        (record.map_or(0, |record| record.weight.get()), items(sets, PressureSet))
    }
}
