//! Why a function gets no registers.

use mirlathe_ir::Inst;

#[derive(Debug)]
pub(super) enum Failure {
    /// The pass cannot do it, and LLVM can.
    Unsupported(Option<Inst>, String),
    /// The operands of an instruction do not fit into the registers of a bank.
    NoRoom(Option<Inst>, &'static str),
}

pub(super) type Result<T = ()> = std::result::Result<T, Failure>;

pub(super) fn unsupported<T>(inst: impl Into<Option<Inst>>, reason: impl ToString) -> Result<T> {
    Err(Failure::Unsupported(inst.into(), reason.to_string()))
}
