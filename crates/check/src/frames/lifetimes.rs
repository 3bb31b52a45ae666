//! Variables that have come to share their bytes, and whether their lives allow that.
//!
//! As for LLVM, a life begins at the first use behind `LIFETIME_START`, or at that marker if the object is
//! also used elsewhere. Two lives overlap if one begins while the other may go on.

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{Block, Entity, StackKind, StackObject};
use mirlathe_semantics::values::{Listing, Role, Statement};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::verdict::{Doubt, Side, Site};

type Objects = FxHashSet<StackObject>;

pub(crate) fn has_markers(listing: &Listing) -> bool {
    listing.statements().any(|it| matches!(it.role, Role::Lifetime(..)))
}

fn uses<'a>(
    listing: &'a Listing,
    statement: &Statement,
) -> impl Iterator<Item = StackObject> + use<'a> {
    let (function, is_marker) = (listing.function(), matches!(statement.role, Role::Lifetime(..)));
    let members = listing
        .lifter
        .packet(statement.inst)
        .filter(move |&it| !is_marker && !function[it].is_debug());
    members.flat_map(|it| &function[it].operands).filter_map(|it| match it.entity() {
        Some(Entity::Stack(object)) => Some(object)
            .filter(|&it| !function[it].fixed && function[it].kind == StackKind::Default),
        _ => None,
    })
}

/// Shows `visit` each statement, with the objects that `step` may have left in a set in front of it.
fn flow(
    listing: &Listing,
    step: &dyn Fn(&Statement, &mut Objects),
    visit: &mut dyn FnMut(&Statement, &Objects),
) {
    let blocks = listing.function().layout().blocks();
    let (mut at_top, mut pending) =
        (SecondaryMap::<Block, Objects>::new(), Vec::from_iter(blocks.rev()));
    while let Some(block) = pending.pop() {
        let (listed, mut set) = (&listing.blocks[block], at_top[block].clone());
        listed.statements.iter().for_each(|it| step(it, &mut set));
        for &(next, _) in &listed.successors {
            if !set.is_subset(&at_top[next]) {
                at_top[next].extend(&set);
                pending.push(next);
            }
        }
    }
    for block in listing.function().layout().blocks() {
        for statement in &listing.blocks[block].statements {
            visit(statement, &at_top[block]);
            step(statement, &mut at_top[block]);
        }
    }
}

/// The first side's variables that share one of the second's, with that. The markers are gone then, and
/// the code is otherwise the same.
pub(super) fn merged(listings: &[Listing; 2]) -> Result<Vec<(StackObject, StackObject)>, Doubt> {
    let [before, after] = listings;
    if !has_markers(before) || has_markers(after) {
        return Ok(Vec::new());
    }
    let [old, new] = listings
        .each_ref()
        .map(|side| Vec::from_iter(side.statements().flat_map(|it| uses(side, it))));
    let mut homes: FxHashMap<StackObject, StackObject> =
        old.iter().copied().zip(new.iter().copied()).filter(|_| old.len() == new.len()).collect();
    let mut guests = SecondaryMap::<StackObject, usize>::new();
    homes.values().for_each(|&home| guests[home] += 1);
    homes.retain(|_, home| guests[*home] > 1);
    let fits = |(&guest, &home): (&StackObject, &StackObject)| {
        let (guest, home) = (&before.function()[guest], &after.function()[home]);
        guest.size <= home.size
            && guest.alignment <= home.alignment
            && guest.stack_id == home.stack_id
    };
    if !homes.iter().all(fits) || !homes.is_empty() && before.function().may_return_twice(before.ir)
    {
        return Err(Doubt::new("two variables share bytes that may not suit both"));
    }
    let mark = |statement: &Statement, set: &mut Objects, starts: &dyn Fn(StackObject) -> bool| {
        match statement.role {
            Role::Lifetime(object, true) if starts(object) => _ = set.insert(object),
            Role::Lifetime(object, false) => _ = set.remove(&object),
            _ => {}
        }
    };
    let (mut early, mut unmarked) = (Objects::default(), Objects::from_iter(homes.keys().copied()));
    flow(
        before,
        &|it, set| mark(it, set, &|object| homes.contains_key(&object)),
        &mut |statement, started| {
            early.extend(uses(before, statement).filter(|it| !started.contains(it)));
            unmarked.retain(|it| !started.contains(it));
        },
    );
    let step = |statement: &Statement, live: &mut Objects| {
        mark(statement, live, &|object| early.contains(&object) && homes.contains_key(&object));
        live.extend(
            uses(before, statement).filter(|it| homes.contains_key(it) && !early.contains(it)),
        );
    };
    let mut clash = None;
    flow(before, &step, &mut |statement, live| {
        let mut born = Objects::default();
        step(statement, &mut born);
        let others = || live.iter().chain(&born).chain(&unmarked);
        if born.iter().any(|a| others().any(|b| a != b && homes[a] == homes[b])) {
            clash.get_or_insert(Site { side: Side::Before, inst: statement.inst });
        }
    });
    match clash.is_none() && unmarked.is_empty() {
        true => Ok(Vec::from_iter(homes)),
        false => Err(Doubt::new("two variables that live together share their bytes").at(clash)),
    }
}
