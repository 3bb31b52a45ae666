//! Keeps x86's spills of general registers in vector registers that are free.
//!
//! Each slot is split into the values that it holds in turn. A value moves if all its accesses are
//! plain stores and loads, the neighbourhood model expects a gain from each, and one XMM register is
//! free wherever the value is live. Values are placed greedily, and none is split or moved around a
//! call. The work of finding live ranges is bounded by the size of the function; slots that would
//! exceed it stay in memory.

mod neighbourhood;
mod obstacle;
mod plan;
mod rewrite;
mod slots;
mod timeline;
mod values;

use mirlathe_analysis::registers::{has_funclets, refresh_liveness};
use mirlathe_ir::{Function, InstFlags};
use mirlathe_semantics::Machine;
use mirlathe_semantics::x86::spills::{self, Encoding};
use mirlathe_targets::Arch;

use self::neighbourhood::Thresholds;
use self::plan::Planner;
use self::rewrite::Rewriter;
use self::timeline::Timeline;
use crate::{
    Change, Context, Form, OptionInfo, OptionKind, Options, Pass, PassInfo, Purpose, Stage,
};

pub(crate) const INFO: PassInfo = PassInfo {
    name: "spill2reg",
    aliases: &[],
    summary: "Keep spills of general registers in free vector registers",
    purpose: Purpose::Optimization,
    targets: &[Arch::X86],
    stage: Stage::AfterAllocation,
    needs: Form::Allocated,
    leaves: Form::Allocated,
    options: &[
        OptionInfo {
            name: "force",
            kind: OptionKind::Flag,
            help: "Convert all that is legal, whatever the CPU and the neighbourhood",
            llvm_flag: None,
        },
        OptionInfo {
            name: "mem-instrs",
            kind: OptionKind::Number(0, 100),
            help: "The least percentage of memory instructions in a window (80; 0: any)",
            llvm_flag: Some("spill2reg-mem-instrs"),
        },
        OptionInfo {
            name: "vec-instrs",
            kind: OptionKind::Number(0, u64::MAX),
            help: "A window has fewer vector instructions than this (1; 0: any)",
            llvm_flag: Some("spill2reg-vec-instrs"),
        },
        OptionInfo {
            name: "exploration-distance",
            kind: OptionKind::Number(1, u64::MAX),
            help: "Half the length of a window, in instructions (4)",
            llvm_flag: Some("spill2reg-exploration-distance"),
        },
    ],
};

pub(crate) fn build(options: &Options) -> Box<dyn Pass> {
    Box::new(Spill2Reg::new(options))
}

struct Spill2Reg {
    /// `None` when forced.
    thresholds: Option<Thresholds>,
    asks_cpu: bool,
}

impl Pass for Spill2Reg {
    fn run(&self, function: &mut Function, context: &mut Context) -> Change {
        let (subtarget, timeline) = (context.subtarget, Timeline::new(function));
        if let Some(reason) = too_late(function) {
            context.missed(function, None, reason);
            return Change::None;
        }
        if has_funclets(function) {
            context.missed(function, None, "it has exception funclets");
            return Change::None;
        }
        let Some(machine) = Machine::new(subtarget) else { return Change::None };
        let (table, slots) = (machine.table, slots::find(function, &machine, &timeline));
        if slots.is_empty() {
            return Change::None;
        }
        let encoding = match self.encoding(function, context) {
            Ok(encoding) => encoding,
            Err(reason) => {
                context.missed(function, None, reason);
                return Change::None;
            }
        };
        let (timeline, slots, thresholds) = (&timeline, &slots, self.thresholds);
        let returns_twice = function.may_return_twice(context.ir);
        let verdicts = Planner {
            function,
            subtarget,
            table,
            timeline,
            slots,
            encoding,
            returns_twice,
            thresholds,
        }
        .plan();
        for of_slot in verdicts.chunk_by(|a, b| a.slot == b.slot) {
            let slot = &slots[&of_slot[0].slot];
            let mut rewriter =
                Rewriter { function, table, timeline, encoding, slot, verdicts: of_slot };
            of_slot.iter().for_each(|verdict| rewriter.report(verdict, context));
            rewriter.apply(context);
        }
        let changed = verdicts.iter().any(|verdict| verdict.outcome.is_ok());
        if changed {
            refresh_liveness(function, subtarget);
        }
        Change::from(changed)
    }
}

/// Why a register that the function does not yet write can no longer be saved, if that is so.
fn too_late(function: &Function) -> Option<&'static str> {
    let mut flags = function.layout().all_insts().map(|inst| function[inst].flags);
    let frame = &function.info().frame;
    if function.has_callee_saved_info()
        || frame.stack_size != 0
        || flags.any(|it| it.intersects(InstFlags::FRAME_SETUP | InstFlags::FRAME_DESTROY))
    {
        Some("the frame is laid out")
    } else {
        (!frame.save_points.is_empty()).then_some("the place of the prologue is chosen")
    }
}

impl Spill2Reg {
    fn new(options: &Options) -> Spill2Reg {
        let given @ [memory, vector, distance] =
            ["mem-instrs", "vec-instrs", "exploration-distance"].map(|it| options.number(it));
        let (default, force) = (Thresholds::DEFAULT, options.flag("force"));
        let thresholds = Thresholds {
            memory_percent: memory.unwrap_or(default.memory_percent),
            vector_limit: vector.unwrap_or(default.vector_limit),
            distance: distance.map_or(default.distance, |it| it.try_into().unwrap_or(usize::MAX)),
        };
        let asks_cpu = !force && given.iter().all(Option::is_none);
        Spill2Reg { thresholds: (!force).then_some(thresholds), asks_cpu }
    }

    /// How the moves are encoded, or why the function is left alone.
    fn encoding(&self, function: &Function, context: &Context) -> Result<Encoding, String> {
        let (subtarget, ir) = (context.subtarget, context.ir_function(function));
        let is_soft = subtarget.has_feature("soft-float")
            || ir
                .as_ref()
                .and_then(|ir| ir.attribute("use-soft-float"))
                .is_some_and(|it| it == "true");
        if is_soft {
            return Err("the function uses soft float".to_owned());
        }
        if ir.is_some_and(|ir| ir.has_attribute("noimplicitfloat")) {
            return Err("the function is `noimplicitfloat`".to_owned());
        }
        let cpu = subtarget.tune_cpu();
        if let Some(evidence) = spills::reloads_for_free(cpu).filter(|_| self.asks_cpu) {
            return Err(format!("{cpu} forwards a spill to its reload at no cost ({evidence})"));
        }
        Encoding::of(subtarget).ok_or_else(|| "the function has no SSE2".to_owned())
    }
}
