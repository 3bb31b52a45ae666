//! Branches, calls, addresses and hints.

use super::{holds, relocated};
use crate::values::{Builder, Exit, Label};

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
            b.require(b.data.imm(4).is_none());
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
