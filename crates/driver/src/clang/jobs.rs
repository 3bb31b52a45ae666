//! The commands that clang's driver would run, as `clang -###` lists them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// One command: the compiler proper, the assembler, the linker or another tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Command {
    pub(crate) program: OsString,
    pub(crate) args: Vec<OsString>,
}

/// What `clang -###` prints.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    pub(crate) commands: Vec<Command>,
    /// The lines about clang's version, which only `-v` shows.
    pub(crate) banner: Vec<u8>,
    /// The driver's own warnings.
    pub(crate) messages: Vec<u8>,
}

const BANNER_STARTS: [&str; 7] = [
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
    "Build config: ",
    "Configuration file: ",
    "System configuration file directory: ",
    "User configuration file directory: ",
];

/// The flags that name files which the compiler writes besides its output.
const SIDE_OUTPUTS: [&str; 5] = [
    "-dependency-file",
    "-split-dwarf-output",
    "-stack-usage-file",
    "-opt-record-file",
    "-serialize-diagnostic-file",
];

impl Listing {
    pub(crate) fn parse(mut text: &[u8]) -> Listing {
        let mut listing = Listing::default();
        while !text.is_empty() {
            if text.starts_with(b" \"") {
                let mut words = std::iter::from_fn(|| take_word(&mut text));
                let program = words.next().unwrap_or_default();
                listing.commands.push(Command { program, args: as_if_run(words.collect()) });
                take_line(&mut text);
                continue;
            }
            let line = take_line(&mut text);
            let shown = String::from_utf8_lossy(line);
            let is_version = listing.banner.is_empty() && shown.contains("clang version ");
            if is_version || BANNER_STARTS.iter().any(|start| shown.starts_with(start)) {
                listing.banner.extend(line);
            } else if shown.trim() != "(in-process)" {
                listing.messages.extend(line);
            }
        }
        listing
    }
}

/// The driver's command line, where the compiler is to record it, has the `-###` that we put first.
fn as_if_run(mut args: Vec<OsString>) -> Vec<OsString> {
    const OURS: &[u8] = b" -###";
    for at in 1..args.len() {
        let line = args[at].as_bytes();
        if (args[at - 1] == "-record-command-line" || args[at - 1] == "-dwarf-debug-flags")
            && let Some(start) = line.windows(OURS.len()).position(|word| word == OURS)
        {
            args[at] = OsString::from_vec([&line[..start], &line[start + OURS.len()..]].concat());
        }
    }
    args
}

fn take_line<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    let end = text.iter().position(|&byte| byte == b'\n').map_or(text.len(), |at| at + 1);
    let (line, rest) = text.split_at(end);
    *text = rest;
    line
}

/// A space and a word in double quotes, in which a backslash escapes any byte.
fn take_word(text: &mut &[u8]) -> Option<OsString> {
    let mut bytes = text.strip_prefix(b" \"")?.iter();
    let mut word = Vec::new();
    while let Some(&byte) = bytes.next() {
        match byte {
            b'"' => break,
            b'\\' => word.extend(bytes.next()),
            _ => word.push(byte),
        }
    }
    *text = bytes.as_slice();
    Some(OsString::from_vec(word))
}

impl Command {
    pub(crate) fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    /// The argument after each occurrence of `flag`.
    pub(crate) fn values<'a>(&'a self, flag: &str) -> impl Iterator<Item = &'a OsStr> {
        self.args.windows(2).filter(move |pair| pair[0] == flag).map(|pair| &*pair[1])
    }

    /// The argument after the last `flag`.
    pub(crate) fn value(&self, flag: &str) -> Option<&OsStr> {
        self.values(flag).last()
    }

    pub(crate) fn text(&self, flag: &str) -> &str {
        self.value(flag).and_then(OsStr::to_str).unwrap_or("")
    }

    /// Whether this is the compiler proper.
    pub(crate) fn is_compiler(&self) -> bool {
        self.args.first().is_some_and(|first| first == "-cc1")
    }

    /// Whether this is clang itself, as compiler or assembler, which explains its own failures.
    pub(crate) fn is_clang(&self) -> bool {
        self.args.first().is_some_and(|first| first == "-cc1" || first == "-cc1as")
    }

    /// Whether this is the compiler, making machine code.
    pub(crate) fn generates_code(&self) -> bool {
        let action = self.args.iter().rev().filter_map(|arg| arg.to_str()).find(|arg| {
            matches!(*arg, "-S" | "-E" | "-fsyntax-only" | "-analyze" | "-ast-dump" | "-ast-print")
                || matches!(*arg, "-emit-obj" | "-emit-llvm" | "-emit-llvm-bc" | "-emit-llvm-only")
        });
        self.is_compiler() && matches!(action, Some("-S" | "-emit-obj")) && self.has("-o")
    }

    /// Whether this is the compiler, leaving code generation to the linker.
    pub(crate) fn defers_to_linker(&self) -> bool {
        let is_lto = self.args.iter().any(|arg| arg.as_bytes().starts_with(b"-flto="));
        self.is_compiler() && is_lto && !self.generates_code()
    }

    /// The compiler's input, which the driver puts last.
    pub(crate) fn input(&self) -> &Path {
        Path::new(self.args.last().map_or(OsStr::new(""), |input| input))
    }

    pub(crate) fn output(&self) -> Option<&Path> {
        self.value("-o").map(Path::new)
    }

    /// Its output and the files that it writes on the side.
    pub(crate) fn outputs(&self) -> impl Iterator<Item = &Path> {
        SIDE_OUTPUTS.into_iter().chain(["-o"]).filter_map(|flag| self.value(flag)).map(Path::new)
    }

    /// The same command without its output and the files that it writes on the side.
    pub(crate) fn without_outputs(&self) -> Command {
        let (mut args, mut rest) = (Vec::new(), self.args.iter());
        while let Some(arg) = rest.next() {
            if arg == "-o" || SIDE_OUTPUTS.iter().any(|flag| arg == flag) {
                rest.next();
            } else {
                args.push(arg.clone());
            }
        }
        Command { program: self.program.clone(), args }
    }

    /// The same compiler with more flags, and its input still last.
    pub(crate) fn with(&self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Command {
        let mut command = self.clone();
        let last = command.args.len().saturating_sub(1);
        command.args.splice(last..last, flags.into_iter().map(Into::into));
        command
    }

    /// Whether the compiler's input is standard input.
    pub(crate) fn reads_stdin(&self) -> bool {
        ["-", "/dev/stdin"].map(Path::new).contains(&self.input())
    }

    /// Whether the command reads `file`, named alone or after `=`.
    pub(crate) fn reads(&self, file: &Path) -> bool {
        let file = file.as_os_str().as_bytes();
        self.output().is_none_or(|output| output.as_os_str().as_bytes() != file)
            && self.args.iter().any(|arg| {
                let before = arg.as_bytes().strip_suffix(file);
                before.is_some_and(|before| before.is_empty() || before.ends_with(b"="))
            })
    }

    /// The same command with its output sent elsewhere.
    pub(crate) fn writing_to(&self, path: &Path) -> Command {
        let mut command = self.clone();
        let flag = command.args.iter().rposition(|arg| arg == "-o");
        if let Some(output) = flag.and_then(|flag| command.args.get_mut(flag + 1)) {
            *output = path.into();
        }
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_words_may_hold_anything() {
        let text = "Some clang version 22.1.0\nTarget: x\nclang: warning: unused\n (in-process)\n \
                    \"clang\" \"-cc1\" \"-DA=\\\"\\$x\n\\\\\" \"\"\n \"ld\"\n";
        let listing = Listing::parse(text.as_bytes());
        assert_eq!(listing.commands[0].args, ["-cc1", "-DA=\"$x\n\\", ""]);
        assert_eq!(listing.commands[1], Command { program: "ld".into(), args: Vec::new() });
        assert_eq!(listing.messages, b"clang: warning: unused\n");
    }
}
