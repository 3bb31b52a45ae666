//! Finds where a prologue leaves the stack pointer. It is only a guess, which the proof then has to bear out.

use mirlathe_ir::InstFlags;
use mirlathe_semantics::values::{Listing, Op, Role, Word, signed};
use mirlathe_solver::{Graph, Term};
use rustc_hash::FxHashMap;

use super::{Anchor, Extent};

/// How [`Anchor::Aligned`] comes from [`Anchor::Top`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Realignment {
    pub(crate) offset: i32,
    pub(crate) alignment: u64,
}

impl Realignment {
    pub(crate) fn of(self, graph: &mut Graph, top: Term) -> Term {
        let bits = graph.bits(top);
        let (start, kept) = (
            graph.offset(top, self.offset as u128),
            graph.constant(bits, u128::from(self.alignment).wrapping_neg()),
        );
        graph.make(Op::And, bits, &[start, kept])
    }
}

pub(super) fn bottom(listing: &Listing) -> Option<(Extent, Option<Realignment>)> {
    let (function, convention) = (listing.function(), listing.convention());
    let sets_up = |inst| {
        listing.lifter.packet(inst).any(|it| {
            function[it].flags.contains(InstFlags::FRAME_SETUP)
                || convention.frames.frame_record.is_some_and(|name| function[it].opcode == name)
        })
    };
    let mut blocks = function.layout().blocks().map(|it| &listing.blocks[it].statements);
    let statements = blocks.find(|all| all.iter().any(|it| sets_up(it.inst)))?;
    let (mut graph, bits) = (Graph::new(100_000), convention.pointer_bits);
    let (top, pointer) = (
        graph.aligned_symbol(bits, convention.stack_alignment),
        listing.named(convention.stack_pointer)?.word,
    );
    let mut words: FxHashMap<Word, Term> =
        [(pointer, graph.offset(top, u128::from(convention.pushed_bytes()).wrapping_neg()))]
            .into_iter()
            .collect();
    let (mut offsets, mut found) = (Vec::new(), None);
    let split = |graph: &mut Graph, term| {
        Some(graph.split_offset(term)).map(|(base, offset)| (base, signed(offset, bits) as i32))
    };
    for statement in statements.iter().take_while(|it| !matches!(it.role, Role::Boundary(_))) {
        let (transfer, mut terms) = (&statement.transfer, Vec::<Term>::new());
        for node in transfer.terms.all().map(|it| transfer.terms.node(it)) {
            terms.push(match node.op {
                Op::Word(word) if let Some(&known) = words.get(&word) => known,
                Op::Const(value) => graph.constant(node.bits, value),
                op if op == Op::Load || op.arity() == 0 => graph.symbol(node.bits),
                op => graph.make(
                    op,
                    node.bits,
                    &Vec::from_iter(node.args().iter().map(|it| terms[it.index()])),
                ),
            });
        }
        for &(word, term) in transfer.writes.iter().filter(|it| transfer.terms.bits(it.1) == bits) {
            words.insert(word, terms[term.index()]);
            offsets.extend(
                split(&mut graph, terms[term.index()]).filter(|it| it.0 == top).map(|it| it.1),
            );
        }
        let ((base, offset), alignment) =
            (split(&mut graph, words[&pointer])?, function.info().frame.max_alignment);
        let mut guesses = offsets.iter().map(|&offset| Realignment { offset, alignment });
        let realignment = guesses
            .find(|it| alignment > convention.stack_alignment && it.of(&mut graph, top) == base);
        let is_first = realignment.is_some() && !matches!(found, Some((_, Some(_))));
        if (base == top || realignment.is_some()) && (is_first || sets_up(statement.inst)) {
            let anchor = if base == top { Anchor::Top } else { Anchor::Aligned };
            found = Some((Extent { anchor, offset, bytes: 0 }, realignment));
        }
    }
    found
}
