//! The self-contained HTML page.
//!
//! All that comes from the input is in blocks of JSON, and the script only ever makes text of it. An
//! index lists the functions. Each has two more blocks, which are parsed only when it is opened: its
//! lines, which a search scans as they are, and all else. `page/script/data.d.ts` has their types.

use std::io::{self, Write};

use serde::Serialize;

use crate::symbols;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// The script's modules, each behind those that it imports.
const MODULES: [&str; 13] = [
    include_str!("../page/script/dom.js"),
    include_str!("../page/script/syntax.js"),
    include_str!("../page/script/code.js"),
    include_str!("../page/script/graph.js"),
    include_str!("../page/script/flow.js"),
    include_str!("../page/script/trace.js"),
    include_str!("../page/script/live.js"),
    include_str!("../page/script/pressure.js"),
    include_str!("../page/script/tables.js"),
    include_str!("../page/script/explorer.js"),
    include_str!("../page/script/track.js"),
    include_str!("../page/script/functions.js"),
    include_str!("../page/script/main.js"),
];

/// One function of a page.
pub struct Sheet {
    name: String,
    demangled: Option<String>,
    verdict: Option<&'static str>,
    texts: String,
    data: String,
}

/// Without `<`, nothing in the data can end its element.
fn embedded(json: serde_json::Result<String>) -> io::Result<String> {
    Ok(json?.replace('<', "\\u003c"))
}

impl Sheet {
    pub(crate) fn new(
        name: &str,
        verdict: Option<&'static str>,
        texts: &[&str],
        data: &impl Serialize,
    ) -> io::Result<Sheet> {
        Ok(Sheet {
            name: name.to_owned(),
            demangled: symbols::demangle(name),
            verdict,
            texts: embedded(serde_json::to_string_pretty(texts))?,
            data: embedded(serde_json::to_string(data))?,
        })
    }
}

#[derive(Serialize)]
struct Index<'a> {
    report: Option<&'a str>,
    functions: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    demangled: Option<&'a str>,
    label: String,
    verdict: Option<&'static str>,
}

/// Writes the page of `sheets`. `report` is what the command has printed of them all.
pub fn write(
    out: &mut dyn Write,
    title: &str,
    report: Option<&str>,
    sheets: &[Sheet],
) -> io::Result<()> {
    let title = title.replace('&', "&amp;").replace('<', "&lt;");
    writeln!(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">")?;
    writeln!(out, "<meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">")?;
    writeln!(out, "<title>{title}</title>\n<style>\n{}</style>", include_str!("../page/page.css"))?;
    out.write_all(include_bytes!("../page/page.html"))?;
    let names = Vec::from_iter(sheets.iter().map(|it| (&*it.name, it.demangled.as_deref())));
    let entries = sheets.iter().zip(&names).zip(symbols::labels(&names));
    let entries = entries.map(|((sheet, &(name, demangled)), label)| Entry {
        name,
        demangled,
        label,
        verdict: sheet.verdict,
    });
    let index = embedded(serde_json::to_string(&Index { report, functions: entries.collect() }))?;
    let blocks = sheets.iter().flat_map(|it| [("texts", &it.texts), ("data", &it.data)]);
    for (class, json) in [("index", &index)].into_iter().chain(blocks) {
        writeln!(out, "<script type=\"application/json\" class=\"{class}\">{json}</script>")?;
    }
    // As one module, they need no imports.
    writeln!(out, "<script type=\"module\">")?;
    let mut lines =
        MODULES.iter().flat_map(|it| it.lines()).filter(|it| !it.starts_with("import "));
    lines.try_for_each(|line| writeln!(out, "{line}"))?;
    writeln!(out, "</script>\n</html>")
}
