//! Takes one source file through its stops, where there is no plug-in.
//!
//! The compiler itself runs up to the first stop, so that all before it sees exactly the user's
//! options; llc does the rest. Nothing is shown or written until all has gone well. If anything
//! does not, the compiler's command runs as it stands.

mod stops;
mod tested;

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use mirlathe_ir::{Function, Module};
use mirlathe_passes::Stage;
use mirlathe_targets::restart::{self, Workaround};
use mirlathe_targets::{Arch, Target, TargetSpec};

use self::stops::{Stop, Task};
use super::error::Error;
use super::options::Passes;
use super::selection::Selection;
use super::session::{Session, show, write_mir};
use super::summary::{Direct, Summary};
use crate::clang::{Command, llc_flags};
use crate::handover::{Point, workaround_flags};
use crate::process::{Job, Limits, Outcome};
use crate::{output, tools};

/// Carries out `compiler`, and returns its exit status.
pub(super) fn compile(
    session: &Session,
    compiler: &Command,
    Selection { arch, stages }: Selection,
    passes: &mut dyn Passes,
    summary: &mut Summary,
) -> Result<u8, Error> {
    let mut stdin = None;
    if compiler.reads_stdin() {
        let read = io::stdin().read_to_end(stdin.insert(Vec::new()));
        read.map_err(|cause| Error::File { path: "standard input".into(), cause })?;
    }
    // A restart could not hand llc the functions that the allocator refuses.
    let allocation =
        stages.iter().any(|it| it.1 == Stage::Allocation).then(|| "register allocation".to_owned());
    let result = if let Some(what) = allocation.or_else(|| tested::untested_in_command(compiler)) {
        Err(Fallback::Direct(Direct::Untested(what)))
    } else if stdin.is_none() && fs::metadata(compiler.input()).is_ok_and(|it| !it.is_file()) {
        Err(Fallback::Direct(Direct::Stream))
    } else {
        Unit { session, compiler, stdin: stdin.as_deref(), arch, summary }.compile(passes, &stages)
    };
    summary.direct = Some(match result {
        Ok(printed) => {
            show(&printed.stderr);
            return Ok(u8::from(io::stdout().write_all(&printed.stdout).is_err()));
        }
        Err(Fallback::Fatal(error)) => return Err(error),
        Err(Fallback::Direct(why)) => why,
        Err(Fallback::Invalid) => Direct::Unreadable("clang did not write any".to_owned()),
    });
    Ok(session.run_as_it_stands(compiler, stdin.as_deref(), None))
}

/// Why a file does not get to the end of its stops.
enum Fallback {
    /// It is to be compiled directly.
    Direct(Direct),
    /// The compiler failed, and will say why when it runs again.
    Invalid,
    /// The compilation is over.
    Fatal(Error),
}

impl<E: Into<Error>> From<E> for Fallback {
    fn from(error: E) -> Fallback {
        Fallback::Fatal(error.into())
    }
}

struct Unit<'a> {
    session: &'a Session<'a>,
    compiler: &'a Command,
    stdin: Option<&'a [u8]>,
    arch: Arch,
    summary: &'a mut Summary,
}

impl Unit<'_> {
    /// Writes the compiler's output, and returns what the compiler printed.
    fn compile(
        &mut self,
        passes: &mut dyn Passes,
        stages: &[(usize, Stage)],
    ) -> Result<Outcome, Fallback> {
        let mut stops = stops::plan(stages, self.arch, llc_flags::level(self.compiler) > 0);
        let numbered = stops.len() > 1;
        let (mut printed, mut module) = self.front(stops[0].points.stop)?;
        if let Some(pass) = self.examine(&mut module)? {
            stops.insert(0, Stop::bypassing(pass));
            (printed, module) = self.front(stops[0].points.stop)?;
            self.examine(&mut module)?;
        }
        let llc_flags = llc_flags::for_llc(self.compiler, ir_text(&module));
        let mut number = 0;
        for (index, stop) in stops.iter().enumerate() {
            let mut mir = self.scratch("edited.mir");
            if let Task::Passes(which) = &stop.task {
                number += 1;
                let kept = |when| {
                    self.session.options.kept_path(self.compiler, numbered.then_some(number), when)
                };
                let (before, after) = (kept("before"), kept("after"));
                before.iter().try_for_each(|path| write_mir(path, &module))?;
                self.apply(passes, which, &mut module)?;
                self.summary.mir.extend(before.into_iter().zip(after.clone()));
                mir = after.unwrap_or(mir);
            }
            write_mir(&mir, &module)?;
            let llc = self.llc(&llc_flags, stop.points.start)?;
            match stops.get(index + 1) {
                Some(next) => module = self.go_on(llc, &mir, next.points.stop)?,
                None => printed.stdout.extend(self.finish(llc, &mir)?),
            }
        }
        Ok(printed)
    }

    /// Runs the compiler up to `stop`.
    fn front(&mut self, stop: Point) -> Result<(Outcome, Module), Fallback> {
        let mir = self.scratch("stopped.mir");
        let command = self.compiler.writing_to(&mir);
        let workarounds = workaround_flags(self.arch).iter().map(|&flag| flag.to_owned());
        let ours =
            workarounds.chain([stop.stop_flag()]).flat_map(|flag| ["-mllvm".to_owned(), flag]);
        let mut job = self.session.job(&command.program).args(&command.args).args(ours);
        job = job.limits(Limits { time: None, memory: None, ..Limits::default() });
        if let Some(stdin) = self.stdin {
            job = job.stdin(stdin);
        }
        self.session.announce(&job);
        let outcome = job.run().ok().filter(Outcome::success).ok_or(Fallback::Invalid)?;
        Ok((outcome, self.read(&mir)?))
    }

    /// Repairs what can be repaired, and returns the pass of llc that must be left out, if any.
    fn examine(&mut self, module: &mut Module) -> Result<Option<&'static str>, Fallback> {
        self.summary.functions = module.functions.len();
        let target = self.target(module);
        restart::repair(module, &target);
        let mut bypass = None;
        for function in &module.functions {
            for loss in restart::losses(module, function, &target.subtarget(module, function)) {
                let Workaround::Bypass(pass) = loss.workaround() else {
                    let function = function.name().to_owned();
                    return Err(Fallback::Direct(Direct::Loss { function, loss }));
                };
                bypass = Some(pass);
            }
            if let Some(what) = tested::untested_in_function(module, function, self.arch) {
                let what = format!("in function '{}', {what}", function.name());
                return Err(Fallback::Direct(Direct::Untested(what)));
            }
        }
        Ok(bypass)
    }

    fn apply(
        &mut self,
        passes: &mut dyn Passes,
        which: &[usize],
        module: &mut Module,
    ) -> Result<(), Fallback> {
        let target = self.target(module);
        let changed = passes.apply(which, module, &target, 0).map_err(Error::Pass)?;
        self.summary.changed.extend(changed);
        Ok(())
    }

    fn target(&self, module: &Module) -> Target {
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let mut spec = TargetSpec::of_triple(self.compiler.text("-triple"));
        spec.cpu = given(self.compiler.text("-target-cpu"));
        spec.attrs.extend(given(&llc_flags::common_features(self.compiler, ir_text(module))));
        Target::new(&spec)
    }

    fn llc(&self, flags: &[OsString], start: Point) -> Result<Job, Fallback> {
        let job =
            self.session.job(tools::llvm("llc")?).args(flags).args(workaround_flags(self.arch));
        Ok(job.arg(start.start_flag()))
    }

    fn go_on(&mut self, llc: Job, mir: &Path, stop: Point) -> Result<Module, Fallback> {
        let next = self.scratch("stopped.mir");
        self.restart(llc.arg(stop.stop_flag()), mir, &next)?;
        let mut module = self.read(&next)?;
        self.examine(&mut module)?;
        Ok(module)
    }

    /// Lets llc finish. Returns what is to go to standard output.
    fn finish(&mut self, llc: Job, mir: &Path) -> Result<Vec<u8>, Fallback> {
        let kind = if self.compiler.has("-emit-obj") { "obj" } else { "asm" };
        let llc = llc.arg(format!("-filetype={kind}"));
        self.summary.llc = Some(llc.to_string());
        // Not to a scratch file, whose name llc would record in a COFF object.
        let llc = llc.limits(Limits { output: usize::MAX, ..Limits::default() });
        let code = self.restart(llc, mir, Path::new("-"))?;
        match self.compiler.output().filter(|&path| path != "-") {
            // The compiler knows best how to put it if the file cannot be written.
            Some(path) => output::write(path, code).map(|()| Vec::new()).or(Err(Fallback::Invalid)),
            None => Ok(code),
        }
    }

    fn restart(&self, llc: Job, mir: &Path, output: &Path) -> Result<Vec<u8>, Fallback> {
        // A leading dash would make a flag of the name.
        let llc = llc.arg(Path::new(".").join(mir)).arg("-o").arg(output);
        self.session.announce(&llc);
        let outcome = llc.run()?;
        let excerpt = outcome.stderr_excerpt();
        let message = excerpt.lines().find(|line| !line.trim().is_empty()).unwrap_or("");
        if !outcome.success() {
            let message = format!("llc {}: {message}", outcome.ending);
            return Err(Fallback::Direct(Direct::RestartFailed(message)));
        }
        // Only the compiler can tie a late warning to its source line, and apply `-W` flags to it.
        if outcome.stderr_text().contains("warning: ") {
            return Err(Fallback::Direct(Direct::LateWarning));
        }
        show(&outcome.stderr);
        Ok(outcome.stdout)
    }

    fn read(&self, mir: &Path) -> Result<Module, Fallback> {
        let unreadable = |why: String| Fallback::Direct(Direct::Unreadable(why));
        let text = fs::read_to_string(mir).map_err(|error| unreadable(error.to_string()))?;
        let name = format!("MIR of {}", self.compiler.input().display());
        let module = Module::parse(name, text);
        let mut module = module.map_err(|error| unreadable(error.to_string()))?;
        module.functions.iter_mut().for_each(Function::trust_call_site_numbers);
        Ok(module)
    }

    fn scratch(&self, name: &str) -> PathBuf {
        self.session.scratch().join(name)
    }
}

fn ir_text(module: &Module) -> &str {
    module.ir.as_ref().map_or("", |ir| ir.text())
}
