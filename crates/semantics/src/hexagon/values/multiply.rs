//! Products of words and of halves.

use super::integer::{accumulate, half};
use super::{Member, Sources};
use crate::values::Sign::{self, Signed, Unsigned};
use crate::values::Value;

/// `M2_mpy_acc_sat_hl_s1` and the like.
fn of_halves<'t>(m: &Member<'_, 't>, name: &str, x: Sources<'_, 't>) -> Option<Value<'t>> {
    let [
        kind @ ("mpy" | "mpyu" | "mpyd" | "mpyud"),
        ref options @ ..,
        halves @ ("ll" | "lh" | "hl" | "hh"),
        scale @ ("s0" | "s1"),
    ] = Vec::from_iter(name.split('_'))[..]
    else {
        return None;
    };
    let (sign, into) = (
        Sign::signed_if(!kind.contains('u')),
        options.iter().find(|it| matches!(**it, "acc" | "nac")),
    );
    let factor = |nth: usize| {
        half(x(nth + usize::from(into.is_some())), halves.as_bytes()[nth]).resize(sign, 64)
    };
    let product = ((factor(0) * factor(1)) << u32::from(scale == "s1"))
        + if options.contains(&"rnd") { 0x8000 } else { 0 };
    let value = into.map_or(Some(product), |into| accumulate(into, x(0).sext(64), product))?;
    Some(if options.contains(&"sat") { value.saturate(Signed, 32) } else { value.low(m.bits(0)) })
}

pub(super) fn compute<'t>(m: &Member<'_, 't>, name: &str, x: Sources<'_, 't>) -> Option<Value<'t>> {
    let whole = |sign, first| x(first).resize(sign, 64) * x(first + 1).resize(sign, 64);
    Some(match name {
        "mpyi" | "mpyui" | "mpysip" | "mpysmi" => x(0) * x(1),
        "mpysin" => -(x(0) * x(1)),
        "maci" | "macsip" | "mpyri_addi" | "mpyri_addr" | "mpyri_addr_u2" | "mpyrr_addi"
        | "mpyrr_addr" => x(0) + x(1) * x(2),
        "mnaci" | "macsin" => x(0) - x(1) * x(2),
        "mpy_up" => x(0).mul_high(Signed, x(1)),
        "mpyu_up" => x(0).mul_high(Unsigned, x(1)),
        "mpysu_up" => (x(0).sext(64) * x(1).zext(64)).extract(32, 32),
        "mpy_up_s1" => whole(Signed, 0).extract(31, 32),
        "mpy_up_s1_sat" => whole(Signed, 0).ashr(31).saturate(Signed, 32),
        "dpmpyss_s0" => whole(Signed, 0),
        "dpmpyuu_s0" => whole(Unsigned, 0),
        "dpmpyss_rnd_s0" => (whole(Signed, 0) + 0x8000_0000u32).extract(32, 32),
        "dpmpyss_acc_s0" => x(0) + whole(Signed, 1),
        "dpmpyss_nac_s0" => x(0) - whole(Signed, 1),
        "dpmpyuu_acc_s0" => x(0) + whole(Unsigned, 1),
        "dpmpyuu_nac_s0" => x(0) - whole(Unsigned, 1),
        _ => of_halves(m, name, x)?,
    })
}
