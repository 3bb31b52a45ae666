//! `mirlathe show`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use mirlathe_driver::claims::{Claims, Clash};
use mirlathe_dump::Form;
use mirlathe_ir::Module;
use mirlathe_view::{Explorer, History, Report, Sections, log, page};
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
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print the CFG, or with --rdf the data-flow graph, for Graphviz
    #[arg(long, conflicts_with_all = ["json", "liveness", "pressure"])]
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
    let &Args { cfg, liveness, rdf, pressure, dot, .. } = args;
    let sections = Sections { cfg: cfg || (dot && !rdf), liveness, rdf, pressure };
    if input.form == Some(Form::Log) && sections == Sections::default() && !args.dump.chooses_pass()
    {
        show_log(args, &input.name, &input.plain_text())?;
    } else {
        let module = args.dump.loader(&args.target, &args.functions).module_of(input)?;
        show_module(args, sections, module)?;
    }
    Ok(Status::Success)
}

fn show_module(args: &Args, sections: Sections, mut module: Module) -> Result<()> {
    let target = args.target.resolve(&module)?;
    files::keep_functions(std::slice::from_mut(&mut module), &args.functions)?;
    let functions = module.functions.par_iter().map(|it| (it, target.subtarget(&module, it)));
    if let Some(path) = &args.html {
        let all: Vec<_> = functions.map(|(it, subtarget)| Explorer::new(it, &subtarget)).collect();
        return files::write(path, |out| page::write(out, module.source().name(), &all));
    }
    let all: Vec<_> =
        functions.map(|(it, subtarget)| Report::new(it, &subtarget, sections)).collect();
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
        Some(path) => write_history(path, name, &history),
        None if args.json => print_json(name, history.functions().collect()),
        None => files::print_coloured(&history.to_string()),
    }
}

/// Writes the page with a column for each pass.
pub(super) fn write_history(path: &Path, title: &str, history: &History) -> Result<()> {
    files::write(path, |out| page::write(out, title, history.functions()))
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
