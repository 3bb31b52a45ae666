//! What differs between targets in llc's pipeline.

use std::fmt;

/// A place between two of llc's passes. The pass is named as llc takes it: `virtregrewriter,1` is
/// its second run. It displays as `before=PASS` or `after=PASS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Point<'a> {
    /// Just before the pass.
    Before(&'a str),
    /// Just after the pass.
    After(&'a str),
}

impl Point<'_> {
    /// The flag that makes llc stop here.
    pub fn stop_flag(self) -> String {
        format!("-stop-{self}")
    }

    /// The flag that makes llc start here.
    pub fn start_flag(self) -> String {
        format!("-start-{self}")
    }
}

impl fmt::Display for Point<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Point::Before(pass) => write!(f, "before={pass}"),
            Point::After(pass) => write!(f, "after={pass}"),
        }
    }
}

/// The places and flags that are a target's own. Passes are named as in a [`Point`].
#[derive(Clone, Copy, Debug)]
pub struct Pipeline {
    /// Where passes on allocated code run, at `-O1` and above.
    pub after_allocation: Point<'static>,
    /// The last colouring of spill slots.
    pub last_coloring: &'static str,
    /// The pass that takes the last virtual registers away, under the greedy or basic allocator.
    pub last_rewriter: &'static str,
    /// The same at `-O0`.
    pub last_fast_allocator: &'static str,
    /// The passes from PHI elimination up to the two-address pass.
    pub ssa_destruction: &'static [&'static str],
    /// LLVM's own optimization on the register data-flow graph.
    pub rdf_pass: Option<&'static str>,
    /// The flags that select the basic allocator, which starts at `before=regallocbasic`.
    pub basic_allocator_flags: &'static [&'static str],
    /// Flags for the first llc that keep it from making state that MIR cannot carry.
    pub workaround_flags: &'static [&'static str],
}

impl Pipeline {
    /// That of a target that changes nothing.
    pub(crate) const COMMON: Pipeline = Pipeline {
        // A restart before the colouring would lose it: the slots' intervals are not in MIR.
        after_allocation: Point::After("stack-slot-coloring"),
        last_coloring: "stack-slot-coloring",
        last_rewriter: "virtregrewriter",
        last_fast_allocator: "regallocfast",
        ssa_destruction: &["phi-node-elimination"],
        rdf_pass: None,
        basic_allocator_flags: &["-regalloc=basic"],
        workaround_flags: &[],
    };
}
