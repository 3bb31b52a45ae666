//! Prints the body, line by line: from the source where that still holds, else from the model.

use std::fmt::Write;

use super::Style;
use super::instruction::InstPrinter;
use super::stale::Stale;
use crate::block::BLOCK_ATTRIBUTE_WORDS;
use crate::operand::is_plain_name;
use crate::origin::{HeaderLine, Line};
use crate::*;

struct BodyPrinter<'a> {
    function: &'a Function,
    stale: &'a Stale,
    style: Style<'a>,
    out: &'a mut String,
    /// Where in the source the last thing printed ended, if it came from there.
    done: Option<u32>,
}

pub(super) fn print(function: &Function, stale: &Stale, style: Style, out: &mut String) {
    let origin = &function.origin;
    let head = function.source.slice(origin.body_head);
    if origin.entry.is_some() || function.layout.entry().is_none() {
        out.push_str(head);
    } else {
        out.push_str(&format!("{:1$}body:             |", "", origin.key_indent));
    }
    let mut printer = BodyPrinter { function, stale, style, out, done: Some(origin.body_head.end) };
    for block in function.layout.blocks() {
        printer.block(block);
    }
    printer.comments(origin.body_tail);
}

impl BodyPrinter<'_> {
    fn copy(&mut self, span: Span) {
        self.out.push_str(self.function.source.slice(span));
        self.done = Some(span.end);
    }

    fn comments(&mut self, span: Span) {
        if !span.is_empty() {
            if self.done != Some(span.start) {
                self.function.end_line(self.out);
            }
            self.copy(span);
        }
    }

    fn indent(&mut self, depth: usize) {
        self.function.end_line(self.out);
        self.out.extend(std::iter::repeat_n(' ', self.function.origin.body_indent + 2 * depth));
        self.done = None;
    }

    /// Prints what stands before the code of `line`, which may be a new one.
    fn begin(&mut self, line: Line, depth: usize) {
        self.comments(line.above());
        let text = self.function.source.text();
        let own_line = text.get(..line.start as usize).is_some_and(|text| text.ends_with('\n'));
        if line.exists() && self.done == Some(line.start) {
            self.copy(line.before_code());
        } else if line.exists() && own_line {
            self.function.end_line(self.out);
            self.copy(line.before_code());
        } else {
            self.indent(depth);
        }
    }

    /// Prints `line` with `code` in it, or with its own code.
    fn line(&mut self, line: Line, depth: usize, code: Option<&str>) {
        self.begin(line, depth);
        self.out.push_str(code.unwrap_or(self.function.source.slice(line.code)));
        self.finish(line);
    }

    fn finish(&mut self, line: Line) {
        match line.exists() {
            true => self.copy(line.after_code()),
            false => self.function.end_line(self.out),
        }
    }

    fn blank_line(&mut self) {
        self.function.end_line(self.out);
        self.out.push_str(self.function.source.newline());
        self.done = None;
    }

    fn block(&mut self, block: Block) {
        let function = self.function;
        let (data, origin) = (&function[block], &function.origin.blocks[block]);
        let old = function.blocks.original(block).filter(|_| !self.style.reprint);
        let mut line = origin.label;
        if function.layout.entry() == Some(block) && function.origin.entry != Some(block) {
            // The first line of a block scalar sets its indentation.
            line = Line::default();
        } else if function.layout.entry() != Some(block)
            && (!line.exists() || function.origin.entry == Some(block))
        {
            self.blank_line();
        }
        let same_label = line.exists()
            && old.is_some_and(|old| old.attributes == data.attributes)
            && !self.stale.renamed.contains(&Entity::Block(block));
        let mut text = String::new();
        if !same_label {
            label(data, self.stale.repair, &mut text);
        }
        self.line(line, 0, (!same_label).then_some(&text));
        let has_header = self.header(block, old);
        let is_empty = function.layout.first_inst(block).is_none();
        if !origin.label.exists() && has_header && !is_empty {
            self.blank_line();
        }
        if !is_empty || !function.source.slice(origin.gap).trim().is_empty() {
            self.comments(origin.gap);
        }
        self.instructions(block);
    }

    /// Returns whether it printed a line.
    fn header(&mut self, block: Block, old: Option<&BlockData>) -> bool {
        let function = self.function;
        let (data, lines) = (&function[block], &function.origin.blocks[block].header);
        let renamed = |s: &Successor| self.stale.renamed.contains(&Entity::Block(s.block));
        let same_successors = old.is_some_and(|old| old.successors == data.successors)
            && !matches!(&data.successors, Successors::Written(list) if list.iter().any(renamed));
        let same_live_ins = old.is_some_and(|old| old.live_ins == data.live_ins);
        let mut successors = (!same_successors).then(|| successors(function, data)).flatten();
        let mut live_ins = (!same_live_ins).then(|| live_ins(data)).flatten();
        let before = self.out.len();
        if !lines.iter().any(|(kind, _)| *kind == HeaderLine::Successors)
            && let Some(text) = successors.take()
        {
            self.line(Line::default(), 1, Some(&text));
        }
        for &(kind, line) in lines {
            let text = match kind {
                HeaderLine::Successors if !same_successors => successors.take(),
                HeaderLine::LiveIns if !same_live_ins => live_ins.take(),
                _ => Some(function.source.slice(line.code).to_owned()),
            };
            match text {
                Some(text) => self.line(line, 1, Some(&text)),
                None => self.comments(line.above()),
            }
        }
        if let Some(text) = live_ins {
            self.line(Line::default(), 1, Some(&text));
        }
        self.out.len() > before
    }

    fn orphans(&mut self, block: Block, before: Option<Inst>) {
        for &span in self.function.origin.orphans.get(&(block, before)).into_iter().flatten() {
            self.comments(span);
        }
    }

    fn instructions(&mut self, block: Block) {
        let function = self.function;
        let mut head = None;
        for inst in function.layout.insts(block) {
            let joined = function.layout.next_inst(inst).is_some_and(|next| function[next].bundled);
            self.orphans(block, Some(inst));
            self.instruction(inst, 1 + usize::from(head.is_some()), head.is_none() && joined);
            if joined {
                head = head.or(Some(inst));
            } else if let Some(head) = head.take() {
                let line = function.origin.bundle_ends.get(&head).copied().unwrap_or_default();
                self.line(line, 1, Some("}"));
            }
        }
        self.orphans(block, None);
    }

    fn instruction(&mut self, inst: Inst, depth: usize, opens: bool) {
        let function = self.function;
        let line = function.origin.insts[inst];
        self.begin(line, depth);
        if self.stale.has(inst) {
            let (stale, spelling) = (Some(self.stale), self.style.spelling);
            InstPrinter { function, stale, spelling, out: self.out }.inst(&function[inst]);
        } else {
            self.out.push_str(function.source.slice(line.code));
        }
        let tail = function.source.slice(line.after_code());
        let opened = function.origin.bundle_ends.contains_key(&inst);
        if opens && !opened {
            self.out.push_str(" {");
        }
        match tail.find('{').filter(|_| opened && !opens) {
            Some(brace) => {
                self.out.push_str(&tail[brace + 1..]);
                self.done = None;
            }
            None => self.finish(line),
        }
    }
}

/// With `repair`, a name that llc cannot read goes into a quoted reference to the IR block.
pub(super) fn label(data: &BlockData, repair: bool, out: &mut String) {
    let _ = write!(out, "bb.{}", data.number);
    let unreadable = data.name.filter(|name| repair && !is_plain_name(name.as_str()));
    if let Some(name) = data.name.filter(|_| unreadable.is_none()) {
        out.extend([".", name.as_str()]);
    }
    let quoted = unreadable.map(|name| BlockAttribute::IrBlock(IrName::new(name.as_str())));
    let attributes: Vec<String> = quoted.iter().chain(&data.attributes).map(attribute).collect();
    if !attributes.is_empty() {
        out.extend([" (", &attributes.join(", "), ")"]);
    }
    out.push(':');
}

fn attribute(attribute: &BlockAttribute) -> String {
    match attribute {
        BlockAttribute::IrBlock(name) => format!("%ir-block.{}", name.0),
        BlockAttribute::IrAddressTaken(name) => {
            format!("ir-block-address-taken %ir-block.{}", name.0)
        }
        BlockAttribute::Align(bytes) => format!("align {bytes}"),
        BlockAttribute::CallFrameSize(bytes) => format!("call-frame-size {bytes}"),
        BlockAttribute::Other(text) => text.to_string(),
        _ => {
            let word = BLOCK_ATTRIBUTE_WORDS.iter().find(|(_, known)| known == attribute);
            word.map_or("", |(word, _)| word).to_owned()
        }
    }
}

fn successors(function: &Function, data: &BlockData) -> Option<String> {
    let Successors::Written(list) = &data.successors else { return None };
    let mut text = String::with_capacity(64) + "successors:";
    for (index, successor) in list.iter().enumerate() {
        let comma = if index == 0 { "" } else { "," };
        let _ = write!(text, "{comma} %bb.{}", function[successor.block].number);
        if let Some(probability) = successor.probability {
            let _ = write!(text, "(0x{probability:08x})");
        }
    }
    Some(text)
}

fn live_ins(data: &BlockData) -> Option<String> {
    let mut text = String::with_capacity(16 * data.live_ins.len());
    for LiveIn { reg, lanes } in &data.live_ins {
        text.extend([if text.is_empty() { "liveins: $" } else { ", $" }, reg.as_str()]);
        if let Some(lanes) = lanes {
            text.push_str(&format!(":0x{lanes:016X}"));
        }
    }
    (!text.is_empty()).then_some(text)
}
