//! Makes a counterexample small: fewer inputs, and then smaller values.

use mirlathe_interpreter::isolated::{Key, Scenario};

use super::comparison::Mismatch;
use super::{Search, Trial};
use crate::verdict::Side;

/// How many steps the shrinking may take.
const BUDGET: usize = 400_000;

/// Values that are plainer than `value`, the plainest first.
fn plainer(value: u64) -> impl Iterator<Item = u64> {
    let top = 1 << value.max(1).ilog2();
    let low = value & value.wrapping_neg();
    let all = [
        1,
        2,
        4,
        8,
        u64::MAX,
        0x1_0000,
        0x2_0000,
        0x3_0000,
        value & 0xff,
        value & 0xffff,
        low,
        top,
        value & 0xffff_ffff,
        value & !0xffff_ffff,
        top | low,
    ];
    let size = |it: u64| (it.count_ones().min(it.count_zeros() + 1), it);
    all.into_iter()
        .filter(move |&it| it != 0 && (size(it) < size(value) && (value > 8 || it < value)))
}

impl Search<'_> {
    pub(super) fn shrink(&self, mut best: (Trial, Mismatch)) -> (Trial, Mismatch) {
        let mut steps = 0;
        let mut attempt = |best: &mut (Trial, Mismatch), change: &dyn Fn(&mut Scenario)| {
            let mut scenario = best.0.scenario.clone();
            change(&mut scenario);
            steps += 2 * best.0.runs[Side::Before].steps.len() + scenario.0.len() + 100;
            let is_alike = |it: &(Trial, Mismatch)| {
                std::mem::discriminant(&it.1.what) == std::mem::discriminant(&best.1.what)
                    && self.ignores_placement(&it.0)
            };
            let found = (steps < BUDGET).then(|| self.replay(scenario)).flatten().filter(is_alike);
            found.map(|it| *best = it).is_some()
        };
        let keys = |best: &(Trial, Mismatch)| {
            Vec::from_iter(
                best.0
                    .scenario
                    .0
                    .keys()
                    .filter(|it| !matches!(it, Key::Symbol(_) | Key::Exits(_)))
                    .cloned(),
            )
        };
        for _ in 0..2 {
            let mut size = keys(&best).len().next_power_of_two();
            while size > 0 {
                for chunk in keys(&best).chunks(size) {
                    attempt(&mut best, &|it| {
                        it.0.retain(|key, _| chunk.binary_search(key).is_err())
                    });
                }
                size /= 2;
            }
            for key in keys(&best) {
                let Some(&old) = best.0.scenario.0.get(&key) else { continue };
                // What a pointer points to moves with it, and so do the pointers that equal it.
                let moved = |scenario: &mut Scenario, new: u64| {
                    let is_near =
                        |at: u64| old > 0xffff && at.wrapping_sub(old).wrapping_add(0x100) < 0x8000;
                    let shift = |at: u64| {
                        if is_near(at) { at.wrapping_sub(old).wrapping_add(new) } else { at }
                    };
                    let all =
                        std::mem::take(&mut scenario.0).into_iter().map(|(own, value)| match own {
                            Key::Symbol(_) => (own, value),
                            _ if own == key => (own, new),
                            Key::Memory(call, at, bytes) => {
                                (Key::Memory(call, shift(at), bytes), shift(value))
                            }
                            _ => (own, shift(value)),
                        });
                    scenario.0 = all.collect();
                };
                let _ = plainer(old).any(|new| attempt(&mut best, &|it| moved(it, new)));
            }
        }
        attempt(&mut best, &|it| it.0.retain(|key, _| !matches!(key, Key::Symbol(_))));
        best
    }
}
