//! The tests of `mirlathe reduce`: running them safely, and the ones that need no script.

mod command;
mod failure;
mod goal;
mod ir;
mod lit;
mod locate;
mod runner;
mod symptom;
mod wording;

pub use command::Command;
pub use failure::Failure;
pub use goal::{Goal, Judgement};
pub use ir::{IrCase, fails_alike};
pub use locate::Located;
pub use runner::{Runner, Stop, Test};
pub use symptom::Symptom;

use crate::process;

/// Why a test cannot be set up or run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A process could not be started.
    #[error(transparent)]
    Process(#[from] process::Error),
    /// The temporary folder could not be used.
    #[error("cannot write to the temporary folder: {0}")]
    Io(#[from] std::io::Error),
    /// The user asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// The test is of no use as it is.
    #[error("{cause}\n{output}")]
    Unfit {
        /// What is wrong.
        cause: String,
        /// The command, how it ended, and what it printed.
        output: String,
    },
}
