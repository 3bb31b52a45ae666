//! What the caller asks of a compilation, beyond clang's arguments.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use mirlathe_ir::Module;
use mirlathe_passes::PassInfo;
use mirlathe_targets::Target;

use crate::clang::Command;

/// How the name of the folder for temporary files begins.
pub(super) const SCRATCH: &str = "mirlathe-cc-";

/// The passes to apply. Their options, checking and reporting are the caller's business.
pub trait Passes {
    /// The passes in the user's order.
    fn list(&self) -> Vec<&'static PassInfo>;

    /// Whether they are given every function, and not a selection.
    fn take_all_functions(&self) -> bool;

    /// Runs the passes at these places in the list. `offset` functions of the file come before those
    /// of `module`. Returns the places in the file of those that changed. An error is the exit
    /// status, and has been reported.
    fn apply(
        &mut self,
        which: &[usize],
        module: &mut Module,
        target: &Target,
        offset: usize,
    ) -> Result<Vec<usize>, u8>;

    /// The passes are done with a file.
    fn end_file(&mut self);
}

/// What `--audit` takes.
#[derive(Clone, Debug, Default)]
pub struct Audit {
    /// Where differences are saved, if not beside the object.
    pub save_dir: Option<PathBuf>,
}

/// Where the MIR before and after the passes is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SaveTemps {
    /// In the working directory.
    Here,
    /// In the folder of the object file.
    BesideOutput,
}

/// The options that are not clang's.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether and where to keep the MIR.
    pub save_temps: Option<SaveTemps>,
    /// A file that gets one line of JSON for each source.
    pub summary: Option<PathBuf>,
    /// Whether to keep quiet about skipped passes and direct compiles.
    pub quiet: bool,
    /// Whether a direct compile is an error.
    pub requires_passes: bool,
    /// Whether to do without the plug-in.
    pub avoids_plugin: bool,
    /// Whether the plug-in gets every instruction back, changed or not.
    pub round_trip: bool,
    /// Whether to audit LLVM's passes, instead of running ours.
    pub audit: Option<Audit>,
}

impl Options {
    /// Where `--save-temps` keeps the MIR of a stop.
    pub(super) fn kept_path(
        &self,
        compiler: &Command,
        number: Option<usize>,
        when: &str,
    ) -> Option<PathBuf> {
        let dir = match self.save_temps? {
            SaveTemps::BesideOutput => lasting_output(compiler).and_then(Path::parent),
            SaveTemps::Here => None,
        };
        let mut name = compiler.input().file_stem()?.to_owned();
        if compiler.has("-fcuda-is-device") {
            name.push(format!("-{}", compiler.text("-target-cpu")));
        }
        name.push(number.map(|number| format!(".{number}")).unwrap_or_default());
        name.push(format!(".{when}.mir"));
        Some(dir.unwrap_or(Path::new("")).join(name))
    }
}

/// The compiler's output, unless that is a temporary file or a stream.
pub(super) fn lasting_output(compiler: &Command) -> Option<&Path> {
    let is_scratch = |dir: &Path| {
        dir.file_name().is_some_and(|name| name.as_bytes().starts_with(SCRATCH.as_bytes()))
    };
    let lasts = |path: &&Path| {
        *path != "-" && !path.starts_with("/dev") && !path.parent().is_some_and(is_scratch)
    };
    compiler.output().filter(lasts)
}
