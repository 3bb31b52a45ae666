//! The flags of `mirlathe audit`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mirlathe_driver::audit::bisect::Search;
use mirlathe_driver::audit::{Compile, Settings};
use mirlathe_driver::claims::{Claims, Clash};
use mirlathe_driver::plugin::Host;
use mirlathe_driver::tools;

use crate::cli::plugin_flag::PluginFlag;
use crate::cli::target_flags::TargetFlags;

/// The endings of the files that go to clang, and not to llc.
const SOURCES: [&str; 15] =
    ["c", "i", "C", "cc", "cp", "cpp", "cxx", "c++", "CPP", "ii", "m", "mm", "cl", "cu", "hip"];

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// IR or bitcode for llc, or a source for clang
    #[arg(value_name = "IN.ll|IN.bc|IN.c|IN.cpp")]
    pub(super) input: PathBuf,
    /// Flags for llc, or for clang
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<OsString>,
    /// The llc to audit, instead of the installed one
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,
    /// The clang to audit on a source, instead of the installed one
    #[arg(long, value_name = "PROGRAM", conflicts_with = "llc")]
    clang: Option<PathBuf>,
    /// Where to save the MIR around each pass that differs
    #[arg(long, value_name = "DIR", default_value = ".")]
    save_dir: PathBuf,
    /// Print the table as JSON
    #[arg(long)]
    pub(super) json: bool,
    /// Also write a page with a column for each pass
    #[arg(long, value_name = "OUT.html", conflicts_with = "test")]
    pub(super) html: Option<PathBuf>,
    /// Also say why each undecided function is so
    #[arg(long)]
    pub(super) verbose: bool,
    /// The seconds that one compile or one test may take
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u64,
    #[command(flatten)]
    plugin: PluginFlag,
    /// Bisect by running: a command that gets an object file, and succeeds if the program is good
    #[arg(long, value_name = "CMD", help_heading = "Bisection")]
    test: Option<OsString>,
    /// An argument for the test, before the object file
    #[arg(
        long,
        value_name = "ARG",
        allow_hyphen_values = true,
        requires = "test",
        help_heading = "Bisection"
    )]
    test_arg: Vec<OsString>,
    /// How to compile a good program, if you know: `-O1`, `llc-21 -O2` or `mirlathe cc --passes=none -O2`
    #[arg(
        long,
        value_name = "COMMAND",
        allow_hyphen_values = true,
        requires = "test",
        help_heading = "Bisection"
    )]
    good: Option<String>,
    /// How to compile the bad program, if not just with FLAGS
    #[arg(
        long,
        value_name = "COMMAND",
        allow_hyphen_values = true,
        requires = "test",
        help_heading = "Bisection"
    )]
    bad: Option<String>,
    #[command(flatten)]
    target: TargetFlags,
}

impl Args {
    pub(in crate::cli) fn claim(&self, claims: &mut Claims) -> Result<(), Clash> {
        claims.input(&self.input);
        self.target.claim(claims);
        claims.command(
            self.llc
                .iter()
                .chain(&self.clang)
                .map(|llc| llc.as_os_str())
                .chain(self.flags.iter().map(|flag| &**flag)),
        );
        claims.prints();
        self.html.iter().try_for_each(|path| claims.output("--html", path))
    }

    pub(super) fn settings(&self, claims: Claims) -> Result<Settings> {
        Ok(Settings {
            tests_proofs: false,
            table: self.target.table()?,
            avoids_plugin: self.plugin.is_off(),
            save_as: self.save_dir.join(self.input.file_stem().unwrap_or_default()),
            claims,
        })
    }

    pub(super) fn compile(&self) -> Result<Compile> {
        let is_source =
            self.input.extension().is_some_and(|end| SOURCES.iter().any(|it| end == *it));
        if is_source || self.clang.is_some() {
            ensure!(
                self.llc.is_none(),
                "llc takes IR, and {} is a source; --clang names a clang",
                self.input.display()
            );
            self.by(self.clang.clone().map_or_else(|| tools::llvm("clang"), Ok)?, Host::Clang)
        } else {
            self.by(self.llc.clone().map_or_else(|| tools::llvm("llc"), Ok)?, Host::Llc)
        }
    }

    fn by(&self, program: PathBuf, host: Host) -> Result<Compile> {
        let mut spec = self.target.spec();
        let target = match host {
            Host::Llc => spec.flags(),
            Host::Clang => {
                let triple = spec.triple.take().map(|triple| format!("--target={triple}"));
                ensure!(
                    spec.flags().is_empty(),
                    "-march, -mcpu and -mattr are llc's; put clang's flags behind `--`"
                );
                Vec::from_iter(triple)
            }
        };
        let flags = target.into_iter().map(OsString::from).chain(self.flags.clone()).collect();
        Ok(Compile {
            program,
            host,
            flags,
            input: self.input.clone(),
            time_limit: Duration::from_secs(self.timeout),
        })
    }

    /// The search that `--test` asks for.
    pub(super) fn search(&self) -> Result<Option<Search>> {
        let Some(test) = &self.test else { return Ok(None) };
        Ok(Some(Search {
            good: self.good.as_deref().map(|text| self.configuration(text)).transpose()?,
            bad: self.configuration(self.bad.as_deref().unwrap_or(""))?,
            test: std::iter::once(test).chain(&self.test_arg).cloned().collect(),
            time_limit: Duration::from_secs(self.timeout),
        }))
    }

    /// A whole command, or just more flags for the usual compiler.
    fn configuration(&self, text: &str) -> Result<Compile> {
        let words =
            shlex::split(text).with_context(|| format!("a quote is not closed in `{text}`"))?;
        let mut words = words.into_iter().peekable();
        let mut compile = match words.next_if(|word| !word.starts_with('-')) {
            None => self.compile()?,
            Some(name) if name == "mirlathe" => self.by(std::env::current_exe()?, Host::Clang)?,
            Some(name) => {
                let is_llc = Path::new(&name)
                    .file_name()
                    .is_some_and(|it| it.to_string_lossy().contains("llc"));
                self.by(name.into(), if is_llc { Host::Llc } else { Host::Clang })?
            }
        };
        compile.flags.splice(0..0, words.map(OsString::from));
        Ok(compile)
    }
}
