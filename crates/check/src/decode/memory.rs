//! The memory that an operation reads and writes: slots, folded loads and addresses.

use std::ops::Range;

use mirlathe_ir::{InstData, MemFlags, MemOperand, Operand, OperandKind, Pointer, Reg};
use mirlathe_targets::{Opcode, Properties};

use super::operation::Draft;
use super::places::Writer;
use super::{Decoded, Decoder};
use crate::program::*;

fn bits_of(access: &MemOperand) -> Option<u32> {
    access.bytes().filter(|&bytes| bytes <= 1024).map(|bytes| 8 * bytes as u32)
}

/// The operands of a folded access to the start of `base`.
fn slot_address(base: Operand) -> [Operand; 5] {
    [base, Operand::imm(1), Operand::using(Reg::None), Operand::imm(0), Operand::using(Reg::None)]
}

impl Decoder<'_> {
    pub(super) fn is_slot(&self, access: &MemOperand) -> bool {
        access.object().is_some_and(|object| self.frame.cells.contains(&object))
    }

    /// llc describes a read-modify-write of a slot as a store alone. Only a pop, which reads the
    /// stack, stores to a slot what it has loaded from elsewhere.
    pub(super) fn reads_slot(&self, data: &InstData, opcode: Opcode) -> bool {
        opcode.is(Properties::MAY_LOAD)
            && !self.semantics.stores_other_load(data)
            && data.memory.iter().any(|access| self.is_slot(access))
    }

    pub(super) fn load_kind(&self, memory: &[MemOperand]) -> Kind {
        let is_fixed = |access: &MemOperand| match access.pointer {
            Some(Pointer::ConstantPool | Pointer::Got | Pointer::JumpTable) => true,
            Some(Pointer::Object(object)) => self.frame.immutable.contains(&object),
            _ => false,
        };
        let all = |flag, or: &dyn Fn(&MemOperand) -> bool| {
            memory
                .iter()
                .all(|access| access.flags.contains(flag) || is_fixed(access) || or(access))
        };
        Kind::Load {
            constant: all(MemFlags::INVARIANT, &|_| false),
            may_fault: !all(MemFlags::DEREFERENCEABLE, &|access| access.object().is_some()),
        }
    }

    /// The one plain load of an instruction that computes with it, and where its address is.
    pub(super) fn folded_load<'d>(
        &self,
        data: &'d InstData,
        opcode: Opcode,
    ) -> Option<(&'d MemOperand, Range<usize>)> {
        let [access] = &data.memory[..] else { return None };
        let is_plain = !access.is_ordered()
            && !access.flags.contains(MemFlags::STORE)
            && !self.semantics.reads_own_address(data)
            && bits_of(access).is_some();
        let only_loads = opcode.is(Properties::MAY_LOAD) && !opcode.is(Properties::MAY_STORE);
        Some((
            access,
            self.semantics
                .folded_address(data, opcode)
                .filter(|_| is_plain && only_loads && !self.is_slot(access))?,
        ))
    }

    /// Adds the load of `data` by itself, and returns the bits from its address on.
    fn split_load(
        &mut self,
        data: &InstData,
        opcode: Opcode,
        access: &MemOperand,
        address: Range<usize>,
    ) -> Decoded<Part> {
        let mut draft = Draft::new("load".into());
        for index in address.clone() {
            self.explicit(&mut draft, data, opcode, index)?;
        }
        let loaded = Part::low(Cell::Inside(self.inst), CELL_BITS);
        let nth = draft.output(Place::of(loaded, false));
        draft.shape.args.push(Arg::Output(nth));
        let extent = self.extent(data, opcode, &draft.shape.args, address.start);
        let load = self.finish(draft, self.load_kind(std::slice::from_ref(access)));
        self.push(Operation { memory: vec![access.clone()], extent, ..load });
        Ok(loaded)
    }

    /// A load that could be folded into its user is just the value that a folded one would read.
    pub(super) fn plain_load(&mut self, data: &InstData, opcode: Opcode) -> Decoded<bool> {
        let Some((access, address)) =
            self.folded_load(data, opcode).filter(|_| opcode.can_access_stack_plainly())
        else {
            return Ok(false);
        };
        let mut from_stack = data.clone();
        from_stack.operands.splice(
            address.clone(),
            slot_address(OperandKind::Stack(mirlathe_ir::StackObject::from_u32(0)).into()),
        );
        let Some((plain, result)) = opcode.stack_access(&from_stack).zip(data.reg(0)) else {
            return Ok(false);
        };
        let (bits, location) = self.moved_bits(data, opcode, plain)?;
        if bits < location.place.width() {
            return Ok(false);
        }
        let loaded = self.split_load(data, opcode, access, address)?;
        self.set(location.place.clone(), [Source::Part(Part { width: bits, ..loaded })].into());
        self.surround(data, result, &location, Writer::Machine).map(|()| true)
    }

    /// `args` are those of the operands from `first` on.
    pub(super) fn extent(
        &self,
        data: &InstData,
        opcode: Opcode,
        args: &[Arg],
        first: usize,
    ) -> Option<Extent> {
        let is_access = opcode.is(Properties::MAY_LOAD | Properties::MAY_STORE);
        let address = self.semantics.address(data, opcode).filter(|_| is_access)?;
        let alike = data.memory.iter().filter(|access| access.flags == data.memory[0].flags);
        let size = alike.map(MemOperand::bytes).try_fold(0u64, |sum, size| sum.checked_add(size?));
        let args =
            address.operands.iter().map(|&index| args.get(index.checked_sub(first)?).cloned());
        Some(Extent {
            args: args.collect::<Option<_>>()?,
            start: address.offset,
            size: size.filter(|&size| size > 0),
        })
    }

    /// If the instruction computes with a slot or a plain load, the operands of the address and the
    /// arguments that take their place.
    pub(super) fn memory_argument(
        &mut self,
        draft: &mut Draft,
        data: &InstData,
        opcode: Opcode,
    ) -> Decoded<Option<(Range<usize>, Vec<Arg>)>> {
        let (mut input, mut output) = (None, None);
        let mut read = |draft: &mut Draft, part: Part, bits| {
            let nth = draft.input([Source::Part(part)].into(), None, false);
            draft.inputs[nth].memory_bits = bits;
            input = Some(nth);
        };
        let is_cell = |operand: &Operand| matches!(operand.kind, OperandKind::Stack(object) if self.frame.cells.contains(&object));
        let address = if let Some((access, address)) = self.folded_load(data, opcode) {
            let loaded = self.split_load(data, opcode, access, address.clone())?;
            read(draft, loaded, bits_of(access));
            address
        } else if let Some(base) = data.operands.iter().position(is_cell) {
            let Some(mirlathe_ir::Entity::Stack(object)) = data.operands[base].entity() else {
                return Ok(None);
            };
            let bits = |flag| {
                data.memory
                    .iter()
                    .find(|access| self.is_slot(access) && access.flags.contains(flag))
                    .and_then(bits_of)
            };
            let plain = self
                .subtarget
                .stack_access(data)
                .and_then(|access| access.bytes)
                .map(|bytes| 8 * bytes);
            let modified = bits(MemFlags::STORE).filter(|_| self.reads_slot(data, opcode));
            if let Some(bits) = plain.or(bits(MemFlags::LOAD)).or(modified) {
                read(draft, Part::low(Cell::Slot(object), CELL_BITS), Some(bits));
            }
            output = bits(MemFlags::STORE)
                .map(|bits| draft.output(Place::of(Part::low(Cell::Slot(object), bits), false)));
            self.semantics.folded_address(data, opcode).unwrap_or(base..base + 1)
        } else {
            return Ok(None);
        };
        let mut args: Vec<Arg> =
            slot_address(Operand::imm(0)).into_iter().map(Arg::Fixed).collect();
        args[0] = Arg::Memory { input, output };
        Ok(Some((address, args)))
    }
}
