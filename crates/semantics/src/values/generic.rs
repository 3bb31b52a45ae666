//! Generic MIR: constants, vectors, memory and control. What works on each element by itself is in
//! `generic_arithmetic`.

use mirlathe_ir::{IrConstant, MemSize, OperandKind};

use super::*;

/// How many elements the register in operand `index` has, and how wide each is.
pub(super) fn shape(b: &Builder, index: usize) -> (u32, u32) {
    let vreg = b.data.reg(index).and_then(|it| it.reg.as_virt());
    match vreg.and_then(|vreg| b.lifter.function[vreg].ty) {
        Some(ty) => b.lifter.elements(ty).unwrap_or_else(|| (1, b.rejected(1).bits())),
        None => (1, b.bits(index)),
    }
}

/// The elements of the register in operand `index`, as its type has them.
pub(crate) fn elements<'t>(b: &Builder<'t>, index: usize) -> Vec<Value<'t>> {
    let (count, bits) = shape(b, index);
    b.elements(index, count, bits)
}

/// All bits of operand `index`, in parts of any size.
pub(super) fn parts<'t>(b: &Builder<'t>, index: usize) -> Vec<Value<'t>> {
    let (count, bits) = shape(b, index);
    b.read(&b.place(index).part(0, count * bits), false)
}

fn constant<'t>(b: &Builder<'t>) -> Vec<Value<'t>> {
    let bytes = match b.data.operands.get(1).map(|it| &it.kind) {
        Some(OperandKind::TypedImm { ty, value } | OperandKind::FloatImm { ty, value }) => {
            // A power of two bytes needs no data layout.
            let bits = ty.as_str().strip_prefix('i').and_then(|bits| bits.parse::<u16>().ok());
            let wide = bits
                .filter(|&it| it > 1)
                .map(|it| format!("i{}", u32::from(it).next_power_of_two().max(8)));
            let layout =
                |ty: &str, value: &str| IrConstant::parse(&format!("{ty} {value}"), None).bytes;
            match value.as_str() {
                "true" => Some(vec![1]),
                "false" => Some(vec![0]),
                value => layout(wide.as_deref().unwrap_or(ty.as_str()), value),
            }
        }
        _ => None,
    };
    b.require(bytes.is_some());
    let bytes = Vec::from_iter(bytes.into_iter().flatten().map(|byte| b.number(8, byte)));
    truncated(b, &bytes, shape(b, 0).1)
}

pub(super) fn truncated<'t>(b: &Builder<'t>, parts: &[Value<'t>], bits: u32) -> Vec<Value<'t>> {
    let words = b.regroup(parts, 64).into_iter().zip((0..bits).step_by(64));
    words.map(|(word, low)| word.low(64.min(bits - low))).collect()
}

/// How many bits the memory operand has.
fn memory_bits(b: &Builder) -> u32 {
    let bits = match b.data.memory.first().map(|it| it.size) {
        Some(MemSize::Type(ty)) => b.lifter.elements(ty).map(|(count, bits)| count * bits),
        Some(MemSize::Bytes(bytes @ 1..=4096)) => Some(8 * bytes as u32),
        _ => None,
    };
    bits.unwrap_or_else(|| b.rejected(8).bits())
}

fn load(b: &Builder, extension: Option<Sign>) {
    let (stored, (count, bits)) = (memory_bits(b), shape(b, 0));
    let bytes = b.load_elements(b.pointer(1), stored.next_multiple_of(8), 64);
    let mut loaded = truncated(b, &bytes, stored);
    // Only a store of the same type gives it a value, and that clears the rest of the last byte.
    if let Some(last) = bytes.last().filter(|_| b.lifter.is_strict && stored % 8 != 0) {
        let is_other = (*last >> (stored % 64)).ne(0);
        loaded.iter_mut().for_each(|it| *it = b.poison_if(is_other, *it));
    }
    let Some(sign) = extension else {
        b.require(count == 1 || stored == count * bits);
        return b.set_elements(0, &loaded);
    };
    let elements = b.regroup(&loaded, stored / count);
    b.set_elements(0, &Vec::from_iter(elements.iter().map(|it| it.resize(sign, bits))));
}

fn store(b: &Builder) {
    let (stored, (count, bits)) = (memory_bits(b), shape(b, 0));
    let mut parts = match count > 1 && stored < count * bits {
        true => elements(b, 0).iter().map(|it| it.low(stored / count)).collect(),
        false => truncated(b, &parts(b, 0), stored),
    };
    parts.extend((stored % 8 != 0).then(|| b.number(8 - stored % 8, 0)));
    b.store_elements(b.pointer(1), &parts);
}

fn shuffle(b: &Builder) {
    let Some(OperandKind::ShuffleMask(picks)) = b.data.operands.get(3).map(|it| &it.kind) else {
        return b.reject();
    };
    let (from, bits) = ([elements(b, 1), elements(b, 2)].concat(), shape(b, 0).1);
    let pick = |pick: &Option<i32>| match pick.and_then(|it| from.get(usize::try_from(it).ok()?)) {
        Some(&element) => element,
        None => b.poison_if(b.truth(true), b.number(bits, 0)),
    };
    b.set_elements(0, &Vec::from_iter(picks.iter().map(pick)));
}

fn jump_through_table(b: &Builder) {
    let Some(&OperandKind::JumpTable(table)) = b.data.operands.get(1).map(|it| &it.kind) else {
        return b.reject();
    };
    let (blocks, index) = (&b.lifter.function[table].blocks, b.get(2).zext(64));
    b.trap_if(!index.ult(blocks.len() as u128), Trap::JumpTableIndex);
    (0u32..).zip(blocks).for_each(|(nth, &block)| b.exit_if(index.eq(nth), Exit::Jump(block)));
}

fn intrinsic(b: &Builder) -> Option<()> {
    match b.intrinsic() {
        Some("llvm.trap" | "llvm.debugtrap" | "llvm.ubsantrap") => b.trap(),
        Some("llvm.va_copy") => {
            b.move_bytes(b.get(1), b.get(2), b.number(64, b.convention().va_list_bytes), None);
        }
        Some("llvm.threadlocal.address" | "llvm.expect" | "llvm.ssa.copy") => b.copy(0, 2),
        Some("llvm.donothing" | "llvm.sideeffect" | "llvm.assume" | "llvm.va_end") => {}
        _ => b.reject(),
    }
    Some(())
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    let name = b.name().strip_prefix("G_")?;
    let sources = || 1..b.data.operands.len();
    let poison = || b.poison_if(b.truth(true), b.number(shape(b, 0).1, 0));
    match name {
        "CONSTANT" | "FCONSTANT" => b.set_elements(0, &constant(b)),
        "FRAME_INDEX" | "GLOBAL_VALUE" | "CONSTANT_POOL" | "JUMP_TABLE" | "BLOCK_ADDR" => {
            b.set(0, b.get(1));
        }
        "ASSERT_SEXT" | "ASSERT_ZEXT" if b.lifter.is_strict => {
            let (value, sign) = (b.get(1), Sign::signed_if(name == "ASSERT_SEXT"));
            let extended = value.low(b.field(2, 1..MAX_BITS)).resize(sign, value.bits());
            b.trap_if(extended.ne(value), Trap::Assertion);
            b.copy(0, 1);
        }
        "ASSERT_ALIGN" if b.lifter.is_strict => {
            b.trap_if((b.get(1) & (b.field(2, 1..1 << 30) - 1)).ne(0), Trap::Assertion);
            b.copy(0, 1);
        }
        "BITCAST" | "ASSERT_SEXT" | "ASSERT_ZEXT" | "ASSERT_ALIGN" | "CONSTANT_FOLD_BARRIER" => {
            b.copy(0, 1)
        }
        "FREEZE" => {
            b.set_elements(0, &Vec::from_iter(parts(b, 1).iter().map(|it| it.unary(Op::Freeze))))
        }
        "MERGE_VALUES" | "BUILD_VECTOR" | "CONCAT_VECTORS" => {
            b.set_elements(0, &Vec::from_iter(sources().flat_map(|index| parts(b, index))));
        }
        "BUILD_VECTOR_TRUNC" => {
            b.set_elements(0, &Vec::from_iter(sources().map(|index| b.int(index, shape(b, 0).1))));
        }
        "SPLAT_VECTOR" => b.set_elements(0, &vec![b.int(1, shape(b, 0).1); shape(b, 0).0 as usize]),
        "UNMERGE_VALUES" => {
            let results = b.data.explicit_defs();
            let (whole, bits) = (b.place(results), shape(b, 0).0 * shape(b, 0).1);
            for nth in 0..results {
                b.set_elements(
                    nth,
                    &b.read(&whole.part(bits.saturating_mul(nth as u32), bits), false),
                );
            }
        }
        "EXTRACT" => {
            b.set_elements(0, &b.read(&b.place(1).part(b.field(2, 0..1 << 16), b.bits(0)), false))
        }
        "INSERT" => {
            b.copy(0, 1);
            b.write(&b.place(0).part(b.field(3, 0..1 << 16), b.bits(2)), &parts(b, 2));
        }
        "EXTRACT_VECTOR_ELT" => b.set(0, b.look_up(&elements(b, 1), b.get(2), poison())),
        "INSERT_VECTOR_ELT" => {
            let (new, index) = (b.int(2, shape(b, 0).1), b.get(3).zext(64));
            let is_outside = !index.ult(shape(b, 0).0);
            let each = (0u32..).zip(elements(b, 1));
            let each =
                each.map(|(nth, old)| b.poison_if(is_outside, index.eq(nth).select(new, old)));
            b.set_elements(0, &Vec::from_iter(each));
        }
        "SHUFFLE_VECTOR" => shuffle(b),
        "LOAD" => load(b, None),
        "SEXTLOAD" => load(b, Some(Sign::Signed)),
        "ZEXTLOAD" => load(b, Some(Sign::Unsigned)),
        "STORE" => store(b),
        "MEMCPY" | "MEMCPY_INLINE" | "MEMMOVE" => {
            b.move_bytes(b.pointer(0), b.pointer(1), b.get(2), None)
        }
        "MEMSET" => b.fill(b.pointer(0), b.int(1, 8), b.get(2)),
        "BZERO" => b.fill(b.get(0), b.number(8, 0), b.get(1)),
        "ATOMIC_CMPXCHG" | "ATOMIC_CMPXCHG_WITH_SUCCESS" => {
            let (at, bits) = (b.data.explicit_defs(), memory_bits(b));
            let old = b.load(b.pointer(at), bits);
            let is_expected = old.eq(b.int(at + 1, bits));
            b.store_if(is_expected, b.pointer(at), b.int(at + 2, bits));
            b.set(0, old);
            (at == 2).then(|| b.set(1, is_expected.zext(shape(b, 1).1)));
        }
        "FENCE" | "PREFETCH" | "INVOKE_REGION_START" => {}
        "DYN_STACKALLOC" => {
            let alignment = i64::from(b.field(2, 0..1 << 30).max(1));
            let moved = (b.stack_pointer() - b.get(1)) & -alignment;
            b.set_named(b.convention().stack_pointer, moved);
            b.set(0, moved);
        }
        "STACKSAVE" => b.set(0, b.stack_pointer()),
        "STACKRESTORE" => b.set_named(b.convention().stack_pointer, b.get(0)),
        "BR" => b.jump(0),
        "BRCOND" => b.branch(b.int(0, 1), 1),
        "BRINDIRECT" => b.leave(Exit::JumpTo, b.get(0)),
        "BRJT" => jump_through_table(b),
        "TRAP" | "DEBUGTRAP" | "UBSANTRAP" => b.trap(),
        "INTRINSIC" | "INTRINSIC_W_SIDE_EFFECTS" => intrinsic(b)?,
        _ if let Some(operation) = name.strip_prefix("ATOMICRMW_") => {
            let bits = memory_bits(b);
            let (old, other) = (b.load(b.pointer(1), bits), b.int(2, bits));
            let new = match operation {
                "XCHG" => other,
                "NAND" => !(old & other),
                "MIN" | "MAX" => {
                    generic_arithmetic::binary(b, &format!("S{operation}"), old, other)?
                }
                _ => generic_arithmetic::binary(b, operation, old, other)?,
            };
            b.store(b.pointer(1), new);
            b.set(0, old);
        }
        _ if let Some(operation) = name.strip_prefix("VECREDUCE_") => {
            let all = Vec::from_iter(sources().flat_map(|index| elements(b, index)));
            let operation = operation.strip_prefix("SEQ_").unwrap_or(operation);
            // In which order floats are added is llc's choice.
            (!matches!(name, "VECREDUCE_FADD" | "VECREDUCE_FMUL")).then_some(())?;
            let (&first, rest) = all.split_first()?;
            b.set(
                0,
                rest.iter().try_fold(first, |all, &next| {
                    generic_arithmetic::binary(b, operation, all, next)
                })?,
            );
        }
        _ => {
            b.first_of(&[&|| generic_wide::lift(b, name), &|| generic_arithmetic::lift(b, name)])?
        }
    }
    Some(())
}
