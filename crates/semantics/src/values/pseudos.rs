//! The pseudo-instructions that all targets have.

use mirlathe_ir::{OperandKind, RegOperand};

use super::{Builder, Place};

/// The part of the register in operand `whole` that the index in operand `index` names.
fn part(b: &Builder, whole: usize, index: usize) -> Place {
    let table = b.lifter.machine.table;
    let place = || {
        let inner = match b.data.operands.get(index)?.kind {
            OperandKind::SubRegIndex(name) => table.sub_index(name.as_str())?,
            OperandKind::Imm(number) => {
                table.sub_indices().find(|it| it.index() as i64 == number)?
            }
            _ => return None,
        };
        let operand: &RegOperand = b.data.reg(whole)?;
        let index = match operand.subreg {
            Some(outer) => table.compose(table.sub_index(outer.as_str())?, inner)?,
            None => inner,
        };
        b.lifter.place(&operand.with_subreg(Some(table.sub_index_name(index).into())))
    };
    let place = place();
    b.require(place.is_some());
    place.unwrap_or_default()
}

/// Writes the register in operand `from` to a part of the result.
pub(crate) fn insert(b: &Builder, from: usize, index: usize) {
    let (to, from) = (part(b, 0, index), b.place(from));
    let bits = to.bits().min(from.bits());
    b.write(&to.part(0, bits), &b.read(&from.part(0, bits), false));
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    let is_physical = |index| b.data.reg(index).is_some_and(|it| it.reg.as_phys().is_some());
    match b.name() {
        "COPY" | "COPY_TO_REGCLASS" => b.copy(0, 1),
        "IMPLICIT_DEF" | "INIT_UNDEF" | "G_IMPLICIT_DEF" if is_physical(0) => {
            b.wipe(&b.place(0), false)
        }
        "IMPLICIT_DEF" | "INIT_UNDEF" | "G_IMPLICIT_DEF" => b.set_elements(0, &[]),
        "KILL" if b.data.reg(0).is_some_and(|it| it.is_def()) && !is_physical(0) => b.copy(0, 1),
        "KILL" | "PHI" | "G_PHI" | "BUNDLE" => (0..b.data.operands.len()).for_each(|it| b.keep(it)),
        "EXTRACT_SUBREG" => b.set_elements(0, &b.read(&part(b, 1, 2), false)),
        "INSERT_SUBREG" => {
            b.copy(0, 1);
            insert(b, 2, 3);
        }
        // It emits nothing, so the upper bits are whatever the definition of the part left.
        "SUBREG_TO_REG" if is_physical(0) && part(b, 0, 3).fields().eq(b.place(2).fields()) => {
            b.keep(0)
        }
        "SUBREG_TO_REG" => {
            b.require(b.imm(1) == 0);
            b.set_elements(0, &[]);
            b.wipe(&b.place(0), !b.lifter.is_strict || b.has_cleared_upper_bits(2));
            insert(b, 2, 3);
        }
        "REG_SEQUENCE" => {
            b.set_elements(0, &[]);
            (1..b.data.operands.len()).step_by(2).for_each(|from| insert(b, from, from + 1));
        }
        "CFI_INSTRUCTION"
        | "EH_LABEL"
        | "GC_LABEL"
        | "ANNOTATION_LABEL"
        | "LIFETIME_START"
        | "LIFETIME_END"
        | "PSEUDO_PROBE"
        | "FAKE_USE"
        | "MEMBARRIER"
        | "JUMP_TABLE_DEBUG_INFO" => {}
        "ARITH_FENCE" => b.copy(0, 1),
        "LOAD_STACK_GUARD" => {
            let guard = super::Label::Global(mirlathe_ir::IrName::new("__stack_chk_guard"));
            b.set(0, b.load(b.address(guard), b.bits(0)));
        }
        // With no instruction but `nop`, it only keeps the optimizer away, or aligns code.
        "INLINEASM" => {
            let text = b.data.operands.first().map(|it| &it.kind);
            let is_idle = |line: &str| {
                let alignment = line.trim().strip_prefix(".p2align ");
                matches!(line.trim(), "" | "nop")
                    || alignment.is_some_and(|it| it.parse::<u8>().is_ok())
            };
            let is_empty = matches!(text, Some(OperandKind::External(text, _)) if text.decoded().lines().all(is_idle));
            is_empty.then_some(())?;
            (0..b.data.operands.len()).for_each(|it| b.keep(it));
            for (def, input) in b.lifter.machine.subtarget.ties(b.data) {
                b.write(&b.place(def), &b.read(&b.place(input), false));
            }
        }
        _ => return None,
    }
    Some(())
}
