//! Runs a sample in the interpreter, and compares that with what the machine did.

use std::collections::BTreeMap;

use anyhow::Result;
use mirlathe_interpreter::{Cause, Contents, Interpreter};

use super::inputs::{BUFFER_WORDS, Patches};
use super::native::Answer;
use super::recipe::{Recipe, Register};

/// A word after a run, with its undefined bits.
pub(super) type Words = BTreeMap<usize, (u64, u64)>;

/// One input of a sample, and what the interpreter made of it.
pub(super) struct Trial {
    pub(super) sample: usize,
    pub(super) patches: Patches,
    pub(super) ours: Option<Words>,
}

/// The interpreter, with the harness's view of it.
pub(super) struct Model<'a, 'p> {
    pub(super) run: &'a mut Interpreter<'p>,
    pub(super) recipe: &'a Recipe,
    /// Where the buffer is.
    pub(super) address: u64,
    /// The words that no input patches.
    pub(super) first: Vec<u64>,
    pub(super) first_bytes: Vec<u8>,
}

impl Model<'_, '_> {
    /// The words of `registers` after function `index`, and those of the buffer that differ from
    /// the first ones. `None` if it traps, and an error if the input is no good.
    pub(super) fn run(
        &mut self,
        index: usize,
        registers: &[&Register],
        patches: &Patches,
    ) -> Result<Option<Words>> {
        let (state, value) = (self.recipe.words, |word| {
            patches.iter().rfind(|it| it.0 == word).map_or(self.first[word], |it| it.1)
        });
        let words = |it: &Register| it.word..it.word + it.bits.div_ceil(64) as usize;
        for register in registers {
            let shift = register.flags.map_or(0, |it| it.1);
            let bytes = Vec::from_iter(
                words(register).flat_map(|word| (value(word) >> shift).to_le_bytes()),
            );
            self.run.set_register(&register.name, &Contents::from_bytes(&bytes))?;
        }
        self.run.write_memory(self.address, &self.first_bytes)?;
        for (word, value) in patches.iter().filter(|it| it.0 >= state) {
            self.run
                .write_memory(self.address + 8 * (word - state) as u64, &value.to_le_bytes())?;
        }
        match self.run.run(index) {
            Err(stop) if stop.cause == Cause::Trap => return Ok(None),
            Err(stop) if self.recipe.checks_alignment && stop.message.contains("alignment") => {
                return Ok(None);
            }
            ending => drop(ending?),
        }
        let mut after = Words::new();
        for register in registers {
            let (contents, (mask, shift)) =
                (self.run.register(&register.name)?, register.flags.unwrap_or((u64::MAX, 0)));
            for (word, low) in words(register).zip((0..).step_by(64)) {
                let part = contents.part(low, 64.min(register.bits - low));
                after.insert(
                    word,
                    ((part.value as u64 & mask) << shift, (part.undefined as u64 & mask) << shift),
                );
            }
        }
        let (bytes, defined) = self.run.read_memory(self.address, 8 * BUFFER_WORDS as u64)?;
        if bytes != self.first_bytes {
            let words = bytes
                .as_chunks()
                .0
                .iter()
                .zip(defined.as_chunks().0)
                .map(|(&a, &b)| (u64::from_le_bytes(a), !u64::from_le_bytes(b)));
            after.extend((state..).zip(words).filter(|&(word, it)| {
                it != (self.first[word], 0) || patches.iter().any(|it| it.0 == word)
            }));
        }
        Ok(Some(after))
    }

    pub(super) fn word_name(&self, word: usize) -> String {
        match self
            .recipe
            .registers
            .iter()
            .rfind(|it| it.word <= word)
            .filter(|_| word < self.recipe.words)
        {
            Some(register) if register.bits <= 64 => format!("${}", register.name),
            Some(register) => format!("${}[{}]", register.name, word - register.word),
            None => {
                format!("[{:+}]", 8 * ((word - self.recipe.words) as i64 - BUFFER_WORDS as i64 / 2))
            }
        }
    }

    pub(super) fn show(&self, patches: &Patches) -> String {
        Vec::from_iter(
            patches.iter().map(|&(word, value)| format!("{}={value:x}", self.word_name(word))),
        )
        .join(" ")
    }

    /// How the machine's answer differs from ours. `only` limits the bits that count.
    pub(super) fn difference(
        &self,
        trial: &Trial,
        answer: &Answer,
        only: Option<&[(usize, u64)]>,
    ) -> Option<String> {
        let ours = match (&trial.ours, answer.signal) {
            (None, 0) => return Some("we trap, and the machine does not".into()),
            (None, _) => return None,
            (Some(ours), 0) => ours,
            (Some(_), signal) => return Some(format!("the machine raises signal {signal}")),
        };
        let find = |patches: &Patches, word| patches.iter().rfind(|it| it.0 == word).map(|it| it.1);
        let mut words = ours.keys().copied().chain(answer.changes.iter().map(|it| it.0));
        words.find_map(|word| {
            let counted = only
                .map_or(u64::MAX, |only| only.iter().find(|it| it.0 == word).map_or(0, |it| it.1));
            let before = find(&trial.patches, word).unwrap_or(self.first[word]);
            let (theirs, (ours, undefined)) = (
                find(&answer.changes, word).unwrap_or(before),
                *ours.get(&word).unwrap_or(&(before, 0)),
            );
            ((theirs ^ ours) & !undefined & counted != 0)
                .then(|| format!("{} is {theirs:x}, and we say {ours:x}", self.word_name(word)))
        })
    }
}
