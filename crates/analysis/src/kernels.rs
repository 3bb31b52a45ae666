//! The occupancy of a module's kernels. A kernel pays for the registers of all that it may call.

use mirlathe_ir::{Function, Module, OperandKind};
use mirlathe_semantics::Machine;
use mirlathe_semantics::allocation::{Occupancy, Resources};
use mirlathe_targets::{Properties, Target};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Cfg;
use crate::pressure::Pressure;

/// A function that the hardware starts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    /// Its waves, and what limits them.
    pub occupancy: Occupancy,
    /// Whether peak pressure stood in for registers that are not yet allocated, or the greediest
    /// function of the module for a callee that is not known.
    pub is_estimate: bool,
}

#[derive(Clone, Copy, Default)]
struct Demand {
    resources: Resources,
    is_estimate: bool,
}

impl Demand {
    fn max(self, other: Demand) -> Demand {
        let is_estimate = self.is_estimate || other.is_estimate;
        Demand { resources: self.resources.max(other.resources), is_estimate }
    }
}

struct Node {
    own: Demand,
    is_kernel: bool,
    /// For each call, the callee's place in the module.
    callees: Vec<Option<usize>>,
}

/// The kernels of `module`, by name. A target without waves has none.
pub fn kernels(module: &Module, target: &Target) -> FxHashMap<String, Kernel> {
    if Machine::new(&target.plain_subtarget()).is_none_or(|it| it.waves().is_none()) {
        return FxHashMap::default();
    }
    let places = FxHashMap::from_iter(module.functions.iter().map(Function::name).zip(0..));
    let nodes = module.functions.par_iter().map(|it| node(module, target, it, &places));
    let Some(nodes) = nodes.collect::<Option<Vec<Node>>>() else { return FxHashMap::default() };
    let all = module.functions.iter().zip(&nodes).zip(with_callees(&nodes));
    let kernels = all.filter(|it| it.0.1.is_kernel).filter_map(|((function, _), demand)| {
        let (subtarget, ir) = (target.subtarget(module, function), module.ir_function(function));
        let occupancy =
            Occupancy::of(&Machine::new(&subtarget)?, function, ir.as_ref(), demand.resources);
        Some((function.name().to_owned(), Kernel { occupancy, is_estimate: demand.is_estimate }))
    });
    kernels.collect()
}

fn node(
    module: &Module,
    target: &Target,
    function: &Function,
    places: &FxHashMap<&str, usize>,
) -> Option<Node> {
    let (subtarget, ir) = (target.subtarget(module, function), module.ir_function(function));
    let mut resources = Resources::of(&Machine::new(&subtarget)?, function)?;
    let code = || function.layout().all_insts().map(|inst| &function[inst]);
    let is_estimate = code().flat_map(|it| it.regs()).any(|it| it.1.reg.as_virt().is_some());
    if is_estimate {
        let cfg = Cfg::new(function, &subtarget);
        let files = Pressure::new(function, ir.as_ref(), &subtarget, &cfg).files;
        for (count, file) in
            resources.registers.iter_mut().zip(files).filter(|it| it.1.has_virtuals)
        {
            *count = (file.peak.min(file.limit) as usize).max(*count);
        }
    }
    let calls =
        code().filter(|data| subtarget.opcode(data).is_some_and(|it| it.is(Properties::CALL)));
    let callees = calls.map(|data| {
        data.operands.iter().find_map(|operand| match operand.kind {
            OperandKind::Global(name, _) => places.get(&*name.decoded()).copied(),
            _ => None,
        })
    });
    let is_kernel = Occupancy::applies_to(function, ir.as_ref());
    Some(Node { own: Demand { resources, is_estimate }, is_kernel, callees: callees.collect() })
}

/// What each function takes together with its callees, which are done first. A callee that is
/// not known, or that recursion keeps from being done, takes the registers of any function.
fn with_callees(nodes: &[Node]) -> Vec<Demand> {
    let unknown = Demand { resources: Resources::of_unknown_callee(), is_estimate: true };
    let mut unknown =
        nodes.iter().filter(|it| !it.is_kernel).fold(unknown, |all, it| all.max(it.own));
    unknown.resources.scratch = 0;
    let total = |node: &Node, done: &[Option<Demand>]| {
        let callees = node.callees.iter().map(|it| it.and_then(|it| done[it]).unwrap_or(unknown));
        let mut below = callees.fold(Demand::default(), Demand::max);
        below.resources.scratch =
            below.resources.scratch.saturating_add(node.own.resources.scratch);
        below.max(node.own)
    };
    let (mut callers, mut waits) = (vec![Vec::new(); nodes.len()], vec![0; nodes.len()]);
    for (caller, node) in nodes.iter().enumerate() {
        node.callees.iter().flatten().for_each(|&callee| callers[callee].push(caller));
        waits[caller] = node.callees.iter().flatten().count();
    }
    let mut ready = Vec::from_iter((0..nodes.len()).filter(|&it| waits[it] == 0));
    let mut done = vec![None; nodes.len()];
    while let Some(callee) = ready.pop() {
        done[callee] = Some(total(&nodes[callee], &done));
        for &caller in &callers[callee] {
            waits[caller] -= 1;
            ready.extend((waits[caller] == 0).then_some(caller));
        }
    }
    nodes.iter().map(|node| total(node, &done)).collect()
}
