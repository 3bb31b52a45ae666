//! Finds, by running a program, the function and the pass that make it bad.

mod functions;
mod oracle;
mod parting;
mod passes;
mod splice;

use std::ffi::OsString;
use std::time::Duration;

use self::functions::Mixing;
use self::oracle::{Oracle, unfit};
use self::passes::{Omission, Run};
use super::compile::Compile;
use super::error::Error;
use crate::clang::Listing;
use crate::plugin::Host;
use crate::process::shell_quote;

/// A compile that makes a bad program, and the judge of the result.
pub struct Search {
    /// One whose program is good, if any is known.
    pub good: Option<Compile>,
    /// The one whose program is bad. It is llc, or a driver such as clang or `mirlathe cc`.
    pub bad: Compile,
    /// The command that gets an object file as its last argument, and succeeds if that is good.
    pub test: Vec<OsString>,
    /// How long it may take. A program that hangs is bad.
    pub time_limit: Duration,
}

/// What the search found.
#[derive(Debug, Default)]
pub struct Culprit {
    /// The function, if there is one to name.
    pub function: Option<String>,
    /// Whether its code makes the program bad only with that of some functions before it.
    pub needs_others: bool,
    /// The pass without which the program is good, and the flags that leave it out.
    pub pass: Option<(String, String)>,
    /// If there is none, the first pass after which the function is not as in a good compile.
    pub parts_at: Option<String>,
    /// If there is none, what was found instead.
    pub finding: Option<String>,
}

/// Flags that put other passes in the place of those that cannot be left out.
const ALTERNATIVES: [&str; 4] = ["-global-isel=false", "-fast-isel=false", "-O0", "-O1"];

/// Runs the search, and tells `progress` what is left of it.
pub fn run(search: &Search, progress: &mut dyn FnMut(&str)) -> Result<Culprit, Error> {
    let (bad, oracle) = (&search.bad, &mut Oracle::new(&search.test, search.time_limit)?);
    let mut culprit = Culprit::default();
    if bad.host == Host::Clang {
        let listing = Listing::parse(&bad.job().args(["-###", "-c"]).check()?.stderr);
        if listing.commands.iter().any(|command| command.defers_to_linker()) {
            let why = "with -flto the linker generates the code, so its passes cannot be left out";
            return Err(Error::Unfit(why.to_owned()));
        }
    }
    let (mut good, mut unmixed) = (None, None);
    if let Some(given) = &search.good {
        match functions::find([given, bad], oracle, progress)? {
            Mixing::Found(function, is_alone) => {
                culprit.set_function(function, is_alone);
                good = Some(given.clone());
            }
            Mixing::Impossible(why) => {
                oracle.job(given).check()?;
                let test = oracle.test()?;
                if !test.success() {
                    return Err(unfit("the test fails on the good configuration", &test));
                }
                unmixed = Some(format!("the two compiles cannot be mixed: {why}"));
            }
        }
    }
    oracle.job(bad).check()?;
    let test = oracle.test()?;
    if test.success() && good.is_none() {
        return Err(unfit("the test passes, so there is nothing to find", &test));
    } else if test.success() {
        culprit.finding = Some("the program is bad only when it is built from assembly".to_owned());
    } else if let Some(own) = own_pass(bad, oracle)? {
        culprit.pass = Some(own);
    } else {
        culprit.take_in(passes::find(bad, oracle, progress)?);
    }
    if culprit.pass.is_none() && culprit.function.is_none() {
        good = culprit.try_alternatives(bad, oracle, progress)?;
    }
    if let (None, Some(good), Some(function)) = (&culprit.pass, &good, &culprit.function) {
        culprit.parts_at = parting::first_parting([good, bad], function)?;
    }
    if let (None, Some(unmixed)) = (&culprit.function, unmixed) {
        let findings = culprit.finding.take().into_iter().chain([unmixed]);
        culprit.finding = Some(Vec::from_iter(findings).join("; "));
    }
    Ok(culprit)
}

impl Culprit {
    fn set_function(&mut self, function: String, is_alone: bool) {
        (self.function, self.needs_others) = (Some(function), !is_alone);
    }

    fn take_in(&mut self, omission: Omission) {
        let show = |run: &Run| match &run.function {
            Some(function) => format!("{} on {function}", run.pass),
            None => run.pass.clone(),
        };
        let (run, finding) = match omission {
            Omission::Fixes(run, flags) => {
                self.pass = Some((run.pass.clone(), flags));
                (Some(run), None)
            }
            Omission::FixesTogether(runs) => {
                let all = runs.iter().map(show).collect::<Vec<_>>().join(", ");
                let finding = format!("the program is right only without all of these: {all}");
                (runs.into_iter().next(), Some(finding))
            }
            Omission::Suspect(run) => {
                let finding = format!(
                    "the program is right with the optional passes before {}, but leaving that out does not fix it",
                    show(&run)
                );
                (Some(run), Some(finding))
            }
            Omission::NoFix => {
                let finding = "the program is wrong even with no optional pass, so the fault is in a \
                               pass that must run, in the input or in the test";
                (None, Some(finding.to_owned()))
            }
            Omission::Refused => {
                (None, Some("the compiler does not let passes be left out".to_owned()))
            }
        };
        self.function = self.function.take().or(run.and_then(|run| run.function));
        self.finding = finding;
    }

    /// Looks for a good compile of the same IR, and with that for the function.
    fn try_alternatives(
        &mut self,
        bad: &Compile,
        oracle: &mut Oracle,
        progress: &mut dyn FnMut(&str),
    ) -> Result<Option<Compile>, Error> {
        // clang's levels change the IR too.
        for flag in
            ALTERNATIVES.iter().filter(|flag| bad.host == Host::Llc || !flag.starts_with("-O"))
        {
            let good = bad.with_llvm_flags(&[flag]);
            if oracle.try_out(&good)?.is_good() {
                let flags = bad.spell(&[flag]).join(" ");
                self.finding =
                    self.finding.take().map(|it| format!("{it}; it is right with {flags}"));
                // The two may be too unlike to mix, and what is known stands without it.
                let mixing = functions::find([&good, bad], oracle, progress);
                let Ok(Mixing::Found(function, is_alone)) = mixing else { break };
                self.set_function(function, is_alone);
                return Ok(Some(good));
            }
        }
        Ok(None)
    }
}

/// If `bad` is `mirlathe cc`, the one of its passes without which the program is good.
fn own_pass(bad: &Compile, oracle: &mut Oracle) -> Result<Option<(String, String)>, Error> {
    let lists = bad.flags.iter().enumerate();
    let mut lists =
        lists.filter_map(|(at, flag)| Some((at, flag.to_str()?.strip_prefix("--passes=")?)));
    let Some((at, list)) = lists.next().filter(|_| bad.flags[0] == "cc") else { return Ok(None) };
    let passes = mirlathe_passes::split_list(list);
    for (index, pass) in passes.iter().enumerate() {
        let rest = [&passes[..index], &passes[index + 1..]].concat().join(",");
        let flag = format!("--passes={}", if rest.is_empty() { "none" } else { &rest });
        let mut without = bad.clone();
        without.flags[at] = flag.clone().into();
        if oracle.try_out(&without)?.is_good() {
            return Ok(Some((
                pass.split('<').next().unwrap_or(pass).to_owned(),
                shell_quote(flag),
            )));
        }
    }
    Ok(None)
}
