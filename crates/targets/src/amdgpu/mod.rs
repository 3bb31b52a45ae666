//! AMDGPU's GCN and later.

pub(crate) mod restart;

use mirlathe_ir::{Function, InfoValue, InstData, IrFunction, Operand, Reg, RegOperand};

use crate::backend::{Backend, with_opposite};
use crate::processor::Processor;
use crate::reserved::Exceptions;
use crate::{PhysReg, Reserved, Subtarget, Table, Variant};

pub(crate) struct Amdgpu;

const VARIANTS: &[Variant] = &[
    Variant::plain("wave64", "amdgcn-amd-amdhsa", "gfx900").probed(""),
    Variant::plain("wave64-aligned", "amdgcn-amd-amdhsa", "gfx90a").probed(""),
    Variant::plain("wave32", "amdgcn-amd-amdhsa", "gfx1100").probed(""),
    Variant::plain("wave32-aligned", "amdgcn-amd-amdhsa", "gfx1250").probed(""),
];

const OPPOSITES: &[(&str, &str)] = &[
    ("S_CBRANCH_SCC0", "S_CBRANCH_SCC1"),
    ("S_CBRANCH_VCCZ", "S_CBRANCH_VCCNZ"),
    ("S_CBRANCH_EXECZ", "S_CBRANCH_EXECNZ"),
];

/// The registers of each kind below this number are within the budget of any function that does
/// not ask for a smaller one.
const LEAST_BUDGET: u32 = 64;

const BUDGET_ATTRIBUTES: [&str; 3] = ["amdgpu-num-sgpr", "amdgpu-num-vgpr", "amdgpu-waves-per-eu"];

/// The keys of `machineFunctionInfo` that name reserved registers.
const RESERVING_KEYS: [&str; 7] = [
    "scratchRSrcReg",
    "frameOffsetReg",
    "stackPtrOffsetReg",
    "wwmReservedRegs",
    "vgprForAGPRCopy",
    "sgprForEXECCopy",
    "longBranchReservedReg",
];

/// The number of lanes in a wave.
fn lanes(processor: &Processor) -> u32 {
    if processor.has("wavefrontsize32") { 32 } else { 64 }
}

/// The number of lanes in a wave of `subtarget`.
pub fn wave_size(subtarget: &Subtarget) -> u32 {
    lanes(&subtarget.processor)
}

/// Whether `operand` is the mask of active lanes, or a half of it.
pub fn names_exec(operand: &RegOperand) -> bool {
    operand
        .reg
        .as_phys()
        .is_some_and(|name| matches!(name.as_str(), "exec" | "exec_lo" | "exec_hi"))
}

/// The mark of edge code is an `implicit $exec` on the terminator that restores `$exec`. It says
/// nothing new, LLVM never writes it there, and llc keeps it.
pub fn marks_edge_code(inst: &InstData) -> bool {
    let last = inst.operands.last().and_then(Operand::as_reg);
    last.is_some_and(|last| last.is_implicit() && last.is_use() && names_exec(last))
        && matches!(inst.opcode.as_str(), "S_OR_B32_term" | "S_OR_B64_term")
        && inst.reg(0).is_some_and(names_exec)
}

/// The kind and number of the last numbered register in `name`, such as `sgpr4_sgpr5`.
fn last_numbered(name: &str) -> Option<(&str, u32)> {
    name.rsplit('_').find_map(|part| {
        let (kind, number) = part.split_once("gpr")?;
        Some((kind, number.parse().ok()?))
    })
}

impl Backend for Amdgpu {
    fn embedded(&self) -> &'static [u8] {
        include_bytes!("../../tables/amdgpu.table")
    }

    fn variants(&self) -> &'static [Variant<'static>] {
        VARIANTS
    }

    fn variant(&self, processor: &Processor) -> &'static str {
        let aligned = ["gfx90a-insts", "gfx1250-insts"].iter().any(|name| processor.has(name));
        match (lanes(processor) == 32, aligned) {
            (false, false) => "wave64",
            (false, true) => "wave64-aligned",
            (true, false) => "wave32",
            (true, true) => "wave32-aligned",
        }
    }

    fn default_cpu(&self, triple: &str) -> &'static str {
        if triple.contains("amdhsa") { "generic-hsa" } else { "generic" }
    }

    fn default_features(&self, processor: &Processor, written: &str) -> &'static str {
        let recent = processor.has("gfx10-insts");
        if written.contains("+wavefrontsize32") || recent && !written.contains("+wavefrontsize64") {
            "-wavefrontsize64,+wavefrontsize32"
        } else {
            "-wavefrontsize32,+wavefrontsize64"
        }
    }

    fn jump(&self) -> &'static str {
        "S_BRANCH"
    }

    fn inverted(&self, inst: &InstData) -> Option<InstData> {
        with_opposite(inst, OPPOSITES)
    }

    fn reserve(
        &self,
        table: Table,
        function: &Function,
        ir: Option<&IrFunction>,
        exceptions: &mut Exceptions,
    ) {
        exceptions.small_budget =
            ir.is_some_and(|ir| BUDGET_ATTRIBUTES.iter().any(|name| ir.has_attribute(name)));
        let info = &function.info().machine_function_info;
        let reserves =
            |path: &str| path.split('.').next().is_some_and(|key| RESERVING_KEYS.contains(&key));
        let names = info.iter().filter_map(|(path, value)| match value {
            InfoValue::Text(text) if reserves(path) => Some(text),
            _ => None,
        });
        let named = names.filter_map(|name| table.register(name.strip_prefix('$')?));
        exceptions.registers.extend(named.map(|reg| (reg, Reserved::Yes)));
        // The usual scratch descriptor, and the stack, frame and base pointers.
        let usual =
            ["sgpr0_sgpr1_sgpr2_sgpr3", "sgpr32", "sgpr33"].into_iter().filter(|_| info.is_empty());
        let usual = usual.chain(exceptions.unusual.then_some("sgpr34"));
        let usual: Vec<_> = usual.filter_map(|name| table.register(name)).collect();
        exceptions.registers.extend(usual.into_iter().map(|reg| (reg, Reserved::Depends)));
    }

    fn reserved(&self, table: Table, reg: PhysReg, exceptions: &Exceptions) -> Option<Reserved> {
        let name = table.register_name(reg);
        let (kind, number) = last_numbered(name)?;
        // The upper halves of scalar registers cannot be allocated, and the table says so.
        if kind != "v" && name.ends_with("_hi16") {
            return None;
        }
        let sure = kind != "a" && number < LEAST_BUDGET && !exceptions.small_budget;
        Some(if sure { Reserved::No } else { Reserved::Depends })
    }

    fn stands_for(&self, processor: &Processor, written: &str, listed: &str) -> bool {
        (written, listed) == ("vcc_lo", "vcc") && lanes(processor) == 32
    }

    fn marks_edge_code(&self, inst: &InstData) -> bool {
        marks_edge_code(inst)
    }

    fn has_repairs(&self) -> bool {
        true
    }

    /// In wave32 llc narrows an implicit `$vcc` to `$vcc_lo`, but its reader then misses the `$vcc`
    /// of those opcodes whose entries it checks.
    fn repair(&self, subtarget: &Subtarget, inst: &InstData) -> Option<InstData> {
        let (narrow, wide) = (Reg::phys("vcc_lo"), Reg::phys("vcc"));
        inst.regs().find(|(_, operand)| operand.is_implicit() && operand.reg == narrow)?;
        let opcode = subtarget.describe(inst)?;
        let vcc = opcode.table().register("vcc")?;
        let mut repaired = inst.clone();
        let in_uses = opcode.implicit_uses().any(|reg| reg == vcc);
        let in_defs = opcode.implicit_defs().any(|reg| reg == vcc);
        for (is_def, is_listed) in [(false, in_uses), (true, in_defs)] {
            let written = |reg| {
                inst.regs()
                    .find(|(_, op)| op.is_implicit() && op.is_def() == is_def && op.reg == reg)
            };
            if is_listed && written(wide).is_none() {
                repaired.operands[written(narrow)?.0].as_reg_mut()?.reg = wide;
            }
        }
        (repaired != *inst).then_some(repaired)
    }
}
