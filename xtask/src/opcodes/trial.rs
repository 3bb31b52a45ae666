//! Runs samples in the interpreter and on the machine, and compares.

use std::collections::BTreeMap;

use anyhow::Result;
use fastrand::Rng;
use mirlathe_interpreter::{Interpreter, Limits, Observe, Program};
use mirlathe_ir::Module;

use super::inputs::{BUFFER_WORDS, Inputs, Style};
use super::model::{Model, Trial};
use super::native::Native;
use super::sample::{Sample, Sampler};
use super::{Args, Findings, rewrites};

const SIGILL: u64 = 4;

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
    // Only the machine needs the settings of RISC-V's vectors. The pseudo has them for operands.
    let text = String::from_iter(functions.into_iter().chain(others).map(|it| it.0));
    let lines = text.split_inclusive('\n').filter(|line| !line.contains(" = VSETVLI "));
    let module = Module::parse("samples", String::from_iter(lines))?;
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
