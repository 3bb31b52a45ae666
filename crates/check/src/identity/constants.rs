//! Entries of the constant pool go by the bytes that they hold.

use cranelift_entity::{EntityRef, SecondaryMap};
use indexmap::IndexMap;
use mirlathe_ir::fields::ConstantFields;
use mirlathe_ir::{Constant, IrConstant, Symbol};
use rustc_hash::FxBuildHasher;

use crate::subject::Subject;
use crate::verdict::Side;

#[derive(PartialEq, Eq, Hash)]
enum Contents {
    Bytes(Vec<u8>),
    /// What has an address in it, or is not understood.
    Text(String, bool, Option<Symbol>),
}

/// A numbering of the entries of both sides, in which equal ones have the same number.
pub(crate) struct Constants {
    common: [SecondaryMap<Constant, Option<Constant>>; 2],
    /// Whether code may count on more alignment than the second side's entry has.
    pub(crate) has_lost_alignment: bool,
}

/// The alignment that llc gives an entry without one, as far as its size tells.
fn natural_alignment(constant: &IrConstant) -> u64 {
    let is_aggregate = constant.text.starts_with(['[', '{']) || constant.text.starts_with("<{");
    let size = constant.bytes.as_ref().filter(|_| !is_aggregate).map_or(1, Vec::len) as u64;
    size.next_power_of_two()
}

impl Constants {
    pub(crate) fn new(subjects: [Subject; 2]) -> Constants {
        // llc makes one entry of equal ones, with the largest of their alignments.
        let mut alignments: IndexMap<Contents, [Option<u64>; 2], FxBuildHasher> =
            IndexMap::default();
        let common = Side::BOTH.map(|side| {
            let Subject { function, ir, .. } = subjects[side];
            let mut common = SecondaryMap::new();
            for constant in function.constants() {
                let ConstantFields {
                    id: _,
                    declared,
                    value,
                    alignment,
                    is_target_specific,
                    other_keys,
                } = function[constant].fields();
                let parsed = IrConstant::parse(value, ir);
                let alignment = alignment.unwrap_or_else(|| natural_alignment(&parsed));
                let contents = match parsed.bytes {
                    Some(bytes) if !is_target_specific && other_keys.is_none() => {
                        Contents::Bytes(bytes)
                    }
                    _ => Contents::Text(parsed.text, *is_target_specific, *other_keys),
                };
                let entry = alignments.entry(contents);
                common[constant] = declared.then(|| Constant::new(entry.index()));
                let known = &mut entry.or_default()[side];
                *known = Some(alignment).max(*known);
            }
            common
        });
        let has_lost_alignment = alignments.values().any(|[old, new]| new.is_some() && new < old);
        Constants { common, has_lost_alignment }
    }

    pub(crate) fn common(&self, side: Side, constant: Constant) -> Option<Constant> {
        self.common[side][constant]
    }
}
