//! Copy propagation, in one walk of the dominator tree.
//!
//! Each copy remembers its origins: its source, and what that was a copy of, each with the
//! definitions that it held at the time. A use that only the copy reaches may read any origin that
//! still holds the same definitions, and takes the oldest that its operand allows.

use mirlathe_analysis::rdf::{DataFlowGraph, Def, DefSite, Reaching};
use mirlathe_analysis::registers::{WriteKind, is_full_width};
use mirlathe_ir::{Function, Inst, InstData, OperandRef, RegFlags, Symbol};
use mirlathe_target::{PhysReg, SubIndex};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Edit;
use super::dead_code::is_fixed;
use super::legality::Legality;

/// How far back a chain of copies is remembered. The next round gets further.
const MOST_ORIGINS: usize = 4;

/// A register that held a value, and the definitions that it then had.
#[derive(Clone, Debug)]
struct Origin {
    reg: PhysReg,
    defs: SmallVec<[Def; 2]>,
    renamable: bool,
}

/// Oldest first.
type Origins = SmallVec<[Origin; 2]>;

/// One register that a statement copies into.
#[derive(Clone, Debug)]
struct Copied {
    to: PhysReg,
    origins: Origins,
}

pub(super) struct Propagation<'a> {
    pub(super) function: &'a Function,
    pub(super) graph: &'a DataFlowGraph,
    pub(super) legality: Legality<'a>,
    pub(super) aggressive: bool,
}

/// The copies seen so far, as one statement sees them.
struct View<'a> {
    pass: &'a Propagation<'a>,
    copies: &'a FxHashMap<Inst, SmallVec<[Copied; 1]>>,
    reaching: &'a Reaching,
}

impl Propagation<'_> {
    /// The uses that can read an earlier register, and the copies that change nothing.
    pub(super) fn find(&self) -> Vec<Edit> {
        let (mut copies, mut edits) = (FxHashMap::default(), Vec::new());
        let (mut bypassed, mut debug_edits) = (FxHashSet::default(), Vec::new());
        self.graph.walk(|inst, reaching| {
            let view = View { pass: self, copies: &copies, reaching };
            let data = &self.function[inst];
            if is_fixed(self.function, inst) {
                return true;
            }
            let copied = view.copied_by(data);
            if view.is_redundant(data, &copied) {
                edits.push(Edit::RemoveRedundant(inst));
                return false;
            }
            for (copy, edit) in view.forwardings(inst) {
                if data.is_debug() {
                    debug_edits.push((copy, edit));
                } else {
                    bypassed.insert(copy);
                    edits.push(edit);
                }
            }
            if !copied.is_empty() {
                copies.insert(inst, copied);
            }
            true
        });
        // A debug value follows the real uses, lest it be lost with the copy.
        edits.extend(debug_edits.into_iter().filter(|it| bypassed.contains(&it.0)).map(|it| it.1));
        edits
    }
}

impl View<'_> {
    fn name(&self, reg: PhysReg) -> Symbol {
        Symbol::new(self.pass.legality.table.register_name(reg))
    }

    /// The definitions that `reg` holds.
    fn defs(&self, reg: Symbol) -> impl Iterator<Item = Def> {
        self.pass.graph.lanes().of(reg).iter().map(|&lane| self.reaching.def(lane))
    }

    fn statement_of(&self, def: Def) -> Option<Inst> {
        match self.pass.graph.def_site(def) {
            DefSite::Statement(inst, WriteKind::Full) => Some(inst),
            _ => None,
        }
    }

    /// The one statement that defined all of `reg`.
    fn definer(&self, reg: Symbol) -> Option<Inst> {
        let mut statements = self.defs(reg).map(|def| self.statement_of(def));
        let first = statements.next()??;
        statements.all(|other| other == Some(first)).then_some(first)
    }

    fn still_holds(&self, origin: &Origin) -> bool {
        origin.defs.iter().all(|&def| self.reaching.def(self.pass.graph.lane(def)) == def)
    }

    /// The other registers that are known to hold what `reg` does.
    fn origins(&self, reg: Symbol) -> Origins {
        let table = self.pass.legality.table;
        let copied = self.definer(reg).and_then(|copy| self.copies.get(&copy));
        if copied.is_none() && !self.pass.aggressive {
            return Origins::new();
        }
        let Some(wanted) = table.register(reg.as_str()) else { return Origins::new() };
        let mut origins = Origins::new();
        for Copied { to, origins: theirs } in copied.into_iter().flatten() {
            if *to == wanted {
                origins.extend(theirs.iter().cloned());
            } else if self.pass.aggressive
                && let Some(index) = table.sub_index_of(*to, wanted)
            {
                origins.extend(theirs.iter().filter_map(|origin| self.part_of(origin, index)));
            }
        }
        origins.retain(|origin| self.still_holds(origin));
        if origins.is_empty() && self.pass.aggressive {
            origins.extend(self.assembled(wanted, reg));
        }
        origins
    }

    fn part_of(&self, origin: &Origin, index: SubIndex) -> Option<Origin> {
        let reg = self.pass.legality.table.sub_register(origin.reg, index)?;
        let lanes = self.pass.graph.lanes().of(self.name(reg));
        let defs = origin.defs.iter().filter(|&&def| lanes.contains(&self.pass.graph.lane(def)));
        let defs: SmallVec<_> = defs.copied().collect();
        (!defs.is_empty()).then_some(Origin { reg, defs, renamable: origin.renamable })
    }

    /// A register whose parts were copied, in order, into all the parts of `wanted`.
    fn assembled(&self, wanted: PhysReg, name: Symbol) -> Option<Origin> {
        let table = self.pass.legality.table;
        let mut parts: SmallVec<[(SubIndex, &Copied); 2]> = SmallVec::new();
        for def in self.defs(name) {
            let statement = self.statement_of(def)?;
            for copied in self.copies.get(&statement)? {
                if let Some(index) = table.sub_index_of(wanted, copied.to)
                    && parts.iter().all(|(_, other)| !table.overlap(other.to, copied.to))
                    && self.definer(self.name(copied.to)) == Some(statement)
                {
                    parts.push((index, copied));
                }
            }
        }
        let units: usize = parts.iter().map(|(_, copied)| table.units(copied.to).len()).sum();
        let full_width = |copied: &Copied| is_full_width(self.pass.legality.subtarget, copied.to);
        if units != table.units(wanted).len() || !parts.iter().all(|(_, it)| full_width(it)) {
            return None;
        }
        let wholes = parts.first()?.1.origins.iter().flat_map(|it| table.super_registers(it.reg));
        wholes.filter(|&whole| self.pass.legality.are_alike(whole, wanted)).find_map(|whole| {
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
    fn copied_by(&self, inst: &InstData) -> SmallVec<[Copied; 1]> {
        let copied = self.pass.legality.moves(inst).into_iter().filter_map(|(to, reg, source)| {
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

    /// Whether all that `inst` writes holds that value already.
    fn is_redundant(&self, inst: &InstData, copied: &[Copied]) -> bool {
        let Legality { subtarget, table, .. } = self.pass.legality;
        let Some(result) = inst.reg(0).and_then(|def| subtarget.physical(def.reg)) else {
            return false;
        };
        let holds = |Copied { to, origins }: &Copied| {
            let has = |reg| origins.iter().any(|origin| origin.reg == reg);
            has(*to) || self.origins(self.name(*to)).iter().any(|held| has(held.reg))
        };
        let units: usize = copied.iter().map(|it| table.units(it.to).len()).sum();
        units == table.units(result).len()
            && copied.iter().all(holds)
            && inst.regs().all(|(_, operand)| !operand.is_implicit())
            && inst.annotations.is_empty()
            && is_full_width(subtarget, result)
    }

    /// The operands of `inst` that can read an origin instead, each with a copy that is bypassed.
    fn forwardings(&self, inst: Inst) -> impl Iterator<Item = (Inst, Edit)> {
        let data = &self.pass.function[inst];
        data.regs().filter(|(_, it)| it.is_use() && it.reads()).filter_map(
            move |(index, operand)| {
                let old = operand.reg.as_phys()?;
                let copy = self.statement_of(self.defs(old).next()?)?;
                self.copies.get(&copy)?;
                let allowed =
                    |origin: &Origin| self.pass.legality.may_take(data, index, origin.reg);
                let Origin { reg, renamable, .. } = self.origins(old).into_iter().find(allowed)?;
                let renamable = renamable && !self.pass.legality.is_reserved(reg);
                let at = OperandRef { inst, index };
                Some((copy, Edit::Forward { at, reg: self.name(reg), renamable }))
            },
        )
    }
}
