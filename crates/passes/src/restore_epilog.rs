//! Turns edge code back into plain blocks, which llc's allocator understands.
//!
//! The edges into a block are grouped by their code. If one group has them all, its code goes to
//! the top of the block. Otherwise each group keeps one of its blocks. There are no copies to move:
//! `phi-elim` puts those that do not depend on edge code into the real predecessor.

use mirlathe_analysis::{Cfg, refresh_virtual_flags};
use mirlathe_ir::{Block, EdgeCode, EditError, Flow, Function, InstData, Operand, Place, RegFlags};
use mirlathe_semantics::amdgpu::Masks;
use mirlathe_targets::Arch;

use crate::{Change, Context, Form, Options, Pass, PassInfo, Purpose, Stage};

pub(crate) const INFO: PassInfo = PassInfo {
    name: "si-restore-normal-epilog",
    aliases: &[],
    summary: "Turn code on edges back into plain blocks",
    purpose: Purpose::Lowering,
    targets: &[Arch::Amdgpu],
    stage: Stage::PhiElimination,
    needs: Form::WithoutPhis,
    leaves: Form::WithoutPhis,
    options: &[],
};

pub(crate) fn build(_: &Options) -> Box<dyn Pass> {
    Box::new(RestoreEpilog)
}

struct RestoreEpilog;

/// Edge blocks in front of one block that hold the same code.
struct Group {
    code: Vec<InstData>,
    blocks: Vec<Block>,
}

impl Pass for RestoreEpilog {
    fn run(&self, function: &mut Function, context: &mut Context) -> Change {
        let flow = context.subtarget;
        let edges = EdgeCode::new(function, flow);
        if let Some(&inst) = edges.misplaced().first() {
            let reason = "other code shares a block with this edge code; \
                          only `phi-elim` may eliminate the PHIs behind it";
            context.refuse(function, inst, reason);
            return Change::None;
        }
        let Some(masks) = Masks::new(flow).filter(|_| !edges.is_empty()) else {
            return Change::None;
        };
        let (cfg, mut touched) = (Cfg::new(function, flow), Vec::new());
        for to in function.layout().blocks().collect::<Vec<_>>() {
            let entries = cfg.predecessors(to);
            let marked = entries.iter().copied().filter(|&block| edges.edge(block).is_some());
            for Group { code, blocks } in groups(function, flow, marked) {
                let operands = code.iter().flat_map(|inst| &inst.operands);
                touched.extend(operands.filter_map(Operand::as_vreg));
                let is_only_way = blocks.len() == entries.len() && cfg.entry() != Some(to);
                let falls = |&block: &Block| function.fall_through(block, flow).is_some();
                let kept = blocks.iter().copied().find(falls).unwrap_or(blocks[0]);
                let home = if is_only_way { to } else { kept };
                context.count(if is_only_way { "moved to the top" } else { "blocks kept" }, 1);
                let code = masks.leave_edge(&code);
                if let Err(why) = gather(function, flow, &edges, (&blocks, home), code) {
                    let reason = format_args!("edge code cannot be moved: {why}");
                    context.refuse(function, None, reason);
                }
            }
        }
        refresh_virtual_flags(function, flow, touched);
        Change::Made
    }
}

fn groups(function: &Function, flow: &dyn Flow, blocks: impl Iterator<Item = Block>) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for block in blocks {
        let insts = function.layout().insts(block).map(|inst| &function[inst]);
        let mut code: Vec<_> = insts.filter(|inst| flow.branch(inst).is_none()).cloned().collect();
        let operands = code.iter_mut().flat_map(InstData::regs_mut);
        operands.for_each(|operand| operand.flags.remove(RegFlags::KILLED));
        match groups.iter_mut().find(|group| group.code == code) {
            Some(group) => group.blocks.push(block),
            None => groups.push(Group { code, blocks: vec![block] }),
        }
    }
    groups
}

/// Leads the edges through `blocks` to `home`, which begins with `code` in their place.
fn gather(
    function: &mut Function,
    flow: &dyn Flow,
    edges: &EdgeCode,
    (blocks, home): (&[Block], Block),
    code: Vec<InstData>,
) -> Result<(), EditError> {
    for &block in blocks {
        if block != home {
            function.bypass_block(edges.real_predecessor(block), block, home, flow)?;
            continue;
        }
        for inst in function.layout().insts(block).collect::<Vec<_>>() {
            if flow.branch(&function[inst]).is_none() {
                function.remove_inst(inst);
            }
        }
    }
    for inst in code.into_iter().rev() {
        function.insert_inst(Place::Start(home), inst);
    }
    Ok(())
}
