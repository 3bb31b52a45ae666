//! What a pass is.

use mirlathe_ir::Function;
use mirlathe_targets::Arch;

use crate::{Context, Form, OptionInfo, Stage};

/// A change to one function at a time. Functions are given to it in parallel.
pub trait Pass: Sync + Send {
    /// Runs on `function`, which is in the form that the pass needs.
    fn run(&self, function: &mut Function, context: &mut Context) -> Change;
}

/// Whether a pass changed a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Change {
    /// It did not.
    None,
    /// It did.
    Made,
}

impl From<bool> for Change {
    fn from(made: bool) -> Change {
        if made { Change::Made } else { Change::None }
    }
}

/// Whether a compile can do without a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// It can, so `optnone` functions are skipped.
    Optimization,
    /// It cannot.
    Lowering,
}

/// What a pass is called, and what it works on.
#[derive(Debug)]
#[non_exhaustive]
pub struct PassInfo {
    /// Its name in `-p`.
    pub name: &'static str,
    /// Other names, such as LLVM's.
    #[doc(hidden)]
    pub aliases: &'static [&'static str],
    /// One line for `--list-passes`.
    #[doc(hidden)]
    pub summary: &'static str,
    /// Whether a compile can do without it.
    pub purpose: Purpose,
    /// The targets that it works on; with none, any, even one without tables.
    pub targets: &'static [Arch],
    /// Where it belongs in llc's pipeline.
    #[doc(hidden)]
    pub stage: Stage,
    /// The form that a function must be in.
    pub needs: Form,
    /// The form that it leaves a function in. A run ends with an error if it does not.
    pub leaves: Form,
    /// What may stand in `<...>` after its name.
    #[doc(hidden)]
    pub options: &'static [OptionInfo],
}

impl PassInfo {
    /// A pass for any target, which leaves a function in the form that it needs.
    pub const fn new(name: &'static str, purpose: Purpose, needs: Form) -> PassInfo {
        let stage = match needs {
            Form::Any | Form::Ssa => Stage::Ssa,
            Form::WithoutPhis | Form::Allocated => Stage::AfterAllocation,
        };
        PassInfo {
            name,
            aliases: &[],
            summary: "",
            purpose,
            targets: &[],
            stage,
            needs,
            leaves: needs,
            options: &[],
        }
    }

    /// The same pass, which leaves a function in another form than it needs.
    pub const fn leaving(self, leaves: Form) -> PassInfo {
        PassInfo { leaves, ..self }
    }

    /// The same pass for these targets only.
    pub const fn only_for(self, targets: &'static [Arch]) -> PassInfo {
        PassInfo { targets, ..self }
    }

    /// Whether it works on `arch`.
    pub fn supports(&self, arch: Option<Arch>) -> bool {
        self.targets.is_empty() || arch.is_some_and(|arch| self.targets.contains(&arch))
    }
}
