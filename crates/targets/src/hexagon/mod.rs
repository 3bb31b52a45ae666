//! Hexagon.

mod data_flow;
pub(crate) mod restart;
mod semantics;

use mirlathe_ir::{InstData, Operand, Reg, RegFlags};

use crate::arch::{Behaviour, with_opposite};
use crate::processor::Processor;
use crate::{Move, Subtarget, Variant};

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

impl Behaviour for Hexagon {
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

    fn data_flow(&self) -> Option<&'static dyn crate::DataFlowRules> {
        Some(&data_flow::Rules)
    }

    fn has_32_bit_pointers(&self, _: &str) -> bool {
        true
    }

    fn semantics(&self) -> &'static dyn crate::Semantics {
        &semantics::Rules
    }

    fn jump(&self) -> &'static str {
        "J2_jump"
    }

    fn inverted(&self, inst: &InstData) -> Option<InstData> {
        with_opposite(inst, OPPOSITES)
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

    fn other_move(&self, inst: &InstData) -> Option<Move> {
        let moves = match inst.opcode.as_str() {
            "A2_tfr" | "A2_tfrp" | "V6_vassign" => true,
            "A2_addi" => inst.imm(2) == Some(0),
            _ => false,
        };
        (moves && inst.reg(1).is_some()).then_some(Move { to: 0, from: 1 })
    }
}
