//! Where a program's output and its trace go.

use std::io::{self, BufWriter, Write};

use mirlathe_interpreter::{Contents, Host, Runner, Step, Stream, Written};
use mirlathe_ir::{Function, Module, Operand, RegFlags};
use serde_json::{Value, json};

/// How much of each stream the JSON holds.
const MOST_BYTES: usize = 64 << 20;

pub(super) struct Console<'m> {
    pub(super) module: &'m Module,
    out: BufWriter<io::Stdout>,
    error: BufWriter<io::Stderr>,
    last: Stream,
    /// The two streams, if they are for the JSON.
    kept: Option<[Vec<u8>; 2]>,
    is_truncated: bool,
    /// The trace is printed as it grows, so the JSON has begun.
    has_trace: bool,
    failure: Option<io::Error>,
}

fn name(function: &Function, step: &Step, written: &Written) -> String {
    match *written {
        Written::Memory(address) => format!("[{address:#x}]"),
        Written::Operand(index) => {
            let mut operand = function[step.inst].operands[index].clone();
            operand.as_reg_mut().into_iter().for_each(|reg| reg.flags = RegFlags::empty());
            let shown = function.show_operand(&Operand::from(operand.kind));
            shown.split([':', '(']).next().unwrap_or_default().to_owned()
        }
    }
}

impl<'m> Console<'m> {
    pub(super) fn new(module: &'m Module, is_json: bool) -> Console<'m> {
        let (out, error) = (BufWriter::new(io::stdout()), BufWriter::new(io::stderr()));
        let kept = is_json.then(Default::default);
        Console {
            module,
            out,
            error,
            last: Stream::Out,
            kept,
            is_truncated: false,
            has_trace: false,
            failure: None,
        }
    }

    pub(super) fn is_json(&self) -> bool {
        self.kept.is_some()
    }

    fn print(&mut self, stream: Stream, bytes: &[u8]) {
        let [own, other]: [&mut dyn Write; 2] = match stream {
            Stream::Out => [&mut self.out, &mut self.error],
            Stream::Error => [&mut self.error, &mut self.out],
        };
        // On a terminal, the two streams keep their order.
        let flushed = if std::mem::replace(&mut self.last, stream) == stream {
            Ok(())
        } else {
            other.flush()
        };
        self.failure = self.failure.take().or(flushed.and(own.write_all(bytes)).err());
    }

    /// Ends the output; for JSON, with the keys of `object`.
    pub(super) fn close(mut self, mut object: Value) -> io::Result<()> {
        if let Some([out, error]) = self.kept.take() {
            object["stdout"] = String::from_utf8_lossy(&out).into();
            object["stderr"] = String::from_utf8_lossy(&error).into();
            object["truncated"] = self.is_truncated.into();
            let text = format!("{object:#}\n");
            let text = if self.has_trace { text.replacen('{', "\n  ],", 1) } else { text };
            self.print(Stream::Out, text.as_bytes());
        }
        let failure = self.failure.take().or(self.out.flush().and(self.error.flush()).err());
        // The reader has all that it wants, as `head` does.
        failure.filter(|error| error.kind() != io::ErrorKind::BrokenPipe).map_or(Ok(()), Err)
    }
}

impl Host for Console<'_> {
    fn write(&mut self, stream: Stream, bytes: &[u8]) {
        let Some(kept) = &mut self.kept else { return self.print(stream, bytes) };
        let kept = &mut kept[usize::from(stream == Stream::Error)];
        let room = MOST_BYTES - kept.len();
        kept.extend(bytes.iter().take(room));
        self.is_truncated |= bytes.len() > room;
    }

    fn is_closed(&self) -> bool {
        self.failure.is_some()
    }

    fn step(&mut self, step: &Step) {
        let (function, source) = (&self.module.functions[step.function], self.module.source());
        let span = function.inst_span(step.inst);
        let line = span.map(|span| source.position(span).line);
        let text = span.map_or_else(
            || function.show_inst(&function[step.inst]),
            |span| source.slice(span).to_owned(),
        );
        let text = text.split(" :: ").next().unwrap_or_default().trim();
        let shown = |writes: &[(Written, Contents)]| {
            Vec::from_iter(
                writes
                    .iter()
                    .map(|(written, value)| (name(function, step, written), value.to_string())),
            )
        };
        let runner = step.runner.map(|it| match it {
            Runner::Wave(number) => ("wave", number),
            Runner::WorkItem(number) => ("item", number),
        });
        if self.is_json() {
            let list = |writes| {
                Vec::from_iter(
                    shown(writes)
                        .iter()
                        .map(|(place, value)| json!({ "place": place, "value": value })),
                )
            };
            let mut entry = json!({ "function": function.name(), "line": line, "depth": step.depth, "instruction": text, "writes": list(&step.writes) });
            if let Some((key, number)) = runner {
                entry[key] = number.into();
                entry["lanes"] = step
                    .lanes
                    .iter()
                    .map(|(item, writes)| json!({ "item": item, "writes": list(writes) }))
                    .collect();
            }
            let lead = if std::mem::replace(&mut self.has_trace, true) {
                ","
            } else {
                "{\n  \"trace\": ["
            };
            return self.print(Stream::Out, format!("{lead}\n    {entry}").as_bytes());
        }
        let list = |writes| {
            Vec::from_iter(shown(writes).iter().map(|(place, value)| format!("{place} = {value}")))
                .join(", ")
        };
        let (writes, place) =
            (list(&step.writes), format!("{}:{}:", function.name(), line.unwrap_or(0)));
        let runner = runner.map(|(key, number)| format!("{key} {number} ")).unwrap_or_default();
        let line = format!(
            "{runner}{place:<16} {text:<56}{}{writes}",
            if writes.is_empty() { "" } else { " ; " }
        );
        self.print(Stream::Error, format!("{}\n", line.trim_end()).as_bytes());
        // Neighbours that wrote the same share a line.
        for alike in step.lanes.chunk_by(|a, b| a.0 + 1 == b.0 && a.1 == b.1) {
            let items = match alike {
                [first, .., last] => format!("items {}-{}", first.0, last.0),
                _ => format!("item {}", alike[0].0),
            };
            self.print(Stream::Error, format!("    {items}: {}\n", list(&alike[0].1)).as_bytes());
        }
    }
}
