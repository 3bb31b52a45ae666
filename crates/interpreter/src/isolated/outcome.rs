//! What a run has shown to the world, and what a search for other inputs wants to know of it.

use std::collections::BTreeMap;
use std::ops::Range;

use mirlathe_ir::{Block, Inst};
use mirlathe_semantics::values::{Bits, Field, Listing, Word, mask};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::memory::Byte;
use super::scenario::{Key, word_name};
use crate::stop::Cause;

/// A value with its history.
#[derive(Clone, Copy, Debug, Default)]
pub struct Datum {
    /// Its bits.
    pub bits: Bits,
    /// Those that are poison. They have the values that a machine would give them.
    pub poison: u128,
    /// The input that it has most from, by its number in [`Run::inputs`].
    pub origin: Option<u32>,
    /// The step that made it.
    pub maker: Option<u32>,
}

impl Datum {
    pub(super) fn number(value: u128) -> Datum {
        Datum { bits: Bits::defined(value), ..Datum::default() }
    }

    pub(super) fn undefined(bits: u32) -> Datum {
        Datum { bits: Bits { value: 0, undefined: mask(bits) }, ..Datum::default() }
    }

    /// Its `bits` from `low` up.
    pub fn part(self, low: u32, bits: u32) -> Datum {
        let [value, undefined, poison] =
            [self.bits.value, self.bits.undefined, self.poison].map(|it| it >> low & mask(bits));
        Datum { bits: Bits { value, undefined }, poison, ..self }
    }

    /// This with `part` in place of its `bits` from `low` up.
    pub(super) fn with(self, low: u32, bits: u32, part: Datum) -> Datum {
        let put =
            |whole: u128, part: u128| whole & !(mask(bits) << low) | (part & mask(bits)) << low;
        let (value, undefined) =
            (put(self.bits.value, part.bits.value), put(self.bits.undefined, part.bits.undefined));
        Datum {
            bits: Bits { value, undefined },
            poison: put(self.poison, part.poison),
            origin: self.origin.filter(|_| low > 0).or(part.origin),
            maker: part.maker.max(self.maker),
        }
    }

    /// In hexadecimal, with `?` for a digit that is not all defined, and `p` for one with poison.
    pub fn text(self, bits: u32) -> String {
        let digit = |nth: u32| match self.part(4 * nth, 4.min(bits - 4 * nth)) {
            digit if digit.bits.undefined != 0 => '?',
            digit if digit.poison != 0 => 'p',
            digit => char::from_digit(digit.bits.value as u32, 16).unwrap_or('?'),
        };
        let digits: String = (0..bits.div_ceil(4)).rev().map(digit).collect();
        match digits.trim_start_matches('0') {
            rest if !rest.is_empty() && digits.chars().all(|it| it == '?') => {
                "undefined".to_owned()
            }
            rest if !rest.is_empty() && digits.chars().all(|it| it == 'p') => "poison".to_owned(),
            "" => "0".to_owned(),
            rest => format!("0x{rest}"),
        }
    }
}

/// What the world sees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// A call of this function.
    Call(String),
    /// The same in place of a return.
    TailCall(String),
    /// The return.
    Return,
    /// A trap that is meant.
    Trap,
    /// A volatile load of so many bytes at an address.
    Load(u64, u32),
    /// A volatile store.
    Store(u64, u32),
}

/// Something that the world sees, with the state then.
#[derive(Clone, Debug)]
pub struct Event {
    /// What it is.
    pub kind: EventKind,
    /// Its instruction.
    pub inst: Inst,
    /// The number of its step.
    pub step: u32,
    /// The registers that it names as its inputs.
    pub passed: Vec<Field>,
    /// All physical registers that have a value.
    pub registers: FxHashMap<Word, Datum>,
    /// What a volatile store writes.
    pub stored: Option<Datum>,
    /// The bytes of a call's arguments, by their distances from the stack pointer.
    pub arguments: Vec<u64>,
    /// The bytes from the stack pointer up.
    pub stack: Vec<Byte>,
    /// The bytes that were written since the last call, as they were and as they are.
    pub written: BTreeMap<u64, [Byte; 2]>,
    /// The variables of the frame that a callee can reach.
    pub escaped: Vec<Range<u64>>,
}

impl Event {
    /// What `field` holds.
    pub fn field(&self, field: Field) -> Datum {
        self.registers
            .get(&field.word)
            .map_or(Datum::undefined(field.bits), |it| it.part(field.low, field.bits))
    }

    /// Whether the world sees the byte at `address`, if the frame takes `frame`.
    pub fn shows(&self, frame: &Range<u64>, address: u64) -> bool {
        !frame.contains(&address) || self.escaped.iter().any(|it| it.contains(&address))
    }

    /// The name of a register that it passes.
    pub fn name(listing: &Listing, field: Field) -> String {
        format!("${}", word_name(listing, field.word))
    }

    /// What it does, as a phrase.
    pub fn verb(&self) -> String {
        match &self.kind {
            EventKind::Call(name) => format!("calls {name}"),
            EventKind::TailCall(name) => format!("goes on in {name}"),
            EventKind::Return => "returns".to_owned(),
            EventKind::Trap => "traps".to_owned(),
            EventKind::Load(address, bytes) => {
                format!("makes a volatile load of {bytes} bytes at {address:#x}")
            }
            EventKind::Store(address, bytes) => {
                format!("makes a volatile store of {bytes} bytes at {address:#x}")
            }
        }
    }

    /// A line for each stretch of memory that it shows as written, and one for itself.
    pub fn lines(&self, listing: &Listing, frame: &Range<u64>) -> Vec<String> {
        let written = Vec::from_iter(self.written.iter().filter(|it| self.shows(frame, *it.0)));
        let stretches = written.chunk_by(|a, b| a.0 + 1 == *b.0 && b.0 % 8 != 0);
        let value = |bytes: &[Byte]| Byte::join(bytes).text(8 * bytes.len() as u32);
        let stores = stretches.map(|it| {
            format!(
                "stores {} in {} bytes at {:#x}",
                value(&Vec::from_iter(it.iter().map(|it| it.1[1]))),
                it.len(),
                it[0].0
            )
        });
        let registers = self
            .passed
            .iter()
            .map(|&it| format!("{} = {}", Event::name(listing, it), self.field(it).text(it.bits)));
        let arguments =
            self.arguments.chunk_by(|a, b| a + 1 == *b && b % 8 != 0).filter_map(|it| {
                Some(format!(
                    "stack + {} = {}",
                    it[0],
                    value(self.stack.get(it[0] as usize..)?.get(..it.len())?)
                ))
            });
        let values = Vec::from_iter(
            self.stored.map(|it| it.text(128)).into_iter().chain(registers).chain(arguments),
        );
        stores
            .chain([self.verb()
                + if values.is_empty() { "" } else { " with " }
                + &values.join(", ")])
            .collect()
    }
}

/// How a run has ended.
#[derive(Clone, Debug, Default)]
pub enum End {
    /// With its last event.
    #[default]
    Done,
    /// Early.
    Stopped {
        /// Whether the code went wrong, and how.
        cause: Cause,
        /// A sentence without its full stop.
        message: String,
        /// Where.
        inst: Option<Inst>,
        /// The value at fault.
        culprit: Datum,
    },
}

/// An access to memory.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    /// Its instruction.
    pub inst: Inst,
    /// Its first byte.
    pub address: u64,
    /// How many it has.
    pub bytes: u32,
    /// Whether it writes.
    pub is_store: bool,
    /// How many calls came before it.
    pub calls: u32,
    /// The input that its address comes from.
    pub origin: Option<u32>,
}

/// An instruction that has run.
#[derive(Clone, Debug)]
pub struct TraceStep {
    /// Which.
    pub inst: Inst,
    /// The steps that made its inputs.
    pub inputs: SmallVec<[u32; 3]>,
    /// What it wrote, but for flags, each with its width.
    pub results: SmallVec<[(Datum, u32); 1]>,
    /// Whether it had a choice of where to go on.
    pub branches: bool,
}

/// A run.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// What the world has seen.
    pub events: Vec<Event>,
    /// How it has ended.
    pub end: End,
    /// The addresses of its own stack.
    pub frame: Range<u64>,
    /// Those of its constants, tables and blocks.
    pub private: Range<u64>,
    /// Where the globals that it has named lie.
    pub symbols: FxHashMap<String, u64>,
    /// The part of the frame that is allocated as it runs, if it is not laid out.
    pub dynamic: Range<u64>,
    /// Its instructions.
    pub steps: Vec<TraceStep>,
    /// Its blocks, each with the number of its first step.
    pub blocks: Vec<(Block, u32)>,
    /// Its accesses.
    pub touches: Vec<Touch>,
    /// What it has read of the scenario.
    pub inputs: Vec<Key>,
    /// Amounts that would turn a comparison if they were added to an input, each with its instruction.
    pub nudges: Vec<(Inst, u32, u64)>,
    /// Whether poison or an undefined value has decided a select.
    pub has_guessed: bool,
    /// Whether an instruction had a flag such as `nsw` whose poison cannot be told.
    pub may_hide_poison: bool,
}
