//! Jumps, calls, hardware loops and frames.

use mirlathe_ir::{FrameState, Operand, OperandKind};

use super::{Member, ON_FALSE};
use crate::values::{Exit, Label, Value};

/// Goes to a block, or else to a function that returns for us.
fn go<'t>(m: &Member<'_, 't>, when: Value<'t>, index: usize) {
    match m.data.operands.get(index).and_then(Operand::as_block) {
        Some(block) => m.exit_if(when, Exit::Jump(block)),
        None if m.data.imm(index).is_some() => m.reject(),
        None => m.exit_if(when, Exit::TailCall(m.target(m.source(index)))),
    }
}

fn give_back<'t>(m: &Member<'_, 't>, address: Value<'t>) {
    m.exit_if(
        m.guard(),
        Exit::Return((m.lifter.frame == FrameState::LaidOut).then(|| m.target(address))),
    );
}

/// Takes the frame off the stack, and gives the return address.
fn deallocate<'t>(m: &Member<'_, 't>, frame: Value<'t>) -> Value<'t> {
    let saved = m.load_if(m.guard(), frame, 64);
    m.put_named("d15", saved);
    m.put_named("r29", frame + 8);
    saved.extract(32, 32)
}

/// The pairs from `$d8` on that a routine such as `__save_r16_through_r21` is about, with their places.
fn saved_pairs<'t>(m: &Member<'_, 't>, frame: Value<'t>) -> Vec<(String, Value<'t>)> {
    let last = match m.data.operands.first().map(|it| &it.kind) {
        Some(OperandKind::External(name, 0)) => name
            .decoded()
            .split_once("r16_through_r")
            .and_then(|it| it.1.get(..2)?.parse::<u32>().ok()),
        _ => None,
    };
    m.require(last.is_some_and(|it| (17..28).contains(&it)));
    (8..=last.unwrap_or(0) / 2).map(|pair| (format!("d{pair}"), frame - 8 * (pair - 7))).collect()
}

/// A jump that compares, with a new value or into a predicate.
fn compare_and_jump(m: &Member) -> Option<()> {
    let (test, rest) = m.stem().split_once('_')?;
    let (sense, form) = rest.split_once("_jump")?;
    let (x, y) =
        (if form.starts_with("nv") { m.new_value(0) } else { m.source(0) }, || m.source(1));
    let holds = match test {
        "cmpeqi" | "cmpgti" | "cmpgtui" if !(0..32).contains(&m.imm(1)) => m.rejected(1),
        "cmpeq" | "cmpeqi" => x.eq(y()),
        "cmpgt" | "cmpgti" => y().slt(x),
        "cmpgtu" | "cmpgtui" => y().ult(x),
        "cmpeqn1" | "cmpgtn1" if m.imm(1) != -1 => m.rejected(1),
        "cmpeqn1" => x.eq(-1),
        "cmpgtn1" => !x.top(),
        "cmplt" => m.new_value(1).slt(m.source(0)),
        "cmpltu" => m.new_value(1).ult(m.source(0)),
        "tstbit0" => x.bit(0),
        _ => return None,
    };
    if let predicate @ ("p0" | "p1") = sense.get(1..)? {
        m.write(&m.named_place(predicate), &[holds.sext(8)]);
    }
    go(m, holds ^ u32::from(m.has(ON_FALSE)), m.instruction.opcode.operands().len() - 1);
    Some(())
}

/// Goes round again if the count is above one.
fn end_loop(m: &Member, level: &str) {
    let (count, start) = (m.named_place(&format!("lc{level}")), m.named(&format!("sa{level}")));
    let left = m.join(m.read(&count, false));
    let again = !left.ult(2);
    m.write(&count, &[again.select(left - 1, left)]);
    // The address in the register counts, but the block is nearly always the one that is named.
    if let Some(block) = m.data.blocks().next() {
        m.exit_if(again & start.eq(m.address(Label::Block(block))), Exit::Jump(block));
    }
    m.exit_if(again, Exit::JumpTo(m.target(start)));
}

pub(super) fn lift(m: &Member) -> Option<()> {
    let (at, always) = (m.first_source(), m.truth(true));
    let name = m.stem().trim_end_matches("_PIC").trim_end_matches("_EXT").trim_end_matches("ext");
    let plain = if name == "jumpt" {
        name
    } else {
        name.trim_end_matches("_pnt")
            .trim_end_matches("_pt")
            .trim_end_matches("pt")
            .trim_end_matches("new")
    };
    match plain {
        "jump" | "jumpt" | "jumpf" | "tailcall_i" | "tailcall_r" => go(m, m.guard(), at),
        "jumpr" | "jumprt" | "jumprf" if m.data.operands.iter().any(Operand::is_register_mask) => {
            go(m, m.guard(), at)
        }
        "jumpr" | "jumprt" | "jumprf" => m.exit_if(m.guard(), Exit::JumpTo(m.target(m.source(at)))),
        "jumprz" => go(m, m.source(0).ne(0), 1),
        "jumprnz" => go(m, m.source(0).eq(0), 1),
        "jumprgtez" => go(m, !m.source(0).top(), 1),
        "jumprltez" => go(m, m.source(0).slt(1), 1),
        "jumpseti" | "jumpsetr" => {
            m.put(0, m.source(1));
            go(m, always, 2);
        }
        "call" | "callt" | "callf" | "callr" | "callrt" | "callrf" | "call_nr" | "callr_nr" => {
            m.put_named("r31", m.address(Label::After(m.inst())));
            m.exit_if(m.guard(), Exit::Call(m.target(m.source(at))));
        }
        "jmpret" | "jmprett" | "jmpretf" => give_back(m, m.source(at)),
        "return" | "return_t" | "return_f" => give_back(m, deallocate(m, m.source(at))),
        "deallocframe" => _ = deallocate(m, m.source(1)),
        "allocframe" => {
            let frame = m.source(1) - 8;
            m.store(frame, m.named("d15"));
            m.put_named("r30", frame);
            m.put(0, frame - m.source(2));
        }
        // A routine runs when its packet is done.
        "SAVE_REGISTERS_CALL_V4" => {
            let new = |name: &str| m.join(m.read(&m.named_place(name), true));
            saved_pairs(m, new("r30"))
                .into_iter()
                .for_each(|(pair, place)| m.store(place, new(&pair)));
        }
        "RESTORE_DEALLOC_RET_JMP_V4" | "RESTORE_DEALLOC_BEFORE_TAILCALL_V4" => {
            saved_pairs(m, m.named("r30"))
                .into_iter()
                .for_each(|(pair, place)| m.put_named(&pair, m.load(place, 64)));
            let address = deallocate(m, m.named("r30"));
            plain.contains("RET_JMP").then(|| give_back(m, address));
        }
        // The arguments of calls lie at the stack pointer, in room that the prologue has made.
        "ADJCALLSTACKDOWN" | "ADJCALLSTACKUP" => {}
        "alloca" => {
            let (room, alignment) =
                (m.lifter.reserved_call_frame() as i64, i64::from(m.field(2, 0..1 << 30).max(8)));
            let object = (m.named("r29") + room - m.source(1)) & -alignment;
            m.put(0, object);
            m.put_named("r29", object - room);
        }
        "aligna" if m.lifter.frame == mirlathe_ir::FrameState::LaidOut => {
            m.put(0, m.named("r30") & -i64::from(m.field(1, 1..1 << 30)))
        }
        // Only `PS_fia` uses it, which has the object's address without.
        "aligna" => m.put(0, m.undefined(32)),
        "fi" | "fia" if m.data.reg(if plain == "fi" { 1 } else { 2 }).is_some() => m.reject(),
        "fi" => m.put(0, m.source(1) + m.source(2)),
        "fia" => m.put(0, m.source(2) + m.source(3)),
        "loop0i" | "loop0r" | "loop1i" | "loop1r" => {
            m.require(m.data.blocks().next().is_some());
            m.put_named(&format!("sa{}", &plain[4..5]), m.source(0));
            m.put_named(&format!("lc{}", &plain[4..5]), m.source(1));
        }
        "ENDLOOP0" | "ENDLOOP1" => end_loop(m, &plain[7..]),
        "crash" => m.trap(),
        "nop" | "Y2_barrier" | "Y2_dcfetchbo" => {}
        _ => return compare_and_jump(m),
    }
    Some(())
}
