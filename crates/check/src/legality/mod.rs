//! Whether the second side's instructions would do what their operands say. The proof takes that for
//! granted. What the first side does too is no fault, as when a test leaves out a feature.

mod boxing;
mod bundles;

use std::borrow::Cow;

use mirlathe_ir::{FrameState, Inst, InstData, Reg, RegFlags, Symbol};
use mirlathe_semantics::{
    Constraint, Control, Effects, Instruction, Machine, Meaning, Synchronization, Violation,
};
use mirlathe_targets::{PhysReg, Reserved};
use rustc_hash::FxHashSet;

use crate::code::Code;
use crate::subject::Subject;
use crate::verdict::{Doubt, Side, Site};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Breach {
    /// With the opcode, unless any would do as well.
    Constraint(Violation, Option<Symbol>),
    /// It writes a register that the frame or the system needs.
    WritesReserved { reg: PhysReg, is_pinned: bool },
    /// It overwrites the return address, which the calling convention does not save.
    WritesLink,
    /// It leaves the function through a register that the epilogue will restore first.
    RestoredFirst(PhysReg),
    /// It accesses memory inside an exclusive pair.
    InExclusivePair,
    /// A register that the calling convention or inline asm fixes is called `renamable`.
    Renamable(Symbol),
    /// The header of a bundle leaves out a register that this member names.
    HiddenInBundle,
    /// An operand is called `internal`, and no earlier member of a bundle defines it.
    NotInternal,
    /// It takes a new value that its packet does not make.
    LacksProducer(Symbol),
    /// Two members of a packet write one register.
    WrittenTwice,
    /// It overwrites a callee-saved register that the unwinder is not told how to restore.
    WritesUnsaved(PhysReg),
    /// It writes inactive lanes of a register that nothing keeps for that.
    WholeWave(Symbol),
    /// It uses a register that switches the processor to another mode.
    Modal,
    /// It reads a floating-point register as narrower than it was written.
    Unboxed(Symbol),
    /// Two tied operands are different virtual registers, outside SSA form.
    OpenTie,
}

struct Inspector<'c, 'a> {
    subject: Subject<'a>,
    machine: Machine<'a>,
    code: &'c Code<'a>,
    /// The frame and base pointers, until the frame is laid out.
    frame_registers: Vec<PhysReg>,
    /// The first side's subtarget, since the allocator reserves registers of its own.
    first: &'a mirlathe_targets::Subtarget,
    may_be_abstract: bool,
    /// The callee-saved registers without a row, if the frame is laid out and an exception may pass.
    unsaved: Vec<PhysReg>,
}

impl Inspector<'_, '_> {
    fn is_off_limits(&self, reg: PhysReg) -> bool {
        let table = self.machine.table;
        let is_reserved =
            [self.first, self.subject.subtarget].iter().all(|it| it.reserved(reg) == Reserved::Yes);
        self.may_be_abstract
            && (is_reserved
                && !table.is_constant(reg)
                && !self.machine.roles().zero.contains(table, reg)
                || self.frame_registers.iter().any(|&other| table.overlap(reg, other)))
    }

    fn overlap(&self, a: Reg, b: Reg) -> bool {
        let subtarget = self.subject.subtarget;
        let physical = subtarget.physical(a).zip(subtarget.physical(b));
        physical.map_or(a == b, |(a, b)| self.machine.table.overlap(a, b))
    }

    fn of_operands(
        &self,
        data: &InstData,
        instruction: &Instruction,
        found: &mut impl FnMut(Breach),
    ) {
        let footprint = &instruction.footprint;
        let passes =
            footprint.has(Effects::CALL) || matches!(footprint.control, Control::Returns { .. });
        for (index, operand) in data.regs() {
            let Some(reg) = self.subject.subtarget.physical(operand.reg) else { continue };
            if operand.is_def() && !operand.is_implicit() && self.is_off_limits(reg) {
                found(Breach::WritesReserved { reg, is_pinned: footprint.has(Effects::PINNED) });
            }
            let table = self.machine.table;
            let is_callee_saved = || {
                let all = self.subject.subtarget.callee_saved();
                all.map(|all| all.iter().any(|&it| table.overlap(it, reg)))
            };
            let is_link = || self.machine.roles().link.contains(table, reg);
            if operand.is_def() && !passes && is_link() && is_callee_saved() == Some(false) {
                found(Breach::WritesLink);
            }
            let leads_out = matches!(footprint.control, Control::Returns { .. })
                && !operand.is_implicit()
                && index < instruction.opcode.operands().len()
                && (footprint.has(Effects::CALL) || self.machine.link() != Some(reg));
            if leads_out && self.may_be_abstract && is_callee_saved() == Some(true) {
                found(Breach::RestoredFirst(reg));
            }
            let unsaved =
                self.unsaved.iter().filter(|&&it| operand.is_def() && table.overlap(it, reg));
            unsaved.for_each(|&it| found(Breach::WritesUnsaved(it)));
            if self.machine.roles().modal.contains(table, reg) && !operand.is_implicit() {
                found(Breach::Modal);
            }
            let is_listed = index < instruction.opcode.operands().len() && !operand.is_implicit();
            let is_fixed = || {
                let has_class = |it: &Constraint| matches!(*it, Constraint::InClass(own, _) | Constraint::Tied { input: own, .. } if own == index);
                passes && !is_listed
                    || footprint.constraints.contains(&Constraint::Fixed(index))
                    || data.is_inline_asm() && !footprint.constraints.iter().any(has_class)
            };
            if operand.flags.contains(RegFlags::RENAMABLE) && is_fixed() {
                found(Breach::Renamable(data.opcode));
            }
        }
        let writes_all_lanes = match instruction.meaning {
            Meaning::WholeWaveMove => true,
            Meaning::LaneSpill(spill) => spill.vector == 0,
            _ => false,
        };
        let is_kept = |reg: Reg| match (reg, self.machine.waves()) {
            (Reg::Virt(vreg), Some(waves)) => waves.keeps_whole_wave(self.subject.function, vreg),
            _ => {
                !self.may_be_abstract
                    || self
                        .subject
                        .subtarget
                        .physical(reg)
                        .is_some_and(|it| self.subject.subtarget.reserved(it) == Reserved::Yes)
            }
        };
        if writes_all_lanes && data.reg(0).is_some_and(|it| it.is_def() && !is_kept(it.reg)) {
            found(Breach::WholeWave(data.opcode));
        }
        let is_open = |constraint: &Constraint| match *constraint {
            Constraint::Tied { def, input } => {
                data.reg(def).map(|it| it.reg) != data.reg(input).map(|it| it.reg)
            }
            _ => false,
        };
        if footprint.constraints.iter().any(is_open) {
            found(Breach::OpenTie);
        }
    }

    fn breaches(&self) -> Vec<(Breach, Inst)> {
        let (function, mut all) = (self.subject.function, Vec::new());
        let mut is_in_pair = false;
        for (inst, known) in self.code.iter() {
            let (data, mut found) = (&function[inst], |breach| all.push((breach, inst)));
            if let Some(access) = &known.footprint.access {
                if matches!(access.synchronization, Synchronization::Atomic { .. }) {
                    is_in_pair = known.footprint.has(Effects::RESERVES_ADDRESS);
                } else if is_in_pair {
                    found(Breach::InExclusivePair);
                }
            }
            // The canonical form may have other constraints than the one that is written.
            let written =
                matches!(known.data, Cow::Owned(_)).then(|| self.machine.decode(function, data));
            let instruction = written.as_ref().and_then(Option::as_ref).unwrap_or(known);
            for violation in self.machine.violations(function, data, instruction) {
                let opcode =
                    Some(data.opcode).filter(|_| !matches!(violation, Violation::Feature(_)));
                found(Breach::Constraint(violation, opcode));
            }
            self.of_operands(data, instruction, &mut found);
            self.of_bundle(inst, known, &mut found);
        }
        let unboxed = boxing::unboxed_reads(function, &self.machine, self.code).into_iter();
        all.extend(unboxed.map(|inst| (Breach::Unboxed(function[inst].opcode), inst)));
        all
    }
}

fn unsaved(subject: Subject, machine: &Machine, code: &Code) -> Vec<PhysReg> {
    let (function, table) = (subject.function, machine.table);
    let throws = |it: &Instruction| {
        it.footprint.has(Effects::MAY_THROW) && it.footprint.control == Control::Continues
    };
    if !code.iter().any(|(_, it)| throws(it))
        || subject.source().is_some_and(|it| it.has_attribute("nounwind"))
    {
        return Vec::new();
    }
    let rows = function
        .stack_objects()
        .filter_map(|it| table.register(function[it].saved_register?.as_str()));
    let rows: Vec<PhysReg> = rows.collect();
    // The frame pointer is saved without a row.
    let is_unsaved = |&reg: &PhysReg| {
        !subject.subtarget.may_be_reserved(reg) && !rows.iter().any(|&it| table.overlap(it, reg))
    };
    subject.subtarget.callee_saved().into_iter().flatten().copied().filter(is_unsaved).collect()
}

pub(crate) fn check<'a>(
    subjects: [Subject<'a>; 2],
    machines: [Machine<'a>; 2],
    code: &[Code<'a>; 2],
) -> Result<(), Doubt> {
    let inspector = |side: Side| {
        let (subject, machine) = (subjects[side], machines[side]);
        let frame_registers =
            machine.frame_registers(subject.function, subject.source().as_ref()).to_vec();
        let (first, state) = (subjects[0].subtarget, Subject::frame_states(subjects)[side]);
        let unsaved = if state == FrameState::Abstract {
            Vec::new()
        } else {
            unsaved(subject, &machine, &code[side])
        };
        Inspector {
            subject,
            machine,
            code: &code[side],
            frame_registers,
            first,
            may_be_abstract: state != FrameState::LaidOut,
            unsaved,
        }
    };
    let found = inspector(Side::After).breaches();
    if found.is_empty() {
        return Ok(());
    }
    let first = inspector(Side::Before);
    let old: FxHashSet<Breach> = first.breaches().into_iter().map(|(breach, _)| breach).collect();
    let table = machines[0].table;
    let is_excused = |breach: &Breach| match *breach {
        Breach::Constraint(Violation::Tie | Violation::EarlyClobber | Violation::Overlap, _) => {
            false
        }
        // What sets the register up for the frame excuses no other write.
        Breach::WritesReserved { reg, is_pinned } => {
            let alike =
                code[0].iter().filter(|(_, it)| it.footprint.has(Effects::PINNED) == is_pinned);
            alike.flat_map(|(_, it)| it.data.regs()).any(|(_, it)| {
                let own = subjects[0].subtarget.physical(it.reg).filter(|_| it.is_def());
                own.is_some_and(|own| table.overlap(own, reg) && first.is_off_limits(own))
            })
        }
        Breach::Modal => {
            let mut registers = subjects[0]
                .function
                .vregs()
                .filter_map(|it| table.class(subjects[0].function[it].class?.as_str()));
            old.contains(breach)
                || registers.any(|it| {
                    table.members(it).any(|reg| machines[0].roles().modal.contains(table, reg))
                })
        }
        Breach::OpenTie => {
            old.contains(breach) || subjects[0].function.has(mirlathe_ir::Property::Ssa)
        }
        _ => old.contains(breach),
    };
    let mut seen = FxHashSet::default();
    let Some(&(breach, inst)) =
        found.iter().find(|(breach, _)| seen.insert(*breach) && !is_excused(breach))
    else {
        return Ok(());
    };
    let reason = match breach {
        Breach::Constraint(violation, _) => violation.to_string(),
        Breach::WritesLink => "this overwrites the return address, which is not saved".to_owned(),
        Breach::RestoredFirst(reg) => {
            format!("the epilogue restores ${} before this reads it", table.register_name(reg))
        }
        Breach::InExclusivePair => "this access may make an exclusive store fail".to_owned(),
        Breach::WritesReserved { reg, .. } => {
            format!("this writes ${}, which is reserved", table.register_name(reg))
        }
        Breach::Renamable(_) => "a register that is fixed is called renamable".to_owned(),
        Breach::HiddenInBundle => {
            "the header of the bundle leaves out a register of this".to_owned()
        }
        Breach::NotInternal => "nothing in a bundle defines this `internal` operand".to_owned(),
        Breach::LacksProducer(_) => {
            "this takes a new value that its packet does not make".to_owned()
        }
        Breach::WrittenTwice => "its packet writes this register twice".to_owned(),
        Breach::WritesUnsaved(reg) => format!(
            "this writes ${}, which an exception would not restore",
            table.register_name(reg)
        ),
        Breach::WholeWave(_) => {
            "this writes inactive lanes of a register that is not kept for that".to_owned()
        }
        Breach::Modal => "this uses a register that changes the processor's mode".to_owned(),
        Breach::Unboxed(_) => {
            "a floating-point register is read as narrower than it was written".to_owned()
        }
        Breach::OpenTie => "two tied operands are no longer one register".to_owned(),
    };
    Err(Doubt::new(reason).at([Site { side: Side::After, inst }]))
}
