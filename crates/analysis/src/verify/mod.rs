//! The verifier: whether a function is well formed. [`Rule`] lists what it checks.
//!
//! It gathers every error. Each rule is as lenient as llc's, so that what llc accepts raises no
//! alarm; the rules of one target (immediate ranges, AMDGPU's constant bus) and the types of
//! GlobalISel's rarer opcodes are not checked. An opcode that the table lacks is taken as its operands are
//! written. What llc accepts, or cannot tell, and is wrong all the same is a warning. Time is linear in the code and the live ranges of its virtual registers.

mod blocks;
mod classes;
mod clobbers;
mod fix;
mod frames;
mod operands;
mod physical;
mod properties;
mod references;
mod spelling;
mod types;
mod unwritten;
mod virtuals;

use mirlathe_ir::{Block, Entity, Function, Inst, Module, Property, Span, Symbol};
use mirlathe_targets::{Opcode, Subtarget, Target};
use rustc_hash::FxHashSet;

pub use self::fix::Fix;
use crate::Cfg;

macro_rules! rules {
    (
        errors: $(#[doc = $doc:literal] $rule:ident $name:literal,)*
        warnings: $(#[doc = $about:literal] $warning:ident $word:literal,)*
    ) => {
        /// A family of errors, or of warnings.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Rule { $(#[doc = $doc] $rule,)* $(#[doc = $about] $warning,)* }

        impl Rule {
            /// All rules whose findings are errors.
            pub const ALL: &[Rule] = &[$(Rule::$rule),*];

            /// Its name in messages and JSON.
            pub fn name(self) -> &'static str {
                match self { $(Rule::$rule => $name,)* $(Rule::$warning => $word,)* }
            }
        }
    };
}

rules! {
    errors:
    /** An instruction has the operands that its opcode lists. */ OperandCount "operand-count",
    /** Each operand is of the kind that its opcode lists. */ OperandKind "operand-kind",
    /** Each register is in the class that its operand needs. */ OperandClass "operand-class",
    /** Tied operands are a use and a definition, of one physical register. */ Tie "tie",
    /** Generic registers have types, and these agree. */ Type "type",
    /** A virtual register is defined before its uses, and in SSA form once. */ Ssa "ssa",
    /** PHIs come first, with an input for each predecessor. */ Phi "phi",
    /** Only terminators follow a terminator. */ TerminatorOrder "terminator-order",
    /** The successors are those that the branches reach. */ Successors "successors",
    /** No register is read that is undefined, killed or dead. */ Liveness "liveness",
    /** A block's live-ins are allowed, and are live out of its predecessors. */ LiveIn "live-in",
    /** A read of what its own bundle writes is marked `internal`. */ Bundle "bundle",
    /** Call frames are opened and closed in pairs. */ CallFrame "call-frame",
    /** What is referred to exists. */ Reference "reference",
    /** The code has the properties that the header declares. */ Property "property",
    warnings:
    /** Keys, opcodes and target flags are spelt as LLVM spells them. */ Spelling "spelling",
    /** Some write reaches each read of a virtual register. */ UnwrittenRead "unwritten-read",
    /** Some predecessor has not killed a live-in. */ KilledLiveIn "killed-live-in",
    /** An early-clobber result overlaps no input. */ EarlyClobber "early-clobber",
}

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Subject {
    /// The function as a whole.
    Function,
    /// A key of the header.
    Key(&'static str),
    /// A block's label, or a row of a table.
    Entity(Entity),
    /// A block's `successors:`.
    Successors(Block),
    /// A block's `liveins:`.
    LiveIns(Block),
    /// An instruction.
    Inst(Inst),
    /// An operand, by its index.
    Operand(Inst, usize),
    /// A piece of the text.
    Text(Span),
}

impl Subject {
    /// The nearest place in the source.
    pub fn span(self, function: &Function) -> Span {
        let label = |block| function.entity_span(Entity::Block(block));
        let span = match self {
            Subject::Function => None,
            Subject::Text(span) => Some(span),
            Subject::Key(key) => function.header().span(key),
            Subject::Entity(entity) => function.entity_span(entity),
            Subject::Successors(block) => function.successors_span(block).or_else(|| label(block)),
            Subject::LiveIns(block) => function.live_ins_span(block).or_else(|| label(block)),
            Subject::Inst(inst) | Subject::Operand(inst, _) => {
                function.inst_span(inst).or_else(|| label(function.layout().block_of(inst)?))
            }
        };
        span.unwrap_or_else(|| function.span())
    }

    /// The instruction, if it is one or an operand.
    pub fn inst(self) -> Option<Inst> {
        if let Subject::Inst(inst) | Subject::Operand(inst, _) = self { Some(inst) } else { None }
    }
}

/// One error or warning.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule that is broken.
    pub rule: Rule,
    /// Where.
    pub subject: Subject,
    /// What is wrong, in words that are the same for all errors of this kind.
    pub summary: &'static str,
    /// The names and numbers of this one; may be empty.
    pub detail: String,
    /// What a name in it may have been meant to be.
    #[doc(hidden)]
    pub suggestion: Option<Suggestion>,
    /// Edits of which one may cure it.
    #[doc(hidden)]
    pub fixes: Vec<Fix>,
}

/// A name that is not known, and a known one like it. Neither has its sigil.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Suggestion {
    /// What is written.
    pub wrong: Symbol,
    /// What may be meant.
    pub right: &'static str,
}

impl Finding {
    fn new(rule: Rule, subject: Subject, summary: &'static str, detail: String) -> Finding {
        Finding { rule, subject, summary, detail, suggestion: None, fixes: Vec::new() }
    }

    /// Whether it is a warning, which llc would not give.
    #[doc(hidden)]
    pub fn is_warning(&self) -> bool {
        !Rule::ALL.contains(&self.rule)
    }
}

/// What the verifier makes of a function.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The errors, in the order of their lines.
    pub findings: Vec<Finding>,
    /// The opcode of each instruction that no table describes.
    pub opaque: Vec<Symbol>,
    /// The declared property because of which the function was not checked, as llc does not.
    pub skipped: Option<Property>,
}

struct Verifier<'a> {
    module: &'a Module,
    function: &'a Function,
    subtarget: &'a Subtarget,
    cfg: &'a Cfg,
    /// By instruction.
    opcodes: Vec<Option<Opcode>>,
    tracks_liveness: bool,
    warns: bool,
    findings: Vec<Finding>,
}

impl Verifier<'_> {
    fn report(
        &mut self,
        rule: Rule,
        subject: Subject,
        summary: &'static str,
        detail: impl Into<String>,
    ) {
        self.findings.push(Finding::new(rule, subject, summary, detail.into()));
    }

    /// Adds `fix` to the last finding.
    fn offer(&mut self, fix: Fix) {
        self.findings.last_mut().into_iter().for_each(|finding| finding.fixes.push(fix));
    }

    /// Reports an operand, which is named before `detail`.
    fn report_operand(
        &mut self,
        rule: Rule,
        (inst, index): (Inst, usize),
        summary: &'static str,
        detail: &str,
    ) {
        let operand = self.function.show_operand(&self.function[inst].operands[index]);
        let gap = if detail.is_empty() { "" } else { ": " };
        let detail = format!("operand {index}, `{operand}`{gap}{detail}");
        self.report(rule, Subject::Operand(inst, index), summary, detail);
    }

    fn opcode(&self, inst: Inst) -> Option<Opcode> {
        self.opcodes[inst.as_u32() as usize]
    }

    fn block_name(&self, block: Block) -> String {
        self.function.name_of(Entity::Block(block))
    }
}

/// Verifies `function`, which belongs to `module` or is meant to.
pub fn verify_function(module: &Module, function: &Function, subtarget: &Subtarget) -> Report {
    examine(module, function, subtarget, false)
}

/// The same, with warnings among the findings.
pub fn lint_function(module: &Module, function: &Function, subtarget: &Subtarget) -> Report {
    examine(module, function, subtarget, true)
}

fn examine(module: &Module, function: &Function, subtarget: &Subtarget, warns: bool) -> Report {
    let skipped = Some(Property::FailedISel).filter(|&excuse| function.has(excuse));
    let (mut opcodes, mut opaque) = (vec![None; function.inst_capacity()], Vec::new());
    for inst in function.layout().all_insts() {
        let (data, opcode) = (&function[inst], subtarget.opcode(&function[inst]));
        opcodes[inst.as_u32() as usize] = opcode;
        opaque.extend((opcode.is_none() && !data.is_unread()).then_some(data.opcode));
    }
    let mut verifier = Verifier {
        module,
        function,
        subtarget,
        cfg: &Cfg::new(function, subtarget),
        opcodes,
        tracks_liveness: function.has(Property::TracksLiveness),
        warns,
        findings: Vec::new(),
    };
    // What seems to be missing may stand in the keys that could not be read.
    if !function.has_unread_keys() {
        verifier.references();
    }
    if warns {
        verifier.spelling();
    }
    if skipped.is_none() {
        verifier.properties();
        verifier.operands();
        verifier.blocks();
        verifier.call_frames();
        verifier.physical_registers();
        verifier.virtual_registers();
        if warns {
            verifier.unwritten_reads();
            function.layout().all_insts().for_each(|inst| verifier.early_clobbers(inst));
        }
    }
    let mut findings = verifier.findings;
    let errors = findings.iter().filter(|finding| !finding.is_warning());
    let wrong: FxHashSet<Subject> = errors.map(|finding| finding.subject).collect();
    findings.retain(|Finding { rule, subject, .. }| {
        let is_said = *rule == Rule::UnwrittenRead && wrong.contains(subject);
        !is_said && !subject.inst().is_some_and(|inst| function[inst].is_unread())
    });
    findings.sort_by_cached_key(|finding| finding.subject.span(function).start);
    Report { findings, opaque, skipped }
}

/// Verifies all functions of `module` in parallel, and gives their reports in order.
pub fn verify_module(module: &Module, target: &Target) -> Vec<Report> {
    examine_module(module, target, false)
}

/// The same, with warnings among the findings.
pub fn lint_module(module: &Module, target: &Target) -> Vec<Report> {
    examine_module(module, target, true)
}

fn examine_module(module: &Module, target: &Target, warns: bool) -> Vec<Report> {
    use rayon::prelude::*;
    /// Below this many instructions, starting threads costs more than it saves.
    const PARALLEL_INSTS: usize = 5000;
    let verify = |function| examine(module, function, &target.subtarget(module, function), warns);
    let size: usize = module.functions.iter().map(Function::inst_capacity).sum();
    let mut reports: Vec<Report> = if size < PARALLEL_INSTS {
        module.functions.iter().map(verify).collect()
    } else {
        module.functions.par_iter().map(verify).collect()
    };
    let mut names = FxHashSet::default();
    for (function, report) in module.functions.iter().zip(&mut reports) {
        if !names.insert(function.name()) {
            let (rule, summary) = (Rule::Reference, "an earlier function has this name");
            report
                .findings
                .insert(0, Finding::new(rule, Subject::Function, summary, String::new()));
        }
    }
    reports
}
