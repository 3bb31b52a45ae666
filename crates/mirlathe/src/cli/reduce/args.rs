//! The flags of `mirlathe reduce`, which include llvm-reduce's.

use std::ffi::OsString;
use std::fs::Metadata;
use std::num::NonZeroUsize;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use mirlathe_driver::claims::{Claims, Clash};
use mirlathe_driver::reduce::{Command, Goal};
use mirlathe_reduce::{Options, REDUCTIONS, Reduction};

use crate::cli::input::DumpFlags;
use crate::cli::target_flags::TargetFlags;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Language {
    Mir,
    Ir,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("goal").requires("command").conflicts_with("test"))]
pub(in crate::cli) struct Args {
    /// The MIR file, or an IR file on which COMMAND fails
    #[arg(required_unless_present = "print_delta_passes")]
    pub(super) input: Option<PathBuf>,
    /// A command that fails on the input, with {} for the file; the result fails in the same way
    #[arg(last = true, conflicts_with = "test")]
    command: Vec<OsString>,
    /// A program that exits with 0 if its last argument is an interesting file
    #[arg(long, value_name = "PROGRAM")]
    test: Option<OsString>,
    /// An argument for the test
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, requires = "test")]
    test_arg: Vec<OsString>,
    /// Keep files for which COMMAND's output matches this regular expression
    #[arg(long = "match", value_name = "REGEX", group = "goal", allow_hyphen_values = true)]
    pattern: Option<String>,
    /// Keep files whose code COMMAND's -run-pass changes
    #[arg(long, group = "goal")]
    changes: bool,
    /// Keep files for which `mirlathe check` finds that the MIR that COMMAND prints differs
    #[arg(long, group = "goal")]
    miscompiles: bool,
    /// Keep files on which COMMAND and this other command disagree
    #[arg(long, value_name = "'OTHER {}'", group = "goal")]
    differs_from: Option<String>,
    /// Where to keep the best result so far [default: reduced.mir, or reduced.ll for IR]
    #[arg(short, long, value_name = "OUT.mir", conflicts_with = "in_place")]
    output: Option<PathBuf>,
    /// Replace the input
    #[arg(long)]
    in_place: bool,
    /// The input's language [default: by its name]
    #[arg(short = 'x', value_name = "LANGUAGE")]
    pub(super) language: Option<Language>,
    /// How many tests to run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<usize>,
    /// The time limit of each command [default: ten times the first run, and at least 5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(super) timeout: Option<Duration>,
    /// The memory limit of each process of a test; 0 for none
    #[arg(long, value_name = "MEGABYTES", default_value_t = 4096)]
    memory_limit: u32,
    /// Use only these reductions
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = reduction)]
    delta_passes: Vec<&'static Reduction>,
    /// Do not use these reductions
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = reduction)]
    skip_delta_passes: Vec<&'static Reduction>,
    /// List the reductions
    #[arg(long)]
    pub(super) print_delta_passes: bool,
    /// Stop after this many rounds [default: when a round gains nothing]
    #[arg(long, value_name = "N")]
    max_pass_iterations: Option<usize>,
    /// Begin each reduction with its sites halved N times
    #[arg(long, value_name = "N", default_value_t = 0)]
    starting_granularity_level: u32,
    /// Stop if a reduction makes text that cannot be read
    #[arg(long)]
    abort_on_invalid_reduction: bool,
    /// Drop default YAML even where --delta-passes leaves out `tidy`
    #[arg(long)]
    simplify_mir: bool,
    /// Let LLVM name the frames of a crash, and report it, in the test
    #[arg(long)]
    preserve_debug_environment: bool,
    /// Say why a candidate is not tested
    #[arg(long)]
    pub(super) print_invalid_reduction_machine_verifier_errors: bool,
    #[command(flatten)]
    _ignored: IgnoredFlags,
    /// Print a line for every step
    #[arg(long, short)]
    pub(super) verbose: bool,
    /// Keep only this function (may be repeated)
    #[arg(long = "function", value_name = "NAME")]
    pub(super) functions: Vec<String>,
    #[command(flatten)]
    pub(super) dump: DumpFlags,
    #[command(flatten)]
    pub(super) target: TargetFlags,
}

// Taken for the sake of commands that were written for llvm-reduce, where they have no effect on MIR.
#[derive(clap::Args)]
struct IgnoredFlags {
    #[arg(long, hide = true)]
    skip_verify_interesting_after_counting_chunks: bool,
    #[arg(long, hide = true)]
    aggressive_named_md_reduction: bool,
    #[arg(long, hide = true)]
    write_tmp_files_as_bitcode: bool,
    #[arg(long, hide = true, allow_hyphen_values = true)]
    reduce_callsite_inline_threshold: Option<i64>,
    #[arg(long, hide = true)]
    ir_passes: Option<String>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("it must be a positive number")
}

/// llvm-reduce finds a test in the current folder even without `./`.
fn program(name: &OsString) -> OsString {
    let here = Path::new(".").join(name);
    let is_program = |found: Metadata| found.is_file() && found.permissions().mode() & 0o111 != 0;
    let is_bare = Path::new(name).components().count() == 1;
    if is_bare && here.metadata().is_ok_and(is_program) { here.into() } else { name.clone() }
}

fn reduction(name: &str) -> Result<&'static Reduction, &'static str> {
    let found = REDUCTIONS.iter().find(|reduction| reduction.name == name);
    found.ok_or("there is no such reduction; --print-delta-passes lists them")
}

impl Args {
    pub(in crate::cli) fn claim(&self, claims: &mut Claims) -> Result<(), Clash> {
        let Some(input) = &self.input else { return Ok(()) };
        claims.input(input);
        self.target.claim(claims);
        claims.command(self.test.iter().chain(&self.test_arg));
        claims.command(&self.command);
        claims.command(self.differs_from.as_deref().and_then(shlex::split).unwrap_or_default());
        // Reducing `reduced.mir` is how a reduction is carried on.
        let output = self.output(input);
        let is_asked = Path::new(".").join(output) == Path::new(".").join(input);
        if is_asked { Ok(()) } else { claims.output("-o", output) }
    }

    fn command(&self) -> Option<Command> {
        (!self.command.is_empty()).then(|| Command::new(self.command.clone()))
    }

    pub(super) fn goal(&self) -> Result<Goal> {
        if let Some(test) = &self.test {
            let words = std::iter::once(program(test)).chain(self.test_arg.clone()).collect();
            let (command, symbolizes) =
                (Command::with_path_last(words), self.preserve_debug_environment);
            return Ok(Goal::Script { command, symbolizes });
        }
        let Some(command) = self.command() else {
            bail!(
                "say what is interesting: `--test PROGRAM`, or `-- COMMAND {{}}` for a command that fails"
            )
        };
        if let Some(pattern) = &self.pattern {
            Goal::matches(command, pattern)
                .context("the pattern of --match is no regular expression")
        } else if let Some(other) = &self.differs_from {
            let words = shlex::split(other).filter(|words| !words.is_empty());
            let words = words.context("--differs-from needs a command, with its quotes closed")?;
            Ok(Goal::disagree([command, Command::new(words.into_iter().map(Into::into).collect())]))
        } else if self.miscompiles {
            Ok(Goal::miscompiles(command, self.target.table()?.map(|file| file.table)))
        } else if self.changes {
            Goal::changes(&command)
                .context("--changes needs a command with -run-pass, or `mirlathe opt -p`")
        } else {
            Ok(Goal::Fails(command, None))
        }
    }

    pub(super) fn output<'a>(&'a self, input: &'a Path) -> &'a Path {
        if self.in_place {
            input
        } else {
            self.output.as_deref().unwrap_or(Path::new("reduced.mir"))
        }
    }

    /// Where a result goes that can only be IR.
    pub(super) fn ir_output(&self) -> &Path {
        self.output.as_deref().unwrap_or(Path::new("reduced.ll"))
    }

    pub(super) fn memory_limit(&self) -> Option<u64> {
        Some(u64::from(self.memory_limit) << 20).filter(|&bytes| bytes > 0)
    }

    pub(super) fn options(&self) -> Options {
        let among =
            |list: &[&Reduction], it: &Reduction| list.iter().any(|other| other.name == it.name);
        let is_wanted =
            |it: &&Reduction| self.delta_passes.is_empty() || among(&self.delta_passes, it);
        let wanted =
            REDUCTIONS.iter().filter(is_wanted).filter(|it| !among(&self.skip_delta_passes, it));
        Options {
            reductions: wanted.collect(),
            drop_defaults: self.simplify_mir,
            jobs: self
                .jobs
                .and_then(NonZeroUsize::new)
                .or_else(|| std::thread::available_parallelism().ok())
                .map_or(1, usize::from),
            rounds: self.max_pass_iterations.unwrap_or(usize::MAX),
            granularity: self.starting_granularity_level,
            abort_on_unreadable: self.abort_on_invalid_reduction,
        }
    }
}
