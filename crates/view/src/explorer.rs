//! The data of the page that shows one function's graph, code and registers.
//!
//! The page gets the accesses of each part of a register, by line. From those it follows a register
//! when that is clicked, and finds what is live at the cursor, so its size is linear in the code.

use std::collections::BTreeMap;
use std::io;

use cranelift_entity::{EntityRef, SecondaryMap};
use indexmap::IndexSet;
use mirlathe_analysis::pressure::{AccessKind, Part, Point};
use mirlathe_ir::{Block, Entity, Inst, Reg, StackKind};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::facts::Facts;
use crate::layout::{self, Drawing};
use crate::listing::{self, Line, Shown};
use crate::page::Sheet;
use crate::source_lines::source_line;
use crate::traffic::{Breakdown, stack_accesses};
use crate::{Report, Sections};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Explorer {
    summary: String,
    occupancy: Option<String>,
    blocks: Vec<CodeBlock>,
    drawing: Drawing,
    /// The lines that go with the one before: members of a bundle, and what follows a label.
    joined: Vec<usize>,
    files: Vec<File>,
    parts: Vec<CodePart>,
    /// The parts of each physical register, and of each sub-register of a virtual one.
    registers: BTreeMap<String, Vec<usize>>,
    stack: BTreeMap<String, Events>,
    spills: Vec<usize>,
    reloads: Vec<usize>,
    spill_code: Breakdown,
    sources: Vec<String>,
    /// For each line, one more than the index of its source line, or 0.
    source_of: Vec<usize>,
}

#[derive(Serialize)]
struct CodeBlock {
    name: String,
    /// The line of its label.
    start: usize,
    successors: Vec<u32>,
    depth: u32,
    /// The header of its innermost loop; for a header, that of the loop around its own.
    outer: Option<u32>,
    heads: bool,
}

#[derive(Serialize)]
struct File {
    name: &'static str,
    limit: u32,
    peak: u32,
    line: usize,
    counts: Vec<u32>,
}

/// Its virtual register and that one's class; its cell, the cell's file and size; its hull.
#[derive(Serialize)]
struct CodePart(String, &'static str, usize, Option<usize>, u32, Option<[u32; 2]>, Events);

#[derive(Clone, Copy)]
enum Event {
    Read,
    Internal,
    Write,
    Clobber,
    Input,
    /// A write that may leave the old value.
    Update,
}

/// Two numbers for each: eight times the last line of its statement plus its kind, and how far from
/// there the line is that shows it.
#[derive(Default, Serialize)]
struct Events(Vec<i64>);

impl Events {
    fn add(&mut self, event: Event, at: usize, shown: usize) {
        self.0.extend([8 * at as i64 + event as i64, shown as i64 - at as i64]);
    }
}

/// Where the instructions and the points are among the lines.
struct Places<'a> {
    facts: &'a Facts<'a>,
    of_inst: SecondaryMap<Inst, usize>,
    /// The last line before each point.
    of_point: SecondaryMap<Point, usize>,
    /// The point behind each line.
    points: Vec<Point>,
}

impl Sheet {
    /// The sheet on which the function of `facts` is explored.
    pub fn explorer(facts: &Facts) -> io::Result<Sheet> {
        let lines = listing::lines(facts.function);
        let (places, report) =
            (Places::new(facts, &lines), Report::new(facts, Sections::default()));
        let (blocks, drawing) = graph(facts, &lines);
        let (sources, source_of) = sources(facts, &lines);
        let lines_of = |wanted: &dyn Fn(Inst) -> bool| {
            let insts = facts.function.layout().all_insts().filter(|&inst| wanted(inst));
            insts.map(|inst| places.of_inst[inst]).collect()
        };
        let explorer = Explorer {
            summary: report.summary(),
            occupancy: report.occupancy.map(|waves| waves.to_string()),
            blocks,
            drawing,
            joined: (1..lines.len())
                .filter(|&at| places.points[at] == places.points[at - 1])
                .collect(),
            files: places.files(),
            parts: facts.pressure.parts.all().map(|part| places.part(part)).collect(),
            registers: registers(facts),
            stack: places.stack(),
            spills: lines_of(&|inst| facts.traffic.of(inst).spills),
            reloads: lines_of(&|inst| facts.traffic.of(inst).reloads),
            spill_code: facts.traffic.breakdown(facts),
            sources,
            source_of,
        };
        let texts = Vec::from_iter(lines.iter().map(|line| &*line.text));
        Sheet::new(facts.function.name(), None, &texts, &explorer)
    }
}

fn graph(facts: &Facts, lines: &[Line]) -> (Vec<CodeBlock>, Drawing) {
    let (Facts { cfg, loops, .. }, place) =
        (facts, |block: Block| facts.pressure.points.place(block));
    let (mut blocks, mut ranks, mut edges) = (Vec::new(), Vec::new(), Vec::new());
    for (start, line) in lines.iter().enumerate() {
        let Shown::Label(block) = line.shown else { continue };
        let successors = Vec::from_iter(cfg.successors(block).iter().copied().map(place));
        edges.extend(successors.iter().map(|&to| (blocks.len(), to as usize)));
        ranks.push(cfg.rank(block).unwrap_or(facts.function.block_capacity() + blocks.len()));
        let (name, depth) = (facts.name(block), loops.depth(block));
        let heads = loops.header(block) == Some(block);
        let outer = if heads { loops.parent(block) } else { loops.header(block) }.map(place);
        blocks.push(CodeBlock { name, start, successors, depth, outer, heads });
    }
    (blocks, layout::draw(&ranks, &edges))
}

fn sources(facts: &Facts, lines: &[Line]) -> (Vec<String>, Vec<usize>) {
    let (mut names, mut known) = (IndexSet::new(), FxHashMap::default());
    let mut index = |line: &Line| {
        let Shown::Inst(inst) = line.shown else { return None };
        let location = facts.function[inst].debug_location?;
        *known
            .entry(location)
            .or_insert_with(|| Some(names.insert_full(source_line(facts.ir?, location)?).0 + 1))
    };
    let indices = Vec::from_iter(lines.iter().map(|line| index(line).unwrap_or(0)));
    if names.is_empty() { Default::default() } else { (names.into_iter().collect(), indices) }
}

fn registers(facts: &Facts) -> BTreeMap<String, Vec<usize>> {
    let named = facts.pressure.parts.named().filter_map(|(reg, index, parts)| {
        let name = match (reg, index) {
            (Reg::Phys(name), _) => format!("${name}"),
            (Reg::Virt(vreg), Some(index)) => format!("{}.{index}", facts.function[vreg].name),
            _ => return None,
        };
        Some((name, parts.iter().map(|part| part.index()).collect()))
    });
    named.collect()
}

impl<'a> Places<'a> {
    fn new(facts: &'a Facts<'a>, lines: &[Line]) -> Places<'a> {
        let (of_inst, of_point, points) = Default::default();
        let (mut places, mut point) =
            (Places { facts, of_inst, of_point, points }, Point::default());
        for (at, line) in lines.iter().enumerate() {
            match line.shown {
                Shown::Label(block) => point = facts.pressure.points.top(block),
                Shown::Inst(inst) => {
                    (point, places.of_inst[inst]) = (facts.pressure.points.behind(inst), at)
                }
                Shown::LiveIns | Shown::Other => {}
            }
            places.of_point[point] = at;
            places.points.push(point);
        }
        places
    }

    fn files(&self) -> Vec<File> {
        let files = self.facts.files().map(|(_, file)| {
            let peak = self.facts.peak(file);
            File {
                name: file.name,
                limit: file.limit,
                peak: file.peak,
                line: self.points.partition_point(|&point| point < peak),
                counts: self.points.iter().map(|&point| file.at(point)).collect(),
            }
        });
        files.collect()
    }

    fn part(&self, part: Part) -> CodePart {
        let Facts { function, pressure, instructions, .. } = self.facts;
        let mut events = Events::default();
        for access in pressure.accesses.of(part) {
            let is_conditional = access.operand.is_some_and(|(inst, index)| {
                let write =
                    instructions[inst].as_ref().and_then(|it| it.footprint.write(index as usize));
                write.is_some_and(|it| it.is_conditional || !it.kept.is_empty())
            });
            let event = match access.kind {
                AccessKind::Read => Event::Read,
                AccessKind::Internal => Event::Internal,
                AccessKind::Write | AccessKind::Clobber if is_conditional => Event::Update,
                AccessKind::Write => Event::Write,
                AccessKind::Clobber => Event::Clobber,
                AccessKind::Input => Event::Input,
            };
            let at = self.of_point[access.point];
            events.add(event, at, access.operand.map_or(at, |it| self.of_inst[it.0]));
        }
        let index = pressure.parts.cell_of(part);
        let (cell, hull) = (&pressure.parts.cells()[index], pressure.hull(part));
        let owner = cell.owner.map(|vreg| &function[vreg]);
        CodePart(
            owner.map_or(String::new(), |it| it.name.to_string()),
            owner.and_then(|it| it.class).map_or("", |class| class.as_str()),
            index,
            self.facts.files().position(|(file, _)| Some(file) == cell.file),
            cell.registers,
            hull.map(|it| [*it.start(), *it.end()]),
            events,
        )
    }

    /// To take an object's address counts as a read of it.
    fn stack(&self) -> BTreeMap<String, Events> {
        let (function, mut all) = (self.facts.function, BTreeMap::<String, Events>::new());
        for inst in function.layout().all_insts().filter(|&inst| !function[inst].is_debug()) {
            let (data, decoded) = (&function[inst], self.facts.instructions[inst].as_ref());
            let mut objects = Vec::from_iter(data.entities().filter_map(|entity| match entity {
                Entity::Stack(object) => Some(object),
                _ => None,
            }));
            objects.sort_unstable();
            objects.dedup();
            for object in objects {
                let does =
                    |is_store| stack_accesses(data, decoded, is_store).any(|it| it == object);
                let kind = if function[object].fixed { "fixed-stack" } else { "stack" };
                let events = all.entry(format!("%{kind}.{}", function[object].id)).or_default();
                let shown = self.of_inst[inst];
                let at = self.of_point[self.points[shown]];
                if does(false) || !does(true) {
                    events.add(Event::Read, at, shown);
                }
                if does(true) {
                    let is_whole = function[object].kind == StackKind::SpillSlot;
                    events.add(if is_whole { Event::Write } else { Event::Update }, at, shown);
                }
            }
        }
        all
    }
}
