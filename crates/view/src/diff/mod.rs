//! What really changed between two files.
//!
//! Each function becomes lines in one spelling. The two lists are aligned with all numbers hidden,
//! the aligned lines pair the second file's names with the first's, one to one, and the renamed lines
//! are compared. So functions that compare equal differ in nothing but names, and one new register
//! does not change every line behind it.

mod header;
pub(crate) mod names;
pub mod stat;

use std::iter::once;

use mirlathe_ir::{Flow, Function, Module, RegFlags, Successor};
use mirlathe_targets::Target;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::edits::{self, Edit};
use crate::listing::{self, Shown};
use crate::paint::Paint::{Bold, Cyan, Green, Plain, Red};

const CONTEXT_LINES: usize = 3;

/// What counts as a difference, beyond the code.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The numbers of registers, blocks, stack objects, constants and jump tables.
    pub numbering: bool,
    /// `killed`, `dead`, `renamable` and the live-ins of blocks.
    pub liveness: bool,
}

/// The differences in the unified format, with colour. It is empty if there are none. The
/// targets only serve to find the successors that a file does not write.
pub fn modules(modules: [&Module; 2], targets: [&Target; 2], options: Options) -> String {
    let mut text = hunks("IR module", &ir_lines(modules));
    let by_name =
        modules.map(|it| FxHashMap::from_iter(it.functions.iter().map(|f| (f.name(), f))));
    let added = modules[1].functions.iter().filter(|it| !by_name[0].contains_key(it.name()));
    let names = Vec::from_iter(modules[0].functions.iter().chain(added).map(Function::name));
    let compare = |name: &str| {
        let mut sides = [0, 1].map(|side| {
            let parts = |it| parts(it, &targets[side].subtarget(modules[side], it), options);
            by_name[side].get(name).copied().map(parts).unwrap_or_default()
        });
        if !options.numbering {
            let [old, new] = &mut sides;
            names::adopt(old, new, names::Names::All);
        }
        let lines = sides.map(|[code, mut rows, header]| {
            rows.sort_unstable();
            [header, rows, code].concat()
        });
        hunks(name, &lines)
    };
    text.par_extend(names.into_par_iter().map(compare));
    if text.is_empty() {
        return text;
    }
    let [old, new] = modules.map(|module| module.source().name());
    format!("{}\n{}\n{text}", Bold.on(format!("--- {old}")), Bold.on(format!("+++ {new}")))
}

/// The lines of the two IR modules. One that llc made up for a file without any counts as none.
fn ir_lines(modules: [&Module; 2]) -> [Vec<String>; 2] {
    let is_made_up = |line: &String| {
        ["target ", "define void @", "attributes #"].iter().any(|start| line.starts_with(start))
            || matches!(line.as_str(), "entry:" | "unreachable" | "}")
    };
    let lines = modules.map(|module| {
        let lines = module.ir.iter().flat_map(|ir| ir.text().lines()).map(str::trim);
        let counts = |it: &&str| {
            !it.is_empty() && !it.starts_with(';') && !it.starts_with("source_filename")
        };
        Vec::from_iter(lines.filter(counts).map(str::to_owned))
    });
    let lacks_ir = modules.iter().any(|module| module.ir.is_none());
    if lacks_ir && lines.iter().flatten().all(is_made_up) { Default::default() } else { lines }
}

/// The code, the rows of tables, whose order does not count, and the rest of the header.
type Parts = [Vec<String>; 3];

fn parts(function: &Function, flow: &dyn Flow, options: Options) -> Parts {
    [code(function, flow, options), header::rows(function), header::other_keys(function)]
}

fn code(function: &Function, flow: &dyn Flow, options: Options) -> Vec<String> {
    let mut function = function.clone();
    for block in Vec::from_iter(function.layout().blocks()) {
        forget_even_odds(function.successors_mut(block, flow));
    }
    for inst in Vec::from_iter(function.layout().all_insts().filter(|_| !options.liveness)) {
        let flags = RegFlags::KILLED | RegFlags::DEAD | RegFlags::RENAMABLE;
        function[inst].regs_mut().for_each(|operand| operand.flags.remove(flags));
    }
    let lines = listing::lines(&function).into_iter();
    lines.filter(|it| options.liveness || it.shown != Shown::LiveIns).map(|it| it.text).collect()
}

/// Even odds are what llc gives to edges that have none, up to rounding.
fn forget_even_odds(edges: &mut [Successor]) {
    let odds = || edges.iter().map(|edge| edge.probability);
    if odds().min().flatten().zip(odds().max().flatten()).is_some_and(|(low, high)| high - low <= 1)
    {
        edges.iter_mut().for_each(|edge| edge.probability = None);
    }
}

fn hunks(title: &str, [old, new]: &[Vec<String>; 2]) -> String {
    if old == new {
        return String::new();
    }
    let labels = Vec::from_iter((0..old.len()).filter(|&at| old[at].starts_with("bb.")));
    let heading = |first_change: usize| {
        let above = &labels[..labels.partition_point(|&at| at < first_change)];
        let block = above.last().and_then(|&at| old[at].split([':', ' ']).next());
        Cyan.on(format!("@@ {} @@", Vec::from_iter(once(title).chain(block)).join(" ")))
    };
    let context = |line: &String| Plain.on(format!(" {line}"));
    let mut lines = Vec::new();
    for Edit { same: [same, _], changed: [gone, come] } in edits::between(old, new) {
        let (mut same, is_last) = (&old[same], gone.is_empty() && come.is_empty());
        if lines.is_empty() || is_last || same.len() > 2 * CONTEXT_LINES {
            if !lines.is_empty() {
                lines.extend(same.iter().take(CONTEXT_LINES).map(context));
            }
            if is_last {
                break;
            }
            lines.push(heading(gone.start));
            same = &same[same.len().saturating_sub(CONTEXT_LINES)..];
        }
        lines.extend(same.iter().map(context));
        lines.extend(old[gone].iter().map(|line| Red.on(format!("-{line}"))));
        lines.extend(new[come].iter().map(|line| Green.on(format!("+{line}"))));
    }
    lines.join("\n") + "\n"
}
