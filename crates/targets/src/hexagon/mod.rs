//! Hexagon.

pub(crate) mod restart;

use mirlathe_ir::{Function, InstData, IrFunction, Operand, Reg, RegFlags};

use crate::backend::{Backend, with_opposite};
use crate::processor::Processor;
use crate::reserved::Exceptions;
use crate::{Reserved, Subtarget, Table, Variant};

pub(crate) struct Hexagon;

const VARIANTS: &[Variant] = &[
    Variant::plain("hvx64", "hexagon", "hexagonv68").probed("+hvxv68,+hvx-length64b"),
    Variant::plain("hvx128", "hexagon", "hexagonv68").probed("+hvxv68,+hvx-length128b"),
];

const OPPOSITES: &[(&str, &str)] = &[
    ("J2_jumpt", "J2_jumpf"),
    ("J2_jumptpt", "J2_jumpfpt"),
    ("J2_jumptnew", "J2_jumpfnew"),
    ("J2_jumptnewpt", "J2_jumpfnewpt"),
];

fn is_tail_call(inst: &InstData) -> bool {
    inst.opcode == "J2_jump" && inst.blocks().next().is_none()
}

impl Backend for Hexagon {
    fn embedded(&self) -> &'static [u8] {
        include_bytes!("../../tables/hexagon.table")
    }

    fn variants(&self) -> &'static [Variant<'static>] {
        VARIANTS
    }

    fn variant(&self, processor: &Processor) -> &'static str {
        if processor.has("hvx-length128b") { "hvx128" } else { "hvx64" }
    }

    fn default_cpu(&self, _: &str) -> &'static str {
        "hexagonv68"
    }

    fn has_32_bit_pointers(&self, _: &str) -> bool {
        true
    }

    fn jump(&self) -> &'static str {
        "J2_jump"
    }

    fn inverted(&self, inst: &InstData) -> Option<InstData> {
        with_opposite(inst, OPPOSITES)
    }

    fn reserve(
        &self,
        table: Table,
        function: &Function,
        _: Option<&IrFunction>,
        exceptions: &mut Exceptions,
    ) {
        let name = function.info().target_text("stackAlignBaseReg");
        let base = name.and_then(|name| table.register(name.strip_prefix('$')?));
        exceptions.registers.extend(base.map(|reg| (reg, Reserved::Yes)));
    }

    fn has_repairs(&self) -> bool {
        true
    }

    /// llc turns a tail call into a jump without the write of `$pc` that its reader asks for.
    fn repair(&self, _: &Subtarget, inst: &InstData) -> Option<InstData> {
        let pc = Reg::phys("pc");
        (is_tail_call(inst) && inst.regs().all(|(_, operand)| operand.reg != pc)).then(|| {
            let mut repaired = inst.clone();
            repaired.operands.push(Operand::register(pc, RegFlags::IMPLICIT | RegFlags::DEF));
            repaired
        })
    }
}
