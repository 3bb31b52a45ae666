//! Finds the function whose code makes a program bad, and the first pass at which it parts from the
//! good one.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mirlathe_ir::ir_tokens;
use mirlathe_targets::Arch;

use super::splice::Assembly;
use super::{Compile, Error, listing};
use crate::process::{Job, Limits, Outcome};
use crate::tools;

/// Two ways to compile one file, and the judge of the result.
pub struct Search {
    /// The one whose program is good. It is llc, or a driver such as clang or `mirlathe cc`.
    pub good: Compile,
    /// The one whose program is bad.
    pub bad: Compile,
    /// The command that gets an object file as its last argument, and succeeds if that is good.
    pub test: Vec<OsString>,
    /// How long it may take. A program that hangs is bad.
    pub time_limit: Duration,
}

/// What the search found.
#[derive(Debug)]
pub struct Culprit {
    /// The function.
    pub function: String,
    /// Whether it makes the program bad by itself, and not only with some that come before it.
    pub is_alone: bool,
    /// The first pass after which its code is not the same in both, if that can be told.
    pub pass: Option<String>,
}

fn is_llc(compile: &Compile) -> bool {
    compile.program.file_name().is_some_and(|name| name.to_string_lossy().contains("llc"))
}

fn assembly(compile: &Compile, path: &Path) -> Result<String, Error> {
    let flags: &[&str] =
        if is_llc(compile) { &["-filetype=asm", "-asm-verbose"] } else { &["-S", "-fverbose-asm"] };
    compile.job().args(flags).arg("-o").arg(path).check()?;
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}

/// The flags that let the assembler take all that the IR's functions may use.
fn assembler_flags(compile: &Compile) -> Result<Vec<String>, Error> {
    let text =
        fs::read(&compile.input).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())?;
    let value = |key: &str| {
        let mut tokens = ir_tokens(&text[text.find(key)?..])
            .map(|(_, token)| token)
            .skip_while(|&token| token != "=");
        Some(tokens.nth(1)?.trim_matches('"').to_owned())
    };
    let given = mirlathe_targets::TargetSpec::from_words(
        compile.flags.iter().filter_map(|flag| flag.to_str()),
    );
    let triple = given.triple.or_else(|| value("target triple"));
    let features = match triple.as_deref().and_then(Arch::of_triple) {
        Some(Arch::AArch64) => Some("+all".to_owned()),
        Some(Arch::X86) => None,
        _ => value("\"target-features\""),
    };
    let flags = [
        ("triple", triple),
        ("mcpu", given.cpu.or_else(|| value("\"target-cpu\""))),
        ("mattr", features),
    ];
    Ok(flags.into_iter().filter_map(|(name, value)| Some(format!("-{name}={}", value?))).collect())
}

struct Judge<'a> {
    search: &'a Search,
    assembler: Job,
    object: PathBuf,
}

impl Judge<'_> {
    fn run(&self, text: String) -> Result<Outcome, Error> {
        self.assembler.clone().stdin(text).check()?;
        let (program, args) = self
            .search
            .test
            .split_first()
            .ok_or_else(|| Error::Unfit("there is no test".to_owned()))?;
        Ok(Job::new(program)
            .args(args)
            .arg(&self.object)
            .time_limit(self.search.time_limit)
            .run()?)
    }
}

/// Runs the search. `progress` is told how many functions are still suspects.
pub fn run(search: &Search, progress: &mut dyn FnMut(usize)) -> Result<Culprit, Error> {
    let scratch = tempfile::Builder::new().prefix("mirlathe-bisect-").tempdir()?;
    let (good, bad) = (
        assembly(&search.good, &scratch.path().join("good.s"))?,
        assembly(&search.bad, &scratch.path().join("bad.s"))?,
    );
    let (good, bad, object) =
        (Assembly::new(&good), Assembly::new(&bad), scratch.path().join("mixed.o"));
    let assembler = Job::new(tools::llvm("llvm-mc")?).args(assembler_flags(&search.good)?);
    let judge =
        Judge { search, assembler: assembler.args(["-filetype=obj", "-o"]).arg(&object), object };
    let suspects = good.differing(&bad);
    let unfit = |cause: &str, outcome: &Outcome| {
        Err(Error::Unfit(
            format!("{cause}\n{}{}", outcome.stdout_text(), outcome.stderr_excerpt())
                .trim_end()
                .to_owned(),
        ))
    };
    let all_good = judge.run(good.with(&bad, &[]))?;
    if !all_good.success() {
        return unfit("the test fails on the good configuration", &all_good);
    }
    let all_bad = judge.run(good.with(&bad, &suspects))?;
    if all_bad.success() {
        return unfit("the test passes with all functions of the bad configuration", &all_bad);
    }
    if suspects.is_empty() {
        return unfit("the test gave two answers on the same code", &all_bad);
    }
    // With the first `low` suspects the program is good, and with the first `high` it is bad.
    let (mut low, mut high) = (0, suspects.len());
    while high - low > 1 {
        progress(high - low);
        let middle = low.midpoint(high);
        if judge.run(good.with(&bad, &suspects[..middle]))?.success() {
            low = middle
        } else {
            high = middle
        }
    }
    let function = suspects[low];
    let is_alone = low == 0 || !judge.run(good.with(&bad, &[function]))?.success();
    Ok(Culprit { function: function.to_owned(), is_alone, pass: first_parting(search, function)? })
}

/// The states that `function` goes through, each with the pass that made it.
fn history(compile: &Compile, function: &str) -> Result<Vec<(String, String)>, Error> {
    let flags = ["-print-after-all".to_owned(), format!("-filter-print-funcs={function}")];
    let job = match is_llc(compile) {
        true => compile.job().args(flags),
        false => compile.job().arg("-S").args(flags.iter().flat_map(|flag| ["-mllvm", flag])),
    };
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

fn first_parting(search: &Search, function: &str) -> Result<Option<String>, Error> {
    if search.bad.flags.first().is_some_and(|word| word == "cc") {
        let job =
            search.bad.job().args(["--stats", "--function", function, "-S", "-o", "/dev/null"]);
        let counts = job.check()?.stderr_text().into_owned();
        let changing = counts
            .lines()
            .find_map(|line| line.trim().strip_prefix("1 ")?.split_once(" - functions changed"));
        return Ok(changing.map(|(pass, _)| pass.to_owned()));
    }
    let (good, bad) = (history(&search.good, function)?, history(&search.bad, function)?);
    let same = good.iter().zip(&bad).take_while(|(good, bad)| good.1 == bad.1).count();
    // If the good one ran a pass here that the bad one never runs, that is the difference.
    let skipped =
        good.get(same).filter(|(name, _)| bad[same..].iter().all(|(other, _)| other != name));
    let added =
        bad.get(same).filter(|(name, _)| good[same..].iter().all(|(other, _)| other != name));
    Ok(added.or(skipped).or(bad.get(same)).map(|(name, _)| name.clone()))
}
