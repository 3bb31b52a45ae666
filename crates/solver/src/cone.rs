//! The part of the graph that one question is about. All below it is cut off, and may have any value.

use std::collections::BTreeMap;

use mirlathe_semantics::values::Op;

use crate::graph::{Graph, Kind, Term};

/// How much of the graph a cone takes in. Depths count operations, and wiring is free.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    pub(crate) depth: u32,
    /// How far it goes below a node that both terms have.
    pub(crate) shared_depth: u32,
    pub(crate) operations: usize,
    /// The widest product or quotient that is opened.
    pub(crate) hard_bits: u32,
}

/// Which of the two terms have a node: a bit for each.
pub(crate) type Owners = u8;
pub(crate) const BOTH: Owners = 3;

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub(crate) owners: Owners,
    depth_left: u32,
    /// Whether its arguments are members, and it is computed from them.
    pub(crate) is_open: bool,
}

/// Whether two terms can differ while some bits are set and some pairs are equal.
#[derive(Clone)]
pub(crate) struct Question {
    pub(crate) members: BTreeMap<Term, Member>,
    pub(crate) pair: [Term; 2],
    pub(crate) assumed: Term,
    pub(crate) equal: Vec<[Term; 2]>,
}

fn is_wiring(graph: &Graph, term: Term) -> bool {
    use Op::{Const, Extract, Not, Or, Select};
    match graph.kind(term) {
        Kind::Row | Kind::Repeat | Kind::Decide | Kind::Plain(Const(_) | Extract(_) | Not) => true,
        Kind::Plain(Or | Select) => graph.bits(term) == 1,
        _ => false,
    }
}

/// Whether the solver knows no more of `term` than that equal arguments give equal results.
pub(crate) fn is_opaque(graph: &Graph, term: Term, hard_bits: u32) -> bool {
    let is_hard = graph.bits(term) > hard_bits;
    match graph.kind(term) {
        Kind::Symbol { .. } | Kind::Load(_) | Kind::Apply(_) | Kind::Plain(Op::Float(_)) => true,
        Kind::Plain(Op::UDiv | Op::SDiv) => {
            is_hard && graph.number(graph.args(term)[1]).is_none_or(|it| !it.is_power_of_two())
        }
        Kind::Plain(Op::Mul) => is_hard,
        _ => false,
    }
}

impl Question {
    pub(crate) fn new(graph: &Graph, pair: [Term; 2], reach: Reach) -> Question {
        let mut question =
            Question { members: BTreeMap::new(), pair, assumed: Term::TRUE, equal: Vec::new() };
        question.take_in(graph, &[(pair[0], 1), (pair[1], 2)], reach);
        question
    }

    /// Adds `roots` and what lies below them. The newest node comes first, so all its users are known.
    pub(crate) fn take_in(&mut self, graph: &Graph, roots: &[(Term, Owners)], reach: Reach) {
        let mut pending: BTreeMap<Term, Member> = BTreeMap::new();
        let want = |pending: &mut BTreeMap<Term, Member>, term, owners, depth_left: u32| {
            let member =
                pending.entry(term).or_insert(Member { owners, depth_left, is_open: false });
            (member.owners, member.depth_left) =
                (member.owners | owners, member.depth_left.max(depth_left));
        };
        roots.iter().for_each(|&(term, owners)| want(&mut pending, term, owners, reach.depth));
        let mut operations = 0;
        while let Some((term, mut member)) = pending.pop_last() {
            if member.owners == BOTH {
                member.depth_left = member.depth_left.min(reach.shared_depth);
            }
            let known = self.members.get(&term);
            member.owners |= known.map_or(0, |it| it.owners);
            let (was_open, cost) =
                (known.is_some_and(|it| it.is_open), u32::from(!is_wiring(graph, term)));
            member.is_open = was_open
                || cost == 0
                || member.depth_left > 0
                    && operations < reach.operations
                    && !is_opaque(graph, term, reach.hard_bits);
            if member.is_open {
                operations += cost as usize;
                let depth_left = member.depth_left.saturating_sub(cost);
                graph
                    .args(term)
                    .iter()
                    .for_each(|&arg| want(&mut pending, arg, member.owners, depth_left));
            }
            self.members.insert(term, member);
        }
    }

    /// Whether `term` comes upon a member within so many operations.
    pub(crate) fn touches(
        &self,
        graph: &Graph,
        term: Term,
        depth: u32,
        visits_left: &mut u32,
    ) -> bool {
        let (kind, args) = (graph.kind(term), graph.args(term));
        if *visits_left == 0 || graph.number(term).is_some() {
            return false;
        }
        *visits_left -= 1;
        if let Kind::Load(offset) = kind {
            let is_near =
                |other| matches!(graph.kind(other), Kind::Load(own) if own.abs_diff(offset) < 64);
            return self.members.keys().any(|&it| is_near(it) && graph.args(it) == args);
        }
        let below = depth
            .checked_sub((!is_wiring(graph, term)).into())
            .filter(|_| !is_opaque(graph, term, 0));
        self.members.contains_key(&term)
            || below.is_some_and(|depth| {
                args.iter().any(|&it| self.touches(graph, it, depth, visits_left))
            })
    }
}
