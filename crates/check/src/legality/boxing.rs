//! On some targets a narrow floating-point value is valid only with ones above it, as a narrow write
//! leaves them (NaN-boxing). So a register must not be read as narrower than it was written.

use mirlathe_ir::{Function, Inst, Symbol};
use mirlathe_semantics::{Effects, Machine};
use mirlathe_targets::PhysReg;

use crate::code::Code;

/// The instructions that read a narrow value which may not be boxed, or let a successor do so.
pub(super) fn unboxed_reads(function: &Function, machine: &Machine, code: &Code) -> Vec<Inst> {
    let (table, mut found) = (machine.table, Vec::new());
    let boxed = |name: Symbol| {
        table.register(name.as_str()).filter(|&it| machine.roles().boxed.contains(table, it))
    };
    if machine.roles().boxed.is_empty() {
        return found;
    }
    let named = |inst: Inst, is_def: bool| {
        let operands =
            function[inst].regs().filter(move |(_, it)| it.is_def() == is_def && !it.is_undef());
        operands.filter_map(move |(_, it)| boxed(it.reg.as_phys()?))
    };
    let anywhere: Vec<PhysReg> = match function.info().tracks_reg_liveness {
        true => Vec::new(),
        false => code.iter().flat_map(|(inst, _)| named(inst, true)).collect(),
    };
    for block in function.layout().blocks() {
        let live_in = |block: mirlathe_ir::Block| {
            function[block].live_ins.iter().filter_map(|it: &mirlathe_ir::LiveIn| boxed(it.reg))
        };
        let mut written: Vec<PhysReg> = live_in(block).chain(anywhere.iter().copied()).collect();
        let is_unboxed =
            |written: &[PhysReg], reg| written.iter().any(|&it| it != reg && table.covers(it, reg));
        for (inst, known) in
            function.layout().insts(block).filter_map(|it| Some((it, code.get(it)?)))
        {
            // A store takes the bits as they are.
            let is_raw = known.footprint.access.is_some() || known.footprint.has(Effects::NO_CODE);
            if !is_raw && named(inst, false).any(|reg| is_unboxed(&written, reg)) {
                found.push(inst);
            }
            for reg in named(inst, true).filter(|_| !known.footprint.has(Effects::NO_CODE)) {
                written.retain(|&it| !table.overlap(it, reg));
                written.push(reg);
            }
        }
        let mut passed =
            function.successors(block, machine.subtarget).into_iter().flat_map(|next| {
                live_in(next)
                    .filter(move |&reg| !live_in(next).any(|it| it != reg && table.covers(it, reg)))
            });
        found.extend(
            function
                .layout()
                .last_inst(block)
                .filter(|_| passed.any(|reg| is_unboxed(&written, reg))),
        );
    }
    found
}
