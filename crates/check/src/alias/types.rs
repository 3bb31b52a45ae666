//! Type-based alias analysis, on the struct-path tags that clang writes.
//!
//! A tag is a base type, an access type and an offset. A type is a name and its fields, each a type
//! and an offset; a scalar has its parent as its one field. Two accesses can alias only if, walking
//! down from the base of one, the base of the other is met at the same offset.

use mirlathe_ir::{IrModule, MemOperand, Metadata, ir_tokens};

/// How deep types are followed.
const MOST_DEPTH: usize = 64;

/// The nodes and the numbers that `!number` lists.
fn fields(ir: &IrModule, number: u32) -> Option<(Vec<u32>, Vec<u64>)> {
    let text = &ir.text()[ir.metadata(number)?.lines.clone()];
    let tokens = || ir_tokens(text).map(|(_, token)| token).skip(1);
    let nodes = tokens().filter_map(|token| token.strip_prefix('!')?.parse().ok()).collect();
    Some((nodes, tokens().filter_map(|token| token.parse().ok()).collect()))
}

/// The types that an access lies in, outermost first, each with its offset there.
fn path(ir: &IrModule, access: &MemOperand) -> Option<Vec<(u32, u64)>> {
    let Metadata::Numbered(tag) = access.metadata("tbaa")? else { return None };
    let (types, numbers) = fields(ir, tag)?;
    // The newer format gives sizes too, and is left alone.
    let (&[base, _], &[offset]) = (&types[..], &numbers[..]) else { return None };
    let mut path = vec![(base, offset)];
    for _ in 0..MOST_DEPTH {
        let &(ty, offset) = path.last()?;
        let (members, starts) = fields(ir, ty)?;
        if members.is_empty() {
            return Some(path);
        }
        let (&member, start) = members.iter().zip(starts).rfind(|&(_, start)| start <= offset)?;
        path.push((member, offset - start));
    }
    None
}

/// Whether the tags are known not to keep the accesses apart.
pub(super) fn can_meet(ir: &IrModule, accesses: [&MemOperand; 2]) -> bool {
    accesses.iter().any(|access| access.metadata("tbaa").is_none())
        || accesses.iter().all(|access| path(ir, access).is_some()) && !are_apart(ir, accesses)
}

pub(super) fn are_apart(ir: &IrModule, accesses: [&MemOperand; 2]) -> bool {
    let [Some(a), Some(b)] = accesses.map(|access| path(ir, access)) else { return false };
    let meets = |outer: &[(u32, u64)], inner: &[(u32, u64)]| {
        outer.iter().find(|step| step.0 == inner[0].0).map(|step| step.1 == inner[0].1)
    };
    let same_root = a.last().map(|root| root.0) == b.last().map(|root| root.0);
    same_root && !meets(&a, &b).or(meets(&b, &a)).unwrap_or(false)
}
