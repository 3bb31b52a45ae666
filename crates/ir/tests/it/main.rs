//! Tests of the reader, the printer and the edits.

mod edits;
mod header;
mod ir_module;
mod reading;

use mirlathe_ir::Module;

/// A function with the given header lines and body.
fn file(header: &str, body: &str) -> String {
    let body: String = body.lines().map(|line| format!("  {line}\n")).collect();
    format!("---\nname: f\n{header}body: |\n{body}...\n")
}

fn parse(text: &str) -> Module {
    Module::parse("test.mir", text).unwrap()
}
