//! The registers that have a role.

use mirlathe_targets::{PhysReg, Table};

/// Registers, each given by its own name or by that of a class.
#[derive(Clone, Copy, Debug)]
pub struct RegisterSet(pub(crate) &'static [&'static str]);

impl RegisterSet {
    /// Whether `reg` is in one of the classes, or overlaps one of the registers.
    pub fn contains(self, table: Table, reg: PhysReg) -> bool {
        self.0.iter().any(|name| match table.register(name) {
            Some(named) => table.overlap(named, reg),
            None => table.class(name).is_some_and(|class| table.class_contains(class, reg)),
        })
    }

    /// Whether it has none.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The registers that are given by their own names.
    pub fn named(self, table: Table) -> impl Iterator<Item = PhysReg> {
        self.0.iter().filter_map(move |name| table.register(name))
    }
}

/// What a target uses its registers for. Where nothing is known of a target, all are empty.
#[derive(Debug)]
pub struct Roles {
    /// The stack pointer.
    pub stack_pointer: RegisterSet,
    /// The program counter, if branches say that they write it.
    pub program_counter: RegisterSet,
    /// A return goes to the address in it, and need not name it.
    pub link: RegisterSet,
    /// An instruction that writes one changes which others are valid, and what they compute.
    pub mode: RegisterSet,
    /// Their parts stand in another order than the tables say.
    pub reversed: RegisterSet,
    /// They always read as zero.
    pub zero: RegisterSet,
    /// The unwinder sets them before it enters a landing pad.
    pub unwinder: RegisterSet,
    /// They hold the rounding mode. Only a `strictfp` function may see a callee change them.
    pub fp_environment: RegisterSet,
    /// The other reserved registers that every callee leaves as they were.
    pub steady: RegisterSet,
    /// They change though no instruction names them, as a counter does.
    pub restless: RegisterSet,
    /// A narrow value in them is valid only with ones above it.
    pub boxed: RegisterSet,
    /// To use one of them changes state that other code, even the caller's, depends on.
    pub modal: RegisterSet,
    /// A copy among them is one of all their bits, and any instruction that takes one of their
    /// class takes them all, within its constraints.
    pub interchangeable: RegisterSet,
}

impl Roles {
    pub(crate) const NONE: Roles = Roles {
        stack_pointer: RegisterSet(&[]),
        program_counter: RegisterSet(&[]),
        link: RegisterSet(&[]),
        mode: RegisterSet(&[]),
        reversed: RegisterSet(&[]),
        zero: RegisterSet(&[]),
        unwinder: RegisterSet(&[]),
        fp_environment: RegisterSet(&[]),
        steady: RegisterSet(&[]),
        restless: RegisterSet(&[]),
        boxed: RegisterSet(&[]),
        modal: RegisterSet(&[]),
        interchangeable: RegisterSet(&[]),
    };
}
