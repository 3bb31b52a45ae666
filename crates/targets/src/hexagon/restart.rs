//! The hand-over points, and what a restart of llc loses, on Hexagon.

use mirlathe_ir::Reg;

use crate::restart::detect::{Subject, those};
use crate::restart::loss::Loss;
use crate::restart::pipeline::{Pipeline, Point};
use crate::restart::rules::Rules;

pub(crate) const RULES: Rules = Rules {
    pipeline: Pipeline {
        after_allocation: Point::Before("hexagon-rdf-opt"),
        rdf_pass: Some("hexagon-rdf-opt"),
        ..Pipeline::COMMON
    },
    losses,
    keeps_frame_notes: false,
    repair_ir: None,
};

fn losses(subject: &Subject) -> Vec<Loss> {
    let link = Reg::phys("r31");
    let mut asm = subject.insts().filter(|inst| inst.is_inline_asm());
    let clobbers_link = asm.any(|inst| inst.regs().any(|(_, op)| op.reg == link));
    let realigns = subject.has_opcode(|opcode| opcode == "PS_aligna");
    let eh_return = subject.has_opcode(|opcode| opcode == "EH_RETURN_JMPR");
    let is_musl = subject.subtarget.triple().contains("musl");
    those([
        (is_musl && subject.is_variadic(), Loss::VariadicSaveArea),
        (realigns, Loss::FrameState("a dynamic alloca")),
        (clobbers_link, Loss::FrameState("inline asm that clobbers the link register")),
        (eh_return, Loss::FrameState("llvm.eh.return")),
    ])
}
