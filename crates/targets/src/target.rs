//! Chooses the target of a file.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use mirlathe_ir::{Function, InstData, Module, Spelling, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::processor::Processor;
use crate::{Arch, OperandType, Properties, Subtarget, Table, TargetSpec};

/// Where a target's architecture came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The command line.
    Flags,
    /// The IR module's `target triple`.
    Module,
    /// The first `RUN:` line that names one.
    RunLine,
    /// Nothing named one.
    Host,
}

/// A guessed target that the code is not for.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "the code does not fit {triple}, {origin}, which has no `{example}`; name the target with -mtriple"
)]
pub struct WrongGuess {
    triple: String,
    origin: Origin,
    example: String,
}

/// The target of a file. Clones share their work.
#[derive(Clone, Debug)]
pub struct Target {
    triple: String,
    cpu: String,
    features: String,
    abi: Option<String>,
    origin: Origin,
    table: Option<Table>,
    /// By CPU, CPU to tune for, and features.
    processors: Arc<Mutex<FxHashMap<[String; 3], Arc<Processor>>>>,
}

fn host_triple() -> String {
    let arch = if cfg!(target_arch = "x86") { "i686" } else { std::env::consts::ARCH };
    let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-gnu" };
    format!("{arch}-{system}")
}

impl Target {
    /// The target that `flags` name, or else the host.
    pub fn new(flags: &TargetSpec) -> Target {
        let origin = if flags.names_arch() { Origin::Flags } else { Origin::Host };
        Target::of(flags.triple_or(&host_triple()), flags, origin)
    }

    /// The target from `flags`, else the IR module, else the file's `RUN:` lines, else the host.
    /// Unless `flags` name the architecture, a `RUN:` line also supplies the CPU and features.
    pub fn resolve(flags: &TargetSpec, module: &Module) -> Target {
        let written = module.ir.as_ref().and_then(|ir| ir.triple());
        let fallback = written.map_or_else(host_triple, str::to_owned);
        if flags.names_arch() {
            return Target::of(flags.triple_or(&fallback), flags, Origin::Flags);
        }
        let lines = module.run_lines();
        let mut specs = lines.iter().map(|line| TargetSpec::from_words(line.split_whitespace()));
        let suits = |spec: &TargetSpec| match written {
            Some(triple) => Arch::of_triple(&spec.triple_or(triple)) == Arch::of_triple(triple),
            None => spec.names_arch(),
        };
        let run = specs.clone().find(suits).or_else(|| specs.next().filter(|_| written.is_none()));
        let run = run.unwrap_or_default();
        let (triple, origin) = match written {
            Some(_) => (fallback, Origin::Module),
            None if run.names_arch() => (run.triple_or(&fallback), Origin::RunLine),
            None => (fallback, Origin::Host),
        };
        let names_processor = flags.cpu.is_some() || !flags.attrs.is_empty();
        Target::of(triple, if names_processor { flags } else { &run }, origin)
    }

    fn of(triple: String, spec: &TargetSpec, origin: Origin) -> Target {
        Target {
            table: Arch::of_triple(&triple).and_then(Arch::table),
            triple,
            cpu: spec.cpu.clone().unwrap_or_default(),
            features: spec.attrs.join(","),
            abi: spec.abi.clone(),
            origin,
            processors: Arc::default(),
        }
    }

    /// The same target with an imported table. If nothing named the target, the table does.
    #[doc(hidden)]
    pub fn with_table(self, table: Table) -> Target {
        let triple =
            if self.origin == Origin::Host { table.triple().to_owned() } else { self.triple };
        Target { triple, table: Some(table), processors: Arc::default(), ..self }
    }

    /// The triple.
    pub fn triple(&self) -> &str {
        &self.triple
    }

    /// The architecture, if it is one of those with embedded tables.
    pub fn arch(&self) -> Option<Arch> {
        Arch::of_triple(&self.triple)
    }

    /// Where the architecture came from.
    #[doc(hidden)]
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// Whether neither the flags nor the IR module named it.
    #[doc(hidden)]
    pub fn is_guessed(&self) -> bool {
        matches!(self.origin, Origin::RunLine | Origin::Host)
    }

    /// Whether it has a table.
    pub fn has_table(&self) -> bool {
        self.table.is_some()
    }

    /// Rewrites what llc writes but cannot read. A module that it can read stays as it is.
    pub fn repair(&self, module: &mut Module) {
        module.functions.iter_mut().for_each(Function::repair);
        if !self.arch().is_some_and(|arch| arch.backend().has_repairs()) {
            return;
        }
        for index in 0..module.functions.len() {
            let subtarget = self.subtarget(module, &module.functions[index]);
            let function = &mut module.functions[index];
            let repaired = |inst| Some((inst, subtarget.repair(&function[inst])?));
            let edits: Vec<_> = function.layout().all_insts().filter_map(repaired).collect();
            edits.into_iter().for_each(|(inst, data)| function[inst] = data);
        }
    }

    /// The flags that name it.
    pub fn spec(&self) -> TargetSpec {
        let unless_empty = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        let attrs = unless_empty(&self.features).into_iter().collect();
        TargetSpec {
            cpu: unless_empty(&self.cpu),
            attrs,
            abi: self.abi.clone(),
            ..TargetSpec::of_triple(&self.triple)
        }
    }

    fn processor(&self, key: [String; 3]) -> Arc<Processor> {
        let mut known = self.processors.lock().unwrap_or_else(PoisonError::into_inner);
        let make = |key: &[String; 3]| {
            Arc::new(Processor::new(&self.triple, self.table, key.each_ref().map(String::as_str)))
        };
        known.entry(key).or_insert_with_key(make).clone()
    }

    /// The target as `function` of `module` sees it. As in llc, the function's CPU goes before the
    /// target's, and the target's features are applied after the function's.
    pub fn subtarget(&self, module: &Module, function: &Function) -> Subtarget {
        let ir = module.ir_function(function);
        let attribute = |name| ir.as_ref().and_then(|ir| ir.attribute(name)).unwrap_or_default();
        let cpu = Some(attribute("target-cpu")).filter(|cpu| !cpu.is_empty());
        let key = [
            cpu.map_or_else(|| self.cpu.clone(), String::from),
            attribute("tune-cpu").into_owned(),
            format!("{},{}", attribute("target-features"), self.features),
        ];
        let subtarget = Subtarget::new(self.processor(key), function, ir.as_ref());
        if self.arch() != Some(Arch::RiscV) {
            return subtarget;
        }
        let flags = module.ir.iter().flat_map(|ir| ir.module_flags());
        let abi = flags.filter(|it| it.0.trim_matches('"') == "target-abi").map(|it| it.1);
        match abi.chain(self.abi.clone()).next().as_deref().map(|it| it.trim_matches('"')) {
            Some("ilp32" | "lp64" | "ilp32e" | "lp64e") => subtarget.saving_no_floats(),
            _ => subtarget,
        }
    }

    /// The target as a plain function without attributes sees it.
    #[doc(hidden)]
    pub fn plain_subtarget(&self) -> Subtarget {
        Subtarget::plain(self.processor([self.cpu.clone(), String::new(), self.features.clone()]))
    }

    /// Fails if the target was guessed, and the code does not [fit](Self::fits) it.
    pub fn check_fit(&self, module: &Module) -> Result<(), WrongGuess> {
        let example = self.is_guessed().then(|| self.foreign_name(module)).flatten();
        let (triple, origin) = (self.triple.clone(), self.origin);
        example.map_or(Ok(()), |example| Err(WrongGuess { triple, origin, example }))
    }

    /// Whether the table has two thirds of the opcodes, registers and classes that the code names.
    /// A few unknown names are just a newer LLVM.
    #[doc(hidden)]
    pub fn fits(&self, module: &Module) -> bool {
        self.foreign_name(module).is_none()
    }

    /// Of the embedded targets that [fit](Self::fits) `module`, the one that lacks the fewest of its
    /// names; of several, the host.
    #[doc(hidden)]
    pub fn best_fit(module: &Module) -> Option<Target> {
        let embedded = Arch::ALL.map(|arch| TargetSpec::of_triple(arch.variants()[0].triple));
        let all = std::iter::once(TargetSpec::default()).chain(embedded).map(|it| Target::new(&it));
        let fitting = all.filter(|target| target.has_table() && target.fits(module));
        fitting.min_by_key(|target| target.foreign_names(module).0.len())
    }

    /// One of the unknown names, if there are too many.
    fn foreign_name(&self, module: &Module) -> Option<String> {
        let (foreign, total) = self.foreign_names(module);
        let are_many = 3 * foreign.len() > total;
        foreign.into_iter().next().filter(|_| are_many)
    }

    /// The opcodes, registers and classes that the table lacks, and how many the code names in all.
    fn foreign_names(&self, module: &Module) -> (Vec<String>, usize) {
        let Some(table) = self.table else { return (Vec::new(), 0) };
        let [mut opcodes, mut registers, mut classes] =
            [(); 3].map(|()| FxHashSet::<Symbol>::default());
        for function in &module.functions {
            for inst in function.layout().all_insts().map(|inst| &function[inst]) {
                opcodes.extend((!inst.is_unread()).then_some(inst.opcode));
                registers.extend(inst.regs().filter_map(|(_, operand)| operand.reg.as_phys()));
            }
            classes.extend(function.vregs().filter_map(|vreg| function[vreg].class));
        }
        let is_common = |name: &str| {
            name.starts_with("G_")
                || table.opcode(name).is_some_and(|op| op.is(Properties::TARGET_INDEPENDENT))
        };
        opcodes.retain(|name| !is_common(name.as_str()));
        classes.remove(&Symbol::new("_"));
        let total = opcodes.len() + registers.len() + classes.len();
        opcodes.retain(|name| table.opcode(name.as_str()).is_none());
        registers.retain(|name| table.register(name.as_str()).is_none());
        classes.retain(|name| {
            table.class(name.as_str()).is_none() && table.bank(name.as_str()).is_none()
        });
        let kinds = [(opcodes, ""), (registers, "$"), (classes, "")];
        let names = kinds.into_iter().flat_map(|(names, sigil)| {
            BTreeSet::from_iter(names).into_iter().map(move |name| format!("{sigil}{name}"))
        });
        (names.collect(), total)
    }
}

impl Spelling for Target {
    /// Generic opcodes are the same in every table, so any will do for a target without one.
    fn type_index(&self, inst: &InstData, index: usize) -> Option<u8> {
        let opcode = self.table.or_else(|| Arch::Hexagon.table())?.opcode(inst.opcode.as_str())?;
        match opcode.operand(index)?.ty {
            OperandType::Generic(number) if !opcode.is(Properties::VARIADIC) => Some(number),
            _ => None,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Origin::Flags => "the target on the command line",
            Origin::Module => "the target of the IR module",
            Origin::RunLine => "the target of the RUN line",
            Origin::Host => "the host's target",
        })
    }
}
