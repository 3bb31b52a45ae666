//! `Loops` against the textbook's definition of natural loops, on random graphs.

use std::collections::BTreeSet;

use fastrand::Rng;
use mirlathe_analysis::{Cfg, Dominators, Loops};

use crate::graphs::{Graph, parse, random_graph};

/// The blocks that a path from `start` reaches without entering `avoided`.
fn reached(graph: &Graph, start: usize, avoided: Option<usize>) -> BTreeSet<usize> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(block) = pending.pop() {
        if Some(block) != avoided && found.insert(block) {
            pending.extend(&graph[block]);
        }
    }
    found
}

/// The blocks of the loop of `header`; none if no back edge leads to it.
fn natural_loop(graph: &Graph, header: usize) -> BTreeSet<usize> {
    let dominated = &reached(graph, 0, None) - &reached(graph, 0, Some(header));
    let is_latch = |block: &usize| dominated.contains(block) && graph[*block].contains(&header);
    let is_inside = |&block: &usize| match block == header {
        true => dominated.iter().any(is_latch),
        false => reached(graph, block, Some(header)).iter().any(is_latch),
    };
    dominated.iter().copied().filter(is_inside).collect()
}

#[test]
fn headers_parents_and_depths_are_those_of_the_definition() {
    let mut deepest = 0;
    for seed in 0..2000 {
        let graph = random_graph(&mut Rng::with_seed(seed));
        let (function, subtarget) = parse(&graph, |_| Vec::new());
        let cfg = Cfg::new(&function, &subtarget);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let blocks = Vec::from_iter(function.layout().blocks());
        let bodies = Vec::from_iter((0..graph.len()).map(|header| natural_loop(&graph, header)));
        for (number, &block) in blocks.iter().enumerate() {
            let mut around =
                Vec::from_iter((0..graph.len()).filter(|&it| bodies[it].contains(&number)));
            around.sort_by_key(|&header| bodies[header].len());
            let header = |outwards: usize| around.get(outwards).map(|&it| blocks[it]);
            let context = format!("seed {seed}, block {number} of {graph:?}");
            assert_eq!(loops.depth(block) as usize, around.len(), "{context}");
            assert_eq!(loops.header(block), header(0), "{context}");
            if header(0) == Some(block) {
                assert_eq!(loops.parent(block), header(1), "{context}");
            }
            deepest = deepest.max(around.len());
        }
    }
    assert!(deepest >= 4, "the graphs hardly nest");
}
