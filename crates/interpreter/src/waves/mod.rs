//! Runs a function of a target with waves as one work-group.
//!
//! Each term of a transfer is computed once for the wave, or once for each lane. The waves take turns,
//! each up to its next barrier. In generic MIR each work-item is a wave of one lane.

mod calls;
mod code;
mod execute;
mod launch;
mod memory;
mod observe;
mod routine;

use mirlathe_ir::{Block, Inst, IrName};
use mirlathe_semantics::amdgpu::Kernel;
use mirlathe_semantics::values::Word;
use rustc_hash::FxHashMap;

use self::calls::Frame;
use self::code::{Layout, Register};
use self::memory::Segment;
use self::routine::Routine;
use crate::link::Symbols;
use crate::memory::{Kind, Memory};
use crate::slots::Slot;
use crate::stop::{Result, undefined};
use crate::{Contents, Host, Limits, Observe, Program};

/// One wave. Its registers are undefined where `cells` ends.
#[derive(Default)]
struct Wave {
    number: u32,
    cells: Vec<Slot>,
    /// The memory of each lane.
    private: Vec<Segment>,
    /// Empty once it has ended.
    frames: Vec<Frame>,
    /// The instruction that returned from the first function.
    returned_by: Option<(usize, Inst)>,
}

/// What a run was started with.
#[derive(Default)]
struct Launch {
    function: usize,
    threads: u32,
    /// The addresses of the arguments, the hidden arguments and the packet.
    addresses: [u64; 3],
    /// The part of the hidden arguments whose values only a real runtime has.
    unknown: std::ops::Range<u64>,
    /// What each lane finds in these registers.
    registers: Vec<(String, Contents)>,
}

/// Runs a kernel, or another function, on the work-items of one work-group.
pub struct WorkGroup<'p> {
    program: &'p Program<'p>,
    host: &'p mut dyn Host,
    limits: Limits,
    observe: Observe,
    kernel: Kernel,
    /// The lanes that a wave has here.
    lanes: usize,
    launch: Launch,
    memory: Memory,
    shared: Segment,
    /// The offsets of the variables in it that the run has placed.
    placed: FxHashMap<IrName, u64>,
    symbols: Symbols,
    cells: Layout<Word>,
    /// The words of the mask of active lanes.
    mask: Vec<Register>,
    routines: FxHashMap<usize, Routine<'p>>,
    /// The values of the terms of the running instruction.
    values: Vec<mirlathe_semantics::values::Bits>,
    steps: u64,
    /// Steps and jumps, each once for every lane.
    work: u64,
    hits: FxHashMap<(usize, Block, Option<Inst>), u64>,
}

impl<'p> WorkGroup<'p> {
    /// It is to run `function`, of a program that [has waves](Program::has_waves).
    pub fn new(
        program: &'p Program<'p>,
        function: usize,
        host: &'p mut dyn Host,
        limits: Limits,
        observe: Observe,
    ) -> Result<Self> {
        let lifter = program.lifter(function)?;
        let kernel = Kernel::new(&lifter);
        let mut group = WorkGroup {
            program,
            host,
            limits,
            observe,
            kernel,
            lanes: if lifter.is_generic() { 1 } else { kernel.lanes as usize },
            launch: Launch { function, ..Launch::default() },
            memory: Memory::new(64, limits.memory, 0)?,
            shared: Segment::default(),
            placed: FxHashMap::default(),
            symbols: Symbols::default(),
            cells: Layout::default(),
            mask: Vec::new(),
            routines: FxHashMap::default(),
            values: Vec::new(),
            steps: 0,
            work: 0,
            hits: FxHashMap::default(),
        };
        let mask = lifter
            .machine
            .waves()
            .and_then(|it| program.geometry.named(it.active_mask().as_phys()?.as_str()));
        for field in mask.unwrap_or_default().fields() {
            let register = group.register(function, field.word)?;
            group.mask.push(register);
        }
        Ok(group)
    }

    /// Makes an object in global memory that holds `bytes`, and gives its address.
    pub fn add_buffer(&mut self, bytes: &[u8], name: String) -> Result<u64> {
        let object = self.memory.allocate(Kind::Buffer, bytes.len() as u64, name)?;
        self.memory.initialize(object, bytes);
        Ok(self.memory.base(object))
    }

    /// Some bytes of global memory, which are an output and so must be defined. `what` names them.
    pub fn output(&mut self, address: u64, bytes: u64, what: &str) -> Result<&[u8]> {
        let (bytes, defined) = self.memory.read(address, bytes, 0)?;
        match defined.iter().position(|&bits| bits != 0xff) {
            Some(offset) => Err(undefined(&format!("byte {offset} of {what}"))),
            None => Ok(bytes),
        }
    }

    /// How many instructions the waves have run.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Runs all waves to their ends. If the function has a result, gives that of each work-item.
    pub fn run(&mut self) -> Result<Vec<(String, Contents)>> {
        self.shared = Segment::default();
        let count = self.launch.threads.div_ceil(self.lanes as u32);
        let mut waves = (0..count).map(|number| self.start(number)).collect::<Result<Vec<_>>>()?;
        while waves.iter().any(|wave| !wave.frames.is_empty()) {
            for wave in &mut waves {
                self.advance(wave).map_err(|mut stop| {
                    stop.stack = wave.backtrace();
                    stop
                })?;
            }
        }
        Ok(waves.iter().map(|wave| self.results(wave)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The work-item of a lane.
    fn item(&self, wave: &Wave, lane: usize) -> u32 {
        wave.number * self.lanes as u32 + lane as u32
    }

    /// The mask of active lanes.
    fn active(&self, wave: &Wave) -> Slot {
        self.mask.iter().rev().fold(Slot::default(), |all, &word| {
            let Slot { value, undefined } = wave.get(word, 0);
            Slot {
                value: all.value << 32 | value & 0xffff_ffff,
                undefined: all.undefined << 32 | undefined & 0xffff_ffff,
            }
        })
    }
}

impl Wave {
    fn get(&self, register: Register, lane: usize) -> Slot {
        let file = if register.is_virtual {
            self.frames.last().map_or(&[][..], |it| &it.registers)
        } else {
            &self.cells
        };
        file.get(register.slot(lane)).copied().unwrap_or(Slot::UNDEFINED)
    }

    /// The slots of `register`: one, or one for each lane.
    fn slots(&mut self, register: Register) -> &mut [Slot] {
        let file = match self.frames.last_mut() {
            Some(frame) if register.is_virtual => &mut frame.registers,
            _ => &mut self.cells,
        };
        let end = register.first + register.width;
        file.resize(file.len().max(end), Slot::UNDEFINED);
        &mut file[register.first..end]
    }
}
