//! How many waves of an AMDGPU kernel fit on a SIMD, as llc reports it, and what keeps more out.

use mirlathe_ir::{Function, IrFunction, Reg, Symbol};
use mirlathe_targets::{PhysReg, Reserved};
use rustc_hash::FxHashMap;

use super::simd::{SHADERS, Simd};
use crate::machine::Machine;

/// What a function takes of a SIMD. A wave pays for all registers below the highest that it uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// The numbered SGPRs, the VGPRs and the AGPRs, as the banks are ordered.
    pub registers: [usize; 3],
    /// The bytes of stack for each lane.
    pub scratch: u64,
    uses_vcc: bool,
    uses_flat_scratch: bool,
}

/// What can keep waves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource {
    /// The vector registers, AGPRs included.
    Vgprs,
    /// The scalar registers.
    Sgprs,
    /// The local data share.
    Lds,
    /// Whole work-groups leave slots empty, or run out of barriers.
    WorkGroupSize,
    /// The attribute `amdgpu-waves-per-eu` asks for no more.
    WavesPerEu,
}

impl Resource {
    /// What users call it.
    pub fn name(self) -> &'static str {
        match self {
            Resource::Vgprs => "VGPRs",
            Resource::Sgprs => "SGPRs",
            Resource::Lds => "LDS",
            Resource::WorkGroupSize => "work-group size",
            Resource::WavesPerEu => "amdgpu-waves-per-eu",
        }
    }
}

/// A resource that alone would keep the next wave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bottleneck {
    /// Which one.
    pub resource: Resource,
    /// How many registers or bytes must go for it to let that wave in, if it is a matter of those.
    pub excess: Option<usize>,
}

/// The waves of a kernel on one SIMD.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// How many fit.
    pub waves: usize,
    /// How many the SIMD can hold.
    pub slots: usize,
    /// The kernel's VGPRs.
    pub vgprs: usize,
    /// Its AGPRs.
    pub agprs: usize,
    /// Its SGPRs, with VCC and the other special ones.
    pub sgprs: usize,
    /// The bytes of LDS for each work-group.
    pub lds: usize,
    /// The bytes of stack for each lane.
    pub scratch: u64,
    /// All that must give way to gain a wave. There is none if all slots are taken.
    pub bottlenecks: Vec<Bottleneck>,
}

impl Resources {
    /// What the code and the frame of `function` show, which leaves out virtual registers and
    /// callees. `None` for a target without waves.
    pub fn of(machine: &Machine, function: &Function) -> Option<Resources> {
        let (table, banks) = (machine.table, machine.waves().and(machine.allocation())?.banks());
        let mut is_explicit = FxHashMap::<Symbol, bool>::default();
        let code = function.layout().all_insts().map(|inst| &function[inst]);
        for (_, operand) in code.filter(|data| !data.is_debug()).flat_map(|data| data.regs()) {
            if let Reg::Phys(name) = operand.reg {
                *is_explicit.entry(name).or_default() |= !operand.is_implicit();
            }
        }
        let units = |only_explicit: bool| {
            let names = is_explicit.iter().filter(|it| *it.1 || !only_explicit);
            table.unit_set(names.filter_map(|it| table.register(it.0.as_str())))
        };
        let (named, explicit) = (units(false), units(true));
        let is_named = |reg: PhysReg| table.units(reg).any(|unit| named.contains(unit.index()));
        let has_frame = function.has_frame();
        let scratch = if has_frame { function.info().frame.stack_size } else { objects(function) };
        let mut own = Resources { scratch, ..Resources::default() };
        for (count, bank) in own.registers.iter_mut().zip(banks) {
            let members = table.members(table.class(bank.class)?).zip(1..);
            // Until the frame is laid out, reserved registers wait at the top of their file.
            let (waiting, settled): (Vec<_>, Vec<_>) = members
                .filter(|it| is_named(it.0))
                .partition(|it| !has_frame && machine.subtarget.reserved(it.0) == Reserved::Yes);
            let end = settled.last().map_or(0, |it| it.1);
            *count = end + waiting.iter().filter(|it| it.1 > end).count();
        }
        let info = function.info();
        for (count, key) in
            own.registers.iter_mut().zip(["numWaveDispatchSGPRs", "numWaveDispatchVGPRs"])
        {
            *count = number(function, key).max(*count);
        }
        own.uses_vcc = is_named(table.register("vcc")?);
        let pointer = table.register("flat_scr")?;
        let initial = info.target_text("argumentInfo.flatScratchInit.reg");
        let is_passed = |name: &str| {
            function.live_ins().iter().any(|it| Some(it.reg.as_str()) == name.strip_prefix('$'))
        };
        own.uses_flat_scratch = table.units(pointer).any(|unit| explicit.contains(unit.index()))
            || initial.is_some_and(|name| is_named(pointer) || is_passed(name));
        Some(own)
    }

    /// Those of a function of which nothing is known: it may use every special register.
    pub fn of_unknown_callee() -> Resources {
        Resources { uses_vcc: true, uses_flat_scratch: true, ..Resources::default() }
    }

    /// The greater of each.
    pub fn max(self, other: Resources) -> Resources {
        Resources {
            registers: [0, 1, 2].map(|bank| self.registers[bank].max(other.registers[bank])),
            scratch: self.scratch.max(other.scratch),
            uses_vcc: self.uses_vcc || other.uses_vcc,
            uses_flat_scratch: self.uses_flat_scratch || other.uses_flat_scratch,
        }
    }

    /// The SGPRs with the special ones, each of which takes the room of those below it too.
    fn scalars(&self, machine: &Machine, ir: Option<&IrFunction>) -> usize {
        let has = |name| machine.subtarget.has_feature(name);
        let features = ir.and_then(|ir| ir.attribute("target-features"));
        let may_replay = has("xnack-support")
            && !features.is_some_and(|list| list.split(',').any(|it| it == "-xnack"));
        let special = match () {
            _ if has("sgpr-init-bug") => return 96,
            _ if has("gfx10-insts") => 0,
            _ if !has("gfx8-insts") => 4 * usize::from(self.uses_flat_scratch),
            _ if self.uses_flat_scratch || has("architected-flat-scratch") => 6,
            _ => 4 * usize::from(may_replay),
        };
        self.registers[0] + special.max(2 * usize::from(self.uses_vcc))
    }
}

fn number(function: &Function, key: &str) -> usize {
    let value = function.info().target_text(key).and_then(|text| text.parse::<u32>().ok());
    value.unwrap_or(0) as usize
}

/// The bytes of the stack objects that will lie in memory.
fn objects(function: &Function) -> u64 {
    let objects = function.stack_objects().map(|object| &function[object]);
    let in_memory = objects.filter(|it| it.declared && !it.fixed && it.stack_id.is_none());
    in_memory.fold(0, |sum, it| sum.saturating_add(it.size))
}

impl Occupancy {
    /// Whether the hardware starts `function`, as it does a kernel or a shader.
    pub fn applies_to(function: &Function, ir: Option<&IrFunction>) -> bool {
        let convention = ir.map_or("", |ir| &ir.signature().convention);
        function.info().target_text("isEntryFunction") == Some("true")
            || matches!(convention, "amdgpu_kernel" | "spir_kernel" | "amdgpu_cs")
            || SHADERS.contains(&convention)
    }

    /// That of the kernel `function`, which with its callees takes `resources`.
    pub fn of(
        machine: &Machine,
        function: &Function,
        ir: Option<&IrFunction>,
        resources: Resources,
    ) -> Occupancy {
        let (simd, [_, vgprs, agprs]) = (Simd::new(machine.subtarget, ir), resources.registers);
        let (sgprs, lds) = (resources.scalars(machine, ir), number(function, "ldsSize"));
        let vectors = match simd.is_unified() && agprs > 0 {
            true => vgprs.next_multiple_of(4) + agprs,
            false => vgprs.max(agprs),
        };
        // llc keeps unwanted waves out by claiming more VGPRs than the kernel uses.
        let wanted = simd.waves_with_vectors(simd.vectors(simd.wanted_waves()[1]));
        let (with_lds, without_lds) = (simd.waves_with_lds(lds), simd.waves_with_lds(0));
        let groups = if with_lds < without_lds { Resource::Lds } else { Resource::WorkGroupSize };
        let bounds = [
            (Resource::Vgprs, simd.waves_with_vectors(vectors)),
            (Resource::Sgprs, simd.waves_with_scalars(sgprs)),
            (groups, with_lds),
            (Resource::WavesPerEu, wanted),
        ];
        let waves = bounds.iter().fold(simd.slots, |least, it| least.min(it.1));
        let excess = |resource| match resource {
            Resource::Vgprs => vectors.checked_sub(simd.vectors(waves + 1)),
            Resource::Sgprs => {
                sgprs.checked_sub(simd.scalar_steps().iter().rfind(|step| step.1 > waves)?.0)
            }
            Resource::Lds => {
                let mut shares = (1..=4 * simd.slots).map(|groups| simd.local_memory() / groups);
                Some(lds - shares.find(|&it| it < lds && simd.waves_with_lds(it) > waves)?)
            }
            Resource::WorkGroupSize | Resource::WavesPerEu => None,
        };
        let tight = bounds.into_iter().filter(|it| it.1 == waves && waves < simd.slots);
        let bottlenecks =
            tight.map(|(resource, _)| Bottleneck { resource, excess: excess(resource) }).collect();
        let (slots, scratch) = (simd.slots, resources.scratch);
        Occupancy { waves, slots, vgprs, agprs, sgprs, lds, scratch, bottlenecks }
    }
}
