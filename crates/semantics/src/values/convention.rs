//! What a target's folder supplies for values.

use mirlathe_targets::{Arch, PhysReg, Subtarget};

use super::{Builder, Geometry, Nans, Shape};
use crate::{Machine, aarch64, amdgpu, hexagon, riscv, x86};

/// The C calling convention of a target on Linux. Registers are given by their names.
#[derive(Debug)]
pub struct Convention {
    /// The width of a pointer, of an integer register and of an argument's place on the stack.
    pub pointer_bits: u32,
    /// The stack pointer.
    pub stack_pointer: &'static str,
    /// The frame pointer, which every callee keeps.
    pub frame_pointer: &'static str,
    /// The registers that count hardware loops. They are reserved, and yet each function's own.
    pub loop_registers: &'static [&'static str],
    /// What the stack pointer is a multiple of at a call.
    pub stack_alignment: u64,
    /// How many bytes below it a function may use.
    pub red_zone: u64,
    /// The register for the return address; without one, a call pushes it.
    pub link: Option<&'static str>,
    /// The register that holds the thread pointer, if code can name it.
    pub thread_pointer: Option<&'static str>,
    /// The registers for integers and pointers.
    pub integer_arguments: &'static [&'static str],
    /// Those for an integer result, the low half first.
    pub integer_results: [&'static str; 2],
    /// The register for the address of a result in memory, if that is no ordinary argument.
    pub result_address: Option<&'static str>,
    /// The registers for floats. The first also takes a result.
    pub float_arguments: &'static [&'static str],
    /// The widest float that goes into one of those.
    pub widest_float: u32,
    /// Whether a float goes as an integer if it is variadic, too wide, or finds no register.
    pub floats_become_integers: bool,
    /// Whether an integer of two registers begins at an even one.
    pub aligns_pairs: bool,
    /// Whether a 32-bit integer is sign-extended in its register, whatever its type.
    pub extends_words: bool,
    /// The register that tells a variadic callee how many floats are in registers.
    pub float_count: Option<&'static str>,
    /// The size of a `va_list`.
    pub va_list_bytes: u32,
    /// Which NaN the machine gives.
    pub nans: Nans,
    /// What code expects of a frame that is not laid out.
    pub frames: Frames,
}

impl Convention {
    /// How many bytes a call pushes.
    pub fn pushed_bytes(&self) -> u64 {
        if self.link.is_some() { 0 } else { u64::from(self.pointer_bits / 8) }
    }
}

/// How variadic arguments get to a callee.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variadics {
    /// Like others, and the callee's code saves the registers.
    InRegisters,
    /// Like others, and the prologue saves the registers below the arguments on the stack.
    SavedByPrologue,
    /// Always on the stack.
    OnStack,
}

/// What code expects of a frame that is not laid out.
#[derive(Clone, Copy, Debug)]
pub struct Frames {
    /// Whether the prologue makes room for the arguments of all calls, so that no call moves the
    /// stack pointer.
    pub reserves_call_frame: bool,
    /// The offset of the fixed object that is the first argument on the stack.
    pub first_fixed_offset: i64,
    /// The opcode that makes a frame record of that size. Without it, the other objects lie so much higher.
    pub frame_record: Option<&'static str>,
    /// How variadic arguments come.
    pub variadics: Variadics,
}

impl Frames {
    pub(crate) const USUAL: Frames = Frames {
        reserves_call_frame: false,
        first_fixed_offset: 0,
        frame_record: None,
        variadics: Variadics::InRegisters,
    };
}

/// The values of one target.
pub(crate) struct Rules {
    /// Whether they hold for a subtarget.
    pub(crate) apply_to: fn(&Subtarget) -> bool,
    /// Its cells, each a register or a class, given the width of a scalable vector.
    pub(crate) cells: fn(&Subtarget, u32) -> Vec<(&'static str, Shape)>,
    pub(crate) convention: Convention,
    /// They are asked in turn, before those for the opcodes that all targets have.
    pub(crate) entries: &'static [Entries],
}

/// Builds an instruction's transfer. `None` says that its opcode has no entry here, and takes back
/// all that was built.
pub(crate) type Entries = fn(&Builder) -> Option<()>;

impl Machine<'_> {
    pub(super) fn value_rules(&self) -> Option<&'static Rules> {
        let rules = match self.subtarget.arch()? {
            Arch::X86 => &x86::values::RULES,
            Arch::AArch64 => &aarch64::values::RULES,
            Arch::RiscV if riscv::values::xlen(self.subtarget) == Some(32) => {
                &riscv::values::RULES_32
            }
            Arch::RiscV => &riscv::values::RULES_64,
            Arch::Amdgpu => &amdgpu::values::RULES,
            Arch::Hexagon if self.subtarget.triple().contains("musl") => {
                &hexagon::values::MUSL_RULES
            }
            Arch::Hexagon => &hexagon::values::RULES,
            _ => return None,
        };
        (rules.apply_to)(self.subtarget).then_some(rules)
    }

    /// Whether C's calling convention and types are those that [`Convention`] describes.
    pub fn has_plain_convention(&self) -> bool {
        let others = ["apple", "darwin", "windows", "mingw", "cygwin", "uefi"];
        !others.iter().any(|system| self.subtarget.triple().contains(system))
    }

    /// Its calling convention; `None` if none of its instructions has values.
    pub fn convention(&self) -> Option<&'static Convention> {
        Some(&self.value_rules()?.convention)
    }

    /// The register in which a call leaves the return address.
    pub fn link(&self) -> Option<PhysReg> {
        self.table.register(self.convention()?.link?)
    }

    /// Its registers, with scalable vectors of `vector_bits`; `None` likewise.
    pub fn geometry(&self, vector_bits: u32) -> Option<Geometry> {
        let cells = (self.value_rules()?.cells)(self.subtarget, vector_bits);
        Some(Geometry::new(self.table, vector_bits, &cells))
    }
}
