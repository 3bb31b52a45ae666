//! The order in which one side's blocks are walked, and which of its words are live where.
//!
//! A *loop* is a strongly connected part of the graph, and its *headers* are the blocks at which it is
//! entered. Without the edges into those, it may hold further loops. So irreducible code has loops too.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use mirlathe_ir::Block;
use mirlathe_semantics::values::{
    Boundary, Exit, Listing, Op, Role, Statement, Term, Transfer, Word,
};
use rustc_hash::{FxHashMap, FxHashSet};

const MOST_NESTING: usize = 64;

pub(super) enum Item {
    Block(Block),
    Loop(Loop),
}

pub(super) struct Loop {
    /// In the order of the layout.
    pub(super) headers: Vec<Block>,
    pub(super) body: Vec<Item>,
    /// The words that its statements write, in that order.
    pub(super) written: indexmap::IndexSet<Word, rustc_hash::FxBuildHasher>,
    /// Whether it calls, or does something else that is sure to change memory.
    pub(super) has_effects: bool,
}

/// The part of a transfer that anything depends on.
#[derive(Clone, Default)]
pub(super) struct Needs {
    pub(super) terms: Vec<bool>,
    pub(super) writes: Vec<bool>,
}

pub(super) struct Plan {
    /// Each item comes after all that lead to it.
    pub(super) items: Vec<Item>,
    /// The words that are live behind the PHIs of each block.
    pub(super) live: SecondaryMap<Block, FxHashSet<Word>>,
    pub(super) needs: SecondaryMap<Block, Vec<Needs>>,
    /// The words that have one value on all paths, and are in no live set.
    pub(super) steady: FxHashSet<Word>,
}

pub(super) fn boundary(statement: &Statement) -> Option<&Boundary> {
    match &statement.role {
        Role::Boundary(boundary) | Role::Opaque(boundary) => Some(boundary),
        _ => None,
    }
}

/// The words that `statement` gives a value.
pub(super) fn written(statement: &Statement) -> impl Iterator<Item = Word> {
    let received = boundary(statement).into_iter().flat_map(|it| &it.received);
    statement.transfer.writes.iter().map(|it| it.0).chain(received.map(|it| it.word))
}

pub(super) fn read(transfer: &Transfer, needed: &[bool]) -> impl Iterator<Item = Word> {
    let terms = transfer.terms.all().filter(|it| needed[it.index()]);
    terms.filter_map(|it| {
        if let Op::Word(word) = transfer.terms.node(it).op { Some(word) } else { None }
    })
}

/// `preserved`, if `statement` leaves the function.
fn given_back(statement: &Statement, preserved: &[Word]) -> impl Iterator<Item = Word> {
    let leaves = statement
        .transfer
        .exits
        .iter()
        .any(|it| matches!(it.1, Exit::Return(_) | Exit::TailCall(_)));
    preserved.iter().copied().filter(move |_| leaves)
}

/// Whether control that gets to `block` is undefined.
pub(super) fn is_unreachable(listing: &Listing, block: Block) -> bool {
    let listed = &listing.blocks[block];
    listed.statements.is_empty()
        && listed.successors.is_empty()
        && listing.function().layout().entry() != Some(block)
}

struct Nesting<'l> {
    listing: &'l Listing<'l>,
    predecessors: SecondaryMap<Block, Vec<Block>>,
    places: SecondaryMap<Block, usize>,
}

impl Nesting<'_> {
    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.listing.blocks[block].successors.iter().map(|it| it.0)
    }

    /// The strongly connected parts of what `starts` lead to along edges that `is_inside`, by Kosaraju's method.
    fn components(&self, starts: &[Block], is_inside: &dyn Fn(Block) -> bool) -> Vec<Vec<Block>> {
        let (mut seen, mut finished) = (FxHashSet::default(), Vec::new());
        let mut stack = Vec::from_iter(starts.iter().map(|&it| (it, false)));
        while let Some((block, is_done)) = stack.pop() {
            if is_done {
                finished.push(block);
            } else if seen.insert(block) {
                stack.push((block, true));
                stack.extend(
                    self.successors(block).filter(|&it| is_inside(it)).map(|it| (it, false)),
                );
            }
        }
        let mut components = Vec::new();
        for root in finished.into_iter().rev() {
            let (mut members, mut next) = (Vec::from_iter(seen.take(&root)), 0);
            while let Some(&block) = members.get(next) {
                members.extend(
                    self.predecessors[block]
                        .iter()
                        .filter(|it| is_inside(block) && seen.remove(it)),
                );
                next += 1;
            }
            members.sort_unstable_by_key(|&it| self.places[it]);
            components.extend((next > 0).then_some(members));
        }
        components
    }

    /// What is undefined comes as early as it can, so that the other arm of its branch knows.
    fn items(
        &self,
        starts: &[Block],
        is_inside: &dyn Fn(Block) -> bool,
        depth: usize,
    ) -> Option<Vec<Item>> {
        let components = self.components(starts, is_inside);
        let owners = components
            .iter()
            .enumerate()
            .flat_map(|(nth, it)| it.iter().map(move |&block| (block, nth)));
        let owners: FxHashMap<Block, usize> = owners.collect();
        let exits = |nth: usize| {
            let all = components[nth]
                .iter()
                .flat_map(|&it| self.successors(it))
                .filter(|&it| is_inside(it));
            all.map(|it| owners[&it]).filter(move |&it| it != nth)
        };
        let mut waiting = vec![0; components.len()];
        (0..components.len()).flat_map(exits).for_each(|it| waiting[it] += 1);
        let rank = |nth: usize| {
            (
                !is_unreachable(self.listing, components[nth][0]),
                self.places[components[nth][0]],
                nth,
            )
        };
        let mut ready: BTreeSet<_> =
            (0..components.len()).filter(|&it| waiting[it] == 0).map(rank).collect();
        let mut items = Vec::new();
        while let Some((.., nth)) = ready.pop_first() {
            for next in exits(nth) {
                waiting[next] -= 1;
                ready.extend((waiting[next] == 0).then(|| rank(next)));
            }
            items.push(match components[nth][..] {
                [block] if !(is_inside(block) && self.predecessors[block].contains(&block)) => {
                    Item::Block(block)
                }
                ref members => {
                    let is_entered = |&&it: &&Block| {
                        starts.contains(&it)
                            || self.predecessors[it]
                                .iter()
                                .any(|from| owners.get(from).is_some_and(|&own| own != nth))
                    };
                    let headers = Vec::from_iter(members.iter().filter(is_entered).copied());
                    let is_inner = |it| owners.get(&it) == Some(&nth) && !headers.contains(&it);
                    let body = self.items(&headers, &is_inner, depth.checked_sub(1)?)?;
                    Item::Loop(self.describe(members, headers, body))
                }
            });
        }
        Some(items)
    }

    fn describe(&self, members: &[Block], headers: Vec<Block>, body: Vec<Item>) -> Loop {
        let listed = || members.iter().map(|&it| &self.listing.blocks[it]);
        let phis = listed()
            .flat_map(|it| &it.successors)
            .filter_map(|it| it.1.as_ref())
            .flat_map(|it| &it.writes);
        let written = phis
            .map(|it| it.0)
            .chain(listed().flat_map(|it| &it.statements).flat_map(written))
            .collect();
        let has_effects =
            listed().flat_map(|it| &it.statements).filter_map(boundary).any(|it| it.touches_memory);
        Loop { headers, body, written, has_effects }
    }
}

impl Plan {
    /// `pinned` are live everywhere, and `preserved` at the exits. `None` if that takes more than `budget` steps.
    pub(super) fn new(
        listing: &Listing,
        [pinned, preserved]: [&[Word]; 2],
        budget: usize,
    ) -> Option<Plan> {
        let layout = listing.function().layout();
        let mut nesting =
            Nesting { listing, predecessors: SecondaryMap::new(), places: SecondaryMap::new() };
        for (place, block) in layout.blocks().enumerate() {
            nesting.places[block] = place;
            listing.blocks[block]
                .successors
                .iter()
                .for_each(|it| nesting.predecessors[it.0].push(block));
        }
        let items = nesting.items(&[layout.entry()?], &|_| true, MOST_NESTING)?;
        let steady = super::steady::steady_words(listing);
        let mut plan =
            Plan { items, live: SecondaryMap::new(), needs: SecondaryMap::new(), steady };
        plan.find_live(listing, &nesting.predecessors, preserved, budget)?;
        for block in layout.blocks() {
            plan.live[block].extend(pinned);
        }
        for block in layout.blocks() {
            let mut live = FxHashSet::from_iter(pinned.iter().copied());
            for (to, phis) in &listing.blocks[block].successors {
                live.extend(&plan.live[*to]);
                live.extend(phis.iter().flat_map(|it| read(it, &it.is_needed)));
            }
            plan.needs[block] = scan(
                &listing.blocks[block].statements,
                &mut live,
                &plan.steady,
                [pinned, preserved],
            );
        }
        Some(plan)
    }

    /// Follows each word back from where it is read.
    fn find_live(
        &mut self,
        listing: &Listing,
        predecessors: &SecondaryMap<Block, Vec<Block>>,
        preserved: &[Word],
        mut budget: usize,
    ) -> Option<()> {
        let (mut defined, mut pending) =
            (SecondaryMap::<Block, FxHashSet<Word>>::new(), Vec::new());
        let mut on_edges = FxHashSet::default();
        for block in listing.function().layout().blocks() {
            let (listed, mut own, mut has_left) =
                (&listing.blocks[block], FxHashSet::default(), false);
            for statement in &listed.statements {
                let transfer = &statement.transfer;
                let mut inputs = Vec::from_iter(read(transfer, &transfer.is_needed));
                inputs.extend(given_back(statement, preserved));
                // A part of a word leaves the rest as it was.
                let fields = boundary(statement).into_iter().flat_map(|it| {
                    it.passed.iter().chain(it.received.iter().filter(|it| it.bits < it.word_bits))
                });
                inputs.extend(fields.map(|it| it.word));
                pending.extend(
                    inputs.into_iter().filter(|it| !own.contains(it)).map(|it| (block, it)),
                );
                has_left |= statement.may_land;
                own.extend(written(statement).filter(|_| !has_left));
                has_left |= !transfer.exits.is_empty() && boundary(statement).is_none();
            }
            for (to, phis) in listed.successors.iter().filter_map(|it| Some((it.0, it.1.as_ref()?)))
            {
                pending.extend(
                    read(phis, &phis.is_needed)
                        .filter(|it| !own.contains(it))
                        .map(|it| (block, it)),
                );
                on_edges.extend(phis.writes.iter().map(|it| (block, to, it.0)));
            }
            defined[block] = own;
        }
        pending.retain(|it| !self.steady.contains(&it.1));
        while let Some((block, word)) = pending.pop() {
            budget = budget.checked_sub(1)?;
            if self.live[block].insert(word) {
                let passes = |&&from: &&Block| {
                    !defined[from].contains(&word) && !on_edges.contains(&(from, block, word))
                };
                pending.extend(predecessors[block].iter().filter(passes).map(|&from| (from, word)));
            }
        }
        Some(())
    }
}

/// Goes back through a block, behind which `live` are live.
fn scan(
    statements: &[Statement],
    live: &mut FxHashSet<Word>,
    steady: &FxHashSet<Word>,
    [pinned, preserved]: [&[Word]; 2],
) -> Vec<Needs> {
    let first_exit = statements
        .iter()
        .position(|it| it.may_land || !it.transfer.exits.is_empty() && boundary(it).is_none());
    let each = statements.iter().enumerate().rev().map(|(nth, statement)| {
        let transfer = &statement.transfer;
        let passed = boundary(statement).into_iter().flat_map(|it| &it.passed).map(|it| it.word);
        live.extend(passed.clone().chain(given_back(statement, preserved)));
        let stays = |word| pinned.contains(&word) || first_exit.is_some_and(|it| it < nth);
        let writes = transfer.writes.iter().map(|it| {
            steady.contains(&it.0)
                || if stays(it.0) { live.contains(&it.0) } else { live.remove(&it.0) }
        });
        let writes = Vec::from_iter(writes);
        let own = transfer.writes.iter().zip(&writes).filter(|it| *it.1).map(|it| it.0.1);
        let promised: Option<Term> = transfer.promise.map(|it| it.1);
        let terms = transfer.needed(own.chain(transfer.effect_roots()).chain(promised).collect());
        live.extend(read(transfer, &terms).chain(passed));
        Needs { terms, writes }
    });
    let mut all = Vec::from_iter(each);
    all.reverse();
    all
}
