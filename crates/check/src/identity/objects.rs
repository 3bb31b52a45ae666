//! Which stack object of one side is which of the other.
//!
//! Any pairing of objects that can stand for each other is sound, since nothing says where they lie.
//! A wrong one only loses the proof.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use indexmap::IndexSet;
use mirlathe_ir::fields::StackObjectFields;
use mirlathe_ir::{Entity, Function, StackKind, StackObject, StackObjectData};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::subject::Subject;
use crate::verdict::Side;

/// How the objects are paired.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Matching {
    /// By the order of their rows, since llc numbers them anew when it reads a file. Where some are
    /// missing, by their numbers.
    ByRow,
    /// By the order in which the code first names them.
    ByFirstUse,
}

/// What a common object is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    /// It lies at this offset from the caller's stack pointer.
    Fixed(i64),
    /// A variable that both sides have.
    Local,
    /// A spill slot, or an object that the other side lacks.
    Other,
}

/// A numbering of the objects of both sides, in which partners have the same number.
pub(crate) struct Objects {
    common: [SecondaryMap<StackObject, Option<StackObject>>; 2],
    pub(crate) homes: PrimaryMap<StackObject, Home>,
    /// Whether every variable of each side has a partner.
    pub(crate) are_all_paired: bool,
}

/// Whether code that is right for `before` is right for `after`.
fn can_stand_for(before: &StackObjectData, after: &StackObjectData) -> bool {
    let StackObjectFields {
        id: _, // A name.
        fixed,
        declared,
        name,
        kind,
        size,
        offset,
        alignment,
        stack_id,
        saved_register,
        has_debug_variable: _, // For the debugger.
        is_immutable,
        is_aliased,
        is_never_restored,
        local_offset,
        other_keys,
    } = after.fields();
    let alignments = [before.alignment, *alignment].map(|it| it.unwrap_or(1));
    // A fixed object's alignment is a claim about its place. Any other's is a request, and its offset
    // is settled only with the frame, when no operand names it any more.
    let lies_right = match fixed {
        true => before.offset == *offset && alignments[0] == alignments[1],
        false => alignments[0] <= alignments[1],
    };
    lies_right
        && (before.fixed, before.declared, before.kind) == (*fixed, *declared, *kind)
        && (before.size, before.stack_id) == (*size, *stack_id)
        // The name leads to an `alloca`, and so to what alias analysis says of that.
        && (name.is_none() || *name == before.name)
        && (before.saved_register, before.is_never_restored) == (*saved_register, *is_never_restored)
        && (before.is_immutable, before.is_aliased) == (*is_immutable, *is_aliased)
        && (before.local_offset.is_none() || before.local_offset == *local_offset)
        && before.fields().other_keys == other_keys
}

fn rows(function: &Function, keep: impl Fn(&StackObjectData) -> bool) -> Vec<StackObject> {
    function.stack_objects().filter(|&it| function[it].declared && keep(&function[it])).collect()
}

fn is_variable(data: &StackObjectData) -> bool {
    !data.fixed && data.kind != StackKind::SpillSlot
}

fn by_number(functions: [&Function; 2], rows: &[Vec<StackObject>; 2]) -> Vec<[StackObject; 2]> {
    let earlier: FxHashMap<u32, StackObject> =
        rows[0].iter().map(|&it| (functions[0][it].id, it)).collect();
    rows[1].iter().filter_map(|&it| Some([*earlier.get(&functions[1][it].id)?, it])).collect()
}

fn in_order(rows: &[Vec<StackObject>; 2]) -> Vec<[StackObject; 2]> {
    rows[0].iter().zip(&rows[1]).map(|(&before, &after)| [before, after]).collect()
}

fn variables_by_first_use(subject: Subject) -> Vec<StackObject> {
    let function = subject.function;
    let named = subject.code().flat_map(|data| &data.operands).filter_map(|it| match it.entity() {
        Some(Entity::Stack(object)) => Some(object).filter(|&it| is_variable(&function[it])),
        _ => None,
    });
    let all: IndexSet<_, FxBuildHasher> = named.chain(rows(function, is_variable)).collect();
    all.into_iter().collect()
}

/// The pairs of objects that are not fixed.
fn candidates(subjects: [Subject; 2], matching: Matching) -> Vec<[StackObject; 2]> {
    let functions = subjects.map(|it| it.function);
    let variables = functions.map(|function| rows(function, is_variable));
    let slots = functions.map(|it| rows(it, |data| !data.fixed && !is_variable(data)));
    let by_row = |rows: &[Vec<StackObject>; 2]| match rows[0].len() == rows[1].len() {
        true => in_order(rows),
        false => by_number(functions, rows),
    };
    let mut pairs = match matching {
        Matching::ByRow => by_row(&variables),
        Matching::ByFirstUse => in_order(&subjects.map(variables_by_first_use)),
    };
    pairs.extend(by_row(&slots));
    pairs
}

impl Objects {
    pub(crate) fn new(subjects: [Subject; 2], matching: Matching) -> Objects {
        let functions @ [before, after] = subjects.map(|it| it.function);
        let mut objects =
            Objects { common: Default::default(), homes: PrimaryMap::new(), are_all_paired: true };
        for [old, new] in candidates(subjects, matching) {
            if can_stand_for(&before[old], &after[new]) {
                let home = if is_variable(&before[old]) { Home::Local } else { Home::Other };
                let common = Some(objects.homes.push(home));
                (objects.common[0][old], objects.common[1][new]) = (common, common);
            }
        }
        // Fixed objects that are alike are one, on the same side too.
        let mut fixed: FxHashMap<i64, Vec<(&StackObjectData, StackObject)>> = FxHashMap::default();
        for (common, function) in objects.common.iter_mut().zip(functions) {
            for object in rows(function, |data| data.fixed) {
                let data = &function[object];
                let known = fixed.entry(data.offset).or_default();
                let twin = known.iter().find(|(other, _)| can_stand_for(other, data));
                common[object] = twin.map(|it| it.1).or_else(|| {
                    known.push((data, objects.homes.push(Home::Fixed(data.offset))));
                    known.last().map(|it| it.1)
                });
            }
            for object in function.stack_objects() {
                if common[object].is_none() {
                    common[object] = Some(objects.homes.push(Home::Other));
                    let data = &function[object];
                    objects.are_all_paired &= !(data.declared && is_variable(data));
                }
            }
        }
        objects
    }

    /// Whether `other` gives each object the same partner.
    pub(crate) fn pairs_alike(&self, other: &Objects, subjects: [Subject; 2]) -> bool {
        let partners = |objects: &Objects| -> Vec<Option<StackObject>> {
            let earlier = subjects[Side::Before].function.stack_objects();
            let earlier: FxHashMap<_, _> =
                earlier.map(|it| (objects.common(Side::Before, it), it)).collect();
            let later = subjects[Side::After].function.stack_objects();
            later.map(|it| earlier.get(&objects.common(Side::After, it)).copied()).collect()
        };
        partners(self) == partners(other)
    }

    pub(crate) fn common(&self, side: Side, object: StackObject) -> StackObject {
        self.common[side][object].unwrap_or(StackObject::new(0))
    }
}
