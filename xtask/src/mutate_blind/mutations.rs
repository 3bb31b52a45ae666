//! Edits of a file's text. They know what a token looks like, and nothing of what it means.

use std::ops::Range;

use fastrand::Rng;
use mirlathe_ir::ir_tokens;
use mirlathe_targets::Table;

use super::specimen::Specimen;
use super::vocabulary::*;

/// The lines that reach the object file, yet are no code.
const NOTES: [&str; 3] = ["source_filename", "!llvm.ident", "clang version"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Zone {
    Ir,
    Header,
    Body,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Edit {
    /// A token, an operand or a clause gives way to another. Either may be empty.
    Replace {
        old: String,
        new: String,
    },
    SwapOperands,
    Delete,
    Repeat,
    /// With this later line.
    Swap(usize),
}

pub(super) struct Mutant {
    pub(super) text: String,
    pub(super) zone: Zone,
    /// Counted from 0.
    pub(super) line: usize,
    pub(super) edit: Edit,
}

pub(super) struct Mutator<'a> {
    lines: Vec<&'a str>,
    /// The lines of each zone that are neither blank nor comments.
    zones: [Vec<usize>; 3],
    table: Option<Table>,
    rng: Rng,
}

/// The tokens that are more than punctuation. A register is apart from its sub-register index.
fn words(line: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for (at, token) in ir_tokens(line) {
        let is_register =
            token.starts_with('%') && token[1..].starts_with(|it: char| it.is_ascii_digit());
        match token.find('.').filter(|_| is_register) {
            Some(dot) => found.extend([at..at + dot, at + dot + 1..at + token.len()]),
            None if token.contains(char::is_alphanumeric) => found.push(at..at + token.len()),
            None => {}
        }
    }
    found
}

/// The pieces of `line` between commas, at any depth, without the spaces around them.
fn clauses(line: &str) -> Vec<Range<usize>> {
    let (mut starts, mut found) = (vec![0], Vec::new());
    let mut close = |start: usize, end: usize| {
        let text = &line[start..end];
        let start = start + text.len() - text.trim_start().len();
        found.extend(Some(start..start + text.trim().len()).filter(|range| !range.is_empty()));
    };
    for (at, token) in ir_tokens(line).chain([(line.len(), ",")]) {
        match token {
            "(" | "{" | "[" => starts.push(at + 1),
            ")" | "}" | "]" if starts.len() > 1 => {
                starts.pop().into_iter().for_each(|it| close(it, at))
            }
            "," | ":" | "="
                if token == ","
                    || line[at + 1..].starts_with(' ')
                    || line[at..].starts_with("::") =>
            {
                starts
                    .last_mut()
                    .into_iter()
                    .for_each(|it| close(std::mem::replace(it, at + 1), at));
            }
            _ => {}
        }
    }
    found
}

/// What a token has in common with those that could stand in its place: `%bb.`, `$`, `s` of `s32`.
fn sort_of(token: &str) -> &str {
    match token.as_bytes() {
        [b'%', b'a'..=b'z', ..] => token.find('.').map_or("%", |dot| &token[..=dot]),
        [b'%' | b'$' | b'@' | b'!' | b'#' | b'"', ..] => &token[..1],
        _ => token.trim_end_matches(|it: char| it.is_ascii_digit()),
    }
}

impl<'a> Mutator<'a> {
    pub(super) fn new(specimen: &'a Specimen, seed: u64) -> Mutator<'a> {
        let lines = Vec::from_iter(specimen.text().lines());
        let (mut zones, mut zone) = <([Vec<usize>; 3], usize)>::default();
        for (index, line) in lines.iter().enumerate() {
            zone += usize::from(line.starts_with("name:") || line.starts_with("body:"));
            if !line.trim().is_empty()
                && !line.trim().starts_with([';', '.'])
                && !line.starts_with(['-', 'b'])
                && !NOTES.iter().any(|note| line.contains(note))
            {
                zones[zone.min(2)].push(index);
            }
        }
        let function = specimen.module.functions.first();
        let table = function.and_then(|it| specimen.target.subtarget(&specimen.module, it).table());
        Mutator { lines, zones, table, rng: Rng::with_seed(!seed) }
    }

    /// A mutant, unless the edit that was drawn has no place on the line that was drawn.
    pub(super) fn next(&mut self) -> Option<Mutant> {
        let zone = match self.rng.u32(..100) {
            0..8 => Zone::Ir,
            8..24 => Zone::Header,
            _ => Zone::Body,
        };
        let place = self.rng.choice(0..self.zones[zone as usize].len())?;
        let line = self.zones[zone as usize][place];
        let mut lines = self.lines.clone();
        let changed;
        let edit = match self.rng.u32(..100) {
            0..6 => {
                lines.remove(line);
                Edit::Delete
            }
            6..10 => {
                lines.insert(line, lines[line]);
                Edit::Repeat
            }
            10..20 if zone == Zone::Body => {
                let distance = if self.rng.bool() { 1 } else { self.rng.usize(1..12) };
                let other = *self.zones[zone as usize].get(place + distance)?;
                lines.swap(line, other);
                Edit::Swap(other)
            }
            20..25 => {
                changed = self.swap_operands(lines[line])?;
                lines[line] = &changed;
                Edit::SwapOperands
            }
            draw => {
                let text = lines[line];
                let (range, new) = match draw {
                    25..38 => self.removal(text).map(|range| (range, String::new()))?,
                    38..56 => self.insertion(zone, text).map(|(at, word)| (at..at, word))?,
                    _ => self.replacement(zone, text)?,
                };
                changed = format!("{}{new}{}", &text[..range.start], &text[range.end..]);
                lines[line] = &changed;
                let bare = |text: &str| text.trim_matches([' ', ',', '(', ')']).to_owned();
                Edit::Replace { old: bare(&text[range]), new: bare(&new) }
            }
        };
        (lines != self.lines).then(|| Mutant { text: lines.join("\n") + "\n", zone, line, edit })
    }

    fn word_of(&mut self, list: &'static str) -> Option<&'static str> {
        self.rng.choice(Vec::from_iter(list.split_whitespace()))
    }

    fn opcode_in(&self, line: &str) -> Option<Range<usize>> {
        words(line)
            .into_iter()
            .find(|it| self.table.and_then(|t| t.opcode(&line[it.clone()])).is_some())
    }

    fn swap_operands(&mut self, line: &str) -> Option<String> {
        let behind = self.opcode_in(line).map_or(0, |opcode| opcode.end);
        let clauses = clauses(&line[behind..]);
        let first = self.rng.choice(0..clauses.len())?;
        let [a, b] = [first, first + self.rng.usize(1..3)].map(|index| clauses.get(index));
        let (head, rest, (a, b)) = (&line[..behind], &line[behind..], a.zip(b)?);
        let between = rest.get(a.end..b.start)?;
        Some(
            [head, &rest[..a.start], &rest[b.clone()], between, &rest[a.clone()], &rest[b.end..]]
                .concat(),
        )
    }

    /// A word, a clause with its comma, where an access points, or all memory operands.
    fn removal(&mut self, line: &str) -> Option<Range<usize>> {
        let found = |word| line.find(word);
        match self.rng.u32(..10) {
            0 => Some(found(" :: ")?..line.len()),
            1 => {
                let start = found(" from ").or(found(" into ")).or(found(" on "))?;
                Some(start..start + line[start..].find([',', ')'])?)
            }
            2..6 => {
                let clause = self.rng.choice(clauses(line))?;
                Some(line[..clause.start].strip_suffix(", ")?.len()..clause.end)
            }
            _ => {
                let is_word = |it: &Range<usize>| {
                    line[it.clone()].starts_with(|it: char| it.is_lowercase() || it == '"')
                };
                let word =
                    self.rng.choice(Vec::from_iter(words(line).into_iter().filter(is_word)))?;
                Some(word.start..word.end + usize::from(line[word.end..].starts_with(' ')))
            }
        }
    }

    fn insertion(&mut self, zone: Zone, line: &str) -> Option<(usize, String)> {
        let behind = |word: &str| line.find(word).map(|at| at + word.len());
        let all = words(line);
        let starts = |is_it: &dyn Fn(&str) -> bool| {
            Vec::from_iter(all.iter().filter(|&it| is_it(&line[it.clone()])).map(|it| it.start))
        };
        let (at, list) = match (zone, self.rng.u32(..8)) {
            (Zone::Ir, _) if line.trim_start().starts_with("attributes") => {
                (behind("{ ")?, FUNCTION_ATTRIBUTES)
            }
            (Zone::Ir, 0..4) => {
                (self.rng.choice(starts(&|it| it.starts_with('%')))?, PARAMETER_ATTRIBUTES)
            }
            (Zone::Ir, _) => {
                (behind("define ").or(behind("declare ")).or(behind(" = "))?, GLOBAL_WORDS)
            }
            (Zone::Header, _) => {
                let at = behind("''").map(|end| end - 1).or(behind("[]").map(|end| end - 1))?;
                let sigil = self.rng.choice(["$", "%bb.", "%stack."])?;
                let name = self.seen(&|token, _| sort_of(token) == sigil)?;
                return Some((
                    at,
                    if line[at..].starts_with(']') { format!("'{name}'") } else { name },
                ));
            }
            _ if line.trim_start().starts_with("bb.") => {
                let attribute = self.rng.choice(BLOCK_ATTRIBUTES)?;
                return Some(match line.rfind(')') {
                    Some(at) => (at, format!(", {attribute}")),
                    None => (line.rfind(':')?, format!(" ({attribute})")),
                });
            }
            (_, 0) => (self.opcode_in(line)?.start, INSTRUCTION_FLAGS),
            (_, 1 | 2) => {
                let is_register = |it: &str| matches!(sort_of(it), "$" | "%");
                (self.rng.choice(starts(&is_register))?, REGISTER_FLAGS)
            }
            (_, 3) => {
                let at = line.find(" :: ").unwrap_or(line.len());
                let kind = self.word_of("implicit implicit-def")?;
                return Some((at, format!(", {kind} {}", self.seen(&|it, _| sort_of(it) == "$")?)));
            }
            (_, 4 | 5) => (behind(":: (")?, MEMORY_FLAGS),
            (_, 6) => (
                behind("store ").or(behind("load "))?,
                self.rng.choice([ORDERINGS, ORDERINGS, SCOPES])?,
            ),
            _ => {
                let at = behind(":: (").and(line.rfind(')'))?;
                let clause =
                    match self.word_of("align align addrspace !tbaa !alias.scope !noalias")? {
                        kind if kind.starts_with('!') => {
                            format!("{kind} {}", self.seen(&|_, before| before == kind)?)
                        }
                        key => format!("{key} {}", 1 << self.rng.u32(..7)),
                    };
                return Some((at, format!(", {clause}")));
            }
        };
        Some((at, format!("{} ", self.word_of(list)?)))
    }

    /// A token of the header or the body for which, with the word before it, `is_it` holds.
    fn seen(&mut self, is_it: &dyn Fn(&str, &str) -> bool) -> Option<String> {
        self.seen_in(Zone::Body, is_it)
    }

    fn seen_in(&mut self, zone: Zone, is_it: &dyn Fn(&str, &str) -> bool) -> Option<String> {
        let mut found = Vec::new();
        for line in self.zones[zone as usize].iter().map(|&index| self.lines[index]) {
            let mut before = "";
            for token in words(line).into_iter().map(|range| &line[range]) {
                found.extend(Some(token).filter(|_| is_it(token, before)));
                before = token;
            }
        }
        self.rng.choice(found).map(str::to_owned)
    }

    fn replacement(&mut self, zone: Zone, line: &str) -> Option<(Range<usize>, String)> {
        let mut all = words(line);
        // A key stays: no other is known to llc.
        all.retain(|it| zone != Zone::Header || !line[it.end..].starts_with(':'));
        let range = self.rng.choice(all)?;
        let token = &line[range.clone()];
        let listed =
            FAMILIES.iter().filter(|family| family.split_whitespace().any(|it| it == token));
        let new = if let Some(family) = self.rng.choice(Vec::from_iter(listed)) {
            self.word_of(family)?.to_owned()
        } else if let Some(new) = self.number(token).or_else(|| self.tabled(token)) {
            new
        } else if token.starts_with('"') && self.rng.bool() {
            self.feature_flipped(token)?
        } else {
            let zone =
                if zone == Zone::Ir || token.starts_with('@') { Zone::Ir } else { Zone::Body };
            self.seen_in(zone, &|it, _| it != token && sort_of(it) == sort_of(token))?
        };
        Some((range, new))
    }

    /// Another number, also for the one in `s32`, `0x40` or `1.5`.
    fn number(&mut self, token: &str) -> Option<String> {
        let bit = self.rng.u32(..64);
        if let Some(digits) = token.strip_prefix("0x") {
            let flipped = u64::from_str_radix(digits, 16).ok()?
                ^ 1 << (bit % (4 * digits.len() as u32).max(1));
            return Some(format!("0x{flipped:0width$X}", width = digits.len()));
        } else if let Some((whole, fraction)) = token.split_once('.') {
            return Some(format!("{}.{fraction}", whole.parse::<i64>().ok()?.wrapping_add(1)));
        }
        let digits = token.strip_prefix(['s', 'i', 'p']).unwrap_or(token);
        let value: i64 = digits.parse().ok()?;
        let choices = [
            value.wrapping_add(1),
            value.wrapping_sub(1),
            value.wrapping_mul(2),
            value.wrapping_mul(4),
            value / 2,
            value.wrapping_add(8),
            value.wrapping_neg(),
            value ^ 1 << (bit % 6),
            value ^ 1 << bit,
            0,
        ];
        Some(format!("{}{}", &token[..token.len() - digits.len()], self.rng.choice(choices)?))
    }

    /// One of the names that lie near `name` in `sorted`, or at times any of them.
    fn near(&mut self, sorted: &[&'static str], name: &str) -> Option<String> {
        let at = sorted.partition_point(|it| *it < name);
        let reach = if self.rng.u32(..3) == 0 { sorted.len() } else { 3 };
        let near = &sorted[at.saturating_sub(reach)..sorted.len().min(at + reach + 1)];
        self.rng.choice(near).map(|&name| name.to_owned())
    }

    /// Another opcode, class, sub-register index, mask or register of the tables.
    fn tabled(&mut self, token: &str) -> Option<String> {
        let table = self.table?;
        let lower = |name: &str| name.eq_ignore_ascii_case(token);
        let mut names = if let Some(opcode) = table.opcode(token) {
            lookalikes(table, opcode)
        } else if let Some(reg) = token.strip_prefix('$').and_then(|name| table.register(name)) {
            // Most often it is one that the function has.
            let class = table.minimal_class(reg).filter(|_| self.rng.u32(..3) == 0)?;
            let wider = table.classes().filter(|&it| table.is_sub_class(class, it));
            let class = self.rng.choice(Vec::from_iter(wider))?;
            let other = self.rng.choice(Vec::from_iter(table.members(class)))?;
            return Some(format!("${}", table.register_name(other).to_lowercase()));
        } else if let Some(class) = table.class(token) {
            let is_related = |&it: &_| table.class_bits(it) == table.class_bits(class);
            table.classes().filter(is_related).map(|it| table.class_name(it)).collect()
        } else if table.sub_index(token.trim_start_matches("%subreg.")).is_some() {
            let mut names = Vec::from_iter(table.sub_indices().map(|it| table.sub_index_name(it)));
            names.sort_unstable();
            let index = token.trim_start_matches("%subreg.");
            return Some(format!(
                "{}{}",
                &token[..token.len() - index.len()],
                self.near(&names, index)?
            ));
        } else if table.masks().any(|it| lower(table.mask_name(it))) {
            table.masks().map(|it| table.mask_name(it)).collect()
        } else {
            return None;
        };
        names.sort_unstable();
        self.near(&names, token)
    }

    /// A quoted list of features with the sign of one turned, or a quoted truth value negated.
    fn feature_flipped(&mut self, token: &str) -> Option<String> {
        match token {
            "\"true\"" => return Some("\"false\"".to_owned()),
            "\"false\"" => return Some("\"true\"".to_owned()),
            _ => {}
        }
        let signs =
            token.match_indices(['+', '-']).filter(|(at, _)| token[..*at].ends_with(['"', ',']));
        let (at, sign) = self.rng.choice(Vec::from_iter(signs))?;
        Some([&token[..at], if sign == "+" { "-" } else { "+" }, &token[at + 1..]].concat())
    }
}
