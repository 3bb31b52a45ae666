//! Whether the memory operands of the second side are true, as far as the first side's show.

use mirlathe_ir::{Inst, MemAttribute, MemFlags, MemOperand, Pointer};
use mirlathe_semantics::stated_alignment;
use mirlathe_solver::Term;

use super::accesses::{Accessed, Earlier, Target};
use super::memory::Span;
use super::walk::{Walk, Walked};
use crate::alias::Root;
use crate::claims::{MemoryClaims, Refinement, address_space, require};
use crate::context::symbols::MOVED_POINTER;
use crate::verdict::Side;

impl Walk<'_> {
    pub(super) fn has_moved_pointer(&self, inst: Inst) -> bool {
        !self.is_first() && self.pair.moved.contains(&inst)
    }

    pub(super) fn check_claims(&mut self, accessed: &Accessed) -> Walked {
        for (inst, span, target) in accessed {
            let own = Vec::from_iter(
                accessed.iter().filter(|it| it.0 == *inst && it.1.base == span.base).map(|it| it.1),
            );
            let range = own.iter().map(|it| it.offset).min().unwrap_or(0)
                ..own.iter().map(|it| it.range().end).max().unwrap_or(0);
            let whole = Span { base: span.base, offset: range.start, bytes: range.len() as i32 };
            let operands = &self.listing().function()[*inst].memory;
            let shared = self
                .memories
                .object(&self.values, span.base)
                .filter(|it| self.stack.shared.contains_key(it));
            let outcome = match target {
                _ if shared.is_none() && self.has_moved_pointer(*inst) => Err(MOVED_POINTER),
                Target::Cells => self.of_cells(operands, *span, accessed.len() > 1),
                _ if self.is_first() || operands.is_empty() => Ok(()),
                Target::Constant => require(
                    operands.iter().all(|it| !matches!(it.pointer, Some(Pointer::Object(_)))),
                    "a memory operand points elsewhere",
                ),
                Target::Shared(_) if let Some(object) = shared => {
                    operands.iter().try_for_each(|it| self.of_shared_object(it, object))
                }
                Target::Shared(_) => {
                    let all = accessed.iter().filter(|it| it.0 == *inst).filter_map(|it| {
                        if let Target::Shared(all) = &it.2 { Some(all) } else { None }
                    });
                    self.of_shared(*inst, *span, whole, &Vec::from_iter(all.flatten().copied()))
                }
            };
            outcome.or_else(|reason| self.doubt(reason))?;
        }
        Ok(())
    }

    /// Whether `span` lies in the object that `operand` names; `None` if that cannot be told.
    fn lies_in_object(&mut self, operand: &MemOperand, span: Span) -> Option<bool> {
        let place = self.pair.frames.places[self.side][operand.object()?]?;
        let object = self.extent(place);
        (object.base == span.base).then(|| object.common(span).is_some())
    }

    /// Both sides are held to this, since the first side's rows have told which bytes are cells.
    fn of_cells(&mut self, operands: &[MemOperand], span: Span, has_others: bool) -> Refinement {
        let mut fits = |operand: &MemOperand| match operand.pointer {
            _ if operand.flags.contains(MemFlags::INVARIANT) => false,
            None | Some(Pointer::Unknown | Pointer::Stack) => true,
            Some(Pointer::Object(_)) => self.lies_in_object(operand, span) != Some(false),
            _ => false,
        };
        // A push from memory names only what it reads.
        require(
            operands.is_empty() || has_others || operands.iter().any(&mut fits),
            "a memory operand does not fit the bytes of the frame that are accessed",
        )?;
        let stated: Option<u64> = operands
            .iter()
            .try_fold(0, |sum: u64, it| sum.checked_add(it.object().and(it.bytes())?));
        require(
            self.is_first()
                || has_others
                || stated.is_none_or(|it| it == 0 || it >= span.bytes as u64),
            "a memory operand leaves out bytes that are accessed",
        )?;
        let start = self.start_of(span);
        let zeros = self.values.graph().low_zeros(start);
        require(
            self.is_first()
                || has_others
                || operands.is_empty()
                || operands.iter().any(|it| stated_alignment(it).ilog2() <= zeros),
            "a memory operand claims more alignment",
        )
    }

    /// `span` is one of the parts of `whole` that `inst` accesses.
    fn of_shared(
        &mut self,
        inst: Inst,
        span: Span,
        whole: Span,
        earlier: &[Earlier],
    ) -> Refinement {
        let operands = &self.listing().function()[inst].memory;
        let claims = MemoryClaims {
            identities: self.pair.identities,
            hints: self.listing().lifter.machine.memory_hints(),
            are_binding: false,
        };
        let spaces = Vec::from_iter(
            earlier
                .iter()
                .flat_map(|it| self.operands_of(it).to_vec())
                .map(|it| address_space(&it)),
        );
        require(
            operands
                .iter()
                .map(address_space)
                .all(|it| spaces.contains(&it) || it.is_none() && spaces.is_empty()),
            "a memory operand has another address space",
        )?;
        let mut left = vec![true; span.bytes as usize];
        let mut outcome = Err("a memory operand is new");
        let has_direction = |it: &Earlier| {
            operands.iter().any(|own| {
                own.flags.contains(if it.loaded.is_some() {
                    MemFlags::LOAD
                } else {
                    MemFlags::STORE
                })
            })
        };
        for other in earlier.iter().filter(|it| it.span.common(span).is_some() && has_direction(it))
        {
            let olds = &self.operands_of(other)[..];
            let is_same = !olds.is_empty()
                && (operands.len() > 1
                    || olds.len() == 1 && other.span == whole
                    || olds == &operands[..]);
            let mut own = require(is_same, "a memory operand is new")
                .and_then(|()| claims.refine(olds, operands));
            for (old, new) in olds.iter().flat_map(|old| operands.iter().map(move |new| (old, new)))
            {
                own = own.or_else(|_| {
                    self.has_true_place(new, whole, earlier)?;
                    claims.refine_one(&placed_like(old, new), new)
                });
            }
            match own {
                Ok(()) => other
                    .span
                    .common(span)
                    .into_iter()
                    .flat_map(Span::range)
                    .for_each(|at| left[(at - span.offset) as usize] = false),
                Err(_) => outcome = own,
            }
            if !left.contains(&true) {
                return Ok(());
            }
        }
        // Of bytes that the first side does not touch, only their place can be claimed.
        let is_bare = |it: &MemOperand| {
            !it.flags.intersects(MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE)
                && !it.attributes.iter().any(|it| matches!(it, MemAttribute::Metadata(..)))
        };
        let is_wider =
            left.contains(&false) && !operands.iter().any(|it| it.flags.contains(MemFlags::STORE));
        if is_wider
            || operands
                .iter()
                .all(|it| is_bare(it) && self.has_true_place(it, whole, earlier).is_ok())
        {
            Ok(())
        } else {
            outcome
        }
    }

    /// Whether `operand` is right about where `whole` lies, how large it is and how it is aligned.
    fn has_true_place(
        &mut self,
        operand: &MemOperand,
        whole: Span,
        earlier: &[Earlier],
    ) -> Refinement {
        let identities = self.pair.identities;
        let pointer = identities.pointer(Side::After, operand.pointer);
        let start = self.start_of(whole);
        let mut known = 1 << self.values.graph().low_zeros(start).min(32);
        let mut is_placed = pointer.is_none() || self.lies_in_object(operand, whole) == Some(true);
        for other in earlier.iter().filter(|it| it.span.base == whole.base) {
            let distance = i64::from(whole.offset - other.start);
            for old in &self.operands_of(other) {
                is_placed |= identities.pointer(Side::Before, old.pointer) == pointer
                    && operand.offset == old.offset.saturating_add(distance);
                known =
                    known.max(stated_alignment(old).min(1 << distance.trailing_zeros().min(32)));
            }
        }
        require(is_placed, "a memory operand points elsewhere")?;
        require(
            operand.bytes().is_none_or(|it| it >= whole.bytes as u64),
            "a memory operand has another size",
        )?;
        require(stated_alignment(operand) <= known, "a memory operand claims more alignment")
    }

    /// The variables that share `object` must all go by one name, and have no types, or else alias analysis
    /// would keep them apart.
    fn of_shared_object(&mut self, operand: &MemOperand, object: Term) -> Refinement {
        let is_bare = !operand
            .attributes
            .iter()
            .any(|it| matches!(it, MemAttribute::Metadata(kind, _) if *kind != "range"));
        let is_named_alike = match self.memories.pointers(Side::After).resolve(operand).0 {
            root @ Root::Local(_) => {
                *self.stack.shared.entry(object).or_default().get_or_insert(root) == root
            }
            _ => true,
        };
        require(
            is_bare && is_named_alike,
            "the memory operands keep apart two variables that share their bytes",
        )
    }
}

/// What `old` says of the bytes that `new` names.
fn placed_like(old: &MemOperand, new: &MemOperand) -> MemOperand {
    let is_alignment =
        |it: &MemAttribute| matches!(it, MemAttribute::Align(_) | MemAttribute::BaseAlign(_));
    let mut moved = old.clone();
    (moved.pointer, moved.offset, moved.size) = (new.pointer, new.offset, new.size);
    moved.attributes.retain(|it| !is_alignment(it));
    moved.attributes.extend(new.attributes.iter().copied().filter(is_alignment));
    moved
}
