//! Where the bits of each register are.
//!
//! Register units are too coarse for values: `$rax` has the units of `$eax`. So each register is a
//! list of bit ranges in *containers*, the largest registers that are not tuples: `$eax` is bits 0
//! to 31 of `$rax`, and `$d0_d1` the low 64 bits of `$z0` and of `$z1`.

use std::sync::OnceLock;

use mirlathe_targets::{Class, PhysReg, SubIndex, Table};
use smallvec::{SmallVec, smallvec};

/// Some bits of a container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bits {
    pub(crate) container: PhysReg,
    pub(crate) offset: u32,
    pub(crate) width: u32,
}

/// Some bits of a virtual register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Range {
    pub(crate) offset: u32,
    pub(crate) width: u32,
    /// If it is the low end of one element, the bits from there to the element's end.
    pub(crate) room: u32,
}

#[derive(Default)]
struct Facts {
    is_tuple: OnceLock<bool>,
    class_width: OnceLock<u32>,
    bits: OnceLock<SmallVec<[Bits; 1]>>,
    neighbours: OnceLock<Box<[PhysReg]>>,
}

/// The layout of a table's registers, worked out as they are asked for.
pub(crate) struct Geometry {
    pub(crate) table: Table,
    facts: Vec<OnceLock<Box<Facts>>>,
}

/// The width of a register that is in no class.
const UNKNOWN_WIDTH: u32 = 64;

impl Geometry {
    pub(crate) fn new(table: Table) -> Geometry {
        Geometry {
            table,
            facts: (0..=u16::MAX)
                .take(table.register_capacity())
                .map(|_| OnceLock::new())
                .collect(),
        }
    }

    fn facts(&self, reg: PhysReg) -> &Facts {
        self.facts[reg.index().min(self.facts.len() - 1)].get_or_init(Box::default)
    }

    /// Whether it has two parts that can be allocated apart, other than the halves of a word.
    fn is_tuple(&self, reg: PhysReg) -> bool {
        let table = self.table;
        *self.facts(reg).is_tuple.get_or_init(|| {
            let parts =
                || table.sub_registers(reg).filter(|&(_, part)| table.in_allocatable_class(part));
            let small = |index| {
                table
                    .sub_index_bits(index)
                    .filter(|&bits| bits <= 16)
                    .and(table.sub_index_offset(index))
            };
            let halves = |a, b| small(a).zip(small(b)).is_some_and(|(a, b)| a != b);
            parts().any(|(i, a)| parts().any(|(j, b)| !table.overlap(a, b) && !halves(i, j)))
        })
    }

    /// The largest size that a class gives it; 0 if it is in none.
    fn class_width(&self, reg: PhysReg) -> u32 {
        let table = self.table;
        *self.facts(reg).class_width.get_or_init(|| {
            let classes = table.classes().filter(|&class| table.class_contains(class, reg));
            classes.map(|class| table.class_bits(class)).max().unwrap_or(0)
        })
    }

    /// Whether it has more bits than its classes say, as a scalable vector does beside its low part.
    pub(crate) fn is_scalable(&self, reg: PhysReg) -> bool {
        let parts = || self.table.sub_registers(reg).map(|(_, part)| part);
        let fills = |part| {
            self.table.in_allocatable_class(part) && self.class_width(part) == self.class_width(reg)
        };
        parts().any(|low| fills(low) && parts().any(|rest| !self.table.overlap(low, rest)))
    }

    /// The width of a register that is not a tuple.
    pub(crate) fn width(&self, reg: PhysReg) -> u32 {
        match self.class_width(reg) {
            0 => UNKNOWN_WIDTH,
            width if self.is_scalable(reg) => 2 * width,
            width => width,
        }
    }

    /// The bits of `reg`, lowest first.
    pub(crate) fn bits(&self, reg: PhysReg) -> &[Bits] {
        self.facts(reg).bits.get_or_init(|| {
            if !self.is_tuple(reg) {
                return smallvec![self.in_container(reg)];
            }
            let table = self.table;
            let is_element = |&(_, part): &(SubIndex, PhysReg)| {
                !self.is_tuple(part) && self.class_width(part) > 0
            };
            let all: Vec<_> = table.sub_registers(reg).filter(is_element).collect();
            let is_largest =
                |part| !all.iter().any(|&(_, other)| other != part && table.covers(other, part));
            let mut elements: Vec<_> = all.iter().filter(|&&(_, part)| is_largest(part)).collect();
            if elements.is_empty() {
                return smallvec![Bits { container: reg, offset: 0, width: self.width(reg) }];
            }
            elements.sort_by_key(|&&(index, _)| (table.sub_index_offset(index), index));
            elements.iter().map(|&&(_, part)| self.in_container(part)).collect()
        })
    }

    fn in_container(&self, reg: PhysReg) -> Bits {
        let table = self.table;
        let wholes = table.super_registers(reg).filter(|&whole| !self.is_tuple(whole));
        let largest = wholes.max_by_key(|&whole| table.sub_registers(whole).count());
        let within = largest.and_then(|container| {
            let index = table.sub_index_of(container, reg)?;
            let width = table
                .sub_index_bits(index)
                .filter(|_| self.class_width(reg) == 0)
                .unwrap_or(self.width(reg));
            let offset =
                table
                    .sub_index_offset(index)
                    .or((table.sub_registers(container).count() == 1).then_some(0))?;
            Some(Bits { container, offset, width })
        });
        within.unwrap_or(Bits { container: reg, offset: 0, width: self.width(reg) })
    }

    /// The other containers that overlap `container` in ways that bit ranges do not show.
    pub(crate) fn neighbours(&self, container: PhysReg) -> &[PhysReg] {
        self.facts(container).neighbours.get_or_init(|| {
            let scalars =
                self.table.aliases(container).into_iter().filter(|&alias| !self.is_tuple(alias));
            let mut others: Vec<_> =
                scalars.flat_map(|alias| self.bits(alias)).map(|bits| bits.container).collect();
            others.sort_unstable();
            others.dedup();
            others.into_iter().filter(|&other| other != container).collect()
        })
    }

    /// The width of a value of `class`. It may be less than its registers', as that of `fr32` is.
    pub(crate) fn value_width(&self, class: Class) -> u32 {
        let bits = self.table.class_bits(class);
        match self.table.members(class).next() {
            Some(reg) if self.is_tuple(reg) || self.is_scalable(reg) || bits < 8 => {
                self.bits(reg).iter().map(|bits| bits.width).sum()
            }
            _ if bits == 0 => UNKNOWN_WIDTH,
            _ => bits,
        }
    }

    /// Where the part `index` is in a value of `class`, if it is in one piece.
    pub(crate) fn range(&self, class: Class, index: SubIndex) -> Option<Range> {
        let mut members = self.table.members(class);
        let (whole, part) =
            members.find_map(|reg| Some((reg, self.table.sub_register(reg, index)?)))?;
        let locate = |part: &Bits| {
            let mut start = 0;
            self.bits(whole).iter().find_map(|element| {
                start += element.width;
                let within = part
                    .offset
                    .checked_sub(element.offset)
                    .filter(|_| element.container == part.container)?;
                let room = if within == 0 { element.width } else { part.width };
                (within < element.width).then_some(Range {
                    offset: start - element.width + within,
                    width: part.width,
                    room,
                })
            })
        };
        let mut ranges = self.bits(part).iter().map(locate);
        let first = ranges.next()??;
        ranges.try_fold(first, |range, next| {
            let width =
                range.width + next.filter(|next| next.offset == range.offset + range.width)?.width;
            Some(Range { offset: range.offset, width, room: width })
        })
    }
}
