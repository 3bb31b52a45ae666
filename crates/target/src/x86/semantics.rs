//! Constants, sums and addresses of x86.

use std::ops::Range;

use mirlathe_ir::{InstData, Reg};
use smallvec::smallvec;

use crate::{Address, Formula, Opcode, OperandType, Semantics};

pub(crate) struct Rules;

/// A name such as `ADD32ri_DB` as its mnemonic, its width and its form.
fn parts(name: &str) -> Option<(&str, u32, &str)> {
    let (mnemonic, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let (bits, form) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    Some((mnemonic, bits.parse().ok()?, form))
}

fn is_absent(inst: &InstData, index: usize) -> bool {
    inst.reg(index).is_some_and(|operand| operand.reg == Reg::None)
}

fn effective_address(inst: &InstData) -> Option<Formula> {
    let is_relative = inst.reg(1)?.reg.as_phys().is_some_and(|name| name == "rip" || name == "eip");
    let terms =
        [(1, 1), (3, inst.imm(2)?)].into_iter().filter(|&(index, _)| !is_absent(inst, index));
    (is_absent(inst, 5) && !is_relative).then_some(Formula::Sum(terms.collect(), inst.imm(4)?))
}

impl Semantics for Rules {
    fn formula(&self, inst: &InstData) -> Option<Formula> {
        let name = inst.opcode.as_str();
        match name.trim_start_matches('V').replace("Zrr", "rr").as_str() {
            "MOVDI2PDIrr" | "MOVPDI2DIrr" => return Some(Formula::LowBits(32)),
            "MOV64toPQIrr" | "MOVPQIto64rr" => return Some(Formula::LowBits(64)),
            _ => {}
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
            ("MOV", "mi") => constant(inst.imm(5)?),
            ("MOV", "mi32") => constant(i64::from(inst.imm(5)? as i32)),
            ("ADD", "rr") => Some(Formula::Sum(smallvec![(1, 1), (2, 1)], 0)),
            ("ADD", "ri" | "ri8" | "ri32") => first(1, inst.imm(2)?),
            ("SUB", "ri" | "ri8" | "ri32") => first(1, inst.imm(2)?.wrapping_neg()),
            ("INC", "r") => first(1, 1),
            ("DEC", "r") => first(1, -1),
            ("SHL", "ri") => first(1 << inst.imm(2).filter(|count| (0..8).contains(count))?, 0),
            ("LEA", "r" | "_32r") => effective_address(inst),
            _ => None,
        }
    }

    /// Legacy SSE keeps the upper half of a YMM register, and VEX and EVEX clear it.
    fn clears_above(&self, inst: &InstData, bits: u32) -> bool {
        bits == 32 || bits >= 128 && inst.opcode.as_str().starts_with('V')
    }

    fn clears_from(&self, inst: &InstData) -> Option<u32> {
        (inst.opcode == "VZEROUPPER").then_some(128)
    }

    fn folded_address(&self, inst: &InstData, opcode: Opcode) -> Option<Range<usize>> {
        let table = opcode.table();
        let is_segment = |index: &usize| {
            opcode
                .operand(*index)
                .and_then(|info| info.class)
                .is_some_and(|class| table.class_name(class) == "segment_reg")
        };
        let last = (4..opcode.operands().len()).find(is_segment)?;
        let has_scale =
            opcode.operand(last - 3)?.ty == OperandType::Memory && inst.imm(last - 3).is_some();
        has_scale.then(|| last - 4..last + 1)
    }

    fn address(&self, inst: &InstData, opcode: Opcode, _: u64) -> Option<Address> {
        let operands = self.folded_address(inst, opcode)?;
        let displacement = operands.start + 3;
        let offset = inst.imm(displacement);
        let operands = operands.filter(|&index| index != displacement || offset.is_none());
        // A bit test reaches beyond its address.
        let reaches = inst.opcode.as_str().starts_with("BT");
        (!reaches).then(|| Address { operands: operands.collect(), offset: offset.unwrap_or(0) })
    }

    fn spares_memory(&self, inst: &InstData) -> bool {
        parts(inst.opcode.as_str()).is_some_and(|(mnemonic, ..)| matches!(mnemonic, "DIV" | "IDIV"))
    }
}
