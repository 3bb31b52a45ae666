//! Whether two runs look the same from outside, wherever the first has a value.

use mirlathe_interpreter::Cause;
use mirlathe_interpreter::isolated::{Byte, Datum, End, Event, EventKind, Run};
use mirlathe_ir::{MemFlags, Operand, OperandKind, Parameter, Signature};
use mirlathe_semantics::values::{Class, Field, Listing, Role};

use crate::verdict::Side;

/// What is not the same.
#[derive(Clone, Debug)]
pub(super) enum What {
    /// The second side does something else, or nothing more.
    Event,
    /// The second side goes wrong.
    Stop,
    Register(Field),
    Argument(u64),
    Memory(u64),
    Stored,
}

#[derive(Clone, Debug)]
pub(super) struct Mismatch {
    /// The number of the first side's event.
    pub(super) event: usize,
    pub(super) what: What,
    /// The two values, with their width.
    pub(super) values: Option<([Datum; 2], u32)>,
}

pub(super) struct Comparison<'c> {
    pub(super) listings: &'c [Listing<'c>; 2],
    pub(super) runs: &'c [Run; 2],
    /// Whether a variable has the same address on both sides.
    pub(super) is_placed_alike: bool,
}

impl Comparison<'_> {
    /// Whether `after` cannot stand for `before`. A select may become a branch, and a `freeze` a copy, so after
    /// a guess only defined bits are held against it.
    fn differ(&self, [before, after]: [Datum; 2]) -> bool {
        let (run, address) = (&self.runs[Side::Before], before.bits.value as u64);
        let is_placed_alike = self.is_placed_alike && !run.dynamic.contains(&address);
        let is_own_address =
            run.private.contains(&address) || !is_placed_alike && run.frame.contains(&address);
        let poison = if run.has_guessed || run.may_hide_poison { 0 } else { after.poison };
        let lacking = if run.has_guessed { 0 } else { after.bits.undefined };
        let wrong =
            (before.bits.value ^ after.bits.value) & !after.bits.undefined | lacking | poison;
        wrong & !(before.bits.undefined | before.poison) != 0 && !is_own_address
    }

    /// How many low bits of `field` the other end of `event` reads. The upper ones of a float's register hold
    /// whatever came along.
    fn width(&self, event: &Event, field: Field) -> u32 {
        let listing = &self.listings[Side::Before];
        let own = listing
            .ir
            .and_then(|ir| ir.function(listing.function().name()))
            .filter(|it| it.body().is_some());
        let call = listing
            .statements()
            .find(|it| it.inst == event.inst && matches!(it.role, Role::Boundary(_)));
        let of_result = |signature: &'_ Signature| {
            listing.result(signature).map(|it| (it, signature.result.clone()))
        };
        let typed: Vec<(Field, Parameter)> = match event.kind {
            EventKind::Return => {
                own.as_ref().and_then(|it| of_result(it.signature())).into_iter().collect()
            }
            _ => call
                .and_then(|it| listing.callee(it))
                .map_or(Vec::new(), |it| listing.in_registers(it))
                .into_iter()
                .map(|it| (it.0, it.1.clone()))
                .collect(),
        };
        let convention = listing.convention();
        let is_float = convention
            .float_arguments
            .iter()
            .any(|it| listing.named(it).is_some_and(|it| it.word.storage == field.word.storage));
        let has_vectors = own.is_none_or(|it| {
            it.signature().result.ty.starts_with('<')
                || event.kind == EventKind::Return && it.signature().result.ty == "void"
        });
        let bits = match typed.iter().find(|it| it.0.word.storage == field.word.storage) {
            Some((_, parameter)) => {
                let extended = listing
                    .extension(parameter)
                    .filter(|_| event.kind != EventKind::Return || convention.extends_words);
                extended
                    .map(|it| it.to)
                    .or(Class::of(&parameter.ty, convention).map(Class::bits))
                    .unwrap_or(0)
            }
            None if is_float && !has_vectors => 32,
            None => u32::MAX,
        };
        bits.saturating_sub(64 * field.word.index + field.low).min(field.bits)
    }

    fn of_event(&self, events @ [before, after]: [&Event; 2]) -> Option<(What, [Datum; 2], u32)> {
        let registers =
            before.passed.iter().filter(|&&it| self.differ(events.map(|own| own.field(it)))).map(
                |&field| {
                    let bits = self.width(before, field);
                    (What::Register(field), events.map(|it| it.field(field).part(0, bits)), bits)
                },
            );
        let arguments = before.arguments.chunk_by(|a, b| a + 1 == *b && b % 8 != 0).map(|it| {
            (
                What::Argument(it[0]),
                events.map(|own| {
                    Byte::join(
                        own.stack.get(it[0] as usize..it[0] as usize + it.len()).unwrap_or(&[]),
                    )
                }),
                8 * it.len() as u32,
            )
        });
        let frame = &self.runs[Side::Before].frame;
        // Selection may keep a variable in the place of the argument that it is a copy of.
        let is_own_argument = |at: u64| {
            self.selects() && at >= frame.end && !matches!(before.kind, EventKind::TailCall(_))
        };
        let is_shown = |&at: &u64| {
            !frame.contains(&at) && !is_own_argument(at)
                || self.is_placed_alike
                    && before.shows(frame, at)
                    && after.shows(frame, at)
                    && before.written.contains_key(&at)
                    && after.written.contains_key(&at)
        };
        let mut written = Vec::from_iter(
            before.written.keys().chain(after.written.keys()).copied().filter(is_shown),
        );
        written.sort_unstable();
        written.dedup();
        let memory = written.chunk_by(|a, b| a + 1 == *b && b % 8 != 0).map(|stretch| {
            let byte = |side: usize, at| {
                events[side]
                    .written
                    .get(at)
                    .map(|it| it[1])
                    .or(events[1 - side].written.get(at).map(|it| it[0]))
            };
            (
                What::Memory(stretch[0]),
                [0, 1].map(|side| {
                    Byte::join(&Vec::from_iter(stretch.iter().filter_map(|at| byte(side, at))))
                }),
                8 * stretch.len() as u32,
            )
        });
        let stored = before.stored.zip(after.stored).map(|it| (What::Stored, it.into(), 128));
        stored
            .into_iter()
            .chain(registers)
            .chain(arguments)
            .chain(memory)
            .find(|it| self.differ(it.1))
    }

    /// Whether selection may make a call of `event` where the other side has none, or the reverse.
    fn is_lowered(&self, side: Side, event: &Event) -> bool {
        let (EventKind::Call(name) | EventKind::TailCall(name)) = &event.kind else { return false };
        let names = |side: Side| {
            let function = self.listings[side].function();
            let mut operands = function.layout().all_insts().flat_map(|it| &function[it].operands);
            operands.any(|it| matches!(it.kind, OperandKind::Global(own, _) if name.strip_prefix('@') == Some(&own.decoded())))
        };
        let is_defined = self.listings[side]
            .ir
            .and_then(|ir| ir.function(name.trim_start_matches('@')))
            .is_some_and(|it| it.body().is_some());
        let is_builtin = !is_defined
            && ["cmp", "len", "cpy", "chr", "sqrt", "abs", "min", "max", "pow", "copysign"]
                .iter()
                .any(|it| name.contains(it));
        name.starts_with('@') && (is_builtin || !Side::BOTH.into_iter().all(names))
    }

    fn selects(&self) -> bool {
        self.listings.each_ref().map(|it| it.function().is_generic()) == [true, false]
    }

    /// Whether the second side's `event` goes to a function that a pass has made, as the outliner does.
    fn is_new(&self, event: &Event) -> bool {
        let (EventKind::Call(name) | EventKind::TailCall(name)) = &event.kind else { return false };
        let (name, function) =
            (name.trim_start_matches('@'), self.listings[Side::After].function());
        let is_global =
            |it: &Operand| matches!(it.kind, OperandKind::Global(own, _) if own.decoded() == name);
        let is_outlined = |it: &Listing| it.ir.is_some_and(|ir| ir.global(name).is_none());
        let data = &function[event.inst];
        data.operands.iter().any(is_global)
            && !data.operands.iter().any(Operand::is_register_mask)
            && is_outlined(&self.listings[Side::Before])
    }

    fn has_gone_wrong(&self) -> bool {
        let End::Stopped { cause, inst, .. } = self.runs[Side::After].end else { return true };
        let function = self.listings[Side::After].function();
        // Our pointers are not held to what the IR says of them.
        let is_said_safe = inst.is_some_and(|it| {
            function[it]
                .memory
                .iter()
                .any(|it| it.flags.contains(MemFlags::DEREFERENCEABLE | MemFlags::LOAD))
        });
        cause.is_finding()
            && !(cause == Cause::BadAccess && is_said_safe)
            && !self.runs[Side::Before].has_guessed
    }

    pub(super) fn first_mismatch(&self) -> Option<Mismatch> {
        let [before, after] = self.runs;
        let may_be_lowered = self.listings[Side::Before].function().is_generic();
        let is_volatile =
            |it: &Event| matches!(it.kind, EventKind::Load(..) | EventKind::Store(..));
        let is_intrinsic = |it: &Event| {
            self.listings[Side::Before].function()[it.inst].opcode == "G_INTRINSIC_W_SIDE_EFFECTS"
        };
        let mut others = after.events.iter().peekable();
        for (event, own) in before.events.iter().enumerate() {
            // An access may become volatile.
            while others.next_if(|it| is_volatile(it) && !is_volatile(own)).is_some() {}
            let mismatch = |what, values| Some(Mismatch { event, what, values });
            let Some(other) = others.next() else {
                return mismatch(
                    if matches!(after.end, End::Done) { What::Event } else { What::Stop },
                    None,
                )
                .filter(|_| {
                    // A trap may become an access that cannot be made.
                    let is_trap = own.kind == EventKind::Trap && !matches!(after.end, End::Done);
                    self.has_gone_wrong()
                        && !is_trap
                        && !(may_be_lowered && self.is_lowered(Side::Before, own))
                });
            };
            let is_same_call = matches!((&own.kind, &other.kind), (EventKind::Call(a) | EventKind::TailCall(a), EventKind::Call(b) | EventKind::TailCall(b)) if a == b);
            if own.kind != other.kind && !is_same_call {
                let is_excused = may_be_lowered
                    && (is_volatile(own) && (is_volatile(other) || is_intrinsic(own))
                        || self.is_lowered(Side::Before, own)
                        || self.is_lowered(Side::After, other));
                return mismatch(What::Event, None).filter(|_| !is_excused && !self.is_new(other));
            } else if let Some((what, values, bits)) = self.of_event([own, other]) {
                return mismatch(what, Some((values, bits)));
            } else if own.kind != other.kind {
                break;
            }
        }
        None
    }
}
