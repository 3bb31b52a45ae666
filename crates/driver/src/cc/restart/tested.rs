//! What is known to survive a restart of llc. All else is compiled directly.
//!
//! The list of what a restart loses has no end, so these are lists of what it keeps. Before adding to
//! one, show that the code is clang's, in `crates/mirlathe/tests/it/restart.rs`, or that it runs as
//! clang's does, in `cargo xtask bench restart-runs`.

use mirlathe_ir::{Function, Module, ir_tokens};
use mirlathe_targets::Arch;

use crate::clang::{Command, llc_flags};

/// Words with spaces between. One that ends in `*` stands for all that begin so.
struct List(&'static str);

impl List {
    fn has(&self, word: &str) -> bool {
        let fits = |entry: &str| {
            entry.strip_suffix('*').map_or(entry == word, |start| word.starts_with(start))
        };
        self.0.split_whitespace().any(fits)
    }
}

/// Without their vendors.
const TRIPLES: List =
    List("x86_64-linux-gnu aarch64-linux-gnu riscv64-linux-gnu hexagon-linux-musl amdgcn-amdhsa");

/// The compiler's flags that have done their work when the IR is made, or that travel in it.
const FLAGS: List = List(
    "-cc1 -emit-obj -S -O* -D* -U* -W* -w -v -std=* -cl-std=* -pedantic* -pthread -cuid=* \
     -disable-free -clear-ast-before-backend -disable-llvm-verifier -disable-llvm-passes \
     -discard-value-names -sys-header-deps -MP -nostdsysteminc -nobuiltininc -pic-is-pie \
     -static-define --no-offloadlib -fcolor-diagnostics -fdiagnostics-* -fmessage-length=* \
     -fdebug-compilation-dir=* -fcoverage-compilation-dir=* -fmacro-prefix-map=* -fgnuc-version=* \
     -fskip-odr-check-in-gmf -fdeprecated-macro -fno-autolink -ffreestanding -fno-builtin* \
     -fcommon -fshort-enums -fno-signed-char -fwrapv* -relaxed-aliasing -fno-rtti -fexceptions \
     -fcxx-exceptions -fno-threadsafe-statics -mconstructor-aliases -fvisibility* \
     -fapply-global-visibility-to-externs -fhalf-no-semantic-interposition -fno-inline* \
     -finline-functions -funroll-loops -fno-unroll-loops -vectorize-loops -vectorize-slp \
     -fmath-errno -fno-rounding-math -ffp-contract=on -ffp-contract=off -menable-no-infs \
     -menable-no-nans -fapprox-func -funsafe-math-optimizations -fno-signed-zeros -mreassociate \
     -freciprocal-math -ffast-math -ffinite-math-only -complex-range=* -mframe-pointer=* \
     -funwind-tables=* -fdwarf2-cfi-asm -fcf-protection=* -fno-plt -msign-return-address* \
     -mbranch-target-enforce -mguarded-control-stack -mqdsp6-compat -inline-asm=* \
     -debug-info-kind=* -dwarf-version=* -gkey-instructions -ggnu-pubnames \
     -finclude-default-header -fdeclare-opencl-builtins -fcuda-is-device \
     -fcuda-allow-variadic-functions -fhip-new-launch-api",
);

/// The same for flags whose value is the next argument, with those that llc is told of.
const FLAGS_WITH_VALUES: List = List(
    "-o -x -triple -aux-triple -aux-target-cpu -target-cpu -tune-cpu -target-feature -target-abi \
     -main-file-name -resource-dir -dumpdir -ferror-limit -I -D -U -include -isystem -iquote \
     -idirafter -isysroot -internal-isystem -internal-externc-isystem -dependency-file -MT \
     -mrelocation-model -pic-level -stack-protector -stack-protector-buffer-size \
     -split-dwarf-file -split-dwarf-output -mlink-builtin-bitcode",
);

/// What may follow `-mllvm`: what clang's driver adds by itself.
const LLVM_FLAGS: List = List(
    "-x86-asm-syntax=* -hexagon-small-data-threshold=* -machine-sink-split=0 \
     -amdgpu-internalize-symbols",
);

/// The words of a function's IR, outside names, strings and numbers. Left out on purpose: inline asm,
/// exceptions, and all but the plain calling conventions.
const KEYWORDS: List = List(
    "define private internal linkonce_odr weak weak_odr dso_local hidden protected fastcc \
     amdgpu_kernel aarch64_sve_vector_pcs void half bfloat float double x86_fp80 fp128 ptr label \
     metadata vscale x addrspace true false null undef poison zeroinitializer splat \
     ret br indirectbr blockaddress switch unreachable call tail notail phi select freeze alloca load store getelementptr \
     fence cmpxchg atomicrmw add sub mul udiv sdiv urem srem shl lshr ashr and or xor fneg fadd fsub \
     fmul fdiv frem icmp fcmp trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint \
     inttoptr bitcast addrspacecast to extractelement insertelement shufflevector extractvalue \
     insertvalue eq ne ugt uge ult ule sgt sge slt sle oeq ogt oge olt ole one ord ueq une uno \
     nuw nsw nusw exact disjoint nneg samesign inbounds inrange fast nnan ninf nsz arcp contract afn \
     reassoc volatile atomic align unordered monotonic acquire release acq_rel seq_cst syncscope \
     xchg nand max min umax umin noundef signext zeroext nonnull noalias nofree readonly readnone \
     writeonly writable returned immarg byval sret byref dereferenceable dereferenceable_or_null \
     captures none address address_is_null provenance read_provenance range initializes \
     nofpclass nan inf dead_on_unwind dead_on_return alignstack DW_*",
);

const ATTRIBUTES: List = List(
    "unnamed_addr local_unnamed_addr align comdat section !kernel_arg_* alwaysinline \
     inlinehint noinline optnone optsize minsize cold hot convergent mustprogress \
     nobuiltin nocallback nofree norecurse noreturn nosync nounwind willreturn speculatable memory \
     uwtable allocsize allockind alloc-family vscale_range ssp sspstrong sspreq \
     stack-protector-buffer-size target-cpu target-features tune-cpu frame-pointer \
     min-legal-vector-width prefer-vector-width no-trapping-math no-builtin* no-infs-fp-math \
     no-nans-fp-math no-signed-zeros-fp-math denormal-fp-math* sign-return-address* \
     branch-target-enforcement guarded-control-stack uniform-work-group-size amdgpu-no-* \
     amdgpu-flat-work-group-size amdgpu-waves-per-eu amdgpu-agpr-alloc",
);

/// Without `llvm.`. They compute values or access memory, and leave no notes for the prologue.
const INTRINSICS: List = List(
    "memcpy.* memmove.* memset.* lifetime.* assume expect.* experimental.noalias.scope.decl trap \
     va_start.* va_end.* va_copy.* \
     prefetch.* abs.* smax.* smin.* umax.* umin.* scmp.* ucmp.* bswap.* bitreverse.* ctlz.* cttz.* \
     ctpop.* fshl.* fshr.* sadd.* uadd.* ssub.* usub.* smul.* umul.* fabs.* sqrt.* fma.* fmuladd.* \
     floor.* ceil.* trunc.* rint.* round.* copysign.* minnum.* maxnum.* is.fpclass.* sin.* cos.* \
     tan.* asin.* acos.* atan* exp.* exp2.* log* pow* ldexp.* frexp.* load.relative.* threadlocal.address.* \
     vector.* masked.* vscale.* stepvector.* get.active.lane.mask.* aarch64.sve.* aarch64.neon.* \
     x86.sse* x86.avx* amdgcn.workitem.* amdgcn.workgroup.* amdgcn.kernarg.segment.ptr \
     amdgcn.if.* amdgcn.else.* amdgcn.loop.* amdgcn.end.cf.*",
);

/// The target or the first flag of the compiler that no test covers.
pub(super) fn untested_in_command(compiler: &Command) -> Option<String> {
    let triple = compiler.text("-triple");
    let parts =
        triple.split('-').enumerate().filter(|&(index, _)| index != 1).map(|(_, part)| part);
    if !TRIPLES.has(&parts.collect::<Vec<_>>().join("-")) {
        return Some(format!("the target {triple}"));
    }
    let (_input, flags) = compiler.args.split_last()?;
    let mut words = flags.iter().map(|flag| flag.to_string_lossy());
    while let Some(word) = words.next() {
        let is_tested = match &*word {
            "-mllvm" => match words.next() {
                Some(flag) if !LLVM_FLAGS.has(&flag) => return Some(format!("-mllvm {flag}")),
                _ => true,
            },
            word if FLAGS_WITH_VALUES.has(word) => words.next().is_some(),
            word => FLAGS.has(word) || llc_flags::is_translated(word),
        };
        if !is_tested {
            return Some(word.into_owned());
        }
    }
    None
}

/// The first feature of `function` that no test covers.
pub(super) fn untested_in_function(
    module: &Module,
    function: &Function,
    arch: Arch,
) -> Option<String> {
    let Some(ir) = module.ir_function(function) else {
        return Some("a function without IR".to_owned());
    };
    let mut operands = function.layout().all_insts().flat_map(|inst| &function[inst].operands);
    // Its callers rely on which registers a callee uses, and that is worked out on the side.
    if arch == Arch::Amdgpu
        && (operands.any(|it| it.is_register_mask())
            || !ir.prefix_words().any(|it| it == "amdgpu_kernel"))
    {
        return Some("a call on a GPU".to_owned());
    }
    if function.constants().any(|constant| function[constant].is_target_specific) {
        return Some("a constant of the target's own".to_owned());
    }
    let mut attributes =
        ir.signature().attributes.list().iter().map(|(key, _)| key.trim_matches('"'));
    if let Some(name) = attributes.find(|name| !ATTRIBUTES.has(name)) {
        return Some(format!("the attribute `{name}`"));
    }
    let code = ir_tokens(ir.parameters()).chain(ir_tokens(ir.body().unwrap_or("")));
    let mut words = ir.prefix_words().chain(code.map(|(_, token)| token)).peekable();
    let mut seen = rustc_hash::FxHashSet::default();
    while let Some(word) = words.next() {
        let is_integer_type =
            word.strip_prefix('i').is_some_and(|bits| bits.parse::<u32>().is_ok());
        let is_tested = match word.strip_prefix("@llvm.") {
            // A label.
            _ if words.peek() == Some(&":") || !seen.insert(word) => true,
            Some(intrinsic) => INTRINSICS.has(intrinsic),
            None => !word.starts_with(char::is_alphabetic) || is_integer_type || KEYWORDS.has(word),
        };
        if !is_tested {
            return Some(format!("`{word}`"));
        }
    }
    None
}
