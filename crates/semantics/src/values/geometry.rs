//! Where the bits of each register lie.
//!
//! A *cell* is a physical register that is part of no other, tuples aside. Every physical register
//! is some pieces of cells. A virtual register is a storage of its own, laid out as the members of
//! its class are. Storages are read and written by words of at most 64 bits.

use std::cell::RefCell;

use mirlathe_ir::VReg;
use mirlathe_targets::{PhysReg, SubIndex, Table};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// What holds bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Storage {
    /// A cell.
    Cell(PhysReg),
    /// A virtual register.
    Virtual(VReg),
}

/// A part of a storage: 64 bits or what is left of it, or a single flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word {
    /// The storage.
    pub storage: Storage,
    /// Which word of it, from the low end.
    pub index: u32,
}

/// The size of a storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// All its bits.
    pub bits: u32,
    /// The bits of each word.
    pub word: u32,
    /// A letter for each flag, or `.` for a bit that nothing models. Empty for other registers.
    pub flags: &'static str,
}

impl Shape {
    pub(crate) const fn data(bits: u32) -> Shape {
        Shape { bits, word: 64, flags: "" }
    }

    /// Each flag is a word of its own.
    pub(crate) const fn flags(flags: &'static str) -> Shape {
        Shape { bits: flags.len() as u32, word: 1, flags }
    }
}

/// Some bits in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// What holds them.
    pub storage: Storage,
    /// The size of that.
    pub shape: Shape,
    /// The first bit.
    pub offset: u32,
    /// How many.
    pub bits: u32,
    /// How many more bits the machine's register has above them.
    pub above: u32,
    /// Whether they are read through an operand that calls them `undef`.
    pub is_undef: bool,
}

/// The bits of a register, the lowest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place(pub SmallVec<[Piece; 1]>);

/// The part of a word that a place has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// The word.
    pub word: Word,
    /// Its width.
    pub word_bits: u32,
    /// The first bit of the part.
    pub low: u32,
    /// The width of the part.
    pub bits: u32,
}

impl Field {
    /// Its bits in the word.
    pub fn mask(&self) -> u128 {
        super::mask(self.bits) << self.low
    }

    /// All of its word.
    pub fn whole(self) -> Field {
        Field { low: 0, bits: self.word_bits, ..self }
    }
}

impl Place {
    /// Its width.
    pub fn bits(&self) -> u32 {
        self.0.iter().map(|piece| piece.bits).sum()
    }

    /// Its `bits` bits from `offset` up, or as many as it has.
    pub fn part(&self, mut offset: u32, mut bits: u32) -> Place {
        let pieces = self.0.iter().filter_map(|piece| {
            let skipped = offset.min(piece.bits);
            let taken = bits.min(piece.bits - skipped);
            (offset, bits) = (offset - skipped, bits - taken);
            let above = piece.above + piece.bits - skipped - taken;
            (taken > 0).then_some(Piece {
                offset: piece.offset + skipped,
                bits: taken,
                above,
                ..*piece
            })
        });
        Place(pieces.collect())
    }

    /// Its parts of words, the lowest first.
    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.0.iter().flat_map(|&Piece { storage, shape, offset, bits, .. }| {
            (offset / shape.word..(offset + bits).div_ceil(shape.word)).map(move |index| {
                let start = index * shape.word;
                let word_bits = shape.word.min(shape.bits - start);
                let low = offset.saturating_sub(start);
                let bits = word_bits.min(offset + bits - start) - low;
                Field { word: Word { storage, index }, word_bits, low, bits }
            })
        })
    }

    /// The bits of the machine's registers that lie above its pieces.
    pub(crate) fn above(&self) -> Place {
        let above =
            |it: &Piece| Piece { offset: it.offset + it.bits, bits: it.above, above: 0, ..*it };
        Place(self.0.iter().filter(|piece| piece.above > 0).map(above).collect())
    }
}

/// The cells of a machine.
#[derive(Debug)]
pub struct Geometry {
    table: Table,
    /// The width of a scalable vector.
    pub vector_bits: u32,
    cells: FxHashMap<PhysReg, Shape>,
    places: RefCell<FxHashMap<PhysReg, Option<Place>>>,
}

impl Geometry {
    /// Each of `cells` names a register or a class.
    pub(super) fn new(table: Table, vector_bits: u32, cells: &[(&str, Shape)]) -> Geometry {
        let cells = cells.iter().flat_map(|&(name, shape)| {
            let members = table.class(name).into_iter().flat_map(move |class| table.members(class));
            members.chain(table.register(name)).map(move |reg| (reg, shape))
        });
        Geometry { table, vector_bits, cells: cells.collect(), places: RefCell::default() }
    }

    /// All cells, in no order.
    pub fn cells(&self) -> impl Iterator<Item = PhysReg> {
        self.cells.keys().copied()
    }

    /// The register called `name`.
    pub fn named(&self, name: &str) -> Option<Place> {
        self.physical(self.table.register(name)?)
    }

    /// Where `reg` lies, if it is made of cells.
    pub fn physical(&self, reg: PhysReg) -> Option<Place> {
        let locate =
            || self.in_cell(reg).map(|it| Place(smallvec![it])).or_else(|| self.tuple(reg));
        self.places.borrow_mut().entry(reg).or_insert_with(locate).clone()
    }

    /// The same for a register that is no tuple.
    pub(super) fn in_cell(&self, reg: PhysReg) -> Option<Piece> {
        let table = self.table;
        let holders = table.units(reg).take(1).flat_map(|unit| table.registers_with_unit(unit));
        let mut cells = std::iter::once(reg)
            .chain(holders)
            .filter_map(|cell| Some((cell, *self.cells.get(&cell)?)));
        let (cell, shape) = cells.find(|it| table.covers(it.0, reg))?;
        let (offset, bits) = match (cell != reg).then(|| table.sub_index_of(cell, reg)).flatten() {
            Some(index) => (table.sub_index_offset(index)?, table.sub_index_bits(index)?),
            None => (0, shape.bits),
        };
        let above = shape.bits.checked_sub(offset + bits).filter(|_| bits > 0)?;
        Some(Piece { storage: Storage::Cell(cell), shape, offset, bits, above, is_undef: false })
    }

    /// The widest part of each cell. LLVM gives no offsets for some tuples, whose indices then
    /// stand in the order of their names.
    fn tuple(&self, reg: PhysReg) -> Option<Place> {
        let table = self.table;
        let parts =
            table.sub_registers(reg).filter_map(|(index, it)| Some((index, self.in_cell(it)?)));
        let mut parts = Vec::from_iter(parts);
        let all = parts.clone();
        parts.retain(|(_, part)| {
            !all.iter().any(|(_, it)| it.storage == part.storage && it.bits > part.bits)
        });
        let offset = |index| table.sub_index_offset(index).filter(|&it| it < u16::MAX.into());
        let has_offsets = parts.iter().filter(|it| offset(it.0).unwrap_or(0) == 0).count() == 1;
        parts.sort_by_key(|it| (offset(it.0).filter(|_| has_offsets), table.sub_index_name(it.0)));
        (parts.len() > 1).then(|| Place(parts.into_iter().map(|it| it.1).collect()))
    }

    /// The part `index` of `vreg`, which is laid out as `sample` is.
    pub(super) fn like(
        &self,
        vreg: VReg,
        sample: PhysReg,
        index: Option<SubIndex>,
    ) -> Option<Place> {
        let whole = self.physical(sample)?;
        let shape = Shape::data(whole.bits());
        let Some(index) = index else { return Some(Place::whole(vreg, shape.bits)) };
        let part = self.physical(self.table.sub_register(sample, index)?)?;
        let pieces = part.0.iter().map(|piece| {
            let nth = whole.0.iter().position(|it| it.storage == piece.storage)?;
            let within = piece.offset.checked_sub(whole.0[nth].offset)?;
            let offset = whole.0[..nth].iter().map(|it| it.bits).sum::<u32>() + within;
            let above = whole.0[nth].bits.checked_sub(within + piece.bits)?;
            Some(Piece {
                storage: Storage::Virtual(vreg),
                shape,
                offset,
                bits: piece.bits,
                above,
                is_undef: false,
            })
        });
        pieces.collect::<Option<_>>().map(Place)
    }
}

impl Place {
    pub(super) fn whole(vreg: VReg, bits: u32) -> Place {
        let (storage, shape) = (Storage::Virtual(vreg), Shape::data(bits));
        Place(smallvec![Piece { storage, shape, offset: 0, bits, above: 0, is_undef: false }])
    }
}
