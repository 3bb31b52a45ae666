//! What goes across lanes or into inactive ones, and registers that are chosen by an index.

use super::Wave;
use crate::values::{Input, Op, Place, Trap, Value};

pub(super) fn whole_wave(w: &Wave) -> Option<()> {
    let (word, exec) = (|index| w.source(index, 32), w.mask("exec"));
    match w.stem() {
        "V_READLANE_B32" | "SI_RESTORE_S32_FROM_VGPR" => w.put(0, word(1).in_lane(word(2))),
        "V_READFIRSTLANE_B32" => w.put(0, word(1).in_lane(exec.unary(Op::TrailingZeros))),
        "V_WRITELANE_B32" | "SI_SPILL_S32_TO_VGPR" => {
            w.put(
                0,
                (word(2) & (w.lanes - 1)).eq(w.input(Input::Lane, 32)).select(word(1), word(3)),
            );
        }
        "WWM_COPY" => w.copy(0, 1),
        _ => return super::memory::spill(w, true),
    }
    Some(())
}

/// The words of `vector` from the one that `first` names up. That is a register, or a part's index.
fn words_from(w: &Wave, vector: usize, first: usize) -> Vec<Place> {
    let (table, whole) = (w.lifter.machine.table, w.place(vector));
    let words = Vec::from_iter((0..whole.bits() / 32).map(|nth| whole.part(32 * nth, 32)));
    let skipped = match w.data.imm(first) {
        Some(number) => {
            let index = table.sub_indices().find(|it| it.index() as i64 == number);
            index.and_then(|it| table.sub_index_offset(it)).map(|bits| bits as usize / 32)
        }
        None => words.iter().position(|it| {
            it.0.iter().map(|it| (it.storage, it.offset)).eq(w
                .place(first)
                .0
                .iter()
                .map(|it| (it.storage, it.offset)))
        }),
    };
    w.require(skipped.is_some());
    words.into_iter().skip(skipped.unwrap_or(0)).collect()
}

fn read<'t>(w: &Wave<'_, 't>, words: &[Place], index: Value<'t>) {
    let words = Vec::from_iter(words.iter().map(|it| w.join(w.read(it, false))));
    w.put(0, w.look_up(&words, index, w.undefined(32)));
}

fn write<'t>(w: &Wave<'_, 't>, words: &[Place], index: Value<'t>, value: Value<'t>) {
    w.trap_if(!index.ult(words.len() as u32), Trap::Uncovered);
    for (nth, word) in (0u32..).zip(words) {
        w.write(word, &[index.eq(nth).select(value, w.join(w.read(word, true)))]);
    }
}

pub(super) fn indexed(w: &Wave) -> Option<()> {
    let (function, word) = (w.lifter.function, |index| w.source(index, 32));
    // An implicit operand names all the registers that may be meant.
    let whole = || {
        let is_wide = |index| {
            !w.physical_name(index).starts_with("exec")
                && w.data
                    .reg(index)
                    .and_then(|it| w.lifter.place(it))
                    .is_some_and(|it| it.bits() > 32)
        };
        w.data
            .regs()
            .find(|&(index, it)| it.is_implicit() && it.is_use() && is_wide(index))
            .map_or(0, |it| it.0)
    };
    let (m0, short_index) = (|| w.named("m0"), || w.named("m0") & 0xff);
    match w.stem().rsplit_once("_B32_V").map_or(w.stem(), |it| it.0) {
        "V_MOVRELS_B32" | "S_MOVRELS_B32" => read(w, &words_from(w, whole(), 1), m0()),
        "V_MOV_B32_indirect_read" => read(w, &words_from(w, whole(), 1), short_index()),
        "V_MOVRELD_B32" | "S_MOVRELD_B32" => write(w, &words_from(w, whole(), 0), m0(), word(1)),
        "V_MOV_B32_indirect_write" => write(w, &words_from(w, whole(), 0), short_index(), word(1)),
        "V_INDIRECT_REG_READ_GPR_IDX" => read(w, &words_from(w, 1, 3), word(2)),
        "V_INDIRECT_REG_WRITE_GPR_IDX" => {
            w.copy(0, 1);
            write(w, &words_from(w, 0, 4), word(3), word(2));
        }
        "V_INDIRECT_REG_WRITE_MOVREL" | "S_INDIRECT_REG_WRITE_MOVREL" => {
            w.copy(0, 1);
            write(w, &words_from(w, 0, 3), m0(), word(2));
        }
        // The mode would also change any other vector instruction.
        "S_SET_GPR_IDX_ON" => {
            let mut names =
                function.layout().insts_after(w.inst()).map(|it| function[it].opcode.as_str());
            let user =
                if w.imm(1) == 1 { "V_MOV_B32_indirect_read" } else { "V_MOV_B32_indirect_write" };
            let other = names.find(|&it| {
                it == "S_SET_GPR_IDX_OFF" || it == "COPY" || it.starts_with("V_") && it != user
            });
            w.require(other == Some("S_SET_GPR_IDX_OFF") && matches!(w.imm(1), 1 | 8));
            w.write(
                &w.named_place("m0"),
                &[m0().insert(0, word(0).low(8)).insert(12, w.number(4, w.imm(1)))],
            );
        }
        "S_SET_GPR_IDX_OFF" => {}
        // From gfx10 on it works in each half of a wave of 64 by itself.
        "DS_BPERMUTE_B32" => {
            w.require(w.lanes == 32 || !w.has("gfx10-insts"));
            w.put(0, w.is_active().select(word(2), 0).in_lane((word(1) + word(3)) >> 2));
        }
        _ => return None,
    }
    Some(())
}
