//! What an audit finds.

use std::fmt;
use std::path::PathBuf;

use serde_json::{Value, json};

/// What LLVM lists among its passes, though it only works out facts for others.
const ANALYSES: &[&str] = &[
    "amdgpu-resource-usage",
    "edge-bundles",
    "gc-analysis",
    "lazy-machine-block-freq",
    "livedebugvars",
    "liveintervals",
    "liveregmatrix",
    "livestacks",
    "machine-block-freq",
    "machine-cycles",
    "machine-domfrontier",
    "machine-loops",
    "machine-opt-remark-emitter",
    "machine-trace-metrics",
    "machinedomtree",
    "machinepostdomtree",
    "machineverifier",
    "reaching-defs-analysis",
    "slotindexes",
    "spill-code-placement",
    "virtregmap",
];

/// One run of a pass in the pipeline. It displays as `-stop-after` takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PassRun {
    /// The pass.
    pub name: String,
    /// How often it has run before.
    pub instance: usize,
    /// Whether it changes some function.
    pub changes: bool,
}

impl PassRun {
    pub(super) fn is_analysis(&self) -> bool {
        ANALYSES.contains(&&*self.name)
    }
}

impl fmt::Display for PassRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.instance {
            0 => f.pad(&self.name),
            instance => f.pad(&format!("{},{instance}", self.name)),
        }
    }
}

/// What became of one pass.
#[derive(Clone, Debug)]
pub enum Finding {
    /// It changed nothing.
    Unchanged,
    /// How many of the functions that it changed are equivalent, undecided and different.
    Checked([usize; 3]),
    /// There is no MIR before it or after it.
    NoStop(&'static str),
}

impl Finding {
    /// `equivalent`, `differs` or `undecided`.
    pub fn word(&self) -> &'static str {
        match self {
            Finding::Unchanged | Finding::Checked([_, 0, 0]) => "equivalent",
            Finding::Checked([_, _, (1..)]) => "differs",
            Finding::Checked(_) | Finding::NoStop(_) => "undecided",
        }
    }
}

/// A pass that changed the meaning of a function.
#[derive(Clone, Debug)]
pub struct Difference {
    /// The pass.
    pub pass: String,
    /// The first function that it got wrong.
    pub function: String,
    /// What is wrong there.
    pub summary: String,
    /// The saved MIR before and after the pass.
    pub files: [PathBuf; 2],
    /// The commands that run those on an input which goes wrong, if one was found.
    pub runs: Option<[String; 2]>,
    /// The command that shrinks the case.
    pub reduce: String,
    /// Whether llc shows the difference again from the saved MIR, which that command needs.
    pub is_reproduced: bool,
}

impl Difference {
    /// As `audit --json` and `cc --summary` give it.
    pub fn json(&self) -> Value {
        let [before, after] = self.files.each_ref().map(|path| path.to_string_lossy());
        json!({
            "pass": self.pass,
            "function": self.function,
            "summary": self.summary,
            "before": before,
            "after": after,
            "runs": self.runs,
            "reduce": self.reduce,
            "reproduced": self.is_reproduced,
        })
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Difference { pass, function, summary, reduce, .. } = self;
        let [before, after] = self.files.each_ref().map(|path| path.display());
        writeln!(f, "The pass {pass} differs, in `{function}`: {summary}")?;
        writeln!(f, "The MIR around it is in\n  {before}\n  {after}")?;
        if let Some([before, after]) = &self.runs {
            writeln!(f, "To see it go wrong:\n  {before}\n  {after}")?;
        }
        match self.is_reproduced {
            true => writeln!(f, "To shrink the case:\n  {reduce}"),
            false => {
                writeln!(f, "llc does not repeat it from that MIR, so `{reduce}` cannot shrink it.")
            }
        }
    }
}

/// The result of an audit.
#[derive(Debug, Default)]
pub struct Report {
    /// The passes in order.
    pub rows: Vec<(PassRun, Finding)>,
    /// How many functions there are.
    pub functions: usize,
    /// How many are proved through all passes between instruction selection and emission.
    pub proved: usize,
    /// How many of those are proved through instruction selection too.
    pub proved_from_ir: usize,
    /// The passes that differ, in order.
    pub differences: Vec<Difference>,
}

impl Report {
    /// The passes that leave functions undecided, each with how many: the worst first.
    pub fn obstacles(&self) -> Vec<(String, usize)> {
        let undecided = self.rows.iter().filter_map(|(pass, finding)| match *finding {
            Finding::Checked([_, undecided @ (1..), _]) => Some((pass.to_string(), undecided)),
            _ => None,
        });
        let mut obstacles: Vec<_> = undecided.collect();
        obstacles.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        obstacles
    }
}
