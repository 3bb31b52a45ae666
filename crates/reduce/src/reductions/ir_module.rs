//! Reductions of the IR module, which is only text with an index.
//!
//! Nothing here can verify IR, so each edit is of a kind that keeps valid IR valid.

use std::ops::Range;

use mirlathe_ir::{IrItem, IrItemKind, IrModule, IrName, Module, ir_tokens, without_comments};
use rustc_hash::FxHashSet;

use super::ir_references::{strip_all, strip_locals};
use crate::edit::Picker;

/// Replacements of ranges of the IR's text, in order and apart.
type Cuts = Vec<(Range<usize>, String)>;

fn apply(module: &mut Module, cuts: Cuts) {
    let Some(ir) = module.ir.as_mut().filter(|_| !cuts.is_empty()) else { return };
    let (old, mut new, mut done) = (ir.text(), String::new(), 0);
    for (range, text) in cuts {
        new.extend([old.get(done..range.start).unwrap_or(""), &text]);
        done = range.end.max(done);
    }
    new.push_str(&old[done..]);
    ir.set_text(&new);
}

/// Lets `cut` edit each item. It gets the item's tokens, at their offsets in the whole text.
fn edit_items(
    module: &mut Module,
    mut cut: impl FnMut(&IrModule, &IrItem, &[(usize, &str)], &mut Cuts),
) {
    let Some(ir) = &module.ir else { return };
    let mut cuts = Cuts::new();
    for item in ir.items() {
        let tokens = ir_tokens(&ir.text()[item.lines.clone()])
            .map(|(at, token)| (item.lines.start + at, token));
        cut(ir, item, &tokens.collect::<Vec<_>>(), &mut cuts);
    }
    apply(module, cuts);
}

fn end_of((at, token): (usize, &str)) -> usize {
    at + token.len()
}

fn nesting(token: &str) -> isize {
    isize::from(matches!(token, "(" | "{" | "[")) - isize::from(matches!(token, ")" | "}" | "]"))
}

/// The index of the brace that opens a definition's body, which ends with the item.
fn body_start(tokens: &[(usize, &str)]) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().rposition(|(_, token)| {
        depth += nesting(token);
        depth == 0
    })
}

fn is_stub(tokens: &[(usize, &str)]) -> bool {
    matches!(
        tokens,
        [.., (_, "{"), (_, "unreachable"), _] | [.., (_, "{"), (_, "ret"), (_, "void"), _]
    )
}

fn indentation<'a>(ir: &'a IrModule, item: &IrItem) -> &'a str {
    let text = &ir.text()[item.lines.clone()];
    &text[..text.len() - text.trim_start().len()]
}

pub(super) fn whole(module: &mut Module, pick: &mut Picker) {
    if module.ir.is_some() && pick.take() {
        module.ir = None;
        module.functions.iter_mut().for_each(strip_all);
    }
}

/// Removes machine functions, and leaves the IR as it is. One always stays.
pub(super) fn machine_functions(module: &mut Module, pick: &mut Picker) {
    let keep: Vec<bool> = module.functions.iter().map(|_| !pick.take()).collect();
    if keep.contains(&true) {
        let mut keep = keep.into_iter();
        module.functions.retain(|_| keep.next() == Some(true));
    }
}

const DEFINING_LINKAGES: [&str; 7] =
    ["private", "internal", "available_externally", "linkonce", "linkonce_odr", "weak", "weak_odr"];

/// Removes machine functions. Their IR functions become declarations, since llc would make an empty
/// machine function for each, which many passes do not expect.
pub(super) fn functions(module: &mut Module, pick: &mut Picker) {
    let before = module.functions.len();
    machine_functions(module, pick);
    if module.functions.len() < before {
        declare_others(module);
    }
}

/// Cuts the IR down to what the machine functions need.
pub fn prune_ir(module: &mut Module) {
    declare_others(module);
    declare_aliases(module);
    collect_garbage(module);
}

/// An alias or an ifunc needs a definition, so one of a declared function becomes a declaration too.
fn declare_aliases(module: &mut Module) {
    edit_items(module, |ir, item, tokens, cuts| {
        let mut rest =
            tokens.iter().map(|it| it.1).skip_while(|it| !matches!(*it, "alias" | "ifunc"));
        let is_declared =
            |token| ir.item(token).is_some_and(|it| it.kind == IrItemKind::Declaration);
        if item.kind == IrItemKind::Global && rest.any(is_declared) {
            let whole = tokens[0].0..end_of(tokens[tokens.len() - 1]);
            cuts.push((whole, format!("declare void {}()", &ir.text()[item.name.clone()])));
        }
    });
}

/// Turns each IR function that has no machine function into a declaration.
fn declare_others(module: &mut Module) {
    let Some(ir) = &module.ir else { return };
    let staying = module.functions.iter().filter_map(|function| ir.global(function.name()));
    let staying: FxHashSet<usize> = staying.map(|item| item.name.start).collect();
    edit_items(module, |ir, item, tokens, cuts| {
        if item.kind != IrItemKind::Definition || staying.contains(&item.name.start) {
            return;
        }
        let mut depth = 0;
        let close = tokens.iter().filter(|(at, _)| *at >= item.name.end).find(|(_, token)| {
            depth += nesting(token);
            depth == 0
        });
        let Some((&close, &last)) = close.zip(tokens.last()) else { return };
        let first = tokens[1 + usize::from(DEFINING_LINKAGES.contains(&tokens[1].1))].0;
        cuts.push((
            tokens[0].0..end_of(last),
            format!("declare {}", &ir.text()[first..end_of(close)]),
        ));
    });
}

pub(super) fn bodies(module: &mut Module, pick: &mut Picker) {
    let mut stubbed = FxHashSet::default();
    edit_items(module, |ir, item, tokens, cuts| {
        let Some(open) =
            (item.kind == IrItemKind::Definition).then(|| body_start(tokens)).flatten()
        else {
            return;
        };
        if !is_stub(tokens) && pick.take() {
            let indent = indentation(ir, item);
            cuts.push((
                tokens[open].0..end_of(tokens[tokens.len() - 1]),
                format!("{{\n{indent}  unreachable\n{indent}}}"),
            ));
            stubbed.insert(
                IrName(ir.text()[item.name.clone()].trim_start_matches('@').into()).decoded(),
            );
        }
    });
    module.functions.iter_mut().filter(|it| stubbed.contains(it.name())).for_each(strip_locals);
}

/// Stubs lose their parameters and attachments, and variables their types and values.
pub(super) fn signatures(module: &mut Module, pick: &mut Picker) {
    edit_items(module, |ir, item, tokens, cuts| {
        let name = &ir.text()[item.name.clone()];
        let Some((&first, &last)) = tokens.first().zip(tokens.last()) else { return };
        let words = || tokens.iter().map(|&(_, token)| token);
        let groups = words().filter(|token| token.starts_with('#') && ir.item(token).is_some());
        let groups: String = groups.flat_map(|group| [" ", group]).collect();
        let conventions = words()
            .take_while(|&word| word != name)
            .filter(|it| it.ends_with("cc") || it.starts_with("amdgpu_"));
        let convention: String = conventions.flat_map(|word| [word, " "]).collect();
        let indent = indentation(ir, item);
        let plain = match item.kind {
            IrItemKind::Definition if is_stub(tokens) => format!(
                "define {convention}void {name}(){groups} {{\n{indent}  ret void\n{indent}}}"
            ),
            IrItemKind::Declaration if !name.starts_with("@llvm.") => {
                format!("declare void {name}()")
            }
            IrItemKind::Global => format!("{name} = external global i8"),
            _ => return,
        };
        if plain.len() < end_of(last) - first.0 && pick.take() {
            cuts.push((first.0..end_of(last), plain));
        }
    });
}

/// Whether the item matters though nothing names it: `target triple`, `!llvm.module.flags`.
fn is_root(ir: &IrModule, item: &IrItem) -> bool {
    let is_numbered =
        ir.text()[item.name.clone()].bytes().skip(1).all(|byte| byte.is_ascii_digit());
    item.kind == IrItemKind::Other || item.kind == IrItemKind::Metadata && !is_numbered
}

/// Removes the items that neither a root nor the machine code leads to.
fn collect_garbage(module: &mut Module) {
    let Some(ir) = &module.ir else { return };
    let own = module.functions.iter().filter_map(|function| ir.global(function.name()));
    let mut pending: Vec<&IrItem> =
        own.chain(ir.items().iter().filter(|item| is_root(ir, item))).collect();
    let mentioned = |text: &str| {
        let names = ir_tokens(text)
            .map(|(_, token)| token)
            .filter(|it| it.len() > 1 && it.starts_with(['@', '!', '#', '%', '$']));
        names.filter_map(|name| ir.item(name)).collect::<Vec<_>>()
    };
    for function in &module.functions {
        // Line by line, so that a stray quote hides nothing.
        pending.extend(function.print().lines().flat_map(mentioned));
    }
    let mut used = FxHashSet::default();
    while let Some(item) = pending.pop() {
        if used.insert(item.lines.start) {
            let text = &ir.text()[item.lines.clone()];
            pending.extend(mentioned(text));
            // A bare `comdat` names the comdat that is called as the global is.
            let own_name =
                ir.text()[item.name.clone()].strip_prefix('@').filter(|_| text.contains("comdat"));
            pending.extend(own_name.and_then(|name| ir.item(&format!("${name}"))));
        }
    }
    let unused = ir.items().iter().filter(|item| !used.contains(&item.lines.start));
    let cuts = unused.map(|item| (item.lines.clone(), String::new())).collect();
    apply(module, cuts);
}

pub(super) fn unused(module: &mut Module, pick: &mut Picker) {
    if module.ir.is_some() && pick.take() {
        collect_garbage(module);
    }
}

pub(super) fn roots(module: &mut Module, pick: &mut Picker) {
    let mut changed = false;
    edit_items(module, |ir, item, _, cuts| {
        if is_root(ir, item) && pick.take() {
            cuts.push((item.lines.clone(), String::new()));
            changed = true;
        }
    });
    if changed {
        collect_garbage(module);
    }
}

/// The parts of the bracketed list that ends `tokens`, each beginning where `begins` says.
fn list_parts<'t, 's>(
    tokens: &'t [(usize, &'s str)],
    begins: impl Fn(&str, &str) -> bool,
) -> Vec<&'t [(usize, &'s str)]> {
    let inner =
        body_start(tokens).and_then(|open| tokens.get(open + 1..tokens.len() - 1)).unwrap_or(&[]);
    let mut depth = 0;
    let joined = |&(_, before): &(usize, &str), &(_, token): &(usize, &str)| {
        depth += nesting(before);
        depth > 0 || !begins(before, token)
    };
    inner.chunk_by(joined).collect()
}

pub(super) fn attributes(module: &mut Module, pick: &mut Picker) {
    edit_items(module, |ir, item, tokens, cuts| {
        if item.kind == IrItemKind::Attributes {
            let parts =
                list_parts(tokens, |before, token| before != "=" && !matches!(token, "=" | "("));
            let chosen = pick.among(&parts);
            // LLVM rejects an empty group, and ignores a reference to one that is missing.
            if chosen.len() == parts.len() {
                cuts.extend((!parts.is_empty()).then(|| (item.lines.clone(), String::new())));
                return;
            }
            for part in chosen {
                let before = ir.text()[..part[0].0].trim_end().len();
                cuts.push((before..end_of(part[part.len() - 1]), String::new()));
            }
        }
    });
}

pub(super) fn features(module: &mut Module, pick: &mut Picker) {
    edit_items(module, |_, _, tokens, cuts| {
        for window in
            tokens.windows(3).filter(|it| it[0].1 == "\"target-features\"" && it[1].1 == "=")
        {
            let all: Vec<&str> = window[2].1.trim_matches('"').split(',').collect();
            let kept: Vec<&str> = all.iter().copied().filter(|_| !pick.take()).collect();
            if kept.len() < all.len() {
                cuts.push((window[2].0..end_of(window[2]), format!("\"{}\"", kept.join(","))));
            }
        }
    });
}

/// The fields of debug nodes that may be left out.
const OPTIONAL_FIELDS: [&str; 17] = [
    "type",
    "vtableHolder",
    "containingType",
    "retainedNodes",
    "retainedTypes",
    "enums",
    "globals",
    "imports",
    "macros",
    "elements",
    "templateParams",
    "declaration",
    "linkageName",
    "producer",
    "splitDebugInlining",
    "nameTableKind",
    "scopeLine",
];

pub(super) fn metadata(module: &mut Module, pick: &mut Picker) {
    let mut changed = false;
    edit_items(module, |ir, item, tokens, cuts| {
        if item.kind != IrItemKind::Metadata {
            return;
        }
        let parts = list_parts(tokens, |before, _| before == ",");
        // The class or namespace of a function leads to many more nodes.
        let is_function = tokens.iter().any(|it| it.1 == "!DISubprogram");
        let is_optional = |part: &[(usize, &str)]| {
            is_root(ir, item)
                || OPTIONAL_FIELDS.contains(&part[0].1)
                || is_function && part[0].1 == "scope"
        };
        let range = |part: &[(usize, &str)]| part[0].0..end_of(part[part.len() - 1]);
        let kept = parts.iter().filter(|part| !(is_optional(part) && pick.take()));
        let kept: Vec<&str> =
            kept.map(|part| ir.text()[range(part)].trim_end_matches(',')).collect();
        if kept.len() < parts.len() {
            cuts.push((range(parts[0]).start..range(parts[parts.len() - 1]).end, kept.join(", ")));
            changed = true;
        }
    });
    if changed {
        collect_garbage(module);
    }
}

/// Files keep only their own names, so that the result shows nothing of the machine that it came from.
pub(super) fn paths(module: &mut Module, pick: &mut Picker) {
    edit_items(module, |_, _, tokens, cuts| {
        let is_key = |it: &&[(usize, &str)]| matches!(it[0].1, "filename" | "source_filename");
        let Some(entry) = tokens.windows(3).find(is_key) else { return };
        let name = entry[2].1.trim_matches('"');
        let name = name.rsplit("\\\\").next().and_then(|it| it.rsplit('/').next()).unwrap_or(name);
        let (end, rest) = match tokens.iter().any(|it| it.1 == "!DIFile") {
            true => (end_of(tokens[tokens.len() - 1]), ", directory: \"\")"),
            false => (end_of(entry[2]), ""),
        };
        let plain = format!("\"{name}\"{rest}");
        if plain.len() < end - entry[2].0 && pick.take() {
            cuts.push((entry[2].0..end, plain));
        }
    });
}

/// The IR file `text` without comments, and without the folders of source files.
pub fn without_paths(text: &str) -> String {
    let indented: String = text.lines().map(|line| format!("  {line}\n")).collect();
    let wrapped = without_comments(&format!("--- |\n{indented}"));
    let Ok(mut module) = Module::parse("", wrapped) else { return text.to_owned() };
    paths(&mut module, &mut Picker::new(0..usize::MAX));
    let lines = module.ir.iter().flat_map(|ir| ir.text().lines());
    lines.map(|line| format!("{}\n", line.strip_prefix("  ").unwrap_or(line))).collect()
}

/// Whether some IR function is more than a stub.
pub(crate) fn has_code(ir: &IrModule) -> bool {
    let mut definitions = ir.items().iter().filter(|item| item.kind == IrItemKind::Definition);
    definitions.any(|item| !is_stub(&Vec::from_iter(ir_tokens(&ir.text()[item.lines.clone()]))))
}
