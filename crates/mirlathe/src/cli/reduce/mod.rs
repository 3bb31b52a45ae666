//! `mirlathe reduce`

mod args;
mod progress;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use mirlathe_driver::reduce::{Command, Error, Goal, Runner, Stop, Test, locate};
use mirlathe_ir::{Module, without_comments};
use mirlathe_reduce::{Case, REDUCTIONS, Size, reduce};
use mirlathe_targets::{Arch, Target, TargetSpec};
use signal_hook::consts::{SIGINT, SIGTERM};

pub(super) use self::args::Args;
use self::args::Language;
use self::progress::Progress;
use super::report::{self, Message, Severity};
use super::{Status, files};

/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: Status = Status::Forwarded(130);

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
    let read = || {
        if is_ir {
            from_ir(args, input, goal, &runner)
        } else {
            Ok((args.dump.loader(&args.target, &args.functions).module(input)?, goal))
        }
    };
    match read().and_then(|(module, goal)| shrink(args, input, module, goal, &runner)) {
        Err(error) if matches!(error.downcast_ref(), Some(Error::Interrupted)) => Ok(INTERRUPTED),
        result => result,
    }
}

/// The MIR before the pass that fails, and the test that it fails there.
fn from_ir(args: &Args, input: &Path, goal: Goal, runner: &Runner) -> Result<(Module, Goal)> {
    let Goal::Fails(command, _) = goal else {
        bail!(
            "{} is IR, which needs an llc command that fails on it: `-- llc -O2 {{}}`; for another \
             test, make MIR with `llc -stop-before=PASS`, or use llvm-reduce",
            input.display()
        )
    };
    ensure!(
        args.output(input) != input,
        "the result is MIR, and would replace the IR; name another file with -o"
    );
    std::fs::metadata(input).with_context(|| format!("cannot read {}", input.display()))?;
    let found = locate(runner, &command, input)?;
    report::line(&format!("the failure recurs in the MIR before {}", found.pass));
    let module = Module::from_bytes(format!("the MIR before {}", found.pass), found.mir)?;
    Ok((module, Goal::Fails(found.command, Some(found.failure))))
}

/// The target from our flags, else from those of the test, else as other commands find it. A wrong
/// guess is no error here, since an earlier reduction may have removed the triple: any table that
/// fits is taken.
fn target(args: &Args, module: &Module, goal: &Goal) -> Result<Target> {
    let of_test = TargetSpec::from_words(goal.commands().iter().flat_map(Command::words));
    let spec = Some(args.target.spec()).filter(|spec| *spec != TargetSpec::default());
    let target = args.target.with_table(Target::resolve(&spec.unwrap_or(of_test), module))?;
    let Err(wrong) = target.check_fit(module) else { return Ok(target) };
    let others = Arch::ALL.map(|arch| TargetSpec::of_triple(arch.variants()[0].triple));
    if let Some(other) = others.iter().map(Target::new).find(|other| other.fits(module)) {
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
) -> Result<Status> {
    let (target, before) = (target(args, &module, &goal)?, Size::of(&module));
    let bare = Module::parse(module.source().name(), without_comments(module.source().text()))?;
    drop(module);
    let stem = input
        .file_stem()
        .filter(|_| input != "-")
        .map_or("input".into(), |it| it.to_string_lossy());
    let mut test = Test::new(runner, goal, format!("{stem}.mir"));
    let case = interesting(Case::new(bare, &target), &mut test)?;
    if let Some(failure) = test.goal().failure() {
        report::line(&format!("holding on to this failure: {failure}"));
    }
    let output = args.output(input);
    let progress = Progress::new(output, test.goal().run_lines(), before, args.verbose);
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
    report::line(&format!(
        "wrote {}",
        if output == "-" { "the result".into() } else { output.to_string_lossy() }
    ));
    Ok(Status::Success)
}
