//! Holds LLVM's commute and fold rows to the entries, which the machine confirms.

use std::collections::BTreeMap;

use fastrand::Rng;
use mirlathe_ir::{Operand, OperandKind, Reg};
use mirlathe_targets::{Fold, Rewrite};

use super::Findings;
use super::inputs::{BUFFER_WORDS, Inputs};
use super::model::{Model, Words};
use super::sample::{Sample, Sampler};

const INPUTS: usize = 12;

/// A sample, and what a row makes of it.
pub(super) struct Pair {
    original: usize,
    pub(super) rewritten: Sample,
    /// For a fold, the row and the register that points at the slot.
    fold: Option<(Fold, Reg)>,
}

pub(super) fn pairs<'s>(
    sampler: &Sampler,
    samples: impl Iterator<Item = (usize, &'s Sample)>,
    rng: &mut Rng,
) -> Vec<Pair> {
    let (machine, slot, mut pairs) =
        (sampler.machine(), sampler.function().stack_objects().next(), Vec::new());
    for (original, sample) in
        samples.filter(|it| !it.1.is_early() && it.1.data.blocks().next().is_none())
    {
        let (opcode, allowed) = (sample.instruction.opcode, &sample.instruction.rewrites);
        // What promises that no bits overlap may become an addition.
        if !sample.instruction.footprint.promises.is_empty() {
            continue;
        }
        let mut taken =
            Vec::from_iter(sample.data.regs().flat_map(|(_, it)| sampler.cells(it.reg)));
        let pointers = sampler.table().class(sampler.recipe.pointers);
        let Some(pointer) = pointers.and_then(|class| sampler.pick(class, &mut taken, rng)) else {
            continue;
        };
        let mut add = |rewrite: Rewrite, fold: Option<Fold>| {
            let is_slot = |it: &Operand| matches!(it.kind, OperandKind::Stack(_));
            let operands = rewrite
                .operands(&sample.data, slot)?
                .into_iter()
                .map(|it| if is_slot(&it) { Operand::using(pointer) } else { it });
            let rewritten =
                sampler.lift(sampler.complete(rewrite.opcode, operands.collect())).ok()?;
            pairs.push(Pair { original, rewritten, fold: fold.map(|fold| (fold, pointer)) });
            Some(())
        };
        machine
            .commutes(opcode)
            .filter(|_| allowed.commutes)
            .for_each(|it| _ = add(it.rewrite, None));
        machine
            .folds(opcode)
            .filter(|_| allowed.folds)
            .for_each(|it| _ = add(it.rewrite, Some(it)));
    }
    pairs
}

/// The harness's words that `reg` has, each with the first bit and the width of its part.
pub(super) fn fields(sampler: &Sampler, reg: Reg) -> Vec<(usize, u32, u32)> {
    let place =
        reg.as_phys().and_then(|name| sampler.geometry.named(name.as_str())).unwrap_or_default();
    let field =
        |it: mirlathe_semantics::values::Field| match sampler.register_of(it.word.storage)? {
            register if register.flags.is_some() => {
                Some((register.word, it.word.index + register.flags?.1, 1))
            }
            register => Some((register.word + it.word.index as usize, it.low, it.bits)),
        };
    place.fields().filter_map(field).collect()
}

/// Whether two fields differ in a bit that is defined in both.
fn differ(
    [a, b]: [&Words; 2],
    [(a_word, a_low, bits), (b_word, b_low, _)]: [(usize, u32, u32); 2],
) -> bool {
    a.get(&a_word).zip(b.get(&b_word)).is_some_and(|(a, b)| {
        (a.0 >> a_low ^ b.0 >> b_low) & !(a.1 >> a_low | b.1 >> b_low) & u64::MAX >> (64 - bits)
            != 0
    })
}

fn check_pair(
    sampler: &Sampler,
    model: &mut Model,
    sample: &Sample,
    (index, pair): (usize, &Pair),
    rng: &mut Rng,
) -> Result<usize, String> {
    let (inputs, slot) = (Inputs::new(sampler, sample), sampler.recipe.words + BUFFER_WORDS / 4);
    let registers =
        [inputs.registers.clone(), Inputs::new(sampler, &pair.rewritten).registers].concat();
    let reg = |index| sample.data.reg(index).map_or(Reg::None, |it| it.reg);
    let class_bits = |index| {
        sample
            .instruction
            .opcode
            .operand(index)
            .and_then(|it| it.class)
            .map_or(u32::MAX, |it| 8 * sampler.table().spill_size(it))
    };
    // The fields of an operand that its class has, each with its place in the slot.
    let in_class = |index| {
        (0..class_bits(index)).step_by(64).zip(fields(sampler, reg(index))).map(move |(low, it)| {
            ((it.0, it.1, it.2.min(class_bits(index) - low)), slot + low as usize / 64)
        })
    };
    let mut agreed = 0;
    for _ in 0..INPUTS {
        let mut patches = inputs.draw(
            rng,
            model.address,
            sample.instruction.opcode.is(mirlathe_targets::Properties::MAY_RAISE_FP_EXCEPTION),
        );
        if let Some((fold, pointer)) = pair.fold {
            let value = |patches: &[(usize, u64)], word| {
                patches.iter().rfind(|it| it.0 == word).map_or(0, |it| it.1)
            };
            for ((word, low, _), in_slot) in in_class(fold.operand) {
                patches.push((in_slot, value(&patches, word) >> low));
                let twin = fold
                    .same_as
                    .into_iter()
                    .flat_map(in_class)
                    .find(|it| it.1 == in_slot && it.0.0 != word);
                patches.extend(twin.map(|((twin, twin_low, _), _)| {
                    (twin, value(&patches, word) >> low << twin_low)
                }));
            }
            patches.extend(
                fields(sampler, pointer)
                    .iter()
                    .map(|it| (it.0, model.address + 2 * BUFFER_WORDS as u64)),
            );
        }
        let Ok(Some(before)) = model.run(pair.original, &registers, &patches) else { continue };
        let fault = |what: &str, model: &Model| {
            format!(
                "{} is not {}: {what}; from {}",
                sample.text,
                pair.rewritten.text,
                model.show(&patches)
            )
        };
        let Ok(Some(after)) = model.run(index, &registers, &patches) else {
            return Err(fault("it stops", model));
        };
        for (operand, def) in sample.data.regs().filter(|(_, it)| it.is_def()) {
            // The flags of a commuted instruction count only if its opcode stays.
            let is_exempt = def.is_implicit()
                && pair.fold.is_none()
                && pair.rewritten.data.opcode != sample.data.opcode;
            let is_stored = pair.fold.is_some_and(|(it, _)| {
                it.stores && (it.operand == operand || it.same_as == Some(operand))
            });
            let mut both: Vec<[_; 2]> = in_class(operand)
                .map(|(own, in_slot)| [own, if is_stored { (in_slot, 0, own.2) } else { own }])
                .collect();
            if def.is_implicit() {
                both = fields(sampler, def.reg).into_iter().map(|own| [own; 2]).collect();
            }
            if !is_exempt && both.into_iter().any(|it| differ([&before, &after], it)) {
                return Err(fault(&format!("operand {operand} differs"), model));
            }
        }
        agreed += 1;
    }
    Ok(agreed)
}

/// The function of each pair's rewritten instruction follows those of the samples.
pub(super) fn check(
    sampler: &Sampler,
    model: &mut Model,
    samples: &[Sample],
    pairs: &[Pair],
    rng: &mut Rng,
    findings: &mut Findings,
) {
    let mut rows = BTreeMap::new();
    for (index, pair) in (samples.len()..).zip(pairs) {
        let sample = &samples[pair.original];
        let key = (
            sample.data.opcode.as_str(),
            pair.rewritten.data.opcode.as_str(),
            pair.fold.map(|it| it.0.operand),
        );
        let row = rows.entry(key).or_insert(Ok(0));
        if let Ok(before) = *row {
            *row = check_pair(sampler, model, sample, (index, pair), rng)
                .map(|agreed| before + agreed);
        }
    }
    findings.rewrites += rows.values().filter(|row| matches!(row, Ok(1..))).count();
    findings.faults.extend(rows.into_values().filter_map(Result::err));
}
