//! Where each virtual register is defined and used.

use cranelift_entity::EntityRef;

use crate::{Function, Inst, VReg};

/// One operand of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OperandRef {
    /// The instruction.
    pub inst: Inst,
    /// The operand's index.
    pub index: usize,
}

/// The operands that name each virtual register, in layout order. It is a snapshot: later edits do
/// not show in it.
#[derive(Clone, Debug)]
pub struct DefUse {
    /// For register `v`, definitions begin at `starts[2v]` and uses at `starts[2v + 1]`.
    starts: Vec<u32>,
    operands: Vec<OperandRef>,
}

impl DefUse {
    /// Indexes `function`, in linear time.
    pub fn new(function: &Function) -> DefUse {
        let mut found = Vec::new();
        let mut starts = vec![0u32; 2 * function.vregs().len() + 1];
        for inst in function.layout().all_insts() {
            for (index, operand) in function[inst].regs() {
                let Some(vreg) = operand.reg.as_virt() else { continue };
                let list = 2 * vreg.index() + usize::from(operand.is_use());
                starts[list] += 1;
                found.push((list, OperandRef { inst, index }));
            }
        }
        for list in 1..starts.len() {
            starts[list] += starts[list - 1];
        }
        let mut operands = vec![OperandRef { inst: Inst::new(0), index: 0 }; found.len()];
        for (list, operand) in found.into_iter().rev() {
            starts[list] -= 1;
            operands[starts[list] as usize] = operand;
        }
        DefUse { starts, operands }
    }

    /// The operands that write `vreg`.
    pub fn defs(&self, vreg: VReg) -> &[OperandRef] {
        self.lists(2 * vreg.index(), 1)
    }

    /// The operand that writes `vreg`, if there is exactly one.
    pub fn def(&self, vreg: VReg) -> Option<OperandRef> {
        if let [only] = self.defs(vreg) { Some(*only) } else { None }
    }

    /// The other operands that name `vreg`, those of debug instructions included.
    pub fn uses(&self, vreg: VReg) -> &[OperandRef] {
        self.lists(2 * vreg.index() + 1, 1)
    }

    /// The definitions of `vreg`, and then its uses.
    pub fn operands(&self, vreg: VReg) -> &[OperandRef] {
        self.lists(2 * vreg.index(), 2)
    }

    fn lists(&self, first: usize, count: usize) -> &[OperandRef] {
        match (self.starts.get(first), self.starts.get(first + count)) {
            (Some(&start), Some(&end)) => &self.operands[start as usize..end as usize],
            _ => &[],
        }
    }
}
