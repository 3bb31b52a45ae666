//! Branches, calls, and the pseudos of divergent control flow.

use mirlathe_ir::{Block, Inst};

use super::Wave;
use crate::values::{Exit, Lifter, Transfer, Unknown};

/// What also stands in generic MIR.
pub(super) fn lift(w: &Wave) -> Option<()> {
    let leave = |exit| w.exit_if(w.truth(true), exit);
    match w.stem() {
        "S_ENDPGM" => leave(Exit::End),
        "SI_RETURN" | "SI_RETURN_TO_EPILOG" => leave(Exit::Return(None)),
        "S_SETPC_B64_return" => leave(Exit::Return(Some(w.target(w.source(0, 64))))),
        "SI_CALL" | "G_SI_CALL" | "S_SWAPPC_B64" => {
            w.require(Some(w.physical_name(0)) == w.convention().link);
            w.call(w.source(1, 64));
        }
        "SI_CALL_ISEL" => w.call(w.source(0, 64)),
        "SI_TCRETURN" => {
            w.require(w.imm(2) == 0);
            w.leave(Exit::TailCall, w.source(0, 64));
        }
        // The callee's frame begins with its arguments, where the stack pointer is.
        "ADJCALLSTACKUP" | "ADJCALLSTACKDOWN" => w.require(w.imm(0) == 0),
        "S_BARRIER" => w.barrier(),
        "S_TRAP" | "SIMULATED_TRAP" | "ENDPGM_TRAP" => w.trap(),
        // It gives the registers back before the end.
        "S_SENDMSG" => w.require(w.imm(0) == 3 && w.has("gfx11-insts")),
        "S_NOP"
        | "V_NOP"
        | "S_SLEEP"
        | "S_SETPRIO"
        | "S_CLAUSE"
        | "S_DELAY_ALU"
        | "S_INST_PREFETCH"
        | "S_WAITCNT"
        | "S_WAITCNT_VSCNT"
        | "S_WAITCNT_DEPCTR"
        | "S_WAITCNT_lds_direct"
        | "ATOMIC_FENCE"
        | "BUFFER_GL0_INV"
        | "BUFFER_GL1_INV"
        | "BUFFER_WBINVL1"
        | "BUFFER_WBINVL1_VOL"
        | "BUFFER_WBL2"
        | "BUFFER_INVL2"
        | "BUFFER_INV"
        | "WAVE_BARRIER"
        | "SCHED_BARRIER"
        | "SCHED_GROUP_BARRIER"
        | "IGLP_OPT"
        | "SI_MASKED_UNREACHABLE" => {}
        _ => return None,
    }
    Some(())
}

pub(super) fn divergent(w: &Wave) -> Option<()> {
    let (exec, mask) = (w.mask("exec"), |index| w.source(index, w.lanes));
    let go_on_with = |lanes| {
        w.set_mask("exec", lanes);
        w.put(0, exec ^ lanes);
        w.branch(lanes.eq(0), 2);
    };
    match w.stem() {
        "S_BRANCH" => w.jump(0),
        "S_CBRANCH_SCC0" => w.branch(!w.named("scc"), 0),
        "S_CBRANCH_SCC1" => w.branch(w.named("scc"), 0),
        "S_CBRANCH_VCCZ" => w.branch(w.mask("vcc").eq(0), 0),
        "S_CBRANCH_VCCNZ" => w.branch(w.mask("vcc").ne(0), 0),
        "S_CBRANCH_EXECZ" => w.branch(exec.eq(0), 0),
        "S_CBRANCH_EXECNZ" | "SI_WATERFALL_LOOP" => w.branch(exec.ne(0), 0),
        "SI_IF" => go_on_with(exec & mask(1)),
        "SI_ELSE" => go_on_with(exec & !mask(0)),
        "SI_IF_BREAK" => w.put(0, exec & mask(1) | mask(2)),
        "SI_END_CF" => w.set_mask("exec", exec | mask(0)),
        "SI_LOOP" => {
            w.set_mask("exec", exec & !mask(0));
            w.branch((exec & !mask(0)).ne(0), 1);
        }
        _ => return None,
    }
    if w.data.regs().any(|(index, it)| it.is_def() && w.physical_name(index) == "scc") {
        w.set_scc(w.undefined(1));
    }
    Some(())
}

impl Lifter<'_> {
    /// The active lanes leave their input for `phi`, that of a vector register, at the end of block `from`.
    /// Without one, they take it at the top of its own block.
    pub(crate) fn lift_lane_phi(
        &self,
        phi: Inst,
        from: Option<Block>,
    ) -> Result<Transfer, Unknown> {
        self.build([phi].into_iter(), |b| {
            let (result, inputs) = (b.place(0), b.place(0).of_inputs());
            match from {
                Some(from) => {
                    let input = b.data.phi_inputs().find(|it| it.1 == from)?.0;
                    b.write(&inputs, &b.read(&b.place(input), false))
                }
                None => b.write(&result, &b.read(&inputs, false)),
            }
            b.write_lanes_only_if(Wave::new(b).is_active());
            Some(())
        })
    }

    /// What `inst` does at the top of its block: after the PHIs of scalar registers, and before
    /// those of vector registers. That is where waiting lanes come back. Until an `SI_ELSE` itself is
    /// reached, its result holds the lanes that were active before.
    pub fn lift_at_top(&self, inst: Inst) -> Option<Result<Transfer, Unknown>> {
        let (function, data) = (self.function, &self.function[inst]);
        let waiting = crate::amdgpu::Pseudo::of(data)?.waiting_operand()?;
        let reg = data.reg(waiting)?.reg;
        let makes_mask = |earlier: Inst| {
            !function[earlier].is_phi()
                && function[earlier].regs().any(|(_, it)| it.is_def() && it.reg == reg)
        };
        let is_late = function.layout().insts_before(inst).any(makes_mask);
        (!is_late || data.opcode == "SI_ELSE").then(|| {
            self.build([inst].into_iter(), |b| {
                let w = Wave::new(b);
                w.require(!is_late);
                w.set_mask("exec", w.mask("exec") | w.source(waiting, w.lanes));
                (waiting == 1).then(|| w.put(0, w.mask("exec")));
                w.keep_all();
                Some(())
            })
        })
    }
}
