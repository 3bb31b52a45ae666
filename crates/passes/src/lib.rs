//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! The passes, their table and their runner. Nothing here touches a file or a process.

#![warn(missing_docs)]

mod context;
mod debug_values;
mod lower_control_flow;
mod options;
mod pass;
mod phi_elim;
mod ptrue_coalesce;
mod rdf_opt;
mod regalloc;
mod restore_epilog;
mod runner;
mod spill2reg;
mod stage;

pub use context::{Context, Remark, RemarkKind, Report};
pub use options::{OptionInfo, OptionKind, Options, SpecError, split_list};
pub use pass::{Change, Pass, PassInfo, Purpose};
pub use runner::{Observer, Outcome, Pipeline, RunError, Selection};
pub use stage::{Form, Stage};

/// Makes a pass. The options have been checked against their rows.
type Build = fn(&Options) -> Box<dyn Pass>;

/// Lists the modules that hold a pass: its `INFO` and its `build`.
macro_rules! table {
    ($($pass:ident),*) => {
        /// All passes.
        pub const PASSES: &[&PassInfo] = &[$(&$pass::INFO),*];
        const BUILDS: &[Build] = &[$($pass::build),*];
    };
}

table![ptrue_coalesce, rdf_opt, spill2reg, lower_control_flow, phi_elim, restore_epilog, regalloc];
