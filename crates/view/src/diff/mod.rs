//! What really changed between two files.
//!
//! Each function becomes lines in one spelling. The two lists are aligned with all numbers hidden,
//! the aligned lines pair the second file's names with the first's, one to one, and the renamed lines
//! are compared. So functions that compare equal differ in nothing but names, and one new register
//! does not change every line behind it.

mod names;

use std::iter::once;

use mirlathe_ir::{Function, Module, Reg, RegFlags};
use rustc_hash::{FxHashMap, FxHashSet};
use similar::DiffTag;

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

/// The differences in the unified format, with colour. It is empty if there are none.
pub fn modules(modules: [&Module; 2], options: Options) -> String {
    let mut text = hunks("IR module", &modules.map(ir_lines));
    let by_name =
        modules.map(|it| FxHashMap::from_iter(it.functions.iter().map(|f| (f.name(), f))));
    let added = modules[1].functions.iter().filter(|it| !by_name[0].contains_key(it.name()));
    for name in modules[0].functions.iter().chain(added).map(Function::name) {
        let mut sides = by_name.each_ref().map(|all| {
            all.get(name).map_or_else(Default::default, |function| parts(function, options))
        });
        if !options.numbering {
            names::adopt(&mut sides);
        }
        let lines = sides.map(|[code, mut rows, header]| {
            rows.sort_unstable();
            [header, rows, code].concat()
        });
        text += &hunks(name, &lines);
    }
    if text.is_empty() {
        return text;
    }
    let [old, new] = modules.map(|module| module.source().name());
    format!("{}\n{}\n{text}", Bold.on(format!("--- {old}")), Bold.on(format!("+++ {new}")))
}

fn ir_lines(module: &Module) -> Vec<String> {
    let lines = module.ir.iter().flat_map(|ir| ir.text().lines()).map(str::trim);
    let counts =
        |it: &&str| !it.is_empty() && !it.starts_with(';') && !it.starts_with("source_filename");
    lines.filter(counts).map(str::to_owned).collect()
}

/// The code, the rows of tables, whose order does not count, and the rest of the header.
type Parts = [Vec<String>; 3];

const TABLES: [(&str, &str); 4] = [
    ("stack", "%stack."),
    ("fixedStack", "%fixed-stack."),
    ("constants", "%const."),
    ("jumpTable", "%jump-table."),
];

fn parts(function: &Function, options: Options) -> Parts {
    let (mut rows, mut header) =
        (register_rows(function), vec![format!("name: {}", function.name())]);
    for key in function.header().keys().filter(|it| !matches!(*it, "name" | "body" | "registers")) {
        let raw = function.header().raw(key).unwrap_or("");
        let prefix = TABLES.iter().find(|it| it.0 == key).map(|it| it.1);
        let mut in_row = false;
        for line in raw.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#')) {
            let line = line.strip_prefix(&format!("{key}:")).unwrap_or(line).trim_start();
            let line = without_padding(line);
            let id = ["- { id: ", "- id: "].iter().find_map(|start| line.strip_prefix(start));
            match (prefix.zip(id), rows.last_mut()) {
                (Some((prefix, rest)), _) => {
                    in_row = true;
                    rows.push(format!("{prefix}{}", rest.replacen(", ", ": { ", 1)));
                }
                (None, Some(row)) if in_row => row.extend([" ", &line]),
                _ if matches!(&*line, "" | "[]") => {}
                _ => header.push(format!("{key}: {line}")),
            }
        }
    }
    [code(function, options), rows, header]
}

/// YAML's line with one space behind its key.
fn without_padding(line: &str) -> String {
    line.split_once(": ").map_or(line.to_owned(), |(key, it)| format!("{key}: {}", it.trim_start()))
}

/// What the code does not show of its registers: hints, and the classes of those without definition.
fn register_rows(function: &Function) -> Vec<String> {
    let operands = || function.layout().all_insts().flat_map(|inst| function[inst].regs());
    let defined = FxHashSet::from_iter(operands().filter(|it| it.1.is_def()).map(|it| it.1.reg));
    let used = FxHashSet::from_iter(operands().filter_map(|it| it.1.reg.as_virt()));
    let rows = used.into_iter().filter_map(|vreg| {
        let data = &function[vreg];
        let hint = data.hint.map(|reg| function.show_operand(&mirlathe_ir::Operand::using(reg)));
        let hint = hint.map(|reg| format!(" prefers {reg}"));
        let class = data.class.map_or("_", |class| class.as_str());
        (hint.is_some() || !defined.contains(&Reg::Virt(vreg)))
            .then(|| format!("{}:{class}{}", data.name, hint.unwrap_or_default()))
    });
    rows.collect()
}

fn code(function: &Function, options: Options) -> Vec<String> {
    let mut function = function.clone();
    for inst in Vec::from_iter(function.layout().all_insts().filter(|_| !options.liveness)) {
        let flags = RegFlags::KILLED | RegFlags::DEAD | RegFlags::RENAMABLE;
        function[inst].regs_mut().for_each(|operand| operand.flags.remove(flags));
    }
    let lines = listing::lines(&function).into_iter();
    lines.filter(|it| options.liveness || it.shown != Shown::LiveIns).map(|it| it.text).collect()
}

fn hunks(title: &str, [old, new]: &[Vec<String>; 2]) -> String {
    if old == new {
        return String::new();
    }
    let labels = Vec::from_iter((0..old.len()).filter(|&at| old[at].starts_with("bb.")));
    let mut lines = Vec::new();
    for hunk in similar::group_diff_ops(listing::edits(old, new), CONTEXT_LINES) {
        let first_change = hunk.first().map_or(0, |edit| edit.old_range().end);
        let above = &labels[..labels.partition_point(|&at| at < first_change)];
        let block = above.last().and_then(|&at| old[at].split([':', ' ']).next());
        let heading = Vec::from_iter(once(title).chain(block)).join(" ");
        lines.push(Cyan.on(format!("@@ {heading} @@")));
        for (tag, gone, come) in hunk.iter().map(|edit| edit.as_tag_tuple()) {
            if tag == DiffTag::Equal {
                lines.extend(old[gone].iter().map(|line| Plain.on(format!(" {line}"))));
            } else {
                lines.extend(old[gone].iter().map(|line| Red.on(format!("-{line}"))));
                lines.extend(new[come].iter().map(|line| Green.on(format!("+{line}"))));
            }
        }
    }
    lines.join("\n") + "\n"
}
