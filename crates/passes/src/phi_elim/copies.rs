//! Writes the copies into and out of the carriers.

use mirlathe_analysis::refresh_virtual_flags;
use mirlathe_analysis::registers::{is_entered_midway, statements};
use mirlathe_ir::{
    Block, DefUse, EdgeCode, Function, Inst, InstData, Operand, Place, RegFlags, RegOperand, VReg,
};
use mirlathe_semantics::{Effects, Machine, Waves};
use mirlathe_targets::Subtarget;
use rustc_hash::FxHashMap;

use super::{Refusal, is_among_terminators};

pub(super) struct Copier<'a> {
    function: &'a mut Function,
    subtarget: &'a Subtarget,
    machine: Option<Machine<'a>>,
    edge_code: EdgeCode,
    def_use: DefUse,
    touched: Vec<VReg>,
}

impl<'a> Copier<'a> {
    pub(super) fn new(
        function: &'a mut Function,
        subtarget: &'a Subtarget,
        edge_code: EdgeCode,
    ) -> Copier<'a> {
        let (machine, def_use) = (Machine::new(subtarget), DefUse::new(function));
        Copier { function, subtarget, machine, edge_code, def_use, touched: Vec::new() }
    }

    /// Returns how many PHIs there were.
    pub(super) fn replace_phis(mut self) -> Result<usize, Refusal> {
        let mut results = Vec::new();
        for block in self.function.layout().blocks().collect::<Vec<_>>() {
            for phi in self.function.phis(block).collect::<Vec<_>>() {
                results.push((block, phi, self.copy_inputs(phi, block)?));
            }
        }
        results.chunk_by(|a, b| a.0 == b.0).for_each(|phis| self.copy_results(phis));
        refresh_virtual_flags(self.function, self.subtarget, self.touched);
        Ok(results.len())
    }

    fn waves(&self) -> Option<&dyn Waves> {
        self.machine.as_ref()?.waves()
    }

    fn definition(&self, input: &RegOperand) -> Option<Inst> {
        Some(self.def_use.def(input.reg.as_virt()?)?.inst)
    }

    fn is_undefined(&self, input: &RegOperand) -> bool {
        let is_empty = |def: Inst| self.function[def].opcode == "IMPLICIT_DEF";
        input.is_undef() || self.definition(input).is_some_and(is_empty)
    }

    /// Fills the carrier of `phi` in all predecessors. There is none if no input is defined.
    fn copy_inputs(&mut self, phi: Inst, block: Block) -> Result<Option<VReg>, Refusal> {
        let data = self.function[phi].clone();
        let result = data.operands.first().and_then(Operand::as_vreg);
        let result = result.ok_or((phi, "the result is no virtual register"))?;
        let (mut inputs, mut seen) = (Vec::new(), FxHashMap::default());
        for (index, from) in data.phi_inputs() {
            let mut input = *data.reg(index).ok_or((phi, "an input is no register"))?;
            input.flags &= RegFlags::UNDEF;
            self.touched.extend(input.reg.as_virt());
            if !self.function.layout().has_block(from) {
                return Err((phi, "an input comes from a block that is not there"));
            }
            match seen.insert(self.edge_code.real_predecessor(from), input) {
                None => inputs.push((input, from)),
                Some(other) if other == input => {}
                Some(_) => return Err((phi, "one predecessor gives it two different inputs")),
            }
        }
        if inputs.iter().all(|(input, _)| self.is_undefined(input)) {
            return Ok(None);
        }
        let carrier = self.function.new_vreg_like(result);
        self.touched.push(carrier);
        for (input, from) in inputs {
            self.copy_input(carrier, input, from, block).map_err(|reason| (phi, reason))?;
        }
        Ok(Some(carrier))
    }

    fn copy_input(
        &mut self,
        carrier: VReg,
        input: RegOperand,
        from: Block,
        to: Block,
    ) -> Result<(), &'static str> {
        let real = self.edge_code.real_predecessor(from);
        let is_near = |&def: &Inst| {
            self.function.layout().block_of(def).is_some_and(|it| it == from || it == real)
        };
        let def = self.definition(&input).filter(is_near);
        let exit = self.side_exit(real, to);
        let is_late = |&def: &Inst| {
            is_among_terminators(self.function, self.subtarget, def)
                || exit.is_some_and(|exit| self.function.bundle(exit).any(|it| it == def))
        };
        let (def, data) = if self.is_undefined(&input) {
            // This emits nothing, and tells the allocator that the carrier holds nothing here.
            (None, InstData::new("IMPLICIT_DEF", [Operand::def(carrier)]))
        } else if let Some(def) = def.filter(is_late) {
            return self.copy_late_input(carrier, input, def);
        } else {
            (def, InstData::new("COPY", [Operand::def(carrier), input.into()]))
        };
        self.function.insert_inst(self.place(real, exit, def), data);
        Ok(())
    }

    /// Hands over an input that `def` defines as it leaves the block, so that no `COPY` can follow.
    fn copy_late_input(
        &mut self,
        carrier: VReg,
        input: RegOperand,
        def: Inst,
    ) -> Result<(), &'static str> {
        let is_private = |&vreg: &VReg| {
            self.def_use.uses(vreg).len() == 1
                && input.subreg.is_none()
                && self.function[vreg].class == self.function[carrier].class
        };
        if input.reg.as_virt().filter(is_private).is_some() {
            let results = self.function[def].regs_mut().filter(|it| it.reg == input.reg);
            results.for_each(|result| result.reg = carrier.into());
            return Ok(());
        }
        let waves =
            self.waves().filter(|_| is_among_terminators(self.function, self.subtarget, def));
        let copy = waves.and_then(|waves| waves.terminator_copy(self.function, carrier, input));
        let copy = copy.ok_or("an input is defined as its block is left, too late for a copy")?;
        self.function.insert_inst(Place::After(def), copy);
        Ok(())
    }

    /// The call or the `asm goto` at which control goes from the middle of `from` to `to`.
    fn side_exit(&self, from: Block, to: Block) -> Option<Inst> {
        let function = &*self.function;
        let leads_there =
            |data: &InstData| match self.machine.and_then(|it| it.decode(function, data)) {
                // Before LLVM 16, it names its targets by their addresses.
                _ if data.opcode == "INLINEASM_BR" => {
                    data.blocks().next().is_none() || data.blocks().any(|block| block == to)
                }
                _ if !function[to].is_landing_pad() => false,
                Some(known) => known.footprint.has(Effects::MAY_THROW),
                None => data.is_inline_asm() || data.operands.iter().any(Operand::is_register_mask),
            };
        let leaves = |&head: &Inst| function.bundle(head).any(|it| leads_there(&function[it]));
        is_entered_midway(&function[to]).then(|| statements(function, from).rfind(leaves))?
    }

    /// The last place in `from` that is before its `exit` and its mask code, but not before `def`.
    fn place(&self, from: Block, exit: Option<Inst>, def: Option<Inst>) -> Place {
        let function = &*self.function;
        let terminator = function.first_terminator(from, self.subtarget);
        let mask_code = || Some(self.waves()?.end_of_lane_code(function, terminator?));
        let is_ahead = |&early: &Inst| {
            let mut rest = function.layout().insts_after(early);
            def.is_none_or(|def| def != early && rest.all(|it| it != def))
        };
        let early = exit.or_else(mask_code).filter(is_ahead);
        early.or(terminator).map_or(Place::End(from), Place::Before)
    }

    /// Turns the PHIs of one block into copies of their carriers, behind the block's labels.
    fn copy_results(&mut self, phis: &[(Block, Inst, Option<VReg>)]) {
        let function = &mut *self.function;
        let is_head = |&inst: &Inst| function[inst].is_phi() || function[inst].opcode == "EH_LABEL";
        let heads = phis.first().into_iter().flat_map(|it| function.layout().insts(it.0));
        let label = heads.take_while(is_head).last().filter(|&last| !function[last].is_phi());
        for &(_, phi, carrier) in phis.iter().rev() {
            let data = &mut function[phi];
            data.opcode = if carrier.is_some() { "COPY" } else { "IMPLICIT_DEF" }.into();
            data.operands.truncate(1);
            data.operands.extend(carrier.map(Operand::using));
            if let Some(label) = label {
                function.move_inst(phi, Place::After(label));
            }
        }
    }
}
