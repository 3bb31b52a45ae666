//! An installed LLVM, and C++ of ours that is built against it.

use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};

use crate::cache;
use crate::process::{self, Job};
use crate::tools::{self, Missing};

/// The files of a C++ program, each with its name. The compiler is given `main.cpp`.
pub(crate) type Sources = [(&'static str, &'static str)];

/// Why a program of ours could not be built or run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A tool or LLVM's headers are not installed.
    #[error(transparent)]
    Missing(#[from] Missing),
    /// `llvm-config`, the compiler or the program failed.
    #[error(transparent)]
    Process(#[from] process::Error),
    /// The temporary folder could not be used.
    #[error("cannot use a temporary folder: {0}")]
    Io(#[from] std::io::Error),
}

/// An LLVM, known by its `llvm-config`.
#[derive(Clone, Debug)]
pub(crate) struct Installation {
    pub(crate) config: PathBuf,
}

impl Installation {
    /// The LLVM that `tool` is a part of. A release's number is not enough to tell, since two builds
    /// of one release need not agree on the layout of a class.
    pub(crate) fn of(tool: &Path) -> Result<Installation, Missing> {
        let is_usual =
            ["clang", "llc"].iter().any(|name| tools::llvm(name).is_ok_and(|it| it == tool));
        let config =
            if is_usual { tools::llvm("llvm-config") } else { tools::beside(tool, "llvm-config") };
        Ok(Installation { config: config? })
    }

    /// What changes when it is upgraded or built again. It takes no process to find.
    pub(crate) fn identity(&self) -> impl Hash + use<> {
        let config = self.config.canonicalize().unwrap_or_default();
        let entries = fs::read_dir(config.with_file_name("../lib")).into_iter().flatten().flatten();
        let is_shared = |name: &str| name.starts_with("libLLVM") && name.contains(".so");
        let shared = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_shared));
        let mut libraries: Vec<_> = shared.map(|entry| cache::identity(&entry.path())).collect();
        libraries.sort();
        (cache::identity(&config), libraries)
    }

    pub(crate) fn ask(&self, questions: &[&str]) -> Result<String, process::Error> {
        Ok(Job::new(&self.config).args(questions).check()?.stdout_text().trim().to_owned())
    }

    /// The major version.
    pub(crate) fn release(&self) -> Result<u32, process::Error> {
        Ok(self.ask(&["--version"])?.split('.').next().and_then(|it| it.parse().ok()).unwrap_or(0))
    }

    /// The folder of its headers, if they are installed.
    pub(crate) fn headers(&self) -> Result<String, Error> {
        let folder = self.ask(&["--includedir"])?;
        let package = format!("llvm-{}-dev", self.release()?);
        tools::file(Path::new(&folder).join("llvm/CodeGen/TargetInstrInfo.h"), &package)?;
        Ok(folder)
    }

    /// Its own C++ compiler, else any. Not `CXX`, which in a build may be `mirlathe cc`.
    pub(crate) fn compiler(&self) -> Result<PathBuf, Missing> {
        let own = tools::beside(&self.config, "clang++").or_else(|_| tools::llvm("clang++"));
        own.or_else(|_| tools::program("c++", "g++"))
    }

    /// Builds `sources` into `output`. `flags` come last, so they may name libraries.
    pub(crate) fn compile(
        &self,
        compiler: &Path,
        sources: &Sources,
        flags: &[&str],
        output: &Path,
    ) -> Result<(), Error> {
        let headers = self.headers()?;
        let folder = tempfile::Builder::new().prefix("mirlathe-c++-").tempdir()?;
        for (name, text) in sources {
            fs::write(folder.path().join(name), text)?;
        }
        let job = Job::new(compiler).args(["-isystem", &headers, "-std=c++17"]);
        let job = job.args(self.ask(&["--cxxflags"])?.split_whitespace()).arg("-O1");
        let job = job.args((self.ask(&["--assertion-mode"])? != "ON").then_some("-DNDEBUG"));
        job.arg(folder.path().join("main.cpp")).arg("-o").arg(output).args(flags).check()?;
        Ok(())
    }
}
