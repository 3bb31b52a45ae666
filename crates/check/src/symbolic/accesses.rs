//! Loads and stores.

use mirlathe_ir::{Inst, MemFlags, MemOperand, MemSize, StackObject};
use mirlathe_semantics::values::{Label, Op};
use mirlathe_semantics::{Synchronization, stated_alignment};
use mirlathe_solver::{Effort, Fact, Term};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::events::{Input, Key, Meeting};
use super::histories::View;
use super::memory::{Found, History, Memory, Span};
use super::obligations::Claim;
use super::state::State;
use super::value::Value;
use super::walk::{Walk, Walked};
use crate::frames::has_markers;
use crate::verdict::Side;

const BUCKET_BYTES: i32 = 16;
/// How many of the first side's loads are tried for one of the second's.
const MOST_CANDIDATES: usize = 6;

/// Who makes an access.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub(super) inst: Inst,
    /// `None` if it is a plain one.
    pub(super) order: Option<Synchronization>,
    pub(super) stack_pointer: Term,
}

/// An access of the first side.
#[derive(Clone, Copy)]
pub(super) struct Earlier {
    pub(super) access: Access,
    pub(super) span: Span,
    /// Where the lowest of its instruction's accesses from the same base begins.
    pub(super) start: i32,
    pub(super) path: Term,
    /// How many events come before it.
    position: usize,
    /// For a load, its memory and its result.
    pub(super) loaded: Option<(Memory, Value)>,
}

#[derive(Default)]
pub(super) struct Accesses {
    all: Vec<Earlier>,
    near: FxHashMap<(Term, i32), Vec<usize>>,
    /// The accesses through each pointer of the IR.
    named: FxHashMap<mirlathe_ir::Pointer, Vec<usize>>,
    bases: rustc_hash::FxHashSet<Term>,
}

/// What an access of the second side goes to, which its memory operands must bear out.
pub(super) enum Target {
    Constant,
    Cells,
    /// With the first side's accesses to the same bytes.
    Shared(Vec<Earlier>),
}

pub(super) type Accessed = SmallVec<[(Inst, Span, Target); 2]>;

fn buckets(span: Span) -> impl Iterator<Item = (Term, i32)> {
    (span.offset.div_euclid(BUCKET_BYTES)..=(span.range().end - 1).div_euclid(BUCKET_BYTES))
        .map(move |it| (span.base, it))
}

impl Walk<'_> {
    fn note(&mut self, access: Access, span: Span, path: Term, loaded: Option<(Memory, Value)>) {
        let (position, memory) =
            (self.reference.events.count(), &self.listing().function()[access.inst].memory);
        let accesses = &mut self.reference.accesses;
        buckets(span).for_each(|it| accesses.near.entry(it).or_default().push(accesses.all.len()));
        for pointer in
            memory.iter().filter_map(|it| self.pair.identities.pointer(Side::Before, it.pointer))
        {
            accesses.named.entry(pointer).or_default().push(accesses.all.len());
        }
        accesses.bases.insert(span.base);
        accesses.all.push(Earlier { access, span, start: span.offset, path, position, loaded });
        let mut start = span.offset;
        for _ in 0..2 {
            let own = accesses
                .all
                .iter_mut()
                .rev()
                .take_while(|it| it.access.inst == access.inst)
                .take(16);
            for other in own.filter(|it| it.span.base == span.base) {
                start = start.min(other.start);
                other.start = start;
            }
        }
    }

    /// The memory operands of an access of the first side. That of a pointer does not tell its size.
    pub(super) fn operands_of(&self, other: &Earlier) -> SmallVec<[MemOperand; 1]> {
        let mut all = SmallVec::<[MemOperand; 1]>::from_iter(
            self.pair.listings[Side::Before].function()[other.access.inst].memory.iter().cloned(),
        );
        if let [only] = &mut all[..]
            && let (MemSize::Type(ty), None) = (only.size, only.bytes())
        {
            only.size = self
                .listing()
                .lifter
                .elements(ty)
                .map_or(only.size, |(count, bits)| MemSize::Bytes(u64::from(count * bits / 8)));
        }
        all
    }

    /// The first side's accesses to some of `span` on `path`. Those that are most like it come first.
    fn earlier(&mut self, span: Span, path: Term, epoch: usize) -> Vec<Earlier> {
        let accesses = &self.reference.accesses;
        let mut near = Vec::from_iter(
            buckets(span).filter_map(|it| accesses.near.get(&it)).flatten().copied(),
        );
        near.sort_unstable();
        near.dedup();
        self.values.graph().spend(near.len() / 4);
        let mut all = Vec::from_iter(
            near.into_iter().map(|it| accesses.all[it]).filter(|it| it.span.common(span).is_some()),
        );
        all.retain(|it| self.values.graph().meets(it.path, path));
        all.sort_by_key(|it| (it.position < epoch, it.path != path, it.position.abs_diff(epoch)));
        all
    }

    /// The bytes at `address`. The second side takes the first's address for the same pointer of the IR, if
    /// the two are equal where it stands.
    pub(super) fn locate(&mut self, path: Term, inst: Inst, address: Value, bytes: u32) -> Span {
        self.rely_on(path, address, true);
        let term = self.values.solver.on_path(path, address.term);
        let span = self.span(term, bytes);
        let span = Span { base: self.share(span.base.into()).term, ..span };
        if self.is_first()
            || self.reference.accesses.bases.contains(&span.base)
            || self.stack.is_base(span.base)
        {
            return span;
        }
        let pointers = self.listing().function()[inst]
            .memory
            .iter()
            .filter_map(|it| self.pair.identities.pointer(Side::After, it.pointer));
        let accesses = &self.reference.accesses;
        let mut others = Vec::from_iter(
            pointers.filter_map(|it| accesses.named.get(&it)).flatten().map(|&it| accesses.all[it]),
        );
        others.retain(|it| self.values.graph().meets(it.path, path));
        let is_same = |other: &Span| {
            let start = self.start_of(*other);
            self.values.graph().bits(start) == self.values.bits(address)
                && self.in_context(path, |values, context| {
                    values.solver.prove_equal(context, start, term, Effort::Full)
                })
        };
        others
            .into_iter()
            .map(|it| Span { bytes: span.bytes, ..it.span })
            .take(MOST_CANDIDATES)
            .find(is_same)
            .unwrap_or(span)
    }

    /// A volatile access is an event. The second side's is one where the first's was.
    fn is_event(&mut self, state: &State, access: Access, key: &Key) -> bool {
        let events = &self.reference.events;
        access.order.is_some()
            && (self.side == Side::Before
                || events
                    .next(&mut self.values.solver.graph, state.path)
                    .is_some_and(|it| events[it].key == *key))
    }

    /// Runs `event` on the paths on which `guard` is set.
    fn guarded<T>(
        &mut self,
        state: &mut State,
        guard: Term,
        event: impl FnOnce(&mut Self, &mut State) -> Walked<T>,
    ) -> Walked<Option<T>> {
        if self.values.graph().implies(state.path, guard) {
            return event(self, state).map(Some);
        }
        let Some(mut taken) = self.fork(state, guard) else { return Ok(None) };
        let result = event(self, &mut taken)?;
        let both = [taken, state.clone()].into_iter().filter(|it| it.path != Term::FALSE);
        *state = self.join(both.collect())?.unwrap_or_else(|| state.clone());
        Ok(Some(result))
    }

    pub(super) fn load(
        &mut self,
        state: &mut State,
        access: Access,
        guard: Term,
        address: Value,
        bits: u32,
        accessed: &mut Accessed,
    ) -> Walked<Value> {
        let value = self.guarded(state, guard, |walk, state| {
            let span = walk.locate(state.path, access.inst, address, bits / 8);
            walk.read(state, access, span, accessed)
        })?;
        let zero: Value = self.values.graph().constant(bits, 0).into();
        let guard = self.values.graph().restrict(guard, state.path);
        Ok(self.values.make(Op::Select, bits, &[guard.into(), value.unwrap_or(zero), zero]))
    }

    pub(super) fn read(
        &mut self,
        state: &mut State,
        access: Access,
        span: Span,
        accessed: &mut Accessed,
    ) -> Walked<Value> {
        if let Some(value) = self.constant(state.path, span)? {
            accessed.push((access.inst, span, Target::Constant));
            return Ok(value);
        } else if self.is_in_cells(state, access, span, false)? {
            accessed.push((access.inst, span, Target::Cells));
            return Ok(state.in_cells(&mut self.values, span));
        }
        let earlier =
            if self.is_first() { Vec::new() } else { self.justify(state, access, span, false)? };
        let (key, position) = (Key::Access(span.bytes, false), self.reference.events.count());
        let value = if self.is_event(state, access, &key) {
            let meeting = Meeting::new(key).with_operands([self.start_of(span).into()]);
            self.meet(state, meeting.with_results([(Input::Operand(0), 8 * span.bytes as u32)]))?
                .results[0]
        } else {
            let memory =
                if self.stack.is_immutable(span) { self.entry_memory() } else { state.memory };
            let parts = self.memories.find(&mut self.values, memory, span);
            let parts = Vec::from_iter(parts.into_iter().flat_map(|(part, found)| {
                self.as_loaded_before(state.path, part, found, &earlier)
            }));
            self.values.row(&parts)
        };
        if self.is_first() {
            self.note(access, span, state.path, Some((state.memory, value)));
            self.reference
                .accesses
                .all
                .last_mut()
                .into_iter()
                .for_each(|it| it.position = position);
        }
        accessed.push((access.inst, span, Target::Shared(earlier)));
        Ok(value)
    }

    /// The parts of `span`: what the first side loaded there, wherever that is proved to be what was `found`.
    fn as_loaded_before(
        &mut self,
        path: Term,
        span: Span,
        found: Found,
        earlier: &[Earlier],
    ) -> Vec<Value> {
        let own = self.memories.value(&mut self.values, span, found);
        let Found::In(memory) = found else { return vec![own] };
        let loads = earlier.iter().filter_map(|it| Some((it, it.span.common(span)?, it.loaded?)));
        let loads =
            Vec::from_iter(loads.take(MOST_CANDIDATES).map(|(it, common, (memory, value))| {
                (it, common, memory, it.span.cut(&mut self.values, value, common))
            }));
        let same = loads.iter().find(|it| span.cut(&mut self.values, own, it.1) == it.3).copied();
        let found_before = same.or_else(|| {
            loads.iter().copied().find(|&(other, common, before, _)| {
                let (operands, facts) = (
                    &self.pair.listings[Side::Before].function()[other.access.inst].memory,
                    self.facts_known(path),
                );
                // What its memory operands say holds only where it runs.
                let view = if self.values.graph().implies(path, other.path)
                    || self.values.graph().implies(other.path, path)
                {
                    Some(other.access.inst)
                } else {
                    None
                };
                let is_invariant = view.is_some()
                    && !operands.is_empty()
                    && operands.iter().all(|it| it.flags.contains(MemFlags::INVARIANT));
                other.access.order.is_none()
                    && (is_invariant
                        || self.same_memory(
                            path,
                            facts,
                            [before, memory],
                            View::Load(common, view),
                            Effort::Quick,
                        ))
            })
        });
        let Some((_, common, _, value)) = found_before else { return vec![own] };
        let [below, above] = [i32::MIN..common.offset, common.range().end..i32::MAX].map(|rest| {
            span.within(rest)
                .map_or(Vec::new(), |rest| self.as_loaded_before(path, rest, found, earlier))
        });
        [below, vec![value], above].concat()
    }

    pub(super) fn store(
        &mut self,
        state: &mut State,
        access: Access,
        guard: Term,
        address: Value,
        value: Value,
        accessed: &mut Accessed,
    ) -> Walked {
        let store = |walk: &mut Self, state: &mut State| {
            let span = walk.locate(state.path, access.inst, address, walk.values.bits(value) / 8);
            let value = Value { term: walk.values.solver.on_path(state.path, value.term), ..value };
            walk.write(state, access, span, value, accessed)
        };
        self.guarded(state, guard, store).map(drop)
    }

    pub(super) fn write(
        &mut self,
        state: &mut State,
        access: Access,
        span: Span,
        value: Value,
        accessed: &mut Accessed,
    ) -> Walked {
        if self.is_in_cells(state, access, span, true)? {
            accessed.push((access.inst, span, Target::Cells));
            state.set_cells(&mut self.values, span, value);
            return Ok(());
        } else if self.only_makes_room(state, access, span) {
            let nothing = self.values.undefined(8 * span.bytes as u32);
            state.set_cells(&mut self.values, span, nothing);
            return Ok(());
        } else if self.stack.is_immutable(span) {
            return self.doubt("this writes an argument that is said to be immutable");
        }
        let earlier =
            if self.is_first() { Vec::new() } else { self.justify(state, access, span, true)? };
        if self.is_first() {
            self.note(access, span, state.path, None);
        }
        let key = Key::Access(span.bytes, true);
        if self.is_event(state, access, &key) {
            let meeting = Meeting::new(key).with_operands([self.start_of(span).into(), value]);
            self.meet(state, meeting)?;
        }
        state.memory =
            self.memories.add(History::Write { before: state.memory, span, value: Ok(value) });
        let (is_first, sources) =
            (self.is_first(), self.memories.sources.entry(state.memory).or_default());
        if is_first {
            sources.push(access.inst);
        } else if sources.is_empty() {
            sources.extend(
                earlier
                    .iter()
                    .filter(|it| {
                        it.loaded.is_none()
                            && (it.position >= state.epoch || access.order.is_some())
                    })
                    .map(|it| it.access.inst),
            );
        }
        accessed.push((access.inst, span, Target::Shared(earlier)));
        Ok(())
    }

    /// Sees to it that an access of the second side cannot fault, and gives those of the first that it may
    /// stand for. A store must be one of the first side's in any case, since other threads may see it.
    fn justify(
        &mut self,
        state: &State,
        access: Access,
        span: Span,
        is_store: bool,
    ) -> Walked<Vec<Earlier>> {
        let earlier = self.earlier(span, state.path, state.epoch);
        self.check_frame_is_up(state, access, span, &earlier)?;
        let size = self.addresses.sizes.get(&span.base).copied();
        if self.stack.is_variable(span)
            || !is_store && size.is_some_and(|it| span.offset >= 0 && span.range().end as u64 <= it)
        {
            return Ok(earlier);
        }
        let limit = self
            .reference
            .events
            .next_barrier(self.values.graph(), state.path)
            .unwrap_or(usize::MAX);
        let mut cover = vec![Term::FALSE; span.bytes as usize];
        for other in earlier.iter().filter(|it| !is_store || it.loaded.is_none()) {
            let (operands, mut reach) = (self.operands_of(other), other.span);
            let is_anywhere = !is_store
                && !operands.is_empty()
                && operands.iter().all(|it| it.flags.contains(MemFlags::DEREFERENCEABLE));
            // A load may grow within its alignment, which keeps it on its page.
            if let ([only], false) = (&operands[..], is_store)
                && only.bytes() == Some(reach.bytes as u64)
            {
                reach.bytes = reach.bytes.max(stated_alignment(only).min(64) as i32);
            }
            let path = if is_anywhere { Term::TRUE } else { other.path };
            for offset in reach
                .common(span)
                .filter(|_| is_anywhere || (state.epoch..=limit).contains(&other.position))
                .into_iter()
                .flat_map(Span::range)
            {
                let byte = &mut cover[(offset - span.offset) as usize];
                *byte =
                    if *byte == state.path { *byte } else { self.values.graph().or(*byte, path) };
            }
        }
        cover.dedup();
        for covered in cover {
            let (graph, reason) = (
                self.values.graph(),
                if is_store {
                    "BEFORE may not make this store"
                } else {
                    "this load may fault where BEFORE does not"
                },
            );
            let local = graph.restrict(covered, state.path);
            let uncovered = graph.not(local);
            self.require(state.path, uncovered, reason);
        }
        Ok(earlier)
    }

    /// The first side's memory operands tell how its addresses are aligned.
    pub(super) fn require_aligned(&mut self, path: Term, is_misaligned: Term, accessed: &Accessed) {
        if self.is_first() || self.is_excluded(path, is_misaligned) {
            return self.exclude(path, is_misaligned, "");
        }
        let (here, mut facts) = (self.values.graph().and(path, is_misaligned), Vec::new());
        let mut others = Vec::from_iter(
            self.reference
                .accesses
                .all
                .iter()
                .copied()
                .filter(|other| accessed.iter().any(|it| it.1.base == other.span.base)),
        );
        self.values.graph().spend(others.len());
        others.sort_by_cached_key(|other| {
            (
                self.values.graph().implies(here, other.path),
                accessed.iter().any(|it| it.1.common(other.span).is_some()),
            )
        });
        for other in &others {
            let [only] = &self.operands_of(other)[..] else { continue };
            let (zeros, start) =
                (stated_alignment(only).ilog2().min(12), self.start_of(other.span));
            if zeros > 0
                && only.bytes() == Some(other.span.bytes as u64)
                && self.values.graph().meets(other.path, path)
            {
                let graph = self.values.graph();
                let (low, zero) = (graph.extract(start, 0, zeros), graph.constant(zeros, 0));
                let is_aligned = graph.equal(low, zero);
                facts.push(Fact { path: other.path, excluded: graph.not(is_aligned) });
            }
        }
        self.oblige(
            path,
            Claim::Never(
                is_misaligned,
                "this needs an alignment that its address may not have",
                facts,
            ),
        );
    }

    /// Where the second side has no markers, the first's say nothing.
    pub(super) fn lifetime(
        &mut self,
        state: &mut State,
        object: StackObject,
        begins: bool,
    ) -> Walked {
        if *self.stack.has_markers.get_or_init(|| has_markers(&self.pair.listings[Side::After])) {
            let start = self.label(Label::Stack(object))?.term;
            let span = self.span(
                start,
                self.pair.frames.places[self.side][object].map_or(0, |it| it.bytes as u32),
            );
            state.memory = self.memories.add(History::Write {
                before: state.memory,
                span,
                value: Err(begins),
            });
        }
        Ok(())
    }
}
