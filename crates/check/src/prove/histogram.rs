//! Whether the two sides have the same instructions, apart from copies, dead code and the rewrites
//! that the checker knows.

use indexmap::IndexMap;
use mirlathe_ir::Symbol;
use mirlathe_semantics::Meaning;
use mirlathe_targets::Properties;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::search::Prover;
use crate::program::{Cell, ChunkId, Exit, Kind, Literal, OpId, Programs, Source, Step};
use crate::run::{Claim, Obligation};
use crate::terms::{Atom, AtomId, Piece, Value};
use crate::verdict::{Doubt, Side, Site};

/// The instructions of one family on one side.
#[derive(Default)]
struct Count {
    all: FxHashSet<Site>,
    /// Those that an effect depends on.
    live: Vec<Site>,
    /// How many more have its opcode but are moves, as an addition of 0 is.
    moves: usize,
    /// How many, moves included, read a register that is always zero.
    with_zero: usize,
    /// How many the allocator would not repeat.
    costly: usize,
}

#[derive(Default)]
struct Family {
    sides: [Count; 2],
    /// Whether the allocator may repeat them.
    repeats: bool,
    is_effect: bool,
    /// Whether one that is live may be among any that are gone.
    counts_all: bool,
}

pub(super) struct Histogram {
    families: IndexMap<Symbol, Family, FxBuildHasher>,
    opcodes: FxHashMap<Site, Symbol>,
}

/// The atoms that the obligations depend on.
///
/// Through a join only the bits that are read are followed. The rest of a cell may never have been
/// written, and would lead through every join back to the entry.
fn reached(prover: &mut Prover, obligations: &[Obligation]) -> Result<FxHashSet<AtomId>, Doubt> {
    let pieces = |value: &Value| value.pieces().to_vec();
    let whole = |&atom: &AtomId| Piece { atom, offset: 0, width: 0 };
    let mut pending: Vec<Piece> = Vec::new();
    for obligation in obligations {
        match &obligation.claim {
            Claim::Inputs(pair) | Claim::OppositeInputs(pair) => {
                pending.extend(pair.iter().map(whole))
            }
            Claim::Register { values, .. } => pending.extend(values.iter().flat_map(pieces)),
            Claim::Paired(_, applied, _) => pending.push(whole(applied)),
            Claim::Independent(_) => {}
        }
    }
    let (mut seen, mut crossed) = (FxHashSet::default(), FxHashSet::default());
    while let Some(piece) = pending.pop() {
        let is_new = seen.insert(piece.atom);
        let is_join = matches!(prover.trace.terms[piece.atom], Atom::In(..));
        if !(if is_join { crossed.insert(piece) } else { is_new }) {
            continue;
        }
        prover.spend(1)?;
        match &prover.trace.terms[piece.atom] {
            Atom::Applied(applied) => pending.extend(applied.inputs.iter().flat_map(pieces)),
            Atom::Out(applied, _) => pending.push(whole(applied)),
            Atom::Logic(_, _, inputs) => pending.extend(inputs.iter().flat_map(pieces)),
            Atom::Merge(_, parts) => pending.extend(parts.iter().flat_map(pieces)),
            &Atom::In(node, side, cell) => {
                let leap = prover.last_writer(node, [piece; 2]).map(|it| [it]);
                let earlier =
                    leap.as_ref().map_or(&prover.product.nodes[node].predecessors[..], |it| it);
                let ends: Vec<_> =
                    earlier.iter().filter_map(|&from| prover.trace.ends[from]).collect();
                for end in ends {
                    let value = prover.trace.cell_at(prover.programs, end, side, cell);
                    pending.extend(value.slice(piece.offset, piece.width).pieces());
                }
            }
            _ => {}
        }
    }
    Ok(seen)
}

/// For each opcode, one that stands for all that it can be rewritten into.
fn representatives(programs: &Programs) -> FxHashMap<Symbol, Symbol> {
    let mut parents: FxHashMap<Symbol, Symbol> = FxHashMap::default();
    let find = |parents: &FxHashMap<Symbol, Symbol>, start: Symbol| {
        std::iter::successors(Some(start), |name| parents.get(name).copied())
            .last()
            .unwrap_or(start)
    };
    let mut seen = FxHashSet::default();
    for (op, operation) in programs.ops.iter().filter(|(_, operation)| seen.insert(operation.shape))
    {
        let name = programs.shape(op).opcode;
        let entry = programs.machine.table.opcode(name.as_str());
        let commuted = entry
            .into_iter()
            .flat_map(|entry| entry.commutes())
            .map(|commute| commute.rewrite.opcode);
        let rewritten = entry.into_iter().chain(commuted).flat_map(|form| {
            std::iter::once(form).chain(form.folds().map(|fold| fold.rewrite.opcode))
        });
        let inverted = operation.inverted.map(|shape| programs.shapes[shape].opcode);
        for other in rewritten
            .map(|form| form.symbol())
            .chain(inverted)
            .chain(operation.sum.as_ref().map(|_| "a sum".into()))
            .chain(operation.compares_two().then(|| "a branch".into()))
        {
            let (a, b) = (find(&parents, name), find(&parents, other));
            if a != b {
                parents.insert(a.max(b), a.min(b));
            }
        }
    }
    parents.keys().map(|&name| (name, find(&parents, name))).collect()
}

impl Histogram {
    pub(super) fn new(prover: &mut Prover, obligations: &[Obligation]) -> Result<Histogram, Doubt> {
        let reached = reached(prover, obligations)?;
        let (programs, terms) = (prover.programs, &prover.trace.terms);
        let live_ops: FxHashSet<OpId> =
            reached.iter().filter_map(|&id| Some(terms.applied(id)?.op)).collect();
        let made_at = |&id: &AtomId| match terms[id] {
            Atom::Const(_, site) => site,
            Atom::Logic(site, ..) => Some(site),
            _ => None,
        };
        let live_sites: FxHashSet<Site> = reached.iter().filter_map(made_at).collect();
        let mut histogram =
            Histogram { families: IndexMap::default(), opcodes: FxHashMap::default() };
        let representatives = representatives(programs);
        for (op, operation) in programs.ops.iter() {
            let name = programs.shape(op).opcode;
            // The proof itself knows when one of these can go.
            let is_predicate = programs
                .instruction(op)
                .is_some_and(|it| matches!(it.meaning, Meaning::AllActive(_)));
            let is_increment = operation.kind == Kind::PURE
                && !operation.accesses_memory
                && matches!(&operation.outputs[..], [(_, to)] if to.parts.iter().any(|it| matches!(it.cell, Cell::Inside(_))));
            if is_predicate || operation.choice.is_some() || is_increment {
                continue;
            }
            let is_cheap = programs
                .machine
                .table
                .opcode(name.as_str())
                .is_some_and(|entry| entry.is(Properties::REMATERIALIZABLE));
            let family = histogram.add(
                programs,
                representatives.get(&name).copied().unwrap_or(name),
                operation.site,
                live_ops.contains(&op),
            );
            let repeats = is_cheap && operation.kind == Kind::PURE
                || operation.accesses_memory
                    && matches!(operation.kind, Kind::Function { reads_memory: false, .. });
            family.repeats |= repeats;
            family.sides[operation.site.side].costly += usize::from(!repeats);
            family.is_effect |= programs.is_essential(op);
        }
        for side in Side::BOTH {
            histogram.add_constants(programs, side, &live_sites);
            histogram.add_moves(programs, side, &representatives);
        }
        Ok(histogram)
    }

    fn add_moves(&mut self, programs: &Programs, side: Side, names: &FxHashMap<Symbol, Symbol>) {
        let machine = &programs.machine;
        let is_zero = |reg| {
            machine
                .subtarget
                .physical(reg)
                .is_some_and(|it| machine.roles().zero.contains(machine.table, it))
        };
        for (_, known) in programs.code[side].iter() {
            let name = names.get(&known.data.opcode).unwrap_or(&known.data.opcode);
            let Some(family) = self.families.get_mut(name) else { continue };
            let reads_zero =
                known.data.regs().any(|(_, operand)| operand.is_use() && is_zero(operand.reg));
            family.sides[side].moves += usize::from(matches!(known.meaning, Meaning::Move(_)));
            family.sides[side].with_zero += usize::from(reads_zero);
        }
    }

    fn add_constants(&mut self, programs: &Programs, side: Side, live: &FxHashSet<Site>) {
        let chunks = &programs.sides[side].chunks;
        let beyond_empty = |chunk: ChunkId| match chunks[chunk].exit {
            Exit::Goto(next) if chunks[chunk].steps.is_empty() => next,
            _ => chunk,
        };
        let tested = chunks.values().filter_map(|chunk| match chunk.exit {
            Exit::Test { taken, other, .. } => Some([taken, beyond_empty(other)]),
            _ => None,
        });
        let tested: FxHashSet<ChunkId> = tested.flatten().collect();
        for (id, step) in
            chunks.iter().flat_map(|(id, chunk)| chunk.steps.iter().map(move |step| (id, step)))
        {
            if let Step::Set { inst, from, .. } = step
                && let [Source::Literal(Literal::Const(_), _)] = from[..]
            {
                // Only behind a test can a register be known to hold the constant already.
                let site = Site { side, inst: *inst };
                let is_live = live.contains(&site) && (side == Side::After || tested.contains(&id));
                let family = self.add(programs, "a constant".into(), site, is_live);
                (family.repeats, family.counts_all) = (true, true);
            }
        }
    }

    fn add(&mut self, programs: &Programs, name: Symbol, site: Site, is_live: bool) -> &mut Family {
        self.opcodes.insert(site, programs.subjects[site.side].function[site.inst].opcode);
        let family = self.families.entry(name).or_default();
        let count = &mut family.sides[site.side];
        if count.all.insert(site) && is_live {
            count.live.push(site);
        }
        family
    }

    /// The families of which one side needs more than the other has, with that side.
    fn surplus(&self) -> impl Iterator<Item = (&Family, Side)> {
        self.families.values().filter_map(|family| {
            let [before, after] = &family.sides;
            // One of them has only had its immediate changed, to or from that of a move.
            if before.moves.abs_diff(after.moves) == 1
                && before.with_zero == after.with_zero
                && before.all.len() + before.moves == after.all.len() + after.moves
            {
                return None;
            }
            let is_repeated =
                family.repeats && !before.all.is_empty() && after.costly <= before.costly;
            let is_new = after.live.len() > before.all.len() && !is_repeated;
            let side = if is_new { Side::After } else { Side::Before };
            let is_gone = before.live.len() > after.all.len()
                || family.counts_all
                    && !before.live.is_empty()
                    && before.all.len() > after.all.len();
            (is_new || is_gone).then_some((family, side))
        })
    }

    /// An instruction that the other side lacks, if there is one.
    pub(super) fn unmatched(&self) -> Option<Doubt> {
        let (family, side) = self.surplus().max_by_key(|&(_, side)| side)?;
        let site = *family.sides[side].live.first()?;
        let [before, after] = family.sides.each_ref().map(|count| count.all.len());
        let reason = format!(
            "a rewrite that is not known: BEFORE has {before} instructions like {}, and AFTER {after}",
            self.opcodes[&site]
        );
        Some(Doubt::new(reason).at([site]))
    }

    /// Whether all that differs is that the second side has fewer stores or calls.
    pub(super) fn lacks_only_effects(&self) -> bool {
        self.surplus().next().is_some()
            && self.surplus().all(|(family, side)| family.is_effect && side == Side::Before)
    }
}
