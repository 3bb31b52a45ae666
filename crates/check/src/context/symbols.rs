//! Whether the names that the code uses mean the same in the IR of both files.

use std::sync::{Mutex, PoisonError};

use mirlathe_ir::{Inst, IrConstant, IrModule, OperandKind, Pointer};
use rustc_hash::FxHashSet;

use crate::alias::{Pointers, Root};
use crate::subject::Subject;
use crate::verdict::Doubt;

/// The module flags that only debug information depends on. llc drops them along with that.
const DEBUG_FLAGS: [&str; 4] =
    ["Debug Info Version", "Dwarf Version", "CodeView", "debug-info-assignment-tracking"];

pub(crate) const MOVED_POINTER: &str = "the pointer of a memory operand has changed in the IR";

/// Compares two IR modules as far as functions refer to them. Threads can share it.
pub(crate) struct Symbols<'a> {
    /// `None` if they have the same text, or if a file has none.
    modules: Option<[&'a IrModule; 2]>,
    has_same_flags: bool,
    /// The globals that are the same, with all that they mention.
    same: Mutex<FxHashSet<String>>,
}

/// The globals that the function is, or names.
fn mentioned(subject: Subject) -> Vec<String> {
    let function = subject.function;
    let mut names = vec![function.name().to_owned()];
    let in_constant = |text: &str| IrConstant::parse(text, subject.ir).globals;
    for data in subject.code() {
        for operand in &data.operands {
            if let OperandKind::Global(name, _) | OperandKind::BlockAddress { function: name, .. } =
                operand.kind
            {
                names.push(name.decoded().into_owned());
            }
        }
        for access in &data.memory {
            match access.pointer {
                Some(Pointer::Global(name)) => names.push(name.decoded().into_owned()),
                Some(Pointer::IrConstant(text)) => names.extend(in_constant(text.as_str())),
                _ => {}
            }
        }
    }
    names.extend(function.constants().flat_map(|it| in_constant(&function[it].value)));
    names
}

impl<'a> Symbols<'a> {
    pub(crate) fn new([before, after]: [Option<&'a IrModule>; 2]) -> Symbols<'a> {
        let differ =
            |(a, b): &(&IrModule, &IrModule)| !std::ptr::eq(*a, *b) && a.text() != b.text();
        let modules = before.zip(after).filter(differ).map(<[_; 2]>::from);
        let flags = |module: &IrModule| {
            let mut flags = module.module_flags();
            flags.retain(|(name, _)| !DEBUG_FLAGS.contains(&name.as_str()));
            flags
        };
        let has_same_flags = modules.is_none_or(|[a, b]| flags(a) == flags(b));
        Symbols { modules, has_same_flags, same: Mutex::default() }
    }

    /// Gives the instructions of the second side that are said to access another local variable than before.
    pub(crate) fn compare(
        &self,
        subjects: [Subject; 2],
        trusts_globals: bool,
    ) -> Result<FxHashSet<Inst>, Doubt> {
        let mut moved = FxHashSet::default();
        let Some(modules) = self.modules else { return Ok(moved) };
        if !trusts_globals && !self.has_same_flags {
            return Err(Doubt::new("the module flags have changed in the IR"));
        }
        if !trusts_globals && let Some(name) = self.changed_global(modules, mentioned(subjects[0]))
        {
            return Err(Doubt::new(format!("@{name} has changed in the IR")));
        }
        let pointers = subjects.map(Pointers::new);
        let function = subjects[1].function;
        for inst in function.layout().all_insts() {
            for access in
                function[inst].memory.iter().filter(|it| !pointers[0].agrees_with(&pointers[1], it))
            {
                match pointers.each_ref().map(|it| it.resolve(access)) {
                    [(Root::Local(_), old), (Root::Local(_), new)] if old == new => {
                        moved.insert(inst)
                    }
                    _ => return Err(Doubt::new(MOVED_POINTER)),
                };
            }
        }
        Ok(moved)
    }

    fn changed_global(&self, modules: [&IrModule; 2], mut pending: Vec<String>) -> Option<String> {
        let mut same = self.same.lock().unwrap_or_else(PoisonError::into_inner);
        let mut seen = FxHashSet::default();
        while let Some(name) = pending.pop() {
            if same.contains(&name) || seen.contains(&name) {
                continue;
            }
            match modules.map(|module| module.describe_global(&name)) {
                [Some(old), Some(new)] if old.text == new.text => {
                    pending.extend(old.globals.iter().cloned())
                }
                [None, None] => {}
                _ => return Some(name),
            }
            seen.insert(name);
        }
        same.extend(seen);
        None
    }
}
