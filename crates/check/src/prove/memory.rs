//! What loads and operations that may trap need beyond their inputs: the same memory, and a right to
//! be there.

use mirlathe_semantics::Meaning;
use rustc_hash::{FxHashMap, FxHashSet};

use super::goal::{Flaw, Goal};
use super::search::Prover;
use crate::alias::Relation;
use crate::product::Node;
use crate::program::{Kind, OpId, Portion};
use crate::terms::{Applied, Atom, AtomId, EffectId};
use crate::verdict::{Doubt, Side};

/// How many loads of the first side are tried as the partner of one that nothing uses.
const MOST_CANDIDATES: usize = 64;

/// How many nodes a load may have moved up.
const MOST_AHEAD: usize = 12;

impl Prover<'_> {
    /// How `access` relates to the version of `effect` on its own side.
    pub(crate) fn relation(
        &self,
        access: &Applied,
        effect: EffectId,
        same_round: bool,
    ) -> Relation {
        let side = self.programs.ops[access.op].site.side;
        let (before, after) = self.trace.effects[effect];
        let own = if side == Side::Before { Some(before) } else { after };
        let own = own
            .and_then(|id| self.trace.terms.applied(id))
            .filter(|own| self.programs.ops[own.op].site.side == side);
        own.map_or(Relation::Unknown, |own| {
            self.aliases.relation(self.programs, &self.trace.terms, [access, own], same_round)
        })
    }

    /// Two loads see the same if no effect that only one of them follows writes what they read.
    pub(super) fn same_memory(&mut self, applied: &[Applied; 2]) -> Result<(), Flaw> {
        let mut times = match [applied[0].time, applied[1].time] {
            [None, _] => return Ok(()),
            [_, None] => {
                return Err(Flaw::Unknown("a load has become invariant or dereferenceable"));
            }
            [Some(before), Some(after)] => [before, after],
        };
        let mut between: FxHashSet<EffectId> = FxHashSet::default();
        while times[0] != times[1] {
            let steps = times.map(|time| match self.trace.terms[time] {
                Atom::After(effect, earlier, count) => Some((count, effect, earlier)),
                _ => None,
            });
            let later = usize::from(steps[1] > steps[0]);
            let (_, effect, earlier) =
                steps[later].ok_or(Flaw::Unknown("a load has moved across a join"))?;
            if !between.remove(&effect) {
                between.insert(effect);
            }
            times[later] = earlier;
            self.budget = self.budget.saturating_sub(1);
        }
        let same_round = applied.iter().all(|applied| !applied.has_moved);
        let relations = between
            .into_iter()
            .map(|effect| (self.relation(&applied[0], effect, same_round), effect));
        match relations.max() {
            None | Some((Relation::Apart, _)) => Ok(()),
            Some((relation, effect)) => Err(Flaw::Order { effect, relation }),
        }
    }

    /// Whether `op` could fault or trap if nothing but its own memory operands vouched for it.
    pub(super) fn needs_partner(&self, op: OpId) -> bool {
        let operation = &self.programs.ops[op];
        matches!(operation.kind, Kind::Function { may_trap, .. } if may_trap || operation.accesses_memory)
    }

    /// An operation of the second side that may fault or trap, on a path where the first does not make it.
    pub(super) fn unguarded(&mut self) -> Result<Option<OpId>, Doubt> {
        let (programs, product) = (self.programs, self.product);
        let mut homes: FxHashMap<OpId, Vec<Node>> = FxHashMap::default();
        let mut risky = Vec::new();
        for node in product.nodes.keys() {
            let [before, after] = &self.trace.applied[node];
            before
                .iter()
                .filter_map(|&id| self.op_of(id))
                .for_each(|op| homes.entry(op).or_default().push(node));
            let may_fault = |op: &OpId| self.needs_partner(*op);
            risky.extend(
                after.iter().filter_map(|&id| Some((node, id, self.op_of(id).filter(may_fault)?))),
            );
        }
        for (node, load, op) in risky {
            let mut pairs: Vec<[AtomId; 2]> =
                self.partners.get(&op).into_iter().flatten().copied().collect();
            pairs.sort_unstable();
            let mut made: FxHashSet<Node> = FxHashSet::default();
            let mut is_justified = false;
            for pair in pairs.into_iter().chain(self.beside(node, load, op)) {
                if !is_justified && self.holds(Goal::Inputs(pair))? {
                    made.extend(
                        self.op_of(pair[0])
                            .and_then(|first| homes.get(&first))
                            .into_iter()
                            .flatten(),
                    );
                    is_justified =
                        !matches!(programs.ops[op].kind, Kind::Function { may_trap: true, .. })
                            || made.iter().any(|&home| self.dominates(home, node))
                            || self.lies_behind_join(node, &made)
                            || self.lies_ahead(node, &made, MOST_AHEAD);
                }
            }
            if !is_justified {
                return Ok(Some(op));
            }
        }
        Ok(None)
    }

    /// An operation of the second side that the processor may lack: nothing on the first side is it, or
    /// can be rewritten into it. The proof does not come across one whose result is not used.
    pub(super) fn unheard_of(&self) -> Option<OpId> {
        let programs = self.programs;
        let (mut known, mut examples) = (FxHashSet::default(), FxHashMap::default());
        for (op, operation) in programs.ops.iter().filter(|(_, it)| it.site.side == Side::Before) {
            known.insert(programs.shape(op).opcode);
            examples.entry(operation.shape).or_insert(op);
        }
        let mut later = programs
            .ops
            .iter()
            .filter(|(_, it)| it.site.side == Side::After && it.portion != Portion::Aside);
        let found = later.find(|&(op, operation)| {
            let is_plain = operation.sum.is_some()
                || operation.portion == Portion::Load
                || operation.inverted.is_some()
                || programs.instruction(op).is_some_and(|it| it.meaning != Meaning::Uninterpreted);
            !is_plain
                && known.insert(programs.shape(op).opcode)
                && examples.values().all(|&first| programs.align([first, op]).is_empty())
        });
        found.map(|(op, _)| op)
    }

    /// Whether `node` follows a join, and each way into that comes from one of `homes`.
    fn lies_behind_join(&self, node: Node, homes: &FxHashSet<Node>) -> bool {
        let [join] = self.product.nodes[node].predecessors[..] else { return false };
        self.product.nodes[join].predecessors.iter().all(|way| homes.contains(way))
    }

    /// Whether every way on from `node` reaches one of `homes` within `steps`.
    fn lies_ahead(&self, node: Node, homes: &FxHashSet<Node>, steps: usize) -> bool {
        let next = &self.product.nodes[node].successors;
        homes.contains(&node)
            || steps > 0
                && (1..=2).contains(&next.len())
                && next.iter().all(|&next| self.lies_ahead(next, homes, steps - 1))
    }

    fn beside(&self, node: Node, load: AtomId, op: OpId) -> Vec<[AtomId; 2]> {
        let ops = &self.programs.ops;
        let is_like =
            |id: &&AtomId| self.op_of(**id).is_some_and(|first| ops[first].shape == ops[op].shape);
        self.trace.applied[node][Side::Before]
            .iter()
            .filter(is_like)
            .take(MOST_CANDIDATES)
            .map(|&first| [first, load])
            .collect()
    }

    pub(crate) fn op_of(&self, applied: AtomId) -> Option<OpId> {
        self.trace.op_of(applied)
    }
}
