//! Files that are slow to make, kept between runs.

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

/// For so long a failure is remembered, lest each file of a build try again.
const RETRY_AFTER: Duration = Duration::from_secs(600);

/// Why there is no entry.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("cannot use the cache: {0}")]
    Io(#[from] io::Error),
    /// What its maker said, now or a short while ago.
    #[error("{0}")]
    Failed(String),
}

/// `MIRLATHE_CACHE`, or the user's cache, or else a private folder among the temporary files.
fn folder() -> io::Result<PathBuf> {
    let named = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let users = || named("XDG_CACHE_HOME").or_else(|| Some(named("HOME")?.join(".cache")));
    let chosen = named("MIRLATHE_CACHE").or_else(|| Some(users()?.join("mirlathe")));
    let is_usable = |dir: &PathBuf| {
        fs::create_dir_all(dir).is_ok()
            && rustix::fs::access(dir, rustix::fs::Access::WRITE_OK).is_ok()
    };
    if let Some(dir) = chosen.filter(is_usable) {
        return std::path::absolute(dir);
    }
    let user = rustix::process::geteuid().as_raw();
    let dir = env::temp_dir().join(format!("mirlathe-cache-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&dir)?;
    // Code is loaded from here, so nobody else may have made it.
    let found = fs::symlink_metadata(&dir)?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o022 != 0 {
        return Err(io::Error::other(format!("{} is not private", dir.display())));
    }
    std::path::absolute(dir)
}

fn path(name: &str, key: impl Hash) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    Ok(folder()?.join(format!("{:016x}-{name}", hasher.finish())))
}

/// The file for `key`, if it has been made.
pub(crate) fn find(name: &str, key: impl Hash) -> Option<PathBuf> {
    path(name, key).ok().filter(|path| path.exists())
}

/// The file for `key`, which `make` writes if there is none. Of all processes that want it at once,
/// one makes it and the others wait.
pub(crate) fn file(
    name: &str,
    key: impl Hash,
    make: impl FnOnce(&Path) -> Result<(), String>,
) -> Result<PathBuf, Error> {
    let path = path(name, key)?;
    if path.exists() {
        return Ok(path);
    }
    let [lock, draft, failure] = ["lock", "new", "failed"].map(|end| path.with_extension(end));
    let lock = File::create(lock)?;
    lock.lock()?;
    if path.exists() {
        return Ok(path);
    }
    let age = fs::metadata(&failure).and_then(|it| it.modified()).map(|time| time.elapsed());
    if matches!(age, Ok(Ok(age)) if age < RETRY_AFTER) {
        return Err(Error::Failed(fs::read_to_string(failure)?));
    }
    if let Err(cause) = make(&draft) {
        fs::write(failure, &cause)?;
        return Err(Error::Failed(cause));
    }
    File::open(&draft)?.sync_all()?;
    fs::rename(draft, &path)?;
    Ok(path)
}

/// Whether nobody has asked this of `key` before.
pub(crate) fn is_first_time(key: impl Hash) -> bool {
    let created = path("said", key).and_then(File::create_new);
    !created.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
}

/// What tells a file from the one that an upgrade or a new build puts in its place.
pub(crate) fn identity(path: &Path) -> impl Hash + Ord + use<> {
    let stamp = fs::metadata(path).ok().map(|it| (it.len(), it.mtime(), it.mtime_nsec()));
    (path.canonicalize().ok(), stamp)
}
