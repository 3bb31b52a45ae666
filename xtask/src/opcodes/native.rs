//! Has llc compile the tiny functions, and runs them on a machine.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mirlathe_driver::process::Job;
use mirlathe_driver::tools;

use super::inputs::{BUFFER_WORDS, Patches};
use super::recipe::Recipe;
use crate::supply::{Machine, cache};

/// What the machine did on one input.
pub(super) struct Answer {
    pub(super) signal: u64,
    pub(super) changes: Patches,
}

pub(super) struct Native {
    program: PathBuf,
    /// Whether each function is in the program. llc or the assembler has refused the others, whose
    /// immediates do not fit.
    pub(super) is_built: Vec<bool>,
    _dir: tempfile::TempDir,
}

fn tool(recipe: &Recipe, name: &str, triple_flag: &str) -> Result<Job> {
    let flags = [
        format!("{triple_flag}={}", recipe.machine.triple()),
        format!("-mattr={}", recipe.features),
    ];
    Ok(Job::new(tools::llvm(name)?).args(flags))
}

/// The assembly of `functions`. If llc fails, each half is tried by itself.
fn compile(
    recipe: &Recipe,
    functions: &[(usize, &str)],
    start: &str,
    refused: &mut BTreeSet<usize>,
) -> Result<String> {
    if functions.is_empty() {
        return Ok(String::new());
    }
    let llc = tool(recipe, "llc", "-mtriple")?
        .args(["-O0", "-x=mir", "-global-isel=false", start])
        .args(recipe.llc_flags);
    let llc = llc.time_limit(Duration::from_secs(30));
    let outcome = llc
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .stdin(String::from_iter(functions.iter().map(|it| it.1)))
        .run()?;
    match functions {
        // The labels of each run of llc are numbered from zero.
        [(first, _), ..] if outcome.success() => {
            Ok(outcome.stdout_text().replace(".L", &format!(".L{first}_")))
        }
        [(only, text)] => {
            println!("llc fails on:\n{text}");
            refused.insert(*only);
            Ok(String::new())
        }
        _ => {
            let (low, high) = functions.split_at(functions.len() / 2);
            Ok(compile(recipe, low, start, refused)? + &compile(recipe, high, start, refused)?)
        }
    }
}

/// Assembles what can be. A line with an error is dropped, and its function refused.
fn assemble(
    recipe: &Recipe,
    text: &str,
    object: &Path,
    refused: &mut BTreeSet<usize>,
) -> Result<()> {
    let mut lines = Vec::from_iter(text.lines());
    loop {
        let job = tool(recipe, "llvm-mc", "-triple")?.args(["-filetype=obj", "-o"]).arg(object);
        let job = job.args(recipe.boxes_floats.then_some("-target-abi=lp64d"));
        let outcome = job.stdin(lines.join("\n") + "\n").run()?;
        if outcome.success() {
            return Ok(());
        }
        let (messages, mut has_dropped) = (outcome.stderr_text(), false);
        for error in messages.lines().filter(|line| line.contains(": error: ")) {
            let line: usize = error
                .split(':')
                .nth(1)
                .and_then(|it| it.parse().ok())
                .with_context(|| error.to_owned())?;
            let label = lines[..line]
                .iter()
                .rev()
                .find_map(|it| it.split_once(':')?.0.strip_prefix("sample")?.parse::<usize>().ok());
            refused.insert(label.with_context(|| error.to_owned())?);
            // Half a packet is another error, so all of the function's code goes.
            if recipe.machine == Machine::Hexagon {
                let start = lines[..line].iter().rposition(|it| it.starts_with("sample"));
                let own = lines[start.unwrap_or(0)..]
                    .iter_mut()
                    .take_while(|it| !it.contains("func_end"));
                for code in own.filter(|it| it.starts_with('\t') && !it.starts_with("\t.")) {
                    (*code, has_dropped) = ("", true);
                }
                continue;
            }
            has_dropped |= !std::mem::replace(&mut lines[line - 1], "nop").eq("nop");
            // A prefix makes the next line an error.
            if error.contains("following") {
                lines[line - 2] = "nop";
                has_dropped = true;
            }
        }
        ensure!(has_dropped, "llvm-mc fails: {}", outcome.stderr_excerpt());
    }
}

impl Native {
    /// Function N must be called `sampleN`. Each comes with whether it has virtual registers.
    pub(super) fn build(recipe: &Recipe, functions: &[(String, bool)]) -> Result<Native> {
        let (dir, mut refused, mut text) =
            (tempfile::tempdir()?, BTreeSet::new(), recipe.trampoline());
        for (is_early, start) in
            [(true, "-start-before=finalize-isel"), (false, "-start-before=postrapseudos")]
        {
            let own = functions.iter().enumerate().filter(|(_, it)| it.1 == is_early);
            text += &compile(
                recipe,
                &Vec::from_iter(own.map(|(nth, it)| (nth, &*it.0))),
                start,
                &mut refused,
            )?;
        }
        text += ".data\n.p2align 3\n.globl functions\nfunctions:\n";
        text.extend((0..functions.len()).map(|nth| match recipe.machine {
            _ if refused.contains(&nth) => ".quad 0\n".into(),
            Machine::Hexagon => format!(".long sample{nth}, 0\n"),
            _ => format!(".quad sample{nth}\n"),
        }));
        let (object, program) = (dir.path().join("samples.o"), dir.path().join("samples"));
        assemble(recipe, &text, &object, &mut refused)?;
        let source =
            cache::text("src/opcode-harness.c", include_str!("../../programs/opcode-harness.c"))?;
        let library =
            cache::text("src/hexagon-harness.h", include_str!("../../programs/hexagon-harness.h"))?;
        let library =
            (recipe.machine == Machine::Hexagon).then(|| format!("-include{}", library.display()));
        let sizes =
            [format!("-DSTATE_WORDS={}", recipe.words), format!("-DBUFFER_WORDS={BUFFER_WORDS}")];
        let harness = cache::output_of(
            &format!("obj/{}/opcode-harness.o", recipe.machine),
            recipe.machine.clang()?.args(sizes).args(library).arg("-c").arg(source),
        )?;
        recipe.machine.link(&[harness, object], &[], &program)?;
        Ok(Native {
            program,
            is_built: (0..functions.len()).map(|nth| !refused.contains(&nth)).collect(),
            _dir: dir,
        })
    }

    /// Runs each function on its patches to `first`, the words of the registers and of the buffer.
    pub(super) fn run(
        &self,
        recipe: &Recipe,
        address: u64,
        first: &[u64],
        trials: &[(usize, &Patches)],
    ) -> Result<Vec<Answer>> {
        let mut words = [&[address], first].concat();
        for (function, patches) in trials {
            words.extend([*function as u64, patches.len() as u64]);
            words.extend(patches.iter().flat_map(|&(index, value)| [index as u64, value]));
        }
        let job = recipe
            .machine
            .run_with_vectors(&self.program, recipe.vector_bits)?
            .time_limit(Duration::from_secs(600));
        let outcome =
            job.stdin(Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()))).check()?;
        let mut words = outcome.stdout.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
        let mut answer = |_| {
            let (signal, count) = (words.next()?, words.next()?);
            Some(Answer {
                signal,
                changes: (0..count)
                    .map(|_| Some((words.next()? as usize, words.next()?)))
                    .collect::<Option<_>>()?,
            })
        };
        trials
            .iter()
            .map(&mut answer)
            .collect::<Option<_>>()
            .context("the harness's answers are cut short")
    }
}
