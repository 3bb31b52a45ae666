//! The table of reductions.
//!
//! A strategy is a function that walks its sites in a fixed order, asks the [`Picker`] at each,
//! and edits where the answer is yes. It need not check that the result is valid or smaller.

mod blocks;
mod header;
mod instructions;
mod ir_module;
mod ir_references;
mod operands;
mod tables;

use std::ops::Range;

use mirlathe_ir::{Function, Module};

pub use self::header::{renumber, tidy};
pub(crate) use self::ir_module::has_code;
pub use self::ir_module::{prune_ir, without_paths};
use crate::case::Case;
use crate::edit::{Edit, Picker};

/// A named kind of edit.
#[derive(Debug)]
pub struct Reduction {
    /// Its name on the command line.
    pub name: &'static str,
    /// What it does.
    pub about: &'static str,
    pub(crate) strategies: &'static [Strategy],
}

#[derive(Clone, Copy, Debug)]
enum Walk {
    File(fn(&mut Module, &mut Picker)),
    Each(fn(&mut Edit)),
    /// Over each function's header, which needs no target.
    Header(fn(&mut Function, &mut Picker)),
}

/// When in a round a strategy is tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Before all else, and later with the structure.
    Opening,
    Structure,
    Detail,
}

#[derive(Debug)]
pub(crate) struct Strategy {
    walk: Walk,
    pub(crate) stage: Stage,
    /// Whether it is also tried at the opening, on all sites at once, to make all later tests quick.
    early: bool,
    /// Whether many of its sites are likely to go together.
    pub(crate) halves: bool,
    /// Whether `-simplify-mir` asks for it.
    pub(crate) drops_defaults: bool,
}

impl Strategy {
    const fn new(stage: Stage, walk: Walk) -> Strategy {
        Strategy { walk, stage, early: false, halves: true, drops_defaults: false }
    }

    const fn early(self) -> Strategy {
        Strategy { early: true, ..self }
    }

    const fn one_by_one(self) -> Strategy {
        Strategy { halves: false, ..self }
    }

    pub(crate) fn runs_in(&self, stage: Stage) -> bool {
        match stage {
            Stage::Opening => self.stage == Stage::Opening || self.early,
            Stage::Structure => self.stage != Stage::Detail,
            Stage::Detail => self.stage == Stage::Detail,
        }
    }

    fn apply(&self, case: &Case, chosen: Range<usize>) -> (Module, usize) {
        let (mut module, mut pick) = (case.module.clone(), Picker::new(chosen));
        match self.walk {
            Walk::File(walk) => walk(&mut module, &mut pick),
            Walk::Header(walk) => module.functions.iter_mut().for_each(|it| walk(it, &mut pick)),
            Walk::Each(walk) => {
                for (function, before) in module.functions.iter_mut().zip(&case.module.functions) {
                    let (subtarget, input) = (case.input.subtarget(function), &*case.input);
                    walk(&mut Edit {
                        function,
                        before,
                        subtarget,
                        pick: &mut pick,
                        module: &case.module,
                        input,
                    });
                }
            }
        }
        (module, pick.seen())
    }

    pub(crate) fn sites(&self, case: &Case) -> usize {
        self.apply(case, 0..0).1
    }

    pub(crate) fn candidate(&self, case: &Case, chosen: Range<usize>) -> String {
        case.input.print(&self.apply(case, chosen).0)
    }
}

const fn structure(walk: fn(&mut Edit)) -> Strategy {
    Strategy::new(Stage::Structure, Walk::Each(walk))
}

const fn detail(walk: fn(&mut Edit)) -> Strategy {
    Strategy::new(Stage::Detail, Walk::Each(walk))
}

const fn keys(walk: fn(&mut Function, &mut Picker)) -> Strategy {
    Strategy::new(Stage::Detail, Walk::Header(walk))
}

const fn file(walk: fn(&mut Module, &mut Picker)) -> Strategy {
    Strategy::new(Stage::Detail, Walk::File(walk))
}

macro_rules! reductions {
    ($($name:literal, $about:literal, [$($strategy:expr),*];)*) => {
        /// All reductions, in the order in which they are tried.
        pub static REDUCTIONS: &[Reduction] = &[$(Reduction { name: $name, about: $about, strategies: &[$($strategy),*] }),*];
    };
}

reductions! {
    "ir-module", "Remove the IR module and all that refers to it",
        [file(ir_module::whole).early()];
    "functions", "Remove machine functions",
        [Strategy::new(Stage::Opening, Walk::File(ir_module::functions)), file(ir_module::machine_functions)];
    "debug-info", "Remove debug instructions, locations and numbers",
        [detail(instructions::debug_info).early()];
    "ir-bodies", "Cut IR functions down to stubs",
        [file(ir_module::bodies).early(), file(ir_module::signatures)];
    "ir-globals", "Remove what nothing in the file uses: globals, declarations, types, metadata",
        [file(ir_module::unused).early(), file(ir_module::roots)];
    "blocks", "Remove blocks, and lead their edges on to the next that stays",
        [structure(blocks::blocks)];
    "instructions", "Remove instructions; their values become undef, live-ins, IMPLICIT_DEFs or earlier ones",
        [structure(instructions::to_undef), structure(instructions::to_earlier).one_by_one(),
         detail(instructions::to_implicit_def).one_by_one()];
    "branches", "Remove terminators",
        [structure(blocks::terminators)];
    "edges", "Remove edges, and then probabilities and lists of successors",
        [structure(blocks::edges).one_by_one(), detail(blocks::successor_lists)];
    "merge-blocks", "Join a block to its only predecessor, or to the block above it",
        [structure(blocks::merge), detail(blocks::concatenate)];
    "call-frames", "Remove pairs of call-frame instructions",
        [structure(instructions::call_frames)];
    "bundles", "Take bundles apart",
        [structure(instructions::bundles)];
    "phi-inputs", "Turn PHIs into copies of one input",
        [detail(blocks::phi_inputs).one_by_one()];
    "jump-table-entries", "Remove entries of jump tables, and unused tables",
        [detail(tables::jump_tables)];
    "implicit-operands", "Remove implicit operands and call masks that the opcode does not need",
        [detail(operands::implicit)];
    "memory-operands", "Remove memory operands",
        [detail(operands::memory)];
    "register-uses", "Mark reads undef, and remove implicit ones",
        [detail(operands::uses)];
    "register-defs", "Move definitions to IMPLICIT_DEFs",
        [detail(instructions::definitions).one_by_one(), detail(operands::implicit_definitions)];
    "register-masks", "Take registers out of call masks",
        [detail(operands::masks)];
    "register-flags", "Clear killed, dead and renamable",
        [detail(operands::flags)];
    "register-hints", "Clear preferred registers",
        [detail(tables::hints)];
    "instruction-flags", "Clear the flags of instructions",
        [detail(instructions::flags)];
    "live-ins", "Remove live-ins of blocks and functions",
        [detail(tables::live_ins)];
    "ir-instruction-references", "Remove IR values and metadata from memory operands",
        [detail(ir_references::instructions)];
    "ir-block-references", "Remove the IR blocks of machine blocks",
        [detail(ir_references::blocks)];
    "ir-function-references", "Remove the allocas of stack objects",
        [detail(ir_references::stack_objects)];
    "block-attributes", "Remove alignments and other attributes of blocks",
        [detail(blocks::attributes)];
    "stack-objects", "Remove stack objects; their uses move to another",
        [detail(tables::stack_objects)];
    "constants", "Remove constants; their uses move to another",
        [detail(tables::constants)];
    "call-sites", "Remove rows of call-site information",
        [detail(tables::call_sites)];
    "tidy", "Drop default YAML and the table of registers; renumber registers, blocks and stack objects",
        [Strategy { drops_defaults: true, ..keys(header::defaults) }, keys(header::empty_maps),
         keys(header::register_table), keys(header::numbers), file(header::blank_lines)];
    "function-properties", "Remove keys of the header and of frameInfo",
        [keys(header::properties), keys(header::frame_info)];
    "target-info", "Remove machineFunctionInfo and its keys",
        [keys(header::target_info), keys(header::target_keys)];
    "ir-attributes", "Remove IR attributes and target features",
        [file(ir_module::attributes), file(ir_module::features)];
    "ir-metadata", "Remove optional parts of IR metadata",
        [file(ir_module::metadata)];
    "ir-paths", "Take the folders and checksums out of the names of source files",
        [file(ir_module::paths)];
}
