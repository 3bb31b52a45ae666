//! What an audit found, in words.

use std::fmt::{self, Write};

use mirlathe_driver::audit::bisect::Culprit;
use mirlathe_driver::audit::{Finding, Report};

/// The answer, and then a row for each pass that changed something.
pub(super) fn report(found: &Report) -> Result<String, fmt::Error> {
    let mut text = String::new();
    found.differences.iter().try_for_each(|difference| writeln!(text, "{difference}"))?;
    let lead = if found.differences.is_empty() { "No pass differs. " } else { "" };
    let Report { proved, proved_from_ir, functions, .. } = found;
    writeln!(
        text,
        "{lead}Functions proved through all passes after instruction selection: {proved} of {functions}. From the IR on: {proved_from_ir}."
    )?;
    let obstacles = found.obstacles().into_iter().map(|(pass, count)| format!("{pass} ({count})"));
    let obstacles = Vec::from_iter(obstacles).join(", ");
    if !obstacles.is_empty() {
        writeln!(text, "In the way, with the functions that each leaves undecided: {obstacles}.")?;
    }
    let (mut rows, mut unchanged) = (Vec::new(), Vec::new());
    for (pass, finding) in &found.rows {
        let detail = match *finding {
            Finding::Unchanged => {
                unchanged.push(pass.to_string());
                continue;
            }
            Finding::NoStop(reason) => reason.to_owned(),
            Finding::Checked(counts) => {
                let parts = counts.iter().zip(["equivalent", "undecided", "different"]);
                let parts = parts
                    .filter(|(count, _)| **count > 0)
                    .map(|(count, word)| format!("{count} {word}"));
                Vec::from_iter(parts).join(", ")
            }
        };
        rows.push((pass.to_string(), finding.word(), detail));
    }
    let width = rows.iter().map(|row| row.0.len()).max().unwrap_or(0);
    writeln!(text)?;
    for (pass, verdict, detail) in rows {
        writeln!(text, "{pass:width$}  {verdict:10}  {detail}")?;
    }
    if !unchanged.is_empty() {
        writeln!(text, "\nNo change: {}", unchanged.join(", "))?;
    }
    Ok(text)
}

pub(super) fn culprit(found: &Culprit) -> Result<String, fmt::Error> {
    let company = if found.needs_others { " (together with others before it)" } else { "" };
    let mut text =
        format!("function: {}{company}\n", found.function.as_deref().unwrap_or("unknown"));
    if let Some((pass, flags)) = &found.pass {
        writeln!(text, "pass: {pass}\nthe program is right with: {flags}")?;
    }
    if let Some(pass) = &found.parts_at {
        writeln!(text, "first pass at which it parts: {pass}")?;
    }
    if let Some(finding) = &found.finding {
        writeln!(text, "no pass is blamed: {finding}")?;
    }
    Ok(text)
}
