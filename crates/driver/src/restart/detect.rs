//! Recognizes the functions that a restart harms.

use mirlathe_ir::{
    BlockAttribute, Function, InstData, InstFlags, IrFunction, Module, Reg, StackKind, ir_tokens,
};
use mirlathe_target::{Arch, Subtarget};

use super::Loss;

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

/// The losses of `function`, which belongs to `module`.
pub fn losses(module: &Module, function: &Function, subtarget: &Subtarget) -> Vec<Loss> {
    let triple = subtarget.triple();
    let subject = Subject { function, ir: module.ir_function(function), triple };
    let mut found = subject.of_any_stage();
    // Once the frame is laid out, the notes for doing so no longer matter.
    // AMDGPU settles its saved registers early, and needs its notes to the very end.
    if !function.has_frame() || subtarget.arch() == Some(Arch::Amdgpu) {
        found.extend(subject.of_any_target());
        found.extend(needs_thunks(subtarget).then_some(Loss::Thunks));
        found.extend(match subtarget.arch() {
            Some(Arch::X86) => subject.of_x86(),
            Some(Arch::AArch64) => subject.of_aarch64(),
            Some(Arch::RiscV) => subject.of_riscv(),
            Some(Arch::Hexagon) => subject.of_hexagon(),
            Some(Arch::Amdgpu) => subject.of_amdgpu(subtarget),
            None => Vec::new(),
        });
    }
    found
}

fn needs_thunks(subtarget: &Subtarget) -> bool {
    let has = |feature| subtarget.has_feature(feature);
    let retpolines = has("retpoline-indirect-calls") || has("retpoline-indirect-branches");
    (retpolines && !has("retpoline-external-thunk")) || has("lvi-cfi") || has("harden-sls-blr")
}

/// Whether the function takes or returns a scalable vector or predicate.
pub(super) fn passes_scalable(ir: &IrFunction) -> bool {
    let parameters = ir_tokens(ir.parameters()).map(|(_, token)| token);
    let scalable = ["vscale", "\"aarch64.svcount\"", "\"riscv.vector.tuple\""];
    ir.prefix_words().chain(parameters).any(|word| scalable.contains(&word))
}

struct Subject<'a> {
    function: &'a Function,
    ir: Option<IrFunction<'a>>,
    triple: &'a str,
}

fn those<const N: usize>(candidates: [(bool, Loss); N]) -> Vec<Loss> {
    candidates.into_iter().filter_map(|(found, loss)| found.then_some(loss)).collect()
}

impl Subject<'_> {
    fn of_any_stage(&self) -> Vec<Loss> {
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

    fn of_any_target(&self) -> Vec<Loss> {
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

    fn of_x86(&self) -> Vec<Loss> {
        let pushes = |opcode: &str| opcode.starts_with("PUSH32") || opcode.starts_with("PUSH64");
        let in_calls = self.has_opcode(|opcode| opcode.starts_with("ADJCALLSTACKDOWN"));
        let rebases = self.has_opcode(|opcode| matches!(opcode, "PLEA32r" | "PLEA64r"));
        those([
            (in_calls && self.has_opcode(pushes), Loss::PushedArguments),
            (rebases, Loss::FrameState("inline asm that clobbers the base pointer")),
        ])
    }

    fn of_aarch64(&self) -> Vec<Loss> {
        let sve = self.ir.as_ref().is_some_and(|ir| {
            passes_scalable(ir) && !ir.prefix_words().any(|word| word == "aarch64_sve_vector_pcs")
        });
        let switches_mode = self.has_opcode(|opcode| {
            opcode.starts_with("MSRpstatesvcr")
                || opcode.ends_with("ZAUsePseudo")
                || matches!(opcode, "MSRpstatePseudo" | "RestoreZAPseudo")
        });
        let win64 = self.triple.contains("windows")
            || self.ir.as_ref().is_some_and(|ir| ir.prefix_words().any(|word| word == "win64cc"));
        those([
            (sve, Loss::SveConvention),
            // Unscaled offsets reach 255 bytes, and llc reckons with 128 bytes of spills.
            (self.has_local_block_over(112), Loss::LocalBlock),
            (self.has_wide_jump_table(), Loss::JumpTableSize),
            (switches_mode, Loss::FrameState("a change of SME state")),
            (win64 && self.is_variadic(), Loss::VariadicSaveArea),
        ])
    }

    /// llc records the entry size again when it compresses a table, which it does not do without
    /// optimization, beside inline asm, or where entries of 16 bits might not reach.
    fn has_wide_jump_table(&self) -> bool {
        const SURELY_IN_REACH: usize = 16_000;
        let features = self.ir.as_ref().and_then(|ir| ir.attribute("target-features"));
        self.has_opcode(|opcode| opcode == "JumpTableDest32")
            && (self.has_attribute("optnone")
                || self.insts().any(InstData::is_inline_asm)
                || self.insts().filter(|inst| !inst.is_debug()).count() > SURELY_IN_REACH
                || features.is_some_and(|features| features.contains("+force-32bit-jump-tables")))
    }

    fn of_riscv(&self) -> Vec<Loss> {
        let probes = self.has_attribute("probe-stack") && self.has_dynamic_alloca();
        those([
            (self.ir.as_ref().is_some_and(passes_scalable), Loss::VectorConvention),
            // Offsets reach 2,047 bytes, less what llc reckons for spills and saved registers.
            (self.has_local_block_over(1024), Loss::LocalBlock),
            (probes, Loss::FrameState("probing a dynamic alloca")),
        ])
    }

    fn of_hexagon(&self) -> Vec<Loss> {
        let link = Reg::phys("r31");
        let mut asm = self.insts().filter(|inst| inst.is_inline_asm());
        let clobbers_link = asm.any(|inst| inst.regs().any(|(_, op)| op.reg == link));
        let realigns = self.has_opcode(|opcode| opcode == "PS_aligna");
        let eh_return = self.has_opcode(|opcode| opcode == "EH_RETURN_JMPR");
        those([
            (self.triple.contains("musl") && self.is_variadic(), Loss::VariadicSaveArea),
            (realigns, Loss::FrameState("a dynamic alloca")),
            (clobbers_link, Loss::FrameState("inline asm that clobbers the link register")),
            (eh_return, Loss::FrameState("llvm.eh.return")),
        ])
    }

    fn of_amdgpu(&self, subtarget: &Subtarget) -> Vec<Loss> {
        let padded = subtarget.has_feature("user-sgpr-init16-bug")
            && self.ir.as_ref().is_some_and(|ir| ir.prefix_words().any(|it| it == "amdgpu_kernel"));
        those([(padded, Loss::UserSgprCount), (self.has_local_block_over(0), Loss::LocalBlock)])
    }

    fn has_local_block_over(&self, bytes: u64) -> bool {
        let size = self.frame("localFrameSize").and_then(|size| size.parse::<u64>().ok());
        size.is_some_and(|size| size > bytes)
            && self.function.header().get("stack").is_some_and(|stack| {
                stack.items().iter().filter(|row| row.get("local-offset").is_some()).count() > 1
            })
    }

    fn has_dynamic_alloca(&self) -> bool {
        let function = self.function;
        function.stack_objects().any(|object| function[object].kind == StackKind::VariableSized)
    }

    fn frame(&self, key: &str) -> Option<String> {
        self.function.header().scalar(&["frameInfo", key])
    }

    fn insts(&self) -> impl Iterator<Item = &InstData> {
        self.function.layout().all_insts().map(|inst| &self.function[inst])
    }

    fn has_opcode(&self, wanted: impl Fn(&str) -> bool) -> bool {
        self.insts().any(|inst| wanted(inst.opcode.as_str()))
    }

    fn has_attribute(&self, name: &str) -> bool {
        self.ir.as_ref().is_some_and(|ir| ir.has_attribute(name))
    }

    fn is_variadic(&self) -> bool {
        self.ir.as_ref().is_some_and(IrFunction::is_variadic)
    }
}
