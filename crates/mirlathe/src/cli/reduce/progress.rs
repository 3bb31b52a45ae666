//! Keeps the best result on disk, and shows how the reduction goes.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use mirlathe_reduce::{Case, Counts, Error, Observer, Size, Summary};

use super::Args;
use crate::cli::{files, report};

pub(super) struct Progress<'a> {
    output: &'a Path,
    /// The comments above the result.
    heading: String,
    verbose: bool,
    shows_invalid: bool,
    before: Size,
    start: Instant,
    bar: ProgressBar,
    state: Mutex<State>,
}

struct State {
    reduction: &'static str,
    size: Size,
    /// The size in the last line of the log.
    logged: Size,
}

/// It shows the time so far, and is hidden unless standard error is a terminal.
pub(super) fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
    let bar = ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

impl<'a> Progress<'a> {
    pub(super) fn new(
        output: &'a Path,
        heading: String,
        before: Size,
        args: &Args,
    ) -> Progress<'a> {
        let bar = spinner();
        let state = Mutex::new(State { reduction: "", size: before, logged: before });
        let (verbose, shows_invalid) =
            (args.verbose, args.print_invalid_reduction_machine_verifier_errors);
        Progress {
            output,
            heading,
            verbose,
            shows_invalid,
            before,
            start: Instant::now(),
            bar,
            state,
        }
    }

    /// Whether the output can be replaced again and again, as a stream cannot.
    fn is_file(&self) -> bool {
        self.output != "-"
            && !self.output.starts_with("/dev")
            && self.output.metadata().map_or(true, |it| it.is_file())
    }

    pub(super) fn keep(&self, best: &Case) -> Result<()> {
        if self.is_file() { self.write(best) } else { Ok(()) }
    }

    pub(super) fn write(&self, best: &Case) -> Result<()> {
        files::write(self.output, |out| {
            [&self.heading, best.text()].iter().try_for_each(|it| out.write_all(it.as_bytes()))
        })
    }

    /// Writes a line for what the last reduction gained, if anything.
    fn log(&self, state: &mut State) {
        if (self.verbose || self.bar.is_hidden()) && state.size != state.logged {
            state.logged = state.size;
            let line = format!(
                "{:7.1}s {}: {}",
                self.start.elapsed().as_secs_f64(),
                state.reduction,
                state.size
            );
            self.bar.suspend(|| report::line(&line));
        }
    }

    pub(super) fn finish(&self, summary: &Summary) {
        self.started("");
        self.bar.finish_and_clear();
        let mut text = format!(
            "{:26} {:>6} {:>6} {:>13} {:>10}\n",
            "reduction", "tests", "kept", "instructions", "bytes"
        );
        for gain in summary.gains.iter().filter(|gain| gain.steps > 0 || self.verbose) {
            let (instructions, bytes) = (-gain.instructions, -gain.bytes);
            text += &format!(
                "{:26} {:6} {:6} {instructions:13} {bytes:10}\n",
                gain.reduction, gain.tests, gain.steps
            );
        }
        let Counts { tested, invalid, repeated } = summary.counts;
        let seconds = self.start.elapsed().as_secs_f64();
        text += &format!(
            "{tested} tests in {seconds:.1} s; {invalid} invalid and {repeated} repeated candidates were not tested\n"
        );
        report::line(&format!("{text}before: {}\nafter:  {}", self.before, summary.best.size()));
    }
}

impl Observer for Progress<'_> {
    fn started(&self, reduction: &'static str) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.log(&mut state);
        state.reduction = reduction;
    }

    fn discarded(&self, error: &str) {
        if self.shows_invalid {
            self.bar.suspend(|| report::line(&format!("invalid candidate: {error}")));
        }
    }

    fn tested(&self, counts: Counts) {
        let State { reduction, size, .. } =
            *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let share = 100.0 * size.bytes as f64 / self.before.bytes.max(1) as f64;
        let rate = counts.tested as f64 / self.start.elapsed().as_secs_f64();
        let Size { instructions, bytes, .. } = size;
        self.bar.set_message(format!("{instructions} instructions, {bytes} bytes ({share:.1} %), {rate:.1} tests/s, {reduction}"));
    }

    fn improved(&self, _: &'static str, best: &Case) -> Result<(), Error> {
        self.keep(best).map_err(|error| Error::Outside(format!("{error:#}").into()))?;
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.size = best.size();
        if self.verbose {
            self.log(&mut state);
        }
        Ok(())
    }
}
