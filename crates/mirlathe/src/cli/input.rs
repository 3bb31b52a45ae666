//! The code that a command is given: a MIR file, a log of llc, or pasted lines.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use mirlathe_dump::{Choice, Converted, Form, NEVER_HELD};
use mirlathe_ir::{Module, ReadError, Source};
use mirlathe_targets::restart::Point;

use super::files;
use super::report::{Message, Severity};
use super::target_flags::TargetFlags;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Logs of llc (by default each function's last dump)")]
pub(super) struct DumpFlags {
    /// Take the dump before this pass; add ,N for a later run of it, counted from 0
    #[arg(long = "before", value_name = "PASS")]
    before_pass: Vec<String>,
    /// Take the dump after this pass; of two inputs, each can have a flag of its own
    #[arg(long = "after", value_name = "PASS")]
    after_pass: Vec<String>,
}

impl DumpFlags {
    fn points(&self) -> Vec<Point<'_>> {
        let before = self.before_pass.iter().map(|pass| Point::Before(pass));
        before.chain(self.after_pass.iter().map(|pass| Point::After(pass))).collect()
    }

    pub(super) fn chooses_pass(&self) -> bool {
        !self.points().is_empty()
    }

    /// How to read inputs. Of a log, only `functions` are read, unless there are none.
    pub(super) fn loader<'a>(
        &'a self,
        target: &'a TargetFlags,
        functions: &'a [String],
    ) -> Loader<'a> {
        Loader { points: self.points(), target, functions }
    }
}

pub(super) struct Loader<'a> {
    points: Vec<Point<'a>>,
    target: &'a TargetFlags,
    functions: &'a [String],
}

/// A file's contents.
pub(super) struct Input {
    pub(super) name: String,
    bytes: Vec<u8>,
    /// `None` for MIR.
    pub(super) form: Option<Form>,
}

impl Input {
    pub(super) fn read(path: &Path) -> Result<Input> {
        let bytes = files::read(path)?;
        Ok(Input { name: files::name(path), form: Form::of(&bytes), bytes })
    }

    /// The text of a log, without the colours of `-print-changed=cdiff`.
    pub(super) fn plain_text(&self) -> String {
        anstream::adapter::strip_str(&String::from_utf8_lossy(&self.bytes)).to_string()
    }
}

impl Loader<'_> {
    pub(super) fn module(&self, path: &Path) -> Result<Module> {
        self.module_of(Input::read(path)?)
    }

    pub(super) fn module_of(&self, input: Input) -> Result<Module> {
        without_errors(self.with_errors(input)?)
    }

    /// What can be read of `input`, and its syntax errors.
    pub(super) fn with_errors(&self, input: Input) -> Result<(Module, Vec<ReadError>)> {
        ensure!(self.points.len() < 2, "one input takes one --before or --after");
        ensure!(self.points.is_empty() || input.form.is_some(), "{}", no_log(&input));
        self.load(input, self.points.first().copied())
    }

    /// The code in two files that are to be compared. One flag holds for each that is a log; of two,
    /// `--before` or else the first is for the first file.
    pub(super) fn both(&self, first: &Path, second: &Path) -> Result<[Module; 2]> {
        ensure!(first != "-" || second != "-", "only one file can be standard input");
        let (first, second) = (Input::read(first)?, Input::read(second)?);
        let is_log = |input: &Input| input.form == Some(Form::Log);
        let points = match (&self.points[..], [&first, &second].map(is_log)) {
            ([], _) => [None; 2],
            (&[point], logs) if logs.contains(&true) => logs.map(|is_log| is_log.then_some(point)),
            (&[one, other], [true, true]) => [Some(one), Some(other)],
            ([_] | [_, _], [is_log, _]) => {
                bail!("{}", no_log(if is_log { &second } else { &first }))
            }
            _ => bail!("two inputs take at most two of --before and --after"),
        };
        let load = |input, point| without_errors(self.load(input, point)?);
        let (first, second) = match first.form.is_some() {
            // The notes are to come in order.
            true => (load(first, points[0]), load(second, points[1])),
            false => rayon::join(|| load(first, points[0]), || load(second, points[1])),
        };
        Ok([first?, second?])
    }

    fn load(&self, input: Input, point: Option<Point>) -> Result<(Module, Vec<ReadError>)> {
        let Some(form) = input.form else {
            return Ok(Module::from_bytes_with_errors(input.name, input.bytes)?);
        };
        let source = Arc::new(Source::new(&input.name, input.plain_text()));
        let (choice, table) = (Choice { point, functions: self.functions }, self.target.table()?);
        let table = table.map(|file| file.table);
        match mirlathe_dump::convert(&source, form, &choice, &self.target.spec(), table) {
            Ok(converted) => {
                tell_of(&input.name, &converted);
                Ok((converted.module, Vec::new()))
            }
            Err(mirlathe_dump::Error::Unreadable(error)) => Err(error.into()),
            Err(error) => Err(error).context(input.name),
        }
    }
}

fn without_errors((module, errors): (Module, Vec<ReadError>)) -> Result<Module> {
    errors.into_iter().next().map_or(Ok(module), |error| Err(error.into()))
}

fn no_log(input: &Input) -> String {
    format!("--before and --after choose among the dumps of a log, and {} is none", input.name)
}

/// Says which dumps were taken, and what they lacked.
fn tell_of(name: &str, converted: &Converted) {
    const SHOWN: usize = 5;
    let functions = &converted.module.functions;
    let text = format!("{name} is no MIR file, and was converted without {NEVER_HELD}");
    let mut message = Message::new(Severity::Note, text);
    for (function, heading) in functions.iter().zip(&converted.headings).take(SHOWN) {
        let place = heading.as_ref().map(|heading| format!(", {heading}")).unwrap_or_default();
        let made_up = function.made_up().unwrap_or("nothing");
        message = message.note(format!("`{}`{place}; made up: {made_up}", function.name()));
    }
    if functions.len() > SHOWN {
        message = message.note(format!("and {} more functions", functions.len() - SHOWN));
    }
    message.emit();
}
