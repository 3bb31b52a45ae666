//! `mirlathe show`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use mirlathe_driver::claims::{Claims, Clash};
use mirlathe_dump::Form;
use mirlathe_ir::Module;
use mirlathe_view::page::{self, Sheet};
use mirlathe_view::{Facts, History, Kernels, LiveAt, Report, Sections, log};
use rayon::prelude::*;
use serde::Serialize;

use super::input::{DumpFlags, Input};
use super::target_flags::TargetFlags;
use super::{Status, files};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("analysis").multiple(true)))]
pub(super) struct Args {
    /// A MIR file or the log of `llc -print-after-all`; `-` is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Show only this function (may be repeated)
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Show each block's successors, dominator and loop
    #[arg(long, group = "analysis")]
    cfg: bool,
    /// Show the registers that are live into and out of each block
    #[arg(long, group = "analysis")]
    liveness: bool,
    /// Show the data-flow graph of the physical registers
    #[arg(long, group = "analysis")]
    rdf: bool,
    /// Show the register pressure after each instruction
    #[arg(long, group = "analysis")]
    pressure: bool,
    /// Show the spills, reloads and copies of each loop and block
    #[arg(long, group = "analysis")]
    spills: bool,
    /// List the values that are live at each peak of pressure, or after this line of the file
    #[arg(long, value_name = "LINE", num_args = 0..=1, require_equals = true, group = "analysis")]
    live: Option<Option<usize>>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print the CFG, or with --rdf the data-flow graph, for Graphviz
    #[arg(long, conflicts_with_all = ["json", "liveness", "pressure", "spills", "live"])]
    dot: bool,
    /// Write a page to explore in a browser
    #[arg(long, value_name = "OUT.html", conflicts_with_all = ["json", "dot"])]
    html: Option<PathBuf>,
    #[command(flatten)]
    dump: DumpFlags,
    #[command(flatten)]
    target: TargetFlags,
}

impl Args {
    pub(super) fn claim(&self, claims: &mut Claims) -> Result<(), Clash> {
        claims.input(&self.input);
        self.target.claim(claims);
        self.html.iter().try_for_each(|path| claims.output("--html", path))
    }
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let input = Input::read(&args.input)?;
    let &Args { cfg, liveness, rdf, pressure, spills, dot, .. } = args;
    let live = args.live.map(|line| line.map_or(LiveAt::Peaks, LiveAt::Line));
    let sections = Sections { cfg: cfg || (dot && !rdf), liveness, rdf, pressure, spills, live };
    if input.form == Some(Form::Log) && sections == Sections::default() && !args.dump.chooses_pass()
    {
        show_log(args, &input.name, &input.plain_text())?;
    } else {
        let is_mir = input.form.is_none();
        ensure!(
            is_mir || args.live.flatten().is_none(),
            "--live=LINE takes a MIR file; `mirlathe extract` makes one"
        );
        let module = args.dump.loader(&args.target, &args.functions).module_of(input)?;
        show_module(args, sections, module, is_mir)?;
    }
    Ok(Status::Success)
}

fn show_module(args: &Args, sections: Sections, mut module: Module, is_mir: bool) -> Result<()> {
    let target = args.target.resolve(&module)?;
    let kernels = Kernels::new(&module, &target);
    files::keep_functions(std::slice::from_mut(&mut module), &args.functions)?;
    if let Some(at @ LiveAt::Line(line)) = sections.live {
        module.functions.retain(|function| at.is_in(function));
        ensure!(!module.functions.is_empty(), "line {line} is in the code of no function");
    }
    let facts = module.functions.par_iter().map(|it| Facts::new(&module, &target, &kernels, it));
    if let Some(path) = &args.html {
        let sheets = facts.map(|it| Sheet::explorer(&it)).collect::<Result<Vec<_>, _>>()?;
        return files::write(path, |out| page::write(out, module.source().name(), None, &sheets));
    }
    let all: Vec<_> = facts.map(|it| Report::new(&it.telling_lines(is_mir), sections)).collect();
    match (args.json, args.dot) {
        (true, _) => print_json(module.source().name(), all),
        (_, true) => files::print(&all.iter().map(Report::dot).collect::<String>()),
        _ => files::print_coloured(&all.iter().map(Report::to_string).collect::<String>()),
    }
}

fn show_log(args: &Args, name: &str, text: &str) -> Result<()> {
    let wanted = &args.functions;
    let history = log::read(text, |it| wanted.is_empty() || wanted.iter().any(|name| name == it));
    for name in wanted {
        ensure!(history.has(name), "there is no function `{name}`");
    }
    match &args.html {
        Some(path) => write_history(path, name, None, &history),
        None if args.json => print_json(name, log::changes(&history).collect()),
        None => files::print_coloured(&String::from_iter(
            log::changes(&history).map(|it| it.to_string()),
        )),
    }
}

/// Writes the page with a column for each pass. `report` is what the command prints of all functions.
pub(super) fn write_history(
    path: &Path,
    title: &str,
    report: Option<&str>,
    history: &History,
) -> Result<()> {
    files::write(path, |out| page::write(out, title, report, &history.sheets()?))
}

fn print_json<T: Serialize>(file: &str, functions: Vec<T>) -> Result<()> {
    #[derive(Serialize)]
    struct All<'a, T> {
        version: u32,
        file: &'a str,
        functions: Vec<T>,
    }
    files::print(&(serde_json::to_string_pretty(&All { version: 1, file, functions })? + "\n"))
}
