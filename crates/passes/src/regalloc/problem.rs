//! What is to be allocated in one bank: values that take one cell each, and the steps that read and
//! write rows of them. Copies, sub-registers and physical registers are gone from it.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use mirlathe_ir::{Block, Inst, InstData, OperandRef, Place, VReg};
use mirlathe_targets::Class;
use smallvec::SmallVec;

use super::cells::{Cell, CellSet};
use super::file::Clobbers;
use super::geometry::View;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Value(u32);
entity_impl!(Value, "value");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Step(Block),
    Phi(Block),
    /// It is rematerialized for its one use, and is never live.
    Nowhere,
}

#[derive(Clone)]
pub(super) struct ValueData {
    pub(super) origin: Origin,
    /// The widest shape in which anything sees it.
    pub(super) shape: usize,
    /// Its place in [`Problem::recipes`], if it can be rematerialized.
    pub(super) recipe: Option<usize>,
    /// The first virtual register that has it.
    pub(super) name: Option<VReg>,
    /// The cell that the code would like it to have.
    pub(super) hint: Option<Cell>,
}

/// An instruction that makes a value from nothing, in operand 0.
pub(super) struct Recipe<'g> {
    pub(super) data: InstData,
    pub(super) view: &'g View,
    pub(super) is_cheap: bool,
    pub(super) writes_flags: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Use,
    Def,
    /// It is written before the uses are read.
    EarlyDef,
}

#[derive(Clone)]
pub(super) struct Operand<'g> {
    pub(super) role: Role,
    /// Its places in [`Problem::pieces`], one for each cell.
    pub(super) pieces: Range<usize>,
    /// The cells at which it may begin.
    pub(super) starts: CellSet,
    /// `None` for a physical register, which has one start and stays as it is written.
    pub(super) view: Option<&'g View>,
    /// Where it is written, if it is.
    pub(super) site: Option<OperandRef>,
    /// For a use, the place among the step's operands of the definition that takes its cells.
    pub(super) tie: Option<usize>,
}

impl Operand<'_> {
    pub(super) fn width(&self) -> usize {
        self.pieces.len()
    }

    pub(super) fn is_use(&self) -> bool {
        self.role == Role::Use
    }

    /// The cells of a physical register.
    pub(super) fn fixed(&self) -> Option<CellSet> {
        Some(CellSet::row(self.starts.first().filter(|_| self.view.is_none())?, self.width()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Plain,
    /// Its tie is only a wish: the target has a form without it.
    Untiable,
    /// It writes a part of a cell, and keeps the rest.
    Insertion,
    /// It has no instruction: it stands for what arrives in registers, or for a copy that must be made.
    Imaginary,
    /// All terminators of the block. Each block ends with one, though it may have none.
    Exit,
}

/// An instruction, as far as it concerns the bank.
pub(super) struct Step<'g> {
    pub(super) kind: Kind,
    pub(super) inst: Option<Inst>,
    /// Where the code goes that brings its operands into place.
    pub(super) place: Place,
    pub(super) operands: Vec<Operand<'g>>,
    /// For a call, its place in [`Problem::clobbers`].
    pub(super) clobbers: Option<usize>,
}

impl<'g> Step<'g> {
    pub(super) fn new(kind: Kind, inst: Option<Inst>, place: Place) -> Step<'g> {
        Step { kind, inst, place, operands: Vec::new(), clobbers: None }
    }

    pub(super) fn uses(&self) -> impl Iterator<Item = &Operand<'g>> + Clone {
        self.operands.iter().filter(|it| it.is_use())
    }

    pub(super) fn defs(&self) -> impl Iterator<Item = &Operand<'g>> + Clone {
        self.operands.iter().filter(|it| !it.is_use())
    }

    /// Whether the definition at `index` takes the cells of a use.
    pub(super) fn is_tied(&self, index: usize) -> bool {
        self.operands.iter().any(|it| it.tie == Some(index))
    }
}

#[derive(Clone)]
pub(super) struct Phi {
    pub(super) result: Value,
    /// One for each edge into the block; `None` where it is undefined.
    pub(super) inputs: SmallVec<[Option<Value>; 2]>,
}

/// What decides where values are at the top of a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Arrival {
    /// Nothing: each edge can take code.
    #[default]
    Free,
    /// They stay where they are on the edge with this place, which is closed or the only one.
    Inherited(usize),
    /// They are all in memory, since closed edges could not agree on anything else.
    InMemory,
}

#[derive(Clone, Default)]
pub(super) struct BlockData {
    /// Its places in [`Problem::steps`].
    pub(super) steps: Range<usize>,
    /// In the order of their results.
    pub(super) phis: Vec<Phi>,
    pub(super) arrival: Arrival,
    /// How many of its steps come before the call that may go to a landing pad.
    pub(super) throw: Option<usize>,
    pub(super) notes: Vec<Note>,
}

/// A debug instruction.
#[derive(Clone)]
pub(super) struct Note {
    pub(super) inst: Inst,
    /// How many steps of the block come before it.
    pub(super) position: usize,
    /// Its operands in this bank.
    pub(super) operands: SmallVec<[NoteOperand; 1]>,
}

#[derive(Clone)]
pub(super) struct NoteOperand {
    pub(super) index: usize,
    pub(super) values: SmallVec<[Value; 2]>,
    pub(super) class: Class,
}

#[derive(Default)]
pub(super) struct Problem<'g> {
    pub(super) values: PrimaryMap<Value, ValueData>,
    pub(super) recipes: Vec<Recipe<'g>>,
    /// What each cell of each operand holds; `None` where it is undefined.
    pub(super) pieces: Vec<Option<Value>>,
    /// Those of all blocks, in the graph's order.
    pub(super) steps: Vec<Step<'g>>,
    pub(super) blocks: SecondaryMap<Block, BlockData>,
    pub(super) clobbers: Vec<Clobbers>,
    /// The PHIs that debug instructions refer to, each with its block and its only value.
    pub(super) numbered_phis: Vec<(Inst, Block, Value)>,
}

impl<'g> Problem<'g> {
    pub(super) fn new_value(&mut self, origin: Origin, shape: usize) -> Value {
        self.values.push(ValueData { origin, shape, recipe: None, name: None, hint: None })
    }

    /// A value like `value` that is made where it is used, if that costs no more than a copy.
    pub(super) fn afresh(&mut self, value: Value) -> Value {
        match self.recipe(value) {
            Some(Recipe { is_cheap: true, .. }) => self
                .values
                .push(ValueData { origin: Origin::Nowhere, ..self.values[value].clone() }),
            _ => value,
        }
    }

    /// Changes each value that is read.
    pub(super) fn rename(&mut self, mut new: impl FnMut(Value) -> Value) {
        let in_blocks = self.blocks.values_mut().flat_map(|block| {
            let noted = block
                .notes
                .iter_mut()
                .flat_map(|it| &mut it.operands)
                .flat_map(|it| &mut it.values);
            block.phis.iter_mut().flat_map(|it| it.inputs.iter_mut().flatten()).chain(noted)
        });
        let all = self
            .pieces
            .iter_mut()
            .flatten()
            .chain(in_blocks)
            .chain(self.numbered_phis.iter_mut().map(|it| &mut it.2));
        all.for_each(|value| *value = new(*value));
    }

    pub(super) fn new_pieces(&mut self, values: &[Option<Value>]) -> Range<usize> {
        self.pieces.extend_from_slice(values);
        self.pieces.len() - values.len()..self.pieces.len()
    }

    /// The defined pieces of `operand`, each with its value.
    pub(super) fn values_of(
        &self,
        operand: &Operand,
    ) -> impl Iterator<Item = (usize, Value)> + use<'_, 'g> {
        operand.pieces.clone().filter_map(|piece| Some((piece, self.pieces[piece]?)))
    }

    pub(super) fn read_by(&self, step: &Step) -> impl Iterator<Item = (usize, Value)> {
        step.uses().flat_map(|it| self.values_of(it))
    }

    pub(super) fn written_by(&self, step: &Step) -> impl Iterator<Item = (usize, Value)> {
        step.defs().flat_map(|it| self.values_of(it))
    }

    pub(super) fn recipe(&self, value: Value) -> Option<&Recipe<'g>> {
        self.values[value].recipe.map(|index| &self.recipes[index])
    }

    pub(super) fn phi(&self, block: Block, value: Value) -> Option<&Phi> {
        let phis = Some(&self.blocks[block].phis)
            .filter(|_| self.values[value].origin == Origin::Phi(block))?;
        phis.get(phis.binary_search_by_key(&value, |phi| phi.result).ok()?)
    }

    /// What `value`, at the top of `block`, is on the edge `nth` into it.
    pub(super) fn before_edge(&self, block: Block, nth: usize, value: Value) -> Option<Value> {
        self.phi(block, value).map_or(Some(value), |phi| phi.inputs[nth])
    }

    /// The cells in which `step` destroys `value`, though it does not name them.
    pub(super) fn clobbered(&self, step: &Step, value: Value) -> CellSet {
        step.clobbers.map_or(CellSet::NONE, |index| self.clobbers[index][self.values[value].shape])
    }
}
