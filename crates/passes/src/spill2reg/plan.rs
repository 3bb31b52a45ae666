//! Decides, for each value of each slot, which vector register takes it or why none does.

use std::collections::BTreeMap;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use mirlathe_analysis::Cfg;
use mirlathe_analysis::registers::{Effects, Liveness, ReservedLanes};
use mirlathe_ir::{Function, Inst, StackObject, Symbol};
use mirlathe_semantics::x86::spills::Encoding;
use mirlathe_targets::{PhysReg, Subtarget, Table};

use super::neighbourhood::Thresholds;
use super::obstacle::Obstacle;
use super::slots::{Access, Slot};
use super::timeline::{Position, Timeline, Vector, is_call};
use super::values::{Splitter, Value};

/// How many edges may be walked: for each access of a slot, and then, by the slots for which that is
/// too few, for each edge of the function. Past that, more values are live than could be placed.
const EDGES_EACH: usize = 64;
const EDGES_IN_ANY_FUNCTION: usize = 200_000;

pub(super) struct Verdict {
    pub(super) slot: StackObject,
    pub(super) value: Value,
    pub(super) outcome: Result<Symbol, Obstacle>,
}

pub(super) struct Planner<'a> {
    pub(super) function: &'a Function,
    pub(super) subtarget: &'a Subtarget,
    pub(super) table: Table,
    pub(super) timeline: &'a Timeline,
    pub(super) slots: &'a BTreeMap<StackObject, Slot>,
    pub(super) encoding: Encoding,
    pub(super) returns_twice: bool,
    /// `None` to convert all that is legal.
    pub(super) thresholds: Option<Thresholds>,
}

impl Planner<'_> {
    /// The verdicts, in the order of the slots.
    pub(super) fn plan(&self) -> Vec<Verdict> {
        let (function, table) = (self.function, self.table);
        let cfg = Cfg::new(function, self.subtarget);
        let registers = self.encoding.registers().filter_map(|name| table.register(&name));
        let registers: Vec<PhysReg> =
            registers.filter(|&it| !self.subtarget.may_be_reserved(it)).collect();
        let carriers =
            self.accesses().filter_map(|access| access.spill?.carrier(self.table, self.encoding));
        let carriers = carriers.filter_map(|name| table.register(name.as_str()));
        let extra: Vec<PhysReg> = carriers.chain(registers.iter().copied()).collect();
        let effects = Effects::new(function, self.subtarget, ReservedLanes::LeftOut, &extra);
        let liveness = Liveness::new(function, &effects, &cfg);
        let names: Vec<Symbol> =
            registers.iter().map(|&it| table.register_name(it).into()).collect();
        let mut vectors = Vector::survey(function, (&effects, &liveness), self.timeline, &names);
        self.put_unsaved_last(&mut vectors);

        let blocked = self.blocked_reloads(&effects, &liveness);
        let objections = self.thresholds.map(|it| it.judge(function, table)).unwrap_or_default();
        let (mut verdicts, mut candidates) = (Vec::new(), Vec::new());
        let calls = self.calls(&effects);
        for (slot, value, whole) in self.values(&cfg, &calls) {
            let obstacle = whole.or_else(|| self.obstacle(slot, &value, &blocked, &objections));
            candidates.extend(obstacle.is_none().then_some(verdicts.len()));
            let lack =
                || if value.spans_any(&calls) { Obstacle::Call } else { Obstacle::NoRegister };
            verdicts.push(Verdict { slot, outcome: Err(obstacle.unwrap_or_else(lack)), value });
        }
        // The values that save the most accesses for the room that they take go first.
        candidates.sort_by_cached_key(|&index| verdicts[index].value.length_per_access());
        for index in candidates {
            let Verdict { value, outcome, .. } = &mut verdicts[index];
            let is_free =
                |it: &&mut Vector| !value.ranges.iter().any(|range| it.taken.meets(range));
            if let Some(vector) = vectors.iter_mut().find(is_free) {
                vector.taken.extend(value.ranges.iter().cloned());
                *outcome = Ok(vector.name);
            }
        }
        verdicts
    }

    fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.slots.values().flat_map(|slot| &slot.accesses)
    }

    /// A register that the function must preserve, and does not yet save, would cost a save and a
    /// restore. Only a forced run uses one.
    fn put_unsaved_last(&self, vectors: &mut Vec<Vector>) {
        let is_costly = |vector: &Vector| {
            let reg = self.table.register(vector.name.as_str());
            let overlaps = |&saved: &PhysReg| reg.is_some_and(|reg| self.table.overlap(reg, saved));
            !vector.is_written
                && self.subtarget.callee_saved().is_some_and(|all| all.iter().any(overlaps))
        };
        vectors.sort_by_key(is_costly);
        vectors.retain(|vector| self.thresholds.is_none() || !is_costly(vector));
    }

    /// The positions of the calls, in order.
    fn calls(&self, effects: &Effects) -> Vec<Position> {
        let calls = self.function.layout().all_insts().filter(|&inst| is_call(effects, inst));
        calls.map(|it| self.timeline.of_inst(it)).collect()
    }

    /// The narrow reloads after which other bits of the 32-bit register are, or may be, in use.
    fn blocked_reloads(&self, effects: &Effects, liveness: &Liveness) -> EntitySet<Inst> {
        let (lanes, mut blocked) = (effects.lanes(), EntitySet::new());
        let mut narrow = SecondaryMap::<Inst, Option<(Symbol, Symbol)>>::new();
        let mut blocks = Vec::new();
        for access in self.accesses() {
            if let Some(spill) = access.spill.filter(|spill| spill.is_reload && spill.is_narrow()) {
                narrow[access.inst] =
                    spill.carrier(self.table, self.encoding).map(|wide| (spill.reg, wide));
                blocks.push(access.block);
            }
        }
        blocks.sort();
        blocks.dedup();
        for block in blocks {
            liveness.scan(block, |inst, _, live| {
                let Some((reg, wide)) = narrow[inst] else { return };
                let mut others =
                    lanes.written(wide).iter().filter(|it| !lanes.of(reg).contains(it));
                if lanes.is_reserved(wide) || others.any(|lane| live.contains(lane.index())) {
                    blocked.insert(inst);
                }
            });
        }
        blocked
    }

    /// All values. A slot that cannot be split is one value, and comes with the reason.
    fn values(&self, cfg: &Cfg, calls: &[Position]) -> Vec<(StackObject, Value, Option<Obstacle>)> {
        let splitter = Splitter { function: self.function, cfg, timeline: self.timeline };
        let edges: usize = self.function.layout().blocks().map(|it| cfg.successors(it).len()).sum();
        let mut shared = EDGES_IN_ANY_FUNCTION + EDGES_EACH * edges;
        // A second return from setjmp is an edge that the CFG lacks, and finds old registers.
        let calls = if self.returns_twice { calls } else { &[] };
        let mut all = Vec::new();
        for (&object, slot) in self.slots {
            let own = EDGES_EACH * slot.accesses.len();
            let mut budget = own + shared;
            let split = if slot.escapes {
                Err(Obstacle::AddressTaken)
            } else {
                splitter.split(&slot.accesses, &mut budget)
            };
            shared = shared.min(budget);
            let survives = split.iter().flatten().any(|value| value.spans_any(calls));
            match if survives { Err(Obstacle::ReturnsTwice) } else { split } {
                Ok(values) => all.extend(values.into_iter().map(|value| (object, value, None))),
                Err(obstacle) => {
                    let whole =
                        Value { accesses: (0..slot.accesses.len()).collect(), ..Value::default() };
                    all.push((object, whole, Some(obstacle)));
                }
            }
        }
        all
    }

    /// What keeps `value` in memory even if a register is free.
    fn obstacle(
        &self,
        slot: StackObject,
        value: &Value,
        blocked: &EntitySet<Inst>,
        objections: &SecondaryMap<Inst, Option<Obstacle>>,
    ) -> Option<Obstacle> {
        let own = |&index: &usize| {
            let Access { inst, spill, .. } = self.slots[&slot].accesses[index];
            match spill.map(|spill| spill.carrier(self.table, self.encoding)) {
                None => Some(Obstacle::Folded),
                Some(None) => Some(Obstacle::NoMove),
                Some(_) if blocked.contains(inst) => Some(Obstacle::OtherBitsLive),
                Some(_) => objections[inst],
            }
        };
        let undefined = value.partly_undefined.then_some(Obstacle::PartlyUndefined);
        value.accesses.iter().filter_map(own).chain(undefined).min()
    }
}
