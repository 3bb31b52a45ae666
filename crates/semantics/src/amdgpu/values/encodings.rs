//! The encodings of the vector ALU: where its sources are, and what modifies them and the result.

use super::integer::Type;
use super::operation::*;
use super::{Wave, float, integer};
use crate::values::Value;

impl<'t> Operation<'_, 't> {
    pub(super) fn compute(&self, name: &str) -> Option<Value<'t>> {
        let (name, ty) = Type::split(name)?;
        let result = match name.strip_prefix("CVT_") {
            Some(to) => float::convert(self, to, ty),
            None if ty.is_float => float::compute(self, name, ty.bits),
            None => integer::compute(self, name, ty),
        };
        self.w.require(!self.clamps.get() && self.output_modifier.get() == 0);
        result
    }
}

/// The operation, and SDWA's choice of the result's part and of what the rest becomes.
fn decode<'w, 't>(w: &'w Wave<'w, 't>) -> (Operation<'w, 't>, [u32; 2]) {
    let (opcode, mut operation, mut numbers) =
        (w.instruction.opcode, Operation::new(w, []), Vec::new());
    let has_literal = w.stem().contains("AK_F") || w.stem().contains("MK_F");
    for (index, info) in opcode.operands().enumerate().skip(opcode.def_count()) {
        if info.class.is_none() && !has_literal && !w.name().ends_with("_IMM_PSEUDO") {
            // llc writes a set bit as 1 or as -1.
            numbers.push(if w.imm(index) == -1 { 1 } else { w.field(index, 0..32) });
            continue;
        }
        operation.sources.push((index, numbers.pop().unwrap_or(0)));
        w.require(numbers.is_empty());
    }
    let mut result = [WORD, 0];
    if w.name().ends_with("_sdwa") {
        let mut take = |count: usize, to: &mut [u32; 2]| {
            to[..count].iter_mut().rev().for_each(|it| *it = numbers.pop().unwrap_or(WORD + 1));
            w.require(to.iter().all(|&it| it <= WORD));
        };
        take(operation.sources.len().min(2), &mut operation.selections);
        take(if w.name().starts_with("V_CMP") { 0 } else { 2 }, &mut result);
    }
    // The rest repeat the modifiers of the sources, and are zero until the code is emitted.
    w.require(numbers.iter().skip(2).all(|&it| it == 0));
    operation.clamps.set(numbers.first().is_some_and(|&it| it != 0));
    operation.output_modifier.set(numbers.get(1).map_or(0, |&it| it.into()));
    (operation, result)
}

/// What the 32-bit register gets of a result of 16 bits. gfx9 clears the rest in the operations that
/// it has from gfx8. LLVM counts on nothing else.
fn widened<'t>(w: &Wave<'_, 't>, name: &str, value: Value<'t>) -> Value<'t> {
    let is_newer = ["MAD", "FMA", "MAC", "MIN3", "MAX3", "MED3", "DIV_FIXUP", "ADD_I16", "SUB_I16"]
        .iter()
        .any(|it| name.starts_with(it));
    if is_newer || w.has("gfx10-insts") { w.undefined(16).above(value) } else { value.zext(32) }
}

fn compare(operation: &Operation, name: &str) -> Option<()> {
    let w = operation.w;
    let (kind, name) = name.split_once('_')?;
    let (relation, ty) = Type::split(name)?;
    let holds = match ty.is_float {
        true => float::compare(operation, relation, ty.bits)?,
        false => integer::compare(
            relation,
            ty.sign,
            operation.int(0, ty.bits),
            operation.int(1, ty.bits),
        )?,
    };
    let mask = w.where_set(holds);
    matches!(kind, "CMP" | "CMPX").then_some(())?;
    (kind == "CMPX").then(|| w.set_mask("exec", mask));
    match w.instruction.opcode.def_count() {
        0 if w.name().contains("_nosdst") => {}
        0 => w.set_mask("vcc", w.promised(0, &[mask]).unwrap_or(mask)),
        _ => w.put(0, mask),
    }
    Some(())
}

/// VOPD's two operations, whose sources follow both results.
fn dual(w: &Wave, name: &str) -> Option<()> {
    let (first, second) = name.split_once("_X_")?;
    let mut next = 2;
    for (result, name) in [first.trim_end_matches("_e32"), second].into_iter().enumerate() {
        let count = match name {
            "MOV_B32" => 1,
            "FMAC_F32" | "FMAAK_F32" | "FMAMK_F32" => 3,
            _ => 2,
        };
        w.put(result, Operation::new(w, next..next + count).compute(name)?);
        next += count;
    }
    (next == w.instruction.opcode.operands().len()).then_some(())
}

fn packed<'t>(w: &Wave<'_, 't>, name: &str) -> Option<Value<'t>> {
    let half = |half| {
        let mut operation = decode(w).0;
        // Each half of a move comes from one source.
        let is_move = name == "MOV_B32";
        operation.sources.drain(..usize::from(is_move && half == 1).min(operation.sources.len()));
        operation.half = Some(if is_move { 0 } else { half });
        operation.compute(name)
    };
    Some(half(1)?.above(half(0)?))
}

pub(super) fn lift(w: &Wave) -> Option<()> {
    let name = match w.stem() {
        "AV_MOV_B32_IMM" | "V_ACCVGPR_READ_B32" | "V_ACCVGPR_WRITE_B32" | "V_ACCVGPR_MOV_B32" => {
            "MOV_B32"
        }
        "AV_MOV_B64_IMM" => "MOV_B64",
        name => name.strip_prefix("V_")?,
    };
    if let Some(name) = name.strip_prefix("DUAL_") {
        return dual(w, name);
    } else if let Some(name) = name.strip_prefix("PK_") {
        return packed(w, name).map(|both| w.put(0, both));
    } else if matches!(w.name(), "V_ADD_U64_PSEUDO" | "V_SUB_U64_PSEUDO") {
        let [x, y] = [1, 2].map(|index| w.source(index, 64));
        w.put(0, if name == "ADD_U64" { x + y } else { x - y });
        w.set_mask("vcc", w.undefined(w.lanes));
        return Some(());
    } else if matches!(name, "SWAP_B32" | "SWAP_B16") {
        (0..2).for_each(|index| w.put(index, w.get(2 + index)));
        return Some(());
    }
    let (operation, [selection, rest]) = decode(w);
    if name.starts_with("CMP") {
        return compare(&operation, name);
    }
    let value = match name.strip_prefix("CVT_F32_UBYTE") {
        Some(byte) => float::from_byte(&operation, byte.parse().ok()?),
        None => operation.compute(name)?,
    };
    let value = if value.bits() == 16 && w.bits(0) == 32 { widened(w, name, value) } else { value };
    let (low, bits) = selected(selection);
    w.put(
        0,
        match rest {
            _ if selection == WORD => value,
            0 => value.low(bits).zext(32) << low,
            1 => value.low(bits).sext(32) << low,
            // The old value is an implicit operand that is tied to the result.
            _ => {
                let old = w.lifter.machine.subtarget.ties(w.data).first().map_or(0, |it| it.1);
                w.source(old, 32).insert(low, value.low(bits))
            }
        },
    );
    match operation.flag.get().map(|flag| w.where_set(flag)) {
        Some(mask) if w.instruction.opcode.def_count() == 2 => w.put(1, mask),
        Some(mask) => w.set_mask("vcc", mask),
        None => w.require(w.instruction.opcode.def_count() == 1),
    }
    Some(())
}
