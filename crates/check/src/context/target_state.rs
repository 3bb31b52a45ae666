//! Compares `machineFunctionInfo`, by the roles that the target gives its keys.

use std::collections::{BTreeMap, BTreeSet};

use mirlathe_ir::{Entity, InfoValue};
use mirlathe_targets::state::{Key, key};

use crate::identity::Identities;
use crate::subject::Subject;
use crate::verdict::Side;

/// Each key with its value, in which an object has its common number.
fn entries<'a>(identities: &Identities<'a>, side: Side) -> BTreeMap<&'a str, String> {
    let function = identities.subjects[side].function;
    let text = |value: &InfoValue| match *value {
        InfoValue::Text(ref text) => text.clone(),
        InfoValue::Entity(Entity::Stack(object)) => {
            identities.objects.common(side, object).to_string()
        }
        InfoValue::Entity(entity) => function.name_of(entity),
    };
    function
        .info()
        .machine_function_info
        .iter()
        .map(|(path, value)| (&**path, text(value)))
        .collect()
}

fn list_name(path: &str) -> &str {
    path.split_once('.').map_or(path, |(name, _)| name)
}

/// Whether the code may name a register that overlaps `name`.
fn is_used(subject: Subject, name: &str) -> bool {
    let table = subject.subtarget.table();
    let reg = table.and_then(|table| table.register(name.trim_start_matches('$')));
    let operands = subject.code().flat_map(|data| data.regs());
    let mut named = operands.filter_map(|(_, it)| subject.subtarget.physical(it.reg));
    table.zip(reg).is_none_or(|(table, reg)| named.any(|other| table.overlap(reg, other)))
}

/// The first key that has changed in a way that its role does not allow.
pub(super) fn changed_key(identities: &Identities, lays_out: bool) -> Option<String> {
    let [before, after] = Side::BOTH.map(|side| entries(identities, side));
    let subject = identities.subjects[Side::After];
    let paths: BTreeSet<&str> = before.keys().chain(after.keys()).copied().collect();
    let is_kept = |path: &str| {
        let [old, new] = [&before, &after].map(|side| side.get(path).map(String::as_str));
        old == new
            || match key(subject.subtarget, subject.source().as_ref(), path) {
                Key::SetWithFrame(_) if lays_out => true,
                Key::Fixed(default) | Key::SetWithFrame(default) => {
                    old.or(default) == new.or(default)
                }
                Key::Derived => old.is_none(),
                Key::Grows => old.filter(|&it| it != "false").is_none_or(|old| {
                    after
                        .iter()
                        .any(|(other, new)| list_name(other) == list_name(path) && new == old)
                }),
                Key::DerivedScratch if old.is_none() => true,
                Key::Scratch | Key::DerivedScratch => {
                    new.is_none_or(|name| name.is_empty() || !is_used(subject, name))
                }
                Key::Hint => true,
            }
    };
    paths.into_iter().find(|path| !is_kept(path)).map(|path| format!("machineFunctionInfo.{path}"))
}
