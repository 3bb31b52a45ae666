//! Carries out one transfer.

use mirlathe_ir::InstFlags;
use mirlathe_semantics::values::{self, Action, Input, Label, Op, Statement, Transfer, Trap, mask};
use mirlathe_solver::Term;
use smallvec::SmallVec;

use super::accesses::{Access, Accessed};
use super::obligations::Claim;
use super::plan::Needs;
use super::state::{Location, State};
use super::value::{Flaw, FlawKind, Value};
use super::walk::{Walk, Walked};
use super::waves::mask_of_own_bit;

/// The values of a transfer's terms.
pub(super) struct Computed(Vec<Value>);

impl std::ops::Index<values::Term> for Computed {
    type Output = Value;

    fn index(&self, term: values::Term) -> &Value {
        &self.0[term.index()]
    }
}

/// Whether the linker computes `term`.
fn is_relocated(transfer: &Transfer, term: values::Term, depth: u32) -> bool {
    let node = transfer.terms.node(term);
    match node.op {
        Op::Address(label) => !matches!(label, Label::Stack(_)),
        Op::Add | Op::Sub | Op::Extract(0) | Op::SExt if depth > 0 => {
            node.args().iter().all(|&it| {
                transfer.terms.as_constant(it).is_some() || is_relocated(transfer, it, depth - 1)
            })
        }
        _ => false,
    }
}

impl Walk<'_> {
    /// Does all of `transfer` but for its exits. `statement` is `None` for the PHIs of an edge.
    pub(super) fn transfer(
        &mut self,
        state: &mut State,
        transfer: &Transfer,
        needs: &Needs,
        statement: Option<&Statement>,
    ) -> Walked<Computed> {
        let mut computed = Computed(vec![Term::FALSE.into(); needs.terms.len()]);
        for &field in statement.iter().flat_map(|it| &it.forgotten) {
            let nothing = self.values.undefined(field.bits);
            state.set_field(&mut self.values, field, nothing);
        }
        let stack_pointer = self.stack_pointer(state);
        let access = |action: usize| {
            let inst = transfer.actors[action];
            let order =
                statement.and_then(|it| it.ordered.iter().find(|it| it.0 == inst)).map(|it| it.1);
            Access { inst, order, stack_pointer }
        };
        let active = transfer.active.filter(|it| needs.terms[it.index()]);
        let care = active.map(|_| {
            let bit = self.is_active(state);
            self.values.graph().and(state.path, bit)
        });
        let (mut accessed, mut done) = (Accessed::new(), 0);
        for term in transfer.terms.all().filter(|it| needs.terms[it.index()]) {
            let node = transfer.terms.node(term);
            let mut args =
                SmallVec::<[Value; 3]>::from_iter(node.args().iter().map(|&it| computed[it]));
            computed.0[term.index()] = match node.op {
                Op::Const(number) => self.values.graph().constant(node.bits, number).into(),
                Op::Word(word) => {
                    let steady = self.steady.get(&word).copied();
                    let value = steady.unwrap_or_else(|| {
                        state.get(&mut self.values, Location::Word(word), node.bits)
                    });
                    let care = care.filter(|_| self.listing().lifter.is_per_lane(word.storage));
                    care.map_or(value, |it| self.where_active(it, value))
                }
                Op::Address(label) => self.label(label)?,
                Op::Undefined(_) => self.values.undefined(node.bits),
                Op::Poison => self.values.lacking(FlawKind::Poison, node.bits),
                Op::Input(Input::Lane) => self.lane(node.bits).into(),
                Op::Input(_) => return self.doubt("this depends on how the wave was started"),
                Op::Ballot | Op::InLane => self.across_lanes(state.path, node.op, node.bits, &args),
                Op::Extract(0) if let Some(mask) = mask_of_own_bit(transfer, term) => {
                    self.own_bit(computed[mask])
                }
                // The inactive lanes keep all that they had.
                Op::Select
                    if Some(node.args()[0]) == active
                        && let Op::Word(word) = transfer.terms.node(node.args()[2]).op =>
                {
                    args[2] = state.get(&mut self.values, Location::Word(word), node.bits);
                    self.rely_on(state.path, args[0], false);
                    self.values.make(node.op, node.bits, &args)
                }
                Op::Load => {
                    let Some(action) =
                        transfer.actions.iter().position(|it| it.1 == Action::Load(term))
                    else {
                        return self.doubt("this load is not listed");
                    };
                    while done < action && transfer.late_loads.contains(&term) {
                        self.act(
                            state,
                            access(done),
                            transfer.actions[done],
                            &computed,
                            &mut accessed,
                        )?;
                        done += 1;
                    }
                    let guard = self.test(state.path, args[1], true);
                    self.load(state, access(action), guard, args[0], node.bits, &mut accessed)?
                }
                // The linker sees to it that an address fits its field.
                Op::ZExt | Op::SExt
                    if let field = transfer.terms.node(node.args()[0])
                        && (field.op, field.bits) == (Op::Extract(0), 32)
                        && transfer.terms.bits(field.args()[0]) == node.bits
                        && !self.wave.is_one()
                        && is_relocated(transfer, field.args()[0], 6) =>
                {
                    computed[field.args()[0]]
                }
                Op::Select if transfer.terms.node(node.args()[1]).op != Op::Poison => {
                    args[0].term = self.test(state.path, args[0], false);
                    self.values.make(node.op, node.bits, &args)
                }
                // No address in the frame is near the end of the numbers.
                Op::Select if self.is_in_frame(args[2]) => args[2],
                op => self.values.make(op, node.bits, &args),
            };
        }
        let moved =
            transfer.writes.iter().find(|it| it.0 == self.stack_word).map(|it| computed[it.1].term);
        for nth in done..transfer.actions.len() {
            let access = Access {
                stack_pointer: moved.map_or(stack_pointer, |it| self.lower(stack_pointer, it)),
                ..access(nth)
            };
            self.act(state, access, transfer.actions[nth], &computed, &mut accessed)?;
        }
        self.check_claims(&accessed)?;
        let mut promises = self.promises(transfer, &computed);
        if let Some(active) = active.map(|it| computed[it].term) {
            promises.iter_mut().for_each(|it| it.when = self.values.graph().and(it.when, active));
        }
        for (&(word, term), _) in transfer.writes.iter().zip(&needs.writes).filter(|it| *it.1) {
            let mut value = self.share(computed[term]);
            if !promises.is_empty() && self.values.bits(value) > 1 && !self.is_in_frame(value) {
                value = self.values.with_flaws(
                    value.term,
                    [&self.values.flaws(value)[..], &promises].concat().into(),
                );
            }
            match self.plan().steady.contains(&word) {
                true => self.steady.insert(word, value),
                false => state.locations.insert(Location::Word(word), value),
            };
        }
        if moved.is_some() {
            self.move_stack_pointer(state, stack_pointer)?;
        }
        Ok(computed)
    }

    fn act(
        &mut self,
        state: &mut State,
        access: Access,
        (when, action): (values::Term, Action),
        computed: &Computed,
        accessed: &mut Accessed,
    ) -> Walked {
        let when = computed[when];
        match action {
            Action::Load(_) => {}
            Action::Store { address, value } => {
                let (guard, value) =
                    (self.test(state.path, when, true), self.share(computed[value]));
                self.store(state, access, guard, computed[address], value, accessed)?
            }
            Action::Move { to, from, bytes, step } => {
                let (operands, opcode) = (
                    [to, from, bytes].map(|it| computed[it]),
                    self.listing().function()[access.inst].opcode,
                );
                if opcode == "G_MEMCPY" || opcode == "G_MEMCPY_INLINE" {
                    self.exclude_overlap(state.path, access.inst, operands)?;
                }
                self.copy(state, access, operands, step)?
            }
            Action::Fill { to, value, count } => {
                self.fill(state, access, [to, value, count].map(|it| computed[it]))?
            }
            Action::Trap(Trap::Misaligned) => self.require_aligned(state.path, when.term, accessed),
            Action::Trap(Trap::Division | Trap::JumpTableIndex | Trap::Assertion) => {
                self.rely_on(state.path, when, true);
                self.exclude(state.path, when.term, "this may trap where BEFORE does not");
            }
            Action::Trap(Trap::Uncovered) => {
                self.require(state.path, when.term, "this has no semantics for some of its inputs")
            }
            Action::Trap(Trap::Deliberate) | Action::Barrier => return self.doubt("this traps"),
        }
        Ok(())
    }

    /// A flag that no term describes is broken when some unknown function of its operation says so. Those
    /// of freshly selected code have nothing to be held against.
    fn promises(&mut self, transfer: &Transfer, computed: &Computed) -> Vec<Flaw> {
        let Some((flags, result)) = transfer.promise.filter(|_| !self.pair.selects()) else {
            return Vec::new();
        };
        let node = transfer.terms.node(result);
        let mut inputs = Vec::from_iter(
            node.args().iter().map(|&it| computed[it].term).chain([computed[result].term]),
        );
        inputs.retain(|&it| self.values.graph().number(it).is_none());
        inputs.sort_unstable();
        let flaw = |flag: InstFlags| Flaw {
            when: self.values.graph().apply(flag.bits(), 1, &inputs),
            kind: FlawKind::Poison,
            mask: mask(128),
        };
        flags.iter().map(flaw).collect()
    }

    /// The first side lets `value` decide something. If that is `decisive`, poison in it is undefined behaviour.
    /// The second side may do so only where the first does.
    pub(super) fn rely_on(&mut self, path: Term, value: Value, is_decisive: bool) {
        for flaw in self.values.flaws(value) {
            if self.is_first() {
                self.reference.reliances.note(path, value.term, flaw);
                if is_decisive && flaw.kind == FlawKind::Poison && flaw.when != Term::TRUE {
                    self.exclude(path, flaw.when, "");
                }
            } else if is_decisive && !self.reference.reliances.has(path, flaw) {
                self.oblige(path, Claim::Reliance(value.term, flaw));
            }
        }
    }
}
