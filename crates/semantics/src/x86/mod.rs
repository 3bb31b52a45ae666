//! x86, 32 and 64 bits.

mod address;
mod encoding;
mod families;
mod memory;
pub mod spills;
pub(crate) mod values;

use std::ops::Range;

use mirlathe_ir::{InstFlags, Operand};
use mirlathe_targets::{Opcode, PhysReg, Properties, Subtarget, Table};
use smallvec::smallvec;

pub use self::address::{stack_address, start_of};
use self::encoding::{Flags, Prefix};
use self::families::{FAMILIES, Family};
use crate::family::Families;
use crate::footprint::{Above, Effects, Footprint, PartialRead};
use crate::frame::FrameNeeds;
use crate::instruction::Instruction;
use crate::isa::{Isa, Written};
use crate::meaning::Meaning;
use crate::registers::{RegisterSet, Roles};

pub(crate) struct X86;

static ROLES: Roles = Roles {
    stack_pointer: RegisterSet(&["rsp"]),
    unwinder: RegisterSet(&["rax", "rdx", "eax", "edx"]),
    fp_environment: RegisterSet(&["mxcsr", "fpcw"]),
    steady: RegisterSet(&["rsp", "rip", "ssp", "rbp", "rbx", "segment_reg", "fs_base", "gs_base"]),
    modal: RegisterSet(&["vr64"]),
    // x87 registers become a stack, tiles have shapes, and a move of a mask may truncate it.
    interchangeable: RegisterSet(&[
        "gr8", "gr16", "gr32", "gr64", "vr64", "vr128x", "vr256x", "vr512",
    ]),
    ..Roles::NONE
};

const CARRY: Range<u32> = 0..1;
const ZERO: Range<u32> = 6..7;
const EQUAL: i64 = 4;

/// The bits of EFLAGS from the lowest to the highest that a condition or its opposite tests.
fn tested_flags(condition: i64) -> Option<Range<u32>> {
    const PARITY: u32 = 2;
    const SIGN: u32 = 7;
    const OVERFLOW: u32 = 11;
    Some(match condition & !1 {
        0 => OVERFLOW..OVERFLOW + 1,
        2 => CARRY,
        EQUAL => ZERO,
        6 => CARRY.start..ZERO.end,
        8 => SIGN..SIGN + 1,
        10 => PARITY..PARITY + 1,
        12 => SIGN..OVERFLOW + 1,
        14 => ZERO.start..OVERFLOW + 1,
        _ => return None,
    })
}

fn refine_flags(written: &Written, footprint: &mut Footprint) {
    let read = match () {
        _ if written.is(Family::TestsCondition) => {
            written.last_imm().and_then(|(_, condition)| tested_flags(condition))
        }
        _ => written.is(Family::ReadsCarry).then_some(CARRY),
    };
    let read = read.and_then(|bits| Some((written.operand_of("eflags", false)?, bits)));
    footprint.partial_reads.extend(read.map(|(index, bits)| (index, PartialRead::Bits(bits))));
    let kept = match () {
        _ if written.is(Family::KeepsCarry) => CARRY,
        _ if written.is(Family::KeepsZero) => ZERO,
        _ if written.is(Family::Rotates) => 2..8,
        _ if written.is(Family::ShiftsByRegister) => 0..0,
        _ => return,
    };
    let index = written.operand_of("eflags", true);
    if let Some(write) = footprint.writes.iter_mut().find(|it| Some(it.operand) == index) {
        (write.kept, write.is_conditional) = (kept, written.is(Family::ShiftsByRegister));
    }
}

fn meaning(written: &Written) -> Option<Meaning> {
    let data = written.data;
    let first = |factor, constant| Some(Meaning::Sum(smallvec![(1, factor)], constant));
    let constant =
        |value: i64, bits: u32| Some(Meaning::Constant(value as u64 & u64::MAX >> (64 - bits)));
    // No immediate of a sum has more than 32 bits.
    let addend = || data.imm(2).map(|value| i64::from(value as i32));
    match written.name() {
        "MOV32r0" => constant(0, 32),
        "XOR32rr" if written.same_register(1, 2) => constant(0, 32),
        "MOV32r1" => constant(1, 32),
        "MOV32r_1" => constant(-1, 32),
        "MOV8ri" => constant(data.imm(1)?, 8),
        "MOV16ri" => constant(data.imm(1)?, 16),
        "MOV32ri" | "MOV32ri64" => constant(data.imm(1)?, 32),
        "MOV64ri" => constant(data.imm(1)?, 64),
        "MOV64ri32" => constant((data.imm(1)? as i32).into(), 64),
        "MOV8mi" => constant(data.imm(address::OPERANDS)?, 8),
        "MOV16mi" => constant(data.imm(address::OPERANDS)?, 16),
        "MOV32mi" => constant(data.imm(address::OPERANDS)?, 32),
        "MOV64mi32" => constant((data.imm(address::OPERANDS)? as i32).into(), 64),
        "INC8r" | "INC16r" | "INC32r" | "INC64r" => first(1, 1),
        "DEC8r" | "DEC16r" | "DEC32r" | "DEC64r" => first(1, -1),
        "SHL8ri" | "SHL16ri" | "SHL32ri" | "SHL64ri" => {
            first(1 << data.imm(2).filter(|count| (0..8).contains(count))?, 0)
        }
        "LEA16r" | "LEA32r" | "LEA64r" | "LEA64_32r" => address::as_sum(data, 1),
        "KMOVBkk" | "KMOVBkk_EVEX" => Some(Meaning::ZeroExtend(8)),
        "KMOVWkk" | "KMOVWkk_EVEX" => Some(Meaning::ZeroExtend(16)),
        "KMOVDkk" | "KMOVDkk_EVEX" => Some(Meaning::ZeroExtend(32)),
        "XCHG64rr" if written.same_register(0, 2) && written.same_register(1, 3) => {
            Some(Meaning::Swap)
        }
        "VZEROUPPER" => Some(Meaning::ClearsFrom(128)),
        _ if written.is(Family::MovesLow32) => Some(Meaning::ZeroExtend(32)),
        _ if written.is(Family::MovesLow64) => Some(Meaning::ZeroExtend(64)),
        _ if written.is(Family::AddsRegisters) => Some(Meaning::Sum(smallvec![(1, 1), (2, 1)], 0)),
        _ if written.is(Family::AddsImmediate) => first(1, addend()?),
        _ if written.is(Family::SubtractsImmediate) => first(1, -addend()?),
        _ => None,
    }
}

/// What a `COPY` does above `reg`, once it is a move.
fn above_copy(written: &Written, reg: PhysReg) -> Above {
    let has = |feature| written.subtarget.has_feature(feature);
    let is_in = |names: &[&str]| names.iter().any(|name| written.in_class(reg, name));
    match () {
        _ if is_in(&["gr32"]) => Above::Cleared,
        _ if is_in(&["gr8", "gr16"]) => Above::Kept,
        _ if !is_in(&["vr128x", "vr256x"]) || !written.subtarget.knows_cpu() => Above::Unknown,
        _ if !has("avx") => Above::Kept,
        // There a move of a high register is one of all 512 bits.
        _ if has("avx512f") && !has("avx512vl") => Above::Unknown,
        _ => Above::Cleared,
    }
}

impl Isa for X86 {
    fn families(&self) -> &'static Families {
        &FAMILIES
    }

    fn roles(&self) -> &'static Roles {
        &ROLES
    }

    fn kept_bits(&self, subtarget: &Subtarget, table: Table, reg: PhysReg) -> Option<u32> {
        (RegisterSet(&["vk16"]).contains(table, reg) && !subtarget.has_feature("avx512bw"))
            .then_some(16)
    }

    fn start_of(&self, base: Operand) -> Vec<Operand> {
        address::start_of(base).into()
    }

    fn refine(&self, written: &Written, instruction: &mut Instruction) {
        if written.opcode.is(Properties::TARGET_INDEPENDENT) {
            return;
        }
        let flags = Flags(written.flags);
        if written.is(Family::NamesAllRegisters) {
            instruction.names_all_registers();
        } else if written.is(Family::ReachesUnnamed) || flags.is_x87() {
            instruction.may_do_anything();
        }
        memory::refine(written, instruction);
        let Instruction { footprint, rewrites, .. } = instruction;
        refine_flags(written, footprint);
        if written.is(Family::Divides) {
            footprint.effects = Effects::PINNED | Effects::MAY_TRAP;
        }
        footprint.effects.set(Effects::BINDS_NEIGHBOURS, written.is(Family::Prefix));
        footprint
            .effects
            .set(Effects::MARKS_ENTRY, matches!(written.name(), "ENDBR32" | "ENDBR64"));
        footprint.effects.set(Effects::BECOMES_CALL, written.is(Family::BecomesCall));
        if written.name() == "MOVPC32r" || address::is_offset_from_itself(written.data) {
            footprint.effects |= Effects::READS_OWN_ADDRESS;
        }
        if written.is(Family::AddsDisjoint) {
            footprint.promises |= InstFlags::DISJOINT;
        }
        if written.name() == "VZEROUPPER" {
            footprint.writes.iter_mut().for_each(|write| write.is_conditional = true);
        }
        footprint.feature =
            if written.is(Family::Blends) { Some("sse4.1") } else { encoding::feature(written) };
        let last = written.last_imm();
        rewrites.tests_equality =
            written.is(Family::TestsCondition) && last.is_some_and(|it| it.1 & !1 == EQUAL);
        let width = || Some(written.table().class_bits(written.opcode.operand(0)?.class?));
        rewrites.commutes = !written.is(Family::ShiftsDouble)
            || last
                .zip(width())
                .is_some_and(|((_, count), width)| (1..width.into()).contains(&count));
        rewrites.folds =
            !written.is(Family::PicksElement) || last.is_some_and(|it| it.1 & 0xc0 == 0);
        let immediate = written.opcode.operands().len().checked_sub(1).zip(flags.immediate_bits());
        rewrites.canonical = immediate.and_then(|(at, bits)| written.with_narrowed_imm(at, bits));
        if let Some(meaning) = meaning(written) {
            instruction.meaning = meaning;
        }
    }

    fn above(&self, written: &Written, reg: PhysReg) -> Above {
        let is_in = |names: &[&str]| names.iter().any(|name| written.in_class(reg, name));
        let is_vector = || is_in(&["vr128x", "vr256x"]);
        match Flags(written.flags).prefix() {
            _ if is_in(&["ccr"]) => Above::Kept,
            _ if written.name() == "COPY" => above_copy(written, reg),
            _ if written.is(Family::VectorPseudo) => above_copy(written, reg),
            // It may become a push and a pop of 64 bits, which extends the sign.
            _ if written.name() == "MOV32ImmSExti8" && written.data.imm(1) < Some(0) => {
                Above::Unknown
            }
            _ if written.is(Family::ClearingPseudo) => Above::Cleared,
            _ if written.is(Family::KeepingPseudo) => Above::Kept,
            Prefix::Pseudo => Above::Unknown,
            _ if is_in(&["gr32"]) && !written.is(Family::MayNotWrite) => Above::Cleared,
            Prefix::Legacy if is_in(&["gr8", "gr16"]) || is_vector() => Above::Kept,
            Prefix::Vex | Prefix::Xop | Prefix::Evex if is_vector() => Above::Cleared,
            _ => Above::Unknown,
        }
    }

    fn misencoding(&self, written: &Written) -> Option<&'static str> {
        encoding::misencoding(written)
    }

    /// LLVM was asked in several subtargets, and in one without AVX it turns `VMOVSS` into a legacy
    /// shuffle of other elements.
    fn trusts(&self, from: Opcode, to: Opcode) -> bool {
        let [from, to] = [from, to].map(|it| Flags(it.target_flags()).prefix());
        from == to || from == Prefix::Pseudo
    }

    fn frame_registers(&self, on: &Subtarget, needs: &FrameNeeds) -> [Option<&'static str>; 2] {
        let (info, frame) = (needs.info, &needs.info.frame);
        let is_word_aligned = !on.has_feature("64bit-mode")
            && !["linux", "apple", "kfreebsd"].iter().any(|system| on.triple().contains(system));
        let realigns = needs.realigns || is_word_aligned && needs.outgrows_word(on);
        let frame_pointer = needs.frame_pointer
            || realigns
            || frame.has_opaque_sp_adjustment
            || frame.has_stack_map
            || frame.has_patch_point
            || info.calls_unwind_init
            || info.calls_eh_return
            || info.has_eh_funclets;
        let base_pointer = realigns && (needs.has_variable_size || frame.has_opaque_sp_adjustment);
        let base = if on.has_feature("64bit-mode") { "rbx" } else { "esi" };
        [frame_pointer.then_some("rbp"), base_pointer.then_some(base)]
    }
}
