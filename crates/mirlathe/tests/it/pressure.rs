//! Occupancy against llc, `diff --stat` on folders, and the memory that `show` takes.

use std::fs;
use std::path::Path;

use mirlathe_driver::process::{Ending, Job};
use mirlathe_driver::testing;
use serde_json::{Value, json};

use crate::show::{LOOPS, X86, mirlathe};

/// What `show` says of the occupancy of kernels that take so many VGPRs, SGPRs and bytes of LDS, and
/// llc's figure for each.
fn occupancies(llc: &Path, demands: &[[u64; 3]]) -> Vec<(Value, u64)> {
    let kernels = demands.iter().enumerate().map(|(nth, [vgprs, sgprs, lds])| {
        format!(
            "@lds{nth} = addrspace(3) global [{lds} x i8] poison
             define amdgpu_kernel void @k{nth}() \"amdgpu-flat-work-group-size\"=\"1,128\" {{
               store volatile i8 0, ptr addrspace(3) @lds{nth}
               call void asm sideeffect \"\", \"~{{v{}}},~{{s{}}}\"()
               ret void
             }}\n",
            vgprs - 1,
            sgprs - 1
        )
    });
    let llc = Job::new(llc).args(["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900"]);
    let llc = llc.stdin(String::from_iter(kernels));
    let mir = llc.clone().arg("-stop-after=stack-frame-layout").check().unwrap().stdout;
    let shown = mirlathe(Path::new(".")).args(["show", "-", "--json"]).stdin(mir).check().unwrap();
    let (all, assembly) =
        (serde_json::from_slice::<Value>(&shown.stdout).unwrap(), llc.check().unwrap());
    let ours = all["functions"].as_array().unwrap().iter().map(|it| it["occupancy"].clone());
    let assembly = assembly.stdout_text();
    ours.zip(assembly.lines().filter_map(|it| it.strip_prefix("; Occupancy: ")?.parse().ok()))
        .collect()
}

#[test]
fn a_wave_is_gained_when_the_excess_goes_and_no_sooner() {
    let Some(llc) = testing::llvm("llc") else { return };
    let kernels = [("VGPRs", [90, 20, 4]), ("SGPRs", [4, 94, 4]), ("LDS", [4, 20, 9000])];
    let first = occupancies(&llc, &kernels.map(|it| it.1));
    let smaller = first.iter().zip(kernels).enumerate().flat_map(
        |(nth, ((ours, theirs), (resource, demand)))| {
            let excess = ours["limited_by"][0]["excess"].as_u64().unwrap();
            assert_eq!(ours["limited_by"], json!([{ "resource": resource, "excess": excess }]));
            assert_eq!(ours["waves"], *theirs);
            [excess - 1, excess]
                .map(|less| std::array::from_fn(|it| demand[it] - if it == nth { less } else { 0 }))
        },
    );
    let then = occupancies(&llc, &Vec::from_iter(smaller));
    assert_eq!(then.len(), 6);
    for ((_, waves), pair) in first.iter().zip(then.chunks(2)) {
        assert!(pair[0].1 == *waves && pair[1].1 > *waves, "{waves}: {pair:?}");
    }
}

#[test]
fn folders_are_compared_file_by_file() {
    let dir = tempfile::tempdir().unwrap();
    let without_copy = LOOPS.replace("    %4:gr32 = COPY %3\n", "").replace("COPY %4", "COPY %3");
    let files = [
        ("a/deep/x.mir", LOOPS),
        ("b/deep/x.mir", &without_copy),
        ("a/gone.mir", LOOPS),
        ("b/notes.txt", "no MIR"),
    ];
    for (name, text) in files.map(|(name, text)| (dir.path().join(name), text)) {
        fs::create_dir_all(name.parent().unwrap()).unwrap();
        fs::write(name, text).unwrap();
    }
    let stat = |old, status| {
        let outcome =
            mirlathe(dir.path()).args(["diff", old, "b", "--stat", "--json", X86]).run().unwrap();
        assert_eq!(outcome.ending, Ending::Exited(status), "{}", outcome.stderr_text());
        serde_json::from_slice::<Value>(&outcome.stdout).unwrap()
    };
    let all = stat("a", 1);
    let rows = all["functions"].as_array().unwrap().iter();
    let rows =
        rows.map(|it| json!([it["file"], it["name"], it["old"]["copies"], it["new"]["copies"]]));
    let expected = json!([
        ["deep/x.mir", "nest", 3, 2],
        ["gone.mir", "nest", 3, null],
        ["gone.mir", "spill", 0, null]
    ]);
    assert_eq!(Value::from_iter(rows), expected);
    assert_eq!(["old", "new"].map(|side| &all["totals"][side]["instructions"]), [16, 15]);
    assert_eq!(stat("b", 0)["unchanged"], 2);
    fs::write(dir.path().join("b/broken.mir"), "---\nname: f\nbody: |\n  bb.0:\n    = =\n")
        .unwrap();
    assert_eq!(stat("a", 2)["functions"], all["functions"]);
}

#[test]
fn live_values_take_no_memory_in_the_blocks_that_they_pass() {
    let peak_memory = |blocks: usize| {
        let made = String::from_iter((0..8000).map(|it| format!("    %{it}:gr32 = MOV32ri 0\n")));
        let used = String::from_iter((0..8000).map(|it| format!("    NOOP implicit %{it}\n")));
        let chain = String::from_iter((1..=blocks).map(|it| format!("  bb.{it}:\n")));
        let text = format!("---\nname: f\nbody: |\n  bb.0:\n{made}{chain}{used}");
        let outcome =
            mirlathe(Path::new(".")).args(["show", "-", X86]).stdin(text).check().unwrap();
        assert!(outcome.stdout_text().ends_with("GPR 8000/15\n"), "{}", outcome.stdout_text());
        outcome.peak_memory
    };
    // A list of the live values for each block would take 256 MB.
    assert!(peak_memory(4000) < peak_memory(1) + (32 << 20));
}
#[test]
fn debug_information_changes_no_figure() {
    let dir = tempfile::tempdir().unwrap();
    let notes = "DBG_VALUE $rcx, $noreg\n    CFI_INSTRUCTION def_cfa_offset 8\n    ";
    for (name, notes) in [("a.mir", ""), ("b.mir", notes)] {
        let text =
            format!("name: f\nbody: |\n  bb.0:\n    {notes}$rax = MOV64rr $rsi\n    RET64 $rax\n");
        fs::write(dir.path().join(name), text).unwrap();
    }
    let outcome =
        mirlathe(dir.path()).args(["diff", "a.mir", "b.mir", "--stat", X86]).run().unwrap();
    assert!(outcome.success(), "{}{}", outcome.stdout_text(), outcome.stderr_text());
}
