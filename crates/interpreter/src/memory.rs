//! Memory: objects, each on pages of its own, which know which of their bits are defined.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::slots::Slot;
use crate::stop::{Cause, Result, Stop};

const PAGE: u64 = 4096;
/// Thread-local variables lie close to the thread pointer.
const THREAD: Range<u64> = 0x1_0000..0x100_0000;
/// Other variables lie where code that is not position-independent can reach them.
const STATIC: Range<u64> = THREAD.end..CODE.start;
/// Functions and blocks have their addresses here.
pub(crate) const CODE: Range<u64> = 0x7000_0000..0x7fff_0000;
/// How many freed blocks of a size wait before the first is used again.
const QUARANTINE: usize = 4096;
/// What an object counts towards the limit besides its bytes.
const OVERHEAD: u64 = 64;

/// What an object is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Variable,
    ThreadLocal,
    Constant,
    /// Its size or its contents are not known.
    Unknown,
    Heap,
    Buffer,
    Local,
    Stack,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ObjectId(u32);

struct Object {
    base: u64,
    size: u64,
    /// How many bytes can be read: none once it is gone.
    readable: u64,
    writable: u64,
    /// Both have eight bytes to spare, so that each access can be one of a whole word.
    bytes: Vec<u8>,
    defined: Vec<u8>,
    kind: Kind,
    name: String,
}

pub(crate) struct Memory {
    /// The first is the page of the null pointer.
    objects: Vec<Object>,
    /// The object of each page below `high`, and of each from there on.
    pages: [Vec<ObjectId>; 2],
    high: Range<u64>,
    /// The free addresses for thread-local variables, for other variables, and for all else.
    free: [Range<u64>; 3],
    freed: FxHashMap<u64, VecDeque<ObjectId>>,
    used: u64,
    limit: u64,
    stack: ObjectId,
    /// No byte of the stack below this address is defined.
    deepest: u64,
}

fn word(bytes: &[u8], at: usize) -> u64 {
    bytes[at..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word))
}

#[inline(always)]
fn merge(bytes: &mut [u8], at: usize, value: u64, mask: u64) {
    let merged = word(bytes, at) & !mask | value & mask;
    bytes[at..at + 8].copy_from_slice(&merged.to_le_bytes());
}

impl Memory {
    pub(crate) fn new(pointer_bits: u32, limit: u64, stack_bytes: u64) -> Result<Memory> {
        // With 64 bits, a pointer that has lost its upper half points nowhere.
        let high = if pointer_bits == 64 {
            0x20_0000_0000..0x30_0000_0000
        } else {
            0x8000_0000..0xffff_0000
        };
        let (pages, freed, bytes, defined, name) = Default::default();
        let null = Object {
            base: 0,
            size: 0,
            readable: 0,
            writable: 0,
            bytes,
            defined,
            kind: Kind::Buffer,
            name,
        };
        let (free, stack) = ([THREAD, STATIC, high.clone()], ObjectId(0));
        let mut memory = Memory {
            objects: vec![null],
            pages,
            high,
            free,
            freed,
            used: 0,
            limit: u64::MAX,
            stack,
            deepest: 0,
        };
        memory.stack = memory.allocate(Kind::Stack, stack_bytes, "the stack".into())?;
        (memory.deepest, memory.used, memory.limit) = (memory.stack().end, 0, limit);
        Ok(memory)
    }

    pub(crate) fn limit(&self) -> u64 {
        self.limit
    }

    pub(crate) fn stack(&self) -> Range<u64> {
        let stack = &self.objects[self.stack.0 as usize];
        stack.base..stack.base + stack.size
    }

    pub(crate) fn base(&self, id: ObjectId) -> u64 {
        self.objects[id.0 as usize].base
    }

    /// Counts `bytes` towards the limit.
    pub(crate) fn charge(&mut self, bytes: u64) -> Result<()> {
        self.used = self.used.saturating_add(bytes);
        if self.used > self.limit {
            let limit = self.limit >> 20;
            return Err(
                Cause::Limit.because(format!("the limit of {limit} MiB of memory is reached"))
            );
        }
        Ok(())
    }

    pub(crate) fn refund(&mut self, bytes: u64) {
        self.used = self.used.saturating_sub(bytes);
    }

    /// A new object whose bytes are undefined. `name` is for messages.
    pub(crate) fn allocate(&mut self, kind: Kind, size: u64, name: String) -> Result<ObjectId> {
        self.charge(size.saturating_add(OVERHEAD))?;
        let waiting = self
            .freed
            .get_mut(&size.div_ceil(PAGE))
            .filter(|it| kind == Kind::Heap && it.len() > QUARANTINE >> (size / PAGE).min(12));
        let (id, base) = match waiting.and_then(VecDeque::pop_front) {
            Some(id) => (id, self.base(id)),
            None => self.map(kind, size)?,
        };
        let [bytes, defined] = [(); 2].map(|()| vec![0; size as usize + 8]);
        let object =
            Object { base, size, readable: size, writable: size, bytes, defined, kind, name };
        match self.objects.get_mut(id.0 as usize) {
            Some(old) => *old = object,
            None => self.objects.push(object),
        }
        Ok(id)
    }

    fn map(&mut self, kind: Kind, size: u64) -> Result<(ObjectId, u64)> {
        let free = &mut self.free[match kind {
            Kind::ThreadLocal => 0,
            Kind::Variable | Kind::Constant | Kind::Unknown => 1,
            _ => 2,
        }];
        let (own, start) = (size.div_ceil(PAGE).saturating_mul(PAGE), free.start);
        let guard = own.clamp(PAGE, 16 * PAGE);
        free.start = start.saturating_add(own).saturating_add(2 * guard);
        if free.start > free.end {
            return Err(Cause::Limit.because("the addresses for objects have run out"));
        }
        let (id, end) = (ObjectId(self.objects.len() as u32), free.start);
        let (half, origin) = if start >= self.high.start { (1, self.high.start) } else { (0, 0) };
        let (pages, [first, end]) =
            (&mut self.pages[half], [start, end].map(|it| ((it - origin) / PAGE) as usize));
        pages.resize(pages.len().max(end), ObjectId(0));
        pages[first..end].fill(id);
        Ok((id, start + guard))
    }

    /// Gives an object its first bytes, and zeros behind them.
    pub(crate) fn initialize(&mut self, id: ObjectId, bytes: &[u8]) {
        let object = &mut self.objects[id.0 as usize];
        object.bytes.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
        object.defined.fill(0xff);
    }

    /// Ends the writing of a constant.
    pub(crate) fn protect(&mut self, id: ObjectId) {
        self.objects[id.0 as usize].writable = 0;
    }

    /// Says that the contents of an object cannot be known.
    pub(crate) fn forget(&mut self, id: ObjectId) {
        self.objects[id.0 as usize].kind = Kind::Unknown;
        self.end_life(id);
    }

    pub(crate) fn end_life(&mut self, id: ObjectId) {
        let object = &mut self.objects[id.0 as usize];
        (object.readable, object.writable) = (0, 0);
    }

    /// Makes a stack object usable again, and undefined.
    pub(crate) fn revive(&mut self, id: ObjectId) {
        let object = &mut self.objects[id.0 as usize];
        (object.readable, object.writable) = (object.size, object.size);
        object.defined.fill(0);
    }

    /// The size of the heap block that begins at `address`.
    pub(crate) fn block_size(&self, address: u64) -> Result<u64> {
        let object = &self.objects[self.find(address).0 as usize];
        let complaint = match object.kind == Kind::Heap && object.base == address {
            true if !object.bytes.is_empty() => return Ok(object.size),
            true => "was freed already",
            false => "does not come from `malloc`",
        };
        Err(Cause::BadAccess.because(format!("the address {address:#x} {complaint}")))
    }

    pub(crate) fn free(&mut self, address: u64) -> Result<()> {
        let (size, id) = (self.block_size(address)?, self.find(address));
        self.end_life(id);
        let object = &mut self.objects[id.0 as usize];
        (object.bytes, object.defined) = Default::default();
        self.refund(size + OVERHEAD);
        self.freed.entry(size.div_ceil(PAGE)).or_default().push_back(id);
        Ok(())
    }

    /// Makes the stack below `address` undefined.
    pub(crate) fn abandon_stack(&mut self, address: u64) {
        let stack = &mut self.objects[self.stack.0 as usize];
        if self.deepest < address && address <= stack.base + stack.size {
            stack.defined[(self.deepest - stack.base) as usize..(address - stack.base) as usize]
                .fill(0);
            self.deepest = address;
        }
    }

    #[inline(always)]
    fn find(&self, address: u64) -> ObjectId {
        let (half, origin) = if address >= self.high.start { (1, self.high.start) } else { (0, 0) };
        self.pages[half].get(((address - origin) / PAGE) as usize).copied().unwrap_or_default()
    }

    /// The object and the offset of an access. Of the stack, only what is above `floor` counts.
    #[inline(always)]
    fn locate(&self, address: u64, bytes: u64, writes: bool, floor: u64) -> Option<(usize, usize)> {
        let id = self.find(address);
        let object = &self.objects[id.0 as usize];
        let (offset, size) = (
            address.wrapping_sub(object.base),
            if writes { object.writable } else { object.readable },
        );
        (offset < size && bytes <= size - offset && (id != self.stack || address >= floor))
            .then_some((id.0 as usize, offset as usize))
    }

    fn access(
        &mut self,
        address: u64,
        bytes: u64,
        writes: bool,
        floor: u64,
    ) -> Result<(usize, Range<usize>)> {
        let (id, at) = self
            .locate(address, bytes, writes, floor)
            .ok_or_else(|| self.fault(address, bytes, writes, floor))?;
        if writes && id == self.stack.0 as usize {
            self.deepest = self.deepest.min(address);
        }
        Ok((id, at..at + bytes as usize))
    }

    /// Up to eight bytes, or `None` if [`Self::load`] must decide.
    #[inline(always)]
    pub(crate) fn try_load(&self, address: u64, bytes: u64, floor: u64) -> Option<Slot> {
        let (id, at) = self.locate(address, bytes, false, floor)?;
        let (object, mask) = (&self.objects[id], u64::MAX >> (64 - 8 * bytes));
        Some(Slot {
            value: word(&object.bytes, at) & mask,
            undefined: !word(&object.defined, at) & mask,
        })
    }

    /// Up to 16 bytes. LLVM widens a load as far as its alignment allows, so an aligned one may go
    /// past the end of its object, where the bytes are undefined.
    pub(crate) fn load(&self, address: u64, bytes: u64, floor: u64) -> Result<[Slot; 2]> {
        let fault = || self.fault(address, bytes, false, floor);
        let needed = if address.is_multiple_of(bytes) { 1 } else { bytes };
        let (id, at) = self.locate(address, needed, false, floor).ok_or_else(fault)?;
        let object = &self.objects[id];
        Ok([at, at + 8].map(|at| match (object.size as usize).saturating_sub(at).min(8) {
            0 => Slot::UNDEFINED,
            inside => {
                let defined = word(&object.defined, at) & u64::MAX >> (64 - 8 * inside);
                Slot { value: word(&object.bytes, at), undefined: !defined }
            }
        }))
    }

    /// Up to eight bytes.
    #[inline(always)]
    pub(crate) fn store(&mut self, address: u64, bytes: u64, slot: Slot, floor: u64) -> Result<()> {
        let Some((id, at)) = self.locate(address, bytes, true, floor) else {
            return Err(self.fault(address, bytes, true, floor));
        };
        if id == self.stack.0 as usize {
            self.deepest = self.deepest.min(address);
        }
        let (object, mask) = (&mut self.objects[id], u64::MAX >> (64 - 8 * bytes));
        merge(&mut object.bytes, at, slot.value, mask);
        merge(&mut object.defined, at, !slot.undefined, mask);
        Ok(())
    }

    /// How many bytes may be written from `address` to the end of its object.
    pub(crate) fn room(&self, address: u64) -> u64 {
        let object = &self.objects[self.find(address).0 as usize];
        object.writable.saturating_sub(address.wrapping_sub(object.base))
    }

    /// Some bytes, and which of their bits are defined.
    pub(crate) fn read(&mut self, address: u64, bytes: u64, floor: u64) -> Result<(&[u8], &[u8])> {
        if bytes == 0 {
            return Ok((&[], &[]));
        }
        let (id, range) = self.access(address, bytes, false, floor)?;
        Ok((&self.objects[id].bytes[range.clone()], &self.objects[id].defined[range]))
    }

    /// The same, for changing.
    pub(crate) fn edit(
        &mut self,
        address: u64,
        bytes: u64,
        floor: u64,
    ) -> Result<(&mut [u8], &mut [u8])> {
        if bytes == 0 {
            return Ok((&mut [], &mut []));
        }
        let (id, range) = self.access(address, bytes, true, floor)?;
        let object = &mut self.objects[id];
        Ok((&mut object.bytes[range.clone()], &mut object.defined[range]))
    }

    pub(crate) fn write(&mut self, address: u64, from: &[u8], floor: u64) -> Result<()> {
        let (bytes, defined) = self.edit(address, from.len() as u64, floor)?;
        bytes.copy_from_slice(from);
        defined.fill(0xff);
        Ok(())
    }

    pub(crate) fn copy(&mut self, to: u64, from: u64, count: u64, floor: u64) -> Result<()> {
        let from =
            self.read(from, count, floor).map(|(bytes, defined)| [bytes, defined].concat())?;
        let (bytes, defined) = self.edit(to, count, floor)?;
        bytes.copy_from_slice(&from[..bytes.len()]);
        defined.copy_from_slice(&from[bytes.len()..]);
        Ok(())
    }

    /// Stores the low `size` bytes of `slot` `count` times.
    pub(crate) fn fill(
        &mut self,
        to: u64,
        slot: Slot,
        size: usize,
        count: u64,
        floor: u64,
    ) -> Result<()> {
        let (bytes, defined) = self.edit(to, count.saturating_mul(size as u64), floor)?;
        for (to, word) in [(bytes, slot.value), (defined, !slot.undefined)] {
            match size {
                1 => to.fill(word as u8),
                _ => to
                    .chunks_mut(size)
                    .for_each(|it| it.copy_from_slice(&word.to_le_bytes()[..size])),
            }
        }
        Ok(())
    }

    #[cold]
    fn fault(&self, address: u64, bytes: u64, writes: bool, floor: u64) -> Box<Stop> {
        let (id, stack) = (self.find(address), self.stack());
        let Object { base, size, readable, kind, name, .. } = &self.objects[id.0 as usize];
        if floor < stack.start
            && (floor..stack.start).contains(&address)
            && stack.start - floor < 1 << 32
        {
            let size = (stack.end - stack.start) >> 20;
            return Cause::Limit.because(format!("the limit of {size} MiB of stack is reached"));
        }
        let offset = address.wrapping_sub(*base) as i64;
        let problem = match kind {
            _ if id == ObjectId(0) && address < THREAD.start => {
                format!("at {address:#x} goes through a null pointer")
            }
            _ if id == ObjectId(0) => format!("at {address:#x} is in no object"),
            Kind::Unknown => {
                return Cause::Unknown.because(format!("the contents of {name} are not known"));
            }
            Kind::Stack if address < floor => "is below the stack pointer".to_owned(),
            Kind::Heap if readable < size => format!("is in {name} that was freed"),
            Kind::Local if readable < size => format!("is in {name}, which has returned"),
            Kind::Constant if writes && (address.wrapping_sub(*base)) < *size => {
                format!("changes {name}, which is constant")
            }
            _ => format!("at offset {offset} leaves {name}, which has {size} bytes"),
        };
        let (verb, plural) =
            (if writes { "store" } else { "load" }, if bytes == 1 { "" } else { "s" });
        Cause::BadAccess.because(format!("a {verb} of {bytes} byte{plural} {problem}"))
    }
}
