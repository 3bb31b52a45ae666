//! Files that are expensive to make. Each name carries a hash of all that went into the file, and
//! a file appears whole or not at all, so that several runs can share the folder.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use mirlathe_driver::process::Job;

/// The cache folder: `$MIRLATHE_CACHE`, or else `target/xtask`.
pub fn dir() -> PathBuf {
    let chosen = env::var_os("MIRLATHE_CACHE").and_then(|dir| std::path::absolute(dir).ok());
    chosen.unwrap_or_else(|| super::root().join("target/xtask"))
}

/// The cached file or folder for `name` (such as `ir/lvm.ll`) and `key`. If there is none yet,
/// `make` creates it at the path that it is given.
pub fn file(name: &str, key: impl Hash, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let mut path = dir().join(name);
    let extension = path.extension().map(|e| format!(".{}", e.display())).unwrap_or_default();
    let stem = path.file_stem().unwrap_or_default().display();
    let file_name = format!("{stem}~{:012x}{extension}", hasher.finish() >> 16);
    path.set_file_name(&file_name);
    if !path.exists() {
        let parent = path.parent().context("the cache has no folder")?;
        fs::create_dir_all(parent).with_context(|| format!("creating {}", parent.display()))?;
        let scratch = tempfile::tempdir_in(parent)?;
        let made = scratch.path().join(&file_name);
        make(&made)?;
        // Losing a race against another run is no error.
        fs::rename(&made, &path).or_else(|e| if path.exists() { Ok(()) } else { Err(e) })?;
    }
    Ok(path)
}

/// The cached result of `job -o FILE`. The key is the command line, so its inputs must be files
/// that never change, as those in the cache are.
pub fn output_of(name: &str, job: Job) -> Result<PathBuf> {
    file(name, job.to_string(), |path| Ok(job.arg("-o").arg(path).check().map(drop)?))
}

/// A cached file that holds `text`.
pub fn text(name: &str, text: &str) -> Result<PathBuf> {
    file(name, text, |path| Ok(fs::write(path, text)?))
}

/// A cached file's name without its hash and extension.
pub fn stem(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.split('~').next().unwrap_or_default().to_owned()
}
