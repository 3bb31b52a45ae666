//! Runs one of the driver's commands as the driver would: on our own streams, with no limits.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{self, ExitStatus};

use super::session::{Session, show};
use crate::clang::Command;
use crate::process::{Ending, Inherited, Job};

/// The status with which the compiler ends on a fatal error in its back end.
const INTERNAL_ERROR: i32 = 70;

impl Session<'_> {
    /// Returns the exit status that the driver would make of the command's.
    pub(super) fn run_as_it_stands(
        &self,
        command: &Command,
        stdin: Option<&[u8]>,
        socket: Option<&Inherited>,
    ) -> u8 {
        self.announce(&Job::new(&command.program).args(&command.args));
        let ended = match self.spawn(command, &command.args, stdin, socket) {
            Err(error) if error.kind() == ErrorKind::ArgumentListTooLong => self
                .response_file(&command.args)
                .and_then(|arg| self.spawn(command, &[arg], stdin, socket)),
            other => other,
        };
        let tool = role(command);
        let (status, complaint) = match ended.as_ref().map(ExitStatus::code) {
            Ok(Some(0)) => return 0,
            Ok(Some(1)) if command.is_clang() => return 1,
            Ok(Some(INTERNAL_ERROR)) if command.is_clang() => {
                (1, format!("clang frontend command failed with exit code {INTERNAL_ERROR}"))
            }
            Ok(Some(code)) => (code as u8, format!("{tool} command failed with exit code {code}")),
            Ok(None) => {
                let signal = ended.as_ref().ok().and_then(ExitStatus::signal).unwrap_or(0);
                (
                    1,
                    format!(
                        "{tool} command failed due to signal: it {}",
                        Ending::Signalled(signal)
                    ),
                )
            }
            Err(error) => (1, format!("unable to execute {}: {error}", command.program.display())),
        };
        show(format!("clang: error: {complaint} (use -v to see invocation)\n").as_bytes());
        status
    }

    fn spawn(
        &self,
        command: &Command,
        args: &[OsString],
        stdin: Option<&[u8]>,
        socket: Option<&Inherited>,
    ) -> io::Result<ExitStatus> {
        let mut child = process::Command::new(&command.program);
        socket.iter().for_each(|socket| socket.pass_to(&mut child));
        if let Some(bytes) = stdin {
            let path = self.scratch().join("stdin");
            fs::write(&path, bytes)?;
            child.stdin(File::open(path)?);
        }
        child.args(args).status()
    }

    /// Writes `args` to a file, and returns the argument that stands for them.
    fn response_file(&self, args: &[OsString]) -> io::Result<OsString> {
        let mut text = Vec::new();
        for arg in args {
            text.push(b'"');
            for &byte in arg.as_bytes() {
                text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
                text.push(byte);
            }
            text.extend(b"\"\n");
        }
        let path = self.scratch().join("arguments");
        fs::write(&path, text)?;
        Ok(["@".as_ref(), path.as_os_str()].join("".as_ref()))
    }
}

/// What the driver calls the command in its messages.
fn role(command: &Command) -> String {
    let name = Path::new(&command.program).file_name().unwrap_or_default().to_string_lossy();
    let has_part = |wanted: &[&str]| name.split(['-', '.']).any(|part| wanted.contains(&part));
    if has_part(&["ld", "lld", "ld64", "mold", "link"]) {
        "linker".to_owned()
    } else if has_part(&["as"]) {
        "assembler".to_owned()
    } else {
        name.into_owned()
    }
}

/// Removes what a failed command was to write, lest a build tool take it for up to date.
pub(super) fn remove_result(path: &Path) {
    if path != "-" && fs::symlink_metadata(path).is_ok_and(|file| file.is_file()) {
        let _ = fs::remove_file(path);
    }
}
