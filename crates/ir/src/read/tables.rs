//! Reads the YAML keys of a function.

use super::scanner::Scanner;
use super::{Name, Parsed, Reader, error, mentions};
use crate::header::Section;
use crate::limits::MAX_NUMBER;
use crate::yaml::Keys;
use crate::*;

/// A node with the offset of its section in the source.
#[derive(Clone, Copy)]
struct Placed<'a> {
    node: &'a Node,
    base: usize,
}

impl<'a> Placed<'a> {
    fn at(self, node: &'a Node) -> Placed<'a> {
        Placed { node, base: self.base }
    }

    fn span(self) -> Span {
        Span::new(self.base + self.node.range.start, self.base + self.node.range.end)
    }

    /// The value of `key`, unless it is missing or empty.
    fn get(self, key: &str) -> Option<Placed<'a>> {
        self.node.get(key).filter(|node| node.as_str() != Some("")).map(|node| self.at(node))
    }

    fn require(self, key: &str) -> Parsed<Placed<'a>> {
        self.get(key).map_or_else(|| error(self.span(), format!("this row has no `{key}`")), Ok)
    }

    fn rows(self) -> Parsed<impl Iterator<Item = Placed<'a>>> {
        if !self.node.is_null() && !matches!(self.node.value, Value::List(_)) {
            return error(self.span(), "expected a list");
        }
        Ok(self.node.items().iter().map(move |node| self.at(node)))
    }

    /// The row's entries, less those in `read`.
    fn keys(self, read: &[&str]) -> Keys<'a> {
        let mut keys = Keys::new(self.node.entries());
        keys.skip(read);
        keys
    }

    fn number<T: TryFrom<i128>>(self) -> Parsed<T> {
        let value = self.node.number();
        value.map_or_else(|| error(self.span(), "expected a number in the key's range"), Ok)
    }

    fn optional<T: TryFrom<i128>>(self, key: &str) -> Parsed<Option<T>> {
        self.get(key).map(Placed::number).transpose()
    }

    fn id(self) -> Parsed<u32> {
        let id = self.require("id")?;
        match id.number()? {
            number @ 0..=MAX_NUMBER => Ok(number),
            _ => error(id.span(), format!("numbers end at {MAX_NUMBER}")),
        }
    }
}

fn other_keys(keys: &Keys) -> Option<Symbol> {
    keys.spelled_rest().map(|text| Symbol::new(&text))
}

/// Whether the section is one line with a value that needs no parsing, as most are.
fn is_trivial(text: &str) -> bool {
    let value = text.split_once(':').map_or("", |(_, value)| value.trim_ascii());
    matches!(value, "[]" | "{}") || value.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// Whether the section is a mapping of plain words, one to a line, as llc writes `frameInfo`. Such a
/// one is valid YAML and names nothing.
fn is_plain_mapping(text: &str) -> bool {
    let is_word = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_entry = |line: &str| {
        let Some((key, value)) = line.strip_prefix("  ").and_then(|it| it.split_once(':')) else {
            return false;
        };
        let word = value.trim_start_matches(' ');
        (1..100).contains(&key.len())
            && is_word(key)
            && word.len() < value.len()
            && (is_word(word) || matches!(word, "''" | "[]"))
    };
    let mut lines = text.lines();
    matches!(lines.next(), Some("frameInfo:" | "machineFunctionInfo:")) && lines.all(is_entry)
}

impl Reader<'_> {
    /// Reads all keys but the body. Returns the call sites, which have yet to find their calls.
    pub(super) fn tables(&mut self) -> Vec<CallSite> {
        let (mut call_sites, errors_before) = (Vec::new(), self.errors.len());
        let mut sections = self.function.header.sections.clone();
        // Other keys may name stack objects, whose names must be known by then.
        sections.sort_by_key(|section| !matches!(section.key.as_str(), "registers" | "stack"));
        for Section { key, span, .. } in sections {
            let text = &self.text[span.range()];
            if key == "body" || key != "name" && is_trivial(text) || is_plain_mapping(text) {
                continue;
            }
            let base = span.start as usize;
            let node = yaml::parse_entry(text).or_else(|(at, message)| {
                let at = base + at.min(text.trim_end().len());
                error(Span::new(at, at), format!("in `{key}`: {message}"))
            });
            let read =
                |node| self.table(key.as_str(), Placed { node: &node, base }, &mut call_sites);
            let result = node.and_then(read);
            self.note(result);
        }
        self.function.has_unread_keys = self.errors.len() > errors_before;
        if self.function.name.is_empty() && !self.function.has_unread_keys {
            let start = self.function.origin.opening.end as usize;
            self.note::<()>(error(Span::new(start, start), "this function has no `name`"));
        }
        call_sites
    }

    /// Reads each row of the list `value`, whatever is wrong with the others.
    fn each_row(&mut self, value: Placed, read: fn(&mut Self, Placed) -> Parsed<()>) -> Parsed<()> {
        for row in value.rows()? {
            let result = read(self, row);
            self.note(result);
        }
        Ok(())
    }

    fn table(&mut self, key: &str, value: Placed, call_sites: &mut Vec<CallSite>) -> Parsed<()> {
        match key {
            "name" => self.function.name = value.node.as_str().unwrap_or("").to_owned(),
            "registers" => self.each_row(value, Self::register_row)?,
            "liveins" => self.each_row(value, Self::live_in_row)?,
            "stack" => self.each_row(value, |reader, row| reader.stack_row(row, false))?,
            "fixedStack" => self.each_row(value, |reader, row| reader.stack_row(row, true))?,
            "constants" => self.each_row(value, Self::constant_row)?,
            "jumpTable" => {
                value.get("entries").map_or(Ok(()), |it| self.each_row(it, Self::jump_table_row))?
            }
            "callSites" | "calledGlobals" => {
                for row in value.rows()? {
                    let written = (row.require("bb")?.number()?, row.require("offset")?.number()?);
                    call_sites.push(CallSite { inst: None, span: row.span(), written });
                }
            }
            "frameInfo" | "machineFunctionInfo" => self.note_mentions(value),
            "machineMetadataNodes" => {}
            _ => self.pin(&self.text[value.span().range()]),
        }
        Ok(())
    }

    /// The entity that `row` declares.
    fn declare(&mut self, row: Placed, name: Name) -> Parsed<Entity> {
        let entity = self.entity(name);
        match self.function.origin.rows.insert(entity, row.span()) {
            None => Ok(entity),
            Some(_) => {
                error(row.span(), format!("{} is declared twice", self.function.name_of(entity)))
            }
        }
    }

    /// Reads the scalar `value` with `read`, which must take all of it.
    fn scalar<T>(&mut self, value: Placed, read: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let mut span = value.span();
        if self.text[span.range()].starts_with(['\'', '"']) {
            span = Span { start: span.start + 1, end: span.end - 1 };
        }
        self.scan = Scanner::new(self.text, span);
        let result = read(self)?;
        if self.scan.at_end() { Ok(result) } else { self.scan.expected("the end of the value") }
    }

    fn register_row(&mut self, row: Placed) -> Parsed<()> {
        let entity = self.declare(row, Name::VReg(VRegName::Number(row.id()?)))?;
        let hint = row.get("preferred-register");
        let hint = hint.map(|hint| self.scalar(hint, Self::bare_register)).transpose()?;
        row.require("class")?;
        if let Entity::VReg(vreg) = entity {
            let data = &mut self.function[vreg];
            let mut keys = row.keys(&["id", "preferred-register"]);
            (data.class, data.hint, data.declared) =
                (keys.text("class").map(Symbol::new), hint, true);
            let flags = keys.take("flags", |list| list.list(|it| it.as_str().map(Symbol::new)));
            data.flags = flags.unwrap_or_default().into();
            data.other_keys = other_keys(&keys);
            for (key, node) in keys.rest() {
                self.links(vreg, key, row.at(node))?;
            }
        }
        Ok(())
    }

    /// Reads another key of a register's row. It is not printed anew, so all that it names is pinned.
    fn links(&mut self, from: VReg, key: &str, value: Placed) -> Parsed<()> {
        self.pin(&self.text[value.span().range()]);
        let kind = match key {
            "split-from" => LinkKind::SplitFrom,
            "assigned-phys" => LinkKind::Assigned,
            "anti-hints" => LinkKind::AntiHint,
            _ => return Ok(()),
        };
        for (node, _) in value.node.scalars().filter(|(_, text)| !text.is_empty()) {
            let to = self.scalar(value.at(node), Self::bare_register)?;
            self.function.links.push(RegisterLink { from, kind, to });
        }
        Ok(())
    }

    fn live_in_row(&mut self, row: Placed) -> Parsed<()> {
        let reg = self.scalar(row.require("reg")?, |reader| reader.scan.physical())?;
        let mut vreg = None;
        if let Some(value) = row.get("virtual-reg") {
            vreg = self.scalar(value, Self::bare_register)?.as_virt();
            if vreg.is_none() {
                return error(value.span(), "expected a virtual register");
            }
        }
        self.function.live_ins.push(FunctionLiveIn { reg, vreg });
        Ok(())
    }

    fn stack_row(&mut self, row: Placed, fixed: bool) -> Parsed<()> {
        let id = row.id()?;
        let mut keys = row.keys(&["id", "size", "offset", "alignment"]);
        keys.skip(&["debug-info-variable", "debug-info-expression", "debug-info-location"]);
        let kinds = [StackKind::Default, StackKind::SpillSlot, StackKind::VariableSized];
        let kind =
            keys.take("type", |it| kinds.into_iter().find(|kind| it.as_str() == Some(kind.word())));
        let saved = keys.text("callee-saved-register");
        let data = StackObjectData {
            id,
            fixed,
            declared: true,
            name: keys.text("name").map(Symbol::new),
            kind: kind.unwrap_or_default(),
            size: row.optional("size")?.unwrap_or(0),
            offset: row.optional("offset")?.unwrap_or(0),
            alignment: row.optional("alignment")?,
            stack_id: keys.text("stack-id").filter(|&id| id != "default").map(Symbol::new),
            saved_register: saved.map(|name| name.trim_start_matches('$').into()),
            has_debug_variable: row.get("debug-info-variable").is_some(),
            is_immutable: keys.flag("isImmutable"),
            is_aliased: keys.flag("isAliased"),
            is_never_restored: keys.take("callee-saved-restored", Node::truth) == Some(false),
            local_offset: keys.number("local-offset"),
            other_keys: other_keys(&keys),
        };
        if let Entity::Stack(object) = self.declare(row, Name::Stack { fixed, id })? {
            self.function[object] = data;
        }
        Ok(())
    }

    fn constant_row(&mut self, row: Placed) -> Parsed<()> {
        let (id, mut keys) = (row.id()?, row.keys(&["id"]));
        let data = ConstantData {
            id,
            declared: true,
            value: keys.text("value").unwrap_or("").to_owned(),
            alignment: keys.number("alignment"),
            is_target_specific: keys.flag("isTargetSpecific"),
            other_keys: other_keys(&keys),
        };
        if let Entity::Constant(constant) = self.declare(row, Name::Constant(id))? {
            self.function[constant] = data;
        }
        Ok(())
    }

    fn jump_table_row(&mut self, row: Placed) -> Parsed<()> {
        let id = row.id()?;
        let entries = row.get("blocks").map(Placed::rows).transpose()?.into_iter().flatten();
        let blocks = entries.map(|entry| self.scalar(entry, Self::block_reference));
        let blocks = blocks.collect::<Parsed<_>>()?;
        if let Entity::JumpTable(table) = self.declare(row, Name::JumpTable(id))? {
            let other_keys = other_keys(&row.keys(&["id", "blocks"]));
            self.function[table] = JumpTableData { id, declared: true, blocks, other_keys };
        }
        Ok(())
    }

    fn note_mentions(&mut self, value: Placed) {
        for (node, text) in value.node.scalars().filter(|(_, text)| text.contains('%')) {
            match mentions(text).next().filter(|(_, range)| range.start == 0) {
                Some((name, _)) => {
                    let entity = self.entity(name);
                    self.function.mentions.push((entity, value.at(node).span()));
                }
                None => self.pin(text),
            }
        }
        // WebAssembly's unwind table maps bare block numbers to each other.
        for (from, to) in value.node.get("wasmEHFuncInfo").map_or(&[][..], Node::entries) {
            self.pin(&format!("%bb.{from} %bb.{}", to.as_str().unwrap_or("")));
        }
    }
}
