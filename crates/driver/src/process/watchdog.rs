//! Cleans up after us if we are killed.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use rustix::process::Pid;

/// Keeps the list of process groups that its input gives, and acts when that input ends.
const SCRIPT: &str = r#"
trap '' INT TERM HUP
groups=
while read -r change id; do
    kept=
    for group in $groups; do [ "$group" = "$id" ] || kept="$kept $group"; done
    if [ "$change" = start ]; then groups="$kept $id"; else groups=$kept; fi
done
for group in $groups; do kill -s KILL -- "-$group"; done
rm -rf -- "$1"
"#;

/// A shell that outlives us by a moment: it kills the jobs that were still running, with all that
/// they started, and removes a temporary folder.
#[derive(Clone, Debug)]
pub struct Watchdog(Arc<Mutex<Shell>>);

#[derive(Debug)]
struct Shell(Child);

impl Watchdog {
    /// Starts one, which will remove `folder`.
    pub fn start(folder: &Path) -> io::Result<Watchdog> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "mirlathe-watchdog"]).arg(folder).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Watchdog(Arc::new(Mutex::new(Shell(shell.spawn()?)))))
    }

    /// `change` is `start` or `end`.
    pub(super) fn tell(&self, change: &str, group: Pid) {
        if let Some(input) = &mut self.0.lock().unwrap_or_else(PoisonError::into_inner).0.stdin {
            // Without the watchdog, jobs still end as they should while we live.
            let _ = input.write_all(format!("{change} {}\n", group.as_raw_nonzero()).as_bytes());
        }
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.0.wait();
    }
}
