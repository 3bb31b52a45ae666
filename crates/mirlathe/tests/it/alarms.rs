//! `audit` blames the faults of llc 22, and nothing that only looks like one.

use std::path::Path;

use mirlathe_driver::process::Ending;

use crate::audit::json;
use crate::project::Project;

#[test]
fn the_faults_in_the_manual_are_blamed_on_their_passes() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let rows =
        include_str!("../../../../docs/faults.md").lines().filter(|it| it.contains(".ll` |"));
    assert_eq!(rows.clone().count(), root.join("examples/faults").read_dir().unwrap().count());
    for row in rows {
        let cells = Vec::from_iter(row.split('|').map(|it| it.trim_matches([' ', '`'])));
        let text = std::fs::read_to_string(root.join("examples/faults").join(cells[1])).unwrap();
        let Some(project) = Project::new(&[("in.ll", &text)]) else { return };
        let report = json(&project.audit(&format!("in.ll --json -- {}", cells[2])));
        assert_eq!(report["first_difference"]["pass"], cells[3], "{row}");
    }
}

/// The lines of `text` are parted by semicolons.
#[track_caller]
fn assert_quiet(flags: &str, text: &str) {
    let Some(project) = Project::new(&[("in.ll", &text.replace(';', "\n"))]) else { return };
    let outcome = project.audit(&format!("in.ll -- {flags}"));
    assert!(
        matches!(outcome.ending, Ending::Exited(0 | 3)),
        "{}{}",
        outcome.stdout_text(),
        outcome.stderr_text()
    );
}

#[test]
fn an_input_keeps_to_what_the_ir_promises() {
    let text = "declare i32 @g(); declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
        define i32 @flag(ptr %p) {; %b = load i1, ptr %p; %r = zext i1 %b to i32; ret i32 %r; }
        define i8 @loaded(ptr %p) {; %b = load i8, ptr %p, !range !0, !noundef !{}; %r = and i8 %b, 3; ret i8 %r; }
        define i32 @returned() {; %v = call noundef range(i32 0, 8) i32 @g(); %r = and i32 %v, 7; ret i32 %r; }
        define void @aligned(ptr %p, ptr %q) {; %v = load <8 x i32>, ptr %p, align 32
            store <8 x i32> %v, ptr %q, align 32; ret void; }
        define void @pointers(ptr %p, ptr %q) {; %v = load <2 x ptr>, ptr %p; store <2 x ptr> %v, ptr %q; ret void; }
        define void @apart(ptr %p, ptr %q) {; call void @llvm.memcpy.p0.p0.i64(ptr align 16 %p, ptr align 16 %q, i64 100, i1 false); ret void; }
        define float @no_nans(float nofpclass(nan) %a, float nofpclass(nan) %b) {
            %r = call float @llvm.minnum.f32(float %a, float %b); ret float %r; }
        !0 = !{i8 0, i8 4}";
    for triple in ["x86_64", "aarch64", "riscv64"] {
        assert_quiet(&format!("-mtriple={triple}"), text);
    }
    assert_quiet("-mtriple=aarch64 -global-isel", text);
}

#[test]
fn what_the_ir_leaves_open_is_no_difference() {
    let text = "define i32 @poison(float %x) {; %b = fptoui float %x to i8; %r = zext i8 %b to i32; ret i32 %r; }
        define i32 @spread(i32 %x) {; %r = mul i32 %x, poison; ret i32 %r; }
        define double @least(double %a, double %b) {; %r = call double @llvm.minnum.f64(double %a, double %b); ret double %r; }
        define i64 @rounded(double %x) {; %r = call i64 @llvm.llrint.i64.f64(double %x); ret i64 %r; }
        define i1 @one_bit(float %x) {; %r = call i1 @llvm.fptosi.sat.i1.f32(float %x); ret i1 %r; }
        define i64 @outside(<1 x i64> %v) {; %r = extractelement <1 x i64> %v, i32 2; ret i64 %r; }
        define void @idle_lanes(ptr %p) {; %v = load <3 x i8>, ptr %p
            %r = call <3 x i8> @llvm.cttz.v3i8(<3 x i8> %v, i1 false); store <3 x i8> %r, ptr %p; ret void; }";
    for flags in ["x86_64", "aarch64", "riscv64 -mattr=+d"] {
        assert_quiet(&format!("-mtriple={flags}"), text);
    }
}

#[test]
fn selection_is_not_blamed_where_the_translator_has_another_interface() {
    let text = "@own = internal thread_local global i32 0; @0 = private constant i8 1
        declare void @g(ptr); declare float @fabsf(float)
        define i32 @thread() {; %r = load i32, ptr @own; ret i32 %r; }
        define void @unnamed() {; call void @g(ptr @0); ret void; }
        define float @inlined(float %x) {; %r = tail call float @fabsf(float %x) readnone; ret float %r; }
        define i32 @fifth(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e) {; ret i32 %e; }";
    for triple in ["x86_64-linux", "x86_64-windows", "aarch64-linux"] {
        assert_quiet(&format!("-mtriple={triple}"), text);
    }
}

#[test]
fn an_unusual_frame_is_no_fault() {
    let call = "declare void @g(ptr)
        define void @f() {; call void @g(ptr null); ret void; }";
    let text = format!(
        "{call}; @buffer = global [5 x ptr] zeroinitializer
        define void @huge() {{; %a = alloca [300000000 x i8]; call void @g(ptr %a); ret void; }}
        define ptr @record() {{; %r = call ptr @llvm.frameaddress.p0(i32 0); ret ptr %r; }}"
    );
    assert_quiet("-mtriple=riscv64", &text);
    assert_quiet("-mtriple=riscv64 -target-abi=lp64e", call);
    assert_quiet("-mtriple=riscv64", &call.replace("@f()", "@f() shadowcallstack"));
    let narrow = r#"!llvm.module.flags = !{!0}; !0 = !{i32 2, !"override-stack-alignment", i32 8}"#;
    assert_quiet("-mtriple=x86_64", &format!("{call}; {narrow}"));
    let soft = r#"define void @f() {; call void asm sideeffect "", "~{f9}"(); ret void; }"#;
    assert_quiet("-mtriple=riscv64 -mattr=+d -target-abi=lp64", soft);
    let jump = "define void @f(ptr %p) {; call void @llvm.eh.sjlj.longjmp(ptr %p); unreachable; }";
    assert_quiet("-mtriple=x86_64", jump);
}

#[test]
fn sse_needs_no_alignment_where_the_processor_says_so() {
    let text = "define <4 x i32> @f(<4 x i32> %v, ptr %p) {
        %w = load <4 x i32>, ptr %p, align 1; %r = add <4 x i32> %v, %w; ret <4 x i32> %r; }";
    assert_quiet("-mtriple=x86_64 -mattr=+sse-unaligned-mem", text);
}

#[test]
fn code_that_has_been_outlined_is_not_missing() {
    let function = |name| {
        let stores =
            String::from_iter((1..5).map(|it| format!("store volatile i32 {it}, ptr %p;")));
        format!("define void @{name}(ptr %p) minsize nounwind {{; {stores} ret void; }};")
    };
    assert_quiet("-mtriple=aarch64", &String::from_iter(["f", "g", "h"].map(function)));
}

#[test]
fn effects_that_llvm_may_swap_are_no_fault() {
    let text = "define [10 x i64] @zeros() {; ret [10 x i64] zeroinitializer; }
        define <4 x float> @strict(<4 x i64> %v) strictfp {
            %r = call <4 x float> @llvm.experimental.constrained.uitofp.v4f32.v4i64(<4 x i64> %v, metadata !\"round.dynamic\", metadata !\"fpexcept.strict\") strictfp
            ret <4 x float> %r; }";
    assert_quiet("-mtriple=aarch64", text);
}

#[test]
fn a_branch_on_nothing_is_no_fault() {
    let text = "define void @f(ptr %p) {; br label %again; again:; store volatile i8 0, ptr %p
        %old = cmpxchg ptr undef, i32 undef, i32 undef seq_cst seq_cst; ret void; }";
    assert_quiet("-mtriple=hexagon", text);
}

#[test]
fn a_trap_may_become_an_access_that_fails() {
    let text =
        "define void @f() {; store i32 0, ptr inttoptr (i32 4098 to ptr), align 4; ret void; }";
    assert_quiet("-mtriple=hexagon", text);
}

#[test]
fn a_wave_is_held_only_to_what_it_can_do() {
    let text = "@shared = addrspace(3) global i32 poison
        define amdgpu_kernel void @apart(ptr addrspace(1) %p, ptr addrspace(1) %q) {
            %a = load i32, ptr addrspace(1) %p; store i32 9, ptr addrspace(3) @shared
            %b = load i32, ptr addrspace(1) %q; %r = add i32 %a, %b; store i32 %r, ptr addrspace(1) %p; ret void; }
        define amdgpu_kernel void @preloaded(ptr addrspace(1) inreg %p, i32 inreg %x) {
            store i32 %x, ptr addrspace(1) %p; ret void; }";
    assert_quiet("-mtriple=amdgcn-amd-amdhsa -mcpu=gfx942", text);
}

#[test]
fn what_llvm_knows_to_be_undefined_or_coalesced_is_no_fault() {
    let pointers = "define <2 x ptr> @f(<2 x ptr> %rows, i64 %column) {
        %r = getelementptr i64, <2 x ptr> %rows, i64 %column; ret <2 x ptr> %r; }";
    assert_quiet("-mtriple=amdgcn-amd-amdhsa -global-isel", pointers);
    let waterfall = "define i32 @f(<4 x i32> %buffer, i32 %old, i32 %new) {
        %r = call i32 @llvm.amdgcn.raw.buffer.atomic.cmpswap(i32 %new, i32 %old, <4 x i32> %buffer, i32 0, i32 0, i32 0)
        ret i32 %r; }";
    assert_quiet("-mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -global-isel", waterfall);
    let shuffles = r#"define void @gap(ptr addrspace(1) inreg %p) {; %v = call <2 x i32> asm "", "=v"()
        %r = shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> <i32 poison, i32 1>; store <2 x i32> %r, ptr addrspace(1) %p; ret void; }
        define void @twins(ptr addrspace(1) inreg %p) {; %v = call <2 x i32> asm "", "=v"(); %w = call <2 x i32> asm "", "=v"()
        %r = shufflevector <2 x i32> %v, <2 x i32> %w, <2 x i32> <i32 3, i32 0>; store <2 x i32> %r, ptr addrspace(1) %p; ret void; }"#;
    assert_quiet("-mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -global-isel", shuffles);
    let five = format!("{{ {} }}", ["<vscale x 4 x i8>"; 5].join(", "));
    let padded = format!(
        "define {five} @f(<vscale x 20 x i8> %all) {{
        %r = call {five} @llvm.vector.deinterleave5(<vscale x 20 x i8> %all); ret {five} %r; }}"
    );
    assert_quiet("-mtriple=riscv64 -mattr=+m,+v", &padded);
}

#[test]
fn a_move_of_the_whole_register_keeps_its_upper_zeros() {
    let source = "static const char table[9] = {1, 2}; int f(unsigned n) { return table[n]; }";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    let outcome = project.audit("a.c -- --target=aarch64-linux-gnu -mcpu=apple-m1 -O0");
    assert!(outcome.stdout_text().starts_with("No pass differs"), "{}", outcome.stdout_text());
}
