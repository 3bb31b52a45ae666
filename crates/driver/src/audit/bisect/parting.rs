//! Where two compiles of one function part ways. That is a hint, and blames no pass.

use crate::audit::compile::Compile;
use crate::audit::error::Error;
use crate::audit::listing;
use crate::plugin::Host;
use crate::process::Limits;

/// The states that `function` goes through, each with the pass that made it.
fn history(compile: &Compile, function: &str) -> Result<Vec<(String, String)>, Error> {
    let flags = ["-print-after-all".to_owned(), format!("-filter-print-funcs={function}")];
    let job =
        compile.with_llvm_flags(&flags).job().args((compile.host == Host::Clang).then_some("-S"));
    let limits = Limits { output: 1 << 30, time: Some(compile.time_limit), ..Limits::default() };
    let outcome = job.args(["-o", "/dev/null"]).limits(limits).check()?;
    let (mut states, mut in_code): (Vec<(String, String)>, bool) = (Vec::new(), false);
    for line in outcome.stderr_text().lines() {
        if line.contains("*** IR Dump ") {
            in_code = line.starts_with('#');
            states.extend(
                listing::heading(line)
                    .filter(|_| in_code)
                    .map(|(name, _)| (name.to_owned(), String::new())),
            );
        } else if let Some((_, text)) =
            states.last_mut().filter(|_| in_code && !line.starts_with('#'))
        {
            // Slot indices and liveness come and go with the analyses.
            let code = line.split_once('\t').map_or(line, |(_, code)| code);
            text.extend(code.split_whitespace().filter(|word| !matches!(*word, "killed" | "dead")));
        }
    }
    states.dedup_by(|later, earlier| later.1 == earlier.1);
    Ok(states)
}

/// The first pass after which `function` is not the same in both. `None` if it never is the same, as
/// with two instruction selectors.
pub(super) fn first_parting(
    configurations: [&Compile; 2],
    function: &str,
) -> Result<Option<String>, Error> {
    let (good, bad) =
        (history(configurations[0], function)?, history(configurations[1], function)?);
    let same = good.iter().zip(&bad).take_while(|(good, bad)| good.1 == bad.1).count();
    // If the good one ran a pass here that the bad one never runs, that is the difference.
    let skipped =
        good.get(same).filter(|(name, _)| bad[same..].iter().all(|(other, _)| other != name));
    let added =
        bad.get(same).filter(|(name, _)| good[same..].iter().all(|(other, _)| other != name));
    Ok(added.or(skipped).or(bad.get(same)).filter(|_| same > 0).map(|(name, _)| name.clone()))
}
