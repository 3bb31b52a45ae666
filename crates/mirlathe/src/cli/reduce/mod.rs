//! `mirlathe reduce`

mod args;
mod progress;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use mirlathe_driver::reduce::{
    Command, Error, Goal, IrCase, Located, Runner, Stop, Symptom, Test, fails_alike,
};
use mirlathe_ir::Module;
use mirlathe_reduce::{Case, REDUCTIONS, Size, reduce};
use mirlathe_targets::{Target, TargetSpec};
use signal_hook::consts::{SIGINT, SIGTERM};

pub(super) use self::args::Args;
use self::args::Language;
use self::progress::Progress;
use super::input::Input;
use super::report::{self, Message, Severity};
use super::{Status, files};

/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: Status = Status::Forwarded(130);

/// The command that is llvm-reduce's test.
pub(super) const TESTER: &str = "fails-alike";

#[derive(clap::Args)]
pub(super) struct Tester {
    expectation: PathBuf,
    candidate: PathBuf,
}

impl Tester {
    pub(super) fn run(&self) -> Result<Status> {
        let holds = fails_alike(&self.expectation, &self.candidate)?;
        Ok(if holds { Status::Success } else { Status::Finding })
    }
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let Some(input) = args.input.as_deref().filter(|_| !args.print_delta_passes) else {
        let lines = REDUCTIONS.iter().map(|it| format!("{:26} {}\n", it.name, it.about));
        return files::print(&lines.collect::<String>()).map(|()| Status::Success);
    };
    let stop = Arc::new(Stop::default());
    // A hang-up is left to the watchdog, since a handler would undo `nohup`.
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let goal = args.goal()?;
    let is_ir = input.extension().is_some_and(|extension| extension == "ll" || extension == "bc");
    let is_ir = args.language.map_or(is_ir, |language| language == Language::Ir);
    let runner = Runner::new(stop.clone(), args.timeout, args.memory_limit())?;
    std::thread::spawn(move || {
        signals.forever().next();
        stop.request();
        // A second signal does not wait for the work in hand. The watchdog cleans up.
        signals.forever().next();
        std::process::exit(130);
    });
    let result = match is_ir {
        true => from_ir(args, input, goal, &runner),
        false => from_mir(args, input, goal, &runner),
    };
    match result {
        Err(error) if matches!(error.downcast_ref(), Some(Error::Interrupted)) => Ok(INTERRUPTED),
        result => result,
    }
}

fn from_mir(args: &Args, input: &Path, goal: Goal, runner: &Runner) -> Result<Status> {
    let loader = args.dump.loader(&args.target, &args.functions);
    let (mut module, errors) = loader.with_errors(Input::read(input)?)?;
    // A line that cannot be read may be what llc fails on, so the rest is reduced around it.
    match errors.into_iter().next() {
        Some(error) if module.functions.is_empty() => return Err(error.into()),
        Some(error) => Message::new(Severity::Warning, error.to_string()).emit(),
        None => {}
    }
    if !args.functions.is_empty() {
        files::keep_functions(std::slice::from_mut(&mut module), &args.functions)?;
        mirlathe_reduce::prune_ir(&mut module);
    }
    shrink(args, input, module, goal, runner, Language::Mir)
}

/// Reduces the MIR before the pass that fails. Where there is none to speak of, llvm-reduce goes first.
fn from_ir(args: &Args, input: &Path, goal: Goal, runner: &Runner) -> Result<Status> {
    let (command, known) = match goal {
        Goal::Fails(command, _) => (command, None),
        Goal::Miscompiles(command, _) => (command, Some(Symptom::Misselects)),
        _ => bail!(
            "{} is IR, which needs an llc command that fails on it: `-- llc -O2 {{}}`, or `--miscompiles`; for \
             another test, make MIR with `llc -stop-before=PASS`, or use llvm-reduce",
            input.display()
        ),
    };
    ensure!(
        args.output(input) != input,
        "the result is MIR, and would replace the IR; name another file with -o"
    );
    std::fs::metadata(input).with_context(|| format!("cannot read {}", input.display()))?;
    let mut case = IrCase::new(runner, &command, input, known)?;
    let mut found = case.locate()?;
    if found.as_ref().is_none_or(|found| Size::of(&found.module).instructions == 0) {
        report::line(&format!(
            "the cause lies in the IR, so llvm-reduce goes first: {}",
            case.symptom()
        ));
        let bar =
            progress::spinner().with_message("llvm-reduce is at work, which can take minutes");
        let shrunk = case.shrink(&[TESTER], args.options().jobs);
        bar.finish_and_clear();
        if let Err(Error::Interrupted) = shrunk {
            write_ir(args, &case)?;
        }
        shrunk?;
        found = case.locate()?;
    }
    let Some(Located { pass, module, command }) = found else {
        report::line("the failure does not recur in MIR, so the result is IR");
        return write_ir(args, &case).map(|()| Status::Success);
    };
    report::line(&format!("the failure recurs in the MIR before {pass}"));
    let goal = Goal::Fails(command, case.symptom().failure().cloned());
    shrink(args, input, module, goal, runner, Language::Ir)
}

fn write_ir(args: &Args, case: &IrCase) -> Result<()> {
    let output = args.ir_output();
    if let Some(test) = case.as_test(output.extension().is_some_and(|it| it == "mir"))? {
        files::write(output, |out| out.write_all(test.as_bytes()))?;
        tell_of(output);
    }
    Ok(())
}

fn tell_of(output: &Path) {
    let name = if output == "-" { "the result".into() } else { output.to_string_lossy() };
    report::line(&format!("wrote {name}"));
}

/// The target from our flags, else from those of the test, else as other commands find it. A wrong
/// guess is no error here, since an earlier reduction may have removed the triple: any table that
/// fits is taken.
fn target(args: &Args, module: &Module, goal: &Goal) -> Result<Target> {
    let of_test = TargetSpec::from_words(goal.commands().iter().flat_map(Command::words));
    let spec = Some(args.target.spec()).filter(|spec| *spec != TargetSpec::default());
    let target = args.target.with_table(Target::resolve(&spec.unwrap_or(of_test), module))?;
    let Err(wrong) = target.check_fit(module) else { return Ok(target) };
    if let Some(other) = Target::best_fit(module) {
        return Ok(other);
    }
    Message::new(Severity::Warning, wrong.to_string()).note("going on without a table").emit();
    Ok(Target::new(&TargetSpec::of_triple("unknown")))
}

/// The input in a spelling for which the test holds.
fn interesting(written: Case, test: &mut Test) -> Result<Case> {
    let first = test.judge(written.text())?;
    let (case, held) = if first.holds {
        (written, first)
    } else {
        let reprinted = written.reprinted()?;
        let second = test.judge(reprinted.text())?;
        if !second.holds {
            let cause = format!("the input is not interesting: {}", test.goal().lack());
            return Err(Error::Unfit { cause, output: first.evidence() }.into());
        }
        report::line("the test holds only for the input in llc's spelling; going on with that");
        (reprinted, second)
    };
    test.calibrate(case.text(), &held)?;
    Ok(case)
}

fn shrink(
    args: &Args,
    input: &Path,
    module: Module,
    goal: Goal,
    runner: &Runner,
    language: Language,
) -> Result<Status> {
    let (target, before) = (target(args, &module, &goal)?, Size::of(&module));
    let triple = module.ir.as_ref().and_then(|ir| ir.triple());
    let goal = goal.with_commands(|command| runner.naming_triple(command, triple))?;
    let written = Case::new(module.source().name(), &module.print(), &target)?;
    drop(module);
    let stem = input
        .file_stem()
        .filter(|_| input != "-")
        .map_or("input".into(), |it| it.to_string_lossy());
    let mut test = Test::new(runner, goal, format!("{stem}.mir"));
    let case = interesting(written, &mut test)?;
    if let Some(failure) = test.goal().failure() {
        report::line(&format!("holding on to this failure: {failure}"));
    }
    let output = args.output(input);
    let progress = Progress::new(output, test.goal().run_lines(), before, args);
    progress.keep(&case)?;
    let summary = reduce(case, &test, &progress, &args.options());
    progress.finish(&summary);
    progress.write(&summary.best)?;
    let kept = format!("the best result so far is in {}", output.display());
    match summary.error {
        None => test.confirm(summary.best.text(), "the result")?,
        Some(mirlathe_reduce::Error::Interrupted) => {
            report::line(&format!("interrupted; {kept}, and reducing that carries on"));
            return Ok(INTERRUPTED);
        }
        Some(error) => bail!("{error}; {kept}"),
    }
    tell_of(output);
    // IR that was given as such has been through llvm-reduce.
    if summary.best.is_all_ir() && language == Language::Mir {
        let text = "the cause lies in the IR, whose code was not reduced";
        let help = "give `reduce` the IR as a .ll file, and it will have llvm-reduce shrink that";
        Message::new(Severity::Warning, text).help(help).emit();
        return Ok(Status::Undecided);
    } else if summary.gains.iter().all(|gain| gain.steps == 0) {
        Message::new(Severity::Warning, "nothing could be removed").emit();
    }
    Ok(Status::Success)
}
