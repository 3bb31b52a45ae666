//! A report's graphs for Graphviz.

use rustc_hash::FxHashMap;

use crate::Report;
use crate::paint::printable;
use crate::report::{FlowNode, Node};

/// `text` for the inside of a quoted label, where Graphviz reads escapes and HTML's entities.
fn escape(text: &str) -> String {
    printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

impl Report {
    /// One `digraph` for each graph that the report holds.
    pub fn dot(&self) -> String {
        let name = escape(&self.name);
        let bodies =
            self.cfg.as_deref().map(control).into_iter().chain(self.rdf.as_deref().map(data));
        let graph = |body| {
            let style = "node [shape=box, fontname=monospace];";
            format!("digraph \"{name}\" {{\n  label=\"{name}\";\n  {style}\n{body}}}\n")
        };
        bodies.map(graph).collect()
    }
}

fn control(nodes: &[Node]) -> String {
    let mut text = String::new();
    for Node { block, successors, dominator, loop_header, loop_depth, code, .. } in nodes {
        let place = loop_header.as_ref().map(|it| format!(" (loop {it}, depth {loop_depth})"));
        let code: String = code.iter().map(|line| format!("  {}\\l", escape(line))).collect();
        text +=
            &format!("  \"{block}\" [label=\"{block}{}:\\l{code}\"];\n", place.unwrap_or_default());
        text.extend(successors.iter().map(|next| format!("  \"{block}\" -> \"{next}\";\n")));
        if let Some(dominator) = dominator {
            let style = "style=dotted, color=gray, constraint=false";
            text += &format!("  \"{dominator}\" -> \"{block}\" [{style}];\n");
        }
    }
    text
}

fn data(nodes: &[FlowNode]) -> String {
    let defs =
        nodes.iter().enumerate().flat_map(|(at, it)| it.defs.iter().map(move |d| (d.def, at)));
    let (makers, mut text): (FxHashMap<usize, usize>, _) = (defs.collect(), String::new());
    for (at, node) in nodes.iter().enumerate() {
        let block = node.block.as_ref().map_or(String::new(), |it| format!("{it}: "));
        text += &format!("  n{at} [label=\"{block}{}\"];\n", escape(&node.text));
        let uses = node.uses.iter().filter_map(|it| Some((makers.get(&it.def)?, &*it.lane)));
        let mut uses = Vec::from_iter(uses);
        uses.sort_unstable();
        uses.dedup();
        for group in uses.chunk_by(|a, b| a.0 == b.0) {
            let lanes = escape(&Vec::from_iter(group.iter().map(|it| it.1)).join(" "));
            text += &format!("  n{} -> n{at} [label=\"{lanes}\"];\n", group[0].0);
        }
    }
    text
}
