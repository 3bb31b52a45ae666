//! The kernels of the campaigns for AMDGPU.

use std::path::PathBuf;

use anyhow::Result;

use super::{DebugInfo, Machine, Program, Unit};
use crate::generate;

/// So many generated kernels share a file.
const BATCH: u64 = 10;

// Which kernels a campaign takes.
#[derive(clap::Args)]
pub struct KernelSet {
    /// How many kernels to take from the generator of divergent control flow.
    #[arg(long, default_value_t = 4)]
    divergent: u64,
    /// How many from the generator of arithmetic, memory and calls.
    #[arg(long, default_value_t = 0)]
    mixed: u64,
    /// Take the kernels that call libclc's maths too. They are not run.
    #[arg(long)]
    libclc: bool,
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

/// A file of kernels.
pub struct Case {
    /// Its source.
    pub unit: Unit,
    /// Whether the host can run it too.
    pub runs: bool,
}

impl KernelSet {
    /// The files that hold them.
    pub fn cases(&self) -> Result<Vec<Case>> {
        let mut all = Vec::new();
        let generators: [(_, _, fn(_) -> String); 2] = [
            ("divergent", self.divergent, generate::divergent),
            ("kernels", self.mixed, generate::kernels),
        ];
        for (name, count, text) in generators {
            for start in (self.seed..self.seed + count).step_by(BATCH as usize) {
                let unit = Unit::from_text(
                    &format!("{name}-{start}.c"),
                    &text(start..(start + BATCH).min(self.seed + count)),
                    &[],
                )?;
                all.push(Case { unit, runs: true });
            }
        }
        if self.libclc {
            let units = Program::Kernels.units()?.into_iter().chain(libclc_units()?);
            all.extend(units.map(|unit| Case { unit, runs: false }));
        }
        Ok(all)
    }
}

/// The optimized IR of a file of kernels.
pub fn ir(unit: &Unit, machine: Machine) -> Result<PathBuf> {
    let flags = ["-fno-strict-aliasing".to_owned()].into();
    super::ir(&Unit { flags, ..unit.clone() }, machine, DebugInfo::Without)
}

/// A kernel for each of many of libclc's functions, in three types.
pub fn libclc_units() -> Result<Vec<Unit>> {
    const UNARY: &str = "acos acosh acospi asin asinh atan atanh cbrt cos cosh cospi erf erfc exp exp10 expm1 lgamma log log10 log1p rsqrt sin sinh sinpi tan tanh tanpi tgamma";
    const BINARY: &str = "atan2 atan2pi fdim fmod hypot nextafter pow powr remainder";
    let unit = |ty: &str| {
        let calls = UNARY
            .split(' ')
            .map(|it| (it, "in[i]"))
            .chain(BINARY.split(' ').map(|it| (it, "in[i], out[i]")));
        let kernel = |(name, operands)| {
            let head = format!("kernel void {name}_{ty}(global {ty} *out, global const {ty} *in)");
            format!(
                "{head} {{ uint i = __builtin_amdgcn_workitem_id_x(); out[i] = {name}({operands}); }}\n"
            )
        };
        let text = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n".to_owned()
            + &String::from_iter(calls.map(kernel));
        Unit::from_text(&format!("libclc-{ty}.cl"), &text, &[])
    };
    ["float", "double", "float4"].into_iter().map(unit).collect()
}
