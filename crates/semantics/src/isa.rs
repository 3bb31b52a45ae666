//! What a target's folder supplies, and what it is given.

use mirlathe_ir::{Function, InstData, Operand, Reg, RegOperand};
use mirlathe_targets::{Opcode, PhysReg, Subtarget, Table};

use crate::family::Families;
use crate::footprint::{Above, Address, Effects};
use crate::frame::FrameNeeds;
use crate::instruction::Instruction;
use crate::registers::Roles;

/// An instruction that fits its entry in the table.
#[derive(Clone, Copy)]
pub(crate) struct Written<'a> {
    pub(crate) function: &'a Function,
    pub(crate) subtarget: &'a Subtarget,
    pub(crate) data: &'a InstData,
    pub(crate) opcode: Opcode,
    /// The `TSFlags` of the same opcode in the embedded table, whose layout is known.
    pub(crate) flags: u64,
    pub(crate) families: u64,
}

impl Written<'_> {
    pub(crate) fn table(&self) -> Table {
        self.opcode.table()
    }

    pub(crate) fn name(&self) -> &'static str {
        self.data.opcode.as_str()
    }

    pub(crate) fn is(&self, family: impl Into<u32>) -> bool {
        self.families >> family.into() & 1 != 0
    }

    /// Whether operands `a` and `b` are the same register.
    pub(crate) fn same_register(&self, a: usize, b: usize) -> bool {
        let register = |index| self.data.reg(index).map(|it| (it.reg, it.subreg, it.is_undef()));
        register(a).is_some() && register(a) == register(b)
    }

    /// The register of `operand`, or one that it could be given.
    pub(crate) fn sample(&self, operand: &RegOperand) -> Option<PhysReg> {
        let table = self.table();
        let Reg::Virt(vreg) = operand.reg else { return self.subtarget.physical(operand.reg) };
        let mut members = table.members(table.class(self.function[vreg].class?.as_str())?);
        let Some(index) = operand.subreg else { return members.next() };
        let index = table.sub_index(index.as_str())?;
        members.find_map(|reg| table.sub_register(reg, index))
    }

    /// Whether `reg` is in the class `name`.
    pub(crate) fn in_class(&self, reg: PhysReg, name: &str) -> bool {
        self.table().class(name).is_some_and(|class| self.table().class_contains(class, reg))
    }

    /// The index of the operand that reads or defines the register `name`.
    pub(crate) fn operand_of(&self, name: &str, is_def: bool) -> Option<usize> {
        let mut operands = self.data.regs().filter(|(_, it)| it.is_def() == is_def);
        operands.find(|(_, it)| it.reg.as_phys().is_some_and(|own| own == name)).map(|it| it.0)
    }

    /// The last immediate.
    pub(crate) fn last_imm(&self) -> Option<(usize, i64)> {
        let operands = self.data.operands.iter().enumerate();
        operands.rev().find_map(|(index, operand)| Some((index, operand.as_imm()?)))
    }

    /// The address whose operands `base` and `base + 1` are a register or a stack object, and an
    /// offset in units of `scale` bytes.
    pub(crate) fn base_and_offset(&self, base: usize, scale: u32) -> Option<Address> {
        Some(match self.data.imm(base + 1) {
            Some(offset) => Address {
                operands: [base].into_iter().collect(),
                // A larger one wraps round as it is encoded.
                offset: i32::try_from(offset.checked_mul(scale.into())?).ok()?.into(),
            },
            None => Address { operands: [base, base + 1].into_iter().collect(), offset: 0 },
        })
    }

    /// The instruction with immediate `index` cut to `bits` and sign-extended, if that changes it.
    pub(crate) fn with_narrowed_imm(&self, index: usize, bits: u32) -> Option<Box<InstData>> {
        let value = self.data.imm(index)?;
        let narrowed = value << (64 - bits) >> (64 - bits);
        (narrowed != value).then(|| {
            let mut data = self.data.clone();
            data.operands[index].kind = mirlathe_ir::OperandKind::Imm(narrowed);
            Box::new(data)
        })
    }
}

/// An instruction set. It is asked only about opcodes that its embedded table has.
pub(crate) trait Isa: Sync {
    fn families(&self) -> &'static Families;

    fn roles(&self) -> &'static Roles;

    /// Whether its rules cover `opcode`. All others get the most cautious answer.
    fn covers(&self, _opcode: Opcode) -> bool {
        true
    }

    /// What llc means by `data`, if it writes that though it does not fit its entry.
    fn respelled(&self, _data: &InstData) -> Option<InstData> {
        None
    }

    /// How many bits `reg` keeps of what is copied into it, if its class has more.
    fn kept_bits(&self, _subtarget: &Subtarget, _table: Table, _reg: PhysReg) -> Option<u32> {
        None
    }

    /// The operands of a folded access to the start of `base`.
    fn start_of(&self, base: Operand) -> Vec<Operand> {
        vec![base]
    }

    /// The target's flags on memory operands that only steer a heuristic.
    fn memory_hints(&self) -> &'static [&'static str] {
        &[]
    }

    /// Sharpens what the tables say.
    fn refine(&self, written: &Written, instruction: &mut Instruction);

    /// What the instruction, or a `COPY`, does above `reg` by writing that.
    fn above(&self, _written: &Written, _reg: PhysReg) -> Above {
        Above::Unknown
    }

    /// Why the instruction cannot be encoded, though each register is in its class.
    fn misencoding(&self, _written: &Written) -> Option<&'static str> {
        None
    }

    /// Whether a row of the table that rewrites `from` into `to` is right.
    fn trusts(&self, _from: Opcode, _to: Opcode) -> bool {
        true
    }

    /// The wider register that a write to `reg` changes all of, if that has more units.
    fn written_with(&self, _table: Table, _reg: PhysReg) -> Option<PhysReg> {
        None
    }

    /// The frame pointer and the base pointer, if the function keeps them and others do not.
    fn frame_registers(&self, _: &Subtarget, _: &FrameNeeds) -> [Option<&'static str>; 2] {
        [None; 2]
    }

    /// Whether the members of a bundle run one after the other.
    fn runs_bundles_in_order(&self) -> bool {
        true
    }

    /// What a rule other than a family reads from the name of `opcode`, for the snapshot.
    fn derived_from_name(&self, _opcode: Opcode) -> Option<String> {
        None
    }
}

impl Instruction {
    /// Says that its side effects reach no register that it does not name.
    pub(crate) fn names_all_registers(&mut self) {
        self.footprint.effects -= Effects::UNNAMED_REGISTERS;
    }

    /// Says that it may do anything, whatever the tables declare.
    pub(crate) fn may_do_anything(&mut self) {
        self.footprint.effects |= Effects::UNMODELLED | Effects::UNNAMED_REGISTERS;
    }

    /// Says that its implicit write of the register `name` can only set bits, as of a sticky flag.
    pub(crate) fn may_only_set(&mut self, data: &InstData, name: &str) {
        let is_flag = |it: &RegOperand| it.is_implicit() && it.reg == Reg::phys(name);
        for write in &mut self.footprint.writes {
            write.is_conditional |= data.reg(write.operand).is_some_and(is_flag);
        }
    }

    /// Says that its access is atomic, whatever its memory operands do.
    pub(crate) fn is_atomic(&mut self) {
        use crate::footprint::Synchronization::Atomic;
        if let Some(access) = &mut self.footprint.access
            && !matches!(access.synchronization, Atomic { .. })
        {
            access.synchronization = Atomic { ordering: None, scope: None };
        }
    }
}
