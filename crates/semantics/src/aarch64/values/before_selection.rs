//! What AArch64 adds to the opcodes that all targets have.

use super::{relocated, variadic};
use crate::values::{Builder, typed_elements};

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
        _ => intrinsic(b, b.intrinsic()?.strip_prefix("llvm.aarch64.")?)?,
    }
    Some(())
}
