//! A command line with a place for the candidate's path.

use std::ffi::OsString;
use std::path::Path;

use crate::process::{Job, shell_quote};

const PLACE: &str = "{}";

/// A program and its arguments.
#[derive(Clone, Debug)]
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

    pub(super) fn with(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Command {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }

    /// An llc command that writes its result to standard output.
    pub(super) fn to_stdout(&self) -> Command {
        self.without(&["o"]).with(["-o", "-"])
    }

    /// Whether the program looks like llc, and so takes its flags.
    pub(super) fn is_llc(&self) -> bool {
        let name = self.words.first().and_then(|program| Path::new(program).file_name());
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

    /// The command as a `RUN:` line has it.
    pub(super) fn for_lit(&self) -> String {
        let spell = |word: &OsString| match self.has_place {
            true if word == PLACE => "%s".to_owned(),
            true => lit_word(&word.to_string_lossy()).replace(PLACE, "%s"),
            false => lit_word(&word.to_string_lossy()),
        };
        let words = self.words.iter().map(spell).chain((!self.has_place).then(|| "%s".to_owned()));
        words.collect::<Vec<_>>().join(" ")
    }
}

/// `text` as one word on one line, which neither lit nor a shell expands.
pub(super) fn lit_word(text: &str) -> String {
    shell_quote(text.replace(['\n', '\r'], " ")).replace('%', "%%")
}
