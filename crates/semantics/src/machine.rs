//! Decodes instructions for one subtarget.

use mirlathe_ir::{Function, InstData, IrFunction, MemOperand, Operand, Reg};
use mirlathe_targets::{
    Arch, Commute, Fold, Opcode, PhysReg, Properties, Rewrite, Subtarget, Table,
};
use smallvec::SmallVec;

use crate::constraints::Violation;
use crate::footprint::{Above, Constraint, Control, Effects, Lanes, Size, Synchronization};
use crate::frame::FrameNeeds;
use crate::instruction::{Instruction, Instructions};
use crate::isa::{Isa, Written};
use crate::meaning::Meaning;
use crate::registers::Roles;
use crate::waves::Waves;
use crate::{aarch64, amdgpu, common, hexagon, inline_asm, riscv, x86};

/// A subtarget that has a table, with all that is known of its instructions.
#[derive(Clone, Copy)]
pub struct Machine<'a> {
    /// The subtarget.
    pub subtarget: &'a Subtarget,
    /// Its table.
    pub table: Table,
    /// The rules of its architecture, with the table that they were written for.
    known: Option<(&'static dyn Isa, Table)>,
    waves: Option<amdgpu::Masks>,
}

fn isa(arch: Arch) -> Option<&'static dyn Isa> {
    Some(match arch {
        Arch::X86 => &x86::X86,
        Arch::AArch64 => &aarch64::AArch64,
        Arch::Hexagon => &hexagon::Hexagon,
        Arch::Amdgpu => &amdgpu::Amdgpu,
        Arch::RiscV => &riscv::RiscV,
        _ => return None,
    })
}

impl<'a> Machine<'a> {
    /// `None` for a target without a table.
    pub fn new(subtarget: &'a Subtarget) -> Option<Machine<'a>> {
        let known = subtarget.arch().and_then(|arch| isa(arch).zip(arch.table()));
        let waves = amdgpu::Masks::new(subtarget);
        Some(Machine { subtarget, table: subtarget.table()?, known, waves })
    }

    /// What its registers are for.
    pub fn roles(&self) -> &'static Roles {
        self.known.map_or(&Roles::NONE, |(isa, _)| isa.roles())
    }

    /// The rules for lanes, if it has them.
    pub fn waves(&self) -> Option<&dyn Waves> {
        self.waves.as_ref().map(|masks| masks as &dyn Waves)
    }

    /// Whether the members of a bundle are known to run one after the other.
    pub fn runs_bundles_in_order(&self) -> bool {
        self.known.is_some_and(|(isa, _)| isa.runs_bundles_in_order())
    }

    /// The operands of a [folded](crate::Access::folded) access to the start of `base`.
    pub fn start_of(&self, base: Operand) -> Vec<Operand> {
        match self.known {
            Some((isa, _)) => isa.start_of(base),
            None => vec![base],
        }
    }

    /// The flags on memory operands, without their quotes, that only steer a heuristic.
    pub fn memory_hints(&self) -> &'static [&'static str] {
        self.known.map_or(&[], |(isa, _)| isa.memory_hints())
    }

    /// How many bits `reg` keeps of what is copied into it, if its class has more.
    pub fn kept_bits(&self, reg: PhysReg) -> Option<u32> {
        self.known?.0.kept_bits(self.subtarget, self.table, reg)
    }

    /// The wider register that a write to `reg` changes all of, if that has more units.
    pub fn written_with(&self, reg: PhysReg) -> Option<PhysReg> {
        self.known?.0.written_with(self.table, reg)
    }

    /// The frame pointer and the base pointer, if `function` will keep them for its frame. Those that
    /// every function keeps are simply reserved.
    pub fn frame_registers(
        &self,
        function: &Function,
        ir: Option<&IrFunction>,
    ) -> SmallVec<[PhysReg; 2]> {
        self.registers_for(&FrameNeeds::of(function, ir))
    }

    pub(crate) fn registers_for(&self, needs: &FrameNeeds) -> SmallVec<[PhysReg; 2]> {
        let names = self.known.map(|(isa, _)| isa.frame_registers(self.subtarget, needs));
        names.into_iter().flatten().filter_map(|name| self.table.register(name?)).collect()
    }

    /// The rules that cover `opcode`, with the entry that they were written for.
    fn rules(&self, opcode: Opcode) -> Option<(&'static dyn Isa, Opcode)> {
        let (isa, embedded) = self.known?;
        let same = opcode.in_table(embedded)?;
        (opcode.is(Properties::TARGET_INDEPENDENT) || isa.covers(same)).then_some((isa, same))
    }

    fn written<'w>(
        &'w self,
        function: &'w Function,
        data: &'w InstData,
        opcode: Opcode,
    ) -> (Written<'w>, Option<&'static dyn Isa>) {
        let rules = self.rules(opcode);
        let own = rules.filter(|_| !opcode.is(Properties::TARGET_INDEPENDENT));
        let (flags, families) =
            own.map_or((0, 0), |(isa, same)| (same.target_flags(), isa.families().of(same)));
        let subtarget = self.subtarget;
        (Written { function, subtarget, data, opcode, flags, families }, rules.map(|it| it.0))
    }

    /// What `data` does in `function`; `None` if it is [opaque](Instructions).
    pub fn decode(&self, function: &Function, data: &InstData) -> Option<Instruction> {
        let Some(opcode) = self.subtarget.describe(data) else {
            let respelled = self.known?.0.respelled(data)?;
            let mut instruction = self.decode(function, &respelled)?;
            instruction.rewrites.canonical = Some(Box::new(respelled));
            return Some(instruction);
        };
        let (written, isa) = self.written(function, data, opcode);
        let mut instruction = common::from_tables(&written);
        if data.is_inline_asm() {
            inline_asm::refine(&written, &mut instruction.footprint);
        }
        match isa {
            Some(isa) => isa.refine(&written, &mut instruction),
            None if self.known.is_some() => {
                // Another release of LLVM has it, or no pass ever sees it.
                instruction.may_do_anything();
                instruction.footprint.lanes = self.waves.map(|_| Lanes::WritesAll);
                instruction.meaning = Meaning::Uninterpreted;
            }
            None => {}
        }
        self.complete_operands(&written, &mut instruction);
        self.complete_writes(&written, isa, &mut instruction);
        complete_access(data, &mut instruction);
        Some(instruction)
    }

    /// All instructions of `function`.
    pub fn decode_all(&self, function: &Function) -> Instructions {
        let mut all = Instructions::default();
        all.0.resize(function.inst_capacity());
        for inst in function.layout().all_insts().filter(|&inst| !function[inst].is_debug()) {
            all.0[inst] = self.decode(function, &function[inst]);
        }
        all
    }

    /// What follows from the roles of the registers that it names.
    fn complete_operands(&self, written: &Written, instruction: &mut Instruction) {
        let explicit = || written.data.regs().filter(|(_, it)| !it.is_implicit());
        let restless = self.roles().restless;
        let is_restless =
            |reg| self.subtarget.physical(reg).is_some_and(|it| restless.contains(self.table, it));
        if !restless.is_empty() && explicit().any(|(_, it)| it.is_use() && is_restless(it.reg)) {
            instruction.may_do_anything();
            (instruction.meaning, instruction.rewrites.canonical) = (Meaning::Uninterpreted, None);
        }
        // An atomic access whose result goes to the zero register may lose its ordering.
        let footprint = &mut instruction.footprint;
        let is_atomic = footprint
            .access
            .as_ref()
            .is_some_and(|it| matches!(it.synchronization, Synchronization::Atomic { .. }));
        let has_effects = footprint.has(Effects::UNMODELLED) && !written.data.is_inline_asm();
        let special =
            explicit().filter(|(_, it)| if is_atomic { it.is_def() } else { has_effects });
        footprint.constraints.extend(special.map(|(index, _)| Constraint::ZeroIsSpecial(index)));
    }

    fn complete_writes(&self, written: &Written, isa: Option<&dyn Isa>, to: &mut Instruction) {
        let (data, footprint) = (written.data, &mut to.footprint);
        let by_convention = footprint.has(Effects::CALL) || data.is_inline_asm();
        if to.meaning == Meaning::Copy && written.same_register(0, 1) {
            footprint.effects |= Effects::NO_CODE;
        }
        let is_idle = footprint.has(Effects::NO_CODE);
        let is_plain = footprint.control == Control::Continues
            && !footprint.has(Effects::CALL | Effects::CALL_FRAME | Effects::NO_CODE);
        for write in &mut footprint.writes {
            let Some(operand) = data.reg(write.operand) else { continue };
            let sample = written.sample(operand);
            write.above = match isa.zip(sample) {
                _ if is_idle => Above::Kept,
                _ if by_convention => Above::Undefined,
                Some((isa, reg)) => isa.above(written, reg),
                None => Above::Unknown,
            };
            let physical = sample.filter(|_| is_plain && matches!(operand.reg, Reg::Phys(_)));
            let may_be_stack_pointer = |reg| match self.known {
                Some(_) => self.roles().stack_pointer.contains(self.table, reg),
                None => self.subtarget.may_be_reserved(reg) && !self.table.is_constant(reg),
            };
            if physical.is_some_and(may_be_stack_pointer) {
                footprint.effects |= Effects::SETS_STACK_POINTER;
            }
        }
    }

    /// Why `data`, which decodes to `instruction`, would not do what its operands say.
    pub fn violations(
        &self,
        function: &Function,
        data: &InstData,
        instruction: &Instruction,
    ) -> SmallVec<[Violation; 1]> {
        let (written, isa) = self.written(function, data, instruction.opcode);
        let mut violations = written.violations(&instruction.footprint);
        violations.extend(isa.and_then(|isa| isa.misencoding(&written)).map(Violation::Encoding));
        violations
    }

    /// Whether result `def` of `data` is, or will be, apart from each input that is not tied to it.
    pub fn is_kept_apart(
        &self,
        function: &Function,
        data: &InstData,
        instruction: &Instruction,
        def: usize,
    ) -> bool {
        let (written, _) = self.written(function, data, instruction.opcode);
        written.is_kept_apart(&instruction.footprint, def)
    }

    fn trusts(&self, from: Opcode, rewrite: Rewrite) -> bool {
        match (self.known, self.rules(from).zip(self.rules(rewrite.opcode))) {
            (None, _) => true,
            (_, pair) => pair.is_some_and(|((isa, from), (_, to))| isa.trusts(from, to)),
        }
    }

    /// The ways to commute `opcode` that are right.
    pub fn commutes(&self, opcode: Opcode) -> impl Iterator<Item = Commute> {
        opcode.commutes().filter(move |commute| self.trusts(opcode, commute.rewrite))
    }

    /// The ways to fold memory into `opcode` that are right.
    pub fn folds(&self, opcode: Opcode) -> impl Iterator<Item = Fold> {
        opcode.folds().filter(move |fold| self.trusts(opcode, fold.rewrite))
    }

    /// What is concluded from the name of `opcode`: its families, and the like.
    pub fn conclusions_from_name(&self, opcode: Opcode) -> Vec<String> {
        let rules = self.rules(opcode).filter(|_| !opcode.is(Properties::TARGET_INDEPENDENT));
        let Some((isa, same)) = rules else { return Vec::new() };
        isa.families().names(same).map(str::to_owned).chain(isa.derived_from_name(same)).collect()
    }
}

/// Takes the size of a plain stack access from the table, and distrusts memory operands that are
/// smaller than the opcode's access.
fn complete_access(data: &InstData, instruction: &mut Instruction) {
    let Some(access) = &mut instruction.footprint.access else { return };
    if let Some(plain) = instruction.stack_access.filter(|_| access.size.is_none()) {
        let class = instruction.opcode.operand(plain.value).and_then(|info| info.class);
        let of_class = || class.map(|class| instruction.opcode.table().spill_size(class));
        access.size = plain.bytes.or_else(of_class).map(Size::exactly);
    }
    let stated = data
        .memory
        .iter()
        .map(MemOperand::bytes)
        .try_fold(0u64, |sum, bytes| sum.checked_add(bytes?));
    if access.synchronization == Synchronization::Plain
        && access.size.zip(stated).is_some_and(|(size, stated)| stated < size.least.into())
        && !access.is_masked
    {
        access.synchronization = Synchronization::Unstated;
    }
}
