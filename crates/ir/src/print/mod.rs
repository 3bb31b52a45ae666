//! The printer.
//!
//! A function that was not edited is copied. In one that was, `stale` finds the lines whose text no
//! longer says what the model does, and only those are printed from the model.

mod body;
mod header;
mod instruction;
mod memory;
mod stale;

use std::borrow::Cow;
use std::io;

use rayon::prelude::*;

use self::instruction::InstPrinter;
use self::stale::Stale;
use crate::operand::is_plain_name;
use crate::read::PARALLEL_BYTES;
use crate::*;

/// What the printer needs of a target to spell instructions as llc does.
pub trait Spelling: Sync {
    /// Which of a generic opcode's types operand `index` has. llc writes each type once per
    /// instruction; with `None` it is always written.
    fn type_index(&self, inst: &InstData, index: usize) -> Option<u8>;
}

/// How to print.
#[derive(Clone, Copy, Default)]
pub struct Style<'a> {
    /// Print every instruction and block header from the model, and names so that llc can read them.
    pub reprint: bool,
    /// Without it, a type is written on every operand, which llc reads just as well.
    pub spelling: Option<&'a dyn Spelling>,
}

/// How many bytes of source are printed between two writes.
const BATCH_BYTES: usize = 4 << 20;

impl Module {
    /// The file's text, with all that was not changed as it was read.
    pub fn print(&self) -> String {
        self.print_with(Style::default())
    }

    /// The file's text.
    #[doc(hidden)]
    pub fn print_with(&self, style: Style) -> String {
        let mut text = String::with_capacity(self.source.text().len());
        let Ok(()) = self.pieces::<std::convert::Infallible>(style, &mut |piece| {
            text.push_str(piece);
            Ok(())
        });
        text
    }

    /// Writes the file's text, without holding all of it in memory.
    #[doc(hidden)]
    pub fn write(&self, style: Style, out: &mut dyn io::Write) -> io::Result<()> {
        self.pieces(style, &mut |piece| out.write_all(piece.as_bytes()))
    }

    fn pieces<E>(&self, style: Style, out: &mut dyn FnMut(&str) -> Result<(), E>) -> Result<(), E> {
        let source = &self.source;
        self.preamble().into_iter().try_for_each(&mut *out)?;
        let (mut done, mut line_open) = (self.preamble.end, false);
        if let Some(ir) = &self.ir {
            let parts = [ir.source.slice(ir.opening), ir.text(), ir.source.slice(ir.closing)];
            for part in parts.into_iter().filter(|part| !part.is_empty()) {
                out(if line_open { source.newline() } else { "" })?;
                out(part)?;
                line_open = !part.ends_with('\n');
            }
            done = ir.closing.end;
        }
        for batch in batches(&self.functions) {
            let texts: Vec<Cow<str>> = if source.text().len() < PARALLEL_BYTES {
                batch.iter().map(|function| function.print_with(style)).collect()
            } else {
                batch.par_iter().map(|function| function.print_with(style)).collect()
            };
            for (function, text) in batch.iter().zip(texts) {
                out(if line_open { source.newline() } else { "" })?;
                let opening = function.source.slice(function.origin.opening);
                let marked = opening.lines().any(|line| line.starts_with("---"));
                if !marked && function.origin.whole.start != done {
                    out("---")?;
                    out(source.newline())?;
                }
                out(&text)?;
                (done, line_open) = (function.origin.whole.end, !text.ends_with('\n'));
            }
        }
        out(source.slice(self.epilogue))
    }
}

fn batches(mut functions: &[Function]) -> impl Iterator<Item = &[Function]> {
    std::iter::from_fn(move || {
        let mut bytes = 0;
        let fits = |function: &&Function| {
            let room = bytes < BATCH_BYTES;
            bytes += function.origin.whole.range().len();
            room
        };
        let count = functions.iter().take_while(fits).count();
        functions.split_off(..count).filter(|batch| !batch.is_empty())
    })
}

impl Function {
    /// The function's YAML document, with all that was not changed as it was read.
    pub fn print(&self) -> Cow<'_, str> {
        self.print_with(Style::default())
    }

    /// The function's YAML document.
    #[doc(hidden)]
    pub fn print_with(&self, style: Style) -> Cow<'_, str> {
        let whole = self.source.slice(self.origin.whole);
        if !self.edited && !style.reprint {
            return Cow::Borrowed(whole);
        }
        let stale = Stale::new(self, style);
        let mut out = String::with_capacity(whole.len() + whole.len() / 16);
        out.push_str(self.source.slice(self.origin.opening));
        let mut has_body = false;
        for (key, text) in header::sections(self, &stale) {
            self.end_line(&mut out);
            has_body |= key == "body";
            match key {
                "body" => body::print(self, &stale, style, &mut out),
                _ => out.push_str(&text),
            }
        }
        if !has_body && self.layout.entry().is_some() {
            self.end_line(&mut out);
            body::print(self, &stale, style, &mut out);
        }
        if !self.origin.closing.is_empty() {
            self.end_line(&mut out);
            out.push_str(self.source.slice(self.origin.closing));
        }
        Cow::Owned(out)
    }

    fn end_line(&self, out: &mut String) {
        if !out.is_empty() && !out.ends_with('\n') {
            out.push_str(self.source.newline());
        }
    }

    /// `inst` on one line, in llc's spelling, for messages and dumps.
    pub fn show_inst(&self, inst: &InstData) -> String {
        let mut out = String::new();
        InstPrinter { function: self, stale: None, spelling: None, out: &mut out }.inst(inst);
        out
    }

    /// `operand` in llc's spelling, for messages and dumps.
    pub fn show_operand(&self, operand: &Operand) -> String {
        let mut out = String::new();
        InstPrinter { function: self, stale: None, spelling: None, out: &mut out }.operand(operand);
        out
    }

    /// The label of `block` without its colon, for messages and dumps.
    pub fn show_label(&self, block: Block) -> String {
        let mut out = String::new();
        body::label(&self[block], false, &mut out);
        out.pop();
        out
    }

    /// Whether a block or a stack object has a name that llc writes but cannot read.
    #[doc(hidden)]
    pub fn has_unreadable_names(&self) -> bool {
        let blocks = self.layout.blocks().map(|block| self[block].name);
        let objects = self.stack_objects().map(|object| self[object].name);
        blocks.chain(objects).flatten().any(|name| !is_plain_name(name.as_str()))
    }

    /// From now on prints such names so that llc can read them. Returns whether there are any.
    #[doc(hidden)]
    pub fn repair_names(&mut self) -> bool {
        self.repair_names = self.has_unreadable_names();
        self.edited |= self.repair_names;
        self.repair_names
    }
}
