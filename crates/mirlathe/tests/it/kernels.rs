//! `mirlathe run` on AMDGPU and on Hexagon's packets.

use std::fs;
use std::process::Command;

use serde_json::Value;

const KERNEL: &str = include_str!("../../../../examples/kernel.mir");

/// The exit status, the JSON, and the words that were saved. `words` holds 0 to 127.
fn run(text: &str, flags: &str) -> (i32, Value, Vec<u32>) {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("in.mir"), text).unwrap();
    fs::write(dir.path().join("words"), Vec::from_iter((0..128u32).flat_map(u32::to_le_bytes)))
        .unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_mirlathe"));
    let output = command
        .current_dir(&dir)
        .args(["run", "in.mir", "--json"])
        .args(flags.split_whitespace())
        .output()
        .unwrap();
    let saved = fs::read(dir.path().join("out")).unwrap_or_default();
    let saved = saved.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect();
    (
        output.status.code().unwrap(),
        serde_json::from_slice(&output.stdout).unwrap_or_default(),
        saved,
    )
}

fn stop(text: &str, flags: &str) -> String {
    let (status, json, _) = run(text, flags);
    format!("{status} {}", json["stop"]["message"].as_str().unwrap_or_default())
}

fn functions(triple: &str, bodies: &[(&str, &str)], flags: &str) -> (i32, Value) {
    let function = |(name, body): &(&str, &str)| {
        format!("---\nname: {name}\nbody: |\n  bb.0:\n    {}\n...\n", body.replace("; ", "\n    "))
    };
    let (status, json, _) =
        run(&String::from_iter(bodies.iter().map(function)), &format!("{triple} {flags}"));
    (status, json)
}

#[test]
fn waves_meet_at_a_barrier_and_each_lane_takes_its_own_input_of_a_phi() {
    let (status, _, words) = run(KERNEL, "--threads 128 --arg @words --save 0=out");
    assert_eq!(
        (status, words),
        (0, Vec::from_iter((0..128).map(|it| if it % 2 == 0 { it ^ 64 } else { it })))
    );
}

#[test]
fn findings_name_the_work_item() {
    let flags = "--threads 128 --arg @words --save 0=out";
    assert_eq!(
        stop(&KERNEL.replace("    S_BARRIER\n", ""), flags),
        "1 byte 0 of buffer 0 depends on an undefined value"
    );
    assert_eq!(
        stop(&KERNEL.replace("ldsSize: 512", "ldsSize: 400"), flags),
        "1 a store of 4 bytes at offset 400 leaves the work-group's memory, which has 400 bytes, in work-item 100"
    );
    assert_eq!(
        stop(KERNEL, "--threads 129 --arg @words"),
        "1 a load of 4 bytes at offset 512 leaves the buffer of words, which has 512 bytes, in work-item 128"
    );
    assert_eq!(
        stop(&KERNEL.replace("4, %1", "4, $vgpr9"), flags),
        "1 the branch depends on an undefined value"
    );
}

#[test]
fn what_cannot_be_run_is_undecided_or_refused() {
    assert_eq!(
        stop(
            &KERNEL.replace("S_BARRIER", "S_DENORM_MODE 0, implicit-def $mode, implicit $mode"),
            "--arg @words"
        ),
        "3 S_DENORM_MODE has no semantics"
    );
    assert_eq!(
        stop(&KERNEL.replace("S_ENDPGM 0", "S_BRANCH %bb.0"), "--arg @words --max-steps 9000"),
        "3 the limit of 9000 steps is reached"
    );
    assert_eq!(run(KERNEL, "--threads 2").0, 2);
    assert_eq!(run(KERNEL, "--threads 1025 --arg @words").0, 2);
}

#[test]
fn the_trace_goes_by_lane() {
    let json = run(KERNEL, "--threads 66 --arg @words --trace").1;
    let mut steps = json["trace"].as_array().unwrap().iter();
    let step = steps
        .find(|it| it["wave"] == 1 && it["instruction"].as_str().unwrap().contains("V_XOR"))
        .unwrap();
    assert_eq!(
        step["lanes"],
        serde_json::json!([{ "item": 64, "writes": [{ "place": "%6", "value": "0x00000000" }] }])
    );
}

#[test]
fn a_laid_out_function_of_a_wave_must_restore_its_registers() {
    let body = |register| {
        format!(
            "{register} = V_MOV_B32_e32 7, implicit $exec; S_SETPC_B64_return $sgpr30_sgpr31, implicit {register}"
        )
    };
    let gpu = "--mtriple amdgcn-amd-amdhsa --mcpu gfx1101";
    assert_eq!(functions(gpu, &[("f", &body("$vgpr0"))], "").1["results"][0]["value"], "7");
    assert_eq!(functions(gpu, &[("f", &body("$vgpr40"))], "").1["stop"]["kind"], "not-restored");
}

#[test]
fn a_packet_reads_old_values_but_for_new_operands() {
    let result = |body: &str| {
        let body = format!("{body}; PS_jmpret $r31, implicit-def $pc, implicit $r0");
        functions("--mtriple hexagon", &[("f", &body)], "--reg r0=@words --reg r1=9").1["results"]
            [0]["value"]
            .clone()
    };
    assert_eq!(result("BUNDLE {; $r1 = A2_tfrsi 5; $r0 = A2_addi internal $r1, 1; }"), "10");
    assert_eq!(
        result(
            "BUNDLE {; $r1 = A2_tfrsi 5; S2_storerinew_io $r0, 0, internal $r1; }; $r0 = L2_loadri_io $r0, 0"
        ),
        "5"
    );
    let store_and_load = "{; S2_storerb_io $r0, 5, $r1; $r0 = L2_loadri_io $r0, 4; }";
    assert_eq!(result(&format!("BUNDLE {store_and_load}")), "1");
    assert_eq!(result(&format!("BUNDLE 4 {store_and_load}")), "2305");
}
