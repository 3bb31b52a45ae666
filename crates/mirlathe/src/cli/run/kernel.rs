//! `mirlathe run` on a target with waves.

use anyhow::Result;
use mirlathe_interpreter::{Stop, WorkGroup};

use super::outcome::{End, Outcome};
use super::{Args, Buffer};

/// Runs one work-group, and gives the contents of each file to save.
pub(super) fn run(
    args: &Args,
    group: &mut WorkGroup,
    entry: usize,
) -> Result<(Outcome, Vec<Vec<u8>>)> {
    let (values, buffers) = args.load(|bytes, name| group.add_buffer(bytes, name))?;
    let (arguments, in_registers) = values.split_at(args.arguments.len());
    group.pass(
        args.threads.unwrap_or(1),
        (!arguments.is_empty() || in_registers.is_empty()).then_some(arguments),
    )?;
    for ((name, _), value) in args.registers.iter().zip(in_registers) {
        group.pass_in_register(name, value)?;
    }
    let mut finish = || -> Result<_, Box<Stop>> {
        let end = End::Returned(group.run()?);
        let save = |it: &Buffer| {
            Ok(group.output(it.address, it.bytes, &format!("buffer {}", it.key))?.to_vec())
        };
        Ok((end, args.saved(&buffers).map(save).collect::<Result<_, Box<Stop>>>()?))
    };
    let (end, saved) = finish().unwrap_or_else(|stop| (End::Stopped(*stop), Vec::new()));
    let counts = args.counts.then(|| group.counts());
    Ok((Outcome { entry: Some(entry), end, steps: group.steps(), counts }, saved))
}
