//! Writes a question as SMT-LIB, in which a single bit is a vector too.

use std::collections::BTreeSet;

use mirlathe_semantics::values::Op;

use crate::cone::Question;
use crate::graph::{Graph, Kind, Term};

fn name(term: &Term) -> String {
    format!("t{}", term.0)
}

fn number(value: u128, bits: u32) -> String {
    format!("(_ bv{value} {bits})")
}

fn extract(text: &str, low: u32, bits: u32) -> String {
    format!("((_ extract {} {low}) {text})", low + bits - 1)
}

fn fold(function: &str, parts: impl Iterator<Item = String>) -> String {
    parts.reduce(|all, next| format!("({function} {all} {next})")).unwrap_or_default()
}

fn computed(graph: &Graph, term: Term) -> Option<String> {
    let node = graph.node(term);
    let (bits, args) = (node.bits, Vec::from_iter(node.args.iter().map(name)));
    let all = |function| fold(function, args.iter().cloned());
    let is_set = |nth| format!("(= {} #b1)", extract(&args[0], nth, 1));
    Some(match node.kind {
        Kind::Row => fold("concat", args.iter().rev().cloned()),
        Kind::Repeat => format!("((_ repeat {bits}) {})", args[0]),
        Kind::Sum => fold(
            "bvadd",
            args[..1]
                .iter()
                .cloned()
                .chain(args[1..].chunks(2).map(|it| format!("(bvmul {} {})", it[0], it[1]))),
        ),
        Kind::Decide | Kind::Plain(Op::Select) => {
            format!("(ite {} {} {})", is_set(0), args[1], args[2])
        }
        Kind::Plain(Op::Const(value)) => number(value, bits),
        Kind::Plain(Op::Not) => format!("(bvnot {})", args[0]),
        Kind::Plain(Op::Extract(low)) => extract(&args[0], low, bits),
        Kind::Plain(Op::Eq) => format!("(ite {} #b1 #b0)", all("=")),
        Kind::Plain(op @ (Op::Ult | Op::Slt)) => {
            format!("(ite {} #b1 #b0)", all(&format!("bv{op:?}").to_lowercase()))
        }
        Kind::Plain(
            op @ (Op::And
            | Op::Or
            | Op::Xor
            | Op::Mul
            | Op::UDiv
            | Op::SDiv
            | Op::Shl
            | Op::LShr
            | Op::AShr),
        ) => all(&format!("bv{op:?}").to_lowercase()),
        Kind::Plain(Op::CountOnes) => fold(
            "bvadd",
            (0..bits).map(|nth| {
                format!("(ite {} {} {})", is_set(nth), number(1, bits), number(0, bits))
            }),
        ),
        Kind::Plain(op @ (Op::LeadingZeros | Op::TrailingZeros)) => {
            (0..bits).rev().fold(number(bits.into(), bits), |count, nth| {
                let bit = if op == Op::TrailingZeros { nth } else { bits - 1 - nth };
                format!("(ite {} {} {count})", is_set(bit), number(nth.into(), bits))
            })
        }
        _ => return None,
    })
}

impl Question {
    /// A script that is unsatisfiable if the two terms are equal. `status` is our own answer.
    pub(crate) fn to_smt_lib(&self, graph: &Graph, status: &str) -> String {
        let mut lines =
            vec!["(set-logic QF_BV)".to_owned(), format!("(set-info :status {status})")];
        let mut bytes = BTreeSet::new();
        for (&term, member) in &self.members {
            let (node, own) = (graph.node(term), name(&term));
            let mut text = computed(graph, term).filter(|_| member.is_open);
            if let Kind::Load(offset) = node.kind {
                let range =
                    offset.div_euclid(8)..=(offset + i64::from(node.bits) - 1).div_euclid(8);
                let names =
                    Vec::from_iter(range.rev().map(|at| {
                        format!("|{} {} {at}|", name(&node.args[0]), name(&node.args[1]))
                    }));
                let new = names.iter().filter(|&it| bytes.insert(it.clone()));
                lines.extend(new.map(|it| format!("(declare-const {it} (_ BitVec 8))")));
                text = Some(extract(
                    &fold("concat", names.into_iter()),
                    offset.rem_euclid(8) as u32,
                    node.bits,
                ));
            }
            lines.push(match text {
                Some(text) => format!("(define-fun {own} () (_ BitVec {}) {text})", node.bits),
                None => format!("(declare-const {own} (_ BitVec {}))", node.bits),
            });
            if let Kind::Symbol { zeros: zeros @ 1.., .. } = node.kind {
                lines.push(format!(
                    "(assert (= {} {}))",
                    extract(&own, 0, zeros),
                    number(0, zeros)
                ));
            }
        }
        let equal = |[a, b]: &[Term; 2]| format!("(= {} {})", name(a), name(b));
        lines.extend(
            self.members
                .contains_key(&self.assumed)
                .then(|| format!("(assert (= {} #b1))", name(&self.assumed))),
        );
        lines.extend(self.equal.iter().map(|pair| format!("(assert {})", equal(pair))));
        lines.push(format!("(assert (not {}))\n(check-sat)\n(reset)\n", equal(&self.pair)));
        lines.join("\n")
    }
}
