//! Branches, calls, addresses and hints.

use mirlathe_ir::{BlockAttribute, Inst, OperandKind};
use mirlathe_targets::Properties;

use super::{holds, relocated};
use crate::values::{Builder, Exit, Label};

/// At most how many bytes lie between the first and the last block of the table in operand 4. Short
/// entries are chosen when the pseudos that are left take four instructions or fewer.
fn table_span(b: &Builder) -> u64 {
    let (function, subtarget) = (b.lifter.function, b.lifter.machine.subtarget);
    let Some(&OperandKind::JumpTable(table)) = b.data.operands.get(4).map(|it| &it.kind) else {
        return u64::MAX;
    };
    let size = |inst: Inst| match subtarget.opcode(&function[inst]) {
        Some(opcode) if opcode.is(Properties::META) => 0,
        Some(opcode) if !function[inst].is_inline_asm() => {
            if opcode.is(Properties::PSEUDO) && !opcode.is(Properties::RETURN) { 16 } else { 4 }
        }
        _ => 1 << 20,
    };
    let (mut at, mut starts) = (0u64, Vec::new());
    for block in function.layout().blocks().filter(|_| b.name() != "JumpTableDest32") {
        let alignment = |it: &BlockAttribute| {
            if let BlockAttribute::Align(bytes) = *it { Some(bytes) } else { None }
        };
        at = at.next_multiple_of(
            function[block].attributes.iter().find_map(alignment).unwrap_or(1).clamp(1, 1 << 20),
        );
        starts.extend(function[table].blocks.contains(&block).then_some(at));
        at += function.layout().insts(block).map(size).sum::<u64>();
    }
    starts.last().zip(starts.first()).map_or(0, |(last, first)| last - first)
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    let symbol = |index| b.symbol(b.data.operands.get(index), false);
    let tested = || b.get(0).bit(b.field(1, 0..b.bits(0).max(1)));
    match b.name() {
        "B" => b.jump(0),
        "Bcc" => b.branch(holds(b, 0), 1),
        "CBZW" | "CBZX" => b.branch(b.get(0).eq(0), 1),
        "CBNZW" | "CBNZX" => b.branch(b.get(0).ne(0), 1),
        "TBZW" | "TBZX" => b.branch(!tested(), 2),
        "TBNZW" | "TBNZX" => b.branch(tested(), 2),
        "BR" => b.leave(Exit::JumpTo, b.get(0)),
        "BL" => b.call(symbol(0)),
        "BLR" | "BLRNoIP" => b.call(b.get(0)),
        "RET" => b.return_to(|| b.get(0)),
        "RET_ReallyLR" => b.return_to(|| b.named("lr")),
        // The immediate would make room for arguments.
        "TCRETURNdi" | "TCRETURNri" | "TCRETURNriALL" | "TCRETURNrinotx16" | "TCRETURNrix16x17"
        | "TCRETURNrix17" => {
            b.require(b.imm(1) == 0);
            b.leave(Exit::TailCall, b.get(0));
        }
        "ADJCALLSTACKDOWN" => _ = b.move_stack_pointer(-b.call_frame_bytes()),
        "ADJCALLSTACKUP" => {
            b.require(b.imm(1) == 0);
            b.move_stack_pointer(b.call_frame_bytes());
        }
        // llc chooses the form of the entries only as it emits them. Until then, the kind holds.
        "JumpTableDest32" | "JumpTableDest16" | "JumpTableDest8" => {
            let reach =
                b.name().strip_prefix("JumpTableDest")?.parse().ok().map(|bits: u32| 4 << bits)?;
            b.require(b.data.imm(4).is_none() && (!b.lifter.is_strict || table_span(b) < reach));
            let entry = |bits: u32| b.load(b.get(2) + b.get(3) * (bits / 8), bits).sext(64);
            match b.lifter.function.info().jump_table_kind.map(|it| it.as_str()) {
                Some("label-difference32") => b.set(0, b.get(2) + entry(32)),
                Some("label-difference64") => b.set(0, b.get(2) + entry(64)),
                _ => b.set(0, entry(64)),
            }
        }
        "ADR" | "ADRP" => b.set(0, relocated(b, 1)),
        "MOVaddr" | "MOVaddrJT" | "MOVaddrCP" | "MOVaddrBA" | "MOVaddrEXT" => {
            b.set(0, relocated(b, 1) + relocated(b, 2))
        }
        "LOADgot" if b.target_flags(1).contains("tls") => {
            b.set(0, symbol(1) - b.address(Label::ThreadPointer))
        }
        "LOADgot" => b.set(0, b.load(b.symbol(b.data.operands.get(1), true), 64)),
        "MOVbaseTLS" => b.set(0, b.address(Label::ThreadPointer)),
        "MRS" => {
            const TPIDR_EL0: i64 = 0xde82;
            b.require(b.imm(1) == TPIDR_EL0);
            b.keep_named("nzcv");
            b.set(0, b.address(Label::ThreadPointer));
        }
        "TLSDESC_CALLSEQ" => b.set_named("x0", symbol(0) - b.address(Label::ThreadPointer)),
        "BRK" | "UDF" => b.trap(),
        // `NOP`, `YIELD` and the marks of branch targets.
        "HINT" => b.require(matches!(b.imm(0), 0 | 1 | 32 | 34 | 36 | 38)),
        "NOP" | "DMB" | "DSB" | "ISB" | "CLREX" | "PRFMui" | "PRFUMi" | "PRFMroW" | "PRFMroX"
        | "EMITBKEY" => {}
        // These are hints, which do nothing on a processor that does not authenticate pointers.
        "PACIASP" | "PACIBSP" | "AUTIASP" | "AUTIBSP" | "XPACLRI" | "PAUTH_PROLOGUE"
        | "PAUTH_EPILOGUE" => b.keep_named("lr"),
        _ => return None,
    }
    Some(())
}
