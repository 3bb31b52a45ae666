//! `ssa-regalloc` on random control flow, which the checker judges, and inside clang.

use std::fmt::Write;

use fastrand::Rng;
use mirlathe_driver::process::Job;
use mirlathe_driver::testing;

use crate::project::Project;

const VARIABLES: usize = 9;

/// Each block has a PHI for each variable, and goes to any two blocks: cycles have several entries.
fn random_function(rng: &mut Rng, name: usize) -> String {
    let count = rng.usize(2..7);
    let targets = Vec::from_iter((0..count).map(|block| [block + 1, rng.usize(1..=count)]));
    let (mut bodies, mut ends, mut fresh) = (Vec::new(), Vec::<Vec<String>>::new(), 0..);
    for block in 0..=count {
        let (mut code, mut names) =
            (String::new(), Vec::from_iter((0..VARIABLES).map(|nth| format!("%b{block}v{nth}"))));
        let mut line = |text: String| writeln!(code, "    {text}").unwrap();
        for (nth, name) in names.iter().enumerate().filter(|_| block == 0) {
            line(format!(
                "{name}:gr64 = MOV64rm %base, 1, $noreg, {}, $noreg :: (volatile load (s64))",
                8 * nth
            ));
        }
        for _ in 0..rng.usize(..8) {
            let ([a, b], new) = (
                [(); 2].map(|()| names[rng.usize(..VARIABLES)].clone()),
                format!("%t{}", fresh.next().unwrap()),
            );
            match rng.u32(..7) {
                0 => line(format!("{new}:gr64 = COPY {a}")),
                1 => line(format!("{new}:gr64 = MOV64ri32 {}", rng.u8(..))),
                2 => line(format!("{new}:gr64 = ADD64rr {a}, {b}, implicit-def dead $eflags")),
                3 => line(format!("{new}:gr64 = SUB64rr {a}, {b}, implicit-def dead $eflags")),
                4 => line(format!("{new}:gr64 = XOR64rr {a}, %base, implicit-def dead $eflags")),
                5 => line(format!(
                    "$rax = COPY {a}\n    MUL64r {b}, implicit-def $rax, implicit-def $rdx, implicit-def dead $eflags, implicit $rax\n    {new}:gr64 = COPY $rdx"
                )),
                _ => line(format!(
                    "$rdi = COPY {a}\n    $rsi = COPY {b}\n    CALL64pcrel32 &g, csr_64, implicit $rsp, implicit $ssp, implicit $rdi, implicit $rsi, implicit-def $rax\n    {new}:gr64 = COPY $rax"
                )),
            }
            names[rng.usize(..VARIABLES)] = new;
        }
        if let Some([next, other]) = targets.get(block) {
            line(format!("CMP64rr {}, {}, implicit-def $eflags", names[0], names[1]));
            line(format!("JCC_1 %bb.{other}, 4, implicit $eflags\n    JMP_1 %bb.{next}"));
        } else {
            names.iter().for_each(|name| {
                line(format!(
                    "MOV64mr %base, 1, $noreg, 0, $noreg, {name} :: (volatile store (s64))"
                ))
            });
            line("RET 0".to_owned());
        }
        names.swap(rng.usize(..VARIABLES), rng.usize(..VARIABLES));
        bodies.push(code);
        ends.push(names);
    }
    let mut text = format!(
        "---\nname: f{name}\ntracksRegLiveness: true\nframeInfo: {{ hasCalls: true }}\nbody: |\n"
    );
    for (block, body) in bodies.iter().enumerate() {
        writeln!(text, "  bb.{block}:").unwrap();
        text += if block == 0 { "    liveins: $rdi\n    %base:gr64 = COPY $rdi\n" } else { "" };
        for nth in (0..VARIABLES).filter(|_| block > 0) {
            let inputs = (0..count)
                .filter(|&from| targets[from].contains(&block))
                .map(|from| format!("{}, %bb.{from}", ends[from][nth]));
            writeln!(text, "    %b{block}v{nth}:gr64 = PHI {}", Vec::from_iter(inputs).join(", "))
                .unwrap();
        }
        text += body;
    }
    text
}

#[test]
fn random_functions_are_proved_on_every_path_of_the_allocator() {
    let mut rng = Rng::with_seed(1);
    let (text, llc) = (
        String::from_iter((0..40).map(|nth| random_function(&mut rng, nth))),
        testing::llvm("llc"),
    );
    for (options, shown) in [
        ("", "swaps"),
        ("registers=5", "reloads folded"),
        ("registers=4;borrow;split", "edges split"),
        ("registers=6;unplanned;spill-late;pack", "stores"),
    ] {
        let job = Job::new(env!("CARGO_BIN_EXE_mirlathe")).args([
            "opt",
            "-",
            "-mtriple=x86_64",
            "--check=strict",
            "--verify-each",
            "--stats",
        ]);
        let outcome = job.arg(format!("-pssa-regalloc<{options}>")).stdin(&*text).check().unwrap();
        let stats = outcome.stderr_text();
        assert!(
            stats.contains("40 ssa-regalloc - functions changed") && stats.contains(shown),
            "{stats}"
        );
        if let Some(llc) = &llc {
            Job::new(llc)
                .args(["-x=mir", "-mtriple=x86_64", "-run-pass=none", "-o=/dev/null"])
                .stdin(outcome.stdout.clone())
                .check()
                .unwrap();
        }
    }
}

#[test]
fn llvm_allocates_what_the_pass_refuses() {
    let source = "__attribute__((noinline)) int half(long double x) { return x / 2; }\n\
                  volatile int n = 84;\nint main(void) { return half(n) - 42; }\n\
                  int plain(int a, int b) { return a * b; }\n";
    let Some(project) = Project::new(&[("main.c", source)]) else { return };
    let said =
        project.cc_job("--passes=ssa-regalloc --stats -O2 -g main.c -o program").check().unwrap();
    let said = said.stderr_text();
    assert!(
        said.contains("leaves `half` to LLVM")
            && said.contains("1 ssa-regalloc - functions changed, of 3"),
        "{said}"
    );
    Job::new(project.0.path().join("program")).check().unwrap();
}

#[test]
fn no_register_is_trusted_behind_a_builtin_setjmp() {
    let source = "void *buffer[5]; volatile long n = 7;\n\
                  __attribute__((noinline)) void jump(void) { __builtin_longjmp(buffer, 1); }\n\
                  int main(void) { long a = n, b = n * 3; if (__builtin_setjmp(buffer)) return a + b != 28; jump(); }\n";
    let Some(project) = Project::new(&[("main.c", source)]) else { return };
    let job =
        project.cc_job("--passes=ssa-regalloc --stats --target=x86_64-linux-gnu -O2 -c main.c");
    let said = job.check().unwrap().stderr_text().into_owned();
    assert!(said.contains("leaves `main` to LLVM"), "{said}");
}
