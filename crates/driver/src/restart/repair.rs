//! The cures that are edits of the MIR.

use mirlathe_ir::{IrItemKind, IrModule, Module, ir_tokens};
use mirlathe_target::{Arch, Target};

use super::detect::passes_scalable;

/// Mends what llc cannot read back, and the losses whose cure is
/// [`Cure::Repair`](super::Cure::Repair) as far as it can.
pub fn repair(module: &mut Module, target: &Target) {
    target.repair(module);
    if let (Some(Arch::AArch64), Some(ir)) = (target.arch(), &mut module.ir) {
        declare_sve_convention(ir);
    }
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
