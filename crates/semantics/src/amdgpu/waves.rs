//! AMDGPU's waves, for code that names no target.

use mirlathe_ir::{Block, Function, Inst, InstData, Operand, Reg, RegFlags, RegOperand, VReg};
use mirlathe_targets::Properties;

use super::masks::{MaskOp, Masks, Pseudo};
use crate::values::{PRIVATE, SHARED};
use crate::waves::Waves;

impl Masks {
    /// Whether `data` is a copy or a PHI from a vector to a scalar register, as there are until
    /// llc's `si-fix-sgpr-copies` and `si-i1-copies` have run.
    fn copies_lanes_to_scalar(self, function: &Function, data: &InstData) -> bool {
        let mut sources =
            data.regs().filter(|(_, it)| it.is_use() && !it.is_implicit() && it.reads());
        (data.is_phi() || data.opcode == "COPY")
            && data.reg(0).is_some_and(|to| !self.is_per_lane(function, to.reg))
            && sources.any(|(_, source)| self.is_per_lane(function, source.reg))
    }

    /// Whether `inst` is what [`Masks::save`] makes.
    pub fn is_save(self, inst: &InstData) -> bool {
        inst.operands.first().is_some_and(|to| self.save(to.clone()).operands == inst.operands)
    }
}

impl Waves for Masks {
    fn active_mask(&self) -> Reg {
        self.exec()
    }

    fn narrowed(&self, reg: Reg) -> Reg {
        let is_vcc = reg.as_phys().is_some_and(|name| name == "vcc");
        if is_vcc && self.lanes() == 32 { Reg::phys("vcc_lo") } else { reg }
    }

    fn is_per_lane(&self, function: &Function, reg: Reg) -> bool {
        match reg {
            Reg::None => false,
            Reg::Phys(name) => {
                self.table.register(name.as_str()).is_none_or(|it| self.is_vector(it))
            }
            Reg::Virt(vreg) => {
                let is_uniform = function[vreg].class.is_some_and(|bank| bank == "sgpr");
                let whole = RegOperand::new(vreg, RegFlags::empty());
                !is_uniform && self.scalar_bits(function, &whole).is_none()
            }
        }
    }

    fn pointer_bits(&self, space: u32) -> Option<u32> {
        match space {
            0 | 1 | 4 => Some(64),
            3 | 5 => Some(32),
            _ => None,
        }
    }

    fn aperture(&self, space: u32) -> u64 {
        match space {
            3 => SHARED,
            5 => PRIVATE,
            _ => 0,
        }
    }

    fn keeps_whole_wave(&self, function: &Function, vreg: VReg) -> bool {
        function[vreg].fields().flags.iter().any(|flag| *flag == "WWM_REG")
    }

    fn opening_mask_write(&self, function: &Function, block: Block) -> Option<Inst> {
        let is_passed_over = |&inst: &Inst| {
            let data = &function[inst];
            data.is_phi() || data.is_debug() || Pseudo::of(data) == Some(Pseudo::EndCf)
        };
        function.layout().insts(block).find(|inst| !is_passed_over(inst)).filter(|&inst| {
            let data = &function[inst];
            let opcode = self.table.opcode(data.opcode.as_str());
            self.writes_exec(data)
                && data.opcode != "COPY"
                && opcode.is_some_and(|it| !it.is(Properties::TERMINATOR))
        })
    }

    fn needs_phis(&self, function: &Function) -> Option<(Inst, &'static str)> {
        function.layout().blocks().find_map(|block| {
            let results = || function.phis(block).filter_map(|phi| Some(function[phi].reg(0)?.reg));
            let is_per_lane = || results().any(|result| self.is_per_lane(function, result));
            let opening = self.opening_mask_write(function, block);
            function.layout().insts(block).find_map(|inst| {
                let data = &function[inst];
                let waiting = Pseudo::of(data).and_then(Pseudo::waiting_operand);
                let waiting = waiting.and_then(|index| data.reg(index));
                let reason = if self.copies_lanes_to_scalar(function, data) {
                    "this moves a vector to a scalar register, which only SSA form allows"
                } else if waiting.is_some_and(|waiting| results().any(|it| it == waiting.reg))
                    && is_per_lane()
                {
                    "this restores a mask from a PHI; run `si-lower-control-flow` first"
                } else if opening == Some(inst) && is_per_lane() {
                    "it is not known if the PHIs of this block take effect before this"
                } else {
                    return None;
                };
                Some((inst, reason))
            })
        })
    }

    fn terminator_copy(&self, function: &Function, to: VReg, from: RegOperand) -> Option<InstData> {
        let is_mask = self.scalar_bits(function, &from) == Some(self.lanes())
            && !self.is_per_lane(function, to.into());
        is_mask.then(|| self.terminator(MaskOp::Move, [Operand::def(to), from.into()]))
    }

    /// That is in front of the arithmetic that prepares a write of the mask, which llc fuses only if
    /// it stays together.
    fn end_of_lane_code(&self, function: &Function, terminator: Inst) -> Inst {
        /// A save, an AND and an XOR.
        const LONGEST: usize = 3;
        let earlier = function.layout().insts_before(terminator);
        let mut earlier = earlier.take_while(|&inst| !function[inst].bundled).take(LONGEST);
        let is = |op, inst: Inst| self.is(op, &function[inst]);
        let start = if is(MaskOp::Xor, terminator) {
            earlier.next().filter(|&inst| is(MaskOp::And, inst))
        } else if is(MaskOp::Move, terminator) {
            let first = earlier.find(|&inst| !is(MaskOp::And, inst) && !is(MaskOp::Xor, inst));
            first.filter(|&inst| self.is_save(&function[inst]))
        } else {
            None
        };
        start.unwrap_or(terminator)
    }
}
