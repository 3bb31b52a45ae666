//! The line of source that an instruction's `debug-location` names.

use mirlathe_ir::{IrModule, IrName, Metadata, ir_tokens};

fn text(ir: &IrModule, node: Metadata) -> Option<&str> {
    match node {
        Metadata::Numbered(number) => ir.text().get(ir.metadata(number)?.lines.clone()),
        Metadata::Inline(text) => Some(text.as_str()),
    }
}

/// The first token of the value of `key` in a specialized node, such as `!DILocation(line: 3)`.
fn field<'a>(node: &'a str, key: &str) -> Option<&'a str> {
    let mut tokens = ir_tokens(node).map(|(_, token)| token).skip_while(|&token| token != key);
    tokens.nth(1).filter(|&token| token == ":").and(tokens.next())
}

/// As in `lvm.c:120`. Code that the compiler made up has line 0, and so none.
pub(crate) fn source_line(ir: &IrModule, location: Metadata) -> Option<String> {
    let follow = |node, key| {
        text(ir, Metadata::Numbered(field(node, key)?.strip_prefix('!')?.parse().ok()?))
    };
    let location = text(ir, location)?;
    let line = field(location, "line")?.parse::<u32>().ok().filter(|&line| line > 0)?;
    let file =
        follow(location, "scope").and_then(|scope| field(follow(scope, "file")?, "filename"));
    Some(match file.map(|quoted| IrName(quoted.into()).decoded()) {
        Some(path) => format!("{path}:{line}"),
        None => format!("line {line}"),
    })
}
