//! A wave runs by itself with one work-item, in its first lane.

use mirlathe_semantics::values::{Input, Op};

use super::machine::{Halt, Machine, Ran};
use super::outcome::Datum;
use crate::stop::Cause;

fn needs_others<T>() -> Ran<T> {
    Err(Halt::new(Cause::Unknown, "this needs other lanes than the first, which alone runs"))
}

impl Machine<'_> {
    pub(super) fn enter_wave(&mut self) {
        for (nth, field) in self.active_mask.clone().into_iter().enumerate() {
            self.set_field(field, Datum::number((nth == 0).into()));
        }
    }

    pub(super) fn in_first_lane(&self, op: Op, [value, lane, _]: [Datum; 3]) -> Ran<Datum> {
        let lanes: u32 = self.active_mask.iter().map(|it| it.bits).sum();
        match op {
            Op::Input(Input::Lane) => Ok(Datum::number(0)),
            // Only active lanes have their bit set.
            Op::Ballot => Ok(value),
            Op::InLane
                if lane.bits.undefined == 0 && lane.bits.value.is_multiple_of(lanes.into()) =>
            {
                Ok(value)
            }
            _ => needs_others(),
        }
    }

    pub(super) fn require_one_lane(&mut self) -> Ran {
        (0..self.active_mask.len()).try_for_each(|nth| {
            let bits = self.field(self.active_mask[nth]).bits;
            if (bits.value | bits.undefined) > (nth == 0).into() { needs_others() } else { Ok(()) }
        })
    }
}
