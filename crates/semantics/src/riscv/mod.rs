//! RISC-V, 32 and 64 bits.

mod families;
pub(crate) mod values;

use mirlathe_ir::Reg;
use mirlathe_targets::{Opcode, Properties, Subtarget};

use self::families::{FAMILIES, Family};
use crate::family::Families;
use crate::footprint::{Constraint, Effects, Footprint, Size};
use crate::frame::FrameNeeds;
use crate::instruction::Instruction;
use crate::isa::{Isa, Written};
use crate::meaning::Meaning;
use crate::registers::{RegisterSet, Roles};

pub(crate) struct RiscV;

static ROLES: Roles = Roles {
    stack_pointer: RegisterSet(&["x2"]),
    link: RegisterSet(&["x1"]),
    zero: RegisterSet(&["x0", "dummy_reg_pair_with_x0"]),
    unwinder: RegisterSet(&["x10", "x11"]),
    fp_environment: RegisterSet(&["frm"]),
    boxed: RegisterSet(&["fpr16", "fpr32", "fpr64", "fpr128"]),
    steady: RegisterSet(&["x2", "x3", "x4", "x8", "x9", "vlenb"]),
    // Which vector groups may overlap depends on the element widths of all operands.
    interchangeable: RegisterSet(&[
        "gpr", "gprf16", "gprf32", "gprpair", "fpr16", "fpr32", "fpr64",
    ]),
    ..Roles::NONE
};

/// The allocator folds an extension into the reload before it.
fn extension(written: &Written) -> Option<Meaning> {
    let adds_zero =
        || written.data.reg(2).and_then(|it| it.reg.as_phys()).is_some_and(|it| it == "x0");
    Some(match (written.name(), written.data.imm(2)) {
        ("ANDI", Some(255)) | ("LBU", _) => Meaning::ZeroExtend(8),
        ("ZEXT_H_RV32" | "ZEXT_H_RV64" | "LHU", _) => Meaning::ZeroExtend(16),
        ("ADD_UW", _) if adds_zero() => Meaning::ZeroExtend(32),
        ("LWU", _) => Meaning::ZeroExtend(32),
        ("SEXT_B" | "LB", _) => Meaning::SignExtend(8),
        ("SEXT_H" | "LH", _) => Meaning::SignExtend(16),
        ("ADDIW", Some(0)) | ("LW", _) => Meaning::SignExtend(32),
        _ => return None,
    })
}

fn reads_vector_type(written: &Written) -> bool {
    let table = written.table();
    written.opcode.implicit_uses().any(|reg| table.register_name(reg) == "vtype")
}

fn refine_access(written: &Written, footprint: &mut Footprint) {
    use Family::*;
    let Some(access) = &mut footprint.access else { return };
    access.is_scalable = written.is(Scalable);
    let sizes = [(Bytes1, 1), (Bytes2, 2), (Bytes4, 4), (Bytes8, 8)];
    if let Some((_, bytes)) = sizes.into_iter().find(|&(family, _)| written.is(family)) {
        (access.address, access.size) = (written.base_and_offset(1, 1), Some(Size::exactly(bytes)));
    }
}

impl Isa for RiscV {
    fn families(&self) -> &'static Families {
        &FAMILIES
    }

    fn roles(&self) -> &'static Roles {
        &ROLES
    }

    fn refine(&self, written: &Written, instruction: &mut Instruction) {
        if written.opcode.is(Properties::TARGET_INDEPENDENT) {
            return;
        }
        // A real vector instruction names only the first register of each group.
        let has_groups = !written.opcode.is(Properties::PSEUDO)
            && reads_vector_type(written)
            && !written.is(Family::MovesVector);
        if written.is(Family::NamesAllRegisters) {
            instruction.names_all_registers();
        } else if written.is(Family::ReachesUnnamed) || has_groups {
            instruction.may_do_anything();
        }
        if written.is(Family::Atomic) {
            instruction.is_atomic();
        }
        instruction.may_only_set(written.data, "vxsat");
        let Instruction { footprint, rewrites, .. } = instruction;
        footprint.effects.set(Effects::RESERVES_ADDRESS, written.is(Family::LoadsReserved));
        refine_access(written, footprint);
        match written.name() {
            // To the zero register it is `lpad`.
            "AUIPC" if written.data.reg(0).is_some_and(|it| it.reg == Reg::phys("x0")) => {
                footprint.effects |= Effects::PINNED | Effects::MARKS_ENTRY
            }
            "BEQ" | "BNE" => rewrites.symmetric = Some([0, 1]),
            "AUIPC" if written.data.imm(1).is_some() => {
                footprint.effects |= Effects::READS_OWN_ADDRESS
            }
            name @ ("CM_MVSA01" | "CM_MVA01S" | "QC_CM_MVSA01" | "QC_CM_MVA01S") => {
                footprint.feature = Some(if name.starts_with("QC_") { "xqccmp" } else { "zcmp" });
                footprint
                    .constraints
                    .extend(name.ends_with("SA01").then_some(Constraint::Distinct(0, 1)));
            }
            "LD" | "SD" | "LWU" | "ADDIW" => footprint.feature = Some("64bit"),
            "FLD" | "FSD" | "FSGNJ_D" => footprint.feature = Some("d"),
            "FLW" | "FSW" | "FSGNJ_S" => footprint.feature = Some("f"),
            "C_MV" => footprint.feature = Some("zca"),
            _ if written.is(Family::Zba) => footprint.feature = Some("zba"),
            _ if written.is(Family::Zbb) => footprint.feature = Some("zbb"),
            _ => {}
        }
        rewrites.wants_result_apart = written.opcode.is(Properties::PSEUDO);
        if let Some(meaning) = extension(written) {
            instruction.meaning = meaning;
        }
    }

    /// LLVM was asked for RV32, where it folds `C_MV` into an access of four bytes.
    fn trusts(&self, from: Opcode, _: Opcode) -> bool {
        from.name() != "C_MV"
    }

    fn frame_registers(&self, on: &Subtarget, needs: &FrameNeeds) -> [Option<&'static str>; 2] {
        let realigns = needs.realigns || on.has_feature("e") && needs.outgrows_word(on);
        let base_pointer = realigns && needs.has_variable_size;
        [(needs.frame_pointer || realigns).then_some("x8"), base_pointer.then_some("x9")]
    }
}
