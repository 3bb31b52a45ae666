//! `mirlathe diff --stat`

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mirlathe_ir::Module;
use mirlathe_targets::Target;
use mirlathe_view::diff::stat::{Figures, Key, Row, Stat};
use mirlathe_view::{Facts, Kernels};
use rayon::prelude::*;
use serde::Serialize;

use super::Args;
use crate::cli::{Status, files, report};

pub(super) fn run(args: &Args) -> Result<Status> {
    ensure!(args.old.is_dir() == args.new.is_dir(), "--stat compares two files, or two folders");
    let (mut rows, mut status) = (Vec::new(), Status::Success);
    if args.old.is_dir() {
        let mut paths = mir_files(&args.old)?;
        paths.append(&mut mir_files(&args.new)?);
        ensure!(!paths.is_empty(), "neither folder has a .mir file");
        // One file that cannot be read does not take the figures of the others with it.
        for found in paths.par_iter().map(|path| in_folders(args, path)).collect::<Vec<_>>() {
            match found {
                Ok(found) => rows.extend(found),
                Err(error) => status = report::failure(&error),
            }
        }
    } else {
        rows = Row::pair(None, of_both(args, &args.old, &args.new)?);
    }
    for name in &args.functions {
        ensure!(rows.iter().any(|row| row.name() == name), "there is no function `{name}`");
    }
    let stat = Stat::new(rows, args.sort.unwrap_or(Key::Occupancy));
    if args.json {
        #[derive(Serialize)]
        struct All<'a> {
            version: u32,
            old: String,
            new: String,
            #[serde(flatten)]
            stat: &'a Stat,
        }
        let all = All {
            version: 1,
            old: files::name(&args.old),
            new: files::name(&args.new),
            stat: &stat,
        };
        files::print(&(serde_json::to_string_pretty(&all)? + "\n"))?;
    } else {
        files::print_coloured(&stat.to_string())?;
    }
    Ok(if status == Status::Success && !stat.is_empty() { Status::Finding } else { status })
}

/// The paths of the MIR files in `folder` and below it. Links to folders are not followed.
fn mir_files(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let (mut pending, mut found) = (vec![PathBuf::new()], BTreeSet::new());
    while let Some(below) = pending.pop() {
        let here = folder.join(&below);
        let entries = fs::read_dir(&here).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        for entry in entries.with_context(|| format!("cannot read {}", here.display()))? {
            let path = below.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                pending.push(path);
            } else if path.extension().is_some_and(|end| end == "mir") {
                found.insert(path);
            }
        }
    }
    Ok(found)
}

fn in_folders(args: &Args, path: &Path) -> Result<Vec<Row>> {
    let (old, new) = (args.old.join(path), args.new.join(path));
    let alone = |path: &Path| {
        let module = args.dump.loader(&args.target, &[]).module(path)?;
        anyhow::Ok(figures(args, &module, &args.target.resolve(&module)?))
    };
    let sides = match [&old, &new].map(|path| path.symlink_metadata().is_ok()) {
        [true, false] => [alone(&old)?, Vec::new()],
        [false, true] => [Vec::new(), alone(&new)?],
        _ => of_both(args, &old, &new)?,
    };
    Ok(Row::pair(Some(&path.to_string_lossy()), sides))
}

fn of_both(args: &Args, old: &Path, new: &Path) -> Result<[Vec<(String, Figures)>; 2]> {
    let modules = args.dump.loader(&args.target, &[]).both(old, new)?;
    let targets = args.target.resolve_both(modules.each_ref())?;
    Ok([0, 1].map(|side| figures(args, &modules[side], &targets[side])))
}

fn figures(args: &Args, module: &Module, target: &Target) -> Vec<(String, Figures)> {
    let kernels = Kernels::new(module, target);
    let wanted = module.functions.par_iter().filter(|function| {
        args.functions.is_empty() || args.functions.iter().any(|name| name == function.name())
    });
    let facts = |function| Facts::new(module, target, &kernels, function);
    wanted.map(|it| (it.name().to_owned(), Figures::new(&facts(it)))).collect()
}
