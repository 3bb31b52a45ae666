//! Keeps a command's outputs off its inputs, and off each other.
//!
//! Files are told apart by device and inode, so the spelling of a path does not matter.

use std::ffi::OsString;
use std::fs;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::output::{follow_links, is_open_descriptor};

/// An output that would destroy another file of the same command.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{output} would replace {victim}; name another file")]
pub struct Clash {
    output: String,
    victim: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Identity {
    /// The device and inode of the file, or of its nearest ancestor that exists.
    node: (u64, u64),
    /// The names below that ancestor, last first.
    missing: Vec<OsString>,
}

impl Identity {
    /// `None` for a device, a pipe or a folder, of which a write replaces nothing.
    fn of(path: &Path) -> Option<Identity> {
        if let Ok(file) = fs::metadata(path) {
            return Identity::of_file(&file);
        }
        let (mut path, mut missing) = (PathBuf::from(".").join(follow_links(path)), Vec::new());
        loop {
            missing.push(path.file_name()?.to_owned());
            path.pop();
            if let Ok(folder) = fs::metadata(&path) {
                return Some(Identity { node: (folder.dev(), folder.ino()), missing });
            }
        }
    }

    fn of_file(file: &fs::Metadata) -> Option<Identity> {
        file.is_file().then(|| Identity { node: (file.dev(), file.ino()), missing: Vec::new() })
    }

    fn of_stream(stream: impl AsFd) -> Option<Identity> {
        let file = fs::File::from(stream.as_fd().try_clone_to_owned().ok()?);
        Identity::of_file(&file.metadata().ok()?)
    }
}

/// The files that a command reads and writes. Name all inputs first.
#[derive(Clone, Debug, Default)]
pub struct Claims {
    /// Each with what messages call it.
    files: Vec<(Identity, String)>,
    prints: bool,
}

impl Claims {
    /// The command reads `path`, where `-` is standard input.
    pub fn input(&mut self, path: impl AsRef<Path>) {
        let path = path.as_ref();
        self.files.extend(if path == "-" {
            let name = "the file on standard input".to_owned();
            Identity::of_stream(std::io::stdin()).map(|file| (file, name))
        } else {
            let file = Identity::of(path).filter(|file| file.missing.is_empty());
            file.map(|file| (file, format!("the input {}", path.display())))
        });
    }

    /// The command runs another with these words, any of which may name a file that that reads:
    /// alone, after `=` or `@`, or as a program on `PATH`.
    pub fn command(&mut self, words: impl IntoIterator<Item = impl AsRef<Path>>) {
        for (index, word) in words.into_iter().enumerate() {
            let (path, text) = (word.as_ref(), word.as_ref().to_str().unwrap_or(""));
            let inner = text.strip_prefix('@').or(text.split_once('=').map(|(_, value)| value));
            let program = crate::tools::program(text, "").ok().filter(|_| index == 0);
            let paths = [Some(path), inner.map(Path::new), program.as_deref()];
            paths.into_iter().flatten().filter(|&path| path != "-").for_each(|it| self.input(it));
        }
    }

    /// The command prints its result, so a file on standard output is one of its outputs.
    pub fn prints(&mut self) {
        self.prints = true;
    }

    /// The command writes `path`, because of `flag`. `-` is standard output.
    pub fn output(&mut self, flag: &str, path: &Path) -> Result<(), Clash> {
        let Some(file) = Identity::of(path).filter(|_| path != "-") else { return Ok(()) };
        let output = format!("{flag} {}", path.display());
        let printed =
            || self.prints && Identity::of_stream(std::io::stdout()) == Some(file.clone());
        let victim = match self.files.iter().find(|(other, _)| *other == file) {
            Some((_, name)) => name.clone(),
            None if !is_open_descriptor(path) && printed() => "the standard output".to_owned(),
            None => {
                self.files.push((file, format!("the output of {output}")));
                return Ok(());
            }
        };
        Err(Clash { output, victim })
    }

    /// The same for an output that was asked to take the place of `input`, if it is that file.
    pub fn output_over(&mut self, flag: &str, path: &Path, input: &Path) -> Result<(), Clash> {
        let read =
            if input == "-" { Identity::of_stream(std::io::stdin()) } else { Identity::of(input) };
        if read.is_some() && read == Identity::of(path) { Ok(()) } else { self.output(flag, path) }
    }
}
