//! Merges PHIs that can be one.
//!
//! Two PHIs of a block can if on each edge they have the same input, or one has none. That is common on
//! a GPU, where one PHI carries a variable round the first arm of a branch and another out of it. Those
//! that lack inputs are merged only if other PHIs relate them, since their inputs then want one cell anyway.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::graph::Graph;
use super::problem::{Phi, Problem, Value};

/// A merge can make later PHIs alike, and round a loop earlier ones.
const ROUNDS: usize = 3;
/// A PHI is compared with so many others.
const TRIES: usize = 16;

/// Sets of values, each named by one of them.
#[derive(Default)]
struct Sets(SecondaryMap<Value, Option<Value>>);

impl Sets {
    fn find(&mut self, mut value: Value) -> Value {
        while let Some(next) = self.0[value] {
            self.0[value] = self.0[next].or(Some(next));
            value = next;
        }
        value
    }

    fn join(&mut self, gone: Value, kept: Value) {
        let (gone, kept) = (self.find(gone), self.find(kept));
        if gone != kept {
            self.0[gone] = Some(kept);
        }
    }
}

pub(super) fn merge_phis(graph: &Graph, problem: &mut Problem) {
    let (mut webs, mut same, mut has_merged) = (Sets::default(), Sets::default(), false);
    for phi in problem.blocks.values().flat_map(|it| &it.phis) {
        let inputs = phi.inputs.iter().flatten().filter(|&&it| problem.recipe(it).is_none());
        inputs.for_each(|&input| webs.join(input, phi.result));
    }
    for _ in 0..ROUNDS {
        let mut is_changed = false;
        for block in
            graph.order().filter(|&it| problem.blocks[it].phis.len() > 1).collect::<Vec<_>>()
        {
            let (mut kept, mut relatives) =
                (Vec::<Phi>::new(), FxHashMap::<_, Vec<usize>>::default());
            for mut phi in std::mem::take(&mut problem.blocks[block].phis) {
                phi.inputs.iter_mut().flatten().for_each(|input| *input = same.find(*input));
                let others = relatives
                    .entry((webs.find(phi.result), problem.values[phi.result].shape))
                    .or_default();
                let agrees = |&&other: &&usize| {
                    kept[other]
                        .inputs
                        .iter()
                        .zip(&phi.inputs)
                        .all(|(a, b)| a == b || a.is_none() || b.is_none())
                };
                let Some(&other) = others.iter().rev().take(TRIES).find(agrees) else {
                    others.push(kept.len());
                    kept.push(phi);
                    continue;
                };
                kept[other].inputs.iter_mut().zip(phi.inputs).for_each(|(a, b)| *a = a.or(b));
                same.join(phi.result, kept[other].result);
                is_changed = true;
            }
            problem.blocks[block].phis = kept;
        }
        has_merged |= is_changed;
        if !is_changed {
            break;
        }
    }
    if has_merged {
        problem.rename(|value| same.find(value));
    }
}
