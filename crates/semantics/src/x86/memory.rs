//! The size and alignment of x86's accesses. The tables have neither, so they come from the register
//! operand that the access stands for.

use std::sync::LazyLock;

use mirlathe_ir::{InstData, OperandKind, StackObject};
use mirlathe_targets::{Arch, StackAccess};
use rustc_hash::FxHashMap;

use super::address;
use super::encoding::{Flags, Prefix};
use super::families::Family;
use crate::footprint::{Access, Size};
use crate::instruction::Instruction;
use crate::isa::Written;

/// For each opcode that a register operand can be folded into, the size of that operand in bytes.
static FOLDED_BYTES: LazyLock<FxHashMap<&'static str, u32>> = LazyLock::new(|| {
    let mut sizes = FxHashMap::default();
    for opcode in Arch::X86.table().into_iter().flat_map(|table| table.opcodes()) {
        for fold in opcode.folds() {
            let class = opcode.operand(fold.operand).and_then(|info| info.class);
            let bytes = class.map_or(u32::MAX, |class| opcode.table().class_bits(class) / 8);
            let known = sizes.entry(fold.rewrite.opcode.name()).or_insert(bytes);
            *known = bytes.max(*known);
        }
    }
    sizes.retain(|_, bytes| *bytes != u32::MAX);
    sizes
});

/// The instruction as a plain load or store, if it would be one of a stack object.
fn as_plain(written: &Written, base: usize) -> Option<StackAccess> {
    let opcode = Some(written.opcode).filter(|it| it.can_access_stack_plainly())?;
    let mut operands = written.data.operands.clone();
    let slot = address::start_of(OperandKind::Stack(StackObject::from_u32(0)).into());
    operands.splice(base..base + address::OPERANDS, slot);
    opcode.stack_access(&InstData::new(written.data.opcode, operands))
}

/// The size of the access, and whether it is a load of a whole register.
fn size(written: &Written, access: &Access, base: usize) -> Option<(Size, bool)> {
    let table = written.table();
    if let Some(plain) = as_plain(written, base) {
        let class = written.opcode.operand(plain.value)?.class?;
        let bytes = plain.bytes.unwrap_or(table.spill_size(class));
        return Some((
            Size::exactly(bytes),
            !plain.is_store && 8 * bytes >= table.class_bits(class),
        ));
    }
    let size = match written.name() {
        "MOV8mi" => Size::exactly(1),
        "MOV16mi" => Size::exactly(2),
        "MOV32mi" => Size::exactly(4),
        "MOV64mi32" => Size::exactly(8),
        _ if written.is(Family::MovesLow32) => Size::exactly(4),
        _ if written.is(Family::MovesLow64) => Size::exactly(8),
        _ if written.is(Family::AlignedMove) => {
            let mut classes = written.opcode.operands().filter_map(|info| info.class);
            Size::exactly(table.class_bits(classes.find(|&it| table.class_bits(it) >= 128)?) / 8)
        }
        name => {
            let most = *FOLDED_BYTES.get(name)?;
            let takes_vector = written.opcode.operands().filter_map(|info| info.class).any(|it| {
                table.members(it).next().is_some_and(|reg| {
                    ["vr128x", "vr256x", "vr512", "vr64"].iter().any(|it| written.in_class(reg, it))
                })
            });
            // A vector instruction may read just the elements that it uses.
            let takes_vector = takes_vector || most >= 16;
            Size { least: if takes_vector && !access.stores { 1 } else { most }, most }
        }
    };
    Some((size, false))
}

pub(super) fn refine(written: &Written, instruction: &mut Instruction) {
    let flags = Flags(written.flags);
    if flags.is_locked() || written.is(Family::Atomic) {
        instruction.is_atomic();
    }
    let Some(access) = &mut instruction.footprint.access else { return };
    access.is_masked = flags.is_masked() || written.is(Family::MaskedByVector);
    let operands = address::find(written.data, written.opcode);
    let Some(operands) = operands.filter(|_| !written.is(Family::ReachesBeyondAddress)) else {
        return;
    };
    access.address = Some(address::with_offset(written.data, operands.start));
    let Some((size, is_plain_load)) = size(written, access, operands.start) else { return };
    let is_legacy_sse = flags.prefix() == Prefix::Legacy && !written.is(Family::UnalignedSse);
    let is_strict = || is_legacy_sse && !written.subtarget.has_feature("sse-unaligned-mem");
    if size.most >= 16 && (is_strict() || written.is(Family::AlignedMove)) {
        access.alignment = size.most;
    }
    (access.size, access.folded) = (Some(size), Some(operands));
    instruction.rewrites.is_plain_load = is_plain_load;
}
