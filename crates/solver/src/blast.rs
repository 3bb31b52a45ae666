//! Turns a question into a circuit, bit by bit.

use mirlathe_semantics::values::{Op, mask};
use rustc_hash::FxHashMap;

use crate::circuit::{Circuit, Wire};
use crate::cone::Question;
use crate::graph::{Graph, Kind, Term};

/// The bits of a term, the lowest first.
type Bus = Vec<Wire>;

pub(crate) struct Blaster<'g> {
    graph: &'g Graph,
    pub(crate) circuit: Circuit,
    pub(crate) buses: FxHashMap<Term, Bus>,
    /// Each bit of memory, by the arguments of its load.
    loaded: FxHashMap<(Term, Term, i64), Wire>,
}

fn inverted(bus: &[Wire]) -> Bus {
    bus.iter().map(|&it| !it).collect()
}

fn constant(value: u128, bits: usize) -> Bus {
    (0..bits).map(|nth| if value >> nth & 1 != 0 { Wire::ON } else { Wire::OFF }).collect()
}

fn shifted_up(bus: &[Wire], amount: usize) -> Bus {
    std::iter::repeat_n(Wire::OFF, amount).chain(bus.iter().copied()).take(bus.len()).collect()
}

impl<'g> Blaster<'g> {
    /// With the wire that is set where the answer to `question` is yes.
    pub(crate) fn new(graph: &'g Graph, question: &Question) -> (Blaster<'g>, Wire) {
        let (buses, loaded) = Default::default();
        let mut blaster = Blaster { graph, circuit: Circuit::new(), buses, loaded };
        for (&term, member) in &question.members {
            let bus = if member.is_open { blaster.computed(term) } else { blaster.free(term) };
            blaster.buses.insert(term, bus);
        }
        let mut is_equal = |pair: [Term; 2]| {
            let [a, b] = pair.map(|it| blaster.buses[&it].clone());
            blaster.equal(&a, &b)
        };
        let mut all = vec![!is_equal(question.pair)];
        all.extend(question.equal.iter().map(|&pair| is_equal(pair)));
        all.extend(blaster.buses.get(&question.assumed).map(|it| it[0]));
        let goal = all.into_iter().fold(Wire::ON, |all, it| blaster.circuit.and(all, it));
        (blaster, goal)
    }

    fn free(&mut self, term: Term) -> Bus {
        let (node, circuit) = (self.graph.node(term), &mut self.circuit);
        let bit = |nth: u32| match node.kind {
            Kind::Symbol { zeros, .. } if nth < zeros => Wire::OFF,
            Kind::Load(offset) => {
                let key = (node.args[0], node.args[1], offset + i64::from(nth));
                *self.loaded.entry(key).or_insert_with(|| circuit.input())
            }
            _ => circuit.input(),
        };
        (0..node.bits).map(bit).collect()
    }

    fn computed(&mut self, term: Term) -> Bus {
        let node = self.graph.node(term);
        let (bits, args) =
            (node.bits as usize, Vec::from_iter(node.args.iter().map(|it| self.buses[it].clone())));
        let op = match node.kind {
            Kind::Plain(op) => op,
            Kind::Decide => Op::Select,
            Kind::Row => return args.concat(),
            Kind::Repeat => return vec![args[0][0]; bits],
            Kind::Sum => {
                let (start, addends) = self.graph.addends(term);
                let buses = args[2..].iter().step_by(2);
                let sum = addends
                    .iter()
                    .zip(buses)
                    .fold(constant(0, bits), |sum, (it, bus)| self.add_multiple(sum, it.0, bus));
                return self.add(&sum, &constant(start, bits), Wire::OFF).0;
            }
            Kind::Symbol { .. } | Kind::Load(_) | Kind::Apply(_) => return self.free(term),
        };
        let first = args.first().map_or(&[][..], |it| it);
        match op {
            Op::Const(value) => constant(value, bits),
            Op::Not => inverted(first),
            Op::Extract(low) => first[low as usize..][..bits].to_vec(),
            Op::And => self.each(first, &args[1], Circuit::and),
            Op::Or => self.each(first, &args[1], Circuit::or),
            Op::Xor => self.each(first, &args[1], Circuit::xor),
            Op::Select => self.select(first[0], &args[1], &args[2]),
            Op::Eq => vec![self.equal(first, &args[1])],
            Op::Ult | Op::Slt => {
                let [mut a, mut b] = [first.to_vec(), args[1].clone()];
                if let (Op::Slt, Some(a), Some(b)) = (op, a.last_mut(), b.last_mut()) {
                    (*a, *b) = (!*a, !*b);
                }
                vec![!self.add(&a, &inverted(&b), Wire::ON).1]
            }
            Op::Mul => args[1..].iter().fold(first.to_vec(), |all, it| self.product(&all, it)),
            Op::UDiv => self.quotient(first, &args[1]),
            Op::SDiv => {
                let signs = [first[bits - 1], args[1][bits - 1]];
                let [a, b] = [0, 1].map(|nth| self.negated_if(signs[nth], &args[nth]));
                let (size, is_negative) =
                    (self.quotient(&a, &b), self.circuit.xor(signs[0], signs[1]));
                self.negated_if(is_negative, &size)
            }
            Op::Shl | Op::LShr | Op::AShr => self.shift(op, first, &args[1]),
            Op::CountOnes => first
                .iter()
                .fold(constant(0, bits), |sum, &bit| self.add(&sum, &constant(0, bits), bit).0),
            Op::LeadingZeros | Op::TrailingZeros => {
                (0..bits).rev().fold(constant(bits as u128, bits), |count, nth| {
                    let bit = first[if op == Op::TrailingZeros { nth } else { bits - 1 - nth }];
                    self.select(bit, &constant(nth as u128, bits), &count)
                })
            }
            _ => self.free(term),
        }
    }

    fn each(&mut self, a: &[Wire], b: &[Wire], gate: fn(&mut Circuit, Wire, Wire) -> Wire) -> Bus {
        a.iter().zip(b).map(|(&a, &b)| gate(&mut self.circuit, a, b)).collect()
    }

    fn select(&mut self, test: Wire, then: &[Wire], otherwise: &[Wire]) -> Bus {
        then.iter().zip(otherwise).map(|(&a, &b)| self.circuit.select(test, a, b)).collect()
    }

    fn equal(&mut self, a: &[Wire], b: &[Wire]) -> Wire {
        self.each(a, b, Circuit::xor)
            .into_iter()
            .fold(Wire::ON, |all, it| self.circuit.and(all, !it))
    }

    /// With the carry out.
    fn add(&mut self, a: &[Wire], b: &[Wire], mut carry: Wire) -> (Bus, Wire) {
        let circuit = &mut self.circuit;
        let sum = a.iter().zip(b).map(|(&a, &b)| {
            let (half, both) = (circuit.xor(a, b), circuit.and(a, b));
            let (sum, passed) = (circuit.xor(half, carry), circuit.and(half, carry));
            carry = circuit.or(both, passed);
            sum
        });
        (sum.collect(), carry)
    }

    /// A run of ones in `factor` takes one addition and one subtraction.
    fn add_multiple(&mut self, mut sum: Bus, mut factor: u128, bus: &[Wire]) -> Bus {
        while factor != 0 {
            let low = factor.trailing_zeros();
            let (part, subtracts) = (shifted_up(bus, low as usize), factor >> low & 2 != 0);
            (sum, factor) = match subtracts {
                true => {
                    (self.add(&sum, &inverted(&part), Wire::ON).0, factor.wrapping_add(1 << low))
                }
                false => (self.add(&sum, &part, Wire::OFF).0, factor - (1 << low)),
            };
            factor &= mask(bus.len() as u32);
        }
        sum
    }

    fn negated_if(&mut self, test: Wire, bus: &[Wire]) -> Bus {
        let flipped = self.each(bus, &vec![test; bus.len()], Circuit::xor);
        self.add(&flipped, &constant(0, bus.len()), test).0
    }

    fn product(&mut self, a: &[Wire], b: &[Wire]) -> Bus {
        b.iter().enumerate().fold(constant(0, a.len()), |sum, (nth, &bit)| {
            let part = self.each(&shifted_up(a, nth), &vec![bit; a.len()], Circuit::and);
            self.add(&sum, &part, Wire::OFF).0
        })
    }

    /// Long division.
    fn quotient(&mut self, a: &[Wire], b: &[Wire]) -> Bus {
        let (mut rest, mut quotient) = (constant(0, a.len()), a.to_vec());
        let divisor = inverted(&[b, &[Wire::OFF]].concat());
        for nth in (0..a.len()).rev() {
            rest.insert(0, a[nth]);
            let (less, fits) = self.add(&rest, &divisor, Wire::ON);
            (rest, quotient[nth]) = (self.select(fits, &less[..a.len()], &rest), fits);
        }
        quotient
    }

    fn shift(&mut self, op: Op, bus: &[Wire], amount: &[Wire]) -> Bus {
        let fill = if op == Op::AShr { bus[bus.len() - 1] } else { Wire::OFF };
        amount.iter().enumerate().fold(bus.to_vec(), |bus, (nth, &bit)| {
            let by = (1usize << nth.min(8)).min(bus.len());
            let moved = match op {
                Op::Shl => shifted_up(&bus, by),
                _ => bus[by..].iter().copied().chain(std::iter::repeat_n(fill, by)).collect(),
            };
            self.select(bit, &moved, &bus)
        })
    }
}
