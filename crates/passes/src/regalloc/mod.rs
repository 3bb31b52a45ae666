//! Allocates registers straight from SSA form. `docs/ssa-regalloc.md` gives the algorithm and its reasons.
//!
//! The work is done on a copy of the function, so that one which turns out to be unsupported stays as
//! it was. Each bank is a problem of its own: `build` reads them, `solve` has the phases that each goes
//! through, and `emit` writes the results.

mod assign;
mod build;
mod cells;
mod edges;
mod emit;
mod failure;
mod file;
mod fold;
mod geometry;
mod graph;
mod header;
mod lanes;
mod liveness;
mod marks;
mod merge;
mod plan;
mod prepare;
mod problem;
mod report;
mod sequence;
mod slots;
mod solve;
mod spill;
mod waves;

use std::sync::{Arc, Mutex, PoisonError};

use mirlathe_ir::{Entity, Function, Inst, IrFunction, Property};
use mirlathe_semantics::Machine;
use mirlathe_semantics::allocation::{Allocation, Storage};
use mirlathe_targets::amdgpu::wave_size;
use mirlathe_targets::{Arch, Table};
use rustc_hash::FxHashSet;

use self::assign::Task;
use self::emit::Output;
use self::failure::{Failure, Result, unsupported};
use self::file::RegisterFile;
use self::geometry::Geometry;
use self::graph::Graph;
use self::lanes::Holders;
use self::prepare::Preparation;
use self::report::Findings;
use self::waves::Divergence;
use crate::{
    Change, Context, Form, OptionInfo, OptionKind, Options, Pass, PassInfo, Purpose, Stage,
    lower_control_flow, phi_elim,
};

const fn option(name: &'static str, kind: OptionKind, help: &'static str) -> OptionInfo {
    OptionInfo { name, kind, help, llvm_flag: None }
}

pub(crate) const INFO: PassInfo = PassInfo {
    name: "ssa-regalloc",
    aliases: &[],
    summary: "Allocate registers straight from SSA form",
    purpose: Purpose::Lowering,
    targets: &[Arch::X86, Arch::AArch64, Arch::RiscV, Arch::Amdgpu],
    stage: Stage::Allocation,
    needs: Form::Ssa,
    leaves: Form::Any,
    options: &[
        option(
            "registers",
            OptionKind::Number(1, 256),
            "Use at most so many registers of each bank",
        ),
        option("sgprs", OptionKind::Number(1, 256), "Use at most so many SGPRs"),
        option("vgprs", OptionKind::Number(1, 256), "Use at most so many VGPRs"),
        option("unplanned", OptionKind::Flag, "For tests: assign without preferences"),
        option("spill-late", OptionKind::Flag, "For tests: leave the spilling to the assignment"),
        option(
            "pack",
            OptionKind::Flag,
            "For tests: pack the operands of each instruction tightly",
        ),
        option("borrow", OptionKind::Flag, "For tests: copy without swaps and spare registers"),
        option("split", OptionKind::Flag, "For tests: split each critical edge that has copies"),
    ],
};

/// Each forces a path that is otherwise rare.
struct Switches {
    no_plan: bool,
    spill_late: bool,
    pack: bool,
    borrow: bool,
    split: bool,
}

struct SsaRegalloc {
    options: Options,
    switches: Switches,
    geometries: Mutex<Vec<Arc<Geometry>>>,
}

pub(crate) fn build(options: &Options) -> Box<dyn Pass> {
    let [no_plan, spill_late, pack, borrow, split] =
        ["unplanned", "spill-late", "pack", "borrow", "split"].map(|it| options.flag(it));
    let switches = Switches { no_plan, spill_late, pack, borrow, split };
    Box::new(SsaRegalloc { options: options.clone(), switches, geometries: Mutex::default() })
}

impl Pass for SsaRegalloc {
    fn run(&self, function: &mut Function, context: &mut Context) -> Change {
        let mut copy = function.clone();
        // The instructions that the function had, and only those, mean the same in both.
        let known = |inst: Option<Inst>| {
            inst.filter(|it| (it.as_u32() as usize) < function.inst_capacity())
        };
        match self.allocate(function, &mut copy, context) {
            Ok(Findings { counts, remarks, waves }) => {
                *function = copy;
                counts
                    .into_iter()
                    .chain(waves.map(|it| ("waves", it as usize)))
                    .for_each(|(name, count)| context.count(name, count));
                remarks.into_iter().for_each(|(inst, text)| context.done(function, inst, text));
                waves.into_iter().for_each(|waves| {
                    context.done(function, None, format_args!("occupancy: {waves} waves"))
                });
                return Change::Made;
            }
            Err(Failure::Unsupported(inst, reason)) => {
                context.decline(function, known(inst), reason)
            }
            Err(Failure::NoRoom(inst, bank)) => {
                context.refuse(
                    function,
                    known(inst),
                    format_args!(
                        "the operands of this instruction do not fit into the {bank} registers"
                    ),
                );
            }
        }
        Change::None
    }
}

impl SsaRegalloc {
    fn geometry(&self, table: Table, target: &'static dyn Allocation) -> Arc<Geometry> {
        let mut all = self.geometries.lock().unwrap_or_else(PoisonError::into_inner);
        let identity = |table: Table| (table.opcodes().next(), table.variant());
        all.iter().find(|it| identity(it.table) == identity(table)).cloned().unwrap_or_else(|| {
            let new = Arc::new(Geometry::new(table, target));
            all.push(new.clone());
            new
        })
    }

    fn files<'g>(
        &self,
        geometry: &'g Geometry,
        machine: &Machine,
        function: &Function,
        ir: Option<&IrFunction>,
    ) -> Result<Vec<RegisterFile<'g>>> {
        let file = |index| {
            let mut file = RegisterFile::new(geometry, index, machine, function, ir)?;
            let own = self.options.number(&format!("{}s", file.bank.name.to_lowercase()));
            own.or(self.options.number("registers"))
                .into_iter()
                .for_each(|count| file.shrink(count as usize));
            Ok(file)
        };
        (0..geometry.cells.len()).map(file).collect()
    }

    /// `function` begins as a copy of `original`, whose header need not be parsed again after each edit.
    fn allocate(
        &self,
        original: &Function,
        function: &mut Function,
        context: &Context,
    ) -> Result<Findings> {
        let (subtarget, ir) = (context.subtarget, context.ir_function(function));
        let Some((machine, target)) =
            Machine::new(subtarget).and_then(|it| Some((it, it.allocation()?)))
        else {
            return unsupported(None, "the target has no table");
        };
        if let Some(reason) =
            target.objection(subtarget, original, ir.as_ref()).or_else(|| objection(original))
        {
            return unsupported(None, reason);
        } else if machine.waves().is_some() {
            _ = lower_control_flow::lower(function, &mut context.silent())
                .or_else(|it| unsupported(it.0, it.1))?;
        }
        let geometry = self.geometry(machine.table, target);
        let divergence = Divergence::prepare(function, &machine)?;
        let graph = Graph::new(function, &machine, &divergence.idle_edges)?;
        let mut files = self.files(&geometry, &machine, original, ir.as_ref())?;
        let (mut problems, mut spent) =
            build::build(function, original.info(), &machine, &geometry, &files, &graph)?;
        let switches = &self.switches;
        let (mut holders, mut folds, mut solved, mut findings) =
            (Holders::default(), FxHashSet::default(), Vec::new(), Findings::default());
        for (bank, (file, problem)) in files.iter_mut().zip(&mut problems).enumerate() {
            let held = if holders.registers.is_empty() { holders.count() } else { 0 };
            if held > 0 {
                holders.reserve(file, problem)?;
            } else if problem.pieces.is_empty() && file.bank.storage == Storage::Stack {
                continue;
            }
            let liveness = Preparation {
                function,
                machine: &machine,
                graph: &graph,
                file,
                problem,
                spent: &mut spent,
            }
            .run()?;
            let task = Task { graph: &graph, file, problem, liveness: &liveness, switches };
            let mut solution = solve::solve(
                task,
                function,
                !original.may_return_twice(context.ir),
                &machine,
                &geometry,
                &mut folds,
            )?;
            if file.bank.storage == Storage::Lanes {
                holders = Holders::new(wave_size(subtarget) as usize, task, &solution);
            } else if held > 0 {
                holders.choose(file, &mut solution.assignment.used);
            }
            findings.add(function, task, &solution, held, context.wants_remarks());
            solved.push((bank, liveness, solution));
        }
        let banks: Vec<_> = solved
            .iter()
            .map(|(bank, liveness, solution)| {
                let (file, problem) = (&files[*bank], &problems[*bank]);
                (Task { graph: &graph, file, problem, liveness, switches }, solution)
            })
            .collect();
        let output = Output::new(function, original.info(), &machine, &geometry, &holders, spent);
        findings.counts.extend(output.write(&files, &banks)?);
        let spills_vectors = banks
            .iter()
            .any(|(task, it)| task.file.bank.is_per_lane && !it.slots.shapes.is_empty());
        divergence.finish(function, &machine);
        holders.frame(function, &machine);
        header::leave_ssa(function);
        header::declare_spills(function, &holders.registers, spills_vectors);
        if !original.info().frame.adjusts_stack {
            phi_elim::declare_call_frames(function, context);
        }
        Ok(findings)
    }
}

/// Why `function` cannot be allocated on any target.
fn objection(function: &Function) -> Option<&'static str> {
    if function.vregs().any(|it| function.is_pinned(Entity::VReg(it))) {
        return Some("text that is not understood names a virtual register");
    }
    (!function.has(Property::TracksLiveness)).then_some("it lacks `tracksRegLiveness`")
}
