//! When `spill2reg` expects a gain: each threshold from both sides, and the table of CPUs.

use mirlathe_driver::process::{Ending, Job, Outcome};
use mirlathe_driver::testing;

fn mirlathe() -> Job {
    Job::new(env!("CARGO_BIN_EXE_mirlathe"))
}

/// A function of one letter for each instruction: `S` is the spill and `R` its reload, `m` another
/// memory access, `a` arithmetic, `v` an access with a vector register, `o` one to a 16-byte stack
/// object, `d` a debug value, and `|` starts a block.
fn function(shape: &str, attributes: &str) -> String {
    let lines = shape.chars().enumerate().map(|(at, letter)| match letter {
        'S' => "  MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rdi :: (store (s64))".to_owned(),
        'R' => "  $rax = MOV64rm %stack.0, 1, $noreg, 0, $noreg :: (load (s64))".to_owned(),
        'm' => "  $rcx = MOV64rm $rdi, 1, $noreg, 0, $noreg :: (load (s64))".to_owned(),
        'v' => "  $xmm9 = MOVUPSrm $rdi, 1, $noreg, 0, $noreg :: (load (s128))".to_owned(),
        'o' => "  $rcx = MOV64rm %stack.1, 1, $noreg, 0, $noreg :: (load (s64))".to_owned(),
        'a' => "  $rcx = MOV64ri 1".to_owned(),
        'd' => "  DBG_PHI $rdi, 1".to_owned(),
        _ => format!("bb.{}:", at + 1),
    });
    format!(
        "--- |\n  target triple = \"x86_64-linux-gnu\"\n  define void @f() {attributes} {{ ret void }}\n\
         ...\n---\nname: f\nstack:\n  - {{ id: 0, type: spill-slot, size: 8 }}\n  - {{ id: 1, size: 16 }}\n\
         body: |\n  bb.0:\n  {}\n",
        lines.collect::<Vec<_>>().join("\n  ")
    )
}

fn opt(args: &str, input: String) -> Outcome {
    mirlathe().args(["opt", "-", "-p"]).args(args.split(' ')).stdin(input).run().unwrap()
}

fn converts(args: &str, shape: &str, attributes: &str) -> bool {
    let outcome = opt(args, function(shape, attributes));
    assert!(outcome.success(), "{}", outcome.stderr_text());
    outcome.stdout_text().contains("MOVPQIto64")
}

#[test]
fn each_threshold_holds_from_both_sides() {
    for (options, gains, does_not) in [
        // The window reaches three instructions back and four ahead, in its block.
        ("", "mmmSmmmmRmmmm", "mmSmmmmRmmmm"),
        ("", "mmmSmmmmRmmmm", "mmmSmmmmRmmm"),
        ("", "mmmSmmmm|mmmRmmmm", "mmmSmmmm|mmRmmmm"),
        ("", "vmmmSmmmmRmmmmv", "vmmSmmmmRmmmm"),
        ("", "mmmSmmmmvmmmRmmmm", "mmmSmmmmRmmmv"),
        ("", "mmmSmmmmRmmmmo", "mmmSmmmmRmmmo"),
        ("", "mdmdmdSddmmmmRmmmdm", "mddSmmmmRmmmm"),
        // Seven of eight are 87 per cent, and six 75.
        ("", "ammSmmmmRmmma", "aamSmmmmRmmmm"),
        ("<mem-instrs=87>", "ammSmmmmRmmmm", "aamSmmmmRmmmm"),
        ("<mem-instrs=88>", "mmmSmmmmRmmmm", "ammSmmmmRmmmm"),
        ("<mem-instrs=75>", "aamSmmmmRmmmm", "aaaSmmmmRmmmm"),
        ("<mem-instrs=0>", "SaR", "SvR"),
        ("<vec-instrs=2>", "vmmSmmmmRmmmm", "vvmSmmmmRmmmm"),
        ("<vec-instrs=0>", "vvvSvvvvRvvvv", "vvSvvvvRvvvv"),
        ("<exploration-distance=1>", "aSmaRma", "aSmaRam"),
        (" -spill2reg-exploration-distance=1", "SRm", "SR"),
        (" -spill2reg-mem-instrs=0 -spill2reg-vec-instrs 2", "SvR", "SvvR"),
    ] {
        let args = format!("spill2reg{options}");
        assert!(converts(&args, gains, ""), "{args} leaves {gains}");
        assert!(!converts(&args, does_not, ""), "{args} converts {does_not}");
    }
}

#[test]
fn the_cpu_is_asked_unless_told_otherwise() {
    let crowded = "mmmSmmmmRmmmm";
    let zen = r#""target-cpu"="znver5""#;
    for (args, attributes, expected) in [
        ("spill2reg", zen, false),
        ("spill2reg", r#""target-cpu"="x86-64" "tune-cpu"="znver5""#, false),
        ("spill2reg", r#""target-cpu"="znver5" "tune-cpu"="generic""#, true),
        ("spill2reg<mem-instrs=80>", zen, true),
        ("spill2reg<force>", zen, true),
        ("spill2reg<force>", "noimplicitfloat", false),
        ("spill2reg<force>", r#""use-soft-float"="true""#, false),
        ("spill2reg<force>", r#""target-features"="-sse""#, false),
    ] {
        assert_eq!(converts(args, crowded, attributes), expected, "{args} with {attributes}");
    }
}

#[test]
fn a_preserved_register_is_used_only_when_forced() {
    let busy: String = (0..6).map(|n| format!(", implicit $xmm{n}")).collect();
    let input = function("mmmSmmmmRmmmm", "").replace("define", "define win64cc")
        + &format!("    RET 0{busy}\n");
    assert!(!opt("spill2reg", input.clone()).stdout_text().contains("MOVPQIto64"));
    assert!(opt("spill2reg<force>", input).stdout_text().contains("$xmm6 = MOV64toPQIrr"));
}

#[test]
fn senseless_thresholds_are_refused() {
    for option in ["exploration-distance=0", "mem-instrs=101", "mem-instrs=-1", "vec-instrs=-1"] {
        let outcome = opt(&format!("spill2reg<{option}>"), function("SR", ""));
        assert_eq!(outcome.ending, Ending::Exited(2), "{option}");
        assert!(outcome.stderr_text().contains("takes a number"), "{option}");
    }
}

#[test]
fn a_kernel_in_c_gains_on_skylake_and_not_on_zen() {
    let Some(_) = testing::llvm("clang").and(testing::llvm("llc")) else { return };
    let loads: String = (0..20).map(|i| format!("long x{i} = from[{i}];")).collect();
    let stores: String = (0..20).map(|i| format!("to[{i}] = x{i};")).collect();
    let source =
        format!("void copy(volatile long *to, volatile long *from) {{ {loads} {stores} }}");
    let moves = |cpu: &str| {
        let args = "cc --passes=spill2reg --target=x86_64-linux-gnu -O2 -S -xc - -o -";
        let job =
            mirlathe().args(args.split(' ')).arg(format!("-mtune={cpu}")).stdin(source.clone());
        job.check().unwrap().stdout_text().matches("%xmm").count()
    };
    assert!(moves("skylake-avx512") >= 8);
    assert_eq!(moves("znver5"), 0);
}
