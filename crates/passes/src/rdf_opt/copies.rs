//! Copy propagation, in one walk of the dominator tree.
//!
//! A use that only a copy reaches may read any of its [origins](super::origins), and takes the
//! oldest that its operand allows. A join is judged when the walk comes to it, so nothing is known
//! of the phis at the head of a loop.

use std::borrow::Cow;

use mirlathe_analysis::Cfg;
use mirlathe_analysis::rdf::{DataFlowGraph, Point};
use mirlathe_analysis::registers::{is_entered_midway, is_full_width};
use mirlathe_ir::{Block, Function, Inst, InstData, OperandRef, Reg};
use rustc_hash::{FxHashMap, FxHashSet};

use super::dead_code::is_fixed;
use super::edit::Edit;
use super::legality::Legality;
use super::origins::{Copied, Copies, Maker, Origin, View};

/// The uses that can read an earlier register, and the copies that change nothing.
pub(super) fn find(
    function: &Function,
    graph: &DataFlowGraph,
    legality: &Legality,
    aggressive: bool,
) -> Vec<Edit> {
    let mut joins =
        Joins { cfg: Cfg::new(function, legality.subtarget), open: FxHashMap::default() };
    let (mut copies, mut edits, mut forwardings) = (FxHashMap::default(), Vec::new(), Vec::new());
    graph.walk(|point, reaching| {
        let view = View { graph, legality, aggressive, copies: &copies, reaching };
        let made = match point {
            Point::Top(block) => joins.enter(&view, block).map(|made| (Maker::Join(block), made)),
            Point::Before(inst) if is_fixed(function, inst) => None,
            Point::Before(inst) => {
                let made = view.copied_by(inst, &function[inst]);
                if is_redundant(&view, &function[inst], &made) {
                    edits.push(Edit::RemoveRedundant(inst));
                    return false;
                }
                for (copy, edit) in forward(&view, inst, &function[inst]) {
                    forwardings.push((copy, function[inst].is_debug(), edit));
                }
                Some((Maker::Statement(inst), made))
            }
            Point::End(block) => {
                joins.leave(function, &view, block);
                None
            }
        };
        copies.extend(made.filter(|(_, made)| !made.is_empty()));
        true
    });
    // A debug value follows the real uses, lest it be lost with the copy.
    let bypassed: FxHashSet<Maker> =
        forwardings.iter().filter(|(_, is_debug, _)| !is_debug).map(|&(copy, ..)| copy).collect();
    let wanted = forwardings.into_iter().filter(|(copy, ..)| bypassed.contains(copy));
    wanted.map(|(.., edit)| edit).chain(edits).collect()
}

/// What the paths into each join agree on.
struct Joins {
    cfg: Cfg,
    /// How many predecessors the walk has left, and the copies that were in place in all of them.
    open: FxHashMap<Block, (usize, Copies)>,
}

impl Joins {
    fn leave(&mut self, function: &Function, view: &View, block: Block) {
        for &next in self.cfg.successors(block) {
            if let Some((seen, copies)) = self.open.get_mut(&next) {
                *seen += 1;
                view.confirm(copies);
            } else if self.cfg.predecessors(next).len() > 1 && !is_entered_midway(&function[next]) {
                self.open.insert(next, (1, view.handed_to(next)));
            }
        }
    }

    fn enter(&mut self, view: &View, block: Block) -> Option<Copies> {
        let (seen, mut copies) = self.open.remove(&block)?;
        view.renew(&mut copies);
        (seen == self.cfg.predecessors(block).len()).then_some(copies)
    }
}

/// Whether all that `inst` writes holds that value already.
fn is_redundant(view: &View, inst: &InstData, copied: &[Copied]) -> bool {
    let Legality { subtarget, table, .. } = *view.legality;
    let Some(result) = inst.reg(0).and_then(|def| subtarget.physical(def.reg)) else {
        return false;
    };
    let holds = |Copied { to, origins }: &Copied| {
        let has = |reg| origins.iter().any(|origin| origin.reg == reg);
        has(*to) || view.origins(view.name(*to)).iter().any(|held| has(held.reg))
    };
    let units: usize = copied.iter().map(|it| table.units(it.to).len()).sum();
    units == table.units(result).len()
        && copied.iter().all(holds)
        && inst.regs().all(|(_, operand)| !operand.is_implicit())
        && inst.annotations.is_empty()
        && is_full_width(subtarget, result)
}

/// The operands of `inst` that can read an origin instead, each with a copy that is bypassed.
fn forward(view: &View, inst: Inst, data: &InstData) -> impl Iterator<Item = (Maker, Edit)> {
    let uses = data.regs().filter(|(_, it)| it.is_use() && it.reads());
    // Two registers that are each allowed may not be so together.
    let mut so_far = Cow::Borrowed(data);
    uses.filter_map(move |(index, operand)| {
        let old = operand.reg.as_phys()?;
        let copy = view.maker(view.defs(old).next()?).filter(|it| view.copies.contains_key(it))?;
        let allowed = |origin: &Origin| view.legality.may_take(inst, &so_far, index, origin.reg);
        let Origin { reg, renamable, .. } = view.origins(old).into_iter().find(allowed)?;
        so_far.to_mut().operands[index].as_reg_mut()?.reg = Reg::Phys(view.name(reg));
        let renamable = renamable && !view.legality.is_reserved(reg);
        let at = OperandRef { inst, index };
        Some((copy, Edit::Forward { at, reg: view.name(reg), renamable }))
    })
}
