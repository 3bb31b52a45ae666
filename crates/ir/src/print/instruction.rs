//! Prints instructions as llc spells them.

use std::fmt::{Arguments, Write};

use super::Spelling;
use super::stale::{Stale, is_listed};
use crate::inst::INST_FLAG_WORDS;
use crate::operand::{REG_FLAG_WORDS, is_plain_name};
use crate::*;

pub(super) struct InstPrinter<'a> {
    pub(super) function: &'a Function,
    /// `None` for a message, which need not be read back.
    pub(super) stale: Option<&'a Stale>,
    pub(super) spelling: Option<&'a dyn Spelling>,
    pub(super) out: &'a mut String,
}

/// What to write with a register besides its name.
#[derive(Clone, Copy, Default)]
struct Extras {
    /// It stands before the `=`.
    leading: bool,
    /// Its type has been written with another operand.
    type_known: bool,
}

impl InstPrinter<'_> {
    pub(super) fn text(&mut self, parts: &[&str]) {
        parts.iter().for_each(|part| self.out.push_str(part));
    }

    /// Lets `write!` be used with no result to handle.
    pub(super) fn write_fmt(&mut self, arguments: Arguments) {
        // Writing to a string cannot fail.
        let _ = self.out.write_fmt(arguments);
    }

    pub(super) fn inst(&mut self, inst: &InstData) {
        let defs = inst.explicit_defs();
        let mut types_written = 0u64;
        for index in 0..defs {
            self.operand_of(inst, index, true, &mut types_written);
            self.text(&[if index + 1 < defs { ", " } else { " = " }]);
        }
        if !inst.flags.is_empty() {
            for (word, _) in INST_FLAG_WORDS.iter().filter(|(_, flag)| inst.flags.contains(*flag)) {
                self.text(&[word, " "]);
            }
        }
        self.words(inst.other_flags);
        self.text(&[inst.opcode.as_str()]);
        let mut separator = " ";
        for index in defs..inst.operands.len() {
            self.text(&[std::mem::replace(&mut separator, ", ")]);
            self.operand_of(inst, index, false, &mut types_written);
        }
        for Annotation { key, value } in &inst.annotations {
            self.text(&[std::mem::replace(&mut separator, ", "), key.as_str(), " "]);
            self.kind(value);
        }
        if let Some(location) = inst.debug_location {
            self.text(&[separator, "debug-location "]);
            self.metadata(location);
        }
        for (index, access) in inst.memory.iter().enumerate() {
            self.text(&[if index == 0 { " :: " } else { ", " }]);
            self.memory_operand(access);
        }
    }

    pub(super) fn words(&mut self, words: Option<Symbol>) {
        if let Some(words) = words {
            self.text(&[words.as_str(), " "]);
        }
    }

    fn operand_of(&mut self, inst: &InstData, index: usize, leading: bool, types: &mut u64) {
        let operand = &inst.operands[index];
        let typed = operand.as_vreg().is_some_and(|vreg| self.function[vreg].ty.is_some());
        let type_index = self.spelling.filter(|_| typed).and_then(|s| s.type_index(inst, index));
        let bit = type_index.and_then(|index| 1u64.checked_shl(index.into())).unwrap_or(0);
        let type_known = *types & bit != 0;
        *types |= bit;
        self.operand_with(operand, Extras { leading, type_known });
    }

    pub(super) fn operand(&mut self, operand: &Operand) {
        self.operand_with(operand, Extras { leading: false, type_known: true });
    }

    fn operand_with(&mut self, operand: &Operand, extras: Extras) {
        if let Some(flags) = operand.target_flags {
            self.text(&["target-flags(", flags.as_str(), ") "]);
        }
        match &operand.kind {
            OperandKind::Reg(reg) => self.register(reg, extras),
            kind => self.kind(kind),
        }
        if let Some(comment) = operand.comment {
            self.text(&[" /* ", comment.as_str(), " */"]);
        }
    }

    fn register(&mut self, operand: &RegOperand, extras: Extras) {
        let mut flags = operand.flags;
        flags.set(RegFlags::DEF, operand.is_def() && !extras.leading);
        for (word, flag) in REG_FLAG_WORDS {
            if flags.contains(flag) {
                self.text(&[word, " "]);
                flags.remove(flag);
            }
        }
        self.words(operand.other_flags);
        match operand.reg {
            Reg::None => self.text(&["$noreg"]),
            Reg::Phys(name) => self.text(&["$", name.as_str()]),
            Reg::Virt(vreg) => write!(self, "{}", self.function[vreg].name),
        }
        if let Some(subreg) = operand.subreg {
            self.text(&[".", subreg.as_str()]);
        }
        let (class, ty) = operand.reg.as_virt().map_or((None, None), |vreg| {
            let data = &self.function[vreg];
            let undefined = self.stale.is_some_and(|stale| !stale.defined.contains(vreg));
            let unlisted = self.stale.is_some() && operand.is_def() && !is_listed(data);
            let says_type = !extras.type_known || undefined || operand.is_def();
            (
                data.class.filter(|_| extras.leading || undefined || unlisted),
                data.ty.filter(|_| says_type),
            )
        });
        if let Some(class) = class {
            self.text(&[":", class.as_str()]);
        }
        // llc reads only one of the two.
        match (operand.tied_def, ty) {
            (Some(def), _) => write!(self, "(tied-def {def})"),
            (None, Some(ty)) => self.text(&["(", ty.0.as_str(), ")"]),
            (None, None) => {}
        }
    }

    fn kind(&mut self, kind: &OperandKind) {
        use OperandKind::*;
        let function = self.function;
        match *kind {
            Reg(ref reg) => self.register(reg, Extras::default()),
            Imm(value) => write!(self, "{value}"),
            TypedImm { ty, value } | FloatImm { ty, value } => write!(self, "{ty} {value}"),
            Block(block) => write!(self, "%bb.{}", function[block].number),
            Stack(object) => self.stack_object(object),
            Constant(constant, _) => write!(self, "%const.{}", function[constant].id),
            JumpTable(table) => write!(self, "%jump-table.{}", function[table].id),
            Global(name, _) => self.text(&["@", name.0.as_str()]),
            External(name, _) => self.text(&["&", name.0.as_str()]),
            McSymbol(name, _) => self.mc_symbol(name),
            BlockAddress { function, block, .. } => {
                write!(self, "blockaddress(@{}, %ir-block.{})", function.0, block.0);
            }
            TargetIndex(name, _) => write!(self, "target-index({name})"),
            RegMask(text) | Mnemonic(text) | Other(text) => self.text(&[text.as_str()]),
            CustomRegMask(ref regs) => self.register_list("CustomRegMask", regs, ","),
            LiveOut(ref regs) => self.register_list("liveout", regs, ", "),
            SubRegIndex(name) => self.text(&["%subreg.", name.as_str()]),
            Metadata(node) => self.metadata(node),
            Cfi(ref cfi) => self.cfi(cfi),
            Intrinsic(name) => write!(self, "intrinsic(@{})", name.0),
            IntPredicate(name) => write!(self, "intpred({name})"),
            FloatPredicate(name) => write!(self, "floatpred({name})"),
            ShuffleMask(ref lanes) => {
                let lane = |lane: &Option<i32>| lane.map_or("undef".to_owned(), |n| n.to_string());
                write!(
                    self,
                    "shufflemask({})",
                    lanes.iter().map(lane).collect::<Vec<_>>().join(", ")
                );
            }
            DebugInstrRef(number, operand) => write!(self, "dbg-instr-ref({number}, {operand})"),
            LaneMask(mask) => write!(self, "lanemask(0x{mask:016X})"),
        }
        if let Constant(_, offset)
        | Global(_, offset)
        | External(_, offset)
        | McSymbol(_, offset)
        | TargetIndex(_, offset)
        | BlockAddress { offset, .. } = *kind
        {
            self.offset(offset);
        }
    }

    fn mc_symbol(&mut self, name: IrName) {
        let text = name.0.as_str();
        let readable = text.is_empty() || text.starts_with('"') || is_plain_name(text);
        self.text(&["<mcsymbol ", if readable { text } else { IrName::new(text).0.as_str() }, ">"]);
    }

    fn register_list(&mut self, keyword: &str, regs: &[Symbol], separator: &str) {
        self.text(&[keyword, "("]);
        for (index, reg) in regs.iter().enumerate() {
            self.text(&[if index == 0 { "" } else { separator }, "$", reg.as_str()]);
        }
        self.text(&[")"]);
    }

    fn cfi(&mut self, cfi: &Cfi) {
        self.text(&[cfi.directive.as_str()]);
        for (index, arg) in cfi.args.iter().enumerate() {
            self.text(&[if index == 0 { " " } else { ", " }]);
            match *arg {
                CfiArg::Reg(name) => self.text(&["$", name.as_str()]),
                CfiArg::Int(value) => write!(self, "{value}"),
                CfiArg::Byte(byte) => write!(self, "0x{byte:02x}"),
            }
        }
    }

    pub(super) fn stack_object(&mut self, object: StackObject) {
        let data = &self.function[object];
        write!(self, "%{}stack.{}", if data.fixed { "fixed-" } else { "" }, data.id);
        if let Some(name) = data.name.filter(|name| !data.fixed && is_plain_name(name.as_str())) {
            self.text(&[".", name.as_str()]);
        }
    }

    pub(super) fn metadata(&mut self, node: Metadata) {
        match node {
            Metadata::Numbered(number) => write!(self, "!{number}"),
            Metadata::Inline(text) => self.text(&[text.as_str()]),
        }
    }

    pub(super) fn offset(&mut self, offset: i64) {
        if offset != 0 {
            write!(self, " {} {}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs());
        }
    }
}
