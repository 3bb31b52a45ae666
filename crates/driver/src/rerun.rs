//! Commands of this program that a user is to paste into a shell.

use std::env;
use std::path::Path;

use crate::process::shell_quote;
use crate::tools;

/// What a shell must be given to run this program.
pub(crate) fn own_name() -> String {
    let on_path = tools::program("mirlathe", "").ok().and_then(|path| path.canonicalize().ok());
    env::current_exe()
        .ok()
        .filter(|own| Some(own) != on_path.as_ref())
        .map_or("mirlathe".to_owned(), shell_quote)
}

/// A leading dash would make a flag of the name.
pub(crate) fn file_word(path: &Path) -> String {
    let is_like_flag = path != "-" && path.as_os_str().as_encoded_bytes().starts_with(b"-");
    shell_quote(if is_like_flag { Path::new(".").join(path) } else { path.to_owned() })
}

/// What runs `function` of `file` by itself on the input that is `given`, with more `flags`.
pub fn command(file: &Path, function: &str, flags: &[String], given: &[String]) -> String {
    let flags =
        flags.iter().cloned().chain([format!("--function={function}"), "--isolated".to_owned()]);
    let words = flags
        .chain(given.iter().flat_map(|it| ["--given".to_owned(), it.clone()]))
        .map(shell_quote);
    format!("{} run {} {}", own_name(), file_word(file), Vec::from_iter(words).join(" "))
}
