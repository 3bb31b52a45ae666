//! `mirlathe::check`

use std::fmt::{Debug, Display};
use std::hash::Hash;

use mirlathe::check::*;
use mirlathe::{ir, target};

functions! {
    Checker::with_budget(budget: usize) -> Checker;
    ['a] Checker::modules(this: &Checker, modules: [&'a ir::Module; 2], targets: [&target::Target; 2]) -> Vec<Outcome<'a>>;
    Checker::functions(this: &Checker, before: Subject<'_>, after: Subject<'_>) -> Verdict;
    DifferenceKind::name(this: DifferenceKind) -> &'static str;
    ['s, 'x] Outcome::name(this: &'s Outcome<'x>) -> &'s str;
    Verdict::word(this: &Verdict) -> &'static str;
}

constants! {
    Checker::DEFAULT_BUDGET: usize;
    Side::BOTH: [Side; 2];
}

traits! {
    Checker: [Default + Send + Sync];
    Difference: [Clone + Send + Sync + Debug];
    DifferenceKind: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug];
    Doubt: [Clone + Send + Sync + Debug];
    Origin: [Clone + Eq + PartialEq + Send + Sync + Debug];
    Outcome<'static>: [Send + Sync];
    Side: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Display + Hash];
    Site: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Hash];
    Subject<'static>: [Clone + Copy + Send + Sync];
    Verdict: [Clone + Send + Sync + Debug];
}

shapes! {
    Difference {
        Difference { kind, summary, insts, operands, expected, found, path, .. } => [kind: DifferenceKind, summary: String, insts: [Option<ir::Inst>; 2], operands: [Option<usize>; 2], expected: Origin, found: Origin, path: Vec<ir::Block>];
    }
    DifferenceKind {
        DifferenceKind::Value => [];
        DifferenceKind::Operand => [];
        DifferenceKind::Condition => [];
        DifferenceKind::Order => [];
        DifferenceKind::Preserved => [];
        DifferenceKind::Missing => [];
        _ => [];
    }
    Doubt {
        Doubt { reason, insts, .. } => [reason: String, insts: [Option<ir::Inst>; 2]];
    }
    Origin {
        Origin { text, site, .. } => [text: String, site: Option<Site>];
    }
    Outcome {
        Outcome { functions, verdict, .. } => [functions: [Option<&'_ ir::Function>; 2], verdict: Verdict];
    }
    Side {
        Side::Before => [];
        Side::After => [];
    }
    Site {
        Site { side, inst } => [side: Side, inst: ir::Inst];
    }
    Subject {
        Subject { function, ir, subtarget } => [function: &'_ ir::Function, ir: Option<&'_ ir::IrModule>, subtarget: &'_ target::Subtarget];
    }
    Verdict {
        Verdict::Equivalent => [];
        Verdict::Differs(f0) => [f0: Box<Difference>];
        Verdict::Undecided(f0) => [f0: Doubt];
    }
}
