//! What an IR file is reduced for.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::goal::differs;
use super::lit::{self, Language};
use super::{Command, Error, Failure};
use crate::audit::TRANSLATING;
use crate::process::{Job, Outcome};

/// What llc does wrong on an IR file.
#[derive(Debug, Serialize, Deserialize)]
pub enum Symptom {
    /// It fails in this way.
    Fails(Failure),
    /// What it selects differs from what its IR translator makes.
    Misselects,
}

/// The runs of `llc` that print the translated and the selected code.
fn stages(llc: &Command) -> [Command; 2] {
    let plain = llc.without(&["o", "filetype", "stop-before", "stop-after"]);
    let translating =
        plain.without(&["global-isel-abort"]).without_switches(&["global-isel", "fast-isel"]);
    [translating.with(TRANSLATING), plain.with(["-stop-before=finalize-isel"])]
        .map(|it| it.with(["-o", "-"]))
}

impl Symptom {
    /// The failure, if it is one.
    pub fn failure(&self) -> Option<&Failure> {
        if let Symptom::Fails(failure) = self { Some(failure) } else { None }
    }

    /// Whether `llc` has it on the file at `path`, with `run` to run each command.
    pub(crate) fn shows(
        &self,
        llc: &Command,
        path: &Path,
        run: &dyn Fn(Job) -> Result<Outcome, Error>,
    ) -> Result<bool, Error> {
        if let Symptom::Fails(failure) = self {
            return Ok(failure.recurs_in(&run(llc.quick_job(path))?));
        }
        let [generic, selected] = stages(llc).map(|it| run(it.quick_job(path)));
        let (generic, selected) = (generic?, selected?);
        Ok(generic.success()
            && selected.success()
            && differs(llc, None, generic.stdout, selected.stdout))
    }

    /// The comments that make an IR file a test for it.
    pub(super) fn run_lines(&self, llc: &Command) -> String {
        if let Symptom::Fails(failure) = self {
            return lit::expecting(llc, failure, Language::Ir);
        }
        let ([generic, selected], flags) =
            (stages(llc).map(|it| it.for_lit()), lit::target_flags(llc));
        format!(
            "; RUN: {generic} > %t.generic\n; RUN: {selected} > %t.selected\n\
             ; RUN: not mirlathe check {flags}%t.generic %t.selected\n"
        )
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Symptom::Fails(failure) => failure.fmt(f),
            Symptom::Misselects => f.write_str("the selected code differs from the IR"),
        }
    }
}
