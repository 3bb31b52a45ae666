//! Which lanes a statement reads and writes.

use cranelift_entity::{EntityRef, SecondaryMap};
use mirlathe_ir::{Function, Inst, InstData, OperandRef, RegFlags, Symbol};
use mirlathe_targets::{Opcode, PhysReg, Properties, Subtarget};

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
}

/// The meaning of a function's statements, in terms of its lanes.
#[derive(Clone, Debug)]
pub struct Effects<'a> {
    subtarget: &'a Subtarget,
    lanes: Lanes,
    opcodes: SecondaryMap<Inst, Option<Opcode>>,
    set_by_unwinder: LaneSet,
    needed_at_return: Vec<Lane>,
    reserved: Vec<Lane>,
}

impl<'a> Effects<'a> {
    /// The effects of `function`. `extra` registers get lanes even if it does not name them.
    pub fn new(
        function: &Function,
        subtarget: &'a Subtarget,
        reserved: ReservedLanes,
        extra: &[PhysReg],
    ) -> Effects<'a> {
        let table = subtarget.table();
        let has_pad = function.layout().blocks().any(|block| function[block].is_landing_pad());
        let rules = subtarget.data_flow().filter(|_| has_pad);
        let unwinder = rules.into_iter().flat_map(|rules| rules.unwinder_registers());
        let unwinder: Vec<PhysReg> = unwinder.filter_map(|name| table?.register(name)).collect();
        // Until the frame is laid out, nothing need be done to preserve a register.
        let saves = function.has_frame() || function.has_callee_saved_info();
        let saved = if saves { subtarget.callee_saved() } else { Some(&[][..]) };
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
        let mut opcodes = SecondaryMap::new();
        for inst in function.layout().all_insts() {
            opcodes[inst] = subtarget.describe(&function[inst]);
        }
        let tracked = lanes.reserved().filter(|_| reserved == ReservedLanes::Tracked);
        let reserved = tracked.collect();
        Effects { subtarget, lanes, opcodes, set_by_unwinder, needed_at_return, reserved }
    }

    /// The lanes.
    pub fn lanes(&self) -> &Lanes {
        &self.lanes
    }

    /// The lanes that the unwinder sets before it enters a landing pad.
    pub fn set_by_unwinder(&self) -> &LaneSet {
        &self.set_by_unwinder
    }

    /// Fills `access` with what `head`, and the bundle that it may lead, does.
    pub fn of(&self, function: &Function, head: Inst, access: &mut Access) {
        access.reads.clear();
        access.writes.clear();
        (access.may_leave, access.opaque) = (false, false);
        for inst in function.bundle(head) {
            let data = &function[inst];
            self.add_reads(inst, data, access);
            match self.opcodes[inst] {
                _ if data.is_debug() => {}
                Some(opcode) => self.add_known(function, (head, inst), opcode, access),
                None => {
                    (access.may_leave, access.opaque) = (true, true);
                    access.reads.extend(self.lanes.all().map(|lane| (lane, Reader::Implied)));
                    access.writes.extend(self.lanes.all().map(|lane| (lane, WriteKind::Keeping)));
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

    fn add_known(
        &self,
        function: &Function,
        (head, inst): (Inst, Inst),
        opcode: Opcode,
        access: &mut Access,
    ) {
        let data = &function[inst];
        let keeps = self.may_keep_old_values(function, (head, inst), opcode);
        let kind = |kind| if keeps { WriteKind::Keeping } else { kind };
        for operand in &data.operands {
            let defined = operand.as_reg().filter(|it| it.is_def()).and_then(|it| it.reg.as_phys());
            if let Some(name) = defined {
                let own = self.lanes.of(name).iter().map(|&lane| (lane, kind(WriteKind::Full)));
                access.writes.extend(own);
                let rest =
                    self.lanes.written(name).iter().filter(|it| !self.lanes.of(name).contains(it));
                let above = |&lane| Some((lane, kind(self.write_above(data, opcode, name)?)));
                access.writes.extend(rest.filter_map(above));
            } else if operand.is_register_mask() {
                let clobbered = self.lanes.clobbered(&operand.kind).iter();
                access.writes.extend(clobbered.map(|&lane| (lane, kind(WriteKind::Clobber))));
            }
        }
        if opcode.is(Properties::CALL) || data.is_inline_asm() {
            access.may_leave = true;
            access.writes.extend(self.reserved.iter().map(|&lane| (lane, WriteKind::Keeping)));
        }
        if opcode.is(Properties::RETURN) {
            access.reads.extend(self.needed_at_return.iter().map(|&lane| (lane, Reader::Implied)));
        }
    }

    /// What a write to `reg` does to the lanes above it, of which LLVM does not speak.
    fn write_above(&self, data: &InstData, opcode: Opcode, reg: Symbol) -> Option<WriteKind> {
        let register = |index| data.reg(index).map(|operand| operand.reg);
        let is_no_code = matches!(data.opcode.as_str(), "KILL" | "IMPLICIT_DEF" | "BUNDLE")
            || (data.opcode == "COPY" && register(0) == register(1));
        let keeps = !opcode.is(Properties::TARGET_INDEPENDENT | Properties::CALL)
            && self.subtarget.data_flow().is_some_and(|it| it.keeps_upper_part(data, reg.as_str()));
        (!is_no_code).then_some(if keeps { WriteKind::Keeping } else { WriteKind::Full })
    }

    /// A bundle's header only sums up its members, and what follows a branch may not run.
    fn may_keep_old_values(
        &self,
        function: &Function,
        (head, inst): (Inst, Inst),
        opcode: Opcode,
    ) -> bool {
        let data = &function[inst];
        let follows_branch = || {
            let before = function.layout().insts_before(head).find(|&it| !function[it].is_debug());
            before.and_then(|it| self.opcodes[it]).is_some_and(|it| it.is(Properties::TERMINATOR))
        };
        let rules = self.subtarget.data_flow();
        data.opcode == "BUNDLE"
            || rules.is_some_and(|rules| rules.may_keep_old_values(data, opcode.target_flags()))
            || (opcode.is(Properties::TERMINATOR) && follows_branch())
    }
}
