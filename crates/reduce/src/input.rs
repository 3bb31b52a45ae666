//! What is remembered of the input.

use mirlathe_analysis::verify::{Finding, verify_function};
use mirlathe_ir::{Function, Module, Style, Symbol};
use mirlathe_targets::{Subtarget, Target};
use rustc_hash::{FxHashMap, FxHashSet};

/// What holds for all that comes of one input.
#[derive(Debug)]
pub(crate) struct Input {
    pub(crate) target: Target,
    /// A function keeps its subtarget when its attributes go: if they matter, the test names them.
    subtargets: FxHashMap<String, Subtarget>,
    plain: Subtarget,
    /// The input's own errors, by kind and opcode. They may be the point of the test.
    errors: FxHashSet<(&'static str, Option<Symbol>)>,
}

fn error_key(function: &Function, finding: &Finding) -> (&'static str, Option<Symbol>) {
    (finding.summary, finding.subject.inst().map(|inst| function[inst].opcode))
}

impl Input {
    pub(crate) fn new(module: &Module, target: &Target) -> Input {
        let (mut subtargets, mut errors) = (FxHashMap::default(), FxHashSet::default());
        for function in &module.functions {
            let subtarget = target.subtarget(module, function);
            let findings = verify_function(module, function, &subtarget).findings;
            errors.extend(findings.iter().map(|finding| error_key(function, finding)));
            subtargets.insert(function.name().to_owned(), subtarget);
        }
        Input { target: target.clone(), subtargets, plain: target.plain_subtarget(), errors }
    }

    pub(crate) fn subtarget(&self, function: &Function) -> &Subtarget {
        self.subtargets.get(function.name()).unwrap_or(&self.plain)
    }

    /// The errors of `function` that the input did not have.
    pub(crate) fn new_errors(&self, module: &Module, function: &Function) -> Vec<Finding> {
        let mut findings = verify_function(module, function, self.subtarget(function)).findings;
        findings.retain(|finding| !self.errors.contains(&error_key(function, finding)));
        findings
    }

    pub(crate) fn print(&self, module: &Module) -> String {
        module.print_with(Style { reprint: false, spelling: Some(&self.target) })
    }
}
