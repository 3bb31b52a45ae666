//! How two accesses can relate, and what their address operands show.

use mirlathe_ir::{OperandKind, StackObject};

use crate::program::Operation;
use crate::shape::Arg;
use crate::terms::{Applied, Terms};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Relation {
    Apart,
    Unknown,
    /// They overlap for some inputs of the function.
    Possible,
    /// Both are volatile or atomic.
    Ordered,
    Overlapping,
}

/// Whether the addresses of two accesses differ only by a constant.
pub(super) fn same_base(terms: &Terms, pair: [&Applied; 2], ops: [&Operation; 2]) -> bool {
    let same = |(x, y): (&Arg, &Arg)| match (x, y) {
        (&Arg::Input(x), &Arg::Input(y)) => {
            let pairs = pair[0].inputs[x].zip(&pair[1].inputs[y]);
            pairs.iter().all(|&[x, y]| {
                x == y || terms.number(x).is_some() && terms.number(x) == terms.number(y)
            })
        }
        _ => x == y && matches!(x, Arg::Fixed(_)),
    };
    let [Some(a), Some(b)] = ops.map(|op| op.extent.as_ref()) else { return false };
    a.args.len() == b.args.len() && a.args.iter().zip(&b.args).all(same)
}

/// The stack object that the address of `op` starts from, by its common number.
pub(crate) fn base_object(op: &Operation) -> Option<StackObject> {
    match op.extent.as_ref()?.args.first()? {
        Arg::Fixed(base) if let OperandKind::Stack(object) = base.kind => Some(object),
        _ => None,
    }
}
