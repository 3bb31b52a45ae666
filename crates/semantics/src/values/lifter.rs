//! Turns the instructions of one function into transfers.

use std::cell::OnceCell;

use mirlathe_ir::{
    Block, FrameState, Function, Inst, InstData, IrName, Operand, OperandKind, Reg, RegOperand,
    Type, VReg,
};
use mirlathe_targets::{PhysReg, Properties};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::builder::Pending;
use super::convention::Entries;
use super::{Builder, Geometry, Place, Rules, Storage, Terms, Transfer, Word, generic, pseudos};
use crate::Machine;

/// The widest virtual register, in bits.
pub(super) const WIDEST: u32 = 1 << 16;

/// Why an instruction has no transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    /// The opcode of this instruction has no entry.
    Opcode(Inst),
    /// The entry does not cover its operands or their types.
    Operands(Inst),
}

/// Lifts the instructions of a function.
pub struct Lifter<'a> {
    /// The machine.
    pub machine: Machine<'a>,
    /// The function.
    pub function: &'a Function,
    /// The machine's registers.
    pub geometry: &'a Geometry,
    /// Whether the function has its prologue and its epilogue.
    pub frame: FrameState,
    /// Whether it also gives what the text says to later passes: see `strict`.
    pub(crate) is_strict: bool,
    pub(super) rules: &'static Rules,
    labelled: OnceCell<FxHashMap<IrName, Inst>>,
    defs: OnceCell<FxHashMap<VReg, SmallVec<[Inst; 1]>>>,
    pub(super) is_generic: OnceCell<bool>,
    sets_fp_environment: OnceCell<bool>,
}

impl<'a> Lifter<'a> {
    /// `None` if no instruction of `machine` has values.
    pub fn new(
        machine: Machine<'a>,
        geometry: &'a Geometry,
        function: &'a Function,
    ) -> Option<Self> {
        let has_call_frames = || {
            let opcode = |inst| machine.subtarget.opcode(&function[inst]);
            function
                .layout()
                .all_insts()
                .filter_map(opcode)
                .any(|it| it.is(Properties::CALL_FRAME_SETUP))
        };
        let frame = match function.frame_state(machine.waves().is_some()) {
            FrameState::Unstated if has_call_frames() => FrameState::Abstract,
            state => state,
        };
        let rules = machine.value_rules()?;
        Some(Lifter {
            machine,
            function,
            geometry,
            frame,
            is_strict: false,
            rules,
            labelled: OnceCell::new(),
            defs: OnceCell::new(),
            is_generic: OnceCell::new(),
            sets_fp_environment: OnceCell::new(),
        })
    }

    /// The instructions that run as one with `inst`: its packet, or itself alone.
    pub fn packet(&self, inst: Inst) -> impl Iterator<Item = Inst> + use<'a> {
        let most = if self.machine.runs_bundles_in_order() { 1 } else { usize::MAX };
        self.function.bundle(inst).take(most)
    }

    /// What the [packet](Self::packet) of `inst` does. A PHI does nothing: see [`Self::lift_edge`].
    pub fn lift(&self, inst: Inst) -> Result<Transfer, Unknown> {
        self.lift_noting(inst, |_| {})
    }

    /// The same, and `note` sees each member.
    pub(super) fn lift_noting(
        &self,
        inst: Inst,
        note: impl Fn(&Builder),
    ) -> Result<Transfer, Unknown> {
        self.build(self.packet(inst), |b| {
            note(b);
            let is_shared = b.instruction.opcode.is(Properties::TARGET_INDEPENDENT);
            let shared: &[Entries] = if is_shared { &[pseudos::lift, generic::lift] } else { &[] };
            self.rules.entries.iter().chain(shared).find_map(|&entries| b.attempt(|| entries(b)))
        })
    }

    /// What the PHIs of `to` do on the way from `from`.
    pub fn lift_edge(&self, from: Block, to: Block) -> Result<Transfer, Unknown> {
        self.build(self.function.phis(to), |b| {
            match b.data.phi_inputs().find(|input| input.1 == from) {
                Some((input, _)) => b.copy(0, input),
                None => b.reject(),
            }
            Some(())
        })
    }

    pub(crate) fn build(
        &self,
        insts: impl Iterator<Item = Inst>,
        entry: impl Fn(&Builder) -> Option<()>,
    ) -> Result<Transfer, Unknown> {
        // Entries are written for the embedded table, whose opcode must be the same.
        let embedded = self.machine.subtarget.arch().and_then(|arch| arch.table());
        self.build_any(insts, |b| b.instruction.opcode.in_table(embedded?).and_then(|_| entry(b)))
    }

    pub(super) fn build_any(
        &self,
        insts: impl Iterator<Item = Inst>,
        entry: impl Fn(&Builder) -> Option<()>,
    ) -> Result<Transfer, Unknown> {
        let (terms, pending) = (Terms::default(), Pending::default());
        for inst in insts.filter(|&inst| !self.function[inst].is_debug()) {
            let data = &self.function[inst];
            let instruction = self.machine.decode(self.function, data);
            let misfit = || match self.machine.subtarget.opcode(data) {
                Some(_) => Unknown::Operands(inst),
                None => Unknown::Opcode(inst),
            };
            let instruction = &instruction.ok_or_else(misfit)?;
            let builder = Builder::new(self, &terms, &pending, inst, instruction);
            builder.begin_strictly();
            entry(&builder).ok_or(Unknown::Opcode(inst))?;
            builder.finish();
            pending.actors.borrow_mut().resize(pending.actions.borrow().len(), inst);
            if terms.is_ill_formed() {
                return Err(Unknown::Operands(inst));
            }
        }
        Ok(pending.into_transfer(terms))
    }

    /// Whether an instruction other than a call writes a register such as that of the rounding mode.
    pub(crate) fn sets_fp_environment(&self) -> bool {
        let (machine, function) = (&self.machine, self.function);
        let is_environment = |reg| machine.roles().fp_environment.contains(machine.table, reg);
        *self.sets_fp_environment.get_or_init(|| {
            let mut operands = function.layout().all_insts().flat_map(|it| function[it].regs());
            operands.any(|(_, it)| {
                it.is_def() && machine.subtarget.physical(it.reg).is_some_and(is_environment)
            })
        })
    }

    /// The room for the arguments of calls that the prologue is to make.
    pub fn reserved_call_frame(&self) -> u64 {
        let convention = &self.rules.convention;
        let code = self.function.layout().all_insts().map(|inst| &self.function[inst]);
        let code = code.take_while(|_| convention.frames.reserves_call_frame);
        let opens = |data: &&_| {
            self.machine
                .subtarget
                .opcode(data)
                .is_some_and(|it| it.is(Properties::CALL_FRAME_SETUP))
        };
        let most = code.filter(opens).filter_map(|data| data.imm(0)).max().unwrap_or(0);
        (most.clamp(0, 1 << 30) as u64).next_multiple_of(convention.stack_alignment)
    }

    /// The registers that the call `data` preserves, if it has a mask.
    pub fn preserved_by(&self, data: &InstData) -> Option<Vec<PhysReg>> {
        let table = self.machine.table;
        data.operands.iter().find_map(|operand| match &operand.kind {
            OperandKind::RegMask(name) => {
                Some(table.preserved(table.mask(name.as_str())?).collect())
            }
            OperandKind::CustomRegMask(names) => {
                // Interprocedural allocation also lists what is left of a clobbered word, such as `$w9_hi`.
                let mut listed =
                    Vec::from_iter(names.iter().filter_map(|it| table.register(it.as_str())));
                let all: FxHashSet<PhysReg> = listed.iter().copied().collect();
                let is_word = |reg| {
                    self.geometry
                        .in_cell(reg)
                        .is_some_and(|it| Place([it].into()).fields().count() == 1)
                };
                listed.retain(|&reg| {
                    let Some(Storage::Cell(cell)) = self.geometry.in_cell(reg).map(|it| it.storage)
                    else {
                        return true;
                    };
                    let mut parts = table.sub_registers(cell).map(|it| it.1).chain([cell]);
                    !parts.any(|it| !all.contains(&it) && table.covers(it, reg) && is_word(it))
                });
                Some(listed)
            }
            _ => None,
        })
    }

    /// The bytes of an entry of a jump table, and whether it is a distance from the table.
    pub fn jump_table_entry(&self) -> Option<(u32, bool)> {
        Some(match self.function.info().jump_table_kind?.as_str() {
            "block-address" => (self.rules.convention.pointer_bits / 8, false),
            // That is RISC-V's word for addresses of 32 bits.
            "custom32" => (4, false),
            "label-difference32" => (4, true),
            "label-difference64" => (8, true),
            _ => return None,
        })
    }

    /// The bits that `operand` names.
    pub fn place(&self, operand: &RegOperand) -> Option<Place> {
        let table = self.machine.table;
        let index = match operand.subreg {
            Some(name) => Some(table.sub_index(name.as_str())?),
            None => None,
        };
        let Reg::Virt(vreg) = operand.reg else {
            let whole = self.machine.subtarget.physical(operand.reg)?;
            return self
                .geometry
                .physical(index.map_or(Some(whole), |it| table.sub_register(whole, it))?);
        };
        match self.function[vreg].class.and_then(|name| table.class(name.as_str())) {
            // Where a bank has the name of a class, a type tells that the bank is meant.
            Some(class) if !self.has_bank(vreg) => {
                table.members(class).find_map(|sample| self.geometry.like(vreg, sample, index))
            }
            _ => {
                let (count, bits) = self.elements(self.function[vreg].ty?)?;
                index.is_none().then(|| Place::whole(vreg, count * bits))
            }
        }
    }

    /// The width of `word`.
    pub fn word_bits(&self, word: Word) -> u32 {
        let place = match word.storage {
            Storage::Cell(cell) => self.geometry.physical(cell),
            Storage::Virtual(vreg) => {
                Operand::using(Reg::Virt(vreg)).as_reg().and_then(|it| self.place(it))
            }
        };
        // A PHI's inputs lie behind its result.
        place
            .and_then(|it| it.fields().nth((word.index % (WIDEST / 64)) as usize))
            .map_or(64, |it| it.word_bits)
    }

    fn has_bank(&self, vreg: VReg) -> bool {
        let data = &self.function[vreg];
        data.ty.is_some()
            && data.class.is_some_and(|it| self.machine.table.bank(it.as_str()).is_some())
    }

    /// How many elements `ty` has, and how wide each is.
    pub fn elements(&self, ty: Type) -> Option<(u32, u32)> {
        let text = ty.0.as_str();
        let (count, element) = match text.strip_prefix('<') {
            Some(vector) => vector.strip_suffix('>')?.split_once(" x ")?,
            None => ("1", text),
        };
        let bits = match element {
            "p0" => self.rules.convention.pointer_bits,
            _ if let Some(space) = element.strip_prefix('p') => {
                self.machine.waves()?.pointer_bits(space.parse().ok()?)?
            }
            _ => element.strip_prefix('s')?.parse().ok()?,
        };
        let count: u32 = count.parse().ok()?;
        (1..=WIDEST).contains(&count.checked_mul(bits)?).then_some((count, bits))
    }

    /// The definitions of `vreg`.
    pub fn defs(&self, vreg: VReg) -> &[Inst] {
        let defs = self.defs.get_or_init(|| {
            let mut defs = FxHashMap::<VReg, SmallVec<[Inst; 1]>>::default();
            for inst in self.function.layout().all_insts() {
                let own = self.function[inst].regs().filter(|(_, it)| it.is_def());
                for vreg in own.filter_map(|(_, it)| it.reg.as_virt()) {
                    defs.entry(vreg).or_default().push(inst);
                }
            }
            defs
        });
        defs.get(&vreg).map_or(&[], |it| it)
    }

    /// The definition of `vreg`, if it has just one.
    pub(crate) fn only_def(&self, vreg: VReg) -> Option<&'a InstData> {
        if let [def] = *self.defs(vreg) { Some(&self.function[def]) } else { None }
    }

    /// The `pre-instr-symbol` of `inst`.
    pub fn label_of(&self, inst: Inst) -> Option<IrName> {
        self.function[inst].annotations.iter().find_map(|it| match it.value {
            OperandKind::McSymbol(name, _) if it.key == "pre-instr-symbol" => Some(name),
            _ => None,
        })
    }

    /// The instruction that has this one.
    pub(crate) fn labelled(&self, name: IrName) -> Option<Inst> {
        let insts = self.function.layout().all_insts();
        let all = || insts.filter_map(|it| Some((self.label_of(it)?, it))).collect();
        self.labelled.get_or_init(all).get(&name).copied()
    }
}
