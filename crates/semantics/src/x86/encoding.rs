//! How an opcode is encoded, as its `TSFlags` say, and which registers that leaves it.

use mirlathe_ir::Reg;
use mirlathe_targets::PhysReg;

use crate::isa::Written;

/// An opcode's `TSFlags`.
#[derive(Clone, Copy)]
pub(super) struct Flags(pub(super) u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Prefix {
    /// It is expanded, and has no encoding.
    Pseudo,
    Legacy,
    Vex,
    Xop,
    Evex,
}

impl Flags {
    fn field(self, shift: u32, bits: u32) -> u64 {
        self.0 >> shift & ((1 << bits) - 1)
    }

    pub(super) fn prefix(self) -> Prefix {
        match self.field(29, 2) {
            _ if self.field(0, 7) == 0 => Prefix::Pseudo,
            0 => Prefix::Legacy,
            1 => Prefix::Vex,
            2 => Prefix::Xop,
            _ => Prefix::Evex,
        }
    }

    /// 0 for the one-byte opcodes, 1 for those behind `0F`, and so on.
    fn map(self) -> u64 {
        self.field(13, 4)
    }

    fn has_rex_w(self) -> bool {
        self.field(17, 1) != 0
    }

    /// How many bits of its last immediate are encoded, if fewer than 64.
    pub(super) fn immediate_bits(self) -> Option<u32> {
        match self.field(18, 4) {
            1 => Some(8),
            4 => Some(16),
            6 | 8 => Some(32),
            _ => None,
        }
    }

    pub(super) fn is_locked(self) -> bool {
        self.field(25, 1) != 0
    }

    pub(super) fn is_masked(self) -> bool {
        self.field(41, 1) != 0
    }

    fn is_512_bits_wide(self) -> bool {
        self.field(43, 1) != 0
    }

    /// Whether it works on the x87's stack, and so renames all of its registers.
    pub(super) fn is_x87(self) -> bool {
        self.prefix() == Prefix::Legacy
            && self.map() == 0
            && (0xd8..=0xdf).contains(&self.field(31, 8))
    }
}

/// A feature that the instruction needs, if it works on vectors or masks.
pub(super) fn feature(written: &Written) -> Option<&'static str> {
    let (flags, table) = (Flags(written.flags), written.table());
    let classes = || written.opcode.operands().filter_map(|it| Some(table.class_name(it.class?)));
    let takes = |names: &[&str]| classes().any(|class| names.contains(&class));
    let is_narrow = takes(&["vr128x", "vr256x"]) && !flags.is_512_bits_wide();
    match flags.prefix() {
        _ if takes(&["vk32", "vk64"]) => Some("avx512bw"),
        Prefix::Evex if is_narrow && written.opcode.can_move() => Some("avx512vl"),
        Prefix::Evex if is_narrow && written.opcode.can_access_stack_plainly() => {
            let is_whole = written.data.memory.iter().all(|access| access.bytes() >= Some(16));
            Some(if is_whole { "avx512vl" } else { "avx512f" })
        }
        _ if takes(&["vr128x", "vr256x", "vr512", "fr32x", "fr64x", "vk8", "vk16"]) => {
            Some("avx512f")
        }
        Prefix::Vex if takes(&["vr128", "vr256", "fr32", "fr64"]) => Some("avx"),
        Prefix::Legacy if takes(&["vr128", "fr32", "fr64"]) => Some("sse"),
        _ => None,
    }
}

/// Whether this is AH, BH, CH or DH.
fn is_high_byte(written: &Written, reg: PhysReg) -> bool {
    written.in_class(reg, "gr8_abcd_h")
}

/// Whether `reg` is in one of the classes `all`, and in none of `plain`.
fn is_beyond(written: &Written, reg: PhysReg, all: [&str; 4], plain: [&str; 4]) -> bool {
    let is_in = |names: [&str; 4]| names.iter().any(|name| written.in_class(reg, name));
    is_in(all) && !is_in(plain)
}

const GENERAL: [&str; 4] = ["gr64", "gr32", "gr16", "gr8"];

/// Whether this is one of R16 to R31, at any width.
fn is_extended(written: &Written, reg: PhysReg) -> bool {
    is_beyond(written, reg, GENERAL, ["gr64_norex2", "gr32_norex2", "gr16_norex2", "gr8_norex2"])
}

pub(super) fn misencoding(written: &Written) -> Option<&'static str> {
    let flags = Flags(written.flags);
    let explicit = written.data.regs().filter(|(_, it)| !it.is_implicit());
    let physical = explicit.filter(|(_, it)| matches!(it.reg, Reg::Phys(_)));
    let registers: smallvec::SmallVec<[PhysReg; 6]> =
        physical.filter_map(|(_, it)| written.sample(it)).collect();
    let any = |is: &dyn Fn(PhysReg) -> bool| registers.iter().any(|&reg| is(reg));
    let needs_rex = |reg| {
        is_beyond(written, reg, GENERAL, ["gr64_norex", "gr32_norex", "gr16_norex", "gr8_norex"])
    };
    let has_other_prefix =
        flags.has_rex_w() || !matches!(flags.prefix(), Prefix::Legacy | Prefix::Pseudo);
    let takes_extended = match flags.prefix() {
        Prefix::Legacy => flags.map() <= 1,
        Prefix::Vex | Prefix::Xop => false,
        Prefix::Evex | Prefix::Pseudo => true,
    };
    if any(&|reg| is_high_byte(written, reg)) && (has_other_prefix || any(&needs_rex)) {
        Some("a high byte register cannot be encoded beside a REX prefix")
    } else if !takes_extended && any(&|reg| is_extended(written, reg)) {
        Some("the encoding does not reach R16 to R31")
    } else {
        None
    }
}
