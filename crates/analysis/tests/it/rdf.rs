//! The data-flow graph and liveness against naive searches, on random x86-64 code.
//!
//! The model knows nothing of the tables: each register is four quarters (two bytes, a word and a
//! doubleword), and each kind of instruction says by hand which it reads and writes.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;

use cranelift_entity::EntityRef;
use fastrand::Rng;
use mirlathe_analysis::Cfg;
use mirlathe_analysis::rdf::{DataFlowGraph, DefSite, GraphOptions, UseSite};
use mirlathe_analysis::registers::{Effects, Liveness, ReservedLanes};
use mirlathe_ir::{Function, Inst, Module};
use mirlathe_targets::{Subtarget, Target, TargetSpec};

/// Four bits for each of A, B and C.
type Quarters = u16;

/// The names of a part of A, its quarters, and those that a write to it changes.
const PARTS: [(&str, Quarters, Quarters); 5] =
    [("$?l", 1, 1), ("$?h", 2, 2), ("$?x", 3, 3), ("$e?x", 7, 15), ("$r?x", 15, 15)];

#[derive(Clone, Debug, Default)]
struct Statement {
    text: String,
    reads: Quarters,
    writes: Quarters,
    may_write: Quarters,
    calls: bool,
}

#[derive(Debug)]
struct Block {
    statements: Vec<Statement>,
    successors: Vec<usize>,
    is_pad: bool,
}

/// A register's name, its quarters, and those that a write changes.
fn register(rng: &mut Rng) -> (String, Quarters, Quarters) {
    let (which, (name, own, written)) = (rng.usize(..3), PARTS[rng.usize(..PARTS.len())]);
    (name.replace('?', ["a", "b", "c"][which]), own << (4 * which), written << (4 * which))
}

fn statement(rng: &mut Rng) -> Statement {
    let ((def, _, writes), (used, reads, _)) = (register(rng), register(rng));
    let with = |text: String| Statement { text, ..Statement::default() };
    match rng.u32(..12) {
        0..3 => Statement { writes, ..with(format!("NOOP implicit-def {def}")) },
        3..6 => Statement { reads, ..with(format!("NOOP implicit {used}")) },
        6 | 7 => {
            Statement { reads, writes, ..with(format!("NOOP implicit-def {def}, implicit {used}")) }
        }
        8 => with(format!("NOOP implicit undef {used}")),
        9 => {
            let text = format!("NOOP implicit-def {def} {{\n NOOP implicit {used}\n }}");
            Statement { reads, writes, ..with(text) }
        }
        // This is among the few that may keep what they define.
        10 => {
            let listed: String = (0..16).map(|n| format!("implicit-def $ymm{n}, ")).collect();
            Statement {
                may_write: writes,
                ..with(format!("VZEROUPPER {listed}implicit-def {def}"))
            }
        }
        _ => {
            Statement { writes: 0xf0f, calls: true, ..with("CALL64pcrel32 &f, csr_64".to_owned()) }
        }
    }
}

fn random_blocks(rng: &mut Rng) -> Vec<Block> {
    let count = rng.usize(1..9);
    let block = |number| Block {
        statements: (0..rng.usize(..5)).map(|_| statement(rng)).collect(),
        successors: (0..rng.usize(..3)).map(|_| rng.usize(..count)).collect(),
        is_pad: number > 0 && rng.u32(..6) == 0,
    };
    (0..count).map(block).collect()
}

fn parse(blocks: &[Block]) -> (Function, Subtarget) {
    let mut text = "---\nname: f\nbody: |\n".to_owned();
    for (number, block) in blocks.iter().enumerate() {
        let successors: Vec<_> = block.successors.iter().map(|to| format!("%bb.{to}")).collect();
        let pad = if block.is_pad { " (landing-pad)" } else { "" };
        writeln!(text, "  bb.{number}{pad}:\n    successors: {}", successors.join(", ")).unwrap();
        for line in block.statements.iter().flat_map(|statement| statement.text.lines()) {
            writeln!(text, "    {line}").unwrap();
        }
    }
    let mut module = Module::parse("random", text).unwrap();
    let target = Target::new(&TargetSpec::of_triple("x86_64-linux-gnu"));
    let subtarget = target.subtarget(&module, &module.functions[0]);
    (module.functions.remove(0), subtarget)
}

/// A block, and how many of its statements have run.
type Point = (usize, usize);

/// The points from which control enters `to`: the ends of blocks, and for a pad their calls too.
fn exits_to(blocks: &[Block], to: usize) -> Vec<Point> {
    let mut exits = Vec::new();
    for (from, block) in blocks.iter().enumerate().filter(|(_, it)| it.successors.contains(&to)) {
        let calls = (0..block.statements.len()).filter(|&at| block.statements[at].calls);
        exits.extend(calls.filter(|_| blocks[to].is_pad).map(|at| (from, at + 1)));
        exits.push((from, block.statements.len()));
    }
    exits
}

/// Walks back from `start` along every path, until `quarter` is overwritten. Returns the statements
/// that write it, and the blocks at whose top it is live.
fn search(blocks: &[Block], start: Point, quarter: Quarters) -> (BTreeSet<Point>, BTreeSet<usize>) {
    let (mut writers, mut tops) = (BTreeSet::new(), BTreeSet::new());
    let (mut pending, mut seen) = (vec![start], HashSet::new());
    while let Some((block, done)) = pending.pop() {
        if !seen.insert((block, done)) {
            continue;
        }
        if done == 0 {
            tops.insert(block);
            let set_by_unwinder = blocks[block].is_pad && quarter & 15 != 0;
            pending.extend(exits_to(blocks, block).into_iter().filter(|_| !set_by_unwinder));
            continue;
        }
        let statement = &blocks[block].statements[done - 1];
        if (statement.writes | statement.may_write) & quarter != 0 {
            writers.insert((block, done - 1));
        }
        pending.extend((statement.writes & quarter == 0).then_some((block, done - 1)));
    }
    (writers, tops)
}

/// Each statement's place and head.
fn heads(function: &Function) -> Vec<(Point, Inst)> {
    let of_block = |(number, block)| {
        let heads = mirlathe_analysis::registers::statements(function, block);
        heads.enumerate().map(move |(at, head)| ((number, at), head))
    };
    function.layout().blocks().enumerate().flat_map(of_block).collect()
}

fn quarters(set: Quarters) -> impl Iterator<Item = Quarters> {
    (0..12).map(|bit| 1 << bit).filter(move |quarter| set & quarter != 0)
}

#[test]
fn reaching_definitions_are_those_of_a_naive_search() {
    let mut links = 0;
    for seed in 0..1500 {
        let blocks = random_blocks(&mut Rng::with_seed(seed));
        let (function, subtarget) = parse(&blocks);
        let mut options = GraphOptions::default();
        options.keep_dead_phis = seed % 2 == 0;
        let (graph, heads) = (DataFlowGraph::new(&function, &subtarget, options), heads(&function));
        for &(point, head) in &heads {
            let reads = quarters(blocks[point.0].statements[point.1].reads);
            let expected: BTreeSet<Point> =
                reads.flat_map(|it| search(&blocks, point, it).0).collect();
            let mut found = BTreeSet::new();
            for used in
                graph.uses(head).filter(|&it| matches!(graph.use_site(it), UseSite::Operand(_)))
            {
                for def in graph.sources(used) {
                    assert!(
                        graph.readers(def).contains(&used),
                        "seed {seed}: {def} does not reach {used}"
                    );
                    if let DefSite::Statement(inst, _) = graph.def_site(def) {
                        found.extend(heads.iter().find(|it| it.1 == inst).map(|it| it.0));
                    }
                }
            }
            assert_eq!(found, expected, "seed {seed}, at {point:?} of\n{}", graph.dump(&function));
            links += found.len();
        }
    }
    assert!(links > 2000, "only {links} links were compared");
}

#[test]
fn live_lanes_are_those_of_a_naive_search() {
    for seed in 0..1500 {
        let blocks = random_blocks(&mut Rng::with_seed(seed));
        let (function, subtarget) = parse(&blocks);
        let mut expected: Vec<Quarters> = vec![0; blocks.len()];
        for (point, _) in heads(&function) {
            for quarter in quarters(blocks[point.0].statements[point.1].reads) {
                search(&blocks, point, quarter)
                    .1
                    .into_iter()
                    .for_each(|top| expected[top] |= quarter);
            }
        }
        let names = |which: usize| {
            PARTS.map(|it| (it.0[1..].replace('?', ["a", "b", "c"][which]), it.1 << (4 * which)))
        };
        let names: Vec<_> = (0..3).flat_map(names).collect();
        let all: Vec<_> =
            names.iter().filter_map(|it| subtarget.table()?.register(&it.0)).collect();
        let effects = Effects::new(&function, &subtarget, ReservedLanes::LeftOut, &all);
        let cfg = Cfg::new(&function, &subtarget);
        let liveness = Liveness::new(&function, &effects, &cfg);
        for (block, expected) in function.layout().blocks().zip(expected) {
            for (name, own) in &names {
                let lanes = effects.lanes().of(name.as_str().into());
                let live = lanes.iter().filter(|it| liveness.live_in(block).contains(it.index()));
                assert_eq!(
                    live.count() as u32,
                    (expected & own).count_ones(),
                    "seed {seed}: ${name} in {block}"
                );
            }
        }
    }
}

#[test]
fn dead_phis_are_kept_only_on_request() {
    let block = |text: &str, successors: &[usize]| Block {
        statements: vec![Statement { text: text.to_owned(), ..Statement::default() }],
        successors: successors.to_vec(),
        is_pad: false,
    };
    let (function, subtarget) =
        parse(&[block("NOOP", &[1, 2]), block("NOOP implicit-def $rax", &[2]), block("NOOP", &[])]);
    let phis = |keep_dead_phis| {
        let mut options = GraphOptions::default();
        options.keep_dead_phis = keep_dead_phis;
        DataFlowGraph::new(&function, &subtarget, options).dump(&function).matches("phi").count()
    };
    assert_eq!((phis(false), phis(true)), (0, 1));
}
