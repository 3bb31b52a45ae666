//! The dumps of a log, taken as lines of text.

use crate::History;
use crate::listing::{Line, Shown};

/// The states of the functions that `wanted` accepts. A dump that a crash cut short is kept.
pub fn read(text: &str, wanted: impl Fn(&str) -> bool) -> History {
    let mut history = History::default();
    for dump in mirlathe_dump::dumps(text).into_iter().filter(|dump| wanted(dump.function)) {
        let title = dump.heading.map_or("dump".to_owned(), |heading| {
            format!("{}{}", if heading.is_before { "Before " } else { "" }, heading.text)
        });
        let lines = dump.lines().filter(|(_, line)| !line.is_empty());
        let lines = lines.map(|(_, line)| Line { text: line.to_owned(), shown: Shown::Other });
        history.record_lines(&title, dump.function, lines.collect(), Vec::new());
    }
    history
}
