//! Finds the calls that the rows of `callSites:` and `calledGlobals:` mean.
//!
//! llc writes a block's number in a row, but reads the row's `bb` as a position in the layout. Where
//! the two differ, as they do once an edge has been split, it misreads or rejects its own file. Rows
//! are always printed with positions.

use rustc_hash::FxHashMap;

use crate::{CallSite, Function, Inst, OperandKind};

#[derive(Clone, Copy)]
enum Reading {
    Position,
    Number,
}

impl Function {
    /// Takes the rows as llc reads them, unless more of them are calls as llc writes them.
    pub(crate) fn adopt_call_sites(&mut self, sites: Vec<CallSite>) {
        self.call_sites = sites;
        let is_mask = |kind: &OperandKind| {
            matches!(kind, OperandKind::RegMask(_) | OperandKind::CustomRegMask(_))
        };
        let fit = |found: &[Option<Inst>]| {
            let insts = found.iter().flatten();
            let calls = insts
                .clone()
                .filter(|&&inst| self[inst].operands.iter().any(|it| is_mask(&it.kind)));
            (calls.count(), insts.count())
        };
        let [read, written] =
            [Reading::Position, Reading::Number].map(|it| self.find_call_sites(it));
        self.point_call_sites(if fit(&written) > fit(&read) { written } else { read });
    }

    /// Takes the rows as llc writes them. It is for a function that llc has just written, and that
    /// has not been edited.
    #[doc(hidden)]
    pub fn trust_call_site_numbers(&mut self) {
        self.point_call_sites(self.find_call_sites(Reading::Number));
    }

    /// From now on prints the rows so that llc finds the same calls.
    pub(crate) fn repair_call_sites(&mut self) {
        if !self.edited {
            let read = self.find_call_sites(Reading::Position);
            self.edited = self.call_sites.iter().zip(read).any(|(site, read)| site.inst != read);
        }
    }

    fn point_call_sites(&mut self, found: Vec<Option<Inst>>) {
        self.forget_info();
        self.call_sites.iter_mut().zip(found).for_each(|(site, inst)| site.inst = inst);
    }

    fn find_call_sites(&self, reading: Reading) -> Vec<Option<Inst>> {
        if self.call_sites.is_empty() {
            return Vec::new();
        }
        let keyed = self.layout.blocks().zip(0..).map(|(block, position)| {
            let key = match reading {
                Reading::Position => position,
                Reading::Number => self[block].number,
            };
            (key, self.layout.insts(block).collect())
        });
        let blocks: FxHashMap<u32, Vec<Inst>> = keyed.collect();
        let find = |&CallSite { written: (bb, offset), .. }| {
            blocks.get(&bb)?.get(offset as usize).copied()
        };
        self.call_sites.iter().map(find).collect()
    }
}
