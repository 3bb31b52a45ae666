//! The product of the two control-flow graphs.
//!
//! A *point* is a pair of places at which both sides stand at once: two branches, or two joins. A
//! *segment* is the straight code of each side from one point to the next. Blocks that one side has
//! split, merged, duplicated or moved simply fall into the same segment.
//!
//! Any choice of points is sound. Cutting at a pair of joins keeps the graph small, and is done
//! where equally many joins and effects lie ahead of both.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::{Case, ChunkId, Exit, OpId, Program, Programs, Step};
use crate::verdict::{Doubt, Side, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Node(u32);
entity_impl!(Node);

/// How the two ways out of a pair of conditional branches are paired.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pairing {
    /// Crosswise if the conditions are opposite.
    ByCondition,
    /// The taken way with the taken way.
    ByPosition,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    /// The chunks that each side runs, and whether the first side's branch was taken to get here.
    Segment {
        chunks: [Vec<ChunkId>; 2],
        taken: Option<(OpId, bool)>,
    },
    Join,
    /// The branches or returns, and whether their conditions are opposite.
    Decision {
        ops: Option<[OpId; 2]>,
        opposite: bool,
        returns: bool,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct NodeData {
    pub(crate) content: Content,
    /// The first is on a shortest way from the entry.
    pub(crate) predecessors: Vec<Node>,
    pub(crate) successors: Vec<Node>,
}

pub(crate) struct Product {
    /// The first is the entry, a segment.
    pub(crate) nodes: PrimaryMap<Node, NodeData>,
}

/// What lies ahead of a chunk, itself included, up to the next branch.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Ahead {
    effects: usize,
    joins: usize,
}

/// One side's straight stretches.
struct Stretches {
    is_join: SecondaryMap<ChunkId, bool>,
    ahead: SecondaryMap<ChunkId, Ahead>,
    /// The chunks whose jump closes a loop that has no branch. It counts as one.
    spins: FxHashSet<ChunkId>,
}

impl Stretches {
    fn new(programs: &Programs, program: &Program) -> Stretches {
        let mut entries: SecondaryMap<ChunkId, u32> = SecondaryMap::new();
        let mut reached = vec![ChunkId::new(0)];
        entries[reached[0]] = 1;
        let mut next = 0;
        while let Some(&chunk) = reached.get(next) {
            for to in program.chunks[chunk].exit.successors() {
                entries[to] += 1;
                reached.extend((entries[to] == 1).then_some(to));
            }
            next += 1;
        }
        let mut stretches = Stretches {
            is_join: SecondaryMap::new(),
            ahead: SecondaryMap::new(),
            spins: FxHashSet::default(),
        };
        let mut seen_from: SecondaryMap<ChunkId, Option<ChunkId>> = SecondaryMap::new();
        for &start in &reached {
            let (mut path, mut at) = (Vec::new(), Some(start));
            while let Some(chunk) = at.filter(|&chunk| seen_from[chunk].is_none()) {
                seen_from[chunk] = Some(start);
                path.push(chunk);
                at = stretches.next(program, chunk);
            }
            if at.is_some_and(|chunk| seen_from[chunk] == Some(start)) {
                stretches.spins.extend(path.last());
            }
            for chunk in path.into_iter().rev() {
                let is_effect = |step: &&Step| matches!(step, Step::Operate(op) if programs.ops[*op].kind.is_effect());
                let later = stretches
                    .next(program, chunk)
                    .map_or(Ahead::default(), |next| stretches.ahead[next]);
                stretches.is_join[chunk] = entries[chunk] > 1;
                stretches.ahead[chunk] = Ahead {
                    effects: later.effects
                        + program.chunks[chunk].steps.iter().filter(is_effect).count(),
                    joins: later.joins + usize::from(entries[chunk] > 1),
                };
            }
        }
        stretches
    }

    fn next(&self, program: &Program, chunk: ChunkId) -> Option<ChunkId> {
        match program.chunks[chunk].exit {
            Exit::Goto(next) if !self.spins.contains(&chunk) => Some(next),
            _ => None,
        }
    }
}

/// Where a segment ends.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Point {
    /// At the tops of these chunks.
    Join([ChunkId; 2]),
    /// At their exits.
    Decision([ChunkId; 2]),
}

struct Builder<'a> {
    programs: &'a Programs<'a>,
    pairing: Pairing,
    stretches: [Stretches; 2],
    product: Product,
    points: FxHashMap<Point, Node>,
    pending: std::collections::VecDeque<(Node, Point)>,
    /// How many more steps the segments may have.
    allowance: usize,
}

impl Product {
    pub(crate) fn new(
        programs: &Programs,
        pairing: Pairing,
        budget: usize,
    ) -> Result<Product, Doubt> {
        let mut builder = Builder {
            programs,
            pairing,
            stretches: programs.sides.each_ref().map(|program| Stretches::new(programs, program)),
            product: Product { nodes: PrimaryMap::new() },
            points: FxHashMap::default(),
            pending: Default::default(),
            allowance: budget / 8,
        };
        builder.segment(None, [ChunkId::new(0); 2], None)?;
        while let Some((node, point)) = builder.pending.pop_front() {
            match point {
                Point::Join(chunks) => builder.segment(Some(node), chunks, None)?,
                Point::Decision(chunks) => builder.decision(node, chunks)?,
            }
        }
        Ok(builder.product)
    }

    pub(crate) fn entry(&self) -> Node {
        Node::new(0)
    }

    /// Whether values are named afresh at `node`, since there is not exactly one way into it.
    pub(crate) fn is_root(&self, node: Node) -> bool {
        self.nodes[node].predecessors.len() != 1
    }
}

impl Builder<'_> {
    fn add(&mut self, content: Content) -> Node {
        self.product.nodes.push(NodeData {
            content,
            predecessors: Vec::new(),
            successors: Vec::new(),
        })
    }

    fn link(&mut self, from: Node, to: Node) {
        self.product.nodes[from].successors.push(to);
        self.product.nodes[to].predecessors.push(from);
    }

    fn segment(
        &mut self,
        from: Option<Node>,
        starts: [ChunkId; 2],
        taken: Option<(OpId, bool)>,
    ) -> Result<(), Doubt> {
        let at_join =
            from.is_some_and(|from| matches!(self.product.nodes[from].content, Content::Join));
        let (chunks, point) = self.walk(starts, at_join);
        for side in Side::BOTH {
            let size: usize = chunks[side]
                .iter()
                .map(|&chunk| 1 + self.programs.sides[side].chunks[chunk].steps.len())
                .sum();
            self.allowance = self.allowance.checked_sub(size).ok_or_else(Doubt::over_budget)?;
        }
        let segment = self.add(Content::Segment { chunks, taken });
        let end = self.points.get(&point).copied().unwrap_or_else(|| {
            let node = self.add(Content::Join);
            self.points.insert(point, node);
            self.pending.push_back((node, point));
            node
        });
        from.into_iter().for_each(|from| self.link(from, segment));
        self.link(segment, end);
        Ok(())
    }

    /// Runs both sides from `starts` to the next point.
    fn walk(&self, starts: [ChunkId; 2], at_join: bool) -> ([Vec<ChunkId>; 2], Point) {
        let mut chunks = [Vec::new(), Vec::new()];
        // Takes the chunk at which a side stands, and all up to its next join.
        let mut advance = |side: Side, from: ChunkId, must_move: bool| {
            let (stretches, mut at) = (&self.stretches[side], Some(from));
            while let Some(chunk) =
                at.filter(|&chunk| !stretches.is_join[chunk] || must_move && chunk == from)
            {
                chunks[side].push(chunk);
                at = stretches.next(&self.programs.sides[side], chunk);
            }
            at
        };
        let mut at = Side::BOTH.map(|side| advance(side, starts[side], at_join));
        loop {
            let ahead =
                Side::BOTH.map(|side| at[side].map(|chunk| self.stretches[side].ahead[chunk]));
            let side = if ahead[0] > ahead[1] { Side::Before } else { Side::After };
            match (at, at[side]) {
                ([Some(before), Some(after)], _) if ahead[0] == ahead[1] => {
                    return (chunks, Point::Join([before, after]));
                }
                (_, Some(chunk)) => at[side] = advance(side, chunk, true),
                (_, None) => break,
            }
        }
        let last = Side::BOTH.map(|side| chunks[side].last().copied().unwrap_or(starts[side]));
        (chunks, Point::Decision(last))
    }

    fn decision(&mut self, node: Node, chunks: [ChunkId; 2]) -> Result<(), Doubt> {
        let programs = self.programs;
        let exits = Side::BOTH.map(|side| &programs.sides[side].chunks[chunks[side]].exit);
        let ops = exits[0].op().zip(exits[1].op()).map(<[OpId; 2]>::from);
        let mut opposite = false;
        let ways: Vec<_> = match exits {
            [Exit::Stop, Exit::Stop] | [Exit::Return(_), Exit::Return(_)] => Vec::new(),
            [&Exit::Goto(before), &Exit::Goto(after)] => vec![([before, after], None)],
            [
                &Exit::Test { op, taken, other },
                &Exit::Test { op: second, taken: mut yes, other: mut no },
            ] => {
                let inverted = programs.ops[op].inverted.map(|shape| &programs.shapes[shape]);
                let own = programs.shape(second);
                opposite = inverted.is_some_and(|shape| {
                    (shape.opcode, &shape.args, &shape.notes) == (own.opcode, &own.args, &own.notes)
                });
                programs.has_inverted_branch.set(programs.has_inverted_branch.get() || opposite);
                opposite &= self.pairing == Pairing::ByCondition;
                if opposite {
                    std::mem::swap(&mut yes, &mut no);
                }
                vec![([taken, yes], Some((op, true))), ([other, no], Some((op, false)))]
            }
            [Exit::Switch { op: a, cases: before }, Exit::Switch { op: b, cases: after }]
                if a.is_some() == b.is_some() && names(before).eq(names(after)) =>
            {
                let mut seen = FxHashSet::default();
                let pairs = before.iter().zip(after).map(|(before, after)| [before.1, after.1]);
                pairs.filter(|&pair| seen.insert(pair)).map(|pair| (pair, None)).collect()
            }
            _ => {
                let last = |side: Side| {
                    let block = programs.sides[side].chunks[chunks[side]].block;
                    let inst = programs.subjects[side].function.layout().last_inst(block);
                    exits[side]
                        .op()
                        .map(|op| programs.ops[op].site)
                        .or(inst.map(|inst| Site { side, inst }))
                };
                return Err(Doubt::new("the branches do not pair up")
                    .at(Side::BOTH.into_iter().filter_map(last)));
            }
        };
        let returns = matches!(exits[0], Exit::Return(_));
        self.product.nodes[node].content = Content::Decision { ops, opposite, returns };
        ways.into_iter().try_for_each(|(starts, taken)| self.segment(Some(node), starts, taken))
    }
}

fn names(cases: &[(Case, ChunkId)]) -> impl Iterator<Item = Case> {
    cases.iter().map(|&(case, _)| case)
}
