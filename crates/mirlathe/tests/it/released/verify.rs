//! `mirlathe::verify`

use std::fmt::Debug;
use std::hash::Hash;

use mirlathe::verify::*;
use mirlathe::{ir, target};

functions! {
    Rule::name(this: Rule) -> &'static str;
    Subject::span(this: Subject, function: &ir::Function) -> ir::Span;
    Subject::inst(this: Subject) -> Option<ir::Inst>;
    verify_function(module: &ir::Module, function: &ir::Function, subtarget: &target::Subtarget) -> Report;
}

constants! {
    Rule::ALL: &[Rule];
}

traits! {
    Finding: [Clone + Eq + PartialEq + Send + Sync + Debug];
    Report: [Clone + Default + Send + Sync + Debug];
    Rule: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Hash];
    Subject: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Hash];
}

shapes! {
    Finding {
        Finding { rule, subject, summary, detail, .. } => [rule: Rule, subject: Subject, summary: &'static str, detail: String];
    }
    Report {
        Report { findings, opaque, skipped, .. } => [findings: Vec<Finding>, opaque: Vec<ir::Symbol>, skipped: Option<ir::Property>];
    }
    Rule {
        Rule::OperandCount => [];
        Rule::OperandKind => [];
        Rule::OperandClass => [];
        Rule::Tie => [];
        Rule::Type => [];
        Rule::Ssa => [];
        Rule::Phi => [];
        Rule::TerminatorOrder => [];
        Rule::Successors => [];
        Rule::Liveness => [];
        Rule::LiveIn => [];
        Rule::Bundle => [];
        Rule::CallFrame => [];
        Rule::Reference => [];
        Rule::Property => [];
        _ => [];
    }
    Subject {
        Subject::Function => [];
        Subject::Key(f0) => [f0: &'static str];
        Subject::Entity(f0) => [f0: ir::Entity];
        Subject::Successors(f0) => [f0: ir::Block];
        Subject::LiveIns(f0) => [f0: ir::Block];
        Subject::Inst(f0) => [f0: ir::Inst];
        Subject::Operand(f0, f1) => [f0: ir::Inst, f1: usize];
        _ => [];
    }
}
