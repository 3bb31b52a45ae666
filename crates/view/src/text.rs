//! A report as coloured text.

use std::fmt::{self, Display, Formatter};

use crate::Report;
use crate::facts::Site;
use crate::live::LiveSet;
use crate::paint::Paint::{Bold, Cyan, Green, Plain, Red};
use crate::report::{Load, Node};
use crate::table::{Align, Table};
use crate::traffic::{Breakdown, Tally};

/// `count` with the noun that suits it.
pub(crate) fn counted(count: usize, [one, many]: [&str; 2]) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

impl Report {
    /// The summary, without the name.
    pub(crate) fn summary(&self) -> String {
        let counts = [
            (self.blocks, 0, ["block", "blocks"]),
            (self.instructions, 0, ["instruction", "instructions"]),
            (self.traffic.spills, self.in_loops.spills, ["spill", "spills"]),
            (self.traffic.reloads, self.in_loops.reloads, ["reload", "reloads"]),
            (self.traffic.copies, self.in_loops.copies, ["copy", "copies"]),
        ];
        let counts = counts.map(|(count, in_loops, nouns)| match in_loops {
            0 => counted(count, nouns),
            _ => format!("{} ({in_loops} in loops)", counted(count, nouns)),
        });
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
        self.occupancy.iter().try_for_each(|waves| writeln!(f, "  {waves}"))?;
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
        self.pressure.iter().try_for_each(|loads| self.write_pressure(loads, f))?;
        self.spill_code.iter().try_for_each(|it| write_spill_code(it, f))?;
        self.live.iter().flatten().try_for_each(|set| write_live(set, f))
    }
}

/// A frequency, or a count that is weighted by one.
pub(crate) fn weight(value: f64) -> String {
    match value {
        0.0 => "0".to_owned(),
        ..0.01 | 1e7.. => format!("{value:.1e}"),
        ..10.0 => format!("{value:.2}"),
        _ => format!("{value:.0}"),
    }
}

fn write_spill_code(Breakdown { blocks, loops }: &Breakdown, f: &mut Formatter) -> fmt::Result {
    let headings = ["runs", "spills", "weighted", "reloads", "weighted", "copies", "weighted"];
    let mut table =
        Table::new([("", Align::Left)].into_iter().chain(headings.map(|it| (it, Align::Right))));
    let loops = loops.iter().map(|it| (format!("loop {}, depth {}", it.block, it.loop_depth), it));
    for (name, row) in loops.chain(blocks.iter().map(|it| (it.block.clone(), it))) {
        let Tally { counts, weighted } = row.tally;
        let pairs = counts.all().into_iter().zip(weighted.all());
        let cells = pairs.flat_map(|(count, weighted)| [count.to_string(), weight(weighted)]);
        let cells = [weight(row.frequency)].into_iter().chain(cells).map(|it| (Plain, it));
        table.add([(Cyan, name)].into_iter().chain(cells));
    }
    if blocks.is_empty() { Ok(()) } else { table.write("  ", f) }
}

impl Site {
    fn brief(&self) -> String {
        let line = self.line.map_or(String::new(), |line| format!(", line {line}"));
        format!("{}{line}: {}", self.block, self.opcode)
    }
}

fn write_live(set: &LiveSet, f: &mut Formatter) -> fmt::Result {
    let LiveSet { set: name, pressure, limit, at, values } = set;
    let figure =
        if pressure > limit { Red } else { Green }.on(format!("{name} {pressure}/{limit}"));
    let place = match (&at.text, at.line) {
        (Some(text), Some(line)) => format!("after line {line}, in {}: {text}", at.block),
        (Some(text), None) => format!("in {}, after {text}", at.block),
        (None, _) => format!("at the top of {}", at.block),
    };
    writeln!(f, "  {figure} {}", Plain.on(place))?;
    let headings = ["value", "size", "unused in loop", "defined", "next use", "source"];
    let align = |heading| (heading, if heading == "size" { Align::Right } else { Align::Left });
    let mut table = Table::new(headings.map(align));
    for value in values {
        let class = value.class.map_or(String::new(), |class| format!(":{class}"));
        table.add([
            (Green, format!("{}{class}", value.register)),
            (Plain, value.size.to_string()),
            (Cyan, value.passes_through.clone().unwrap_or_default()),
            (Plain, value.definition.as_ref().map_or("on entry".to_owned(), Site::brief)),
            (Plain, value.next_use.brief()),
            (Plain, value.source.clone().unwrap_or_default()),
        ]);
    }
    if values.is_empty() { Ok(()) } else { table.write("    ", f) }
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
