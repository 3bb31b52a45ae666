//! Call frames: each is closed with the size that it was opened with, before the next is opened.

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{Block, BlockAttribute};
use mirlathe_targets::Properties;

use super::{Rule, Subject, Verifier};

/// The size of the frame that is open, if one is.
type Open = Option<i64>;

impl Verifier<'_> {
    pub(super) fn call_frames(&mut self) {
        let mut exits: SecondaryMap<Block, Option<Open>> = SecondaryMap::new();
        let mut entries: SecondaryMap<Block, Open> = SecondaryMap::new();
        for &block in self.cfg.reverse_postorder() {
            entries[block] =
                self.cfg.predecessors(block).iter().find_map(|&from| exits[from]).flatten();
            self.declared_size(block, entries[block]);
            exits[block] = Some(self.frames_in(block, entries[block]));
        }
        for &block in self.cfg.reverse_postorder() {
            let differs = |&&from: &&Block| exits[from].is_some_and(|exit| exit != entries[block]);
            if let Some(&from) = self.cfg.predecessors(block).iter().find(differs) {
                let detail = format!("{} differs", self.block_name(from));
                let summary = "the paths into a block disagree on the open call frame";
                self.report(
                    Rule::CallFrame,
                    Subject::Entity(mirlathe_ir::Entity::Block(block)),
                    summary,
                    detail,
                );
            }
        }
    }

    /// LLVM before 18 writes no `call-frame-size`, so only one that is written is compared.
    fn declared_size(&mut self, block: Block, open: Open) {
        for attribute in &self.function[block].attributes {
            if let &BlockAttribute::CallFrameSize(size) = attribute
                && self.subtarget.table().is_some()
                && size as i64 != open.unwrap_or(0)
            {
                let detail = format!("the open frame has {} bytes", open.unwrap_or(0));
                let subject = Subject::Entity(mirlathe_ir::Entity::Block(block));
                let summary = "the block's `call-frame-size` is wrong";
                self.report(Rule::CallFrame, subject, summary, detail);
            }
        }
    }

    fn frames_in(&mut self, block: Block, mut open: Open) -> Open {
        let function = self.function;
        for inst in function.layout().insts(block) {
            let Some(opcode) = self.opcode(inst) else { continue };
            let size = |index| function[inst].imm(index).unwrap_or(0);
            let mut report = |summary, detail| {
                self.report(Rule::CallFrame, Subject::Inst(inst), summary, detail)
            };
            if opcode.is(Properties::CALL_FRAME_SETUP) {
                // The second operand counts bytes that were pushed before.
                if open.replace(size(0).wrapping_add(size(1))).is_some() {
                    report("a call frame is opened inside another", String::new());
                }
            } else if opcode.is(Properties::CALL_FRAME_DESTROY) {
                match open.take() {
                    None => report("a call frame is closed that is not open", String::new()),
                    Some(opened) if opened != size(0) => {
                        report(
                            "a call frame is closed with another size",
                            format!("it was opened with {opened} bytes"),
                        );
                    }
                    Some(_) => {}
                }
            } else if opcode.is(Properties::RETURN)
                && open.is_some()
                && function.layout().last_inst(block) == Some(inst)
            {
                report("the function returns with a call frame open", String::new());
            }
        }
        open
    }
}
