//! The counts of a campaign.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use mirlathe_driver::process::Job;
use mirlathe_driver::tools;

use super::built::Built;
use super::case::Case;

#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub(super) programs: u64,
    pub(super) failures: u64,
    /// Programs that were compiled and verified, but that the host cannot run.
    not_run: u64,
    through: u64,
    pub(super) changed: u64,
    /// Functions that were compiled directly, by the reason.
    direct: BTreeMap<String, u64>,
    /// The sums of what `--stats` printed.
    counts: BTreeMap<String, u64>,
    instructions: u64,
    bytes: u64,
}

impl Tally {
    pub(super) fn of(case: &Case, built: &[Built], with_sizes: bool) -> Result<Tally> {
        let mut tally = Tally { programs: 1, not_run: u64::from(!case.runnable), ..<_>::default() };
        for Built { object, summary, messages, .. } in built {
            for (count, name) in messages.lines().filter_map(|line| line.trim().split_once(' ')) {
                if let (Ok(count), false) =
                    (count.parse::<u64>(), name.contains("functions changed"))
                {
                    *tally.counts.entry(name.to_owned()).or_default() += count;
                }
            }
            let count = |key| summary[key].as_u64().unwrap_or(0);
            tally.changed += count("changed");
            match summary["direct"].as_str() {
                // Each fault has had a line of its own.
                Some(_) if summary["fault"] == true => {}
                Some(why) => {
                    let why = why.split_once("', ").map_or(why, |(_function, loss)| loss);
                    *tally.direct.entry(why.to_owned()).or_default() += count("functions");
                }
                None => tally.through += count("functions"),
            }
            if with_sizes {
                tally.measure(object)?;
            }
        }
        Ok(tally)
    }

    /// Counts the instructions of an object, and their bytes, without padding.
    fn measure(&mut self, object: &Path) -> Result<()> {
        let listing = Job::new(tools::llvm("llvm-objdump")?).arg("-d").arg(object).check()?;
        for line in listing.stdout_text().lines().filter(|line| line.starts_with(' ')) {
            let Some((_address, rest)) = line.split_once(':') else { continue };
            let Some((code, text)) = rest.trim_start().split_once('\t') else { continue };
            if !text.contains("nop") {
                self.instructions += 1;
                self.bytes += code.bytes().filter(u8::is_ascii_hexdigit).count() as u64 / 2;
            }
        }
        Ok(())
    }

    pub(super) fn add(&mut self, other: Tally) {
        self.programs += other.programs;
        self.failures += other.failures;
        self.not_run += other.not_run;
        self.through += other.through;
        self.changed += other.changed;
        self.instructions += other.instructions;
        self.bytes += other.bytes;
        for (name, count) in other.counts {
            *self.counts.entry(name).or_default() += count;
        }
        for (why, functions) in other.direct {
            *self.direct.entry(why).or_default() += functions;
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tally { programs, failures, not_run, through, changed, instructions, bytes, .. } = self;
        let direct: u64 = self.direct.values().sum();
        write!(f, "{programs} programs, {failures} failed")?;
        if *not_run > 0 {
            write!(f, ", {not_run} verified but not run")?;
        }
        write!(f, "; functions: {through} through the passes, {changed} changed, {direct} direct")?;
        if *instructions > 0 {
            write!(f, "; {instructions} instructions in {bytes} bytes")?;
        }
        self.counts.iter().try_for_each(|(name, count)| write!(f, "\n    {count} {name}"))?;
        self.direct.iter().try_for_each(|(why, count)| write!(f, "\n    {count} direct: {why}"))
    }
}
