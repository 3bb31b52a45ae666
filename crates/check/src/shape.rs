//! What an instruction is apart from its registers.

use mirlathe_ir::{Annotation, Operand, Symbol};

/// The index of a [`Shape`].
pub(crate) type ShapeId = usize;

/// Instructions of one shape compute the same from the same inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub(crate) opcode: Symbol,
    /// The explicit operands.
    pub(crate) args: Vec<Arg>,
    /// The implicit inputs, each with its register's name if that is physical.
    pub(crate) implicit: Vec<(usize, Option<Symbol>)>,
    /// All else that it depends on, such as its annotations and the types of its registers.
    pub(crate) notes: Vec<Annotation>,
    /// Two arguments that can change places, though the tables do not say so.
    pub(crate) symmetric: Option<[usize; 2]>,
    /// Whether the commutes that the tables list for its opcode hold for it.
    pub(crate) commutes: bool,
    /// Whether the folds do.
    pub(crate) folds: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Arg {
    Input(usize),
    Output(usize),
    /// A spill slot or a loaded value, in the place of an address.
    Memory {
        input: Option<usize>,
        output: Option<usize>,
    },
    /// In the form that both sides give it.
    Fixed(Operand),
}
