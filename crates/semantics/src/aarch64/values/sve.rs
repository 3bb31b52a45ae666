//! SVE's arithmetic, whose names are a mnemonic, a form and an element size, as `ADD_ZPmZ_S` is.

use super::elements::{
    binary, convert, dot, long, narrow, reduce, shift, split_sign, ternary, unary,
};
use super::sve_operands::{Elements, Sve};
use super::{by_letter, predicates, size, split_last, sve_moves};
use crate::values::{Builder, FloatKind, Rounding, Sign, Value, mask};

impl<'t> Sve<'_, 't> {
    /// The second input of the forms with an immediate.
    fn immediate(&self) -> Option<Value<'t>> {
        let (b, last) = (self.b, self.last);
        let choice = |choices: [f32; 2]| {
            let single = b.number(32, choices[b.field(last, 0..2) as usize].to_bits());
            b.float_as(FloatKind::Convert, Rounding::NearestEven, self.bits, &[single])
        };
        Some(match self.name {
            "AND" | "ORR" | "EOR" => super::integer::bit_pattern(b, last, 64),
            "ADD" | "SUB" | "SUBR" | "UQADD" | "UQSUB" => self.shifted_byte(Sign::Unsigned),
            "MUL" | "SMIN" | "SMAX" => b.int(last, 8).sext(self.bits),
            "UMIN" | "UMAX" => b.int(last, 8).zext(self.bits),
            "FADD" | "FSUB" | "FSUBR" => choice([0.5, 1.0]),
            "FMUL" => choice([0.5, 2.0]),
            "FMIN" | "FMAX" | "FMINNM" | "FMAXNM" => choice([0.0, 1.0]),
            _ => return None,
        })
    }

    fn same_width(&self) -> Elements<'t> {
        let (b, name) = (self.b, self.name);
        let inputs = Vec::from_iter((0..self.vectors.len()).map(|nth| self.vector(nth)));
        // The first vector of a unary operation only fills the inactive elements.
        let is_unary = self.form == "ZPmZ" && self.vectors.first() == Some(&1);
        let each =
            |nth: usize| match (self.form, &Vec::from_iter(inputs.iter().map(|it| it[nth]))[..]) {
                (_, &[_, x]) if is_unary => unary(b, name, x),
                ("ZI" | "ZPmI" | "ZPZI", &[x]) if let Some(y) = self.immediate() => {
                    binary(b, name, x, y)
                }
                ("ZZI" | "ZPmI" | "ZPZI", &[x]) => shift(b, name, x, x, self.last),
                ("ZZI" | "ZZZI", &[to, x]) => shift(b, name, to, x, self.last),
                // Unlike NEON's, these take all of each element for the amount.
                _ if name.ends_with("SHL") => None,
                ("ZZZ" | "ZPmZ" | "ZPZZ", &[x, y]) => binary(b, name, x, y),
                ("ZZZZ", &[x, y, selector]) if name == "BSL" => ternary(b, name, selector, x, y),
                ("ZZZZ", &[x, y, selector]) if name == "NBSL" => {
                    ternary(b, "BSL", selector, x, y).map(|it| !it)
                }
                ("ZZZ", &[to, x, y]) if name.ends_with("DOT") => dot(name, to, x, y),
                ("ZZZ" | "ZZZZ" | "ZPmZZ" | "ZPZZZ", &[to, x, y]) => ternary(b, name, to, x, y),
                _ => None,
            };
        Some(self.merged((0..self.count()).map(each).collect::<Option<_>>()?))
    }

    /// The operations on the bottom or the top half of each element.
    fn on_halves(&self) -> Elements<'t> {
        let (b, bits, last) = (self.b, self.bits, self.vectors.len().checked_sub(1)?);
        let (name, letter) = split_last(self.name)?;
        let is_top = by_letter(&[("B", false), ("T", true)], letter)
            .filter(|_| self.predicates.is_empty())?;
        if name.ends_with('N') && bits < 64 {
            let wide = |nth: usize| {
                b.elements(self.vectors[nth.min(last)], self.count() as u32 / 2, 2 * bits)
            };
            let (old, x, y) = (wide(0), wide(is_top.into()), wide(last));
            let each = |nth: usize| {
                let new = narrow(b, name, x[nth], &|| y[nth], self.last)?;
                Some(if is_top { new.above(old[nth].low(bits)) } else { new.zext(2 * bits) })
            };
            return (0..x.len()).map(each).collect();
        }
        let half = |it: Value<'t>| it.extract(u32::from(is_top) * bits / 2, bits / 2);
        let (to, x, y) = (self.vector(0), self.vector(last.saturating_sub(1)), self.vector(last));
        let each = |nth: usize| match (name, self.form) {
            ("SSHLL" | "USHLL", "ZZI") => Some(
                half(y[nth]).resize(split_sign(name)?.0, bits) << b.field(self.last, 0..bits / 2),
            ),
            (_, "ZZZ") => long(name, to[nth], half(x[nth]), half(y[nth])),
            _ => None,
        };
        (0..self.count()).map(each).collect()
    }

    /// The result goes to the low end of a vector, whose rest becomes zero.
    fn reduction(&self) -> Elements<'t> {
        let (b, bits, zero) = (self.b, self.bits, self.b.number(self.bits, 0));
        let pairs =
            self.vector(self.vectors.len().checked_sub(1)?).into_iter().zip(self.predicate(0));
        let result = if self.name == "FADDA" {
            pairs.fold(self.vector(0)[0], |sum, (x, is_on)| {
                is_on.select(b.float(FloatKind::Add, &[sum, x]), sum)
            })
        } else {
            let name = self.name.strip_suffix('V')?;
            let neutral = match name {
                "UADD" | "SADD" | "OR" | "EOR" | "UMAX" | "FADD" => zero,
                "AND" | "UMIN" => !zero,
                "SMAX" => zero.like(!mask(bits - 1)),
                "SMIN" => zero.like(mask(bits - 1)),
                "FMAXNM" | "FMINNM" => zero.infinity().quieted(),
                "FMAX" => zero.infinity().float_neg(),
                "FMIN" => zero.infinity(),
                _ => return None,
            };
            let mut all = Vec::from_iter(pairs.map(|(x, is_on)| is_on.select(x, neutral)));
            all.resize(all.len().next_power_of_two(), neutral);
            match split_sign(name) {
                Some((sign, "ADD")) => {
                    reduce(b, "ADD", &Vec::from_iter(all.iter().map(|it| it.resize(sign, 64))))?
                }
                _ => reduce(b, name, &all)?,
            }
        };
        let rest = b.bits(0).saturating_sub(64) as usize / 64;
        Some([vec![result.zext(64)], vec![b.number(64, 0); rest]].concat())
    }

    /// Each element holds the narrower of the two types at its low end.
    fn conversion(&self, from: u32, to: u32) -> Elements<'t> {
        let sign = Sign::signed_if(self.name == "FCVTZS");
        let each = self
            .vector(1)
            .into_iter()
            .map(|x| Some(convert(self.b, self.name, x.low(from), to)?.resize(sign, self.bits)));
        Some(self.merged(each.collect::<Option<_>>()?))
    }
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    let (whole, is_pseudo) =
        b.name().strip_suffix("_UNDEF").map_or((b.name(), false), |name| (name, true));
    let (name, form, letters, extra) = match Vec::from_iter(whole.split('_'))[..] {
        [name, letter @ ("B" | "H" | "S" | "D")] => (name, "", letter, ""),
        [name, form] => (name, form, "D", ""),
        [name, form, letters] => (name, form, letters, ""),
        ["ADR", kind, "ZZZ", letters, amount] => ("ADR", kind, letters, amount),
        [name] => (name, "", "B", ""),
        _ => return None,
    };
    let (from, to) = match letters.split_once("to") {
        Some((from, to)) => (size(from)?, size(to)?),
        None => size(letters).map_or((8, 8), |bits| (bits, bits)),
    };
    (size(letters).is_some()
        || letters.contains("to")
        || name == "PTEST"
        || letters == "CONSTRUCTIVE")
        .then_some(())?;
    let (opcode, table) = (b.instruction.opcode, b.lifter.machine.table);
    let inputs = |prefix| {
        let is_of_kind = |&index: &usize| {
            opcode
                .operand(index)
                .and_then(|it| it.class)
                .is_some_and(|it| table.class_name(it).starts_with(prefix))
        };
        Vec::from_iter((opcode.def_count()..opcode.operands().len()).filter(is_of_kind))
    };
    let last = opcode.operands().len().checked_sub(1)?;
    let sve = &Sve {
        b,
        name,
        form,
        bits: from.max(to),
        is_pseudo,
        vectors: inputs("zpr"),
        predicates: inputs("ppr"),
        last,
    };
    b.first_of(&[
        &|| predicates::lift(sve),
        &|| sve_moves::lift(sve, extra),
        &|| {
            let all = match form {
                "VPZ" => sve.reduction(),
                "ZPmZ" if letters.contains("to") => sve.conversion(from, to),
                _ if letters.contains("to") && to != 4 * from => None,
                _ => sve.same_width(),
            };
            all.map(|all| b.set_elements(0, &all))
        },
        &|| sve.on_halves().filter(|_| from == to).map(|all| b.set_elements(0, &all)),
    ])
}
