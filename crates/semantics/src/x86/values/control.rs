//! Branches, calls, the stack, and the instructions whose names have no parts.

use super::flags::{self, CARRY};
use super::operands::{Operands, displacement, effective_address, linear_address};
use crate::values::{Builder, Exit, Label, Value};

/// The register, the symbol or the pointer in memory that a call or a jump goes to.
fn target<'t>(b: &Builder<'t>) -> Value<'t> {
    match Operands::new(b) {
        operands if operands.is_memory(0) || operands.is_register(0) => operands.input(0, 64),
        _ => {
            b.require(b.data.imm(0).is_none());
            displacement(b, 0)
        }
    }
}

fn pop<'t>(b: &Builder<'t>) -> Value<'t> {
    b.move_stack_pointer(8);
    b.load(b.stack_pointer(), 64)
}

/// `REP MOVS` and `REP STOS`. The direction flag is clear, as the calling convention demands.
fn repeat(b: &Builder, name: &str) -> Option<()> {
    let (name, letter) = name.split_at_checked(4)?;
    let (bits, value) = [("B", "al"), ("W", "ax"), ("D", "eax"), ("Q", "rax")]
        .iter()
        .zip(0..)
        .find(|it| it.0.0 == letter)
        .map(|(it, nth)| (8u32 << nth, it.1))?;
    let (to, from, count) = (b.named("rdi"), b.named("rsi"), b.named("rcx"));
    let bytes = count * (bits / 8);
    match name {
        "MOVS" => {
            b.move_bytes(to, from, bytes, Some(bits / 8));
            b.set_named("rsi", from + bytes);
        }
        "STOS" => b.fill(to, b.named(value), count),
        _ => return None,
    }
    b.set_named("rdi", to + bytes);
    b.set_named("rcx", count.like(0));
    Some(())
}

/// Stores the registers for floats, unless the caller says that it passed none.
fn save_float_arguments(b: &Builder) {
    let (address, has_floats) = (linear_address(b, 1) + b.imm(6), b.int(0, 8).ne(0));
    for (nth, (index, _)) in
        (0u32..).zip(b.data.regs().filter(|(index, it)| *index > 5 && !it.is_implicit()))
    {
        b.store_if(has_floats, address + 16 * nth, b.int(index, 128));
    }
}

fn compare_exchange_pair(b: &Builder, names: [&str; 4]) {
    let [low, high, new_low, new_high] = names.map(|name| b.named(name));
    let (address, bits) = (Operands::new(b).memory_address(), low.bits());
    let old = b.load(if bits == 64 { b.aligned(address, 16) } else { address }, 2 * bits);
    let is_equal = old.eq(high.above(low));
    b.store(address, is_equal.select(new_high.above(new_low), old));
    b.set_named(names[0], old.low(bits));
    b.set_named(names[1], old.extract(bits, bits));
    flags::set(b, &[(flags::ZERO, is_equal)]);
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    let condition = |index| flags::holds(b, b.field(index, 0..16));
    let spread_sign = |to, from| b.set_named(to, b.named(from).ashr(b.named(from).bits() - 1));
    let widen = |to, from| b.set_named(to, b.named(from).sext(2 * b.named(from).bits()));
    match b.name() {
        "JMP_1" | "JMP_4" => b.jump(0),
        "JCC_1" | "JCC_4" => b.branch(condition(1), 0),
        "JMP64r" | "JMP64m" | "JMP64r_NT" | "JMP64m_NT" => b.leave(Exit::JumpTo, target(b)),
        "CALL64pcrel32" | "CALL64r" | "CALL64m" | "CALL64r_NT" | "CALL64m_NT" => b.call(target(b)),
        "TAILJMPd64" | "TAILJMPr64" | "TAILJMPm64" => b.leave(Exit::TailCall, target(b)),
        "TAILJMPd64_CC" => b.exit_if(condition(1), Exit::TailCall(b.target(target(b)))),
        // The immediate would move the return address, to make room for arguments.
        "TCRETURNdi64" | "TCRETURNri64" | "TCRETURNmi64" => {
            b.require(Operands::new(b).control() == 0);
            b.leave(Exit::TailCall, target(b));
        }
        "TCRETURNdi64cc" => {
            b.require(b.imm(1) == 0);
            b.exit_if(condition(2), Exit::TailCall(b.target(target(b))));
        }
        "RET" | "RET64" => {
            b.require(b.name() == "RET64" || b.imm(0) == 0);
            b.return_to(|| pop(b));
        }
        // The last immediate is what pushes of arguments add to the frame.
        "ADJCALLSTACKDOWN64" => {
            _ = b.move_stack_pointer(i64::from(b.field(2, 0..1 << 30)) - b.call_frame_bytes())
        }
        "ADJCALLSTACKUP64" => {
            b.require(b.imm(1) == 0);
            b.move_stack_pointer(b.call_frame_bytes());
        }
        "PUSH64r" | "PUSH64rmr" | "PUSH64rmm" => {
            b.store(b.move_stack_pointer(-8), Operands::new(b).input(0, 64))
        }
        "PUSH64i8" => b.store(b.move_stack_pointer(-8), displacement(b, 0).low(8).sext(64)),
        "PUSH64i32" => b.store(b.move_stack_pointer(-8), displacement(b, 0).low(32).sext(64)),
        "POP64r" | "POP64rmr" => b.set(0, pop(b)),
        "LEAVE64" => {
            b.set_named("rsp", b.named("rbp") + 8);
            b.set_named("rbp", b.load(b.named("rbp"), 64));
        }
        "VASTART_SAVE_XMM_REGS" => save_float_arguments(b),
        "TLS_addr64" => b.set_named("rax", b.symbol(b.data.operands.get(3), false)),
        "TLS_base_addr64" => b.set_named("rax", b.address(Label::ThreadPointer)),
        "TRAP" | "INT3" | "UBSAN_UD1" => b.trap(),
        "NOOP" | "ENDBR64" | "PAUSE" | "MFENCE" | "LFENCE" | "SFENCE" | "PREFETCHT0"
        | "PREFETCHT1" | "PREFETCHT2" | "PREFETCHNTA" | "PREFETCHW" => {}
        "OR32mi8Locked" => super::integer::arithmetic(&Operands::new(b), "OR", 32, "mi8")?,
        "LEA16r" | "LEA32r" | "LEA64r" | "LEA64_32r" => {
            b.set(0, effective_address(b, 1).low(b.bits(0)))
        }
        "MOV32r0" => b.set(0, b.number(32, 0)),
        "MOV32r1" => b.set(0, b.number(32, 1)),
        "MOV32r_1" => b.set(0, b.number(32, -1)),
        "MOV32ri64" => b.set(0, displacement(b, 1).low(32).zext(64)),
        "MOV32ImmSExti8" | "MOV64ImmSExti8" => {
            b.set(0, Operands::new(b).short_immediate(0, 8).sext(b.bits(0)))
        }
        "SETCCr" | "SETCCm" => Operands::new(b).put(Operands::new(b).condition().zext(8)),
        "SETB_C32r" | "SETB_C64r" => {
            let zero = b.number(b.bits(0), 0);
            let results = zero.sub_borrowing(zero, flags::get(b, CARRY));
            b.set(0, results[0]);
            flags::set(b, &flags::of(results));
        }
        "CMOV_FR32" => b.set(0, condition(3).select(b.int(2, 32), b.int(1, 32))),
        "CMOV_FR64" => b.set(0, condition(3).select(b.int(2, 64), b.int(1, 64))),
        "CMOV_GR8" | "CMOV_GR16" | "CMOV_GR32" | "CMOV_VR128" | "CMOV_VR256" => {
            let [otherwise, then] = [1, 2].map(|index| b.read(&b.place(index), false));
            b.set_elements(
                0,
                &Vec::from_iter(
                    then.into_iter().zip(otherwise).map(|(x, y)| condition(3).select(x, y)),
                ),
            );
        }
        "CBW" => widen("ax", "al"),
        "CWDE" => widen("eax", "ax"),
        "CDQE" => widen("rax", "eax"),
        "CWD" => spread_sign("dx", "ax"),
        "CDQ" => spread_sign("edx", "eax"),
        "CQO" => spread_sign("rdx", "rax"),
        "CLC" => flags::set(b, &[(CARRY, b.truth(false))]),
        "STC" => flags::set(b, &[(CARRY, b.truth(true))]),
        "CMC" => flags::set(b, &[(CARRY, !flags::get(b, CARRY))]),
        "LCMPXCHG16B" => compare_exchange_pair(b, ["rax", "rdx", "rbx", "rcx"]),
        name => repeat(b, name.strip_prefix("REP_")?.strip_suffix("_64")?)?,
    }
    // These name among their results the register that they only read.
    if let Some(kept) =
        [("CWD", "ax"), ("CDQ", "eax"), ("CQO", "rax")].iter().find(|it| it.0 == b.name())
    {
        b.keep_named(kept.1);
    }
    Some(())
}
