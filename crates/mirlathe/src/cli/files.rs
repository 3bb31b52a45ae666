//! Input and output, where `-` is a standard stream.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use mirlathe_ir::Module;
use mirlathe_ir::limits::{self, MAX_FILE_BYTES};

/// What messages call the input `path`.
pub(super) fn name(path: &Path) -> String {
    if path == "-" { "<stdin>".to_owned() } else { path.display().to_string() }
}

/// The contents of `path`. A file past the size limit is refused unread.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let (input, size): (Box<dyn Read>, u64) = if path == "-" {
            (Box::new(io::stdin().lock()), 0)
        } else {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            (Box::new(file), size)
        };
        ensure!(size <= MAX_FILE_BYTES, limits::too_large());
        let mut bytes = Vec::with_capacity(size as usize);
        input.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, limits::too_large());
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", name(path)))
}

/// Writes what `fill` does to `path`, whole or not at all.
pub(super) fn write(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    if path != "-" {
        let written = mirlathe_driver::output::write_with(path, fill);
        return written.with_context(|| format!("cannot write {}", path.display()));
    }
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match fill(&mut out).and_then(|()| out.flush()) {
        // The reader has all that it wants, as `head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Writes `text` to standard output. Unlike `print!`, this does not panic on a closed pipe.
pub(super) fn print(text: &str) -> Result<()> {
    write(Path::new("-"), |out| out.write_all(text.as_bytes()))
}

/// Prints `text`, with its colours only if the output is a terminal and `NO_COLOR` is not set.
pub(super) fn print_coloured(text: &str) -> Result<()> {
    match anstream::AutoStream::choice(&io::stdout()) {
        anstream::ColorChoice::Never => print(&anstream::adapter::strip_str(text).to_string()),
        _ => print(text),
    }
}

/// Keeps only the functions called `names`, if there are any. Each must be in some module.
pub(super) fn keep_functions(modules: &mut [Module], names: &[String]) -> Result<()> {
    for name in names {
        let exists = modules.iter().any(|module| module.function(name).is_some());
        ensure!(exists, "there is no function `{name}`");
    }
    for module in modules.iter_mut().filter(|_| !names.is_empty()) {
        module.functions.retain(|function| names.iter().any(|name| name == function.name()));
    }
    Ok(())
}
