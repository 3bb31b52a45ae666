//! The words of a large function that are written once, in front of all that read them, as in SSA form.
//!
//! Such a word has one value on all paths. So it needs no place in each state, nor in the live sets, and
//! many values that live across many blocks cost no more than their number.

use mirlathe_analysis::{Cfg, Dominators};
use mirlathe_ir::Block;
use mirlathe_semantics::values::{Listing, Storage, Word};
use rustc_hash::{FxHashMap, FxHashSet};

use super::plan::{boundary, read};

/// In a state a value is simplified at each branch, which is worth the cost up to so many words times blocks.
const LEAST_SIZE: usize = 1 << 20;

pub(super) fn steady_words(listing: &Listing) -> FxHashSet<Word> {
    let (function, layout) = (listing.function(), listing.function().layout());
    if function.vregs().count().saturating_mul(layout.blocks().count()) < LEAST_SIZE {
        return FxHashSet::default();
    }
    // A word that does not qualify has no place.
    let (mut writes, mut reads) =
        (FxHashMap::<Word, Option<(Block, usize)>>::default(), Vec::new());
    for block in layout.blocks() {
        let (listed, mut has_left) = (&listing.blocks[block], false);
        for (nth, statement) in listed.statements.iter().enumerate() {
            let transfer = &statement.transfer;
            reads.extend(read(transfer, &transfer.is_needed).map(|it| (it, block, nth)));
            has_left |= statement.may_land;
            for &(word, _) in &transfer.writes {
                writes
                    .entry(word)
                    .and_modify(|it| *it = None)
                    .or_insert((!has_left).then_some((block, nth)));
            }
            has_left |= !transfer.exits.is_empty() && boundary(statement).is_none();
            let fields = boundary(statement)
                .into_iter()
                .flat_map(|it| [&it.passed, &it.received, &it.spoiled])
                .flatten();
            writes.extend(fields.chain(&statement.forgotten).map(|it| (it.word, None)));
        }
        for phis in listed.successors.iter().filter_map(|it| it.1.as_ref()) {
            reads.extend(read(phis, &phis.is_needed).map(|it| (it, block, usize::MAX)));
            writes.extend(phis.writes.iter().map(|it| (it.0, None)));
        }
    }
    let edges = layout
        .blocks()
        .flat_map(|from| listing.blocks[from].successors.iter().map(move |it| (from, it.0)));
    let (dominators, mut steady) =
        (Dominators::new(&Cfg::from_edges(layout.entry(), edges)), FxHashSet::default());
    for (word, block, nth) in
        reads.into_iter().filter(|it| matches!(it.0.storage, Storage::Virtual(_)))
    {
        let Some(write) = writes.get_mut(&word) else { continue };
        *write =
            write.filter(
                |&(own, at)| if own == block { at < nth } else { dominators.dominates(own, block) },
            );
        _ = if write.is_some() { steady.insert(word) } else { steady.remove(&word) };
    }
    steady
}
