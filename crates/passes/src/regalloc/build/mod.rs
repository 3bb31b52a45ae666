//! Reads a function into one [`Problem`] for each bank.
//!
//! A register is a list of values, one for each cell. A copy inside a bank, a `REG_SEQUENCE` and
//! their like only make new lists, and their instructions go. A physical register holds a list too,
//! from its write to the end of the block, so that only the instruction which needs a fixed register
//! says so.

mod copies;
mod instructions;
mod phis;
mod registers;

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{
    Block, Function, FunctionInfo, Inst, OperandKind, Place, Reg, RegFlags, RegOperand, Symbol,
    VReg,
};
use mirlathe_semantics::Machine;
use mirlathe_targets::{Opcode, PhysReg, Properties};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::registers::{Binding, Register};
use super::failure::{Result, unsupported};
use super::file::RegisterFile;
use super::geometry::{Geometry, View};
use super::graph::Graph;
use super::problem::{Kind, Note, NoteOperand, Problem, Role, Step, Value};

type Values = SmallVec<[Option<Value>; 4]>;

struct Builder<'a, 'g> {
    function: &'a mut Function,
    info: &'a FunctionInfo,
    machine: &'a Machine<'a>,
    geometry: &'g Geometry,
    files: &'a [RegisterFile<'g>],
    graph: &'a Graph,
    problems: Vec<Problem<'g>>,
    block: Block,
    /// The steps of the current instruction, or of the terminators, in each bank.
    open: Vec<Option<Step<'g>>>,
    vregs: SecondaryMap<VReg, Option<Values>>,
    /// What each cell of each bank was given as a physical register.
    bindings: Vec<Vec<Option<Binding>>>,
    /// The values that are copies of a reserved register, with the epoch for which they are, unless
    /// the register is constant.
    stand_ins: FxHashMap<(usize, Value), (PhysReg, Option<u32>)>,
    /// It changes with each block, and whenever the stack pointer may.
    epoch: u32,
    /// The stack pointer in all its sizes.
    stack_pointers: Vec<Symbol>,
    /// The instructions that have no more work to do.
    spent: Vec<Inst>,
    opcodes: FxHashMap<Symbol, Opcode>,
    views: FxHashMap<(Symbol, Option<Symbol>), (&'g View, usize)>,
    physical: FxHashMap<Symbol, Option<Register<'g>>>,
    masks: Vec<OperandKind>,
}

/// The problems of `function`, and the instructions that are to be removed from it in the end.
pub(super) fn build<'g>(
    function: &mut Function,
    info: &FunctionInfo,
    machine: &Machine,
    geometry: &'g Geometry,
    files: &[RegisterFile<'g>],
    graph: &Graph,
) -> Result<(Vec<Problem<'g>>, Vec<Inst>)> {
    let Some(block) = graph.order().next() else { return unsupported(None, "it has no code") };
    let table = geometry.table;
    let stack_pointers =
        machine.roles().stack_pointer.named(table).flat_map(|reg| table.aliases(reg));
    let mut builder = Builder {
        function,
        info,
        machine,
        geometry,
        files,
        graph,
        problems: files.iter().map(|_| Problem::default()).collect(),
        block,
        open: files.iter().map(|_| None).collect(),
        vregs: SecondaryMap::new(),
        bindings: geometry.cells.iter().map(|cells| vec![None; cells.len()]).collect(),
        stand_ins: FxHashMap::default(),
        epoch: 0,
        stack_pointers: stack_pointers.map(|reg| table.register_name(reg).into()).collect(),
        spent: Vec::new(),
        opcodes: FxHashMap::default(),
        views: FxHashMap::default(),
        physical: FxHashMap::default(),
        masks: Vec::new(),
    };
    graph.order().try_for_each(|block| builder.convert_foreign_inputs(block))?;
    graph.order().try_for_each(|block| builder.read_block(block))?;
    graph.order().try_for_each(|block| builder.read_phi_inputs(block))?;
    Ok((builder.problems, builder.spent))
}

impl<'g> Builder<'_, 'g> {
    fn read_block(&mut self, block: Block) -> Result {
        (self.block, self.epoch) = (block, self.epoch + 1);
        for problem in &mut self.problems {
            problem.blocks[block].steps.start = problem.steps.len();
        }
        self.read_live_ins()?;
        let terminator = match self.graph.exit(block, false) {
            Place::Before(first) => Some(first),
            _ => None,
        };
        let (mut next, mut is_leaving) = (self.function.layout().first_inst(block), false);
        while let Some(inst) = next {
            next = self.function.layout().next_inst(inst);
            is_leaving |= Some(inst) == terminator;
            self.read(inst, is_leaving)?;
            if !is_leaving {
                self.close_steps();
            }
        }
        let throws = self.graph.outgoing(block).iter().any(|edge| edge.is_unwinding);
        for (bank, problem) in self.problems.iter_mut().enumerate() {
            let own = &problem.steps[problem.blocks[block].steps.start..];
            problem.blocks[block].throw =
                own.iter().rposition(|it| it.clobbers.is_some()).filter(|_| throws);
            if throws && problem.blocks[block].throw.is_none() {
                return unsupported(
                    terminator,
                    "a landing pad is entered by something else than a call",
                );
            }
            let place = self.graph.exit(block, self.files[bank].bank.is_per_lane);
            let step =
                self.open[bank].take().unwrap_or_else(|| Step::new(Kind::Exit, terminator, place));
            if step.defs().next().is_some() {
                return unsupported(step.inst, "a terminator defines a register");
            }
            problem.steps.push(Step { kind: Kind::Exit, place, clobbers: None, ..step });
            problem.blocks[block].steps.end = problem.steps.len();
        }
        Ok(())
    }

    fn read(&mut self, inst: Inst, is_terminator: bool) -> Result {
        let data = &self.function[inst];
        if data.is_debug() {
            self.read_note(inst);
            return Ok(());
        } else if data.bundled {
            return unsupported(inst, "it has a bundle");
        } else if data.blocks().next().is_some()
            && data.operands.iter().any(|it| it.is_register_mask())
        {
            return unsupported(
                inst,
                "an edge destroys registers, as that of `__builtin_setjmp` does",
            );
        }
        let opcode = self.opcode(inst)?;
        let is_only_renaming =
            match opcode.is(Properties::TARGET_INDEPENDENT).then(|| opcode.name()) {
                Some("PHI") => self.read_phi(inst).map(|()| true)?,
                Some("COPY") => self.read_copy(inst)?,
                Some("IMPLICIT_DEF") => self.read_undefined(inst)?,
                Some(name @ ("REG_SEQUENCE" | "INSERT_SUBREG" | "SUBREG_TO_REG")) => {
                    self.read_assembly(inst, name).map(|()| true)?
                }
                None
                | Some(
                    "INLINEASM" | "INIT_UNDEF" | "FAKE_USE" | "ARITH_FENCE" | "LOAD_STACK_GUARD",
                ) => false,
                Some("INLINEASM_BR") => return unsupported(inst, "it has an `asm goto`"),
                Some(name) if self.function[inst].regs().any(|(_, it)| it.reg != Reg::None) => {
                    return unsupported(inst, format_args!("{name} is not supported"));
                }
                Some(_) => false,
            };
        if is_only_renaming {
            self.spent.push(inst);
            return Ok(());
        }
        self.read_instruction(inst, opcode, is_terminator)
    }

    fn opcode(&mut self, inst: Inst) -> Result<Opcode> {
        let data = &self.function[inst];
        if let Some(&opcode) = self.opcodes.get(&data.opcode) {
            return Ok(opcode);
        }
        let Some(opcode) = self.machine.subtarget.opcode(data) else {
            return unsupported(inst, format_args!("it is not known what {} does", data.opcode));
        };
        self.opcodes.insert(data.opcode, opcode);
        self.geometry
            .target
            .objection_to(opcode)
            .map_or(Ok(opcode), |reason| unsupported(inst, reason))
    }

    /// The step of `inst` in `bank`.
    fn step(&mut self, bank: usize, inst: Inst) -> &mut Step<'g> {
        self.open[bank]
            .get_or_insert_with(|| Step::new(Kind::Plain, Some(inst), Place::Before(inst)))
    }

    fn close_steps(&mut self) {
        for (step, problem) in
            self.open.iter_mut().zip(&mut self.problems).filter(|it| it.0.is_some())
        {
            problem.steps.extend(step.take());
        }
    }

    /// The arguments, or what the unwinder hands over, are defined by a step of their own.
    fn read_live_ins(&mut self) -> Result {
        let (block, first) = (self.block, self.function.layout().first_inst(self.block));
        let may_have_some =
            self.graph.incoming(block).len() == 0 || self.function[block].is_landing_pad();
        let mut arriving = Vec::new();
        for live_in in self.function[block].live_ins.clone() {
            let operand = RegOperand::new(Reg::Phys(live_in.reg), RegFlags::DEF);
            let Some(register) = self.resolve(first, &operand)? else { continue };
            if !may_have_some {
                return unsupported(first, format_args!("${} is live across blocks", live_in.reg));
            }
            self.open[register.bank]
                .get_or_insert_with(|| Step::new(Kind::Imaginary, None, Place::Start(block)));
            arriving.push(register);
        }
        arriving.into_iter().for_each(|register| self.define_fixed(register, Role::Def));
        self.close_steps();
        Ok(())
    }

    /// A debug instruction goes to every bank: it also ends what an earlier one said.
    fn read_note(&mut self, inst: Inst) {
        let block = self.block;
        for problem in &mut self.problems {
            let position = problem.steps.len() - problem.blocks[block].steps.start;
            problem.blocks[block].notes.push(Note { inst, position, operands: SmallVec::new() });
        }
        for index in 0..self.function[inst].operands.len() {
            let Some(&operand) = self.function[inst].reg(index) else { continue };
            let register = self.resolve(Some(inst), &operand);
            if matches!(register, Ok(None)) {
                continue;
            }
            if let Some(place) = self.function[inst].operands[index].as_reg_mut() {
                (place.reg, place.subreg) = (Reg::None, None);
            }
            let Ok(Some(register)) = register else { continue };
            let values = self.held_by(inst, &operand, &register).ok();
            let Some(values) =
                values.and_then(|all| all.into_iter().collect()).filter(|_| !register.is_high)
            else {
                continue;
            };
            let minimal =
                || self.geometry.table.minimal_class(self.machine.subtarget.physical(operand.reg)?);
            let class = register.view.map(|view| view.class).or_else(minimal);
            if let Some((class, note)) =
                class.zip(self.problems[register.bank].blocks[block].notes.last_mut())
            {
                note.operands.push(NoteOperand { index, values, class });
            }
        }
    }
}
