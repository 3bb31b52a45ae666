//! The scalar ALU.

use super::Wave;
use super::integer::{self, Type};
use crate::values::{Op, Sign, Value};

fn logic<'t>(name: &str, x: Value<'t>, y: Value<'t>) -> Option<Value<'t>> {
    Some(match name {
        "AND" => x & y,
        "OR" => x | y,
        "XOR" => x ^ y,
        "NAND" => !(x & y),
        "NOR" => !(x | y),
        "XNOR" => !(x ^ y),
        "ANDN1" => !x & y,
        "ORN1" => !x | y,
        "ANDN2" => x & !y,
        "ORN2" => x | !y,
        _ => return None,
    })
}

/// The result, and `$scc` if it is written.
fn compute<'t>(w: &Wave<'_, 't>, name: &str, ty: Type) -> Option<(Value<'t>, Option<Value<'t>>)> {
    let Type { bits, sign, .. } = ty;
    let (x, word) = (|index| w.source(index, bits), |index| w.source(index, 32));
    let place = |index| (word(index) & (bits - 1)).zext(bits);
    let short = |index| w.source(index, 16).sext(32);
    let tested = |value: Value<'t>| (value, Some(value.ne(0)));
    let flagged =
        |[value, carry, overflow]: [Value<'t>; 3]| (value, Some(sign.pick(carry, overflow)));
    let (no, scc) = (w.truth(false), || w.named("scc"));
    Some(match name {
        "MOV" => (x(1), None),
        "MOVK" => (short(1), None),
        "CSELECT" => (scc().select(x(1), x(2)), None),
        "ADD" if bits == 32 => flagged(x(1).add_carrying(x(2), no)),
        "SUB" if bits == 32 => flagged(x(1).sub_borrowing(x(2), no)),
        "ADDC" => flagged(x(1).add_carrying(x(2), scc())),
        "SUBB" => flagged(x(1).sub_borrowing(x(2), scc())),
        "ADDK" => flagged(x(1).add_carrying(short(2), no)),
        "MULK" => (x(1) * short(2), None),
        "MUL" if bits == 32 => (x(1) * x(2), None),
        "MUL_HI" => (x(1).mul_high(sign, x(2)), None),
        "MIN" => (x(1).min(sign, x(2)), Some(x(1).less(sign, x(2)))),
        "MAX" => (x(1).max(sign, x(2)), Some(x(2).less(sign, x(1)))),
        "ABS" => tested(x(1).abs()),
        "ABSDIFF" => tested((x(1) - x(2)).abs()),
        "NOT" => tested(!x(1)),
        "LSHL" => tested(x(1) << place(2)),
        "LSHR" | "ASHR" => tested(x(1).shift_right(sign, place(2))),
        "LSHL1_ADD" | "LSHL2_ADD" | "LSHL3_ADD" | "LSHL4_ADD" => {
            let sum = (x(1).zext(64) << name[4..5].parse::<u32>().ok()?) + x(2).zext(64);
            (sum.low(32), Some((sum >> 32).ne(0)))
        }
        "BFE" => tested(integer::field(x(1), sign, place(2), word(2).extract(16, 7).zext(bits))),
        "BFM" => (!(w.number(bits, -1) << place(1)) << place(2), None),
        "BREV" => (x(1).unary(Op::Reverse(1)), None),
        "BITSET0" => (x(2) & !(w.number(bits, 1) << place(1)), None),
        "BITSET1" => (x(2) | w.number(bits, 1) << place(1), None),
        "BCNT0_I32" => tested((!x(1)).unary(Op::CountOnes).low(32)),
        "BCNT1_I32" => tested(x(1).unary(Op::CountOnes).low(32)),
        "FF0_I32" => (integer::first_bit(!x(1), Op::TrailingZeros, Sign::Unsigned), None),
        "FF1_I32" => (integer::first_bit(x(1), Op::TrailingZeros, Sign::Unsigned), None),
        "FLBIT" | "FLBIT_I32" => (integer::first_bit(x(1), Op::LeadingZeros, sign), None),
        "SEXT_I32" => (x(1).sext(32), None),
        "PACK_LL_B32" | "PACK_LH_B32" | "PACK_HL_B32" | "PACK_HH_B32" => {
            let half = |index: usize| {
                word(index).extract(16 * u32::from(name.as_bytes()[4 + index] == b'H'), 16)
            };
            (half(2).above(half(1)), None)
        }
        _ if let Some(name) = name.strip_suffix("_SAVEEXEC") => {
            let place = w.named_place("exec").part(0, bits);
            let old = w.join(w.read(&place, false));
            let new = logic(name, x(1), old)?;
            w.write(&place, &[new]);
            (old, Some(new.ne(0)))
        }
        _ => tested(logic(name, x(1), x(2))?),
    })
}

fn compare<'t>(w: &Wave<'_, 't>, name: &str, ty: Type) -> Option<Value<'t>> {
    let x = w.source(0, ty.bits);
    let bit = || (x >> (w.source(1, 32) & (ty.bits - 1)).zext(ty.bits)).bit(0);
    match name.split_once('_').unwrap_or((name, "")) {
        ("CMP", relation) => integer::compare(relation, ty.sign, x, w.source(1, ty.bits)),
        ("CMPK", relation) => {
            integer::compare(relation, ty.sign, x, w.source(1, 16).resize(ty.sign, 32))
        }
        ("BITCMP0", "") => Some(!bit()),
        ("BITCMP1", "") => Some(bit()),
        _ => None,
    }
}

pub(super) fn lift(w: &Wave) -> Option<()> {
    match w.stem() {
        "SI_PC_ADD_REL_OFFSET" => {
            let through_got = w.target_flags(1) == "amdgpu-gotprel32-lo";
            w.require(through_got || w.target_flags(1) == "amdgpu-rel32-lo");
            w.put(0, w.symbol(w.data.operands.get(1), through_got));
            w.set_scc(w.undefined(1));
        }
        "S_GETPC_B64" => {
            let function = w.lifter.function;
            let next = function.layout().insts_after(w.inst()).take(2);
            let mut flags =
                next.flat_map(|it| &function[it].operands).filter_map(|it| it.target_flags);
            w.require(flags.any(|it| it == "amdgpu-rel32-lo" || it == "amdgpu-gotprel32-lo"));
            w.put(0, w.number(64, 0));
        }
        name @ ("S_ADD_U64" | "S_SUB_U64") if w.name().ends_with("_PSEUDO") => {
            let [x, y] = [1, 2].map(|index| w.source(index, 64));
            w.put(0, if name == "S_ADD_U64" { x + y } else { x - y });
            w.set_scc(w.undefined(1));
        }
        "S_MOV_B64_IMM" => w.put(0, w.source(1, 64)),
        name => {
            let (name, ty) = Type::split(name.strip_prefix("S_")?).filter(|it| !it.1.is_float)?;
            if w.instruction.opcode.def_count() == 0 {
                return compare(w, name, ty).map(|holds| w.set_scc(holds));
            }
            let (result, scc) = compute(w, name, ty)?;
            w.put(0, result);
            scc.inspect(|&it| w.set_scc(it));
        }
    }
    Some(())
}
