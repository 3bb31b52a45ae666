//! `mirlathe target`

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use mirlathe_driver::claims::{Claims, Clash};
use mirlathe_driver::extractor::Extractor;
use mirlathe_driver::tools;
use mirlathe_targets::describe::View;
use mirlathe_targets::{Arch, Table, Target, TargetSpec, Variant};

use super::target_flags::TargetFlags;
use super::{Status, files, report};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List the targets that have embedded tables
    List,
    /// Print a target's summary, one of its lists, or what it knows of some names
    Show(Show),
    /// Make a table from an installed LLVM, for use with --table
    Import(Import),
}

#[derive(clap::Args)]
pub(super) struct Show {
    /// A name from `target list` or a triple, unless flags give the target; then any opcodes,
    /// registers, classes, sub-register indices, call masks, CPUs or features
    #[arg(value_name = "TARGET|NAME")]
    words: Vec<String>,
    /// Print all of one kind
    #[arg(long, value_name = "KIND")]
    list: Option<Topic>,
    #[command(flatten)]
    target: TargetFlags,
}

#[derive(clap::Args)]
pub(super) struct Import {
    /// A name from `target list` or a triple, unless flags give the target
    #[arg(value_name = "TARGET")]
    name: Option<String>,
    /// The llvm-config of the LLVM to read; its headers and a C++ compiler must be installed
    #[arg(long, value_name = "PROGRAM")]
    llvm_config: Option<PathBuf>,
    /// Where to write the table [default: ARCH.table]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
}

impl Command {
    pub(super) fn claim(&self, claims: &mut Claims) -> Result<(), Clash> {
        let Command::Import(args) = self else { return Ok(()) };
        args.target.claim(claims);
        claims.command(&args.llvm_config);
        claims.output("-o", &args.output())
    }

    pub(super) fn run(self) -> Result<Status> {
        match self {
            Command::List => list(),
            Command::Show(args) => show(&args),
            Command::Import(args) => import(&args),
        }?;
        Ok(Status::Success)
    }
}

impl Import {
    fn output(&self) -> PathBuf {
        let target = named(&self.target, self.name.as_ref());
        let first_part = target.triple().split('-').next().unwrap_or_default();
        let arch = target.arch().map_or(first_part, |arch| arch.name());
        self.output.clone().unwrap_or_else(|| format!("{arch}.table").into())
    }
}

fn list() -> Result<()> {
    let mut text = "target   LLVM     opcodes  registers  units  classes  CPUs\n".to_owned();
    for (arch, table) in Arch::ALL.into_iter().filter_map(|arch| Some((arch, arch.table()?))) {
        text += &format!(
            "{:8} {:8} {:7} {:10} {:6} {:8} {:5}\n",
            arch.name(),
            table.llvm_version(),
            table.opcodes().count(),
            table.registers().len(),
            table.unit_count(),
            table.classes().len(),
            table.cpus().len()
        );
    }
    files::print(&text)
}

/// The target of the flags, with the triple that `name` stands for.
fn named(flags: &TargetFlags, name: Option<&String>) -> Target {
    let listed = Arch::ALL.into_iter().find(|arch| name.is_some_and(|name| name == arch.name()));
    let triple = listed.map(|arch| arch.variants()[0].triple.to_owned()).or(name.cloned());
    let mut spec = flags.spec();
    spec.triple = triple.or(spec.triple);
    Target::new(&spec)
}

fn show(args: &Show) -> Result<()> {
    let by_flags = args.target.spec().names_arch() || args.target.has_table();
    let (name, names) = match args.words.split_first() {
        Some((first, rest)) if !by_flags => (Some(first), rest),
        _ => (None, &args.words[..]),
    };
    let subtarget = args.target.with_table(named(&args.target, name))?.plain_subtarget();
    let Some(table) = subtarget.table() else {
        bail!(
            "there is no table for {}; `mirlathe target list` names the embedded ones, \
             and `mirlathe target import` makes others",
            subtarget.triple()
        );
    };
    let view = View { subtarget: &subtarget, table };
    let mut text = args.list.map(|topic| topic.list(&view)).unwrap_or_default();
    for name in names {
        let unknown = || format!("the table of {} has nothing called `{name}`", subtarget.triple());
        text += &view.name(name).with_context(unknown)?;
    }
    files::print(&if args.list.is_none() && names.is_empty() { view.summary() } else { text })
}

fn import(args: &Import) -> Result<()> {
    let target = named(&args.target, args.name.as_ref());
    ensure!(!target.is_guessed(), "name the target to import, such as `x86` or `-mtriple=armv7`");
    let llvm_config = args.llvm_config.clone().map_or_else(|| tools::llvm("llvm-config"), Ok)?;
    report::line(&format!("building the extractor with {}", llvm_config.display()));
    let extractor = Extractor::build(&llvm_config, &[])?;
    let TargetSpec { cpu, attrs, .. } = target.spec();
    let (triple, cpu, features) = (target.triple(), cpu.unwrap_or_default(), attrs.concat());
    let own = [Variant { label: "default", triple, cpu: &cpu, features: &features, probed: true }];
    let bytes = extractor.table(target.arch().map_or(&own, |arch| arch.variants()))?;
    let path = args.output();
    files::write(&path, |out| out.write_all(&bytes))?;
    let table = Table::from_bytes(bytes)?;
    let (opcodes, version) = (table.opcodes().count(), table.llvm_version());
    report::line(&format!(
        "wrote {opcodes} opcodes of LLVM {version}; use --table {}",
        path.display()
    ));
    Ok(())
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Topic {
    Opcodes,
    Registers,
    Classes,
    SubRegisters,
    Masks,
    Cpus,
    Features,
}

impl Topic {
    fn list(self, view: &View) -> String {
        let table = view.table;
        match self {
            Topic::Opcodes => table.opcodes().map(|opcode| view.opcode(opcode)).collect(),
            Topic::Registers => table.registers().map(|reg| view.register(reg)).collect(),
            Topic::Classes => table.classes().map(|class| view.class(class)).collect(),
            Topic::SubRegisters => table.sub_indices().map(|index| view.sub_index(index)).collect(),
            Topic::Masks => table.masks().map(|mask| view.mask(mask)).collect(),
            Topic::Cpus => table.cpus().map(|cpu| view.cpu(cpu)).collect(),
            Topic::Features => table.features().map(|feature| view.feature(feature)).collect(),
        }
    }
}
