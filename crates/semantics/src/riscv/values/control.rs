//! Branches, selects, calls and call frames.

use super::source;
use crate::values::{Builder, Exit, Label, Value};

/// The conditions, in the order of LLVM's numbers for them.
const CONDITIONS: [&str; 6] = ["EQ", "NE", "LT", "GE", "LTU", "GEU"];

fn holds<'t>(condition: usize, x: Value<'t>, y: Value<'t>) -> Value<'t> {
    let plain = [x.eq(y), x.slt(y), x.ult(y)][condition / 2];
    plain ^ (condition % 2) as u32
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    let callee = |index| b.symbol(b.data.operands.get(index), false);
    match b.name() {
        "PseudoBR" => b.jump(0),
        "PseudoJump" => b.jump(1),
        "PseudoBRIND" | "PseudoBRINDNonX7" | "PseudoBRINDX7" => {
            b.leave(Exit::JumpTo, b.get(0) + source(b, 1))
        }
        "PseudoCALL" => b.call(callee(0)),
        "PseudoCALLIndirect" | "PseudoCALLIndirectNonX7" | "PseudoCALLIndirectX7" => {
            b.call(b.get(0))
        }
        "PseudoTAIL" => b.leave(Exit::TailCall, callee(0)),
        "PseudoTAILIndirect" | "PseudoTAILIndirectNonX7" | "PseudoTAILIndirectX7" => {
            b.leave(Exit::TailCall, b.get(0))
        }
        "PseudoRET" => b.return_to(|| b.named("x1")),
        "ADJCALLSTACKDOWN" => _ = b.move_stack_pointer(-b.call_frame_bytes()),
        "ADJCALLSTACKUP" => _ = b.move_stack_pointer(b.call_frame_bytes()),
        "G_VASTART" => {
            // LLVM counts fixed objects down from -1, and MIR up from 0.
            let function = b.lifter.function;
            let fixed = || function.stack_objects().filter(|&it| function[it].fixed);
            let index = function
                .info()
                .target_text("varArgsFrameIndex")
                .and_then(|it| it.parse::<i32>().ok());
            let id = index.and_then(|index| (fixed().count() as u32).checked_add_signed(index));
            match fixed().find(|&it| Some(function[it].id) == id) {
                Some(first) => b.store(b.get(0), b.address(Label::Stack(first))),
                None => b.reject(),
            }
        }
        "UNIMP" | "EBREAK" | "C_UNIMP" | "C_EBREAK" => b.trap(),
        "Select_GPR_Using_CC_GPR" | "Select_FPR32_Using_CC_GPR" | "Select_FPR64_Using_CC_GPR" => {
            let condition = holds(b.field(3, 0..6) as usize, b.get(1), b.get(2));
            b.set(0, condition.select(b.get(4), b.get(5)));
        }
        name => {
            let name = name.strip_prefix('B')?;
            b.branch(holds(CONDITIONS.iter().position(|&it| it == name)?, b.get(0), b.get(1)), 2);
        }
    }
    Some(())
}
