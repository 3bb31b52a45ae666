//! A whole function, lifted strictly, with what it hands to its caller and its callees. It is what a
//! function does when nothing else of the program is known.

mod interface;
mod statement;
mod waves;

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{Block, BlockAttribute, FrameState, Function, Inst, IrModule, IrName};

pub use self::interface::Extension;
pub use self::statement::{Boundary, Role, Statement};
use super::{Convention, Geometry, Lifter, Transfer};
use crate::Machine;

/// The code of a block.
#[derive(Clone, Default)]
pub struct Listed {
    /// One for each packet, but for PHIs and debug instructions.
    pub statements: Vec<Statement>,
    /// Its successors, each once, with what their PHIs do on the way.
    pub successors: Vec<(Block, Option<Transfer>)>,
    /// The successor that it runs into.
    pub next: Option<Block>,
}

/// The code of a function.
pub struct Listing<'a> {
    /// What made it.
    pub lifter: Lifter<'a>,
    /// The IR of its file.
    pub ir: Option<&'a IrModule>,
    /// Its blocks.
    pub blocks: SecondaryMap<Block, Listed>,
}

impl<'a> Listing<'a> {
    /// The length of scalable vectors in its geometry. It is more than that of the fixed ones, so that
    /// a write to one of those shows.
    pub const VECTOR_BITS: u32 = 256;

    /// Lifts `function`, whose frame is in `state`. The error has the instruction that is in the way.
    pub fn new(
        machine: Machine<'a>,
        geometry: &'a Geometry,
        (function, ir): (&'a Function, Option<&'a IrModule>),
        state: Option<FrameState>,
    ) -> Result<Listing<'a>, Option<Inst>> {
        let mut lifter = Lifter::new(machine, geometry, function).ok_or(None)?;
        (lifter.is_strict, lifter.frame) = (true, state.unwrap_or(lifter.frame));
        let (layout, mut masks) = (function.layout(), Default::default());
        let mut blocks = SecondaryMap::<Block, Listed>::new();
        for block in layout.blocks() {
            let (mut insts, listed) = (layout.insts(block), &mut blocks[block]);
            while let Some(inst) = insts.next() {
                lifter.packet(inst).skip(1).for_each(|_| _ = insts.next());
                if !function[inst].is_phi()
                    && !lifter.packet(inst).all(|it| function[it].is_debug())
                {
                    listed.statements.push(Statement::new(&lifter, inst, &mut masks).ok_or(inst)?);
                }
            }
            let mut successors = function.successors(block, machine.subtarget);
            successors.sort_unstable();
            successors.dedup();
            listed.next = layout
                .next_block(block)
                .filter(|it| successors.contains(it) && !function[*it].is_landing_pad());
            for to in successors {
                let phi = function.phis(to).next();
                let transfer = phi.map(|_| lifter.lift_edge(block, to)).transpose();
                listed.successors.push((to, transfer.map_err(|_| phi)?));
            }
            if listed.successors.iter().any(|it| function[it.0].is_landing_pad()) {
                let call = thrower(function, block, listed).ok_or(layout.insts(block).next())?;
                listed.statements[call].may_land = true;
            }
        }
        let mut listing = Listing { lifter, ir, blocks };
        listing.add_lane_work()?;
        Ok(listing)
    }

    /// The function.
    pub fn function(&self) -> &'a Function {
        self.lifter.function
    }

    /// The name by which `blockaddress` knows `block`.
    pub fn ir_label(&self, block: Block) -> Option<IrName> {
        self.function()[block].attributes.iter().find_map(|it| match it {
            BlockAttribute::IrAddressTaken(name) => Some(name.canonical()),
            _ => None,
        })
    }

    /// The calling convention.
    pub fn convention(&self) -> &'static Convention {
        &self.lifter.rules.convention
    }

    /// All statements, in the order of the layout.
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.function().layout().blocks().flat_map(|block| &self.blocks[block].statements)
    }

    /// How far above the stack pointer at the entry the offsets of fixed, or of other, objects count from.
    pub fn frame_origin(&self, is_fixed: bool) -> i64 {
        let (function, convention) = (self.function(), self.convention());
        let makes_record =
            |name| function.layout().all_insts().any(|it| function[it].opcode == name);
        let is_lower = is_fixed || convention.frames.frame_record.is_some_and(makes_record);
        convention.pushed_bytes() as i64
            - i64::from(is_lower) * convention.frames.first_fixed_offset
    }
}

/// The call from which the landing pads of `block` are reached: the last in front of its last label.
/// `None` if there is none, or if inline asm may throw too.
fn thrower(function: &Function, block: Block, listed: &Listed) -> Option<usize> {
    listed.statements.iter().all(|it| !function[it.inst].is_inline_asm()).then_some(())?;
    let is_label = |it: &Statement| function[it.inst].opcode == "EH_LABEL";
    let labels = listed.statements.iter().filter(|it| is_label(it)).count();
    let end = listed
        .statements
        .iter()
        .rposition(is_label)
        .filter(|_| labels > usize::from(function[block].is_landing_pad()));
    listed.statements[..end.unwrap_or(listed.statements.len())]
        .iter()
        .rposition(|it| matches!(it.role, Role::Boundary(_)))
}
