//! AMDGPU: three banks of words, and budgets that follow from how many waves must fit.

use mirlathe_ir::{Function, FunctionInfo, InstData, IrFunction, Operand, Reg};
use mirlathe_targets::amdgpu::wave_size;
use mirlathe_targets::{Opcode, Subtarget};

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

/// Number `nth` of the attribute `name`, which is a list of numbers.
fn attribute(ir: Option<&IrFunction>, name: &str, nth: usize) -> Option<usize> {
    ir?.attribute(name)?.split(',').nth(nth)?.trim().parse().ok()
}

/// What one SIMD of a processor has for the waves of a function.
struct Simd<'a> {
    on: &'a Subtarget,
    /// The most waves that the function's work-groups and LDS let in.
    most_waves: usize,
    /// The fewest that must fit.
    least_waves: usize,
}

impl<'a> Simd<'a> {
    fn new(on: &'a Subtarget, function: &Function, ir: Option<&IrFunction>) -> Simd<'a> {
        let has = |name| on.has_feature(name);
        let slots = match () {
            _ if has("gfx90a-insts") => 8,
            _ if has("gfx10-3-insts") => 16,
            _ if has("gfx10-insts") => 20,
            _ => 10,
        };
        let reached = function.info().target_text("occupancy").and_then(|it| it.parse().ok());
        let simds = if has("gfx10-insts") && has("cumode") { 2 } else { 4 };
        let group =
            attribute(ir, "amdgpu-flat-work-group-size", 1).filter(|it| (1..=1024).contains(it));
        let for_group = group.unwrap_or(1024).div_ceil(wave_size(on) as usize).div_ceil(simds);
        let asked = attribute(ir, "amdgpu-waves-per-eu", 0).filter(|&it| it <= slots);
        let most_waves = reached.filter(|it| (1..=slots).contains(it)).unwrap_or(slots);
        Simd { on, most_waves, least_waves: for_group.max(asked.unwrap_or(1)) }
    }

    /// The vector registers that each of so many `waves` can have.
    fn vectors(&self, waves: usize) -> usize {
        let (has, narrow) = (|name| self.on.has_feature(name), 64 / wave_size(self.on) as usize);
        let (total, granule) = match () {
            _ if has("gfx90a-insts") => (512, 8),
            _ if has("allocate1_5xvgprs") => (768 * narrow, 12 * narrow),
            _ if has("gfx10-3-insts") => (512 * narrow, 8 * narrow),
            _ if has("gfx10-insts") => (512 * narrow, 4 * narrow),
            _ => (256, 4),
        };
        (total / waves / granule * granule).min(if has("gfx90a-insts") { 512 } else { 256 })
    }

    fn vector_limit(&self, ir: Option<&IrFunction>, is_accumulator: bool) -> usize {
        let is_unified = self.on.has_feature("gfx90a-insts");
        let asked = attribute(ir, "amdgpu-num-vgpr", 0).filter(|&it| it > 0);
        let all = asked
            .map_or(usize::MAX, |it| it.saturating_mul(1 + usize::from(is_unified)))
            .min(self.vectors(self.least_waves));
        if !is_unified {
            return if is_accumulator && !self.on.has_feature("mai-insts") { 0 } else { all };
        }
        let accumulators = attribute(ir, "amdgpu-agpr-alloc", 0)
            .map_or(all / 2, |it| it.min(256).next_multiple_of(4).min(all));
        if is_accumulator { accumulators } else { (all - accumulators).min(256) }
    }

    fn scalar_budget(&self, ir: Option<&IrFunction>) -> Budget {
        let asked = attribute(ir, "amdgpu-num-sgpr", 0);
        if self.on.has_feature("gfx10-insts") {
            let limit = asked.filter(|&it| it > 2).map_or(106, |it| (it - 2).min(106));
            return Budget { limit, occupancy: vec![(106, self.most_waves as u32)] };
        }
        /// VCC, the XNACK mask and the scratch pointer come out of the same file.
        const SPECIAL: usize = 6;
        let trap = if self.on.triple().contains("amdhsa") || self.on.has_feature("trap-handler") {
            16
        } else {
            0
        };
        let all = ((800 / self.least_waves - trap) / 16 * 16)
            .min(asked.filter(|&it| it > SPECIAL).unwrap_or(usize::MAX));
        let steps = [(80, 10), (88, 9), (100, 8), (112, 7)]
            .map(|(all, waves)| (all - SPECIAL, self.most_waves.min(waves) as u32));
        Budget { limit: (all - SPECIAL).min(102), occupancy: steps.into() }
    }
}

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
        let simd = Simd::new(on, function, ir);
        if !bank.is_per_lane {
            return simd.scalar_budget(ir);
        }
        let steps = (1..=simd.most_waves).rev().map(|waves| (simd.vectors(waves), waves as u32));
        Budget { limit: simd.vector_limit(ir, bank.class == "agpr_32"), occupancy: steps.collect() }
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
