//! Quick fixes, renaming, renumbering and tidying. Each changes a copy of the function and prints it.

use std::borrow::Cow;

use mirlathe_ir::limits::MAX_NUMBER;
use mirlathe_ir::{Entity, Function, Reg, Style, VRegName, ir_tokens};
use serde_json::{Value, json};

use crate::document::Scope;
use crate::text::Bytes;
use crate::tokens::{Kind, Space, Token};

/// The line `new` with the `/* */` comments of `old`, each behind the operand that it was with.
fn with_comments<'n>(old: &str, new: &'n str) -> Cow<'n, str> {
    let commas =
        |line: &str| Vec::from_iter(ir_tokens(line).filter(|it| it.1 == ",").map(|it| it.0));
    let (mut code, mut rest, mut line) = (String::new(), old, Cow::Borrowed(new));
    let mut comments = Vec::new();
    while let Some((before, (text, after))) =
        rest.split_once("/*").and_then(|it| Some((it.0, it.1.split_once("*/")?)))
    {
        code += before;
        comments.push((commas(&code).len(), format!(" /*{text}*/")));
        rest = after;
    }
    let (ends, last) =
        (commas(new), [" ::", " ;", " {", "\r", "\n"].iter().filter_map(|it| new.find(it)).min());
    for (nth, comment) in comments.iter().rev().filter(|it| !new.contains(it.1.trim())) {
        let at = ends.get(*nth).copied().into_iter().chain(last).min().unwrap_or(new.len());
        line.to_mut().insert_str(at, comment);
    }
    line
}

/// The pieces of `old` to replace so that it becomes `new`: line by line if their number stays.
fn differences<'n>(old: &str, new: &'n str) -> Vec<(Bytes, Cow<'n, str>)> {
    let [before, after] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let size = |lines: &[&str]| lines.iter().map(|line| line.len()).sum::<usize>();
    if before.len() == after.len() {
        let mut next = 0;
        let lines = before.iter().zip(new.split_inclusive('\n')).filter_map(|(old, new)| {
            next += old.len();
            (*old != new).then(|| (next - old.len()..next, with_comments(old, new)))
        });
        return lines.collect();
    }
    let same = before.iter().zip(&after).take_while(|(a, b)| a == b).count();
    let ends = before[same..].iter().rev().zip(after[same..].iter().rev());
    let same_end = ends.take_while(|(a, b)| a == b).count();
    let (start, tail) = (size(&before[..same]), size(&before[before.len() - same_end..]));
    vec![(start..old.len() - tail, new[start..new.len() - tail].into())]
}

impl Scope<'_> {
    fn text_edit(&self, bytes: Bytes, text: &str) -> Value {
        json!({ "range": self.range(bytes), "newText": text })
    }

    /// The function, if it was read whole, as it must be to be printed.
    fn editable(&self) -> Option<&Function> {
        self.function.filter(|_| self.part.syntax.is_empty())
    }

    /// The edits of the text that `change` comes to.
    fn edits(&self, function: &Function, change: impl FnOnce(&mut Function)) -> Vec<Value> {
        let (old, mut changed) = (function.print(), function.clone());
        change(&mut changed);
        let new =
            changed.print_with(Style { reprint: false, spelling: Some(self.document.target()) });
        let Some(start) = self.text.rfind(&*old) else { return Vec::new() };
        let all = differences(&old, &new).into_iter();
        all.map(|(bytes, text)| self.text_edit(start + bytes.start..start + bytes.end, &text))
            .collect()
    }
}

/// The code actions for `selection`, whose edits are to the file `uri`.
pub(crate) fn actions(scope: &Scope, selection: Bytes, uri: &str) -> Vec<Value> {
    // A problem counts if it is anywhere on the selected lines.
    let start = scope.text[..selection.start].rfind('\n').map_or(0, |at| at + 1);
    let end = scope.text.get(selection.end..).and_then(|rest| rest.find('\n'));
    let end = end.map_or(scope.text.len(), |at| selection.end + at);
    let mut actions = Vec::new();
    let mut offer = |title: String, kind: &str, diagnostics: &[Value], edits: Vec<Value>| {
        let is_new = actions.iter().all(|other: &Value| other["title"] != title);
        if is_new && !edits.is_empty() {
            let edit = json!({ "changes": { uri: edits } });
            actions.push(
                json!({ "title": title, "kind": kind, "diagnostics": diagnostics, "edit": edit }),
            );
        }
    };
    /// Each costs a copy of the function.
    const MOST: usize = 16;
    for problem in
        scope.part.problems().filter(|it| it.range.start <= end && start <= it.range.end).take(MOST)
    {
        let diagnostics = [problem.json(scope.range(problem.range.clone()))];
        if let Some(right) = problem.respelling {
            let edit = scope.text_edit(problem.range.clone(), right);
            offer(format!("Change to `{right}`"), "quickfix", &diagnostics, vec![edit]);
        }
        for (function, fix) in
            problem.fixes.iter().filter_map(|fix| scope.editable().zip(Some(fix)))
        {
            let edits = scope.edits(function, |function| fix.apply(function, &scope.subtarget));
            offer(fix.title(function), "quickfix", &diagnostics, edits);
        }
    }
    if let Some(function) = scope.editable() {
        let title = "Renumber registers, blocks and stack objects".to_owned();
        offer(title, "refactor.rewrite", &[], scope.edits(function, mirlathe_reduce::renumber));
        let title = "Tidy: drop default keys and the table of registers".to_owned();
        offer(title, "refactor.rewrite", &[], scope.edits(function, mirlathe_reduce::tidy));
    }
    actions
}

/// The name at `offset`, if it is of a kind that can be changed.
pub(crate) fn renamable(scope: &Scope, offset: usize) -> Option<(Space, Token)> {
    let token = scope.token(offset)?;
    if let Kind::Name(space) = token.kind { Some((space, token)) } else { None }
}

/// The edits that give the name at `offset` the new one, with or without its sigil; else why not.
pub(crate) fn rename(scope: &Scope, offset: usize, new: &str) -> Result<Vec<Value>, String> {
    let (space, token) =
        renamable(scope, offset).ok_or("only what has a `%` name can be renamed")?;
    let function = scope.editable().ok_or("the function has a syntax error")?;
    let entity = space.entity(function, scope.id(&token)).ok_or("it is not defined")?;
    let new = new.trim().trim_start_matches('%').trim_start_matches(&space.prefix()[1..]);
    let number = new.parse::<u32>().ok().filter(|&number| number <= MAX_NUMBER);
    let id = number.map_or_else(|| new.to_owned(), |number| number.to_string());
    if space.entity(function, &id).is_some_and(|other| other != entity) {
        return Err(format!("there is a {}{id} already", space.prefix()));
    } else if function.is_pinned(entity) {
        return Err("text that is not understood names it".to_owned());
    }
    let is_word = new.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && new.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    match (entity, number) {
        (_, Some(number)) => Ok(scope.edits(function, |function| match entity {
            Entity::VReg(vreg) => function[vreg].name = VRegName::Number(number),
            Entity::Block(block) => function[block].number = number,
            Entity::Stack(object) => function[object].id = number,
            Entity::Constant(constant) => function[constant].id = number,
            Entity::JumpTable(table) => function[table].id = number,
            _ => {}
        })),
        (Entity::VReg(vreg), None) if is_word => {
            let data = &function[vreg];
            if data.hint.is_some() || !data.flags.is_empty() || data.fields().other_keys.is_some() {
                return Err(
                    "a named register can have no row, and this one's has more than its class"
                        .to_owned(),
                );
            }
            let is_live_in = function.live_ins().iter().any(|it| it.vreg == Some(vreg));
            if is_live_in || function.vregs().any(|it| function[it].hint == Some(Reg::Virt(vreg))) {
                return Err(
                    "the header names it as a live-in or a hint, where llc takes only a number"
                        .to_owned(),
                );
            }
            Ok(scope.edits(function, |function| function[vreg].name = VRegName::Named(new.into())))
        }
        (Entity::VReg(_), None) => {
            Err("a register's name is a number, or a word of letters, digits and `_`".to_owned())
        }
        _ => Err("it can only be given another number; its name is that of the IR".to_owned()),
    }
}
