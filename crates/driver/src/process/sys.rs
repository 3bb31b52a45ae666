//! What has no safe wrapper: work between fork and exec, and `wait4`.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, setrlimit};

use super::{Ending, Limits};

/// Makes `command` start with its limits in force.
pub(super) fn confine(command: &mut Command, limits: Limits) {
    // If we are killed, nobody keeps the time: this ends a descendant that is left spinning.
    let cpu_seconds = limits.time.map(|time| time.as_secs().saturating_add(1).saturating_mul(64));
    let apply = move || {
        lower(Resource::Core, Some(0))?;
        lower(Resource::Data, limits.memory)?;
        lower(Resource::Cpu, cpu_seconds)?;
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        Ok(())
    };
    // Limits set from outside after the spawn would miss what a script has forked by then.
    // SAFETY: the closure only makes system calls; it neither allocates nor takes a lock.
    unsafe { command.pre_exec(apply) };
}

/// An open file for a command to inherit. An environment variable tells it the number.
#[derive(Clone, Debug)]
pub(crate) struct Inherited {
    pub(crate) variable: &'static str,
    pub(crate) file: Arc<OwnedFd>,
}

impl Inherited {
    /// Leaves the file open in `command`.
    pub(crate) fn pass_to(&self, command: &mut Command) {
        let file = self.file.clone();
        command.env(self.variable, file.as_raw_fd().to_string());
        // Clearing the flag before the fork would leak the file to what other threads start.
        // SAFETY: the closure only makes a system call; it neither allocates nor takes a lock.
        unsafe { command.pre_exec(move || Ok(fcntl_setfd(&file, FdFlags::empty())?)) };
    }
}

fn lower(resource: Resource, limit: Option<u64>) -> io::Result<()> {
    let Some(limit) = limit else { return Ok(()) };
    let old = getrlimit(resource);
    let current = Some(old.current.map_or(limit, |current| current.min(limit)));
    Ok(setrlimit(resource, Rlimit { current, maximum: old.maximum })?)
}

/// What the kernel knows of a process that has ended.
pub(super) struct Usage {
    pub(super) ending: Ending,
    pub(super) cpu: Duration,
    pub(super) peak_memory: u64,
}

/// Waits for a child. Only `wait4` tells one child's usage apart from that of the others.
pub(super) fn reap(pid: Pid) -> io::Result<Usage> {
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, for which zero is a value.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals of the right type.
    while unsafe { libc::wait4(pid.as_raw_nonzero().get(), &mut status, 0, &mut usage) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    let status = ExitStatus::from_raw(status);
    let time = |t: libc::timeval| Duration::new(t.tv_sec as u64, t.tv_usec as u32 * 1000);
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    Ok(Usage {
        ending: match status.signal() {
            Some(signal) => Ending::Signalled(signal),
            None => Ending::Exited(status.code().unwrap_or(-1)),
        },
        cpu: time(usage.ru_utime) + time(usage.ru_stime),
        peak_memory: usage.ru_maxrss as u64 * unit,
    })
}
