//! Text in aligned columns.

use std::fmt::{self, Write};

use crate::paint::{Paint, printable};

#[derive(Clone, Copy)]
pub(crate) enum Align {
    Left,
    Right,
}

pub(crate) struct Table {
    aligns: Vec<Align>,
    /// The first has the headings.
    rows: Vec<Vec<(Paint, String)>>,
}

impl Table {
    pub(crate) fn new<'a>(columns: impl IntoIterator<Item = (&'a str, Align)>) -> Table {
        let columns =
            columns.into_iter().map(|(name, align)| ((Paint::Bold, name.to_owned()), align));
        let (headings, aligns) = columns.unzip();
        Table { aligns, rows: vec![headings] }
    }

    pub(crate) fn add(&mut self, row: impl IntoIterator<Item = (Paint, String)>) {
        self.rows.push(row.into_iter().map(|(paint, text)| (paint, printable(&text))).collect());
    }

    /// A column with nothing under its heading is left out.
    pub(crate) fn write(&self, indent: &str, out: &mut dyn Write) -> fmt::Result {
        let widths = Vec::from_iter((0..self.aligns.len()).map(|column| {
            let mut lengths = self.rows.iter().map(|row| row[column].1.chars().count());
            let (heading, widest) = (lengths.next().unwrap_or(0), lengths.max().unwrap_or(0));
            if widest == 0 { 0 } else { widest.max(heading) }
        }));
        for row in &self.rows {
            let mut line = indent.to_owned();
            let cells = row.iter().zip(&self.aligns).zip(&widths).filter(|it| *it.1 > 0);
            for (((paint, text), align), width) in cells {
                let gap = " ".repeat(width - text.chars().count());
                let text = if text.is_empty() { String::new() } else { paint.on(text) };
                match align {
                    Align::Left => write!(line, "{text}{gap}  ")?,
                    Align::Right => write!(line, "{gap}{text}  ")?,
                }
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
