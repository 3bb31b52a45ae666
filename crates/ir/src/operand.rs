//! Operands.

use std::borrow::Cow;

use crate::{Block, Constant, Entity, JumpTable, StackObject, Symbol, VReg};

/// One operand of an instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Operand {
    /// The value.
    pub kind: OperandKind,
    /// What stands in `target-flags(...)`, such as `aarch64-pageoff, aarch64-nc`.
    pub target_flags: Option<Symbol>,
    /// What stands in a `/* ... */` after the operand.
    pub comment: Option<Symbol>,
}

/// The value of an operand. A trailing `i64` is an offset in bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OperandKind {
    /// `killed $x0`, `%1.sub_32`
    Reg(RegOperand),
    /// `42`
    Imm(i64),
    /// `i128 7`, `i1 true`
    TypedImm {
        /// The IR type.
        ty: Symbol,
        /// The digits, or `true` or `false`.
        value: Symbol,
    },
    /// `float 1.000000e+00`, `half 0xH3C00`
    FloatImm {
        /// The IR type.
        ty: Symbol,
        /// The literal as written.
        value: Symbol,
    },
    /// `%bb.1`
    Block(Block),
    /// `%stack.0`, `%fixed-stack.0`
    Stack(StackObject),
    /// `%const.0`
    Constant(Constant, i64),
    /// `%jump-table.0`
    JumpTable(JumpTable),
    /// `@name`
    Global(IrName, i64),
    /// `&memcpy`, or the text of inline asm.
    External(IrName, i64),
    /// `<mcsymbol .Ltmp0>`
    McSymbol(IrName, i64),
    /// `blockaddress(@f, %ir-block.label)`
    BlockAddress {
        /// The IR function.
        function: IrName,
        /// Its IR block.
        block: IrName,
        /// The offset in bytes.
        offset: i64,
    },
    /// `target-index(name)`
    TargetIndex(Symbol, i64),
    /// `csr_64`: the registers that a call preserves.
    RegMask(Symbol),
    /// `CustomRegMask($a,$b)`: the registers that a call preserves.
    CustomRegMask(Box<[Symbol]>),
    /// `liveout($a, $b)`
    LiveOut(Box<[Symbol]>),
    /// `%subreg.sub0`
    SubRegIndex(Symbol),
    /// `!12`, `!DIExpression()`
    Metadata(Metadata),
    /// The operand of `CFI_INSTRUCTION`.
    Cfi(Box<Cfi>),
    /// `intrinsic(@llvm.trap)`
    Intrinsic(IrName),
    /// `intpred(eq)`
    IntPredicate(Symbol),
    /// `floatpred(oeq)`
    FloatPredicate(Symbol),
    /// `shufflemask(0, undef)`
    ShuffleMask(Box<[Option<i32>]>),
    /// `dbg-instr-ref(1, 0)`: an instruction's debug number and one of its operands.
    DebugInstrRef(u32, u32),
    /// `lanemask(0x3)`
    LaneMask(u64),
    /// A target's own spelling of an immediate, such as `.id0_VALU_DEP_1`.
    Mnemonic(Symbol),
    /// Syntax from a newer LLVM or a fork, kept as text. It pins the names that it mentions.
    Other(Symbol),
}

/// A register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reg {
    /// `$noreg`
    None,
    /// A physical register, named without its `$`.
    Phys(Symbol),
    /// A virtual register.
    Virt(VReg),
}

/// A register operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct RegOperand {
    /// The register.
    pub reg: Reg,
    /// The sub-register index after the dot.
    pub subreg: Option<Symbol>,
    /// How the register is used. Operands before the `=` have [`RegFlags::DEF`].
    pub flags: RegFlags,
    /// The operand named by `(tied-def N)`. Ties that the opcode implies are not written.
    pub tied_def: Option<u16>,
    /// Flags from a newer LLVM or a fork, as written.
    pub other_flags: Option<Symbol>,
}

bitflags::bitflags! {
    /// The flags of a register operand.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct RegFlags: u16 {
        /// The operand writes the register.
        const DEF = 1;
        /// `implicit`, or with `DEF`, `implicit-def`.
        const IMPLICIT = 1 << 1;
        /// `internal`: reads a value made inside the same bundle.
        const INTERNAL = 1 << 2;
        /// `dead`: the value written is never read.
        const DEAD = 1 << 3;
        /// `killed`: the last read of the value.
        const KILLED = 1 << 4;
        /// `undef`: the value read does not matter; on a sub-register write, the other lanes do not.
        const UNDEF = 1 << 5;
        /// `early-clobber`: written before the inputs are read.
        const EARLY_CLOBBER = 1 << 6;
        /// `renamable`: no ABI or encoding fixes this physical register.
        const RENAMABLE = 1 << 7;
        /// `debug-use`
        const DEBUG_USE = 1 << 8;
    }
}

/// The words for register flags, in llc's order. The first three exclude each other.
pub(crate) const REG_FLAG_WORDS: [(&str, RegFlags); 10] = [
    ("implicit-def", RegFlags::IMPLICIT.union(RegFlags::DEF)),
    ("implicit", RegFlags::IMPLICIT),
    ("def", RegFlags::DEF),
    ("internal", RegFlags::INTERNAL),
    ("dead", RegFlags::DEAD),
    ("killed", RegFlags::KILLED),
    ("undef", RegFlags::UNDEF),
    ("early-clobber", RegFlags::EARLY_CLOBBER),
    ("renamable", RegFlags::RENAMABLE),
    ("debug-use", RegFlags::DEBUG_USE),
];

/// A reference to a metadata node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Metadata {
    /// `!N`, in the IR module or among the function's machine metadata.
    Numbered(u32),
    /// A node written in place, such as `!DIExpression(DW_OP_deref)`.
    Inline(Symbol),
}

/// A call-frame directive.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cfi {
    /// `offset`, `def_cfa`, `escape`, ...
    pub directive: Symbol,
    /// Its arguments.
    pub args: Vec<CfiArg>,
}

/// An argument of a call-frame directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CfiArg {
    /// A physical register.
    Reg(Symbol),
    /// An offset or an address space.
    Int(i64),
    /// A byte of `escape`.
    Byte(u8),
}

/// The name of an IR value or a symbol as it is spelled: without its sigil, with its quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IrName(pub Symbol);

impl IrName {
    /// The spelling of `name`, quoted if it must be.
    pub fn new(name: &str) -> IrName {
        if is_plain_name(name) && !name.starts_with(|c: char| c.is_ascii_digit()) {
            return IrName(Symbol::new(name));
        }
        let escaped = name.bytes().map(|byte| match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => char::from(byte).to_string(),
            _ => format!("\\{byte:02X}"),
        });
        IrName(Symbol::new(&format!("\"{}\"", escaped.collect::<String>())))
    }

    /// The name without quotes and escapes.
    pub fn decoded(self) -> Cow<'static, str> {
        unquote(self.0.as_str())
    }

    /// The number of an unnamed value, as in `%ir.3`.
    pub fn number(self) -> Option<u32> {
        self.0.as_str().parse().ok()
    }
}

/// Whether LLVM's lexers take `byte` as part of an unquoted name.
#[inline]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    /// The scanner asks at nearly every byte of a file.
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte.is_ascii() {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'$');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// Whether llc can read `name` without quotes.
pub(crate) fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(is_name_byte)
}

/// Strips the quotes of an LLVM string, if it has any, and resolves its `\XX` escapes.
pub(crate) fn unquote(text: &str) -> Cow<'_, str> {
    match unquote_bytes(text) {
        Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
        Cow::Owned(bytes) => Cow::Owned(String::from_utf8_lossy(&bytes).into_owned()),
    }
}

/// As [`unquote`], for a string that need not be UTF-8.
pub(crate) fn unquote_bytes(text: &str) -> Cow<'_, [u8]> {
    let Some(inner) = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return Cow::Borrowed(text.as_bytes());
    };
    if !inner.contains('\\') {
        return Cow::Borrowed(inner.as_bytes());
    }
    let hex = |digit: &u8| char::from(*digit).to_digit(16).unwrap_or(0) as u8;
    let (mut rest, mut bytes) = (inner.as_bytes(), Vec::new());
    loop {
        let (byte, tail) = match rest {
            [b'\\', b'\\', tail @ ..] => (b'\\', tail),
            [b'\\', a, b, tail @ ..] if a.is_ascii_hexdigit() && b.is_ascii_hexdigit() => {
                (hex(a) << 4 | hex(b), tail)
            }
            [byte, tail @ ..] => (*byte, tail),
            [] => return Cow::Owned(bytes),
        };
        bytes.push(byte);
        rest = tail;
    }
}

impl Reg {
    /// The physical register `$name`.
    pub fn phys(name: &str) -> Reg {
        Reg::Phys(Symbol::new(name))
    }

    /// The register, if it is virtual.
    pub fn as_virt(self) -> Option<VReg> {
        if let Reg::Virt(vreg) = self { Some(vreg) } else { None }
    }

    /// The register's name, if it is physical.
    pub fn as_phys(self) -> Option<Symbol> {
        if let Reg::Phys(name) = self { Some(name) } else { None }
    }
}

impl From<VReg> for Reg {
    fn from(vreg: VReg) -> Reg {
        Reg::Virt(vreg)
    }
}

impl RegOperand {
    /// A whole register with `flags`.
    pub fn new(reg: impl Into<Reg>, flags: RegFlags) -> RegOperand {
        RegOperand { reg: reg.into(), subreg: None, flags, tied_def: None, other_flags: None }
    }

    /// The same with another sub-register index.
    pub fn with_subreg(self, subreg: Option<Symbol>) -> RegOperand {
        RegOperand { subreg, ..self }
    }

    /// Whether the operand writes its register.
    pub fn is_def(&self) -> bool {
        self.flags.contains(RegFlags::DEF)
    }

    /// Whether the operand is not a definition.
    pub fn is_use(&self) -> bool {
        !self.is_def()
    }

    /// Whether it is `implicit` or `implicit-def`.
    pub fn is_implicit(&self) -> bool {
        self.flags.contains(RegFlags::IMPLICIT)
    }

    /// Whether it is `undef`.
    pub fn is_undef(&self) -> bool {
        self.flags.contains(RegFlags::UNDEF)
    }

    /// Whether the old value matters: a use, or a write to a sub-register, that is not `undef`.
    pub fn reads(&self) -> bool {
        !self.is_undef() && (self.is_use() || self.subreg.is_some())
    }
}

impl Operand {
    /// A register operand with `flags`.
    pub fn register(reg: impl Into<Reg>, flags: RegFlags) -> Operand {
        RegOperand::new(reg, flags).into()
    }

    /// An explicit definition of `reg`.
    pub fn def(reg: impl Into<Reg>) -> Operand {
        Operand::register(reg, RegFlags::DEF)
    }

    /// An explicit use of `reg`.
    pub fn using(reg: impl Into<Reg>) -> Operand {
        Operand::register(reg, RegFlags::empty())
    }

    /// An immediate.
    pub fn imm(value: i64) -> Operand {
        OperandKind::Imm(value).into()
    }

    /// A reference to `block`.
    pub fn block(block: Block) -> Operand {
        OperandKind::Block(block).into()
    }

    /// The register operand, if this is one.
    #[inline]
    pub fn as_reg(&self) -> Option<&RegOperand> {
        if let OperandKind::Reg(reg) = &self.kind { Some(reg) } else { None }
    }

    /// The register operand, if this is one.
    pub fn as_reg_mut(&mut self) -> Option<&mut RegOperand> {
        if let OperandKind::Reg(reg) = &mut self.kind { Some(reg) } else { None }
    }

    /// The virtual register, if this names one.
    pub fn as_vreg(&self) -> Option<VReg> {
        self.as_reg()?.reg.as_virt()
    }

    /// The immediate, if this is one.
    pub fn as_imm(&self) -> Option<i64> {
        if let OperandKind::Imm(value) = self.kind { Some(value) } else { None }
    }

    /// The block, if this names one.
    pub fn as_block(&self) -> Option<Block> {
        if let OperandKind::Block(block) = self.kind { Some(block) } else { None }
    }

    /// Whether this is the list of registers that a call preserves.
    pub fn is_register_mask(&self) -> bool {
        matches!(self.kind, OperandKind::RegMask(_) | OperandKind::CustomRegMask(_))
    }

    /// The entity that the operand refers to, if any.
    pub fn entity(&self) -> Option<Entity> {
        match self.kind {
            OperandKind::Reg(operand) => operand.reg.as_virt().map(Entity::VReg),
            OperandKind::Block(block) => Some(Entity::Block(block)),
            OperandKind::Stack(object) => Some(Entity::Stack(object)),
            OperandKind::Constant(constant, _) => Some(Entity::Constant(constant)),
            OperandKind::JumpTable(table) => Some(Entity::JumpTable(table)),
            _ => None,
        }
    }
}

impl From<OperandKind> for Operand {
    fn from(kind: OperandKind) -> Operand {
        Operand { kind, target_flags: None, comment: None }
    }
}

impl From<RegOperand> for Operand {
    fn from(reg: RegOperand) -> Operand {
        OperandKind::Reg(reg).into()
    }
}
