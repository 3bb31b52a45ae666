//! What a register allocator must know of a target, beyond its tables.

mod aarch64;
mod amdgpu;
mod files;
mod occupancy;
mod riscv;
mod simd;
mod x86;

use mirlathe_ir::{
    Function, FunctionInfo, InstData, IrFunction, Operand, OperandKind, Reg, RegFlags, StackObject,
    Symbol,
};
use mirlathe_targets::{Arch, Opcode, PhysReg, Properties, Subtarget};
use smallvec::SmallVec;

pub use self::files::{FileRegister, RegisterFile};
pub use self::occupancy::{Bottleneck, Occupancy, Resource, Resources};
use crate::frame::FrameNeeds;
use crate::instruction::Instruction;
use crate::machine::Machine;

/// Registers that can hold each other's values. Each is a *cell*: it holds one value at a time,
/// however narrow, and a tuple is a row of cells.
#[derive(Debug)]
pub struct Bank {
    /// What users call its registers, such as `VGPR`.
    pub name: &'static str,
    /// The names under which its peak pressure and its registers are counted.
    pub counts: [&'static str; 2],
    /// The class whose first members are the cells, in the order of allocation.
    pub class: &'static str,
    /// How many of the members at most.
    pub size: usize,
    /// Further cells, which no budget counts.
    pub extra: &'static [&'static str],
    /// The classes in which a value is copied and spilled, the narrowest first.
    pub shapes: &'static [&'static str],
    /// The class in which one instruction copies two cells.
    pub pairs: Option<&'static str>,
    /// Where its values go when they are spilled.
    pub storage: Storage,
    /// Whether a write changes only the active lanes of a wave.
    pub is_per_lane: bool,
}

/// Where spilled values are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// In stack slots.
    Stack,
    /// In the lanes of registers of the next bank. No prologue saves such registers either.
    Lanes,
}

/// A bank of a CPU: its name, its class and its shapes.
macro_rules! bank {
    ($name:literal, $class:literal, $shapes:expr) => {
        Bank {
            name: $name,
            counts: [concat!($name, " peak pressure"), concat!($name, " registers")],
            class: $class,
            size: 256,
            extra: &[],
            shapes: $shapes,
            pairs: None,
            storage: super::Storage::Stack,
            is_per_lane: false,
        }
    };
}
use bank;

/// How many cells of a bank a function may use, and what they cost.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Budget {
    /// It may use so many, from the first on.
    pub limit: usize,
    /// Where fewer registers mean more waves: the most cells for each number of waves, and that
    /// number. The fewest cells come first.
    pub occupancy: Vec<(usize, u32)>,
}

/// A store to a spill slot, or a load from one.
#[derive(Clone, Copy, Debug)]
pub struct Spill<'a> {
    /// One of [`Bank::shapes`].
    pub shape: &'a str,
    /// A register of that class.
    pub reg: Reg,
    /// The slot, which is aligned to its size or to 16 bytes.
    pub slot: StackObject,
    /// Whether it is the store.
    pub is_store: bool,
}

impl Spill<'_> {
    fn register(&self) -> Operand {
        if self.is_store { Operand::using(self.reg) } else { Operand::def(self.reg) }
    }

    fn address(&self) -> Operand {
        OperandKind::Stack(self.slot).into()
    }

    /// The form that most targets have: the register, the slot and an offset.
    fn with_offset(&self, [load, store]: [&str; 2]) -> InstData {
        InstData::new(
            if self.is_store { store } else { load },
            [self.register(), self.address(), Operand::imm(0)],
        )
    }
}

/// A target's copies, swaps, spills and rematerialization. A plain copy is a `COPY` everywhere.
pub trait Allocation: Sync {
    /// Its banks, in the order in which they are allocated.
    fn banks(&self) -> &'static [Bank];

    /// Why `function` must be left to LLVM, whatever its code.
    fn objection(
        &self,
        _: &Subtarget,
        _: &Function,
        _: Option<&IrFunction>,
    ) -> Option<&'static str> {
        None
    }

    /// Why a function that has `opcode` must be: a pass of LLVM's allocation has work to do on it.
    fn objection_to(&self, _opcode: Opcode) -> Option<&'static str> {
        None
    }

    /// Whether `function` leaves the register `name` free, where the tables cannot tell.
    fn leaves_free(
        &self,
        machine: &Machine,
        function: &Function,
        ir: Option<&IrFunction>,
        name: &str,
    ) -> bool;

    /// What `function` may use of `bank`.
    fn budget(&self, bank: &Bank, _: &Subtarget, _: &Function, _: Option<&IrFunction>) -> Budget {
        Budget { limit: bank.size, occupancy: Vec::new() }
    }

    /// The instruction for `spill`, without its memory operand.
    fn spill(&self, subtarget: &Subtarget, info: &FunctionInfo, spill: Spill) -> InstData;

    /// The `stack-id` of a slot for `shape`.
    fn stack_id(&self, _shape: &str) -> Option<Symbol> {
        None
    }

    /// An instruction that exchanges two whole cells of `bank`, and leaves the flags alone.
    fn swap(&self, _: &Subtarget, _bank: &Bank, _cells: [Reg; 2]) -> Option<InstData> {
        None
    }

    /// Whether `instruction`, which can be rematerialized, costs no more than a copy.
    fn is_cheap(&self, instruction: &Instruction, _: &InstData) -> bool {
        instruction.opcode.is(Properties::CHEAP_AS_A_MOVE | Properties::MOVE_IMMEDIATE)
    }

    /// What gives the same result as `data`, which writes flags, without writing them.
    fn keeping_flags(&self, _data: &InstData) -> Option<InstData> {
        None
    }

    /// What makes each cell of the constant that `instruction` puts into two.
    fn halves(&self, _instruction: &Instruction) -> Option<[InstData; 2]> {
        None
    }

    /// Whether [`untied`](Self::untied) has an answer for `data`, with any registers.
    fn can_untie(&self, _: &Subtarget, _data: &InstData) -> bool {
        false
    }

    /// What does the same as `data`, whose result is in another register than its tied input.
    fn untied(&self, _: &Machine, _: &Function, _data: &InstData) -> Option<InstData> {
        None
    }

    /// The registers with the return address, which a function that calls must save by itself.
    fn return_address(&self) -> &'static [&'static str] {
        &[]
    }
}

impl Machine<'_> {
    /// What an allocator must know of it, if that is known.
    pub fn allocation(&self) -> Option<&'static dyn Allocation> {
        Some(match self.subtarget.arch()? {
            Arch::X86 => &x86::X86,
            Arch::AArch64 => &aarch64::AArch64,
            Arch::RiscV => &riscv::RiscV,
            Arch::Amdgpu => &amdgpu::Amdgpu,
            _ => return None,
        })
    }

    /// Whether `name` is `frame_pointer`, and `function` does not keep one.
    fn spares_frame_pointer(
        &self,
        function: &Function,
        ir: Option<&IrFunction>,
        name: &str,
        frame_pointer: &str,
    ) -> bool {
        name == frame_pointer && self.kept_for_frame(function, ir).is_empty()
    }

    /// What llc keeps from its allocator for the frame. On x86 and AArch64 an attribute can reserve
    /// the frame pointer of a function that sets up none.
    fn kept_for_frame(
        &self,
        function: &Function,
        ir: Option<&IrFunction>,
    ) -> SmallVec<[PhysReg; 2]> {
        let mut needs = FrameNeeds::of(function, ir);
        let can_reserve = matches!(self.subtarget.arch(), Some(Arch::X86 | Arch::AArch64));
        match ir.and_then(|ir| ir.attribute("frame-pointer")).as_deref() {
            Some("non-leaf") if can_reserve => needs.frame_pointer = true,
            Some("reserved") if !can_reserve => {
                let frame = &needs.info.frame;
                needs.frame_pointer =
                    needs.realigns || needs.has_variable_size || frame.is_frame_address_taken
            }
            _ => {}
        }
        self.registers_for(&needs)
    }
}

/// An exchange whose two results are tied to its inputs, crosswise or not.
fn exchange(
    subtarget: &Subtarget,
    name: &str,
    results: [Reg; 2],
    inputs: [Reg; 2],
) -> Option<InstData> {
    let results = results.map(|reg| Operand::register(reg, RegFlags::DEF));
    Some(
        subtarget
            .table()?
            .opcode(name)?
            .instruction(results.into_iter().chain(inputs.map(Operand::using))),
    )
}
