//! Inputs on which two accesses meet that the sides make in different orders.

use mirlathe_interpreter::isolated::{Scenario, Touch};
use rustc_hash::FxHashMap;

use super::Trial;
use crate::verdict::Side;

/// How many accesses one is taken to have moved past.
const REACH: usize = 12;
const MOST: usize = 8;
/// All of a frame lies this near its top.
const STACK_BYTES: u64 = 1 << 27;

impl Trial {
    /// Each is this input with one pointer moved.
    pub(super) fn collisions(&self) -> Vec<Scenario> {
        let (before, after) = (&self.runs[Side::Before], &self.runs[Side::After]);
        let key = |it: &Touch| (it.address, it.is_store, it.calls);
        let mut places = FxHashMap::<_, Vec<usize>>::default();
        for (place, touch) in after.touches.iter().enumerate().rev() {
            places.entry(key(touch)).or_default().push(place);
        }
        // No pointer from outside is known to reach the stack.
        let is_outside = |it: &&Touch| it.address.abs_diff(before.frame.end) > STACK_BYTES;
        let paired = before
            .touches
            .iter()
            .filter(is_outside)
            .filter_map(|it| Some((it, places.get_mut(&key(it))?.pop()?)));
        let paired = Vec::from_iter(paired);
        let swapped = paired.iter().enumerate().flat_map(|(nth, &(first, place))| {
            let later = paired[nth + 1..].iter().take(REACH);
            later
                .filter(move |it| it.1 < place && (first.is_store || it.0.is_store))
                .map(move |it| [first, it.0])
        });
        let moved = |own: &Touch, other: &Touch| {
            let origin = own.origin.filter(|_| own.origin != other.origin)?;
            let mut scenario = self.scenario.clone();
            let pointer = scenario.0.get_mut(&before.inputs[origin as usize])?;
            *pointer = pointer.wrapping_add(other.address.wrapping_sub(own.address));
            Some(scenario)
        };
        swapped.filter_map(|[a, b]| moved(b, a).or_else(|| moved(a, b))).take(MOST).collect()
    }
}
