//! The memory that an operation reads and writes: slots, folded loads and addresses.

use std::ops::Range;

use mirlathe_ir::{MemFlags, MemOperand, Operand, OperandKind, Pointer, StackObject};
use mirlathe_semantics::{Access, Effects, Synchronization};

use super::decoder::{Decoded, Decoder};
use super::draft::Draft;
use super::frame::reaches_further;
use crate::code::Known;
use crate::program::*;
use crate::shape::Arg;

pub(super) const BYTE: u32 = 8;

impl Decoder<'_> {
    /// The cell that `known` accesses, with the operand that names it.
    pub(super) fn slot_of(&self, known: &Known) -> Option<(usize, StackObject)> {
        known.footprint.access.as_ref()?;
        known.data.operands.iter().enumerate().find_map(|(index, operand)| match operand.kind {
            OperandKind::Stack(object) if self.frame.cells.contains(&object) => {
                Some((index, object))
            }
            _ => None,
        })
    }

    /// The access that the operation itself makes, and neither a cell nor a load of its own stands for.
    pub(super) fn own_access<'k>(&self, known: &'k Known) -> Option<&'k Access> {
        let is_taken_out = self.slot_of(known).is_some() || self.folded_load(known).is_some();
        known.footprint.access.as_ref().filter(|_| !is_taken_out)
    }

    pub(super) fn load_kind(&self, memory: &[MemOperand]) -> Kind {
        let is_immutable =
            |object: StackObject| self.function[object].fixed && self.function[object].is_immutable;
        let is_constant = |access: &MemOperand| match access.pointer {
            Some(Pointer::ConstantPool | Pointer::Got | Pointer::JumpTable) => true,
            Some(Pointer::Object(object)) if is_immutable(object) => true,
            _ => access.flags.contains(MemFlags::INVARIANT),
        };
        let is_safe = |access: &MemOperand| match access.pointer {
            Some(Pointer::ConstantPool | Pointer::Got | Pointer::Object(_)) => true,
            // Only its range check keeps the index inside.
            Some(Pointer::JumpTable) => false,
            _ => access.flags.contains(MemFlags::DEREFERENCEABLE),
        };
        let all =
            |holds: &dyn Fn(&MemOperand) -> bool| !memory.is_empty() && memory.iter().all(holds);
        Kind::Function { reads_memory: !all(&is_constant), may_trap: !all(&is_safe) }
    }

    /// Where the address is, if `known` makes one plain load and computes with it.
    pub(super) fn folded_load(&self, known: &Known) -> Option<Range<usize>> {
        let access = known.footprint.access.as_ref()?;
        let is_plain = access.synchronization == Synchronization::Plain
            && known.data.memory.len() == 1
            && !(access.stores
                || access.is_masked
                || known.footprint.has(Effects::READS_OWN_ADDRESS));
        access.folded.clone().filter(|_| is_plain && self.slot_of(known).is_none())
    }

    /// Adds the load of `known` by itself, and returns the bits from its address on.
    fn split_load(&mut self, known: &Known, address: Range<usize>) -> Decoded<Part> {
        let mut draft = Draft::new("load".into());
        for index in address.clone() {
            self.explicit(&mut draft, known, index)?;
        }
        let loaded = Part::low(Cell::Inside(self.inst), CELL_BITS);
        let nth = draft.output(Place::of(loaded, false));
        draft.shape.args.push(Arg::Output(nth));
        let extent = self.extent(known, &draft.shape.args, address.start);
        let load = self.finish(draft, self.load_kind(&known.data.memory), Portion::Load);
        self.push(Operation { accesses_memory: true, extent, ..load });
        Ok(loaded)
    }

    /// A load that could be folded into its user is just the value that a folded one would read.
    pub(super) fn plain_load(&mut self, known: &Known) -> Decoded<bool> {
        let is_plain = known.rewrites.is_plain_load
            && known.footprint.effects.is_empty()
            && !self.has_annotations(known);
        let address =
            self.folded_load(known).filter(|_| is_plain && known.footprint.promises.is_empty());
        let Some((address, result)) = address.zip(known.data.reg(0)) else { return Ok(false) };
        let location =
            self.locate_as(result, known.opcode.operand(0).and_then(|info| info.class))?;
        let loaded = self.split_load(known, address)?;
        self.set(
            location.place.clone(),
            [Source::Part(Part { width: location.place.width(), ..loaded })].into(),
        );
        self.surround(known, 0, &location)?;
        self.other_definitions(known).map(|()| true)
    }

    /// `args` are those of the operands from `first` on.
    pub(super) fn extent(&self, known: &Known, args: &[Arg], first: usize) -> Option<Extent> {
        let access = known.footprint.access.as_ref()?;
        let address = access.address.as_ref()?;
        let stated = match &known.data.memory[..] {
            [only] if access.synchronization == Synchronization::Plain => only.bytes(),
            _ => None,
        };
        let exact = access.size.and_then(|size| size.exact()).map(u64::from);
        let args =
            address.operands.iter().map(|&index| args.get(index.checked_sub(first)?).cloned());
        Some(Extent {
            args: args.collect::<Option<_>>()?,
            start: address.offset,
            size: exact.or(stated).filter(|&size| size > 0 && !access.is_scalable),
            is_exact: !access.is_masked,
        })
    }

    /// If the instruction computes with a slot or a plain load, the operands of the address and the
    /// arguments that take their place.
    pub(super) fn memory_argument(
        &mut self,
        draft: &mut Draft,
        known: &Known,
    ) -> Decoded<Option<(Range<usize>, Vec<Arg>)>> {
        let Some(access) = &known.footprint.access else { return Ok(None) };
        let (address, part, loads, stores) = if let Some(address) = self.folded_load(known) {
            (address.clone(), self.split_load(known, address)?, true, false)
        } else if let Some((base, object)) = self.slot_of(known) {
            let is_stated = |flag| {
                known
                    .data
                    .memory
                    .iter()
                    .any(|it| it.object() == Some(object) && it.flags.contains(flag))
            };
            let (loads, stores) = match reaches_further(known) {
                true => (is_stated(MemFlags::LOAD), is_stated(MemFlags::STORE)),
                false => (access.loads, access.stores),
            };
            (
                access.folded.clone().unwrap_or(base..base + 1),
                Part::low(Cell::Slot(object), CELL_BITS),
                loads,
                stores,
            )
        } else {
            return Ok(None);
        };
        let Some(bytes) = crate::claims::bytes_read(known) else {
            return self.doubt("the size of this access is not known");
        };
        let per_lane = known.footprint.lanes.is_some();
        let input = loads.then(|| draft.input([Source::Part(part)].into(), None, per_lane));
        input.into_iter().for_each(|input| draft.inputs[input].memory_bits = Some(BYTE * bytes));
        let most = access.size.map_or(bytes, |size| size.most);
        let output =
            stores.then(|| draft.output(Place::of(Part { width: BYTE * most, ..part }, per_lane)));
        let mut args: Vec<Arg> =
            self.machine.start_of(Operand::imm(0)).into_iter().map(Arg::Fixed).collect();
        args[0] = Arg::Memory { input, output };
        Ok(Some((address, args)))
    }
}
