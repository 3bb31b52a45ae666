//! Follows a failed obligation down to the operand that is wrong.
//!
//! In a loop a fault soon spoils every value, its own inputs included. So instructions are paired,
//! and faults are looked for first, on the paths that go round no loop.

use std::collections::VecDeque;

use mirlathe_semantics::Lanes;
use mirlathe_targets::Properties;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fault::{Cause, Fault, Use};
use super::goal::{Assumption, Care, Flaw, Goal, Via, Way};
use super::search::Prover;
use crate::alias::Relation;
use crate::guard::Guard;
use crate::product::{Content, Node};
use crate::program::{Kind, OpId, Output};
use crate::run::{Claim, Obligation, Role};
use crate::shape::Arg;
use crate::terms::{Atom, AtomId, Piece};
use crate::verdict::{Doubt, Side};

/// How many operations are tried as the twin of one.
const MOST_TWINS: usize = 32;

/// How many times the proof is run again with a fault assumed away.
const MOST_RETRIES: usize = 16;

/// A goal that fails, and how it was reached.
#[derive(Clone)]
struct Lead {
    goal: Goal,
    /// The nearest instructions that read the values.
    user: Use,
    /// The last of the nodes that were crossed, as an index into `crossed`.
    trail: usize,
    /// The nearest goal above it whose operations may have been regrouped. A fault counts only if it
    /// is all that is wrong with that goal.
    suspect: Option<Goal>,
}

pub(super) struct Localizer<'p, 'a> {
    prover: &'p mut Prover<'a>,
    leads: VecDeque<Lead>,
    seen: FxHashSet<Goal>,
    /// Nodes, each with the index of the later one that it leads to.
    crossed: Vec<(Node, Option<usize>)>,
    /// Where each operation was applied.
    homes: FxHashMap<OpId, Vec<(Node, AtomId)>>,
    doubt: Option<Doubt>,
    retries: usize,
}

type Failing = Vec<(Goal, Via)>;
type Found = Result<Option<Fault>, Doubt>;

impl<'p, 'a> Localizer<'p, 'a> {
    pub(super) fn new(prover: &'p mut Prover<'a>) -> Self {
        let mut homes: FxHashMap<OpId, Vec<(Node, AtomId)>> = FxHashMap::default();
        for node in prover.product.nodes.keys() {
            for &id in prover.trace.applied[node].iter().flatten() {
                prover
                    .op_of(id)
                    .into_iter()
                    .for_each(|op| homes.entry(op).or_default().push((node, id)));
            }
        }
        Localizer {
            prover,
            leads: VecDeque::new(),
            seen: FxHashSet::default(),
            crossed: Vec::new(),
            homes,
            doubt: None,
            retries: MOST_RETRIES,
        }
    }

    fn fault(&self, cause: Cause, user: &Use, trail: usize) -> Fault {
        let stops = std::iter::successors(Some(trail), |&at| self.crossed[at].1);
        Fault {
            cause,
            user: *user,
            trail: stops.map(|at| self.crossed[at].0).collect(),
            is_alone: false,
        }
    }

    fn trail(&mut self, node: Node, later: Option<usize>) -> usize {
        self.crossed.push((node, later));
        self.crossed.len() - 1
    }

    fn doubt(&mut self, reason: &str, user: &Use) -> Found {
        self.doubt.get_or_insert_with(|| Doubt::new(reason).at(user.sites.into_iter().flatten()));
        Ok(None)
    }

    /// The first clear fault behind one of `failed`.
    pub(super) fn search(&mut self, failed: &[Obligation]) -> Result<Fault, Doubt> {
        for obligation in failed {
            let mut found = self.begin(obligation)?;
            while found.is_none()
                && let Some(lead) = self.leads.pop_front()
            {
                self.prover.spend(1)?;
                found = self.follow(&lead)?;
            }
            if let Some(found) = found {
                return Ok(found);
            }
        }
        Err(self.doubt.take().unwrap_or_else(|| Doubt::new("a value could not be followed")))
    }

    fn begin(&mut self, obligation: &Obligation) -> Found {
        let trail = self.trail(obligation.node, None);
        let user = self.prover.user_of(&obligation.claim);
        match obligation.claim {
            Claim::Independent(effects @ [first, effect]) => {
                let relation = self.prover.order(effects);
                if relation <= Relation::Unknown {
                    return self.doubt(
                        "this has moved past another effect that may touch the same memory",
                        &user,
                    );
                }
                let user = self.prover.user_of(&Claim::Independent([first; 2]));
                return Ok(Some(self.fault(Cause::Order { effect, relation }, &user, trail)));
            }
            Claim::Paired(..) => return Ok(None),
            Claim::Inputs(_) | Claim::OppositeInputs(_) | Claim::Register { .. } => {}
        }
        if let Some((Role::Reserved, Some(reg))) = user.role {
            let name = self.prover.programs.machine.table.register_name(reg);
            return self.doubt(&format!("the reserved ${name} may hold another value here"), &user);
        }
        let Some(goals) = self.prover.goals(&obligation.claim) else {
            return self.doubt("the branches do not pair up", &user);
        };
        let lead = Lead { goal: Goal::Never(Guard::NEVER), user, trail, suspect: None };
        let applied = if let Claim::OppositeInputs(applied) = obligation.claim {
            Some(applied)
        } else {
            None
        };
        let failing = self.failing(&Way { goals, flaw: None })?;
        self.push(&lead, applied, failing)
    }

    /// The goals of `way` that fail on the first pass, or else those that fail later.
    fn failing(&mut self, way: &Way) -> Result<Failing, Doubt> {
        let early = self.prover.on_first_pass(|prover| failing(prover, way))?;
        if early.is_empty() { failing(self.prover, way) } else { Ok(early) }
    }

    /// `found`, unless it leaves the lead's suspect unexplained.
    fn confirmed(&mut self, lead: &Lead, assumption: Assumption, found: Fault) -> Found {
        let Some(suspect) = lead.suspect else { return Ok(Some(found)) };
        self.retries = self.retries.saturating_sub(1);
        if self.retries > 0
            && self.prover.on_first_pass(|prover| {
                prover.supposing(assumption, |prover| prover.holds(suspect))
            })?
        {
            return Ok(Some(found));
        }
        self.doubt("these operations may have been regrouped", &lead.user)
    }

    fn blame_value(&mut self, lead: &Lead, pieces: [Piece; 2]) -> Found {
        self.confirmed(
            lead,
            Assumption::Value(pieces[Side::Before].atom),
            self.fault(Cause::Value(pieces), &lead.user, lead.trail),
        )
    }

    /// Makes leads of `goals`. `applied` are the operations whose inputs they may be about.
    fn push(
        &mut self,
        from: &Lead,
        applied: Option<[AtomId; 2]>,
        goals: Vec<(Goal, Via)>,
    ) -> Found {
        for (goal, via) in goals {
            let mut lead = Lead { goal, ..from.clone() };
            match (via, applied) {
                (Via::Edge(node), _) => {
                    (lead.trail, lead.suspect) = (self.trail(node, Some(from.trail)), None)
                }
                (Via::Input(inputs), Some(applied))
                    if self.may_not_reach(from.goal, goal, applied[0], inputs[0]) =>
                {
                    let reason = "a part of an input may differ, on which the part of the result that is used may not depend";
                    self.doubt(reason, &self.prover.user(applied))?;
                    continue;
                }
                (Via::Input(inputs), Some(applied)) => {
                    lead.user = self.prover.user_of_input(applied, inputs)
                }
                (Via::Lanes, Some(applied)) if let Goal::Same(pieces, _) = goal => {
                    lead.user =
                        Use { role: Some((Role::ActiveLanes, None)), ..self.prover.user(applied) };
                    // A mask that it makes may be needed only for the lanes that are still active.
                    let makes_mask = self.prover.op_of(applied[0]).is_some_and(|op| {
                        let operation = &self.prover.programs.ops[op];
                        !operation.kind.is_effect()
                            && matches!(operation.lanes, Some(Lanes::Apart | Lanes::Compares))
                    });
                    if !makes_mask {
                        return self.blame_value(&lead, pieces);
                    }
                    self.doubt(
                        "this makes a mask, and has moved to where other lanes are active",
                        &lead.user,
                    )?;
                    continue;
                }
                _ => {}
            }
            if lead.user.may_be_idle {
                self.doubt(
                    "an operand may hold another value, in bits that may not matter",
                    &lead.user,
                )?;
            } else if self.seen.insert(goal) {
                self.leads.push_back(lead);
            }
        }
        Ok(None)
    }

    /// Whether `wanted` is about a part of the result of `applied`, and `failing` about a part of an input.
    fn may_not_reach(&self, wanted: Goal, failing: Goal, applied: AtomId, input: usize) -> bool {
        let (Goal::Same([result, _], _), Goal::Same([read, _], _)) = (wanted, failing) else {
            return false;
        };
        let terms = &self.prover.trace.terms;
        let (&Atom::Out(_, output @ Output::Nth(_)), Some(applied)) =
            (&terms[result.atom], terms.applied(applied))
        else {
            return false;
        };
        let operation = &self.prover.programs.ops[applied.op];
        let is_part = operation
            .outputs
            .iter()
            .any(|(own, place)| *own == output && result.width < place.width());
        let (value, is_register) =
            (&applied.inputs[input], operation.inputs[input].memory_bits.is_none());
        is_part && is_register && read.width < value.width() && !operation.accesses_memory
    }

    fn follow(&mut self, lead: &Lead) -> Found {
        let (pieces, care) = match lead.goal {
            Goal::Inputs(applied) => {
                let ways = self.prover.ways(lead.goal);
                return self.compare(lead, applied, ways);
            }
            Goal::Never(_) | Goal::Condition(..) => {
                return self.doubt("two lane masks could not be shown to be the same", &lead.user);
            }
            Goal::Same(pieces, Care::Bits(_)) => (pieces, Care::ALL),
            Goal::Same(pieces, care) => (pieces, care),
        };
        let atoms = pieces.map(|piece| self.prover.trace.terms[piece.atom].clone());
        let mut ways = self.prover.ways(Goal::Same(pieces, care));
        ways.retain(|way| way.goals.iter().all(|&(_, via)| via != Via::Sufficient));
        let is_merged = atoms.iter().any(|atom| matches!(atom, Atom::Merge(..)));
        let is_crossing = atoms.iter().any(|atom| matches!(atom, Atom::In(..)));
        match atoms {
            [Atom::LikelyZero, _] if !is_crossing => {
                self.doubt("the upper bits of a copy may be other than zero", &lead.user)
            }
            [Atom::Unknown(_), _] | [_, Atom::Unknown(_)] => self
                .doubt("it is not known what an instruction leaves above its result", &lead.user),
            [Atom::SameUndef, _] | [_, Atom::SameUndef] => {
                self.doubt("two undefined operands may no longer be the same", &lead.user)
            }
            _ if !is_merged && self.is_another(pieces, care)? => self.blame_value(lead, pieces),
            [Atom::Out(before, _), Atom::Out(after, _)] if !ways.is_empty() => {
                self.compare(lead, [before, after], ways)
            }
            // A constant may have been folded into one, or an operand taken out.
            [Atom::Out(before, x), Atom::Out(after, y)]
                if x == y && self.have_same_opcode([before, after]) =>
            {
                self.doubt("these instructions do not pair up", &self.prover.user([before, after]))
            }
            [Atom::Out(before, x), Atom::Out(after, y)]
                if x == y && !matches!(x, Output::Nth(_)) && self.is_commuted([before, after]) =>
            {
                self.doubt("the commuted form may set the flags otherwise", &lead.user)
            }
            [Atom::Logic(..), _] | [_, Atom::Logic(..)] if ways.is_empty() => {
                self.doubt("two lane masks could not be shown to be the same", &lead.user)
            }
            _ => match self.best(ways)? {
                None => self.blame_value(lead, pieces),
                Some((Some(Flaw::Unknown(_)), ..))
                    if atoms.iter().any(|atom| matches!(atom, Atom::Result(..))) =>
                {
                    self.blame_value(lead, pieces)
                }
                Some((Some(Flaw::Unknown(reason)), ..)) => self.doubt(reason, &lead.user),
                Some((_, failing, _)) => self.push(lead, None, failing),
            },
        }
    }

    /// Whether two operations that do not pair up have one opcode.
    fn have_same_opcode(&self, applied: [AtomId; 2]) -> bool {
        let [Some(before), Some(after)] = applied.map(|id| self.prover.op_of(id)) else {
            return false;
        };
        let programs = self.prover.programs;
        programs.shape(before).opcode == programs.shape(after).opcode
            && programs.align([before, after]).is_empty()
    }

    /// Whether one operation is a form of the other that keeps only its explicit results.
    fn is_commuted(&self, applied: [AtomId; 2]) -> bool {
        let [Some(before), Some(after)] = applied.map(|id| self.prover.op_of(id)) else {
            return false;
        };
        self.prover.programs.align([before, after]).iter().any(|it| !it.keeps_flags)
    }

    /// Whether a piece is a value that the other side computes too, and so not a spoilt form of the
    /// other piece. Moved code has no twin in its own node, and is not judged here.
    fn is_another(&mut self, pieces: [Piece; 2], care: Care) -> Result<bool, Doubt> {
        if self.prover.on_first_pass(|prover| prover.holds(Goal::Same(pieces, care)))? {
            return Ok(false);
        }
        for side in Side::BOTH {
            let other = if side == Side::Before { Side::After } else { Side::Before };
            let Atom::Out(applied, output) = self.prover.trace.terms[pieces[side].atom] else {
                continue;
            };
            let homes = self.prover.op_of(applied).and_then(|op| Some((op, self.homes.get(&op)?)));
            let Some((op, &(node, _))) = homes
                .and_then(|(op, homes)| Some((op, homes.iter().find(|home| home.1 == applied)?)))
            else {
                continue;
            };
            let programs = self.prover.programs;
            let in_order = |own: OpId, twin: OpId| {
                if side == Side::Before { [own, twin] } else { [twin, own] }
            };
            let fits = |id: &&AtomId| {
                self.prover.op_of(**id).is_some_and(|twin| {
                    programs
                        .align(in_order(op, twin))
                        .first()
                        .is_some_and(|way| way.flaws.is_empty())
                })
            };
            let twins: Vec<AtomId> = self.prover.trace.applied[node][other]
                .iter()
                .filter(fits)
                .take(MOST_TWINS)
                .copied()
                .collect();
            for twin in twins {
                let mut pair = [pieces[side]; 2];
                pair[other].atom = self.prover.trace.terms.add(Atom::Out(twin, output));
                let is_same_op = matches!(self.prover.trace.terms[pieces[other].atom], Atom::Out(own, _) if self.prover.op_of(own) == self.prover.op_of(twin));
                if !is_same_op
                    && self.prover.on_first_pass(|prover| prover.holds(Goal::Same(pair, care)))?
                    // What is computed from undefined bits matches others of its kind too.
                    && !self.prover.trace.terms.rests_on_nothing(pair[Side::Before].atom)
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The flaw and the failing goals of the way that comes closest, and how many of its inputs are
    /// wrong on the first pass.
    fn best(&mut self, ways: Vec<Way>) -> Result<Option<(Option<Flaw>, Failing, usize)>, Doubt> {
        let mut ranked = Vec::new();
        for way in ways {
            let early = self.prover.on_first_pass(|prover| failing(prover, &way))?;
            let flaws = if let Some(Flaw::Fixed(flaws)) = &way.flaw {
                flaws.len()
            } else {
                usize::from(way.flaw.as_ref().is_some_and(|it| !matches!(it, Flaw::Contract(_))))
            };
            let hopeless = early.iter().filter(|&&(goal, _)| self.prover.is_hopeless(goal)).count();
            let goals = self.failing(&way)?;
            ranked.push((
                (wrong_inputs(&early) + flaws, hopeless, wrong_inputs(&goals)),
                (way.flaw, goals, wrong_inputs(&early)),
            ));
        }
        Ok(ranked.into_iter().min_by_key(|&(rank, _)| rank).map(|(_, way)| way))
    }

    /// Looks for the fault in two operations that pair up.
    fn compare(&mut self, lead: &Lead, applied: [AtomId; 2], ways: Vec<Way>) -> Found {
        let (programs, user) = (self.prover.programs, self.prover.user(applied));
        let [Some(before), Some(after)] = applied.map(|id| self.prover.op_of(id)) else {
            return Ok(None);
        };
        let can_commute = ways.len() > 1 || self.may_be_symmetric(before, &lead.user);
        let Some((flaw, failing, wrong)) = self.best(ways)? else {
            if programs.ops[before].inverted == Some(programs.ops[after].shape)
                || self.compare_the_same(applied)?
            {
                return Ok(Some(self.fault(Cause::Condition, &user, lead.trail)));
            }
            return self.doubt("these instructions do not pair up", &user);
        };
        match flaw {
            Some(Flaw::Unknown(reason)) => self.doubt(reason, &user),
            Some(Flaw::Contract(reason)) if failing.is_empty() => self.doubt(reason, &user),
            Some(Flaw::Order { effect, relation })
                if wrong == 0 && relation > Relation::Unknown =>
            {
                Ok(Some(self.fault(Cause::Order { effect, relation }, &user, lead.trail)))
            }
            Some(Flaw::Order { .. }) if wrong == 0 => self.doubt(
                "this has moved past something that may write what it reads, or may not return",
                &user,
            ),
            Some(Flaw::Fixed(flaws)) => {
                if flaws.len() > 1 || wrong > 0 {
                    return self.doubt("these instructions differ in more than one operand", &user);
                } else if !programs.identities.surely_differ([&flaws[0][0].1, &flaws[0][1].1]) {
                    return self.doubt("an operand is not shown to be the same", &user);
                }
                let is_branch = matches!(
                    self.prover.product.nodes[self.crossed[lead.trail].0].content,
                    Content::Decision { returns: false, .. }
                );
                let is_branch = is_branch && matches!(lead.goal, Goal::Inputs(_));
                let found = self.fault(
                    Cause::Operand { flaw: flaws[0].clone(), is_branch },
                    &user,
                    lead.trail,
                );
                let suspect =
                    lead.suspect.filter(|&suspect| self.is_in_chain(suspect, [before, after]));
                self.confirmed(
                    &Lead { suspect, ..lead.clone() },
                    Assumption::Immediates([before, after]),
                    found,
                )
            }
            _ if wrong > 1 && self.may_have_unlisted_commutes(before) => {
                self.doubt("two inputs may have changed places in a way that LLVM allows", &user)
            }
            // With two inputs wrong, it is not even sure which belongs to which.
            _ if wrong > 1
                && (can_commute || self.may_be_reassociated([before, after], &failing)) =>
            {
                self.push(
                    &Lead { suspect: Some(lead.goal), ..lead.clone() },
                    Some(applied),
                    failing,
                )
            }
            _ => {
                let suspect =
                    lead.suspect.filter(|&suspect| self.is_in_chain(suspect, [before, after]));
                self.push(&Lead { suspect, ..lead.clone() }, Some(applied), failing)
            }
        }
    }

    /// The table lists only the commutes that hold whatever the immediates are.
    fn may_have_unlisted_commutes(&self, op: OpId) -> bool {
        let (machine, shape) = (self.prover.programs.machine, self.prover.programs.shape(op));
        let inputs = shape.args.iter().filter(|arg| matches!(arg, Arg::Input(_))).count();
        let opcode = machine.table.opcode(shape.opcode.as_str());
        opcode.filter(|opcode| opcode.is(Properties::COMMUTABLE)).is_some_and(|opcode| {
            shape.commutes && (inputs > 2 || machine.commutes(opcode).next().is_none())
        })
    }

    /// Whether the order of two inputs may not matter: they are summed to an address, or `user` only
    /// asks whether they are equal.
    fn may_be_symmetric(&self, op: OpId, user: &Use) -> bool {
        let programs = self.prover.programs;
        let address = programs.ops[op].extent.iter().flat_map(|extent| &extent.args);
        address.filter(|arg| matches!(arg, Arg::Input(_))).count() > 1
            || user.sites[Side::Before]
                .and_then(|site| programs.code[site.side].get(site.inst))
                .is_some_and(|it| it.rewrites.tests_equality)
    }

    /// Whether both are branches that compare two registers, with the same values in them.
    fn compare_the_same(&mut self, applied: [AtomId; 2]) -> Result<bool, Doubt> {
        let ops = &self.prover.programs.ops;
        let compares =
            |&id: &AtomId| self.prover.op_of(id).is_some_and(|op| ops[op].compares_two());
        let goals = (applied.iter().all(compares))
            .then(|| self.prover.goals(&Claim::OppositeInputs(applied)));
        let Some(goals) = goals.flatten() else { return Ok(false) };
        self.prover.all_hold(goals.into_iter().map(|(goal, _)| goal))
    }

    /// Whether `ops` are like the operations of `suspect`, and so could have been regrouped with them.
    fn is_in_chain(&self, suspect: Goal, ops: [OpId; 2]) -> bool {
        let Goal::Same(pieces, _) = suspect else { return true };
        pieces.iter().any(|piece| self.is_result_of_like(piece, ops))
    }

    fn is_result_of_like(&self, piece: &Piece, ops: [OpId; 2]) -> bool {
        let Atom::Out(inner, _) = self.prover.trace.terms[piece.atom] else { return false };
        let opcode = |op| self.prover.programs.shape(op).opcode;
        self.prover
            .op_of(inner)
            .is_some_and(|inner| ops.iter().any(|&op| opcode(op) == opcode(inner)))
    }

    /// Whether one of the wrong inputs is computed by an operation like these.
    fn may_be_reassociated(&self, ops: [OpId; 2], failing: &[(Goal, Via)]) -> bool {
        let is_like = |piece: &Piece| self.is_result_of_like(piece, ops);
        self.prover.programs.ops[ops[0]].kind == Kind::PURE
            && failing.iter().any(
                |(goal, _)| matches!(goal, Goal::Same(pieces, _) if pieces.iter().any(is_like)),
            )
    }
}

fn failing(prover: &mut Prover, way: &Way) -> Result<Failing, Doubt> {
    let mut failing = Vec::new();
    for &(goal, via) in &way.goals {
        if !prover.holds(goal)? {
            failing.push((goal, via));
        }
    }
    Ok(failing)
}

fn wrong_inputs(failing: &[(Goal, Via)]) -> usize {
    let mut vias: Vec<Via> = failing.iter().map(|&(_, via)| via).collect();
    vias.dedup();
    vias.len()
}
