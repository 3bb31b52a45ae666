//! The instructions that do not steer the wave.

use anyhow::{Context, Result, bail, ensure};
use mirlathe_ir::{InstData, Operand, OperandKind};

use super::arithmetic::{compare, formula, scalar_formula};
use super::interpreter::Wave;
use super::registers::{JUNK, Word, in_lane, scalar, with_part};

pub(super) const UNKNOWN: &str = "the interpreter does not know this opcode";

/// The explicit operands of an instruction.
struct Operands<'a> {
    results: &'a [Operand],
    sources: Vec<Vec<Word>>,
}

impl Operands<'_> {
    fn source(&self, index: usize, lane: usize) -> u64 {
        self.sources.get(index).map_or(0, |words| in_lane(words, lane))
    }

    /// Leaves out the modifiers in front of the first `count` sources.
    fn drop_modifiers(&mut self, count: usize) -> Result<()> {
        for index in 0..count.min(self.sources.len() / 2) {
            ensure!(in_lane(&self.sources.remove(index), 0) == 0, "a source has modifiers");
        }
        Ok(())
    }

    fn result(&self) -> Result<&Operand> {
        self.results.first().context("the result is missing")
    }
}

fn words_of(value: impl Fn(usize) -> u64) -> [Word; 2] {
    let values: [u64; 64] = std::array::from_fn(value);
    [values.map(|value| value as u32), values.map(|value| (value >> 32) as u32)]
}

impl Wave<'_> {
    pub(super) fn compute(&mut self, data: &InstData) -> Result<()> {
        let (results, rest) = data.operands.split_at(data.explicit_defs());
        let name = data.opcode.as_str().trim_end_matches("_term");
        if name == "REG_SEQUENCE" {
            return self.sequence(&data.operands[0], rest);
        }
        let explicit = rest.iter().filter(|it| !it.as_reg().is_some_and(|it| it.is_implicit()));
        let sources = explicit.map(|it| self.registers.read(it)).collect::<Result<_>>()?;
        let operands = Operands { results, sources };
        match name.split_once('_') {
            None if name == "COPY" => {
                self.registers.write(operands.result()?, &operands.sources[0])
            }
            Some(("IMPLICIT", "DEF")) => self.registers.write(operands.result()?, &[]),
            Some(("S", name)) => self.scalar(name, &operands),
            Some(("V", name)) => self.vector(name, operands),
            Some(("GLOBAL", name)) => self.access(name, &operands),
            _ => bail!(UNKNOWN),
        }
    }

    fn sequence(&mut self, result: &Operand, parts: &[Operand]) -> Result<()> {
        let mut words = vec![JUNK; 32];
        for part in parts.chunks_exact(2) {
            let OperandKind::SubRegIndex(index) = part[1].kind else { bail!("no index is given") };
            let (range, half) = self.registers.part(index)?;
            let places = words.iter_mut().skip(range.start as usize).take(range.len());
            places
                .zip(self.registers.read(&part[0])?)
                .for_each(|(place, word)| *place = with_part(place, &word, half));
        }
        self.registers.write(result, &words)
    }

    fn active_lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let exec = self.registers.exec();
        (0..64).filter(move |lane| exec >> lane & 1 == 1)
    }

    fn mask_of(&self, holds: impl Fn(usize) -> bool) -> u64 {
        self.active_lanes().filter(|&lane| holds(lane)).map(|lane| 1 << lane).sum()
    }

    fn scalar(&mut self, name: &str, operands: &Operands) -> Result<()> {
        let [a, b] = [0, 1].map(|index| operands.source(index, 0));
        let (exec, scc) = (self.registers.exec(), self.registers.named("scc") & 1);
        let width = if name.contains("64") { u64::MAX } else { u32::MAX.into() };
        let (value, flag) = match name.split_once('_').context(UNKNOWN)? {
            ("LOAD", form) if form.ends_with("_IMM") || form.ends_with("_IMM_ec") => {
                let load = |nth| Ok([*self.word(a.wrapping_add(b + 4 * nth))?; 64]);
                let words: Result<Vec<_>> = (0..word_count(form)).map(load).collect();
                return self.registers.write(operands.result()?, &words?);
            }
            ("CMP", relation) => (None, Some(compare(relation, a, b).context(UNKNOWN)?)),
            ("BITCMP0", "B32") => (None, Some(a >> (b & 31) & 1 == 0)),
            ("BITCMP1", "B32") => (None, Some(a >> (b & 31) & 1 == 1)),
            ("CSELECT", _) => (Some(if scc == 1 { a } else { b }), None),
            ("OR", "SAVEEXEC_B32" | "SAVEEXEC_B64") => {
                self.registers.set_exec(exec | a & width);
                (Some(exec), Some(self.registers.exec() != 0))
            }
            (operation, ty) => {
                let value = scalar_formula(name).context(UNKNOWN)?(a, b, scc);
                let flag = match (operation, ty) {
                    ("MOV" | "MUL", _) => None,
                    ("ADD", "I32") => Some((a as i32).overflowing_add(b as i32).1),
                    ("SUB", "I32") => Some((a as i32).overflowing_sub(b as i32).1),
                    ("ADD" | "ADDC" | "SUB" | "SUBB", _) => Some(value >> 32 & 1 == 1),
                    ("MIN" | "MAX", _) => Some(value != b & width),
                    _ => Some(value & width != 0),
                };
                (Some(value), flag)
            }
        };
        flag.into_iter().for_each(|flag| self.registers.set_named("scc", flag.into()));
        value.map_or(Ok(()), |value| self.registers.write(operands.result()?, &scalar(value)))
    }

    fn vector(&mut self, opcode: &str, mut operands: Operands) -> Result<()> {
        let (mut name, is_short) = match opcode.strip_suffix("_e32") {
            Some(name) => (name, true),
            None => (opcode.trim_end_matches("_e64"), false),
        };
        // The short forms have `$vcc` where the long ones name a mask.
        let takes_mask = ["CNDMASK", "ADDC", "SUBB"].iter().any(|it| name.starts_with(it));
        if takes_mask && is_short {
            operands.sources.push(scalar(self.registers.named("vcc")));
        } else if name == "CNDMASK_B32" {
            operands.drop_modifiers(2)?;
        } else if let Some(plain) = name.strip_suffix("_opsel").or(name.strip_suffix("_t16")) {
            operands.drop_modifiers(3)?;
            name = plain;
        }
        let sources = |lane| {
            let [a, b, c] = [0, 1, 2].map(|index| operands.source(index, lane));
            (a, b, if takes_mask { c >> lane & 1 } else { c })
        };
        if let Some(relation) = name.strip_prefix("CMP_") {
            compare(relation, 0, 0).context(UNKNOWN)?;
            let holds = |(a, b, _)| compare(relation, a, b) == Some(true);
            return self.give_mask(operands.results.first(), self.mask_of(|it| holds(sources(it))));
        }
        let formula = match name {
            "CNDMASK_B32" => |a, b, chosen| if chosen == 1 { b } else { a },
            "READFIRSTLANE_B32" => {
                let value = operands.source(0, self.active_lanes().next().unwrap_or(0));
                return self.registers.write(operands.result()?, &scalar(value));
            }
            _ => formula(name).context(UNKNOWN)?,
        };
        let words = words_of(|lane| {
            let (a, b, c) = sources(lane);
            formula(a, b, c)
        });
        if name.contains("_CO_") || takes_mask && name != "CNDMASK_B32" {
            self.give_mask(operands.results.get(1), self.mask_of(|lane| words[1][lane] & 1 == 1))?;
        }
        self.registers.write(operands.result()?, &words)
    }

    fn give_mask(&mut self, result: Option<&Operand>, mask: u64) -> Result<()> {
        match result {
            Some(result) => self.registers.write(result, &scalar(mask))?,
            None => self.registers.set_named("vcc", mask),
        }
        Ok(())
    }

    /// A load takes `[base,] address, offset`, and a store `address, data, [base,] offset`.
    fn access(&mut self, name: &str, operands: &Operands) -> Result<()> {
        let (is_load, has_base) = match name {
            "LOAD_DWORD" => (true, false),
            "LOAD_DWORD_SADDR" => (true, true),
            "STORE_DWORD" => (false, false),
            "STORE_DWORD_SADDR" => (false, true),
            _ => bail!(UNKNOWN),
        };
        let count = 2 + usize::from(has_base) + usize::from(!is_load);
        let mut loaded = JUNK;
        for lane in self.active_lanes() {
            let terms = (0..count).filter(|&index| is_load || index != 1);
            let word =
                self.word(terms.map(|it| operands.source(it, lane)).fold(0, u64::wrapping_add))?;
            match is_load {
                true => loaded[lane] = *word,
                false => *word = operands.source(1, lane) as u32,
            }
        }
        if is_load { self.registers.write(operands.result()?, &[loaded]) } else { Ok(()) }
    }
}

/// The number in `DWORDX4_IMM`.
fn word_count(form: &str) -> u64 {
    let count = form.strip_prefix("DWORDX").and_then(|rest| rest.split('_').next()?.parse().ok());
    count.unwrap_or(1)
}
