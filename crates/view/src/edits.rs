//! The comparison of two lists of lines.
//!
//! It uses gitoxide's fork of `imara-diff`: the original is quadratic in a run of repeated lines.

use std::hash::Hash;
use std::ops::Range;

use gix_imara_diff::{Algorithm, Diff, InternedInput, Interner};

/// Lines that both lists have, and the change that follows them. Each pair is old, then new.
pub(crate) struct Edit {
    pub(crate) same: [Range<usize>; 2],
    pub(crate) changed: [Range<usize>; 2],
}

/// The edits from `old` to `new`, of which only the last changes nothing. Where the shortest list
/// would take long to find, a longer one does.
pub(crate) fn between<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<Edit> {
    let interner = Interner::new(old.len());
    let mut input = InternedInput { before: Vec::new(), after: Vec::new(), interner };
    input.update_before(old.iter());
    input.update_after(new.iter());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let widen = |lines: Range<u32>| lines.start as usize..lines.end as usize;
    let changes = diff.hunks().map(|hunk| [hunk.before, hunk.after].map(widen));
    let mut done = [0, 0];
    let edit = |changed: [Range<usize>; 2]| {
        let same = [0, 1].map(|side| done[side]..changed[side].start);
        done = changed.each_ref().map(|lines| lines.end);
        Edit { same, changed }
    };
    changes.chain([[old.len(), new.len()].map(|end| end..end)]).map(edit).collect()
}
