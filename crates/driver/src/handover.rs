//! The places in llc's pipeline where MIR is handed over, and taken back.
//!
//! Give both runs of llc the same `-O`, CPU and relocation model. llc silently accepts a stop point
//! that is not in its pipeline, and then writes fully lowered MIR.

use std::fmt;

use mirlathe_passes::Stage;

/// The architectures whose pipelines are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pipeline {
    /// x86, 32 and 64 bits.
    X86,
    /// AArch64.
    AArch64,
    /// RISC-V.
    RiscV,
    /// Hexagon.
    Hexagon,
    /// AMDGPU's GCN and later.
    Amdgpu,
}

impl Pipeline {
    /// The pipeline of a target triple.
    pub fn of_triple(triple: &str) -> Option<Self> {
        Some(match triple.split('-').next()? {
            "x86_64" | "x86_64h" | "amd64" | "i386" | "i486" | "i586" | "i686" => Pipeline::X86,
            "aarch64" | "aarch64_be" | "arm64" | "arm64e" => Pipeline::AArch64,
            "riscv32" | "riscv64" => Pipeline::RiscV,
            "hexagon" => Pipeline::Hexagon,
            "amdgcn" => Pipeline::Amdgpu,
            _ => return None,
        })
    }
}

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

/// What the MIR is handed over for, in the order of an optimizing pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Work {
    /// Passes on SSA form.
    Ssa,
    /// Taking the place of PHI elimination, and on AMDGPU of control-flow lowering.
    PhiElimination,
    /// Taking the place of register allocation.
    Allocation,
    /// Passes on physical registers, before the frame is laid out.
    AfterAllocation,
    /// Taking the place of Hexagon's RDF pass; on other targets as [`Work::AfterAllocation`].
    RdfOptimization,
}

impl From<Stage> for Work {
    fn from(stage: Stage) -> Work {
        match stage {
            Stage::Ssa => Work::Ssa,
            Stage::PhiElimination => Work::PhiElimination,
            Stage::AfterAllocation => Work::AfterAllocation,
            Stage::RdfOptimization => Work::RdfOptimization,
        }
    }
}

impl Work {
    /// The points for this work in the pipeline of `-O1` and above.
    pub fn hand_over(self, pipeline: Pipeline) -> HandOver {
        use Point::{After, Before};
        let at = |point| (point, point);
        let (stop, start) = match (self, pipeline) {
            (Work::Ssa, _) => at(Before("detect-dead-lanes")),
            (Work::PhiElimination, _) => {
                (Before("phi-node-elimination"), Before("twoaddressinstruction"))
            }
            (Work::Allocation, _) => (Before("greedy"), last_rewriter(pipeline)),
            (Work::RdfOptimization, Pipeline::Hexagon) => {
                (Before("hexagon-rdf-opt"), After("hexagon-rdf-opt"))
            }
            (_, Pipeline::Hexagon) => at(Before("hexagon-rdf-opt")),
            // A restart before the colouring would lose it: the slots' intervals are not in MIR.
            (_, Pipeline::X86 | Pipeline::AArch64 | Pipeline::RiscV) => {
                at(After("stack-slot-coloring"))
            }
            (_, Pipeline::Amdgpu) => at(last_rewriter(pipeline)),
        };
        HandOver { stop, start }
    }

    /// The points for this work in the pipeline of `-O0`.
    pub fn unoptimized_hand_over(self, pipeline: Pipeline) -> HandOver {
        let at = |point| HandOver { stop: point, start: point };
        match self {
            Work::Ssa => at(Point::Before("phi-node-elimination")),
            Work::PhiElimination => self.hand_over(pipeline),
            Work::Allocation => fast_allocation(pipeline),
            Work::AfterAllocation | Work::RdfOptimization => at(fast_allocation(pipeline).start),
        }
    }
}

/// The first point with no virtual registers, under the greedy or the basic allocator.
pub fn last_rewriter(pipeline: Pipeline) -> Point<'static> {
    Point::After(match pipeline {
        Pipeline::RiscV => "virtregrewriter,1",
        Pipeline::Amdgpu => "virtregrewriter,2",
        _ => "virtregrewriter",
    })
}

/// The points around the fast allocator, in the pipeline of `-O0`.
pub fn fast_allocation(pipeline: Pipeline) -> HandOver {
    let last = match pipeline {
        Pipeline::RiscV => "regallocfast,1",
        Pipeline::Amdgpu => "regallocfast,2",
        _ => "regallocfast",
    };
    HandOver { stop: Point::Before("regallocfast"), start: Point::After(last) }
}

/// The flags that select the basic allocator, which starts at `before=regallocbasic`.
pub fn basic_allocator_flags(pipeline: Pipeline) -> &'static [&'static str] {
    match pipeline {
        Pipeline::Amdgpu => {
            &["-sgpr-regalloc=basic", "-wwm-regalloc=basic", "-vgpr-regalloc=basic"]
        }
        _ => &["-regalloc=basic"],
    }
}

/// Flags for the first llc that keep it from making state that MIR cannot carry.
pub fn cure_flags(pipeline: Pipeline) -> &'static [&'static str] {
    match pipeline {
        // That a function pushes its call arguments is lost, and the stack ends up unbalanced.
        Pipeline::X86 => &["-no-x86-call-frame-opt"],
        _ => &[],
    }
}
