//! The register data-flow graph: SSA form laid over code that is no longer in it.
//!
//! Physical registers overlap, so the graph is built on [`Lane`]s, the parts of registers that the
//! function reads and writes together. Each [`Use`] reads one lane and is reached by exactly one
//! [`Def`]; an operand that spans several lanes has a use for each. Where paths join, a phi stands
//! for the definitions on them. A definition that may leave the old value in place, such as a
//! predicated one, has that value as an input.
//!
//! Phis are placed on the iterated dominance frontier, and links are made in one walk of the
//! dominator tree (Cytron et al., 1991), so time and size are linear in the function for each lane.
//! Unreachable code hangs from the same root as the entry block. A block that is entered from the
//! middle of another, as a landing pad is, has a phi for every lane with an input for each exit.
//!
//! A bundle is one statement that reads before it writes. An `undef` operand is no use. An
//! instruction that is not in the tables may read and write every lane. Virtual registers and
//! memory are not in the graph.

mod build;
mod dump;
mod reaching;

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use mirlathe_ir::{Block, Inst, OperandRef};
use mirlathe_semantics::Instructions;
use rustc_hash::FxHashSet;

pub use self::reaching::{Point, Reaching};
use crate::registers::{Lane, Lanes, WriteKind};

/// A definition of one lane.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Def(u32);
entity_impl!(Def, "d");

/// A use of one lane.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Use(u32);
entity_impl!(Use, "u");

/// Where a definition comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DefSite {
    /// The lane's value when the function, or a piece of unreachable code, is entered.
    Entry,
    /// A phi at the top of the block.
    Phi(Block),
    /// What the unwinder puts in the lane when it enters this landing pad.
    Unwinder(Block),
    /// An instruction, or the head of a bundle.
    Statement(Inst, WriteKind),
}

/// What makes a use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UseSite {
    /// An operand.
    Operand(OperandRef),
    /// An operand of a debug instruction.
    Debug(OperandRef),
    /// A statement that needs the lane without naming it: an opaque one, or a return, which needs
    /// the callee-saved registers once the frame is laid out.
    Implied(Inst),
    /// An input of this definition: of a phi, or the old value that a statement may keep.
    Input(Def),
}

/// What to put in the graph.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct GraphOptions {
    /// Keep phis that reach no use. A pass that adds uses needs them, to see where values change.
    pub keep_dead_phis: bool,
    /// Include reserved registers. Calls and inline asm may then change any of them.
    pub track_reserved: bool,
}

/// One step of the walk of the dominator tree.
#[derive(Clone, Copy, Debug)]
enum Step {
    At(Point),
    /// All that the last open block dominates is done.
    Leave,
}

#[derive(Clone, Debug, Default)]
struct Statement {
    defs: Range<u32>,
    uses: Range<u32>,
}

/// For each definition, a list of uses.
#[derive(Clone, Debug, Default)]
struct UseLists {
    starts: Vec<u32>,
    uses: Vec<Use>,
}

impl UseLists {
    fn new(defs: usize, pairs: impl Iterator<Item = (Def, Use)> + Clone) -> UseLists {
        let mut starts = vec![0u32; defs + 2];
        pairs.clone().for_each(|(def, _)| starts[def.index() + 2] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut uses = vec![Use(0); starts[defs + 1] as usize];
        for (def, used) in pairs {
            let next = &mut starts[def.index() + 1];
            uses[*next as usize] = used;
            *next += 1;
        }
        UseLists { starts, uses }
    }

    fn of(&self, def: Def) -> &[Use] {
        &self.uses[self.starts[def.index()] as usize..self.starts[def.index() + 1] as usize]
    }
}

/// The definitions and uses of a function's physical registers. An edit makes it stale.
#[derive(Clone, Debug)]
pub struct DataFlowGraph {
    lanes: Lanes,
    defs: PrimaryMap<Def, (Lane, DefSite)>,
    uses: PrimaryMap<Use, (Def, UseSite)>,
    /// The phis of each block, and then the unwinder's definitions.
    tops: SecondaryMap<Block, Range<u32>>,
    statements: SecondaryMap<Inst, Statement>,
    inputs: UseLists,
    reached: UseLists,
    /// The phis that were left out, by index.
    dead_phis: fixedbitset::FixedBitSet,
    walk: Vec<Step>,
    instructions: Instructions,
}

impl DataFlowGraph {
    /// The instructions, as they were when the graph was made.
    #[doc(hidden)]
    pub fn instructions(&self) -> &Instructions {
        &self.instructions
    }

    /// The function's lanes.
    pub fn lanes(&self) -> &Lanes {
        &self.lanes
    }

    /// A bound on the indices of definitions, for sizing side tables.
    #[doc(hidden)]
    pub fn def_capacity(&self) -> usize {
        self.defs.len()
    }

    /// The lane that `def` defines.
    pub fn lane(&self, def: Def) -> Lane {
        self.defs[def].0
    }

    /// Where `def` comes from.
    pub fn def_site(&self, def: Def) -> DefSite {
        self.defs[def].1
    }

    /// What makes `used`.
    pub fn use_site(&self, used: Use) -> UseSite {
        self.uses[used].1
    }

    /// The definition that reaches `used`, which may be a phi.
    pub fn reaching_def(&self, used: Use) -> Def {
        self.uses[used].0
    }

    /// The uses that `def` reaches directly, inputs of other definitions included.
    pub fn reached_uses(&self, def: Def) -> &[Use] {
        self.reached.of(def)
    }

    /// The values that `def` may pass on: a phi's inputs, or the old value that a statement keeps.
    pub fn inputs(&self, def: Def) -> &[Use] {
        self.inputs.of(def)
    }

    /// The phis of `block`, and in a landing pad the unwinder's definitions after them.
    pub fn top_defs(&self, block: Block) -> impl Iterator<Item = Def> {
        self.tops[block].clone().map(Def).filter(|def| !self.dead_phis.contains(def.index()))
    }

    /// The definitions of a statement, one for each lane that it writes.
    pub fn defs(&self, statement: Inst) -> impl Iterator<Item = Def> + use<> {
        self.statements[statement].defs.clone().map(Def)
    }

    /// The uses of a statement, in the order of its operands.
    pub fn uses(&self, statement: Inst) -> impl Iterator<Item = Use> + use<> {
        self.statements[statement].uses.clone().map(Use)
    }

    /// All definitions but phis whose value `used` may read, in no particular order.
    pub fn sources(&self, used: Use) -> Vec<Def> {
        let inputs = |def| self.inputs(def).iter().map(|&input| self.reaching_def(input));
        let mut found = closure(self.reaching_def(used), inputs);
        found.retain(|&def| !matches!(self.def_site(def), DefSite::Phi(_)));
        found
    }

    /// All uses by statements that may read the value of `def`, in no particular order.
    pub fn readers(&self, def: Def) -> Vec<Use> {
        let defs = closure(def, |def| self.passed_to(def));
        let uses = defs.into_iter().flat_map(|def| self.reached_uses(def).iter().copied());
        uses.filter(|&used| !matches!(self.use_site(used), UseSite::Input(_))).collect()
    }

    /// The definitions that have `def` as an input.
    pub fn passed_to(&self, def: Def) -> impl Iterator<Item = Def> {
        self.reached_uses(def).iter().filter_map(|&used| match self.use_site(used) {
            UseSite::Input(next) => Some(next),
            _ => None,
        })
    }
}

fn closure<I: Iterator<Item = Def>>(first: Def, next: impl Fn(Def) -> I) -> Vec<Def> {
    let (mut found, mut seen, mut done) = (vec![first], FxHashSet::from_iter([first]), 0);
    while let Some(&def) = found.get(done) {
        found.extend(next(def).filter(|&other| seen.insert(other)));
        done += 1;
    }
    found
}
