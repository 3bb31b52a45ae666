//! RISC-V. Vectors are in no bank: LLVM puts `vsetvli` between two rounds of its allocation.

use mirlathe_ir::{Function, FunctionInfo, InstData, IrFunction};
use mirlathe_targets::{Opcode, Subtarget};

use super::{Allocation, Bank, Spill, bank};
use crate::machine::Machine;

pub(super) struct RiscV;

static BANKS: [Bank; 2] =
    [bank!("GPR", "gpr", &["gpr"]), bank!("FPR", "fpr64", &["fpr16", "fpr32", "fpr64"])];

impl Allocation for RiscV {
    fn banks(&self) -> &'static [Bank] {
        &BANKS
    }

    fn objection(
        &self,
        on: &Subtarget,
        _: &Function,
        _: Option<&IrFunction>,
    ) -> Option<&'static str> {
        on.has_feature("zfinx")
            .then_some("floating point in the integer registers is not supported")
    }

    fn objection_to(&self, opcode: Opcode) -> Option<&'static str> {
        let table = opcode.table();
        let mut named =
            opcode.implicit_uses().chain(opcode.implicit_defs()).map(|it| table.register_name(it));
        let vector = table.class("vr").and_then(|it| table.members(it).next());
        let is_vector =
            |class| table.members(class).any(|reg| vector.is_some_and(|it| table.overlap(it, reg)));
        (named.any(|name| name == "vl" || name == "vtype")
            || opcode.operands().filter_map(|it| it.class).any(is_vector))
        .then_some("RISC-V's vectors are not supported")
    }

    fn leaves_free(
        &self,
        machine: &Machine,
        function: &Function,
        ir: Option<&IrFunction>,
        name: &str,
    ) -> bool {
        machine.spares_frame_pointer(function, ir, name, "x8")
    }

    fn spill(&self, on: &Subtarget, _: &FunctionInfo, spill: Spill) -> InstData {
        spill.with_offset(match spill.shape {
            "gpr" if on.has_feature("64bit") => ["LD", "SD"],
            "gpr" => ["LW", "SW"],
            "fpr16" => ["FLH", "FSH"],
            "fpr32" => ["FLW", "FSW"],
            _ => ["FLD", "FSD"],
        })
    }
}
