//! Register pressure: how many registers of each file hold a live value.
//!
//! This is the allocator's view. Only what an operand names is read or written, and a call's mask
//! ends what it does not preserve. Registers, virtual or physical, are cut into the *parts* that the
//! code tells apart, and a register of a file counts while one of its parts is live. So a tuple counts
//! by its live sub-registers, and `$al` and `$ah` count once. Reserved and generic registers do not count.
//!
//! No set of live values is kept for any block, so memory is linear in the code: `ranges` solves
//! liveness for 64 parts at a time, and `values` searches the graph when it is asked about a point.

mod accesses;
mod parts;
mod ranges;
mod values;

use std::ops::RangeInclusive;

use cranelift_entity::{EntityRef, SecondaryMap};
use mirlathe_ir::{Function, IrFunction};
use mirlathe_semantics::Machine;
use mirlathe_targets::Subtarget;

pub use self::accesses::{Access, Accesses, Point, Points};
pub use self::parts::{AccessKind, Cell, Part, Parts};
pub use self::values::LiveValue;
use crate::Cfg;

/// The pressure on one register file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FilePressure {
    /// What users call its registers, such as `GPR`.
    pub name: &'static str,
    /// How many of them the function may allocate.
    pub limit: u32,
    /// The greatest pressure at any point.
    pub peak: u32,
    /// How many of them the code names.
    pub named: u32,
    /// Whether some virtual register has yet to get one of them.
    pub has_virtuals: bool,
    counts: Vec<u32>,
}

impl FilePressure {
    /// How many hold a live value at `point`.
    pub fn at(&self, point: Point) -> u32 {
        self.counts[point.index()]
    }
}

/// The pressure in one function, with all that it was counted from.
#[derive(Clone, Debug)]
pub struct Pressure {
    /// The places at which it is known.
    pub points: Points,
    /// What can be live.
    pub parts: Parts,
    /// Where each part is read and written.
    pub accesses: Accesses,
    /// All files of the target, whether or not the function uses them.
    pub files: Vec<FilePressure>,
    hulls: SecondaryMap<Part, Option<RangeInclusive<u32>>>,
}

impl Pressure {
    /// That of `function`.
    pub fn new(
        function: &Function,
        ir: Option<&IrFunction>,
        subtarget: &Subtarget,
        cfg: &Cfg,
    ) -> Pressure {
        let machine = Machine::new(subtarget);
        let files = machine.map(|it| it.register_files(function, ir)).unwrap_or_default();
        let (points, parts) = (Points::new(function), Parts::new(function, machine, &files));
        let accesses = Accesses::new(function, &points, &parts);
        let (counts, hulls) = ranges::count(cfg, &points, &parts, &accesses, files.len());
        let files = files.iter().zip(counts).enumerate().map(|(index, (file, counts))| {
            let cells = || parts.cells().iter().filter(|cell| cell.file == Some(index));
            FilePressure {
                name: file.name,
                limit: file.limit as u32,
                peak: counts.iter().copied().max().unwrap_or(0),
                named: cells().filter(|cell| cell.owner.is_none()).count() as u32,
                has_virtuals: cells().any(|cell| cell.owner.is_some()),
                counts,
            }
        });
        Pressure { files: files.collect(), points, parts, accesses, hulls }
    }

    /// The places in the layout of the first and the last block at whose top or end `part` is live.
    /// It is `None` for a part that counts in no file.
    pub fn hull(&self, part: Part) -> Option<RangeInclusive<u32>> {
        self.hulls[part].clone()
    }
}
