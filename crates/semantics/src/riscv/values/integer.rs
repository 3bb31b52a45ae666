//! Integer arithmetic, and the pseudos that make constants and addresses.

use super::{relocated, source, upper, word, word_bits};
use crate::values::Sign::{Signed, Unsigned};
use crate::values::{Builder, Label, Op, Value};

/// The operations that also have a form on 32 bits.
fn of_any_width<'t>(name: &str, x: Value<'t>, y: Value<'t>) -> Option<Value<'t>> {
    let amount = y & (x.bits() - 1);
    Some(match name {
        "ADD" | "ADDI" => x + y,
        "SUB" => x - y,
        "SLL" | "SLLI" => x << amount,
        "SRL" | "SRLI" => x >> amount,
        "SRA" | "SRAI" => x.ashr(amount),
        "ROL" => x.rotate_left(amount),
        "ROR" | "RORI" => x.rotate_right(amount),
        "MUL" => x * y,
        "DIV" => y.eq(0).select(x.like(-1), x.binary(Op::SDiv, y)),
        "DIVU" => x.binary(Op::UDiv, y),
        "REM" => x.binary(Op::SRem, y),
        "REMU" => x.binary(Op::URem, y),
        _ => return None,
    })
}

pub(super) fn binary<'t>(name: &str, x: Value<'t>, y: Value<'t>) -> Option<Value<'t>> {
    let (bits, amount) = (x.bits(), y & (x.bits() - 1));
    let (bit, word) = (|| x.like(1) << amount, || x.low(32).zext(bits));
    (bits == 64 || !name.ends_with('W')).then_some(())?;
    Some(match name {
        "AND" | "ANDI" => x & y,
        "OR" | "ORI" => x | y,
        "XOR" | "XORI" => x ^ y,
        "ANDN" => x & !y,
        "ORN" => x | !y,
        "XNOR" => !(x ^ y),
        "SLT" | "SLTI" => x.slt(y).zext(bits),
        "SLTU" | "SLTIU" => x.ult(y).zext(bits),
        "MULH" => x.mul_high(Signed, y),
        "MULHU" => x.mul_high(Unsigned, y),
        "MULHSU" => (x.sext(2 * bits) * y.zext(2 * bits)).extract(bits, bits),
        "MIN" => x.min(Signed, y),
        "MAX" => x.max(Signed, y),
        "MINU" => x.min(Unsigned, y),
        "MAXU" => x.max(Unsigned, y),
        "ADD_UW" => word() + y,
        "SLLI_UW" => word() << amount,
        "SH1ADD" => (x << 1) + y,
        "SH2ADD" => (x << 2) + y,
        "SH3ADD" => (x << 3) + y,
        "SH1ADD_UW" => (word() << 1) + y,
        "SH2ADD_UW" => (word() << 2) + y,
        "SH3ADD_UW" => (word() << 3) + y,
        "BSET" | "BSETI" => x | bit(),
        "BCLR" | "BCLRI" => x & !bit(),
        "BINV" | "BINVI" => x ^ bit(),
        "BEXT" | "BEXTI" => x >> amount & 1,
        "CZERO_EQZ" => y.ne(0).select(x, 0),
        "CZERO_NEZ" => y.eq(0).select(x, 0),
        _ if let Some(name) = name.strip_suffix('W') => {
            of_any_width(name, x.low(32), y.low(32))?.sext(64)
        }
        _ => of_any_width(name, x, y)?,
    })
}

fn unary<'t>(name: &str, x: Value<'t>) -> Option<Value<'t>> {
    let bits = x.bits();
    let counted = |op| x.low(if name.ends_with('W') { 32 } else { bits }).unary(op).zext(bits);
    (bits == 64 || !name.ends_with('W')).then_some(())?;
    Some(match name.strip_suffix(if bits == 64 { "_RV64" } else { "_RV32" }).unwrap_or(name) {
        "CLZ" | "CLZW" => counted(Op::LeadingZeros),
        "CTZ" | "CTZW" => counted(Op::TrailingZeros),
        "CPOP" | "CPOPW" => counted(Op::CountOnes),
        "SEXT_B" => x.low(8).sext(bits),
        "SEXT_H" => x.low(16).sext(bits),
        "ZEXT_H" => x.low(16).zext(bits),
        "REV8" => x.unary(Op::Reverse(8)),
        "ORC_B" => {
            x.split(8).into_iter().map(|it| it.ne(0).sext(8)).reduce(|low, high| high.above(low))?
        }
        _ => return None,
    })
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    let symbol = |through_got| b.symbol(b.data.operands.get(1), through_got);
    let result = match b.name() {
        "LUI" => upper(b, 1),
        "AUIPC" => {
            b.require(b.data.imm(1).is_none());
            upper(b, 1)
        }
        "PseudoMovImm" => word(b, 1),
        "PseudoMovAddr" => upper(b, 1) + relocated(b, 2)[1],
        "PseudoLLA" => symbol(false),
        "PseudoLGA" => b.load(symbol(true), word_bits(b)),
        "PseudoLA_TLS_IE" => symbol(false) - b.address(Label::ThreadPointer),
        // The legalizer makes these.
        name @ ("G_SLLW" | "G_SRLW" | "G_SRAW" | "G_ROLW" | "G_RORW" | "G_DIVW" | "G_DIVUW"
        | "G_REMUW") => binary(&name[2..], word(b, 1), word(b, 2))?,
        name @ ("G_CLZW" | "G_CTZW") => unary(&name[2..], word(b, 1))?,
        "PseudoAddTPRel" => b.get(1) + b.get(2),
        name if b.instruction.opcode.operands().len() == 2 => unary(name, word(b, 1))?,
        name => binary(name, source(b, 1), source(b, 2))?,
    };
    b.set(0, result);
    Some(())
}
