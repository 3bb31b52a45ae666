//! How the hardware and the runtime start a function, in a grid of one work-group.

use mirlathe_targets::amdgpu::wave_size;

use super::Wave;
use crate::values::{Input, Lifter, Transfer, Unknown};

/// The bit of a buffer's descriptor that gives each lane memory of its own.
pub(super) const ADDS_LANE: u32 = 96 + 23;
/// The descriptor of a wave's scratch memory, which begins at zero and has no end.
const SCRATCH: i128 = 1 << ADDS_LANE | 0xffff_ffff << 64 | 1 << 63;

/// What the first function of a run needs.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// The lanes of a wave.
    pub lanes: u32,
    /// What the stack pointer counts for each byte of a lane.
    pub stack_scale: u64,
    /// The size of the work-group's memory.
    pub shared_bytes: u64,
    /// Whether the runtime may add to that.
    pub has_dynamic_memory: bool,
    /// The offset of the first argument.
    pub first_argument: usize,
    /// The registers that no call changes, whatever its mask says.
    pub steady: &'static [&'static str],
}

impl Kernel {
    /// The most work-items of a work-group.
    pub const MOST_THREADS: u32 = 1024;
    /// The size of the hidden arguments, of which [`Self::hidden_arguments`] gives the first.
    pub const HIDDEN_BYTES: u64 = 256;

    /// The facts of the function that `lifter` has.
    pub fn new(lifter: &Lifter) -> Kernel {
        const STEADY: [&str; 5] =
            ["exec", "flat_scr", "fp_reg", "private_rsrc_reg", "sgpr0_sgpr1_sgpr2_sgpr3"];
        let (subtarget, info) = (lifter.machine.subtarget, lifter.function.info());
        let number = |key| info.target_text(key).and_then(|it| it.parse::<u64>().ok());
        let is_flat = ["architected-flat-scratch", "enable-flat-scratch"]
            .iter()
            .any(|it| subtarget.has_feature(it));
        let has_runtime =
            ["amdhsa", "amdpal", "mesa3d"].iter().any(|it| subtarget.triple().contains(it));
        let is_kernel = info.target_text("isEntryFunction") == Some("true");
        Kernel {
            lanes: wave_size(subtarget),
            stack_scale: if is_flat { 1 } else { wave_size(subtarget).into() },
            shared_bytes: number("ldsSize").filter(|_| is_kernel).unwrap_or(1 << 16).min(1 << 20),
            has_dynamic_memory: number("dynLDSAlign").is_some_and(|it| it > 1),
            first_argument: if has_runtime { 0 } else { 36 },
            steady: &STEADY[..STEADY.len() - usize::from(is_flat)],
        }
    }

    /// The register for word `nth` of the arguments of a function that is no kernel.
    pub fn argument_register(nth: usize) -> Option<String> {
        (nth < 31).then(|| format!("vgpr{nth}"))
    }

    /// The counts, sizes, remainders and offsets of the grid, as in version 5 of the code object.
    pub fn hidden_arguments(threads: u32) -> Vec<u8> {
        halves(36, &[(0, 1), (2, 1), (4, 1), (6, threads), (7, 1), (8, 1), (32, 1)])
    }

    /// The first part of HSA's dispatch packet: its dimensions, and the sizes of the group and the grid.
    pub fn packet(threads: u32) -> Vec<u8> {
        halves(32, &[(1, 1), (2, threads), (3, 1), (4, 1), (6, threads), (8, 1), (10, 1)])
    }
}

/// So many 16-bit numbers, which are zero unless `given`.
fn halves(count: usize, given: &[(usize, u32)]) -> Vec<u8> {
    let number = |nth| given.iter().find(|it| it.0 == nth).map_or(0, |it| it.1 as u16);
    (0..count).flat_map(|nth| number(nth).to_le_bytes()).collect()
}

fn start(w: &Wave) {
    let set = |name: &str, value: crate::values::Value| {
        let place = w.lifter.geometry.named(name).unwrap_or_default();
        (1..=128).contains(&place.bits()).then(|| w.write(&place, &[value.zext(place.bits())]));
    };
    let at = |key: &str, value| {
        let name = w.lifter.function.info().target_text(key).and_then(|it| it.strip_prefix('$'));
        name.inspect(|name| set(name, value));
    };
    let (zero, scratch) = (w.number(32, 0), w.number(128, SCRATCH));
    set("exec", w.input(Input::Mask, 64));
    ["sgpr32", "fp_reg"].into_iter().for_each(|name| set(name, zero));
    set("private_rsrc_reg", scratch);
    at("scratchRSrcReg", scratch);
    let zeros = "workGroupIDX workGroupIDY workGroupIDZ workItemIDY workItemIDZ dispatchID flatScratchInit privateSegmentWaveByteOffset";
    let others = [
        ("privateSegmentBuffer", scratch),
        ("kernargSegmentPtr", w.input(Input::Arguments, 64)),
        ("implicitArgPtr", w.input(Input::HiddenArguments, 64)),
        ("dispatchPtr", w.input(Input::Packet, 64)),
        ("workItemIDX", w.input(Input::WorkItem, 32)),
    ];
    for (key, value) in zeros.split(' ').map(|key| (key, zero)).chain(others) {
        at(&format!("argumentInfo.{key}.reg"), value);
    }
    w.keep_all();
}

impl Lifter<'_> {
    /// Sets the registers of a wave that begins with this function, unless that is empty.
    pub fn lift_start(&self) -> Result<Transfer, Unknown> {
        let first = self.function.layout().all_insts().find(|&it| !self.function[it].is_debug());
        self.build(first.into_iter(), |b| {
            start(&Wave::new(b));
            Some(())
        })
    }
}
