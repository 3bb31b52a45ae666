//! What AArch64 adds to the opcodes that all targets have.

use mirlathe_ir::{InstData, OperandKind};

use super::{relocated, variadic};
use crate::values::{Builder, typed_elements};

/// Whether `data` puts the result of an `ADDV` at the low end of an undefined register.
fn has_zeros_above<'t>(b: &Builder<'t>, mut data: &'t InstData) -> bool {
    // At most a byte in a double in a quad.
    for _ in 0..3 {
        let def = |index| {
            b.lifter.only_def(data.reg(index).filter(|it| it.subreg.is_none())?.reg.as_virt()?)
        };
        let is_float = matches!(data.operands.get(3).map(|it| &it.kind), Some(OperandKind::SubRegIndex(it)) if matches!(it.as_str(), "bsub" | "hsub" | "ssub" | "dsub"));
        match def(2).filter(|_| is_float && def(1).is_some_and(|it| it.opcode == "IMPLICIT_DEF")) {
            Some(source) if source.opcode == "INSERT_SUBREG" => data = source,
            source => {
                return source
                    .is_some_and(|it| matches!(it.opcode.as_str(), "ADDVv8i8v" | "ADDVv16i8v"));
            }
        }
    }
    false
}

/// The intrinsics that llc itself makes before it translates the IR.
fn intrinsic(b: &Builder, name: &str) -> Option<()> {
    let (results, last) = (b.data.explicit_defs(), b.data.operands.len() - 1);
    let bits = || {
        b.data.memory.first().and_then(|it| it.bytes()).map_or(0, |bytes| 8 * bytes.min(16) as u32)
    };
    match name {
        "ldxr" | "ldaxr" => b.set(0, b.load(b.get(last), bits()).zext(64)),
        "stxr" | "stlxr" => {
            b.store(b.get(last), b.int(2, bits()));
            b.set(0, b.number(32, 0));
        }
        "clrex" => {}
        "neon.ld2" | "neon.ld3" | "neon.ld4" => {
            let all = b.load_elements(
                b.get(last),
                b.bits(0).min(128) * results.min(4) as u32,
                typed_elements(b, 0).first()?.bits(),
            );
            for field in 0..results {
                b.set_elements(
                    field,
                    &Vec::from_iter(all.iter().copied().skip(field).step_by(results)),
                );
            }
        }
        "neon.st2" | "neon.st3" | "neon.st4" => {
            let fields = Vec::from_iter((1..last).map(|index| typed_elements(b, index)));
            let each = (0..fields.first()?.len())
                .flat_map(|nth| fields.iter().map(move |it| it.get(nth).copied()));
            b.store_elements(b.get(last), &each.collect::<Option<Vec<_>>>()?);
        }
        "neon.tbl1" | "neon.tbl2" | "neon.tbl3" | "neon.tbl4" => {
            let table = Vec::from_iter((2..last).flat_map(|index| typed_elements(b, index)));
            let each = typed_elements(b, last)
                .into_iter()
                .map(|index| b.look_up(&table, index, b.number(8, 0)));
            b.set_elements(0, &Vec::from_iter(each));
        }
        _ => return None,
    }
    Some(())
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    match b.name() {
        "G_ADD_LOW" => b.set(0, b.get(1) + relocated(b, 2)),
        "G_VASTART" => variadic::start(b),
        // For `ctpop`, LLVM 22 counts on the zeros that `ADDV` leaves, though its MIR says that those
        // bits are undefined.
        "INSERT_SUBREG" if has_zeros_above(b, b.data) => b.set(0, b.get(2).zext(b.bits(0))),
        _ => intrinsic(b, b.intrinsic()?.strip_prefix("llvm.aarch64.")?)?,
    }
    Some(())
}
