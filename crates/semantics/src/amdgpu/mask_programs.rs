//! What the pseudos of divergent control flow, and scalar arithmetic on lane masks, compute.

use super::masks::Pseudo;
use crate::meaning::Logic::{self, *};
use crate::meaning::Mask::{self, Active, Operand as Op, Scratch};
use crate::meaning::{MaskProgram, MaskStep};

fn step(to: Mask, logic: Logic, a: Mask, b: Mask) -> MaskStep {
    MaskStep { to, logic: Some(logic), from: [a, b] }
}

fn copy(to: Mask, from: Mask) -> MaskStep {
    MaskStep { to, logic: None, from: [from, from] }
}

pub(super) fn of_pseudo(pseudo: Pseudo) -> MaskProgram {
    let (at_top, steps, branch) = match pseudo {
        Pseudo::If => {
            let enter = step(Scratch, And, Active, Op(1));
            (
                vec![],
                vec![enter, step(Op(0), Xor, Scratch, Active), copy(Active, Scratch)],
                Some("S_CBRANCH_EXECZ"),
            )
        }
        Pseudo::Else => (
            vec![copy(Scratch, Active), step(Active, Or, Op(1), Active)],
            vec![step(Op(0), And, Active, Scratch), step(Active, Xor, Active, Op(0))],
            Some("S_CBRANCH_EXECZ"),
        ),
        Pseudo::IfBreak => {
            (vec![], vec![step(Scratch, And, Active, Op(1)), step(Op(0), Or, Scratch, Op(2))], None)
        }
        Pseudo::Loop => {
            (vec![], vec![step(Active, AndNot, Active, Op(0))], Some("S_CBRANCH_EXECNZ"))
        }
        Pseudo::WaterfallLoop => (vec![], vec![], Some("S_CBRANCH_EXECNZ")),
        Pseudo::EndCf => (vec![step(Active, Or, Active, Op(0))], vec![], None),
    };
    MaskProgram { at_top, steps, branch, is_pseudo: true }
}

/// The operations on masks: each with its opcode for 32 and for 64 lanes, and the same for the form
/// that saves and sets `$exec`.
const OPERATIONS: [(Logic, [&str; 2], [&str; 2]); 5] = [
    (And, ["S_AND_B32", "S_AND_B64"], ["S_AND_SAVEEXEC_B32", "S_AND_SAVEEXEC_B64"]),
    (Or, ["S_OR_B32", "S_OR_B64"], ["S_OR_SAVEEXEC_B32", "S_OR_SAVEEXEC_B64"]),
    (Xor, ["S_XOR_B32", "S_XOR_B64"], ["S_XOR_SAVEEXEC_B32", "S_XOR_SAVEEXEC_B64"]),
    (AndNot, ["S_ANDN2_B32", "S_ANDN2_B64"], ["S_ANDN2_SAVEEXEC_B32", "S_ANDN2_SAVEEXEC_B64"]),
    (OrNot, ["S_ORN2_B32", "S_ORN2_B64"], ["S_ORN2_SAVEEXEC_B32", "S_ORN2_SAVEEXEC_B64"]),
];

/// The program of the opcode `name`, if it works on masks of so many `lanes`.
pub(super) fn of_opcode(name: &str, lanes: u32) -> Option<MaskProgram> {
    let size = usize::from(lanes == 64);
    let steps = OPERATIONS.iter().find_map(|&(logic, plain, saving)| match name {
        _ if name == plain[size] => Some(vec![step(Op(0), logic, Op(1), Op(2))]),
        _ if name == saving[size] => Some(vec![
            step(Scratch, logic, Op(1), Active),
            copy(Op(0), Active),
            copy(Active, Scratch),
        ]),
        _ => None,
    })?;
    Some(MaskProgram { steps, ..MaskProgram::default() })
}
