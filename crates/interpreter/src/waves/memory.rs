//! Flat addresses: global memory, that of the work-group, and that of each lane.

use mirlathe_ir::Entity;
use mirlathe_semantics::values::{Bits, PRIVATE, SHARED};

use super::{Wave, WorkGroup};
use crate::slots::Slot;
use crate::stop::{Cause, Result};

/// The most memory of a lane.
pub(super) const PRIVATE_BYTES: u64 = 1 << 20;

/// Bytes, each with its undefined bits. Those past the end are undefined.
#[derive(Default)]
pub(super) struct Segment(Vec<[u8; 2]>);

impl Segment {
    fn load(&self, offset: u64, bytes: u64) -> Bits {
        (offset..offset + bytes).rfold(Bits::default(), |all, at| {
            let [value, undefined] = self.0.get(at as usize).copied().unwrap_or([0, 0xff]);
            Bits {
                value: all.value << 8 | u128::from(value),
                undefined: all.undefined << 8 | u128::from(undefined),
            }
        })
    }

    /// Gives how many bytes it has grown.
    fn store(&mut self, offset: u64, bytes: u64, bits: Bits) -> u64 {
        let (room, end) = (self.0.capacity(), (offset + bytes) as usize);
        self.0.resize(self.0.len().max(end), [0, 0xff]);
        for (nth, byte) in self.0[offset as usize..end].iter_mut().enumerate() {
            *byte = [(bits.value >> (8 * nth)) as u8, (bits.undefined >> (8 * nth)) as u8];
        }
        (self.0.capacity() - room) as u64
    }

    /// Makes the bytes from `offset` on undefined.
    pub(super) fn abandon(&mut self, offset: u64) {
        self.0.truncate(offset as usize);
    }
}

enum Space {
    Global,
    Shared(u64),
    Private(u64),
}

impl WorkGroup<'_> {
    /// What is wrong with an access to a lane's memory.
    fn private_fault(&self, wave: &Wave, offset: u64, bytes: u64) -> Option<String> {
        let outside = || Some(format!("at {offset:#x} of the lane's memory is in no frame"));
        let Some(frame) = wave.frames.iter().rfind(|it| it.base <= offset) else {
            return outside();
        };
        let routine = self.routines.get(&frame.function)?;
        let (function, objects) = (routine.lifter.function, &routine.objects);
        if offset + bytes > frame.end {
            // The arguments of a call and dynamic objects lie above the frame.

            return if frame.may_grow && offset + bytes <= PRIVATE_BYTES {
                None
            } else {
                outside()
            };
        }
        if objects.all.is_empty() || offset + bytes <= frame.base + objects.argument_bytes {
            return None;
        }
        let at = offset as i64 - frame.objects as i64;
        let (own, object) =
            &objects.all[objects.all.partition_point(|it| it.0.start as i64 <= at).max(1) - 1];
        let in_block = function[*object].local_offset.is_some()
            && objects.all.iter().any(|it| {
                function[it.1].local_offset.is_some() && it.0.end as i64 >= at + bytes as i64
            });
        (at < own.start as i64 || at + bytes as i64 > own.end as i64 && !in_block).then(|| {
            let (name, size) = (function.name_of(Entity::Stack(*object)), own.end - own.start);
            format!(
                "at offset {} leaves {name} of `{}`, which has {size} bytes",
                at - own.start as i64,
                function.name()
            )
        })
    }

    fn locate(&self, wave: &Wave, address: u64, bytes: u64, verb: &str) -> Result<Space> {
        let (offset, size) = (address & 0xffff_ffff, self.kernel.shared_bytes);
        // LLVM widens a load as far as its alignment allows.
        let needed = if verb == "load" && address.is_multiple_of(bytes) { 1 } else { bytes };
        let problem = match address - offset {
            SHARED if offset + needed <= size => return Ok(Space::Shared(offset)),
            SHARED if self.kernel.has_dynamic_memory => {
                return Err(Cause::Unknown
                    .because("the size of the work-group's dynamic memory is not known"));
            }
            SHARED => {
                format!("at offset {offset} leaves the work-group's memory, which has {size} bytes")
            }
            PRIVATE => match self.private_fault(wave, offset, needed) {
                Some(problem) => problem,
                None => return Ok(Space::Private(offset)),
            },
            _ if self.launch.unknown.contains(&address) => {
                return Err(
                    Cause::Unknown.because("this hidden argument of the kernel is not known")
                );
            }
            _ => return Ok(Space::Global),
        };
        Err(Cause::BadAccess.because(format!(
            "a {verb} of {bytes} byte{} {problem}",
            if bytes == 1 { "" } else { "s" }
        )))
    }

    pub(super) fn load(&self, wave: &Wave, lane: usize, address: u64, bits: u32) -> Result<Bits> {
        let bytes = u64::from(bits / 8);
        Ok(match self.locate(wave, address, bytes, "load")? {
            Space::Global => Slot::join(self.memory.load(address, bytes, 0)?, bits),
            Space::Shared(offset) => self.shared.load(offset, bytes),
            Space::Private(offset) => wave.private[lane].load(offset, bytes),
        })
    }

    pub(super) fn store(
        &mut self,
        wave: &mut Wave,
        lane: usize,
        address: u64,
        value: Bits,
        bits: u32,
    ) -> Result<()> {
        let bytes = u64::from(bits / 8);
        let grown = match self.locate(wave, address, bytes, "store")? {
            Space::Shared(offset) => self.shared.store(offset, bytes, value),
            Space::Private(offset) => wave.private[lane].store(offset, bytes, value),
            Space::Global => {
                let (bytes, defined) = self.memory.edit(address, bytes, 0)?;
                bytes.copy_from_slice(&value.value.to_le_bytes()[..bytes.len()]);
                defined.copy_from_slice(&(!value.undefined).to_le_bytes()[..bytes.len()]);
                0
            }
        };
        self.memory.charge(grown)
    }
}
