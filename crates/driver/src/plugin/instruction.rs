//! The lines of an edit script that give one instruction its contents.
//!
//! `inst NUMBER OPCODE` is followed by a line for each flag, operand and memory operand. A part that
//! the function already had is named by where it stood (`operand-of`, `memory-of`, `location-of`,
//! `annotations-of`), and so keeps all that its text does not show. LLVM's parser reads the rest.

use std::hash::Hash;

use mirlathe_ir::{
    Annotation, Block, Function, Inst, InstData, MemOperand, Metadata, Operand, OperandKind, Reg,
    RegFlags, RegOperand, VReg, VRegName,
};
use rustc_hash::FxHashMap;

/// How much of a function goes back to LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sending {
    /// What differs.
    Changes,
    /// Every instruction, and as text all that has any. It tests the plug-in.
    Everything,
}

/// What the plug-in calls the things of a function: by their numbers in the MIR that it sent, which
/// a pass may have changed since. New ones go on from there.
pub(super) struct Numbers<'a> {
    before: &'a Function,
    insts: FxHashMap<Inst, usize>,
    first_new_block: usize,
    first_new_vreg: usize,
}

impl<'a> Numbers<'a> {
    pub(super) fn new(before: &'a Function) -> Numbers<'a> {
        let blocks = before.layout().blocks().map(|block| before[block].number as usize + 1);
        let vregs = before.vregs().map(|vreg| match before[vreg].name {
            VRegName::Number(number) => number as usize + 1,
            VRegName::Named(_) => 0,
        });
        Numbers {
            before,
            insts: before.layout().all_insts().zip(0..).collect(),
            first_new_block: blocks.max().unwrap_or(0),
            first_new_vreg: vregs.max().unwrap_or(0),
        }
    }

    /// The number of `inst`, which is the next if it has none yet.
    pub(super) fn inst(&mut self, inst: Inst) -> usize {
        let next = self.insts.len();
        *self.insts.entry(inst).or_insert(next)
    }

    pub(super) fn block(&self, block: Block) -> usize {
        match self.before.layout().has_block(block) {
            true => self.before[block].number as usize,
            false => self.first_new_block + block.as_u32() as usize,
        }
    }

    pub(super) fn is_new(&self, vreg: VReg) -> bool {
        vreg.as_u32() as usize >= self.before.vregs().len()
    }

    pub(super) fn vreg(&self, vreg: VReg) -> Result<usize, String> {
        if self.is_new(vreg) {
            return Ok(self.first_new_vreg + vreg.as_u32() as usize);
        }
        match self.before[vreg].name {
            VRegName::Number(number) => Ok(number as usize),
            name => Err(format!("the register {name} has no number")),
        }
    }

    pub(super) fn reg(&self, reg: Reg) -> Result<String, String> {
        Ok(match reg {
            Reg::None => "noreg".to_owned(),
            Reg::Phys(name) => name.to_string(),
            Reg::Virt(vreg) => format!("%{}", self.vreg(vreg)?),
        })
    }
}

/// For each distinct part of one kind, the first instruction that has it, and its index there.
struct Places<'a, T>(FxHashMap<&'a T, (usize, usize)>);

impl<'a, T: Eq + Hash> Places<'a, T> {
    fn new(function: &'a Function, parts: impl Fn(&'a InstData) -> &'a [T]) -> Self {
        let mut places = FxHashMap::default();
        for (number, inst) in function.layout().all_insts().enumerate() {
            for (index, part) in parts(&function[inst]).iter().enumerate() {
                places.entry(part).or_insert((number, index));
            }
        }
        Places(places)
    }

    /// Two parts with one text may differ, so the instruction's `own` old ones come first.
    fn find(&self, part: &T, index: usize, (number, own): (usize, &[T])) -> Option<(usize, usize)> {
        let same = own.get(index).filter(|&old| old == part).map(|_| index);
        let same = same.or_else(|| own.iter().position(|old| old == part));
        same.map(|index| (number, index)).or_else(|| self.0.get(part).copied())
    }
}

/// Writes instructions of `after` in terms of those that LLVM has.
pub(super) struct Writer<'a> {
    before: &'a Function,
    after: &'a Function,
    sending: Sending,
    operands: Places<'a, Operand>,
    memory: Places<'a, MemOperand>,
    locations: Places<'a, Metadata>,
    annotations: FxHashMap<Vec<&'a Annotation>, usize>,
}

/// The words for register flags, in the order in which the plug-in reads them.
const REGISTER_FLAGS: [(RegFlags, &str); 9] = [
    (RegFlags::DEF, " def"),
    (RegFlags::IMPLICIT, " implicit"),
    (RegFlags::INTERNAL, " internal"),
    (RegFlags::DEAD, " dead"),
    (RegFlags::KILLED, " killed"),
    (RegFlags::UNDEF, " undef"),
    (RegFlags::EARLY_CLOBBER, " early-clobber"),
    (RegFlags::RENAMABLE, " renamable"),
    (RegFlags::DEBUG_USE, " debug-use"),
];

/// The annotations that point at something in LLVM.
fn opaque_annotations(inst: &InstData) -> Vec<&Annotation> {
    inst.annotations.iter().filter(|it| it.key != "debug-instr-number").collect()
}

/// Whether the plug-in's text of it only tells it from others of its kind.
fn is_opaque(operand: &Operand) -> bool {
    matches!(operand.kind, OperandKind::McSymbol(..) | OperandKind::Metadata(Metadata::Numbered(_)))
}

impl<'a> Writer<'a> {
    pub(super) fn new(before: &'a Function, after: &'a Function, sending: Sending) -> Writer<'a> {
        let annotated = before.layout().all_insts().map(|inst| opaque_annotations(&before[inst]));
        Writer {
            before,
            after,
            sending,
            operands: Places::new(before, |inst| &inst.operands),
            memory: Places::new(before, |inst| &inst.memory),
            locations: Places::new(before, |inst| inst.debug_location.as_slice()),
            annotations: annotated.zip(0..).filter(|(list, _)| !list.is_empty()).collect(),
        }
    }

    pub(super) fn write(
        &self,
        inst: Inst,
        numbers: &mut Numbers,
        lines: &mut Vec<String>,
    ) -> Result<(), String> {
        let (new, number) = (&self.after[inst], numbers.inst(inst));
        let old = self.before.is_placed(inst).then(|| &self.before[inst]);
        lines.push(format!("inst {number} {}", new.opcode));
        if !new.flags.is_empty() || new.other_flags.is_some() {
            let mut flags = InstData::new("_", []);
            (flags.flags, flags.other_flags) = (new.flags, new.other_flags);
            let words = self.after.show_inst(&flags);
            lines.extend(words.split(' ').filter(|&it| it != "_").map(|it| format!("flag {it}")));
        }
        let own = (number, old.map_or(&[][..], |old| &old.operands));
        for (index, operand) in new.operands.iter().enumerate() {
            lines.push(self.operand(operand, index, own, numbers)?);
        }
        let own = (number, old.map_or(&[][..], |old| &old.memory));
        lines.extend(new.memory.iter().enumerate().map(|(index, it)| self.access(it, index, own)));
        if let Some(location) = &new.debug_location {
            let (from, _) = self.locations.0.get(location).ok_or("its debug location is new")?;
            lines.push(format!("location-of {from}"));
        }
        let annotations = opaque_annotations(new);
        if !annotations.is_empty() {
            let from = self.annotations.get(&annotations).ok_or("its annotations are new")?;
            lines.push(format!("annotations-of {from}"));
        }
        lines.extend(new.debug_number().map(|number| format!("debug-number {number}")));
        Ok(())
    }

    fn operand(
        &self,
        operand: &Operand,
        index: usize,
        own: (usize, &[Operand]),
        numbers: &Numbers,
    ) -> Result<String, String> {
        Ok(match (&operand.kind, operand.target_flags) {
            (OperandKind::Reg(reg), None) => register(reg, numbers)?,
            (OperandKind::Reg(_), Some(_)) => return Err("a register has target flags".to_owned()),
            (OperandKind::Imm(value), None) => format!("imm {value}"),
            (&OperandKind::Block(block), flags) => {
                let flags = flags.map(|flags| format!(" target-flags({flags}) 0"));
                format!("label {}{}", numbers.block(block), flags.unwrap_or_default())
            }
            _ => match self.operands.find(operand, index, own) {
                Some((inst, index)) if self.sending == Sending::Changes || is_opaque(operand) => {
                    format!("operand-of {inst} {index}")
                }
                _ => format!("operand {}", self.after.show_operand(operand)),
            },
        })
    }

    fn access(&self, access: &MemOperand, index: usize, own: (usize, &[MemOperand])) -> String {
        let text = || {
            let mut holder = InstData::new("_", []);
            holder.memory.push(access.clone());
            self.after.show_inst(&holder).replacen("_ ::", "memory", 1)
        };
        // LLVM prints a struct without a name as its address.
        let goes_by_place = || self.sending == Sending::Changes || text().contains("%\"type 0x");
        match self.memory.find(access, index, own).filter(|_| goes_by_place()) {
            Some((inst, index)) => format!("memory-of {inst} {index}"),
            None => text(),
        }
    }
}

fn register(operand: &RegOperand, numbers: &Numbers) -> Result<String, String> {
    if let Some(flags) = operand.other_flags {
        return Err(format!("the flag `{flags}` is not known"));
    }
    let mut line = format!("reg {}", numbers.reg(operand.reg)?);
    line.extend(REGISTER_FLAGS.iter().filter(|it| operand.flags.contains(it.0)).map(|it| it.1));
    line.extend(operand.subreg.map(|index| format!(" sub {index}")));
    line.extend(operand.tied_def.map(|def| format!(" tied {def}")));
    Ok(line)
}
