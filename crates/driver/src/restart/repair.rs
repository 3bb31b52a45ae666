//! The cures that are edits of the MIR.

use mirlathe_ir::{Function, IrItemKind, IrModule, Module, Reg, ir_tokens};

use super::detect::{passes_scalable, unreadable_vcc};
use crate::handover::Pipeline;

/// Mends the losses whose cure is [`Cure::Repair`](super::Cure::Repair), as far as it can.
pub fn repair(module: &mut Module, pipeline: Pipeline) {
    match (pipeline, &mut module.ir) {
        (Pipeline::AArch64, Some(ir)) => declare_sve_convention(ir),
        (Pipeline::Amdgpu, _) => module.functions.iter_mut().for_each(widen_vcc),
        _ => {}
    }
}

fn widen_vcc(function: &mut Function) {
    let insts = function.layout().all_insts();
    let found: Vec<_> =
        insts.filter_map(|inst| Some((inst, unreadable_vcc(&function[inst])?))).collect();
    for (inst, index) in found {
        if let Some(operand) = function[inst].operands[index].as_reg_mut() {
            operand.reg = Reg::phys("vcc");
        }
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
