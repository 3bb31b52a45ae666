//! Virtual registers.

use std::fmt;

use crate::{Reg, Symbol, VReg};

/// What is known of a virtual register.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VRegData {
    /// What follows the `%`.
    pub name: VRegName,
    /// Its class or its bank, which only the target can tell apart; `_` if it is generic.
    pub class: Option<Symbol>,
    /// Its GlobalISel type.
    pub ty: Option<Type>,
    /// `preferred-register`
    pub hint: Option<Reg>,
    /// Whether the `registers:` table lists it. One with a hint is listed in any case.
    pub declared: bool,
    /// The target's `flags`, such as `WWM_REG`.
    #[doc(hidden)]
    pub flags: Box<[Symbol]>,
    /// The row's keys that are not known or do not parse, sorted and on one line.
    pub(crate) other_keys: Option<Symbol>,
}

impl VRegData {
    /// A register of which nothing is known but its name.
    pub(crate) fn named(name: VRegName) -> VRegData {
        let flags = Box::default();
        VRegData {
            name,
            class: None,
            ty: None,
            hint: None,
            declared: false,
            flags,
            other_keys: None,
        }
    }
}

/// The name of a virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum VRegName {
    /// `%7`
    Number(u32),
    /// `%sum`
    Named(Symbol),
}

impl fmt::Display for VRegName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            VRegName::Number(number) => write!(f, "%{number}"),
            VRegName::Named(name) => write!(f, "%{name}"),
        }
    }
}

/// An entry of the function's `liveins:` table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FunctionLiveIn {
    /// The physical register.
    pub reg: Symbol,
    /// The virtual register that it is copied to.
    pub vreg: Option<VReg>,
}

/// A GlobalISel type, such as `s32`, `p0` or `<vscale x 4 x s32>`, with single spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(pub Symbol);

impl Type {
    /// The size, unless it depends on the data layout or on the vector length.
    pub fn bits(self) -> Option<u64> {
        let text = self.0.as_str();
        let (count, element) = match text.strip_prefix('<') {
            Some(vector) => vector.strip_suffix('>')?.split_once(" x ")?,
            None => ("1", text),
        };
        let bits: u64 = element.strip_prefix(['s', 'i', 'f'])?.parse().ok()?;
        bits.checked_mul(count.parse().ok()?)
    }
}

/// A register that a row of `registers:` names, as LLVM's main branch writes during allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterLink {
    /// The row's own register.
    pub from: VReg,
    /// The key.
    pub kind: LinkKind,
    /// The register that it names.
    pub to: Reg,
}

/// The key of a [`RegisterLink`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    /// `split-from`
    SplitFrom,
    /// `assigned-phys`
    Assigned,
    /// `anti-hints`
    AntiHint,
}
