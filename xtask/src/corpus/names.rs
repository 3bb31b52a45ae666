//! Compares two prints of llc up to the names of registers, without our reader.

use std::collections::HashMap;

/// llc numbers blocks and registers afresh, but keeps a register's name, and leaves a register that
/// has one out of `registers:`. So only where there are such is more than equality needed.
pub(super) fn same_up_to_names(printed: &str, expected: &str) -> bool {
    printed == expected || canonical(printed) == canonical(expected)
}

/// A print without what changes from one run of llc to the next: the addresses that it writes for
/// metadata outside the module, and the order of machine metadata.
pub(super) fn steady(text: &str) -> String {
    let mut parts = text.split("<0x");
    let mut masked = parts.next().unwrap_or("").to_owned();
    parts.for_each(|part| {
        masked.extend(["<0x", part.trim_start_matches(|c: char| c.is_ascii_hexdigit())])
    });
    let mut lines: Vec<&str> = masked.lines().collect();
    let is_node = |line: &str| line.starts_with("  - '!");
    lines.chunk_by_mut(|a, b| is_node(a) && is_node(b)).for_each(<[&str]>::sort_unstable);
    lines.join("\n")
}

fn canonical(text: &str) -> String {
    let mut numbers: HashMap<&str, usize> = HashMap::new();
    let mut out = String::with_capacity(text.len());
    let mut key = "";
    for line in text.lines() {
        if !line.starts_with(' ') && !line.is_empty() {
            key = line.split(':').next().unwrap_or(line);
        }
        if key == "name" {
            numbers.clear();
        }
        if key == "registers" {
            continue;
        }
        let mut parts = line.split('%');
        out.extend(parts.next());
        for part in parts {
            let end = part.find(|c: char| !c.is_alphanumeric() && !"_-$".contains(c));
            let (name, rest) = part.split_at(end.unwrap_or(part.len()));
            let others =
                ["bb", "stack", "fixed-stack", "const", "jump-table", "ir", "ir-block", "subreg"];
            if key == "--- |" || others.contains(&name) && rest.starts_with('.') {
                out.extend(["%", part]);
            } else {
                let next = numbers.len();
                out.push_str(&format!("%{}{rest}", numbers.entry(name).or_insert(next)));
            }
        }
        out.push('\n');
    }
    out
}
