//! Hexagon.

mod families;
pub(crate) mod values;

use mirlathe_ir::{InstData, Reg, RegOperand};
use mirlathe_targets::{PhysReg, Properties, Subtarget, Table};

use self::families::{FAMILIES, Family};
use crate::family::Families;
use crate::footprint::{Above, Constraint, Control, Effects, Footprint, Size};
use crate::instruction::{Instruction, PostIncrement};
use crate::isa::{Isa, Written};
use crate::meaning::Meaning;
use crate::registers::{RegisterSet, Roles};

pub(crate) struct Hexagon;

static ROLES: Roles = Roles {
    stack_pointer: RegisterSet(&["r29"]),
    program_counter: RegisterSet(&["pc"]),
    reversed: RegisterSet(&["vectregrev"]),
    unwinder: RegisterSet(&["r0", "r1"]),
    fp_environment: RegisterSet(&["usr"]),
    steady: RegisterSet(&["r29", "r30", "pc", "gp", "ugp", "framekey", "framelimit"]),
    restless: RegisterSet(&["pc", "upcycle", "pktcount", "utimer"]),
    interchangeable: RegisterSet(&[
        "intregs",
        "doubleregs",
        "predregs",
        "modregs",
        "hvxvr",
        "hvxwr",
        "hvxqr",
    ]),
    ..Roles::NONE
};

/// Bits of `TSFlags`.
const PREDICATED: u64 = 1 << 10;
const READS_NEW_PREDICATE: u64 = 1 << 12;
const READS_NEW_VALUE: u64 = 1 << 14;
const ACCESS_SIZE_SHIFT: u32 = 43;

fn meaning(written: &Written) -> Option<Meaning> {
    let has_source = written.data.reg(1).is_some();
    Some(match written.name() {
        "A2_tfr" | "A2_tfrp" | "V6_vassign" if has_source => Meaning::Move(1),
        "A2_addi" if has_source && written.data.imm(2) == Some(0) => Meaning::Move(1),
        "A2_tfrt" | "A2_tfrf" | "A2_tfrpt" | "A2_tfrpf" => Meaning::ConditionalMove(2),
        "A2_combinew" => Meaning::Combine(["isub_hi", "isub_lo"]),
        "V6_vcombine" => Meaning::Combine(["vsub_hi", "vsub_lo"]),
        _ => return None,
    })
}

fn canonical(written: &Written) -> Option<Box<InstData>> {
    match written.name() {
        "A2_tfrsi" => written.with_narrowed_imm(1, 32),
        _ => as_tail_call(written.data).map(Box::new),
    }
}

/// A jump to no block is a tail call.
fn as_tail_call(data: &InstData) -> Option<InstData> {
    (data.opcode == "J2_jump" && data.blocks().next().is_none()).then(|| {
        let mut call = data.with_opcode("PS_tailcall_i");
        call.operands.retain(|operand| operand.as_reg().is_none_or(|it| it.reg != Reg::phys("pc")));
        call
    })
}

fn first_imm(written: &Written) -> Option<usize> {
    written.data.operands.iter().position(|operand| operand.as_imm().is_some())
}

fn post_increment(written: &Written) -> Option<PostIncrement> {
    let form = match () {
        _ if written.is(Family::PostIncrement) => "io",
        _ if written.is(Family::VectorPostIncrement) => "ai",
        _ => return None,
    };
    let opcode = format!("{}_{form}", written.name().strip_suffix("_pi")?);
    let base = written.data.explicit_defs().checked_sub(1)?;
    PostIncrement::at_offset_zero(written.data, &opcode, base, first_imm(written)?)
}

fn refine_access(written: &Written, footprint: &mut Footprint) {
    let Some(access) = &mut footprint.access else { return };
    let table = written.table();
    let bytes = match written.flags >> ACCESS_SIZE_SHIFT & 15 {
        scalar @ 1..=4 => Some(1 << (scalar - 1)),
        5 => table.class("hvxvr").map(|class| table.spill_size(class)),
        _ => None,
    };
    let bytes = bytes.filter(|_| !written.is(Family::Unaligned));
    access.is_masked = written.flags & PREDICATED != 0;
    access.alignment = bytes.unwrap_or(1);
    if written.is(Family::BaseAndOffset) {
        // In a store of a constant to a symbol's offset, the first immediate is the constant.
        let base = first_imm(written).and_then(|offset| offset.checked_sub(1));
        let is_base = |&at: &usize| written.opcode.operand(at).is_some_and(|it| it.class.is_some());
        access.address = base.filter(is_base).and_then(|base| written.base_and_offset(base, 1));
        access.size = bytes.map(Size::exactly);
    }
}

impl Isa for Hexagon {
    fn families(&self) -> &'static Families {
        &FAMILIES
    }

    fn roles(&self) -> &'static Roles {
        &ROLES
    }

    fn refine(&self, written: &Written, instruction: &mut Instruction) {
        if written.opcode.is(Properties::TARGET_INDEPENDENT) {
            return;
        }
        if written.is(Family::NamesAllRegisters) {
            instruction.names_all_registers();
        } else if written.is(Family::ReachesUnnamed) {
            instruction.may_do_anything();
        }
        if written.is(Family::Atomic) {
            instruction.is_atomic();
        }
        let Instruction { footprint, rewrites, .. } = instruction;
        refine_access(written, footprint);
        let is_predicated = written.flags & PREDICATED != 0;
        for write in &mut footprint.writes {
            write.is_conditional = is_predicated || written.is(Family::LoadsForPacket);
        }
        // The tables call a predicated return a barrier.
        if let Control::Returns { is_conditional } | Control::Branches { is_conditional } =
            &mut footprint.control
        {
            *is_conditional |= is_predicated;
        }
        let reads_new = written.flags & (READS_NEW_PREDICATE | READS_NEW_VALUE) != 0;
        footprint
            .effects
            .set(Effects::BINDS_NEIGHBOURS, reads_new || written.is(Family::LoadsForPacket));
        footprint.effects.set(Effects::RESERVES_ADDRESS, written.is(Family::LoadsReserved));
        if written.is(Family::Circular) {
            let is_modifier = |it: &RegOperand| {
                written.sample(it).is_some_and(|reg| written.in_class(reg, "modregs"))
            };
            let modifiers = written.data.regs().filter(|(_, it)| is_modifier(it));
            footprint.constraints.extend(modifiers.map(|(index, _)| Constraint::Fixed(index)));
        }
        // Frame indices become offsets from its result.
        if written.name() == "PS_aligna" {
            footprint.effects |= Effects::PINNED;
        }
        if written.name() == "C4_addipc" && written.data.imm(1).is_some() {
            footprint.effects |= Effects::READS_OWN_ADDRESS;
        }
        rewrites.canonical = canonical(written);
        rewrites.post_increment = post_increment(written).map(Box::new);
        if let Some(meaning) = meaning(written) {
            instruction.meaning = meaning;
        }
        instruction.may_only_set(written.data, "usr_ovf");
    }

    /// The only registers inside others are the halves of pairs.
    fn above(&self, _: &Written, _: PhysReg) -> Above {
        Above::Kept
    }

    fn kept_bits(&self, _: &Subtarget, table: Table, reg: PhysReg) -> Option<u32> {
        RegisterSet(&["predregs"]).contains(table, reg).then_some(8)
    }

    fn respelled(&self, data: &InstData) -> Option<InstData> {
        as_tail_call(data).filter(|call| call.operands.len() == data.operands.len())
    }

    fn runs_bundles_in_order(&self) -> bool {
        false
    }
}
