//! Builds the C++ program in `extractor/` against an LLVM, and has it write target tables.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use mirlathe_targets::Variant;
use tempfile::TempDir;

use crate::process::{self, Job};
use crate::tools::{self, Missing};

macro_rules! sources {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../extractor/", $name)))),*] };
}

const SOURCES: [(&str, &str); 6] =
    sources!("main.cpp", "machine.h", "probe.h", "registers.h", "variants.h", "writer.h");

/// Why no table could be made.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A tool or LLVM's headers are not installed.
    #[error(transparent)]
    Missing(#[from] Missing),
    /// `llvm-config`, the compiler or the extractor failed.
    #[error(transparent)]
    Process(#[from] process::Error),
    /// The temporary folder could not be used.
    #[error("cannot use a temporary folder: {0}")]
    Io(#[from] io::Error),
}

/// The extractor, built in a temporary folder that goes with it.
#[derive(Debug)]
pub struct Extractor {
    folder: TempDir,
}

/// `CXX`, else the first C++ compiler that is installed.
fn compiler() -> Result<PathBuf, Missing> {
    match env::var_os("CXX").filter(|name| !name.is_empty()) {
        Some(name) => Ok(name.into()),
        None => tools::llvm("clang++").or_else(|_| tools::program("c++", "g++")),
    }
}

impl Extractor {
    /// Builds it against the LLVM of `llvm_config`, with `flags` for the compiler.
    pub fn build(llvm_config: &Path, flags: &[&str]) -> Result<Extractor, Error> {
        let ask = |questions: &[&str]| -> Result<String, Error> {
            Ok(Job::new(llvm_config).args(questions).check()?.stdout_text().trim().to_owned())
        };
        let version = ask(&["--version"])?;
        let package = format!("llvm-{}-dev", version.split('.').next().unwrap_or(""));
        let headers = ask(&["--includedir"])?;
        tools::file(Path::new(&headers).join("llvm/CodeGen/TargetInstrInfo.h"), &package)?;
        let folder = tempfile::Builder::new().prefix("mirlathe-extractor-").tempdir()?;
        for (name, text) in SOURCES {
            fs::write(folder.path().join(name), text)?;
        }
        Job::new(compiler()?)
            .args(["-isystem", &headers])
            .args(ask(&["--cxxflags"])?.split_whitespace())
            .args(["-std=c++17", "-O1", "-DNDEBUG"])
            .args(flags)
            .arg(folder.path().join("main.cpp"))
            .arg("-o")
            .arg(folder.path().join("extractor"))
            .args(ask(&["--ldflags", "--libs", "--system-libs"])?.split_whitespace())
            .arg(format!("-Wl,-rpath,{}", ask(&["--libdir"])?))
            .check()?;
        Ok(Extractor { folder })
    }

    /// The bytes of a table with these variants, which must be of one target.
    pub fn table(&self, variants: &[Variant]) -> Result<Vec<u8>, Error> {
        let out = self.folder.path().join("table");
        let words = variants.iter().flat_map(|variant| {
            let Variant { label, triple, cpu, features, probed } = *variant;
            [label, triple, cpu, features, if probed { "probed" } else { "plain" }]
        });
        Job::new(self.folder.path().join("extractor")).arg(&out).args(words).check()?;
        Ok(fs::read(out)?)
    }
}
