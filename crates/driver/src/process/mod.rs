//! Runs a command under limits and reports how it ended.
//!
//! The command gets a process group of its own, which is killed as soon as the command ends, runs
//! out of time or is cancelled, so nothing that it started stays behind (short of a process that
//! leaves the group on purpose). The caller sleeps in `poll` on the output pipes, the command's end
//! and the cancellation, so there is no polling delay. On Linux the command also dies with us.

mod capture;
mod outcome;
mod resident;
mod sys;
mod watchdog;

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, PipeWriter, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use capture::Capture;
pub use outcome::{Ending, Outcome};
pub(crate) use sys::Inherited;
pub use watchdog::Watchdog;

/// What a command may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Wall time, after which the whole process group is killed.
    pub time: Option<Duration>,
    /// Bytes of writable private memory, for each process. Address space that is only reserved, as
    /// emulators do, does not count.
    pub memory: Option<u64>,
    /// Bytes kept of each output stream. Of a longer one, the beginning and the end are kept.
    pub output: usize,
}

impl Default for Limits {
    /// Ten minutes, 8 GiB of memory and 256 MiB of output: only a runaway meets them.
    fn default() -> Self {
        Limits { time: Some(Duration::from_secs(600)), memory: Some(8 << 30), output: 256 << 20 }
    }
}

/// Stops the jobs that were given a clone of it, running or future, from any thread.
#[derive(Clone, Debug)]
pub struct Cancel(Arc<(PipeReader, Mutex<Option<PipeWriter>>)>);

impl Cancel {
    /// A token that is not cancelled. Fails only when file descriptors run out.
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        Ok(Cancel(Arc::new((reader, Mutex::new(Some(writer))))))
    }

    /// Ends the jobs with [`Ending::Cancelled`].
    pub fn cancel(&self) {
        if let Some(mut writer) = self.0.1.lock().unwrap_or_else(PoisonError::into_inner).take() {
            // Closing alone would do, but a child between fork and exec holds a copy of the pipe.
            let _ = writer.write_all(b"!");
        }
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.1.lock().unwrap_or_else(PoisonError::into_inner).is_none()
    }
}

/// Why a job gave no usable result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The program could not be started or waited for.
    #[error("cannot run `{program}`: {cause}")]
    Start {
        /// The program's name or path.
        program: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The program ran, and had to succeed but did not.
    #[error("`{command}` {}\n{}", .outcome.ending, .outcome.stderr_excerpt())]
    Failed {
        /// The command, quoted for a shell.
        command: String,
        /// How it ended and what it printed.
        outcome: Box<Outcome>,
    },
}

/// A command and its limits. It displays as a line that a shell would run the same way.
#[derive(Clone, Debug)]
#[must_use]
pub struct Job {
    program: OsString,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    dir: Option<PathBuf>,
    stdin: Option<Vec<u8>>,
    limits: Limits,
    resident: Option<u64>,
    cancel: Option<Cancel>,
    watchdog: Option<Watchdog>,
    inherited: Option<Inherited>,
}

impl Job {
    /// Runs `program` with the default [`Limits`], empty input and captured output.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Job {
            program: program.as_ref().to_owned(),
            args: Vec::new(),
            env: Vec::new(),
            dir: None,
            stdin: None,
            limits: Limits::default(),
            resident: None,
            cancel: None,
            watchdog: None,
            inherited: None,
        }
    }

    /// Adds an argument.
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Sets the working directory.
    pub fn current_dir(self, dir: impl Into<PathBuf>) -> Self {
        Job { dir: Some(dir.into()), ..self }
    }

    /// Gives the command these bytes as its standard input.
    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Job { stdin: Some(bytes.into()), ..self }
    }

    /// Replaces all limits.
    pub fn limits(self, limits: Limits) -> Self {
        Job { limits, ..self }
    }

    /// Replaces the limit on wall time.
    pub fn time_limit(mut self, time: Duration) -> Self {
        self.limits.time = Some(time);
        self
    }

    /// Kills the command once one of its processes holds more than `bytes` of memory.
    pub(crate) fn resident_limit(self, bytes: Option<u64>) -> Self {
        Job { resident: bytes, ..self }
    }

    /// Lets `cancel` stop the command.
    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Job { cancel: Some(cancel.clone()), ..self }
    }

    /// Lets `watchdog` end the command's whole group if we are killed.
    pub fn watched_by(self, watchdog: &Watchdog) -> Self {
        Job { watchdog: Some(watchdog.clone()), ..self }
    }

    /// Leaves a file open in the command.
    pub(crate) fn inheriting(self, file: &Inherited) -> Self {
        Job { inherited: Some(file.clone()), ..self }
    }

    /// Runs the command to its end, however it ends.
    pub fn run(&self) -> Result<Outcome, Error> {
        let program = || self.program.to_string_lossy().into_owned();
        self.try_run().map_err(|cause| Error::Start { program: program(), cause })
    }

    /// Runs the command; anything but exit status 0 is an error that shows its messages.
    pub fn check(&self) -> Result<Outcome, Error> {
        let outcome = self.run()?;
        if outcome.success() {
            return Ok(outcome);
        }
        Err(Error::Failed { command: self.to_string(), outcome: Box::new(outcome) })
    }

    fn spawn(&self) -> io::Result<Child> {
        let mut command = Command::new(&self.program);
        command.args(&self.args).envs(self.env.iter().map(|(name, value)| (name, value)));
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(dir) = &self.dir {
            command.current_dir(dir);
        }
        if let Some(bytes) = &self.stdin {
            let mut file = tempfile::tempfile()?;
            file.write_all(bytes)?;
            file.rewind()?;
            command.stdin(file);
        }
        self.inherited.iter().for_each(|file| file.pass_to(&mut command));
        sys::confine(&mut command, self.limits);
        command.spawn()
    }

    fn try_run(&self) -> io::Result<Outcome> {
        let (ended, mut announce_end) = io::pipe()?;
        let start = Instant::now();
        let mut child = self.spawn()?;
        let pid = Pid::from_child(&child);
        self.watchdog.iter().for_each(|watchdog| watchdog.tell("start", pid));
        let mut streams = [
            Capture::new(child.stdout.take().map(Into::into), self.limits.output),
            Capture::new(child.stderr.take().map(Into::into), self.limits.output),
        ];
        let cut_short = thread::scope(|scope| {
            // The child stays a zombie until `reap`, so its group's number cannot be reused.
            let waiter = thread::Builder::new().spawn_scoped(scope, move || {
                let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
                let _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
                let _ = announce_end.write_all(b"!");
            });
            let result = waiter.and_then(|_| self.watch(pid, start, &ended, &mut streams));
            let _ = kill_process_group(pid, Signal::KILL);
            let _ = child.kill();
            result
        });
        let wall = start.elapsed();
        self.watchdog.iter().for_each(|watchdog| watchdog.tell("end", pid));
        let usage = sys::reap(pid)?;
        let [(stdout, cut_stdout), (stderr, cut_stderr)] = streams.map(Capture::finish);
        Ok(Outcome {
            ending: cut_short?.unwrap_or(usage.ending),
            stdout,
            stderr,
            truncated: cut_stdout || cut_stderr,
            wall,
            cpu: usage.cpu,
            peak_memory: usage.peak_memory,
        })
    }

    /// Collects output until the command ends (`None`) or has to be stopped.
    fn watch(
        &self,
        group: Pid,
        start: Instant,
        ended: &PipeReader,
        streams: &mut [Capture; 2],
    ) -> io::Result<Option<Ending>> {
        let mut looked = start;
        loop {
            let left = self.limits.time.map(|limit| limit.saturating_sub(start.elapsed()));
            let pause = left.into_iter().chain(self.resident.map(|_| resident::INTERVAL)).min();
            let timeout = pause.and_then(|pause| Timespec::try_from(pause).ok());
            let mut fds = vec![PollFd::new(ended, PollFlags::IN)];
            fds.extend(self.cancel.iter().map(|cancel| PollFd::new(&cancel.0.0, PollFlags::IN)));
            let pipes = streams.iter().filter_map(Capture::pipe);
            fds.extend(pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)));
            match poll(&mut fds, timeout.as_ref()) {
                Ok(_) | Err(rustix::io::Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            if !fds[0].revents().is_empty() {
                return Ok(None);
            } else if self.cancel.as_ref().is_some_and(Cancel::is_cancelled) {
                return Ok(Some(Ending::Cancelled));
            } else if left == Some(Duration::ZERO) {
                return Ok(Some(Ending::TimedOut));
            } else if let Some(most) =
                self.resident.filter(|_| looked.elapsed() >= resident::INTERVAL)
            {
                if resident::largest(group) > most {
                    return Ok(Some(Ending::Signalled(libc::SIGKILL)));
                }
                looked = Instant::now();
            }
            for stream in streams.iter_mut() {
                stream.read_some();
            }
        }
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shell_quote(&self.program))?;
        self.args.iter().try_for_each(|arg| write!(f, " {}", shell_quote(arg)))
    }
}

/// Spells `word` so that a POSIX shell reads it as one word, with no expansion.
pub fn shell_quote(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./=+,:@%".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.into_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
