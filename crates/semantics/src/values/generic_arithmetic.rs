//! The generic opcodes that work on each element by itself, with the poison that their flags make.

use mirlathe_ir::{InstFlags, OperandKind};

use super::FloatKind::*;
use super::Sign::{Signed, Unsigned};
use super::generic::{elements, shape};
use super::*;

/// The result, and whether it overflows as unsigned and as signed.
fn overflowing<'t>(op: Op, x: Value<'t>, y: Value<'t>, carry: Value<'t>) -> [Value<'t>; 3] {
    match op {
        Op::Add => x.add_carrying(y, carry),
        Op::Sub => x.sub_borrowing(y, carry),
        Op::Shl => [x << y, (x << y >> y).ne(x), (x << y).ashr(y).ne(x)],
        // Twice the width would be too wide for a term.
        _ if x.bits() > 64 => {
            let undone = |op| x.ne(0) & (x * y).binary(op, x).ne(y);
            [x * y, undone(Op::UDiv), undone(Op::SDiv) | x.eq(-1) & y.eq(!mask(x.bits() - 1))]
        }
        _ => {
            let sign = (x * y).ashr(x.bits() - 1);
            [x * y, x.mul_high(Unsigned, y).ne(0), x.mul_high(Signed, y).ne(sign)]
        }
    }
}

/// `value`, or poison if the instruction has `flag` and `is_broken`.
fn promising<'t>(
    b: &Builder<'t>,
    flag: InstFlags,
    is_broken: Value<'t>,
    value: Value<'t>,
) -> Value<'t> {
    if b.data.flags.contains(flag) { b.poison_if(is_broken, value) } else { value }
}

fn wrapping<'t>(b: &Builder<'t>, op: Op, x: Value<'t>, y: Value<'t>) -> Value<'t> {
    let [result, unsigned, signed] = overflowing(op, x, y, b.truth(false));
    let result = promising(b, InstFlags::NO_UNSIGNED_WRAP, unsigned, result);
    promising(b, InstFlags::NO_SIGNED_WRAP, signed, result)
}

fn division<'t>(b: &Builder<'t>, op: Op, x: Value<'t>, y: Value<'t>) -> Value<'t> {
    let is_signed = matches!(op, Op::SDiv | Op::SRem);
    let overflows = b.truth(is_signed) & y.eq(-1) & x.eq(!mask(x.bits() - 1));
    b.trap_if(y.eq(0) | overflows, Trap::Division);
    let result = x.binary(op, y);
    promising(b, InstFlags::EXACT, (result * y).ne(x), result)
}

fn shift<'t>(b: &Builder<'t>, op: Op, x: Value<'t>, amount: Value<'t>) -> Value<'t> {
    // A larger amount gives poison, and so may be cut as machines cut it.
    let y = amount.zext(x.bits()) & (x.bits().next_power_of_two() - 1);
    let result = match op {
        Op::Shl => wrapping(b, op, x, y),
        _ => promising(b, InstFlags::EXACT, (x.binary(op, y) << y).ne(x), x.binary(op, y)),
    };
    b.poison_if(!amount.zext(amount.bits().max(8)).ult(x.bits()), result)
}

/// The low half of `high` above `low`, shifted right; or the high half, shifted left.
fn funnel<'t>(is_left: bool, high: Value<'t>, low: Value<'t>, amount: Value<'t>) -> Value<'t> {
    let amount = amount.zext(amount.bits().max(8)).binary(Op::URem, high.bits()).zext(high.bits());
    let rest = amount.like(high.bits()) - amount;
    if is_left { high << amount | low >> rest } else { high << rest | low >> amount }
}

/// The opcodes with two arguments and a result of the same type.
pub(super) fn binary<'t>(
    b: &Builder<'t>,
    name: &str,
    x: Value<'t>,
    y: Value<'t>,
) -> Option<Value<'t>> {
    let sign = Sign::signed_if(name.starts_with('S'));
    let extreme = || x.float_extreme(name.starts_with("FMAX"), y);
    Some(match name {
        "ADD" => wrapping(b, Op::Add, x, y),
        "SUB" => wrapping(b, Op::Sub, x, y),
        "MUL" => wrapping(b, Op::Mul, x, y),
        "PTR_ADD" => {
            let [sum, carries, _] = x.add_carrying(y.sext(x.bits()), b.truth(false));
            promising(b, InstFlags::NO_UNSIGNED_WRAP, carries, sum)
        }
        "PTRMASK" => x & y,
        "AND" => x & y,
        "OR" => promising(b, InstFlags::DISJOINT, (x & y).ne(0), x | y),
        "XOR" => x ^ y,
        "UDIV" | "SDIV" => division(b, sign.pick(Op::UDiv, Op::SDiv), x, y),
        "UREM" | "SREM" => division(b, sign.pick(Op::URem, Op::SRem), x, y),
        "SHL" => shift(b, Op::Shl, x, y),
        "LSHR" => shift(b, Op::LShr, x, y),
        "ASHR" => shift(b, Op::AShr, x, y),
        "ROTL" | "ROTR" => funnel(name == "ROTL", x, x, y),
        "UMULH" | "SMULH" => x.mul_high(sign, y),
        "UMIN" | "SMIN" => x.min(sign, y),
        "UMAX" | "SMAX" => x.max(sign, y),
        "UADDSAT" | "SADDSAT" => x.saturating(Op::Add, sign, y),
        "USUBSAT" | "SSUBSAT" => x.saturating(Op::Sub, sign, y),
        "ABDU" | "ABDS" => x.distance(Sign::signed_if(name == "ABDS"), y),
        "FADD" => b.float(Add, &[x, y]),
        "FSUB" => b.float(Sub, &[x, y]),
        "FMUL" => b.float(Mul, &[x, y]),
        "FDIV" => b.float(Div, &[x, y]),
        "FREM" => b.float(Rem, &[x, y]),
        "FCOPYSIGN" => x.copy_sign(y),
        "FMINNUM" | "FMAXNUM" | "FMINIMUMNUM" | "FMAXIMUMNUM" | "FMIN" | "FMAX" => {
            x.is_nan().select(y, y.is_nan().select(x, extreme()))
        }
        "FMINIMUM" | "FMAXIMUM" => {
            (x.is_nan() | y.is_nan()).select(b.float(Add, &[x, y]), extreme())
        }
        _ => return None,
    })
}

/// The opcodes with one argument. The result has `bits`.
fn unary<'t>(b: &Builder<'t>, name: &str, x: Value<'t>, bits: u32) -> Option<Value<'t>> {
    let rounded = |rounding| b.float_as(Round, rounding, bits, &[x]);
    let nearest = |kind| b.float_as(kind, Rounding::NearestEven, bits, &[x]);
    let chopped = |kind, bits| b.float_as(kind, Rounding::TowardZero, bits, &[x]);
    Some(match name {
        "ZEXT" => promising(b, InstFlags::NON_NEGATIVE, x.top(), x.zext(bits)),
        "SEXT" => x.sext(bits),
        "ANYEXT" => b.undefined(bits).insert(0, x),
        "TRUNC" => {
            let is_lossy = |sign| x.low(bits).resize(sign, x.bits()).ne(x);
            let result = promising(b, InstFlags::NO_UNSIGNED_WRAP, is_lossy(Unsigned), x.low(bits));
            promising(b, InstFlags::NO_SIGNED_WRAP, is_lossy(Signed), result)
        }
        "PTRTOINT" | "INTTOPTR" => x.zext(bits),
        "SEXT_INREG" => x.low(b.field(2, 1..MAX_BITS)).sext(bits),
        "ABS" => x.abs(),
        "CTPOP" => x.unary(Op::CountOnes).zext(bits),
        "CTLZ" => x.unary(Op::LeadingZeros).zext(bits),
        "CTTZ" => x.unary(Op::TrailingZeros).zext(bits),
        "CTLZ_ZERO_UNDEF" | "CTTZ_ZERO_UNDEF" => {
            b.poison_if(x.eq(0), unary(b, &name[..4], x, bits)?)
        }
        "BSWAP" => x.unary(Op::Reverse(8)),
        "BITREVERSE" => x.unary(Op::Reverse(1)),
        "FNEG" => x.float_neg(),
        "FABS" => x.float_abs(),
        "FSQRT" => nearest(Sqrt),
        "FCANONICALIZE" => x.is_nan().select(x.quieted(), x),
        "FPEXT" | "FPTRUNC" => nearest(Convert),
        "SITOFP" => nearest(FromSigned),
        "UITOFP" => promising(b, InstFlags::NON_NEGATIVE, x.top(), nearest(FromUnsigned)),
        "FPTOSI_SAT" => chopped(ToSigned, bits),
        "FPTOUI_SAT" => chopped(ToUnsigned, bits),
        "FPTOSI" | "FPTOUI" => {
            let (sign, whole) = (
                Sign::signed_if(name == "FPTOSI"),
                b.float_as(Round, Rounding::TowardZero, x.bits(), &[x]),
            );
            let result = chopped(sign.pick(ToUnsigned, ToSigned), bits);
            let back = b.float_as(
                sign.pick(FromUnsigned, FromSigned),
                Rounding::TowardZero,
                x.bits(),
                &[result],
            );
            b.poison_if(!b.float(Equal, &[back, whole]), result)
        }
        "FFLOOR" => rounded(Rounding::Down),
        "FCEIL" => rounded(Rounding::Up),
        "INTRINSIC_TRUNC" => rounded(Rounding::TowardZero),
        "INTRINSIC_ROUND" => rounded(Rounding::NearestAway),
        "INTRINSIC_ROUNDEVEN" | "FRINT" | "FNEARBYINT" => rounded(Rounding::NearestEven),
        "INTRINSIC_LRINT" | "INTRINSIC_LLRINT" => nearest(ToSigned),
        "LROUND" | "LLROUND" => b.float_as(ToSigned, Rounding::NearestAway, bits, &[x]),
        "IS_FPCLASS" => (b.join(x.float_classes()) & b.imm(2)).ne(0).zext(bits),
        _ => return None,
    })
}

/// Whether the predicate in operand 1 holds.
pub(super) fn relation<'t>(b: &Builder<'t>, x: Value<'t>, y: Value<'t>) -> Value<'t> {
    const FLOAT: &str = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true";
    let result = match b.data.operands.get(1).map(|it| &it.kind) {
        Some(OperandKind::FloatPredicate(name)) => {
            let relations = FLOAT.split(' ').position(|it| *name == it);
            relations.map(|relations| b.float_compare(relations as u32, x, y))
        }
        Some(OperandKind::IntPredicate(name)) => {
            let sign = Sign::signed_if(name.as_str().starts_with('s'));
            match name.as_str() {
                "eq" => Some(x.eq(y)),
                "ne" => Some(x.ne(y)),
                "ult" | "slt" => Some(x.less(sign, y)),
                "ugt" | "sgt" => Some(y.less(sign, x)),
                "ule" | "sle" => Some(!y.less(sign, x)),
                "uge" | "sge" => Some(!x.less(sign, y)),
                _ => None,
            }
        }
        _ => None,
    };
    result.unwrap_or_else(|| b.rejected(1))
}

/// The results for one element. `arg` gives that element of an operand.
fn element<'t>(
    b: &Builder<'t>,
    name: &str,
    arg: &dyn Fn(usize) -> Value<'t>,
) -> Option<Vec<Value<'t>>> {
    let (count, bits) = shape(b, 0);
    let sign = Sign::signed_if(name.starts_with('S'));
    let with_overflow = |op, carry| {
        let [result, unsigned, signed] = overflowing(op, arg(2), arg(3), carry);
        Some(vec![result, sign.pick(unsigned, signed).zext(shape(b, 1).1)])
    };
    Some(vec![match name {
        // The targets with values have truths of 1 in a scalar, and of all ones in a vector.
        "ICMP" | "FCMP" => {
            promising(b, InstFlags::SAME_SIGN, (arg(2) ^ arg(3)).top(), relation(b, arg(2), arg(3)))
                .resize(Sign::signed_if(count > 1), bits)
        }
        "SCMP" | "UCMP" => {
            arg(2).less(sign, arg(1)).zext(bits) - arg(1).less(sign, arg(2)).zext(bits)
        }
        "SELECT" => arg(1).low(1).select(arg(2), arg(3)),
        "FSHL" | "FSHR" => funnel(name == "FSHL", arg(1), arg(2), arg(3)),
        "UBFX" | "SBFX" => {
            let unused = arg(1).like(bits) - arg(3).zext(bits);
            (arg(1) >> arg(2).zext(bits) << unused).shift_right(sign, unused)
        }
        "FMA" => b.float(MulAdd, &[arg(1), arg(2), arg(3)]),
        "FMAD" => b.float(Add, &[b.float(Mul, &[arg(1), arg(2)]), arg(3)]),
        "UADDO" | "SADDO" => return with_overflow(Op::Add, b.truth(false)),
        "USUBO" | "SSUBO" => return with_overflow(Op::Sub, b.truth(false)),
        "UMULO" | "SMULO" => return with_overflow(Op::Mul, b.truth(false)),
        "UADDE" | "SADDE" => return with_overflow(Op::Add, arg(4).low(1)),
        "USUBE" | "SSUBE" => return with_overflow(Op::Sub, arg(4).low(1)),
        "UDIVREM" | "SDIVREM" => {
            let ops = sign.pick([Op::UDiv, Op::URem], [Op::SDiv, Op::SRem]);
            return Some(ops.map(|op| division(b, op, arg(2), arg(3))).to_vec());
        }
        _ if b.data.reg(2).is_some() => binary(b, name, arg(1), arg(2))?,
        _ => unary(b, name, arg(1), bits)?,
    }])
}

pub(super) fn lift(b: &Builder, name: &str) -> Option<()> {
    let results = b.data.explicit_defs();
    let operand =
        |index| b.data.reg(index).filter(|_| index >= results).map(|_| elements(b, index));
    let operands = Vec::from_iter((0..b.data.operands.len()).map(operand));
    let each = (0..shape(b, 0).0 as usize).map(|nth| {
        // A scalar stands for each element, as the condition of a select may.
        element(b, name, &|index| match operands.get(index).and_then(Option::as_deref) {
            Some(&[scalar]) => scalar,
            vector => vector.and_then(|it| it.get(nth).copied()).unwrap_or_else(|| b.rejected(1)),
        })
    });
    let each = each.collect::<Option<Vec<_>>>()?;
    for result in 0..each.first().map_or(0, Vec::len) {
        b.set_elements(result, &Vec::from_iter(each.iter().map(|results| results[result])));
    }
    Some(())
}
