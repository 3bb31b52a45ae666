//! What a wave does between its instructions: waiting lanes come back at the top of a block, and each lane
//! gives the PHIs of vector registers the input of the block that it was last active in.

use mirlathe_ir::{Block, EdgeCode, Inst, Reg};

use super::super::{Field, Place};
use super::{Listing, Statement};

impl Listing<'_> {
    /// The mask of the active lanes, if the code is that of a wave.
    pub fn active_mask(&self) -> Option<Vec<Field>> {
        let Reg::Phys(name) = self.lifter.machine.waves()?.active_mask() else { return None };
        self.lifter.geometry.named(name.as_str()).as_ref().map(Place::fields).map(Vec::from_iter)
    }

    fn lane_phis(&self, block: Block) -> Vec<Inst> {
        let (function, waves) = (self.function(), self.lifter.machine.waves());
        let is_per_lane = |&phi: &Inst| {
            function[phi]
                .reg(0)
                .zip(waves)
                .is_some_and(|(it, waves)| waves.is_per_lane(function, it.reg))
        };
        function.phis(block).filter(is_per_lane).collect()
    }

    /// The error has the instruction that is in the way.
    pub(super) fn add_lane_work(&mut self) -> Result<(), Option<Inst>> {
        let (function, machine) = (self.function(), self.lifter.machine);
        let Some(waves) = machine.waves() else { return Ok(()) };
        let edges = EdgeCode::new(function, machine.subtarget);
        if self.lifter.is_generic() || function.layout().blocks().any(|it| edges.edge(it).is_some())
        {
            return Err(None);
        }
        for block in function.layout().blocks() {
            let (lifter, phis) = (&self.lifter, self.lane_phis(block));
            if let Some(inst) =
                waves.opening_mask_write(function, block).filter(|_| !phis.is_empty())
            {
                return Err(Some(inst));
            }
            let returns =
                function.layout().insts(block).filter_map(|it| Some((it, lifter.lift_at_top(it)?)));
            let top =
                returns.chain(phis.into_iter().map(|it| (it, lifter.lift_lane_phi(it, None))));
            let later = self.blocks[block].successors.iter().flat_map(|it| self.lane_phis(it.0));
            let end = later.map(|it| (it, lifter.lift_lane_phi(it, Some(block))));
            let [top, end] = [Vec::from_iter(top), Vec::from_iter(end)].map(|all| {
                let each = all
                    .into_iter()
                    .map(|(inst, it)| it.map(|it| Statement::plain(inst, it)).map_err(|_| inst));
                each.collect::<Result<Vec<_>, _>>()
            });
            let (listed, terminator) =
                (&mut self.blocks[block], function.first_terminator(block, machine.subtarget));
            let at = listed
                .statements
                .iter()
                .position(|it| Some(it.inst) == terminator)
                .unwrap_or(listed.statements.len());
            listed.statements.splice(at..at, end?);
            listed.statements.splice(..0, top?);
            for (to, phis) in
                listed.successors.iter_mut().filter_map(|it| Some((it.0, it.1.as_mut()?)))
            {
                phis.writes.retain(|it| !lifter.is_per_lane(it.0.storage));
                phis.is_needed = phis.needed(phis.roots());
                if phis.mixes_lanes(lifter) {
                    return Err(function.phis(to).next());
                }
            }
            if let Some(statement) =
                listed.statements.iter().find(|it| it.transfer.mixes_lanes(lifter))
            {
                return Err(Some(statement.inst));
            }
        }
        Ok(())
    }
}
