//! The words that a mutation may put in, beyond those that the file has.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use mirlathe_targets::{Opcode, OperandType, Properties, Table};

pub(super) const INSTRUCTION_FLAGS: &str = "frame-setup frame-destroy nnan ninf nsz arcp contract \
    afn reassoc nuw nsw exact nofpexcept nomerge unpredictable noconvergent nneg disjoint nusw \
    samesign inbounds";

pub(super) const REGISTER_FLAGS: &str =
    "killed dead undef early-clobber renamable internal implicit implicit-def def";

pub(super) const MEMORY_FLAGS: &str = "volatile non-temporal dereferenceable invariant";

pub(super) const ORDERINGS: &str = "unordered monotonic acquire release acq_rel seq_cst";

pub(super) const SCOPES: &str =
    r#"syncscope("singlethread") syncscope("wavefront") syncscope("agent")"#;

pub(super) const BLOCK_ATTRIBUTES: [&str; 6] = [
    "align 16",
    "align 64",
    "machine-block-address-taken",
    "landing-pad",
    "inlineasm-br-indirect-target",
    "call-frame-size 16",
];

pub(super) const FUNCTION_ATTRIBUTES: &str = r#"noredzone naked noreturn returns_twice minsize optsize
    strictfp sspreq uwtable nounwind noimplicitfloat nocf_check nonlazybind cold convergent
    speculative_load_hardening shadowcallstack alignstack=32 "frame-pointer"="all" "stackrealign"
    "no-realign-stack" "probe-stack"="inline-asm" "zero-call-used-regs"="all" "disable-tail-calls"="true"
    "denormal-fp-math"="preserve-sign" "no_caller_saved_registers" "patchable-function-entry"="2"
    "branch-target-enforcement" "sign-return-address"="all" "amdgpu-ieee"="false""#;

pub(super) const PARAMETER_ATTRIBUTES: &str =
    "noalias nonnull signext zeroext inreg readonly returned swiftself dereferenceable(64)";

/// What may stand behind `define`, `declare` or a global's `=`.
pub(super) const GLOBAL_WORDS: &str = "internal weak extern_weak dso_local hidden protected \
    thread_local thread_local(initialexec) fastcc coldcc preserve_mostcc preserve_allcc ghccc";

/// Words that can stand for each other.
pub(super) const FAMILIES: [&str; 19] = [
    INSTRUCTION_FLAGS,
    REGISTER_FLAGS,
    MEMORY_FLAGS,
    ORDERINGS,
    GLOBAL_WORDS,
    PARAMETER_ATTRIBUTES,
    "true false",
    "load store",
    "global constant",
    "eq ne ugt uge ult ule sgt sge slt sle",
    "oeq one ogt oge olt ole ord uno ueq une",
    "default spill-slot variable-sized scalable-vector sgpr-spill noalloc",
    "block-address label-difference32 label-difference64 inline custom32 gp-rel32-block-address",
    "stack got jump-table constant-pool unknown-address",
    "offset def_cfa def_cfa_offset adjust_cfa_offset def_cfa_register restore same_value undefined",
    "!tbaa !alias.scope !noalias !range",
    "x86-plt x86-gotpcrel x86-tpoff x86-gottpoff x86-gotoff",
    "aarch64-page aarch64-pageoff aarch64-nc aarch64-got aarch64-tls aarch64-hi12",
    "riscv-call riscv-lo riscv-hi riscv-pcrel-lo riscv-pcrel-hi riscv-tprel-lo riscv-tprel-hi",
];

/// A table's opcodes by the operands that they take, each list sorted by name.
type Lookalikes = HashMap<String, Vec<&'static str>>;

fn operands_of(opcode: Opcode) -> String {
    let operands = opcode.operands().map(|operand| match operand.ty {
        OperandType::Generic(index) => (None, operand.tied_to, Some(index)),
        _ => (operand.class, operand.tied_to, None),
    });
    let implicit = [Vec::from_iter(opcode.implicit_uses()), Vec::from_iter(opcode.implicit_defs())];
    let role =
        opcode.properties() & (Properties::TERMINATOR | Properties::CALL | Properties::GENERIC);
    format!("{} {:?} {implicit:?} {role:?}", opcode.def_count(), Vec::from_iter(operands))
}

/// The opcodes that take the operands of `opcode`, itself among them, sorted by name.
pub(super) fn lookalikes(table: Table, opcode: Opcode) -> Vec<&'static str> {
    static KNOWN: LazyLock<Mutex<HashMap<String, Arc<Lookalikes>>>> = LazyLock::new(Mutex::default);
    let group = || {
        let mut groups = Lookalikes::new();
        table.opcodes().for_each(|it| groups.entry(operands_of(it)).or_default().push(it.name()));
        groups.values_mut().for_each(|names| names.sort_unstable());
        Arc::new(groups)
    };
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let groups = known.entry(format!("{table:?}")).or_insert_with(group);
    groups.get(&operands_of(opcode)).cloned().unwrap_or_default()
}
