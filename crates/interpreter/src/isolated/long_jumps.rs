//! A `longjmp` to a `setjmp` of the same function.

use mirlathe_ir::{Block, Inst};
use mirlathe_semantics::values::{Boundary, Field, Word};
use rustc_hash::FxHashMap;

use super::machine::Machine;
use super::outcome::Datum;

/// The state behind a `setjmp` that has returned zero.
#[derive(Clone)]
pub(super) struct JumpBuffer {
    block: Block,
    call: Inst,
    result: Field,
    call_frame: Option<u64>,
    registers: FxHashMap<Word, Datum>,
    virtuals: FxHashMap<Word, Datum>,
}

/// A call of the C library, with the address of its buffer.
pub(super) enum LongJump {
    Set(u128),
    /// With what `setjmp` is to return.
    Take(u128, Datum),
}

impl Machine<'_> {
    /// What the call of `name` that is about to be made does, if it is one of the two.
    pub(super) fn long_jump(&mut self, name: &str) -> Option<LongJump> {
        let sets = matches!(name, "@setjmp" | "@_setjmp" | "@sigsetjmp" | "@__sigsetjmp");
        (sets || matches!(name, "@longjmp" | "@_longjmp" | "@siglongjmp")).then_some(())?;
        let listing = self.listing;
        let mut argument = |nth: usize| {
            Some(self.field(listing.named(listing.convention().integer_arguments.get(nth)?)?))
        };
        let buffer = argument(0)?.bits.value;
        Some(if sets {
            LongJump::Set(buffer)
        } else {
            LongJump::Take(buffer, argument(1)?.part(0, 32))
        })
    }

    /// Does that once the `call` has returned, and gives the block in which a jump goes on.
    pub(super) fn carry_out(
        &mut self,
        jump: LongJump,
        block: Block,
        call: Inst,
        boundary: &Boundary,
    ) -> Option<Block> {
        let (buffer, value) = match jump {
            LongJump::Take(buffer, value) => (self.state.jump_buffers.get(&buffer)?.clone(), value),
            LongJump::Set(buffer) => {
                let result = boundary
                    .received
                    .first()
                    .copied()
                    .filter(|&it| self.field(it).bits.value == 0)?;
                let (registers, virtuals) =
                    (self.state.registers.clone(), self.state.virtuals.clone());
                let saved = JumpBuffer {
                    block,
                    call,
                    result,
                    call_frame: self.state.call_frame,
                    registers,
                    virtuals,
                };
                self.state.jump_buffers.insert(buffer, saved);
                return None;
            }
        };
        // A variable that has changed since may have its old value or its new one.
        self.state.virtuals.retain(|word, now| {
            buffer.virtuals.get(word).is_some_and(|then| then.maker == now.maker)
        });
        (self.state.registers, self.state.call_frame, self.state.resumed) =
            (buffer.registers, buffer.call_frame, Some(buffer.call));
        let number = (value.bits.value as u32).max(1) as i32;
        self.set_field(buffer.result, Datum::number(number as u128).part(0, buffer.result.bits));
        Some(buffer.block)
    }
}
