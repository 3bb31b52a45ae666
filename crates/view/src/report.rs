//! What `show` tells of a function, as data. Its serialized form is the JSON that users see.

use cranelift_entity::EntityRef;
use mirlathe_analysis::LiveVirtuals;
use mirlathe_analysis::rdf::{DataFlowGraph, Def, DefSite, GraphOptions, UseSite};
use mirlathe_analysis::registers::{
    Effects, LaneSet, Lanes, Liveness, ReservedLanes, WriteKind, statements,
};
use mirlathe_ir::{Block, Function, Property, VReg};
use serde::Serialize;

use crate::facts::{Facts, Site};
use crate::live::{self, LiveAt, LiveSet};
use crate::occupancy::Waves;
use crate::symbols::demangle;
use crate::traffic::{Breakdown, Counts};

/// Which analyses a [`Report`] holds beyond its summary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sections {
    /// Edges, dominators and loops.
    pub cfg: bool,
    /// The live registers of each block.
    pub liveness: bool,
    /// The register data-flow graph.
    pub rdf: bool,
    /// The pressure after each statement.
    pub pressure: bool,
    /// The spills, reloads and copies of each block and loop.
    pub spills: bool,
    /// The values that are live at some place.
    pub live: Option<LiveAt>,
}

/// A summary of one function, and the analyses that were asked for.
#[derive(Serialize)]
pub struct Report {
    pub(crate) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    demangled: Option<String>,
    pub(crate) target: String,
    pub(crate) stage: &'static str,
    pub(crate) blocks: usize,
    pub(crate) instructions: usize,
    #[serde(flatten)]
    pub(crate) traffic: Counts<usize>,
    pub(crate) in_loops: Counts<usize>,
    pub(crate) weighted: Counts<f64>,
    pub(crate) peak_pressure: Vec<Peak>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) occupancy: Option<Waves>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cfg: Option<Vec<Node>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) liveness: Option<Vec<Live>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rdf: Option<Vec<FlowNode>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pressure: Option<Vec<Load>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) spill_code: Option<Breakdown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) live: Option<Vec<LiveSet>>,
    #[serde(skip)]
    pub(crate) rdf_text: String,
}

#[derive(Serialize)]
pub(crate) struct Peak {
    pub(crate) set: &'static str,
    pub(crate) peak: u32,
    pub(crate) limit: u32,
    at: Site,
}

#[derive(Serialize)]
pub(crate) struct Node {
    pub(crate) block: String,
    pub(crate) successors: Vec<String>,
    pub(crate) reachable: bool,
    pub(crate) dominator: Option<String>,
    pub(crate) loop_header: Option<String>,
    pub(crate) loop_depth: u32,
    pub(crate) outer_loop: Option<String>,
    #[serde(skip)]
    pub(crate) code: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Live {
    pub(crate) block: String,
    pub(crate) live_in: Vec<String>,
    pub(crate) live_out: Vec<String>,
}

/// A statement, a phi, or the entry.
#[derive(Serialize)]
pub(crate) struct FlowNode {
    pub(crate) block: Option<String>,
    pub(crate) text: String,
    pub(crate) defs: Vec<Link>,
    /// Each as the definition that reaches it.
    pub(crate) uses: Vec<Link>,
}

#[derive(Serialize)]
pub(crate) struct Link {
    pub(crate) def: usize,
    pub(crate) lane: String,
    pub(crate) clobber: bool,
}

#[derive(Serialize)]
pub(crate) struct Load {
    pub(crate) block: String,
    pub(crate) text: String,
    /// In the order of the peaks.
    pub(crate) after: Vec<u32>,
}

impl Report {
    /// The report on the function of `facts`.
    pub fn new(facts: &Facts, sections: Sections) -> Report {
        let (function, subtarget) = (facts.function, &facts.subtarget);
        let graph =
            sections.rdf.then(|| DataFlowGraph::new(function, subtarget, GraphOptions::default()));
        let peaks = facts.files().map(|(_, it)| Peak {
            set: it.name,
            peak: it.peak,
            limit: it.limit,
            at: facts.site(facts.peak(it)),
        });
        let (all, in_loops) = facts.traffic.totals(facts);
        Report {
            name: function.name().to_owned(),
            demangled: demangle(function.name()),
            target: subtarget.triple().to_owned(),
            stage: stage(function),
            blocks: function.layout().blocks().count(),
            instructions: function.layout().all_insts().count(),
            traffic: all.counts,
            in_loops: in_loops.counts,
            weighted: all.weighted,
            peak_pressure: peaks.collect(),
            occupancy: facts.kernel.map(Waves::new),
            cfg: sections.cfg.then(|| nodes(facts)),
            liveness: sections.liveness.then(|| liveness(facts)),
            rdf: graph.as_ref().map(|graph| flow(facts, graph)),
            pressure: sections.pressure.then(|| loads(facts)),
            spill_code: sections.spills.then(|| facts.traffic.breakdown(facts)),
            live: sections.live.map(|at| live::sets(facts, at)),
            rdf_text: graph.map_or(String::new(), |graph| graph.dump(function)),
        }
    }
}

fn stage(function: &Function) -> &'static str {
    let mut registers = function.layout().all_insts().flat_map(|inst| function[inst].regs());
    match registers.any(|(_, operand)| operand.reg.as_virt().is_some()) {
        true if function.is_generic() => "generic",
        true if function.has(Property::Ssa) => "SSA",
        true => "out of SSA",
        false if function.has_frame() => "frame laid out",
        false => "allocated",
    }
}

fn nodes(facts: &Facts) -> Vec<Node> {
    let (function, name) = (facts.function, |block| facts.name(block));
    let node = |block| Node {
        block: name(block),
        successors: facts.cfg.successors(block).iter().copied().map(name).collect(),
        reachable: facts.cfg.is_reachable(block),
        dominator: facts.dominators.parent(block).map(name),
        loop_header: facts.loops.header(block).map(name),
        loop_depth: facts.loops.depth(block),
        outer_loop: facts.loops.header(block).and_then(|it| facts.loops.parent(it)).map(name),
        code: statements(function, block).map(|head| facts.text(head)).collect(),
    };
    function.layout().blocks().map(node).collect()
}

fn liveness(facts: &Facts) -> Vec<Live> {
    let Facts { function, subtarget, cfg, .. } = facts;
    let effects = Effects::new(function, subtarget, ReservedLanes::LeftOut, &[]);
    let (physical, virtuals) =
        (Liveness::new(function, &effects, cfg), LiveVirtuals::new(function, cfg));
    let names = |lanes: &LaneSet, vregs: &[VReg]| {
        let mut vregs = Vec::from_iter(vregs.iter().map(|&vreg| function[vreg].name));
        vregs.sort_unstable();
        let vregs = vregs.iter().map(ToString::to_string);
        register_names(effects.lanes(), lanes).into_iter().chain(vregs).collect()
    };
    let live = |block| Live {
        block: facts.name(block),
        live_in: names(physical.live_in(block), virtuals.live_in(block)),
        live_out: names(&physical.live_out(block), virtuals.live_out(block)),
    };
    function.layout().blocks().map(live).collect()
}

/// For each live lane, the largest register around it that is live whole.
fn register_names(lanes: &Lanes, live: &LaneSet) -> Vec<String> {
    let name = |lane| {
        let mut holders = lanes.holders(lane).iter().rev();
        let whole = holders.find(|&&reg| lanes.of(reg).iter().all(|it| live.contains(it.index())));
        format!("${}", whole.map_or_else(|| lanes.name(lane), ToString::to_string))
    };
    let mut names = Vec::from_iter(lanes.all().filter(|it| live.contains(it.index())).map(name));
    names.sort_unstable();
    names.dedup();
    names
}

fn flow(facts: &Facts, graph: &DataFlowGraph) -> Vec<FlowNode> {
    let link = |def: Def| Link {
        def: def.index(),
        lane: graph.lanes().name(graph.lane(def)),
        clobber: matches!(graph.def_site(def), DefSite::Statement(_, WriteKind::Clobber)),
    };
    let node = |block: Option<Block>, text: String, defs: Vec<Def>, reads: Vec<_>| {
        let inputs = defs.iter().flat_map(|&def| graph.inputs(def).iter().copied());
        let uses = reads.into_iter().chain(inputs).map(|it| link(graph.reaching_def(it))).collect();
        let (block, defs) = (block.map(|it| facts.name(it)), defs.into_iter().map(link).collect());
        FlowNode { block, text, defs, uses }
    };
    let entry = (0..graph.def_capacity()).map(Def::new).filter(|&def| {
        graph.def_site(def) == DefSite::Entry && !graph.reached_uses(def).is_empty()
    });
    let mut nodes = vec![node(None, "entry".to_owned(), entry.collect(), Vec::new())];
    for block in facts.function.layout().blocks() {
        for def in graph.top_defs(block) {
            let word = if graph.def_site(def) == DefSite::Phi(block) { "phi" } else { "unwinder" };
            nodes.push(node(Some(block), word.to_owned(), vec![def], Vec::new()));
        }
        for head in statements(facts.function, block) {
            let reads =
                graph.uses(head).filter(|&it| !matches!(graph.use_site(it), UseSite::Input(_)));
            let text = facts.text(head);
            nodes.push(node(Some(block), text, graph.defs(head).collect(), reads.collect()));
        }
    }
    nodes
}

fn loads(facts: &Facts) -> Vec<Load> {
    let function = facts.function;
    let loads = function.layout().blocks().flat_map(|block| {
        statements(function, block).map(move |head| Load {
            block: facts.name(block),
            text: facts.text(head),
            after: facts.files().map(|(_, it)| it.at(facts.pressure.points.behind(head))).collect(),
        })
    });
    loads.collect()
}
