//! One program for one machine, and how it is built and run without mirlathe.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::generate;
use crate::supply::{self, DebugInfo, Machine, Program, Unit, cache};

/// Where programs come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Kind {
    /// Csmith's random programs.
    Csmith,
    /// Random SVE intrinsics and vectorized loops, run at 128, 512 and 2,048 bits.
    Sve,
    /// Random programs of high register pressure.
    Pressure,
    /// Lua 5.4.
    Lua,
    /// zlib.
    Zlib,
    /// bzip2.
    Bzip2,
    /// SQLite.
    Sqlite,
    /// C++ that throws and catches.
    Exceptions,
    /// A JSON library in C++, with exceptions.
    Json,
    /// Random AMDGPU kernels with divergent control flow, run by the wave interpreter. They always
    /// go through the three passes that lower it.
    Divergent,
    /// AMDGPU kernels that call libclc's maths: as `divergent`, but not run.
    Libclc,
}

impl Kind {
    pub(super) fn real(self) -> Option<Program> {
        match self {
            Kind::Csmith | Kind::Sve | Kind::Pressure | Kind::Divergent | Kind::Libclc => None,
            Kind::Lua => Some(Program::Lua),
            Kind::Zlib => Some(Program::Zlib),
            Kind::Bzip2 => Some(Program::Bzip2),
            Kind::Sqlite => Some(Program::Sqlite),
            Kind::Exceptions => Some(Program::Exceptions),
            Kind::Json => Some(Program::Json),
        }
    }

    /// Hexagon has no C library and no routines for floating point, so the real C programs are
    /// only compiled for it.
    pub(super) fn suits(self, machine: Machine) -> bool {
        match self {
            Kind::Divergent | Kind::Libclc => Machine::GPUS.contains(&machine),
            Kind::Sve => machine == Machine::AArch64,
            Kind::Csmith | Kind::Lua | Kind::Zlib | Kind::Bzip2 => Machine::CPUS.contains(&machine),
            _ => Machine::CPUS.contains(&machine) && machine != Machine::Hexagon,
        }
    }
}

pub(super) struct Case {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) machine: Machine,
    /// What the compiler is given. A generated program is given as optimized IR, which is cached.
    pub(super) units: Vec<Unit>,
    /// What the program is known to print, from a build for the host.
    pub(super) known_output: Option<String>,
    /// Whether it can be linked and run here. If not, it is only compiled and verified.
    pub(super) runnable: bool,
}

impl Case {
    /// `None` for a seed whose program does not end. Real programs ignore the seed.
    pub(super) fn new(
        kind: Kind,
        machine: Machine,
        seed: u64,
        flags: &[String],
    ) -> Result<Option<Case>> {
        let own = |name, text: String| Unit::from_text(&format!("{name}-{seed}.c"), &text, &[]);
        let mut units = match (kind, kind.real()) {
            (_, Some(program)) => program.units()?,
            (Kind::Sve, _) => vec![own("sve", generate::sve(seed))?],
            (Kind::Pressure, _) => vec![own("pressure", generate::pressure(seed))?],
            _ => supply::csmith(seed)?.into_iter().collect(),
        };
        let Some(first) = units.first() else { return Ok(None) };
        let name = kind.real().map_or_else(|| first.name.clone(), |real| real.name().to_owned());
        let known_output = supply::csmith_output(first);
        for unit in &mut units {
            unit.flags.extend_from_slice(flags);
            if kind.real().is_none() {
                unit.path = supply::ir(unit, machine, DebugInfo::Without)?;
                unit.flags.extend(["-Xclang", "-disable-llvm-passes"].map(str::to_owned));
            }
        }
        let runnable = match machine {
            Machine::X86_64 => host_runs(flags),
            Machine::Hexagon => kind == Kind::Csmith,
            _ => true,
        };
        Ok(Some(Case { name, kind, machine, units, known_output, runnable }))
    }

    /// The objects that clang alone makes.
    pub(super) fn direct_objects(&self) -> Result<Vec<PathBuf>> {
        let object = |unit: &Unit| {
            let job = self.machine.clang()?.args(&unit.flags).arg("-c").arg(&unit.path);
            cache::output_of(&format!("obj/{}/{}.o", self.machine, unit.name), job)
        };
        self.units.iter().map(object).collect()
    }

    /// What the program prints when clang alone builds it.
    pub(super) fn direct_output(&self) -> Result<String> {
        let objects = self.direct_objects()?;
        let name = format!("output/{}/{}.txt", self.machine, self.name);
        let path = cache::file(&name, &objects, |path| {
            let output = self.behaviour(&objects, &path.with_extension("exe"))?;
            Ok(fs::write(path, output)?)
        })?;
        Ok(fs::read_to_string(path)?)
    }

    /// Whether the program fails when clang alone builds it. A Csmith program that ends on the host
    /// may not where `long` has 32 bits.
    pub(super) fn fails_directly(&self) -> Result<bool> {
        Ok(self.direct_output()?.contains(FAILED))
    }

    /// Links and runs the objects; returns what they print, and how they end unless that is well.
    pub(super) fn behaviour(&self, objects: &[PathBuf], program: &Path) -> Result<String> {
        self.machine.link(objects, self.link_flags(), program)?;
        let patience = Duration::from_secs(if self.kind.real().is_some() { 60 } else { 10 });
        let mut behaviour = String::new();
        for &bits in self.vector_lengths() {
            let outcome =
                self.machine.run_with_vectors(program, bits)?.time_limit(patience).run()?;
            behaviour += &outcome.stdout_text();
            if !outcome.success() {
                behaviour += &format!("{FAILED} {}\n", outcome.ending);
            }
        }
        Ok(behaviour)
    }

    pub(super) fn link_flags(&self) -> &'static [&'static str] {
        self.kind.real().map_or(&[], Program::link_flags)
    }

    pub(super) fn vector_lengths(&self) -> &'static [u32] {
        if self.kind == Kind::Sve { &[128, 512, 2048] } else { &[256] }
    }
}

const FAILED: &str = "-- the program";

/// QEMU has no AVX-512, so only a host that has it can run such code.
fn host_runs(flags: &[String]) -> bool {
    let has = |feature| {
        fs::read_to_string("/proc/cpuinfo").is_ok_and(|info| info.split(' ').any(|f| f == feature))
    };
    let needs = |flag: &String| {
        flag == "-march=x86-64-v4" || (flag.contains("avx512") && !flag.starts_with("-mtune"))
    };
    !flags.iter().any(needs) || has("avx512vl")
}
