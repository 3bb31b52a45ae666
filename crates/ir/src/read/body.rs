//! Reads the body: labels, block headers, instructions and bundles.

use super::operand::is_keyword;
use super::scanner::{Scanner, in_name};
use super::{Name, Parsed, Reader, error};
use crate::block::BLOCK_ATTRIBUTE_WORDS;
use crate::origin::{HeaderLine, Line};
use crate::source::{indentation, lines};
use crate::*;

/// Where in a block the reader is.
#[derive(Clone, Copy)]
pub(super) enum State {
    BeforeBlocks,
    Header(Block),
    Code(Block),
    Bundle(Block, Inst),
}

impl Reader<'_> {
    /// `section` holds the `body:` key and all up to the next key.
    pub(super) fn body(&mut self, section: Span) {
        let code = self.block_scalar(section);
        let Some(code) = self.note(code) else { return };
        self.scan = Scanner::new(self.text, code);
        let mut state = State::BeforeBlocks;
        let (code_start, mut lead) = (code.start, code.start as usize);
        self.function.origin.body_head = Span { start: section.start, end: code.start };
        loop {
            while (self.scan.at_line_end() || self.at_yaml_comment()) && !self.scan.at_end() {
                self.scan.skip_line();
            }
            if self.scan.at_end() {
                break;
            }
            let (start, code) = (self.scan.at as u32, self.scan.start());
            let line = Line { lead: lead as u32, start, code: Span::new(code, code), end: 0 };
            state = match self.statement(state, line) {
                Ok(next) => next,
                Err(syntax) => {
                    // One missing label is one error.
                    if self.errors.last().is_none_or(|last| last.span.start < code_start)
                        || !matches!(state, State::BeforeBlocks)
                    {
                        self.errors.push(*syntax);
                    }
                    self.recover(state, line)
                }
            };
            lead = self.scan.at;
        }
        self.function.origin.body_tail = Span::new(lead, section.end as usize);
        self.expect_no_bundle(state);
    }

    /// Whether a `#` comment stands here that has been reported for ending the body.
    fn at_yaml_comment(&self) -> bool {
        !self.errors.is_empty()
            && self.scan.peek() == b'#'
            && indentation(self.scan.rest()) < self.function.origin.body_indent
    }

    /// The text of the scalar, without the comments that may follow it.
    fn block_scalar(&mut self, section: Span) -> Parsed<Span> {
        let mut rows = lines(self.text, section.range());
        let (at, first) = rows.next().unwrap_or_default();
        let value = first.split_once(':').map_or("", |(_, value)| value);
        let value = value.split('#').next().unwrap_or("").trim();
        let mut start = at + first.len();
        if value.is_empty() {
            // The bar may stand on a line of its own.
            match rows.find(|(_, row)| !row.trim().is_empty() && !row.trim().starts_with('#')) {
                Some((at, row)) if row.trim().starts_with('|') => start = at + row.len(),
                None => return Ok(Span { start: section.end, end: section.end }),
                Some(_) => return error(Span::new(at, at + 5), "expected `body: |`"),
            }
        } else if !value.starts_with('|') && !matches!(value, "''" | "\"\"") {
            return error(Span::new(at, at + first.trim_end().len()), "expected `body: |`");
        }
        let mut rows = rows.filter(|(_, row)| !row.trim_ascii().is_empty()).peekable();
        let indent = rows.peek().map_or(0, |(_, row)| indentation(row));
        let indent = indent.max(self.function.origin.key_indent + 1);
        let mut end = rows.find(|(_, row)| indentation(row) < indent);
        let stray = end.into_iter().chain(rows).find(|(_, row)| !row.trim_start().starts_with('#'));
        if let Some((at, row)) = stray {
            let message = match end.is_some_and(|(end, _)| end < at) {
                true => "a `#` comment above has ended the body; use `;` in the body",
                false => "this line is indented less than the first line of the body",
            };
            self.note::<()>(error(Span::new(at, at + row.trim_end().len()), message));
            end = None;
        }
        let end = end.map_or(section.end as usize, |(at, _)| at);
        if !self.text[start..end].trim_ascii().is_empty() {
            self.function.origin.body_indent = indent;
        }
        Ok(Span::new(start, end))
    }

    fn expect_no_bundle(&mut self, state: State) {
        if let State::Bundle(_, head) = state {
            let span = self.function.origin.insts[head].code;
            self.note::<()>(error(span, "this bundle has no closing `}`"));
        }
    }

    /// Completes `line` here. It takes the line's end too, unless more code follows.
    fn close(&mut self, mut line: Line, code_end: usize) -> Line {
        line.code.end = code_end as u32;
        if self.scan.at_line_end() {
            self.scan.skip_line();
        }
        line.end = self.scan.at as u32;
        line
    }

    fn statement(&mut self, state: State, mut line: Line) -> Parsed<State> {
        if { self.scan }.eat_str("bb.") {
            self.expect_no_bundle(state);
            let block = self.label()?;
            if let State::BeforeBlocks = state {
                self.function.origin.entry = Some(block);
                self.function.origin.body_head.end = line.start;
                line.lead = line.start;
            }
            self.function.origin.blocks[block].label = self.close(line, self.scan.at);
            return Ok(State::Header(block));
        }
        match state {
            State::BeforeBlocks => self.scan.expected("a block's label, such as `bb.0:`"),
            State::Bundle(block, head) if self.scan.eat(b'}') => {
                let line = self.close(line, self.scan.at);
                self.function.origin.bundle_ends.insert(head, line);
                Ok(State::Code(block))
            }
            State::Header(block) if self.at_header_line() => {
                let kind = self.header_line(block)?;
                let line = self.close(line, self.scan.at);
                self.function.origin.blocks[block].header.push((kind, line));
                Ok(state)
            }
            State::Header(block) => {
                self.function.origin.blocks[block].gap = line.above();
                self.instruction_line(block, None, Line { lead: line.start, ..line })
            }
            State::Code(block) => self.instruction_line(block, None, line),
            State::Bundle(block, head) => self.instruction_line(block, Some(head), line),
        }
    }

    fn instruction_line(&mut self, block: Block, head: Option<Inst>, line: Line) -> Parsed<State> {
        if matches!(self.scan.peek(), b's' | b'l') && self.at_header_line() {
            let span = Span { start: line.code.start, end: line.code.start + 1 };
            return error(span, "this line must come before the block's first instruction");
        }
        let inst = self.instruction(head.is_some())?;
        let code_end = self.scan.at;
        let opens = head.is_none() && self.scan.eat(b'{');
        if !opens && !self.scan.at_line_end() {
            return self.scan.expected("the end of the instruction");
        }
        self.function.origin.insts[inst] = self.close(line, code_end);
        self.function.layout.place_inst(inst, block, None);
        Ok(head.or(opens.then_some(inst)).map_or(State::Code(block), |h| State::Bundle(block, h)))
    }

    fn at_header_line(&self) -> bool {
        let mut ahead = self.scan;
        let word = ahead.word();
        { ahead }.eat(b':') && !ahead.eat_str("::") && is_keyword(&word.to_ascii_lowercase())
    }

    fn header_line(&mut self, block: Block) -> Parsed<HeaderLine> {
        let kind = match self.scan.word() {
            "successors" => HeaderLine::Successors,
            "liveins" => HeaderLine::LiveIns,
            _ => {
                let text = self.scan.rest_of_line().trim_end();
                self.pin(text);
                self.scan.at += text.len();
                return Ok(HeaderLine::Other);
            }
        };
        self.scan.expect(b':')?;
        let (mut successors, mut live_ins) = (Vec::new(), Vec::new());
        let mut more = !self.scan.at_line_end();
        while more {
            match kind {
                HeaderLine::Successors => successors.push(self.successor()?),
                _ => live_ins.push(self.live_in()?),
            }
            more = self.scan.eat(b',');
        }
        if !self.scan.at_line_end() {
            return self.scan.expected("`,` or the end of the line");
        }
        let data = self.function.blocks.get_mut(block);
        data.live_ins.append(&mut live_ins);
        match &mut data.successors {
            // llc scales the weights after each line.
            Successors::Written(list) if !list.is_empty() && !successors.is_empty() => {
                list.iter_mut()
                    .chain(&mut successors)
                    .for_each(|entry| entry.probability = entry.probability.or(Some(0)));
                Successor::scale(list);
                list.append(&mut successors);
            }
            Successors::Written(list) => list.append(&mut successors),
            implied if kind == HeaderLine::Successors => *implied = Successors::Written(successors),
            Successors::Implied => {}
        }
        Ok(kind)
    }

    fn successor(&mut self) -> Parsed<Successor> {
        let mut successor = Successor { block: self.block_reference()?, probability: None };
        if self.scan.eat(b'(') {
            successor.probability = Some(self.scan.unsigned()?);
            self.scan.expect(b')')?;
        }
        Ok(successor)
    }

    fn live_in(&mut self) -> Parsed<LiveIn> {
        let reg = self.scan.physical()?;
        Ok(LiveIn { reg, lanes: self.scan.eat(b':').then(|| self.scan.unsigned()).transpose()? })
    }

    fn label(&mut self) -> Parsed<Block> {
        let start = self.scan.start();
        self.scan.eat_str("bb.");
        let number = self.scan.number()?;
        let span = Span::new(start, self.scan.at);
        let (name, attributes) = self.label_rest()?;
        let Entity::Block(block) = self.entity(Name::Block(number)) else {
            return error(span, "expected a block");
        };
        if self.function.layout.has_block(block) {
            return error(span, format!("bb.{number} is defined twice"));
        }
        self.function.layout.place_block(block, None);
        *self.function.blocks.get_mut(block) =
            BlockData { number, name, attributes, ..Default::default() };
        Ok(block)
    }

    /// The name, the attributes and the colon.
    fn label_rest(&mut self) -> Parsed<(Option<Symbol>, Vec<BlockAttribute>)> {
        if self.scan.adjacent() != b'.' {
            return Ok((None, self.block_attributes()?));
        }
        self.scan.at += 1;
        let before = self.scan;
        if let Some(name) = self.quoted_name()
            && let Ok(attributes) = self.block_attributes()
        {
            // Only the newest LLVM reads the quotes, so a label that is printed anew goes without.
            self.function.repair_names = true;
            return Ok((Some(name), attributes));
        }
        self.scan = before;
        let name = self.scan.take(in_name);
        let plain = self.block_attributes();
        // llc writes the name bare, whatever is in it, and then cannot read it.
        let whole = before.rest_of_line().trim_end().strip_suffix(':');
        let odd = !self.scan.at_line_end() && !self.scan.rest_of_line().contains(';');
        let Some(whole) = whole.filter(|_| plain.is_err() || odd && !self.at_header_line()) else {
            return Ok(((!name.is_empty()).then(|| name.into()), plain?));
        };
        let split = whole.rfind(" (").filter(|_| whole.ends_with(')')).and_then(|open| {
            self.scan.at = before.at + open;
            let known = |attribute: &BlockAttribute| !matches!(attribute, BlockAttribute::Other(_));
            Some((&whole[..open], self.block_attributes().ok().filter(|a| a.iter().any(known))?))
        });
        self.scan.at = before.at + whole.len() + 1;
        let (name, attributes) = split.unwrap_or((whole, Vec::new()));
        Ok((Some(name.into()), attributes))
    }

    fn block_attributes(&mut self) -> Parsed<Vec<BlockAttribute>> {
        let mut attributes = Vec::new();
        if self.scan.eat(b'(') {
            while self.scan.peek() != b')' && (attributes.is_empty() || self.scan.eat(b',')) {
                attributes.push(self.block_attribute()?);
            }
            self.scan.expect(b')')?;
        }
        self.scan.expect(b':')?;
        Ok(attributes)
    }

    fn block_attribute(&mut self) -> Parsed<BlockAttribute> {
        let before = self.scan;
        let word = self.scan.word();
        if let Some(&(_, attribute)) = BLOCK_ATTRIBUTE_WORDS.iter().find(|(name, _)| *name == word)
        {
            return Ok(attribute);
        }
        Ok(match word {
            "" if self.scan.eat_str("%ir-block.") => BlockAttribute::IrBlock(self.scan.ir_name()?),
            "ir-block-address-taken" => {
                BlockAttribute::IrAddressTaken(self.scan.sigil_name("%ir-block.")?)
            }
            "align" => BlockAttribute::Align(self.scan.unsigned()?),
            "call-frame-size" => BlockAttribute::CallFrameSize(self.scan.unsigned()?),
            _ => {
                self.scan = before;
                BlockAttribute::Other(self.unknown_text("an attribute of the block")?)
            }
        })
    }
}
