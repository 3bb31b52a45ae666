//! Builds the plug-in on first use, once for each LLVM.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use crate::installation::{self, Installation, Sources};
use crate::process::Job;
use crate::{cache, tools};

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../plugin/", $name)))),*] };
}

const SOURCES: &Sources = sources!(
    "main.cpp",
    "body.h",
    "channel.h",
    "draft.h",
    "editor.h",
    "header.h",
    "reader.h",
    "scope.h"
);

/// The first LLVM that lets a plug-in add machine passes.
const FIRST_RELEASE: u32 = 21;

/// All of LLVM's symbols come from the host. One that it lacks is to show when the plug-in is loaded.
const FLAGS: &[&str] = &["-shared", "-fPIC", "-Wl,-z,now"];

/// A program that generates code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    /// clang.
    Clang,
    /// llc.
    Llc,
}

/// The plug-in, for a program that is known to load it.
#[derive(Clone, Debug)]
pub(crate) struct Plugin {
    library: PathBuf,
    /// The major version of its LLVM.
    pub(crate) release: u32,
}

/// Why a program has no plug-in.
#[derive(Debug)]
pub(crate) struct Unavailable(String);

impl<E: std::error::Error> From<E> for Unavailable {
    fn from(error: E) -> Unavailable {
        Unavailable(error.to_string())
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Plugin {
    /// The plug-in for `program`. Once it is in the cache, this starts no process. `on_build` is
    /// called if it has to be built.
    pub(crate) fn for_program(
        program: &Path,
        host: Host,
        on_build: impl FnOnce(),
    ) -> Result<Plugin, Unavailable> {
        let llvm = Installation::of(program)?;
        let key = (SOURCES, FLAGS, llvm.identity());
        let checked = (&key, cache::identity(program));
        if let Some(library) = cache::find("plugin.so", &key)
            && let Some(proof) = cache::find("loads", &checked)
            && let Ok(release) = fs::read_to_string(proof)?.parse()
        {
            return Ok(Plugin { library, release });
        }
        let release = llvm.release()?;
        if release < FIRST_RELEASE {
            return Err(Unavailable(format!("it needs LLVM {FIRST_RELEASE} or later")));
        }
        // The cache is not to remember that a package is missing.
        llvm.headers()?;
        let compiler = llvm.compiler()?;
        let library = cache::file("plugin.so", &key, |out| {
            on_build();
            llvm.compile(&compiler, SOURCES, FLAGS, out).map_err(|error| error.to_string())
        })?;
        let plugin = Plugin { library, release };
        cache::file("loads", &checked, |out| {
            plugin.try_in(program, host).map_err(|Unavailable(why)| why)?;
            fs::write(out, release.to_string()).map_err(|error| error.to_string())
        })?;
        Ok(plugin)
    }

    fn try_in(&self, program: &Path, host: Host) -> Result<(), Unavailable> {
        let release = self.release;
        if tools::major_version(program) != Some(release) {
            return Err(Unavailable(format!("{} is not of LLVM {release}", program.display())));
        }
        let job = match host {
            Host::Clang => Job::new(program).args(["-cc1", "-fsyntax-only", "-xc", "/dev/null"]),
            Host::Llc => Job::new(program),
        };
        let outcome =
            job.args(self.flags()).args((host == Host::Llc).then_some("--version")).check()?;
        // llc only warns of a library that it cannot load.
        match outcome.stderr.is_empty() {
            true => Ok(()),
            false => Err(Unavailable(outcome.stderr_excerpt())),
        }
    }

    /// The flags that load it into llc or `clang -cc1`.
    pub(crate) fn flags(&self) -> [OsString; 2] {
        ["-load".into(), self.library.clone().into()]
    }
}

/// The flags with which a linter reads our C++ as the compiler does.
pub fn lint_flags(llvm_config: &Path) -> Result<Vec<String>, installation::Error> {
    let llvm = Installation { config: llvm_config.to_owned() };
    let flags = llvm.ask(&["--cxxflags"])?;
    let flags = flags.split_whitespace().map(str::to_owned);
    Ok(["-isystem".to_owned(), llvm.headers()?].into_iter().chain(flags).collect())
}
