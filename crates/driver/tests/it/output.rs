use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

use mirlathe_driver::output;

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("out");
    output::write(&path, "old").unwrap();
    let result = output::write_with(&path, |out| {
        out.write_all(&[b'x'; 1 << 20])?;
        Err(std::io::ErrorKind::StorageFull.into())
    });
    assert!(result.is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
}

#[test]
fn links_and_permissions_stay() {
    let dir = tempfile::tempdir().unwrap();
    let (link, real) = (dir.path().join("link"), dir.path().join("real"));
    symlink("real", &link).unwrap();
    output::write(&link, "one").unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o750)).unwrap();
    output::write(&link, "two").unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&real).unwrap(), "two");
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn a_socket_or_device_is_never_replaced() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("socket");
    let _listener = std::os::unix::net::UnixListener::bind(&path).unwrap();
    assert!(output::write(&path, "text").is_err());
    assert!(fs::metadata(&path).unwrap().file_type().is_socket());
    output::write("/dev/null".as_ref(), "text").unwrap();
}
