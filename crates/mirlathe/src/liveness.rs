//! Liveness at an instruction, in terms of registers.

use std::collections::HashMap;

use mirlathe_analysis::registers::{self, Effects, LaneSet, ReservedLanes, statements};
use mirlathe_analysis::{Cfg, LiveVirtuals, VirtualAccess};
use mirlathe_ir::{Block, Function, Inst, Reg, Symbol, VReg};
use mirlathe_targets::Subtarget;

/// Which registers, physical or virtual, hold a value that may still be read.
///
/// It is a snapshot, computed from the code alone: `killed` and `dead` flags and live-in lists play no
/// part, and debug instructions read nothing. A register is live if any part of it is. Where in doubt
/// it is live: if it is reserved, inside a bundle, or at an instruction that was added since.
#[derive(Clone, Debug)]
pub struct Liveness {
    subtarget: Subtarget,
    effects: Effects,
    /// Whether registers that the function does not name may be read.
    reads_unnamed: bool,
    virtuals: LiveVirtuals,
    /// The points before and after each instruction, unless they are inside a bundle.
    around: HashMap<Inst, [Option<usize>; 2]>,
    /// The points between statements, in the order of the code.
    points: Vec<(Block, LaneSet)>,
    /// The point before each statement that names a register, and whether that reads it.
    mentions: HashMap<VReg, Vec<(usize, bool)>>,
}

impl Liveness {
    /// That of `function`.
    pub fn new(function: &Function, subtarget: &Subtarget) -> Liveness {
        let cfg = Cfg::new(function, subtarget);
        let effects = Effects::new(function, subtarget, ReservedLanes::LeftOut, &[]);
        let physical = registers::Liveness::new(function, &effects, &cfg);
        let saves = function.has_frame() || function.has_callee_saved_info();
        let mut reads_unnamed = saves && subtarget.callee_saved().is_none();
        let (mut around, mut points) = (HashMap::new(), Vec::new());
        let mut mentions: HashMap<VReg, Vec<(usize, bool)>> = HashMap::new();
        for block in function.layout().blocks() {
            let mut after = Vec::new();
            physical.scan(block, |_, access, live| {
                reads_unnamed |= access.opaque || access.reaches_unnamed;
                after.push(live.clone());
            });
            points.push((block, physical.live_in(block).clone()));
            for (head, live) in statements(function, block).zip(after.into_iter().rev()) {
                let point = points.len() - 1;
                points.push((block, live));
                let last = function.bundle(head).last().unwrap_or(head);
                around.insert(last, [None, Some(point + 1)]);
                around.entry(head).or_default()[0] = Some(point);
                // A statement reads before it writes.
                let VirtualAccess { reads, writes, .. } = VirtualAccess::of(function, head);
                for (vregs, is_read) in [(reads, true), (writes, false)] {
                    vregs
                        .into_iter()
                        .for_each(|vreg| mentions.entry(vreg).or_default().push((point, is_read)));
                }
            }
        }
        let (subtarget, virtuals) = (subtarget.clone(), LiveVirtuals::new(function, &cfg));
        Liveness { subtarget, effects, reads_unnamed, virtuals, around, points, mentions }
    }

    /// Whether `reg` is live just before `inst`.
    pub fn is_live_before(&self, inst: Inst, reg: Reg) -> bool {
        self.is_live(self.around.get(&inst).and_then(|points| points[0]), reg)
    }

    /// Whether `reg` is live just after `inst`.
    pub fn is_live_after(&self, inst: Inst, reg: Reg) -> bool {
        self.is_live(self.around.get(&inst).and_then(|points| points[1]), reg)
    }

    fn is_live(&self, point: Option<usize>, reg: Reg) -> bool {
        match (reg, point) {
            (Reg::None, _) => false,
            (_, None) => true,
            (Reg::Phys(name), Some(point)) => self.holds_live_lane(name, &self.points[point].1),
            (Reg::Virt(vreg), Some(point)) => {
                let (block, mentions) =
                    (self.points[point].0, self.mentions.get(&vreg).map_or(&[][..], |it| it));
                match mentions.get(mentions.partition_point(|&(at, _)| at < point)) {
                    Some(&(next, is_read)) if self.points[next].0 == block => is_read,
                    _ => self.virtuals.live_out(block).binary_search(&vreg).is_ok(),
                }
            }
        }
    }

    fn holds_live_lane(&self, name: Symbol, live: &LaneSet) -> bool {
        let (lanes, reg) = (self.effects.lanes(), Reg::Phys(name));
        let Some((table, id)) = self.subtarget.table().zip(self.subtarget.physical(reg)) else {
            return true;
        };
        let is_live =
            |all: &[registers::Lane]| all.iter().any(|lane| live.contains(lane.as_u32() as usize));
        if self.subtarget.is_reserved(reg) {
            true
        } else if lanes.is_foreign(name) {
            let mut aliases = table.aliases(id).into_iter().map(|alias| table.register_name(alias));
            self.reads_unnamed || aliases.any(|alias| is_live(lanes.of(alias.into())))
        } else {
            // A write may clear the bits above, as that of `$eax` does in `$rax`.
            is_live(lanes.written(name)) || is_live(lanes.of(name))
        }
    }
}
