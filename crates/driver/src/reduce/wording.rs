//! A message of LLVM without the names and numbers that change as a file shrinks.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex_lite::Regex> =
            std::sync::LazyLock::new(|| regex_lite::Regex::new($text).expect("it is valid"));
        &*PATTERN
    }};
}

pub(super) use pattern;

/// What stays the same of a message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Wording {
    /// Between two of these, anything may stand.
    pieces: Vec<String>,
    /// That of the instruction or node that it shows.
    pub(super) opcode: Option<String>,
}

/// The opcode in a line that shows an instruction.
pub(super) fn opcode(line: &str) -> Option<&str> {
    let code = line.split_once(" = ").map_or(line, |(_, code)| code);
    let mut words = code.split([' ', '\t']);
    words.find(|word| {
        word.starts_with(|c: char| c.is_ascii_uppercase()) || word.starts_with("%llvm.")
    })
}

/// `text` in a pattern of FileCheck.
pub(super) fn literal(text: &str) -> String {
    text.replace("{{", "{{[{][{]}}").replace("[[", r"{{\[\[}}")
}

impl Wording {
    pub(super) fn of(message: &str) -> Wording {
        let message =
            pattern!(r" \(in function| at line \d").split(message).next().unwrap_or(message);
        // The operands of a node of the selection DAG are other nodes, or places in the source.
        let node = pattern!(r"^(.*?): (?:t\d+|0x[[:xdigit:]]+): \S+ = ([\w:]+)").captures(message);
        let shown = || {
            let (start, code) =
                message.split_once(": ").filter(|(_, code)| code.contains(['%', '$']))?;
            Some((start, opcode(code)))
        };
        let node =
            node.and_then(|found| Some((found.get(1)?.as_str(), Some(found.get(2)?.as_str()))));
        let (text, opcode) = node.or_else(shown).unwrap_or((message, None));
        let changing = pattern!(
            r"\S+:\d+:\d+:|/\S+/\S*|in function [^:]*: |'[^']*'|[%$@][\w.]+|\b(0x[[:xdigit:]]+|t?\d+)\b"
        );
        Wording {
            pieces: changing.split(text).map(str::to_owned).collect(),
            opcode: opcode.map(str::to_owned),
        }
    }

    /// A pattern of FileCheck for the message, behind `lead`, without its opcode.
    pub(super) fn pattern(&self, lead: &str) -> String {
        let pieces =
            self.pieces.iter().enumerate().filter(|(at, it)| *at == 0 || !it.trim().is_empty());
        format!(
            "{lead}{}",
            Vec::from_iter(pieces.map(|(_, it)| literal(it))).join("{{.*}}").trim_end()
        )
    }

    /// The same with the opcode, for a message that shows it on the same line.
    pub(super) fn line_pattern(&self, lead: &str) -> String {
        let opcode = self.opcode.iter().map(|opcode| format!(": {{{{.*}}}}{}", literal(opcode)));
        opcode.fold(self.pattern(lead), |text, opcode| text + &opcode)
    }
}

impl fmt::Display for Wording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.pieces.join("_"))?;
        self.opcode.iter().try_for_each(|opcode| write!(f, ": {opcode}"))
    }
}
