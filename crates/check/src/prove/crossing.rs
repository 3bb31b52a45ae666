//! Takes a goal back across a join: it holds there if it holds at the end of each way in, with each
//! cell's atom replaced by what the cell holds there.

use mirlathe_semantics::Logic;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::goal::{Care, Goal, Via, Way};
use super::search::Prover;
use crate::alias::Relation;
use crate::guard::Guard;
use crate::product::Node;
use crate::program::{CELL_BITS, Kind, Output};
use crate::run::End;
use crate::terms::{Applied, Atom, AtomId, Piece, Value};
use crate::verdict::Side;

/// The most atoms of a term that is taken across a join. Only code that has moved needs any.
const MOST_ATOMS: usize = 200;

/// A goal goes straight to the last write of its cells if that lies behind so many dominators, and the cells
/// have no more than so many writers.
const LEAST_LEAP: usize = 64;
const MOST_WRITERS: usize = 8;

/// Why a term cannot be taken across.
type Stuck = &'static str;

struct Crossing {
    end: End,
    done: FxHashMap<AtomId, Value>,
    allowance: usize,
}

impl Prover<'_> {
    fn ends(&self, node: Node) -> Vec<(Node, End)> {
        let predecessors = self.product.nodes[node]
            .predecessors
            .iter()
            .filter(|&&from| !(self.is_first_pass && self.dominates(node, from)));
        predecessors.filter_map(|&from| Some((from, self.trace.ends[from]?))).collect()
    }

    /// The node at whose end `pieces` last got their values on each way to the join `node`. There is one if all
    /// that write them dominate it, as in SSA form. So a value that lives across many joins costs no more.
    pub(super) fn last_writer(&self, node: Node, pieces: [Piece; 2]) -> Option<Node> {
        (self.product.nodes.len() > LEAST_LEAP && self.programs.active.is_none()).then_some(())?;
        let mut all = SmallVec::<[Node; 2]>::new();
        for piece in pieces {
            match self.trace.terms[piece.atom] {
                Atom::In(own, side, cell) if own == node => all.extend_from_slice(
                    Some(self.trace.cells.writers((side, cell)))
                        .filter(|it| it.len() <= MOST_WRITERS)?,
                ),
                Atom::Entry(_) | Atom::Const(..) => {}
                _ => return None,
            }
        }
        all.iter().all(|&it| self.dominates(it, node)).then_some(())?;
        all.into_iter()
            .max_by_key(|&it| self.depth(it))
            .filter(|&it| self.depth(it) + LEAST_LEAP < self.depth(node))
    }

    pub(super) fn cross(&mut self, node: Node, pieces: [Piece; 2], care: Care) -> Way {
        let care =
            if let Care::Lanes(guard) = care { Care::Lanes(self.at_join(guard)) } else { care };
        let mut way = Way::default();
        let leap = self
            .last_writer(node, pieces)
            .and_then(|from| Some(vec![(from, self.trace.ends[from]?)]));
        for (from, end) in leap.unwrap_or_else(|| self.ends(node)) {
            let mut crossing = Crossing { end, done: FxHashMap::default(), allowance: MOST_ATOMS };
            let values = match pieces.map(|piece| self.value_before(&mut crossing, &piece.into())) {
                [Ok(before), Ok(after)] => [before, after],
                // Nothing is asked of the second side where the first has no value.
                [Ok(before), Err(_)]
                    if before.pieces().iter().all(|&piece| self.is_obvious([piece, pieces[1]])) =>
                {
                    continue;
                }
                [Err(reason), _] | [_, Err(reason)] => return Way::unknown(reason),
            };
            let care = match care {
                Care::Lanes(guard) if guard != Guard::ALWAYS => {
                    Care::Lanes(self.guard_before(end, guard))
                }
                care => care,
            };
            way.add(self.same(values.each_ref(), care), Via::Edge(from));
        }
        way
    }

    /// What `guard` says about the cells at the join.
    fn at_join(&mut self, guard: Guard) -> Guard {
        let terms = &self.trace.terms;
        self.trace.guards.project(guard, |mask| {
            mask.pieces()
                .iter()
                .all(|piece| matches!(terms[piece.atom], Atom::In(..) | Atom::Entry(_)))
        })
    }

    fn guard_before(&mut self, end: End, guard: Guard) -> Guard {
        let mut crossing = Crossing { end, done: FxHashMap::default(), allowance: usize::MAX };
        let bits = self.trace.guards.support(guard).into_iter().filter_map(|mask| {
            let earlier = self.value_before(&mut crossing, &mask).ok()?;
            Some((mask, self.trace.guards.bit(&self.trace.terms, &earlier)))
        });
        let bits: Vec<_> = bits.collect();
        let guard = self.trace.guards.substitute(guard, &bits);
        self.trace.guards.combine(Logic::And, guard, end.facts)
    }

    /// The results of compares on the two sides are different variables. Each of the second side's is
    /// replaced by one of the first's, which is a goal of its own. The rest goes across the join.
    pub(super) fn never(&mut self, guard: Guard) -> Option<Way> {
        let mut way = Way::default();
        let results = |side: Side| -> Vec<_> {
            let masks = self.trace.guards.support(guard).into_iter().filter_map(|mask| {
                let [Piece { atom, .. }] = *mask.pieces() else { return None };
                let Atom::Out(applied, _) = self.trace.terms[atom] else { return None };
                Some((mask, self.trace.terms.applied(applied)?.op))
            });
            masks.filter(|&(_, op)| self.programs.ops[op].site.side == side).collect()
        };
        let (mut unused, later) = (results(Side::Before), results(Side::After));
        let mut bits = Vec::new();
        for (mask, op) in later {
            let fits = |(_, first): &(_, _)| {
                self.programs.align([*first, op]).first().is_some_and(|way| way.flaws.is_empty())
            };
            if let Some((first, _)) = unused.iter().position(fits).map(|at| unused.remove(at)) {
                let goals = self.same_bit([&first, &mask]);
                way.add(goals, Via::Part);
                bits.push((mask, self.trace.guards.variable(&first)));
            }
        }
        let guard = self.trace.guards.substitute(guard, &bits);
        let guard = self.at_join(guard);
        if guard == Guard::NEVER {
            return Some(way);
        }
        let masks = self.trace.guards.support(guard);
        let mut atoms =
            masks.iter().flat_map(Value::pieces).map(|piece| &self.trace.terms[piece.atom]);
        let node = atoms
            .find_map(|atom| if let Atom::In(node, ..) = *atom { Some(node) } else { None })?;
        for (from, end) in self.ends(node) {
            let earlier = self.guard_before(end, guard);
            way.add((earlier != Guard::NEVER).then_some(Goal::Never(earlier)), Via::Edge(from));
        }
        Some(way)
    }

    /// The variable of a compare is its condition alone, which matters only where both ran. So a
    /// compare may have moved to where fewer lanes are active.
    fn same_bit(&mut self, masks: [&Value; 2]) -> SmallVec<[Goal; 2]> {
        let compares = masks.map(|mask| {
            let [Piece { atom, offset: 0, .. }] = *mask.pieces() else { return None };
            let Atom::Out(id, Output::Nth(0)) = self.trace.terms[atom] else { return None };
            let applied = self
                .trace
                .terms
                .applied(id)
                .filter(|applied| self.programs.ops[applied.op].is_compare())?;
            Some((id, applied.active.clone()?))
        });
        let [Some((before, first)), Some((after, second))] = compares else {
            return self.same(masks, Care::ALL);
        };
        let [first, second] =
            [first, second].map(|mask| self.trace.guards.bit(&self.trace.terms, &mask));
        smallvec![Goal::Condition(
            [before, after],
            self.trace.guards.combine(Logic::And, first, second)
        )]
    }

    fn value_before(&mut self, crossing: &mut Crossing, value: &Value) -> Result<Value, Stuck> {
        let mut result = Value::default();
        for piece in value.pieces() {
            result.push_slice(&self.atom_before(crossing, piece.atom)?, piece.offset, piece.width);
        }
        Ok(result)
    }

    fn atom_before(&mut self, crossing: &mut Crossing, id: AtomId) -> Result<Value, Stuck> {
        let atom = match self.trace.terms[id] {
            Atom::In(_, side, cell) => {
                return Ok(self.trace.cell_at(self.programs, crossing.end, side, cell));
            }
            Atom::Result(..) | Atom::Landed(..) => {
                return Err("a value is made anew on one side only");
            }
            Atom::Out(..) | Atom::Logic(..) | Atom::Merge(..) => self.trace.terms[id].clone(),
            _ => return Ok(Piece { atom: id, offset: 0, width: CELL_BITS }.into()),
        };
        if let Some(known) = crossing.done.get(&id) {
            return Ok(known.clone());
        }
        crossing.allowance =
            crossing.allowance.checked_sub(1).ok_or("too much code has moved across a join")?;
        self.budget = self.budget.saturating_sub(1);
        let mut each = |values: &mut [Value]| {
            values.iter_mut().try_for_each(|value| {
                self.value_before(crossing, value).map(|earlier| *value = earlier)
            })
        };
        let atom = match atom {
            Atom::Logic(site, logic, mut inputs) => {
                each(&mut *inputs).map(|()| Atom::Logic(site, logic, inputs))?
            }
            Atom::Merge(site, mut parts) => each(&mut *parts).map(|()| Atom::Merge(site, parts))?,
            Atom::Out(applied, output) => {
                Atom::Out(self.applied_before(crossing, applied, output)?, output)
            }
            atom => atom,
        };
        let value = self.trace.terms.value(atom, CELL_BITS);
        crossing.done.insert(id, value.clone());
        Ok(value)
    }

    /// A load goes back past the effects since the join, none of which may write what it reads.
    fn applied_before(
        &mut self,
        crossing: &mut Crossing,
        id: AtomId,
        output: Output,
    ) -> Result<AtomId, Stuck> {
        let mut applied: Applied =
            self.trace.terms.applied(id).ok_or("a term is malformed")?.clone();
        let mut time = applied.time;
        while let Some(&Atom::After(effect, earlier, _)) = time.map(|time| &self.trace.terms[time])
        {
            self.budget = self.budget.saturating_sub(1);
            if self.relation(&applied, effect, false) != Relation::Apart {
                return Err(
                    "this has moved past something that may write what it reads, or may not return",
                );
            }
            time = Some(earlier);
        }
        (applied.time, applied.has_moved) = (time.map(|_| crossing.end.time), true);
        // The mask's term would grow with each turn of a loop, and so reach no fixed point.
        let operation = &self.programs.ops[applied.op];
        if operation.kind == Kind::PURE && operation.ignores_mask(output) {
            applied.active = applied.active.map(|_| Box::default());
        }
        for value in applied.inputs.iter_mut().chain(applied.active.as_deref_mut()) {
            *value = self.value_before(crossing, value)?;
        }
        Ok(self.trace.terms.add(Atom::Applied(applied)))
    }
}
