//! The analyses that all views of one function share.

use mirlathe_analysis::pressure::{FilePressure, Point, Pressure};
use mirlathe_analysis::{Cfg, Dominators, Frequencies, Kernel, Loops};
use mirlathe_ir::{Block, Function, Inst, IrModule, Module};
use mirlathe_semantics::{Instructions, Machine};
use mirlathe_targets::{Subtarget, Target};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::traffic::Traffic;

/// The occupancy of a module's kernels. It depends on their callees, so it is found before any
/// function is left out.
pub struct Kernels(FxHashMap<String, Kernel>);

impl Kernels {
    /// Those of `module`.
    pub fn new(module: &Module, target: &Target) -> Kernels {
        Kernels(mirlathe_analysis::kernels(module, target))
    }
}

/// What is known of one function.
pub struct Facts<'a> {
    pub(crate) function: &'a Function,
    pub(crate) ir: Option<&'a IrModule>,
    pub(crate) subtarget: Subtarget,
    pub(crate) instructions: Instructions,
    pub(crate) cfg: Cfg,
    pub(crate) dominators: Dominators,
    pub(crate) loops: Loops,
    pub(crate) frequencies: Frequencies,
    pub(crate) pressure: Pressure,
    pub(crate) traffic: Traffic,
    pub(crate) kernel: Option<&'a Kernel>,
    tells_lines: bool,
}

/// An instruction, or the top of a block.
#[derive(Serialize)]
pub(crate) struct Site {
    pub(crate) block: String,
    /// In the input file.
    pub(crate) line: Option<usize>,
    pub(crate) text: Option<String>,
    #[serde(skip)]
    pub(crate) opcode: &'static str,
}

impl<'a> Facts<'a> {
    /// Analyses `function`, which is one of `module`.
    pub fn new(
        module: &'a Module,
        target: &Target,
        kernels: &'a Kernels,
        function: &'a Function,
    ) -> Facts<'a> {
        let subtarget = target.subtarget(module, function);
        let instructions =
            Machine::new(&subtarget).map(|it| it.decode_all(function)).unwrap_or_default();
        let cfg = Cfg::new(function, &subtarget);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        Facts {
            function,
            ir: module.ir.as_ref(),
            frequencies: Frequencies::new(function, &cfg, &loops),
            pressure: Pressure::new(
                function,
                module.ir_function(function).as_ref(),
                &subtarget,
                &cfg,
            ),
            traffic: Traffic::new(function, &instructions),
            kernel: kernels.0.get(function.name()),
            tells_lines: true,
            subtarget,
            instructions,
            cfg,
            dominators,
            loops,
        }
    }

    /// Says whether the function's lines are those of the user's file, as those of a converted log are not.
    pub fn telling_lines(self, tells_lines: bool) -> Facts<'a> {
        Facts { tells_lines, ..self }
    }

    pub(crate) fn name(&self, block: Block) -> String {
        format!("bb.{}", self.function[block].number)
    }

    /// The statement that `head` begins, on one line.
    pub(crate) fn text(&self, head: Inst) -> String {
        let function = self.function;
        Vec::from_iter(function.bundle(head).map(|it| function.show_inst(&function[it]))).join("; ")
    }

    /// The register files that hold some value, each with its index among all.
    pub(crate) fn files(&self) -> impl Iterator<Item = (usize, &FilePressure)> {
        self.pressure.files.iter().enumerate().filter(|(_, file)| file.peak > 0)
    }

    /// Of the points with the greatest pressure, the first of those that run most often.
    pub(crate) fn peak(&self, file: &FilePressure) -> Point {
        let points = &self.pressure.points;
        let runs = |point| self.frequencies.block(points.block(point));
        let highest = points.all().rev().filter(|&point| file.at(point) == file.peak);
        highest.max_by(|&a, &b| runs(a).total_cmp(&runs(b))).unwrap_or_default()
    }

    pub(crate) fn site(&self, point: Point) -> Site {
        let points = &self.pressure.points;
        match points.statement(point) {
            Some(head) => Site { text: Some(self.text(head)), ..self.site_of(head) },
            None => {
                Site { block: self.name(points.block(point)), line: None, text: None, opcode: "" }
            }
        }
    }

    pub(crate) fn site_of(&self, inst: Inst) -> Site {
        let (function, points) = (self.function, &self.pressure.points);
        Site {
            block: self.name(points.block(points.behind(inst))),
            line: function
                .inst_span(inst)
                .filter(|_| self.tells_lines)
                .map(|span| function.source().position(span).line),
            text: Some(function.show_inst(&function[inst])),
            opcode: function[inst].opcode.as_str(),
        }
    }
}
