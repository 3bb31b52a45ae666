//! Spills of general registers, and the moves that can take their place.

use mirlathe_ir::{InstData, Operand, Reg, Symbol};

use super::address::{self, stack_address};
use super::data_flow::{is_extended, is_high_byte};
use crate::data_flow::number_after;
use crate::{Properties, Subtarget};

/// Whether `inst`, which stores and does not load, writes every byte that its memory operand names.
pub fn stores_unmasked(inst: &InstData) -> bool {
    let opcode = inst.opcode.as_str();
    let moves = ["MOV", "VMOV", "KMOV", "SETCC"].iter().any(|start| opcode.starts_with(start));
    moves && (opcode.starts_with("KMOV") || !opcode.ends_with('k'))
}

/// Whether `inst` is, or becomes, a call that may destroy more vector registers than it lists.
pub fn hides_call(inst: &InstData, subtarget: &Subtarget) -> bool {
    if subtarget.opcode(inst).is_some_and(|opcode| opcode.is(Properties::CALL))
        && !inst.operands.iter().any(Operand::is_register_mask)
    {
        return true;
    }
    let hidden = ["TLS", "DYN_ALLOCA", "SEG_ALLOCA", "PROBED_ALLOCA", "PATCHABLE", "ASAN_CHECK"];
    hidden.iter().any(|start| inst.opcode.as_str().starts_with(start))
}

/// Whether this is an XMM, YMM or ZMM register.
pub fn is_vector(reg: Symbol) -> bool {
    ["xmm", "ymm", "zmm"].iter().any(|file| number_after(reg.as_str(), file).is_some())
}

/// A plain store or load of a general register, at the start of a stack object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spill {
    /// Whether it is the load.
    pub is_reload: bool,
    /// 1, 2, 4 or 8.
    pub bytes: u64,
    /// The general register.
    pub reg: Symbol,
}

/// How moves between the register files are encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// SSE2.
    Legacy,
    /// AVX.
    Vex,
    /// AVX-512, which also reaches XMM16 to XMM31.
    Evex,
}

impl Encoding {
    /// The best that a function has; `None` without SSE2.
    pub fn of(subtarget: &Subtarget) -> Option<Encoding> {
        let all = [("avx512f", Encoding::Evex), ("avx", Encoding::Vex), ("sse2", Encoding::Legacy)];
        all.into_iter().find(|(feature, _)| subtarget.has_feature(feature)).map(|it| it.1)
    }

    /// The XMM registers that it reaches, those that other code wants least coming first.
    pub fn registers(self) -> impl Iterator<Item = String> {
        let upper = if self == Encoding::Evex { 16..32 } else { 0..0 };
        upper.chain(0..16).map(|number| format!("xmm{number}"))
    }
}

impl Spill {
    /// `inst` as a spill or a reload.
    pub fn of(inst: &InstData) -> Option<Spill> {
        let form = inst.opcode.as_str().strip_prefix("MOV")?.trim_end_matches("_NOREX");
        let (bits, direction) = form.split_at_checked(form.len().checked_sub(2)?)?;
        let (is_reload, base, value) = match direction {
            "rm" => (true, 1, 0),
            "mr" => (false, 0, address::OPERANDS),
            _ => return None,
        };
        stack_address(inst, base).filter(|&(_, displacement)| displacement == 0)?;
        let bytes = bits.parse::<u64>().ok()? / 8;
        Some(Spill { is_reload, bytes, reg: inst.reg(value)?.reg.as_phys()? })
    }

    /// Whether it is of 8 or 16 bits, which no move between the register files has.
    pub fn is_narrow(self) -> bool {
        self.bytes < 4
    }

    /// The register of 32 or 64 bits that the value goes through, if there is one.
    pub fn carrier(self, encoding: Encoding) -> Option<Symbol> {
        let name = self.reg.as_str();
        if is_high_byte(name) || (encoding == Encoding::Vex && is_extended(name)) {
            return None;
        }
        let wide = match (self.bytes, name) {
            (4.., _) => return Some(self.reg),
            _ if name.starts_with('r') => format!("{}d", name.trim_end_matches(['b', 'w'])),
            (1, "al" | "bl" | "cl" | "dl") => format!("e{}x", name.trim_end_matches('l')),
            _ => format!("e{}", name.trim_end_matches('l')),
        };
        Some(Symbol::new(&wide))
    }

    /// What takes the place of `inst`, which is this spill or reload, if the value is in `xmm`.
    pub fn through(self, inst: &InstData, xmm: Symbol, encoding: Encoding) -> Option<InstData> {
        let stem = match (self.is_reload, self.bytes == 8) {
            (false, false) => "MOVDI2PDI",
            (false, true) => "MOV64toPQI",
            (true, false) => "MOVPDI2DI",
            (true, true) => "MOVPQIto64",
        };
        let opcode = match encoding {
            Encoding::Legacy => format!("{stem}rr"),
            Encoding::Vex => format!("V{stem}rr"),
            Encoding::Evex => format!("V{stem}Zrr"),
        };
        let mut general = *inst.reg(if self.is_reload { 0 } else { address::OPERANDS })?;
        general.reg = Reg::Phys(self.carrier(encoding)?);
        let explicit = match self.is_reload {
            true => [general.into(), Operand::using(Reg::Phys(xmm))],
            false => [Operand::def(Reg::Phys(xmm)), general.into()],
        };
        let implicit = inst.operands.iter().skip(address::OPERANDS + 1).cloned();
        let mut moved = inst.with_opcode(&*opcode);
        moved.operands = explicit.into_iter().chain(implicit).collect();
        moved.memory.clear();
        if !self.is_reload || self.is_narrow() {
            // A debug reference to the old result would be to another size, or to memory.
            moved.annotations.retain(|annotation| annotation.key != "debug-instr-number");
        }
        Some(moved)
    }
}

/// Cores on which a reload from the stack costs no time, so that no other place for a spill can
/// be faster, each with the evidence.
const FREE_RELOADS: [(&str, &str); 4] = [
    ("znver2", "Agner Fog measured no latency for stack operands of 32 and 64 bits"),
    ("znver3", "a store and its reload were measured at 0.4 ns, a trip through XMM at 2.1 ns"),
    ("znver4", "not measured; taken to be like Zen 3 and Zen 5"),
    ("znver5", "a store and its reload were measured at 0.3 ns, a trip through XMM at 2.7 ns"),
];

/// Why `cpu` cannot gain from keeping spills in vector registers, if that is known.
pub fn reloads_for_free(cpu: &str) -> Option<&'static str> {
    FREE_RELOADS.iter().find(|(name, _)| *name == cpu).map(|&(_, evidence)| evidence)
}
