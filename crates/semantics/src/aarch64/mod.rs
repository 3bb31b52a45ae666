//! AArch64.

mod families;
pub mod sve;
pub(crate) mod values;

use mirlathe_ir::{InstData, InstFlags, Operand};
use mirlathe_targets::{Opcode, PhysReg, Properties, Subtarget, Table};

use self::families::{FAMILIES, Family};
use crate::family::Families;
use crate::footprint::{Above, Constraint, Effects, Footprint, PartialRead, Size};
use crate::frame::FrameNeeds;
use crate::instruction::{Instruction, PostIncrement};
use crate::isa::{Isa, Written};
use crate::meaning::Meaning;
use crate::registers::{RegisterSet, Roles};

pub(crate) struct AArch64;

/// The registers whose write clears the rest of an X or a Z register.
const LOW_PARTS: RegisterSet =
    RegisterSet(&["gpr32all", "fpr128", "fpr64", "fpr32", "fpr16", "fpr8"]);

static ROLES: Roles = Roles {
    stack_pointer: RegisterSet(&["sp"]),
    link: RegisterSet(&["lr"]),
    mode: RegisterSet(&["vg"]),
    zero: RegisterSet(&["xzr"]),
    unwinder: RegisterSet(&["x0", "x1"]),
    fp_environment: RegisterSet(&["fpcr"]),
    steady: RegisterSet(&["sp", "fp", "x19", "vg"]),
    // Tiles are not copied, and `P8` and `PN8` are two names with different meanings.
    interchangeable: RegisterSet(&[
        "gpr32all",
        "gpr64all",
        "fpr8",
        "fpr16",
        "fpr32",
        "fpr64",
        "fpr128",
        "zpr",
        "ppr",
        "dd",
        "ddd",
        "dddd",
        "qq",
        "qqq",
        "qqqq",
        "zpr2",
        "zpr3",
        "zpr4",
        "wseqpairsclass",
        "xseqpairsclass",
    ]),
    ..Roles::NONE
};

/// The field of `TSFlags` that tells how an SVE instruction overwrites a source, if it does.
const DESTRUCTIVE: u64 = 0xf << 3;

fn is_zero(written: &Written, index: usize) -> bool {
    let operand = written.data.reg(index).filter(|it| it.reg.as_phys().is_some());
    let reg = operand.and_then(|operand| written.sample(operand));
    reg.is_some_and(|reg| ROLES.zero.contains(written.table(), reg))
}

fn meaning(written: &Written) -> Option<Meaning> {
    let data = written.data;
    if let Some(size) = sve::ptrue_size(data) {
        return sve::is_all_active(data).then_some(Meaning::AllActive(size.bytes()));
    }
    let moves = match written.name() {
        "ADDWri" | "ADDXri" => data.imm(2) == Some(0),
        "ORRv8i8" | "ORRv16i8" | "ORR_ZZZ" => written.same_register(1, 2),
        "FMOVHr" | "FMOVSr" | "FMOVDr" => true,
        _ => false,
    };
    (moves && data.reg(1).is_some()).then_some(Meaning::Move(1))
}

fn canonical(written: &Written) -> Option<Box<InstData>> {
    let shifted = match written.name() {
        "MOVi32imm" => return written.with_narrowed_imm(1, 32),
        // An OR with the zero register is a move.
        "ORRWrr" if is_zero(written, 1) => "ORRWrs",
        "ORRXrr" if is_zero(written, 1) => "ORRXrs",
        _ => return None,
    };
    let mut data = written.data.with_opcode(shifted);
    data.operands.insert(3, Operand::imm(0));
    Some(Box::new(data))
}

fn post_increment(written: &Written) -> Option<PostIncrement> {
    let (data, increment) = (written.data, written.opcode.operands().len().checked_sub(1)?);
    let form = match () {
        _ if written.is(Family::PostIndexed) => "ui",
        _ if written.is(Family::PostIndexedPair) => "i",
        _ if written.is(Family::PostIndexedVector) => {
            let mut plain = data.with_opcode(written.name().strip_suffix("_POST")?);
            plain.remove_operand(increment);
            plain.remove_operand(0);
            return Some(PostIncrement { base: 0, plain });
        }
        _ => return None,
    };
    let opcode = format!("{}{form}", written.name().strip_suffix("post")?);
    PostIncrement::at_offset_zero(data, &opcode, 0, increment)
}

fn refine_access(written: &Written, footprint: &mut Footprint) {
    use Family::*;
    let Some(access) = &mut footprint.access else { return };
    access.is_scalable = written.is(Scalable);
    let takes_predicate = |info: mirlathe_targets::OperandInfo| {
        info.class
            .is_some_and(|it| matches!(written.table().class_name(it), "ppr_3b" | "pnr_p8to15"))
    };
    access.is_masked = written.opcode.operands().any(takes_predicate);
    let sizes = [(Bytes1, 1), (Bytes2, 2), (Bytes4, 4), (Bytes8, 8), (Bytes16, 16)];
    let Some((_, bytes)) = sizes.into_iter().find(|&(family, _)| written.is(family)) else {
        return;
    };
    let (registers, scale) = match () {
        _ if written.is(Pair) => (2, bytes),
        _ if written.is(Scaled) => (1, bytes),
        _ if written.is(Unscaled) => (1, 1),
        _ => return,
    };
    access.address = written.base_and_offset(registers as usize, scale);
    access.size = Some(Size::exactly(registers * bytes));
}

/// The operands that must differ, though the tables do not say so.
fn constrain(written: &Written, footprint: &mut Footprint) {
    let inputs = || written.opcode.def_count()..written.opcode.operands().len();
    // As the increment it stands for the size of the access.
    if written.is(Family::PostIndexedVector) {
        footprint.constraints.extend(inputs().last().map(Constraint::ZeroIsSpecial));
    }
    if written.is(Family::MemorySequence) {
        let pairs = inputs().flat_map(|a| (a + 1..inputs().end).map(move |b| (a, b)));
        footprint.constraints.extend(pairs.map(|(a, b)| Constraint::Distinct(a, b)));
    }
}

impl Isa for AArch64 {
    fn families(&self) -> &'static Families {
        &FAMILIES
    }

    fn roles(&self) -> &'static Roles {
        &ROLES
    }

    fn memory_hints(&self) -> &'static [&'static str] {
        &["aarch64-suppress-pair", "aarch64-strided-access"]
    }

    fn refine(&self, written: &Written, instruction: &mut Instruction) {
        if written.opcode.is(Properties::TARGET_INDEPENDENT) {
            return;
        }
        let (data, name) = (written.data, written.name());
        // NOP, YIELD, WFE, WFI, SEV, SEVL, CSDB and BTI. Others sign the link register.
        let is_plain_hint =
            name == "HINT" && matches!(data.imm(0), Some(0..=5 | 20 | 32 | 34 | 36 | 38));
        if written.is(Family::NamesAllRegisters) || written.is(Family::Atomic) || is_plain_hint {
            instruction.names_all_registers();
        }
        if written.is(Family::Atomic) {
            instruction.is_atomic();
        }
        // The loop that these become compares, though no operand says so.
        if matches!(name.strip_prefix("CMP_SWAP_"), Some("8" | "16" | "32" | "64")) {
            instruction.footprint.effects |= Effects::UNNAMED_REGISTERS;
        }
        let Instruction { footprint, rewrites, .. } = instruction;
        // The combiner gives these the flags of both instructions that they replace. LLVM reads such flags
        // only on what it can turn into a compare.
        if matches!(
            name,
            "MADDWrrr" | "MADDXrrr" | "MSUBWrrr" | "MSUBXrrr" | "MOVi32imm" | "MOVi64imm"
        ) {
            footprint.promises -= InstFlags::NO_SIGNED_WRAP | InstFlags::NO_UNSIGNED_WRAP;
        }
        refine_access(written, footprint);
        constrain(written, footprint);
        let predicates = sve::read_sizes(written.opcode)
            .filter(|&(index, _)| data.reg(index).is_some_and(|it| it.subreg.is_none()));
        let reads = predicates.map(|(index, size)| (index, PartialRead::Elements(size.bytes())));
        footprint.partial_reads.extend(reads);
        // BTI, and PACIASP and PACIBSP, which can stand for it.
        let is_landing = name == "HINT" && matches!(data.imm(0), Some(25 | 27 | 32 | 34 | 36 | 38));
        footprint
            .effects
            .set(Effects::MARKS_ENTRY, is_landing || matches!(name, "PACIASP" | "PACIBSP"));
        footprint.effects.set(Effects::BINDS_NEIGHBOURS, written.is(Family::Prefix));
        footprint.effects.set(Effects::RESERVES_ADDRESS, written.is(Family::LoadsReserved));
        if written.is(Family::Saturating) {
            footprint.effects |= Effects::FP_EXCEPTION;
        }
        if written.is(Family::PcRelative) && data.imm(1).is_some() {
            footprint.effects |= Effects::READS_OWN_ADDRESS;
        }
        let streams = written.subtarget.has_feature("sme");
        footprint.feature = match name {
            "ORR_ZZZ" | "LDR_ZXI" | "STR_ZXI" if !streams => Some("sve"),
            "ORRv8i8" | "ORRv16i8" => Some("neon"),
            "FMOVHr" => Some("fullfp16"),
            _ => None,
        };
        let last = written.last_imm().map(|(_, value)| value);
        rewrites.symmetric = (written.is(Family::Symmetric) && last.is_none_or(|shift| shift == 0))
            .then_some([1, 2]);
        rewrites.tests_equality = written.is(Family::TestsCondition) && matches!(last, Some(0 | 1));
        rewrites.canonical = canonical(written);
        rewrites.post_increment = post_increment(written).map(Box::new);
        // Behind a `MOVPRFX` the destination may be no other source.
        rewrites.wants_result_apart =
            written.opcode.is(Properties::PSEUDO) || written.flags & DESTRUCTIVE != 0;
        if let Some(meaning) = meaning(written) {
            instruction.meaning = meaning;
        }
    }

    fn above(&self, written: &Written, reg: PhysReg) -> Above {
        let has = |feature| written.subtarget.has_feature(feature);
        let clears = match written.name() {
            "COPY" if !written.subtarget.knows_cpu() => false,
            // Where only a wider move is free, llc moves the wider register.
            "COPY" if written.in_class(reg, "gpr32all") => !has("zcm-gpr64") || has("zcm-gpr32"),
            // One of 8 or 16 bits may become a move of 32.
            "COPY" if written.in_class(reg, "fpr16") || written.in_class(reg, "fpr8") => false,
            "COPY" => !has("zcm-fpr128") && !has("zcm-fpr64") && !has("sme"),
            _ => !written.opcode.is(Properties::PSEUDO) || written.is(Family::ClearingPseudo),
        };
        if clears && LOW_PARTS.contains(written.table(), reg) {
            Above::Cleared
        } else {
            Above::Unknown
        }
    }

    fn written_with(&self, table: Table, reg: PhysReg) -> Option<PhysReg> {
        let is_whole = |&wide: &PhysReg| RegisterSet(&["gpr64all", "zpr"]).contains(table, wide);
        LOW_PARTS.contains(table, reg).then(|| table.super_registers(reg).find(is_whole))?
    }

    fn frame_registers(&self, on: &Subtarget, needs: &FrameNeeds) -> [Option<&'static str>; 2] {
        /// Beyond these, an offset from the stack or the frame pointer may not fit an instruction.
        const NEAR: u64 = 255;
        let (info, frame) = (needs.info, &needs.info.frame);
        let frame_pointer = needs.frame_pointer
            || info.has_eh_funclets
            || frame.has_stack_map
            || frame.has_patch_point
            || frame.max_call_frame_size > Some(NEAR)
            || on
                .table()
                .is_some_and(|it| matches!(it.variant(), "darwin" | "windows" | "arm64ec"));
        let base_pointer = (needs.has_variable_size || info.has_eh_funclets)
            && (needs.realigns
                || on.has_feature("sve")
                || on.has_feature("sme")
                || frame.local_frame_size > NEAR);
        [frame_pointer.then_some("fp"), base_pointer.then_some("x19")]
    }

    fn derived_from_name(&self, opcode: Opcode) -> Option<String> {
        sve::read_sizes(opcode).next().map(|(_, size)| format!("Reads{size:?}Elements"))
    }
}
