//! What a member of a packet can ask about the members before it.

use super::{Action, Builder, Place, Value};

impl<'t> Builder<'t> {
    /// Whether the transfer has written some of `place`.
    pub(crate) fn is_pending(&self, place: &Place) -> bool {
        place.fields().any(|it| self.pending.writes.borrow().contains_key(&it.word))
    }

    /// `loaded`, which lies at `address`, as the stores so far leave it.
    pub(crate) fn after_stores(&self, address: Value<'t>, loaded: Value<'t>) -> Value<'t> {
        if self.lifter.is_strict {
            self.pending.late_loads.borrow_mut().push(loaded.term);
            return loaded;
        }
        let mut bytes = loaded.split(8);
        for &(when, action) in self.pending.actions.borrow().iter() {
            let Action::Store { address: start, value } = action else { continue };
            for (nth, byte) in (0u32..).zip(&mut bytes) {
                let stored = self.look_up(
                    &self.value(value).split(8),
                    address + nth - self.value(start),
                    *byte,
                );
                *byte = self.value(when).select(stored, *byte);
            }
        }
        self.join(bytes)
    }
}
