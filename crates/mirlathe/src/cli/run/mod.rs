//! `mirlathe run`

mod console;
mod coverage;
mod isolated;
mod kernel;
mod outcome;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use mirlathe_driver::claims::{Claims, Clash};
use mirlathe_interpreter::{
    Argument, Ending, Interpreter, Limits, Observe, Program, Stop, WorkGroup,
};

use self::console::Console;
use self::outcome::{End, Outcome};
use super::input::DumpFlags;
use super::target_flags::TargetFlags;
use super::{Status, files};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The MIR file, or `-` for standard input
    #[arg(value_name = "IN.mir")]
    input: PathBuf,
    /// The function to call [default: main, or the file's only one]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// The next argument: an integer, a float, or @FILE for a pointer to a copy of the file
    #[arg(long = "arg", value_name = "VALUE|@FILE", allow_hyphen_values = true)]
    arguments: Vec<String>,
    /// Set a physical register before the call, such as x0=5 or rdi=@FILE
    #[arg(long = "reg", value_name = "NAME=VALUE", value_parser = pair::<String>)]
    registers: Vec<(String, String)>,
    /// After the run, write the buffer of argument N, counted from 0, or of register N
    #[arg(long = "save", value_name = "N=FILE", value_parser = pair::<PathBuf>)]
    saves: Vec<(String, PathBuf)>,
    /// Start a kernel as one work-group of so many work-items [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    threads: Option<u32>,
    /// Run the function by itself, with nothing but what --given says, and print what it calls, stores and returns
    #[arg(long, conflicts_with_all = ["arguments", "registers", "saves", "threads", "counts", "coverage"])]
    isolated: bool,
    /// An input of an isolated run, such as x0=5, 0x10000/4=7 or call1:x0=1; all else is zero
    #[arg(long, value_name = "KEY=VALUE", requires = "isolated")]
    given: Vec<String>,
    /// Print each instruction that runs, with the values that it writes
    #[arg(long)]
    trace: bool,
    /// Count the instructions, spills and reloads that run in each block
    #[arg(long)]
    counts: bool,
    /// Run nothing, and list the opcodes in the file that have no semantics
    #[arg(long, conflicts_with_all = ["arguments", "registers", "saves", "threads", "trace", "counts"])]
    coverage: bool,
    /// Print the outcome, with the program's output, as JSON on standard output
    #[arg(long)]
    json: bool,
    /// The length of a scalable vector
    #[arg(long, value_name = "BITS", default_value_t = 128, value_parser = vector_bits)]
    vector_bits: u32,
    /// Stop after so many instructions
    #[arg(long, value_name = "N", default_value_t = Limits::default().steps)]
    max_steps: u64,
    /// Stop when variables, heap blocks and stack objects take so much
    #[arg(long, value_name = "MiB", default_value_t = Limits::default().memory >> 20,
          value_parser = clap::value_parser!(u64).range(1..=16 << 10))]
    max_memory: u64,
    /// Stop at so many nested calls
    #[arg(long, value_name = "N", default_value_t = Limits::default().depth as u32,
          value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    max_depth: u32,
    #[command(flatten)]
    dump: DumpFlags,
    #[command(flatten)]
    target: TargetFlags,
}

fn pair<T: From<String>>(text: &str) -> Result<(String, T)> {
    let (name, value) = text.split_once('=').context("it has no `=`")?;
    Ok((name.trim_start_matches('$').to_owned(), value.to_owned().into()))
}

fn vector_bits(text: &str) -> Result<u32> {
    let bits: u32 = text.parse()?;
    ensure!(
        bits.is_power_of_two() && (128..=2048).contains(&bits),
        "it is no power of two from 128 to 2048"
    );
    Ok(bits)
}

/// A file that the program has a pointer to.
struct Buffer {
    /// The number of its argument, or the name of its register.
    key: String,
    address: u64,
    bytes: u64,
}

impl Args {
    /// Each value with the key that `--save` knows it by.
    fn values(&self) -> impl Iterator<Item = (String, &str)> {
        let arguments =
            self.arguments.iter().enumerate().map(|(nth, value)| (nth.to_string(), &**value));
        arguments.chain(self.registers.iter().map(|(name, value)| (name.clone(), &**value)))
    }

    pub(super) fn claim(&self, claims: &mut Claims) -> Result<(), Clash> {
        claims.input(&self.input);
        self.values()
            .filter_map(|(_, value)| value.strip_prefix('@'))
            .for_each(|file| claims.input(file));
        self.target.claim(claims);
        if self.json {
            claims.prints();
        }
        self.saves.iter().try_for_each(|(_, file)| claims.output("--save", file))
    }

    /// The values, with each file in a buffer that `add` makes.
    fn load(
        &self,
        mut add: impl FnMut(&[u8], String) -> Result<u64, Box<Stop>>,
    ) -> Result<(Vec<Argument>, Vec<Buffer>)> {
        let (mut buffers, mut values) = (Vec::new(), Vec::new());
        for (key, value) in self.values() {
            values.push(match value.strip_prefix('@') {
                Some(file) => {
                    let bytes = files::read(Path::new(file))?;
                    let address = add(&bytes, format!("the buffer of {file}"))?;
                    buffers.push(Buffer { key, address, bytes: bytes.len() as u64 });
                    Argument::Pointer(address)
                }
                None => Argument::Number(value.to_owned()),
            });
        }
        if let Some((key, _)) =
            self.saves.iter().find(|(key, _)| buffers.iter().all(|it| it.key != *key))
        {
            bail!("--save {key}: no buffer is passed there; pass one as @FILE");
        }
        Ok((values, buffers))
    }

    /// The buffer for each `--save`.
    fn saved<'b>(&self, buffers: &'b [Buffer]) -> impl Iterator<Item = &'b Buffer> {
        self.saves.iter().filter_map(|(key, _)| buffers.iter().rfind(|it| it.key == *key))
    }

    fn entry(&self, program: &Program) -> Result<usize> {
        match &self.function {
            Some(name) => {
                program.function(name).with_context(|| format!("there is no function `{name}`"))
            }
            None => {
                (program.function("main").or((program.module.functions.len() == 1).then_some(0)))
                    .context("there is no function `main`; name another with --function")
            }
        }
    }
}

/// What `main` gets if the user gives nothing: one word, and an empty environment.
fn command_line(run: &mut Interpreter, parameters: usize) -> Result<Vec<Argument>> {
    let name = run.add_buffer(b"main\0", "the program's name".into())?;
    let words = run.add_pointers(&[name, 0], "`argv`".into())?;
    let environment = run.add_pointers(&[0], "the environment".into())?;
    let all =
        [Argument::Number("1".into()), Argument::Pointer(words), Argument::Pointer(environment)];
    Ok(all.into_iter().take(parameters).collect())
}

/// Sets the arguments and the registers.
fn prepare(
    args: &Args,
    program: &Program,
    run: &mut Interpreter,
    entry: usize,
) -> Result<Vec<Buffer>> {
    let (values, buffers) = args.load(|bytes, name| run.add_buffer(bytes, name))?;
    let (arguments, in_registers) = values.split_at(args.arguments.len());
    if values.is_empty() && program.function("main") == Some(entry) {
        let words = command_line(run, run.parameters(entry).map_or(0, <[_]>::len))?;
        run.pass(entry, &words)?;
    } else if !arguments.is_empty() || in_registers.is_empty() {
        run.pass(entry, arguments)?;
    }
    for ((name, _), value) in args.registers.iter().zip(in_registers) {
        run.pass_in_register(name, value)?;
    }
    Ok(buffers)
}

/// Runs to the end, and gives the contents of each file to save.
fn finish(
    args: &Args,
    run: &mut Interpreter,
    entry: usize,
    buffers: &[Buffer],
) -> Result<(End, Vec<Vec<u8>>), Box<Stop>> {
    let end = match run.run_program(entry)? {
        Ending::Returned(place) => End::Returned(run.results(entry, place)?),
        Ending::Exited(status) => End::Exited(status),
    };
    let saved = args
        .saved(buffers)
        .map(|it| Ok(run.output(it.address, it.bytes, &format!("buffer {}", it.key))?.to_vec()));
    Ok((end, saved.collect::<Result<_, Box<Stop>>>()?))
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let mut module = args.dump.loader(&args.target, &[]).module(&args.input)?;
    let target = args.target.resolve(&module)?;
    target.repair(&mut module);
    let mut console = Console::new(&module, args.json);
    let program = match Program::new(&module, &target, args.vector_bits) {
        Ok(program) => program,
        Err(stop) => return Outcome::unstarted(*stop).report(console),
    };
    if args.coverage {
        let only = args.function.as_ref().map(|_| args.entry(&program)).transpose()?;
        return match mirlathe_interpreter::coverage(&program, only) {
            Ok(found) => coverage::report(&module, &found, args.json),
            Err(stop) => Outcome::unstarted(*stop).report(console),
        };
    }
    let entry = args.entry(&program)?;
    if args.isolated {
        return isolated::run(args, &target, entry, console);
    }
    let limits = Limits {
        steps: args.max_steps,
        memory: args.max_memory << 20,
        depth: args.max_depth as usize,
    };
    let observe = match (args.trace, args.counts) {
        (true, _) => Observe::Trace,
        (_, true) => Observe::Counts,
        _ => Observe::Nothing,
    };
    let (outcome, saved) = if program.has_waves() {
        match WorkGroup::new(&program, entry, &mut console, limits, observe) {
            Ok(mut group) => kernel::run(args, &mut group, entry)?,
            Err(stop) => (Outcome::unstarted(*stop), Vec::new()),
        }
    } else {
        ensure!(
            args.threads.is_none(),
            "--threads is for kernels, and {} has none",
            target.triple()
        );
        let mut run = Interpreter::new(&program, &mut console, limits, observe)?;
        let buffers = prepare(args, &program, &mut run, entry)?;
        let (end, saved) = finish(args, &mut run, entry, &buffers)
            .unwrap_or_else(|stop| (End::Stopped(*stop), Vec::new()));
        let outcome = Outcome {
            entry: Some(entry),
            end,
            steps: run.steps(),
            counts: args.counts.then(|| run.counts()),
        };
        (outcome, saved)
    };
    let status = outcome.report(console)?;
    for ((_, file), bytes) in args.saves.iter().zip(saved) {
        files::write(file, |out| out.write_all(&bytes))?;
    }
    Ok(status)
}
