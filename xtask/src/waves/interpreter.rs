//! Runs one wave of a kernel, from MIR with virtual registers.
//!
//! It knows masks, branches, the five pseudos, PHIs and edge code; `instructions` has the rest. It
//! shares no knowledge of opcodes with the passes or the checker. An undefined value is junk, and an
//! unknown opcode an error.

use anyhow::{Context, Result, bail, ensure};
use mirlathe_ir::{Block, EdgeCode, Function, Inst, InstData};
use mirlathe_targets::Subtarget;

use super::registers::{Registers, in_lane, physical, scalar};

/// Where the kernel's arguments are, and where its memory is. Offsets carry into the high word.
const ARGUMENTS: u64 = 0x1_0000_0000;
const MEMORY: u64 = 0x2_ffff_ff80;

const MOST_BLOCKS: usize = 100_000;

pub(super) struct Wave<'a> {
    function: &'a Function,
    subtarget: &'a Subtarget,
    edges: EdgeCode,
    pub(super) registers: Registers<'a>,
    arguments: [u32; 4],
    memory: Vec<u32>,
    /// The mask from before the top of the block let an else's lanes in.
    before_else: u64,
}

/// What follows an instruction.
enum Next {
    Inst,
    Block(Block),
    End,
}

/// The memory after `function` has run on it with the lanes of `active`.
pub(super) fn run(
    function: &Function,
    subtarget: &Subtarget,
    active: u64,
    uniform: [u32; 2],
    memory: &[u32],
) -> Result<Vec<u32>> {
    let table = subtarget.table().context("the target has no table")?;
    let mut registers = Registers::new(function, table, super::lanes(subtarget));
    registers.set_exec(active);
    registers.set(&physical("vgpr0"), &[std::array::from_fn(|lane| lane as u32)]);
    let pointer = function.info().target_text("argumentInfo.kernargSegmentPtr.reg");
    let pointer = pointer.context("the kernel takes no arguments")?;
    registers.set_named(pointer.trim_start_matches('$'), ARGUMENTS);
    let mut wave = Wave {
        function,
        subtarget,
        edges: EdgeCode::new(function, subtarget),
        registers,
        arguments: [MEMORY as u32, (MEMORY >> 32) as u32, uniform[0], uniform[1]],
        memory: memory.to_vec(),
        before_else: 0,
    };
    let mut block = function.layout().entry().context("the kernel is empty")?;
    for _ in 0..MOST_BLOCKS {
        let Some(next) = wave.block(block)? else { return Ok(wave.memory) };
        wave.hand_over(block, next, false)?;
        block = next;
    }
    bail!("the kernel does not end")
}

impl Wave<'_> {
    /// The word at `address`.
    pub(super) fn word(&mut self, address: u64) -> Result<&mut u32> {
        let (base, words) = match address < MEMORY {
            true => (ARGUMENTS, &mut self.arguments[..]),
            false => (MEMORY, &mut self.memory[..]),
        };
        let word = words.get_mut((address.wrapping_sub(base) / 4) as usize);
        word.filter(|_| address.is_multiple_of(4))
            .with_context(|| format!("no word is at {address:#x}"))
    }

    fn mask(&self, data: &InstData, index: usize) -> Result<u64> {
        let operand = data.operands.get(index).context("an operand is missing")?;
        Ok(in_lane(&self.registers.read(operand)?, 0) & self.registers.all_lanes())
    }

    fn block(&mut self, block: Block) -> Result<Option<Block>> {
        let function = self.function;
        self.take_inputs(block, false)?;
        for data in function.layout().insts(block).map(|inst| &function[inst]) {
            let waiting = match data.opcode.as_str() {
                "SI_END_CF" => self.mask(data, 0)?,
                "SI_ELSE" => self.mask(data, 1)?,
                _ => continue,
            };
            self.before_else = self.registers.exec();
            self.registers.set_exec(self.before_else | waiting);
        }
        self.take_inputs(block, true)?;
        let terminator = function.first_terminator(block, self.subtarget);
        for inst in function.layout().insts(block).filter(|&inst| !function[inst].is_phi()) {
            if Some(inst) == terminator {
                self.hand_over_lanes(block)?;
            }
            let data = &function[inst];
            match self.step(data).with_context(|| format!("at `{}`", function.show_inst(data)))? {
                Next::Inst => {}
                Next::Block(next) => return Ok(Some(next)),
                Next::End => return Ok(None),
            }
        }
        if terminator.is_none() {
            self.hand_over_lanes(block)?;
        }
        function.layout().next_block(block).map(Some).context("the kernel runs off its end")
    }

    /// The active lanes leave their inputs for the PHIs of all successors, whichever the wave takes.
    fn hand_over_lanes(&mut self, block: Block) -> Result<()> {
        if self.edges.edge(block).is_none() {
            for next in self.function.successors(block, self.subtarget) {
                let (from, to) =
                    self.edges.edge(next).map_or((block, next), |edge| (next, edge.to));
                self.hand_over(from, to, true)?;
            }
        }
        Ok(())
    }

    fn result_of(&self, phi: Inst) -> Result<super::registers::Location> {
        self.registers.locate(self.function[phi].reg(0).context("a PHI has no result")?)
    }

    fn hand_over(&mut self, from: Block, to: Block, per_lane: bool) -> Result<()> {
        let function = self.function;
        for phi in function.phis(to) {
            let result = self.result_of(phi)?;
            if result.per_lane == per_lane {
                let input = function[phi].phi_inputs().find(|&(_, block)| block == from);
                let (index, _) = input.context("a PHI lacks an input")?;
                let words = self.registers.read(&function[phi].operands[index])?;
                self.registers.set(&result.for_input(phi), &words);
            }
        }
        Ok(())
    }

    fn take_inputs(&mut self, block: Block, per_lane: bool) -> Result<()> {
        for phi in self.function.phis(block) {
            let result = self.result_of(phi)?;
            if result.per_lane == per_lane {
                self.registers.set(&result, &self.registers.get(&result.for_input(phi)));
            }
        }
        Ok(())
    }

    fn step(&mut self, data: &InstData) -> Result<Next> {
        let exec = self.registers.exec();
        let is_taken = match data.opcode.as_str() {
            "S_ENDPGM" => return Ok(Next::End),
            "S_BRANCH" => true,
            "S_CBRANCH_EXECZ" => exec == 0,
            "S_CBRANCH_EXECNZ" => exec != 0,
            "S_CBRANCH_SCC0" => self.registers.named("scc") == 0,
            "S_CBRANCH_SCC1" => self.registers.named("scc") != 0,
            "S_CBRANCH_VCCZ" => self.registers.named("vcc") & self.registers.all_lanes() == 0,
            "S_CBRANCH_VCCNZ" => self.registers.named("vcc") & self.registers.all_lanes() != 0,
            "SI_IF" => self.keep(data, exec & self.mask(data, 1)?)?,
            "SI_ELSE" => self.keep(data, exec & !self.before_else)?,
            "SI_LOOP" => {
                self.registers.set_exec(exec & !self.mask(data, 0)?);
                self.registers.exec() != 0
            }
            "SI_IF_BREAK" => {
                let left = exec & self.mask(data, 1)? | self.mask(data, 2)?;
                self.registers.write(&data.operands[0], &scalar(left))?;
                false
            }
            "SI_END_CF" => false,
            _ => self.compute(data).map(|()| false)?,
        };
        let target = data.blocks().next().filter(|_| is_taken);
        ensure!(target.is_some() == is_taken, "a branch has no target");
        Ok(target.map_or(Next::Inst, Next::Block))
    }

    /// Goes on with the lanes of `kept`, and gives the others as the result. Says if none is left.
    fn keep(&mut self, data: &InstData, kept: u64) -> Result<bool> {
        self.registers.write(&data.operands[0], &scalar(self.registers.exec() & !kept))?;
        self.registers.set_exec(kept);
        Ok(kept == 0)
    }
}
