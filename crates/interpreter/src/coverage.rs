//! What a module uses that has no semantics.

use std::collections::BTreeMap;

use mirlathe_semantics::values::Unknown;

use crate::Program;
use crate::stop::{Location, Result};

/// How much of a module has semantics. Debug instructions do not count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// How many instructions it has.
    pub instructions: u64,
    /// How many functions.
    pub functions: u64,
    /// How many of those have an instruction without semantics.
    pub incomplete_functions: u64,
    /// Those instructions, by their opcodes.
    pub unknown: BTreeMap<&'static str, Vec<Location>>,
}

/// Lifts every instruction of `program`, or `only` of one function.
pub fn coverage(program: &Program, only: Option<usize>) -> Result<Coverage> {
    let mut coverage = Coverage::default();
    for (index, function) in program
        .module
        .functions
        .iter()
        .enumerate()
        .filter(|it| only.is_none_or(|only| only == it.0))
    {
        let (lifter, mut is_complete) = (program.lifter(index)?, true);
        for inst in function.layout().all_insts().filter(|&inst| !function[inst].is_debug()) {
            coverage.instructions += 1;
            let is_member = function[inst].bundled && !lifter.machine.runs_bundles_in_order();
            if !is_member
                && let Err(Unknown::Opcode(inst) | Unknown::Operands(inst)) = lifter.lift(inst)
            {
                let location = Location { function: index, inst: Some(inst) };
                coverage.unknown.entry(function[inst].opcode.as_str()).or_default().push(location);
                is_complete = false;
            }
        }
        coverage.functions += 1;
        coverage.incomplete_functions += u64::from(!is_complete);
    }
    Ok(coverage)
}
