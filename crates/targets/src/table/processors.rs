//! CPUs, features, and the registers that they reserve and that conventions save.

use fixedbitset::FixedBitSet;

use super::format::{List, items};
use super::{PhysReg, Table};

/// What a plain function reserves, and what others may reserve besides.
#[derive(Debug, Default)]
pub(crate) struct Reservations {
    pub(crate) always: FixedBitSet,
    pub(crate) with_frame_pointer: FixedBitSet,
    /// With a base pointer, load hardening or GraalVM's convention.
    pub(crate) if_unusual: FixedBitSet,
}

impl Table {
    fn feature_names(self, list: Option<List>) -> impl Iterator<Item = &'static str> {
        let ids = items(list.map_or(&[], |list| self.data.list(list)), u16::from);
        ids.map(move |id| self.data.name(&self.data.features, id))
    }

    /// The names of all features.
    pub fn features(self) -> impl ExactSizeIterator<Item = &'static str> {
        self.data.features.ids().map(move |id| self.data.name(&self.data.features, id))
    }

    /// `feature` and all that it implies; nothing if there is no such feature.
    pub fn implied_features(self, feature: &str) -> impl Iterator<Item = &'static str> + use<> {
        let id = self.data.find(&self.data.features, feature);
        self.feature_names(id.and_then(|id| self.data.features.get(id)).copied())
    }

    /// The names of all CPUs.
    pub fn cpus(self) -> impl ExactSizeIterator<Item = &'static str> {
        self.data.cpus.ids().map(move |id| self.data.name(&self.data.cpus, id))
    }

    /// All features of `cpu`; nothing if there is no such CPU.
    pub fn cpu_features(self, cpu: &str) -> impl Iterator<Item = &'static str> + use<> {
        let record = self.data.find(&self.data.cpus, cpu).and_then(|id| self.data.cpus.get(id));
        self.feature_names(record.map(|record| record.features))
    }

    /// The features that tuning for `cpu` sets, such as `slow-incdec`.
    pub fn tuning_features(self, cpu: &str) -> impl Iterator<Item = &'static str> + use<> {
        let record = self.data.find(&self.data.cpus, cpu).and_then(|id| self.data.cpus.get(id));
        self.feature_names(record.map(|record| record.tuning))
    }

    /// What a function without arguments saves under `convention`, which is named as in IR: `ccc`,
    /// `fastcc`, `preserve_mostcc`. Sub-registers are not listed.
    pub fn callee_saved(self, convention: &str) -> Option<impl Iterator<Item = PhysReg> + use<>> {
        let mut records = self.data.conventions.iter();
        let record = records.find(|record| {
            record.variant.get() == u32::from(self.variant_id)
                && self.data.text(record.name) == convention
        })?;
        Some(items(self.data.list(record.saved), PhysReg))
    }

    pub(crate) fn reservations(self, has_feature: impl Fn(&str) -> bool) -> Reservations {
        let indices = |list| items(self.data.list(list), usize::from);
        let mut always: FixedBitSet = indices(self.variant.reserved).collect();
        always.grow(self.register_capacity());
        let effects = self.data.effects.iter().filter(|effect| {
            effect.variant.get() == u32::from(self.variant_id)
                && has_feature(self.data.name(&self.data.features, effect.feature.get() as u16))
        });
        let effects: Vec<_> = effects.collect();
        always.difference_with(&effects.iter().flat_map(|effect| indices(effect.frees)).collect());
        always.extend(effects.iter().flat_map(|effect| indices(effect.reserves)));
        Reservations {
            always,
            with_frame_pointer: indices(self.variant.frame_pointer).collect(),
            if_unusual: indices(self.variant.unusual).collect(),
        }
    }
}
