//! A command line with a place for the candidate's path.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::lit;
use crate::process::Job;

const PLACE: &str = "{}";

/// A program and its arguments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    words: Vec<OsString>,
    /// Whether `{}` in a word stands for the path. If not, the path comes last.
    has_place: bool,
}

/// The name of the flag that `word` is, without dashes and value.
fn flag_name(word: &OsString) -> Option<&str> {
    word.to_str()?.strip_prefix('-')?.trim_start_matches('-').split('=').next()
}

impl Command {
    /// The path takes the place of each `{}` in `words`, or with none, comes last.
    pub fn new(words: Vec<OsString>) -> Command {
        let has_place = words.iter().any(|word| word.to_str().is_some_and(|it| it.contains(PLACE)));
        Command { words, has_place }
    }

    /// The path comes last, whatever `words` hold.
    pub fn with_path_last(words: Vec<OsString>) -> Command {
        Command { words, has_place: false }
    }

    /// The words that are text.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.words.iter().filter_map(|word| word.to_str())
    }

    pub(super) fn has_flag(&self, name: &str) -> bool {
        self.words.iter().any(|word| flag_name(word) == Some(name))
    }

    /// The command without the flags `names`, each of which takes a value.
    pub(super) fn without(&self, names: &[&str]) -> Command {
        let (mut words, mut all) = (Vec::new(), self.words.iter());
        while let Some(word) = all.next() {
            if !flag_name(word).is_some_and(|name| names.contains(&name)) {
                words.push(word.clone());
            } else if !word.as_encoded_bytes().contains(&b'=') {
                all.next();
            }
        }
        Command { words, ..*self }
    }

    /// The command without the flags `names`, none of which takes a word of its own.
    pub(super) fn without_switches(mut self, names: &[&str]) -> Command {
        self.words.retain(|word| !flag_name(word).is_some_and(|name| names.contains(&name)));
        self
    }

    pub(super) fn with(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Command {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }

    pub(super) fn with_triple(&self, triple: &str) -> Command {
        let mut command = self.clone();
        command.words.insert(self.start() + 1, format!("-mtriple={triple}").into());
        command
    }

    /// Where the program stands: first, or behind `env` and its variables.
    fn start(&self) -> usize {
        let is_env = self.words.first().is_some_and(|it| Path::new(it).ends_with("env"));
        let is_variable =
            |word: &&OsString| word.as_encoded_bytes().contains(&b'=') && flag_name(word).is_none();
        let start = 1 + self.words.iter().skip(1).take_while(is_variable).count();
        if is_env && self.words.get(start).is_some_and(|it| flag_name(it).is_none()) {
            start
        } else {
            0
        }
    }

    pub(super) fn program(&self) -> &OsStr {
        self.words.get(self.start()).map_or(OsStr::new(""), |program| program)
    }

    /// An llc command that writes its result to standard output.
    pub(super) fn to_stdout(&self) -> Command {
        self.without(&["o"]).with(["-o", "-"])
    }

    /// The job, in the environment that llvm-reduce gives. Naming the frames of a crash takes LLVM many
    /// times as long as the crash.
    pub(super) fn quick_job(&self, path: &Path) -> Job {
        self.job(path).env("LLVM_DISABLE_SYMBOLIZATION", "1").env("LLVM_DISABLE_CRASH_REPORT", "1")
    }

    /// Whether the program looks like llc, and so takes its flags.
    pub(super) fn is_llc(&self) -> bool {
        let name = Path::new(self.program()).file_name();
        name.is_some_and(|name| name.to_string_lossy().starts_with("llc"))
    }

    pub(super) fn job(&self, path: &Path) -> Job {
        let fill = |word: &OsString| match word.to_str().filter(|_| self.has_place) {
            Some(text) => {
                text.split(PLACE).map(OsString::from).collect::<Vec<_>>().join(path.as_os_str())
            }
            None => word.clone(),
        };
        let mut words = self.words.iter().map(fill).chain((!self.has_place).then(|| path.into()));
        Job::new(words.next().unwrap_or_default()).args(words)
    }

    /// The command as a `RUN:` line has it: programs go by their plain names, and other files are
    /// looked for beside the test.
    pub(super) fn for_lit(&self) -> String {
        let program = match Path::new(self.program()) {
            _ if self.is_llc() => "llc".to_owned(),
            path if path.is_absolute() => {
                lit::word(&path.file_name().unwrap_or_default().to_string_lossy())
            }
            path => lit::word(&path.to_string_lossy()),
        };
        let spell = |word: &OsString| match self.has_place {
            true if word == PLACE => "%s".to_owned(),
            true => lit::argument(&word.to_string_lossy()).replace(PLACE, "%s"),
            false => lit::argument(&word.to_string_lossy()),
        };
        let variables = self.words.iter().take(self.start()).skip(1).map(spell);
        let mut words = Vec::from_iter(
            (self.start() > 0).then(|| "env".to_owned()).into_iter().chain(variables),
        );
        words.push(program);
        words.extend(self.words.iter().skip(self.start() + 1).map(spell));
        // llc takes its input anywhere, and tests have it last.
        if self.is_llc() && words.iter().any(|word| word == "%s") || !self.has_place {
            words.retain(|word| word != "%s");
            words.push("%s".to_owned());
        }
        words.join(" ")
    }
}
