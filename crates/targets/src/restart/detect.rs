//! Recognizes the functions that a restart harms.

use mirlathe_ir::{BlockAttribute, Function, InstData, InstFlags, IrFunction, ir_tokens};

use super::loss::Loss;
use crate::Subtarget;

/// Words of a function's IR that make instruction selection leave notes for frame lowering.
const FRAME_WORDS: &[&str] = &[
    "tailcc",
    "swifttailcc",
    "swiftasync",
    "ghccc",
    "cxx_fast_tlscc",
    "preserve_nonecc",
    "x86_intrcc",
    "x86_regcallcc",
    "preallocated",
    "inalloca",
    "@llvm.localescape",
    "@llvm.eh.sjlj.setjmp",
    "@llvm.x86.flags.read.u32",
    "@llvm.x86.flags.read.u64",
    "@llvm.x86.flags.write.u32",
    "@llvm.x86.flags.write.u64",
];

/// Function attributes of the same kind.
const FRAME_ATTRIBUTES: &[&str] = &[
    "split-stack",
    "sanitize_memtag",
    "aarch64_new_za",
    "aarch64_new_zt0",
    "aarch64_pstate_sm_body",
];

/// Whether the function takes or returns a scalable vector or predicate.
pub(crate) fn passes_scalable(ir: &IrFunction) -> bool {
    let parameters = ir_tokens(ir.parameters()).map(|(_, token)| token);
    let scalable = ["vscale", "\"aarch64.svcount\"", "\"riscv.vector.tuple\""];
    ir.prefix_words().chain(parameters).any(|word| scalable.contains(&word))
}

/// A function under examination. Each target's folder has the questions that are its own.
pub(crate) struct Subject<'a> {
    pub(crate) function: &'a Function,
    pub(crate) ir: Option<IrFunction<'a>>,
    pub(crate) subtarget: &'a Subtarget,
}

/// The losses whose condition holds.
pub(crate) fn those<const N: usize>(candidates: [(bool, Loss); N]) -> Vec<Loss> {
    candidates.into_iter().filter_map(|(found, loss)| found.then_some(loss)).collect()
}

impl Subject<'_> {
    pub(super) fn of_any_stage(&self) -> Vec<Loss> {
        let function = self.function;
        let unwinds = function.layout().blocks().any(|block| {
            let block = &function[block];
            block.is_landing_pad() || block.attributes.contains(&BlockAttribute::FuncletEntry)
        });
        those([
            (unwinds, Loss::ExceptionTables),
            (self.has_opcode(|opcode| opcode == "INLINEASM_BR"), Loss::AsmGoto),
            (self.insts().any(|inst| inst.flags.contains(InstFlags::NO_MERGE)), Loss::NoMerge),
        ])
    }

    pub(super) fn of_any_target(&self) -> Vec<Loss> {
        let word = self.ir.as_ref().and_then(|ir| {
            let text = ir_tokens(ir.parameters()).chain(ir_tokens(ir.body().unwrap_or("")));
            let mut words = ir.prefix_words().chain(text.map(|(_, token)| token));
            words.find_map(|word| FRAME_WORDS.iter().find(|&&known| known == word))
        });
        let cause = word.or_else(|| FRAME_ATTRIBUTES.iter().find(|name| self.has_attribute(name)));
        let protected = self.frame("stackProtector").is_some_and(|object| !object.is_empty());
        let mut found = those([(protected, Loss::ProtectorLayout)]);
        found.extend(cause.map(|cause| Loss::FrameState(cause.trim_start_matches('@'))));
        found
    }

    pub(crate) fn has_local_block_over(&self, bytes: u64) -> bool {
        let size = self.frame("localFrameSize").and_then(|size| size.parse::<u64>().ok());
        size.is_some_and(|size| size > bytes)
            && self.function.header().get("stack").is_some_and(|stack| {
                stack.items().iter().filter(|row| row.get("local-offset").is_some()).count() > 1
            })
    }

    pub(crate) fn has_convention(&self, name: &str) -> bool {
        self.ir.as_ref().is_some_and(|ir| ir.prefix_words().any(|word| word == name))
    }

    fn frame(&self, key: &str) -> Option<String> {
        self.function.header().scalar(&["frameInfo", key])
    }

    pub(crate) fn insts(&self) -> impl Iterator<Item = &InstData> {
        self.function.layout().all_insts().map(|inst| &self.function[inst])
    }

    pub(crate) fn has_opcode(&self, wanted: impl Fn(&str) -> bool) -> bool {
        self.insts().any(|inst| wanted(inst.opcode.as_str()))
    }

    pub(crate) fn has_attribute(&self, name: &str) -> bool {
        self.ir.as_ref().is_some_and(|ir| ir.has_attribute(name))
    }

    pub(crate) fn is_variadic(&self) -> bool {
        self.ir.as_ref().is_some_and(IrFunction::is_variadic)
    }
}
