//! `mirlathe::rdf`

use std::fmt::{Debug, Display};
use std::hash::Hash;

use mirlathe::rdf::*;
use mirlathe::{ir, target};

functions! {
    DataFlowGraph::new(function: &ir::Function, subtarget: &target::Subtarget, options: GraphOptions) -> DataFlowGraph;
    DataFlowGraph::dump(this: &DataFlowGraph, function: &ir::Function) -> String;
    DataFlowGraph::lanes(this: &DataFlowGraph) -> &Lanes;
    DataFlowGraph::lane(this: &DataFlowGraph, def: Def) -> Lane;
    DataFlowGraph::def_site(this: &DataFlowGraph, def: Def) -> DefSite;
    DataFlowGraph::use_site(this: &DataFlowGraph, used: Use) -> UseSite;
    DataFlowGraph::reaching_def(this: &DataFlowGraph, used: Use) -> Def;
    DataFlowGraph::reached_uses(this: &DataFlowGraph, def: Def) -> &[Use];
    DataFlowGraph::inputs(this: &DataFlowGraph, def: Def) -> &[Use];
    DataFlowGraph::top_defs(this: &DataFlowGraph, block: ir::Block) -> impl Iterator<Item = Def>;
    DataFlowGraph::defs(this: &DataFlowGraph, statement: ir::Inst) -> impl Iterator<Item = Def>;
    DataFlowGraph::uses(this: &DataFlowGraph, statement: ir::Inst) -> impl Iterator<Item = Use>;
    DataFlowGraph::sources(this: &DataFlowGraph, used: Use) -> Vec<Def>;
    DataFlowGraph::readers(this: &DataFlowGraph, def: Def) -> Vec<Use>;
    DataFlowGraph::passed_to(this: &DataFlowGraph, def: Def) -> impl Iterator<Item = Def>;
    Def::from_u32(x: u32) -> Def;
    Def::as_u32(this: Def) -> u32;
    Def::as_bits(this: Def) -> u32;
    Def::from_bits(x: u32) -> Def;
    Lane::from_u32(x: u32) -> Lane;
    Lane::as_u32(this: Lane) -> u32;
    Lane::as_bits(this: Lane) -> u32;
    Lane::from_bits(x: u32) -> Lane;
    Lanes::len(this: &Lanes) -> usize;
    Lanes::is_empty(this: &Lanes) -> bool;
    Lanes::all(this: &Lanes) -> impl Iterator<Item = Lane>;
    Lanes::of(this: &Lanes, reg: ir::Symbol) -> &[Lane];
    Lanes::written(this: &Lanes, reg: ir::Symbol) -> &[Lane];
    Lanes::is_reserved(this: &Lanes, reg: ir::Symbol) -> bool;
    Lanes::name(this: &Lanes, lane: Lane) -> String;
    Use::from_u32(x: u32) -> Use;
    Use::as_u32(this: Use) -> u32;
    Use::as_bits(this: Use) -> u32;
    Use::from_bits(x: u32) -> Use;
}

traits! {
    DataFlowGraph: [Clone + Send + Sync + Debug];
    Def: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Display + Hash];
    DefSite: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug];
    GraphOptions: [Clone + Copy + Default + Send + Sync + Debug];
    Lane: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Display + Hash];
    Lanes: [Clone + Default + Send + Sync + Debug];
    Use: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Display + Hash];
    UseSite: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug];
    WriteKind: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug];
}

shapes! {
    DefSite {
        DefSite::Entry => [];
        DefSite::Phi(f0) => [f0: ir::Block];
        DefSite::Unwinder(f0) => [f0: ir::Block];
        DefSite::Statement(f0, f1) => [f0: ir::Inst, f1: WriteKind];
        _ => [];
    }
    GraphOptions {
        GraphOptions { keep_dead_phis, track_reserved, .. } => [keep_dead_phis: bool, track_reserved: bool];
    }
    UseSite {
        UseSite::Operand(f0) => [f0: ir::OperandRef];
        UseSite::Debug(f0) => [f0: ir::OperandRef];
        UseSite::Implied(f0) => [f0: ir::Inst];
        UseSite::Input(f0) => [f0: Def];
        _ => [];
    }
    WriteKind {
        WriteKind::Full => [];
        WriteKind::Keeping => [];
        WriteKind::Clobber => [];
        _ => [];
    }
}
