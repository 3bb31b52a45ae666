//! Removes what no instruction with an effect depends on.
//!
//! Marking starts from those instructions and follows the graph backwards, so a cycle of
//! definitions that feed only each other is never reached.

use cranelift_entity::{EntitySet, SecondaryMap};
use mirlathe_analysis::rdf::{DataFlowGraph, Def, DefSite, UseSite};
use mirlathe_analysis::registers::statements;
use mirlathe_ir::{Function, Inst, InstFlags, OperandRef};
use mirlathe_semantics::{Control, Effects, Instruction, Machine, PostIncrement, Synchronization};
use mirlathe_targets::Properties;

use super::edit::Edit;

/// The edits that remove dead code, and correct the debug values that would see its absence.
pub(super) fn find(function: &Function, machine: &Machine, graph: &DataFlowGraph) -> Vec<Edit> {
    let all = || function.layout().blocks().flat_map(|block| statements(function, block));
    let code = || all().filter(|&inst| !function[inst].is_debug());
    let marks = Marks::from_roots(graph, code().filter(|&inst| must_stay(function, graph, inst)));
    let (mut edits, mut vanished) = (Vec::new(), Vec::new());
    for inst in code() {
        if !marks.statements.contains(inst) {
            vanished.extend(graph.defs(inst));
            edits.push(Edit::RemoveDead(inst));
        } else if let Some((access, base)) = post_increment(function, machine, graph, inst)
            && !base.iter().any(|&def| marks.defs.contains(def))
        {
            vanished.extend(base);
            edits.push(Edit::DropIncrement(inst, Box::new(access.plain)));
        }
    }
    edits.extend(orphaned_debug_operands(graph, vanished).into_iter().map(Edit::ForgetLocation));
    edits
}

struct Marks {
    statements: EntitySet<Inst>,
    defs: EntitySet<Def>,
}

impl Marks {
    fn from_roots(graph: &DataFlowGraph, roots: impl Iterator<Item = Inst>) -> Marks {
        let mut marks = Marks { statements: EntitySet::new(), defs: EntitySet::new() };
        let mut pending = Vec::new();
        roots.for_each(|root| marks.need(graph, root, &mut pending));
        while let Some(def) = pending.pop() {
            if marks.defs.insert(def) {
                pending.extend(graph.inputs(def).iter().map(|&input| graph.reaching_def(input)));
                if let DefSite::Statement(inst, _) = graph.def_site(def) {
                    marks.need(graph, inst, &mut pending);
                }
            }
        }
        marks
    }

    fn need(&mut self, graph: &DataFlowGraph, inst: Inst, pending: &mut Vec<Def>) {
        if self.statements.insert(inst) {
            let reads = graph.uses(inst).filter(|&used| {
                !matches!(graph.use_site(used), UseSite::Debug(_) | UseSite::Input(_))
            });
            pending.extend(reads.map(|used| graph.reaching_def(used)));
        }
    }
}

/// Whether `inst` belongs to a bundle or the frame code, or something outside refers to it.
pub(super) fn is_fixed(function: &Function, inst: Inst) -> bool {
    let data = &function[inst];
    function.in_bundle(inst)
        || data.flags.intersects(InstFlags::FRAME_SETUP | InstFlags::FRAME_DESTROY)
        || data.other_flags.is_some()
        || data.annotations.iter().any(|annotation| annotation.key != "debug-instr-number")
}

/// Whether `inst` does more than define registers that are not reserved.
fn must_stay(function: &Function, graph: &DataFlowGraph, inst: Inst) -> bool {
    let data = &function[inst];
    let mut defs = data.regs().filter(|(_, operand)| operand.is_def()).peekable();
    is_fixed(function, inst)
        || defs.peek().is_none()
        || defs.any(|(_, def)| def.reg.as_phys().is_none_or(|name| graph.lanes().is_reserved(name)))
        || graph.instructions()[inst].as_ref().is_none_or(has_effects)
}

/// An instruction that may trap is undefined where it does, and so may go.
fn has_effects(Instruction { opcode, footprint, .. }: &Instruction) -> bool {
    let harmless = Effects::MAY_TRAP | Effects::READS_FP_ENVIRONMENT | Effects::NO_CODE;
    let access = footprint.access.as_ref();
    !harmless.contains(footprint.effects)
        || footprint.control != Control::Continues
        || opcode.is(Properties::TERMINATOR)
        || access.is_some_and(|it| it.stores || it.synchronization != Synchronization::Plain)
}

/// `inst` as a post-increment access that has a plain form, and the definitions of its new base.
fn post_increment(
    function: &Function,
    machine: &Machine,
    graph: &DataFlowGraph,
    inst: Inst,
) -> Option<(PostIncrement, Vec<Def>)> {
    let data = &function[inst];
    let mut access = *graph.instructions()[inst].as_ref()?.rewrites.post_increment.clone()?;
    let plain = machine.decode(function, &access.plain)?;
    machine.violations(function, &access.plain, &plain).is_empty().then_some(())?;
    let base = data.reg(access.base)?.reg.as_phys()?;
    if is_fixed(function, inst) || graph.lanes().is_reserved(base) {
        return None;
    }
    // Debug references count operands, whose numbers change.
    access.plain.annotations.clear();
    let lanes = graph.lanes().written(base);
    Some((access, graph.defs(inst).filter(|&def| lanes.contains(&graph.lane(def))).collect()))
}

/// The debug operands that may have seen one of the `vanished` definitions.
fn orphaned_debug_operands(graph: &DataFlowGraph, mut vanished: Vec<Def>) -> Vec<OperandRef> {
    let (mut seen, mut orphans) = (SecondaryMap::<Def, bool>::new(), Vec::new());
    while let Some(def) = vanished.pop() {
        if std::mem::replace(&mut seen[def], true) {
            continue;
        }
        for &used in graph.reached_uses(def) {
            match graph.use_site(used) {
                UseSite::Input(next) => vanished.push(next),
                UseSite::Debug(operand) => orphans.push(operand),
                _ => {}
            }
        }
    }
    orphans.sort();
    orphans.dedup();
    orphans
}
