//! What is left to prove once both sides have been walked.

use mirlathe_ir::Inst;
use mirlathe_semantics::values::Storage;
use mirlathe_solver::{Context, Effort, Fact, Term};

use super::events::Input;
use super::histories::{Comparison, View};
use super::memory::{Memories, Memory, Span};
use super::state::State;
use super::value::{Flaw, Value, Values};
use super::walk::{Walk, Walked};
use crate::verdict::{Doubt, Side, Site};

/// How many of the first side's memories are tried for one of the second's.
const MOST_CANDIDATES: usize = 4;

#[derive(Clone)]
pub(super) enum Claim {
    /// The second value may stand for the first.
    Same(Input, [Value; 2]),
    /// The same for memory. At the last event, the frame no longer counts.
    SameMemory { pair: [Memory; 2], is_last: bool },
    /// The bit is clear, or else the text is true. It may take more facts.
    Never(Term, &'static str, Vec<Fact>),
    /// The first side relies on this flaw of a value not to occur.
    Reliance(Term, Flaw),
}

#[derive(Clone)]
pub(super) struct Obligation {
    pub(super) path: Term,
    /// How many of the first side's facts hold.
    pub(super) facts: usize,
    pub(super) insts: [Option<Inst>; 2],
    pub(super) claim: Claim,
}

impl Walk<'_> {
    pub(super) fn oblige(&mut self, path: Term, claim: Claim) {
        let (facts, mut insts) = (self.facts_known(path), [None; 2]);
        insts[self.side] = self.inst;
        self.obligations.push(Obligation { path, facts, insts, claim });
    }

    /// The bit `broken` must be clear on `path`, on whichever side.
    pub(super) fn require(&mut self, path: Term, broken: Term, otherwise: &'static str) {
        if self.values.graph().meets(path, broken) {
            self.oblige(path, Claim::Never(broken, otherwise, Vec::new()));
        }
    }

    /// The bit `broken` makes the code undefined: a fact of the first side, and an obligation of the second.
    pub(super) fn exclude(&mut self, path: Term, broken: Term, otherwise: &'static str) {
        if self.is_excluded(path, broken) {
            return;
        }
        match self.side {
            Side::Before => {
                self.reference.fact_numbers.insert([path, broken], self.reference.facts.len());
                self.reference.facts.push(Fact { path, excluded: broken });
            }
            Side::After => self.require(path, broken, otherwise),
        }
    }

    /// Whether just that is a fact already.
    pub(super) fn is_excluded(&mut self, path: Term, broken: Term) -> bool {
        broken == Term::FALSE
            || self
                .reference
                .fact_numbers
                .get(&[path, broken])
                .copied()
                .is_some_and(|it| it < self.facts_known(path))
    }

    pub(super) fn same_memory(
        &mut self,
        path: Term,
        facts: usize,
        pair: [Memory; 2],
        view: View,
        effort: Effort,
    ) -> bool {
        let Walk { values, memories, reference, .. } = self;
        let mut comparison = Comparison {
            values,
            memories,
            reliances: &reference.reliances,
            view,
            effort,
            steps: 0,
            proved: Default::default(),
        };
        comparison.holds(Context { path, facts: &reference.facts[..facts] }, pair)
    }

    /// Gives the second side a memory of the first that is as good as its own.
    pub(super) fn share_memory(&mut self, state: &mut State) {
        let known = self.reference.memories.entry(state.path).or_default();
        if known.contains(&state.memory) {
            return;
        } else if self.side == Side::Before {
            return known.push(state.memory);
        }
        let (own, mut candidates) = (state.memory, known.clone());
        candidates.retain(|&it| self.memories.origin(it) == self.memories.origin(own));
        let facts = if candidates.is_empty() { 0 } else { self.facts_known(state.path) };
        let mut candidates = candidates.into_iter().take(MOST_CANDIDATES);
        state.memory = candidates
            .find(|&it| self.same_memory(state.path, facts, [it, own], View::All, Effort::Quick))
            .unwrap_or(own);
    }

    fn describe(&self, input: Input) -> String {
        match input {
            Input::Register(field) if let Storage::Cell(cell) = field.word.storage => {
                format!("${}", self.listing().lifter.machine.table.register_name(cell))
            }
            Input::Argument(offset) => {
                format!("the argument {offset} bytes above the stack pointer")
            }
            Input::ReturnAddress => "the return address".to_owned(),
            _ => "an operand".to_owned(),
        }
    }

    /// Why it is not proved.
    fn failure(&mut self, Obligation { path, facts, claim, .. }: &Obligation) -> Option<String> {
        let (values, reliances) = (&mut self.values, &self.reference.reliances);
        let context = Context { path: *path, facts: &self.reference.facts[..*facts] };
        match *claim {
            Claim::Same(input, [before, after])
                if !values.agrees(context, before, after, Effort::Full) =>
            {
                Some(format!("{} is not proved to hold the same value", self.describe(input)))
            }
            Claim::Same(input, [before, after]) => (!values
                .is_as_sound(context, reliances, before, after))
            .then(|| format!("{} may be poison or undefined in AFTER alone", self.describe(input))),
            Claim::SameMemory { pair, is_last } => {
                let frame = self.stack.clone();
                let is_frame = |values: &Values, memories: &Memories, span: Span| {
                    frame.contains(values, memories, span)
                };
                let view = if is_last { View::Outside(&is_frame) } else { View::All };
                (!self.same_memory(*path, *facts, pair, view, Effort::Full))
                    .then(|| "memory is not proved to be the same".to_owned())
            }
            Claim::Never(broken, otherwise, ref more) => {
                let same = context.facts.iter().rev().filter(|it| it.excluded == broken).take(64);
                let path = same.fold(*path, |path, it| values.graph().and_not(path, it.path));
                let facts = [context.facts, more].concat();
                (!values.solver.prove_equal(
                    Context { path, facts: &facts },
                    broken,
                    Term::FALSE,
                    Effort::Full,
                ))
                .then(|| otherwise.to_owned())
            }
            Claim::Reliance(term, flaw) => (!reliances.cover(values, context, term, flaw, &[]))
                .then(|| {
                    "this may depend on a value that is poison or undefined in AFTER alone"
                        .to_owned()
                }),
        }
    }

    pub(super) fn discharge(&mut self) -> Walked {
        let mut all = std::mem::take(&mut self.obligations);
        all.extend(self.reference.events.pending().map(|(index, path)| {
            let (event, claim) = (
                &self.reference.events[index],
                Claim::Never(
                    path,
                    "AFTER is not proved to do this whenever BEFORE does",
                    Vec::new(),
                ),
            );
            Obligation { path: Term::TRUE, facts: event.facts, insts: [event.inst, None], claim }
        }));
        for obligation in &all {
            if let Some(reason) = self.failure(obligation) {
                let sites = Side::BOTH
                    .into_iter()
                    .filter_map(|side| Some(Site { side, inst: obligation.insts[side]? }));
                return Err(Doubt::new(reason).at(sites));
            }
        }
        self.stack.finish()?;
        self.unwinding.finish()
    }
}
