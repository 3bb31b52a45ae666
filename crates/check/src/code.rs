//! The instructions of one side, each decoded once and in its canonical form.

use std::borrow::Cow;
use std::ops::Deref;

use cranelift_entity::EntityRef;
use mirlathe_ir::fields::{InstFields, RegOperandFields};
use mirlathe_ir::{Function, Inst, InstData, Property};
use mirlathe_semantics::{Effects, Instruction, Lanes, Machine, Meaning};

use crate::verdict::{Doubt, Side, Site};

/// An instruction with what it does.
#[derive(Clone, Debug)]
pub(crate) struct Known<'a> {
    pub(crate) data: Cow<'a, InstData>,
    instruction: Instruction,
}

impl Deref for Known<'_> {
    type Target = Instruction;

    fn deref(&self) -> &Instruction {
        &self.instruction
    }
}

impl<'a> Known<'a> {
    /// `None` if `data` is opaque.
    pub(crate) fn new(
        machine: &Machine,
        function: &Function,
        data: Cow<'a, InstData>,
    ) -> Option<Known<'a>> {
        Some(Known { instruction: machine.decode(function, &data)?, data })
    }

    fn canonical(mut self, machine: &Machine, function: &Function) -> Known<'a> {
        let other = self.instruction.rewrites.canonical.take();
        other.and_then(|data| Known::new(machine, function, Cow::Owned(*data))).unwrap_or(self)
    }

    /// Why no proof can take it in, if that is so. Until registers are allocated, nothing keeps an
    /// instruction beside its neighbours, and later passes make up for that.
    fn obstacle(&self, is_allocated: bool) -> Option<&'static str> {
        let is_followed = matches!(self.meaning, Meaning::LaneSpill(_) | Meaning::WholeWaveMove);
        if is_allocated && self.footprint.has(Effects::BINDS_NEIGHBOURS) {
            Some("depends on the instructions round it, or they on it")
        } else if self.footprint.lanes == Some(Lanes::WritesAll) && !is_followed {
            Some("reaches registers or lanes that it does not name")
        } else {
            None
        }
    }
}

/// Whether `data` has a flag from a newer LLVM. This is where its fields are shared out.
fn has_unknown_flags(data: &InstData) -> bool {
    let InstFields {
        // The footprint is made from these four. The decoder reads the operands, and `Contracts` the
        // flags and the memory operands.
        opcode: _,
        flags: _,
        operands: _,
        memory: _,
        other_flags,
        // The members of a bundle run in order, or the function is refused.
        bundled: _,
        // They are part of the shape.
        annotations: _,
        // For the debugger.
        debug_location: _,
    } = data.fields();
    other_flags.is_some()
        || data.regs().any(|(_, operand)| {
            // These make its place, and the footprint has its ties.
            let RegOperandFields { reg: _, subreg: _, flags: _, tied_def: _, other_flags } =
                operand.fields();
            other_flags.is_some()
        })
}

/// Debug instructions have no entry.
pub(crate) struct Code<'a>(Vec<Option<Known<'a>>>);

impl<'a> Code<'a> {
    pub(crate) fn new(
        machine: &Machine,
        function: &'a Function,
        side: Side,
    ) -> Result<Code<'a>, Doubt> {
        let mut all = Vec::new();
        all.resize_with(function.inst_capacity(), || None);
        for inst in function.layout().all_insts().filter(|&inst| !function[inst].is_debug()) {
            let data = &function[inst];
            let refuse =
                |reason| Doubt::new(format!("{} {reason}", data.opcode)).at([Site { side, inst }]);
            let known = Known::new(machine, function, Cow::Borrowed(data))
                .filter(|_| !has_unknown_flags(data))
                .ok_or_else(|| refuse("is not in the tables, or does not fit its entry"))?;
            all[inst.index()] = Some(known.canonical(machine, function));
        }
        Ok(Code(all))
    }

    /// Fails if an instruction cannot be taken by itself, as a function of its operands.
    pub(crate) fn require_apart(
        &self,
        machine: &Machine,
        before: &Function,
        side: Side,
    ) -> Result<(), Doubt> {
        let is_allocated = before.has(Property::NoVRegs);
        self.iter().try_for_each(|(inst, known)| {
            let is_packed = known.data.bundled && !machine.runs_bundles_in_order();
            let packed = is_packed.then_some("is in a packet, whose instructions may run at once");
            let Some(reason) = packed.or_else(|| known.obstacle(is_allocated)) else {
                return Ok(());
            };
            Err(Doubt::new(format!("{} {reason}", known.data.opcode)).at([Site { side, inst }]))
        })
    }

    pub(crate) fn get(&self, inst: Inst) -> Option<&Known<'a>> {
        self.0.get(inst.index())?.as_ref()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Inst, &Known<'a>)> {
        self.0
            .iter()
            .enumerate()
            .filter_map(|(index, known)| Some((Inst::new(index), known.as_ref()?)))
    }
}
