//! The places in llc's pipeline where MIR is handed over, and taken back.
//!
//! Give both runs of llc the same `-O`, CPU and relocation model. llc silently accepts a stop point
//! that is not in its pipeline, and then writes fully lowered MIR.

use mirlathe_passes::Stage;
use mirlathe_targets::Arch;
pub use mirlathe_targets::restart::Point;
use mirlathe_targets::restart::pipeline;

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
        let own = pipeline(arch);
        match (stage, own.rdf_pass) {
            (Stage::Ssa, _) => HandOver::at(Point::Before("detect-dead-lanes")),
            (Stage::PhiElimination, _) => HandOver {
                stop: Point::Before("phi-node-elimination"),
                start: Point::Before("twoaddressinstruction"),
            },
            (Stage::Allocation, _) => {
                HandOver { stop: Point::Before("phi-node-elimination"), start: last_rewriter(arch) }
            }
            (Stage::RdfOptimization, Some(pass)) => HandOver::around(pass),
            (Stage::RdfOptimization | Stage::AfterAllocation, _) => {
                HandOver::at(own.after_allocation)
            }
        }
    }

    /// The same in the pipeline of `-O0`.
    pub(crate) fn unoptimized(stage: Stage, arch: Arch) -> HandOver {
        match stage {
            Stage::Ssa => HandOver::at(Point::Before("phi-node-elimination")),
            Stage::PhiElimination => HandOver::for_stage(stage, arch),
            Stage::Allocation => {
                HandOver { start: fast_allocation(arch).start, ..HandOver::for_stage(stage, arch) }
            }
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

/// Where the plug-in runs the passes of `stage`: at the earliest of these that the pipeline has.
pub(crate) fn plugin_points(stage: Stage, arch: Arch) -> Vec<Point<'static>> {
    let unoptimized = HandOver::unoptimized(stage, arch).stop;
    match stage {
        Stage::Ssa | Stage::PhiElimination | Stage::Allocation => {
            vec![HandOver::for_stage(stage, arch).stop, unoptimized]
        }
        Stage::AfterAllocation | Stage::RdfOptimization => {
            // An edit before the colouring would cost it the slots' intervals.
            let coloured = Point::After(pipeline(arch).last_coloring);
            let optimized = pipeline(arch).rdf_pass.map_or(coloured, Point::Before);
            // Flags can take either out. The last is in every pipeline, ahead of the prologue.
            vec![optimized, unoptimized, Point::Before("removeredundantdebugvalues")]
        }
    }
}

/// LLVM's passes whose place those of `stage` take.
pub(crate) fn replaced_passes(stage: Stage, arch: Arch) -> &'static [&'static str] {
    match stage {
        Stage::Ssa | Stage::Allocation | Stage::AfterAllocation => &[],
        Stage::PhiElimination => pipeline(arch).ssa_destruction,
        Stage::RdfOptimization => pipeline(arch).rdf_pass.as_slice(),
    }
}

/// LLVM's passes that must not touch a function which has come by its registers before them. The rest
/// of LLVM's allocation stays, for the other functions, and finds nothing to do but its bookkeeping.
pub(crate) const BYPASSED_ONCE_ALLOCATED: [&str; 7] = [
    "register-coalescer",
    "machine-scheduler",
    "amdgpu-pre-ra-optimizations",
    "si-wqm",
    "si-optimize-exec-masking-pre-ra",
    "si-form-memory-clauses",
    "si-lower-sgpr-spills",
];

/// The first point with no virtual registers, under the greedy or the basic allocator.
pub fn last_rewriter(arch: Arch) -> Point<'static> {
    Point::After(pipeline(arch).last_rewriter)
}

/// The points around the fast allocator, in the pipeline of `-O0`.
pub fn fast_allocation(arch: Arch) -> HandOver {
    let start = Point::After(pipeline(arch).last_fast_allocator);
    HandOver { stop: Point::Before("regallocfast"), start }
}

/// The flags that select the basic allocator, which starts at `before=regallocbasic`.
pub fn basic_allocator_flags(arch: Arch) -> &'static [&'static str] {
    pipeline(arch).basic_allocator_flags
}

/// Flags for the first llc that keep it from making state that MIR cannot carry.
pub fn workaround_flags(arch: Arch) -> &'static [&'static str] {
    pipeline(arch).workaround_flags
}
