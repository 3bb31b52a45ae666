//! `mirlathe cc` without the plug-in, and the programs that a bare restart of llc miscompiles.

use std::fs;
use std::os::unix::fs::symlink;

use mirlathe_driver::process::Ending;
use mirlathe_driver::{testing, tools};

use crate::project::{ARM, Project, TWICE};

impl Project {
    /// Compiles with a stop and a restart, and returns the remarks.
    fn restart(&self, args: &str) -> String {
        self.cc(&format!("--no-plugin {args}"))
    }
}

#[test]
fn says_once_which_package_gives_the_plugin() {
    let Some(project) = Project::new(&[("a.c", TWICE)]) else { return };
    let dir = project.0.path();
    ["clang", "llc"]
        .iter()
        .for_each(|name| symlink(tools::llvm(name).unwrap(), dir.join(name)).unwrap());
    project.script("llvm-config", "[ $1 = --version ] && echo 22.1.0 || echo /no/headers");
    let job = project.cc_job("--passes=none --summary=summary -O2 -c a.c");
    let job = job.env(tools::BINDIR_VARIABLE, dir).env("MIRLATHE_CACHE", dir.join("cache"));
    assert!(job.check().unwrap().stderr_text().contains("apt-get install llvm-22-dev"));
    assert_eq!(job.check().unwrap().stderr_text(), "");
    assert_eq!(project.read("summary").matches(r#""direct":null"#).count(), 2);
    assert_eq!(project.read("summary").matches(r#""plugin":false"#).count(), 2);
}

#[test]
fn a_direct_compile_can_be_forbidden_and_is_counted() {
    let files = [("a.c", TWICE), ("b.c", "void f(void) { asm(\"nop\"); }"), ("b.o", "old")];
    let Some(project) = Project::new(&files) else { return };
    let job = project
        .cc_job("--passes=none --no-plugin --require-passes --summary=summary -O2 -c a.c b.c");
    for _ in 0..2 {
        let outcome = job.run().unwrap();
        assert_eq!(outcome.ending, Ending::Exited(1));
        assert!(outcome.stderr_text().starts_with("mirlathe: error: b.c: --require-passes"));
    }
    assert!(project.has("a.o") && !project.has("b.o"));
    let expected = "Files through the passes: 1 of 2.\nFunctions changed in those: 0 of 1.\n\
                    Files compiled directly:\n       1 `asm` is not known to survive a restart of llc\n";
    assert_eq!(project.cc_job("--summary=summary").check().unwrap().stdout_text(), expected);
    fs::write(project.0.path().join("summary"), project.read("summary") + "{}\n").unwrap();
    let broken = project.cc_job("--summary summary").run().unwrap();
    assert!(broken.ending == Ending::Exited(2) && broken.stderr_text().contains("summary:5: "));
}

#[test]
fn takes_standard_input() {
    let Some(project) = Project::new(&[]) else { return };
    let job = project.cc_job("--passes=none --no-plugin --require-passes -O1 -S -xc - -o -");
    assert!(job.stdin(TWICE).check().unwrap().stdout_text().contains("twice:"));
}

#[test]
fn carries_code_generation_options_over() {
    let source = "int zero; extern __thread int t; void g(int);\n\
                  __attribute__((constructor)) void first(void) { g(zero + t); }\n\
                  double f(double a, double b) { return a * b + a; }\n";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    for flags in [
        "--target=x86_64-linux-gnu -O0",
        "--target=x86_64-linux-gnu -Os -fPIC -g -ffunction-sections -fdata-sections -masm=intel",
        "--target=x86_64-linux-gnu -O3 -fno-pic -mcmodel=large -fno-use-init-array -march=znver4",
        "--target=x86_64-linux-gnu -O1 -fno-zero-initialized-in-bss -fcf-protection -fno-addrsig",
        "--target=x86_64-linux-gnu -O2 -ffast-math -march=haswell -fno-plt -fvisibility=hidden",
        "--target=x86_64-linux-gnu -O2 -g -gstrict-dwarf -falign-loops=32 -fstack-size-section",
        "--target=x86_64-linux-gnu -Oz -ffunction-sections -fno-unique-section-names -fcommon",
        "--target=x86_64-linux-gnu -O2 -mcmodel=medium -mlarge-data-threshold=1 -fno-verbose-asm",
        "--target=aarch64-linux-gnu -O2 -fPIC -mbranch-protection=standard -gdwarf-4",
        "--target=riscv64-linux-gnu -O2 -march=rv64gc_zba -mcmodel=medany -fno-pic",
        "--target=hexagon-unknown-linux-musl -O2 -mv67 -G0",
    ] {
        assert_eq!(project.restart(&format!("{flags} -S a.c")), "", "{flags}");
        let direct = project.clang(&format!("{flags} -S a.c -o -"));
        assert_eq!(project.read("a.s"), direct.stdout_text(), "{flags}");
    }
}

#[test]
fn a_function_keeps_its_own_features() {
    let source = "typedef int v __attribute__((vector_size(32)));\n\
                  __attribute__((target(\"avx2\"))) void f(v *p) { *p *= *p; }\n";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    assert_eq!(project.restart("--target=x86_64-linux-gnu -O2 -mno-avx -S a.c"), "");
    assert!(project.read("a.s").contains("ymm"));
}

#[test]
fn arguments_on_the_stack_stay_balanced() {
    let source = "#define F __attribute__((noinline)) long\n\
        F last(long a, long b, long c, long d, long e, long f, long g, long h) { return g - h; }\n\
        F relay(long x) { return last(x, x, x, x, x, x, 3 * x, x) + 1; }\n\
        int main(int n, char **v) { return relay(n) != 3; }\n";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    assert_eq!(project.restart("-O2 a.c"), "");
    project.runs("a.out");
}

#[test]
fn exceptions_are_caught() {
    let source = "int main() { try { throw 7; } catch (int x) { return x != 7; } return 1; }\n";
    let Some(project) = Project::new(&[("a.cpp", source)]) else { return };
    assert!(project.restart("--driver-mode=g++ -O2 a.cpp").contains("exception tables"));
    project.runs("a.out");
}

#[test]
fn sve_registers_are_preserved() {
    let source = "void g(void);\n\
        static __attribute__((noinline)) __SVInt8_t f(__SVInt8_t a) { g(); return a * a; }\n\
        __SVInt8_t h(__SVInt8_t a) { a = f(a + a); g(); return a; }\n";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    assert_eq!(project.restart(&format!("{ARM} -O2 -S a.c")), "");
    assert_eq!(project.read("a.s").matches("str\tz23,").count(), 2);
}

#[test]
fn stack_objects_share_no_base_register() {
    let source = "void g(char *);\n\
        int f(void) { volatile char a = 1, b = 2, c = 3; char z[9000]; g(z); return a + b + c; }\n";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    assert_eq!(project.restart(&format!("{ARM} -O2 --save-temps -c a.c")), "");
    assert!(project.read("a.before.mir").contains(", %stack.1, 0 :: (volatile store (s8)"));
}

#[test]
fn what_has_no_workaround_is_compiled_directly() {
    let x86 = "--target=x86_64-linux-gnu -O2";
    let hexagon = "--target=hexagon-unknown-linux-musl -O2";
    let gpu = "--target=amdgcn-amd-amdhsa -mcpu=gfx1100 -nogpulib -O2 -xcl";
    let cases: String = (0..20).map(|case| format!("case {case}: g({case}); ")).collect();
    let switch = format!("void g(int); void f(int x) {{ asm(\"nop\"); switch (x) {{ {cases} }} }}");
    for (flags, source, reason) in [
        (
            x86,
            "int f(void) { asm goto(\"jmp %l0\" :::: out); return 1; out: return 2; }",
            "asm goto",
        ),
        (x86, "long f(void) { return __builtin_ia32_readeflags_u64(); }", "flags.read"),
        (&format!("{x86} -fstack-protector-all"), TWICE, "stack protector"),
        (&format!("{x86} -fstack-usage"), TWICE, "-stack-usage-file"),
        (&format!("{x86} -mretpoline"), "void f(void (*g)(void)) { g(); }", "thunks"),
        (
            &format!("{x86} -fsanitize=address"),
            "int f(int *p) { return *p; }",
            "-fsanitize=address",
        ),
        (gpu, "kernel void k(global int *p) { *p = 1; }", "user SGPRs"),
        ("--target=x86_64-w64-mingw32 -O2", TWICE, "the target x86_64-w64-windows-gnu"),
        (&format!("{x86} -mllvm -enable-ipra"), TWICE, "-mllvm -enable-ipra"),
        (&format!("{x86} -femulated-tls"), TWICE, "-femulated-tls"),
        (x86, "void *f(void) { return __builtin_frame_address(0); }", "llvm.frameaddress"),
        (x86, "__attribute__((preserve_most)) void f(void) {}", "preserve_mostcc"),
        (x86, "__attribute__((no_caller_saved_registers)) void f(void) {}", "no_caller_saved"),
        (x86, "void f(void) { asm(\"nop\"); }", "`asm`"),
        ("--target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2", TWICE, "a call on a GPU"),
        (
            "--target=riscv64-linux-gnu -O2 -mcmodel=large -fno-pic",
            "int x; int f(void) { return x; }",
            "constant",
        ),
        (hexagon, "int f(int n, ...) { return n; }", "variadic"),
        (&format!("{ARM} -O2"), &switch, "jump table"),
    ] {
        let Some(project) = Project::new(&[("a.c", source)]) else { return };
        let remark = project.restart(&format!("{flags} -S a.c"));
        assert!(remark.contains("compiled directly") && remark.contains(reason), "{remark}");
        let direct = project.clang(&format!("{flags} -S a.c -o -"));
        assert_eq!(project.read("a.s"), direct.stdout_text());
    }
}

#[test]
fn opt_warns_of_what_a_restart_by_hand_would_lose() {
    let source = "long g(long, long, long, long, long, long, long, long);\n\
        long f(long x) { return g(x, x, x, x, x, x, 3 * x, x) + 1; }\n";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    let warnings = |flags: &str| {
        let stop = "--target=x86_64-linux-gnu -O2 -mllvm -stop-after=stack-slot-coloring";
        assert!(project.clang(&format!("{stop} {flags} -c a.c -o a.mir")).success());
        let opt = project.job(env!("CARGO_BIN_EXE_mirlathe"), "opt -p rdf-opt a.mir");
        opt.check().unwrap().stderr_text().into_owned()
    };
    assert!(warnings("").contains("in `f`, a restart of llc loses that it pushes call arguments"));
    assert_eq!(warnings("-mllvm -no-x86-call-frame-opt"), "");
}

#[test]
fn variables_that_share_a_stack_object_keep_their_locations() {
    let source = "void g(int *);\n\
        void f(int n) { if (n) { int one[9]; g(one); } else { int two[9]; g(two + 1); } }\n";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    let Some(dwarfdump) = testing::llvm("llvm-dwarfdump") else { return };
    assert_eq!(project.restart("--target=x86_64-linux-gnu -O2 -g --save-temps -c a.c"), "");
    assert!(!project.read("a.before.mir").contains("%stack.1"));
    let entries = project.job(dwarfdump, "--name=one --name=two a.o").check().unwrap();
    assert_eq!(entries.stdout_text().matches("DW_AT_location").count(), 2);
}
