//! What became of each file.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use mirlathe_targets::restart::Loss;
use serde_json::json;

use super::options::lasting_output;
use crate::audit::{Difference, Report};
use crate::clang::Command;
use crate::output::is_open_descriptor;

/// Why a file is compiled without the passes.
#[derive(Clone, Debug)]
pub(super) enum Direct {
    Loss {
        function: String,
        loss: Loss,
    },
    /// No test shows that this survives a restart.
    Untested(String),
    UnknownTarget(String),
    NoPoint,
    NoPass,
    /// These passes replace a part of llc, and the list does not have them all, in order.
    Incomplete(String),
    LinkTime,
    Stream,
    LateWarning,
    Unreadable(String),
    RestartFailed(String),
    AuditFailed(String),
}

impl Direct {
    /// Whether it should not have happened: a fault of ours, or a loss that is not yet known.
    fn is_fault(&self) -> bool {
        matches!(self, Direct::Unreadable(_) | Direct::RestartFailed(_))
    }
}

impl fmt::Display for Direct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Direct::Loss { function, loss } => write!(f, "in function '{function}', {loss}"),
            Direct::UnknownTarget(triple) => write!(f, "no stop is known for {triple}"),
            Direct::NoPass => f.write_str("no pass is for this target"),
            Direct::Incomplete(all) => write!(f, "on this target, {all} must run together"),
            Direct::Untested(what) => write!(f, "{what} is not known to survive a restart of llc"),
            Direct::NoPoint => f.write_str("the code generator does not get as far as the passes"),
            Direct::LinkTime => f.write_str("with -flto, the linker generates the code"),
            Direct::Stream => f.write_str("the source can be read only once"),
            Direct::LateWarning => f.write_str("code generation has a warning to give"),
            Direct::Unreadable(why) => write!(f, "its MIR cannot be read: {why}"),
            Direct::AuditFailed(why) => f.write_str(why),
            Direct::RestartFailed(why) => write!(f, "the restarted {why}"),
        }
    }
}

/// One line of the file that `--summary` names.
#[derive(Debug, Default)]
pub(super) struct Summary {
    /// How many functions the file has; 0 if it never got as far as MIR.
    pub(super) functions: usize,
    pub(super) changed: BTreeSet<usize>,
    pub(super) direct: Option<Direct>,
    /// The kept MIR before and after each stop.
    pub(super) mir: Vec<(PathBuf, PathBuf)>,
    /// The llc that goes on from the last of those, less its input and output.
    pub(super) llc: Option<String>,
    pub(super) is_in_process: bool,
    pub(super) audit: Option<Report>,
}

impl Summary {
    /// Appends the line in one write, so that the jobs of a parallel build can share the file.
    pub(super) fn append(&self, compiler: &Command, file: &Path) -> io::Result<()> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let mir = self.mir.iter().map(|(a, b)| json!({"before": text(a), "after": text(b)}));
        let object = lasting_output(compiler).and_then(|path| std::path::absolute(path).ok());
        let audit = self.audit.as_ref().map(|report| {
            let undecided =
                report.obstacles().into_iter().map(|(pass, count)| (pass, count.into()));
            json!({
                "proved": report.proved,
                "undecided": serde_json::Map::from_iter(undecided),
                "differences": Vec::from_iter(report.differences.iter().map(Difference::json)),
            })
        });
        let line = json!({
            "version": 1,
            "source": text(compiler.input()),
            "object": object.as_deref().map(text),
            "functions": self.functions,
            "changed": if self.direct.is_some() { 0 } else { self.changed.len() },
            "direct": self.direct.as_ref().map(Direct::to_string),
            "fault": self.direct.as_ref().is_some_and(Direct::is_fault),
            "mir": mir.collect::<Vec<_>>(),
            "llc": self.llc,
            "plugin": self.is_in_process,
            "audit": audit,
        });
        File::options()
            .create(true)
            .append(true)
            .open(file)?
            .write_all(format!("{line}\n").as_bytes())
    }
}

/// Refuses a file that holds something else than a summary, such as a header of the program.
pub(super) fn check_kind(file: &Path) -> io::Result<()> {
    let mut first = [b'{'];
    if file.is_file() && !is_open_descriptor(file) {
        let _ = File::open(file).and_then(|mut file| file.read_exact(&mut first));
    }
    if first == *b"{" {
        Ok(())
    } else {
        Err(io::Error::other("--summary would append to a file that is no summary"))
    }
}
