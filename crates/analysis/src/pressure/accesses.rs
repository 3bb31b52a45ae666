//! The points of a function, and for each part the list of its reads and writes.

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use mirlathe_ir::{Block, Function, Inst};

use super::parts::{AccessKind, Part, Parts};
use crate::registers::statements;

/// The top of a block, or the place behind a statement. Points are numbered along the layout.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point(u32);
entity_impl!(Point, "point");

/// The points of a function.
#[derive(Clone, Debug, Default)]
pub struct Points {
    all: PrimaryMap<Point, (Block, Option<Inst>)>,
    /// Each block's place in the layout, and the indices of its points.
    blocks: SecondaryMap<Block, (u32, Range<usize>)>,
    behind: SecondaryMap<Inst, u32>,
}

impl Points {
    pub(super) fn new(function: &Function) -> Points {
        let mut points = Points::default();
        for (block, place) in function.layout().blocks().zip(0..) {
            let top = points.all.push((block, None)).index();
            for head in statements(function, block) {
                let point = points.all.push((block, Some(head)));
                function.bundle(head).for_each(|inst| points.behind[inst] = point.0);
            }
            points.blocks[block] = (place, top..points.all.len());
        }
        points
    }

    /// All of them, in order.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Point> + ExactSizeIterator + use<> {
        self.all.keys()
    }

    /// The block that has `point`.
    pub fn block(&self, point: Point) -> Block {
        self.all[point].0
    }

    /// The statement before `point`, unless it is at the top of its block.
    pub fn statement(&self, point: Point) -> Option<Inst> {
        self.all[point].1
    }

    /// The point before the PHIs of `block`.
    pub fn top(&self, block: Block) -> Point {
        Point::new(self.blocks[block].1.start)
    }

    /// The point behind the statement that has `inst`.
    pub fn behind(&self, inst: Inst) -> Point {
        Point(self.behind[inst])
    }

    /// The place of `block` in the layout.
    pub fn place(&self, block: Block) -> u32 {
        self.blocks[block].0
    }

    pub(super) fn indices(&self, block: Block) -> Range<usize> {
        self.blocks[block].1.clone()
    }
}

/// A read or a write of a part. The accesses of one part sort in the order in which they happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Access {
    /// The part.
    pub part: Part,
    /// The point behind the statement; for the input of a PHI, the end of the block that gives it.
    pub point: Point,
    /// What happens.
    pub kind: AccessKind,
    /// The instruction and its operand, unless the unwinder does it.
    pub operand: Option<(Inst, u32)>,
}

impl Access {
    /// Whether the part is live just before it, or `None` if that does not depend on it.
    pub(super) fn needs_value(&self) -> Option<bool> {
        match self.kind {
            AccessKind::Read | AccessKind::Input => Some(true),
            AccessKind::Write | AccessKind::Clobber => Some(false),
            AccessKind::Internal => None,
        }
    }

    /// The index of the first point that comes after it.
    pub(super) fn next_point(&self) -> usize {
        self.point.index() + usize::from(self.kind == AccessKind::Input)
    }
}

/// All accesses of a function but those of debug instructions.
#[derive(Clone, Debug, Default)]
pub struct Accesses {
    sorted: Vec<Access>,
    /// Where the accesses of each part begin, and then where the last end.
    starts: Vec<usize>,
}

impl Accesses {
    pub(super) fn new(function: &Function, points: &Points, parts: &Parts) -> Accesses {
        let (layout, mut sorted) = (function.layout(), Vec::new());
        for block in layout.blocks().filter(|&block| function[block].is_landing_pad()) {
            let (point, kind) = (points.top(block), AccessKind::Write);
            let set = parts.set_by_unwinder.iter();
            sorted.extend(set.map(|&part| Access { part, point, kind, operand: None }));
        }
        for inst in layout.all_insts() {
            let data = &function[inst];
            let sums_up = data.opcode == "BUNDLE" && function.in_bundle(inst);
            if data.is_debug() || sums_up {
                continue;
            }
            parts.visit(data, |part, kind, index| {
                let from = data.operands.get(index + 1).and_then(|next| next.as_block());
                let (point, kind) = match (kind, from.filter(|&it| layout.has_block(it))) {
                    (AccessKind::Input, Some(from)) => {
                        (Point::new(points.indices(from).end - 1), kind)
                    }
                    (AccessKind::Input, None) => (points.behind(inst), AccessKind::Read),
                    _ => (points.behind(inst), kind),
                };
                sorted.push(Access { part, point, kind, operand: Some((inst, index as u32)) });
            });
        }
        sorted.sort_unstable();
        // A call that returns a value in a register also clobbers it.
        sorted.dedup_by(|later, first| {
            (later.part, later.point, later.kind) == (first.part, first.point, AccessKind::Clobber)
                && first.kind == AccessKind::Write
        });
        let start = |part| sorted.partition_point(|it| it.part.index() < part);
        Accesses { starts: (0..=parts.all().len()).map(start).collect(), sorted }
    }

    /// Those of `part`, in order.
    pub fn of(&self, part: Part) -> &[Access] {
        self.of_range(part.index()..part.index() + 1)
    }

    pub(super) fn of_range(&self, parts: Range<usize>) -> &[Access] {
        &self.sorted[self.starts[parts.start]..self.starts[parts.end]]
    }
}
