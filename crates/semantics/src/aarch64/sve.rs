//! SVE's predicates: which instructions make all-active ones, and at what size others read them.
//!
//! LLVM's tables give no element size for loads, stores, pseudos, selects and reductions, so it is
//! derived from the opcode's name. A size that is too small only costs a merge, and one that is too
//! large miscompiles. So only families that are known to read the lowest bit of each element have a
//! size, a snapshot lists them, and a test runs each to confirm it.

use mirlathe_ir::{Function, InstData, IrFunction, Reg};
use mirlathe_targets::{Opcode, Subtarget};

use crate::footprint::Effects;
use crate::instruction::Instructions;

/// The size of a vector's elements. A predicate has one bit for each byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ElementSize {
    /// 1 byte.
    Byte,
    /// 2 bytes.
    Half,
    /// 4 bytes.
    Single,
    /// 8 bytes.
    Double,
}

impl ElementSize {
    /// All, smallest first.
    pub const ALL: [ElementSize; 4] = [Self::Byte, Self::Half, Self::Single, Self::Double];

    /// The opcode that makes a predicate of this size.
    pub fn ptrue(self) -> &'static str {
        ["PTRUE_B", "PTRUE_H", "PTRUE_S", "PTRUE_D"][self as usize]
    }

    /// The size in bytes.
    pub fn bytes(self) -> u32 {
        1 << self as u32
    }

    /// The size of so many bytes.
    pub fn of_bytes(bytes: u32) -> Option<ElementSize> {
        Self::ALL.into_iter().find(|size| size.bytes() == bytes)
    }

    /// No PTRUE is coarser than 8 bytes, so 16-byte elements count as those.
    fn of_letter(letter: &str) -> Option<ElementSize> {
        Some(match letter {
            "B" => Self::Byte,
            "H" => Self::Half,
            "S" | "W" => Self::Single,
            "D" | "Q" => Self::Double,
            _ => return None,
        })
    }
}

/// The element size of `inst`, if it is a PTRUE of any pattern.
pub fn ptrue_size(inst: &InstData) -> Option<ElementSize> {
    ElementSize::ALL.into_iter().find(|size| inst.opcode == size.ptrue())
}

/// Whether the PTRUE `inst` makes every element active, whatever the vector length.
pub(super) fn is_all_active(inst: &InstData) -> bool {
    const ALL: i64 = 31;
    inst.imm(1) == Some(ALL)
}

/// Why a PTRUE may not give the same predicate everywhere in `function`, if it may not.
pub fn unsteady(
    function: &Function,
    ir: Option<IrFunction>,
    subtarget: &Subtarget,
    instructions: &Instructions,
) -> Option<&'static str> {
    let streaming = ["aarch64_pstate_sm_enabled", "aarch64_pstate_sm_body"];
    let is_streaming = ir.is_some_and(|ir| streaming.iter().any(|name| ir.has_attribute(name)));
    let has_vectors = subtarget.has_feature("sve") || is_streaming && subtarget.has_feature("sme");
    let vg = Reg::phys("vg");
    let mut operands = function.layout().all_insts().flat_map(|inst| function[inst].regs());
    let reaches_unnamed = |inst| {
        instructions[inst].as_ref().is_some_and(|it| it.footprint.has(Effects::UNNAMED_REGISTERS))
    };
    if !has_vectors {
        Some("the function has neither SVE nor streaming SVE")
    } else if operands.any(|(_, operand)| operand.is_def() && operand.reg == vg) {
        Some("the function writes $vg, so its vector length may change")
    } else if function.layout().all_insts().any(reaches_unnamed) {
        Some("an instruction may change the vector length without saying so")
    } else {
        None
    }
}

/// The operands of `opcode` that are predicates of which it looks at no bit but the lowest of each
/// element, each with the size of those.
pub fn read_sizes(opcode: Opcode) -> impl Iterator<Item = (usize, ElementSize)> {
    let inputs = opcode.operands().enumerate().skip(opcode.def_count());
    inputs.filter_map(move |(index, info)| {
        matches!(opcode.table().class_name(info.class?), "ppr" | "ppr_3b").then_some(())?;
        Some((index, size_in_name(opcode.name())?))
    })
}

/// The parts of a name that list the operands, for instructions that work element by element under
/// their predicate, or count or search its elements. Those that move or combine predicates, such as
/// `ZIP1_PPP_S`, have a size in their names too, but read every bit.
const BY_ELEMENT: &[&str] = &[
    "ZPmZ", "ZPmZZ", "ZPmI", "ZPmR", "ZPmV", "ZPzI", "ZPzZ", "ZPzZZ", "ZPZ", "ZPZI", "ZPZZ",
    "ZPZZZ", "VPZ", "RPZ", "PPzZZ", "PPzZI", "PPzZ0", "XPP", "XP", "XPWd", "WP", "ZP",
];

/// The families of loads, stores and prefetches. The letter of the size in memory follows.
const ACCESSES: &[&str] = &[
    "LD1RQ", "LD1RO", "LD1R", "LD1", "LD2", "LD3", "LD4", "LDFF1", "LDNF1", "LDNT1", "GLD1",
    "GLDFF1", "ST1", "ST2", "ST3", "ST4", "STNT1", "SST1", "PRF",
];

/// The parts of an access's name that only tell how the address is formed.
const ADDRESSING: &[&str] =
    &["IMM", "SCALED", "SXTW", "UXTW", "ZRI", "ZRR", "ZZR", "PRI", "PRR", "PZI"];

fn size_in_name(name: &str) -> Option<ElementSize> {
    let parts: Vec<&str> = name.split('_').collect();
    match parts[..] {
        // It must keep the very register of the instruction that it prefixes.
        ["MOVPRFX", ..] => None,
        ["BFCVT" | "BFCVTNT", "ZPmZ"] => Some(ElementSize::Single),
        ["PNEXT", size] => ElementSize::of_letter(size),
        [_, operands, size]
        | [_, operands, size, "UNDEF" | "ZERO"]
        | [_, "WIDE", operands, size]
            if BY_ELEMENT.contains(&operands) =>
        {
            // A conversion works in containers of the larger size, whichever way it goes.
            let (from, to) = size.split_once("to").unwrap_or((size, size));
            Some(ElementSize::of_letter(from)?.max(ElementSize::of_letter(to)?))
        }
        [mnemonic, ref rest @ ..] => access_size(mnemonic, rest),
        [] => None,
    }
}

/// An access names its size in memory first, and that of its elements only if it differs: `LD1SB_D`
/// extends bytes to doublewords, and `PRFD_S_PZI` has words for addresses.
fn access_size(mnemonic: &str, rest: &[&str]) -> Option<ElementSize> {
    let in_memory = ACCESSES.iter().filter_map(|family| mnemonic.strip_prefix(family));
    let in_memory = in_memory.min_by_key(|letters| letters.len())?;
    let mut sizes = rest.iter().filter(|part| !ADDRESSING.contains(part));
    match (in_memory, sizes.next(), sizes.next()) {
        ("" | "B" | "H" | "W" | "D" | "SB" | "SH" | "SW", Some(size), None) => {
            ElementSize::of_letter(size)
        }
        // A word can only be extended to a doubleword, so the name leaves that out.
        ("SW", None, _) => Some(ElementSize::Double),
        ("B" | "H" | "W" | "D" | "Q", None, _) => ElementSize::of_letter(in_memory),
        _ => None,
    }
}
