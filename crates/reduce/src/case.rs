//! A file under reduction.

use std::fmt;
use std::sync::Arc;

use mirlathe_ir::{Function, Module, ReadError, Style};
use mirlathe_targets::Target;

use crate::input::Input;
use crate::score::Score;

/// A file, read and scored.
#[derive(Clone, Debug)]
pub struct Case {
    pub(crate) module: Module,
    pub(crate) score: Score,
    pub(crate) input: Arc<Input>,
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
    /// Begins with `module`, which should be [`without_comments`](mirlathe_ir::without_comments).
    pub fn new(module: Module, target: &Target) -> Case {
        let input = Arc::new(Input::new(&module, target));
        Case { score: Score::of(&module, &input), module, input }
    }

    /// The same input with another text.
    pub(crate) fn with_text(&self, text: String) -> Result<Case, ReadError> {
        let module = Module::parse(self.module.source().name(), text)?;
        Ok(Case { score: Score::of(&module, &self.input), module, input: self.input.clone() })
    }

    /// The same code in llc's spelling.
    pub fn reprinted(&self) -> Result<Case, ReadError> {
        let mut module = self.module.clone();
        self.input.target.repair(&mut module);
        self.with_text(
            module.print_with(Style { reprint: true, spelling: Some(&self.input.target) }),
        )
    }

    pub(crate) fn has_new_errors(&self) -> bool {
        self.module.functions.iter().any(|it| !self.input.new_errors(&self.module, it).is_empty())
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
