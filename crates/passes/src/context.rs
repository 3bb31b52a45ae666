//! What a pass is told about a function, and what it has to say.

use std::fmt::{Display, Write};

use mirlathe_ir::{Function, Inst, IrFunction, IrModule, Span};
use mirlathe_targets::Subtarget;

/// A pass's surroundings, for one function.
pub struct Context<'a> {
    /// The target as the function sees it.
    pub subtarget: &'a Subtarget,
    /// The file's IR module.
    pub ir: Option<&'a IrModule>,
    /// The function's place in the file, from 0.
    pub position: usize,
    pub(crate) wants_remarks: bool,
    pub(crate) report: Report,
}

/// What a pass said of one function.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Its remarks, if they were asked for.
    pub remarks: Vec<Remark>,
    /// Its counts, each name once.
    pub counts: Vec<(&'static str, u64)>,
    /// Text that its own `dump` option asked for.
    pub dump: String,
    /// Why it has left the function to LLVM, and where.
    #[doc(hidden)]
    pub declined: Option<(Span, String)>,
    /// Why it cannot do its work, and where. This ends the run.
    pub(crate) refusal: Option<(Option<Span>, String)>,
}

/// What was done at a candidate, or why not.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Remark {
    /// Which of the two.
    pub kind: RemarkKind,
    /// The instruction, unless the remark is about the whole function.
    pub inst: Option<Inst>,
    /// Where that was read; for a new instruction, where the function was.
    pub span: Span,
    /// The text.
    pub message: String,
}

/// Whether a remark tells of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RemarkKind {
    /// Something was changed.
    Done,
    /// Something was left alone.
    Missed,
}

impl<'a> Context<'a> {
    /// The IR function that `function` was made from.
    pub fn ir_function(&self, function: &Function) -> Option<IrFunction<'a>> {
        self.ir?.function(function.name())
    }

    /// Whether anyone reads remarks. Work that only serves them can be left out otherwise.
    pub fn wants_remarks(&self) -> bool {
        self.wants_remarks
    }

    /// Says what was done at `inst`, or to the whole function. Give it `format_args!`, which costs
    /// nothing unless it is read.
    pub fn done(
        &mut self,
        function: &Function,
        inst: impl Into<Option<Inst>>,
        message: impl Display,
    ) {
        self.remark(RemarkKind::Done, function, inst.into(), &message);
    }

    /// Says why `inst`, or the whole function, was left alone.
    pub fn missed(
        &mut self,
        function: &Function,
        inst: impl Into<Option<Inst>>,
        message: impl Display,
    ) {
        self.remark(RemarkKind::Missed, function, inst.into(), &message);
    }

    fn remark(
        &mut self,
        kind: RemarkKind,
        function: &Function,
        inst: Option<Inst>,
        message: &dyn Display,
    ) {
        if self.wants_remarks {
            let span =
                inst.and_then(|inst| function.inst_span(inst)).unwrap_or_else(|| function.span());
            self.report.remarks.push(Remark { kind, inst, span, message: message.to_string() });
        }
    }

    /// Adds to the count `name`, such as "copies removed".
    pub fn count(&mut self, name: &'static str, amount: usize) {
        match self.report.counts.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += amount as u64,
            None => self.report.counts.push((name, amount as u64)),
        }
    }

    /// Adds text to the dump.
    pub fn dump(&mut self, text: impl Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.report.dump, "{text}");
    }

    /// Says that a lowering has left `function` as it is, for LLVM to do. The user is warned.
    pub(crate) fn decline(&mut self, function: &Function, inst: Option<Inst>, reason: String) {
        let span =
            inst.and_then(|inst| function.inst_span(inst)).unwrap_or_else(|| function.span());
        self.count("functions refused", 1);
        self.report.declined = Some((span, reason));
    }

    /// The same surroundings, for work of which nothing is to be said.
    pub(crate) fn silent(&self) -> Context<'a> {
        Context { wants_remarks: false, report: Report::default(), ..*self }
    }

    /// Ends the run with an error, and no output. It is for a lowering that cannot be done: an
    /// optimization just leaves the code alone.
    pub fn refuse(
        &mut self,
        function: &Function,
        inst: impl Into<Option<Inst>>,
        reason: impl Display,
    ) {
        let span = inst.into().and_then(|inst| function.inst_span(inst));
        self.report.refusal.get_or_insert_with(|| (span, reason.to_string()));
    }
}
