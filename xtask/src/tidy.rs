//! House rules that the compiler does not know.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xtask::supply::root;

/// Which of our crates each may depend on. `driver` and `mirlathe` may use all.
const LAYERS: &[(&str, &[&str])] = &[
    ("ir", &[]),
    ("targets", &["ir"]),
    ("semantics", &["ir", "targets"]),
    ("analysis", &["ir", "targets", "semantics"]),
    ("interpreter", &["ir", "targets", "semantics"]),
    ("passes", &["ir", "targets", "semantics", "analysis"]),
    ("solver", &["semantics"]),
    ("check", &["ir", "targets", "semantics", "analysis", "solver", "interpreter"]),
    ("reduce", &["ir", "targets", "analysis"]),
    ("dump", &["ir", "targets"]),
    ("view", &["ir", "targets", "semantics", "analysis", "check", "dump"]),
    ("lsp", &["ir", "targets", "semantics", "analysis", "reduce"]),
];

/// The checker must not share a pass's reasoning, so this is all that it may take from `analysis`.
const CHECK_MAY_USE: [&str; 2] = ["Cfg", "Dominators"];

const MOST_LINES: usize = 600;

pub(crate) fn run() -> Result<()> {
    let mut faults = Vec::new();
    for path in files(&root())? {
        let Ok(text) = fs::read_to_string(&path) else { continue };
        let name = path.strip_prefix(root())?.to_string_lossy().into_owned();
        let mut fault = |message: String| faults.push(format!("{name}: {message}"));
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("toml") => dependencies(&name, &text, &mut fault),
            Some("rs") => {
                source(&name, &text, &mut fault);
                unrun_tests(&path, &text, &mut fault);
            }
            Some("md") => links(&path, &text, &mut fault),
            _ => {}
        }
    }
    ensure!(faults.is_empty(), "house rules are broken:\n{}", faults.join("\n"));
    Ok(())
}

pub(crate) fn files(root: &Path) -> Result<Vec<PathBuf>> {
    let (mut pending, mut found) = (vec![root.to_owned()], Vec::new());
    while let Some(dir) = pending.pop() {
        for entry in fs::read_dir(dir)? {
            let path = entry?.path();
            let generated = path.join("CACHEDIR.TAG").exists() || path == root.join("target");
            if path.is_file() {
                found.push(path);
            } else if path.is_dir()
                && !generated
                && !path.ends_with(".git")
                && !path.ends_with("node_modules")
            {
                pending.push(path);
            }
        }
    }
    found.sort();
    Ok(found)
}

fn dependencies(name: &str, text: &str, fault: &mut impl FnMut(String)) {
    let layer = LAYERS.iter().find(|(own, _)| name == format!("crates/{own}/Cargo.toml"));
    let Some((_, allowed)) = layer else { return };
    let ordinary = text.split("[dev-dependencies]").next().unwrap_or(text);
    let used = ordinary
        .lines()
        .filter_map(|line| line.strip_prefix("mirlathe-")?.split(['.', ' ']).next());
    for other in used.filter(|other| !allowed.contains(other)) {
        fault(format!("must not depend on `{other}`"));
    }
}

/// A crate with no unit tests or examples says so, which saves building it twice.
fn unrun_tests(path: &Path, text: &str, fault: &mut impl FnMut(String)) {
    let src = path.ancestors().find(|it| it.ends_with("src") && it.starts_with(root()));
    let Some(Ok(manifest)) = src.map(|it| fs::read_to_string(it.with_file_name("Cargo.toml")))
    else {
        return;
    };
    for (switch, starts) in [("test", &["#[test]"][..]), ("doctest", &["/// ```", "//! ```"])] {
        let has_test = text.lines().any(|line| starts.contains(&line.trim()));
        if has_test && manifest.lines().any(|line| line == format!("{switch} = false")) {
            fault(format!("has a test, but its crate says `{switch} = false`"));
        }
    }
}

fn source(name: &str, text: &str, fault: &mut impl FnMut(String)) {
    if text.lines().count() > MOST_LINES {
        fault(format!("is longer than {MOST_LINES} lines; look for the seam"));
    }
    if name.starts_with("crates/check/src") {
        for rest in text.split("mirlathe_analysis::").skip(1) {
            let path = rest.split(';').next().unwrap_or(rest);
            let names = path.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            for other in names.filter(|word| !CHECK_MAY_USE.contains(word)) {
                fault(format!("must not use `{other}` of the analyses"));
            }
        }
    }
    let is_pure = LAYERS.iter().any(|(own, _)| name.starts_with(&format!("crates/{own}/src")));
    if is_pure && !name.ends_with("/tests.rs") && text.contains("std::process") {
        fault("only `driver` runs processes".to_owned());
    }
}

fn links(path: &Path, text: &str, fault: &mut impl FnMut(String)) {
    let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
    for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
        if !path.with_file_name(target).exists() {
            fault(format!("links to `{target}`, which is missing"));
        }
    }
}
