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
mod restore_epilog;
mod runner;
mod spill2reg;
mod stage;

pub use context::{Context, Remark, RemarkKind, Report};
pub use options::{OptionInfo, OptionKind, Options, SpecError};
pub use pass::{Change, Pass, PassInfo, Purpose};
pub use runner::{Observer, Outcome, Pipeline, RunError, Selection};
pub use stage::{Form, Stage};

/// All passes.
pub const PASSES: &[&PassInfo] = &[
    &ptrue_coalesce::INFO,
    &rdf_opt::INFO,
    &spill2reg::INFO,
    &lower_control_flow::INFO,
    &phi_elim::INFO,
    &restore_epilog::INFO,
];
