//! The rules of the graph are proved, and the solver's circuits are held to the interpreter's values.

use fastrand::Rng;
use mirlathe_semantics::values::{Bits, Op, evaluate, mask};

use crate::cone::{Question, Reach};
use crate::graph::{Graph, Kind, Term};
use crate::samples::Samples;
use crate::{Context, Effort, Fact, Solver};

/// `op` as a node to which no rule has been applied.
fn literally(graph: &mut Graph, op: Op, bits: u32, args: &[Term]) -> Term {
    let sum = |graph: &mut Graph, factor, a, b| {
        let [zero, one, factor] = [0, 1, factor].map(|it| graph.constant(bits, it));
        graph.intern(Kind::Sum, bits, &[zero, one, a, factor, b])
    };
    let own = graph.bits(args[0]);
    match op {
        Op::Add => sum(graph, 1, args[0], args[1]),
        Op::Sub => sum(graph, u128::MAX, args[0], args[1]),
        Op::Concat => graph.intern(Kind::Row, bits, &[args[1], args[0]]),
        Op::ZExt | Op::SExt => {
            let sign = graph.intern(Kind::Plain(Op::Extract(own - 1)), 1, args);
            let fill = graph.intern(
                Kind::Repeat,
                bits - own,
                &[if op == Op::ZExt { Term::FALSE } else { sign }],
            );
            graph.intern(Kind::Row, bits, &[args[0], fill])
        }
        Op::URem | Op::SRem => {
            let quotient =
                literally(graph, if op == Op::URem { Op::UDiv } else { Op::SDiv }, bits, args);
            let multiple = literally(graph, Op::Mul, bits, &[quotient, args[1]]);
            sum(graph, u128::MAX, args[0], multiple)
        }
        _ => graph.intern(Kind::Plain(op), bits, args),
    }
}

/// Makes random terms, and shows each step to `check`.
struct Maker<'a, F> {
    solver: &'a mut Solver,
    rng: Rng,
    widths: &'a [u32],
    made: Vec<Term>,
    check: F,
}

impl<F: FnMut(&mut Solver, Op, &[Term], Term)> Maker<'_, F> {
    fn leaf(&mut self, bits: u32) -> Term {
        let (graph, rng) = (&mut self.solver.graph, &mut self.rng);
        let fitting =
            Vec::from_iter(self.made.iter().copied().filter(|&it| graph.bits(it) == bits));
        let (low, high) = (rng.u32(..=bits), rng.u32(..=bits));
        let term = match rng.u32(..10) {
            0..5 if let Some(&known) = rng.choice(&fitting) => return known,
            5 => return graph.constant(bits, mask(low) ^ mask(high)),
            6 => return graph.constant(bits, rng.i128(-3..9) as u128),
            7 if bits.is_multiple_of(8) => {
                graph.load(Term::TRUE, Term::FALSE, rng.i32(..3).rem_euclid(3), bits)
            }
            8 => graph.aligned_symbol(bits, 4),
            _ => graph.symbol(bits),
        };
        self.made.push(term);
        term
    }

    fn term(&mut self, bits: u32, depth: u32) -> Term {
        use Op::*;
        if depth == 0 || self.rng.u32(..8) == 0 {
            return self.leaf(bits);
        }
        let other = *self.rng.choice(self.widths).unwrap();
        let simple = [Add, Add, Sub, And, Or, Xor, Mul, Shl, LShr, AShr, UDiv, URem, SDiv, SRem];
        let (op, widths) = match self.rng.u32(..10) {
            0..4 if bits == 1 => (*self.rng.choice(&[Eq, Eq, Ult, Slt]).unwrap(), vec![other; 2]),
            0..3 if other > bits => {
                (Extract(self.rng.u32(..=other - bits) * self.rng.u32(..2)), vec![other])
            }
            0 if other < bits => (ZExt, vec![other]),
            1 if other < bits => (SExt, vec![other]),
            2 if other < bits => (Concat, vec![bits - other, other]),
            3 => (Select, vec![1, bits, bits]),
            4 => (
                *self.rng.choice(&[Not, Not, Not, CountOnes, LeadingZeros, TrailingZeros]).unwrap(),
                vec![bits],
            ),
            _ => (*self.rng.choice(&simple).unwrap(), vec![bits; 2]),
        };
        let mut args = Vec::from_iter(widths.iter().map(|&it| self.term(it, depth - 1)));
        if matches!(op, Shl | LShr | AShr | Mul | UDiv | URem) && self.rng.u32(..4) > 0 {
            args[1] = self.solver.graph.constant(bits, self.rng.u32(..=bits).into());
        }
        let term = self.solver.graph.make(op, bits, &args);
        assert_eq!(self.solver.graph.bits(term), bits);
        (self.check)(self.solver, op, &args, term);
        self.made.push(term);
        term
    }
}

fn make_terms(
    seeds: u64,
    widths: &[u32],
    mut check: impl FnMut(&mut Solver, Op, &[Term], Term),
    mut finish: impl FnMut(Solver),
) {
    for seed in 0..seeds {
        let mut solver = Solver::new(usize::MAX);
        solver.log = Some(String::new());
        let mut maker = Maker {
            solver: &mut solver,
            rng: Rng::with_seed(seed),
            widths,
            made: Vec::new(),
            check: &mut check,
        };
        widths.iter().for_each(|&bits| _ = maker.term(bits, 4));
        finish(solver);
    }
}

/// Whether `made` is proved to be `op` on `args`; `None` if that takes too long.
fn prove_step(solver: &mut Solver, op: Op, args: &[Term], made: Term) -> Option<bool> {
    let bits = solver.graph.bits(made);
    let literal = literally(&mut solver.graph, op, bits, args);
    let whole =
        Reach { depth: u32::MAX, shared_depth: u32::MAX, operations: usize::MAX, hard_bits: 128 };
    if literal == made {
        return Some(true);
    }
    let question = Question::new(&solver.graph, [literal, made], whole);
    solver.ask(&question, 300)
}

#[test]
fn each_use_of_a_rule_is_proved() {
    let (mut proved, mut left) = (0, 0);
    let check =
        |solver: &mut Solver, op, args: &[Term], made| match prove_step(solver, op, args, made) {
            Some(true) => proved += 1,
            Some(false) => panic!(
                "a rule for {op:?} is wrong:\n{}",
                solver.log.take().unwrap().rsplit("(set-logic").next().unwrap()
            ),
            None => left += 1,
        };
    make_terms(150, &[1, 3, 4, 8, 12], check, drop);
    assert!(proved > 20 * left.max(200), "{proved} proved, {left} left");
}

#[test]
fn the_rules_keep_the_values_at_full_width() {
    let check = |solver: &mut Solver, op, args: &[Term], made| {
        let (graph, mut samples) = (&solver.graph, Samples::default());
        let args: [Term; 3] =
            std::array::from_fn(|nth| args.get(nth).copied().unwrap_or(Term::FALSE));
        let rows = args.map(|it| samples.of(graph, it));
        for (nth, found) in samples.of(graph, made).into_iter().enumerate() {
            let due = evaluate(
                op,
                graph.bits(made),
                rows.map(|it| Bits::defined(it[nth])),
                args.map(|it| graph.bits(it)),
            );
            assert_eq!(found, due.value, "{op:?} on {:?}", args.map(|it| graph.node(it)));
        }
    };
    make_terms(300, &[1, 8, 16, 32, 64, 128], check, drop);
}

#[test]
fn z3_gives_the_same_answers() {
    let mut script = String::new();
    let check = |solver: &mut Solver, op, args: &[Term], made| {
        prove_step(solver, op, args, made);
        if solver.graph.bits(args[0]) == solver.graph.bits(made) {
            solver.prove_equal(Context::NONE, args[0], made, Effort::Full);
        }
    };
    make_terms(6, &[1, 3, 8], check, |solver| script.extend(solver.log));
    let answered = script.split_inclusive("(reset)\n").filter(|it| !it.contains(":status unknown"));
    let script: String = answered.collect();
    let ours = Vec::from_iter(
        script.lines().filter_map(|it| it.strip_prefix("(set-info :status ")?.strip_suffix(')')),
    );
    assert!(ours.contains(&"sat") && ours.contains(&"unsat"));
    let path = std::env::temp_dir().join(format!("mirlathe-questions-{}.smt2", std::process::id()));
    std::fs::write(&path, &script).unwrap();
    let output = std::process::Command::new("z3").arg(&path).output();
    std::fs::remove_file(path).unwrap();
    match output {
        Ok(output) => {
            assert_eq!(Vec::from_iter(String::from_utf8_lossy(&output.stdout).lines()), ours)
        }
        Err(error) if std::env::var_os("CI").is_some() => panic!("z3: {error}"),
        Err(_) => eprintln!("skipped: there is no z3"),
    }
}

#[test]
fn a_path_and_a_fact_count_only_where_they_hold() {
    let mut solver = Solver::new(usize::MAX);
    let graph = &mut solver.graph;
    let (x, elsewhere, zero, one) =
        (graph.symbol(32), graph.symbol(1), graph.constant(32, 0), graph.constant(32, 1));
    let (is_zero, next) = (graph.equal(x, zero), graph.add(x, one));
    let (is_other, here) = (graph.not(is_zero), graph.not(elsewhere));
    let facts = [Fact { path: elsewhere, excluded: is_other }];
    let mut is_one =
        |path, facts| solver.prove_equal(Context { path, facts }, next, one, Effort::Full);
    assert!(is_one(is_zero, &[]) && is_one(elsewhere, &facts));
    assert!(!is_one(is_other, &[]) && !is_one(Term::TRUE, &facts) && !is_one(here, &facts));
}
