//! Kernels in LLVM's IR that ask for registers, LDS and scratch in any amounts, under any attributes.

use std::ops::Range;

use fastrand::Rng;

use super::pick;

/// One module with the kernels of `seeds`, each named `k` and its seed, and their callees.
pub fn demands(seeds: Range<u64>, has_agprs: bool) -> String {
    let kernels = seeds.map(|seed| kernel(seed, has_agprs, &mut Rng::with_seed(seed)));
    "target triple = \"amdgcn-amd-amdhsa\"\n".to_owned() + &String::from_iter(kernels)
}

/// Inline asm that takes the registers up to some number.
fn clobbers(rng: &mut Rng, [vgprs, agprs, sgprs]: [u32; 3]) -> String {
    let named = [("v", vgprs), ("a", agprs), ("s", sgprs)].map(|(kind, most)| {
        (most > 0 && rng.bool()).then(|| format!("~{{{kind}{}}}", rng.u32(..most)))
    });
    let list =
        Vec::from_iter(named.into_iter().flatten().chain(rng.bool().then(|| "~{vcc}".into())));
    format!("  call void asm sideeffect \"\", \"{}\"()\n", list.join(","))
}

fn kernel(seed: u64, has_agprs: bool, rng: &mut Rng) -> String {
    let (mut before, mut body, mut attributes) = (String::new(), String::new(), String::new());
    let largest = [64, 64, 128, 192, 256, 256, 320, 512, 768, 1024][rng.usize(..10)];
    let smallest = [1, 1, largest, largest / 2][rng.usize(..4)];
    attributes += &format!("\"amdgpu-flat-work-group-size\"=\"{smallest},{largest}\"");
    let asks_for_waves = rng.u32(..4) == 0;
    if asks_for_waves {
        let waves = pick(rng, &["1,2", "1,3", "2,4", "4,4", "2,7", "2", "4"]);
        attributes += &format!(" \"amdgpu-waves-per-eu\"=\"{waves}\"");
    }
    // They stay within any budget that the attributes leave.
    let vgprs = if largest <= 256 && !asks_for_waves { 128 } else { 60 };
    let most = [vgprs >> rng.u32(..3), if has_agprs { vgprs / 2 } else { 0 }, 88];
    if rng.bool() {
        let bytes = rng.u32(1..=32_768) >> rng.u32(..4) | 1;
        before += &format!("@lds{seed} = addrspace(3) global [{bytes} x i8] poison\n");
        body += &format!("  store volatile i8 0, ptr addrspace(3) @lds{seed}\n");
    }
    if rng.u32(..4) == 0 {
        let (words, own) = (rng.u32(1..40), clobbers(rng, [most[0].min(40), 0, 30]));
        let local = format!(
            "  %local = alloca [{words} x i32], addrspace(5)\n  store volatile i32 0, ptr addrspace(5) %local\n"
        );
        before +=
            &format!("define internal void @f{seed}() noinline {{\n{local}{own}  ret void\n}}\n");
        body += &format!("  call void @f{seed}()\n");
    }
    body += "  %id = call i32 @llvm.amdgcn.workitem.id.x()\n";
    body += "  %own = getelementptr <4 x i32>, ptr addrspace(1) %all, i32 %id\n";
    let values = 0..rng.u32(..20) >> rng.u32(..3);
    body.extend(
        values
            .clone()
            .map(|it| format!("  %v{it} = load volatile <4 x i32>, ptr addrspace(1) %own\n")),
    );
    body += &clobbers(rng, most);
    body.extend(
        values.map(|it| format!("  store volatile <4 x i32> %v{it}, ptr addrspace(1) %own\n")),
    );
    format!(
        "{before}define amdgpu_kernel void @k{seed}(ptr addrspace(1) %all) {attributes} {{\n{body}  ret void\n}}\n"
    )
}
