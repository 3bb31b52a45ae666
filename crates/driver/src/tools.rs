//! Finds LLVM's tools and other programs, and says what to install when one is missing.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{Access, access};

use crate::process::Job;

/// The LLVM release that the embedded tables describe.
pub const LLVM_VERSION: u32 = 22;

/// The environment variable that names a folder of LLVM tools to use instead of those on `PATH`.
pub const BINDIR_VARIABLE: &str = "MIRLATHE_LLVM_BINDIR";

/// A program that could not be found.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot find {name}: {advice}")]
pub struct Missing {
    name: String,
    advice: String,
}

/// Finds a tool of LLVM 22, such as `llc`, `clang`, `ld.lld` or `FileCheck`.
///
/// If [`BINDIR_VARIABLE`] is set, its folder is the only place looked at, whatever release it holds.
pub fn llvm(name: &str) -> Result<PathBuf, Missing> {
    let Some(dir) = env::var_os(BINDIR_VARIABLE).filter(|dir| !dir.is_empty()) else {
        return llvm_release(name, LLVM_VERSION);
    };
    let dir = Path::new(&dir);
    let candidates = [dir.join(name), dir.join(format!("{name}-{LLVM_VERSION}"))];
    candidates.into_iter().find(|path| is_executable(path)).ok_or_else(|| Missing {
        name: name.to_owned(),
        advice: format!("it is not in {}, which {BINDIR_VARIABLE} names", dir.display()),
    })
}

/// Finds a tool of one LLVM release: `NAME-VERSION` on `PATH`, `NAME` in the folder of that
/// release's `llc`, or a plain `NAME` on `PATH` that reports the version.
pub fn llvm_release(name: &str, version: u32) -> Result<PathBuf, Missing> {
    let beside_llc = || {
        let llc = on_path(&format!("llc-{version}")).next()?.canonicalize().ok()?;
        let own_folder = llc.file_name()? == "llc";
        Some(llc.with_file_name(name)).filter(|path| own_folder && is_executable(path))
    };
    let unversioned = || on_path(name).find(|path| major_version(path) == Some(version));
    let versioned = on_path(&format!("{name}-{version}")).next();
    versioned.or_else(beside_llc).or_else(unversioned).ok_or_else(|| {
        let package = match name {
            "clang" | "clang++" => format!("clang-{version}"),
            "ld.lld" | "lld" => format!("lld-{version}"),
            "FileCheck" | "not" | "count" => format!("llvm-{version}-tools"),
            _ => format!("llvm-{version}"),
        };
        Missing {
            name: format!("{name} of LLVM {version}"),
            advice: format!(
                "install it (on Debian and Ubuntu, `apt-get install {package}`), \
                 or set {BINDIR_VARIABLE} to the folder of LLVM's tools"
            ),
        }
    })
}

/// Finds the tool `name` in the folder that `tool` really lies in.
pub(crate) fn beside(tool: &Path, name: &str) -> Result<PathBuf, Missing> {
    let found = tool.to_str().filter(|it| !it.contains('/')).and_then(|it| on_path(it).next());
    let real = found.as_deref().unwrap_or(tool).canonicalize().ok();
    real.map(|real| real.with_file_name(name)).filter(|it| is_executable(it)).ok_or_else(|| {
        Missing { name: name.to_owned(), advice: format!("it is not beside {}", tool.display()) }
    })
}

/// Finds any other program on `PATH`; `package` is the Debian package that has it.
pub fn program(name: &str, package: &str) -> Result<PathBuf, Missing> {
    on_path(name).next().ok_or_else(|| Missing::package(name, package))
}

/// Checks that a file or folder from the Debian package `package` is installed.
pub fn file(path: impl Into<PathBuf>, package: &str) -> Result<PathBuf, Missing> {
    let path = path.into();
    if path.exists() { Ok(path) } else { Err(Missing::package(&path.to_string_lossy(), package)) }
}

impl Missing {
    fn package(name: &str, package: &str) -> Self {
        let advice = format!("install it (on Debian and Ubuntu, `apt-get install {package}`)");
        Missing { name: name.to_owned(), advice }
    }
}

/// The first number of the first dotted version in what `tool --version` prints.
pub fn major_version(tool: &Path) -> Option<u32> {
    let outcome = Job::new(tool).arg("--version").time_limit(Duration::from_secs(20)).run().ok()?;
    outcome.stdout_text().split_whitespace().find_map(|word| word.split_once('.')?.0.parse().ok())
}

fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let dirs: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    dirs.into_iter().map(move |dir| dir.join(name)).filter(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}
