//! Writes the live-in lists, and the `killed` and `dead` flags, of the registers in the banks.
//!
//! It is liveness of whole cells on the finished code. A cell is live into a block only if the
//! assignment has a value there, which keeps the undefined parts of tuples and PHIs out of the lists.
//! A copy or a reload that turns out to be for nothing is removed.

use cranelift_entity::{EntitySet, SecondaryMap};
use mirlathe_analysis::Cfg;
use mirlathe_ir::{Block, Function, Inst, LiveIn, OperandRef, Reg, RegFlags, RegOperand, Symbol};
use mirlathe_semantics::Machine;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cells::{Cell, CellSet};
use super::geometry::Geometry;
use crate::debug_values::forget_location;

/// No target has more.
const BANKS: usize = 3;
type Cells = [CellSet; BANKS];

/// The registers that hold values at the top of each block, each behind its bank, cell and shape.
pub(super) type Present = SecondaryMap<Block, Vec<(usize, Cell, usize, Reg)>>;

pub(super) struct Marker<'a> {
    pub(super) machine: &'a Machine<'a>,
    pub(super) geometry: &'a Geometry,
    /// The cells of each bank that are not reserved.
    pub(super) tracked: Vec<CellSet>,
    /// The registers that are live everywhere.
    pub(super) lasting: &'a [Reg],
    pub(super) known: FxHashMap<Symbol, Option<(usize, CellSet)>>,
}

/// An operand in a bank: its index, its bank, its cells, and its flags.
type Mention = (usize, usize, CellSet, RegFlags);

impl Marker<'_> {
    fn cells(&mut self, reg: Reg) -> Option<(usize, CellSet)> {
        let name = reg.as_phys()?;
        *self.known.entry(name).or_insert_with(|| {
            let at = self.geometry.locate(self.geometry.table.register(name.as_str())?)?;
            let cells = CellSet::row(at.first, at.width) & self.tracked[at.bank];
            (!cells.is_empty() && !self.lasting.contains(&reg)).then_some((at.bank, cells))
        })
    }

    fn mentions(&mut self, function: &Function, inst: Inst) -> SmallVec<[Mention; 4]> {
        let (data, waves) = (&function[inst], self.machine.waves());
        let named = |it: &RegOperand| {
            waves.filter(|_| it.is_implicit()).map_or(it.reg, |waves| waves.narrowed(it.reg))
        };
        let found = data.regs().filter_map(|(index, it)| {
            self.cells(named(it)).map(|(bank, cells)| (index, bank, cells, it.flags))
        });
        found.collect()
    }

    pub(super) fn run(
        mut self,
        function: &mut Function,
        present: &Present,
        transfers: &EntitySet<Inst>,
    ) {
        let cfg = Cfg::new(function, self.machine.subtarget);
        // What each block reads before it writes it, what it writes, and what may be live into it.
        let mut summaries = SecondaryMap::<Block, [Cells; 3]>::new();
        let mut code = SecondaryMap::<Block, Vec<(Inst, SmallVec<[Mention; 4]>)>>::new();
        for &block in cfg.reverse_postorder() {
            code[block] = function
                .layout()
                .insts(block)
                .rev()
                .map(|inst| (inst, self.mentions(function, inst)))
                .collect();
            let [exposed, written, possible] = &mut summaries[block];
            for (_, mentions) in code[block].iter().filter(|it| !function[it.0].is_debug()) {
                step_back(exposed, mentions, |_, _, _| {});
                mentions
                    .iter()
                    .filter(|it| it.3.contains(RegFlags::DEF))
                    .for_each(|it| written[it.1] |= it.2);
            }
            present[block].iter().for_each(|&(bank, cell, ..)| possible[bank].insert(cell));
        }
        let mut live_in = SecondaryMap::<Block, Cells>::new();
        let live_out = |live_in: &SecondaryMap<Block, Cells>, block: Block| -> Cells {
            std::array::from_fn(|bank| {
                cfg.successors(block).iter().fold(CellSet::NONE, |all, &it| all | live_in[it][bank])
            })
        };
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for &block in cfg.reverse_postorder().iter().rev() {
                let ([exposed, written, possible], out) =
                    (&summaries[block], live_out(&live_in, block));
                let live = std::array::from_fn(|bank| {
                    (exposed[bank] | (out[bank] - written[bank])) & possible[bank]
                });
                has_grown |= std::mem::replace(&mut live_in[block], live) != live;
            }
        }
        for &block in cfg.reverse_postorder() {
            let mut live = live_out(&live_in, block);
            for (inst, mentions) in &code[block] {
                if function[*inst].is_debug() {
                    // The copy that was to bring the value there may have been for nothing.
                    let stale = mentions.iter().filter(|it| !(it.2 - live[it.1]).is_empty());
                    stale.for_each(|it| {
                        forget_location(function, OperandRef { inst: *inst, index: it.0 })
                    });
                    continue;
                }
                let results = mentions.iter().filter(|it| it.3.contains(RegFlags::DEF));
                if transfers.contains(*inst)
                    && results.map(|it| (live[it.1] & it.2).is_empty()).min() == Some(true)
                {
                    function.remove_inst(*inst);
                    continue;
                }
                step_back(&mut live, mentions, |index, flag, holds| {
                    function[*inst].operands[index]
                        .as_reg_mut()
                        .into_iter()
                        .for_each(|it| it.flags.set(flag, holds));
                });
            }
            if Some(block) != cfg.entry() {
                let is_live = |it: &&(usize, Cell, usize, Reg)| live_in[block][it.0].contains(it.1);
                let registers = present[block]
                    .iter()
                    .filter(is_live)
                    .map(|it| it.3)
                    .chain(self.lasting.iter().copied());
                function[block].live_ins.extend(
                    registers.filter_map(Reg::as_phys).map(|reg| LiveIn { reg, lanes: None }),
                );
            }
        }
    }
}

/// Takes `live` from behind an instruction to before it. `mark` is told whether each operand has its flag.
fn step_back(live: &mut Cells, mentions: &[Mention], mut mark: impl FnMut(usize, RegFlags, bool)) {
    let of =
        |is_def: bool| mentions.iter().filter(move |it| it.3.contains(RegFlags::DEF) == is_def);
    of(true).for_each(|&(index, bank, cells, _)| {
        mark(index, RegFlags::DEAD, (live[bank] & cells).is_empty())
    });
    of(true).for_each(|&(_, bank, cells, _)| live[bank] -= cells);
    for &(index, bank, cells, flags) in of(false) {
        let reads = !flags.contains(RegFlags::UNDEF);
        mark(index, RegFlags::KILLED, reads && (live[bank] & cells).is_empty());
        live[bank] |= if reads { cells } else { CellSet::NONE };
    }
}
