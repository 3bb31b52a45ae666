//! Writes a file whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Replaces the contents of `path` with `bytes`, as [`write_with`] does.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    write_with(path, |out| out.write_all(bytes.as_ref()))
}

/// Replaces the contents of `path` with what `fill` writes.
///
/// The text goes to a temporary file beside the real one, which takes its place only when all is
/// written; on an error the old file is untouched. An existing file keeps its permissions, a
/// read-only one is refused, and a symbolic link is written through. A device or pipe, such as
/// `/dev/null` or `/dev/stdout`, is simply written to.
pub fn write_with(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let permissions = match fs::metadata(path) {
        Ok(old) if !old.is_file() || is_open_descriptor(path) => {
            return buffered(&File::options().append(true).open(path)?, fill);
        }
        Ok(old) => {
            rustix::fs::access(path, rustix::fs::Access::WRITE_OK)?;
            Some(old.permissions())
        }
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let path = follow_links(path);
    let dir = path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // The umask narrows the mode of a new file, as it would for any other program.
    let mode = Permissions::from_mode(if permissions.is_some() { 0o600 } else { 0o666 });
    let temporary = tempfile::Builder::new()
        .prefix(".mirlathe-")
        .permissions(mode)
        .tempfile_in(dir)
        // The temporary file's name in the message would only puzzle.
        .map_err(|error| fs::metadata(dir).err().unwrap_or_else(|| error.kind().into()))?;
    buffered(temporary.as_file(), fill)?;
    if let Some(permissions) = permissions {
        temporary.as_file().set_permissions(permissions)?;
    }
    temporary.persist(&path)?;
    Ok(())
}

fn buffered(file: &File, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, file);
    fill(&mut out)?;
    out.flush()
}

/// Whether `path` names a stream that is already open, and so is appended to.
pub(crate) fn is_open_descriptor(path: &Path) -> bool {
    path.starts_with("/dev/fd") || path == "/dev/stdout"
}

/// Where a chain of links ends, even if nothing is there yet.
pub(crate) fn follow_links(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path = path.parent().unwrap_or(Path::new("")).join(target);
    }
    path
}
