//! One packet of a listing.

use std::cell::RefCell;
use std::rc::Rc;

use mirlathe_ir::{Inst, InstData, Operand, OperandKind, RegFlags, RegOperand, StackObject};
use mirlathe_targets::{PhysReg, Properties, Reserved};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::super::{Action, Builder, Exit, Field, Lifter, Place, Storage, Transfer, Trap, Word};
use crate::{Above, Control, Effects, Instruction, Meaning, Synchronization};

/// The words that survive each mask.
pub(super) type Masks = FxHashMap<Operand, Option<Rc<FxHashSet<Word>>>>;

/// What a packet does.
#[derive(Clone)]
pub struct Statement {
    /// Its first instruction; for a call or a return, that.
    pub inst: Inst,
    /// Its values. They are all there is to it, unless its role says more.
    pub transfer: Transfer,
    /// What else it does.
    pub role: Role,
    /// Its instructions whose accesses are not plain ones.
    pub ordered: SmallVec<[(Inst, Synchronization); 1]>,
    /// The virtual registers that it may write and does not name as inputs. To LLVM their old values are dead.
    pub forgotten: Vec<Field>,
    /// Whether it is the call from which the landing pads of its block are reached.
    pub may_land: bool,
}

/// What a statement does beside its transfer.
#[derive(Clone)]
pub enum Role {
    /// Nothing.
    Plain,
    /// It calls or returns, as the exits of the transfer say, once that has written its registers.
    Boundary(Box<Boundary>),
    /// It has effects that no transfer describes, and is known only by its operands. The transfer does
    /// what can be told of its results.
    Opaque(Box<Boundary>),
    /// It opens a call frame of so many bytes.
    OpensFrame(u64),
    /// It closes the call frame.
    ClosesFrame,
    /// The life of an object begins, or else ends.
    Lifetime(StackObject, bool),
    /// It is a directive for the unwinder.
    Unwind,
}

/// The registers that go to code which is not known, and those that come back.
#[derive(Clone, Default)]
pub struct Boundary {
    /// What that code reads, in the order of the operands.
    pub passed: Vec<Field>,
    /// The stack objects whose addresses it is given.
    pub objects: Vec<StackObject>,
    /// What it writes.
    pub received: Vec<Field>,
    /// What it leaves without a value.
    pub spoiled: Vec<Field>,
    /// The physical words that it leaves alone, if it has a mask.
    pub kept: Option<Rc<FxHashSet<Word>>>,
    /// Whether it may read or write memory.
    pub touches_memory: bool,
    /// What one thread sees of it, if that is known.
    pub values: Option<Transfer>,
}

/// These keep an instruction in its place, whatever it computes.
const BINDING: Effects = Effects::PINNED
    .union(Effects::BINDS_NEIGHBOURS)
    .union(Effects::BECOMES_CALL)
    .union(Effects::COUNTS_DISTANCE)
    .union(Effects::READS_OWN_ADDRESS)
    .union(Effects::MARKS_ENTRY)
    .union(Effects::RESERVES_ADDRESS);

impl Statement {
    pub(super) fn plain(inst: Inst, transfer: Transfer) -> Statement {
        let (ordered, forgotten) = Default::default();
        Statement { inst, transfer, role: Role::Plain, ordered, forgotten, may_land: false }
    }

    /// `None` if it cannot even be told which registers it touches.
    pub(super) fn new(lifter: &Lifter, inst: Inst, masks: &mut Masks) -> Option<Statement> {
        let (function, members) =
            (lifter.function, RefCell::new(SmallVec::<[(Inst, Instruction); 1]>::new()));
        let lifted = lifter
            .lift_noting(inst, |b| members.borrow_mut().push((b.inst(), b.instruction.clone())));
        let members = match lifted {
            Ok(_) => members.into_inner(),
            Err(_) => {
                let code = lifter.packet(inst).filter(|&it| !function[it].is_debug());
                code.map(|it| Some((it, lifter.machine.decode(function, &function[it])?)))
                    .collect::<Option<_>>()?
            }
        };
        let order = |(inst, it): &(Inst, Instruction)| {
            Some((*inst, it.footprint.access.as_ref()?.synchronization))
        };
        let ordered = members.iter().filter_map(order).filter(|it| it.1 != Synchronization::Plain);
        let mut statement = Statement {
            ordered: ordered.collect(),
            forgotten: members.iter().flat_map(|it| forgotten(lifter, it)).collect(),
            ..Statement::plain(inst, Transfer::default())
        };
        // A move is the same for any length of a vector.
        let moves =
            members.iter().all(|it| matches!(it.1.meaning, Meaning::Copy | Meaning::Move(_)));
        let lifted = lifted.ok().filter(|it| !it.is_scalable || moves);
        let role = lifted.as_ref().and_then(|it| statement.known_role(lifter, &members, it, masks));
        (statement.role, statement.transfer) = match (role, lifted) {
            (Some(role), Some(transfer)) => (role, transfer),
            (_, values) => opaque(lifter, &members, values, masks)?,
        };
        Some(statement)
    }

    /// `None` if `transfer` leaves out some of what the members do.
    fn known_role(
        &mut self,
        lifter: &Lifter,
        members: &[(Inst, Instruction)],
        transfer: &Transfer,
        masks: &mut Masks,
    ) -> Option<Role> {
        let leaves =
            transfer.exits.iter().any(|it| !matches!(it.1, Exit::Jump(_) | Exit::JumpTo(_)));
        let is_idle =
            transfer.writes.is_empty() && transfer.actions.is_empty() && transfer.exits.is_empty();
        let mut role = Role::Plain;
        for (inst, instruction) in members {
            let (data, footprint) = (&lifter.function[*inst], &instruction.footprint);
            let object = data.operands.first().and_then(|it| {
                if let OperandKind::Stack(object) = it.kind { Some(object) } else { None }
            });
            let is_boundary = footprint.has(Effects::CALL)
                || matches!(footprint.control, Control::Returns { .. })
                || matches!(footprint.control, Control::Branches { .. })
                    && data.operands.iter().any(Operand::is_register_mask);
            let is_atomic = matches!(
                footprint.access.as_ref().map(|it| it.synchronization),
                Some(Synchronization::Atomic { .. })
            );
            let is_unseen = footprint.has(Effects::UNMODELLED | Effects::UNNAMED_REGISTERS)
                && (is_idle
                    || members.len() > 1
                        && footprint.writes.is_empty()
                        && footprint.control == Control::Continues);
            let own = match data.opcode.as_str() {
                "CFI_INSTRUCTION" => Role::Unwind,
                "LIFETIME_START" => Role::Lifetime(object?, true),
                "LIFETIME_END" => Role::Lifetime(object?, false),
                // The first only makes a choice, and the second is for the debugger.
                "G_FREEZE" | "JUMP_TABLE_DEBUG_INFO" | "G_INVOKE_REGION_START" => continue,
                _ if instruction.meaning == Meaning::BundleHeader => continue,
                _ if instruction.opcode.is(Properties::CALL_FRAME_SETUP) => {
                    Role::OpensFrame(u32::try_from(data.imm(0)?).ok()?.into())
                }
                _ if instruction.opcode.is(Properties::CALL_FRAME_DESTROY) => Role::ClosesFrame,
                _ if is_boundary && leaves => {
                    self.inst = *inst;
                    Role::Boundary(Box::new(boundary(lifter, data, instruction, masks)?))
                }
                _ if is_boundary && transfer.actions.is_empty() => return None,
                // A packet is all the neighbours that a member has.
                _ if footprint.has(
                    BINDING
                        - if lifter.machine.runs_bundles_in_order() {
                            Effects::empty()
                        } else {
                            Effects::BINDS_NEIGHBOURS
                        },
                ) || is_atomic
                    || is_unseen
                    || data.is_inline_asm() =>
                {
                    return None;
                }
                _ => continue,
            };
            matches!(std::mem::replace(&mut role, own), Role::Plain).then_some(())?;
        }
        let traps = transfer
            .actions
            .iter()
            .any(|it| matches!(it.1, Action::Trap(Trap::Deliberate) | Action::Barrier));
        (!traps && leaves == matches!(role, Role::Boundary(_))).then_some(role)
    }
}

fn fields(lifter: &Lifter, operand: &RegOperand) -> Vec<Field> {
    lifter.place(operand).unwrap_or_default().fields().collect()
}

fn forgotten(lifter: &Lifter, (inst, instruction): &(Inst, Instruction)) -> Vec<Field> {
    let data = &lifter.function[*inst];
    let is_unnamed = |&(index, own): &(usize, &RegOperand)| {
        own.reg.as_virt().is_some_and(|it| !lifter.is_per_lane(Storage::Virtual(it)))
            && instruction.footprint.write(index).is_some_and(|it| it.is_conditional)
            && !data.regs().any(|(_, it)| it.reg == own.reg && it.reads())
    };
    data.regs().filter(is_unnamed).flat_map(|it| fields(lifter, it.1)).collect()
}

/// The words that a call with the mask of `data` leaves alone; an error if it keeps a part of one.
fn kept(
    lifter: &Lifter,
    data: &InstData,
    masks: &mut Masks,
) -> Result<Option<Rc<FxHashSet<Word>>>, ()> {
    let Some(mask) = data.operands.iter().find(|it| it.is_register_mask()) else { return Ok(None) };
    let compute = || {
        let (machine, convention) = (lifter.machine, &lifter.rules.convention);
        let is_named = |names: &[&str], cell| names.contains(&machine.table.register_name(cell));
        let is_steady = |&cell: &PhysReg| {
            is_named(&[convention.stack_pointer, convention.frame_pointer], cell)
                || machine.subtarget.reserved(cell) == Reserved::Yes
                    && !is_named(convention.loop_registers, cell)
                    && !is_named(convention.link.as_slice(), cell)
        };
        let all =
            lifter.preserved_by(data)?.into_iter().chain(lifter.geometry.cells().filter(is_steady));
        let all = Vec::from_iter(
            all.filter_map(|reg| lifter.geometry.in_cell(reg))
                .flat_map(|it| Vec::from_iter(Place([it].into()).fields())),
        );
        let words: FxHashSet<Word> =
            all.iter().filter(|it| it.bits == it.word_bits).map(|it| it.word).collect();
        all.iter().all(|it| words.contains(&it.word)).then(|| Rc::new(words))
    };
    masks.entry(mask.clone()).or_insert_with(compute).clone().ok_or(()).map(Some)
}

fn boundary(
    lifter: &Lifter,
    data: &InstData,
    instruction: &Instruction,
    masks: &mut Masks,
) -> Option<Boundary> {
    let (convention, table) = (&lifter.rules.convention, lifter.machine.table);
    let own = [Some(convention.stack_pointer), convention.link];
    let own = Vec::from_iter(own.into_iter().filter_map(|name| table.register(name?)));
    let returns =
        matches!(instruction.footprint.control, Control::Returns { .. } | Control::Branches { .. });
    let mut boundary = Boundary {
        kept: kept(lifter, data, masks).ok()?,
        touches_memory: true,
        ..Boundary::default()
    };
    for (index, operand) in data.regs() {
        let Some(reg) = lifter.machine.subtarget.physical(operand.reg) else { continue };
        let is_listed = index < instruction.opcode.operands().len() && !operand.is_implicit();
        let parts = fields(lifter, operand);
        // What has no place, such as the top of x87's stack, goes on in the order of the opaque code.
        if is_listed || own.iter().any(|&it| table.overlap(it, reg)) {
            continue;
        } else if operand.is_use() {
            boundary
                .passed
                .extend(parts.into_iter().filter(|it| it.word_bits > 1 && operand.reads()));
        } else if operand.flags.contains(RegFlags::DEAD)
            || instruction.opcode.implicit_defs().any(|it| it == reg)
        {
            boundary.spoiled.extend(parts.into_iter().filter(|_| !returns));
        } else {
            boundary.received.extend(parts.into_iter().filter(|_| !returns));
        }
    }
    // Outlined code has no mask, and reads what it likes.
    (returns || boundary.kept.is_some()).then_some(boundary)
}

fn opaque(
    lifter: &Lifter,
    members: &[(Inst, Instruction)],
    values: Option<Transfer>,
    masks: &mut Masks,
) -> Option<(Role, Transfer)> {
    let whole = RefCell::new(Boundary::default());
    for (inst, Instruction { footprint, .. }) in members {
        let (data, mut whole) = (&lifter.function[*inst], whole.borrow_mut());
        let is_vague = footprint.has(Effects::UNNAMED_REGISTERS) && values.is_none();
        if is_vague
            || data.blocks().next().is_some()
            || !matches!(footprint.control, Control::Continues | Control::Halts)
        {
            return None;
        }
        whole.kept = kept(lifter, data, masks).ok()?.or(whole.kept.take());
        whole.touches_memory |= footprint.access.is_some()
            || footprint.control == Control::Halts
            || footprint.has(Effects::UNMODELLED | Effects::CALL | Effects::BECOMES_CALL);
        whole.objects.extend(data.operands.iter().filter_map(|it| {
            if let OperandKind::Stack(object) = it.kind { Some(object) } else { None }
        }));
    }
    let describe = |b: &Builder| {
        let mut whole = whole.borrow_mut();
        for (index, operand) in
            b.data.regs().filter(|_| b.instruction.meaning != Meaning::BundleHeader)
        {
            let Some(place) = lifter.place(operand) else {
                // Only a physical register says where its value goes.
                b.require(operand.reg.as_virt().is_none());
                continue;
            };
            let write = b.instruction.footprint.write(index);
            let is_unknown = write.is_some_and(|it| it.above == Above::Unknown);
            let above = if is_unknown { place.above() } else { Default::default() };
            // The inactive lanes of a result keep what they had.
            if operand.is_use() && operand.reads()
                || operand.is_def() && place.0.iter().any(|it| lifter.is_per_lane(it.storage))
                || write.is_some_and(|it| it.is_conditional || !it.kept.is_empty())
            {
                whole.passed.extend(place.fields());
            }
            if operand.is_def() {
                whole.passed.extend(above.fields());
                whole.received.extend(place.fields().chain(above.fields()));
                if above.bits() == 0 {
                    b.set_elements(index, &[]);
                }
            }
        }
        Some(())
    };
    let transfer = lifter.build_any(members.iter().map(|it| it.0), describe).ok()?;
    Some((Role::Opaque(Box::new(Boundary { values, ..whole.into_inner() })), transfer))
}
