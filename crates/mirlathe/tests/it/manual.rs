//! Runs the commands that the README and the docs show on the files in `examples`.

use std::path::Path;
use std::{env, fs};

use mirlathe_driver::process::{Ending, Job};
use mirlathe_driver::{testing, tools};
use rayon::prelude::*;

#[test]
fn the_commands_in_the_manual_work() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap();
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages
        .chain([root.join("README.md")])
        .filter(|path| path.extension().is_some_and(|end| end == "md"));
    let texts: Vec<String> = pages.map(|path| fs::read_to_string(path).unwrap()).collect();
    let blocks = texts
        .iter()
        .flat_map(|text| text.split("```sh\n").skip(1))
        .filter_map(|rest| rest.split("```").next());
    let blocks: Vec<&str> = blocks.filter(|block| block.contains(" examples/")).collect();
    assert!(blocks.len() >= 4);
    let has_tools = testing::llvm("clang").is_some()
        && testing::or_skip(tools::program("qemu-aarch64", "qemu-user")).is_some();
    blocks
        .par_iter()
        .filter(|block| has_tools || !block.contains("-22"))
        .for_each(|block| _ = run(block, &root));
}

#[test]
fn the_readme_shows_what_its_commands_print() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap();
    let sessions = include_str!("../../../../README.md").split("```console\n$ ").skip(1);
    let sessions =
        Vec::from_iter(sessions.filter_map(|it| it.split("```").next()?.split_once('\n')));
    assert_eq!(sessions.len(), 4);
    for (command, shown) in sessions {
        if !command.contains("-22") || testing::llvm("llc").is_some() {
            let said = run(command, &root);
            assert!(shown.lines().all(|line| said.lines().any(|it| it == line)), "{said}");
        }
    }
}

#[test]
fn the_pass_in_the_manual_is_the_example() {
    let example = include_str!("../../examples/dead_code.rs");
    let (_, code) = example.split_once("\n\n").unwrap();
    assert!(include_str!("../../../../docs/writing-a-pass.md").contains(code));
}

/// Gives all that the commands print.
fn run(block: &str, root: &Path) -> String {
    let mut said = String::new();
    let dir = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(root.join("examples"), dir.path().join("examples")).unwrap();
    let own = Path::new(env!("CARGO_BIN_EXE_mirlathe")).parent().unwrap().to_owned();
    let path =
        env::join_paths([own].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())))
            .unwrap();
    for line in block.lines().map(|line| line.replace("cargo run --release --", "mirlathe")) {
        if !line.starts_with("cargo ") {
            let outcome = Job::new("sh")
                .args(["-c", &line])
                .env("PATH", &path)
                .current_dir(dir.path())
                .run()
                .unwrap();
            // These two are shown finding something.
            let finds =
                ["mirlathe audit", "mirlathe diff"].iter().any(|command| line.starts_with(command));
            assert_eq!(
                outcome.ending,
                Ending::Exited(finds.into()),
                "{line}\n{}",
                outcome.stderr_text()
            );
            said += &(outcome.stdout_text() + outcome.stderr_text());
        }
    }
    said
}
