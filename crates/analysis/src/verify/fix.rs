//! Edits that may cure a finding.

use mirlathe_ir::{
    Block, Entity, Function, Inst, LiveIn, Operand, Reg, RegFlags, Successor, Symbol, VReg,
};
use mirlathe_targets::Subtarget;

use crate::Cfg;

const ENDS_VALUE: RegFlags = RegFlags::KILLED.union(RegFlags::DEAD);

/// An edit that may cure a finding. Only the author can tell whether it is the right one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fix {
    /// Lists a register as live into a block.
    AddLiveIn(Block, Symbol),
    /// Takes it off that list.
    RemoveLiveIn(Block, Symbol),
    /// Clears the last `killed` or `dead` of a physical register above an instruction.
    ClearFlagAbove(Inst, Symbol),
    /// Clears the last one in each predecessor of a block.
    ClearFlagsBefore(Block, Symbol),
    /// Clears every `killed` and `dead` of a virtual register.
    ClearFlags(VReg),
    /// Lists the second block as a successor of the first.
    AddSuccessor(Block, Block),
    /// Takes it off that list, where it stands last.
    RemoveSuccessor(Block, Block),
    /// Adds an implicit operand with these flags.
    AddImplicit(Inst, Symbol, RegFlags),
}

impl Fix {
    /// What it does, for a menu.
    pub fn title(self, function: &Function) -> String {
        let name = |block| function.name_of(Entity::Block(block));
        let clear = |reg: String| format!("Remove the `killed` or `dead` that ends {reg}");
        match self {
            Fix::AddLiveIn(to, reg) => format!("Add ${reg} to the live-ins of {}", name(to)),
            Fix::RemoveLiveIn(of, reg) => {
                format!("Remove ${reg} from the live-ins of {}", name(of))
            }
            Fix::ClearFlagAbove(_, reg) | Fix::ClearFlagsBefore(_, reg) => clear(format!("${reg}")),
            Fix::ClearFlags(vreg) => clear(function[vreg].name.to_string()),
            Fix::AddSuccessor(from, to) => {
                format!("Add {} to the successors of {}", name(to), name(from))
            }
            Fix::RemoveSuccessor(from, to) => {
                format!("Remove {} from the successors of {}", name(to), name(from))
            }
            Fix::AddImplicit(_, reg, flags) => {
                format!(
                    "Add `{}`",
                    function.show_operand(&Operand::register(Reg::Phys(reg), flags))
                )
            }
        }
    }

    /// Makes the edit.
    pub fn apply(self, function: &mut Function, subtarget: &Subtarget) {
        match self {
            Fix::AddLiveIn(block, reg) => {
                function[block].live_ins.push(LiveIn { reg, lanes: None })
            }
            Fix::RemoveLiveIn(block, reg) => function[block].live_ins.retain(|it| it.reg != reg),
            Fix::ClearFlagAbove(inst, reg) => {
                clear_last(function, subtarget, function.layout().prev_inst(inst), reg);
            }
            Fix::ClearFlagsBefore(block, reg) => {
                for &from in Cfg::new(function, subtarget).predecessors(block) {
                    clear_last(function, subtarget, function.layout().last_inst(from), reg);
                }
            }
            Fix::ClearFlags(vreg) => {
                for inst in function.layout().all_insts().collect::<Vec<_>>() {
                    clear(function, inst, |reg| reg == vreg.into());
                }
            }
            Fix::AddSuccessor(from, block) => {
                let list = function.successors_mut(from, subtarget);
                // llc scales the weights, and would give nothing to an edge without one.
                let probability = list.iter().filter_map(|it| it.probability).min();
                list.push(Successor { block, probability });
            }
            Fix::RemoveSuccessor(from, to) => {
                let list = function.successors_mut(from, subtarget);
                if let Some(place) = list.iter().rposition(|it| it.block == to) {
                    list.remove(place);
                }
            }
            Fix::AddImplicit(inst, reg, flags) => {
                function[inst].operands.push(Operand::register(Reg::Phys(reg), flags));
            }
        }
    }
}

/// Clears the flags that end the value of a `wanted` register in `inst`. Returns whether there were any.
fn clear(function: &mut Function, inst: Inst, wanted: impl Fn(Reg) -> bool) -> bool {
    let found =
        function[inst].regs().any(|(_, it)| it.flags.intersects(ENDS_VALUE) && wanted(it.reg));
    if found {
        function[inst].regs_mut().filter(|it| wanted(it.reg)).for_each(|it| it.flags -= ENDS_VALUE);
    }
    found
}

/// Goes up from `last` to the first instruction that ends the value of `name`, and clears its flags.
fn clear_last(
    function: &mut Function,
    subtarget: &Subtarget,
    mut last: Option<Inst>,
    name: Symbol,
) {
    let own = subtarget.table().zip(subtarget.physical(Reg::Phys(name)));
    let overlaps = |other: Reg| {
        own.zip(subtarget.physical(other)).is_some_and(|((table, a), b)| table.overlap(a, b))
    };
    while let Some(inst) = last.filter(|&inst| !clear(function, inst, overlaps)) {
        last = function.layout().prev_inst(inst);
    }
}
