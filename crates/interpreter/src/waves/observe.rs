//! The trace of a wave, and the counts of what has run.

use mirlathe_ir::{Inst, Reg};

use super::code::Code;
use super::{Wave, WorkGroup};
use crate::stop::Result;
use crate::{BlockCount, Contents, Runner, Step, Written};

impl WorkGroup<'_> {
    /// Runs `code`, and shows the host what it wrote: in the active lanes, and in any that changed.
    pub(super) fn trace(
        &mut self,
        wave: &mut Wave,
        function: usize,
        inst: Inst,
        code: &Code,
    ) -> Result<()> {
        let (lifter, active) = (self.routine(function)?.lifter.clone(), self.active(wave).value);
        let data = &lifter.function[inst];
        let shows_results =
            data.opcode != "BUNDLE" && !data.operands.iter().any(|it| it.is_register_mask());
        let mut results = Vec::new();
        for (index, def) in
            data.regs().filter(|(_, it)| shows_results && it.is_def() && it.reg != Reg::None)
        {
            let Some(place) = lifter.place(def) else { continue };
            let is_per_lane =
                self.lanes > 1 && place.0.iter().any(|it| lifter.is_per_lane(it.storage));
            for lane in 0..if is_per_lane { self.lanes } else { 1 } {
                results.push((
                    index,
                    is_per_lane.then_some(lane),
                    self.contents(wave, function, &place, lane)?,
                    place.clone(),
                ));
            }
        }
        let stores = self.apply(wave, code, None)?;
        let (mut writes, mut lanes) = (Vec::new(), vec![Vec::new(); self.lanes]);
        for (index, lane, before, place) in results {
            let now = self.contents(wave, function, &place, lane.unwrap_or(0))?;
            match lane {
                None => writes.push((Written::Operand(index), now)),
                Some(lane) if active >> lane & 1 != 0 || now != before => {
                    lanes[lane].push((Written::Operand(index), now))
                }
                Some(_) => {}
            }
        }
        for (lane, address, value, bits) in stores {
            let list = if self.lanes > 1 { &mut lanes[lane] } else { &mut writes };
            list.push((Written::Memory(address), Contents::of(value, bits)));
        }
        let lanes = lanes.into_iter().enumerate().filter(|it| !it.1.is_empty());
        let lanes = lanes.map(|(lane, writes)| (self.item(wave, lane), writes)).collect();
        let runner = Some(if self.lanes > 1 {
            Runner::Wave(wave.number)
        } else {
            Runner::WorkItem(wave.number)
        });
        self.host.step(&Step {
            function,
            inst,
            depth: wave.frames.len() - 1,
            writes,
            runner,
            lanes,
        });
        Ok(())
    }

    /// The instructions that have run, with the indices of their functions, if anyone has looked.
    pub fn executed(&self) -> impl Iterator<Item = (usize, Inst)> {
        self.hits.keys().filter_map(|&(function, _, inst)| Some((function, inst?)))
    }

    /// The blocks that have run, in the order of the file. Each wave counts by itself.
    pub fn counts(&self) -> Vec<BlockCount> {
        self.program.tally(self.hits.iter().map(|(&place, &hits)| (place, hits)))
    }
}
