//! The helpers that llc calls for wide arithmetic, and those functions of `math.h` whose results
//! IEEE 754 fixes. Others, such as `sin`, differ in their last bits from one library to the next.

use mirlathe_semantics::values::Class::{self, Float, Integer};
use mirlathe_semantics::values::FloatKind::{self, *};
use mirlathe_semantics::values::{Bits, FloatOp, Op, Rounding, evaluate, mask};

use super::Call;
use crate::stop::{Cause, Result};

/// The type that GCC's name of a machine mode stands for.
fn mode(name: &str) -> Option<Class> {
    const MODES: [(&str, Class); 7] = [
        ("si", Integer(32)),
        ("di", Integer(64)),
        ("ti", Integer(128)),
        ("hf", Float(16)),
        ("sf", Float(32)),
        ("df", Float(64)),
        ("tf", Float(128)),
    ];
    MODES.iter().find(|it| it.0 == name).map(|it| it.1)
}

/// `name` without its last two letters, and the mode that those name.
fn split_mode(name: &str) -> Option<(&str, Class)> {
    let (rest, last) = name.split_at_checked(name.len().checked_sub(2)?)?;
    Some((rest, mode(last)?))
}

impl Call<'_, '_> {
    fn float_op(&self, kind: FloatKind, rounding: Rounding) -> Op {
        Op::Float(FloatOp { kind, rounding, nans: self.run.program.convention.nans })
    }

    /// Applies `op` to arguments of `from`.
    fn apply(&mut self, op: Op, from: Class, to: Class) -> Result<bool> {
        let mut args = [Bits::default(); 3];
        for (nth, arg) in args.iter_mut().enumerate().take(op.arity()) {
            *arg = match op {
                Op::Shl | Op::LShr | Op::AShr if nth == 1 => self.take(Integer(32))?,
                Op::UDiv | Op::SDiv | Op::URem | Op::SRem if nth == 1 => {
                    match self.take_defined(from)? {
                        0 => return Err(Cause::Trap.because("the divisor is zero")),
                        divisor => Bits::defined(divisor),
                    }
                }
                _ => self.take(from)?,
            };
        }
        self.run.give_result(to, evaluate(op, to.bits(), args, [from.bits(); 3])).map(|()| true)
    }

    /// `__lttf2` and the like give -1, 0 or 1, and `unordered` for a NaN.
    fn order(&mut self, class: Class, [less, equal, greater, unordered]: [i64; 4]) -> Result<bool> {
        let (a, b) = (self.take(class)?, self.take(class)?);
        let holds = |kind, a, b| {
            evaluate(self.float_op(kind, Rounding::NearestEven), 1, [a, b, b], [class.bits(); 3])
                .value
                == 1
        };
        let cases =
            [(holds(Less, a, b), less), (holds(Equal, a, b), equal), (holds(Less, b, a), greater)];
        let value = cases.iter().find(|it| it.0).map_or(unordered, |it| it.1) as u128;
        let undefined = if a.undefined | b.undefined == 0 { 0 } else { u128::MAX };
        self.run.give_result(self.word_class(), Bits { value, undefined }).map(|()| true)
    }

    fn helper(&mut self, name: &str) -> Result<bool> {
        let Some((name, class)) = split_mode(name.trim_end_matches(['2', '3'])) else {
            return Ok(false);
        };
        let nearest = |kind| self.float_op(kind, Rounding::NearestEven);
        let op = match (name, class) {
            ("div", Integer(_)) => Op::SDiv,
            ("udiv", Integer(_)) => Op::UDiv,
            ("mod", Integer(_)) => Op::SRem,
            ("umod", Integer(_)) => Op::URem,
            ("mul", Integer(_)) => Op::Mul,
            ("ashl", Integer(_)) => Op::Shl,
            ("lshr", Integer(_)) => Op::LShr,
            ("ashr", Integer(_)) => Op::AShr,
            ("add", Float(_)) => nearest(Add),
            ("sub", Float(_)) => nearest(Sub),
            ("mul", Float(_)) => nearest(Mul),
            ("div", Float(_)) => nearest(Div),
            ("eq" | "ne" | "lt" | "le", Float(_)) => return self.order(class, [-1, 0, 1, 1]),
            ("gt" | "ge", Float(_)) => return self.order(class, [-1, 0, 1, -1]),
            ("unord", Float(_)) => return self.order(class, [0, 0, 0, 1]),
            _ => {
                let (op, from) = match (split_mode(name), class) {
                    (Some(("extend" | "trunc", from @ Float(_))), Float(_)) => {
                        (nearest(Convert), from)
                    }
                    (Some(("float", from @ Integer(_))), Float(_)) => (nearest(FromSigned), from),
                    (Some(("floatun", from @ Integer(_))), Float(_)) => {
                        (nearest(FromUnsigned), from)
                    }
                    (Some(("fix", from @ Float(_))), Integer(_)) => {
                        (self.float_op(ToSigned, Rounding::TowardZero), from)
                    }
                    (Some(("fixuns", from @ Float(_))), Integer(_)) => {
                        (self.float_op(ToUnsigned, Rounding::TowardZero), from)
                    }
                    _ => return Ok(false),
                };
                return self.apply(op, from, class);
            }
        };
        self.apply(op, class, class)
    }

    /// `fabs`, `copysign`, `fmin` and `fmax`, which choose bits of their arguments.
    fn choose(&mut self, name: &str, class: Class) -> Result<bool> {
        let (bits, a) = (class.bits(), self.take(class)?);
        let b = if name == "fabs" { Bits::default() } else { self.take(class)? };
        let holds = |kind, a, b| {
            evaluate(self.float_op(kind, Rounding::NearestEven), 1, [a, b, b], [bits; 3]).value == 1
        };
        let join = |a: u128, b: u128| a & mask(bits - 1) | b & !mask(bits - 1);
        let result = match name {
            "fabs" | "copysign" => {
                Bits { value: join(a.value, b.value), undefined: join(a.undefined, b.undefined) }
            }
            _ if a.undefined | b.undefined != 0 => Bits { value: 0, undefined: mask(bits) },
            _ if !holds(Equal, a, a)
                || if name == "fmin" { holds(Less, b, a) } else { holds(Less, a, b) } =>
            {
                b
            }
            _ => a,
        };
        self.run.give_result(class, result).map(|()| true)
    }

    pub(super) fn arithmetic(&mut self) -> Result<bool> {
        if let Some(name) = self.name.strip_prefix("__") {
            return self.helper(name);
        }
        let (name, class) =
            self.name.strip_suffix('f').map_or((self.name, Float(64)), |name| (name, Float(32)));
        let (kind, rounding) = match name {
            "fabs" | "copysign" | "fmin" | "fmax" => return self.choose(name, class),
            "sqrt" => (Sqrt, Rounding::NearestEven),
            "fmod" => (Rem, Rounding::NearestEven),
            "fma" => (MulAdd, Rounding::NearestEven),
            "floor" => (Round, Rounding::Down),
            "ceil" => (Round, Rounding::Up),
            "trunc" => (Round, Rounding::TowardZero),
            "round" => (Round, Rounding::NearestAway),
            "rint" | "nearbyint" | "roundeven" => (Round, Rounding::NearestEven),
            "lrint" => {
                return self.apply(
                    self.float_op(ToSigned, Rounding::NearestEven),
                    class,
                    self.word_class(),
                );
            }
            "lround" => {
                return self.apply(
                    self.float_op(ToSigned, Rounding::NearestAway),
                    class,
                    self.word_class(),
                );
            }
            _ => return Ok(false),
        };
        self.apply(self.float_op(kind, rounding), class, class)
    }
}
