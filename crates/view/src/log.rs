//! The log of `llc -print-after-all`, `-print-before-all` or `-print-changed`.
//!
//! Its dumps are not MIR, and are only taken as lines of text. Dumps of IR are passed over.

use crate::History;
use crate::listing::{Line, Shown};

const OPENING: &str = "# Machine code for function ";

/// Whether `bytes` hold dumps of machine code, and no MIR.
pub fn is_log(bytes: &[u8]) -> bool {
    let has =
        |start: &str| bytes.split(|&it| it == b'\n').any(|it| it.starts_with(start.as_bytes()));
    !has("body:") && has(OPENING)
}

/// The states of the functions that `wanted` accepts. A dump that a crash cut short is kept.
pub fn read(text: &str, wanted: impl Fn(&str) -> bool) -> History {
    let (mut history, mut title, mut lines) = (History::default(), "dump", text.lines().peekable());
    while let Some(line) = lines.next() {
        if let Some(heading) = heading(line) {
            title = heading;
        }
        let Some(rest) = line.strip_prefix(OPENING) else { continue };
        let name = rest.rsplit_once(':').map_or(rest, |(name, _)| name);
        let is_inside = |line: &&str| {
            !line.starts_with("# End machine code")
                && !line.starts_with(OPENING)
                && heading(line).is_none()
        };
        let body =
            std::iter::from_fn(|| lines.next_if(is_inside)).filter(|it| !it.trim().is_empty());
        let body = body.map(|it| Line { text: without_index(it).to_owned(), shown: Shown::Other });
        if wanted(name) {
            history.record_lines(title, name, body.collect(), Vec::new());
        }
    }
    history
}

fn heading(line: &str) -> Option<&str> {
    let text = line.trim_start_matches(['#', ' ']).strip_prefix("*** IR Dump ")?;
    let text = text.trim_end_matches(['*', ':', ' ']);
    Some(text.strip_prefix("After ").unwrap_or(text))
}

/// Slot indices come and go with an analysis, and would make every line look changed.
fn without_index(line: &str) -> &str {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.strip_prefix("B\t").or(line.strip_prefix('\t')).unwrap_or(line)
}
