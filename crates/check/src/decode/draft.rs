//! An operation that is being made.

use mirlathe_ir::{Annotation, OperandKind, Symbol};

use super::location::Location;
use crate::program::{Input, Output, Place, Sources};
use crate::shape::Shape;

/// The definitions of an operation, whose surroundings are yet to be written, by their operands.
pub(super) type Writes = Vec<(usize, Location)>;

pub(super) struct Draft {
    pub(super) shape: Shape,
    pub(super) inputs: Vec<Input>,
    pub(super) outputs: Vec<(Output, Place)>,
    pub(super) writes: Writes,
    /// The places of the explicit register operands.
    pub(super) explicit: Vec<Place>,
}

impl Draft {
    pub(super) fn new(opcode: Symbol) -> Draft {
        let shape = Shape {
            opcode,
            args: Vec::new(),
            implicit: Vec::new(),
            notes: Vec::new(),
            symmetric: None,
            commutes: false,
            folds: false,
        };
        Draft {
            shape,
            inputs: Vec::new(),
            outputs: Vec::new(),
            writes: Vec::new(),
            explicit: Vec::new(),
        }
    }

    pub(super) fn input(&mut self, from: Sources, operand: Option<usize>, per_lane: bool) -> usize {
        self.inputs.push(Input {
            from,
            operand,
            memory_bits: None,
            per_lane,
            partial: None,
            may_be_idle: false,
        });
        self.inputs.len() - 1
    }

    pub(super) fn output(&mut self, place: Place) -> usize {
        let nth =
            self.outputs.iter().filter(|(output, _)| matches!(output, Output::Nth(_))).count();
        self.outputs.push((Output::Nth(nth), place));
        nth
    }

    pub(super) fn note(&mut self, key: &str, value: impl Into<Symbol>) {
        self.shape
            .notes
            .push(Annotation { key: key.into(), value: OperandKind::Other(value.into()) });
    }
}
