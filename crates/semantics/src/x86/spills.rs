//! Spills of general registers, and the moves that can take their place.

use mirlathe_ir::{InstData, Operand, Reg, Symbol};
use mirlathe_targets::{PhysReg, Subtarget, Table};

use super::address::{self, stack_address};
use crate::registers::RegisterSet;

/// The XMM, YMM and ZMM registers.
pub const VECTORS: RegisterSet = RegisterSet(&["vr128x", "vr256x", "vr512"]);

const HIGH_BYTES: RegisterSet = RegisterSet(&["gr8_abcd_h"]);
const BELOW_R16: RegisterSet = RegisterSet(&["gr32_norex2", "gr64_norex2"]);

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
        let (is_reload, bytes) = match inst.opcode.as_str() {
            "MOV8rm" | "MOV8rm_NOREX" => (true, 1),
            "MOV16rm" => (true, 2),
            "MOV32rm" => (true, 4),
            "MOV64rm" => (true, 8),
            "MOV8mr" | "MOV8mr_NOREX" => (false, 1),
            "MOV16mr" => (false, 2),
            "MOV32mr" => (false, 4),
            "MOV64mr" => (false, 8),
            _ => return None,
        };
        let (base, value) = if is_reload { (1, 0) } else { (0, address::OPERANDS) };
        stack_address(inst, base).filter(|&(_, displacement)| displacement == 0)?;
        Some(Spill { is_reload, bytes, reg: inst.reg(value)?.reg.as_phys()? })
    }

    /// Whether it is of 8 or 16 bits, which no move between the register files has.
    pub fn is_narrow(self) -> bool {
        self.bytes < 4
    }

    /// The register of 32 or 64 bits that the value goes through, if there is one.
    pub fn carrier(self, table: Table, encoding: Encoding) -> Option<Symbol> {
        let reg =
            table.register(self.reg.as_str()).filter(|&it| !HIGH_BYTES.contains(table, it))?;
        let is_32_bits = |&wide: &PhysReg| RegisterSet(&["gr32"]).contains(table, wide);
        let wide =
            if self.is_narrow() { table.super_registers(reg).find(is_32_bits)? } else { reg };
        let is_reached = encoding != Encoding::Vex || BELOW_R16.contains(table, wide);
        is_reached.then(|| table.register_name(wide).into())
    }

    /// What takes the place of `inst`, which is this spill or reload, if the value is in `xmm`.
    pub fn through(
        self,
        inst: &InstData,
        xmm: Symbol,
        table: Table,
        encoding: Encoding,
    ) -> Option<InstData> {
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
        general.reg = Reg::Phys(self.carrier(table, encoding)?);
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
