//! Copy propagation and dead-code removal on allocated registers.
//!
//! Both steps read the register data-flow graph and describe edits, which are then applied. Removing
//! a dead definition can leave a source intact for longer, so the steps repeat a few times. Each
//! takes time linear in the function. At the end, liveness is recomputed if anything changed.
//!
//! Bundles, frame code and opaque instructions are left as they are.

mod copies;
mod dead_code;
mod edit;
mod legality;
mod origins;

use mirlathe_analysis::rdf::{DataFlowGraph, GraphOptions};
use mirlathe_analysis::registers::{has_funclets, refresh_liveness};
use mirlathe_ir::Function;
use mirlathe_semantics::{Effects, Machine};
use mirlathe_targets::Arch;

use self::edit::Edit;
use self::legality::Legality;
use crate::{
    Change, Context, Form, OptionInfo, OptionKind, Options, Pass, PassInfo, Purpose, Stage,
};

pub(crate) const INFO: PassInfo = PassInfo {
    name: "rdf-opt",
    aliases: &["hexagon-rdf-opt"],
    summary: "Propagate copies and remove dead code after register allocation",
    purpose: Purpose::Optimization,
    targets: &[Arch::X86, Arch::AArch64, Arch::Hexagon, Arch::RiscV],
    stage: Stage::RdfOptimization,
    needs: Form::Allocated,
    leaves: Form::Allocated,
    options: &[
        OptionInfo {
            name: "aggressive",
            kind: OptionKind::Flag,
            help: "Also propagate through super- and sub-registers",
            llvm_flag: Some("hexagon-aggressive-rdf-copy"),
        },
        OptionInfo {
            name: "track-reserved",
            kind: OptionKind::Flag,
            help: "Also propagate copies of reserved registers",
            llvm_flag: Some("hexagon-rdf-track-reserved"),
        },
        OptionInfo {
            name: "block-limit",
            kind: OptionKind::Number(0, u64::MAX),
            help: "Skip functions with more blocks than this",
            llvm_flag: Some("rdf-bb-limit"),
        },
        OptionInfo {
            name: "limit",
            kind: OptionKind::Number(0, u64::MAX),
            help: "Run only on this many functions, the first in the file",
            llvm_flag: Some("hexagon-rdf-limit"),
        },
        OptionInfo {
            name: "dump",
            kind: OptionKind::Flag,
            help: "Print the function, its graph and each rewrite",
            llvm_flag: Some("hexagon-rdf-dump"),
        },
    ],
};

pub(crate) fn build(options: &Options) -> Box<dyn Pass> {
    Box::new(RdfOpt::new(options))
}

/// Real code settles in two rounds; the bound keeps the time linear on any other.
const MOST_ROUNDS: usize = 4;

struct RdfOpt {
    aggressive: bool,
    track_reserved: bool,
    block_limit: Option<u64>,
    limit: Option<u64>,
    dump: bool,
}

/// Which of the two steps changed anything.
#[derive(Default)]
struct Round {
    propagated: bool,
    removed: bool,
}

impl Pass for RdfOpt {
    fn run(&self, function: &mut Function, context: &mut Context) -> Change {
        if let Some(reason) = self.reason_to_skip(function, context) {
            context.missed(function, None, &reason);
            self.log(context, || format!("skipping {}: {reason}\n", function.name()));
            return Change::None;
        }
        self.log(context, || format!("before rdf-opt:\n{}", listing(function)));
        let mut changed = false;
        for _ in 0..MOST_ROUNDS {
            let Round { propagated, removed } = self.round(function, context);
            changed |= propagated || removed;
            if !removed {
                break;
            }
        }
        if changed {
            refresh_liveness(function, context.subtarget);
        }
        self.log(context, || format!("after rdf-opt:\n{}", listing(function)));
        Change::from(changed)
    }
}

impl RdfOpt {
    fn new(options: &Options) -> RdfOpt {
        RdfOpt {
            aggressive: options.flag("aggressive"),
            track_reserved: options.flag("track-reserved"),
            block_limit: options.number("block-limit"),
            limit: options.number("limit"),
            dump: options.flag("dump"),
        }
    }

    fn reason_to_skip(&self, function: &Function, context: &Context) -> Option<String> {
        let blocks = function.layout().blocks().count() as u64;
        if !function.info().frame.save_points.is_empty() && !function.has_frame() {
            return Some(
                "the place of its prologue was chosen for the registers as they are".into(),
            );
        }
        if has_funclets(function) {
            return Some("it has exception funclets".into());
        }
        if let Some(limit) = self.limit.filter(|&limit| context.position as u64 >= limit) {
            return Some(format!("it is past the limit of {limit} functions"));
        }
        let limit = self.block_limit.filter(|&limit| blocks > limit)?;
        Some(format!("it has too many basic blocks: {blocks}, and the limit is {limit}"))
    }

    fn round(&self, function: &mut Function, context: &mut Context) -> Round {
        let subtarget = context.subtarget;
        let mut options = GraphOptions::default();
        (options.keep_dead_phis, options.track_reserved) = (true, self.track_reserved);
        let mut graph = DataFlowGraph::new(function, subtarget, options);
        let binds_neighbours = |inst| {
            let known = graph.instructions()[inst].as_ref();
            known.is_some_and(|it| {
                it.footprint.has(Effects::BINDS_NEIGHBOURS | Effects::COUNTS_DISTANCE)
            })
        };
        if let Some(inst) = function.layout().all_insts().find(|&inst| binds_neighbours(inst)) {
            context.missed(function, inst, "this counts on the instructions round it");
            return Round::default();
        }
        let Some(machine) = Machine::new(subtarget) else { return Round::default() };
        let legality = Legality::new(function, machine, &graph, self.track_reserved);
        self.log_step(context, "copy propagation", function, &graph);
        let edits = copies::find(function, &graph, &legality, self.aggressive);
        let propagated = self.apply(edits, function, context);
        if propagated {
            drop(graph);
            graph = DataFlowGraph::new(function, subtarget, options);
        }
        self.log_step(context, "dead code elimination", function, &graph);
        let removed = self.apply(dead_code::find(function, &machine, &graph), function, context);
        Round { propagated, removed }
    }

    /// Returns whether there were any edits.
    fn apply(&self, edits: Vec<Edit>, function: &mut Function, context: &mut Context) -> bool {
        let any = !edits.is_empty();
        for edit in edits {
            let (inst, count) = edit.subject(function);
            context.count(count, 1);
            if self.dump || context.wants_remarks() {
                let said = edit.describe(function);
                self.log(context, || format!("{said}: {}\n", function.show_inst(&function[inst])));
                context.done(function, inst, said);
            }
            edit.apply(function);
        }
        any
    }

    fn log_step(
        &self,
        context: &mut Context,
        step: &str,
        function: &Function,
        graph: &DataFlowGraph,
    ) {
        self.log(context, || format!("{step} on {}:\n{}", function.name(), graph.dump(function)));
    }

    fn log(&self, context: &mut Context, text: impl FnOnce() -> String) {
        if self.dump {
            context.dump(text());
        }
    }
}

/// The function's name and body.
fn listing(function: &Function) -> String {
    let text = function.print();
    let body = text.rsplit_once("\nbody:").map_or("", |(_, body)| body);
    let lines = body.lines().skip(1).filter(|line| !matches!(line.trim(), "" | "..."));
    lines.fold(format!("{}:\n", function.name()), |all, line| all + line + "\n")
}
