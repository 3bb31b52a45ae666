//! The self-contained HTML page.
//!
//! All that comes from the input is in blocks of JSON, and the script only ever makes text of it.

use std::io::{self, Write};

use serde::Serialize;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// Writes the page of `functions`: [`Explorer`](crate::Explorer)s, or those of a
/// [`History`](crate::History).
pub fn write(
    out: &mut dyn Write,
    title: &str,
    functions: impl IntoIterator<Item = impl Serialize>,
) -> io::Result<()> {
    let title = title.replace('&', "&amp;").replace('<', "&lt;");
    writeln!(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">")?;
    writeln!(out, "<meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">")?;
    writeln!(out, "<title>{title}</title>\n<style>\n{}</style>", include_str!("../page/page.css"))?;
    out.write_all(include_bytes!("../page/page.html"))?;
    for function in functions {
        // Without `<`, nothing in the data can end its element.
        let json = serde_json::to_string(&function)?.replace('<', "\\u003c");
        writeln!(out, "<script type=\"application/json\">{json}</script>")?;
    }
    writeln!(out, "<script type=\"module\">\n{}</script>\n</html>", include_str!("../page/page.js"))
}
