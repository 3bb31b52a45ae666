//! AMDGPU's GCN and later.

mod families;
mod mask_programs;
mod masks;
pub(crate) mod values;
mod waves;

use mirlathe_ir::{InstData, Operand, Reg};
use mirlathe_targets::amdgpu::wave_size;
use mirlathe_targets::{Opcode, OperandType, PhysReg, Properties};

use self::families::{FAMILIES, Family};
pub use self::masks::{MaskOp, Masks, Pseudo};
pub use self::values::Kernel;
use crate::family::Families;
use crate::footprint::{Above, Control, Effects, Lanes, PartialRead};
use crate::instruction::Instruction;
use crate::isa::{Isa, Written};
use crate::meaning::{LaneSpill, Meaning};
use crate::registers::{RegisterSet, Roles};
use crate::waves::Waves;

pub(crate) struct Amdgpu;

static ROLES: Roles = Roles {
    fp_environment: RegisterSet(&["mode"]),
    restless: RegisterSet(&[
        "src_scc",
        "src_vccz",
        "src_execz",
        "src_pops_exiting_wave_id",
        "lds_direct",
    ]),
    steady: RegisterSet(&[
        "exec",
        "flat_scr",
        "sgpr_32",
        "vgpr_32",
        "agpr_32",
        "sp_reg",
        "fp_reg",
        "private_rsrc_reg",
    ]),
    ..Roles::NONE
};

/// Bits of `TSFlags`.
const SCALAR_ALU: u64 = 1;
const VECTOR_ALU: u64 = 1 << 1;
const INTERPOLATES: u64 = 1 << 13 | 1 << 28 | 1 << 29;
const DPP: u64 = 1 << 15;
const SCALAR_MEMORY: u64 = 1 << 19;
const IMAGE: u64 = 7 << 20;
const SELECTS_HALVES: u64 = 1 << 42;
const IS_PACKED: u64 = 1 << 49;
const ATOMIC: u64 = 3 << 57;

/// Whether an operand of 64 bits that is written as `value` holds just that. An inline constant is
/// sign-extended, but a literal has 32 bits and is not.
fn is_exact_in_64_bits(value: i64) -> bool {
    (-16..=i64::from(u32::MAX)).contains(&value)
}

fn lane_spill(written: &Written) -> Option<LaneSpill> {
    let register = |index| written.data.reg(index).map(|operand| (operand.reg, operand.subreg));
    let (vector, scalar) = match written.name() {
        "SI_SPILL_S32_TO_VGPR" if register(0) == register(3) && register(1).is_some() => (0, 1),
        "SI_RESTORE_S32_FROM_VGPR" => (1, 0),
        _ => return None,
    };
    let lane =
        written.data.imm(2).filter(|&it| (0..wave_size(written.subtarget).into()).contains(&it));
    Some(LaneSpill { vector, scalar, lane: lane?.try_into().ok()? })
}

/// The instruction that moves `scalar` to one lane of `vector`, or back.
pub fn lane_spill_instruction(scalar: Reg, vector: Reg, lane: usize, is_store: bool) -> InstData {
    let lane = Operand::imm(lane as i64);
    match is_store {
        true => InstData::new(
            "SI_SPILL_S32_TO_VGPR",
            [Operand::def(vector), Operand::using(scalar), lane, Operand::using(vector)],
        ),
        false => InstData::new(
            "SI_RESTORE_S32_FROM_VGPR",
            [Operand::def(scalar), Operand::using(vector), lane],
        ),
    }
}

fn meaning(written: &Written) -> Option<Meaning> {
    let (data, lanes) = (written.data, wave_size(written.subtarget));
    Some(match written.name() {
        "S_MOV_B32" | "V_MOV_B32_e32" => Meaning::Constant(u64::from(data.imm(1)? as u32)),
        "S_MOV_B64" => Meaning::Constant(data.imm(1).filter(|&it| is_exact_in_64_bits(it))? as u64),
        "S_MOV_B64_IMM_PSEUDO" | "V_MOV_B64_PSEUDO" => Meaning::Constant(data.imm(1)? as u64),
        "S_CBRANCH_EXECZ" => Meaning::BranchOnLanes { taken_when_idle: true },
        "S_CBRANCH_EXECNZ" => Meaning::BranchOnLanes { taken_when_idle: false },
        "V_SWAP_B32" if written.same_register(0, 3) && written.same_register(1, 2) => Meaning::Swap,
        "WWM_COPY" => Meaning::WholeWaveMove,
        _ if written.is(Family::SpillsWholeWave) && data.imm(3) == Some(0) => {
            Meaning::WholeWaveMove
        }
        _ if let Some(spill) = lane_spill(written) => Meaning::LaneSpill(spill),
        name => {
            let of_pseudo = || Pseudo::of(data).map(mask_programs::of_pseudo);
            let program = mask_programs::of_opcode(name, lanes).or_else(of_pseudo)?;
            let is_plain = |operand: &Operand| match operand.as_imm() {
                Some(value) => lanes == 32 || is_exact_in_64_bits(value),
                None => {
                    operand.as_block().is_some()
                        || operand.as_reg().is_some_and(|it| it.reg != Reg::None)
                }
            };
            data.operands.iter().all(is_plain).then(|| Meaning::Masks(Box::new(program)))?
        }
    })
}

/// A move is a copy, and a `_term` opcode the plain one. A multiply-accumulate is a multiply-add whose
/// addend is also its result.
fn canonical(written: &Written) -> Option<InstData> {
    let (data, name) = (written.data, written.name());
    let (opcode, has_modifiers) = match name {
        "S_MOV_B32" | "S_MOV_B64" | "S_MOV_B32_term" | "S_MOV_B64_term" | "V_MOV_B32_e32"
            if data.reg(1).is_some() =>
        {
            return Some(data.with_opcode("COPY"));
        }
        _ if written.is(Family::OrderedLast) => {
            return Some(data.with_opcode(name.strip_suffix("_term")?));
        }
        "V_FMAC_F32_e32" | "V_FMAAK_F32" | "V_FMAMK_F32" => ("V_FMA_F32_e64", false),
        "V_FMAC_F32_e64" => ("V_FMA_F32_e64", true),
        "V_FMAC_F64_e32" => ("V_FMA_F64_e64", false),
        "V_FMAC_F64_e64" => ("V_FMA_F64_e64", true),
        "V_MAC_F32_e32" | "V_MADAK_F32" | "V_MADMK_F32" => ("V_MAD_F32_e64", false),
        "V_MAC_F32_e64" => ("V_MAD_F32_e64", true),
        _ => return None,
    };
    let mut usual = data.with_opcode(opcode);
    usual.regs_mut().for_each(|operand| operand.tied_def = None);
    if !has_modifiers {
        // No modifier on any source, no clamp and no output modifier.
        let [result, a, b, c, implicit @ ..] = &usual.operands[..] else { return None };
        let none = Operand::imm(0);
        let explicit = [result, &none, a, &none, b, &none, c, &none, &none];
        usual.operands = explicit.into_iter().chain(implicit).cloned().collect();
    }
    Some(usual)
}

fn lanes(written: &Written) -> Option<Lanes> {
    let (flags, opcode) = (written.flags, written.opcode);
    let masks = Masks::new(written.subtarget)?;
    let names_vector = || {
        let mut operands = written.data.regs().filter(|(_, it)| it.reg != Reg::None);
        operands.any(|(_, it)| masks.is_per_lane(written.function, it.reg))
    };
    let is_scalar = flags & (SCALAR_ALU | SCALAR_MEMORY) != 0 && flags & VECTOR_ALU == 0
        || opcode.is(Properties::TARGET_INDEPENDENT | Properties::GENERIC);
    Some(match () {
        _ if written.is(Family::WritesAllLanes) => Lanes::WritesAll,
        _ if written.is(Family::ReadsAllLanes) || flags & (DPP | IMAGE | INTERPOLATES) != 0 => {
            Lanes::ReadsAll
        }
        _ if written.is(Family::ReadsActiveLanes)
            || opcode.is(Properties::CALL)
            || written.data.is_inline_asm() =>
        {
            Lanes::ReadsActive
        }
        _ if written.is(Family::Compares) => Lanes::Compares,
        _ if is_scalar && !names_vector() => return None,
        _ if opcode.is(Properties::CONVERGENT) => Lanes::ReadsAll,
        _ => Lanes::Apart,
    })
}

/// DPP moves only the first source across lanes, and the modifiers of the first source also say
/// which half of the result is written.
fn commutes(written: &Written) -> bool {
    const HIGH_RESULT: i64 = 8;
    let is_modifier = |index| {
        let types = [index, index + 1].map(|at| written.opcode.operand(at).map(|it| it.ty));
        matches!(types, [Some(OperandType::Target(_)), Some(_)])
    };
    let modifiers = [1, 3].into_iter().filter(|&index| is_modifier(index));
    let selects_result = written.flags & (SELECTS_HALVES | IS_PACKED) == SELECTS_HALVES
        && modifiers.filter_map(|index| written.data.imm(index)).any(|it| it & HIGH_RESULT != 0);
    written.flags & DPP == 0 && !selects_result && !written.is(Family::Asymmetric)
}

/// Whether an operand is a symbol's distance from the `S_GETPC` before it.
fn counts_distance(written: &Written) -> bool {
    let is_relative = |flags: &str| {
        matches!(
            flags,
            "amdgpu-rel32-lo"
                | "amdgpu-rel32-hi"
                | "amdgpu-rel64"
                | "amdgpu-gotprel"
                | "amdgpu-gotprel64"
                | "amdgpu-gotprel32-lo"
                | "amdgpu-gotprel32-hi"
        )
    };
    !matches!(written.name(), "SI_PC_ADD_REL_OFFSET" | "SI_PC_ADD_REL_OFFSET64")
        && written
            .data
            .operands
            .iter()
            .any(|it| it.target_flags.is_some_and(|it| is_relative(it.as_str())))
}

impl Isa for Amdgpu {
    fn families(&self) -> &'static Families {
        &FAMILIES
    }

    fn roles(&self) -> &'static Roles {
        &ROLES
    }

    fn covers(&self, opcode: Opcode) -> bool {
        opcode.is(Properties::PSEUDO)
    }

    fn refine(&self, written: &Written, instruction: &mut Instruction) {
        instruction.footprint.lanes = lanes(written);
        if written.opcode.is(Properties::TARGET_INDEPENDENT) {
            return;
        }
        if written.is(Family::NamesAllRegisters) || written.flags & ATOMIC != 0 {
            instruction.names_all_registers();
        } else if written.is(Family::ReachesUnnamed) {
            instruction.may_do_anything();
            instruction.footprint.lanes = Some(Lanes::WritesAll);
        }
        if written.flags & ATOMIC != 0 {
            instruction.is_atomic();
        }
        let Instruction { footprint, rewrites, .. } = instruction;
        footprint.effects.set(Effects::BINDS_NEIGHBOURS, written.is(Family::BindsNeighbours));
        footprint.effects.set(Effects::COUNTS_DISTANCE, counts_distance(written));
        footprint.effects.set(Effects::KILLS_LANES, written.is(Family::KillsLanes));
        if written.is(Family::FollowsKills) {
            footprint.effects |= Effects::UNMODELLED;
        }
        if written.is(Family::MovesConditionally) || written.is(Family::ReadsResult) {
            footprint.writes.iter_mut().for_each(|write| write.is_conditional = true);
        }
        if written.flags & DPP != 0 || written.is(Family::FallsBackOnOld) {
            let ties = written.subtarget.ties(written.data).into_iter();
            footprint.partial_reads.extend(ties.map(|(_, old)| (old, PartialRead::ActiveLanes)));
        }
        match written.name() {
            "S_GETPC_B64" | "S_GETPC_B64_pseudo" => footprint.effects |= Effects::READS_OWN_ADDRESS,
            "S_ENDPGM" => footprint.control = Control::Halts,
            "V_CNDMASK_B32_e64" => footprint.partial_reads.push((5, PartialRead::OwnLane)),
            "V_FMAC_F64_e32" | "V_FMAC_F64_e64" => footprint.feature = Some("fmacf64-inst"),
            "V_FMAC_F32_e32" | "V_FMAC_F32_e64"
                if !written.subtarget.has_feature("gfx10-insts") =>
            {
                footprint.feature = Some("dl-insts")
            }
            _ => {}
        }
        rewrites.commutes = commutes(written);
        rewrites.is_terminator_for_order_only = written.is(Family::OrderedLast);
        rewrites.canonical = canonical(written).map(Box::new);
        if let Some(meaning) = meaning(written) {
            instruction.meaning = meaning;
        }
    }

    /// A write to the low half of a word may clear the high one.
    fn above(&self, written: &Written, reg: PhysReg) -> Above {
        let table = written.table();
        // To find the least class is slow, and most registers plainly are no halves.
        let is_whole = table.units(reg).len() > 1 && table.in_allocatable_class(reg)
            || table.register_name(reg) == "scc";
        let is_half =
            !is_whole && table.minimal_class(reg).is_none_or(|class| table.class_bits(class) == 16);
        let is_true16 =
            written.subtarget.has_feature("real-true16") && written.in_class(reg, "vgpr_16");
        if is_true16 || !is_half { Above::Kept } else { Above::Unknown }
    }

    fn misencoding(&self, written: &Written) -> Option<&'static str> {
        let (table, has) = (written.table(), |name| written.subtarget.has_feature(name));
        let beyond = match () {
            _ if has("gfx10-insts") => &[][..],
            _ if has("gfx8-insts") => &["sgpr102", "sgpr103", "sgpr104", "sgpr105"],
            _ => &["sgpr104", "sgpr105"],
        };
        let operands = written.data.regs().filter(|(_, it)| it.reg.as_phys().is_some());
        operands.filter_map(|(_, it)| written.sample(it)).find_map(|reg| {
            let first = table.sub_index("sub0").and_then(|index| table.sub_register(reg, index));
            if RegisterSet(beyond).contains(table, reg) {
                Some("the processor has fewer scalar registers")
            } else if !has("mai-insts") && written.in_class(first.unwrap_or(reg), "agpr_32") {
                Some("the processor has no accumulation registers")
            } else {
                None
            }
        })
    }
}
