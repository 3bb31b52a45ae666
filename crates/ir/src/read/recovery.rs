//! Goes on behind a syntax error, so that one mistake neither hides others nor seems to cause them.
//!
//! What can be made out in the broken line is kept: a label still opens its block, and an instruction
//! becomes an opaque one that defines the same registers.

use super::body::State;
use super::scanner::Scanner;
use super::{Name, Parsed, Reader, mentions};
use crate::origin::{HeaderLine, Line};
use crate::*;

/// The opcode of an instruction that could not be read. No text spells it.
const UNREAD: &str = "<unread>";

impl InstData {
    /// Whether it stands for a line with a syntax error.
    #[doc(hidden)]
    pub fn is_unread(&self) -> bool {
        self.opcode == UNREAD
    }
}

impl Reader<'_> {
    /// Notes the error, if `result` is one.
    pub(super) fn note<T>(&mut self, result: Parsed<T>) -> Option<T> {
        result.map_err(|syntax| self.errors.push(*syntax)).ok()
    }

    /// Takes the rest of `line`, which has an error.
    pub(super) fn recover(&mut self, state: State, line: Line) -> State {
        self.scan.at = line.code.start as usize;
        let text = self.scan.rest_of_line();
        let code = text.split(';').next().unwrap_or(text).trim_end();
        self.pin(code);
        self.scan.skip_line();
        let end = line.code.start + code.len() as u32;
        let line = Line { code: Span { end, ..line.code }, end: self.scan.at as u32, ..line };
        match state {
            _ if let Some(block) = self.recover_label(line) => State::Header(block),
            State::BeforeBlocks => state,
            State::Header(block)
                if code.starts_with("liveins") || code.starts_with("successors") =>
            {
                let names = self.registers_in(line.code).filter_map(|(_, reg)| reg.as_phys());
                let live_ins = Vec::from_iter(names.map(|reg| LiveIn { reg, lanes: None }));
                self.function[block].live_ins.extend(live_ins);
                self.function.origin.blocks[block].header.push((HeaderLine::Other, line));
                state
            }
            State::Header(block) | State::Code(block) => {
                let inst = self.recover_instruction(block, false, line);
                if code.ends_with('{') { State::Bundle(block, inst) } else { State::Code(block) }
            }
            State::Bundle(block, _) => {
                self.recover_instruction(block, true, line);
                state
            }
        }
    }

    fn recover_label(&mut self, line: Line) -> Option<Block> {
        let mut scan = Scanner::new(self.text, line.code);
        let number = scan.eat_str("bb.").then(|| scan.number().ok())??;
        let Entity::Block(block) = self.entity(Name::Block(number)) else { return None };
        // The code behind a second label of one number gets a block of its own.
        let block = if self.function.layout.has_block(block) {
            self.function.new_block(None)
        } else {
            self.function.layout.place_block(block, None);
            block
        };
        self.function.origin.entry.get_or_insert(block);
        self.function.origin.blocks[block].label = line;
        Some(block)
    }

    fn recover_instruction(&mut self, block: Block, bundled: bool, line: Line) -> Inst {
        let code = &self.text[line.code.range()];
        let results = code.find('=').unwrap_or(0);
        let is_def = |at: usize| at < results || code[..at].rsplit(',').next().is_some_and(has_def);
        let mut operands = Vec::from_iter(
            self.registers_in(line.code).filter(|it| is_def(it.0)).map(|it| Operand::def(it.1)),
        );
        for (name, _) in mentions(code) {
            if let Entity::Block(target) = self.entity(name) {
                operands.push(Operand::block(target));
            }
        }
        let inst =
            self.function.insts.push(InstData { bundled, ..InstData::new(UNREAD, operands) });
        self.function.origin.insts[inst] = line;
        self.function.layout.place_inst(inst, block, None);
        inst
    }

    /// The registers that `span` names, with their offsets in it.
    fn registers_in(&mut self, span: Span) -> impl Iterator<Item = (usize, Reg)> {
        let text = self.text;
        memchr::memchr2_iter(b'$', b'%', text[span.range()].as_bytes()).filter_map(move |at| {
            let mut scan = Scanner::new(text, Span { start: span.start + at as u32, ..span });
            if scan.peek() == b'$' {
                return Some((at, Reg::Phys(scan.physical().ok()?)));
            }
            let (name, _) = mentions(scan.rest()).next().filter(|(_, range)| range.start == 0)?;
            let Entity::VReg(vreg) = self.entity(name) else { return None };
            Some((at, Reg::Virt(vreg)))
        })
    }
}

fn has_def(flags: &str) -> bool {
    flags.split_whitespace().any(|word| word == "implicit-def" || word == "def")
}
