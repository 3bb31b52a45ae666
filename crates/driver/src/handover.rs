//! The places in llc's pipeline where MIR is handed over, and taken back.
//!
//! Give both runs of llc the same `-O`, CPU and relocation model. llc silently accepts a stop point
//! that is not in its pipeline, and then writes fully lowered MIR.

use std::fmt;

use mirlathe_passes::Stage;
use mirlathe_targets::Arch;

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

/// Where llc stops and where it goes on. Whatever lies between is left out, to be replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HandOver {
    /// Where the first llc stops.
    pub stop: Point<'static>,
    /// Where the second starts.
    pub start: Point<'static>,
}

impl HandOver {
    /// The points for the passes of `stage`, in the pipeline of `-O1` and above.
    pub fn for_stage(stage: Stage, arch: Arch) -> HandOver {
        use Point::{After, Before};
        match (stage, arch) {
            (Stage::Ssa, _) => HandOver::at(Before("detect-dead-lanes")),
            (Stage::PhiElimination, _) => HandOver {
                stop: Before("phi-node-elimination"),
                start: Before("twoaddressinstruction"),
            },
            (Stage::RdfOptimization, Arch::Hexagon) => HandOver::around("hexagon-rdf-opt"),
            (_, Arch::Hexagon) => HandOver::at(Before("hexagon-rdf-opt")),
            (_, Arch::Amdgpu) => HandOver::at(last_rewriter(arch)),
            // A restart before the colouring would lose it: the slots' intervals are not in MIR.
            _ => HandOver::at(After("stack-slot-coloring")),
        }
    }

    /// The same in the pipeline of `-O0`.
    pub(crate) fn unoptimized(stage: Stage, arch: Arch) -> HandOver {
        match stage {
            Stage::Ssa => HandOver::at(Point::Before("phi-node-elimination")),
            Stage::PhiElimination => HandOver::for_stage(stage, arch),
            Stage::AfterAllocation | Stage::RdfOptimization => {
                HandOver::at(fast_allocation(arch).start)
            }
        }
    }

    /// Leaves `pass` out.
    pub(crate) fn around(pass: &'static str) -> HandOver {
        HandOver { stop: Point::Before(pass), start: Point::After(pass) }
    }

    fn at(point: Point<'static>) -> HandOver {
        HandOver { stop: point, start: point }
    }
}

/// The first point with no virtual registers, under the greedy or the basic allocator.
pub fn last_rewriter(arch: Arch) -> Point<'static> {
    Point::After(match arch {
        Arch::RiscV => "virtregrewriter,1",
        Arch::Amdgpu => "virtregrewriter,2",
        _ => "virtregrewriter",
    })
}

/// The points around the fast allocator, in the pipeline of `-O0`.
pub fn fast_allocation(arch: Arch) -> HandOver {
    let last = match arch {
        Arch::RiscV => "regallocfast,1",
        Arch::Amdgpu => "regallocfast,2",
        _ => "regallocfast",
    };
    HandOver { stop: Point::Before("regallocfast"), start: Point::After(last) }
}

/// The flags that select the basic allocator, which starts at `before=regallocbasic`.
pub fn basic_allocator_flags(arch: Arch) -> &'static [&'static str] {
    match arch {
        Arch::Amdgpu => &["-sgpr-regalloc=basic", "-wwm-regalloc=basic", "-vgpr-regalloc=basic"],
        _ => &["-regalloc=basic"],
    }
}

/// Flags for the first llc that keep it from making state that MIR cannot carry.
pub fn cure_flags(arch: Arch) -> &'static [&'static str] {
    match arch {
        // That a function pushes its call arguments is lost, and the stack ends up unbalanced.
        Arch::X86 => &["-no-x86-call-frame-opt"],
        _ => &[],
    }
}
