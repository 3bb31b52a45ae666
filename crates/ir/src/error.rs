//! Why a file could not be read.

use std::fmt;
use std::sync::Arc;

use crate::{Source, Span};

/// A file that is not MIR, or not well-formed MIR. It displays as `file:line:column: cause`.
#[derive(Clone)]
#[non_exhaustive]
pub struct ReadError {
    /// The file. Its text is empty if it was not text.
    pub file: Arc<Source>,
    /// The place, unless the whole file is at fault.
    pub span: Option<Span>,
    /// The cause.
    pub message: String,
    /// What to do about it.
    pub help: Option<&'static str>,
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.file.name())?;
        if let Some(position) = self.span.map(|span| self.file.position(span)) {
            write!(f, ":{}:{}", position.line, position.column)?;
        }
        write!(f, ": {}", self.message)?;
        self.help.map_or(Ok(()), |help| write!(f, "; {help}"))
    }
}

impl fmt::Debug for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ReadError {}
