//! The state of a run, and how to start one.

use mirlathe_ir::{GlobalContents, Inst, IrValue};
use mirlathe_semantics::values::{Label, Place};

use crate::calls::{Calls, Frame};
use crate::code::Code;
use crate::contents::Contents;
use crate::execute::Next;
use crate::frames::Routine;
use crate::link::{Linker, Symbols};
use crate::memory::{Kind, Memory};
use crate::observe::{Observe, Step, Watches};
use crate::slots::{Slot, SlotId, Slots};
use crate::stop::{Cause, Location, Result, undefined};
use crate::{Program, UsageError};

/// The size of the machine's stack.
const STACK_BYTES: u64 = 64 << 20;

/// What a run may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Instructions. Work on 64 bytes of memory at once, as by `memcpy`, also counts as a step.
    pub steps: u64,
    /// Bytes of variables, heap blocks and stack objects.
    pub memory: u64,
    /// Calls that have not returned.
    pub depth: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { steps: 1_000_000_000, memory: 1 << 30, depth: 100_000 }
    }
}

/// An output of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Out,
    /// Standard error.
    Error,
}

/// All that a run can reach of the world.
pub trait Host {
    /// The program has written `bytes`.
    fn write(&mut self, stream: Stream, bytes: &[u8]);

    /// Whether nobody reads the output any more, so that the run may as well stop.
    fn is_closed(&self) -> bool {
        false
    }

    /// An instruction has run, under [`Observe::Trace`].
    fn step(&mut self, _step: &Step) {}
}

/// It collects standard output.
impl Host for Vec<u8> {
    fn write(&mut self, stream: Stream, bytes: &[u8]) {
        self.extend(bytes.iter().filter(|_| stream == Stream::Out));
    }
}

/// How a run that did not stop early has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The function returned, by this instruction or a tail call.
    Returned(Location),
    /// The program called `exit`.
    Exited(i32),
}

/// Runs the functions of a program. Memory and registers last from one run to the next.
pub struct Interpreter<'p> {
    pub(crate) program: &'p Program<'p>,
    pub(crate) host: &'p mut dyn Host,
    pub(crate) limits: Limits,
    pub(crate) observe: Observe,
    pub(crate) slots: Slots,
    pub(crate) stack_pointer: SlotId,
    pub(crate) memory: Memory,
    pub(crate) symbols: Symbols,
    pub(crate) code: Code,
    pub(crate) routines: Vec<Option<Box<Routine<'p>>>>,
    pub(crate) calls: Calls,
    pub(crate) frames: Vec<Frame>,
    pub(crate) watches: Watches,
    /// The micro-operation that is running.
    pub(crate) at: usize,
    pub(crate) steps: u64,
    /// Work that is no instruction, in quarters of a step: a loop may have no instructions.
    pub(crate) jumps: u64,
}

impl<'p> Interpreter<'p> {
    /// All registers are undefined, but for the stack pointer and the thread pointer.
    pub fn new(
        program: &'p Program<'p>,
        host: &'p mut dyn Host,
        limits: Limits,
        observe: Observe,
    ) -> Result<Self> {
        if program.has_waves() {
            return Err(Cause::Unknown.because("the code of a wave runs only in a work-group"));
        }
        let memory = Memory::new(program.convention.pointer_bits, limits.memory, STACK_BYTES)?;
        let (stack_pointer, symbols, code, calls, frames, watches) = Default::default();
        let routines = program.module.functions.iter().map(|_| None).collect();
        let mut run = Interpreter {
            program,
            host,
            limits,
            observe,
            slots: Slots::new(),
            stack_pointer,
            memory,
            symbols,
            code,
            routines,
            calls,
            frames,
            watches,
            at: 0,
            steps: 0,
            jumps: 0,
        };
        let thread_pointer = run.linker().address(0, Label::ThreadPointer)?;
        if let Some(name) = program.convention.thread_pointer {
            let slot = run.named(name);
            run.slots[slot] = Slot::defined(thread_pointer);
        }
        run.stack_pointer = run.named(program.convention.stack_pointer);
        run.reset_stack();
        Ok(run)
    }

    /// It leaves room for the arguments of the first call.
    fn reset_stack(&mut self) {
        self.slots[self.stack_pointer] = Slot::defined(self.memory.stack().end - (64 << 10));
    }

    pub(crate) fn linker(&mut self) -> Linker<'_> {
        Linker { program: self.program, symbols: &mut self.symbols, memory: &mut self.memory }
    }

    /// The first slot of a register that the calling convention names.
    pub(crate) fn named(&mut self, name: &str) -> SlotId {
        let first = self.program.geometry.named(name).and_then(|it| it.fields().next());
        first.map_or(self.slots.temporary(0), |field| self.slots.cell(field.word))
    }

    fn place(&self, name: &str) -> std::result::Result<Place, UsageError> {
        self.program
            .geometry
            .named(name)
            .ok_or_else(|| UsageError(format!("there is no register ${name} to hold a value")))
    }

    /// What the physical register `name` holds.
    pub fn register(&mut self, name: &str) -> std::result::Result<Contents, UsageError> {
        let place = self.place(name)?;
        let slots = self.slots.of(&place);
        Ok(self.slots.contents(&place, &slots))
    }

    /// Sets the physical register `name`. Bits that `contents` lacks become undefined.
    pub fn set_register(
        &mut self,
        name: &str,
        contents: &Contents,
    ) -> std::result::Result<(), UsageError> {
        self.place(name).map(|place| self.slots.set(&place, contents))
    }

    /// Makes an object that holds `bytes`, and gives its address. `name` is for messages.
    pub fn add_buffer(&mut self, bytes: &[u8], name: String) -> Result<u64> {
        let object = self.memory.allocate(Kind::Buffer, bytes.len() as u64, name)?;
        self.memory.initialize(object, bytes);
        Ok(self.memory.base(object))
    }

    /// The same for an array of pointers.
    pub fn add_pointers(&mut self, addresses: &[u64], name: String) -> Result<u64> {
        let size = self.program.convention.pointer_bits as usize / 8;
        self.add_buffer(
            &Vec::from_iter(
                addresses.iter().flat_map(|it| it.to_le_bytes().into_iter().take(size)),
            ),
            name,
        )
    }

    /// Changes memory.
    pub fn write_memory(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.memory.write(address, bytes, 0)
    }

    /// Some bytes of memory, and which of their bits are defined.
    pub fn read_memory(&mut self, address: u64, bytes: u64) -> Result<(&[u8], &[u8])> {
        self.memory.read(address, bytes, 0)
    }

    /// Some bytes of memory, which are an output and so must be defined. `what` names them.
    pub fn output(&mut self, address: u64, bytes: u64, what: &str) -> Result<&[u8]> {
        let (bytes, defined) = self.memory.read(address, bytes, 0)?;
        match defined.iter().position(|&bits| bits != 0xff) {
            Some(offset) => Err(undefined(&format!("byte {offset} of {what}"))),
            None => Ok(bytes),
        }
    }

    /// How many instructions have run.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The function that is running.
    pub(crate) fn current(&self) -> usize {
        self.frames.last().map_or(0, |frame| frame.function)
    }

    pub(crate) fn location(&self, function: usize, at: usize) -> Location {
        let inst: Option<Inst> = self.code.insts.get(at).copied().flatten();
        Location { function, inst }
    }

    /// The functions in `@llvm.global_ctors` or `@llvm.global_dtors`, by their priorities.
    fn listed_functions(&mut self, list: &str) -> Result<Vec<usize>> {
        let ir = self.program.module.ir.as_ref();
        let Some(GlobalContents::Defined(image)) =
            ir.and_then(|ir| ir.global_contents(list, self.limits.memory))
        else {
            return Ok(Vec::new());
        };
        // Each row has a priority, a function and a key, a pointer's width apart.
        let (size, mut rows) = (u64::from(self.program.convention.pointer_bits / 8), Vec::new());
        for (offset, _, value) in image.relocations.iter().filter(|it| it.0 % (3 * size) == size) {
            let function = if let IrValue::Global(name) = value {
                self.program.function(&name.decoded())
            } else {
                None
            };
            let function = function.ok_or_else(|| {
                Cause::Unknown.because(format!("a function of @{list} is not in the file"))
            })?;
            let priority = image.bytes.iter().skip((offset - size) as usize).take(4).rev();
            rows.push((priority.fold(0, |all, &byte| all << 8 | u32::from(byte)), function));
        }
        rows.sort_by_key(|row| row.0);
        Ok(rows.into_iter().map(|row| row.1).collect())
    }

    /// As [`Self::run`]. Round `main`, it also runs the module's constructors and destructors.
    pub fn run_program(&mut self, function: usize) -> Result<Ending> {
        if self.program.function("main") != Some(function) {
            return self.run(function);
        }
        let constructors = self.listed_functions("llvm.global_ctors")?;
        let ending = match self.run_aside(constructors)? {
            Some(ending) => ending,
            None => self.run(function)?,
        };
        let destructors = self.listed_functions("llvm.global_dtors")?.into_iter().rev().collect();
        Ok(self.run_aside(destructors)?.unwrap_or(ending))
    }

    /// Runs `functions` until one calls `exit`, and leaves the registers as they are.
    fn run_aside(&mut self, functions: Vec<usize>) -> Result<Option<Ending>> {
        let registers =
            Vec::from_iter(self.slots.physical.iter().map(|it| (it.1, self.slots[it.1])));
        for function in functions {
            if let ending @ Ending::Exited(_) = self.run(function)? {
                return Ok(Some(ending));
            }
        }
        registers.into_iter().for_each(|(slot, value)| self.slots[slot] = value);
        Ok(None)
    }

    /// Calls the function with this index, with the registers and the stack as they are.
    pub fn run(&mut self, function: usize) -> Result<Ending> {
        self.at = usize::MAX;
        let ending = self.start(function).and_then(|next| match next {
            Next::At(start) => {
                self.at = start;
                self.execute()
            }
            Next::End(ending) => Ok(ending),
        });
        let ending = ending.map_err(|mut stop| {
            stop.stack = self.backtrace();
            stop
        });
        self.unwind();
        self.reset_stack();
        ending
    }
}
