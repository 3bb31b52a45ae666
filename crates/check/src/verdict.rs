//! What the checker concludes.

use std::fmt;
use std::ops::{Index, IndexMut};

use mirlathe_ir::{Block, Inst};

/// One of the two functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    /// The one that is taken to be right.
    Before,
    /// The one that is judged.
    After,
}

impl Side {
    /// Both, in order.
    pub const BOTH: [Side; 2] = [Side::Before, Side::After];
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["BEFORE", "AFTER"][*self])
    }
}

impl<T> Index<Side> for [T; 2] {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self[side as usize]
    }
}

impl<T> IndexMut<Side> for [T; 2] {
    fn index_mut(&mut self, side: Side) -> &mut T {
        &mut self[side as usize]
    }
}

/// An instruction of one of the functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// The function.
    pub side: Side,
    /// The instruction.
    pub inst: Inst,
}

/// Whether a function kept its meaning.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// On every path the same effects happen with the same values.
    Equivalent,
    /// Some input shows a difference; or the instructions pair up, and a value or an effect does not.
    Differs(Box<Difference>),
    /// The checker could not follow something.
    Undecided(Doubt),
}

impl Verdict {
    /// `equivalent`, `differs` or `undecided`.
    pub fn word(&self) -> &'static str {
        match self {
            Verdict::Equivalent => "equivalent",
            Verdict::Differs(_) => "differs",
            Verdict::Undecided(_) => "undecided",
        }
    }
}

/// A place where the two functions part.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// What sort of thing differs.
    pub kind: DifferenceKind,
    /// One sentence.
    pub summary: String,
    /// The instruction on each side, unless that side lacks it.
    pub insts: [Option<Inst>; 2],
    /// The operand on each side, if it is one of those written.
    pub operands: [Option<usize>; 2],
    /// What there should be.
    pub expected: Origin,
    /// What there is.
    pub found: Origin,
    /// The blocks of the second function on a way from its entry to the instruction, along which it
    /// goes wrong.
    pub path: Vec<Block>,
    /// An input that shows it, if one was found.
    pub counterexample: Option<Counterexample>,
}

/// An input on which the two functions part. Both have been run on it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counterexample {
    /// For each side, the pairs `KEY=VALUE` that `mirlathe run --given` takes. They differ only in where the
    /// stack objects are put.
    pub given: [Vec<String>; 2],
    /// What the world sees of each side, a line for each thing.
    pub outcomes: [Vec<String>; 2],
    /// The instruction of the second function at which the runs part.
    pub parts_at: Option<Inst>,
    /// The value that it makes, if the first run never has that.
    pub parts_with: Option<String>,
}

/// The sorts of difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DifferenceKind {
    /// An operand holds another value.
    Value,
    /// An immediate or a symbol is another.
    Operand,
    /// A branch has another condition.
    Condition,
    /// Two accesses to the same memory have changed places.
    Order,
    /// A register that must be preserved is not.
    Preserved,
    /// A store or a call is gone.
    Missing,
}

impl DifferenceKind {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        ["value", "operand", "condition", "order", "preserved", "missing"][self as usize]
    }
}

/// A value, and where it came from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// A phrase such as "the constant 5".
    pub text: String,
    /// The instruction that made it, if one did.
    pub site: Option<Site>,
}

/// What the checker could not follow.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Doubt {
    /// One sentence.
    pub reason: String,
    /// The instruction on each side that it is about, if any.
    pub insts: [Option<Inst>; 2],
    /// On how many inputs both sides were run to their ends, and did the same.
    pub agreeing_inputs: usize,
}

impl Doubt {
    pub(crate) fn new(reason: impl Into<String>) -> Doubt {
        Doubt { reason: reason.into(), insts: [None, None], agreeing_inputs: 0 }
    }

    pub(crate) fn at(mut self, sites: impl IntoIterator<Item = Site>) -> Doubt {
        for Site { side, inst } in sites {
            self.insts[side] = Some(inst);
        }
        self
    }

    /// The same as a difference, which `limit` says why no input comes with.
    pub(crate) fn into_fault(self, kind: DifferenceKind, limit: &str) -> Verdict {
        let [expected, found] =
            ["as it is here", "changed"].map(|text| Origin { text: text.to_owned(), site: None });
        let summary = format!("{}, which {limit}", self.reason);
        Verdict::Differs(Box::new(Difference {
            kind,
            summary,
            insts: self.insts,
            operands: [None; 2],
            expected,
            found,
            path: Vec::new(),
            counterexample: None,
        }))
    }

    pub(crate) fn over_budget() -> Doubt {
        Doubt::new("the proof is longer than the budget allows; --budget raises it")
    }
}

impl Verdict {
    /// What is left of it if facts of a function from a dump were `made_up`: nothing is proved by those.
    pub(crate) fn resting_on(self, made_up: Option<&str>) -> Verdict {
        let Some(facts) = made_up else { return self };
        let (seems, insts) = match self {
            Verdict::Equivalent => ("no difference shows".to_owned(), [None, None]),
            Verdict::Differs(it) => (format!("it seems to differ ({})", it.summary), it.insts),
            Verdict::Undecided(_) => return self,
        };
        Verdict::Undecided(Doubt {
            reason: format!("{seems}, but this was made up: {facts}"),
            insts,
            agreeing_inputs: 0,
        })
    }
}
