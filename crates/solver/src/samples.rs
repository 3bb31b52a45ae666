//! The values of all terms on a few fixed inputs. What the solver takes for unknown, such as a load,
//! is a hash of its arguments.

use std::hash::{BuildHasher, Hash};

use mirlathe_semantics::values::{Bits, Op, evaluate, mask};
use rustc_hash::FxBuildHasher;

use crate::graph::{Graph, Kind, Term};

const COUNT: usize = 8;

pub(crate) type Row = [u128; COUNT];

#[derive(Default)]
pub(crate) struct Samples {
    rows: Vec<Row>,
    /// The row of each term. The nodes of diagrams are many, and have none.
    places: Vec<Option<u32>>,
}

fn scramble(key: impl Hash) -> u128 {
    let once = u128::from(FxBuildHasher.hash_one(key))
        .wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
    (once ^ once >> 64).wrapping_mul(0xda94_2042_e4dd_58b5_94d0_49bb_1331_11eb).rotate_left(64)
}

/// Small numbers of either sign meet more comparisons, and the others have all bits.
fn unknown(sample: usize, key: impl Hash) -> u128 {
    let noise = scramble((sample, key));
    match sample {
        0 => noise & 1,
        1 => noise & 7,
        2 => (noise & 15).wrapping_sub(8),
        3 => noise & 0xff,
        _ => noise,
    }
}

impl Samples {
    pub(crate) fn of(&mut self, graph: &Graph, term: Term) -> Row {
        while self.places.len() <= term.index() {
            let next = Term(self.places.len() as u32);
            let has_row = graph.kind(next) != Kind::Decide;
            let row = has_row.then(|| {
                std::array::from_fn(|sample| {
                    self.compute(graph, next, sample) & mask(graph.bits(next))
                })
            });
            self.places.push(has_row.then_some(self.rows.len() as u32));
            self.rows.extend(row);
        }
        std::array::from_fn(|sample| self.value(graph, term, sample))
    }

    fn value(&self, graph: &Graph, term: Term, sample: usize) -> u128 {
        match self.places[term.index()] {
            Some(place) => self.rows[place as usize][sample],
            None => graph.follow(term, |atom| self.value(graph, atom, sample) != 0).into(),
        }
    }

    fn compute(&self, graph: &Graph, term: Term, sample: usize) -> u128 {
        let (node, value) = (graph.node(term), |arg: &Term| self.value(graph, *arg, sample));
        let values = node.args.iter().map(value);
        let hash =
            || node.args.iter().fold(scramble(node.kind), |all, it| scramble((all, value(it))));
        match node.kind {
            Kind::Plain(Op::Const(value)) => value,
            Kind::Decide => value(&term),
            Kind::Symbol { serial, zeros } => unknown(sample, serial) << zeros,
            Kind::Sum => node.args[1..].chunks(2).fold(value(&node.args[0]), |sum, it| {
                sum.wrapping_add(value(&it[0]).wrapping_mul(value(&it[1])))
            }),
            Kind::Row => {
                node.args.iter().rev().fold(0, |all: u128, it| all << graph.bits(*it) | value(it))
            }
            Kind::Repeat => value(&node.args[0]).wrapping_neg(),
            Kind::Load(offset) => {
                let place = (node.args[0], value(&node.args[1]));
                let word = |nth: i64| {
                    u128::from(unknown(sample, (place, offset.div_euclid(64) + nth)) as u64)
                };
                let low = offset.rem_euclid(64) as u32;
                match low + node.bits <= 64 {
                    true => word(0) >> low,
                    false => (word(0) | word(1) << 64) >> low | word(2).unbounded_shl(128 - low),
                }
            }
            Kind::Plain(Op::Mul) => values.fold(1, u128::wrapping_mul),
            Kind::Apply(_) | Kind::Plain(Op::Float(_)) => hash(),
            Kind::Plain(op) => {
                let arg = |nth: usize| node.args.get(nth).unwrap_or(&Term::FALSE);
                let values = std::array::from_fn(|nth| Bits::defined(value(arg(nth))));
                evaluate(op, node.bits, values, std::array::from_fn(|nth| graph.bits(*arg(nth))))
                    .value
            }
        }
    }
}
