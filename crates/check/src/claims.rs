//! What memory operands tell later passes. The second side may tell them less, but nothing new.

use mirlathe_ir::fields::MemOperandFields;
use mirlathe_ir::{
    MemAttribute, MemFlags, MemOperand, MemSize, Metadata, Ordering, Pointer, Symbol, Type,
};
use mirlathe_semantics::stated_alignment;

use crate::code::Known;
use crate::identity::Identities;
use crate::verdict::Side;

/// Why the second side may not stand for the first.
pub(crate) type Refinement = Result<(), &'static str>;

pub(crate) const WEAKER_ORDERING: &str = "an atomic access has a weaker ordering";

pub(crate) fn require(holds: bool, reason: &'static str) -> Refinement {
    if holds { Ok(()) } else { Err(reason) }
}

/// llc reads a number of bytes as a scalar of that size.
fn as_type(size: MemSize) -> MemSize {
    match size {
        MemSize::Bytes(bytes) => {
            MemSize::Type(Type(format!("s{}", u128::from(bytes) * 8).as_str().into()))
        }
        other => other,
    }
}

/// Whether `text` is how llc prints a metadata node that has no number. It cannot read that back, so the
/// file says nothing by it.
pub(crate) fn is_address(text: Symbol) -> bool {
    text.as_str().starts_with("<0x")
}

pub(crate) fn address_space(access: &MemOperand) -> Option<u64> {
    access.attributes.iter().find_map(|attribute| match *attribute {
        MemAttribute::AddressSpace(space) => Some(space),
        _ => None,
    })
}

/// Compares the memory operands of two instructions.
pub(crate) struct MemoryClaims<'c, 'a> {
    pub(crate) identities: &'c Identities<'a>,
    /// The target's flags that only steer a heuristic.
    pub(crate) hints: &'c [&'c str],
    /// Whether they say how much is accessed, as those of generic opcodes do, and do not just repeat it.
    pub(crate) are_binding: bool,
}

impl MemoryClaims<'_, '_> {
    /// An instruction may make any of the accesses that it lists, and with none listed any at all.
    pub(crate) fn refine(&self, before: &[MemOperand], after: &[MemOperand]) -> Refinement {
        if self.are_binding {
            require(before.len() == after.len(), "a memory operand has come or gone")?;
            return before.iter().zip(after).try_for_each(|(old, new)| self.refine_one(old, new));
        }
        require(after.is_empty() || !before.is_empty(), "a memory operand is new")?;
        before.iter().filter(|_| !after.is_empty()).try_for_each(|old| {
            let outcomes = after.iter().map(|new| self.refine_one(old, new));
            outcomes.reduce(|first, next| next.or(first)).unwrap_or(Ok(()))
        })
    }

    fn target_flags(&self, flags: Option<Symbol>) -> Vec<&'static str> {
        let words = flags.into_iter().flat_map(|it| it.as_str().split_whitespace());
        let mut words: Vec<_> =
            words.filter(|word| !self.hints.contains(&word.trim_matches('"'))).collect();
        words.sort_unstable();
        words
    }

    pub(crate) fn refine_one(&self, before: &MemOperand, after: &MemOperand) -> Refinement {
        let MemOperandFields {
            flags,
            other_flags,
            sync_scope,
            ordering,
            failure_ordering,
            size,
            pointer,
            offset,
            attributes,
        } = after.fields();
        // A bit for each guarantee.
        let rank = |it: Option<Ordering>| match it {
            None => 0,
            Some(Ordering::Unordered) => 1,
            Some(Ordering::Monotonic) => 3,
            Some(Ordering::Acquire) => 7,
            Some(Ordering::Release) => 11,
            Some(Ordering::AcquireRelease) => 15,
            Some(_) => 31,
        };
        require(rank(before.ordering) & !rank(*ordering) == 0, WEAKER_ORDERING)?;
        require(
            (before.ordering, before.failure_ordering) == (*ordering, *failure_ordering)
                && before.sync_scope.map(|it| it.decoded()) == sync_scope.map(|it| it.decoded()),
            "an atomic access has another ordering or scope",
        )?;
        let (gained, lost) = (*flags - before.flags, before.flags - *flags);
        require(!lost.contains(MemFlags::VOLATILE), "an access is no longer volatile")?;
        require(
            !(gained | lost).intersects(MemFlags::LOAD | MemFlags::STORE),
            "a memory operand has another direction",
        )?;
        require(
            (gained - MemFlags::VOLATILE).is_empty(),
            "an access has become invariant, dereferenceable or non-temporal",
        )?;
        require(
            self.target_flags(before.other_flags) == self.target_flags(*other_flags),
            "a memory operand has other target flags",
        )?;
        // To name more bytes is to say less, unless it says that they can be read.
        let may_grow = !self.are_binding && !flags.contains(MemFlags::DEREFERENCEABLE);
        let sizes = before.bytes().zip(after.bytes());
        require(
            as_type(before.size) == as_type(*size)
                || !self.are_binding && sizes.is_some_and(|(old, new)| old == new)
                || may_grow
                    && (*size == MemSize::Unknown || sizes.is_some_and(|(old, new)| old < new)),
            "a memory operand has another size",
        )?;
        let old = self.identities.pointer(Side::Before, before.pointer);
        // Two files may differ in whether they have the data layout that an expression is folded by.
        let is_same_text =
            matches!(pointer, Some(Pointer::IrConstant(_))) && before.pointer == *pointer;
        let new = if is_same_text { old } else { self.identities.pointer(Side::After, *pointer) };
        require(
            new.is_none() || (old, before.offset) == (new, *offset),
            "a memory operand points elsewhere",
        )?;
        require(
            stated_alignment(after) <= stated_alignment(before),
            "a memory operand claims more alignment",
        )?;
        let space = |side: Side, access: &MemOperand| {
            address_space(access)
                .or_else(|| self.identities.subjects[side].address_space_of(access.pointer))
        };
        let is_stated_alike = address_space(before) == address_space(after)
            && (address_space(before).is_some() || old == new);
        require(
            is_stated_alike
                || space(Side::Before, before)
                    .is_some_and(|it| Some(it) == space(Side::After, after)),
            "a memory operand has another address space",
        )?;
        let is_unknown = |it: &&MemAttribute| matches!(it, MemAttribute::Other(_));
        let is_kept = |old: &MemAttribute| attributes.contains(old);
        require(
            before.attributes.iter().filter(is_unknown).all(is_kept),
            "a memory operand has changed",
        )?;
        attributes.iter().try_for_each(|attribute| match *attribute {
            MemAttribute::Align(_) | MemAttribute::BaseAlign(_) | MemAttribute::AddressSpace(_) => {
                Ok(())
            }
            MemAttribute::Metadata(kind, Metadata::Inline(text)) if is_address(text) => require(
                before.metadata(kind.as_str()).is_some(),
                "a memory operand has new metadata",
            ),
            MemAttribute::Metadata(kind, node) => {
                let old = before.metadata(kind.as_str());
                let old = old.and_then(|node| self.identities.metadata(Side::Before, node));
                let is_same = old.is_some() && old == self.identities.metadata(Side::After, node);
                require(is_same, "a memory operand has new metadata")
            }
            _ => require(before.attributes.contains(attribute), "a memory operand has changed"),
        })
    }
}

/// How many bytes from its address on `known` is sure to access, and all that it computes with. Where
/// the opcode leaves that open, its memory operand tells.
pub(crate) fn bytes_read(known: &Known) -> Option<u32> {
    let size = known.footprint.access.as_ref()?.size?;
    let stated = known.data.memory.iter().map(MemOperand::bytes).max().flatten();
    let stated = stated.and_then(|bytes| u32::try_from(bytes).ok());
    Some(stated.unwrap_or(size.most).clamp(size.least, size.most.max(size.least)))
}
