//! PHIs, one for each cell.

use mirlathe_ir::{Block, Inst, InstData, Operand, RegFlags, RegOperand};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::Builder;
use super::registers::Register;
use crate::regalloc::failure::{Result, unsupported};
use crate::regalloc::problem::{Origin, Phi};

impl<'g> Builder<'_, 'g> {
    fn phi_result(&mut self, phi: Inst) -> Result<(RegOperand, Register<'g>)> {
        match self.function[phi].reg(0).and_then(|&it| Some((it, it.reg.as_virt()?))) {
            Some((result, vreg)) => Ok((result, self.resolve_virtual(Some(phi), vreg, None)?)),
            None => unsupported(phi, "the result is no virtual register"),
        }
    }

    fn phi_input(&mut self, phi: Inst, index: usize) -> Result<(RegOperand, Register<'g>)> {
        match self.function[phi].reg(index).and_then(|&it| Some((it, it.reg.as_virt()?))) {
            Some((input, vreg)) => {
                Ok((input, self.resolve_virtual(Some(phi), vreg, input.subreg)?))
            }
            None => unsupported(phi, "an input is no virtual register"),
        }
    }

    /// Copies each input that is in another bank than its PHI, or a high part, in the predecessor.
    pub(super) fn convert_foreign_inputs(&mut self, block: Block) -> Result {
        for phi in self.function.phis(block).collect::<Vec<_>>() {
            let (result, register) = self.phi_result(phi)?;
            for (index, from) in self.function[phi].phi_inputs().collect::<Vec<_>>() {
                let (mut input, source) = self.phi_input(phi, index)?;
                let Some(model) = result.reg.as_virt().filter(|_| !source.lies_like(&register))
                else {
                    continue;
                };
                let converted = self.function.new_vreg_like(model);
                input.flags &= RegFlags::UNDEF;
                let copy = InstData::new("COPY", [Operand::def(converted), input.into()]);
                let is_per_lane = self.files[register.bank].bank.is_per_lane;
                self.function.insert_inst(self.graph.exit(from, is_per_lane), copy);
                self.function[phi].operands[index] = Operand::using(converted);
            }
        }
        Ok(())
    }

    /// The result. With one predecessor it is the input.
    pub(super) fn read_phi(&mut self, phi: Inst) -> Result {
        let ((result, register), block) = (self.phi_result(phi)?, self.block);
        if self.function.layout().prev_inst(phi).is_some_and(|it| !self.function[it].is_phi()) {
            return unsupported(phi, "it stands behind another instruction");
        }
        let values = match self.graph.incoming(block).len() {
            0 | 1 => {
                self.phi_input(phi, 1).and_then(|(input, from)| self.held_by(phi, &input, &from))?
            }
            _ => self.new_values(&register, Origin::Phi(block)),
        };
        if let ([Some(only)], Some(_)) = (&values[..], self.function[phi].debug_number()) {
            self.problems[register.bank].numbered_phis.push((phi, block, *only));
        }
        self.assign(&result, &register, values);
        Ok(())
    }

    /// The inputs, once all registers have their values.
    pub(super) fn read_phi_inputs(&mut self, block: Block) -> Result {
        let phis: Vec<Inst> = self.function.phis(block).collect();
        if phis.is_empty() || self.graph.incoming(block).len() < 2 {
            return Ok(());
        }
        let places: FxHashMap<Block, usize> =
            self.graph.incoming(block).map(|edge| (edge.from, edge.nth)).collect();
        for phi in phis {
            let (result, register) = self.phi_result(phi)?;
            let results =
                result.reg.as_virt().and_then(|vreg| self.vregs[vreg].clone()).unwrap_or_default();
            let fresh = |result| Phi { result, inputs: smallvec![None; places.len()] };
            let (mut pieces, mut missing): (Vec<Phi>, _) =
                (results.into_iter().flatten().map(fresh).collect(), vec![true; places.len()]);
            for (index, from) in self.function[phi].phi_inputs().collect::<Vec<_>>() {
                let Some(&nth) = places.get(&from) else {
                    return unsupported(phi, "an input comes from no predecessor");
                };
                let (input, source) = self.phi_input(phi, index)?;
                let values = self.held_by(phi, &input, &source)?;
                self.widen(&register, &values);
                pieces.iter_mut().zip(values).for_each(|(piece, value)| piece.inputs[nth] = value);
                missing[nth] = false;
            }
            if missing.contains(&true) {
                return unsupported(phi, "it has no input from a predecessor");
            }
            self.problems[register.bank].blocks[block].phis.extend(pieces);
        }
        Ok(())
    }
}
