//! Basic blocks: their labels, successors and live-in registers.

use crate::{Block, IrName, Symbol};

/// The probability of an edge that is always taken.
pub const CERTAIN: u32 = 1 << 31;

/// A block's label and header. Its instructions are in the [`Layout`](crate::Layout).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlockData {
    /// The `N` of `bb.N`.
    pub number: u32,
    /// The name of the IR block, as in `bb.N.name`.
    pub name: Option<Symbol>,
    /// What stands in parentheses after the name.
    pub attributes: Vec<BlockAttribute>,
    /// See [`Function::successors`](crate::Function::successors) for the blocks themselves.
    pub successors: Successors,
    /// The physical registers that hold a value at the top.
    pub live_ins: Vec<LiveIn>,
}

/// An attribute in a block's label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BlockAttribute {
    /// `%ir-block.N`
    IrBlock(IrName),
    /// `address-taken`, as LLVM 14 and 15 write it.
    AddressTaken,
    /// `machine-block-address-taken`
    MachineAddressTaken,
    /// `ir-block-address-taken %ir-block.N`
    IrAddressTaken(IrName),
    /// `landing-pad`
    LandingPad,
    /// `inlineasm-br-indirect-target`
    AsmGotoTarget,
    /// `ehfunclet-entry`
    FuncletEntry,
    /// `align N`
    Align(u64),
    /// `call-frame-size N`
    CallFrameSize(u64),
    /// Any other, such as `bbsections Cold`, as written.
    Other(Symbol),
}

/// The attributes that are one word.
pub(crate) const BLOCK_ATTRIBUTE_WORDS: [(&str, BlockAttribute); 5] = [
    ("address-taken", BlockAttribute::AddressTaken),
    ("machine-block-address-taken", BlockAttribute::MachineAddressTaken),
    ("landing-pad", BlockAttribute::LandingPad),
    ("inlineasm-br-indirect-target", BlockAttribute::AsmGotoTarget),
    ("ehfunclet-entry", BlockAttribute::FuncletEntry),
];

/// How a block gives its successors.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Successors {
    /// No `successors:` line: they follow from the branches and the fall-through.
    #[default]
    Implied,
    /// A `successors:` line.
    Written(Vec<Successor>),
}

impl Successors {
    /// One successor, always taken.
    pub fn only(block: Block) -> Successors {
        Successors::Written(vec![Successor { block, probability: Some(CERTAIN) }])
    }

    /// Makes `list` the written successors.
    pub(crate) fn write(&mut self, list: Vec<Successor>) -> &mut Vec<Successor> {
        *self = Successors::Written(list);
        let Successors::Written(list) = self else { unreachable!("just written") };
        list
    }
}

/// An entry of a `successors:` line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Successor {
    /// The block.
    pub block: Block,
    /// The edge's weight. llc scales a block's weights to sum to [`CERTAIN`].
    pub probability: Option<u32>,
}

impl Successor {
    /// Scales the weights that are written so that they sum to [`CERTAIN`].
    pub(crate) fn scale(list: &mut [Successor]) {
        let total: u64 = list.iter().filter_map(|entry| entry.probability).map(u64::from).sum();
        let count = list.len() as u64;
        for weight in list.iter_mut().filter_map(|entry| entry.probability.as_mut()) {
            let share = (u64::from(*weight) * u64::from(CERTAIN) + total / 2).checked_div(total);
            *weight = share.unwrap_or(u64::from(CERTAIN) / count) as u32;
        }
    }
}

/// An entry of a block's `liveins:` line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LiveIn {
    /// The physical register.
    pub reg: Symbol,
    /// The live lanes; all if `None`.
    pub lanes: Option<u64>,
}

impl BlockData {
    /// Whether exceptions enter here.
    pub fn is_landing_pad(&self) -> bool {
        self.attributes.contains(&BlockAttribute::LandingPad)
    }

    /// Whether control can arrive by other means than a branch that names the block.
    pub fn has_hidden_entry(&self) -> bool {
        use BlockAttribute::*;
        self.attributes.iter().any(|attribute| match attribute {
            AddressTaken | MachineAddressTaken | IrAddressTaken(_) => true,
            LandingPad | AsmGotoTarget | FuncletEntry => true,
            IrBlock(_) | Align(_) | CallFrameSize(_) | Other(_) => false,
        })
    }
}
