//! What the text of an instruction says to later passes, beyond what the machine does with it. A
//! *strict* lifter makes that part of the transfer: an `undef` operand has no value, a broken promise
//! gives poison, and `SUBREG_TO_REG` has only the upper bits that its source was given.

use std::hash::BuildHasher;

use mirlathe_ir::{Inst, InstFlags, Operand, Reg, RegOperand, VReg};
use mirlathe_targets::{Arch, Properties};
use rustc_hash::FxBuildHasher;

use super::*;
use crate::{Above, Effects, Meaning};

/// The flags whose poison the generic entries make.
const MODELLED: InstFlags = InstFlags::NO_SIGNED_WRAP
    .union(InstFlags::NO_UNSIGNED_WRAP)
    .union(InstFlags::EXACT)
    .union(InstFlags::DISJOINT)
    .union(InstFlags::NON_NEGATIVE)
    .union(InstFlags::SAME_SIGN);

/// How many copies and PHIs are followed.
const MOST_STEPS: usize = 64;

impl<'t> Builder<'t> {
    /// Two `undef` reads of one word are alike, as in an `XOR` of a register with itself. An implicit use
    /// names the part that has a value all the same.
    pub(super) fn undefined_in(&self, field: Field) -> Value<'t> {
        let serial = FxBuildHasher.hash_one(field.word) as u32 | 1 << 31;
        let nothing = self.value(self.terms.make(Op::Undefined(serial), field.word_bits, &[]));
        let used = self.data.regs().filter(|(_, it)| it.is_use() && it.is_implicit() && it.reads());
        let used = used
            .filter_map(|(_, it)| self.lifter.place(it)?.fields().find(|it| it.word == field.word));
        used.fold(nothing, |word, it| {
            word.insert(it.low, self.word(it, false).extract(it.low, it.bits))
        })
    }

    /// An `undef` definition of a part gives up the rest of its virtual register.
    pub(super) fn begin_strictly(&self) {
        let gives_up = |it: &&RegOperand| it.is_def() && it.is_undef() && it.subreg.is_some();
        let all = self.data.regs().map(|it| it.1).filter(|_| self.lifter.is_strict);
        for def in all.filter(gives_up).filter(|it| it.reg.as_virt().is_some()) {
            self.lifter.place(&def.with_subreg(None)).inspect(|whole| self.wipe(whole, false));
            // A conditional write names the part that it may keep as an input.
            let is_kept = self.data.regs().any(|(_, it)| {
                it.is_use() && it.reads() && (it.reg, it.subreg) == (def.reg, def.subreg)
            });
            self.lifter
                .place(def)
                .filter(|_| is_kept)
                .inspect(|part| self.write(part, &self.read(part, false)));
        }
    }

    /// An `implicit-def` that the opcode does not ask for says that the bits which are neither written nor
    /// used no longer matter. Where LLVM tracks the liveness of sub-registers, it names a tuple so on the
    /// write of each member, and relies on the others.
    pub(super) fn forget_unwritten(&self, def: &RegOperand) {
        let (roles, table) = (self.lifter.machine.roles(), self.lifter.machine.table);
        let is_stack_pointer = |reg| roles.stack_pointer.contains(table, reg);
        let is_exempt = self.instruction.footprint.has(Effects::NO_CODE)
            || self.instruction.footprint.control != crate::Control::Continues
            || self.lifter.machine.subtarget.physical(def.reg).is_none_or(is_stack_pointer)
            || self.lifter.function.in_bundle(self.inst());
        let Some(place) = self.lifter.place(def).filter(|_| !is_exempt) else { return };
        let members = self.data.regs().filter(|(_, it)| it.is_def() && !it.is_implicit());
        let members =
            Vec::from_iter(members.filter_map(|it| self.lifter.place(it.1)).flat_map(|it| it.0));
        let is_written = |storage| members.iter().any(|it| it.storage == storage);
        let keeps_members =
            !matches!(self.lifter.machine.subtarget.arch(), Some(Arch::X86 | Arch::AArch64))
                && place.0.iter().any(|it| is_written(it.storage));
        let mut start = 0;
        for field in place.fields() {
            let mut kept = 0;
            for (index, other) in self.data.regs().filter(|(_, it)| it.reg.as_phys().is_some()) {
                let own = self.lifter.place(other).unwrap_or_default();
                let keeps_rest = || {
                    self.instruction
                        .footprint
                        .write(index)
                        .is_some_and(|it| it.above == Above::Kept)
                };
                let counts = if other.is_def() {
                    !other.is_implicit()
                } else {
                    other.is_implicit() && other.reads()
                };
                kept |= match own.fields().find(|it| it.word == field.word).filter(|_| counts) {
                    Some(own) if other.is_use() || keeps_rest() => mask(own.low + own.bits),
                    Some(_) => u128::MAX,
                    None => 0,
                };
            }
            let is_other_member = keeps_members && !is_written(field.word.storage);
            if !is_other_member
                && (kept != 0 || !self.pending.writes.borrow().contains_key(&field.word))
            {
                let low =
                    (u128::BITS - kept.leading_zeros()).saturating_sub(field.low).min(field.bits);
                self.wipe(&place.part(start + low, field.bits - low), false);
            }
            start += field.bits;
        }
    }

    /// The result of operand `index` with the poison of its flags, where a term can say that. Those of a
    /// selected instruction were made for the IR, so they have their meaning only on a plain operation.
    pub(crate) fn promised(&self, index: usize, elements: &[Value<'t>]) -> Option<Value<'t>> {
        let mut flags = self.instruction.footprint.promises;
        let mut result = *elements
            .first()
            .filter(|_| self.lifter.is_strict && index == 0 && !flags.is_empty())?;
        let (node, whole) = (self.terms.node(result.term), result.term);
        let is_operand = |&arg: &Term| {
            let inner = match self.terms.node(arg) {
                outer if outer.op == Op::Extract(0) => self.terms.node(outer.args()[0]),
                outer => outer,
            };
            matches!(inner.op, Op::Word(_) | Op::Const(_) | Op::Load)
        };
        if self.instruction.opcode.is(Properties::GENERIC) {
            flags -= MODELLED;
        } else if let ([x, y], [_]) = (node.args(), elements)
            && node.args().iter().all(is_operand)
        {
            let (x, y, none) = (self.value(*x), self.value(*y), self.truth(false));
            // To take away a number is to add its negative, and carries otherwise.
            let may_subtract =
                self.terms.as_constant(y.term).is_some_and(|it| it >> (y.bits() - 1) != 0);
            let promises = match node.op {
                Op::Add => {
                    let [_, carries, overflows] = x.add_carrying(y, none);
                    [
                        Some((InstFlags::NO_SIGNED_WRAP, overflows)),
                        (!may_subtract).then_some((InstFlags::NO_UNSIGNED_WRAP, carries)),
                    ]
                }
                Op::Sub => [Some((InstFlags::NO_SIGNED_WRAP, x.sub_borrowing(y, none)[2])), None],
                Op::Or => [Some((InstFlags::DISJOINT, (x & y).ne(0))), None],
                _ => [None; 2],
            };
            for (flag, is_broken) in
                promises.into_iter().flatten().filter(|it| self.data.flags.contains(it.0))
            {
                (flags, result) = (flags - flag, self.poison_if(is_broken, result));
            }
        }
        if !flags.is_empty() {
            self.pending.promise.set(Some((flags, whole)));
        }
        (elements.len() == 1).then_some(result)
    }

    /// Whether the machine's register has zeros above operand `index`. A copy may be coalesced, and so
    /// has only what its source had. It rejects the operands if that cannot be told.
    pub(super) fn has_cleared_upper_bits(&self, index: usize) -> bool {
        let Some(source) = self.data.reg(index).filter(|it| it.subreg.is_none()) else {
            return true;
        };
        let Reg::Virt(first) = source.reg else { return true };
        let (function, mut seen) = (self.lifter.function, vec![(first, self.inst())]);
        for next in 0..MOST_STEPS {
            let Some(&(vreg, user)) = seen.get(next) else { return true };
            for def in self.reaching_defs(vreg, user) {
                let data = &function[def];
                let Some(decoded) = self.lifter.machine.decode(function, data) else {
                    return false;
                };
                let inputs: Vec<usize> = match decoded.meaning {
                    _ if data.is_phi() => data.phi_inputs().map(|it| it.0).collect(),
                    // A write to a part leaves the upper bits as they were.
                    _ if data.reg(0).is_some_and(|it| {
                        it.reg == vreg.into() && it.subreg.is_some() && it.reads()
                    }) =>
                    {
                        vec![0]
                    }
                    Meaning::Copy | Meaning::InsertSubreg => vec![1],
                    _ if decoded.opcode.is(Properties::TARGET_INDEPENDENT)
                        && !decoded.opcode.is(Properties::GENERIC) =>
                    {
                        return false;
                    }
                    _ => {
                        let mut writes = decoded.footprint.writes.iter();
                        let own = writes.find(|it| {
                            data.reg(it.operand).is_some_and(|it| it.reg == vreg.into())
                        });
                        self.require(
                            own.is_some_and(|it| it.above != Above::Unknown)
                                || decoded.opcode.is(Properties::GENERIC),
                        );
                        if own.is_some_and(|it| matches!(it.above, Above::Kept | Above::Undefined))
                        {
                            return false;
                        }
                        Vec::new()
                    }
                };
                for input in inputs.into_iter().filter_map(|it| data.reg(it)) {
                    let is_whole = input.is_def()
                        || input.subreg.is_none()
                            && self
                                .lifter
                                .place(input)
                                .is_some_and(|it| it.bits() == self.bits(index));
                    match input.reg.as_virt().filter(|_| is_whole) {
                        Some(vreg) if seen.contains(&(vreg, def)) => {}
                        Some(vreg) => seen.push((vreg, def)),
                        None if is_whole && self.is_cleared_before(def, input.reg) => {}
                        None => return false,
                    }
                }
            }
        }
        self.reject();
        false
    }

    /// Whether the last write to the physical `reg` in front of `user` in its block clears the bits above it.
    fn is_cleared_before(&self, user: Inst, reg: Reg) -> bool {
        let (function, machine) = (self.lifter.function, &self.lifter.machine);
        let overlaps = |other: Reg| {
            let both = machine.subtarget.physical(reg).zip(machine.subtarget.physical(other));
            both.is_some_and(|(a, b)| machine.table.overlap(a, b))
        };
        let mut earlier =
            function.layout().insts_before(user).take(MOST_STEPS).map(|it| &function[it]);
        let last = earlier.find(|data| {
            data.operands.iter().any(Operand::is_register_mask)
                || data.regs().any(|(_, it)| it.is_def() && overlaps(it.reg))
        });
        let Some((data, decoded)) = last.and_then(|it| Some((it, machine.decode(function, it)?)))
        else {
            return false;
        };
        !decoded.opcode.is(Properties::TARGET_INDEPENDENT)
            && !decoded.footprint.has(Effects::CALL)
            && decoded.footprint.writes.iter().any(|it| {
                data.reg(it.operand).is_some_and(|it| it.reg == reg)
                    && it.above == Above::Cleared
                    && !it.is_conditional
            })
    }

    /// The last definition in front of `user` in its block, or else the last in each block.
    fn reaching_defs(&self, vreg: VReg, user: Inst) -> Vec<Inst> {
        let (layout, defs) = (self.lifter.function.layout(), self.lifter.defs(vreg));
        let near = || layout.insts_before(user).take(4 * MOST_STEPS).find(|it| defs.contains(it));
        match (defs.len() > 1).then(near).flatten() {
            Some(def) => vec![def],
            None => defs
                .chunk_by(|&a, &b| layout.block_of(a) == layout.block_of(b))
                .filter_map(<[_]>::last)
                .copied()
                .collect(),
        }
    }
}
