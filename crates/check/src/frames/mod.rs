//! Where the stack objects of both sides lie.
//!
//! The first side is right wherever its objects lie, so long as those that live together are apart and
//! each is aligned. So they are put where the second side has them, and that is checked here.

mod lifetimes;
mod prologue;
pub(crate) mod save_points;

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{FrameState, Function, StackKind, StackObject, StackObjectData};
use mirlathe_semantics::values::{Listing, Role};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::lifetimes::has_markers;
pub(crate) use self::prologue::Realignment;
use crate::identity::Identities;
use crate::verdict::{Doubt, Side};

/// No object is larger, and none lies further from its anchor.
const MOST_BYTES: u64 = 1 << 28;

/// An address that the code does not decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Anchor {
    /// The stack pointer before the call of the function.
    Top,
    /// What the prologue rounds the stack pointer down to.
    Aligned,
    /// The stack pointer of a frame that is not laid out.
    Bottom,
    /// The block of objects that have a `local-offset`.
    Locals,
    /// An object, by its common number.
    Object(StackObject),
}

/// Some bytes at a distance from an anchor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Extent {
    pub(crate) anchor: Anchor,
    pub(crate) offset: i32,
    pub(crate) bytes: i32,
}

#[derive(Default)]
pub(crate) struct Frames {
    /// Whether each side has its prologue.
    pub(crate) is_laid_out: [bool; 2],
    pub(crate) places: [SecondaryMap<StackObject, Option<Extent>>; 2],
    pub(crate) alignments: FxHashMap<Anchor, u64>,
    /// What only spills and reloads reach.
    pub(crate) slots: Vec<Extent>,
    /// What pointers may reach.
    pub(crate) variables: Vec<Extent>,
    pub(crate) realignment: Option<Realignment>,
    /// The first side's stack pointer, where an `alloca` makes it matter that it is the second's.
    pub(crate) bottom: Option<Extent>,
    /// The objects of the second side that stand for several.
    pub(crate) shared: Vec<Extent>,
}

fn rows(function: &Function) -> impl Iterator<Item = (StackObject, &StackObjectData)> {
    let all = function.stack_objects().map(|it| (it, &function[it]));
    all.filter(|(_, row)| row.declared && row.kind != StackKind::VariableSized)
}

fn extent(anchor: Anchor, offset: i64, row: &StackObjectData) -> Option<Extent> {
    let is_plain = row.stack_id.is_none() && row.size.max(offset.unsigned_abs()) <= MOST_BYTES;
    is_plain.then_some(Extent { anchor, offset: offset as i32, bytes: row.size as i32 })
}

pub(crate) fn has_alloca(function: &Function) -> bool {
    function
        .stack_objects()
        .any(|it| function[it].declared && function[it].kind == StackKind::VariableSized)
}

/// The objects that are accessed in ways that are not followed; `None` if that may be any.
fn exposed(listing: &Listing) -> Option<FxHashSet<StackObject>> {
    let (function, mut all) = (listing.function(), FxHashSet::default());
    for statement in listing.statements() {
        let Role::Opaque(boundary) = &statement.role else { continue };
        let accesses = listing.lifter.packet(statement.inst).flat_map(|it| &function[it].memory);
        all.extend(accesses.filter_map(|it| it.object()).chain(boundary.objects.iter().copied()));
        let is_vague = statement.ordered.iter().any(|it| function[it.0].memory.is_empty());
        (!is_vague || listing.lifter.frame != FrameState::LaidOut || boundary.values.is_some())
            .then_some(())?;
    }
    // After a second return from `setjmp`, a slot holds what was stored last.
    let returns_twice = function.may_return_twice(listing.ir);
    let slots = rows(function).filter(|it| returns_twice && it.1.saved_register.is_none());
    all.extend(slots.map(|it| it.0));
    Some(all)
}

impl Frames {
    pub(crate) fn new(identities: &Identities, listings: &[Listing; 2]) -> Result<Frames, Doubt> {
        let is_laid_out = listings.each_ref().map(|it| it.lifter.frame == FrameState::LaidOut);
        let mut frames = Frames { is_laid_out, ..Frames::default() };
        frames.alignments.extend(
            [Anchor::Top, Anchor::Bottom].map(|it| (it, listings[0].convention().stack_alignment)),
        );
        match is_laid_out {
            [true, false] => return Err(Doubt::new("only BEFORE has its frame laid out")),
            [true, true] => frames.keep_layout(listings),
            [false, true] => frames.lay_out(identities, listings)?,
            [false, false] => frames.leave_abstract(identities, listings)?,
        }
        frames.classify(identities, listings);
        Ok(frames)
    }

    fn top_offset(listing: &Listing, row: &StackObjectData) -> i64 {
        let origin = listing.frame_origin(row.fixed) - listing.convention().pushed_bytes() as i64;
        row.offset.saturating_add(origin)
    }

    fn realigns(listing: &Listing) -> bool {
        listing.function().info().frame.max_alignment > listing.convention().stack_alignment
    }

    /// In a frame that is realigned, the rows tell the places of the saved registers alone.
    fn keep_layout(&mut self, listings: &[Listing; 2]) {
        for (places, listing) in self.places.iter_mut().zip(listings) {
            let is_known = |row: &StackObjectData| {
                row.fixed || row.saved_register.is_some() || !Frames::realigns(listing)
            };
            for (object, row) in rows(listing.function()).filter(|it| is_known(it.1)) {
                places[object] = extent(Anchor::Top, Frames::top_offset(listing, row), row);
            }
        }
    }

    fn leave_abstract(
        &mut self,
        identities: &Identities,
        listings: &[Listing; 2],
    ) -> Result<(), Doubt> {
        for side in [Side::After, Side::Before] {
            for (object, row) in rows(listings[side].function()) {
                let anchor = Anchor::Object(identities.objects.common(side, object));
                let (anchor, offset) = match row.local_offset {
                    _ if row.fixed => (Anchor::Top, Frames::top_offset(&listings[side], row)),
                    Some(offset) => (Anchor::Locals, offset),
                    None => (anchor, 0),
                };
                self.places[side][object] = extent(anchor, offset, row);
                let alignment = self.alignments.entry(anchor).or_insert(1);
                *alignment = (*alignment).max(row.alignment.filter(|_| !row.fixed).unwrap_or(1));
            }
        }
        self.follow_partners(identities, listings);
        for (old, new) in lifetimes::merged(listings)? {
            self.places[Side::Before][old] = self.places[Side::After][new];
            self.shared.extend(self.places[Side::After][new]);
        }
        Ok(())
    }

    /// Puts each object of the first side where its partner lies.
    fn follow_partners(&mut self, identities: &Identities, listings: &[Listing; 2]) {
        let common = |side: Side| {
            rows(listings[side].function())
                .map(move |it| (identities.objects.common(side, it.0), it.0))
        };
        let partners: FxHashMap<StackObject, StackObject> = common(Side::After).collect();
        for (common, object) in common(Side::Before) {
            if let Some(&partner) = partners.get(&common) {
                self.places[Side::Before][object] = self.places[Side::After][partner];
            }
        }
    }

    fn lay_out(&mut self, identities: &Identities, listings: &[Listing; 2]) -> Result<(), Doubt> {
        let (after, function) = (&listings[Side::After], listings[Side::After].function());
        let unknown = || Doubt::new("it is not known where the prologue leaves the stack pointer");
        let needs_bottom = Frames::realigns(after) || has_alloca(function);
        let bottom =
            needs_bottom.then(|| prologue::bottom(after).ok_or_else(unknown)).transpose()?;
        self.realignment = bottom.and_then(|it| it.1);
        self.alignments.extend(self.realignment.map(|it| (Anchor::Aligned, it.alignment)));
        self.bottom = bottom.map(|it| it.0).filter(|_| has_alloca(function));
        for (object, row) in rows(function) {
            let offset = Frames::top_offset(after, row);
            self.places[Side::After][object] = match bottom {
                Some((bottom, Some(_))) if !row.fixed && row.saved_register.is_none() => {
                    let size = function.info().frame.stack_size.min(MOST_BYTES)
                        + after.convention().pushed_bytes();
                    extent(
                        bottom.anchor,
                        offset.saturating_add(i64::from(bottom.offset) + size as i64),
                        row,
                    )
                }
                _ => extent(Anchor::Top, offset, row),
            };
        }
        let before = listings[Side::Before].function();
        for (object, row) in rows(before).filter(|it| it.1.kind == StackKind::SpillSlot) {
            let anchor = Anchor::Object(identities.objects.common(Side::Before, object));
            self.places[Side::Before][object] = extent(anchor, 0, row);
            self.alignments.insert(anchor, row.alignment.unwrap_or(1));
        }
        let is_below = |place: &Extent| {
            self.bottom.is_some_and(|it| {
                it.anchor == place.anchor && place.offset < it.offset && place.bytes > 0
            })
        };
        if self.places[Side::After].values().flatten().any(is_below) {
            return Err(Doubt::new("an object lies where `alloca` takes its bytes"));
        }
        self.follow_partners(identities, listings);
        self.check_layout(before, after.convention().pushed_bytes() as i32)
    }

    fn check_layout(&self, before: &Function, pushed: i32) -> Result<(), Doubt> {
        let placed = rows(before)
            .filter_map(|(object, row)| Some((self.places[Side::Before][object]?, object, row)));
        let mut placed = Vec::from_iter(placed.filter(|it| it.0.bytes > 0));
        placed.sort_unstable_by_key(|it| (it.0, it.1));
        // Where the objects so far end: all of them, and those that are not fixed.
        let (mut anchor, mut ends) = (Anchor::Top, [i32::MIN; 2]);
        for (place, object, row) in placed {
            ends = if place.anchor == anchor { ends } else { [i32::MIN; 2] };
            let (alignment, end) = (row.alignment.unwrap_or(1).max(1), place.offset + place.bytes);
            let is_aligned = self.alignments.get(&place.anchor).is_some_and(|&it| it >= alignment)
                && u64::from(place.offset.unsigned_abs()).is_multiple_of(alignment);
            let problem = match () {
                _ if place.offset < ends[usize::from(row.fixed)] => Some("overlaps another object"),
                _ if row.fixed => None,
                _ if !is_aligned => Some("is not aligned"),
                _ if place.anchor == Anchor::Top && end > -pushed => Some("lies outside the frame"),
                _ => None,
            };
            if let Some(problem) = problem {
                return Err(Doubt::new(format!(
                    "{} {problem}",
                    before.name_of(mirlathe_ir::Entity::Stack(object))
                )));
            }
            (anchor, ends) = (
                place.anchor,
                [ends[0].max(end), ends[1].max(if row.fixed { i32::MIN } else { end })],
            );
        }
        Ok(())
    }

    /// The first side's rows tell the slots from the variables. What only the second side has is a slot.
    fn classify(&mut self, identities: &Identities, listings: &[Listing; 2]) {
        let exposed = listings.each_ref().map(exposed);
        let sides = if self.is_laid_out[Side::After] { &Side::BOTH[..1] } else { &Side::BOTH[..] };
        let known: FxHashSet<StackObject> = rows(listings[0].function())
            .map(|it| identities.objects.common(Side::Before, it.0))
            .collect();
        for &side in sides {
            for (object, row) in rows(listings[side].function()) {
                let Some(place) = self.places[side][object] else { continue };
                let is_new = !known.contains(&identities.objects.common(side, object))
                    && !self.shared.contains(&place);
                let is_slot = (row.kind == StackKind::SpillSlot || is_new && !row.fixed)
                    && (!row.fixed || self.is_laid_out[side]);
                match is_slot && exposed[side].as_ref().is_some_and(|it| !it.contains(&object)) {
                    true => self.slots.push(place),
                    false => self.variables.push(place),
                }
            }
        }
        for list in [&mut self.variables, &mut self.slots] {
            list.sort_unstable();
            list.dedup();
        }
    }
}
