//! Code that control may enter in a way which the chunks do not show would go unchecked.

use cranelift_entity::{EntityRef, SecondaryMap};
use mirlathe_ir::{Block, OperandKind};
use rustc_hash::FxHashSet;

use super::decoder::{Decoded, Decoder};
use crate::program::{Case, ChunkId, Exit};
use crate::verdict::Doubt;

impl Decoder<'_> {
    pub(super) fn reaches_all_entries(&self) -> Decoded {
        let (function, chunks) = (self.function, &self.program.chunks);
        let (mut seen, mut pending) = (SecondaryMap::<ChunkId, bool>::new(), vec![ChunkId::new(0)]);
        let (mut blocks, mut tables) = (SecondaryMap::<Block, bool>::new(), FxHashSet::default());
        while let Some(chunk) = pending.pop() {
            if !std::mem::replace(&mut seen[chunk], true) {
                blocks[chunks[chunk].block] = true;
                pending.extend(chunks[chunk].exit.successors());
                let Exit::Switch { cases, .. } = &chunks[chunk].exit else { continue };
                tables.extend(cases.iter().filter_map(|&(case, _)| match case {
                    Case::Entry { table, .. } => Some(table),
                    Case::GoOn | Case::Nth(_) | Case::Label(_) => None,
                }));
            }
        }
        let side = self.side;
        for block in function.layout().blocks() {
            if !blocks[block] && function[block].has_hidden_entry() {
                return Err(Doubt::new(format!(
                    "it is not known how bb.{} of {side} is entered",
                    function[block].number
                )));
            }
            let code = function.layout().insts(block).filter(|_| blocks[block]);
            for operand in code.flat_map(|inst| &function[inst].operands) {
                if let OperandKind::JumpTable(table) = operand.kind
                    && !function[table].blocks.is_empty()
                    && !tables.contains(&self.identities.jump_table(side, table))
                {
                    let number = function[table].id;
                    return Err(Doubt::new(format!(
                        "it is not known which branch of {side} uses %jump-table.{number}"
                    )));
                }
            }
        }
        Ok(())
    }
}
