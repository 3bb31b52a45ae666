//! What an instruction does to the state, as terms over the state before it.

use mirlathe_ir::{Block, Inst, InstFlags};

use super::geometry::Word;
use super::term::{Term, Terms};

/// A register transfer. All terms are read first; then come the actions, the writes and the exits.
#[derive(Clone, Debug, Default)]
pub struct Transfer {
    /// Its terms.
    pub terms: Terms,
    /// What it does besides writing registers, in order. Each happens if its bit is set.
    pub actions: Vec<(Term, Action)>,
    /// The new value of each word that it changes.
    pub writes: Vec<(Word, Term)>,
    /// It takes the first of these whose bit is set, and else goes on.
    pub exits: Vec<(Term, Exit)>,
    /// The instruction of each action.
    pub actors: Vec<Inst>,
    /// The loads that see the stores in front of them. Only a strict lifter leaves that to the reader.
    pub late_loads: Vec<Term>,
    /// The flags, such as `reassoc`, of which no term says when they are broken, with the result that
    /// they speak of. Only a strict lifter notes them.
    pub promise: Option<(InstFlags, Term)>,
    /// For each term, whether any of the above is made from it.
    pub is_needed: Vec<bool>,
    /// The bit that tells whether the lane is active, if it does nothing in the others.
    pub active: Option<Term>,
    /// Whether it depends on the length of a scalable vector.
    pub is_scalable: bool,
}

/// An effect on memory, or the end of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// This load happens, and may fault, whether or not anything uses its value.
    Load(Term),
    /// Writes whole bytes, the lowest first.
    Store {
        /// Where.
        address: Term,
        /// What.
        value: Term,
    },
    /// Copies memory.
    Move {
        /// The destination.
        to: Term,
        /// The source.
        from: Term,
        /// How many bytes.
        bytes: Term,
        /// It goes up by so many bytes at a time. Without that, it is C's `memmove`.
        step: Option<u32>,
    },
    /// Stores a value many times in a row.
    Fill {
        /// The first address.
        to: Term,
        /// The value.
        value: Term,
        /// How often.
        count: Term,
    },
    /// The program goes wrong.
    Trap(Trap),
    /// The wave waits until all others of its work-group do, or have ended.
    Barrier,
}

/// How an instruction goes wrong by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    /// It is there to trap.
    Deliberate,
    /// It divides by zero, or the quotient does not fit.
    Division,
    /// Its address lacks the alignment that it needs.
    Misaligned,
    /// It looks past the end of a jump table.
    JumpTableIndex,
    /// What it asserts of a value is not so.
    Assertion,
    /// The code may be right, but the entry does not cover these values.
    Uncovered,
}

/// Where execution goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// In this block.
    Jump(Block),
    /// In the block at this address.
    JumpTo(Term),
    /// In the function at this address, and then behind the instruction. The transfer itself hands
    /// over the return address.
    Call(Term),
    /// In the function at this address, which returns to our caller.
    TailCall(Term),
    /// In the caller, at this address if the frame is laid out. Before that, the epilogue is yet to
    /// find the address and to restore the stack pointer.
    Return(Option<Term>),
    /// Nowhere: the wave ends.
    End,
}

impl Transfer {
    /// For each term, whether one of `roots` is made from it.
    pub fn needed(&self, roots: Vec<Term>) -> Vec<bool> {
        let mut is_needed = vec![false; self.terms.all().len()];
        roots.iter().for_each(|root| is_needed[root.index()] = true);
        for term in self.terms.all().rev() {
            if is_needed[term.index()] {
                self.terms.node(term).args().iter().for_each(|arg| is_needed[arg.index()] = true);
            }
        }
        is_needed
    }

    /// The terms that its actions, writes and exits name.
    pub fn roots(&self) -> Vec<Term> {
        self.writes.iter().map(|write| write.1).chain(self.effect_roots()).collect()
    }

    /// Those of its actions and exits.
    pub fn effect_roots(&self) -> Vec<Term> {
        let mut roots = Vec::new();
        for &(when, action) in &self.actions {
            roots.push(when);
            match action {
                Action::Load(value) => roots.push(value),
                Action::Store { address, value } => roots.extend([address, value]),
                Action::Move { to, from, bytes, .. } => roots.extend([to, from, bytes]),
                Action::Fill { to, value, count } => roots.extend([to, value, count]),
                Action::Trap(_) | Action::Barrier => {}
            }
        }
        for &(when, exit) in &self.exits {
            roots.push(when);
            match exit {
                Exit::JumpTo(to) | Exit::Call(to) | Exit::TailCall(to) => roots.push(to),
                Exit::Return(to) => roots.extend(to),
                Exit::Jump(_) | Exit::End => {}
            }
        }
        roots
    }
}
