//! Carries out the commands of one call, each through the passes or as it stands.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use mirlathe_targets::Arch;

use super::jobs::Command;
use super::session::{Session, show};
use super::summary::{Direct, Summary};
use super::unit::{Fallback, Unit};
use super::{Error, Passes, flags, run, stops};
use crate::process;

impl Session<'_> {
    /// Like clang, goes on after a failure with all that does not depend on it.
    pub(super) fn run_all(
        &self,
        commands: &[Command],
        passes: &mut dyn Passes,
    ) -> Result<u8, Error> {
        let (mut status, mut missing) = (0, Vec::<&Path>::new());
        let offloads = commands.iter().any(|command| command.has("-fcuda-is-device"));
        for command in commands {
            if (offloads && status != 0) || missing.iter().any(|file| command.reads(file)) {
                missing.extend(command.output());
                continue;
            }
            let result = if command.generates_code() {
                self.generate(command, passes)
            } else {
                self.run_as_it_stands(command, None)
            };
            if !matches!(result, Ok(0)) {
                missing.extend(command.output());
                command.output().into_iter().for_each(run::remove_result);
            }
            let own = result?;
            status = if status == 0 { own } else { status };
        }
        Ok(status)
    }

    fn generate(&self, compiler: &Command, passes: &mut dyn Passes) -> Result<u8, Error> {
        let mut stdin = None;
        if ["-", "/dev/stdin"].map(Path::new).contains(&compiler.input()) {
            let read = io::stdin().read_to_end(stdin.insert(Vec::new()));
            read.map_err(|cause| Error::File { path: "standard input".into(), cause })?;
        }
        let mut summary = Summary::default();
        let status = match self.through_passes(compiler, stdin.as_deref(), passes, &mut summary) {
            Ok(printed) => {
                show(&printed.stderr);
                u8::from(io::stdout().write_all(&printed.stdout).is_err())
            }
            Err(Fallback::Fatal(error)) => return Err(error),
            Err(Fallback::Direct(why)) => {
                summary.direct = Some(why);
                self.run_as_it_stands(compiler, stdin.as_deref())?
            }
            Err(Fallback::Invalid) => {
                summary.direct = Some(Direct::Unreadable("clang did not write any".to_owned()));
                self.run_as_it_stands(compiler, stdin.as_deref())?
            }
        };
        if status == 0 {
            self.report(compiler, &summary)?;
        }
        Ok(status)
    }

    fn through_passes(
        &self,
        compiler: &Command,
        stdin: Option<&[u8]>,
        passes: &mut dyn Passes,
        summary: &mut Summary,
    ) -> Result<process::Outcome, Fallback> {
        let direct = |why| Err(Fallback::Direct(why));
        let triple = compiler.text("-triple");
        let Some(arch) = Arch::of_triple(triple) else {
            return direct(Direct::UnknownTarget(triple.to_owned()));
        };
        let (listed, mut stages) = (passes.list(), Vec::new());
        for (index, pass) in listed.iter().enumerate() {
            if pass.supports(Some(arch)) {
                stages.push((index, pass.stage));
            } else {
                self.remark(compiler, format_args!("skipped {}: not for {triple}", pass.name));
            }
        }
        if stages.is_empty() && !listed.is_empty() {
            direct(Direct::NoPass)
        } else if let Some(all) = stops::incomplete_lowering(&listed, arch) {
            direct(Direct::Incomplete(all))
        } else if let Some(flag) = flags::uncarried(compiler) {
            direct(Direct::Flag(flag.to_owned()))
        } else if stdin.is_none() && fs::metadata(compiler.input()).is_ok_and(|it| !it.is_file()) {
            direct(Direct::Stream)
        } else {
            Unit { session: self, compiler, stdin, arch, summary }.compile(passes, &stages)
        }
    }
}
