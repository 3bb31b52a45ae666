//! `mirlathe cc`

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use clap::{CommandFactory, Parser};
use mirlathe_driver::cc::{self, Audit, Options, Passes, SaveTemps, Total};
use mirlathe_ir::Module;
use mirlathe_passes::PassInfo;
use mirlathe_targets::Target;

use super::pass_flags::PassFlags;
use super::pipeline::Runner;
use super::plugin_flag::PluginFlag;
use super::{Registry, Status, files, report};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(super) struct Args {
    /// `--passes=PASS[,PASS...]|none`, and clang's arguments; `mirlathe cc --help` says more
    #[arg(value_name = "ARGS", allow_hyphen_values = true, trailing_var_arg = true)]
    all: Vec<OsString>,
}

/// Compile as clang does, with these passes in its code generator. The options may stand anywhere,
/// with two dashes; all other arguments go to clang.
#[derive(Parser)]
#[command(name = "mirlathe cc", no_binary_name = true, disable_help_flag = true)]
#[command(override_usage = "mirlathe cc --passes=PASS[,PASS...]|none [OPTIONS] CLANG_ARGS...
       mirlathe cc --audit [OPTIONS] CLANG_ARGS...
       mirlathe cc --summary=FILE")]
#[command(mut_arg("passes", |passes| passes.short(None).required_unless_present("audit")))]
struct OwnFlags {
    #[command(flatten)]
    passes: PassFlags,
    /// Keep the MIR before and after the passes, here or beside the object
    #[arg(long, value_parser = ["cwd", "obj"], num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "cwd", overrides_with = "save_temps")]
    save_temps: Option<String>,
    /// Append a line of JSON for each source to this file; with no source, print its total
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Say nothing of skipped passes and direct compiles
    #[arg(long)]
    no_remarks: bool,
    /// Fail where a file would be compiled directly, without the passes
    #[arg(long)]
    require_passes: bool,
    /// Check each of LLVM's own machine passes, and make clang's own objects
    #[arg(long, conflicts_with_all = ["save_temps", "round_trip", "check"])]
    audit: bool,
    /// Where to save the MIR around each pass that differs [default: beside the object]
    #[arg(long, value_name = "DIR", requires = "audit")]
    save_dir: Option<PathBuf>,
    /// Test the plug-in: send every instruction back to LLVM as an edit
    #[arg(long)]
    round_trip: bool,
    #[command(flatten)]
    plugin: PluginFlag,
}

pub(super) fn run(args: &Args, registry: &Registry) -> Result<Status> {
    if matches!(&args.all[..], [only] if only == "--help" || only == "-h") {
        return files::print(&OwnFlags::command().render_help().to_string())
            .map(|()| Status::Success);
    }
    let (own, for_clang) = divide(&args.all);
    // A total needs no passes, but `$(CC)` may name some.
    let is_given =
        |flag: &str| own.iter().any(|arg| arg.as_encoded_bytes().starts_with(flag.as_bytes()));
    let none = (for_clang.is_empty() && is_given("--summary")).then(|| "--passes=none".into());
    let own = match OwnFlags::try_parse_from(own.into_iter().chain(none)) {
        Ok(own) => own,
        Err(usage) => return Ok(usage.print().map_or(Status::Unusable, |()| Status::Unusable)),
    };
    if let (Some(summary), []) = (&own.summary, &for_clang[..]) {
        return total(summary);
    }
    ensure!(!for_clang.is_empty(), "there are no arguments for clang");
    let mut runner = Runner::new(&own.passes, registry)?;
    runner.is_building = true;
    ensure!(
        !own.audit || runner.pipeline.passes().len() == 0,
        "--audit is for LLVM's passes; --check checks those of --passes"
    );
    let place = |word| if word == "obj" { SaveTemps::BesideOutput } else { SaveTemps::Here };
    let options = Options {
        save_temps: own.save_temps.as_deref().map(place),
        summary: own.summary,
        quiet: own.no_remarks,
        requires_passes: own.require_passes,
        avoids_plugin: own.plugin.is_off(),
        round_trip: own.round_trip,
        audit: own.audit.then_some(Audit { save_dir: own.save_dir }),
    };
    Ok(Status::Forwarded(cc::compile(&for_clang, &options, &mut runner)?))
}

fn total(summary: &Path) -> Result<Status> {
    let total = Total::parse(&String::from_utf8_lossy(&files::read(summary)?));
    let total =
        total.map_err(|(line, cause)| anyhow!("{}:{line}: {cause}", files::name(summary)))?;
    files::print(&total.to_string())?;
    Ok(if total.has_differences() { Status::Finding } else { Status::Success })
}

/// Our arguments, and clang's. LLVM's flags for our passes may also stand behind `-mllvm`.
fn divide(all: &[OsString]) -> (Vec<OsString>, Vec<OsString>) {
    let command = OwnFlags::command();
    let known = |arg: &OsString, dashes: &str| {
        let name = arg.to_str()?.strip_prefix(dashes)?.split('=').next()?;
        command.get_arguments().find(|known| known.get_long() == Some(name))
    };
    let (mut own, mut for_clang, mut rest) = (Vec::new(), Vec::new(), all.iter().peekable());
    while let Some(arg) = rest.next() {
        let bytes = arg.as_encoded_bytes();
        let is_llvms = |next: &&OsString| known(next, "-").is_some_and(clap::Arg::is_hide_set);
        if let Some(flag) = rest.next_if(|next| arg == "-mllvm" && is_llvms(next)) {
            own.push(["-".as_ref(), flag.as_os_str()].join("".as_ref()));
        } else if let Some(flag) = known(arg, "--") {
            own.push(arg.clone());
            own.extend(
                rest.next_if(|_| !bytes.contains(&b'=') && super::flags::takes_next(flag)).cloned(),
            );
        } else {
            for_clang.push(arg.clone());
            let passes_next_on = bytes.starts_with(b"-X") || arg == "-mllvm" || arg == "-o";
            for_clang.extend(rest.next_if(|_| passes_next_on).cloned());
        }
    }
    (own, for_clang)
}

impl Passes for Runner<'_> {
    fn list(&self) -> Vec<&'static PassInfo> {
        self.pipeline.passes().collect()
    }

    fn take_all_functions(&self) -> bool {
        self.takes_all_functions()
    }

    fn end_file(&mut self) {
        Runner::end_file(self);
    }

    fn apply(
        &mut self,
        which: &[usize],
        module: &mut Module,
        target: &Target,
        offset: usize,
    ) -> Result<Vec<usize>, u8> {
        match self.run(which, module, target, offset, None) {
            Ok(run) if run.status == Status::Success => Ok(run.changed),
            Ok(run) => Err(run.status.code()),
            Err(error) => Err(report::failure(&error).code()),
        }
    }
}
