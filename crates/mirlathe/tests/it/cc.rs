//! `mirlathe cc` against clang itself, and the programs that a bare restart of llc miscompiles.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use mirlathe_driver::process::{Ending, Job, Outcome};
use mirlathe_driver::{testing, tools};
use tempfile::TempDir;

const ARM: &str = "--target=aarch64-linux-gnu -march=armv9-a";
const MAIN: &str = "int twice(int); int main(void) { return twice(21) != 42; }\n";
const TWICE: &str = "int twice(int x) { return 2 * x; }\n";

/// A folder of sources.
struct Project(TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Option<Project> {
        testing::llvm("clang").and(testing::llvm("llc"))?;
        let dir = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(dir.path().join(name), text).unwrap());
        Some(Project(dir))
    }

    fn job(&self, program: impl AsRef<std::ffi::OsStr>, args: &str) -> Job {
        Job::new(program).args(args.split_whitespace()).current_dir(self.0.path())
    }

    fn cc_job(&self, args: &str) -> Job {
        self.job(env!("CARGO_BIN_EXE_mirlathe"), &format!("cc {args}"))
    }

    /// Compiles with a stop and a restart, and returns the remarks.
    fn cc(&self, args: &str) -> String {
        let outcome = self.cc_job(&format!("--passes=none {args}")).check().unwrap();
        outcome.stderr_text().into_owned()
    }

    fn clang(&self, args: &str) -> Outcome {
        self.job(tools::llvm("clang").unwrap(), args).run().unwrap()
    }

    fn runs(&self, program: &str) {
        self.job(self.0.path().join(program), "").check().unwrap();
    }

    fn read(&self, file: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.0.path().join(file)).unwrap()).into_owned()
    }

    fn has(&self, file: &str) -> bool {
        self.0.path().join(file).exists()
    }
}

#[test]
fn builds_several_sources_and_assembly_from_a_response_file() {
    let assembly = "#define N 1\n.data\n.long N\n.section .note.GNU-stack,\"\",%progbits\n";
    let args = "-O2 -g main.c 'two words.c' data.S -o program";
    let files = [("main.c", MAIN), ("two words.c", TWICE), ("data.S", assembly), ("args", args)];
    let Some(project) = Project::new(&files) else { return };
    assert_eq!(project.cc("@args --save-temps --summary=summary"), "");
    project.runs("program");
    assert_eq!(project.read("two words.before.mir"), project.read("two words.after.mir"));
    assert_eq!(project.read("summary").matches("\"direct\":null").count(), 2);
}

#[test]
fn a_killed_compile_leaves_no_temporary_folder() {
    let Some(project) = Project::new(&[]) else { return };
    let is_empty = || fs::read_dir(project.0.path()).unwrap().next().is_none();
    let mut command = Command::new(env!("CARGO_BIN_EXE_mirlathe"));
    command.args("cc --passes=none -x c -c - -o /dev/null".split(' '));
    // It waits for its source for ever.
    let mut child = command.env("TMPDIR", project.0.path()).stdin(Stdio::piped()).spawn().unwrap();
    let mut source = child.stdin.take().unwrap();
    // More than a pipe holds, so that this returns only once the compile has begun.
    source.write_all(&[b' '; 1 << 21]).unwrap();
    assert!(!is_empty());
    child.kill().unwrap();
    child.wait().unwrap();
    crate::reduce::wait_until(is_empty);
}

#[test]
fn prints_and_ends_as_clang_does() {
    let warns = "int f(void) { int unused; return 0; }\n";
    let frame = "void g(char *); void f(void) { char a[999]; g(a); }\n";
    let asm = "void f(void) { __asm__(\"no such instruction\"); }\n";
    let files = [("warns.c", warns), ("bad.c", "int f( {\n"), ("frame.c", frame), ("asm.c", asm)];
    let Some(project) = Project::new(&files) else { return };
    for args in [
        "-O2 -Wall -c warns.c",
        "-O2 -Wall -Werror -c warns.c",
        "-O2 -c warns.c -lunused",
        "-O2 -Wall bad.c warns.c",
        "-O2 -c frame.c -Wframe-larger-than=100",
        "-O2 -c asm.c",
        "-O2 -c warns.c -o no/such/folder.o",
        "-E warns.c",
        "-c missing.c",
        "--no-such-flag",
        "--version",
    ] {
        let ours = project.cc_job(&format!("--passes=none --no-remarks {args}")).run().unwrap();
        let theirs = project.clang(args);
        assert_eq!(ours.stderr_text(), theirs.stderr_text(), "{args}");
        assert_eq!((ours.ending, ours.stdout), (theirs.ending, theirs.stdout), "{args}");
    }
}

#[test]
fn a_failure_leaves_no_stale_output() {
    let files = [("main.c", MAIN), ("bad.c", "?"), ("bad.o", "old"), ("program", "old")];
    let Some(project) = Project::new(&files) else { return };
    let link = project.cc_job("--passes=none -O1 main.c -o program").run().unwrap();
    assert_eq!(link.ending, Ending::Exited(1));
    assert!(link.stderr_text().contains("linker command failed with exit code 1"));
    assert!(!project.cc_job("--passes=none -O1 -c bad.c main.c").run().unwrap().success());
    assert!(!project.has("program") && !project.has("bad.o") && project.has("main.o"));
}

#[test]
fn takes_standard_input_and_writes_side_files() {
    let Some(project) = Project::new(&[("a.c", "#include \"a.h\"\n"), ("a.h", TWICE)]) else {
        return;
    };
    let piped = project.cc_job("--passes=none -O1 -S -xc - -o -").stdin(TWICE).check().unwrap();
    assert!(piped.stdout_text().contains("twice:"));
    project.cc("-O1 -MD -MJ a.json -g -gsplit-dwarf -c a.c -o out.o");
    assert_eq!(project.read("out.d"), "out.o: a.c a.h\n");
    assert!(project.read("a.json").contains("\"output\": \"out.o\""));
    assert!(project.read("out.dwo").contains("twice"));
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
        "--target=x86_64-w64-mingw32 -O2 -ffast-math -march=haswell",
        "--target=aarch64-linux-gnu -O2 -fPIC -mbranch-protection=standard -gdwarf-4",
        "--target=riscv64-linux-gnu -O2 -march=rv64gc_zba -mcmodel=medany -fno-pic",
        "--target=hexagon-unknown-linux-musl -O2 -mv67 -G0",
    ] {
        assert_eq!(project.cc(&format!("{flags} -S a.c")), "", "{flags}");
        let direct = project.clang(&format!("{flags} -S a.c -o -"));
        assert_eq!(project.read("a.s"), direct.stdout_text(), "{flags}");
    }
}

#[test]
fn a_function_keeps_its_own_features() {
    let source = "typedef int v __attribute__((vector_size(32)));\n\
                  __attribute__((target(\"avx2\"))) void f(v *p) { *p *= *p; }\n";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    assert_eq!(project.cc("--target=x86_64-linux-gnu -O2 -mno-avx -S a.c"), "");
    assert!(project.read("a.s").contains("ymm"));
}

#[test]
fn skips_a_pass_for_another_target() {
    let Some(project) = Project::new(&[("a.c", TWICE)]) else { return };
    let job = project.cc_job("--passes=ptrue-coalesce --target=x86_64-linux-gnu -O2 -c a.c");
    assert!(job.check().unwrap().stderr_text().contains("remark: a.c: skipped ptrue-coalesce"));
    assert!(project.has("a.o"));
}

#[test]
fn says_what_to_install() {
    let job = Job::new(env!("CARGO_BIN_EXE_mirlathe")).args(["cc", "--passes=none", "a.c"]);
    let outcome = job.env("PATH", "").env(tools::BINDIR_VARIABLE, "").run().unwrap();
    assert_eq!(outcome.ending, Ending::Exited(2));
    assert!(outcome.stderr_text().contains("apt-get install clang-22"));
}

#[test]
fn arguments_on_the_stack_stay_balanced() {
    let source = "#define F __attribute__((noinline)) long\n\
        F last(long a, long b, long c, long d, long e, long f, long g, long h) { return g - h; }\n\
        F relay(long x) { return last(x, x, x, x, x, x, 3 * x, x) + 1; }\n\
        int main(int n, char **v) { return relay(n) != 3; }\n";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    assert_eq!(project.cc("-O2 a.c"), "");
    project.runs("a.out");
}

#[test]
fn exceptions_are_caught() {
    let source = "int main() { try { throw 7; } catch (int x) { return x != 7; } return 1; }\n";
    let Some(project) = Project::new(&[("a.cpp", source)]) else { return };
    assert!(project.cc("--driver-mode=g++ -O2 a.cpp").contains("exception tables"));
    project.runs("a.out");
}

#[test]
fn sve_registers_are_preserved() {
    let source = "void g(void);\n\
        static __attribute__((noinline)) __SVInt8_t f(__SVInt8_t a) { g(); return a * a; }\n\
        __SVInt8_t h(__SVInt8_t a) { a = f(a + a); g(); return a; }\n";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    assert_eq!(project.cc(&format!("{ARM} -O2 -S a.c")), "");
    assert_eq!(project.read("a.s").matches("str\tz23,").count(), 2);
}

#[test]
fn stack_objects_share_no_base_register() {
    let source = "void g(char *);\n\
        int f(void) { volatile char a = 1, b = 2, c = 3; char z[9000]; g(z); return a + b + c; }\n";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    assert_eq!(project.cc(&format!("{ARM} -O2 --save-temps -c a.c")), "");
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
        (&format!("{x86} -fsanitize=address"), "int f(int *p) { return *p; }", "nomerge"),
        (gpu, "kernel void k(global int *p) { *p = 1; }", "user SGPRs"),
        (hexagon, "int f(int n, ...) { return n; }", "variadic"),
        (&format!("{ARM} -O2"), &switch, "jump table"),
    ] {
        let Some(project) = Project::new(&[("a.c", source)]) else { return };
        let remark = project.cc(&format!("{flags} -S a.c"));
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
    assert_eq!(project.cc("--target=x86_64-linux-gnu -O2 -g --save-temps -c a.c"), "");
    assert!(!project.read("a.before.mir").contains("%stack.1"));
    let entries = project.job(dwarfdump, "--name=one --name=two a.o").check().unwrap();
    assert_eq!(entries.stdout_text().matches("DW_AT_location").count(), 2);
}

#[test]
fn lowers_the_control_flow_of_opencl_and_hip_kernels() {
    let body = "{ int t = __builtin_amdgcn_workitem_id_x(), a = o[t]; \
                if (a & 1) o[t + 64] = 1; else while (a > 3) o[a /= 3] = t; o[t] = a; }";
    let opencl = format!("kernel void k(global int *o) {body}");
    let hip = format!("__attribute__((global)) void k(int *o) {body}");
    let Some(project) = Project::new(&[("k.cl", &opencl), ("k.hip", &hip)]) else { return };
    let compile = |passes: &str, args: &str| {
        let args = format!("--passes={passes} --check=strict --save-temps -nogpulib -O2 -S {args}");
        project.cc_job(&args).check().unwrap().stderr_text().into_owned()
    };
    let all = "si-lower-control-flow,phi-elim,si-restore-normal-epilog";
    let opencl = "--target=amdgcn-amd-amdhsa -mcpu=gfx90a k.cl -o k.s";
    let hip = "--offload-device-only --offload-arch=gfx1101 -nogpuinc k.hip -o k.s";
    for (args, mir) in [(opencl, "k.after.mir"), (hip, "k-gfx1101.after.mir")] {
        assert_eq!(compile(all, args), "");
        assert!(project.read(mir).contains("S_CBRANCH_EXECZ"));
        assert!(project.read("k.s").contains("s_cbranch_execz"));
    }
    assert!(compile("phi-elim", opencl).contains(&format!("{all} must run together")));
}
