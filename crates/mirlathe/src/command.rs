//! The command line, for programs that add passes to it.

use std::ffi::OsString;
use std::process::ExitCode;

use mirlathe_passes::{Pass, PassInfo};

use crate::cli::{self, Registry};

/// The `mirlathe` command, with passes of your own.
///
/// Such a program stands in for `mirlathe`: `opt -p` and `cc --passes` take your passes by name. In
/// `cc`, one that needs [`Form::Ssa`](crate::pass::Form::Ssa) or any form runs among LLVM's
/// optimizations on SSA form, and any other after register allocation.
///
/// ```no_run
/// use mirlathe::ir::Function;
/// use mirlathe::pass::{Change, Context, Form, Pass, PassInfo, Purpose};
///
/// const INFO: PassInfo = PassInfo::new("count", Purpose::Optimization, Form::Allocated);
///
/// struct Count;
///
/// impl Pass for Count {
///     fn run(&self, function: &mut Function, context: &mut Context) -> Change {
///         context.count("instructions", function.layout().all_insts().count());
///         Change::None
///     }
/// }
///
/// fn main() -> std::process::ExitCode {
///     mirlathe::Command::new().pass(&INFO, Count).run()
/// }
/// ```
#[derive(Default)]
#[must_use]
pub struct Command {
    passes: Registry,
}

impl Command {
    /// The command with only our passes.
    pub fn new() -> Command {
        Command::default()
    }

    /// Adds a pass. It takes the place of any other of that name.
    pub fn pass(mut self, info: &'static PassInfo, pass: impl Pass + 'static) -> Command {
        self.passes.add(info, pass);
        self
    }

    /// Does what the process's arguments say. Call it last: `cc` may let clang take the process over.
    pub fn run(self) -> ExitCode {
        self.run_with(std::env::args_os())
    }

    /// The same with these arguments, of which the first is the program's name.
    pub fn run_with(self, args: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
        cli::run(args.into_iter().map(Into::into).collect(), &self.passes).into()
    }
}
