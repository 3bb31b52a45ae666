//! Puts a fault into words. It only reads what the prover found.

use mirlathe_ir::{Block, Entity, Operand};

use crate::alias::Relation;
use crate::product::{Content, Product};
use crate::program::{Cell, Lack, Output, Programs};
use crate::prove::{Cause, Fault};
use crate::run::{Role, Trace};
use crate::terms::{Atom, AtomId, EffectId, Piece};
use crate::verdict::{Difference, DifferenceKind, Origin, Side, Site};

pub(crate) struct Explanation<'e> {
    pub(crate) programs: &'e Programs<'e>,
    pub(crate) product: &'e Product,
    pub(crate) trace: &'e Trace,
    pub(crate) fault: &'e Fault,
}

fn plain(text: impl Into<String>, site: Option<Site>) -> Origin {
    Origin { text: text.into(), site }
}

impl Explanation<'_> {
    fn site_of(&self, applied: AtomId) -> Option<Site> {
        self.trace.op_of(applied).map(|op| self.programs.ops[op].site)
    }

    fn opcode(&self, site: Option<Site>) -> &'static str {
        site.map_or("an instruction", |site| {
            self.programs.subjects[site.side].function[site.inst].opcode.as_str()
        })
    }

    pub(crate) fn difference(&self) -> Difference {
        match self.fault.cause {
            Cause::Value(pieces) => self.wrong_value(pieces),
            Cause::Operand { ref flaw, is_branch } => self.wrong_operand(flaw, is_branch),
            Cause::Condition => {
                let origins = self.fault.user.sites.map(|site| plain(self.opcode(site), None));
                self.of(
                    DifferenceKind::Condition,
                    "the branch has another condition".to_owned(),
                    origins,
                )
            }
            Cause::Order { effect, relation } => {
                self.reordered(self.effect_sites(effect), relation)
            }
            Cause::Missing => {
                let opcode = self.opcode(self.fault.user.sites[Side::Before]);
                let origins = [plain(format!("this {opcode}"), None), plain("nothing", None)];
                self.of(DifferenceKind::Missing, format!("a {opcode} is missing"), origins)
            }
        }
    }

    fn of(
        &self,
        kind: DifferenceKind,
        summary: String,
        [expected, found]: [Origin; 2],
    ) -> Difference {
        let user = &self.fault.user;
        let (insts, path) =
            (user.sites.map(|site| site.map(|site| site.inst)), self.path(user.sites[Side::After]));
        Difference {
            kind,
            summary,
            insts,
            operands: user.operands,
            expected,
            found,
            path,
            counterexample: None,
        }
    }

    /// The second side's blocks from the entry through the nodes of the trail, up to `site`.
    fn path(&self, site: Option<Site>) -> Vec<Block> {
        let (product, programs) = (self.product, self.programs);
        let mut blocks = Vec::new();
        for (nth, stop) in self.fault.trail.iter().copied().enumerate() {
            // Back to the stop before, which may be many joins away.
            let last = nth.checked_sub(1).map(|it| self.fault.trail[it]);
            let earlier = |&node: &_| {
                let predecessors = &product.nodes[node].predecessors;
                predecessors
                    .first()
                    .copied()
                    .filter(|_| last.is_none_or(|it| !predecessors.contains(&it)))
            };
            let nodes: Vec<_> = std::iter::successors(Some(stop), earlier).collect();
            for &node in nodes.iter().rev() {
                if let Content::Segment { chunks, .. } = &product.nodes[node].content {
                    blocks.extend(
                        chunks[Side::After]
                            .iter()
                            .map(|&chunk| programs.sides[Side::After].chunks[chunk].block),
                    );
                }
            }
        }
        blocks.dedup();
        let home = site
            .and_then(|site| programs.subjects[site.side].function.layout().block_of(site.inst));
        blocks.truncate(
            blocks
                .iter()
                .rposition(|&block| Some(block) == home)
                .map_or(usize::MAX, |last| last + 1),
        );
        blocks
    }

    fn origin(&self, side: Side, piece: Piece) -> Origin {
        let (programs, trace) = (self.programs, self.trace);
        let result = |site: Option<Site>, output: Output| match output {
            Output::Named(name) => {
                plain(format!("the ${name} that {} writes", self.opcode(site)), site)
            }
            Output::Nth(_) => plain(format!("the result of {}", self.opcode(site)), site),
        };
        let mut origin = match trace.terms[piece.atom] {
            Atom::Const(_, site) => {
                return plain(
                    format!("the constant {}", trace.terms.number(piece).unwrap_or(0) as i64),
                    site,
                );
            }
            Atom::Nothing(Lack::Clobbered, site) => {
                return plain(format!("nothing: {} has destroyed it", self.opcode(site)), site);
            }
            Atom::Nothing(Lack::Unwritten(Cell::Slot(slot)), _) => {
                let name = programs.subjects[side].function.name_of(Entity::Stack(slot));
                return plain(
                    format!("nothing: it comes from {name}, where nothing was stored"),
                    None,
                );
            }
            Atom::Nothing(Lack::Undefined | Lack::Dead | Lack::Unwritten(_), site) => {
                return plain("nothing: it has not been given a value", site);
            }
            Atom::Entry(reg) => plain(
                format!("what ${} held at the entry", programs.machine.table.register_name(reg)),
                None,
            ),
            Atom::Out(applied, output) => result(self.site_of(applied), output),
            Atom::Result(effect, _, output) => result(self.effect_sites(effect)[side], output),
            Atom::Logic(site, ..) | Atom::Merge(site, _) => result(Some(site), Output::Nth(0)),
            Atom::Landed(..) => plain("what the unwinder left", None),
            _ => plain("a value from before the last join", None),
        };
        let is_flags = matches!(trace.terms[piece.atom], Atom::Out(_, Output::Named(_)));
        if piece.offset != 0 && !is_flags {
            origin.text = format!(
                "bits {} to {} of {}",
                piece.offset,
                piece.offset + piece.width - 1,
                origin.text
            );
        }
        origin
    }

    fn effect_sites(&self, effect: EffectId) -> [Option<Site>; 2] {
        let (before, after) = self.trace.effects[effect];
        [Some(before), after].map(|id| self.site_of(id?))
    }

    fn wrong_value(&self, pieces: [Piece; 2]) -> Difference {
        let (programs, user) = (self.programs, &self.fault.user);
        let opcode = self.opcode(user.sites[Side::After]);
        let operand =
            user.sites[Side::After].zip(user.operands[Side::After]).and_then(|(site, index)| {
                let function = programs.subjects[Side::After].function;
                let register = function[site.inst].reg(index)?;
                Some(
                    function.show_operand(
                        &mirlathe_ir::RegOperand::new(register.reg, Default::default())
                            .with_subreg(register.subreg)
                            .into(),
                    ),
                )
            });
        let (kind, summary) = match (user.role, operand) {
            (Some((Role::ActiveLanes, _)), _) => {
                (DifferenceKind::Value, format!("other lanes are active at {opcode}"))
            }
            (Some((_, Some(reg))), _) => (
                DifferenceKind::Preserved,
                format!("${} is not preserved", programs.machine.table.register_name(reg)),
            ),
            (_, Some(operand)) => {
                (DifferenceKind::Value, format!("{opcode} reads another value in {operand}"))
            }
            _ => (DifferenceKind::Value, format!("{opcode} reads another value")),
        };
        self.of(
            kind,
            summary,
            self.told_apart(Side::BOTH.map(|side| self.origin(side, pieces[side]))),
        )
    }

    /// Two values that would read alike get the places where they are made.
    fn told_apart(&self, [mut expected, mut found]: [Origin; 2]) -> [Origin; 2] {
        if expected.text != found.text {
            return [expected, found];
        }
        let places = [&expected, &found].map(|origin| self.place(origin.site?));
        match places {
            [Some(first), Some(second)] if first != second => {
                (expected.text, found.text) = (expected.text + &first, found.text + &second)
            }
            _ => found.text += ", but not the same one",
        }
        [expected, found]
    }

    fn place(&self, Site { side, inst }: Site) -> Option<String> {
        let function = self.programs.subjects[side].function;
        let block = function[function.layout().block_of(inst)?].number;
        let nth = function.layout().insts_before(inst).count() + 1;
        let result = function[inst].operands.first().and_then(|it| it.as_reg());
        let result = result.filter(|it| it.is_def()).map_or(String::new(), |it| {
            format!(" in {}", function.show_operand(&Operand::using(it.reg)))
        });
        Some(format!("{result} ({side}, instruction {nth} of bb.{block})"))
    }

    fn wrong_operand(&self, flaw: &[(usize, Operand); 2], is_branch: bool) -> Difference {
        let (programs, user) = (self.programs, &self.fault.user);
        let written = Side::BOTH.map(|side| {
            let data = &programs.subjects[side].function[user.sites[side]?.inst];
            let (start, wanted) = &flaw[side];
            data.operands.iter().enumerate().skip(*start).find(|(_, it)| {
                match it.as_reg().zip(wanted.as_reg()) {
                    Some((own, wanted)) => own.reg == wanted.reg,
                    None => programs.identities.operand(side, it).as_ref() == Some(wanted),
                }
            })
        });
        let origins = Side::BOTH.map(|side| {
            let function = programs.subjects[side].function;
            let text = match (written[side], flaw[side].1.entity()) {
                (Some((_, operand)), Some(_)) => format!("`{}`", function.show_operand(operand)),
                (None, Some(_)) => "another object".to_owned(),
                (_, None) => format!("`{}`", function.show_operand(&flaw[side].1)),
            };
            plain(text, None)
        });
        let operands = written.map(|it| it.map(|(index, _)| index));
        let (kind, what) = if is_branch {
            (DifferenceKind::Condition, "condition")
        } else {
            let is_register = flaw[Side::After].1.as_reg().is_some();
            (DifferenceKind::Operand, if is_register { "register" } else { "immediate or symbol" })
        };
        let summary = format!("{} has another {what}", self.opcode(user.sites[Side::After]));
        Difference { operands, ..self.of(kind, summary, origins) }
    }

    fn reordered(&self, other: [Option<Site>; 2], relation: Relation) -> Difference {
        let (programs, user) = (self.programs, &self.fault.user);
        let origins = Side::BOTH.map(|side| {
            let layout = programs.subjects[side].function.layout();
            let own = user.sites[side].map(|site| site.inst);
            let mut later = std::iter::successors(other[side].map(|site| site.inst), |&inst| {
                layout.next_inst(inst)
            });
            let place = if later.any(|inst| Some(inst) == own) { "after" } else { "before" };
            plain(format!("{place} the {}", self.opcode(other[side])), other[side])
        });
        let why = match relation {
            Relation::Overlapping => " that touches the same memory",
            Relation::Ordered => ", though both are volatile or atomic",
            _ => " that can touch the same memory",
        };
        let summary = format!(
            "{} has changed places with a {}{why}",
            self.opcode(user.sites[Side::After]),
            self.opcode(other[Side::After])
        );
        self.of(DifferenceKind::Order, summary, origins)
    }
}
