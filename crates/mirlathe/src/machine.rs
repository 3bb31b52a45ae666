//! What a pass may know of instructions and registers. It stands between the library's users and
//! `mirlathe-semantics`, whose types change with the checker.

use mirlathe_ir::{Function, Inst, IrFunction, Reg, StackObject};
use mirlathe_semantics::{
    self as semantics, Control, Effects, Instruction, Meaning, Synchronization,
};
use mirlathe_targets::{PhysReg, Properties, Subtarget};

/// A subtarget's instructions and registers.
#[derive(Clone, Copy)]
pub struct Machine<'a>(semantics::Machine<'a>);

/// All that an instruction may touch, besides the registers of its operands and its call mask.
#[derive(Clone, Debug)]
pub struct Footprint(Instruction);

/// An instruction that copies a register. Like any write, it may clear the bits above its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Move {
    /// The index of the operand written.
    pub to: usize,
    /// The index of the operand read.
    pub from: usize,
}

/// A load or store that only moves a register from or to the start of a stack object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StackAccess {
    /// Whether it stores.
    pub is_store: bool,
    /// The index of the register operand.
    pub value: usize,
    /// The stack object.
    pub object: StackObject,
    /// The size of the access, if it is known. A load of less than its register, such as RISC-V's
    /// `LW`, extends the value in its own way.
    pub bytes: Option<u32>,
}

impl<'a> Machine<'a> {
    /// `None` for a target without tables.
    pub fn new(subtarget: &'a Subtarget) -> Option<Machine<'a>> {
        semantics::Machine::new(subtarget).map(Machine)
    }

    fn decode(&self, function: &Function, inst: Inst) -> Option<Instruction> {
        Some(&function[inst])
            .filter(|data| !data.is_debug())
            .and_then(|data| self.0.decode(function, data))
    }

    /// What `inst` may touch. `None` for a debug instruction, and for an opaque one, which may do
    /// anything.
    pub fn footprint(&self, function: &Function, inst: Inst) -> Option<Footprint> {
        self.decode(function, inst).map(Footprint)
    }

    /// `inst` as a `COPY`, or as one of the target's own moves.
    pub fn as_move(&self, function: &Function, inst: Inst) -> Option<Move> {
        match self.decode(function, inst)?.meaning {
            Meaning::Copy => Some(Move { to: 0, from: 1 }),
            Meaning::Move(from) => Some(Move { to: 0, from }),
            _ => None,
        }
    }

    /// `inst` as a spill, a reload, or the like on another stack object.
    pub fn stack_access(&self, function: &Function, inst: Inst) -> Option<StackAccess> {
        let decoded = self.decode(function, inst)?;
        let plain = decoded.stack_access?;
        let bytes = Footprint(decoded).bytes();
        Some(StackAccess {
            is_store: plain.is_store,
            value: plain.value,
            object: plain.object,
            bytes,
        })
    }

    /// The registers that the function must preserve, without their sub-registers, if they are known.
    /// Until its frame is laid out it may use them freely, since the prologue will save those it does.
    pub fn callee_saved(&self) -> Option<Vec<Reg>> {
        Some(self.0.subtarget.callee_saved()?.iter().map(|&reg| self.named(reg)).collect())
    }

    /// The registers of `class` that a pass may give a value in `function`, in LLVM's default order:
    /// none is reserved, or needed for the frame. Some may need a feature that the subtarget lacks.
    pub fn allocatable(
        &self,
        class: &str,
        function: &Function,
        ir: Option<&IrFunction>,
    ) -> Vec<Reg> {
        let (table, frame) = (self.0.table, self.0.frame_registers(function, ir));
        let is_free = |&reg: &PhysReg| {
            !self.0.subtarget.may_be_reserved(reg)
                && !frame.iter().any(|&kept| table.overlap(kept, reg))
        };
        let class = table.class(class).filter(|&class| table.is_allocatable(class));
        class
            .into_iter()
            .flat_map(|class| table.members(class))
            .filter(is_free)
            .map(|reg| self.named(reg))
            .collect()
    }

    /// Whether two registers may share a bit. One that the tables lack overlaps all physical ones.
    pub fn overlap(&self, a: Reg, b: Reg) -> bool {
        match (a, b) {
            (Reg::Phys(_), Reg::Phys(_)) => {
                let known = self.0.subtarget.physical(a).zip(self.0.subtarget.physical(b));
                known.is_none_or(|(a, b)| self.0.table.overlap(a, b))
            }
            _ => a == b && a != Reg::None,
        }
    }

    fn named(&self, reg: PhysReg) -> Reg {
        Reg::phys(self.0.table.register_name(reg))
    }
}

impl Footprint {
    fn may_touch_any_memory(&self) -> bool {
        self.0.footprint.has(Effects::CALL | Effects::BECOMES_CALL | Effects::UNMODELLED)
    }

    /// Whether it may read memory. A call may.
    pub fn may_load(&self) -> bool {
        self.may_touch_any_memory()
            || self.0.footprint.access.as_ref().is_some_and(|access| access.loads)
    }

    /// Whether it may write memory. A call may.
    pub fn may_store(&self) -> bool {
        self.may_touch_any_memory()
            || self.0.footprint.access.as_ref().is_some_and(|access| access.stores)
    }

    /// How many bytes its access touches, if the opcode fixes that.
    pub fn bytes(&self) -> Option<u32> {
        let access = self
            .0
            .footprint
            .access
            .as_ref()
            .filter(|access| !access.is_scalable && !access.is_masked);
        access?.size?.exact()
    }

    /// Whether its access is volatile or atomic, or may be.
    pub fn is_ordered(&self) -> bool {
        self.0
            .footprint
            .access
            .as_ref()
            .is_some_and(|access| access.synchronization != Synchronization::Plain)
    }

    /// Whether it calls a function, or will.
    pub fn is_call(&self) -> bool {
        self.0.footprint.has(Effects::CALL | Effects::BECOMES_CALL)
    }

    /// Whether it may fault, so that it must stay behind whatever guards it.
    pub fn may_trap(&self) -> bool {
        self.0.footprint.has(Effects::MAY_TRAP | Effects::MAY_THROW)
            || self.may_load()
            || self.may_store()
    }

    /// Whether it must stay even if nothing reads the registers that it writes.
    pub fn has_side_effects(&self) -> bool {
        let harmless = Effects::MAY_TRAP | Effects::READS_FP_ENVIRONMENT | Effects::NO_CODE;
        !harmless.contains(self.0.footprint.effects)
            || self.0.footprint.control != Control::Continues
            || self.0.opcode.is(Properties::TERMINATOR)
            || self.may_store()
            || self.is_ordered()
    }

    /// Whether some of the register that operand `index` writes may keep its old value.
    pub fn writes_in_part(&self, index: usize) -> bool {
        self.0
            .footprint
            .write(index)
            .is_some_and(|write| write.is_conditional || !write.kept.is_empty())
    }
}
