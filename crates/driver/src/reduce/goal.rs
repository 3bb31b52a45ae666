//! What makes a file interesting.

use std::path::Path;

use mirlathe_check::{Checker, Verdict};
use mirlathe_ir::Module;
use mirlathe_targets::{Table, Target, TargetSpec};
use regex_lite::Regex;

use super::lit::{self, Language};
use super::{Command, Error, Failure};
use crate::process::{Ending, Job, Outcome};

/// A test.
#[derive(Clone, Debug)]
pub enum Goal {
    /// The command exits with status 0.
    Script {
        /// The command.
        command: Command,
        /// Whether LLVM is left to name the frames of a crash, and to report it.
        symbolizes: bool,
    },
    /// The command fails: in any way until a first run has shown which, and then in that way.
    Fails(Command, Option<Failure>),
    /// The command's output, standard or error, matches.
    Matches(Command, Regex),
    /// The command succeeds, and the checker finds that the MIR that it prints differs in meaning.
    Miscompiles(Command, Option<Table>),
    /// Both commands end as they did on the input (at first: in any way), and the endings or the
    /// standard outputs differ.
    Disagree([Command; 2], Option<[Ending; 2]>),
}

/// The answer of a test, with its evidence.
#[derive(Debug)]
pub struct Judgement {
    /// Whether the file is interesting.
    pub holds: bool,
    /// Each command that was run.
    pub runs: Vec<(Job, Outcome)>,
}

impl Judgement {
    /// The commands, how they ended, and the start of what they printed.
    pub fn evidence(&self) -> String {
        let one = |(job, outcome): &(Job, Outcome)| {
            let (stdout, stderr) = (outcome.stdout_text(), outcome.stderr_excerpt());
            let lines =
                stderr.lines().chain(stdout.lines().take(10)).map(|line| format!("\n  | {line}"));
            let printed: String = lines.collect();
            format!(
                "`{job}` {}{}{printed}",
                outcome.ending,
                if printed.is_empty() { ", and printed nothing" } else { ":" }
            )
        };
        self.runs.iter().map(one).collect::<Vec<_>>().join("\n")
    }
}

impl Goal {
    /// That the output of `command` matches the regular expression `pattern`.
    pub fn matches(command: Command, pattern: &str) -> Result<Goal, regex_lite::Error> {
        let pattern = regex_lite::RegexBuilder::new(pattern).multi_line(true).build()?;
        Ok(Goal::Matches(printing(command), pattern))
    }

    /// That `command` prints MIR that means something else than its input. `table` takes the
    /// place of the embedded one.
    pub fn miscompiles(command: Command, table: Option<Table>) -> Goal {
        Goal::Miscompiles(printing(command), table)
    }

    /// That two commands disagree.
    pub fn disagree(commands: [Command; 2]) -> Goal {
        Goal::Disagree(commands.map(printing), None)
    }

    /// That the passes of llc or `mirlathe opt` change the code; `None` if the command names none.
    pub fn changes(command: &Command) -> Option<Goal> {
        const PASS_FLAGS: [&str; 3] = ["run-pass", "p", "passes"];
        let idle = command.without(&PASS_FLAGS).with(["-run-pass=none"]).to_stdout();
        let succeed = Some([Ending::Exited(0); 2]);
        let has_passes = PASS_FLAGS.iter().any(|flag| command.has_flag(flag));
        has_passes.then(|| Goal::Disagree([command.to_stdout(), idle], succeed))
    }

    /// Tests the file at `path`, with `run` to run each command.
    pub(crate) fn judge(
        &self,
        path: &Path,
        run: &dyn Fn(Job) -> Result<Outcome, Error>,
    ) -> Result<Judgement, Error> {
        let mut runs = Vec::new();
        let mut start = |command: &Command, symbols: bool| -> Result<Outcome, Error> {
            let job = if symbols { command.job(path) } else { command.quick_job(path) };
            let outcome = run(job.clone())?;
            runs.push((job, outcome.clone()));
            Ok(outcome)
        };
        let holds = match self {
            Goal::Script { command, symbolizes } => start(command, *symbolizes)?.success(),
            Goal::Fails(command, None) => Failure::of(&start(command, false)?).is_some(),
            Goal::Fails(command, Some(failure)) => failure.recurs_in(&start(command, false)?),
            Goal::Matches(command, pattern) => {
                let outcome = start(command, true)?;
                pattern.is_match(&outcome.stderr_text()) || pattern.is_match(&outcome.stdout_text())
            }
            Goal::Miscompiles(command, table) => {
                let outcome = start(command, false)?;
                outcome.success() && differs(command, *table, std::fs::read(path)?, outcome.stdout)
            }
            Goal::Disagree([first, second], endings) => {
                let is_usual =
                    |which: usize, it: &Outcome| endings.is_none_or(|all| all[which] == it.ending);
                let first = start(first, false)?;
                is_usual(0, &first) && {
                    let second = start(second, false)?;
                    is_usual(1, &second)
                        && (first.ending != second.ending || code(&first).ne(code(&second)))
                }
            }
        };
        Ok(Judgement { holds, runs })
    }

    /// Holds on to what the first run showed.
    pub(super) fn fix(&mut self, first: &Judgement) {
        match (self, &first.runs[..]) {
            (Goal::Fails(_, failure @ None), [(_, outcome)]) => *failure = Failure::of(outcome),
            (Goal::Disagree(_, endings @ None), [(_, a), (_, b)]) => {
                *endings = Some([a.ending, b.ending])
            }
            _ => {}
        }
    }

    /// The commands that it runs.
    pub fn commands(&self) -> &[Command] {
        match self {
            Goal::Script { command, .. }
            | Goal::Fails(command, _)
            | Goal::Matches(command, _)
            | Goal::Miscompiles(command, _) => std::slice::from_ref(command),
            Goal::Disagree(commands, _) => commands,
        }
    }

    /// The same with each of its commands as `change` makes it.
    pub fn with_commands(
        mut self,
        change: impl Fn(&Command) -> Result<Command, Error>,
    ) -> Result<Goal, Error> {
        let commands = match &mut self {
            Goal::Script { .. } => &mut [],
            Goal::Fails(command, _) | Goal::Matches(command, _) | Goal::Miscompiles(command, _) => {
                std::slice::from_mut(command)
            }
            Goal::Disagree(commands, _) => commands,
        };
        for command in commands {
            *command = change(command)?;
        }
        Ok(self)
    }

    /// What is amiss when it does not hold.
    pub fn lack(&self) -> &'static str {
        match self {
            Goal::Script { .. } => "the test does not exit with status 0",
            Goal::Fails(..) => "the command does not fail on it",
            Goal::Matches(..) => "the command's output does not match",
            Goal::Miscompiles(..) => {
                "the command fails, or `check` finds no difference in its output"
            }
            Goal::Disagree(..) => "the two commands do not both give a result, or give the same",
        }
    }

    /// The failure that it holds on to.
    pub fn failure(&self) -> Option<&Failure> {
        if let Goal::Fails(_, failure) = self { failure.as_ref() } else { None }
    }

    /// Comments for the top of the result that say how to see what it shows.
    pub fn run_lines(&self) -> String {
        let lines = match self {
            Goal::Script { .. } | Goal::Fails(_, None) => Vec::new(),
            Goal::Fails(command, Some(failure)) => {
                return lit::expecting(command, failure, Language::Mir);
            }
            Goal::Matches(command, pattern) => {
                vec![
                    format!("{} > %t 2>&1 || true", command.for_lit()),
                    format!(
                        "grep {} -e {} %t",
                        lit::grep_flags(pattern.as_str()),
                        lit::word(pattern.as_str())
                    ),
                ]
            }
            Goal::Miscompiles(command, _) => {
                let flags = lit::target_flags(command);
                vec![
                    format!("{} > %t", command.for_lit()),
                    format!("not mirlathe check {flags}%s %t"),
                ]
            }
            Goal::Disagree(commands, endings) => {
                let endings = endings.unwrap_or([Ending::Exited(0); 2]);
                let line = |which: usize| {
                    let prefix = match endings[which] {
                        Ending::Signalled(_) => "not --crash ",
                        Ending::Exited(1..) => "not ",
                        _ => "",
                    };
                    format!("{prefix}{} > %t.{}", commands[which].for_lit(), which + 1)
                };
                let compare = (endings[0] == endings[1]).then(|| "not diff %t.1 %t.2".to_owned());
                [line(0), line(1)].into_iter().chain(compare).collect()
            }
        };
        lines.iter().map(|line| format!("# RUN: {line}\n")).collect()
    }
}

/// Whether a function that is in both files differs, on the target that `command` sees.
pub(super) fn differs(
    command: &Command,
    table: Option<Table>,
    before: Vec<u8>,
    after: Vec<u8>,
) -> bool {
    let [Ok(before), Ok(after)] = [before, after].map(|bytes| Module::from_bytes("", bytes)) else {
        return false;
    };
    let target = Target::resolve(&TargetSpec::from_words(command.words()), &before);
    let target = table.into_iter().fold(target, Target::with_table);
    let outcomes = Checker::default().modules([&before, &after], [&target; 2]);
    outcomes.iter().any(|it| {
        it.functions.iter().all(Option::is_some) && matches!(it.verdict, Verdict::Differs(_))
    })
}

/// Without `-o`, llc would write a file where its output is wanted.
fn printing(command: Command) -> Command {
    if command.is_llc() && !command.has_flag("o") { command.to_stdout() } else { command }
}

/// The lines of standard output. Of MIR only the bodies count, since a pass that changes no code may
/// still set a property.
fn code(outcome: &Outcome) -> impl Iterator<Item = &[u8]> {
    let lines = || outcome.stdout.split(|&byte| byte == b'\n');
    let is_mir = lines().any(|line| line.starts_with(b"body:"));
    let mut in_body = false;
    lines().filter(move |line| {
        if line.first().is_some_and(|byte| !byte.is_ascii_whitespace()) {
            in_body = line.starts_with(b"body:");
        }
        in_body || !is_mir
    })
}
