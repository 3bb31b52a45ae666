//! The data of the page that shows one function's graph, code and registers.
//!
//! Lanes and virtual registers are numbered together as *slots*. The page gets the slots that each
//! line reads and writes, and follows one register through the blocks when it is clicked.

use std::collections::BTreeMap;

use cranelift_entity::{EntityRef, SecondaryMap};
use mirlathe_analysis::VirtualAccess;
use mirlathe_analysis::registers::{Access, Reader, WriteKind};
use mirlathe_ir::{Block, Function, Inst, Reg, VReg};
use mirlathe_targets::Subtarget;
use serde::Serialize;

use crate::facts::Facts;
use crate::layout::{self, Drawing};
use crate::listing::{self, Line, Shown};
use crate::{Report, Sections};

/// One function of the page that `show` writes.
#[derive(Serialize)]
pub struct Explorer {
    name: String,
    summary: String,
    lines: Vec<CodeLine>,
    blocks: Vec<CodeBlock>,
    /// The slots of each register, by its name with the sigil.
    registers: BTreeMap<String, Vec<usize>>,
    /// The pressure sets, each with its limit and its peak.
    sets: Vec<(&'static str, u32, u32)>,
    drawing: Drawing,
}

#[derive(Default, Serialize)]
struct CodeLine {
    text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reads: Vec<usize>,
    /// What a PHI reads, and at the end of which block.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inputs: Vec<(usize, usize)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    writes: Vec<usize>,
    /// Those of the writes that may leave the old value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    keeps: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pressure: Vec<u32>,
}

#[derive(Serialize)]
struct CodeBlock {
    name: String,
    /// The line of its label.
    start: usize,
    successors: Vec<usize>,
    depth: u32,
}

type Places = SecondaryMap<Block, usize>;

impl Explorer {
    /// Analyses and lays out `function`.
    pub fn new(function: &Function, subtarget: &Subtarget) -> Explorer {
        let (facts, mut places) = (Facts::new(function, subtarget), Places::new());
        function.layout().blocks().enumerate().for_each(|(place, block)| places[block] = place);
        let (mut lines, mut blocks, mut ranks) = (Vec::new(), Vec::new(), Vec::new());
        for Line { text, shown } in listing::lines(function) {
            let mut line = CodeLine::default();
            match shown {
                Shown::Label(block) => {
                    let successors =
                        facts.cfg.successors(block).iter().map(|&it| places[it]).collect();
                    let (name, depth) = (facts.name(block), facts.loops.depth(block));
                    ranks.push(
                        facts.cfg.rank(block).unwrap_or(function.block_capacity() + places[block]),
                    );
                    blocks.push(CodeBlock { name, start: lines.len(), successors, depth });
                }
                Shown::Inst(inst) if !function[inst].bundled => {
                    line = statement(&facts, &places, inst)
                }
                _ => {}
            }
            lines.push(CodeLine { text, ..line });
        }
        let edges = blocks.iter().enumerate();
        let edges = edges.flat_map(|(from, it)| it.successors.iter().map(move |&to| (from, to)));
        Explorer {
            name: function.name().to_owned(),
            summary: Report::of(&facts, Sections::default()).summary(),
            drawing: layout::draw(&ranks, &Vec::from_iter(edges)),
            registers: registers(&facts),
            sets: facts.pressure.iter().map(|set| (set.name, set.limit, set.peak)).collect(),
            lines,
            blocks,
        }
    }
}

fn slot(facts: &Facts, vreg: VReg) -> usize {
    facts.effects.lanes().len() + vreg.index()
}

fn statement(facts: &Facts, places: &Places, head: Inst) -> CodeLine {
    let (mut physical, virtuals) = (Access::default(), VirtualAccess::of(facts.function, head));
    facts.effects.of(facts.function, head, &mut physical);
    let reads = physical.reads.iter().filter(|(_, reader)| !matches!(reader, Reader::Debug(_)));
    let keeps = physical.writes.iter().filter(|(_, kind)| *kind == WriteKind::Keeping);
    let slot = |vreg: &VReg| slot(facts, *vreg);
    let writes = physical.writes.iter().map(|it| it.0.index());
    CodeLine {
        text: String::new(),
        reads: reads.map(|it| it.0.index()).chain(virtuals.reads.iter().map(slot)).collect(),
        inputs: virtuals.inputs.iter().map(|(vreg, from)| (slot(vreg), places[*from])).collect(),
        writes: writes.chain(virtuals.writes.iter().map(slot)).collect(),
        keeps: keeps.map(|it| it.0.index()).collect(),
        pressure: facts.pressure.iter().map(|set| set.after[head]).collect(),
    }
}

fn registers(facts: &Facts) -> BTreeMap<String, Vec<usize>> {
    let (function, lanes) = (facts.function, facts.effects.lanes());
    let operands = function.layout().all_insts().flat_map(|inst| function[inst].regs());
    let live_ins = function.layout().blocks().flat_map(|block| &function[block].live_ins);
    let named = operands.map(|(_, it)| it.reg).chain(live_ins.map(|it| Reg::Phys(it.reg)));
    let entry = |reg| match reg {
        Reg::None => None,
        Reg::Phys(name) => {
            Some((format!("${name}"), lanes.of(name).iter().map(|it| it.index()).collect()))
        }
        Reg::Virt(vreg) => Some((function[vreg].name.to_string(), vec![slot(facts, vreg)])),
    };
    rustc_hash::FxHashSet::from_iter(named).into_iter().filter_map(entry).collect()
}
