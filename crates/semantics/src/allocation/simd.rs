//! What one SIMD of an AMDGPU processor has for the waves of a function.
//!
//! `cargo xtask pressure` holds these figures to llc's.

use mirlathe_ir::IrFunction;
use mirlathe_targets::Subtarget;
use mirlathe_targets::amdgpu::wave_size;

/// The stages of the graphics pipeline whose work-group is one wave.
pub(super) const SHADERS: [&str; 6] =
    ["amdgpu_vs", "amdgpu_ls", "amdgpu_hs", "amdgpu_es", "amdgpu_gs", "amdgpu_ps"];

const LARGEST_GROUP: usize = 1024;

pub(super) struct Simd<'a> {
    on: &'a Subtarget,
    ir: Option<&'a IrFunction<'a>>,
    /// The most waves that it can hold.
    pub(super) slots: usize,
}

impl<'a> Simd<'a> {
    pub(super) fn new(on: &'a Subtarget, ir: Option<&'a IrFunction<'a>>) -> Simd<'a> {
        let slots = match () {
            _ if on.has_feature("gfx90a-insts") => 8,
            _ if on.has_feature("gfx10-3-insts") => 16,
            _ if on.has_feature("gfx10-insts") => 20,
            _ => 10,
        };
        Simd { on, ir, slots }
    }

    fn has(&self, feature: &str) -> bool {
        self.on.has_feature(feature)
    }

    /// Number `nth` of the attribute `name`, which is a list of numbers.
    fn attribute(&self, name: &str, nth: usize) -> Option<usize> {
        self.ir?.attribute(name)?.split(',').nth(nth)?.trim().parse().ok()
    }

    /// Whether a work-group is spread over two compute units, and has the LDS and barriers of both.
    fn is_paired(&self) -> bool {
        self.has("gfx10-insts") && !self.has("cumode")
    }

    /// How many SIMDs share the LDS.
    fn siblings(&self) -> usize {
        if self.has("gfx10-insts") && self.has("cumode") && !self.has("gfx1250-insts") {
            2
        } else {
            4
        }
    }

    /// The bytes of LDS that they share.
    pub(super) fn local_memory(&self) -> usize {
        let has_size = |size: &usize| self.has(&format!("addressablelocalmemorysize{size}"));
        let size = [327_680, 163_840, 65_536].into_iter().find(has_size).unwrap_or(32_768);
        if self.is_paired() && !self.has("gfx1250-insts") { 2 * size } else { size }
    }

    /// The waves of the smallest and of the largest work-group that the function allows.
    fn group_sizes(&self) -> [usize; 2] {
        let lanes = wave_size(self.on) as usize;
        let is_shader = self.ir.is_some_and(|ir| SHADERS.contains(&&*ir.signature().convention));
        let sizes = match [0, 1].map(|nth| self.attribute("amdgpu-flat-work-group-size", nth)) {
            [Some(least @ 1..), Some(most @ ..=LARGEST_GROUP)] if least <= most => [least, most],
            _ => [1, if is_shader { lanes } else { LARGEST_GROUP }],
        };
        sizes.map(|size| size.div_ceil(lanes))
    }

    /// The waves that whole work-groups bring in, if each takes `lds` bytes. Like llc, this takes
    /// the better end of the allowed sizes, and lets the small groups grow into slots left over.
    pub(super) fn waves_with_lds(&self, lds: usize) -> usize {
        let (all_slots, fitting) = (self.slots * self.siblings(), self.local_memory() / lds.max(1));
        if fitting == 0 {
            return 1;
        }
        let barriers = if self.is_paired() { 32 } else { 16 };
        let groups = |size: usize| {
            let by_slots = if size == 1 { all_slots } else { barriers.min(all_slots / size) };
            by_slots.clamp(1, fitting)
        };
        let [small, large] = self.group_sizes();
        let waves = match large * groups(large) >= small * groups(small) {
            true => large * groups(large),
            false => groups(small) * (all_slots / groups(small)).min(large),
        };
        waves.div_ceil(self.siblings()).clamp(1, self.slots)
    }

    /// The fewest waves that must fit, and the most that the function wants. A request that its
    /// work-groups rule out is void.
    pub(super) fn wanted_waves(&self) -> [usize; 2] {
        let possible = self.waves_with_lds(self.attribute("amdgpu-lds-size", 0).unwrap_or(0));
        let needed = self.group_sizes()[1].div_ceil(self.siblings()).min(possible);
        let [least, most] = [(0, 1), (1, self.slots)]
            .map(|(nth, default)| self.attribute("amdgpu-waves-per-eu", nth).unwrap_or(default));
        let holds = (needed..=possible).contains(&least) && (least..=self.slots).contains(&most);
        if holds { [least, most] } else { [needed, self.slots] }
    }

    /// Whether AGPRs come out of the file of the VGPRs.
    pub(super) fn is_unified(&self) -> bool {
        self.has("gfx90a-insts")
    }

    /// The vector registers of each lane, and the blocks in which a wave takes them.
    fn vector_file(&self) -> (usize, usize) {
        let narrow = 64 / wave_size(self.on) as usize;
        match () {
            _ if self.is_unified() => (512, 8),
            _ if self.has("allocate1_5xvgprs") => (768 * narrow, 12 * narrow),
            _ if self.has("gfx10-3-insts") => (512 * narrow, 8 * narrow),
            _ if self.has("gfx10-insts") => (512 * narrow, 4 * narrow),
            _ => (256, 4),
        }
    }

    /// The vector registers that each of so many `waves` can have.
    pub(super) fn vectors(&self, waves: usize) -> usize {
        let addressable = match () {
            _ if self.is_unified() => 512,
            _ if self.has("1024-addressable-vgprs") => 1024,
            _ => 256,
        };
        let (total, granule) = self.vector_file();
        (total / waves / granule * granule).min(addressable)
    }

    pub(super) fn waves_with_vectors(&self, registers: usize) -> usize {
        let (total, granule) = self.vector_file();
        (total / registers.max(1).next_multiple_of(granule)).clamp(1, self.slots)
    }

    /// How many VGPRs, or AGPRs, the function may use.
    pub(super) fn vector_limit(&self, is_accumulator: bool) -> usize {
        let asked = self.attribute("amdgpu-num-vgpr", 0).filter(|&it| it > 0);
        let all = asked
            .map_or(usize::MAX, |it| it.saturating_mul(1 + usize::from(self.is_unified())))
            .min(self.vectors(self.wanted_waves()[0]));
        if !self.is_unified() {
            return if is_accumulator && !self.has("mai-insts") { 0 } else { all };
        }
        let accumulators = self
            .attribute("amdgpu-agpr-alloc", 0)
            .map_or(all / 2, |it| it.min(256).next_multiple_of(4).min(all));
        if is_accumulator { accumulators } else { (all - accumulators).min(256) }
    }

    /// The most SGPRs that VCC, the XNACK mask and the scratch pointer take out of the file.
    pub(super) fn special(&self) -> usize {
        match () {
            _ if self.has("gfx10-insts") => 2,
            _ if self.has("gfx8-insts") => 6,
            _ => 4,
        }
    }

    /// The most SGPRs for each number of waves, the special ones included.
    pub(super) fn scalar_steps(&self) -> &'static [(usize, usize)] {
        match () {
            _ if self.has("gfx10-insts") => &[(108, 20)],
            _ if self.has("gfx8-insts") => &[(80, 10), (88, 9), (100, 8), (112, 7)],
            _ => &[(48, 10), (56, 9), (64, 8), (72, 7), (80, 6), (108, 5)],
        }
    }

    pub(super) fn waves_with_scalars(&self, registers: usize) -> usize {
        let steps = self.scalar_steps();
        let step = steps.iter().find(|step| step.0 >= registers).or(steps.last());
        step.map_or(self.slots, |step| step.1.min(self.slots))
    }

    /// How many numbered SGPRs the function may use.
    pub(super) fn scalar_limit(&self) -> usize {
        let has_trap = self.on.triple().contains("amdhsa") || self.has("trap-handler");
        let share = |total: usize, granule: usize| {
            (total / self.wanted_waves()[0] - if has_trap { 16 } else { 0 }) / granule * granule
        };
        let (all, addressable) = match () {
            _ if self.has("gfx10-insts") => (108, 106),
            _ if self.has("sgpr-init-bug") => (96, 96),
            _ if self.has("gfx8-insts") => (share(800, 16), 102),
            _ => (share(512, 8).min(104), 104),
        };
        let asked = self.attribute("amdgpu-num-sgpr", 0).filter(|&it| it > self.special());
        (all.min(asked.unwrap_or(usize::MAX)) - self.special()).min(addressable)
    }
}
