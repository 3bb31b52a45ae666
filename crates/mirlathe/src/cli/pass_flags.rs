//! The flags around a list of passes, which `opt` and `cc` share.

use clap::{Arg, ArgMatches};
use mirlathe_passes::{OptionKind, PASSES, Pipeline};

use super::Registry;

#[derive(clap::Args, Clone, Debug, Default)]
pub(super) struct PassFlags {
    /// The passes, in order: `a,b<flag;number=3>`, or `none`
    #[arg(short, long, value_name = "PASS[,PASS...]")]
    passes: Vec<String>,
    /// llc's name for --passes. With it, `opt` prints a FileCheck test without its comments
    #[arg(long, value_name = "PASS[,PASS...]", conflicts_with = "passes")]
    pub(super) run_pass: Vec<String>,
    /// Verify the code before the first pass and after each
    #[arg(long)]
    pub(super) verify_each: bool,
    /// Check each pass, and write nothing if one differs; with `strict`, nor if one is undecided
    #[arg(long, value_name = "MODE", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "warn")]
    pub(super) check: Option<CheckMode>,
    /// Count what each pass changed
    #[arg(long)]
    pub(super) stats: bool,
    /// Say at each candidate what was done, or why not
    #[arg(long)]
    pub(super) remarks: bool,
    /// Change only this function (may be repeated)
    #[arg(long = "function", value_name = "NAME")]
    pub(super) functions: Vec<String>,
    /// Change at most N functions: the first in the file that a pass would change
    #[arg(long, value_name = "N")]
    pub(super) limit: Option<usize>,
    #[command(flatten)]
    llvm: LlvmFlags,
}

impl PassFlags {
    pub(super) fn pipeline(&self, registry: &Registry) -> anyhow::Result<Pipeline> {
        let llvm = Vec::from_iter(self.llvm.0.iter().map(|(name, value)| (*name, &**value)));
        let list = if self.run_pass.is_empty() { &self.passes } else { &self.run_pass };
        registry.pipeline(&list.join(","), &llvm)
    }
}

/// What an undecided check does to a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum CheckMode {
    Warn,
    Strict,
}

/// The flags of LLVM's that set options of passes. The table of passes says which there are.
#[derive(Clone, Debug, Default)]
struct LlvmFlags(Vec<(&'static str, String)>);

fn llvm_flags() -> impl Iterator<Item = (&'static str, OptionKind)> {
    let options = PASSES.iter().flat_map(|pass| pass.options);
    options.filter_map(|option| Some((option.llvm_flag?, option.kind)))
}

impl clap::Args for LlvmFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(llvm_flags().map(|(name, kind)| {
            let arg = Arg::new(name).long(name).hide(true).overrides_with(name);
            match kind {
                OptionKind::Flag => {
                    arg.num_args(0..=1).require_equals(true).default_missing_value("true")
                }
                OptionKind::Number(..) => arg.allow_negative_numbers(true),
            }
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for LlvmFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = llvm_flags()
            .filter_map(|(name, _)| Some((name, matches.get_one::<String>(name)?.clone())));
        Ok(LlvmFlags(given.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
