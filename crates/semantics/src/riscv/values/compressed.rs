//! Some compressed instructions. llc makes most of them, and all others, only as it emits code.

use super::{integer, memory, source};
use crate::values::Builder;

pub(super) fn lift(b: &Builder) -> Option<()> {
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
