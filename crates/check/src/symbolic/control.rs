//! Blocks, branches and edges.

use mirlathe_ir::{Block, BlockAttribute, BlockData};
use mirlathe_semantics::values::{Exit, Label, Op, Role, Statement};
use mirlathe_solver::{Context, Effort, Kind, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::events::{Key, Meeting};
use super::plan::{Needs, boundary, is_unreachable};
use super::state::State;
use super::step::Computed;
use super::value::Value;
use super::walk::{Walk, Walked};

/// How many of the first side's conditions are tried for one of the second's.
const MOST_CANDIDATES: usize = 12;

/// The conditions that the first side tests.
#[derive(Default)]
pub(super) struct Tests {
    all: FxHashSet<Term>,
    on_path: FxHashMap<Term, Vec<Term>>,
    /// The paths to the blocks that come from each block of the IR, and to all.
    by_name: FxHashMap<mirlathe_ir::Symbol, Vec<Term>>,
    paths: FxHashSet<Term>,
}

/// The block of the IR that a block comes from.
pub(super) fn ir_name(data: &BlockData) -> Option<mirlathe_ir::Symbol> {
    let unnamed = |it: &BlockAttribute| {
        if let BlockAttribute::IrBlock(name) = it { Some(name.0) } else { None }
    };
    data.name.or_else(|| data.attributes.iter().find_map(unnamed))
}

impl Walk<'_> {
    /// The condition `value`, as the first side has it if it does.
    pub(super) fn test(&mut self, path: Term, value: Value, is_decisive: bool) -> Term {
        self.rely_on(path, value, is_decisive);
        let (own, tests) = (value.term, &mut self.reference.tests);
        if own <= Term::TRUE || tests.all.contains(&own) && self.side == crate::Side::After {
            return own;
        }
        let inverse = self.values.graph().not(own);
        if self.side == crate::Side::Before {
            tests.all.extend([own, inverse]);
            tests.on_path.entry(path).or_default().push(own);
            [own, inverse].into_iter().for_each(|it| self.values.solver.offer(it));
            return own;
        }
        let near = tests.on_path.get(&path).cloned().unwrap_or_default();
        let mut candidates =
            Vec::from_iter(near.into_iter().flat_map(|it| [it, self.values.graph().not(it)]));
        // What is made of the first side's atoms alone is no other way to write one of its conditions.
        let is_new = self.values.graph().atoms(own).last().is_some_and(|&it| it >= self.horizon);
        let alike =
            Vec::from_iter(candidates.extract_if(.., |it| self.values.solver.look_equal(*it, own)));
        let same = alike
            .iter()
            .take(MOST_CANDIDATES)
            .find(|&&it| self.values.solver.prove_equal(Context::NONE, it, own, Effort::Quick));
        let found = same.copied().or_else(|| {
            let mut all = alike
                .into_iter()
                .chain(candidates)
                .take(MOST_CANDIDATES)
                .filter(|_| is_new && is_decisive);
            all.find(|&it| {
                self.in_context(path, |values, context| {
                    values.solver.prove_equal(context, it, own, Effort::Quick)
                })
            })
        });
        found.unwrap_or_else(|| self.values.solver.sweep(own))
    }

    /// Gives the second side the first's condition for reaching the same block of the IR.
    pub(super) fn share_path(&mut self, block: Block, state: &mut State) {
        let (name, tests) = (ir_name(&self.listing().function()[block]), &mut self.reference.tests);
        if self.side == crate::Side::Before {
            tests.paths.insert(state.path);
            name.into_iter()
                .for_each(|name| tests.by_name.entry(name).or_default().push(state.path));
        } else if !tests.paths.contains(&state.path) {
            let (own, others) = (
                state.path,
                name.and_then(|it| tests.by_name.get(&it)).cloned().unwrap_or_default(),
            );
            let is_same = |&other: &Term| {
                let either = self.values.graph().or(own, other);
                self.in_context(either, |values, context| {
                    values.solver.prove_equal(
                        Context { path: Term::TRUE, ..context },
                        other,
                        own,
                        Effort::Full,
                    )
                })
            };
            state.path = others.into_iter().take(2).find(is_same).unwrap_or(own);
        }
    }

    pub(super) fn block(&mut self, block: Block, mut state: State) -> Walked {
        let listed = &self.listing().blocks[block];
        if is_unreachable(self.listing(), block) && self.is_first() {
            self.exclude(Term::TRUE, state.path, "");
            return Ok(());
        }
        state.branches += u32::from(listed.successors.len() > 1);
        self.attributes(block, &mut state)?;
        self.forget_at_top(block, &mut state);
        for (statement, needs) in listed.statements.iter().zip(&self.plan().needs[block]) {
            if state.path == Term::FALSE {
                return Ok(());
            }
            self.inst = Some(statement.inst);
            self.statement(block, &mut state, statement, needs)?;
            self.forget_behind(statement, &mut state);
        }
        let has_ended = listed
            .statements
            .iter()
            .rev()
            .find(|it| !matches!(it.role, Role::ClosesFrame | Role::Unwind));
        match listed.next {
            _ if state.path == Term::FALSE => Ok(()),
            Some(next) => self.edge(block, next, state),
            None if has_ended.and_then(boundary).is_some_and(|it| it.touches_memory) => Ok(()),
            None if is_unreachable(self.listing(), block) => Ok(()),
            None => self.meet(&mut state, Meeting::new(Key::End).with_memory()).map(drop),
        }
    }

    /// An attribute that changes what is emitted for the block must be met on the same paths.
    fn attributes(&mut self, block: Block, state: &mut State) -> Walked {
        let mut stated = 0;
        for &attribute in &self.listing().function()[block].attributes {
            match attribute {
                // These only name it or pad it. The last two show in where the code goes.
                BlockAttribute::IrBlock(_) | BlockAttribute::Align(_) => {}
                BlockAttribute::IrAddressTaken(_) | BlockAttribute::MachineAddressTaken => {}
                BlockAttribute::CallFrameSize(bytes) => stated = bytes,
                other => {
                    _ = self.meet(state, Meeting::new(Key::Attribute(format!("{other:?}"))))?
                }
            }
        }
        let alignment = self.listing().convention().stack_alignment;
        let open = state.call_frame.unwrap_or(0).next_multiple_of(alignment);
        match self.is_first()
            || self.pair.frames.is_laid_out[self.side]
            || stated.next_multiple_of(alignment) == open
        {
            true => Ok(()),
            false => {
                self.doubt("the block's `call-frame-size` is not that of the frame that is open")
            }
        }
    }

    fn statement(
        &mut self,
        block: Block,
        state: &mut State,
        statement: &Statement,
        needs: &Needs,
    ) -> Walked {
        self.annotations(state, statement)?;
        self.check_idle_lanes(state, statement)?;
        match &statement.role {
            Role::Opaque(boundary) => return self.opaque(state, statement, boundary, needs),
            Role::Unwind => self.directive(state, statement)?,
            &Role::Lifetime(object, begins) => self.lifetime(state, object, begins)?,
            &Role::OpensFrame(bytes) if state.call_frame.replace(bytes).is_some() => {
                return self.doubt("a call frame is open already");
            }
            Role::ClosesFrame if state.call_frame.take().is_none() => {
                return self.doubt("no call frame is open");
            }
            _ => {}
        }
        let computed = self.transfer(state, &statement.transfer, needs, Some(statement))?;
        if !statement.transfer.exits.is_empty() {
            self.share_memory(state);
        }
        if self.switch(block, state, statement, &computed)? {
            return Ok(());
        }
        for &(when, exit) in &statement.transfer.exits {
            let when = self.test(state.path, computed[when], true);
            let Some(mut taken) = self.fork(state, when) else { continue };
            match exit {
                Exit::Jump(to) => self.edge(block, to, taken)?,
                Exit::JumpTo(to) => self.jump_to(block, taken, computed[to])?,
                Exit::Call(to) => {
                    self.call(block, &mut taken, statement, computed[to])?;
                    let both = [std::mem::replace(state, taken.clone()), taken];
                    *state = self
                        .join(both.into_iter().filter(|it| it.path != Term::FALSE).collect())?
                        .unwrap_or_else(|| state.clone());
                }
                Exit::TailCall(to) => self.tail_call(taken, statement, computed[to])?,
                Exit::Return(to) => self.leave(taken, statement, to.map(|it| computed[it]))?,
                Exit::End => _ = self.meet(&mut taken, Meeting::new(Key::End).with_memory())?,
            }
        }
        Ok(())
    }

    /// Takes the paths on which `when` is set out of `state`.
    pub(super) fn fork(&mut self, state: &mut State, when: Term) -> Option<State> {
        let graph = self.values.graph();
        let (path, rest) = (graph.and(state.path, when), graph.and_not(state.path, when));
        if path == Term::FALSE {
            return None;
        }
        let locations = if rest == Term::FALSE {
            std::mem::take(&mut state.locations)
        } else {
            state.locations.clone()
        };
        state.path = rest;
        let mut taken = State { path, locations, ..*state };
        // What was computed under the same condition has made its choice. At a cut that would look like a change.
        let inverse = graph.not(when);
        for (side, is_set) in [(&mut taken, true), (state, false)]
            .into_iter()
            .filter(|_| when != Term::TRUE && self.regions.is_none())
        {
            side.locations.values_mut().for_each(|it| {
                it.term = graph.arm(graph.arm(it.term, when, is_set), inverse, !is_set)
            });
        }
        Some(taken)
    }

    pub(super) fn edge(&mut self, from: Block, to: Block, mut state: State) -> Walked {
        let successors = &self.listing().blocks[from].successors;
        let Ok(nth) = successors.binary_search_by_key(&to, |it| it.0) else {
            return self.doubt("this leads to a block that is not among the successors");
        };
        if let Some(phis) = &successors[nth].1 {
            let needs =
                Needs { terms: phis.is_needed.clone(), writes: vec![true; phis.writes.len()] };
            self.transfer(&mut state, phis, &needs, None)?;
        }
        self.prune(&mut state, to);
        self.incoming[to].push(state);
        Ok(())
    }

    /// A generic jump through a table compares its index with each number.
    fn switch(
        &mut self,
        block: Block,
        state: &mut State,
        statement: &Statement,
        computed: &Computed,
    ) -> Walked<bool> {
        let (terms, exits) = (&statement.transfer.terms, &statement.transfer.exits);
        let is_table = statement.transfer.actions.iter().any(|it| {
            it.1 == mirlathe_semantics::values::Action::Trap(
                mirlathe_semantics::values::Trap::JumpTableIndex,
            )
        });
        let Some(first) =
            exits.first().map(|it| terms.node(it.0)).filter(|it| is_table && it.op == Op::Eq)
        else {
            return Ok(false);
        };
        let targets = Vec::from_iter(
            exits.iter().filter_map(|it| if let Exit::Jump(to) = it.1 { Some(to) } else { None }),
        );
        self.dispatch(block, state, computed[first.args()[0]].term, &targets).map(|()| true)
    }

    /// Goes to the entry of `targets` at `index`, which is known to lie among them. Its bits decide, so that
    /// the conditions exclude each other as diagrams.
    fn dispatch(
        &mut self,
        block: Block,
        state: &mut State,
        index: Term,
        targets: &[Block],
    ) -> Walked {
        let (graph, count) = (self.values.graph(), targets.len().next_power_of_two());
        let bits = Vec::from_iter(
            (0..count.ilog2().min(graph.bits(index))).map(|low| graph.extract(index, low, 1)),
        );
        let mut cases: Vec<(Block, Term)> = Vec::new();
        for (nth, &to) in targets
            .iter()
            .chain(targets.last().into_iter().cycle())
            .enumerate()
            .take(1 << bits.len())
        {
            let case = bits.iter().enumerate().fold(Term::TRUE, |case, (low, &bit)| {
                if nth >> low & 1 != 0 { graph.and(case, bit) } else { graph.and_not(case, bit) }
            });
            match cases.iter_mut().find(|it| it.0 == to) {
                Some(known) => known.1 = graph.or(known.1, case),
                None => cases.push((to, case)),
            }
        }
        cases.into_iter().try_for_each(|(to, case)| {
            self.fork(state, case).map_or(Ok(()), |taken| self.edge(block, to, taken))
        })
    }

    fn jump_to(&mut self, block: Block, mut state: State, target: Value) -> Walked {
        self.rely_on(state.path, target, true);
        let (function, bits) = (self.listing().function(), self.pointer_bits());
        let is_relative = self.listing().lifter.jump_table_entry().is_some_and(|it| it.1);
        let mut near = vec![target.term];
        for _ in 0..2 {
            let graph = &self.values.solver.graph;
            near.extend(
                near.clone()
                    .into_iter()
                    .filter(|&it| matches!(graph.kind(it), Kind::Sum | Kind::Row))
                    .flat_map(|it| graph.args(it)),
            );
        }
        for (entry, (start, table, index)) in Vec::from_iter(
            near.iter().filter_map(|it| Some((*it, *self.addresses.entries.get(it)?))),
        ) {
            let graph = self.values.graph();
            let (signed, unsigned) =
                (graph.sign_extend(entry, bits), graph.zero_extend(entry, bits));
            let is_right = match is_relative {
                true => graph.add(start, signed) == target.term,
                false => [signed, unsigned].contains(&target.term),
            };
            if is_right {
                return self.dispatch(block, &mut state, index, &function[table].blocks);
            }
        }
        let successors = self.listing().blocks[block].successors.iter().map(|it| it.0);
        let mut labelled = Vec::from_iter(
            successors.filter_map(|to| Some((self.listing().ir_label(to)?.0.as_str(), to))),
        );
        labelled.sort_unstable();
        if labelled.is_empty() {
            return self.doubt("it is not known where this jump leads");
        }
        for (_, to) in labelled {
            let label = self.label(Label::Block(to))?.term;
            let is_label = self.values.graph().equal(target.term, label);
            self.fork(&mut state, is_label).map_or(Ok(()), |taken| self.edge(block, to, taken))?;
        }
        self.exclude(Term::TRUE, state.path, "this may jump to none of its successors");
        Ok(())
    }
}
