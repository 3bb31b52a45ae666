//! Builds the C++ program in `extractor/` against an LLVM, and has it write target tables.

use std::path::Path;
use std::{env, fs};

use mirlathe_targets::{Table, Variant};
use tempfile::TempDir;

use crate::cache;
pub use crate::installation::Error;
use crate::installation::{Installation, Sources};
use crate::process::Job;

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../extractor/", $name)))),*] };
}

const SOURCES: &Sources =
    sources!("main.cpp", "machine.h", "probe.h", "registers.h", "variants.h", "writer.h");

/// The extractor, built in a temporary folder that goes with it.
#[derive(Debug)]
pub struct Extractor {
    folder: TempDir,
}

impl Extractor {
    /// Builds it against the LLVM of `llvm_config`, with `flags` for the compiler, which `CXX` may
    /// name.
    pub fn build(llvm_config: &Path, flags: &[&str]) -> Result<Extractor, Error> {
        let llvm = Installation { config: llvm_config.to_owned() };
        let named = env::var_os("CXX").filter(|name| !name.is_empty());
        let compiler = named.map_or_else(|| llvm.compiler(), |name| Ok(name.into()))?;
        let folder = tempfile::Builder::new().prefix("mirlathe-extractor-").tempdir()?;
        link(&llvm, &compiler, flags, &folder.path().join("extractor"))?;
        Ok(Extractor { folder })
    }

    /// The bytes of a table with these variants, which must be of one target.
    pub fn table(&self, variants: &[Variant]) -> Result<Vec<u8>, Error> {
        let [program, out] = ["extractor", "table"].map(|name| self.folder.path().join(name));
        Job::new(program).arg(&out).args(arguments(variants)).check()?;
        Ok(fs::read(out)?)
    }
}

fn link(llvm: &Installation, compiler: &Path, flags: &[&str], output: &Path) -> Result<(), Error> {
    llvm.headers()?;
    let libraries = llvm.ask(&["--ldflags", "--libs", "--system-libs"])?;
    let path = format!("-Wl,-rpath,{}", llvm.ask(&["--libdir"])?);
    let flags = flags.iter().copied().chain(libraries.split_whitespace()).chain([&*path]);
    llvm.compile(compiler, SOURCES, &Vec::from_iter(flags), output)
}

fn arguments<'a>(variants: &[Variant<'a>]) -> Vec<&'a str> {
    let words = variants.iter().flat_map(|variant| {
        let Variant { label, triple, cpu, features, probed } = *variant;
        [label, triple, cpu, features, if probed { "probed" } else { "plain" }]
    });
    words.collect()
}

/// A table, and the file that it is in.
#[derive(Clone, Debug)]
pub struct TableFile {
    /// The file.
    pub path: std::path::PathBuf,
    /// The table.
    pub table: Table,
}

/// The table of `llvm` with these variants, from the cache. `on_import` is called if it has to be
/// made. An error says why it cannot be.
pub(crate) fn cached_table(
    llvm: &Installation,
    variants: &[Variant],
    on_import: impl FnOnce(),
) -> Result<TableFile, String> {
    fn text(error: impl ToString) -> String {
        error.to_string()
    }
    let (key, arguments) = ((SOURCES, llvm.identity()), arguments(variants));
    // The cache is not to remember that a package is missing.
    llvm.headers().map_err(text)?;
    let compiler = llvm.compiler().map_err(text)?;
    let path = cache::file("target.table", (&key, &arguments), |out| {
        on_import();
        let build = |out: &Path| link(llvm, &compiler, &[], out).map_err(text);
        let program = cache::file("extractor", &key, build).map_err(text)?;
        Job::new(program).arg(out).args(&arguments).check().map(drop).map_err(text)
    });
    let path = path.map_err(text)?;
    let table = Table::from_bytes(fs::read(&path).map_err(text)?).map_err(text)?;
    Ok(TableFile { path, table })
}
