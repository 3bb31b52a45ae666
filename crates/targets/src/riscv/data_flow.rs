//! Register data flow on RISC-V.

use crate::data_flow::DataFlowRules;

pub(crate) struct Rules;

impl DataFlowRules for Rules {
    /// Which vector groups may overlap depends on the element widths of all operands.
    fn propagates(&self, reg: &str) -> bool {
        !reg.starts_with('v')
    }

    fn unwinder_registers(&self) -> &'static [&'static str] {
        &["x10", "x11"]
    }
}
