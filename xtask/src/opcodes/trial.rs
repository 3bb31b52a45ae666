//! Runs samples in the interpreter and on the machine, and compares.

use std::collections::BTreeMap;

use anyhow::Result;
use fastrand::Rng;
use mirlathe_interpreter::{Cause, Contents, Interpreter, Limits, Observe, Program};
use mirlathe_ir::Module;

use super::inputs::{BUFFER_WORDS, Inputs, Patches, Style};
use super::native::{Answer, Native};
use super::recipe::{Recipe, Register};
use super::sample::{Sample, Sampler};
use super::{Args, Findings, rewrites};

const SIGILL: u64 = 4;

/// A word after a run, with its undefined bits.
pub(super) type Words = BTreeMap<usize, (u64, u64)>;

/// The interpreter, with the harness's view of it.
pub(super) struct Model<'a, 'p> {
    run: &'a mut Interpreter<'p>,
    recipe: &'a Recipe,
    /// Where the buffer is.
    pub(super) address: u64,
    /// The words that no input patches.
    pub(super) first: Vec<u64>,
    first_bytes: Vec<u8>,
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
    fn difference(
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

struct Trial {
    sample: usize,
    patches: Patches,
    ours: Option<Words>,
}

/// Draws inputs for the samples of one opcode in turn, until `wanted` are good.
fn trials(
    model: &mut Model,
    samples: &[(usize, Inputs)],
    wanted: usize,
    rng: &mut Rng,
) -> Vec<Trial> {
    let (mut trials, mut misses) = (Vec::new(), vec![0; samples.len()]);
    while trials.len() < wanted && misses.iter().any(|&it| it < 60) {
        for ((sample, inputs), misses) in samples.iter().zip(&mut misses).filter(|it| *it.1 < 60) {
            let patches = inputs.draw(rng, model.address, false);
            *misses += 1;
            if let Ok(ours) = model.run(*sample, &inputs.registers, &patches) {
                trials.push(Trial { sample: *sample, patches, ours });
                *misses = 0;
            }
        }
    }
    trials
}

/// The bits of the first result in each of the harness's words.
fn result_words(sampler: &Sampler, sample: &Sample) -> Vec<(usize, u64)> {
    let fields = sample.data.reg(0).map(|it| rewrites::fields(sampler, it.reg)).unwrap_or_default();
    fields.into_iter().map(|(word, low, bits)| (word, u64::MAX >> (64 - bits) << low)).collect()
}

pub(super) fn run(
    sampler: &Sampler,
    samples: Vec<Sample>,
    args: &Args,
    findings: &mut Findings,
) -> Result<()> {
    let (recipe, mut rng) = (sampler.recipe, Rng::with_seed(args.seed));
    let function = |(nth, sample): (usize, &Sample)| {
        (sampler.function_text(&format!("sample{nth}"), sample), sample.is_early())
    };
    let functions = Vec::from_iter(samples.iter().enumerate().map(function));
    let native = Native::build(recipe, &functions)?;
    let pairs = rewrites::pairs(
        sampler,
        samples.iter().enumerate().filter(|it| native.is_built[it.0]),
        &mut rng,
    );
    let others = (samples.len()..).zip(pairs.iter().map(|it| &it.rewritten)).map(function);
    let module = Module::parse(
        "samples",
        String::from_iter(functions.into_iter().chain(others).map(|it| it.0)),
    )?;
    let (program, mut output) =
        (Program::new(&module, &sampler.target, recipe.vector_bits)?, Vec::new());
    let mut run = Interpreter::new(&program, &mut output, Limits::default(), Observe::Nothing)?;
    let mut first =
        Vec::from_iter((0..recipe.words + BUFFER_WORDS).map(|_| Style::Ordinary.word(&mut rng)));
    recipe.registers.iter().filter(|it| it.bits < 64).for_each(|it| first[it.word] = 0);
    let first_bytes = Vec::from_iter(first[recipe.words..].iter().flat_map(|it| it.to_le_bytes()));
    let address = run.add_buffer(&first_bytes, "the buffer".into())?;
    let mut model = Model { run: &mut run, recipe, address, first, first_bytes };

    let built = (0..samples.len()).filter(|&nth| native.is_built[nth]);
    let built = Vec::from_iter(built.map(|nth| (nth, Inputs::new(sampler, &samples[nth]))));
    let by_opcode =
        Vec::from_iter(built.chunk_by(|a, b| samples[a.0].data.opcode == samples[b.0].data.opcode));
    // The harness's answers must fit what a job may print.
    for group in by_opcode.chunks((20_000 / args.inputs.max(1)).max(1)) {
        let all = Vec::from_iter(
            group.iter().flat_map(|own| trials(&mut model, own, args.inputs, &mut rng)),
        );
        let answers = native.run(
            recipe,
            address,
            &model.first,
            &Vec::from_iter(all.iter().map(|it| (it.sample, &it.patches))),
        )?;
        let mut is_wrong = BTreeMap::new();
        let illegal =
            all.iter().zip(&answers).filter(|it| it.0.ours.is_some() && it.1.signal == SIGILL);
        findings.illegal.extend(illegal.map(|it| samples[it.0.sample].data.opcode.as_str()));
        for (trial, answer) in
            all.iter().zip(&answers).filter(|it| it.0.ours.is_none() || it.1.signal != SIGILL)
        {
            let sample = &samples[trial.sample];
            let results = sample.is_early().then(|| result_words(sampler, sample));
            match model.difference(trial, answer, results.as_deref()) {
                Some(fault) => {
                    _ = is_wrong.entry(sample.data.opcode.as_str()).or_insert_with(|| {
                        format!("{}: {fault}; from {}", sample.text, model.show(&trial.patches))
                    })
                }
                None => *findings.agreed.entry(sample.data.opcode.as_str()).or_default() += 1,
            }
        }
        findings.faults.extend(is_wrong.into_values());
    }
    rewrites::check(sampler, &mut model, &samples, &pairs, &mut rng, findings);
    Ok(())
}
