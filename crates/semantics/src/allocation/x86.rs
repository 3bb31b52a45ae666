//! x86-64. The x87's stack, MMX and tiles are in no bank.

use mirlathe_ir::{
    Function, FunctionInfo, InstData, InstFlags, IrFunction, Operand, Reg, RegFlags,
};
use mirlathe_targets::Subtarget;

use super::{Allocation, Bank, Spill, bank, exchange};
use crate::machine::Machine;
use crate::meaning::Meaning;
use crate::x86::start_of;

pub(super) struct X86;

static BANKS: [Bank; 3] = [
    // The class ends with the instruction pointer.
    Bank { size: 32, ..bank!("GPR", "gr64", &["gr32", "gr64"]) },
    bank!("XMM", "vr512", &["fr32x", "fr64x", "vr128x", "vr256x", "vr512"]),
    bank!("mask", "vk64", &["vk16", "vk64"]),
];

/// The width of the sums that an `LEA` can make instead.
fn sum_bits(data: &InstData) -> Option<u32> {
    match data.opcode.as_str() {
        "ADD32rr" | "ADD32rr_DB" | "ADD32ri" | "ADD32ri_DB" | "INC32r" | "DEC32r" | "SHL32ri" => {
            Some(32)
        }
        "ADD64rr" | "ADD64rr_DB" | "ADD64ri32" | "ADD64ri32_DB" | "INC64r" | "DEC64r"
        | "SHL64ri" => Some(64),
        _ => None,
    }
}

impl Allocation for X86 {
    fn banks(&self) -> &'static [Bank] {
        &BANKS
    }

    fn objection(
        &self,
        on: &Subtarget,
        _: &Function,
        _: Option<&IrFunction>,
    ) -> Option<&'static str> {
        (on.pointer_bits() != Some(64)).then_some("x86 with 32-bit pointers is not supported")
    }

    fn leaves_free(
        &self,
        machine: &Machine,
        function: &Function,
        ir: Option<&IrFunction>,
        name: &str,
    ) -> bool {
        machine.spares_frame_pointer(function, ir, name, "rbp")
    }

    fn spill(&self, on: &Subtarget, _: &FunctionInfo, spill: Spill) -> InstData {
        let (is_evex, is_narrow_evex) = (on.has_feature("avx512f"), on.has_feature("avx512vl"));
        let vex = if on.has_feature("avx") { "V" } else { "" };
        let scalar = if spill.is_store { "" } else { "_alt" };
        let (prefix, stem, suffix) = match spill.shape {
            "gr32" => ("", "MOV32", ""),
            "gr64" => ("", "MOV64", ""),
            "fr32x" => (vex, if is_evex { "MOVSSZ" } else { "MOVSS" }, scalar),
            "fr64x" => (vex, if is_evex { "MOVSDZ" } else { "MOVSD" }, scalar),
            "vr128x" if is_evex => (vex, "MOVUPSZ128", if is_narrow_evex { "" } else { "_NOVLX" }),
            "vr256x" if is_evex => (vex, "MOVUPSZ256", if is_narrow_evex { "" } else { "_NOVLX" }),
            "vr128x" => (vex, "MOVUPS", ""),
            "vr256x" => (vex, "MOVUPSY", ""),
            "vr512" => (vex, "MOVUPSZ", ""),
            "vk16" => ("", "KMOVW", ""),
            _ => ("", "KMOVQ", ""),
        };
        let (register, address) =
            (if stem.starts_with('K') { 'k' } else { 'r' }, start_of(spill.address()));
        match spill.is_store {
            true => InstData::new(
                &*format!("{prefix}{stem}m{register}{suffix}"),
                address.into_iter().chain([spill.register()]),
            ),
            false => InstData::new(
                &*format!("{prefix}{stem}{register}m{suffix}"),
                [spill.register()].into_iter().chain(address),
            ),
        }
    }

    fn swap(&self, on: &Subtarget, bank: &Bank, cells: [Reg; 2]) -> Option<InstData> {
        exchange(on, "XCHG64rr", cells, cells).filter(|_| bank.class == "gr64")
    }

    fn keeping_flags(&self, data: &InstData) -> Option<InstData> {
        let result = data.operands.first().filter(|_| data.opcode == "MOV32r0")?;
        Some(InstData::new("MOV32ri", [result.clone(), Operand::imm(0)]))
    }

    fn can_untie(&self, _: &Subtarget, data: &InstData) -> bool {
        let mut flags = data.regs().filter(|(_, it)| it.is_implicit());
        let has_plain_addend = match data.opcode.as_str() {
            "SHL32ri" | "SHL64ri" => matches!(data.imm(2), Some(1..=3)),
            _ => data.operands.get(2).is_some_and(|it| {
                it.as_imm().is_some()
                    || it.as_vreg().is_some()
                    || it.as_reg().is_some_and(|it| it.is_implicit())
            }),
        };
        sum_bits(data).is_some()
            && has_plain_addend
            && flags.all(|(_, it)| it.flags.contains(RegFlags::DEAD))
    }

    fn untied(&self, machine: &Machine, function: &Function, data: &InstData) -> Option<InstData> {
        let (table, bits) = (machine.table, sum_bits(data)?);
        let Meaning::Sum(terms, constant) = machine.decode(function, data)?.meaning else {
            return None;
        };
        let wide = |index: usize| {
            let mut operand = *data.reg(index)?;
            let (reg, class) = (machine.subtarget.physical(operand.reg)?, table.class("gr64")?);
            let whole = table.super_registers(reg).find(|&it| table.class_contains(class, it));
            (operand.reg, operand.tied_def) =
                (Reg::phys(table.register_name(whole.unwrap_or(reg))), None);
            Some(Operand::from(operand))
        };
        let none = || Operand::using(Reg::None);
        let (base, scale, index) = match terms[..] {
            [(base, 1)] => (wide(base)?, 1, none()),
            [(index, scale)] => (none(), scale, wide(index)?),
            [(base, 1), (index, 1)] => (wide(base)?, 1, wide(index)?),
            _ => return None,
        };
        let mut sum = data.with_opcode(if bits == 32 { "LEA64_32r" } else { "LEA64r" });
        sum.operands = vec![
            data.operands.first()?.clone(),
            base,
            Operand::imm(scale),
            index,
            Operand::imm(constant),
            none(),
        ];
        sum.flags = InstFlags::empty();
        Some(sum)
    }
}
