//! NEON's arithmetic, whose names are a mnemonic, a shape and a suffix, as `UADDLv8i8_v8i16` is.

use super::elements::{
    self, binary, compare, convert, convert_fixed, dot, long, narrow, reduce, shift, split_sign,
    ternary, unary,
};
use crate::values::{Builder, Op, Value};

/// `count` elements of `bits`.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) count: u32,
    pub(super) bits: u32,
}

/// The mnemonic, the shape and the suffix.
pub(super) fn parse(name: &str) -> Option<(&str, Shape, &str)> {
    let (mnemonic, rest) = name.split_once('v')?;
    let (count, rest) = rest.split_once(['i', 'f'])?;
    let (bits, suffix) =
        rest.split_at(rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len()));
    let shape = Shape { count: count.parse().ok()?, bits: bits.parse().ok()? };
    (matches!(shape.bits, 8 | 16 | 32 | 64) && shape.count * shape.bits <= 128)
        .then_some((mnemonic, shape, suffix))
}

struct Neon<'a, 't> {
    b: &'a Builder<'t>,
    name: &'a str,
    shape: Shape,
    suffix: &'a str,
    /// The last operand that is a register.
    last: usize,
}

type Elements<'t> = Option<Vec<Value<'t>>>;

impl<'t> Neon<'_, 't> {
    fn all(&self, index: usize) -> Vec<Value<'t>> {
        self.b.elements(index, self.shape.count, self.shape.bits)
    }

    /// `count` times the element of the last register that the immediate behind it picks.
    fn picked(&self, count: usize, bits: u32) -> Vec<Value<'t>> {
        let lane = self.b.field(self.last + 1, 0..128 / bits);
        vec![self.b.elements(self.last, lane + 1, bits)[lane as usize]; count]
    }

    fn same_width(&self) -> Elements<'t> {
        let (b, name, bits) = (self.b, self.name, self.shape.bits);
        let (first, count) = (self.all(1), self.shape.count as usize);
        let last =
            if self.suffix == "_indexed" { self.picked(count, bits) } else { self.all(self.last) };
        let each = |nth: usize| match (self.suffix, self.last) {
            ("rz", _) => compare(b, name, first[nth], first[nth].like(0)).map(|it| it.sext(bits)),
            ("_shift", _) if name.contains("CVT") => {
                convert_fixed(b, name, first[nth], bits, b.field(2, 1..bits + 1))
            }
            ("_shift", _) => shift(b, name, first[nth], last[nth], self.last + 1),
            ("", 1) => unary(b, name, first[nth]),
            ("" | "_indexed", 2) => binary(b, name, first[nth], last[nth])
                .or_else(|| Some(compare(b, name, first[nth], last[nth])?.sext(bits))),
            ("" | "_indexed", 3) => ternary(b, name, first[nth], self.all(2)[nth], last[nth]),
            _ => None,
        };
        (0..count).map(each).collect()
    }

    /// The shape is that of the narrow input. If it fills a register, its upper half is meant.
    fn widening(&self) -> Elements<'t> {
        let (b, name, bits) = (self.b, self.name, self.shape.bits);
        let count = 64 / bits as usize;
        let half =
            |index| self.all(index).split_off((self.shape.count as usize).saturating_sub(count));
        let y = if self.suffix == "_indexed" { self.picked(count, bits) } else { half(self.last) };
        (y.len() == count && bits < 64).then_some(())?;
        let is_wide = self.last == 3 || name.ends_with('W');
        let to = if is_wide {
            b.elements(1, count as u32, 2 * bits)
        } else {
            vec![b.number(2 * bits, 0); count]
        };
        let each = |nth: usize| match name {
            "SSHLL" | "USHLL" => {
                Some(y[nth].resize(split_sign(name)?.0, 2 * bits) << b.field(2, 0..bits))
            }
            "SHLL" => Some(y[nth].zext(2 * bits) << bits),
            "FCVTL" => convert(b, "FCVT", y[nth], 2 * bits),
            _ if self.last < 2 => None,
            _ => long(name, to[nth], half(self.last - 1)[nth], y[nth]),
        };
        (0..count).map(each).collect()
    }

    /// With a result that fills a register, the lower half stays.
    fn narrowing(&self) -> Elements<'t> {
        let (b, has_two) = (self.b, self.name.ends_with("HN"));
        let wide = if has_two { self.shape.bits } else { 2 * self.shape.bits };
        (wide <= 64 && self.shape.count > 1).then_some(())?;
        let (first, count) = (1 + usize::from(b.bits(0) == 128), 128 / wide);
        let kept = if first == 2 { vec![b.int(1, 64)] } else { Vec::new() };
        let each = b.elements(first, count, wide).into_iter().enumerate();
        let each = each.map(|(nth, x)| {
            narrow(b, self.name, x, &|| b.elements(first + 1, count, wide)[nth], first + 1)
        });
        kept.into_iter().map(Some).chain(each).collect()
    }

    /// The instructions that combine the elements of one vector.
    fn across(&self) -> Elements<'t> {
        let (b, bits) = (self.b, self.shape.bits);
        let widened = |index| {
            Some(Vec::from_iter(
                self.all(index)
                    .into_iter()
                    .zip(std::iter::repeat(split_sign(self.name)?.0))
                    .map(|(it, sign)| it.resize(sign, 2 * bits)),
            ))
        };
        match (self.name, self.suffix) {
            ("SADDLV" | "UADDLV", "v") => Some(vec![reduce(b, "ADD", &widened(1)?)?]),
            ("SADDLP" | "UADDLP", _) => {
                Some(widened(1)?.chunks(2).map(|it| it[0] + it[1]).collect())
            }
            ("SADALP" | "UADALP", _) => {
                let to = b.elements(1, self.shape.count / 2, 2 * bits);
                Some(widened(2)?.chunks(2).zip(to).map(|(it, to)| to + it[0] + it[1]).collect())
            }
            (name, "v") => Some(vec![reduce(b, name.strip_suffix('V')?, &self.all(1))?]),
            (name, "p") => Some(vec![reduce(b, name.strip_suffix('P')?, &self.all(1))?]),
            ("REV16" | "REV32" | "REV64", "") => {
                let group = self.name[3..].parse().ok()?;
                Some(
                    b.regroup(&self.all(1), group)
                        .into_iter()
                        .map(|it| it.unary(Op::Reverse(bits)))
                        .collect(),
                )
            }
            ("SDOT" | "UDOT", "") => {
                let [to, x, y] = [1, 2, 3].map(|index| b.elements(index, self.shape.count / 4, 32));
                (0..to.len()).map(|nth| dot(self.name, to[nth], x[nth], y[nth])).collect()
            }
            (name, "") if self.last == 2 => match name.strip_suffix('P') {
                Some(name) => [self.all(1), self.all(2)]
                    .concat()
                    .chunks(2)
                    .map(|pair| reduce(b, name, pair))
                    .collect(),
                None => elements::permute(name, &self.all(1), &self.all(2)),
            },
            _ => None,
        }
    }
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    if let "EOR3" | "BCAX" = b.name() {
        b.set(0, ternary(b, b.name(), b.get(1), b.get(2), b.get(3))?);
        return Some(());
    }
    let (name, shape, suffix) = parse(b.name())?;
    let registers = b.instruction.opcode.operands().filter(|it| it.class.is_some()).count();
    let neon = Neon { b, name, shape, suffix, last: registers.checked_sub(1)? };
    let kinds = [Neon::across, Neon::same_width, Neon::widening, Neon::narrowing];
    kinds.iter().find_map(|kind| b.attempt(|| kind(&neon).map(|all| b.set_elements(0, &all))))
}
