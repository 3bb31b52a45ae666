//! SSE and AVX: the parts of their names, their moves, and their integer arithmetic.

use super::flags::{self, CARRY, ZERO};
use super::operands::Operands;
use super::vector_operands::{Vector, split_element};
use super::{float, shuffles};
use crate::values::Sign::{self, Signed, Unsigned};
use crate::values::{Builder, Op, Value};

/// The longest first.
const FORMS: [&str; 14] =
    ["rrr", "rmr", "rri", "rmi", "mri", "rr0", "rm0", "rr", "rm", "mr", "ri", "mi", "r", "m"];

fn lanewise<'t>(name: &str, x: Value<'t>, y: Value<'t>) -> Option<Value<'t>> {
    let bits = x.bits();
    Some(match name {
        "PADD" => x + y,
        "PSUB" => x - y,
        "PADDS" => x.saturating(Op::Add, Signed, y),
        "PSUBS" => x.saturating(Op::Sub, Signed, y),
        "PADDUS" => x.saturating(Op::Add, Unsigned, y),
        "PSUBUS" => x.saturating(Op::Sub, Unsigned, y),
        "PMULL" => x * y,
        "PMULH" => x.mul_high(Signed, y),
        "PMULHU" => x.mul_high(Unsigned, y),
        "PMULHRS" => (x.sext(32) * y.sext(32) + 0x4000).extract(15, 16),
        "PMULUD" => x.low(32).zext(64) * y.low(32).zext(64),
        "PMULD" => x.low(32).sext(64) * y.low(32).sext(64),
        "PMADDW" => x.low(16).sext(32) * y.low(16).sext(32) + x.ashr(16) * y.ashr(16),
        "PMADDUBS" => {
            let product = |low| x.extract(low, 8).zext(32) * y.extract(low, 8).sext(32);
            (product(0) + product(8)).saturate(Signed, 16)
        }
        "PAVG" => (x.zext(2 * bits) + y.zext(2 * bits) + 1).extract(1, bits),
        "PMINS" => x.min(Signed, y),
        "PMAXS" => x.max(Signed, y),
        "PMINU" => x.min(Unsigned, y),
        "PMAXU" => x.max(Unsigned, y),
        "PCMPEQ" => x.eq(y).sext(bits),
        "PCMPGT" => y.slt(x).sext(bits),
        "PSIGN" => y.top().select(-x, y.ne(0).select(x, 0)),
        "PSLLV" => x << y,
        "PSRLV" => x >> y,
        "PSRAV" => x.ashr(y),
        _ => return None,
    })
}

fn integer<'t>(v: &Vector<'_, 't>, name: &str) -> Option<Vec<Value<'t>>> {
    let b = &v.b;
    let pack = |bits: u32, sign| {
        v.halves(bits, |x, y| x.iter().chain(y).map(|it| it.saturate(sign, bits / 2)).collect())
    };
    let (stem, bits) = match name {
        "PAND" | "ANDPS" | "ANDPD" => return v.zip(64, |x, y| Some(x & y)),
        "PANDN" | "ANDNPS" | "ANDNPD" => return v.zip(64, |x, y| Some(!x & y)),
        "POR" | "ORPS" | "ORPD" => return v.zip(64, |x, y| Some(x | y)),
        "PXOR" | "XORPS" | "XORPD" => return v.zip(64, |x, y| Some(x ^ y)),
        "PSADBW" => {
            let distances = |x: Value<'t>, y: Value<'t>| {
                x.split(8)
                    .into_iter()
                    .zip(y.split(8))
                    .map(|(x, y)| x.distance(Unsigned, y).zext(64))
            };
            return v.zip(64, |x, y| distances(x, y).reduce(|sum, it| sum + it));
        }
        "PHMINPOSUW" => {
            let keyed = (0..).zip(v.all(0, 16)).map(|(nth, it)| it.above(b.number(16, nth)));
            let least = keyed.reduce(|x, y| x.min(Unsigned, y))?;
            return Some(vec![least.rotate_right(16).zext(128)]);
        }
        "PACKSSWB" => return Some(pack(16, Signed)),
        "PACKSSDW" => return Some(pack(32, Signed)),
        "PACKUSWB" => return Some(pack(16, Unsigned)),
        "PACKUSDW" => return Some(pack(32, Unsigned)),
        _ => split_element(name)?,
    };
    Some(match stem {
        "PABS" => v.all(0, bits).into_iter().map(Value::abs).collect(),
        "PHADD" => v.horizontal(bits, |x, y| x + y),
        "PHSUB" => v.horizontal(bits, |x, y| x - y),
        "PSLL" | "PSRL" | "PSRA" => {
            let count = if b.is_register(1) || b.is_memory(1) {
                b.vector(1, 2, 64)[0]
            } else {
                b.number(64, b.control())
            };
            let (count, stem) = (count.min(Unsigned, bits).low(bits), format!("{stem}V"));
            v.all(0, bits).into_iter().map(|x| lanewise(&stem, x, count)).collect::<Option<_>>()?
        }
        _ if let Some((kind @ ("PMOVZX" | "PMOVSX"), from)) = split_element(stem) => {
            let narrow = b.vector(0, v.total / bits, from).into_iter();
            narrow.map(|it| it.resize(Sign::signed_if(kind == "PMOVSX"), bits)).collect()
        }
        _ => v.zip(bits, |x, y| lanewise(stem, x, y))?,
    })
}

/// The instructions that move bits and compute nothing.
fn moves(v: &Vector, name: &str) -> Option<()> {
    let (b, last) = (&v.b, v.b.last());
    let stores = b.instruction.opcode.def_count() == 0;
    let signs = |bits| b.set(0, b.join(v.all(0, bits).into_iter().map(Value::top)).zext(b.bits(0)));
    let splat = |bits| b.put_vector(&vec![b.input(0, bits); (v.total / bits) as usize]);
    match name {
        "MOVAPS" | "MOVAPD" | "MOVUPS" | "MOVUPD" | "MOVDQA" | "MOVDQU" | "LDDQU" => {
            b.put_vector(&v.all(last, 64));
        }
        // Other threads may see these out of order.
        "MOVNTPS" | "MOVNTPD" | "MOVNTDQ" | "MOVNTDQA" => {
            b.only_for_running();
            b.put_vector(&v.all(last, 64));
        }
        "MOVSS" | "MOVSD" if b.is_register(0) && b.count() == 2 => {
            let bits = if name == "MOVSS" { 32 } else { 64 };
            b.put(b.input(0, 128).insert(0, b.input(1, bits)));
        }
        "MOVSS" | "MOVDI2PDI" | "MOVDI2SS" | "MOVSS2DI" | "MOVPDI2DI" => {
            b.put_padded(&[b.input(last, 32)])
        }
        "MOVSD" | "MOV64toPQI" | "MOV64toSD" | "MOVSDto64" | "MOVPQIto64" | "MOVQI2PQI"
        | "MOVPQI2QI" | "MOVZPQILo2PQI" => {
            b.put_padded(&[b.input(last, 64)]);
        }
        "MOVLPS" | "MOVLPD" if stores => b.put(b.input(1, 64)),
        "MOVHPS" | "MOVHPD" if stores => b.put(b.vector(1, 2, 64)[1]),
        "MOVLPS" | "MOVLPD" => b.put_vector(&[b.input(1, 64), b.vector(0, 2, 64)[1]]),
        "MOVHPS" | "MOVHPD" | "MOVLHPS" => b.put_vector(&[b.input(0, 64), b.input(1, 64)]),
        "MOVHLPS" => b.put_vector(&[b.vector(1, 2, 64)[1], b.vector(0, 2, 64)[1]]),
        "MOVDDUP" if v.total == 128 => splat(64),
        "BROADCASTSS" => splat(32),
        "BROADCASTSD" => splat(64),
        "BROADCASTF128" | "BROADCASTI128" => b.put_vector(&[b.input(0, 128); 2]),
        "PMOVMSKB" => signs(8),
        "MOVMSKPS" => signs(32),
        "MOVMSKPD" => signs(64),
        "PTEST" | "TESTPS" | "TESTPD" => {
            let (bits, tested) = if name == "TESTPS" {
                (32, 1 << 31)
            } else {
                (64, if name == "PTEST" { u128::MAX } else { 1 << 63 })
            };
            let is_none = |invert: i32| {
                v.zip(bits, |x, y| Some((x ^ invert) & y & tested))?
                    .into_iter()
                    .reduce(|x, y| x | y)
            };
            flags::set(b, &flags::of_logic(b, b.number(8, 1)));
            flags::set(b, &[(ZERO, is_none(0)?.eq(0)), (CARRY, is_none(-1)?.eq(0))]);
        }
        "MASKMOVPS" | "MASKMOVPD" | "PMASKMOVD" | "PMASKMOVQ" => {
            let bits = if matches!(name, "MASKMOVPS" | "PMASKMOVD") { 32 } else { 64 };
            let lanes = (0u32..)
                .zip(v.all(stores.into(), bits))
                .map(|(nth, it)| (it.top(), b.memory_address() + nth * bits / 8));
            match stores {
                true => lanes
                    .zip(v.all(2, bits))
                    .for_each(|((when, at), value)| b.store_if(when, at, value)),
                false => {
                    b.put_vector(&Vec::from_iter(lanes.map(|(when, at)| b.load_if(when, at, bits))))
                }
            }
        }
        _ => match split_element(name)? {
            ("PBROADCAST", bits) => splat(bits),
            _ => return None,
        },
    }
    Some(())
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    let fill = |value: i32| b.set_elements(0, &vec![b.number(64, value); b.bits(0) as usize / 64]);
    match b.name() {
        "V_SET0" | "AVX_SET0" | "FsFLD0SH" | "FsFLD0SS" | "FsFLD0SD" | "FsFLD0F128" => fill(0),
        "V_SETALLONES" | "AVX1_SETALLONES" | "AVX2_SETALLONES" => fill(-1),
        "VZEROUPPER" => (0..16).for_each(|nth| {
            b.keep_named(&format!("ymm{nth}"));
            b.wipe(&b.named_place(&format!("xmm{nth}")).above(), true);
        }),
        name => {
            let (name, suffix) = name.split_once('_').unwrap_or((name, ""));
            matches!(suffix, "" | "Int" | "alt" | "REV").then_some(())?;
            let name = name.strip_prefix('V').unwrap_or(name);
            let name = FORMS.iter().find_map(|form| name.strip_suffix(form))?;
            let (name, total) = name.strip_suffix('Y').map_or((name, 128), |name| (name, 256));
            let v = &Vector { b: Operands::new(b), total, keeps_rest: suffix == "Int" };
            return b.first_of(&[
                &|| moves(v, name),
                &|| shuffles::lift(v, name),
                &|| float::lift(v, name),
                &|| integer(v, name).map(|elements| v.b.put_vector(&elements)),
            ]);
        }
    }
    Some(())
}
