//! What AMDGPU adds to generic MIR, in which each work-item is a wave by itself.

use mirlathe_ir::OperandKind;

use super::Wave;
use super::operation::Operation;
use crate::values::{Input, Value};

/// The pointer in operand `from`, in the address space of the result. A narrow null is all ones.
fn cast<'t>(w: &Wave<'_, 't>, from: usize) -> Value<'t> {
    match (w.bits(0), w.bits(from)) {
        (64, 32) => w.get(from).ne(-1).select(w.pointer(from), 0),
        (32, 64) => w.get(from).ne(0).select(w.get(from).low(32), -1),
        _ => w.get(from),
    }
}

fn intrinsic(w: &Wave) -> Option<()> {
    let at = w.data.explicit_defs();
    let OperandKind::Intrinsic(name) = w.data.operands.get(at)?.kind else { return None };
    let x = |nth: usize| w.get(at + 1 + nth);
    let like = |stem: &str, ty: &str| {
        let operation = Operation::new(w, at + 1..w.data.operands.len());
        operation.compute(&format!("{stem}_{ty}")).unwrap_or_else(|| w.rejected(w.bits(0)))
    };
    let float = |stem| like(stem, &format!("F{}", w.bits(at + 1)));
    let result = match name.decoded().strip_prefix("llvm.amdgcn.")? {
        "workitem.id.x" => w.input(Input::WorkItem, 32),
        "workitem.id.y" | "workitem.id.z" | "workgroup.id.x" | "workgroup.id.y"
        | "workgroup.id.z" | "dispatch.id" => w.number(w.bits(0), 0),
        "kernarg.segment.ptr" => w.input(Input::Arguments, 64),
        "implicitarg.ptr" => w.input(Input::HiddenArguments, 64),
        "dispatch.ptr" => w.input(Input::Packet, 64),
        "addrspacecast.nonnull" => cast(w, 2),
        // A mask has the one bit of the work-item.
        name @ ("if" | "else") => {
            let enters = x(0).bit(0);
            w.require(x(0).bits() == 1 || name == "else");
            w.set(1, (!enters).zext(w.bits(1)));
            enters
        }
        "if.break" => x(0).zext(x(1).bits()) | x(1),
        "loop" => x(0).bit(0),
        "end.cf" | "wave.barrier" | "unreachable" => return Some(()),
        "s.barrier" => {
            w.barrier();
            return Some(());
        }
        "mul.u24" if w.bits(0) == 64 => like("MUL_HI_U32", "U24").above(like("MUL_U32", "U24")),
        "mul.i24" if w.bits(0) == 64 => like("MUL_HI_I32", "I24").above(like("MUL_I32", "I24")),
        "mul.u24" => like("MUL_U32", "U24"),
        "mul.i24" => like("MUL_I32", "I24"),
        "mulhi.u24" => like("MUL_HI_U32", "U24"),
        "mulhi.i24" => like("MUL_HI_I32", "I24"),
        "perm" => like("PERM", "B32"),
        "rcp" => float("RCP"),
        "rsq" => float("RSQ"),
        "sqrt" => float("SQRT"),
        "fract" => float("FRACT"),
        "fmed3" => float("MED3"),
        "fmad.ftz" => float("MAD"),
        "frexp.mant" => float("FREXP_MANT"),
        "frexp.exp" => float("FREXP_EXP_I32"),
        _ => w.rejected(1),
    };
    w.set(0, result);
    Some(())
}

pub(super) fn lift(w: &Wave) -> Option<()> {
    match w.name() {
        "G_FRAME_INDEX" | "G_GLOBAL_VALUE" => w.set(0, w.get(1).low(w.bits(0))),
        "G_AMDGPU_WAVE_ADDRESS" => w.set(0, w.source(1, 32) >> w.lanes.ilog2()),
        "G_FLDEXP" => {
            let is_scalar = |index| {
                w.data
                    .reg(index)
                    .and_then(|it| w.lifter.function[it.reg.as_virt()?].ty)
                    .is_some_and(|it| it.0.as_str().starts_with('s'))
            };
            w.require(is_scalar(1) && w.bits(1) >= 32 && w.bits(2) == 32);
            w.set(0, Operation::new(w, 1..3).compute(&format!("LDEXP_F{}", w.bits(0)))?);
        }
        "G_ADDRSPACE_CAST" => w.set(0, cast(w, 1)),
        // The entries of all targets have a stack that grows down.
        "G_DYN_STACKALLOC" | "G_STACKSAVE" | "G_STACKRESTORE" => w.reject(),
        name => name.starts_with("G_INTRINSIC").then(|| intrinsic(w))??,
    }
    Some(())
}
