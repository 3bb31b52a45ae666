//! Register pressure: the weight of what is live after each statement.
//!
//! Weights and limits are those of LLVM's pressure sets. Of the sets that a class or a register unit
//! belongs to, only the largest counts, so that there is one figure for each register file. A virtual
//! register weighs as a whole; one without a class, and a reserved register, weigh nothing.

use cranelift_entity::{EntityRef, SecondaryMap};
use mirlathe_ir::{Function, Inst, VReg};
use mirlathe_targets::{PressureSet, Reserved, Subtarget, Table};
use rustc_hash::FxHashSet;

use crate::registers::{Lanes, Liveness};
use crate::{LiveVirtuals, VirtualAccess};

/// The pressure on one register file.
#[derive(Clone, Debug)]
pub struct Pressure {
    /// LLVM's name for the set.
    pub name: &'static str,
    /// The weight that it can hold, without the reserved registers.
    pub limit: u32,
    /// The greatest weight after any statement.
    pub peak: u32,
    /// The weight after each statement.
    pub after: SecondaryMap<Inst, u32>,
}

/// A weight, and the place of its set in [`Scales::sets`].
type Weight = (usize, u32);

struct Scales {
    table: Table,
    sets: Vec<PressureSet>,
}

impl Scales {
    fn weigh(
        &mut self,
        (weight, sets): (u32, impl Iterator<Item = PressureSet>),
    ) -> Option<Weight> {
        let set = sets.max_by_key(|&set| self.table.pressure_limit(set))?;
        let place = self.sets.iter().position(|&known| known == set).unwrap_or_else(|| {
            self.sets.push(set);
            self.sets.len() - 1
        });
        Some((place, weight))
    }

    /// Each unit goes to the lane with the smallest register that holds it. Where the units weigh
    /// less than that register's class, as those of x86's `$r8d` do, the lane makes up the rest.
    fn lanes(&mut self, lanes: &Lanes) -> Vec<Vec<Weight>> {
        let table = self.table;
        let holders = lanes.all().filter_map(|lane| {
            let name = *lanes.holders(lane).first()?;
            let reg = table.register(name.as_str())?;
            Some((table.units(reg).len(), lanes.of(name).len(), lane.index(), reg, name))
        });
        let mut holders: Vec<_> = holders.collect();
        holders.sort_unstable();
        let (mut weights, mut taken) = (vec![Vec::new(); lanes.len()], FxHashSet::default());
        for (_, _, lane, reg, name) in holders {
            let units = table.units(reg).filter(|&unit| taken.insert(unit));
            weights[lane].extend(units.filter_map(|unit| self.weigh(table.unit_pressure(unit))));
            let whole =
                table.minimal_class(reg).and_then(|it| self.weigh(table.class_pressure(it)));
            let parts = lanes.of(name).iter().flat_map(|part| &weights[part.index()]);
            let counted: u32 = parts.map(|part: &Weight| part.1).sum();
            let lacking = whole.filter(|&(_, weight)| 0 < counted && counted < weight);
            weights[lane].extend(lacking.map(|(set, weight)| (set, weight - counted)));
        }
        weights
    }
}

impl Pressure {
    /// The pressure on each register file that `function` uses, by name.
    pub fn of(
        function: &Function,
        subtarget: &Subtarget,
        (lanes, physical): (&Lanes, &Liveness),
        virtuals: &LiveVirtuals,
    ) -> Vec<Pressure> {
        let Some(table) = subtarget.table() else { return Vec::new() };
        let mut scales = Scales { table, sets: Vec::new() };
        let of_lane = scales.lanes(lanes);
        let mut of_vreg = SecondaryMap::<VReg, Option<Weight>>::new();
        for vreg in function.vregs() {
            let class = function[vreg].class.and_then(|name| table.class(name.as_str()));
            of_vreg[vreg] = class.and_then(|class| scales.weigh(table.class_pressure(class)));
        }
        let mut all: Vec<Pressure> =
            scales.sets.iter().map(|&set| Pressure::none(subtarget, table, set)).collect();
        for block in function.layout().blocks() {
            let (mut live, mut totals) = (FxHashSet::default(), vec![0; all.len()]);
            let mut reads = virtuals.live_out(block).to_vec();
            physical.scan(block, |head, _, live_lanes| {
                let born = reads.drain(..).filter(|&vreg| live.insert(vreg));
                born.filter_map(|vreg| of_vreg[vreg]).for_each(|(set, it)| totals[set] += it);
                all.iter_mut().zip(&totals).for_each(|(set, &total)| set.after[head] = total);
                for &(set, weight) in live_lanes.ones().flat_map(|lane| &of_lane[lane]) {
                    all[set].after[head] += weight;
                }
                all.iter_mut().for_each(|set| set.peak = set.peak.max(set.after[head]));
                let access = VirtualAccess::of(function, head);
                let ended = access.writes.into_iter().filter(|vreg| live.remove(vreg));
                ended.filter_map(|vreg| of_vreg[vreg]).for_each(|(set, it)| totals[set] -= it);
                reads = access.reads;
            });
        }
        all.retain(|set| set.peak > 0);
        all.sort_by_key(|set| set.name);
        all
    }

    /// The reserved registers are counted in the class that best fills the set.
    fn none(subtarget: &Subtarget, table: Table, set: PressureSet) -> Pressure {
        let whole = table.pressure_limit(set);
        let classes = table.classes().filter_map(|class| {
            let (weight, mut sets) = table.class_pressure(class);
            let total = weight * table.members(class).len() as u32;
            (total <= whole && sets.any(|it| it == set)).then_some((total, weight, class))
        });
        let reserved = classes.max_by_key(|it| it.0).map_or(0, |(_, weight, class)| {
            let members = table.members(class);
            weight * members.filter(|&reg| subtarget.reserved(reg) == Reserved::Yes).count() as u32
        });
        let (name, limit) = (table.pressure_set_name(set), whole - reserved);
        Pressure { name, limit, peak: 0, after: SecondaryMap::new() }
    }
}
