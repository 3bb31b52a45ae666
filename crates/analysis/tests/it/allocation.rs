//! The analyses of register allocation, each against a simple model.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use fastrand::Rng;
use mirlathe_analysis::{
    BlockUses, Cfg, CopyStep, Dominators, Frequencies, Intervals, Loops, NextUses, distance_of,
    sequence_copies,
};
use mirlathe_ir::{Block, VReg};

use crate::graphs::random_graph;

#[test]
fn intervals_are_sets_of_positions() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..500 {
        let mut range = || {
            let first = rng.u32(..60);
            first..=first + rng.u32(..6)
        };
        let [(mut a, left), (b, right)] = [5, 2].map(|count| {
            let ranges = Vec::from_iter((0..count).map(|_| range()));
            (
                Intervals::from_iter(ranges.clone()),
                BTreeSet::from_iter(ranges.into_iter().flatten()),
            )
        });
        let probe = range();
        assert_eq!(a.meets(&probe), probe.clone().any(|it| left.contains(&it)));
        assert_eq!(a.overlaps(&b), !left.is_disjoint(&right));
        a.absorb(b);
        assert!(a.ranges().flatten().eq(left.union(&right).copied()));
        assert!(
            a.ranges().zip(a.ranges().skip(1)).all(|(one, next)| one.end() + 1 < *next.start())
        );
    }
}

#[test]
fn a_sequence_does_what_its_parallel_copy_does() {
    let (mut rng, mut cycles) = (Rng::with_seed(2), 0);
    for _ in 0..2000 {
        let mut moves = Vec::from_iter(
            (0..6).filter_map(|to| Some((to, rng.usize(..6))).filter(|_| rng.u32(..5) > 0)),
        );
        rng.shuffle(&mut moves);
        let (mut places, mut expected) = ([0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 4, 5]);
        moves.iter().for_each(|&(to, from)| expected[to] = from);
        for step in sequence_copies(&moves) {
            match step {
                CopyStep::Move(nth) => places[moves[nth].0] = places[moves[nth].1],
                CopyStep::Cycle(all) => {
                    all[..all.len() - 1]
                        .iter()
                        .for_each(|&nth| places.swap(moves[nth].0, moves[nth].1));
                    cycles += 1;
                }
            }
        }
        assert_eq!(places, expected, "{moves:?}");
    }
    assert!(cycles > 100);
}

/// A random graph with the edges that `keep` takes, and its frequencies for weights from 1 to 3.
fn weighted(rng: &mut Rng, keep: impl Fn(usize, usize) -> bool) -> (Cfg, Dominators, Frequencies) {
    let (graph, block) = (random_graph(rng), |number: usize| Block::from_u32(number as u32));
    let edges =
        || graph.iter().enumerate().flat_map(|(from, all)| all.iter().map(move |&to| (from, to)));
    let edges = || {
        edges()
            .filter(|&(from, to)| to > 0 && keep(from, to))
            .map(|(from, to)| (block(from), block(to)))
    };
    let all = Cfg::from_edges(Some(block(0)), edges());
    let cfg = Cfg::from_edges(Some(block(0)), edges().filter(|edge| all.is_reachable(edge.0)));
    let dominators = Dominators::new(&cfg);
    let frequencies =
        Frequencies::with_weights(&cfg, &Loops::new(&cfg, &dominators), |from, to| {
            f64::from(1 + (from.as_u32() + to.as_u32()) % 3)
        });
    (cfg, dominators, frequencies)
}

#[test]
fn frequencies_are_the_visits_of_a_random_walk() {
    let (mut rng, mut loops) = (Rng::with_seed(3), 0);
    for _ in 0..600 {
        let (cfg, dominators, frequencies) = weighted(&mut rng, |_, _| true);
        let order = cfg.reverse_postorder();
        let back = Vec::from_iter(
            order
                .iter()
                .flat_map(|&from| cfg.successors(from).iter().map(move |&to| (from, to)))
                .filter(|it| cfg.rank(it.1) <= cfg.rank(it.0)),
        );
        let (mut visits, mut here) =
            (SecondaryMap::<Block, f64>::new(), SecondaryMap::<Block, f64>::new());
        here[order[0]] = 1.0;
        for &block in order.iter().cycle().take(400 * order.len()) {
            let chance = std::mem::take(&mut here[block]);
            visits[block] += chance;
            frequencies.edges(&cfg, block).for_each(|(to, share)| here[to] += chance * share);
        }
        // The model has no answer for an endless loop, nor we for a cycle with two entries.
        if here.values().sum::<f64>() < 1e-9
            && back.iter().all(|it| dominators.dominates(it.1, it.0))
        {
            assert!(
                order.iter().all(|&it| (frequencies.block(it) - visits[it]).abs() < 1e-6),
                "{cfg:?}"
            );
            loops += back.len();
        }
    }
    assert!(loops > 100);
}

/// The nearness of `value` at the top of `block`, over all paths of so many `steps`; `None` if it is dead.
fn model(
    cfg: &Cfg,
    frequencies: &Frequencies,
    code: &SecondaryMap<Block, BlockUses<VReg>>,
    block: Block,
    value: VReg,
    steps: u32,
) -> Option<f64> {
    let (own, nearness) =
        (&code[block], |distance: f64| (-distance / distance_of((-1.0f64).exp())).exp());
    if own.defs.contains(&value) || steps == 0 {
        return None;
    } else if let Some(&(_, distance)) = own.uses.iter().find(|it| it.0 == value) {
        return Some(nearness(distance));
    }
    let ways = frequencies.edges(cfg, block).enumerate().flat_map(|(nth, (to, chance))| {
        let results =
            own.inputs.iter().filter(move |it| (it.0, it.1) == (nth, Some(value))).map(|it| it.2);
        let names = results.chain((!code[to].phis.contains(&value)).then_some(value));
        names.filter_map(move |name| {
            Some(chance * model(cfg, frequencies, code, to, name, steps - 1)?)
        })
    });
    ways.reduce(|a, b| a + b).map(|sum| sum.min(1.0) * nearness(own.length))
}

#[test]
fn next_uses_are_those_of_all_paths() {
    let (mut rng, mut live) = (Rng::with_seed(4), 0);
    for round in 0..300 {
        let is_acyclic = round % 3 > 0;
        let (cfg, dominators, frequencies) =
            weighted(&mut rng, |from, to| !is_acyclic || from < to);
        // Each block has a PHI, which it reads, and a definition.
        let (phi, def) = (
            |it: Block| VReg::from_u32(2 * it.as_u32()),
            |it: Block| VReg::from_u32(2 * it.as_u32() + 1),
        );
        let mut code = SecondaryMap::<Block, BlockUses<VReg>>::new();
        for &block in cfg.reverse_postorder() {
            let above = std::iter::successors(Some(block), |&it| dominators.parent(it));
            let visible = Vec::from_iter(above.flat_map(|it| [phi(it), def(it)]));
            let uses = vec![(phi(block), 2.0), (visible[rng.usize(..visible.len())], 7.0)];
            let inputs = cfg
                .successors(block)
                .iter()
                .enumerate()
                .map(|(nth, &to)| (nth, rng.choice(&visible).copied(), phi(to)));
            code[block] = BlockUses {
                length: 10.0,
                phis: vec![phi(block)],
                defs: vec![def(block)],
                uses,
                inputs: inputs.collect(),
            };
        }
        let found = NextUses::new(&cfg, &frequencies, &code, 22);
        for (&block, value) in cfg
            .reverse_postorder()
            .iter()
            .flat_map(|it| (0..22).map(move |nth| (it, VReg::from_u32(nth))))
        {
            let ours = found.at_top(block).iter().find(|it| it.0 == value).map(|it| it.1);
            let is_visible = dominators.dominates(Block::from_u32(value.as_u32() / 2), block);
            let expected = is_visible
                .then(|| {
                    model(
                        &cfg,
                        &frequencies,
                        &code,
                        block,
                        value,
                        cfg.reverse_postorder().len() as u32 + 1,
                    )
                })
                .flatten();
            assert_eq!(ours.is_some(), expected.is_some(), "{value} in {block} of {cfg:?}");
            assert!(!is_acyclic || (ours.unwrap_or(0.0) - expected.unwrap_or(0.0)).abs() < 1e-9);
            live += usize::from(ours.is_some());
        }
    }
    assert!(live > 1000);
}
