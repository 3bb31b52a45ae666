//! The lines above a dump's first block, as the keys of a MIR function.

use mirlathe_ir::{Function, VReg, VRegName, quoted};
use mirlathe_targets::{Arch, Subtarget};

/// The rows that have been found.
#[derive(Default)]
pub(crate) struct Tables<'a> {
    /// Each with its index, which is negative for a fixed one, and its keys unless it is dead.
    objects: Vec<(i64, Option<String>)>,
    constants: Vec<String>,
    jump_tables: Vec<String>,
    live_ins: Vec<&'a str>,
}

/// Each property of a dump, and its key. llc works out the first three unless they are denied.
const PROPERTIES: [(&str, &str); 10] = [
    ("IsSSA", "isSSA"),
    ("NoPHIs", "noPhis"),
    ("NoVRegs", "noVRegs"),
    ("TracksLiveness", "tracksRegLiveness"),
    ("Legalized", "legalized"),
    ("RegBankSelected", "regBankSelected"),
    ("Selected", "selected"),
    ("FailedISel", "failedISel"),
    ("FailsVerification", "failsVerification"),
    ("TracksDebugUserValues", "tracksDebugUserValues"),
];

/// The keys for a list such as `IsSSA, TracksLiveness`.
pub(crate) fn properties(list: &str) -> String {
    let keys = PROPERTIES.iter().enumerate().filter_map(|(place, (name, key))| {
        let holds = list.split(',').any(|word| word.trim() == *name);
        (holds || place < 3).then(|| format!("{key}: {holds}\n"))
    });
    keys.collect()
}

/// The number that follows `key` in `text`.
fn number(text: &str, key: &str) -> Option<i64> {
    let rest = text.split_once(key)?.1.trim_start_matches('+');
    rest[..rest.find(|c: char| !c.is_ascii_digit() && c != '-').unwrap_or(rest.len())].parse().ok()
}

/// A dump counts offsets from the stack pointer on entry, where x86 has the return address.
fn local_area(subtarget: &Subtarget) -> i64 {
    match subtarget.arch() {
        Some(Arch::X86) if subtarget.triple().starts_with('i') => -4,
        Some(Arch::X86) => -8,
        _ => 0,
    }
}

/// The keys for `id=2 size=4, align=4, fixed, at location [SP+8]`.
fn object(text: &str, subtarget: &Subtarget) -> Option<String> {
    let alignment = number(text, "align=")?;
    let size =
        number(text, "size=").map_or("type: variable-sized".to_owned(), |it| format!("size: {it}"));
    // The place is left out just if the offset is -1.
    let place = text.contains("[SP").then(|| number(text, "[SP").unwrap_or(0));
    let offset = place.map_or(-1, |place| place.saturating_add(local_area(subtarget)));
    let stack = match number(text, "id=") {
        Some(1) => ", stack-id: sgpr-spill",
        Some(2) => ", stack-id: scalable-vector",
        Some(3) => ", stack-id: wasm-local",
        Some(4) => ", stack-id: scalable-predicate-vector",
        Some(_) => ", stack-id: noalloc",
        None => "",
    };
    Some(format!("offset: {offset}, {size}, alignment: {alignment}{stack}"))
}

/// A dump shows a constant without its type, so that is taken from its form and its alignment.
fn typed(value: &str, bytes: i64) -> String {
    let bits = bytes.clamp(1, 1 << 12) * 8;
    let first_word = |text: &str| text.split(' ').next().unwrap_or("").to_owned();
    let zeros = format!("[{} x i8] zeroinitializer", bits / 8);
    let ty = match value.as_bytes() {
        _ if value.contains(['@', '%', '{']) => return zeros,
        [b'<', ..] => format!("<{} x {}>", value.split(',').count(), first_word(&value[1..])),
        [b'[', ..] => format!("[{} x {}]", value.split(',').count(), first_word(&value[1..])),
        _ if let Some(element) = value.strip_prefix("splat (").map(first_word) => {
            let width = match element.as_str() {
                "half" | "bfloat" => 16,
                "float" => 32,
                integer => number(integer, "i").filter(|&width| width > 0).unwrap_or(64),
            };
            format!("<{} x {element}>", (bits / width).max(1))
        }
        [b'0', b'x', b'H', ..] => "half".to_owned(),
        [b'0', b'x', b'R', ..] => "bfloat".to_owned(),
        [b'0', b'x', b'K', ..] => "x86_fp80".to_owned(),
        [b'0', b'x', b'L', ..] => "fp128".to_owned(),
        [b'0', b'x', b'M', ..] => "ppc_fp128".to_owned(),
        _ if value.parse::<i128>().is_ok() => format!("i{bits}"),
        [b'-' | b'0'..=b'9', ..] => if bits == 32 { "float" } else { "double" }.to_owned(),
        _ => return zeros,
    };
    format!("{ty} {value}")
}

fn list(key: &str, indent: &str, rows: impl IntoIterator<Item = String>) -> String {
    let rows: String = rows.into_iter().map(|row| format!("{indent}  - {{ {row} }}\n")).collect();
    if rows.is_empty() { rows } else { format!("{key}:\n{rows}") }
}

/// The key `registers`, if it is needed. Without it llc numbers the registers by their first mention,
/// and the allocator, for one, goes by their order.
pub(crate) fn registers(function: &Function) -> String {
    let row = |vreg: VReg| match (function[vreg].name, function[vreg].class) {
        (VRegName::Number(id), Some(class)) => Some((id, class)),
        _ => None,
    };
    let mut rows = Vec::from_iter(function.vregs().filter_map(row));
    if rows.is_sorted() {
        return String::new();
    }
    rows.sort();
    list("registers", "", rows.iter().map(|(id, class)| format!("id: {id}, class: {class}")))
}

impl<'a> Tables<'a> {
    /// Takes `line` if it is a row.
    pub(crate) fn take(&mut self, line: &'a str, subtarget: &Subtarget) -> bool {
        let (name, rest) = line.split_once(':').map_or((line, ""), |it| (it.0, it.1.trim()));
        let id = |prefix| number(name, prefix).filter(|_| name.starts_with(prefix));
        if let Some(index) = id("fi#") {
            self.objects.push((index, object(rest, subtarget)));
        } else if let Some(id) = id("cp#") {
            let value = rest.rsplit_once(", align=").map_or(rest, |it| it.0);
            let bytes = number(&rest[value.len()..], "align=").unwrap_or(1);
            let value = quoted(&typed(value, bytes));
            self.constants.push(format!("id: {id}, value: {value}, alignment: {bytes}"));
        } else if let Some(id) = id("%jump-table.") {
            let blocks = Vec::from_iter(rest.split_whitespace().map(quoted)).join(", ");
            self.jump_tables.push(format!("id: {id}, blocks: [ {blocks} ]"));
        } else if name == "Function Live Ins" {
            self.live_ins.extend(rest.split(',').map(str::trim).filter(|it| !it.is_empty()));
        } else {
            let is_point =
                name.starts_with("%bb.") || name.starts_with("save") || name.starts_with("restore");
            return is_point || ["Frame Objects", "Constant Pool", "Jump Tables"].contains(&name);
        }
        true
    }

    pub(crate) fn yaml(self) -> String {
        let first = self.objects.iter().map(|it| it.0).min().unwrap_or(0);
        let objects = |fixed: bool| {
            let own = self.objects.iter().filter(move |(index, _)| (*index < 0) == fixed);
            let id = move |index: i64| if fixed { index - first } else { index };
            own.filter_map(move |(index, keys)| {
                Some(format!("id: {}, {}", id(*index), keys.as_ref()?))
            })
        };
        let live_in = |entry: &&str| match entry.split_once(" in ") {
            Some((reg, vreg)) => format!("reg: {}, virtual-reg: {}", quoted(reg), quoted(vreg)),
            None => format!("reg: {}", quoted(entry)),
        };
        [
            list("liveins", "", self.live_ins.iter().map(live_in)),
            list("fixedStack", "", objects(true)),
            list("stack", "", objects(false)),
            list("constants", "", self.constants),
            list("jumpTable:\n  kind: block-address\n  entries", "  ", self.jump_tables),
        ]
        .concat()
    }
}
