//! Finds the dumps in the log of `-print-after-all`, `-print-before-all` or `-print-changed`, of either
//! pass manager, and in what the machine verifier prints. Dumps of IR are passed over.

use std::fmt;

pub(crate) const OPENING: &str = "# Machine code for function ";
/// MIR needs a name for a function that has only a number, which a dump does not show.
const UNNAMED: &str = "unnamed";
const CLOSING: &str = "# End machine code";

/// What a dump's lines may have in front: a diff's marks, or a quotation's.
const MARGIN: [char; 6] = [' ', '\t', '>', '+', '-', '\u{feff}'];

/// The line above a dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heading<'a> {
    /// Whether the dump is from before the pass, not after it.
    pub is_before: bool,
    /// The pass's title, and then perhaps its name in parentheses and `on FUNCTION`.
    pub text: &'a str,
}

/// One function at one point.
#[derive(Clone, Copy, Debug)]
pub struct Dump<'a> {
    /// The last heading above it.
    pub heading: Option<Heading<'a>>,
    /// The function's name.
    pub function: &'a str,
    /// `IsSSA, TracksLiveness`; `None` for pasted lines.
    pub(crate) properties: Option<&'a str>,
    /// Whether it is there to its last line, which a crash may prevent.
    pub(crate) is_whole: bool,
    /// The lines below the opening one.
    pub(crate) text: &'a str,
    /// Where `text` is in the log.
    pub(crate) offset: usize,
    /// How many bytes of each line are [`MARGIN`].
    pub(crate) margin: usize,
}

impl<'a> Heading<'a> {
    fn of(line: &'a str) -> Option<Heading<'a>> {
        let line = line.trim_start_matches(MARGIN);
        let banner = line.trim_start_matches(['#', ';', ' ']).strip_prefix("*** IR Dump ");
        let (side, text) = banner.or(line.strip_prefix("# "))?.split_once(' ')?;
        let text = text.trim_end().trim_end_matches(['*', ':', ' ']);
        matches!(side, "After" | "Before").then_some(Heading { is_before: side == "Before", text })
    }

    /// The pass's title, and the name that llc's flags know it by.
    pub(crate) fn names(self, function: &str) -> (&'a str, Option<&'a str>) {
        let pass = self.text.strip_suffix(function).and_then(|it| it.strip_suffix(" on "));
        let pass = pass.unwrap_or(self.text);
        match pass.strip_suffix(')').and_then(|it| it.rsplit_once(" (")) {
            Some((title, name)) => (title, Some(name).filter(|name| !name.is_empty())),
            None => (pass, None),
        }
    }
}

impl fmt::Display for Heading<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.is_before { "before" } else { "after" }, self.text)
    }
}

impl<'a> Dump<'a> {
    /// Its lines with their offsets in the log, without margin and slot index. Of a diff, these are the
    /// new lines.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        let (mut next, margin) = (self.offset, self.margin);
        self.text.split_inclusive('\n').filter_map(move |line| {
            next += line.len();
            let width = line.len() - line.trim_start_matches(MARGIN).len();
            let (marks, rest) = line.split_at(line.floor_char_boundary(width.min(margin)));
            (!marks.contains('-')).then(|| (next - line.len(), without_index(rest).trim_end()))
        })
    }
}

/// Slot indices come and go with an analysis.
fn without_index(line: &str) -> &str {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let indexed = rest.strip_prefix('B').filter(|_| rest.len() < line.len());
    indexed.and_then(|it| it.strip_prefix(['\t', ' '])).or(line.strip_prefix('\t')).unwrap_or(line)
}

/// The code in `line`: no margin, slot index, comment, fence or elision.
pub(crate) fn code_of(line: &str) -> &str {
    let line = without_index(line.trim_start_matches([' ', '\t', '>', '+']));
    let mut quoted = false;
    let comment = line.find(|c| {
        quoted ^= c == '"';
        c == ';' && !quoted
    });
    let code = line[..comment.unwrap_or(line.len())].trim();
    if code.starts_with("```") || is_elision(code) { "" } else { code }
}

pub(crate) fn is_elision(line: &str) -> bool {
    matches!(line.trim(), "..." | "[...]" | "…")
}

/// The dumps in `text`, in order. Where `-print-changed` says that a pass changed nothing, the
/// function's last dump is there again.
pub fn dumps(text: &str) -> Vec<Dump<'_>> {
    let (mut all, mut heading) = (Vec::<Dump>::new(), None);
    let mut latest = rustc_hash::FxHashMap::<&str, usize>::default();
    let (mut next, mut is_open) = (0, false);
    for line in text.split_inclusive('\n') {
        next += line.len();
        let rest = line.trim_start_matches(MARGIN);
        let marks = &line[..line.len() - rest.len()];
        let is_banner = rest.starts_with(['#', '*', '`']) || rest.starts_with("; ***");
        if marks.contains('-') || !is_banner {
            if let Some(dump) = all.last_mut().filter(|_| is_open) {
                dump.text = &text[dump.offset..next];
            }
            continue;
        }
        if let Some(dump) = all.last_mut().filter(|_| std::mem::take(&mut is_open)) {
            dump.is_whole = rest.starts_with(CLOSING);
        }
        if let Some(opening) = rest.strip_prefix(OPENING).map(str::trim_end) {
            let (function, properties) = opening.rsplit_once(':').unwrap_or((opening, ""));
            let function = if function.is_empty() { UNNAMED } else { function };
            latest.insert(function, all.len());
            let (properties, margin) =
                (Some(properties), marks.trim_start_matches('\u{feff}').len());
            let is_whole = false;
            all.push(Dump {
                heading,
                function,
                properties,
                is_whole,
                text: "",
                offset: next,
                margin,
            });
            is_open = true;
        } else if let Some(found) = Heading::of(line) {
            heading = Some(found);
            if let Some(text) = found.text.strip_suffix(" omitted because no change")
                && let Some(&last) = text.rsplit_once(" on ").and_then(|it| latest.get(it.1))
            {
                all.push(Dump { heading: Some(Heading { text, ..found }), ..all[last] });
            }
        }
    }
    all
}
