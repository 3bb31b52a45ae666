//! The operands that a dump spells otherwise than MIR: call masks, and the flag words of inline asm.

use std::borrow::Cow;

use mirlathe_targets::Table;

use crate::gaps::{Gap, Gaps};

/// `line` with its operands as MIR has them.
pub(crate) fn respell<'a>(line: &'a str, table: Option<Table>, gaps: &mut Gaps) -> Cow<'a, str> {
    let mut line = inline_asm(line, table, gaps).map_or(Cow::Borrowed(line), Cow::Owned);
    if let Some((before, rest)) = line.split_once("<regmask")
        && let Some((list, after)) = rest.split_once('>')
    {
        line = format!("{before}{}{after}", mask(list, table, gaps)).into();
    }
    line
}

/// The mask for `$a $b and 8 more...`: a dump shows the first registers, and counts the others.
fn mask(list: &str, table: Option<Table>, gaps: &mut Gaps) -> String {
    let shown = Vec::from_iter(list.split(' ').filter(|word| word.starts_with('$')));
    let count = list.split(' ').find_map(|word| word.parse::<usize>().ok());
    // Without its function at hand, LLVM does not even count.
    let more = count.unwrap_or(if list.contains("...") { usize::MAX } else { 0 });
    let mut known = Vec::new();
    if let Some(table) = table {
        let is_like = |&mask: &_| {
            let names = table.preserved(mask).map(|reg| table.register_name(reg));
            names.len().checked_sub(shown.len()) == Some(more)
                && names.zip(&shown).all(|(name, shown)| name == &shown[1..])
        };
        known.extend(table.masks().filter(is_like));
        if known.windows(2).any(|pair| table.preserved(pair[0]).ne(table.preserved(pair[1]))) {
            gaps.insert(Gap::Masks);
        }
    }
    let name =
        table.and_then(|it| known.iter().map(|&mask| it.mask_name(mask)).min_by_key(|it| it.len()));
    name.map(str::to_owned).unwrap_or_else(|| {
        gaps.extend((more > 0).then_some(Gap::Masks));
        format!("CustomRegMask({})", shown.join(","))
    })
}

/// The words behind the text of inline asm, in the order of their bits.
const EXTRAS: [&str; 7] =
    ["sideeffect", "alignstack", "inteldialect", "mayload", "maystore", "isconvergent", "unwind"];

/// The kinds of operand group, numbered from 1.
const KINDS: [&str; 6] = ["reguse", "regdef", "regdef-ec", "clobber", "imm", "mem"];

/// The memory constraints, numbered from 1.
const CONSTRAINTS: &str = "es i k m o v A Q R S T Um Un Uq Us Ut Uv Uy X Z ZB ZC Zy p ZQ ZR ZS ZT";

/// From `INLINEASM &"nop" [sideeffect], $0:[reguse:GR32], %1`; `None` if the line is not like that.
fn inline_asm(line: &str, table: Option<Table>, gaps: &mut Gaps) -> Option<String> {
    let text = line.find("INLINEASM")?;
    let text = text + line[text..].find(" &")? + 2;
    let end = match line[text..].strip_prefix('"') {
        Some(quoted) => text + quoted.find('"')? + 2,
        None => text + line[text..].find(' ')?,
    };
    let mut parts = line[end..].split(", ");
    let words = parts.next().filter(|words| words.starts_with(" ["))?;
    let (words, tail) = words.split_at(words.rfind(']')? + 1);
    let extras = (0..).zip(EXTRAS).filter(|(_, word)| words.contains(word));
    let mut operands = vec![format!("{}{tail}", extras.map(|(bit, _)| 1 << bit).sum::<u32>())];
    let parts = Vec::from_iter(parts);
    for (place, &part) in parts.iter().enumerate() {
        let Some(words) = group(part) else {
            operands.push(part.to_owned());
            continue;
        };
        // Behind the last group come the location and implicit operands; a clobber is one register.
        let is_own = |next: &&&str| {
            group(next).is_none() && !next.starts_with(['!', '<']) && !next.starts_with("debug-")
        };
        let own = Vec::from_iter(parts[place + 1..].iter().take_while(is_own));
        let is_last = parts[place + 1..].iter().all(|next| group(next).is_none());
        let implicit =
            own.iter().skip(1).rev().take_while(|it| is_last && it.starts_with("implicit"));
        let count = own.len() - implicit.count();
        operands.push(flag_word(words, count as u32, table, gaps)?.to_string());
    }
    Some(format!("{}, {}", &line[..end], operands.join(", ")))
}

/// What stands in the brackets of `$0:[reguse:GR32]`.
fn group(part: &str) -> Option<&str> {
    part.strip_prefix('$')?.split_once(":[")?.1.strip_suffix(']')
}

/// The word for `regdef:GR32`, `mem:m` or `reguse tiedto:$0`, which `count` operands follow.
fn flag_word(words: &str, count: u32, table: Option<Table>, gaps: &mut Gaps) -> Option<u32> {
    let first = words.split(' ').next()?;
    let (kind, detail) = first.split_once(':').unwrap_or((first, ""));
    let kind = KINDS.iter().position(|&it| it == kind)? as u32 + 1;
    let tied =
        words.split_once("tiedto:$").and_then(|it| it.1.split(' ').next()?.parse::<u16>().ok());
    let class = || Some(table?.class(&detail.to_ascii_lowercase())?.index());
    let high = match tied {
        Some(group) => 1 << 15 | u32::from(group),
        None if detail.is_empty() => 0,
        None => {
            let found = if kind == 6 {
                CONSTRAINTS.split(' ').position(|it| it == detail)
            } else {
                class()
            };
            gaps.extend(found.is_none().then_some(Gap::Classes));
            found.map_or(0, |place| place as u32 + 1)
        }
    };
    Some(kind | (count & 0x1fff) << 3 | high << 16 | u32::from(words.ends_with("foldable")) << 30)
}
