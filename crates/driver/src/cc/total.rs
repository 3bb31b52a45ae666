//! The total over a file that `--summary` has written.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

/// One line. Those of the first release lack `object` and `audit`.
#[derive(Debug, Deserialize)]
struct Line {
    version: u32,
    source: String,
    object: Option<String>,
    functions: u32,
    changed: u32,
    direct: Option<String>,
    audit: Option<Audit>,
}

#[derive(Debug, Deserialize)]
struct Audit {
    proved: u32,
    undecided: BTreeMap<String, u32>,
    differences: Vec<Difference>,
}

#[derive(Debug, Deserialize)]
struct Difference {
    pass: String,
    function: String,
    before: String,
}

/// What became of the files of a build. An object that was built again counts once.
#[derive(Debug)]
pub struct Total(Vec<Line>);

impl Total {
    /// An error is the number of a line, and what is wrong with it.
    pub fn parse(text: &str) -> Result<Total, (usize, String)> {
        let mut lines = BTreeMap::new();
        for (text, number) in text.lines().zip(1..).filter(|(text, _)| !text.trim().is_empty()) {
            let unread = |error: serde_json::Error| {
                let cause = error.to_string();
                (
                    number,
                    format!(
                        "this is no line of a summary: {}",
                        cause.split(" at line ").next().unwrap_or("")
                    ),
                )
            };
            let line: Line = serde_json::from_str(text).map_err(unread)?;
            if line.version != 1 {
                return Err((number, format!("version {} is of a later mirlathe", line.version)));
            }
            lines.insert(line.object.clone().ok_or(number), line);
        }
        Ok(Total(lines.into_values().collect()))
    }

    /// Whether an audit found a difference.
    pub fn has_differences(&self) -> bool {
        self.audits().any(|(_, audit)| !audit.differences.is_empty())
    }

    fn audits(&self) -> impl Iterator<Item = (&Line, &Audit)> {
        self.0.iter().filter_map(|line| Some((line, line.audit.as_ref()?)))
    }

    fn write_audits(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let differences = self
            .audits()
            .flat_map(|(line, audit)| audit.differences.iter().map(move |it| (line, it)));
        let differences: Vec<_> = differences.collect();
        writeln!(
            f,
            "Files audited: {} of {}. Differences: {}.",
            self.audits().count(),
            self.0.len(),
            differences.len()
        )?;
        for (line, Difference { pass, function, before }) in differences {
            writeln!(f, "  {}: {pass} differs in `{function}`; see {before}", line.source)?;
        }
        let proved = sum(self.audits().map(|(_, audit)| audit.proved));
        let functions = sum(self.audits().map(|(line, _)| line.functions));
        writeln!(
            f,
            "Functions proved through all passes after instruction selection: {proved} of {functions}."
        )?;
        let undecided = self.audits().flat_map(|(_, audit)| &audit.undecided);
        ranking(
            f,
            "Functions that a pass leaves undecided:",
            undecided.map(|(pass, &count)| (&**pass, count)),
        )
    }
}

fn sum(counts: impl Iterator<Item = u32>) -> u64 {
    counts.map(u64::from).sum()
}

/// The sum for each name, the largest first; nothing if there are none.
fn ranking<'a>(
    f: &mut fmt::Formatter<'_>,
    title: &str,
    counts: impl Iterator<Item = (&'a str, u32)>,
) -> fmt::Result {
    let mut sums: BTreeMap<&str, u64> = BTreeMap::new();
    counts.for_each(|(name, count)| *sums.entry(name).or_default() += u64::from(count));
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    if !sums.is_empty() {
        writeln!(f, "{title}")?;
    }
    sums.into_iter().try_for_each(|(name, count)| writeln!(f, "{count:>8} {name}"))
}

impl fmt::Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_audits = self.audits().next().is_some();
        if has_audits {
            self.write_audits(f)?;
        }
        let through = || self.0.iter().filter(|line| line.direct.is_none() && line.audit.is_none());
        if through().next().is_some() || !has_audits {
            let (functions, changed) =
                (sum(through().map(|it| it.functions)), sum(through().map(|it| it.changed)));
            writeln!(f, "Files through the passes: {} of {}.", through().count(), self.0.len())?;
            writeln!(f, "Functions changed in those: {changed} of {functions}.")?;
        }
        let reasons = self.0.iter().filter_map(|line| line.direct.as_deref());
        let reasons =
            reasons.map(|why| why.split_once("', ").map_or(why, |(_function, cause)| cause));
        ranking(f, "Files compiled directly:", reasons.map(|why| (why, 1)))
    }
}
