//! Carries out the commands of one call, each through the passes or as it stands.

use std::path::Path;

use super::error::Error;
use super::options::Passes;
use super::session::Session;
use super::summary::Summary;
use super::{audit, in_process, restart, run, selection};
use crate::clang::Command;

/// Like clang, goes on after a failure with all that does not depend on it.
pub(super) fn run_all(
    session: &Session,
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
            generate(session, command, passes)
        } else {
            Ok(session.run_as_it_stands(command, None, None))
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

fn generate(session: &Session, compiler: &Command, passes: &mut dyn Passes) -> Result<u8, Error> {
    let mut summary = Summary::default();
    let status = match &session.options.audit {
        Some(options) => audit::compile(session, compiler, options, &mut summary),
        None => through_passes(session, compiler, passes, &mut summary),
    };
    passes.end_file();
    match status? {
        0 => Ok(u8::from(!session.report(compiler, &summary)?)),
        status => Ok(status),
    }
}

fn through_passes(
    session: &Session,
    compiler: &Command,
    passes: &mut dyn Passes,
    summary: &mut Summary,
) -> Result<u8, Error> {
    let selection = match selection::select(session, compiler, &passes.list()) {
        Ok(selection) => selection,
        Err(why) => {
            summary.direct = Some(why);
            return Ok(session.run_as_it_stands(compiler, None, None));
        }
    };
    match session.plugin() {
        Some(plugin) => in_process::compile(session, compiler, plugin, selection, passes, summary),
        None if session.options.round_trip => {
            let cause = "--round-trip needs the plug-in".to_owned();
            Err(Error::Edit { file: compiler.input().to_owned(), cause })
        }
        None => restart::compile(session, compiler, selection, passes, summary),
    }
}
