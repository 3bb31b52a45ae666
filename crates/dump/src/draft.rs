//! Rewrites a dump, line by line, into a function that the reader takes.

use std::sync::Arc;

use mirlathe_ir::{Function, Module, ReadError, Source, Span, quoted};
use mirlathe_targets::Subtarget;

use crate::gaps::{Gap, Gaps};
use crate::log::{code_of, is_elision};
use crate::tables::{self, Tables};
use crate::{Dump, operands};

/// A function that may still refer to what is not there.
pub(crate) struct Draft {
    pub(crate) function: Function,
    pub(crate) gaps: Gaps,
}

/// A label for code that has none, with a number that the code does not name.
fn first_label(text: &str) -> String {
    let number = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok();
    let taken = rustc_hash::FxHashSet::from_iter(text.split("bb.").skip(1).filter_map(number));
    format!("  bb.{}:\n", (0..).find(|number| !taken.contains(number)).unwrap_or(0))
}

impl Draft {
    /// An error points at its line in `log`.
    pub(crate) fn read(
        log: &Arc<Source>,
        dump: &Dump,
        subtarget: &Subtarget,
    ) -> Result<Draft, ReadError> {
        let (mut tables, mut gaps, mut body) = (Tables::default(), Gaps::new(), String::new());
        // Where each line of the body begins, and where it did in the log.
        let (mut origins, mut has_hole) = (Vec::new(), false);
        for (at, line) in dump.lines() {
            let code = code_of(line);
            has_hole |= is_elision(line) && !body.is_empty();
            let is_noise = code.is_empty() || code.starts_with('#') || code.starts_with("body:");
            if is_noise || body.is_empty() && tables.take(code, subtarget) {
                continue;
            }
            gaps.extend(has_hole.then_some(Gap::Elided));
            let is_label = code.starts_with("bb.");
            if body.is_empty() && !is_label {
                body += &first_label(dump.text);
            }
            origins.push((body.len(), at));
            // The brace that opens a bundle stands behind the comment.
            let brace = if line.ends_with(" {") && !code.ends_with('{') { " {" } else { "" };
            let code = operands::respell(code, subtarget.table(), &mut gaps);
            body.extend([if is_label { "  " } else { "    " }, &code, brace, "\n"]);
        }
        let properties = dump.properties.map(tables::properties).unwrap_or_default();
        let head =
            format!("name: {}\n{properties}{}body: |\n", quoted(dump.function), tables.yaml());
        let mut module =
            Module::parse(log.name(), format!("{head}{body}")).map_err(|mut error| {
                let place =
                    error.span.and_then(|span| (span.start as usize).checked_sub(head.len()));
                let origin = place.and_then(|place| origins.iter().rfind(|it| it.0 <= place));
                let start = origin.map_or(dump.offset, |it| it.1) as u32;
                (error.span, error.file) =
                    (Some(log.line_of(Span { start, end: start })), log.clone());
                error
            })?;
        // The text begins with `name:` and has no line in the margin but our keys.
        Ok(Draft { function: module.functions.swap_remove(0), gaps })
    }
}
