//! AArch64, with SVE. SME's tiles are in no bank.

use mirlathe_ir::{Function, FunctionInfo, InstData, IrFunction, Symbol};
use mirlathe_targets::{Opcode, Properties, Subtarget};

use super::{Allocation, Bank, Spill, bank};
use crate::instruction::Instruction;
use crate::machine::Machine;

pub(super) struct AArch64;

static BANKS: [Bank; 3] = [
    bank!("GPR", "gpr64", &["gpr32", "gpr64"]),
    bank!("FPR", "zpr", &["fpr32", "fpr64", "fpr128", "zpr"]),
    bank!("predicate", "ppr", &["ppr"]),
];

impl Allocation for AArch64 {
    fn banks(&self) -> &'static [Bank] {
        &BANKS
    }

    fn objection_to(&self, opcode: Opcode) -> Option<&'static str> {
        let name = opcode.name();
        let is_streaming = name == "MSRpstatesvcrImm1"
            || name == "MSRpstatePseudo"
            || name.starts_with("COALESCER_BARRIER_");
        is_streaming.then_some("it switches SME's streaming mode")
    }

    /// Whether X29 is free is settled only with the frame.
    fn leaves_free(&self, _: &Machine, _: &Function, _: Option<&IrFunction>, _: &str) -> bool {
        false
    }

    fn spill(&self, _: &Subtarget, _: &FunctionInfo, spill: Spill) -> InstData {
        spill.with_offset(match spill.shape {
            "gpr32" => ["LDRWui", "STRWui"],
            "gpr64" => ["LDRXui", "STRXui"],
            "fpr32" => ["LDRSui", "STRSui"],
            "fpr64" => ["LDRDui", "STRDui"],
            "fpr128" => ["LDRQui", "STRQui"],
            "zpr" => ["LDR_ZXI", "STR_ZXI"],
            _ => ["LDR_PXI", "STR_PXI"],
        })
    }

    fn stack_id(&self, shape: &str) -> Option<Symbol> {
        match shape {
            "zpr" => Some("scalable-vector".into()),
            "ppr" => Some("scalable-predicate-vector".into()),
            _ => None,
        }
    }

    /// A constant takes an instruction for each 16 bits that are not all zeros, or not all ones.
    fn is_cheap(&self, instruction: &Instruction, data: &InstData) -> bool {
        let quarters = match data.opcode.as_str() {
            "MOVi32imm" => 2,
            "MOVi64imm" => 4,
            _ => return instruction.opcode.is(Properties::CHEAP_AS_A_MOVE),
        };
        let is_one_step =
            |value: i64| (0..quarters).filter(|it| value >> (16 * it) & 0xffff != 0).count() <= 1;
        data.imm(1).is_some_and(|value| is_one_step(value) || is_one_step(!value))
    }
}
