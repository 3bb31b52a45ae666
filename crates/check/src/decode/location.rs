//! The bits of a register operand, and ways to cut and fill them.

use mirlathe_targets::PhysReg;
use smallvec::smallvec;

use crate::geometry::{Bits, Geometry};
use crate::program::{Cell, Lack, Literal, Part, Place, Source, Sources};

/// Scalars in lanes are kept in the vector register's cell, from this bit on.
pub(super) const FIRST_LANE_BIT: u32 = 1024;

/// A register operand's bits. For a virtual register, the cache holds them under no register.
#[derive(Clone, Debug)]
pub(super) struct Location {
    pub(super) place: Place,
    /// If it is the low end of a larger register, the bits from there to that one's end.
    pub(super) room: u32,
    /// The width of the whole virtual register; 0 for a physical one.
    pub(super) whole: u32,
    /// How many bits it keeps of a copy from another kind of register, if not all.
    pub(super) kept_bits: Option<u32>,
    pub(super) is_scalable: bool,
    /// Whether it is known to hold any bits that are copied into it.
    pub(super) is_ordinary: bool,
    pub(super) is_constant: bool,
    pub(super) is_zero: bool,
}

pub(super) fn physical(geometry: &Geometry, reg: PhysReg) -> Place {
    let part = |bits: &Bits| Part {
        cell: Cell::Reg(bits.container),
        offset: bits.offset,
        width: bits.width,
    };
    Place { parts: geometry.bits(reg).iter().map(part).collect(), per_lane: false }
}

pub(super) fn literal(literal: Literal, width: u32) -> Sources {
    smallvec![Source::Literal(literal, width)]
}

pub(super) fn undefined(width: u32) -> Sources {
    literal(Literal::Nothing(Lack::Undefined), width)
}

pub(super) fn contents(place: &Place) -> Sources {
    place.parts.iter().copied().map(Source::Part).collect()
}

/// `width` bits of `place` from `offset` on.
pub(super) fn slice(place: &Place, offset: u32, width: u32) -> Place {
    let mut start = 0;
    let parts = place.parts.iter().filter_map(|part| {
        let (from, to) = (offset.max(start), offset.saturating_add(width).min(start + part.width));
        start += part.width;
        (from < to).then(|| Part {
            cell: part.cell,
            offset: part.offset + from + part.width - start,
            width: to - from,
        })
    });
    Place { parts: parts.collect(), per_lane: place.per_lane }
}
