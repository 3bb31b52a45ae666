//! A function's header as lines, without what llc would take for granted.

use mirlathe_ir::{Function, Node, Operand, Property, Reg, is_default};
use rustc_hash::FxHashSet;

/// The tables whose rows have names, each with the beginning of those.
const TABLES: [(&str, &str); 4] = [
    ("stack", "%stack."),
    ("fixedStack", "%fixed-stack."),
    ("constants", "%const."),
    ("jumpTable", "%jump-table."),
];

const TARGET_INFO: &str = "machineFunctionInfo";

/// A line for each stack object, constant and jump table, and for some registers.
pub(super) fn rows(function: &Function) -> Vec<String> {
    let mut rows = register_rows(function);
    for (key, prefix) in TABLES {
        let Some(table) = function.header().get(key) else { continue };
        for row in table.get("entries").unwrap_or(&table).items() {
            let rest = spell_entries(row, &|key, node| key != "id" && !is_default(key, node));
            rows.push(format!("{prefix}{}: {rest}", row.text("id").unwrap_or("")));
        }
    }
    rows
}

/// The name, and then a line for each other key or item, in the order of the keys.
pub(super) fn other_keys(function: &Function) -> Vec<String> {
    let mut lines = Vec::new();
    for key in function.header().keys().filter(|it| !matches!(*it, "name" | "registers")) {
        let is_table = TABLES.iter().any(|it| it.0 == key) && key != "jumpTable";
        let Some(node) = (!is_table).then(|| function.header().get(key)).flatten() else {
            continue;
        };
        let counts = |inner: &str, node: &Node| match key {
            // A target's defaults are not known, and `false` may not be one.
            TARGET_INFO => !matches!(node.as_str(), Some("" | "None")),
            _ => inner != "entries" && !is_implied(function, inner, node),
        };
        for (inner, value) in node.entries().iter().filter(|(key, node)| counts(key, node)) {
            lines.push((format!("{key}: {inner}"), spell(value, &counts)));
        }
        lines.extend(node.items().iter().map(|item| (key.to_owned(), spell(item, &counts))));
        if node.children().next().is_none() && key != TARGET_INFO && counts(key, &node) {
            lines.push((key.to_owned(), spell(&node, &counts)));
        }
    }
    lines.sort_by(|a, b| a.0.cmp(&b.0));
    let lines = lines.into_iter().map(|(key, value)| format!("{key}: {value}"));
    std::iter::once(format!("name: {}", function.name())).chain(lines).collect()
}

/// Whether llc would come to this value without being told.
fn is_implied(function: &Function, key: &str, node: &Node) -> bool {
    let shown = [Property::Ssa, Property::NoPhis, Property::NoVRegs];
    if let Some(property) = shown.into_iter().find(|property| property.key() == key) {
        return function.declared(property) == function.computed(property);
    }
    let number = node.as_str().and_then(|text| text.parse::<u64>().ok());
    let alignments = function.stack_objects().filter_map(|object| function[object].alignment);
    is_default(key, node)
        || (key == "alignment" && number == Some(1))
        || (key == "maxAlignment" && number.is_some() && number <= alignments.max())
}

/// `node` on one line, with the entries that `counts` accepts. The reader has limited its depth.
fn spell(node: &Node, counts: &dyn Fn(&str, &Node) -> bool) -> String {
    match node.as_str() {
        Some(text) => text.to_owned(),
        None if node.entries().is_empty() => {
            format!(
                "[{}]",
                Vec::from_iter(node.items().iter().map(|it| spell(it, counts))).join(", ")
            )
        }
        None => spell_entries(node, counts),
    }
}

fn spell_entries(node: &Node, counts: &dyn Fn(&str, &Node) -> bool) -> String {
    let entries = node.entries().iter().filter(|(key, node)| counts(key, node));
    let mut entries =
        Vec::from_iter(entries.map(|(key, it)| format!("{key}: {}", spell(it, counts))));
    entries.sort_unstable();
    format!("{{ {} }}", entries.join(", "))
}

/// What the code does not show of its registers: hints, and the classes of those without definition.
fn register_rows(function: &Function) -> Vec<String> {
    let operands = || function.layout().all_insts().flat_map(|inst| function[inst].regs());
    let defined = FxHashSet::from_iter(operands().filter(|it| it.1.is_def()).map(|it| it.1.reg));
    let used = FxHashSet::from_iter(operands().filter_map(|it| it.1.reg.as_virt()));
    let rows = used.into_iter().filter_map(|vreg| {
        let data = &function[vreg];
        let hint = data.hint.map(|reg| function.show_operand(&Operand::using(reg)));
        let hint = hint.map(|reg| format!(" prefers {reg}"));
        let class = data.class.map_or("_", |class| class.as_str());
        (hint.is_some() || !defined.contains(&Reg::Virt(vreg)))
            .then(|| format!("{}:{class}{}", data.name, hint.unwrap_or_default()))
    });
    rows.collect()
}
