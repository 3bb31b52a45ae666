//! `LiveVirtuals` and `Pressure` against a forward search for a read, on random x86-64 code.

use std::collections::BTreeSet;

use fastrand::Rng;
use mirlathe_analysis::pressure::Pressure;
use mirlathe_analysis::registers::statements;
use mirlathe_analysis::{Cfg, Dominators, LiveVirtuals, Loops};
use mirlathe_ir::{Function, Operand, VReg};
use mirlathe_targets::Subtarget;

use crate::graphs::{Graph, parse, random_graph};

/// Each register's spelling, and the file of which it takes so many registers.
/// `%6` has no class, and `$rsp` is reserved.
const REGISTERS: [(&str, &str, u32); 11] = [
    ("%0:gr64", GENERAL, 1),
    ("%1:gr64", GENERAL, 1),
    ("%2:gr64", GENERAL, 1),
    ("%3:gr32", GENERAL, 1),
    ("%4:vr128", VECTOR, 1),
    ("%5:vr256", VECTOR, 1),
    ("%6:_(s32)", GENERAL, 0),
    ("$rax", GENERAL, 1),
    ("$r8", GENERAL, 1),
    ("$xmm3", VECTOR, 1),
    ("$rsp", GENERAL, 0),
];
const VIRTUALS: usize = 7;
const GENERAL: &str = "GPR";
const VECTOR: &str = "XMM";

#[derive(Debug, Default)]
struct Statement {
    text: String,
    reads: Vec<usize>,
    writes: Vec<usize>,
    /// What a PHI reads, each with the block at whose end it does.
    inputs: Vec<(usize, usize)>,
}

fn statement(rng: &mut Rng) -> Statement {
    let [a, b] = [(); 2].map(|()| rng.usize(..REGISTERS.len()));
    let (def, used, part) = (REGISTERS[a].0, REGISTERS[b].0, rng.usize(..3));
    let (text, reads, writes) = match rng.u32(..12) {
        0..3 => (format!("NOOP implicit-def {def}"), vec![], vec![a]),
        3..5 => (format!("NOOP implicit {used}"), vec![b], vec![]),
        5 | 6 => (format!("NOOP implicit-def {def}, implicit {used}"), vec![b], vec![a]),
        7 => (format!("NOOP implicit undef {used}"), vec![], vec![]),
        8 => (format!("%{part}.sub_32bit:gr64 = IMPLICIT_DEF"), vec![part], vec![part]),
        9 => (format!("undef %{part}.sub_32bit:gr64 = IMPLICIT_DEF"), vec![], vec![part]),
        10 => {
            let text = format!(
                "NOOP implicit-def {def} {{\n      NOOP implicit internal {def}, implicit {used}\n    }}"
            );
            (text, vec![b], vec![a])
        }
        _ => (format!("DBG_VALUE %{part}:gr64, $noreg"), vec![], vec![]),
    };
    Statement { text, reads, writes, inputs: Vec::new() }
}

fn phi(rng: &mut Rng, graph: &Graph, block: usize) -> Statement {
    let result = rng.usize(..VIRTUALS);
    let (mut text, mut inputs) = (Vec::new(), Vec::new());
    for from in (0..graph.len()).filter(|&from| graph[from].contains(&block)) {
        let (input, is_undef) = (rng.usize(..VIRTUALS), rng.u32(..5) == 0);
        let flag = if is_undef { "undef " } else { "" };
        text.push(format!("{flag}{}, %bb.{from}", REGISTERS[input].0));
        inputs.extend((!is_undef).then_some((input, from)));
    }
    let text = format!("{} = PHI {}", REGISTERS[result].0, text.join(", "));
    Statement { text, reads: Vec::new(), writes: vec![result], inputs }
}

#[derive(Debug)]
struct Model {
    graph: Graph,
    blocks: Vec<Vec<Statement>>,
}

impl Model {
    fn random(seed: u64) -> (Model, Function, Subtarget) {
        let rng = &mut Rng::with_seed(seed);
        let graph = random_graph(rng);
        let blocks = Vec::from_iter((0..graph.len()).map(|block| {
            let mut all = Vec::from_iter((0..rng.usize(..3)).map(|_| phi(rng, &graph, block)));
            all.extend((0..rng.usize(..5)).map(|_| statement(rng)));
            all
        }));
        let lines = |block: usize| blocks[block].iter().map(|it| it.text.clone()).collect();
        let (function, subtarget) = parse(&graph, lines);
        (Model { graph, blocks }, function, subtarget)
    }

    /// Whether some path reads `reg` before it writes it, once `done` statements of `block` have run.
    fn is_live(&self, reg: usize, block: usize, done: usize) -> bool {
        let (mut pending, mut seen) = (vec![(block, done)], BTreeSet::new());
        while let Some((block, done)) = pending.pop() {
            let touches = |it: &&Statement| it.reads.contains(&reg) || it.writes.contains(&reg);
            let mut phis = self.graph[block].iter().flat_map(|&next| &self.blocks[next]);
            match self.blocks[block][done..].iter().find(touches) {
                Some(first) if first.reads.contains(&reg) => return true,
                Some(_) => {}
                None if phis.any(|it| it.inputs.contains(&(reg, block))) => return true,
                None => {
                    let unseen = self.graph[block].iter().filter(|&&next| seen.insert(next));
                    pending.extend(unseen.map(|&next| (next, 0)));
                }
            }
        }
        false
    }
}

/// The number that `vreg` has in the text.
fn number(function: &Function, vreg: VReg) -> usize {
    function.show_operand(&Operand::using(vreg))[1..2].parse().unwrap()
}

#[test]
fn a_virtual_register_is_live_where_a_path_leads_to_a_read() {
    let mut live_count = 0;
    for seed in 0..1000 {
        let (model, function, subtarget) = Model::random(seed);
        let cfg = Cfg::new(&function, &subtarget);
        let all = LiveVirtuals::new(&function, &cfg);
        let even =
            LiveVirtuals::among(&function, &cfg, |it| number(&function, it).is_multiple_of(2));
        for (at, block) in function.layout().blocks().enumerate() {
            for (live, step) in [(&all, 1), (&even, 2)] {
                let end = model.blocks[at].len();
                for (found, done) in [(live.live_in(block), 0), (live.live_out(block), end)] {
                    assert!(found.is_sorted_by(|a, b| a < b), "seed {seed}");
                    let found = BTreeSet::from_iter(found.iter().map(|&it| number(&function, it)));
                    let expected =
                        (0..VIRTUALS).step_by(step).filter(|&it| model.is_live(it, at, done));
                    let text = function.print();
                    assert_eq!(found, expected.collect(), "seed {seed}, bb.{at}, {done}:\n{text}");
                    live_count += found.len();
                }
            }
        }
    }
    assert!(live_count > 10_000, "hardly anything is live");
}

#[test]
fn pressure_counts_what_is_live_and_the_list_names_it() {
    for seed in 0..1000 {
        let (model, function, subtarget) = Model::random(seed);
        let cfg = Cfg::new(&function, &subtarget);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let pressure = Pressure::new(&function, None, &subtarget, &cfg);
        for (index, file) in pressure.files.iter().enumerate() {
            let mut peak = 0;
            for (at, block) in function.layout().blocks().enumerate() {
                let behind = statements(&function, block).map(|it| pressure.points.behind(it));
                for (done, point) in
                    [pressure.points.top(block)].into_iter().chain(behind).enumerate()
                {
                    let live = REGISTERS.iter().enumerate().filter(|&(reg, &(_, name, size))| {
                        size > 0 && name == file.name && model.is_live(reg, at, done)
                    });
                    let expected =
                        BTreeSet::from_iter(live.filter_map(|it| it.1.0.split(':').next()));
                    let values = pressure.live_values(&function, &cfg, &loops, point, index);
                    let listed = Vec::from_iter(
                        values.iter().map(|it| function.show_operand(&Operand::using(it.reg))),
                    );
                    let found =
                        BTreeSet::from_iter(listed.iter().filter_map(|it| it.split(':').next()));
                    let place = || format!("seed {seed}, bb.{at}, {done}:\n{}", function.print());
                    assert_eq!(
                        (file.at(point) as usize, &found),
                        (expected.len(), &expected),
                        "{}",
                        place()
                    );
                    peak = peak.max(file.at(point));
                }
            }
            assert_eq!(file.peak, peak, "seed {seed}");
        }
    }
}
