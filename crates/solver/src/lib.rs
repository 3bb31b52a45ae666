//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! Decides whether two bit-vector terms are equal, as a hardware equivalence checker does.
//!
//! 1. The [`Graph`] makes each term once and in a normal form: sums are linear, wiring is a row of
//!    slices, and a single bit is an ordered decision diagram over comparisons. Most equal terms are
//!    then the same node.
//! 2. Simulation on a few fixed inputs tells most unequal ones apart, and proposes equal ones.
//! 3. The [`Solver`] cuts a small cone out of the two terms, where they meet, and hands it to a SAT
//!    solver bit by bit. A cut node is a free variable, so "equal" holds for the whole terms, while
//!    the opposite answer says nothing.
//!
//! Budgets count nodes and conflicts, so no answer depends on the machine.

#![warn(missing_docs)]

mod blast;
mod circuit;
mod cone;
mod graph;
mod samples;
mod smt;
mod solver;
#[cfg(test)]
mod tests;

pub use self::graph::{Graph, Kind, Term};
pub use self::solver::{Context, Effort, Fact, Solver};
