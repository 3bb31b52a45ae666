//! Scalars that are put into an undefined vector. Every instruction that writes a scalar clears the
//! rest of its register, and llc counts on that: it reads the byte from `ADDV` as a word.

use mirlathe_ir::{OperandKind, RegOperand, Symbol};

use crate::values::{Builder, insert};

fn is_scalar(index: Symbol) -> bool {
    matches!(index.as_str(), "bsub" | "hsub" | "ssub")
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    let result = b.data.reg(0).filter(|it| it.reg.as_virt().is_some())?;
    match b.name() {
        "INSERT_SUBREG" => {
            let OperandKind::SubRegIndex(index) = b.data.operands.get(3)?.kind else { return None };
            let is_empty = |base: &RegOperand| {
                let def = base.reg.as_virt().and_then(|vreg| b.lifter.only_def(vreg));
                base.is_undef() || def.is_some_and(|it| it.opcode == "IMPLICIT_DEF")
            };
            (is_scalar(index) && is_empty(b.data.reg(1)?)).then_some(())?;
            b.set_elements(0, &[]);
            b.wipe(&b.place(0), true);
            insert(b, 2, 3);
        }
        "COPY" if result.is_undef() && result.subreg.is_some_and(is_scalar) => {
            b.wipe(&b.lifter.place(&result.with_subreg(None))?, true);
            b.write(&b.place(0), &b.read(&b.place(1).part(0, b.bits(0)), false));
            b.keep(0);
        }
        _ => return None,
    }
    Some(())
}
