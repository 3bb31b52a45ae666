//! Lists of passes with their options, in LLVM's spelling: `a<flag;number=3>,b`.

use crate::{BUILDS, PASSES, Pass, PassInfo};

/// A pass with its options, and its row.
pub(crate) type Built = (&'static PassInfo, Box<dyn Pass>);

/// An option of a pass.
#[derive(Debug)]
pub struct OptionInfo {
    /// Its name in `<...>`.
    pub name: &'static str,
    /// What it takes.
    pub kind: OptionKind,
    /// One line for `--list-passes`.
    pub help: &'static str,
    /// The flag of LLVM's, without its dash, that also sets it.
    pub llvm_flag: Option<&'static str>,
}

/// What an option takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionKind {
    /// Nothing, or a truth value. `no-NAME` turns it off.
    Flag,
    /// A number from the first to the second.
    Number(u64, u64),
}

/// The options given to one pass. Of two that are the same, the later counts.
#[derive(Clone, Debug, Default)]
pub struct Options(Vec<(&'static str, u64)>);

/// A list of passes that makes no sense.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SpecError(String);

impl Options {
    /// Whether the flag `name` is on.
    pub fn flag(&self, name: &str) -> bool {
        self.number(name).is_some_and(|value| value != 0)
    }

    /// The number `name`, if it was given.
    pub fn number(&self, name: &str) -> Option<u64> {
        self.0.iter().rfind(|(given, _)| *given == name).map(|&(_, value)| value)
    }

    fn set(
        &mut self,
        pass: &PassInfo,
        option: &OptionInfo,
        value: Option<&str>,
    ) -> Result<(), SpecError> {
        let number = match (option.kind, value) {
            (OptionKind::Flag, None | Some("" | "1" | "true" | "True" | "TRUE")) => Some(1),
            (OptionKind::Flag, Some("0" | "false" | "False" | "FALSE")) => Some(0),
            (OptionKind::Number(least, most), Some(text)) => {
                text.parse().ok().filter(|number| (least..=most).contains(number))
            }
            _ => None,
        };
        let wanted = match option.kind {
            OptionKind::Flag => "`true`, `false` or no value".to_owned(),
            OptionKind::Number(least, most) if most >= u32::MAX.into() => {
                format!("a number of {least} or more")
            }
            OptionKind::Number(least, most) => format!("a number from {least} to {most}"),
        };
        let given = value.map_or(String::new(), |value| format!(", not `{value}`"));
        let wrong =
            || SpecError(format!("`{}` of {} takes {wanted}{given}", option.name, pass.name));
        self.0.push((option.name, number.ok_or_else(wrong)?));
        Ok(())
    }
}

/// The passes of `list`. `llvm_flags` are names without dashes, each with its value; an option in
/// the list outranks them.
pub(crate) fn parse(list: &str, llvm_flags: &[(&str, &str)]) -> Result<Vec<Built>, SpecError> {
    split_list(list).into_iter().map(|item| parse_pass(item, llvm_flags)).collect()
}

/// The passes of `list`, each with its options.
pub fn split_list(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let items = list.split(|character| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        character == ',' && depth == 0
    });
    items.map(str::trim).filter(|&item| item != "none" && !list.trim().is_empty()).collect()
}

fn parse_pass(item: &str, llvm_flags: &[(&str, &str)]) -> Result<Built, SpecError> {
    let unclosed = || SpecError(format!("expected `>` at the end of `{item}`"));
    let (name, inner) = match item.split_once('<') {
        Some((name, rest)) => (name, rest.strip_suffix('>').ok_or_else(unclosed)?),
        None => (item, ""),
    };
    let is_named = |pass: &PassInfo| pass.name == name || pass.aliases.contains(&name);
    let Some((&pass, build)) = PASSES.iter().zip(BUILDS).find(|(pass, _)| is_named(pass)) else {
        let all = Vec::from_iter(PASSES.iter().map(|pass| pass.name)).join(", ");
        return Err(SpecError(format!("there is no pass `{name}`; the passes are {all}")));
    };
    let mut options = Options::default();
    for &(flag, value) in llvm_flags {
        if let Some(option) = pass.options.iter().find(|option| option.llvm_flag == Some(flag)) {
            options.set(pass, option, Some(value))?;
        }
    }
    for text in inner.split([';', ',']).map(str::trim).filter(|text| !text.is_empty()) {
        let (option, value) = parse_option(pass, text)?;
        options.set(pass, option, value)?;
    }
    Ok((pass, build(&options)))
}

/// `NAME`, `NAME=VALUE` or `no-NAME`.
fn parse_option<'t>(
    pass: &PassInfo,
    text: &'t str,
) -> Result<(&'static OptionInfo, Option<&'t str>), SpecError> {
    let (key, value) = text.split_once('=').map_or((text, None), |(key, value)| (key, Some(value)));
    let find = |key: &str| pass.options.iter().find(|option| option.name == key);
    let negated = text.strip_prefix("no-").and_then(find).filter(|it| it.kind == OptionKind::Flag);
    let found = find(key).map(|option| (option, value));
    found.or(negated.map(|option| (option, Some("0")))).ok_or_else(|| {
        let names: Vec<&str> = pass.options.iter().map(|option| option.name).collect();
        let has = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        SpecError(format!("{} has no option `{key}`; it has {has}", pass.name))
    })
}
