//! Whether the accesses that have met in a run are allowed to. LLVM's alias analysis knows more than ours,
//! so a meeting counts only where no analysis could rule it out.

use mirlathe_interpreter::isolated::{Key, Run, Scenario, Touch};
use mirlathe_ir::{Inst, MemFlags};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::alias::{Pointers, Root};
use crate::claims::address_space;
use crate::subject::Subject;

pub(super) fn is_feasible(
    subject: Subject,
    pointers: &Pointers,
    run: &Run,
    scenario: &Scenario,
) -> bool {
    let is_invariant = |it: &&Touch| {
        !it.is_store
            && subject.function[it.inst]
                .memory
                .iter()
                .any(|it| it.flags.contains(MemFlags::INVARIANT))
    };
    let constant: FxHashSet<u64> = run
        .touches
        .iter()
        .filter(is_invariant)
        .flat_map(|it| it.address..it.address + u64::from(it.bytes))
        .collect();
    let by_callees = scenario.0.keys().filter_map(|it| {
        if let Key::Memory(1.., address, bytes) = *it {
            Some((address, bytes.into()))
        } else {
            None
        }
    });
    let mut written = by_callees
        .chain(run.touches.iter().filter(|it| it.is_store).map(|it| (it.address, it.bytes)));
    if written.any(|(address, bytes)| {
        (0..bytes).any(|nth| constant.contains(&address.wrapping_add(nth.into())))
    }) {
        return false;
    }
    let stays_inside = |touch: &Touch| {
        let [access] = &subject.function[touch.inst].memory[..] else { return true };
        let name = match pointers.resolve(access).0 {
            Root::Global { name, .. } => name,
            Root::Dynamic(_) => return run.frame.contains(&touch.address),
            Root::Local(name) if pointers.is_alloca(name) => {
                return run.frame.contains(&touch.address);
            }
            _ => return true,
        };
        let size = subject.ir.and_then(|ir| ir.global_variable(&name.decoded())?.size);
        let start = run.symbols.get(&*name.decoded());
        size.filter(|&it| it > 0)
            .zip(start)
            .is_none_or(|(size, &start)| touch.address.wrapping_sub(start) < size)
    };
    if !run.touches.iter().all(stays_inside) {
        return false;
    }
    let mut pairs = FxHashSet::<[Inst; 2]>::default();
    for segment in run.touches.chunk_by(|a, b| a.calls == b.calls) {
        let mut earlier = FxHashMap::<u64, Vec<(Inst, bool)>>::default();
        for &Touch { inst, address, bytes, is_store, .. } in segment {
            for at in address..address + u64::from(bytes) {
                let known = earlier.entry(at).or_default();
                pairs.extend(
                    known
                        .iter()
                        .filter(|it| it.0 != inst && (it.1 || is_store))
                        .map(|it| [it.0, inst]),
                );
                known.extend((!known.contains(&(inst, is_store))).then_some((inst, is_store)));
            }
        }
    }
    pairs.into_iter().all(|pair| {
        let [a, b] = pair.map(|it| &subject.function[it].memory);
        a.is_empty()
            || b.is_empty()
            || a.iter().any(|a| {
                b.iter().any(|b| {
                    address_space(a) == address_space(b) && pointers.are_free_to_meet([a, b])
                })
            })
    })
}
