//! The hand-over points, and what a restart of llc loses, on AArch64.

use mirlathe_ir::{InstData, IrItemKind, IrModule, ir_tokens};

use crate::restart::detect::{Subject, passes_scalable, those};
use crate::restart::loss::Loss;
use crate::restart::pipeline::Pipeline;
use crate::restart::rules::Rules;

pub(crate) const RULES: Rules = Rules {
    pipeline: Pipeline::COMMON,
    losses,
    keeps_frame_notes: false,
    repair_ir: Some(declare_sve_convention),
};

/// Unscaled offsets reach 255 bytes, and llc reckons with 128 bytes of spills.
const LOCALS_IN_REACH: u64 = 112;

/// Among so many instructions, the entries of a jump table surely fit in 16 bits.
const INSTRUCTIONS_IN_REACH: usize = 16_000;

fn losses(subject: &Subject) -> Vec<Loss> {
    let sve = subject.ir.as_ref().is_some_and(passes_scalable)
        && !subject.has_convention("aarch64_sve_vector_pcs");
    let switches_mode = subject.has_opcode(|opcode| {
        opcode.starts_with("MSRpstatesvcr")
            || opcode.ends_with("ZAUsePseudo")
            || matches!(opcode, "MSRpstatePseudo" | "RestoreZAPseudo")
    });
    let win64 = subject.subtarget.processor.is_windows() || subject.has_convention("win64cc");
    those([
        (subject.subtarget.has_feature("harden-sls-blr"), Loss::Thunks),
        (sve, Loss::SveConvention),
        (subject.has_local_block_over(LOCALS_IN_REACH), Loss::LocalBlock),
        (has_wide_jump_table(subject), Loss::JumpTableSize),
        (switches_mode, Loss::FrameState("a change of SME state")),
        (win64 && subject.is_variadic(), Loss::VariadicSaveArea),
    ])
}

/// llc records the entry size again when it compresses a table, which it does not do without
/// optimization, beside inline asm, or where entries of 16 bits might not reach.
fn has_wide_jump_table(subject: &Subject) -> bool {
    subject.has_opcode(|opcode| opcode == "JumpTableDest32")
        && (subject.has_attribute("optnone")
            || subject.insts().any(InstData::is_inline_asm)
            || subject.insts().filter(|inst| !inst.is_debug()).count() > INSTRUCTIONS_IN_REACH
            || subject.subtarget.has_feature("force-32bit-jump-tables"))
}

/// What may stand between `define` and the calling convention.
const BEFORE_CONVENTION: &str = "define private internal available_externally linkonce weak \
    linkonce_odr weak_odr external dso_local dso_preemptable default hidden protected dllexport";

/// Spells out the convention that instruction selection inferred from the signature.
fn declare_sve_convention(ir: &mut IrModule) {
    let text = ir.text();
    let (mut edited, mut copied) = (String::new(), 0);
    for item in ir.items().iter().filter(|item| item.kind == IrItemKind::Definition) {
        let name = mirlathe_ir::IrName(text[item.name.start + 1..item.name.end].into());
        if !ir.function(&name.decoded()).is_some_and(|function| passes_scalable(&function)) {
            continue;
        }
        let leads = |word| BEFORE_CONVENTION.split_whitespace().any(|known| known == word);
        let mut words = ir_tokens(&text[item.lines.start..item.name.start]);
        let Some((at, word)) = words.find(|&(_, word)| !leads(word)) else { continue };
        let replaced = match word {
            "fastcc" => word.len(),
            _ if word.ends_with("cc") || word.starts_with("aarch64_") => continue,
            _ => 0,
        };
        let at = item.lines.start + at;
        edited.extend([&text[copied..at], "aarch64_sve_vector_pcs "]);
        copied = at + replaced;
    }
    if copied > 0 {
        edited.push_str(&text[copied..]);
        ir.set_text(&edited);
    }
}
