//! The short vectors that lie in a scalar register or a pair.

use super::integer::{compare, shift};
use super::{Member, Sources};
use crate::values::Sign::{self, Signed, Unsigned};
use crate::values::{Op, Value};

fn width(letter: char) -> Option<u32> {
    [('b', 8), ('h', 16), ('w', 32)].into_iter().find(|it| it.0 == letter).map(|it| it.1)
}

/// `A2_vaddubs`, `A2_svsubh`, `A4_vcmphgti` and the like.
fn by_element<'t>(m: &Member<'_, 't>, name: &str, x: Sources<'_, 't>) -> Option<Value<'t>> {
    let name = name.strip_prefix("sv").or(name.strip_prefix('v'))?;
    let (kind, rest) = name.split_at_checked(3)?;
    let (sign, rest) = rest.strip_prefix('u').map_or((Signed, rest), |rest| (Unsigned, rest));
    let (bits, option) = (width(rest.chars().next()?)?, &rest[1..]);
    if option == "gtui" {
        m.field(2, 0..128);
    }
    let each = |(nth, a): (u32, Value<'t>)| {
        let b = || {
            x(1).extract(if kind == "cmp" && option.ends_with('i') { 0 } else { nth * bits }, bits)
        };
        let mean = |rounding: u32| {
            (a.resize(sign, bits + 1) + b().resize(sign, bits + 1) + rounding).extract(1, bits)
        };
        Some(match (kind, option) {
            ("add", "") => a + b(),
            ("sub", "") => a - b(),
            ("add", "s") => a.saturating(Op::Add, sign, b()),
            ("sub", "s") => a.saturating(Op::Sub, sign, b()),
            ("min", "") => a.min(sign, b()),
            ("max", "") => a.max(sign, b()),
            ("abs", "") => a.abs(),
            ("avg", "") => mean(0),
            ("avg", "r" | "s") => mean(1),
            ("cmp", relation) => compare(relation, a, b())?.sext(bits / 8),
            _ => return None,
        })
    };
    Some(m.join((0..).zip(x(0).split(bits)).map(each).collect::<Option<Vec<_>>>()?))
}

pub(super) fn compute<'t>(m: &Member<'_, 't>, name: &str, x: Sources<'_, 't>) -> Option<Value<'t>> {
    let each = |of: Value<'t>, bits, f: &dyn Fn(Value<'t>) -> Value<'t>| {
        m.join(of.split(bits).into_iter().map(f))
    };
    let every_other =
        |of: Value<'t>, bits, first| m.join(of.split(bits).into_iter().skip(first).step_by(2));
    let zip = |low: Value<'t>, high: Value<'t>, bits| {
        m.join(low.split(bits).into_iter().zip(high.split(bits)).flat_map(|(a, b)| [a, b]))
    };
    let products = |first: usize, bits, wide, sign: Sign| {
        Vec::from_iter(
            x(first)
                .split(bits)
                .into_iter()
                .zip(x(first + 1).split(bits))
                .map(|(a, b)| a.resize(sign, wide) * b.resize(sign, wide)),
        )
    };
    let added = |parts: Vec<Value<'t>>| {
        m.join(x(0).split(parts[0].bits()).into_iter().zip(parts).map(|(a, b)| a + b))
    };
    let byte_mask = || each(x(0), 1, &|bit| bit.sext(8));
    Some(match name {
        "mask" => byte_mask(),
        "vmux" => byte_mask() & x(1) | !byte_mask() & x(2),
        "vitpack" => (x(0) & 0x55 | x(1) & 0xaa).zext(32),
        "vsplatrb" | "vsplatrbp" => m.join(vec![x(0).low(8); m.bits(0) as usize / 8]),
        "vsplatrh" => m.join([x(0).low(16); 4]),
        "vsxtbh" => each(x(0), 8, &|it| it.sext(16)),
        "vzxtbh" => each(x(0), 8, &|it| it.zext(16)),
        "vsxthw" => each(x(0), 16, &|it| it.sext(32)),
        "vzxthw" => each(x(0), 16, &|it| it.zext(32)),
        "vtrunehb" => every_other(x(0), 8, 0),
        "vtrunohb" => every_other(x(0), 8, 1),
        "vtrunewh" => every_other(x(0).above(x(1)), 16, 0),
        "vtrunowh" => every_other(x(0).above(x(1)), 16, 1),
        "vtrunehb_ppp" => every_other(x(0).above(x(1)), 8, 0),
        "vtrunohb_ppp" => every_other(x(0).above(x(1)), 8, 1),
        "packhl" => zip(x(1), x(0), 16),
        "shuffeb" | "shuffeh" | "shuffob" | "shuffoh" => {
            let (bits, first) = (width(name.chars().last()?)?, usize::from(name.contains('o')));
            zip(every_other(x(1), bits, first), every_other(x(0), bits, first), bits)
        }
        "interleave" => zip(x(0).low(32), x(0).extract(32, 32), 1),
        "deinterleave" => every_other(x(0), 1, 1).above(every_other(x(0), 1, 0)),
        "valignib" | "valignrb" => (x(0).above(x(1)) >> (x(2).low(3).zext(128) << 3)).low(64),
        "vmulw" => m.join(products(0, 32, 32, Signed)),
        "vmulw_acc" => added(products(1, 32, 32, Signed)),
        "vmpybuu" => m.join(products(0, 8, 16, Unsigned)),
        "vmpy2s_s0" => m.join(products(0, 16, 32, Signed)),
        "vmac2" => added(products(1, 16, 32, Signed)),
        "vcmpbeq_any" => by_element(m, "vcmpbeq", x)?.ne(0),
        _ if let [kind, "i" | "r", shape @ ("vh" | "vw")] = Vec::from_iter(name.split('_'))[..] => {
            let elements = x(0).split(width(shape.chars().last()?)?);
            m.join(
                elements.into_iter().map(|it| shift(kind, it, x(1))).collect::<Option<Vec<_>>>()?,
            )
        }
        _ => by_element(m, name, x)?,
    })
}
