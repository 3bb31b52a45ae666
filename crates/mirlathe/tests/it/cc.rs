//! `mirlathe cc` against clang itself.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use mirlathe_driver::process::{Ending, Job};
use mirlathe_driver::{testing, tools};

use crate::project::{MAIN, Project, TWICE};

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
        let theirs = project.clang(args);
        for way in ["--passes=none", "--passes=none --no-plugin", "--audit"] {
            let ours = project.cc_job(&format!("{way} --no-remarks {args}")).run().unwrap();
            assert_eq!(ours.stderr_text(), theirs.stderr_text(), "{way} {args}");
            assert_eq!(
                (ours.ending, &ours.stdout),
                (theirs.ending, &theirs.stdout),
                "{way} {args}"
            );
        }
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

/// It has more live values than x86 has registers, throws, and leaves by `asm goto`.
const HARD: &str = r#"
    #define F __attribute__((noinline))
    struct Guard { int &count; F ~Guard() { ++count; } };
    F void fill(long *p, int n) { for (int i = 0; i < 24; i++) p[i] = i * n; if (n > 2) throw n; }
    F long shuffle(volatile long *p) {
    #define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17)
    #define LOAD(i) long v##i = p[i];
    #define STORE(i) p[17 - i] = v##i;
      EACH(LOAD) EACH(STORE) return p[0];
    }
    F int jumps(int x) { asm goto("test %0, %0; jz %l1" :: "r"(x) : "cc" : out); x *= 3; out: return x + 1; }
    int main() {
      long values[24], sum = 0; int count = 0;
      for (int n = 0; n < 5; n++)
        try { Guard guard{count}; fill(values, n); sum += shuffle(values) + jumps(n); } catch (int x) { sum += x; }
      return !(sum == 70 && count == 5);
    }"#;

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn passes_run_on_what_a_restart_would_lose() {
    let Some(project) = Project::new(&[("a.cpp", HARD)]) else { return };
    let passes =
        "--passes=phi-elim,rdf-opt,spill2reg<force> --require-passes --check --verify-each --stats";
    for flags in
        ["-g -fstack-protector-all -fcf-protection", "-fsanitize=undefined -fsanitize-trap=all"]
    {
        let job = project.cc_job(&format!("{passes} --driver-mode=g++ -O2 {flags} a.cpp"));
        let stats = job.check().unwrap().stderr_text().into_owned();
        assert!(stats.contains("phi-elim - PHIs eliminated"), "{stats}");
        assert!(stats.contains("spill2reg - slots removed"), "{stats}");
        assert_eq!(stats.matches("rdf-opt - functions changed").count(), 1, "{stats}");
        project.runs("a.out");
    }
}

#[test]
fn with_no_pass_the_object_is_clangs() {
    let plain = "extern __thread int t; void g(void *), h(long, long, long, long, long, long, long, long);\n\
                 static __attribute__((noinline)) int k(int x) { return x * t; }\n\
                 int f(int x, ...) { h(x, x, x, x, x, x, x, k(x)); g(__builtin_frame_address(0)); return x; }";
    let tagged = "void g(void *); int f(void) { int a[4], b[9]; g(a); g(b); return a[1]; }";
    let files = [("a.cpp", HARD), ("a.c", plain), ("tagged.c", tagged)];
    let Some(project) = Project::new(&files) else { return };
    for args in [
        "--target=x86_64-linux-gnu -O2 -g -fsanitize=address,undefined a.cpp",
        "--target=x86_64-linux-gnu -O2 -mretpoline -fbasic-block-sections=all -fsanitize=kcfi a.cpp",
        "--target=x86_64-pc-windows-msvc -O2 -mno-incremental-linker-compatible a.cpp",
        "--target=x86_64-linux-gnu -O2 -g -grecord-command-line -frecord-command-line a.c",
        "--target=i686-linux-gnu -O2 -fPIC -mllvm -enable-ipra a.c",
        "--target=aarch64-linux-android21 -O2 -fno-emulated-tls a.c",
        "--target=arm64-apple-macos12 -Oz -g a.c",
        "--target=aarch64-linux-gnu -O2 -fglobal-isel a.c",
        "--target=aarch64-linux-gnu -O2 -march=armv8.5-a+memtag -fsanitize=memtag-stack tagged.c",
        "--target=riscv64-linux-gnu -O2 -mcmodel=large -fno-pic a.c",
        "--target=hexagon-unknown-linux-musl -O2 -g a.c",
    ] {
        let direct = project.clang(&format!("{args} -c -o -"));
        assert!(direct.success(), "{args}");
        for mode in ["--passes=none", "--passes=none --round-trip", "--audit"] {
            let ours =
                project.cc_job(&format!("{mode} --require-passes {args} -c -o -")).check().unwrap();
            assert!(ours.stdout == direct.stdout, "{mode} {args}");
        }
    }
}

#[test]
fn a_limit_counts_through_a_file_and_leaves_the_rest_to_llvm() {
    let function =
        |name| format!("int {name}(int *p) {{ int s = 0; while (*p) s += *p++; return s; }}\n");
    let source = ["f", "g", "h"].map(function).concat() + "int main(void) { return 0; }";
    let Some(project) = Project::new(&[("a.c", &source)]) else { return };
    for (selection, changed) in [("--limit=2", 2), ("--function=g --function=elsewhere", 1)] {
        let args = format!(
            "--passes=phi-elim {selection} --summary={changed} -O1 -mllvm -verify-machineinstrs a.c"
        );
        project.cc_job(&args).check().unwrap();
        assert!(project.read(&changed.to_string()).contains(&format!(r#""changed":{changed},"#)));
    }
}

#[test]
fn compiles_that_start_at_once_build_the_plugin_once() {
    let Some(project) = Project::new(&[("a.c", TWICE)]) else { return };
    let Some(config) = testing::llvm("llvm-config") else { return };
    let (dir, cache) = (project.0.path(), project.0.path().join("cache"));
    // The compiler here only counts its runs, and copies the plug-in that the other tests use.
    let listed = project.cc("-v -c a.c");
    let built = listed.split(" -load ").nth(1).and_then(|rest| rest.split(' ').next()).unwrap();
    project.script(
        "clang++",
        &format!(
            "echo >> {0}/count; sleep 1; until [ $1 = -o ]; do shift; done; cp {built} $2",
            dir.display()
        ),
    );
    project.script("llvm-config", &format!("exec {} \"$@\"", config.display()));
    std::os::unix::fs::symlink(tools::llvm("clang").unwrap(), dir.join("clang")).unwrap();
    std::thread::scope(|scope| {
        for number in 0..40 {
            let job =
                project.cc_job(&format!("--passes=none --summary=summary -c a.c -o {number}.o"));
            let job = job
                .env(tools::BINDIR_VARIABLE, dir)
                .env("MIRLATHE_CACHE", &cache)
                .env("CXX", "false");
            scope.spawn(move || job.check().unwrap());
        }
    });
    assert_eq!(project.read("count"), "\n");
    assert_eq!(project.read("summary").matches(r#""plugin":true"#).count(), 40);
}
