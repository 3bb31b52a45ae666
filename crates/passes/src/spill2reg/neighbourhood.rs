//! The neighbourhood model: an access gains from leaving memory when memory instructions crowd it,
//! and vector instructions do not.

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{Function, Inst, InstData, OperandKind};
use mirlathe_semantics::x86::spills;
use mirlathe_targets::Table;

use super::obstacle::Obstacle;

/// The least size of a stack object that is taken to hold a vector.
const VECTOR_BYTES: u64 = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct Thresholds {
    /// The least percentage of a window that has a memory operand; 0 turns the test off.
    pub(super) memory_percent: u64,
    /// A window has fewer instructions with a vector operand; 0 turns the test off.
    pub(super) vector_limit: u64,
    /// The window is the access, `distance - 1` instructions before it and `distance` after it.
    pub(super) distance: usize,
}

impl Thresholds {
    pub(super) const DEFAULT: Thresholds =
        Thresholds { memory_percent: 80, vector_limit: 1, distance: 4 };

    /// The objection, if any, to each instruction of `function` as an access.
    pub(super) fn judge(
        self,
        function: &Function,
        table: Table,
    ) -> SecondaryMap<Inst, Option<Obstacle>> {
        let mut objections = SecondaryMap::new();
        for block in function.layout().blocks() {
            let insts = function.layout().insts(block).filter(|&inst| !function[inst].is_debug());
            let insts: Vec<Inst> = insts.collect();
            let memory = running_count(&insts, |inst| has_memory_operand(&function[inst]));
            let vector =
                running_count(&insts, |inst| has_vector_operand(function, table, &function[inst]));
            for (index, &inst) in insts.iter().enumerate() {
                let start = (index + 1).saturating_sub(self.distance);
                let end = (index + 1).saturating_add(self.distance).min(insts.len());
                let [memory, vector] = [&memory, &vector].map(|sums| sums[end] - sums[start]);
                objections[inst] = self.objection(end - start, memory, vector);
            }
        }
        objections
    }

    fn objection(self, window: usize, memory: u64, vector: u64) -> Option<Obstacle> {
        if self.memory_percent > 0 && window / 2 < self.distance {
            Some(Obstacle::ShortWindow)
        } else if 100 * memory / (window as u64) < self.memory_percent {
            Some(Obstacle::FewMemoryInstructions)
        } else if self.vector_limit > 0 && vector >= self.vector_limit {
            Some(Obstacle::VectorInstructions)
        } else {
            None
        }
    }
}

/// How many of the first `n` instructions count, for each `n`.
fn running_count(insts: &[Inst], counts: impl Fn(Inst) -> bool) -> Vec<u64> {
    let sums = insts.iter().scan(0, |sum, &inst| {
        *sum += u64::from(counts(inst));
        Some(*sum)
    });
    std::iter::once(0).chain(sums).collect()
}

fn has_memory_operand(inst: &InstData) -> bool {
    !inst.memory.is_empty()
}

fn has_vector_operand(function: &Function, table: Table, inst: &InstData) -> bool {
    inst.operands.iter().any(|operand| match operand.kind {
        OperandKind::Reg(operand) => {
            let reg = operand.reg.as_phys().and_then(|name| table.register(name.as_str()));
            reg.is_some_and(|reg| spills::VECTORS.contains(table, reg))
        }
        OperandKind::Stack(object) => function[object].size >= VECTOR_BYTES,
        _ => false,
    })
}
