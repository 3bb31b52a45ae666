//! What can go wrong in an audit.

use mirlathe_ir::ReadError;

use crate::process;

/// Why an audit could not be carried out.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A command failed, or could not be started.
    #[error(transparent)]
    Process(#[from] process::Error),
    /// A tool is not installed.
    #[error(transparent)]
    Missing(#[from] crate::tools::Missing),
    /// A temporary file could not be used.
    #[error("cannot use a temporary file: {0}")]
    File(#[from] std::io::Error),
    /// llc's MIR could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The input or the commands are not fit for the job.
    #[error("{0}")]
    Unfit(String),
}
