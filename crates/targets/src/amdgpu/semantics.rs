//! Lanes and lane masks of AMDGPU.

use mirlathe_ir::{InstData, Operand};

use super::{Pseudo, exec_name, is_compare, is_vector, lanes};
use crate::Mask::{Active, Operand as Op, Scratch};
use crate::{
    Formula, LaneSpill, Lanes, Logic, Mask, MaskProgram, MaskStep, Semantics, Subtarget, Waves,
};

pub(crate) struct Rules;

/// Parts of the names of instructions that read other lanes, or inactive ones.
const READ_ACROSS_LANES: &[&str] = &[
    "_dpp",
    "DPP",
    "READLANE",
    "PERMLANE",
    "PERMUTE",
    "SWIZZLE",
    "IMAGE_",
    "INTERP",
    "_FROM_VGPR",
    "_TR_",
    "_TR1",
    "_TR4",
    "_TR6",
    "_TR8",
];

/// Parts of the names of instructions that write inactive lanes, or index the register file.
const INDIRECT: &[&str] = &[
    "MOVREL",
    "_indirect_",
    "S_SET_GPR_IDX",
    "WRITELANE",
    "MFMA",
    "MMA",
    "SET_INACTIVE",
    "WWM",
    "WQM",
    "WHOLE_WAVE",
];

impl Semantics for Rules {
    fn formula(&self, inst: &InstData) -> Option<Formula> {
        match inst.opcode.as_str().trim_end_matches("_term") {
            "S_MOV_B32" | "V_MOV_B32_e32" => {
                Some(Formula::Constant(u64::from(inst.imm(1)? as u32)))
            }
            "S_MOV_B64" | "S_MOV_B64_IMM_PSEUDO" | "V_MOV_B64_PSEUDO" => {
                Some(Formula::Constant(inst.imm(1)? as u64))
            }
            _ => None,
        }
    }

    /// A move is a copy, and a `_term` opcode the plain one. A multiply-accumulate is a
    /// multiply-add whose addend is also its result.
    fn usual_form(&self, inst: &InstData) -> Option<InstData> {
        let name = inst.opcode.as_str();
        let moves =
            matches!(name.trim_end_matches("_term"), "S_MOV_B32" | "S_MOV_B64" | "V_MOV_B32_e32");
        if moves && inst.reg(1).is_some() {
            return Some(inst.with_opcode("COPY"));
        }
        if let Some(plain) = name.strip_suffix("_term") {
            return Some(inst.with_opcode(plain));
        }
        let opcode = match name.rsplit_once('_')?.0 {
            "V_FMAC_F32" | "V_FMAAK" | "V_FMAMK" if name.contains("_F32") => "V_FMA_F32_e64",
            "V_FMAC_F64" => "V_FMA_F64_e64",
            "V_MAC_F32" | "V_MADAK" | "V_MADMK" if name.contains("_F32") => "V_MAD_F32_e64",
            _ => return None,
        };
        let mut usual = inst.with_opcode(opcode);
        usual.regs_mut().for_each(|operand| operand.tied_def = None);
        if !name.ends_with("_e64") {
            // No modifier on any source, no clamp and no output modifier.
            let [result, a, b, c, implicit @ ..] = &usual.operands[..] else { return None };
            let none = Operand::imm(0);
            let explicit = [result, &none, a, &none, b, &none, c, &none, &none];
            usual.operands = explicit.into_iter().chain(implicit).cloned().collect();
        }
        Some(usual).filter(|_| !name.ends_with("dpp") && !name.ends_with("sdwa"))
    }

    fn is_indirect(&self, inst: &InstData) -> bool {
        INDIRECT.iter().any(|part| inst.opcode.as_str().contains(part))
            && !self.moves_whole_wave(inst)
    }

    fn waves(&self) -> Option<&'static dyn Waves> {
        Some(&Rules)
    }

    fn reads_own_address(&self, inst: &InstData) -> bool {
        inst.opcode.as_str().starts_with("S_GETPC_B64")
    }
}

fn step(to: Mask, logic: Logic, a: Mask, b: Mask) -> MaskStep {
    MaskStep { to, logic: Some(logic), from: [a, b] }
}

fn copy(to: Mask, from: Mask) -> MaskStep {
    MaskStep { to, logic: None, from: [from, from] }
}

/// The five pseudos of structured control flow.
fn pseudo(pseudo: Pseudo) -> MaskProgram {
    use Logic::*;
    let (at_top, steps, branch) = match pseudo {
        Pseudo::If => {
            let enter = step(Scratch, And, Active, Op(1));
            (
                vec![],
                vec![enter, step(Op(0), Xor, Scratch, Active), copy(Active, Scratch)],
                Some("S_CBRANCH_EXECZ"),
            )
        }
        Pseudo::Else => (
            vec![copy(Scratch, Active), step(Active, Or, Op(1), Active)],
            vec![step(Op(0), And, Active, Scratch), step(Active, Xor, Active, Op(0))],
            Some("S_CBRANCH_EXECZ"),
        ),
        Pseudo::IfBreak => {
            (vec![], vec![step(Scratch, And, Active, Op(1)), step(Op(0), Or, Scratch, Op(2))], None)
        }
        Pseudo::Loop => {
            (vec![], vec![step(Active, AndNot, Active, Op(0))], Some("S_CBRANCH_EXECNZ"))
        }
        Pseudo::EndCf => (vec![step(Active, Or, Active, Op(0))], vec![], None),
    };
    MaskProgram { at_top, steps, branch, is_pseudo: true }
}

impl Waves for Rules {
    fn active_mask(&self, subtarget: &Subtarget) -> &'static str {
        exec_name(lanes(&subtarget.processor))
    }

    fn narrowed(&self, subtarget: &Subtarget, reg: &str) -> Option<&'static str> {
        (reg == "vcc" && lanes(&subtarget.processor) == 32).then_some("vcc_lo")
    }

    fn is_per_lane(&self, reg: &str) -> bool {
        is_vector(reg)
    }

    fn is_scalar(&self, inst: &InstData) -> bool {
        inst.opcode.as_str().starts_with('S')
    }

    fn is_vector(&self, inst: &InstData) -> bool {
        inst.opcode.as_str().starts_with("V_")
    }

    fn lanes(&self, inst: &InstData) -> Lanes {
        let name = inst.opcode.as_str();
        if READ_ACROSS_LANES.iter().any(|part| name.contains(part)) {
            Lanes::All
        } else if name.contains("READFIRSTLANE") || name.contains("WAVE_REDUCE") {
            Lanes::Active
        } else {
            Lanes::Apart
        }
    }

    fn lane_spill(&self, inst: &InstData) -> Option<LaneSpill> {
        let register = |index| inst.reg(index).map(|operand| (operand.reg, operand.subreg));
        let (vector, scalar) = match inst.opcode.as_str() {
            "SI_SPILL_S32_TO_VGPR" if register(0) == register(3) && register(1).is_some() => (0, 1),
            "SI_RESTORE_S32_FROM_VGPR" => (1, 0),
            _ => return None,
        };
        Some(LaneSpill { vector, scalar, lane: inst.imm(2)?.try_into().ok()? })
    }

    fn moves_whole_wave(&self, inst: &InstData) -> bool {
        inst.opcode == "WWM_COPY"
            || inst.opcode.as_str().starts_with("SI_SPILL_WWM_") && inst.imm(3) == Some(0)
    }

    fn reads_own_bit(&self, inst: &InstData, index: usize) -> bool {
        inst.opcode == "V_CNDMASK_B32_e64" && index == 5
    }

    fn ends_wave(&self, opcode: &str) -> bool {
        opcode == "S_ENDPGM"
    }

    fn is_compare(&self, inst: &InstData) -> bool {
        is_compare(inst)
    }

    fn mask_program(&self, subtarget: &Subtarget, inst: &InstData) -> Option<MaskProgram> {
        let name = inst.opcode.as_str();
        let width = if lanes(&subtarget.processor) == 32 { "_B32" } else { "_B64" };
        let Some(word) = name.strip_prefix("S_").and_then(|name| name.strip_suffix(width)) else {
            return Pseudo::of(inst).map(pseudo);
        };
        let saves = word.ends_with("_SAVEEXEC");
        let logic = match word.trim_end_matches("_SAVEEXEC") {
            "AND" => Logic::And,
            "OR" => Logic::Or,
            "XOR" => Logic::Xor,
            "ANDN2" => Logic::AndNot,
            "ORN2" => Logic::OrNot,
            _ => return None,
        };
        let steps = match saves {
            true => vec![
                step(Scratch, logic, Op(1), Active),
                copy(Op(0), Active),
                copy(Active, Scratch),
            ],
            false => vec![step(Op(0), logic, Op(1), Op(2))],
        };
        Some(MaskProgram { steps, ..MaskProgram::default() })
    }

    fn taken_when_idle(&self, opcode: &str) -> Option<bool> {
        match opcode {
            "S_CBRANCH_EXECZ" => Some(true),
            "S_CBRANCH_EXECNZ" => Some(false),
            _ => None,
        }
    }
}
