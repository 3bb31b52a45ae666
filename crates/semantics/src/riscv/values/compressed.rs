//! Some compressed instructions. llc makes most of them, and all others, only as it emits code.

use super::{integer, memory, source};
use crate::values::Builder;

pub(super) fn lift(b: &Builder) -> Option<()> {
    let pair = match b.name().trim_start_matches("QC_") {
        "CM_MVSA01" => Some(([0, 1].map(|it| b.place(it)), ["x10", "x11"].map(|it| b.named(it)))),
        "CM_MVA01S" => {
            Some((["x10", "x11"].map(|it| b.named_place(it)), [0, 1].map(|it| b.get(it))))
        }
        _ => None,
    };
    if let Some((places, values)) = pair {
        places.iter().zip(values).for_each(|(place, value)| b.write(place, &[value]));
        (0..b.data.operands.len()).for_each(|index| b.keep(index));
        return Some(());
    }
    match b.name().strip_prefix("C_")? {
        "NOP" => {}
        "MV" | "LI" => b.set(0, source(b, 1)),
        "J" => b.jump(0),
        name @ ("ADD" | "ADDI" | "ADDIW" | "ADDW" | "AND" | "ANDI" | "OR" | "XOR" | "SUB"
        | "SUBW" | "SLLI" | "SRLI" | "SRAI") => {
            b.set(0, integer::binary(name, source(b, 1), source(b, 2))?);
        }
        name @ ("LW" | "LD" | "SW" | "SD" | "FLD" | "FSD") => memory::access(b, name)?,
        _ => return None,
    }
    Some(())
}
