//! Watches the memory that processes really hold. A limit by the kernel counts all that is mapped,
//! and a sanitizer maps terabytes.

use std::fs;
use std::time::Duration;

use rustix::process::Pid;

/// How long to wait between two looks.
pub(super) const INTERVAL: Duration = Duration::from_millis(100);

/// The resident bytes of the largest process in `group`.
pub(super) fn largest(group: Pid) -> u64 {
    let pages = |entry: fs::DirEntry| -> Option<u64> {
        entry.file_name().to_str()?.parse::<u32>().ok()?;
        let status = fs::read_to_string(entry.path().join("stat")).ok()?;
        // These follow the program's name, which may hold anything. proc(5) numbers them 5 and 24.
        let mut fields = status.rsplit_once(") ")?.1.split(' ');
        let is_member = fields.nth(2)?.parse() == Ok(group.as_raw_nonzero().get());
        fields.nth(18).filter(|_| is_member)?.parse().ok()
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(pages).max().unwrap_or(0) * rustix::param::page_size() as u64
}
