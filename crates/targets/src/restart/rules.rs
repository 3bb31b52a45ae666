//! What a target says of restarts.

use mirlathe_ir::IrModule;

use super::detect::Subject;
use super::loss::Loss;
use super::pipeline::Pipeline;

/// What each target's `restart.rs` supplies.
pub(crate) struct Rules {
    pub(crate) pipeline: Pipeline,
    /// What a restart loses of a function, beyond what it does on all targets.
    pub(crate) losses: fn(&Subject) -> Vec<Loss>,
    /// Whether the notes for frame lowering still matter once the frame is laid out.
    pub(crate) keeps_frame_notes: bool,
    /// Writes into the IR what a restart would lose, where IR can say it.
    pub(crate) repair_ir: Option<fn(&mut IrModule)>,
}
