//! Reads one instruction.

use cranelift_entity::EntityRef;

use super::operand::{is_keyword, reg_flag};
use super::scanner::{Scanner, in_name};
use super::{Parsed, Reader, error};
use crate::inst::INST_FLAG_WORDS;
use crate::limits::MAX_OPERANDS;
use crate::*;

fn is_annotation(word: &str) -> bool {
    matches!(
        word,
        "debug-location"
            | "debug-instr-number"
            | "pre-instr-symbol"
            | "post-instr-symbol"
            | "heap-alloc-marker"
            | "pcsections"
            | "mmra"
            | "cfi-type"
            | "deactivation-symbol"
    )
}

impl Scanner<'_> {
    fn at_operands_end(&self) -> bool {
        matches!(self.peek(), b'\n' | b';' | b'{' | b':')
    }

    /// Whether the instruction begins with the registers that it defines.
    fn at_definitions(&self) -> bool {
        match self.peek_word() {
            "" => matches!(self.peek(), b'$' | b'%'),
            word if word == "_" || reg_flag(word).is_some() => true,
            word if is_keyword(word) => {
                let mut ahead = *self;
                ahead.take(|byte| in_name(byte) || b" \t%,:()<>".contains(&byte));
                ahead.adjacent() == b'='
            }
            _ => false,
        }
    }

    /// Whether an opcode follows, behind any number of flags. Some opcodes are in lower case, so
    /// only this tells an unknown flag from one.
    fn at_flagged_opcode(mut self) -> bool {
        loop {
            match self.word() {
                "CustomRegMask" | "" => return false,
                word if reg_flag(word).is_some() || word.starts_with("csr_") => return false,
                word if is_annotation(word) => return false,
                word if is_keyword(word) => {}
                word => return word != "_" && word != "x86_fp80",
            }
        }
    }
}

impl Reader<'_> {
    /// Reads an instruction into the arena, but not into the layout.
    pub(super) fn instruction(&mut self, bundled: bool) -> Parsed<Inst> {
        let inst = Inst::new(self.function.insts.len());
        self.operands.clear();
        if self.scan.at_definitions() {
            loop {
                let def = self.register(inst, RegFlags::DEF)?;
                self.push_operand(def.into())?;
                if !self.scan.eat(b',') {
                    break;
                }
            }
            self.scan.expect(b'=')?;
        }
        let mut data = self.flags_and_opcode()?;
        data.bundled = bundled;
        self.operand_list(inst, &mut data)?;
        if self.scan.eat_str("::") {
            data.memory = vec![self.memory_operand()?];
            while self.scan.eat(b',') {
                data.memory.push(self.memory_operand()?);
            }
        }
        data.operands = self.operands.drain(..).collect();
        Ok(self.function.insts.push(data))
    }

    fn push_operand(&mut self, operand: Operand) -> Parsed<()> {
        if self.operands.len() == MAX_OPERANDS {
            let here = Span::new(self.scan.at, self.scan.at);
            return error(here, format!("an instruction can have at most {MAX_OPERANDS} operands"));
        }
        self.operands.push(operand);
        Ok(())
    }

    fn flags_and_opcode(&mut self) -> Parsed<InstData> {
        let (mut flags, mut other_flags) = (InstFlags::empty(), None);
        loop {
            let word = self.scan.word();
            if word.is_empty() {
                return self.scan.expected("an instruction");
            }
            let keyword = is_keyword(word);
            match INST_FLAG_WORDS.iter().find(|(name, _)| keyword && *name == word) {
                Some(&(_, flag)) => flags |= flag,
                None if keyword && self.scan.at_flagged_opcode() => {
                    self.scan.add_word(&mut other_flags, word)?
                }
                None => return Ok(InstData { flags, other_flags, ..InstData::new(word, []) }),
            }
        }
    }

    fn operand_list(&mut self, inst: Inst, data: &mut InstData) -> Parsed<()> {
        if data.opcode == "CFI_INSTRUCTION" && matches!(self.scan.peek(), b'a'..=b'z' | b'<') {
            let cfi = self.cfi()?;
            self.push_operand(cfi.into())?;
            self.separator()?;
        }
        while !self.scan.at_operands_end() {
            let word = self.scan.peek_word();
            let annotated = data.debug_location.is_some() || !data.annotations.is_empty();
            if word == "debug-location" {
                self.scan.word();
                data.debug_location = Some(self.scan.metadata()?);
            } else if is_annotation(word)
                || annotated && is_keyword(word) && reg_flag(word).is_none()
            {
                let key = Symbol::new(self.scan.word());
                data.annotations.push(Annotation { key, value: self.operand_kind(inst)? });
            } else if annotated {
                return self.scan.expected("`::` or the end of the instruction");
            } else {
                let operand = self.operand(inst)?;
                self.push_operand(operand)?;
            }
            self.separator()?;
        }
        self.take_unknown_annotations(data);
        Ok(())
    }

    fn separator(&mut self) -> Parsed<()> {
        if self.scan.eat(b',') || self.scan.at_operands_end() {
            return Ok(());
        }
        self.scan.expected("`,` before the next operand")
    }

    /// Unknown text of the form `keyword value` behind the last operand is no operand.
    fn take_unknown_annotations(&mut self, data: &mut InstData) {
        let mut found = Vec::new();
        while let Some(Operand { kind: OperandKind::Other(text), .. }) = self.operands.last()
            && let Some((key, value)) = text.as_str().split_once(' ')
            && is_keyword(key)
            && data.opcode != "CFI_INSTRUCTION"
        {
            let value = OperandKind::Other(value.trim().into());
            found.push(Annotation { key: key.into(), value });
            self.operands.pop();
        }
        if !found.is_empty() {
            data.annotations.splice(..0, found.into_iter().rev());
        }
    }

    fn cfi(&mut self) -> Parsed<OperandKind> {
        let before = self.scan;
        let directive = self.scan.word();
        let mut args = Vec::new();
        while !directive.is_empty() && matches!(self.scan.peek(), b'$' | b'-' | b'0'..=b'9') {
            args.push(match self.scan.peek() {
                b'$' => CfiArg::Reg(self.scan.physical()?),
                _ if directive == "escape" => CfiArg::Byte(self.scan.unsigned()?),
                _ => CfiArg::Int(self.scan.integer()?),
            });
            if !self.eat_cfi_comma() {
                return Ok(OperandKind::Cfi(Box::new(Cfi { directive: directive.into(), args })));
            }
        }
        let alone = self.scan.at_operands_end() || self.scan.peek() == b',';
        if !directive.is_empty() && args.is_empty() && alone {
            return Ok(OperandKind::Cfi(Box::new(Cfi { directive: directive.into(), args })));
        }
        self.scan = before;
        while !self.scan.raw()?.is_empty() && self.eat_cfi_comma() {}
        Ok(OperandKind::Other(self.unknown(self.scan.since(before.start()))))
    }

    /// Takes a comma, unless an annotation follows it.
    fn eat_cfi_comma(&mut self) -> bool {
        let mut ahead = self.scan;
        let more = ahead.eat(b',') && !is_annotation(ahead.peek_word()) && !ahead.at_operands_end();
        if more {
            self.scan = ahead;
        }
        more
    }
}
