//! A file under reduction.

use std::fmt;
use std::sync::Arc;

use mirlathe_analysis::verify::Finding;
use mirlathe_ir::{Function, Module, ReadError, Style, without_comments};
use mirlathe_targets::Target;

use crate::input::Input;
use crate::reductions::has_code;
use crate::score::Score;

/// A file, read and scored.
#[derive(Clone, Debug)]
pub struct Case {
    pub(crate) module: Module,
    pub(crate) score: Score,
    pub(crate) input: Arc<Input>,
    /// A syntax error of the input may be the point of the test. No candidate may add one.
    syntax_errors: usize,
}

/// How large a file is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// Machine functions.
    pub functions: usize,
    /// Their blocks.
    pub blocks: usize,
    /// Their instructions.
    pub instructions: usize,
    /// The whole text.
    pub bytes: usize,
}

impl Case {
    /// Begins with the file `text`, less its comments, in which a test's patterns would match.
    pub fn new(name: &str, text: &str, target: &Target) -> Result<Case, ReadError> {
        let (module, errors) = Module::parse_with_errors(name, without_comments(text))?;
        let input = Arc::new(Input::new(&module, target));
        Ok(Case { score: Score::of(&module, &input), module, input, syntax_errors: errors.len() })
    }

    /// The same input with another text.
    pub(crate) fn with_text(&self, text: String) -> Result<Case, ReadError> {
        let (module, errors) = Module::parse_with_errors(self.module.source().name(), text)?;
        let (score, syntax_errors) = (Score::of(&module, &self.input), errors.len());
        match errors.into_iter().nth(self.syntax_errors) {
            Some(error) => Err(error),
            None => Ok(Case { score, module, input: self.input.clone(), syntax_errors }),
        }
    }

    /// The same code in llc's spelling.
    pub fn reprinted(&self) -> Result<Case, ReadError> {
        let mut module = self.module.clone();
        self.input.target.repair(&mut module);
        self.with_text(
            module.print_with(Style { reprint: true, spelling: Some(&self.input.target) }),
        )
    }

    /// An error of a kind that the input did not have.
    pub(crate) fn new_error(&self) -> Option<Finding> {
        self.module.functions.iter().find_map(|it| self.input.new_errors(&self.module, it).pop())
    }

    /// Whether it has no machine instruction, but code in its IR.
    pub fn is_all_ir(&self) -> bool {
        self.size().instructions == 0 && self.module.ir.as_ref().is_some_and(has_code)
    }

    /// The file's text.
    pub fn text(&self) -> &str {
        self.module.source().text()
    }

    /// The file's size.
    pub fn size(&self) -> Size {
        Size::of(&self.module)
    }
}

impl Size {
    /// The size of `module` as it was read.
    pub fn of(module: &Module) -> Size {
        let layouts = || module.functions.iter().map(Function::layout);
        Size {
            functions: module.functions.len(),
            blocks: layouts().map(|layout| layout.blocks().count()).sum(),
            instructions: layouts().map(|layout| layout.all_insts().count()).sum(),
            bytes: module.source().text().len(),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Size { functions, blocks, instructions, bytes } = *self;
        let counts = [
            (functions, "function"),
            (blocks, "block"),
            (instructions, "instruction"),
            (bytes, "byte"),
        ];
        f.write_str(
            &counts
                .map(|(n, noun)| format!("{n} {noun}{}", if n == 1 { "" } else { "s" }))
                .join(", "),
        )
    }
}
