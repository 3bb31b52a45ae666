//! Orders definitions that refer to each other, so that nothing need recurse on their depth.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The indices of `needs`, each behind those that it lists, and otherwise the least first. Those on
/// a cycle, and those that need them, are left out.
pub(super) fn needs_first(needs: &[Vec<usize>]) -> Vec<usize> {
    let mut users = vec![Vec::new(); needs.len()];
    for (user, needed) in needs.iter().enumerate() {
        needed.iter().for_each(|&needed| users[needed].push(user));
    }
    let mut waiting = Vec::from_iter(needs.iter().map(Vec::len));
    let mut ready =
        BinaryHeap::from_iter((0..needs.len()).filter(|&it| waiting[it] == 0).map(Reverse));
    let mut order = Vec::with_capacity(needs.len());
    while let Some(Reverse(next)) = ready.pop() {
        order.push(next);
        for &user in &users[next] {
            waiting[user] -= 1;
            if waiting[user] == 0 {
                ready.push(Reverse(user));
            }
        }
    }
    order
}
