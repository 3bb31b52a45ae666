//! Constants, sums and addresses of x86.

use std::ops::Range;

use mirlathe_ir::InstData;
use smallvec::smallvec;

use super::address;
use super::data_flow::has_vex;
use crate::{Address, Formula, Opcode, Semantics};

pub(crate) struct Rules;

/// A name such as `ADD32ri_DB` as its mnemonic, its width and its form.
fn parts(name: &str) -> Option<(&str, u32, &str)> {
    let (mnemonic, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let (bits, form) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    Some((mnemonic, bits.parse().ok()?, form))
}

/// How many bits `movd` or `movq` moves to or from the bottom of a vector register.
fn scalar_in_vector(name: &str) -> Option<u32> {
    let stem = ["rr", "rm", "mr"].iter().find_map(|form| name.strip_suffix(form))?;
    match stem.trim_start_matches('V').trim_end_matches('Z') {
        "MOVDI2PDI" | "MOVPDI2DI" => Some(32),
        "MOV64toPQI" | "MOVPQIto64" | "MOVQI2PQI" | "MOVPQI2QI" => Some(64),
        _ => None,
    }
}

impl Semantics for Rules {
    fn formula(&self, inst: &InstData) -> Option<Formula> {
        let name = inst.opcode.as_str();
        if let Some(bits) = scalar_in_vector(name) {
            return Some(Formula::LowBits(bits));
        }
        let (mnemonic, bits, form) = parts(name)?;
        let first = |factor, constant| Some(Formula::Sum(smallvec![(1, factor)], constant));
        let constant = |value: i64| {
            Some(Formula::Constant(value as u64 & u64::MAX >> (64 - bits.clamp(1, 64))))
        };
        match (mnemonic, form.trim_end_matches("_DB")) {
            ("MOV", "r0") => constant(0),
            ("MOV", "r1") => constant(1),
            ("MOV", "r_1") => constant(-1),
            ("MOV", "ri" | "ri64") => constant(inst.imm(1)?),
            ("MOV", "ri32") => constant(i64::from(inst.imm(1)? as i32)),
            ("MOV", "mi") => constant(inst.imm(address::OPERANDS)?),
            ("MOV", "mi32") => constant(i64::from(inst.imm(address::OPERANDS)? as i32)),
            ("ADD", "rr") => Some(Formula::Sum(smallvec![(1, 1), (2, 1)], 0)),
            ("ADD", "ri" | "ri8" | "ri32") => first(1, inst.imm(2)?),
            ("SUB", "ri" | "ri8" | "ri32") => first(1, inst.imm(2)?.wrapping_neg()),
            ("INC", "r") => first(1, 1),
            ("DEC", "r") => first(1, -1),
            ("SHL", "ri") => first(1 << inst.imm(2).filter(|count| (0..8).contains(count))?, 0),
            ("LEA", "r" | "_32r") => address::as_sum(inst, 1),
            _ => None,
        }
    }

    /// Legacy SSE keeps the upper half of a YMM register, and VEX and EVEX clear it.
    fn clears_above(&self, inst: &InstData, bits: u32) -> bool {
        bits == 32 || bits >= 128 && has_vex(inst)
    }

    fn clears_from(&self, inst: &InstData) -> Option<u32> {
        (inst.opcode == "VZEROUPPER").then_some(128)
    }

    fn folded_address(&self, inst: &InstData, opcode: Opcode) -> Option<Range<usize>> {
        address::find(inst, opcode)
    }

    fn address(&self, inst: &InstData, opcode: Opcode) -> Option<Address> {
        let base = address::find(inst, opcode)?.start;
        let name = inst.opcode.as_str();
        let reaches_beyond =
            name.starts_with("BT") || name.contains("GATHER") || name.contains("SCATTER");
        (!reaches_beyond).then(|| address::with_offset(inst, base))
    }

    fn spares_memory(&self, inst: &InstData) -> bool {
        parts(inst.opcode.as_str()).is_some_and(|(mnemonic, ..)| matches!(mnemonic, "DIV" | "IDIV"))
    }

    fn tests_equality(&self, inst: &InstData) -> bool {
        const EQUAL: i64 = 4;
        const NOT_EQUAL: i64 = 5;
        let has_condition =
            ["JCC", "SETCC", "CMOV"].iter().any(|start| inst.opcode.as_str().starts_with(start));
        let condition = inst.operands.iter().rev().find_map(|operand| operand.as_imm());
        has_condition && matches!(condition, Some(EQUAL | NOT_EQUAL))
    }

    fn stores_other_load(&self, inst: &InstData) -> bool {
        parts(inst.opcode.as_str()).is_some_and(|(mnemonic, ..)| mnemonic == "POP")
    }

    /// Legacy SSE wants it for all but its unaligned moves, and AVX for its aligned moves alone.
    fn needs_alignment(&self, inst: &InstData, bytes: u64) -> bool {
        let name = inst.opcode.as_str();
        let is_any = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        bytes >= 16
            && (is_any(&["VMOVAP", "VMOVDQA"]) || !is_any(&["V", "MOVU", "MOVDQU", "MASKPAIR"]))
    }

    fn reads_own_address(&self, inst: &InstData) -> bool {
        address::is_offset_from_itself(inst)
    }
}
