//! Tells a log and pasted code from a MIR file.

use mirlathe_ir::schema::keys_in_line;

use crate::log::{OPENING, code_of};

/// What a text is, if it is machine code and no MIR file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One or more dumps, among anything else.
    Log,
    /// A bare body, or some lines of a body or a dump.
    Paste,
}

impl Form {
    /// `None` for a MIR file, which is told by its first lines, and for all else.
    pub fn of(bytes: &[u8]) -> Option<Form> {
        let lines = bytes.split(|&byte| byte == b'\n').map(String::from_utf8_lossy);
        let is_trivia = |line: &str| code_of(line).is_empty() || line.trim().starts_with('#');
        let mut lines = lines.filter(|line| !is_trivia(line.trim_start_matches('\u{feff}')));
        let first = lines.next();
        let first = first.as_deref().unwrap_or("").trim_start_matches('\u{feff}');
        let has = |text: &str| memchr::memmem::find(bytes, text.as_bytes()).is_some();
        let is_yaml = first.starts_with("---") || keys_in_line(first).any(|(_, key)| key == "name");
        if is_yaml && (has("body:") || !has(OPENING)) {
            None
        } else if has(OPENING) {
            Some(Form::Log)
        } else {
            // The first line may be the one with a typing error.
            let is_followed =
                lines.take(4).any(|line| line.contains(['$', '%']) && is_code(code_of(&line)));
            ((is_code(code_of(first)) || is_followed) && !has("\nname:")).then_some(Form::Paste)
        }
    }
}

fn is_code(line: &str) -> bool {
    const OPENERS: [&str; 6] =
        ["bb.", "body:", "liveins: $", "successors:", "Frame Objects:", "Function Live Ins:"];
    let rest = line.split_once(" = ").map_or(line, |(_, rest)| rest);
    let is_flag = |word: &&str| word.bytes().all(|it| it.is_ascii_lowercase() || it == b'-');
    // IR has its opcodes in lower case, and prose has few capitals and no registers.
    let is_opcode = |word: &str| {
        let capitals = word.bytes().filter(u8::is_ascii_uppercase).count();
        word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && (capitals > 1 || capitals == 1 && line.contains(['$', '%']))
    };
    OPENERS.iter().any(|opener| line.starts_with(opener))
        || rest.split_whitespace().find(|word| !is_flag(word)).is_some_and(is_opcode)
}
