//! Recognizes files that are mistaken for MIR.

use std::sync::Arc;

use crate::{ReadError, Source};

const FROM_IR: &str = "get MIR from it with `llc -stop-after=PASS FILE -o OUT.mir`";
const FROM_SOURCE: &str = "get MIR with `clang -S -emit-llvm FILE.c` \
    and then `llc -stop-after=PASS FILE.ll -o OUT.mir`";

/// What a file is, and how to get MIR instead.
pub(super) struct Mistake(&'static str, &'static str);

impl Mistake {
    pub(super) fn into_error(self, file: Arc<Source>) -> ReadError {
        ReadError { file, span: None, message: self.0.to_owned(), help: Some(self.1) }
    }
}

pub(super) fn binary(bytes: &[u8]) -> Option<Mistake> {
    Some(match bytes {
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => {
            Mistake("this is LLVM bitcode, not MIR", FROM_IR)
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            Mistake("this is UTF-16 text, which llc does not read", "save the file as UTF-8")
        }
        [0x7f, b'E', b'L', b'F', ..] => Mistake("this is an object file, not MIR", FROM_SOURCE),
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            Mistake("this is a compressed file, not MIR", "unpack it first")
        }
        _ if memchr::memchr(b'\n', bytes).is_none() && bytes.trim_ascii().contains(&b'\r') => {
            Mistake(
                "the lines of this file end in a carriage return alone",
                "save it with LF or CRLF",
            )
        }
        _ if bytes.get(..4096).unwrap_or(bytes).windows(2).any(|pair| pair == b"\x1b[") => Mistake(
            "this file holds a terminal's colour codes",
            "have llc write it with `-o OUT.mir`",
        ),
        _ if bytes.iter().take(64).any(|&byte| byte == 0) => {
            Mistake("this is a binary file, not MIR", FROM_SOURCE)
        }
        _ => return None,
    })
}

/// Judges by the first line that is neither blank nor a comment.
pub(super) fn text(text: &str) -> Option<Mistake> {
    let dump = Mistake(
        "this is a debug dump of llc (`-print-after-all`), not MIR",
        "`mirlathe extract` converts it, or run llc with `-stop-after=PASS -o OUT.mir`",
    );
    let ir = Mistake("this is LLVM IR, not MIR", FROM_IR);
    let (mut after_banner, mut ir_comment) = (false, false);
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        let words = line.trim_start_matches(['#', ';', ' ']);
        after_banner |=
            words.starts_with("*** IR Dump ") || words.starts_with("Machine code for function ");
        ir_comment |= line.starts_with(';');
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        let first = line.split([' ', '\t']).next().unwrap_or("");
        return match first {
            "---" | "name:" => None,
            _ if after_banner => Some(dump),
            "define" | "declare" | "target" | "source_filename" | "attributes" | "module" => {
                Some(ir)
            }
            _ if first.starts_with(['@', '%', '$', '!']) && first != "%YAML" => Some(ir),
            ".text" | ".file" | ".section" | ".attribute" => {
                Some(Mistake("this is assembly, not MIR", FROM_SOURCE))
            }
            _ => None,
        };
    }
    // A file of `#` comments is MIR with no function, for llc too.
    match (after_banner, ir_comment, text.contains('#')) {
        (true, ..) => Some(dump),
        (_, true, _) => Some(ir),
        (.., true) => None,
        _ => Some(Mistake("the file is empty", FROM_SOURCE)),
    }
}
