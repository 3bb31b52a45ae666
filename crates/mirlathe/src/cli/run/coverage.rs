//! `mirlathe run --coverage`

use std::cmp::Reverse;

use anyhow::Result;
use mirlathe_interpreter::Coverage;
use mirlathe_ir::Module;
use serde_json::json;

use super::outcome::line;
use crate::cli::{Status, files};

pub(super) fn report(module: &Module, coverage: &Coverage, is_json: bool) -> Result<Status> {
    let Coverage { instructions, functions, incomplete_functions, unknown } = coverage;
    let mut rows = Vec::from_iter(
        unknown
            .iter()
            .map(|(opcode, places)| (opcode, places.len() as u64, line(module, places[0]))),
    );
    rows.sort_by_key(|row| Reverse(row.1));
    let (file, known) =
        (module.source().name(), instructions - rows.iter().map(|row| row.1).sum::<u64>());
    let complete = functions - incomplete_functions;
    files::print(&if is_json {
        let rows = rows
            .iter()
            .map(|(opcode, count, line)| json!({ "opcode": opcode, "count": count, "line": line }));
        let object = json!({
            "version": 1, "file": file, "unknown": Vec::from_iter(rows),
            "instructions": instructions, "covered_instructions": known,
            "functions": functions, "covered_functions": complete,
        });
        format!("{object:#}\n")
    } else {
        let rows = rows
            .iter()
            .map(|(opcode, count, line)| format!("{count:>7}  {opcode:<32} {file}:{line}\n"));
        let rows = String::from_iter(rows);
        format!(
            "{rows}{known} of {instructions} instructions and {complete} of {functions} functions have semantics\n"
        )
    })?;
    Ok(if unknown.is_empty() { Status::Success } else { Status::Undecided })
}
