//! The SSE and AVX instructions that pick elements.

use super::vector_operands::{Vector, split_element};
use crate::values::Value;

/// The four elements that the pairs of bits in `control` pick.
fn pick_four<'t>(from: &[Value<'t>], control: u32) -> Vec<Value<'t>> {
    (0..4).map(|nth| from[(control >> (2 * nth) & 3) as usize]).collect()
}

fn interleave<'t>(v: &Vector<'_, 't>, bits: u32, is_high: bool) -> Vec<Value<'t>> {
    v.halves(bits, |x, y| {
        let pairs = x.iter().zip(y).skip(if is_high { x.len() / 2 } else { 0 }).take(x.len() / 2);
        pairs.flat_map(|(&x, &y)| [x, y]).collect()
    })
}

/// Of each two doubles, the one that a bit of the immediate picks: in turn from two inputs.
fn pick_doubles<'t>(v: &Vector<'_, 't>, inputs: [usize; 2]) -> Vec<Value<'t>> {
    let pick =
        |nth: usize| v.all(inputs[nth % 2], 64)[nth & !1 | v.b.control() as usize >> nth & 1];
    (0..v.total as usize / 64).map(pick).collect()
}

fn blend<'t>(v: &Vector<'_, 't>, bits: u32) -> Vec<Value<'t>> {
    let pairs = v.all(0, bits).into_iter().zip(v.all(1, bits)).enumerate();
    pairs.map(|(nth, (x, y))| if v.b.control() >> (nth % 8) & 1 == 0 { x } else { y }).collect()
}

fn blend_by_signs<'t>(v: &Vector<'_, 't>, bits: u32) -> Vec<Value<'t>> {
    let signs = if v.b.count() == 3 { v.all(2, bits) } else { v.b.named("xmm0").split(bits) };
    let pairs = v.all(0, bits).into_iter().zip(v.all(1, bits));
    pairs.zip(signs).map(|((x, y), sign)| sign.top().select(y, x)).collect()
}

fn replace<'t>(mut all: Vec<Value<'t>>, index: u32, new: Value<'t>) -> Vec<Value<'t>> {
    let index = index as usize % all.len();
    all[index] = new;
    all
}

pub(super) fn lift<'t>(v: &Vector<'_, 't>, name: &str) -> Option<()> {
    let b = &v.b;
    let (control, zero) = (|| b.control(), |bits| b.number(bits, 0));
    let by_vector = b.is_register(1) || b.is_memory(1);
    let look_up = |table: &[Value<'t>], index: Value<'t>| b.look_up(table, index, table[0]);
    let bytes_from = |all: Vec<Value<'t>>, first: u32| {
        (first..first + 16).map(|nth| all.get(nth as usize).copied().unwrap_or(zero(8))).collect()
    };
    let result = match name {
        "PUNPCKLBW" | "PUNPCKHBW" => interleave(v, 8, name.contains('H')),
        "PUNPCKLWD" | "PUNPCKHWD" => interleave(v, 16, name.contains('H')),
        "PUNPCKLDQ" | "PUNPCKHDQ" | "UNPCKLPS" | "UNPCKHPS" => {
            interleave(v, 32, name.contains('H'))
        }
        "PUNPCKLQDQ" | "PUNPCKHQDQ" | "UNPCKLPD" | "UNPCKHPD" => {
            interleave(v, 64, name.contains('H'))
        }
        "PERMILPS" if by_vector => {
            v.halves(32, |x, y| y.iter().map(|it| look_up(x, it.low(2))).collect())
        }
        "PERMILPD" if by_vector => {
            v.halves(64, |x, y| y.iter().map(|it| look_up(x, it.bit(1))).collect())
        }
        "PSHUFD" | "PERMILPS" => v.halves(32, |x, _| pick_four(x, control())),
        "PSHUFLW" => v.halves(16, |x, _| [&pick_four(x, control()), &x[4..]].concat()),
        "PSHUFHW" => v.halves(16, |x, _| [&x[..4], &pick_four(&x[4..], control())].concat()),
        "SHUFPS" => v.halves(32, |x, y| {
            [&pick_four(x, control())[..2], &pick_four(y, control())[2..]].concat()
        }),
        "SHUFPD" => pick_doubles(v, [0, 1]),
        "PERMILPD" => pick_doubles(v, [0, 0]),
        "MOVSLDUP" => v.halves(32, |x, _| pick_four(x, 0b10_10_00_00)),
        "MOVSHDUP" => v.halves(32, |x, _| pick_four(x, 0b11_11_01_01)),
        "MOVDDUP" => v.halves(64, |x, _| vec![x[0]; 2]),
        "PSHUFB" => v.halves(8, |x, y| {
            y.iter().map(|it| (!it.top()).select(look_up(x, it.low(4)), 0)).collect()
        }),
        "PALIGNR" => v.halves(8, |x, y| bytes_from([y, x].concat(), control())),
        "PSRLDQ" => v.halves(8, |x, _| bytes_from(x.to_vec(), control())),
        "PSLLDQ" => {
            v.halves(8, |x, _| bytes_from([&vec![zero(8); control() as usize], x].concat(), 0))
        }
        "PERMQ" | "PERMPD" if v.total == 256 => pick_four(&v.all(0, 64), control()),
        "PERMD" | "PERMPS" if v.total == 256 => {
            v.all(0, 32).iter().map(|it| look_up(&v.all(1, 32), it.low(3))).collect()
        }
        "PERM2F128" | "PERM2I128" => {
            let all = [b.vector(0, 2, 128), b.vector(1, 2, 128)].concat();
            [control(), control() >> 4]
                .map(|it| if it & 8 == 0 { all[it as usize & 3] } else { zero(128) })
                .to_vec()
        }
        "INSERTF128" | "INSERTI128" => replace(b.vector(0, 2, 128), control(), b.input(1, 128)),
        "EXTRACTF128" | "EXTRACTI128" => {
            vec![b.vector(b.last() - 1, 2, 128)[control() as usize & 1]]
        }
        "PBLENDW" => blend(v, 16),
        "PBLENDD" | "BLENDPS" => blend(v, 32),
        "BLENDPD" => blend(v, 64),
        "PBLENDVB" => blend_by_signs(v, 8),
        "BLENDVPS" => blend_by_signs(v, 32),
        "BLENDVPD" => blend_by_signs(v, 64),
        "INSERTPS" => {
            let new =
                if b.is_memory(1) { b.input(1, 32) } else { v.all(1, 32)[control() as usize >> 6] };
            let all = replace(v.all(0, 32), control() >> 4, new).into_iter().enumerate();
            all.map(|(nth, it)| if control() >> nth & 1 == 0 { it } else { zero(32) }).collect()
        }
        _ => match if name == "EXTRACTPS" { ("PEXTR", 32) } else { split_element(name)? } {
            ("PINSR", bits) => replace(v.all(0, bits), control(), b.input(1, bits)),
            ("PEXTR", bits) => {
                let element = v.all(b.last() - 1, bits)[(control() % (128 / bits)) as usize];
                b.put_padded(&[element]);
                return Some(());
            }
            _ => return None,
        },
    };
    b.put_vector(&result);
    Some(())
}
