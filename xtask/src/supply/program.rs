//! Real programs. Their sources come from the crates that bundle them; the mains are ours.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::cache;

/// One source file, and what it needs to compile.
#[derive(Clone, Debug)]
pub struct Unit {
    /// A name fit for a file or a report, such as `lua-lvm`.
    pub name: String,
    /// The source, which never changes.
    pub path: PathBuf,
    /// Flags for clang, after the machine's.
    pub flags: Vec<String>,
}

impl Unit {
    /// A unit of the given text; `file_name` gives its name and language.
    pub fn from_text(file_name: &str, text: &str, flags: &[&str]) -> Result<Unit> {
        let path = cache::text(&format!("src/{file_name}"), text)?;
        let flags = flags.iter().map(|&flag| flag.to_owned()).collect();
        Ok(Unit { name: cache::stem(&path), path, flags })
    }
}

/// A program of several units. All but the kernels run with no arguments and print their results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Program {
    /// Lua 5.4, running a script that visits most of the language and its library.
    Lua,
    /// zlib, compressing and expanding at several settings.
    Zlib,
    /// bzip2, likewise.
    Bzip2,
    /// SQLite, running queries in memory. Its first unit is the amalgamation.
    Sqlite,
    /// The library of zstd. It has no main.
    Zstd,
    /// C++ that throws and catches.
    Exceptions,
    /// C++ that uses much of the standard library.
    Containers,
    /// Niels Lohmann's JSON library for C++, parsing good and bad texts. It throws on the bad ones.
    Json,
    /// Small C functions that use atomics, jump tables, odd frames and the like. It needs no C library,
    /// and compiles for the GPU machines too.
    Features,
    /// OpenCL kernels that call libclc's maths, for the GPU machines only.
    Kernels,
}

macro_rules! own {
    ($name:literal $(after $header:literal)?) => {{
        let text = concat!(
            $(include_str!(concat!("../../programs/", $header)),)?
            include_str!(concat!("../../programs/", $name))
        );
        Unit::from_text($name, text, &[])
    }};
}

impl Program {
    /// The C programs of moderate size.
    pub const C: [Program; 3] = [Program::Lua, Program::Zlib, Program::Bzip2];

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Program::Lua => "lua",
            Program::Zlib => "zlib",
            Program::Bzip2 => "bzip2",
            Program::Sqlite => "sqlite",
            Program::Zstd => "zstd",
            Program::Exceptions => "exceptions",
            Program::Containers => "containers",
            Program::Json => "json",
            Program::Features => "features",
            Program::Kernels => "kernels",
        }
    }

    /// Its source files in a fixed order, our main last. They are fetched on first use.
    pub fn units(self) -> Result<Vec<Unit>> {
        match self {
            Program::Lua => self.library("lua-src", "lua-5.4.7", &[], own!("lua-main.c")?),
            Program::Zlib => {
                self.library("libz-sys", "src/zlib", &[], own!("zlib-main.c" after "sample.h")?)
            }
            Program::Bzip2 => self.library(
                "bzip2-sys",
                "bzip2-1.0.8",
                &[],
                own!("bzip2-main.c" after "sample.h")?,
            ),
            Program::Sqlite => {
                let flags = ["-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION"];
                self.library("libsqlite3-sys", "sqlite3", &flags, own!("sqlite-main.c")?)
            }
            Program::Zstd => {
                let dir = package_dir(ZSTD_MANIFEST, "zstd-sys")?.join("zstd/lib");
                let folders = ["common", "compress", "decompress"]
                    .map(|it| self.sources(&dir.join(it), &["-DZSTD_DISABLE_ASM".into()]));
                Ok(folders.into_iter().collect::<Result<Vec<_>>>()?.concat())
            }
            Program::Exceptions => Ok(vec![own!("exceptions.cpp")?]),
            Program::Containers => Ok(vec![own!("containers.cpp")?]),
            Program::Json => {
                mirlathe_driver::tools::file(
                    "/usr/include/nlohmann/json.hpp",
                    "nlohmann-json3-dev",
                )?;
                Ok(vec![own!("json-main.cpp")?])
            }
            Program::Features => {
                let flags = ["-fstack-protector", "-nostdlibinc"].map(str::to_owned).to_vec();
                Ok(vec![Unit { flags, ..own!("features.c")? }])
            }
            Program::Kernels => Ok(vec![own!("kernels-float.cl")?, own!("kernels-double.cl")?]),
        }
    }

    /// What to give [`Machine::link`](super::Machine::link).
    pub fn link_flags(self) -> &'static [&'static str] {
        match self {
            Program::Exceptions | Program::Containers | Program::Json => &["-lstdc++", "-lm"],
            _ => &["-lm"],
        }
    }

    fn takes(self, stem: &str) -> bool {
        const BZIP2: [&str; 7] =
            ["blocksort", "bzlib", "compress", "crctable", "decompress", "huffman", "randtable"];
        match self {
            Program::Zlib => !stem.starts_with("gz"),
            Program::Bzip2 => BZIP2.contains(&stem),
            Program::Sqlite => stem == "sqlite3",
            _ => true,
        }
    }

    fn library(self, package: &str, folder: &str, flags: &[&str], main: Unit) -> Result<Vec<Unit>> {
        let dir = package_dir(MANIFEST, package)?.join(folder);
        let mut flags: Vec<_> = flags.iter().map(|&flag| flag.to_owned()).collect();
        flags.push(format!("-I{}", dir.display()));
        let mut units = self.sources(&dir, &flags)?;
        units.push(Unit { flags, ..main });
        Ok(units)
    }

    fn sources(self, dir: &Path, flags: &[String]) -> Result<Vec<Unit>> {
        let mut units = Vec::new();
        for entry in fs::read_dir(dir).with_context(|| format!("reading {}", dir.display()))? {
            let path = entry?.path();
            let stem = cache::stem(&path);
            if path.extension().is_some_and(|extension| extension == "c") && self.takes(&stem) {
                let name = format!("{}-{stem}", self.name());
                units.push(Unit { name, path, flags: flags.to_vec() });
            }
        }
        units.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(units)
    }
}

const MANIFEST: &str = r#"
[package]
name = "sources"
edition = "2024"
[lib]
path = "none.rs"
[dependencies]
bzip2-sys = "=0.1.13"
libsqlite3-sys = "=0.30.1"
libz-sys = "=1.1.33"
lua-src = "=547.1.0"
[workspace]
"#;

/// Only the count of opcodes needs it.
const ZSTD_MANIFEST: &str = r#"
[package]
name = "sources"
edition = "2024"
[lib]
path = "none.rs"
[dependencies]
zstd-sys = { version = "=2.0.15", default-features = false }
[workspace]
"#;

/// Has cargo fetch the packages, and copies them into the cache.
fn package_dir(manifest: &str, package: &str) -> Result<PathBuf> {
    let vendored = cache::file("src/packages", manifest, |dir| {
        let project = tempfile::tempdir()?;
        fs::write(project.path().join("Cargo.toml"), manifest)?;
        fs::write(project.path().join("none.rs"), "")?;
        vendor(project.path(), dir)
    })?;
    Ok(vendored.join(package))
}

fn vendor(project: &Path, dir: &Path) -> Result<()> {
    let mut cargo = super::cargo();
    cargo.args(["vendor", "--respect-source-config"]).arg(dir).current_dir(project);
    let output = cargo.output().context("running cargo")?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "cannot fetch the real programs' sources:\n{messages}");
    Ok(())
}
