//! Puts moves that happen at once into an order.
//!
//! A move is ready when no other still reads its destination. What remains when none is ready are
//! plain cycles, which the caller closes with swaps or through a spare place.

use std::collections::VecDeque;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// One step of a parallel copy. Moves are named by their places in the list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CopyStep {
    /// A move whose destination nothing reads any more.
    Move(usize),
    /// Two or more moves, of which each reads what the next writes, and the last what the first writes.
    Cycle(Vec<usize>),
}

/// The steps that carry out `moves`, each a destination and a source, in linear time. No two may have
/// the same destination. A move of a place to itself takes no step.
pub fn sequence_copies<P: Copy + Eq + Hash>(moves: &[(P, P)]) -> Vec<CopyStep> {
    if let [(to, from)] = moves
        && to != from
    {
        return vec![CopyStep::Move(0)];
    }
    let real = || (0..moves.len()).filter(|&it| moves[it].0 != moves[it].1);
    let writers: FxHashMap<P, usize> = real().map(|it| (moves[it].0, it)).collect();
    // The move that overwrites the source of each.
    let next: Vec<Option<usize>> =
        moves.iter().map(|(_, from)| writers.get(from).copied()).collect();
    let mut readers = vec![0; moves.len()];
    real().filter_map(|it| next[it]).for_each(|it| readers[it] += 1);
    let mut ready: VecDeque<usize> = real().filter(|&it| readers[it] == 0).collect();
    let mut steps = Vec::new();
    while let Some(done) = ready.pop_front() {
        steps.push(CopyStep::Move(done));
        if let Some(waiting) = next[done] {
            readers[waiting] -= 1;
            ready.extend((readers[waiting] == 0).then_some(waiting));
        }
    }
    for first in real() {
        let round = std::iter::successors(Some(first), |&it| next[it]);
        let cycle: Vec<usize> =
            round.take_while(|&it| std::mem::take(&mut readers[it]) > 0).collect();
        steps.extend((!cycle.is_empty()).then_some(CopyStep::Cycle(cycle)));
    }
    steps
}
