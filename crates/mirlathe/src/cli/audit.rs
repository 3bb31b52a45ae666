//! `mirlathe audit`

use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use mirlathe_check::{Checker, Side, Verdict};
use mirlathe_driver::audit::bisect::{self, Search};
use mirlathe_driver::audit::{self, Compile, Error, Finding, Observer, PassRun, Step};
use mirlathe_driver::claims::{Claims, Clash};
use mirlathe_driver::process::shell_quote;
use mirlathe_driver::{output, tools};
use mirlathe_ir::Module;
use mirlathe_targets::{Target, TargetSpec};
use mirlathe_view::{History, Note};
use serde_json::{Value, json};

use super::target_flags::TargetFlags;
use super::{Status, check, files, report, show};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The IR to compile
    #[arg(value_name = "IN.ll")]
    input: PathBuf,
    /// Flags for llc
    #[arg(last = true, value_name = "LLC_FLAGS")]
    flags: Vec<OsString>,
    /// The llc to audit, instead of the installed one
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,
    /// Where to save the MIR around the first pass that differs
    #[arg(long, value_name = "DIR", default_value = ".")]
    save_dir: PathBuf,
    /// Print the table as JSON
    #[arg(long)]
    json: bool,
    /// Also write a page with a column for each pass
    #[arg(long, value_name = "OUT.html", conflicts_with = "test")]
    html: Option<PathBuf>,
    /// Also say why each undecided function is so
    #[arg(long)]
    verbose: bool,
    /// The seconds that one compile or one test may take
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u64,
    /// Bisect by running: a command that gets an object file, and succeeds if the program is good
    #[arg(long, value_name = "CMD", requires_all = ["good", "bad"], help_heading = "Bisection")]
    test: Option<OsString>,
    /// An argument for the test, before the object file
    #[arg(
        long,
        value_name = "ARG",
        allow_hyphen_values = true,
        requires = "test",
        help_heading = "Bisection"
    )]
    test_arg: Vec<OsString>,
    /// How to compile the good program: `-O1`, `llc-21 -O2` or `mirlathe cc --passes=none -O2`
    #[arg(
        long,
        value_name = "COMMAND",
        allow_hyphen_values = true,
        requires = "test",
        help_heading = "Bisection"
    )]
    good: Option<String>,
    /// How to compile the bad program
    #[arg(
        long,
        value_name = "COMMAND",
        allow_hyphen_values = true,
        requires = "test",
        help_heading = "Bisection"
    )]
    bad: Option<String>,
    #[command(flatten)]
    target: TargetFlags,
}

impl Args {
    pub(super) fn claim(&self, claims: &mut Claims) -> Result<(), Clash> {
        claims.input(&self.input);
        self.target.claim(claims);
        claims.command(
            self.llc.iter().map(|llc| llc.as_os_str()).chain(self.flags.iter().map(|flag| &**flag)),
        );
        claims.prints();
        self.html.iter().try_for_each(|path| claims.output("--html", path))
    }

    fn compile(&self) -> Result<Compile> {
        let program = self.llc.clone().map_or_else(|| tools::llvm("llc"), Ok)?;
        let flags = self
            .target
            .spec()
            .flags()
            .into_iter()
            .map(OsString::from)
            .chain(self.flags.clone())
            .collect();
        Ok(Compile {
            program,
            flags,
            input: self.input.clone(),
            time_limit: Duration::from_secs(self.timeout),
        })
    }

    /// A whole command, or just more flags for the usual llc.
    fn configuration(&self, text: &str) -> Result<Compile> {
        let words =
            shlex::split(text).with_context(|| format!("a quote is not closed in `{text}`"))?;
        let (mut compile, mut words) = (self.compile()?, words.into_iter().peekable());
        if let Some(program) = words.next_if(|word| !word.starts_with('-')) {
            compile.program =
                if program == "mirlathe" { std::env::current_exe()? } else { program.into() };
        }
        compile.flags.splice(0..0, words.map(OsString::from));
        Ok(compile)
    }
}

struct Auditor<'a> {
    args: &'a Args,
    compile: &'a Compile,
    /// The MIR before the last allocator, since its rewriter cannot run without it.
    allocation: Option<(String, String)>,
    /// The first step that differs.
    first: Option<Value>,
    functions: Vec<(Vec<PassRun>, Vec<Value>)>,
    history: History,
    claims: Claims,
}

pub(super) fn run(args: &Args, claims: Claims) -> Result<Status> {
    ensure!(args.input != *"-", "llc is run many times, so the IR must be a file");
    match args.input.extension().and_then(|end| end.to_str()) {
        Some("mir") => bail!("audit takes IR; to compare two MIR files, use `mirlathe check`"),
        Some("c" | "cc" | "cpp" | "cl") => {
            bail!("audit takes IR; make it with `clang -S -emit-llvm`")
        }
        _ => {}
    }
    std::fs::File::open(&args.input)
        .with_context(|| format!("cannot read {}", args.input.display()))?;
    if let (Some(test), Some(good), Some(bad)) = (&args.test, &args.good, &args.bad) {
        let test = std::iter::once(test).chain(&args.test_arg).cloned().collect();
        let (good, bad) = (args.configuration(good)?, args.configuration(bad)?);
        return run_search(
            args,
            &Search { good, bad, test, time_limit: Duration::from_secs(args.timeout) },
        );
    }
    let compile = args.compile()?;
    let mut auditor = Auditor {
        args,
        compile: &compile,
        allocation: None,
        first: None,
        functions: Vec::new(),
        history: History::default(),
        claims,
    };
    let findings = audit::run(&compile, &Checker::default(), &mut auditor)?;
    if let Some(path) = &args.html {
        show::write_history(path, &files::name(&args.input), &auditor.history)?;
    }
    files::print(&if args.json {
        format!("{:#}\n", auditor.json(&findings))
    } else {
        auditor.table(&findings)?
    })?;
    let status = |finding: &Finding| match finding.word() {
        "differs" => Status::Finding,
        "undecided" => Status::Undecided,
        _ => Status::Success,
    };
    Ok(findings.iter().map(|(_, finding)| status(finding)).max().unwrap_or(Status::Success))
}

fn run_search(args: &Args, search: &Search) -> Result<Status> {
    let found =
        bisect::run(search, &mut |left| report::line(&format!("{left} functions are left")))?;
    let company = if found.is_alone { "" } else { " (together with others before it)" };
    files::print(&match args.json {
        true => format!(
            "{:#}\n",
            json!({ "version": 1, "function": found.function, "alone": found.is_alone, "pass": found.pass })
        ),
        false => format!(
            "function: {}{company}\nfirst pass at which it parts: {}\n",
            found.function,
            found.pass.as_deref().unwrap_or("unknown")
        ),
    })?;
    Ok(Status::Finding)
}

impl Observer for Auditor<'_> {
    fn target(&mut self, module: &Module) -> Result<Target, Error> {
        let spec =
            TargetSpec::from_words(self.compile.flags.iter().filter_map(|flag| flag.to_str()));
        self.args
            .target
            .with_table(Target::resolve(&spec, module))
            .map_err(|error| Error::Unfit(format!("{error:#}")))
    }

    fn progress(&mut self, done: usize, total: usize, pass: &str) {
        report::line(&format!("[{}/{total}] {pass}", done + 1));
    }

    fn step(&mut self, step: &Step) -> Result<(), Error> {
        let names: Vec<&str> = step.passes.iter().map(|pass| &*pass.name).collect();
        if let Some(allocator) =
            names.iter().find(|name| matches!(**name, "greedy" | "regallocbasic"))
        {
            self.allocation = Some(((*allocator).to_owned(), step.modules[0].print()));
        }
        if self.args.html.is_some() {
            self.record(step, &names.join(", "));
        }
        let differs =
            |verdict: &Verdict| step.is_within_reach && matches!(verdict, Verdict::Differs(_));
        let mut entries = Vec::new();
        for outcome in &step.verdicts {
            let is_shown = !self.args.json
                && (self.args.verbose || differs(&outcome.verdict) && self.first.is_none());
            if let Some(message) =
                check::message(outcome.functions, &outcome.verdict).filter(|_| is_shown)
            {
                let reach = if step.is_within_reach {
                    ""
                } else {
                    ", which is beyond the checker's reach and is not blamed"
                };
                message.note(format!("in {}{reach}", names.join(", "))).emit();
            }
            let mut entry = check::outcome_json(outcome);
            if matches!(outcome.verdict, Verdict::Differs(_)) && !step.is_within_reach {
                entry = json!({ "name": outcome.name(), "verdict": "undecided", "reason": "the pass is beyond the checker's reach" });
            }
            entries.push(entry);
        }
        self.functions.push((step.passes.to_vec(), entries));
        if self.first.is_none() && step.verdicts.iter().any(|outcome| differs(&outcome.verdict)) {
            self.first = Some(self.save(step, names.last().copied().unwrap_or("pass"))?);
        }
        Ok(())
    }
}

impl Auditor<'_> {
    fn record(&mut self, step: &Step, title: &str) {
        for outcome in &step.verdicts {
            let [Some(before), Some(after)] = outcome.functions else { continue };
            if !self.history.has(before.name()) {
                self.history.record(&format!("before {title}"), before, Vec::new());
            }
            let notes = match outcome.verdict {
                Verdict::Differs(_) if !step.is_within_reach => {
                    vec![Note::new(None, "undecided: the pass is beyond the checker's reach")]
                }
                _ => Note::of_verdict(&outcome.verdict, Side::After),
            };
            self.history.record(title, after, notes);
        }
    }

    fn save(&self, step: &Step, pass: &str) -> Result<Value, Error> {
        let stem = self.args.input.file_stem().unwrap_or_default().to_string_lossy();
        let write = |part: &str, text: &str| {
            let path = self.args.save_dir.join(format!("{stem}.{pass}.{part}.mir"));
            self.claims
                .clone()
                .output("the saved MIR", &path)
                .map_err(|clash| Error::Unfit(clash.to_string()))?;
            output::write(&path, text)
                .map(|()| path.clone())
                .map_err(|error| Error::Unfit(format!("cannot write {}: {error}", path.display())))
        };
        std::fs::create_dir_all(&self.args.save_dir)?;
        let (before, after) =
            (write("before", &step.modules[0].print())?, write("after", &step.modules[1].print())?);
        let (input, passes) = match self.allocation.as_ref().filter(|_| pass == "virtregrewriter") {
            Some((allocator, text)) => (write("unallocated", text)?, format!("{allocator},{pass}")),
            None => (before.clone(), pass.to_owned()),
        };
        let llc = std::iter::once(self.compile.program.as_os_str())
            .chain(self.compile.flags.iter().map(OsString::as_os_str));
        let llc: Vec<String> = llc.map(shell_quote).collect();
        let reduce = format!(
            "mirlathe reduce {} --miscompiles -- {} -run-pass={passes} {{}} -o -",
            shell_quote(&input),
            llc.join(" ")
        );
        Ok(
            json!({ "pass": pass, "before": before.to_string_lossy(), "after": after.to_string_lossy(), "reduce": reduce }),
        )
    }

    fn table(&self, findings: &[(PassRun, Finding)]) -> Result<String> {
        let width = findings.iter().map(|(pass, _)| pass.to_string().len()).max().unwrap_or(0);
        let mut text = String::new();
        for (pass, finding) in findings {
            let detail = match *finding {
                Finding::Unchanged => "no change".to_owned(),
                Finding::NoStop(reason) => reason.to_owned(),
                Finding::Checked(counts) => {
                    let parts = counts
                        .iter()
                        .zip(["equivalent", "undecided", "different"])
                        .filter(|(count, _)| **count > 0);
                    parts
                        .map(|(count, word)| format!("{count} {word}"))
                        .collect::<Vec<_>>()
                        .join(", ")
                }
            };
            writeln!(text, "{pass:width$}  {:10}  {detail}", finding.word())?;
        }
        if let Some(first) = &self.first {
            let field = |key: &str| first[key].as_str().unwrap_or("");
            writeln!(
                text,
                "\nThe first pass that differs is {}. The MIR around it is in\n  {}\n  {}",
                field("pass"),
                field("before"),
                field("after")
            )?;
            writeln!(text, "To shrink the case:\n  {}", field("reduce"))?;
        }
        Ok(text)
    }

    fn json(&self, findings: &[(PassRun, Finding)]) -> Value {
        let passes = findings.iter().map(|(pass, finding)| {
            let functions = self.functions.iter().find(|(passes, _)| passes.contains(pass)).map(|(_, entries)| entries.clone());
            let reason = if let Finding::NoStop(reason) = finding { Some(reason) } else { None };
            let changed = !matches!(finding, Finding::Unchanged);
            json!({ "pass": pass.to_string(), "verdict": finding.word(), "changed": changed, "reason": reason, "functions": functions.unwrap_or_default() })
        });
        json!({ "version": 1, "input": self.args.input.to_string_lossy(), "passes": passes.collect::<Vec<_>>(), "first_difference": self.first })
    }
}
