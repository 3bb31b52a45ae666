//! The analyses that all views of one function share.

use mirlathe_analysis::registers::{Effects, Liveness, ReservedLanes};
use mirlathe_analysis::{Cfg, Dominators, LiveVirtuals, Loops, Pressure};
use mirlathe_ir::{Block, Function};
use mirlathe_targets::Subtarget;

pub(crate) struct Facts<'a> {
    pub(crate) function: &'a Function,
    pub(crate) subtarget: &'a Subtarget,
    pub(crate) cfg: Cfg,
    pub(crate) dominators: Dominators,
    pub(crate) loops: Loops,
    pub(crate) effects: Effects,
    pub(crate) virtuals: LiveVirtuals,
    pub(crate) pressure: Vec<Pressure>,
}

impl<'a> Facts<'a> {
    pub(crate) fn new(function: &'a Function, subtarget: &'a Subtarget) -> Facts<'a> {
        let cfg = Cfg::new(function, subtarget);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let effects = Effects::new(function, subtarget, ReservedLanes::LeftOut, &[]);
        let virtuals = LiveVirtuals::new(function, &cfg);
        let physical = Liveness::new(function, &effects, &cfg);
        let pressure = Pressure::of(function, subtarget, (effects.lanes(), &physical), &virtuals);
        Facts { function, subtarget, cfg, dominators, loops, effects, virtuals, pressure }
    }

    pub(crate) fn name(&self, block: Block) -> String {
        format!("bb.{}", self.function[block].number)
    }
}
