//! The names that may stand at the cursor.

use mirlathe_ir::schema::{instruction_flags, known_keys, memory_flags, register_flags};
use mirlathe_targets::Table;
use serde_json::{Value, json};

use crate::document::Scope;
use crate::tokens::{Space, is_name_byte, section_at};

/// The client asks again as more is typed.
const MOST: usize = 300;

const LINE_WORDS: [&str; 2] = ["liveins:", "successors:"];
const OPERAND_WORDS: [&str; 2] = ["target-flags", "debug-location"];

/// As the protocol numbers the kinds of completion.
#[derive(Clone, Copy)]
enum Sort {
    Function = 3,
    Variable = 6,
    Class = 7,
    Property = 10,
    Keyword = 14,
    Constant = 21,
}

type Names = Vec<(Sort, String)>;

fn names<'a>(sort: Sort, all: impl IntoIterator<Item = &'a str>) -> Names {
    all.into_iter().map(|name| (sort, name.to_owned())).collect()
}

fn classes(table: Table) -> Names {
    let banks = table.banks().map(|bank| table.bank_name(bank));
    names(Sort::Class, table.classes().map(|class| table.class_name(class)).chain(banks))
}

fn parts(table: Table) -> Names {
    names(Sort::Property, table.sub_indices().map(|index| table.sub_index_name(index)))
}

fn entities(scope: &Scope) -> Names {
    let Some(function) = scope.function else { return Vec::new() };
    let all =
        Space::all().flat_map(|space| space.entities(function)).filter(|&it| function.exists(it));
    all.map(|entity| (Sort::Variable, function.name_of(entity))).collect()
}

/// What may begin with a word in the body, behind `before` on its line.
fn in_body(scope: &Scope, before: &str) -> Names {
    let table = scope.subtarget.table();
    if before.contains("::") {
        return names(
            Sort::Keyword,
            memory_flags().chain(["load", "store", "from", "into", "align"]),
        );
    }
    if before.rsplit_once("target-flags(").is_some_and(|(_, inside)| !inside.contains(')')) {
        return names(
            Sort::Constant,
            scope.subtarget.arch().into_iter().flat_map(|it| it.operand_flags()),
        );
    }
    let code = before.rsplit_once('=').map_or(before, |(_, code)| code);
    if code.bytes().any(|byte| byte.is_ascii_uppercase() || matches!(byte, b'$' | b'%' | b':')) {
        let masks =
            table.into_iter().flat_map(|table| table.masks().map(move |it| table.mask_name(it)));
        return [
            names(Sort::Keyword, register_flags().chain(OPERAND_WORDS)),
            names(Sort::Constant, masks),
        ]
        .concat();
    }
    let opcodes = table.into_iter().flat_map(Table::opcodes).map(|opcode| opcode.name());
    let words = register_flags().chain(instruction_flags()).chain(LINE_WORDS);
    [names(Sort::Keyword, words), names(Sort::Function, opcodes)].concat()
}

/// The candidates behind `line`, and how many of its last bytes they would replace.
fn candidates(scope: &Scope, line: &str, section: Option<&str>) -> (Names, usize) {
    let of_table = |list: fn(Table) -> Names| scope.subtarget.table().map(list).unwrap_or_default();
    let word = line.bytes().rev().take_while(|&byte| is_name_byte(byte)).count();
    let before = &line[..line.len() - word];
    // All of the operand so far, such as `%7.sub_32:gp`.
    let operand = line.rsplit([' ', '\t', ',', '(', '\'']).next().unwrap_or("");
    let is_numbered = Space::all().skip(1).any(|space| operand.starts_with(space.prefix()));
    if before.ends_with('$') {
        let registers = |table: Table| {
            Vec::from_iter(
                table
                    .registers()
                    .map(|reg| (Sort::Variable, format!("${}", table.register_name(reg)))),
            )
        };
        ([vec![(Sort::Variable, "$noreg".to_owned())], of_table(registers)].concat(), word + 1)
    } else if operand.starts_with('%') && (is_numbered || before.ends_with('%')) {
        (entities(scope), operand.len())
    } else if operand.starts_with('%') {
        (of_table(if before.ends_with(':') { classes } else { parts }), word)
    } else if section == Some("body") {
        (in_body(scope, before), word)
    } else if before.trim_end().ends_with("class:") {
        (of_table(classes), word)
    } else if before.trim_end().ends_with(':') {
        (names(Sort::Keyword, ["true", "false"]), word)
    } else {
        (names(Sort::Property, known_keys(section)), word)
    }
}

pub(crate) fn complete(scope: &Scope, offset: usize) -> Option<Value> {
    let before = &scope.text[..offset];
    let line = before.rsplit(['\n', '\r']).next().filter(|line| !line.contains([';', '#']))?;
    let (mut all, typed) = candidates(scope, line, section_at(before));
    let prefix = &before.as_bytes()[offset - typed..];
    all.retain(|(_, name)| {
        name.as_bytes().get(..typed).is_some_and(|it| it.eq_ignore_ascii_case(prefix))
    });
    all.sort_by_key(|(_, name)| name.len());
    let range = scope.range(offset - typed..offset);
    let item = |(sort, name): &(Sort, String)| json!({ "label": name, "kind": *sort as u8, "textEdit": { "range": range, "newText": name } });
    Some(
        json!({ "isIncomplete": all.len() > MOST, "items": Vec::from_iter(all.iter().take(MOST).map(item)) }),
    )
}
