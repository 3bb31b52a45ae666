//! Checks each of LLVM's machine passes on one compile.

pub mod bisect;
mod compile;
mod error;
mod evidence;
mod listing;
mod report;
mod stops;
mod tables;
mod tally;
mod translation;
mod watch;

use std::path::{Path, PathBuf};
use std::time::Duration;

use mirlathe_check::Checker;
use mirlathe_targets::TargetSpec;

pub use self::compile::Compile;
use self::compile::Generator;
pub use self::error::Error;
use self::evidence::{Replay, Saver};
pub use self::report::{Difference, Finding, PassRun, Report};
use self::tables::Tables;
use self::tally::Tally;
pub use self::tally::{Observer, Step};
pub(crate) use self::translation::TRANSLATING;
use crate::claims::Claims;
use crate::clang::Command;
use crate::extractor::TableFile;
use crate::plugin::Plugin;
use crate::process::Inherited;
use crate::tools;

/// How to audit.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// A table in place of the embedded or the imported one.
    pub table: Option<TableFile>,
    /// Whether to do without the plug-in, and compile once for each pass.
    pub avoids_plugin: bool,
    /// Whether each step that is proved is also run on some inputs, to test the checker.
    pub tests_proofs: bool,
    /// How the names of saved files begin.
    pub save_as: PathBuf,
    /// The files that those must not replace.
    pub claims: Claims,
}

/// Checks each pass of `compile`.
pub fn run(
    compile: &Compile,
    settings: &Settings,
    observer: &mut dyn Observer,
) -> Result<Report, Error> {
    let generator = Generator::of(compile)?;
    let (program, host) = generator.program();
    let on_build = || observer.progress("building the plug-in for this LLVM");
    let plugin = (!settings.avoids_plugin).then(|| Plugin::for_program(program, host, on_build));
    let mut audit = Audit::new(&generator, settings, observer);
    let report = match plugin {
        Some(Ok(plugin)) => {
            let job = generator.job(plugin.flags());
            audit.watch(&plugin, |file| job.inheriting(file).check())??;
            audit.finish(&Replay::Plugin(plugin))?
        }
        Some(Err(why)) => {
            audit
                .tally
                .observer
                .note(&format!("each pass takes a compile, without the plug-in: {why}"));
            audit.by_stops()?
        }
        None => audit.by_stops()?,
    };
    if report.functions == 0 {
        let input = compile.input.display();
        return Err(Error::Unfit(format!(
            "no machine pass ran on {input}: it must define a function"
        )));
    }
    Ok(report)
}

/// Checks each pass of a build's own `compiler`, which `run` runs, with the plug-in if it is given a
/// file to inherit. Returns its exit status. An audit that fails afterwards does not undo its work.
pub(crate) fn run_in_build(
    compiler: &Command,
    (driver, plugin): (&Path, Option<&Plugin>),
    settings: &Settings,
    observer: &mut dyn Observer,
    run: impl FnOnce(Option<&Inherited>) -> u8 + Send,
) -> Result<(u8, Result<Report, Error>), Error> {
    let generator = Generator::of_compiler(compiler, driver, Duration::from_secs(3600));
    let mut audit = Audit::new(&generator, settings, observer);
    let status = match plugin {
        Some(plugin) => audit.watch(plugin, |file| run(Some(file)))?,
        None => run(None),
    };
    let report = match plugin {
        _ if status != 0 => Ok(Report::default()),
        Some(plugin) => audit.finish(&Replay::Plugin(plugin.clone())),
        None if generator.can_repeat() => audit.by_stops(),
        None => Err(Error::Unfit("the source can be read only once".to_owned())),
    };
    Ok((status, report))
}

struct Audit<'a> {
    saver: Saver<'a>,
    tally: Tally<'a>,
}

impl<'a> Audit<'a> {
    fn new(
        generator: &'a Generator,
        settings: &'a Settings,
        observer: &'a mut dyn Observer,
    ) -> Audit<'a> {
        let spec = match generator {
            Generator::Llc(llc) => {
                TargetSpec::from_words(llc.flags.iter().filter_map(|flag| flag.to_str()))
            }
            Generator::Clang { .. } => TargetSpec::default(),
        };
        let tables = Tables::new(generator.program().0.to_owned(), spec, settings.table.clone());
        let saver = Saver { generator, prefix: &settings.save_as, claims: &settings.claims };
        let checker = || {
            if settings.tests_proofs {
                Checker::default().testing_proofs()
            } else {
                Checker::default()
            }
        };
        Audit { saver, tally: Tally::new(generator, tables, checker, observer) }
    }

    fn watch<T: Send>(
        &mut self,
        plugin: &Plugin,
        compile: impl FnOnce(&Inherited) -> T + Send,
    ) -> Result<T, Error> {
        self.tally.tables.release = Some(plugin.release);
        watch::run(&mut self.tally, compile)
    }

    fn by_stops(mut self) -> Result<Report, Error> {
        let scratch = tempfile::Builder::new().prefix("mirlathe-audit-").tempdir()?;
        let llc = self.saver.generator.as_llc(scratch.path())?;
        self.tally.tables.release = tools::major_version(&llc.program);
        let stops = stops::run(&llc, &mut self.tally)?;
        self.finish(&Replay::Stops(llc, stops))
    }

    fn finish(mut self, replay: &Replay) -> Result<Report, Error> {
        self.tally.tables.check_fit()?;
        let differences = self.saver.save_all(&mut self.tally, replay)?;
        Ok(Report { differences, ..self.tally.report() })
    }
}
