//! `mirlathe cc --audit`: checks LLVM's passes while they make the build's own objects.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{self, PathBuf};

use super::error::Error;
use super::options::{Audit, lasting_output};
use super::session::{Session, show};
use super::summary::{Direct, Summary};
use crate::audit::{self, Observer, Settings};
use crate::clang::Command;

/// Carries out `compiler`, and returns its exit status, which no difference changes.
pub(super) fn compile(
    session: &Session,
    compiler: &Command,
    options: &Audit,
    summary: &mut Summary,
) -> Result<u8, Error> {
    let settings = Settings {
        save_as: save_as(compiler, options),
        claims: session.claims.clone(),
        ..<_>::default()
    };
    let plugin = session.plugin();
    let command = compiler.with(plugin.iter().flat_map(|plugin| plugin.flags()));
    let run = |socket: Option<&_>| session.run_as_it_stands(&command, None, socket);
    let (status, report) = audit::run_in_build(
        compiler,
        (session.clang, plugin),
        &settings,
        &mut Notes(session),
        run,
    )?;
    match report {
        Ok(report) => {
            for difference in &report.differences {
                show(
                    format!("mirlathe: warning: {}: {difference}", compiler.input().display())
                        .as_bytes(),
                );
            }
            (summary.functions, summary.is_in_process) = (report.functions, plugin.is_some());
            summary.audit = Some(report);
        }
        Err(error) => summary.direct = Some(Direct::AuditFailed(error.to_string())),
    }
    Ok(status)
}

/// How the names of saved files begin: as the object's, where it has one of its own.
fn save_as(compiler: &Command, options: &Audit) -> PathBuf {
    let object = lasting_output(compiler);
    if let (Some(object), None) = (object, &options.save_dir) {
        return object.with_extension("");
    }
    // Many folders of a build may have a file of this name, and one file may be built many ways.
    let mut hasher = DefaultHasher::new();
    (path::absolute(object.unwrap_or(compiler.input())).ok(), compiler.text("-target-cpu"))
        .hash(&mut hasher);
    let mut name = compiler.input().file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{:08x}", hasher.finish() as u32));
    options.save_dir.clone().unwrap_or_default().join(name)
}

struct Notes<'a>(&'a Session<'a>);

impl Observer for Notes<'_> {
    fn note(&mut self, text: &str) {
        self.0.note_once(text);
    }
}
