//! AMDGPU: three banks of words, and budgets that follow from how many waves must fit.

use mirlathe_ir::{Function, FunctionInfo, InstData, IrFunction, Operand, Reg};
use mirlathe_targets::{Opcode, Subtarget};

use super::simd::Simd;
use super::{Allocation, Bank, Budget, Spill, Storage, bank, exchange};
use crate::instruction::Instruction;
use crate::machine::Machine;
use crate::meaning::Meaning;

pub(super) struct Amdgpu;

static BANKS: [Bank; 3] = [
    Bank {
        size: 106,
        extra: &["vcc_lo", "vcc_hi"],
        pairs: Some("sreg_64"),
        storage: Storage::Lanes,
        ..bank!("SGPR", "sgpr_32", &["sreg_32"])
    },
    Bank {
        pairs: Some("vreg_64_align2"),
        is_per_lane: true,
        ..bank!("VGPR", "vgpr_32", &["vgpr_32"])
    },
    Bank { is_per_lane: true, ..bank!("AGPR", "agpr_32", &["agpr_32"]) },
];

impl Allocation for Amdgpu {
    fn banks(&self) -> &'static [Bank] {
        &BANKS
    }

    fn objection(
        &self,
        on: &Subtarget,
        function: &Function,
        ir: Option<&IrFunction>,
    ) -> Option<&'static str> {
        let convention = ir.map_or("ccc", |ir| &ir.signature().convention);
        let has_list = |key| function.info().target_text(key).is_some();
        Some(match () {
            _ if !matches!(convention, "amdgpu_kernel" | "ccc" | "fastcc") => {
                "only kernels and their functions are supported: a shader may need whole-quad mode"
            }
            _ if !on.has_feature("gfx9-insts") || on.has_feature("gfx1250-insts") => {
                "the budgets of this processor are not known; name one from gfx9 to gfx1201"
            }
            _ if has_list("wwmReservedRegs.0") => "it has whole-wave registers",
            _ => return None,
        })
    }

    /// These are the opcodes that llc's `si-wqm` and `si-lower-control-flow` lower, and those that
    /// name a register by an index.
    fn objection_to(&self, opcode: Opcode) -> Option<&'static str> {
        Some(match opcode.name() {
            "WQM" | "SOFT_WQM" | "STRICT_WQM" | "LDS_PARAM_LOAD" | "LDS_DIRECT_LOAD"
            | "DS_PARAM_LOAD" | "DS_DIRECT_LOAD" => "it needs whole-quad mode",
            "STRICT_WWM"
            | "V_SET_INACTIVE_B32"
            | "ENTER_STRICT_WWM"
            | "WWM_COPY"
            | "SI_INIT_WHOLE_WAVE"
            | "SI_INIT_EXEC"
            | "SI_INIT_EXEC_FROM_INPUT" => "it needs whole-wave mode",
            "SI_KILL_I1_TERMINATOR"
            | "SI_KILL_F32_COND_IMM_TERMINATOR"
            | "SI_DEMOTE_I1"
            | "SI_LIVE_MASK"
            | "SI_PS_LIVE" => "it kills lanes",
            _ => return None,
        })
    }

    /// The tables are unsure of all that is above the least budget, and of the frame's registers.
    fn leaves_free(
        &self,
        machine: &Machine,
        function: &Function,
        _: Option<&IrFunction>,
        name: &str,
    ) -> bool {
        let info = function.info();
        match name {
            "sgpr0" | "sgpr1" | "sgpr2" | "sgpr3" | "sgpr32" | "sgpr33" => {
                !info.machine_function_info.is_empty()
            }
            // It is the base pointer of a frame that is realigned, which is decided later.
            "sgpr34" => {
                info.target_text("isEntryFunction") == Some("true")
                    || !machine.subtarget.is_reserved(Reg::phys(name))
            }
            _ => true,
        }
    }

    fn budget(
        &self,
        bank: &Bank,
        on: &Subtarget,
        function: &Function,
        ir: Option<&IrFunction>,
    ) -> Budget {
        let simd = Simd::new(on, ir);
        // The header has what work-groups and LDS let in, or less if the scheduler has given up waves.
        let reached = function.info().target_text("occupancy").and_then(|it| it.parse().ok());
        let most = reached.filter(|it| (1..=simd.slots).contains(it)).unwrap_or(simd.slots);
        if !bank.is_per_lane {
            let steps = simd.scalar_steps().iter();
            let steps = steps.map(|&(all, waves)| (all - simd.special(), most.min(waves) as u32));
            return Budget { limit: simd.scalar_limit(), occupancy: steps.collect() };
        }
        let steps = (1..=most).rev().map(|waves| (simd.vectors(waves), waves as u32));
        Budget { limit: simd.vector_limit(bank.class == "agpr_32"), occupancy: steps.collect() }
    }

    fn spill(&self, on: &Subtarget, info: &FunctionInfo, spill: Spill) -> InstData {
        let kind = if spill.shape == "agpr_32" { 'A' } else { 'V' };
        let name = format!("SI_SPILL_{kind}32_{}", if spill.is_store { "SAVE" } else { "RESTORE" });
        let stack = info.target_text("stackPtrOffsetReg").and_then(|it| it.strip_prefix('$'));
        let operands = [
            spill.register(),
            spill.address(),
            Operand::using(Reg::phys(stack.unwrap_or("sp_reg"))),
            Operand::imm(0),
        ];
        match on.table().and_then(|table| table.opcode(&name)) {
            Some(opcode) => opcode.instruction(operands),
            None => InstData::new(&*name, operands),
        }
    }

    fn swap(&self, on: &Subtarget, bank: &Bank, [a, b]: [Reg; 2]) -> Option<InstData> {
        exchange(on, "V_SWAP_B32", [a, b], [b, a]).filter(|_| bank.class == "vgpr_32")
    }

    fn halves(&self, instruction: &Instruction) -> Option<[InstData; 2]> {
        let Meaning::Constant(value) = instruction.meaning else { return None };
        let name = match instruction.opcode.name() {
            "S_MOV_B64" | "S_MOV_B64_IMM_PSEUDO" => "S_MOV_B32",
            "V_MOV_B64_PSEUDO" => "V_MOV_B32_e32",
            _ => return None,
        };
        let opcode = instruction.opcode.table().opcode(name)?;
        Some([value, value >> 32].map(|half| {
            opcode.instruction([Operand::def(Reg::None), Operand::imm((half as i32).into())])
        }))
    }

    /// Before gfx10 the form with three sources takes no literal.
    fn can_untie(&self, on: &Subtarget, data: &InstData) -> bool {
        match data.opcode.as_str() {
            "V_FMAC_F32_e64" | "V_FMAC_F64_e64" => true,
            "V_FMAC_F32_e32" | "V_FMAC_F64_e32" => {
                data.reg(1).is_some() || on.has_feature("gfx10-insts")
            }
            _ => false,
        }
    }

    fn untied(&self, machine: &Machine, function: &Function, data: &InstData) -> Option<InstData> {
        machine.decode(function, data)?.rewrites.canonical.map(|it| *it)
    }

    fn return_address(&self) -> &'static [&'static str] {
        &["sgpr30", "sgpr31"]
    }
}
