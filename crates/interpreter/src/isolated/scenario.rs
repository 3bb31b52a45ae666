//! All that a function gets from outside.

use std::collections::BTreeMap;

use mirlathe_ir::{Entity, StackObject};
use mirlathe_semantics::values::{Listing, Storage, Word};

/// One thing that is given. Calls are counted from 1, and call 0 is the entry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    /// A word of a register after this call.
    Register(u32, Word),
    /// So many bytes at an address, after this call.
    Memory(u32, u64, u8),
    /// This call throws an exception.
    Throws(u32),
    /// This call ends the program.
    Exits(u32),
    /// The address of a global.
    Symbol(String),
    /// The address of an object in a frame that is not laid out.
    Object(StackObject),
    /// The stack pointer of such a frame.
    Bottom,
}

/// What is not given is zero, or lies wherever there is room.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scenario(pub BTreeMap<Key, u64>);

/// Makes up what a scenario lacks.
pub trait Inventor {
    /// A value of so many bits for `key`, unless it is to stay as it is.
    fn invent(&mut self, key: &Key, bits: u32) -> Option<u64>;
}

/// A number as a scenario has it: in hexadecimal, or in decimal with or without a sign.
pub fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok().or_else(|| text.parse::<i64>().ok().map(|it| it as u64)),
    }
}

impl Key {
    /// As `run --given` takes it.
    pub fn text(&self, listing: &Listing) -> String {
        let after =
            |call: u32, text: String| if call == 0 { text } else { format!("call{call}:{text}") };
        match *self {
            Key::Register(call, word) => after(call, word_name(listing, word)),
            Key::Memory(call, address, bytes) => after(call, format!("{address:#x}/{bytes}")),
            Key::Throws(call) => after(call, "throws".to_owned()),
            Key::Exits(call) => after(call, "exits".to_owned()),
            Key::Symbol(ref name) => format!("@{name}"),
            Key::Object(object) => listing.function().name_of(Entity::Stack(object)),
            Key::Bottom => "bottom".to_owned(),
        }
    }

    fn parse(text: &str, listing: &Listing) -> Option<Key> {
        if let Some(name) = text.strip_prefix('@') {
            return Some(Key::Symbol(name.to_owned()));
        } else if text.starts_with('%') {
            return listing
                .function()
                .stack_objects()
                .map(Key::Object)
                .find(|it| it.text(listing) == text);
        }
        let (call, text) = match text.strip_prefix("call").and_then(|it| it.split_once(':')) {
            Some((call, rest)) => (call.parse().ok().filter(|&it| it > 0)?, rest),
            None => (0, text),
        };
        Some(match text.split_once('/') {
            Some((address, bytes)) => Key::Memory(
                call,
                number(address)?,
                bytes.parse().ok().filter(|it| (1..=8).contains(it))?,
            ),
            None if text == "throws" => Key::Throws(call),
            None if text == "exits" => Key::Exits(call),
            None if text == "bottom" => Key::Bottom,
            None => {
                let (name, index) = text
                    .trim_start_matches('$')
                    .split_once('.')
                    .unwrap_or((text.trim_start_matches('$'), "0"));
                let field =
                    listing.lifter.geometry.named(name)?.fields().nth(index.parse().ok()?)?;
                Key::Register(call, (field.low == 0).then_some(field.word)?)
            }
        })
    }
}

/// The name of a register, with the number of the word if it is not the lowest.
pub(super) fn word_name(listing: &Listing, word: Word) -> String {
    let name = match word.storage {
        Storage::Cell(cell) => listing.lifter.machine.table.register_name(cell).to_owned(),
        Storage::Virtual(vreg) => listing.function().name_of(Entity::VReg(vreg)),
    };
    if word.index == 0 { name } else { format!("{name}.{}", word.index) }
}

impl Scenario {
    /// Reads pairs `KEY=VALUE`. The error is the first that is none.
    pub fn parse<'t>(
        pairs: impl IntoIterator<Item = &'t str>,
        listing: &Listing,
    ) -> Result<Scenario, &'t str> {
        let pair = |text: &str| {
            text.rsplit_once('=')
                .and_then(|(key, value)| Some((Key::parse(key, listing)?, number(value)?)))
        };
        pairs.into_iter().map(|text| pair(text).ok_or(text)).collect::<Result<_, _>>().map(Scenario)
    }

    /// The same the other way.
    pub fn pairs(&self, listing: &Listing) -> Vec<String> {
        let value = |value: u64| match value as i64 {
            small @ -4095..4096 => small.to_string(),
            _ => format!("{value:#x}"),
        };
        self.0.iter().map(|(key, &own)| format!("{}={}", key.text(listing), value(own))).collect()
    }
}
