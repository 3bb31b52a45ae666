//! Which registers hold the same value at one point of the walk.
//!
//! Each copy remembers its origins: its source, and what that was a copy of, each with the
//! definitions that it held at the time. An origin that still holds the same definitions still holds
//! the value. Where all paths into a block end with the same copy in place, the join counts as that
//! copy too.

use mirlathe_analysis::rdf::{DataFlowGraph, Def, DefSite, Reaching};
use mirlathe_analysis::registers::{WriteKind, is_full_width};
use mirlathe_ir::{Block, Inst, InstData, RegFlags, Symbol};
use mirlathe_targets::{PhysReg, SubIndex};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::legality::Legality;

/// How far back a chain of copies is remembered. The next round gets further.
const MOST_ORIGINS: usize = 4;

/// A register that held a value, and the definitions that it then had.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    pub(super) reg: PhysReg,
    defs: SmallVec<[Def; 2]>,
    pub(super) renamable: bool,
}

/// Oldest first.
type Origins = SmallVec<[Origin; 2]>;

/// A register that holds a copy.
#[derive(Clone, Debug)]
pub(super) struct Copied {
    pub(super) to: PhysReg,
    pub(super) origins: Origins,
}

pub(super) type Copies = SmallVec<[Copied; 1]>;

/// What can make a register a copy of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Maker {
    Statement(Inst),
    /// The phis of a block.
    Join(Block),
}

/// The copies seen so far, as one point sees them.
pub(super) struct View<'a> {
    pub(super) graph: &'a DataFlowGraph,
    pub(super) legality: &'a Legality<'a>,
    pub(super) aggressive: bool,
    pub(super) copies: &'a FxHashMap<Maker, Copies>,
    pub(super) reaching: &'a Reaching,
}

impl View<'_> {
    pub(super) fn name(&self, reg: PhysReg) -> Symbol {
        Symbol::new(self.legality.table.register_name(reg))
    }

    /// The definitions that `reg` holds.
    pub(super) fn defs(&self, reg: Symbol) -> impl Iterator<Item = Def> {
        self.graph.lanes().of(reg).iter().map(|&lane| self.reaching.def(lane))
    }

    pub(super) fn maker(&self, def: Def) -> Option<Maker> {
        match self.graph.def_site(def) {
            DefSite::Statement(inst, WriteKind::Full) => Some(Maker::Statement(inst)),
            DefSite::Phi(block) => Some(Maker::Join(block)),
            _ => None,
        }
    }

    /// What alone defined all of `reg`.
    fn definer(&self, reg: Symbol) -> Option<Maker> {
        let mut makers = self.defs(reg).map(|def| self.maker(def));
        let first = makers.next()??;
        makers.all(|other| other == Some(first)).then_some(first)
    }

    fn still_holds(&self, origin: &Origin) -> bool {
        origin.defs.iter().all(|&def| self.reaching.def(self.graph.lane(def)) == def)
    }

    /// The other registers that are known to hold what `reg` does.
    pub(super) fn origins(&self, reg: Symbol) -> Origins {
        let table = self.legality.table;
        let copied = self.definer(reg).and_then(|copy| self.copies.get(&copy));
        if copied.is_none() && !self.aggressive {
            return Origins::new();
        }
        let Some(wanted) = table.register(reg.as_str()) else { return Origins::new() };
        let mut origins = Origins::new();
        for Copied { to, origins: theirs } in copied.into_iter().flatten() {
            if *to == wanted {
                origins.extend(theirs.iter().cloned());
            } else if self.aggressive
                && let Some(index) = table.sub_index_of(*to, wanted)
            {
                origins.extend(theirs.iter().filter_map(|origin| self.part_of(origin, index)));
            }
        }
        origins.retain(|origin| self.still_holds(origin));
        if origins.is_empty() && self.aggressive {
            origins.extend(self.assembled(wanted, reg));
        }
        origins
    }

    fn part_of(&self, origin: &Origin, index: SubIndex) -> Option<Origin> {
        let reg = self.legality.table.sub_register(origin.reg, index)?;
        let lanes = self.graph.lanes().of(self.name(reg));
        let defs = origin.defs.iter().filter(|&&def| lanes.contains(&self.graph.lane(def)));
        let defs: SmallVec<_> = defs.copied().collect();
        (!defs.is_empty()).then_some(Origin { reg, defs, renamable: origin.renamable })
    }

    /// A register whose parts were copied, in order, into all the parts of `wanted`.
    fn assembled(&self, wanted: PhysReg, name: Symbol) -> Option<Origin> {
        let table = self.legality.table;
        let mut parts: SmallVec<[(SubIndex, &Copied); 2]> = SmallVec::new();
        for def in self.defs(name) {
            let maker = self.maker(def)?;
            for copied in self.copies.get(&maker)? {
                if let Some(index) = table.sub_index_of(wanted, copied.to)
                    && parts.iter().all(|(_, other)| !table.overlap(other.to, copied.to))
                    && self.definer(self.name(copied.to)) == Some(maker)
                {
                    parts.push((index, copied));
                }
            }
        }
        let units: usize = parts.iter().map(|(_, copied)| table.units(copied.to).len()).sum();
        let full_width = |copied: &Copied| is_full_width(self.legality.subtarget, copied.to);
        if units != table.units(wanted).len() || !parts.iter().all(|(_, it)| full_width(it)) {
            return None;
        }
        let wholes = parts.first()?.1.origins.iter().flat_map(|it| table.super_registers(it.reg));
        wholes.filter(|&whole| self.legality.are_alike(whole, wanted)).find_map(|whole| {
            let mut all = Origin { reg: whole, defs: SmallVec::new(), renamable: true };
            for (index, copied) in &parts {
                let part = table.sub_register(whole, *index)?;
                let origin =
                    copied.origins.iter().find(|it| it.reg == part && self.still_holds(it))?;
                all.defs.extend_from_slice(&origin.defs);
                all.renamable &= origin.renamable;
            }
            Some(all)
        })
    }

    /// What `inst` copies, with the origins as they are before it writes.
    pub(super) fn copied_by(&self, at: Inst, inst: &InstData) -> Copies {
        let copied = self.legality.moves(at).into_iter().filter_map(|(to, reg, source)| {
            let source = inst.reg(source)?;
            let name = source.reg.as_phys()?;
            let mut origins = self.origins(name);
            origins.truncate(MOST_ORIGINS - 1);
            let renamable = source.flags.contains(RegFlags::RENAMABLE);
            origins.push(Origin { reg, defs: self.defs(name).collect(), renamable });
            Some(Copied { to, origins })
        });
        copied.collect()
    }

    /// The copies that are in place here, in the registers for which `join` has phis.
    pub(super) fn handed_to(&self, join: Block) -> Copies {
        let current = self.graph.top_defs(join).map(|phi| self.reaching.def(self.graph.lane(phi)));
        let made = current.filter_map(|def| self.copies.get(&self.maker(def)?));
        let mut registers: Vec<PhysReg> = made.flatten().map(|copied| copied.to).collect();
        registers.sort_unstable();
        registers.dedup();
        let copies = registers.into_iter().map(|to| self.copied_into(to));
        copies.filter(|copied| !copied.origins.is_empty()).collect()
    }

    fn copied_into(&self, to: PhysReg) -> Copied {
        Copied { to, origins: self.origins(self.name(to)) }
    }

    /// Drops what is not also true here.
    pub(super) fn confirm(&self, copies: &mut Copies) {
        copies.retain(|Copied { to, origins }| {
            let here = self.copied_into(*to).origins;
            origins.retain(|origin| {
                let same = here.iter().find(|other| other.reg == origin.reg);
                same.inspect(|same| origin.renamable &= same.renamable).is_some()
            });
            !origins.is_empty()
        });
    }

    /// Ties the origins of `copies`, which are true here, to the definitions that they hold here.
    pub(super) fn renew(&self, copies: &mut Copies) {
        let origins = copies.iter_mut().flat_map(|copied| &mut copied.origins);
        for def in origins.flat_map(|origin| &mut origin.defs) {
            *def = self.reaching.def(self.graph.lane(*def));
        }
    }
}
