//! `mirlathe::target`

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::{
    BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Deref, Not, Sub, SubAssign,
};

use mirlathe::ir;
use mirlathe::target::*;

functions! {
    Arch::of_triple(triple: &str) -> Option<Arch>;
    Arch::name(this: Arch) -> &'static str;
    Opcode::instruction(this: Opcode, explicit: impl IntoIterator<Item = ir::Operand>) -> ir::InstData;
    Opcode::name(this: Opcode) -> &'static str;
    Opcode::properties(this: Opcode) -> Properties;
    Opcode::is(this: Opcode, properties: Properties) -> bool;
    Opcode::def_count(this: Opcode) -> usize;
    Opcode::ties(this: Opcode) -> impl Iterator<Item = (usize, usize)>;
    Properties::empty() -> Properties;
    Properties::all() -> Properties;
    Properties::bits(this: &Properties) -> u64;
    Properties::from_bits(bits: u64) -> Option<Properties>;
    Properties::from_bits_truncate(bits: u64) -> Properties;
    Properties::from_bits_retain(bits: u64) -> Properties;
    Properties::from_name(name: &str) -> Option<Properties>;
    Properties::is_empty(this: &Properties) -> bool;
    Properties::is_all(this: &Properties) -> bool;
    Properties::intersects(this: &Properties, other: Properties) -> bool;
    Properties::contains(this: &Properties, other: Properties) -> bool;
    Properties::insert(this: &mut Properties, other: Properties) -> ();
    Properties::remove(this: &mut Properties, other: Properties) -> ();
    Properties::toggle(this: &mut Properties, other: Properties) -> ();
    Properties::set(this: &mut Properties, other: Properties, value: bool) -> ();
    Properties::intersection(this: Properties, other: Properties) -> Properties;
    Properties::union(this: Properties, other: Properties) -> Properties;
    Properties::difference(this: Properties, other: Properties) -> Properties;
    Properties::symmetric_difference(this: Properties, other: Properties) -> Properties;
    Properties::complement(this: Properties) -> Properties;
    Properties::iter(this: &Properties) -> impl Iterator;
    Properties::iter_names(this: &Properties) -> impl Iterator;
    Subtarget::is_reserved(this: &Subtarget, reg: ir::Reg) -> bool;
    Subtarget::arch(this: &Subtarget) -> Option<Arch>;
    Subtarget::triple(this: &Subtarget) -> &str;
    Subtarget::cpu(this: &Subtarget) -> &str;
    Subtarget::tune_cpu(this: &Subtarget) -> &str;
    Subtarget::has_feature(this: &Subtarget, name: &str) -> bool;
    Subtarget::pointer_bits(this: &Subtarget) -> Option<u64>;
    Subtarget::describe(this: &Subtarget, inst: &ir::InstData) -> Option<Opcode>;
    Subtarget::ties(this: &Subtarget, inst: &ir::InstData) -> impl Deref<Target = [(usize, usize)]>;
    Target::new(flags: &TargetSpec) -> Target;
    Target::resolve(flags: &TargetSpec, module: &ir::Module) -> Target;
    Target::triple(this: &Target) -> &str;
    Target::arch(this: &Target) -> Option<Arch>;
    Target::has_table(this: &Target) -> bool;
    Target::repair(this: &Target, module: &mut ir::Module) -> ();
    Target::spec(this: &Target) -> TargetSpec;
    Target::subtarget(this: &Target, module: &ir::Module, function: &ir::Function) -> Subtarget;
    Target::check_fit(this: &Target, module: &ir::Module) -> Result<(), WrongGuess>;
    TargetSpec::of_triple(triple: &str) -> TargetSpec;
}

constants! {
    Properties::GENERIC: Properties;
    Properties::VARIADIC: Properties;
    Properties::OPTIONAL_DEF: Properties;
    Properties::PSEUDO: Properties;
    Properties::META: Properties;
    Properties::RETURN: Properties;
    Properties::CALL: Properties;
    Properties::BARRIER: Properties;
    Properties::TERMINATOR: Properties;
    Properties::BRANCH: Properties;
    Properties::INDIRECT_BRANCH: Properties;
    Properties::COMPARE: Properties;
    Properties::MOVE_IMMEDIATE: Properties;
    Properties::MOVE_REGISTER: Properties;
    Properties::BITCAST: Properties;
    Properties::SELECT: Properties;
    Properties::DELAY_SLOT: Properties;
    Properties::FOLDABLE_AS_LOAD: Properties;
    Properties::MAY_LOAD: Properties;
    Properties::MAY_STORE: Properties;
    Properties::MAY_RAISE_FP_EXCEPTION: Properties;
    Properties::PREDICABLE: Properties;
    Properties::NOT_DUPLICABLE: Properties;
    Properties::SIDE_EFFECTS: Properties;
    Properties::COMMUTABLE: Properties;
    Properties::CONVERTIBLE_TO_THREE_ADDRESS: Properties;
    Properties::CUSTOM_INSERTER: Properties;
    Properties::REMATERIALIZABLE: Properties;
    Properties::CHEAP_AS_A_MOVE: Properties;
    Properties::EXTRA_SOURCE_CONSTRAINTS: Properties;
    Properties::EXTRA_DEF_CONSTRAINTS: Properties;
    Properties::REG_SEQUENCE_LIKE: Properties;
    Properties::EXTRACT_SUBREG_LIKE: Properties;
    Properties::INSERT_SUBREG_LIKE: Properties;
    Properties::CONVERGENT: Properties;
    Properties::ADD: Properties;
    Properties::TRAP: Properties;
    Properties::VARIADIC_DEFS: Properties;
    Properties::TARGET_INDEPENDENT: Properties;
    Properties::CALL_FRAME_SETUP: Properties;
    Properties::CALL_FRAME_DESTROY: Properties;
}

traits! {
    Arch: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Hash];
    Opcode: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug];
    Properties: [Clone + Copy + Eq + Extend<Properties> + FromIterator<Properties> + IntoIterator + PartialEq + Send + Sync + Debug + Hash + BitAnd + BitAndAssign + BitOr + BitOrAssign + BitXor + BitXorAssign + Not + Sub + SubAssign];
    Subtarget: [Clone + Send + Sync + ir::Flow + Debug];
    Target: [Clone + Send + Sync + Debug];
    TargetSpec: [Clone + Default + Eq + PartialEq + Send + Sync + Debug];
    WrongGuess: [Clone + Send + Sync + std::error::Error + Debug + Display];
}

shapes! {
    Arch {
        Arch::X86 => [];
        Arch::AArch64 => [];
        Arch::Hexagon => [];
        Arch::Amdgpu => [];
        Arch::RiscV => [];
        _ => [];
    }
    TargetSpec {
        TargetSpec { triple, march, cpu, attrs, .. } => [triple: Option<String>, march: Option<String>, cpu: Option<String>, attrs: Vec<String>];
    }
}
