//! Finds the instruction at which two runs part: the first that the mismatch depends on and that makes a
//! value which the other run never has.

use mirlathe_interpreter::isolated::{Datum, Run};
use rustc_hash::FxHashSet;

/// The steps that `roots` depend on, in order.
fn slice(run: &Run, roots: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let (mut seen, mut pending) = (FxHashSet::default(), Vec::from_iter(roots));
    while let Some(step) = pending.pop() {
        if let Some(own) = run.steps.get(step as usize).filter(|_| seen.insert(step)) {
            pending.extend(&own.inputs);
        }
    }
    let mut all = Vec::from_iter(seen);
    all.sort_unstable();
    all
}

/// The step of `after`, with its result if that is what is new. `culprit` is the value at fault, and `end` the
/// step at which that shows.
pub(super) fn find(
    [before, after]: &[Run; 2],
    culprit: Option<Datum>,
    end: u32,
) -> Option<(u32, Option<(Datum, u32)>)> {
    let results = || before.steps.iter().flat_map(|it| &it.results);
    let known: FxHashSet<(u128, u32)> = results()
        .flat_map(|&(datum, bits)| [bits, 32, 16, 8].map(|it| (datum.part(0, it).bits.value, it)))
        .collect();
    let is_new = |&&(datum, bits): &&(Datum, u32)| {
        let width = (datum.bits.undefined.trailing_zeros()).min(bits);
        let is_address = before.frame.contains(&(datum.bits.value as u64))
            || before.private.contains(&(datum.bits.value as u64));
        datum.poison != 0
            || !is_address && !known.contains(&(datum.part(0, width).bits.value, width))
    };
    let first_new = |steps: Vec<u32>| {
        let computes = |&step: &u32| {
            !after.steps[step as usize].inputs.is_empty()
                || after.steps[step as usize].results.iter().any(|it| it.0.origin.is_some())
        };
        steps.into_iter().filter(computes).find_map(|step| {
            Some((step, Some(*after.steps[step as usize].results.iter().find(is_new)?)))
        })
    };
    let maker = culprit.and_then(|it| it.maker);
    let branches =
        || (0..end.min(after.steps.len() as u32)).filter(|&it| after.steps[it as usize].branches);
    let turn = before
        .blocks
        .iter()
        .zip(&after.blocks)
        .find(|(a, b)| a.0 != b.0)
        .and_then(|it| branches().rfind(|&step| step < it.1.1));
    first_new(slice(after, maker))
        .or_else(|| first_new(slice(after, branches())))
        .or(turn.map(|it| (it, None)))
        .or(maker.map(|it| (it, None)))
}
