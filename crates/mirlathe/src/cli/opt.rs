//! `mirlathe opt`

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::BoolishValueParser;
use mirlathe_driver::claims::{Claims, Clash};
use mirlathe_ir::{Module, Style, without_comments};
use mirlathe_passes::OptionKind;
use mirlathe_targets::{Target, restart};
use mirlathe_view::History;

use super::input::DumpFlags;
use super::pass_flags::PassFlags;
use super::pipeline::{Runner, how_to_feed};
use super::report::{Message, Severity};
use super::target_flags::TargetFlags;
use super::{Registry, Status, files, show};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The MIR file, or `-` for standard input
    #[arg(value_name = "IN.mir", required_unless_present = "list_passes")]
    input: Option<PathBuf>,
    /// Where to write the result
    #[arg(short, long, value_name = "OUT.mir", default_value = "-")]
    output: PathBuf,
    /// Print every instruction in llc's spelling, and repair what llc cannot read
    #[arg(long)]
    reprint: bool,
    /// Also write a page with a column for each pass
    #[arg(long, value_name = "OUT.html")]
    html: Option<PathBuf>,
    /// List the passes and their options
    #[arg(long)]
    list_passes: bool,
    #[command(flatten)]
    llc: LlcFlags,
    #[command(flatten)]
    passes: PassFlags,
    #[command(flatten)]
    dump: DumpFlags,
    #[command(flatten)]
    target: TargetFlags,
}

// Taken for the sake of RUN lines that were written for llc. Only the first has an effect.
#[derive(clap::Args)]
struct LlcFlags {
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide = true)]
    verify_machineinstrs: Option<bool>,
    #[arg(short = 'x', value_parser = ["mir"], hide = true)]
    language: Option<String>,
    #[arg(short = 'O', value_parser = ["0", "1", "2", "3"], hide = true)]
    level: Option<String>,
    #[arg(long, hide = true)]
    simplify_mir: bool,
}

pub(super) fn run(args: &Args, registry: &Registry) -> Result<Status> {
    let Some(input) = args.input.as_ref().filter(|_| !args.list_passes) else {
        return files::print(&list_passes(registry)?).map(|()| Status::Success);
    };
    let mut flags = args.passes.clone();
    flags.verify_each |= args.llc.verify_machineinstrs == Some(true);
    let mut runner = Runner::new(&flags, registry)?;
    let mut module = args.dump.loader(&args.target, &flags.functions).module(input)?;
    // Syntax needs no target, so only real work minds a wrong guess.
    let target = match runner.has_work() {
        true => args.target.resolve(&module)?,
        false => args.target.guess(&module)?,
    };
    let all: Vec<usize> = (0..runner.pipeline.passes().len()).collect();
    if !all.is_empty() {
        warn_of_losses(&module, &target);
    }
    let mut history = args.html.as_ref().map(|_| History::default());
    let run = runner.run(&all, &mut module, &target, 0, history.as_mut())?;
    if let Some((path, history)) = args.html.as_ref().zip(history) {
        show::write_history(path, module.source().name(), None, &history)?;
    }
    if run.status != Status::Success {
        return Ok(run.status);
    }
    if args.reprint || !all.is_empty() {
        target.repair(&mut module);
    }
    let style = Style { reprint: args.reprint, spelling: Some(&target) };
    if args.feeds_filecheck(&module) {
        let mut text = Vec::new();
        module.write(style, &mut text)?;
        files::print(&without_comments(&String::from_utf8_lossy(&text)))?;
    } else {
        files::write(&args.output, |out| module.write(style, out))?;
    }
    leave(module);
    Ok(Status::Success)
}

impl Args {
    pub(super) fn claim(&self, claims: &mut Claims) -> Result<(), Clash> {
        let Some(input) = &self.input else { return Ok(()) };
        claims.input(input);
        self.target.claim(claims);
        if self.output == *"-" {
            claims.prints();
        }
        claims.output_over("-o", &self.output, input)?;
        self.html.iter().try_for_each(|path| claims.output("--html", path))
    }

    /// Whether we stand in for llc in a lit test, whose CHECK lines would match themselves.
    fn feeds_filecheck(&self, module: &Module) -> bool {
        !self.passes.run_pass.is_empty()
            && self.output.as_os_str() == "-"
            && module.run_lines().iter().any(|line| line.contains("FileCheck"))
    }
}

/// Warns of the functions that llc will get wrong when it goes on with this file.
fn warn_of_losses(module: &Module, target: &Target) {
    for function in &module.functions {
        for loss in restart::losses(module, function, &target.subtarget(module, function)) {
            Message::new(Severity::Warning, format!("in `{}`, {loss}", function.name()))
                .at(module.source(), Some(function.span()), "")
                .help(format!("{}; `mirlathe cc` takes care of it", loss.advice()))
                .emit();
        }
    }
}

/// The process is about to end, and freeing a large module piece by piece takes a tenth of the run.
fn leave(module: Module) {
    std::mem::forget(module);
}

fn list_passes(registry: &Registry) -> Result<String> {
    let mut text = String::new();
    for pass in registry.all() {
        let aliases: String = pass.aliases.iter().map(|alias| format!(" (also {alias})")).collect();
        let targets: Vec<&str> = pass.targets.iter().map(|arch| arch.name()).collect();
        let targets = if targets.is_empty() { "any target".to_owned() } else { targets.join(", ") };
        writeln!(text, "{}{aliases}", pass.name)?;
        pass.summary.lines().try_for_each(|line| writeln!(text, "    {line}"))?;
        writeln!(text, "    For {targets}. Needs {}; leaves {}.", pass.needs, pass.leaves)?;
        writeln!(text, "    Input: {}", how_to_feed(pass, ""))?;
        for option in pass.options {
            let value = if option.kind == OptionKind::Flag { "" } else { "=N" };
            let flag = option.llvm_flag.map_or(String::new(), |flag| format!(" (-{flag})"));
            writeln!(text, "    <{}{value}>  {}{flag}", option.name, option.help)?;
        }
    }
    Ok(text)
}
