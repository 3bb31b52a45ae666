//! The command under audit.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::error::Error;
use crate::clang::{Command, Listing, llc_flags};
use crate::plugin::Host;
use crate::process::Job;
use crate::tools;

/// llc or a driver such as clang, with its flags and its input.
#[derive(Clone, Debug)]
pub struct Compile {
    /// The program.
    pub program: PathBuf,
    /// Whose flags it takes.
    pub host: Host,
    /// Its flags.
    pub flags: Vec<OsString>,
    /// The IR, or for clang any source.
    pub input: PathBuf,
    /// How long one compile may take.
    pub time_limit: Duration,
}

impl Compile {
    /// The command, without an output.
    pub fn job(&self) -> Job {
        Job::new(&self.program).args(&self.flags).arg(&self.input).time_limit(self.time_limit)
    }

    /// The same with more of LLVM's own flags.
    pub(super) fn with_llvm_flags(&self, flags: &[impl AsRef<str>]) -> Compile {
        let mut compile = self.clone();
        compile.flags.extend(self.spell(flags).into_iter().map(OsString::from));
        compile
    }

    /// LLVM's own flags as the program takes them.
    pub(super) fn spell(&self, flags: &[impl AsRef<str>]) -> Vec<String> {
        let lead = (self.host == Host::Clang).then_some("-mllvm");
        flags
            .iter()
            .flat_map(|flag| lead.into_iter().chain([flag.as_ref()]))
            .map(str::to_owned)
            .collect()
    }

    pub(super) fn assembly_flags(&self) -> [&'static str; 2] {
        match self.host {
            Host::Llc => ["-filetype=asm", "-asm-verbose"],
            Host::Clang => ["-S", "-fverbose-asm"],
        }
    }

    pub(super) fn object_flag(&self) -> &'static str {
        match self.host {
            Host::Llc => "-filetype=obj",
            Host::Clang => "-c",
        }
    }

    /// The input as the text of IR.
    pub(super) fn ir(&self) -> Result<String, Error> {
        let job = match self.host {
            Host::Clang => self.job().args(["-S", "-emit-llvm"]),
            Host::Llc => match String::from_utf8(fs::read(&self.input)?) {
                Ok(text) => return Ok(text),
                Err(_) => Job::new(tools::llvm("llvm-dis")?).arg(&self.input),
            },
        };
        Ok(job.args(["-o", "-"]).check()?.stdout_text().into_owned())
    }
}

/// The one process that generates the code.
pub(super) enum Generator {
    Llc(Compile),
    /// `clang -cc1`, with no outputs, and the driver that it comes from.
    Clang {
        command: Command,
        driver: PathBuf,
        time_limit: Duration,
    },
}

impl Generator {
    pub(super) fn of(compile: &Compile) -> Result<Generator, Error> {
        if compile.host == Host::Llc {
            return Ok(Generator::Llc(compile.clone()));
        }
        let listing = Listing::parse(&compile.job().args(["-###", "-c"]).check()?.stderr);
        let compilers: Vec<_> = listing.commands.iter().filter(|it| it.generates_code()).collect();
        let [compiler] = compilers[..] else {
            return Err(Error::Unfit(format!(
                "with these flags clang generates code {} times for {}, and an audit is of one; \
                 `mirlathe cc --audit` takes any number",
                compilers.len(),
                compile.input.display()
            )));
        };
        Ok(Generator::of_compiler(compiler, &compile.program, compile.time_limit))
    }

    pub(super) fn of_compiler(
        compiler: &Command,
        driver: &Path,
        time_limit: Duration,
    ) -> Generator {
        Generator::Clang {
            command: compiler.without_outputs(),
            driver: driver.to_owned(),
            time_limit,
        }
    }

    /// The program as the user knows it.
    pub(super) fn program(&self) -> (&Path, Host) {
        match self {
            Generator::Llc(compile) => (&compile.program, Host::Llc),
            Generator::Clang { driver, .. } => (driver, Host::Clang),
        }
    }

    /// The command with more flags, and its output thrown away.
    pub(super) fn job(&self, flags: impl IntoIterator<Item = OsString>) -> Job {
        let job = match self {
            Generator::Llc(compile) => compile.job(),
            Generator::Clang { command, time_limit, .. } => {
                Job::new(&command.program).args(&command.args).time_limit(*time_limit)
            }
        };
        job.args(flags).args(["-o", "/dev/null"])
    }

    /// Whether it can run again: its input is no stream.
    pub(super) fn can_repeat(&self) -> bool {
        match self {
            Generator::Llc(compile) => compile.input.is_file(),
            Generator::Clang { command, .. } => !command.reads_stdin() && command.input().is_file(),
        }
    }

    /// The llc that does the same to IR or MIR that holds `ir`, and is in `input`.
    pub(super) fn llc(&self, ir: &str, input: &Path) -> Result<Compile, Error> {
        let input = input.to_owned();
        Ok(match self {
            Generator::Llc(compile) => Compile { input, ..compile.clone() },
            Generator::Clang { command, time_limit, .. } => Compile {
                program: tools::llvm("llc")?,
                host: Host::Llc,
                flags: llc_flags::for_llc(command, ir),
                input,
                time_limit: *time_limit,
            },
        })
    }

    /// The same work as llc's, for which clang leaves its IR in `scratch`.
    pub(super) fn as_llc(&self, scratch: &Path) -> Result<Compile, Error> {
        let (command, time_limit) = match self {
            Generator::Llc(compile) => return Ok(compile.clone()),
            Generator::Clang { command, time_limit, .. } => (command, *time_limit),
        };
        let path = scratch.join("input.ll");
        let args = command.args.iter().filter(|&arg| arg != "-emit-obj" && arg != "-S");
        let job = Job::new(&command.program).args(args).time_limit(time_limit);
        job.args(["-emit-llvm", "-o"]).arg(&path).check()?;
        self.llc(&String::from_utf8_lossy(&fs::read(&path)?), &path)
    }
}
