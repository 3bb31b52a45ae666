//! A report as coloured text.

use std::fmt::{self, Display, Formatter};

use crate::Report;
use crate::paint::Paint::{Bold, Cyan, Green, Plain, Red};
use crate::report::{Load, Node};

impl Report {
    /// The summary, without the name.
    pub(crate) fn summary(&self) -> String {
        let counts = [
            (self.blocks, "block"),
            (self.instructions, "instruction"),
            (self.spills, "spill"),
            (self.reloads, "reload"),
        ];
        let counts = counts.map(|(n, noun)| format!("{n} {noun}{}", if n == 1 { "" } else { "s" }));
        let mut text = format!("{}, {}; {}", self.target, self.stage, counts.join(", "));
        for (nth, it) in self.peak_pressure.iter().enumerate() {
            let lead = if nth == 0 { "; peak pressure" } else { "," };
            text += &format!("{lead} {} {}/{}", it.set, it.peak, it.limit);
        }
        text
    }

    fn write_pressure(&self, loads: &[Load], f: &mut Formatter) -> fmt::Result {
        let width = |set: &str| set.len().max(4);
        let sets = self.peak_pressure.iter().map(|it| format!("{:>1$}", it.set, width(it.set)));
        writeln!(f, "  {}", Bold.on(Vec::from_iter(sets).join(" ")))?;
        for block in loads.chunk_by(|a, b| a.block == b.block) {
            writeln!(f, "  {}:", Cyan.on(&block[0].block))?;
            for load in block {
                f.write_str("  ")?;
                for (&weight, it) in load.after.iter().zip(&self.peak_pressure) {
                    let paint = if weight > it.limit { Red } else { Green };
                    write!(f, "{} ", paint.on(format!("{weight:>0$}", width(it.set))))?;
                }
                writeln!(f, " {}", Plain.on(&load.text))?;
            }
        }
        Ok(())
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}: {}", Bold.on(&self.name), Plain.on(self.summary()))?;
        self.cfg.iter().flatten().try_for_each(|node| write_node(node, f))?;
        for live in self.liveness.iter().flatten() {
            writeln!(f, "  {}:", Cyan.on(&live.block))?;
            for (end, names) in [("in: ", &live.live_in), ("out:", &live.live_out)] {
                let names = if names.is_empty() { "none".to_owned() } else { names.join(" ") };
                writeln!(f, "    live {end} {}", Green.on(names))?;
            }
        }
        for line in self.rdf_text.lines() {
            let paint = match line.len() - line.trim_start().len() {
                0 => Cyan,
                2 => Plain,
                _ => Green,
            };
            writeln!(f, "  {}", paint.on(line))?;
        }
        self.pressure.iter().try_for_each(|loads| self.write_pressure(loads, f))
    }
}

fn write_node(node: &Node, f: &mut Formatter) -> fmt::Result {
    let next = if node.successors.is_empty() { "exit".into() } else { node.successors.join(", ") };
    write!(f, "  {} -> {next}", Cyan.on(&node.block))?;
    if !node.reachable {
        write!(f, "; {}", Red.on("unreachable"))?;
    }
    if let Some(dominator) = &node.dominator {
        write!(f, "; dominator {dominator}")?;
    }
    if let Some(header) = &node.loop_header {
        let outer = node.outer_loop.as_ref().map_or(String::new(), |it| format!(", within {it}"));
        write!(f, "; {}", Green.on(format!("loop {header}, depth {}{outer}", node.loop_depth)))?;
    }
    writeln!(f)
}
