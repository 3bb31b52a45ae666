//! Makes instructions with random operands, and the functions round them.

use std::cell::RefCell;
use std::fmt::Write;

use anyhow::{Context, Result};
use fastrand::Rng;
use mirlathe_ir::{Function, InstData, Module, Operand, Reg, RegFlags};
use mirlathe_semantics::values::{Geometry, Lifter, Storage, Transfer, Unknown};
use mirlathe_semantics::{Control, Effects, Instruction, Machine};
use mirlathe_targets::{
    Class, Opcode, OperandInfo, OperandType, PhysReg, Properties, Subtarget, Table, Target,
    TargetSpec,
};

use super::recipe::{Recipe, Register};

/// How often operands are drawn before an opcode is given up.
const DRAWS: usize = 300;

/// An instruction that has a transfer.
pub(super) struct Sample {
    pub(super) data: InstData,
    pub(super) instruction: Instruction,
    pub(super) transfer: Transfer,
    pub(super) text: String,
}

pub(super) struct Sampler<'r> {
    pub(super) recipe: &'r Recipe,
    pub(super) target: Target,
    subtarget: Subtarget,
    pub(super) geometry: Geometry,
    /// A function whose first instruction is replaced by each sample.
    scratch: RefCell<Function>,
}

/// The tamer an immediate is, the more opcodes take it.
fn immediate(rng: &mut Rng, is_tame: bool) -> i64 {
    match rng.u32(..if is_tame { 5 } else { 14 }) {
        0..3 => rng.i64(0..2),
        3 => rng.i64(0..5),
        4 => rng.choice([8, 12, 16, 24, 25, 31, 32, 48, 56, 264, 272]).unwrap_or(0),
        5 | 6 => rng.i64(0..16),
        7 | 8 => rng.i64(0..64),
        9 => rng.i64(0..256),
        10 => rng.i64(-16..0),
        11 => rng.i64(-300..300),
        12 => rng.i64(0..8192),
        _ => rng.i64(..) >> rng.choice([0, 32, 32, 48]).unwrap_or(0),
    }
}

impl<'r> Sampler<'r> {
    pub(super) fn new(recipe: &'r Recipe) -> Result<Sampler<'r>> {
        let mut spec = TargetSpec::of_triple(recipe.machine.triple());
        spec.attrs.push(recipe.features.to_owned());
        let target = Target::new(&spec);
        let subtarget = target.plain_subtarget();
        let geometry = Machine::new(&subtarget)
            .and_then(|it| it.geometry(recipe.vector_bits))
            .context("no semantics")?;
        let text = "---\nname: f\nstack: [{id: 0, size: 64}]\nbody: |\n  bb.0:\n    KILL\n  bb.1:\n  bb.2:\n...\n";
        let scratch = RefCell::new(Module::parse("", text)?.functions.remove(0));
        Ok(Sampler { recipe, target, subtarget, geometry, scratch })
    }

    pub(super) fn machine(&self) -> Machine<'_> {
        Machine::new(&self.subtarget).expect("it had a geometry")
    }

    pub(super) fn table(&self) -> Table {
        self.machine().table
    }

    pub(super) fn function(&self) -> std::cell::Ref<'_, Function> {
        self.scratch.borrow()
    }

    /// The harness's register for `cell`.
    pub(super) fn register_of(&self, cell: Storage) -> Option<&'r Register> {
        let storage = |name| self.geometry.named(name).map(|place| place.0[0].storage);
        self.recipe.registers.iter().find(|it| storage(&it.name) == Some(cell))
    }

    pub(super) fn cells(&self, reg: Reg) -> Vec<Storage> {
        let place = self.subtarget.physical(reg).and_then(|reg| self.geometry.physical(reg));
        place.iter().flat_map(|place| &place.0).map(|piece| piece.storage).collect()
    }

    pub(super) fn named(&self, reg: PhysReg) -> Reg {
        Reg::phys(self.table().register_name(reg))
    }

    /// A member of `class` that the harness sets, and whose cells are not `taken`.
    pub(super) fn pick(
        &self,
        class: Class,
        taken: &mut Vec<Storage>,
        rng: &mut Rng,
    ) -> Option<Reg> {
        let mut members = Vec::from_iter(self.table().members(class));
        rng.shuffle(&mut members);
        let is_free = |cell: &Storage| {
            !taken.contains(cell)
                && self.register_of(*cell).is_some_and(|it| it.name != self.recipe.marker)
        };
        let reg = members
            .into_iter()
            .map(|it| self.named(it))
            .find(|&it| !self.cells(it).is_empty() && self.cells(it).iter().all(is_free))?;
        taken.extend(self.cells(reg));
        Some(reg)
    }

    /// Adds the operands that `opcode` implies.
    pub(super) fn complete(&self, opcode: Opcode, mut operands: Vec<Operand>) -> InstData {
        operands.extend(
            opcode
                .implicit_defs()
                .map(|it| Operand::register(self.named(it), RegFlags::IMPLICIT | RegFlags::DEF)),
        );
        operands.extend(
            opcode.implicit_uses().map(|it| Operand::register(self.named(it), RegFlags::IMPLICIT)),
        );
        InstData::new(opcode.symbol(), operands)
    }

    fn draw(&self, opcode: Opcode, is_tame: bool, rng: &mut Rng) -> InstData {
        let (table, mut operands) = (self.table(), Vec::<Operand>::new());
        let mut taken = Vec::from_iter(
            opcode
                .implicit_defs()
                .chain(opcode.implicit_uses())
                .flat_map(|it| self.cells(self.named(it))),
        );
        let is_segment = |index| {
            opcode
                .operand(index)
                .and_then(|it| it.class)
                .is_some_and(|it| table.class_name(it) == "segment_reg")
        };
        for (index, info) in opcode.operands().enumerate() {
            let flags = if index < opcode.def_count() { RegFlags::DEF } else { RegFlags::empty() };
            let flags = if info.early_clobber { flags | RegFlags::EARLY_CLOBBER } else { flags };
            let tied = info.tied_to.and_then(|def| operands[def].as_reg()).map(|it| it.reg);
            let is_target = |it: OperandInfo| it.ty == OperandType::PcRelative;
            let is_last = index + 1 == opcode.operands().len() && !opcode.operands().any(is_target);
            let is_direct =
                opcode.is(Properties::BRANCH) && !opcode.is(Properties::INDIRECT_BRANCH);
            let is_block = is_direct && info.class.is_none() && (is_target(info) || is_last);
            operands.push(match info.class {
                _ if is_block => {
                    Operand::block(self.function().layout().blocks().last().expect("it has three"))
                }
                // The scale and the index of an address on x86.
                None if is_segment(index + 3) => Operand::imm(1 << rng.u32(..4)),
                Some(_) if is_segment(index + 2) && rng.bool() => Operand::using(Reg::None),
                Some(class) => {
                    // One that the harness lacks makes a sample that cannot stand alone.
                    let any = || {
                        table
                            .members(class)
                            .next()
                            .filter(|_| !is_segment(index))
                            .map(|it| self.named(it))
                    };
                    Operand::register(
                        tied.or_else(|| self.pick(class, &mut taken, rng))
                            .or_else(any)
                            .unwrap_or(Reg::None),
                        flags,
                    )
                }
                None => Operand::imm(immediate(rng, is_tame)),
            });
        }
        self.complete(opcode, operands)
    }

    pub(super) fn lift(&self, data: InstData) -> Result<Sample, Option<Unknown>> {
        let inst = self.function().layout().all_insts().next().ok_or(None)?;
        self.scratch.borrow_mut()[inst] = data.clone();
        let (function, machine) = (self.function(), self.machine());
        let transfer = Lifter::new(machine, &self.geometry, &function).ok_or(None)?.lift(inst)?;
        let instruction = machine.decode(&function, &data).ok_or(None)?;
        Ok(Sample { text: function.show_inst(&data), data, instruction, transfer })
    }

    pub(super) fn has_entry(&self, opcode: Opcode) -> bool {
        let data = self.draw(opcode, true, &mut Rng::with_seed(0));
        self.subtarget.describe(&data).is_some()
            && !matches!(self.lift(data), Err(Some(Unknown::Opcode(_))))
    }

    /// Whether a function can hold `sample` and nothing else.
    fn stands_alone(&self, sample: &Sample) -> bool {
        let footprint = &sample.instruction.footprint;
        let is_direct = matches!(footprint.control, Control::Branches { .. })
            && sample.data.blocks().next().is_some();
        let is_known = |reg| self.cells(reg).iter().all(|&cell| self.register_of(cell).is_some());
        let is_environment = |reg| {
            self.subtarget
                .physical(reg)
                .is_some_and(|it| self.machine().roles().fp_environment.contains(self.table(), it))
        };
        let names_label = sample.transfer.terms.all().any(|it| {
            matches!(sample.transfer.terms.node(it).op, mirlathe_semantics::values::Op::Address(_))
        });
        (is_direct || matches!(footprint.control, Control::Continues | Control::Halts))
            && !footprint.has(Effects::CALL | Effects::CALL_FRAME)
            && !names_label
            // Hexagon's harness catches no signal.
            && sample.data.opcode != "PS_crash"
            && sample.data.regs().all(|(_, it)| is_known(it.reg) || is_environment(it.reg))
    }

    /// Up to `count` instructions that can stand alone, half of them tame.
    pub(super) fn samples(&self, opcode: Opcode, count: usize, rng: &mut Rng) -> Vec<Sample> {
        let has_immediates = opcode.operands().any(|it| it.class.is_none());
        // The assembler refuses some immediates, and on x86 some sets of byte registers.
        let has_bytes =
            opcode.operands().filter_map(|it| it.class).any(|it| self.table().class_bits(it) == 8);
        let count = if has_immediates || has_bytes { 2 * count } else { count.div_ceil(4) };
        let one = |nth: usize| {
            (0..DRAWS).find_map(|_| {
                self.lift(self.draw(opcode, nth.is_multiple_of(2), rng))
                    .ok()
                    .filter(|it| !it.may_commute())
            })
        };
        (0..count).map_while(one).filter(|sample| self.stands_alone(sample)).collect()
    }

    /// The function `name`, which holds `sample`. What llc expands right after selection needs
    /// virtual registers. `failedISel` keeps llc's verifier away, which would stop at the first
    /// immediate that does not fit; the assembler names them all.
    pub(super) fn function_text(&self, name: &str, sample: &Sample) -> String {
        let (recipe, function) = (self.recipe, self.function());
        let operand = |index: usize| {
            format!(
                "${}",
                sample.data.reg(index).and_then(|it| it.reg.as_phys()).map_or("", |it| it.as_str())
            )
        };
        let ([mut before, mut after], mut text) =
            ((recipe.company)(&sample.data, &operand), sample.text.clone());
        let mut results = String::new();
        if sample.is_early() {
            let mut data = sample.data.clone();
            for (index, info) in sample.instruction.opcode.operands().enumerate() {
                let Some(class) = info.class.map(|it| self.table().class_name(it)) else {
                    continue;
                };
                data.operands[index] = Operand::register(
                    Reg::phys(&format!("virtual{index}")),
                    data.reg(index).map_or(RegFlags::empty(), |it| it.flags),
                );
                _ = match index < sample.instruction.opcode.def_count() {
                    true => write!(after, "\n    {} = COPY %{index}:{class}", operand(index))
                        .and(write!(results, " implicit {}", operand(index))),
                    false => write!(before, "\n    %{index}:{class} = COPY {}", operand(index)),
                };
            }
            text = function.show_inst(&data).replace("$virtual", "%");
        }
        let separator = if recipe.ret.contains(' ') && !results.is_empty() { "," } else { "" };
        let rest = match sample.data.blocks().next() {
            // llc does not see a jump inside a packet, and would drop the label.
            Some(_) if before.starts_with("BUNDLE") => {
                format!("  bb.1:\n    {}\n  bb.2 (machine-block-address-taken):\n", recipe.mark)
            }
            Some(_) => format!("  bb.1:\n    {}\n  bb.2:\n", recipe.mark),
            None => String::new(),
        };
        let live = Vec::from_iter(
            recipe.registers.iter().filter(|_| sample.is_early()).map(|it| format!("${}", it.name)),
        )
        .join(", ");
        format!(
            "---\nname: {name}\ntracksRegLiveness: true\nfailedISel: true\ncalleeSavedRegisters: []\nbody: |\n  bb.0:\n    liveins: {live}\n    \
             {before}\n    {text}\n    {after}\n{rest}    {}{separator}{results}\n...\n",
            recipe.ret
        )
    }
}

impl Sample {
    /// For a shorter encoding, llc swaps the inputs of an AVX instruction if only the second is one of
    /// the upper eight registers. That picks another NaN.
    fn may_commute(&self) -> bool {
        let is_upper = |index| {
            let name = self.data.reg(index).and_then(|it| it.reg.as_phys());
            name.and_then(|it| it.as_str().split_once("mm")?.1.parse::<u8>().ok())
                .is_some_and(|it| it >= 8)
        };
        let opcode = self.instruction.opcode;
        opcode.is(Properties::COMMUTABLE)
            && opcode.is(Properties::MAY_RAISE_FP_EXCEPTION)
            && self.text.contains(" = V")
            && is_upper(2)
            && !is_upper(1)
            && opcode.operands().len() == 3
    }

    /// Whether llc expands it right after selection.
    pub(super) fn is_early(&self) -> bool {
        self.instruction.opcode.is(Properties::CUSTOM_INSERTER)
    }
}
