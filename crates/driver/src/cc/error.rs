//! What can go wrong in a compilation.

use std::io;
use std::path::PathBuf;

use crate::claims::Clash;
use crate::{audit, process, tools};

/// Why the compilation could not be carried out. What clang rejects is no error, but a status.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// clang or llc is not installed.
    #[error(transparent)]
    Missing(#[from] tools::Missing),
    /// A command could not be started.
    #[error(transparent)]
    Process(#[from] process::Error),
    /// One of our outputs would replace another file of the compilation.
    #[error(transparent)]
    Clash(#[from] Clash),
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The passes' work could not be handed to LLVM, or LLVM rejects it.
    #[error("{}: {cause}", file.display())]
    Edit {
        /// The source file.
        file: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// A compile could not be watched.
    #[error(transparent)]
    Audit(#[from] audit::Error),
    /// A pass failed with this status, and has said why.
    #[error("a pass failed")]
    Pass(u8),
}
