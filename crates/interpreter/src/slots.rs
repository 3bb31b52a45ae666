//! The slots that hold all values but those in memory.

use std::ops::{Index, IndexMut};

use mirlathe_semantics::values::{Bits, Place, Storage, Word, mask};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::contents::Contents;

/// Up to 64 bits. A wider value takes two slots in a row, the low half first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Slot {
    pub(crate) value: u64,
    pub(crate) undefined: u64,
}

impl Slot {
    pub(crate) const UNDEFINED: Slot = Slot { value: 0, undefined: u64::MAX };
    /// Undefined bits that tell by their pattern that a call has made them so.
    pub(crate) const CLOBBERED: Slot = Slot { value: 0xc10b_be4e_dc10_bbe4, undefined: u64::MAX };

    pub(crate) fn defined(value: u64) -> Slot {
        Slot { value, undefined: 0 }
    }

    pub(crate) fn halves(bits: Bits) -> [Slot; 2] {
        [0, 64].map(|low| Slot {
            value: (bits.value >> low) as u64,
            undefined: (bits.undefined >> low) as u64,
        })
    }

    pub(crate) fn join([low, high]: [Slot; 2], bits: u32) -> Bits {
        let join = |low: u64, high: u64| (u128::from(high) << 64 | u128::from(low)) & mask(bits);
        Bits { value: join(low.value, high.value), undefined: join(low.undefined, high.undefined) }
    }
}

/// The number of a slot. The default is one that holds zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct SlotId(u32);

impl SlotId {
    /// The slot that holds the upper half.
    pub(crate) fn upper(self) -> SlotId {
        SlotId(self.0 + 1)
    }
}

/// All slots. Each is made when code first names it.
pub(crate) struct Slots {
    values: Vec<Slot>,
    constants: FxHashMap<[Slot; 2], SlotId>,
    cells: FxHashMap<Word, SlotId>,
    /// The words of cells, in the order in which they were made.
    pub(crate) physical: Vec<(Word, SlotId)>,
    temporaries: Vec<SlotId>,
    is_temporary: FxHashSet<SlotId>,
}

impl Index<SlotId> for Slots {
    type Output = Slot;

    #[inline(always)]
    fn index(&self, id: SlotId) -> &Slot {
        &self.values[id.0 as usize]
    }
}

impl IndexMut<SlotId> for Slots {
    #[inline(always)]
    fn index_mut(&mut self, id: SlotId) -> &mut Slot {
        &mut self.values[id.0 as usize]
    }
}

impl Slots {
    pub(crate) fn new() -> Slots {
        let (constants, cells, physical, temporaries, is_temporary) = Default::default();
        Slots {
            values: vec![Slot::default(); 2],
            constants,
            cells,
            physical,
            temporaries,
            is_temporary,
        }
    }

    pub(crate) fn add(&mut self, slot: Slot) -> SlotId {
        self.values.push(slot);
        SlotId(self.values.len() as u32 - 1)
    }

    fn add_pair(&mut self, [low, high]: [Slot; 2]) -> SlotId {
        let id = self.add(low);
        self.add(high);
        id
    }

    pub(crate) fn constant(&mut self, bits: Bits) -> SlotId {
        let halves = Slot::halves(bits);
        self.constants.get(&halves).copied().unwrap_or_else(|| {
            let id = self.add_pair(halves);
            self.constants.insert(halves, id);
            id
        })
    }

    /// The `nth` pair of slots for the values inside one instruction.
    pub(crate) fn temporary(&mut self, nth: usize) -> SlotId {
        while self.temporaries.len() <= nth {
            let id = self.add_pair([Slot::UNDEFINED; 2]);
            self.temporaries.push(id);
            self.is_temporary.extend([id, id.upper()]);
        }
        self.temporaries[nth]
    }

    pub(crate) fn is_temporary(&self, id: SlotId) -> bool {
        self.is_temporary.contains(&id)
    }

    /// The slot of a word of a cell.
    pub(crate) fn cell(&mut self, word: Word) -> SlotId {
        debug_assert!(matches!(word.storage, Storage::Cell(_)));
        self.cells.get(&word).copied().unwrap_or_else(|| {
            let id = self.add(Slot::CLOBBERED);
            self.cells.insert(word, id);
            self.physical.push((word, id));
            id
        })
    }

    /// The slots of a physical register.
    pub(crate) fn of(&mut self, place: &Place) -> Vec<SlotId> {
        place.fields().map(|field| self.cell(field.word)).collect()
    }

    #[inline]
    pub(crate) fn read(&self, id: SlotId, bits: u32) -> Bits {
        Slot::join([self[id], if bits > 64 { self[id.upper()] } else { Slot::default() }], bits)
    }

    #[inline]
    pub(crate) fn write(&mut self, id: SlotId, bits: u32, value: Bits) {
        let [low, high] = Slot::halves(value);
        self[id] = low;
        if bits > 64 {
            self[id.upper()] = high;
        }
    }

    /// What `place` holds, given the slots of its fields.
    pub(crate) fn contents(&self, place: &Place, slots: &[SlotId]) -> Contents {
        let flags = place.0.first().map_or("", |piece| piece.shape.flags);
        let mut contents = Contents { flags, ..Contents::default() };
        for (field, &id) in place.fields().zip(slots) {
            let Slot { value, undefined } = self[id];
            let part = Slot { value: value >> field.low, undefined: undefined >> field.low };
            contents.push(Slot::join([part, Slot::default()], field.bits), field.bits);
        }
        contents
    }

    /// Writes a physical register. Bits that `contents` lacks become undefined.
    pub(crate) fn set(&mut self, place: &Place, contents: &Contents) {
        let mut offset = 0;
        for field in place.fields() {
            let (id, [new, _]) =
                (self.cell(field.word), Slot::halves(contents.part(offset, field.bits)));
            let kept = !((mask(field.bits) as u64) << field.low) & mask(field.word_bits) as u64;
            let Slot { value, undefined } = self[id];
            self[id] = Slot {
                value: value & kept | new.value << field.low,
                undefined: undefined & kept | new.undefined << field.low,
            };
            offset += field.bits;
        }
    }
}
