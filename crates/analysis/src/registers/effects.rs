//! Which lanes a statement reads and writes.

use cranelift_entity::EntityRef;
use mirlathe_ir::{Function, Inst, InstData, OperandRef, RegFlags};
use mirlathe_semantics::{self as semantics, Above, Control, Footprint, Instructions, Machine};
use mirlathe_targets::{PhysReg, Properties, Subtarget};

use super::{Lane, LaneSet, Lanes, ReservedLanes};

/// How a statement changes a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum WriteKind {
    /// It gives it a value.
    Full,
    /// It gives it a value, or leaves the old one.
    Keeping,
    /// It leaves nothing of use in it, as a call does.
    Clobber,
}

/// What reads a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// An operand.
    Operand(OperandRef),
    /// An operand of a debug instruction.
    Debug(OperandRef),
    /// The statement, without naming it.
    Implied,
}

/// What one statement does. All reads happen before all writes.
#[derive(Clone, Debug, Default)]
pub struct Access {
    /// In the order of the operands.
    pub reads: Vec<(Lane, Reader)>,
    /// Each lane at most once.
    pub writes: Vec<(Lane, WriteKind)>,
    /// Whether control may go from here to a landing pad or to a label of inline asm.
    pub may_leave: bool,
    /// Whether some instruction of the statement is not in the tables.
    pub opaque: bool,
    /// Whether it may read and write every lane, though it is in the tables.
    pub reaches_unnamed: bool,
}

/// The meaning of a function's statements, in terms of its lanes.
#[derive(Clone, Debug)]
pub struct Effects {
    lanes: Lanes,
    instructions: Instructions,
    set_by_unwinder: LaneSet,
    needed_at_return: Vec<Lane>,
    reserved: Vec<Lane>,
}

impl Effects {
    /// The effects of `function`. `extra` registers get lanes even if it does not name them.
    pub fn new(
        function: &Function,
        subtarget: &Subtarget,
        reserved: ReservedLanes,
        extra: &[PhysReg],
    ) -> Effects {
        let table = subtarget.table();
        let has_pad = function.layout().blocks().any(|block| function[block].is_landing_pad());
        let machine = Machine::new(subtarget);
        let unwinder = machine.filter(|_| has_pad).map(|it| it.roles().unwinder.named(it.table));
        let unwinder: Vec<PhysReg> = unwinder.into_iter().flatten().collect();
        // Until the frame is laid out, nothing need be done to preserve a register.
        let saves = function.has_frame() || function.has_callee_saved_info();
        let saved = if saves { subtarget.callee_saved() } else { Some(&[][..]) };
        // The callers of an outlined function may read any register.
        let saved = saved.filter(|_| !function.info().is_outlined);
        let implied = extra.iter().chain(&unwinder).chain(saved.unwrap_or(&[]));
        let lanes = Lanes::new(function, subtarget, reserved, implied.copied());
        let lanes_of = |registers: &[PhysReg]| -> Vec<Lane> {
            let names = registers.iter().filter_map(|&reg| Some(table?.register_name(reg).into()));
            names.flat_map(|name| lanes.of(name)).copied().collect()
        };
        let mut set_by_unwinder = lanes.none();
        set_by_unwinder.extend(lanes_of(&unwinder).into_iter().map(Lane::index));
        let mut needed_at_return = saved.map_or_else(|| lanes.all().collect(), lanes_of);
        let restored =
            function.stack_objects().filter_map(|object| function[object].saved_register);
        needed_at_return.extend(restored.flat_map(|name| lanes.of(name)));
        let instructions = machine.map(|it| it.decode_all(function)).unwrap_or_default();
        let tracked = lanes.reserved().filter(|_| reserved == ReservedLanes::Tracked);
        let reserved = tracked.collect();
        Effects { lanes, instructions, set_by_unwinder, needed_at_return, reserved }
    }

    /// The lanes.
    pub fn lanes(&self) -> &Lanes {
        &self.lanes
    }

    /// The instructions, as they were when this was made.
    pub fn instructions(&self) -> &Instructions {
        &self.instructions
    }

    pub(crate) fn into_instructions(self) -> Instructions {
        self.instructions
    }

    /// The lanes that the unwinder sets before it enters a landing pad.
    pub fn set_by_unwinder(&self) -> &LaneSet {
        &self.set_by_unwinder
    }

    /// Fills `access` with what `head`, and the bundle that it may lead, does.
    pub fn of(&self, function: &Function, head: Inst, access: &mut Access) {
        access.reads.clear();
        access.writes.clear();
        (access.may_leave, access.opaque, access.reaches_unnamed) = (false, false, false);
        for inst in function.bundle(head) {
            let data = &function[inst];
            self.add_reads(inst, data, access);
            match &self.instructions[inst] {
                _ if data.is_debug() => {}
                Some(known) => self.add_known(function, (head, inst), &known.footprint, access),
                None => {
                    (access.may_leave, access.opaque) = (true, true);
                    self.add_everything(access);
                }
            }
        }
        // Where several writes meet, the one that says most of the result counts.
        access.writes.sort_unstable();
        access.writes.dedup_by_key(|&mut (lane, _)| lane);
    }

    fn add_reads(&self, inst: Inst, data: &InstData, access: &mut Access) {
        let reader = if data.is_debug() { Reader::Debug } else { Reader::Operand };
        for (index, operand) in data.regs() {
            if let Some(name) = operand.reg.as_phys()
                && operand.reads()
                && !operand.flags.contains(RegFlags::INTERNAL)
            {
                let reader = reader(OperandRef { inst, index });
                access.reads.extend(self.lanes.of(name).iter().map(|&lane| (lane, reader)));
            }
        }
    }

    fn add_everything(&self, access: &mut Access) {
        access.reads.extend(self.lanes.all().map(|lane| (lane, Reader::Implied)));
        access.writes.extend(self.lanes.all().map(|lane| (lane, WriteKind::Keeping)));
    }

    fn add_known(
        &self,
        function: &Function,
        (head, inst): (Inst, Inst),
        footprint: &Footprint,
        access: &mut Access,
    ) {
        let data = &function[inst];
        let may_not_run = self.follows_branch(function, head, inst);
        for write in &footprint.writes {
            let Some(name) = data.reg(write.operand).and_then(|it| it.reg.as_phys()) else {
                continue;
            };
            let keeps = may_not_run || write.is_conditional || !write.kept.is_empty();
            let kind = if keeps { WriteKind::Keeping } else { WriteKind::Full };
            let own = self.lanes.of(name);
            access.writes.extend(own.iter().map(|&lane| (lane, kind)));
            // LLVM does not speak of the lanes above a register.
            let above = match write.above {
                _ if footprint.has(semantics::Effects::NO_CODE) => continue,
                Above::Kept | Above::Unknown => WriteKind::Keeping,
                Above::Cleared | Above::Undefined => kind,
            };
            let rest = self.lanes.written(name).iter().filter(|lane| !own.contains(lane));
            access.writes.extend(rest.map(|&lane| (lane, above)));
        }
        let lost = if may_not_run { WriteKind::Keeping } else { WriteKind::Clobber };
        for mask in data.operands.iter().filter(|operand| operand.is_register_mask()) {
            access.writes.extend(self.lanes.clobbered(&mask.kind).iter().map(|&lane| (lane, lost)));
        }
        if footprint.has(semantics::Effects::CALL) || data.is_inline_asm() {
            access.may_leave = true;
            access.writes.extend(self.reserved.iter().map(|&lane| (lane, WriteKind::Keeping)));
        }
        if footprint.has(semantics::Effects::UNNAMED_REGISTERS) {
            access.reaches_unnamed = true;
            self.add_everything(access);
        }
        if matches!(footprint.control, Control::Returns { .. } | Control::Halts) {
            access.reads.extend(self.needed_at_return.iter().map(|&lane| (lane, Reader::Implied)));
        }
    }

    /// Whether `inst`, of the statement `head`, is a terminator behind another.
    fn follows_branch(&self, function: &Function, head: Inst, inst: Inst) -> bool {
        let ends = |inst: Inst| {
            self.instructions[inst].as_ref().is_some_and(|it| it.opcode.is(Properties::TERMINATOR))
        };
        let mut before = function.layout().insts_before(head);
        ends(inst) && before.find(|&it| !function[it].is_debug()).is_some_and(ends)
    }
}
