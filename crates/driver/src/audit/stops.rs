//! Takes the stages from an llc without the plug-in.
//!
//! llc restarted from MIR is not the same llc, so every file comes from the IR: one compile names
//! the passes that change anything, and one more for each of those stops behind it.

use std::sync::Arc;

use mirlathe_ir::Module;
use rayon::prelude::*;

use super::compile::Compile;
use super::error::Error;
use super::listing;
use super::report::PassRun;
use super::tally::{Tally, Transition};
use crate::handover::Point;

/// Checks each pass. Returns the places behind which llc stops.
pub(super) fn run(compile: &Compile, tally: &mut Tally) -> Result<Vec<usize>, Error> {
    let runs = listing::passes(compile)?;
    tally.set_pipeline(runs.clone());
    // Instruction selection cannot be stopped behind, so the first MIR is that of the pass after it.
    let first = runs.iter().position(|run| matches!(&*run.name, "finalize-isel" | "irtranslator"));
    let is_wanted =
        |&place: &usize| Some(place) == first || runs[place].changes && Some(place) > first;
    let wanted: Vec<usize> = (0..runs.len()).filter(is_wanted).collect();
    let (mut stops, mut previous) = (Vec::new(), None::<(usize, Arc<Module>)>);
    let batch = rayon::current_num_threads();
    for (nth, places) in wanted.chunks(batch).enumerate() {
        tally.observer.progress(&format!(
            "[{}/{}] {}",
            nth * batch + 1,
            wanted.len(),
            runs[places[0]]
        ));
        let stopped: Result<Vec<_>, Error> =
            places.par_iter().map(|&it| stop(compile, &runs, it)).collect();
        let mut steps = Vec::new();
        for (&place, stopped) in places.iter().zip(stopped?) {
            let is_new =
                |(last, _): &(usize, Module)| previous.as_ref().is_none_or(|(done, _)| done < last);
            let Some((last, module)) = stopped.filter(is_new) else { continue };
            let module = Arc::new(module);
            match previous.replace((last, module.clone())) {
                Some((done, before)) => {
                    let places = (done + 1..=last).filter(|&place| runs[place].changes).collect();
                    steps.push(Transition {
                        places,
                        number: 0,
                        selects: false,
                        modules: [before, module],
                    });
                }
                None => {
                    let earlier = (0..=last).filter(|&place| runs[place].changes);
                    steps.extend(tally.begin(earlier.collect(), 0, &module));
                }
            }
            stops.push(place);
        }
        tally.check(&steps);
    }
    let unseen = previous.as_ref().map_or(0, |(done, _)| done + 1)..runs.len();
    for place in unseen.filter(|&it| runs[it].changes && !runs[it].name.ends_with("asm-printer")) {
        tally.pass_over(place, "llc does not stop behind it");
        tally.withdraw_proofs();
    }
    Ok(stops)
}

/// The MIR behind `runs[place]`, and the place of the last pass that ran: a target may have hung
/// others on it. `None` if llc does not stop there, as at an analysis.
pub(super) fn stop(
    compile: &Compile,
    runs: &[PassRun],
    place: usize,
) -> Result<Option<(usize, Module)>, Error> {
    let name = runs[place].to_string();
    let file = tempfile::Builder::new().prefix("mirlathe-audit-").suffix(".mir").tempfile()?;
    let job = compile.job().args(["-debug-pass=Arguments", &Point::After(&name).stop_flag(), "-o"]);
    let outcome = job.arg(file.path()).run()?;
    let last = listing::last_run(&outcome.stderr_text(), runs, place).filter(|_| outcome.success());
    let Some(last) = last else { return Ok(None) };
    let module = Module::from_bytes(format!("after {name}"), std::fs::read(file.path())?);
    Ok(module.ok().map(|module| (last, module)))
}
