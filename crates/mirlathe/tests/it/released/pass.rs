//! `mirlathe::pass`

use std::fmt::{Debug, Display};
use std::ops::ControlFlow;

use mirlathe::pass::*;
use mirlathe::{ir, target};

functions! {
    ['a] Context::ir_function(this: &Context<'a>, function: &ir::Function) -> Option<ir::IrFunction<'a>>;
    ['a] Context::wants_remarks(this: &Context<'a>) -> bool;
    ['a] Context::done(this: &mut Context<'a>, function: &ir::Function, inst: impl Into<Option<ir::Inst>>, message: impl Display) -> ();
    ['a] Context::missed(this: &mut Context<'a>, function: &ir::Function, inst: impl Into<Option<ir::Inst>>, message: impl Display) -> ();
    ['a] Context::count(this: &mut Context<'a>, name: &'static str, amount: usize) -> ();
    ['a] Context::dump(this: &mut Context<'a>, text: impl Display) -> ();
    ['a] Context::refuse(this: &mut Context<'a>, function: &ir::Function, inst: impl Into<Option<ir::Inst>>, reason: impl Display) -> ();
    PassInfo::new(name: &'static str, purpose: Purpose, needs: Form) -> PassInfo;
    PassInfo::only_for(this: PassInfo, targets: &'static [target::Arch]) -> PassInfo;
    PassInfo::supports(this: &PassInfo, arch: Option<target::Arch>) -> bool;
    Pipeline::parse(list: &str) -> Result<Pipeline, SpecError>;
    Pipeline::push(this: &mut Pipeline, info: &'static PassInfo, pass: impl Pass + 'static) -> ();
    Pipeline::passes(this: &Pipeline) -> impl ExactSizeIterator<Item = &'static PassInfo>;
    Pipeline::run(this: &Pipeline, module: &mut ir::Module, target: &target::Target, selection: &Selection, observer: &mut dyn Observer) -> Result<(), RunError>;
}

traits! {
    Change: [Clone + Copy + Eq + From<bool> + PartialEq + Send + Sync + Debug];
    Context<'static>: [Send + Sync];
    Form: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Display];
    Outcome: [Send + Sync + Debug];
    PassInfo: [Send + Sync + Debug];
    Pipeline: [Default + Send + Sync];
    Purpose: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug];
    Remark: [Clone + Send + Sync + Debug];
    RemarkKind: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug];
    Report: [Clone + Default + Send + Sync + Debug];
    RunError: [Send + Sync + std::error::Error + Debug + Display];
    Selection: [Clone + Default + Send + Sync + Debug];
    SpecError: [Clone + Eq + PartialEq + Send + Sync + std::error::Error + Debug + Display];
}

shapes! {
    Change {
        Change::None => [];
        Change::Made => [];
    }
    Context {
        Context { subtarget, ir, position, .. } => [subtarget: &'_ target::Subtarget, ir: Option<&'_ ir::IrModule>, position: usize];
    }
    Form {
        Form::Any => [];
        Form::Ssa => [];
        Form::WithoutPhis => [];
        Form::Allocated => [];
        _ => [];
    }
    Outcome {
        Outcome { position, change, before, report, .. } => [position: usize, change: Change, before: Option<ir::Function>, report: Report];
    }
    PassInfo {
        PassInfo { name, purpose, targets, needs, leaves, .. } => [name: &'static str, purpose: Purpose, targets: &'static [target::Arch], needs: Form, leaves: Form];
    }
    Purpose {
        Purpose::Optimization => [];
        Purpose::Lowering => [];
        _ => [];
    }
    Remark {
        Remark { kind, inst, span, message, .. } => [kind: RemarkKind, inst: Option<ir::Inst>, span: ir::Span, message: String];
    }
    RemarkKind {
        RemarkKind::Done => [];
        RemarkKind::Missed => [];
        _ => [];
    }
    Report {
        Report { remarks, counts, dump, .. } => [remarks: Vec<Remark>, counts: Vec<(&'static str, u64)>, dump: String];
    }
    RunError {
        RunError::WrongTarget { pass, triple, .. } => [pass: &'static PassInfo, triple: String];
        RunError::WrongStage { pass, function, span, objection, .. } => [pass: &'static PassInfo, function: String, span: ir::Span, objection: &'static str];
        RunError::Refused { pass, function, span, reason, .. } => [pass: &'static PassInfo, function: String, span: ir::Span, reason: String];
        RunError::NoSuchFunction(f0) => [f0: String];
        RunError::Stopped => [];
        _ => [];
    }
    Selection {
        Selection { functions, limit, .. } => [functions: Vec<String>, limit: Option<usize>];
    }
}

struct Mine;

/// It has only the methods that it must.
struct Least;

impl Observer for Mine {
    fn wants_remarks(&self) -> bool {
        unreachable!()
    }
    fn wants_before(&self) -> bool {
        unreachable!()
    }
    fn after_pass(
        &mut self,
        _: &'static PassInfo,
        _: &ir::Module,
        _: Vec<Outcome>,
    ) -> ControlFlow<()> {
        unreachable!()
    }
}

impl Observer for Least {
    fn after_pass(
        &mut self,
        _: &'static PassInfo,
        _: &ir::Module,
        _: Vec<Outcome>,
    ) -> ControlFlow<()> {
        unreachable!()
    }
}

impl Pass for Mine {
    fn run(&self, _: &mut ir::Function, _: &mut Context<'_>) -> Change {
        unreachable!()
    }
}
