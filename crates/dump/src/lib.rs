//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! Makes MIR of what bug reports hold: llc's debug dumps, a bare body, or a few pasted lines.
//!
//! `log` finds the dumps and `choice` picks one for each function. `draft` rewrites a dump line by
//! line into text that the reader takes, `complete` supplies on the model what that text refers to,
//! and `stubs` writes the IR. Whatever is supplied without evidence is listed in a comment above the
//! function, and the checker proves nothing of a function that has one.

#![warn(missing_docs)]

mod choice;
mod complete;
mod draft;
mod form;
mod gaps;
mod log;
mod operands;
mod stubs;
mod tables;

use std::sync::Arc;

use mirlathe_ir::{MADE_UP, Module, ReadError, Source, Style};
use mirlathe_targets::{Table, Target, TargetSpec};

pub use self::choice::{Choice, NotFound};
use self::draft::Draft;
pub use self::form::Form;
use self::gaps::Gap;
pub use self::gaps::NEVER_HELD;
pub use self::log::{Dump, Heading, dumps};
use self::stubs::Stubs;
pub use self::stubs::triple;

/// Why there is no MIR.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The log lacks what was asked for.
    #[error(transparent)]
    NotFound(#[from] NotFound),
    /// A line of the dump cannot be read.
    #[error(transparent)]
    Unreadable(#[from] ReadError),
}

/// MIR that was made of dumps.
pub struct Converted {
    /// A file that llc reads.
    pub module: Module,
    /// The heading of the dump that each function was made of, if it had one.
    pub headings: Vec<Option<String>>,
}

/// Converts what `choice` picks from `source`, which has no colour codes. `flags` and `table` name the
/// target; without them the log does, or else the names in the code.
pub fn convert(
    source: &Arc<Source>,
    form: Form,
    choice: &Choice,
    flags: &TargetSpec,
    table: Option<Table>,
) -> Result<Converted, Error> {
    let text = source.text();
    let chosen = match form {
        Form::Log => choice.among(dumps(text))?,
        Form::Paste => vec![choice.of_paste(text)?],
    };
    let mut spec = flags.clone();
    spec.triple = spec.triple.or_else(|| triple(text).map(str::to_owned));
    let is_named = spec.names_arch() || table.is_some();
    if !is_named {
        let unknown = Target::new(&TargetSpec::of_triple(UNKNOWN));
        let draft = write(source, &chosen, &unknown, true)?;
        spec.triple = Some(Target::best_fit(&draft).unwrap_or(unknown).triple().to_owned());
    }
    let target = table.into_iter().fold(Target::new(&spec), Target::with_table);
    let headings = chosen.iter().map(|dump| dump.heading.map(|it| it.to_string())).collect();
    Ok(Converted { module: write(source, &chosen, &target, !is_named)?, headings })
}

/// The triple of code that fits no table.
const UNKNOWN: &str = "unknown";

fn write(
    source: &Arc<Source>,
    chosen: &[Dump],
    target: &Target,
    is_guessed: bool,
) -> Result<Module, ReadError> {
    let (subtarget, mut stubs, mut text) =
        (target.plain_subtarget(), Stubs::default(), String::new());
    for dump in chosen {
        let Draft { mut function, mut gaps } = Draft::read(source, dump, &subtarget)?;
        gaps.extend(is_guessed.then_some(Gap::Target));
        complete::complete(&mut function, dump, &subtarget, &mut gaps);
        stubs.add(&function);
        text += "---\n";
        if !gaps.is_empty() {
            text += &format!(
                "{MADE_UP}{}\n",
                Vec::from_iter(gaps.iter().map(|it| it.text())).join("; ")
            );
        }
        let printed = function.print_with(Style { reprint: true, spelling: Some(target) });
        text +=
            &printed.replacen("\nbody:", &format!("\n{}body:", tables::registers(&function)), 1);
        text += "...\n";
    }
    let spec = Some(target.spec()).filter(|_| target.triple() != UNKNOWN).unwrap_or_default();
    let ir = stubs.module(source.text(), &spec);
    let name = match chosen[0].heading {
        Some(heading) => format!("{} ({heading}, as MIR)", source.name()),
        None => format!("{} (as MIR)", source.name()),
    };
    Module::parse(name, format!("# Not in the dump: {NEVER_HELD}\n--- |\n{ir}...\n{text}"))
}
