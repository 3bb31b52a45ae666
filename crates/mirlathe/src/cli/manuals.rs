//! What the command says of itself: its version, completions and man pages.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use mirlathe_targets::Arch;

use super::{Status, files};

pub(super) static VERSION: LazyLock<String> = LazyLock::new(|| {
    let llvm = Arch::X86.table().map_or("unknown", |table| table.llvm_version());
    format!("{} (tables from LLVM {llvm})", env!("CARGO_PKG_VERSION"))
});

#[derive(clap::Args)]
pub(super) struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub(super) struct Man {
    /// Write a page for every command into this folder, instead of printing the main one
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

impl Completions {
    pub(super) fn run(&self, mut command: clap::Command) -> Result<Status> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "mirlathe", &mut script);
        files::print(&String::from_utf8_lossy(&script)).map(|()| Status::Success)
    }
}

impl Man {
    pub(super) fn run(&self, command: clap::Command) -> Result<Status> {
        match &self.dir {
            Some(dir) => std::fs::create_dir_all(dir)
                .and_then(|()| clap_mangen::generate_to(command, dir))
                .with_context(|| format!("cannot write to {}", dir.display()))?,
            None => files::write(Path::new("-"), |out| clap_mangen::Man::new(command).render(out))?,
        }
        Ok(Status::Success)
    }
}
