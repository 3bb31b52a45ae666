//! The file format, which the extractor in `crates/driver/extractor` writes.
//!
//! A file is a magic word, a version, a checksum of the rest, and then sections in a fixed order,
//! each behind its length in bytes. All numbers are little-endian and unaligned. A record's `Text`
//! and `List` fields are offsets into two pools, where each item stands behind its length. A section
//! of named records is followed by an open hash table of their numbers.
//!
//! Nothing is checked but the framing: an offset that leads nowhere reads as empty.

use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, KnownLayout};

const MAGIC: &[u8] = b"MIRLTABL";
const VERSION: u32 = 1;
/// Stands for no register, class or index.
pub(super) const ABSENT: u16 = 0xffff;

/// Why some bytes are not a table.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TableError {
    /// They are something else.
    #[error("it is not a target table; `mirlathe target import` makes one")]
    NotATable,
    /// Another release of mirlathe wrote them.
    #[error("its format is version {0}, and this mirlathe reads {VERSION}; import it again")]
    Version(u32),
    /// They were cut short or changed.
    #[error("it is damaged; import it again")]
    Damaged,
}

#[derive(Clone, Copy, FromBytes, Immutable, KnownLayout)]
#[repr(transparent)]
pub(super) struct Text(U32);

#[derive(Clone, Copy, FromBytes, Immutable, KnownLayout)]
#[repr(transparent)]
pub(super) struct List(U32);

macro_rules! records {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(FromBytes, Immutable, KnownLayout)]
        #[repr(C)]
        pub(super) struct $name { $(pub(super) $field: $type),* }
    )*};
}

records! {
    InfoRecord { triple: Text, llvm: Text }
    UnitRecord { registers: List, pressure_sets: List, weight: U32 }
    EffectRecord { variant: U32, feature: U32, reserves: List, frees: List }
    ConventionRecord { variant: U32, name: Text, saved: List }
    FactRecord { kind: U16, opcode: U16, first: U16, second: U16, parts: List, map: List }
    VariantRecord {
        operand_classes: List, class_sizes: List, index_ranges: List, pressure_limits: List,
        reserved: List, frame_pointer: List, unusual: List
    }
    RegisterRecord { units: List, lanes: List, sub_indices: List, sub_distances: List, flags: U32 }
    SubIndexRecord { lanes: U32, composed: List, moved_lanes: List }
    ClassRecord {
        order: List, sorted: List, sub_classes: List, with_sub_register: List, lanes: U32,
        allocatable: U32, weight: U32, pressure_sets: List
    }
    CpuRecord { features: List, tuning: List }
    OpcodeRecord {
        properties: U64, target_flags: U64, operands: List, uses: List, defs: List,
        first_fact: U32, def_count: U16, fact_count: U16
    }
}

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(super) struct Named<T> {
    pub(super) name: Text,
    pub(super) record: T,
}

/// Named records, and the hash table that finds them.
pub(super) struct Directory<T: 'static> {
    pub(super) entries: &'static [Named<T>],
    slots: &'static [U16],
}

impl<T> Directory<T> {
    pub(super) fn get(&self, id: u16) -> Option<&'static T> {
        self.entries.get(usize::from(id)).map(|entry| &entry.record)
    }

    pub(super) fn ids(&self) -> std::ops::Range<u16> {
        0..self.entries.len() as u16
    }
}

pub(super) struct Sections {
    texts: &'static [u8],
    lists: &'static [U16],
    lanes: &'static [U64],
    pub(super) info: &'static InfoRecord,
    pub(super) units: &'static [UnitRecord],
    pub(super) effects: &'static [EffectRecord],
    pub(super) conventions: &'static [ConventionRecord],
    pub(super) facts: &'static [FactRecord],
    pub(super) variants: Directory<VariantRecord>,
    pub(super) registers: Directory<RegisterRecord>,
    pub(super) sub_indices: Directory<SubIndexRecord>,
    pub(super) classes: Directory<ClassRecord>,
    /// Each with the classes that it covers.
    pub(super) banks: Directory<List>,
    pub(super) pressure_sets: Directory<()>,
    /// Each with the registers that it preserves.
    pub(super) masks: Directory<List>,
    pub(super) opcodes: Directory<OpcodeRecord>,
    /// Each with itself and all that it implies.
    pub(super) features: Directory<List>,
    pub(super) cpus: Directory<CpuRecord>,
}

struct Reader(&'static [u8]);

impl Reader {
    fn word(&mut self) -> Result<u32, TableError> {
        let (word, rest) = self.0.split_first_chunk().ok_or(TableError::Damaged)?;
        self.0 = rest;
        Ok(u32::from_le_bytes(*word))
    }

    fn section<T: FromBytes + Immutable>(&mut self) -> Result<&'static [T], TableError> {
        let length = self.word()? as usize;
        let (bytes, rest) = self.0.split_at_checked(length).ok_or(TableError::Damaged)?;
        self.0 = rest;
        <[T]>::ref_from_bytes(bytes).map_err(|_| TableError::Damaged)
    }

    fn directory<T: FromBytes + Immutable>(&mut self) -> Result<Directory<T>, TableError> {
        Ok(Directory { entries: self.section()?, slots: self.section()? })
    }

    /// The checksum, and a reader of what it covers.
    fn open(bytes: &'static [u8]) -> Result<(u32, Reader), TableError> {
        let mut reader = Reader(bytes.strip_prefix(MAGIC).ok_or(TableError::NotATable)?);
        match reader.word()? {
            VERSION => Ok((reader.word()?, reader)),
            other => Err(TableError::Version(other)),
        }
    }
}

fn fnv(bytes: &[u8]) -> u32 {
    bytes.iter().fold(2166136261, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(16777619))
}

pub(super) fn check_sum(bytes: &'static [u8]) -> Result<(), TableError> {
    let (sum, rest) = Reader::open(bytes)?;
    if fnv(rest.0) == sum { Ok(()) } else { Err(TableError::Damaged) }
}

impl Sections {
    pub(super) fn read(bytes: &'static [u8]) -> Result<Sections, TableError> {
        let (_, mut reader) = Reader::open(bytes)?;
        Ok(Sections {
            texts: reader.section()?,
            lists: reader.section()?,
            lanes: reader.section()?,
            info: reader.section()?.first().ok_or(TableError::Damaged)?,
            units: reader.section()?,
            effects: reader.section()?,
            conventions: reader.section()?,
            facts: reader.section()?,
            variants: reader.directory()?,
            registers: reader.directory()?,
            sub_indices: reader.directory()?,
            classes: reader.directory()?,
            banks: reader.directory()?,
            pressure_sets: reader.directory()?,
            masks: reader.directory()?,
            opcodes: reader.directory()?,
            features: reader.directory()?,
            cpus: reader.directory()?,
        })
    }

    fn bytes(&self, text: Text) -> Option<&'static [u8]> {
        let (length, rest) = self.texts.get(text.0.get() as usize..)?.split_first_chunk()?;
        rest.get(..usize::from(u16::from_le_bytes(*length)))
    }

    pub(super) fn text(&self, text: Text) -> &'static str {
        self.bytes(text).and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or("")
    }

    #[inline]
    pub(super) fn list(&self, list: List) -> &'static [U16] {
        let items = self.lists.get(list.0.get() as usize..).and_then(<[U16]>::split_first);
        items.and_then(|(length, rest)| rest.get(..usize::from(length.get()))).unwrap_or(&[])
    }

    pub(super) fn lanes(&self, id: u32) -> u64 {
        self.lanes.get(id as usize).map_or(0, |mask| mask.get())
    }

    /// The list that `field` picks from record `id`.
    #[inline]
    pub(super) fn list_of<T>(
        &self,
        directory: &Directory<T>,
        id: u16,
        field: impl FnOnce(&T) -> List,
    ) -> &'static [U16] {
        directory.get(id).map_or(&[], |record| self.list(field(record)))
    }

    pub(super) fn name<T>(&self, directory: &Directory<T>, id: u16) -> &'static str {
        directory.entries.get(usize::from(id)).map_or("", |entry| self.text(entry.name))
    }

    pub(super) fn find<T>(&self, directory: &Directory<T>, name: &str) -> Option<u16> {
        let (start, size) = (fnv(name.as_bytes()) as usize, directory.slots.len());
        for step in 0..size {
            let id = directory.slots[start.wrapping_add(step) & (size - 1)].get();
            if self.bytes(directory.entries.get(usize::from(id))?.name)? == name.as_bytes() {
                return Some(id);
            }
        }
        None
    }
}

/// The numbers of a list, each wrapped.
pub(super) fn items<T>(
    list: &'static [U16],
    wrap: fn(u16) -> T,
) -> impl ExactSizeIterator<Item = T> + DoubleEndedIterator + Clone {
    list.iter().map(move |item| wrap(item.get()))
}

/// Item `index`, unless it is absent.
pub(super) fn item(list: &[U16], index: usize) -> Option<u16> {
    list.get(index).map(|item| item.get()).filter(|&item| item != ABSENT)
}

/// Where a sorted list has `wanted`.
pub(super) fn position(list: &[U16], wanted: u16) -> Option<usize> {
    list.binary_search_by_key(&wanted, |item| item.get()).ok()
}
