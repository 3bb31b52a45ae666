//! Takes the comments out of a file, since a test's patterns stand in them and would match there.

/// Where a comment that begins with `marker` does in `line`. In YAML it must follow a space.
fn comment_start(line: &str, marker: u8) -> Option<usize> {
    let (mut quote, mut previous) = (None, b' ');
    for (at, byte) in line.bytes().enumerate() {
        let in_yaml = marker == b'#';
        match quote {
            Some(open) if byte == open => quote = None,
            Some(_) => {}
            None if byte == b'"' || byte == b'\'' && in_yaml => quote = Some(byte),
            None if byte == marker && (!in_yaml || previous.is_ascii_whitespace()) => {
                return Some(at);
            }
            None => {}
        }
        previous = byte;
    }
    None
}

/// The MIR file `text` without its YAML, IR and MIR comments, and with plain line ends. What llc
/// writes as `/* ... */` behind an operand stays.
pub fn without_comments(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    // Inside the IR or a body: the indentation of the line that opened it.
    let mut scalar: Option<usize> = None;
    for line in text.trim_start_matches('\u{feff}').lines() {
        let code = line.trim_start();
        let indent = line.len() - code.len();
        scalar = scalar
            .filter(|&outer| code.is_empty() || indent > outer || code.starts_with([';', '#']));
        // The IR's debug records only look like comments.
        let is_yaml = code.starts_with('#') && !code.starts_with("#dbg_");
        let marker = if scalar.is_some() && !is_yaml { b';' } else { b'#' };
        let kept = line[..comment_start(line, marker).unwrap_or(line.len())].trim_end();
        if scalar.is_none() && kept.trim_end_matches(['-', '+']).ends_with('|') {
            scalar = Some(indent);
        }
        let follows_code = !(out.is_empty() || out.ends_with("\n\n") || out.ends_with("|\n"));
        if !kept.is_empty() || code.is_empty() && follows_code {
            out.extend([kept, "\n"]);
        }
    }
    out
}
