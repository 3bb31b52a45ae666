//! Which bytes of the stack are cells, and whether they are used only while the frame is up.

use std::cell::OnceCell;
use std::rc::Rc;

use mirlathe_ir::{InstFlags, MemOperand};
use mirlathe_semantics::values::{Exit, Role};
use mirlathe_solver::Term;
use rustc_hash::FxHashMap;

use super::accesses::{Access, Earlier};
use super::memory::{Memories, Span};
use super::state::{Location, State};
use super::value::{Value, Values};
use super::walk::{Walk, Walked};
use crate::alias::Root;
use crate::frames::{Anchor, Realignment, has_alloca};
use crate::verdict::{Doubt, Side};

/// Spans by their bases, each list in order.
#[derive(Clone, Default)]
struct Spans(Rc<FxHashMap<Term, Vec<Span>>>);

impl Spans {
    fn add(&mut self, span: Span) {
        let list = Rc::make_mut(&mut self.0).entry(span.base).or_default();
        list.insert(list.partition_point(|it| it.offset <= span.offset), span);
    }

    /// Those that begin in front of the end of `span`, the nearest first. Only fixed objects overlap.
    fn near(&self, span: Span) -> impl Iterator<Item = &Span> {
        let list = self.0.get(&span.base).map_or(&[][..], |it| it);
        list[..list.partition_point(|it| it.offset < span.range().end)].iter().rev().take(24)
    }

    fn touch(&self, span: Span) -> bool {
        self.near(span).any(|it| it.common(span).is_some())
    }

    fn cover(&self, span: Span) -> bool {
        span.range().all(|at| self.near(span).any(|it| it.range().contains(&at)))
    }
}

#[derive(Clone, Default)]
pub(super) struct Stack {
    /// The bases of the addresses in a frame that is laid out.
    top: Option<Term>,
    aligned: Option<Term>,
    realignment: Option<Realignment>,
    /// The stack pointer of a side that has call frames and no prologue.
    outgoing: [Option<Term>; 2],
    slots: Spans,
    variables: Spans,
    immutable: Spans,
    /// The bases of the objects that end with the function.
    locals: Rc<rustc_hash::FxHashSet<Term>>,
    /// The lowest variable of a frame that is laid out.
    lowest: Option<Span>,
    /// Where the first side's `alloca`s begin.
    bottom: Option<Span>,
    red_zone: i32,
    /// How far up the accesses from the realigned pointer may reach, and how far down the others.
    gap: [i32; 2],
    /// The objects that stand for several variables, with the name that they go by.
    pub(super) shared: FxHashMap<Term, Option<Root>>,
    pub(super) has_markers: OnceCell<bool>,
}

impl Stack {
    pub(super) fn new(walk: &mut Walk) -> Stack {
        let (frames, listings) = (walk.pair.frames, walk.pair.listings);
        let (convention, before) = (listings[0].convention(), listings[0].function());
        let has_no_red_zone = walk.pair.identities.subjects[0]
            .source()
            .is_some_and(|it| it.has_attribute("noredzone"));
        let mut stack = Stack {
            top: Some(walk.anchor(Anchor::Top)),
            aligned: frames.realignment.map(|_| walk.anchor(Anchor::Aligned)),
            realignment: frames.realignment,
            bottom: frames.bottom.map(|it| walk.extent(it)),
            red_zone: if has_no_red_zone { 0 } else { convention.red_zone as i32 },
            gap: [i32::MIN, i32::MAX],
            shared: frames.shared.iter().map(|it| (walk.anchor(it.anchor), None)).collect(),
            ..Stack::default()
        };
        for side in Side::BOTH.into_iter().filter(|_| !has_alloca(before)) {
            let has_frames =
                listings[side].statements().any(|it| matches!(it.role, Role::OpensFrame(_)));
            stack.outgoing[side] = has_frames.then(|| walk.anchor(Anchor::Bottom));
        }
        frames.slots.iter().for_each(|&it| stack.slots.add(walk.extent(it)));
        let variables = Vec::from_iter(frames.variables.iter().map(|&it| walk.extent(it)));
        variables.iter().for_each(|&it| stack.variables.add(it));
        stack.locals = Rc::new(
            variables
                .iter()
                .map(|it| it.base)
                .chain([walk.anchor(Anchor::Bottom)])
                .filter(|&it| Some(it) != stack.top)
                .collect(),
        );
        let own = variables.iter().filter(|it| {
            frames.is_laid_out[Side::After]
                && it.bytes > 0
                && (it.offset < 0 || Some(it.base) == stack.aligned)
        });
        stack.lowest = own.min_by_key(|it| (Some(it.base) == stack.top, it.offset)).copied();
        let pushed = convention.pushed_bytes() as i32;
        stack.slots.add(Span { base: walk.anchor(Anchor::Top), offset: -pushed, bytes: pushed });
        // A tail call may put its own arguments there, and a variadic function its registers.
        let is_variadic =
            walk.pair.identities.subjects[0].source().is_some_and(|it| it.is_variadic());
        let may_write = is_variadic
            || listings
                .iter()
                .flat_map(|it| it.statements())
                .flat_map(|it| &it.transfer.exits)
                .any(|it| matches!(it.1, Exit::TailCall(_)));
        for object in before
            .stack_objects()
            .filter(|&it| before[it].fixed && before[it].is_immutable && !may_write)
        {
            frames.places[Side::Before][object]
                .into_iter()
                .for_each(|it| stack.immutable.add(walk.extent(it)));
        }
        variables.iter().for_each(|&it| stack.note_reach(it));
        stack
    }

    /// Whether `base` is that of a frame which is laid out.
    pub(super) fn is_base(&self, base: Term) -> bool {
        [self.top, self.aligned].contains(&Some(base))
    }

    pub(super) fn is_variable(&self, span: Span) -> bool {
        self.variables.cover(span)
    }

    /// Whether the function has no variable that a callee could reach.
    pub(super) fn is_empty(&self) -> bool {
        self.variables.0.keys().all(|&it| Some(it) == self.top)
    }

    pub(super) fn is_immutable(&self, span: Span) -> bool {
        self.immutable.cover(span)
    }

    /// Whether `span` is gone once the function returns.
    pub(super) fn contains(&self, values: &Values, memories: &Memories, span: Span) -> bool {
        Some(span.base) == self.top && span.range().end <= 0
            || Some(span.base) == self.aligned
            || memories.object(values, span.base).is_some_and(|it| self.locals.contains(&it))
    }

    fn note_reach(&mut self, span: Span) {
        match self.realignment {
            Some(it) if Some(span.base) == self.aligned => {
                self.gap[0] = self.gap[0].max(it.offset.saturating_add(span.range().end))
            }
            Some(_) if Some(span.base) == self.top => self.gap[1] = self.gap[1].min(span.offset),
            _ => {}
        }
    }

    pub(super) fn finish(&self) -> Walked {
        match self.gap[0] <= self.gap[1] {
            true => Ok(()),
            false => Err(Doubt::new("the realigned part of the frame may overlap the rest")),
        }
    }

    /// Whether `span` is safe from a signal handler; `None` if the stack pointer does not tell.
    fn is_above(&self, pointer: Span, span: Span, slack: i32) -> Option<bool> {
        match (Some(pointer.base), Some(span.base)) {
            (own, other) if own == other => Some(span.offset >= pointer.offset - slack),
            (own, other) if own == self.top && other == self.aligned => Some(false),
            (own, other) if own == self.aligned && other == self.top => Some(true),
            _ => None,
        }
    }
}

impl Walk<'_> {
    pub(super) fn stack_pointer(&mut self, state: &State) -> Term {
        let bits = self.pointer_bits();
        let pointer = state.get(&mut self.values, Location::Word(self.stack_word), bits);
        self.values.solver.on_path(state.path, pointer.term)
    }

    /// Whether `value` is an address at a constant place in the frame.
    pub(super) fn is_in_frame(&mut self, value: Value) -> bool {
        let base = self.values.graph().split_offset(value.term).0;
        self.stack.is_base(base) || self.stack.locals.contains(&base)
    }

    /// Where the stack pointer of this side begins.
    pub(super) fn first_stack_pointer(&mut self) -> Term {
        let (top, pushed) = (self.anchor(Anchor::Top), self.listing().convention().pushed_bytes());
        match (self.listing().lifter.frame == mirlathe_ir::FrameState::Abstract, self.stack.bottom)
        {
            (false, _) => self.start_of(Span { base: top, offset: -(pushed as i32), bytes: 0 }),
            (true, Some(bottom)) => self.start_of(bottom),
            (true, None) => self.anchor(Anchor::Bottom),
        }
    }

    /// The lower of two stack pointers.
    pub(super) fn lower(&mut self, old: Term, new: Term) -> Term {
        let [a, b] = [old, new].map(|it| self.span(it, 0));
        if a.base == b.base && a.offset < b.offset { old } else { new }
    }

    /// What lies below the stack pointer is lost.
    pub(super) fn move_stack_pointer(&mut self, state: &mut State, old: Term) -> Walked {
        let new = self.stack_pointer(state);
        let [old, new] = [old, new].map(|it| self.span(it, 0));
        let is_up = |pointer| {
            self.stack.lowest.is_none_or(|it| {
                self.stack.is_above(pointer, it, self.stack.red_zone) != Some(false)
            })
        };
        if !self.pair.frames.is_laid_out[self.side] {
            return Ok(());
        } else if state.is_torn_down && !self.is_first() && is_up(new) {
            return self.doubt("the variables have been below the stack pointer");
        } else if old.base == new.base && new.offset <= old.offset {
            return Ok(());
        } else if self.stack.is_base(new.base) {
            state.forget_cells_below(&mut self.values, new.base, new.offset - self.stack.red_zone);
        }
        if let Some(aligned) = self.stack.aligned.filter(|_| Some(new.base) == self.stack.top) {
            state.forget_cells_below(&mut self.values, aligned, i32::MAX / 2);
        }
        state.is_torn_down |= is_up(old) && !is_up(new);
        Ok(())
    }

    /// Whether `span` is this side's own.
    pub(super) fn is_in_cells(
        &mut self,
        state: &State,
        access: Access,
        span: Span,
        is_store: bool,
    ) -> Walked<bool> {
        let (is_laid_out, stack) = (self.pair.frames.is_laid_out, &mut self.stack);
        let (is_in_frame, is_variable) = (
            stack.is_base(span.base) && (span.offset < 0 || Some(span.base) == stack.aligned),
            stack.variables.touch(span),
        );
        stack.note_reach(span);
        // The prologue may save a register that has no row.
        let flags = self.listing().function()[access.inst].flags;
        let sets_up = flags.contains(InstFlags::FRAME_SETUP)
            || self
                .listing()
                .convention()
                .frames
                .frame_record
                .is_some_and(|it| self.listing().function()[access.inst].opcode == it);
        if is_laid_out[0]
            && self.is_first()
            && is_store
            && sets_up
            && is_in_frame
            && span.offset >= -16
            && !is_variable
            && !self.stack.slots.touch(span)
        {
            self.stack.slots.add(span);
        }
        let stack = &self.stack;
        let is_alloca =
            stack.bottom.is_some_and(|it| it.base == span.base && span.offset < it.offset);
        let is_cell = match is_laid_out {
            _ if stack.outgoing[self.side] == Some(span.base) => {
                return if is_store {
                    Ok(true)
                } else {
                    self.doubt("this reads the arguments of a call")
                };
            }
            [false, true] if is_in_frame => !is_variable && !is_alloca,
            // A push or a pop may only move the stack pointer.
            _ if stack.slots.touch(span)
                && !stack.slots.cover(span)
                && !flags.intersects(InstFlags::FRAME_SETUP | InstFlags::FRAME_DESTROY) =>
            {
                return self.doubt("this reaches beyond its spill slot");
            }
            _ => stack.slots.touch(span) && !is_variable,
        };
        let pointer = self.span(access.stack_pointer, 0);
        // Where a call pushes nothing, the stack is aligned at all times, and the processor may insist.
        let convention = self.listing().convention();
        if !self.is_first()
            && is_in_frame
            && convention.pushed_bytes() == 0
            && self.stack.is_base(pointer.base)
            && !u64::from(pointer.offset.unsigned_abs()).is_multiple_of(convention.stack_alignment)
        {
            return self.doubt("the stack is not aligned at this access");
        }
        let is_safe = self.stack.is_above(pointer, span, self.stack.red_zone) != Some(false);
        match is_safe
            || !is_in_frame
            || self.is_first()
            || !is_laid_out[Side::After]
            || state.path == Term::FALSE
        {
            true => Ok(is_cell),
            false => self.doubt("this access lies below the stack pointer"),
        }
    }

    /// Whether a store is a push or a probe of a new prologue, into variables that hold nothing yet.
    pub(super) fn only_makes_room(
        &mut self,
        state: &mut State,
        access: Access,
        span: Span,
    ) -> bool {
        let sets_up = self.listing().function()[access.inst].flags.contains(InstFlags::FRAME_SETUP);
        let pointer = self.span(access.stack_pointer, 0);
        state.is_in_use |= !sets_up
            && self.stack.lowest.is_some_and(|it| {
                self.stack.is_above(pointer, it, self.stack.red_zone) != Some(false)
            });
        let is_new = !self.is_first() && self.pair.frames.is_laid_out == [false, true];
        is_new
            && sets_up
            && !state.is_in_use
            && self.stack.is_base(span.base)
            && span.range().end <= 0
    }

    /// Whether `pointer` may be above the stack pointer of all the `earlier` accesses, by more than a frame
    /// of a fixed size explains.
    fn has_released(&mut self, pointer: Span, earlier: &[Earlier]) -> bool {
        let bottom = self.anchor(Anchor::Bottom);
        let olds = Vec::from_iter(earlier.iter().map(|it| self.span(it.access.stack_pointer, 0)));
        let is_fixed =
            |it: &Span| self.stack.is_base(it.base) || it.base == bottom && it.offset == 0;
        let is_kept = |old: &Span| {
            old.base == pointer.base && pointer.offset <= old.offset
                || is_fixed(old) && is_fixed(&pointer)
        };
        !olds.is_empty() && !olds.iter().any(is_kept)
    }

    /// An access through a pointer may be one of a variable, unless the frame has not been up yet.
    pub(super) fn check_frame_is_up(
        &mut self,
        state: &State,
        access: Access,
        span: Span,
        earlier: &[Earlier],
    ) -> Walked {
        let pointer = self.span(access.stack_pointer, 0);
        if !self.is_first() && !self.stack.is_base(span.base) && self.has_released(pointer, earlier)
        {
            return self.doubt("this may access what a change of the stack pointer has released");
        }
        let is_down = self
            .stack
            .lowest
            .is_some_and(|it| self.stack.is_above(pointer, it, self.stack.red_zone) == Some(false));
        let is_as_before = self.pair.frames.is_laid_out[Side::Before]
            && earlier.iter().any(|it| it.access.stack_pointer == access.stack_pointer);
        if !is_down || is_as_before || self.stack.is_base(span.base) {
            return Ok(());
        }
        let object = self.memories.object(&self.values, span.base);
        let (function, pointers) =
            (self.pair.listings[Side::Before].function(), self.memories.pointers(Side::Before));
        let is_foreign = |it: &MemOperand| {
            matches!(pointers.resolve(it).0, Root::Global { .. } | Root::Argument { .. })
        };
        let is_elsewhere = match object {
            Some(object) => !self.stack.is_base(object),
            None => {
                !state.is_torn_down
                    || earlier
                        .iter()
                        .any(|it| function[it.access.inst].memory.iter().any(is_foreign))
            }
        };
        if is_elsewhere {
            Ok(())
        } else {
            self.doubt("this may access a variable of a frame that is not up")
        }
    }

    /// At a call the variables lie above the arguments, which take `bytes`, and the stack is aligned.
    pub(super) fn check_call_frame(&mut self, state: &mut State, bytes: u64) -> Walked {
        state.is_in_use = true;
        let pointer = self.stack_pointer(state);
        let (span, alignment) =
            (self.span(pointer, 0), self.listing().convention().stack_alignment);
        let arguments = Span { offset: span.offset + bytes as i32, ..span };
        if self.stack.lowest.is_some_and(|it| self.stack.is_above(arguments, it, 0) == Some(false))
        {
            return self.doubt("a variable lies where this callee may write");
        }
        self.stack.note_reach(if Some(span.base) == self.stack.aligned {
            arguments
        } else {
            Span { offset: 0, ..span }
        });
        // The first side's `alloca`s keep the alignment, and both sides have the same.
        match !self.stack.is_base(span.base)
            || self.values.graph().low_zeros(pointer) >= alignment.ilog2()
        {
            true => Ok(()),
            false => self.doubt("the stack is not aligned at this call"),
        }
    }

    /// Where the arguments of a call lie, if they are cells.
    pub(super) fn arguments(&mut self, state: &State) -> Option<Span> {
        let pointer = self.stack_pointer(state);
        self.stack.outgoing[Side::Before].map(|_| self.span(pointer, 0))
    }
}
