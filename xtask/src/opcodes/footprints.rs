//! Holds a footprint to the transfer, which the machine confirms.

use mirlathe_semantics::values::{Action, Op, Storage, Term, Trap, Word};
use mirlathe_semantics::{Effects, PartialRead};

use super::sample::{Sample, Sampler};

/// The words whose old values bear on `roots`.
fn words_read(sample: &Sample, mut pending: Vec<Term>) -> Vec<Word> {
    let terms = &sample.transfer.terms;
    let (mut is_seen, mut words) = (vec![false; terms.all().len()], Vec::new());
    while let Some(term) = pending.pop() {
        if !std::mem::replace(&mut is_seen[term.index()], true) {
            pending.extend(terms.node(term).args());
            words.extend(if let Op::Word(word) = terms.node(term).op { Some(word) } else { None });
        }
    }
    words
}

fn memory(sample: &Sample) -> Option<String> {
    let (terms, access) = (&sample.transfer.terms, sample.instruction.footprint.access.as_ref());
    // The bytes that it loads and that it stores, and whether it always does.
    let (mut bytes, mut is_certain) = ([Vec::new(), Vec::new()], true);
    for &(when, action) in &sample.transfer.actions {
        match action {
            Action::Load(value) => {
                bytes[0].push((terms.node(value).args()[0], terms.bits(value) / 8))
            }
            Action::Store { address, value } => bytes[1].push((address, terms.bits(value) / 8)),
            _ => continue,
        }
        is_certain &= terms.as_constant(when).is_some();
    }
    let [loaded, stored] = bytes.map(|mut all| {
        all.sort();
        all.dedup();
        all.iter().map(|it| it.1).sum::<u32>()
    });
    if sample.instruction.footprint.has(Effects::UNMODELLED) {
        return None;
    }
    if loaded > 0 && !access.is_some_and(|it| it.loads)
        || stored > 0 && !access.is_some_and(|it| it.stores)
    {
        return Some("its footprint lacks an access".into());
    }
    let (access, total) = (access?, loaded.max(stored));
    if total > 0 && total < access.alignment && !access.is_masked {
        return Some(format!(
            "it accesses {total} bytes, and needs no alignment of {}",
            access.alignment
        ));
    }
    let size = access.size.filter(|_| !access.is_scalable && total > 0)?;
    (total > size.most
        || is_certain && total < size.least
        || !is_certain && !access.is_masked && stored > 0 && loaded == 0)
        .then(|| format!("it accesses {total} bytes, and its footprint says {size:?}"))
}

/// What the footprint of `sample` leaves out.
pub(super) fn check(sampler: &Sampler, sample: &Sample) -> Option<String> {
    let (footprint, transfer) = (&sample.instruction.footprint, &sample.transfer);
    let operands = |cell: Storage, is_def: bool| {
        let is_it = move |it: &mirlathe_ir::RegOperand| {
            it.is_def() == is_def && sampler.cells(it.reg).contains(&cell)
        };
        sample.data.regs().filter(move |(_, it)| is_it(it)).map(|it| it.0)
    };
    let name = |cell| sampler.register_of(cell).map_or("?", |it| &it.name);
    let is_flag = |cell| sampler.register_of(cell).is_some_and(|it| it.flags.is_some());
    let is_clobbered = |cell| {
        footprint.constraints.iter().any(|it| matches!(it, mirlathe_semantics::Constraint::Clobbers(reg) if sampler.cells(sampler.named(*reg)).contains(&cell)))
    };
    for &(Word { storage, index }, _) in
        transfer.writes.iter().filter(|_| !footprint.has(Effects::UNNAMED_REGISTERS))
    {
        let is_kept = |operand| {
            is_flag(storage) && footprint.write(operand).is_some_and(|it| it.kept.contains(&index))
        };
        if operands(storage, true).all(is_kept) && !is_clobbered(storage) {
            return Some(format!(
                "it writes word {index} of ${}, and its footprint does not",
                name(storage)
            ));
        }
    }
    for Word { storage, index } in words_read(sample, transfer.roots()) {
        let is_outside = |operand| {
            is_flag(storage)
                && matches!(footprint.partial_read(operand), Some(PartialRead::Bits(bits)) if !bits.contains(&index))
        };
        // A write may keep a part of its register.
        let may_keep = |operand| {
            !is_flag(storage)
                || footprint
                    .write(operand)
                    .is_some_and(|it| it.is_conditional || it.kept.contains(&index))
        };
        if operands(storage, false).all(is_outside)
            && !operands(storage, true).any(may_keep)
            && !footprint.has(Effects::UNNAMED_REGISTERS)
        {
            return Some(format!(
                "it reads word {index} of ${}, and its footprint does not",
                name(storage)
            ));
        }
    }
    let divides = transfer.actions.iter().any(|it| it.1 == Action::Trap(Trap::Division));
    if divides && !footprint.has(Effects::MAY_TRAP | Effects::UNMODELLED) {
        return Some("it may trap, and its footprint does not say so".into());
    }
    memory(sample)
}
