//! A MIR file.

use std::sync::Arc;

use crate::{Function, IrFunction, IrModule, Source, Span};

/// A MIR file: an optional IR module and the machine functions.
#[derive(Clone, Debug)]
pub struct Module {
    /// The embedded IR.
    pub ir: Option<IrModule>,
    /// The functions, in file order.
    pub functions: Vec<Function>,
    pub(crate) source: Arc<Source>,
    /// The comments above the first document.
    pub(crate) preamble: Span,
    /// What follows the last document.
    pub(crate) epilogue: Span,
    /// Whether the file is to begin with the warning about edge code; with `None`, as it did.
    pub(crate) edge_notice: Option<bool>,
}

impl Module {
    /// The file that it was read from.
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// Adds or removes the first comment, which warns that [edge code](crate::EdgeCode) stands in
    /// front of PHIs.
    #[doc(hidden)]
    pub fn warn_of_edge_code(&mut self, warn: bool) {
        self.edge_notice = Some(warn);
    }

    /// The comments above the first document, in two pieces.
    pub(crate) fn preamble(&self) -> [&str; 2] {
        let (notice, text) = (crate::edge_code::NOTICE, self.source.slice(self.preamble));
        let Some(warn) = self.edge_notice else { return ["", text] };
        [if warn { notice } else { "" }, text.strip_prefix(notice).unwrap_or(text)]
    }

    /// The function called `name`.
    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name() == name)
    }

    /// The IR function that `function` was made from.
    pub fn ir_function(&self, function: &Function) -> Option<IrFunction<'_>> {
        self.ir.as_ref()?.function(function.name())
    }

    /// The commands of the file's `RUN:` comments, with continued lines joined.
    #[doc(hidden)]
    pub fn run_lines(&self) -> Vec<String> {
        let text = self.source.text();
        let mut commands: Vec<String> = Vec::new();
        let mut continued = false;
        for at in memchr::memmem::find_iter(text.as_bytes(), "RUN:") {
            let before = text[..at].trim_end_matches([' ', '\t']);
            if !before.ends_with(['#', ';']) {
                continue;
            }
            let line = text[at + "RUN:".len()..].lines().next().unwrap_or("").trim();
            let part = line.trim_end_matches('\\').trim_end();
            match commands.last_mut().filter(|_| continued) {
                Some(command) => command.extend([" ", part]),
                None => commands.push(part.to_owned()),
            }
            continued = line.ends_with('\\');
        }
        commands
    }
}
