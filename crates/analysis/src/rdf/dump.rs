//! The graph as text.

use std::fmt::Write;

use mirlathe_ir::{Function, Inst};

use super::{DataFlowGraph, Def, DefSite, Use, UseSite};
use crate::registers::WriteKind;

impl DataFlowGraph {
    /// The function that the graph was built from, with its nodes. `d7<r0>` defines lane `r0`; a
    /// use is shown as the definition that reaches it.
    pub fn dump(&self, function: &Function) -> String {
        let mut text = String::new();
        let entry = self.defs.keys().take(self.lanes.len());
        let entry = entry.filter(|&def| !self.reached_uses(def).is_empty());
        let _ = writeln!(text, "entry: {}", self.list(entry));
        for block in function.layout().blocks() {
            let _ = writeln!(text, "bb.{}:", function[block].number);
            for def in self.top_defs(block) {
                let _ = match self.def_site(def) {
                    DefSite::Phi(_) => {
                        let inputs = self.inputs(def).iter().map(|&u| self.reaching_def(u));
                        let inputs: Vec<_> = inputs.map(|input| input.to_string()).collect();
                        writeln!(text, "  {} = phi {}", self.show(def), inputs.join(", "))
                    }
                    _ => writeln!(text, "  {} = unwinder", self.show(def)),
                };
            }
            for head in function.layout().insts(block).filter(|&inst| !function[inst].bundled) {
                for inst in function.bundle(head) {
                    let _ = writeln!(text, "  {}", function.show_inst(&function[inst]));
                }
                self.dump_statement(head, &mut text);
            }
        }
        text
    }

    fn dump_statement(&self, statement: Inst, text: &mut String) {
        let is_real = |&used: &Use| !matches!(self.use_site(used), UseSite::Input(_));
        let reads = self.uses(statement).filter(is_real).map(|used| self.reaching_def(used));
        let writes = |kind| {
            let site = DefSite::Statement(statement, kind);
            self.list(self.defs(statement).filter(|&def| self.def_site(def) == site))
        };
        let parts = [
            ("uses", self.list(reads)),
            ("defines", writes(WriteKind::Full)),
            ("may define", writes(WriteKind::Keeping)),
            ("clobbers", writes(WriteKind::Clobber)),
        ];
        for (verb, list) in parts.iter().filter(|(_, list)| !list.is_empty()) {
            let _ = writeln!(text, "      {verb} {list}");
        }
    }

    fn list(&self, defs: impl Iterator<Item = Def>) -> String {
        let with_old = |def| match (self.def_site(def), self.inputs(def)) {
            (DefSite::Statement(..), &[old]) => {
                format!("{} (or {})", self.show(def), self.reaching_def(old))
            }
            _ => self.show(def),
        };
        defs.map(with_old).collect::<Vec<_>>().join(", ")
    }

    fn show(&self, def: Def) -> String {
        format!("{def}<{}>", self.lanes.name(self.lane(def)))
    }
}
