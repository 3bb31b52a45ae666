//! Puts a fault into words.

use mirlathe_ir::{Block, Entity, Operand};
use mirlathe_targets::PhysReg;

use super::blame::{Blame, Lead};
use crate::alias::Relation;
use crate::product::Content;
use crate::program::{Cell, Kind, Lack, Operation, Output};
use crate::run::{Claim, Duty, Role};
use crate::terms::{Atom, AtomId, EffectId, Piece};
use crate::{Difference, DifferenceKind, Doubt, Origin, Side, Site};

/// Two instructions that read a value.
#[derive(Clone, Copy, Default)]
pub(super) struct Use {
    pub(super) sites: [Option<Site>; 2],
    pub(super) operands: [Option<usize>; 2],
    /// Why it matters, if not as an operand.
    pub(super) role: Option<(Role, Option<PhysReg>)>,
    pub(super) may_be_idle: bool,
}

fn plain(text: impl Into<String>, site: Option<Site>) -> Origin {
    Origin { text: text.into(), site }
}

impl Blame<'_, '_> {
    fn site_of(&self, applied: AtomId) -> Option<Site> {
        self.prover.op_of(applied).map(|op| self.prover.programs.ops[op].site)
    }

    fn opcode(&self, site: Option<Site>) -> &'static str {
        site.map_or("an instruction", |site| {
            self.prover.programs.subjects[site.side].function[site.inst].opcode.as_str()
        })
    }

    pub(super) fn user(&self, applied: [AtomId; 2]) -> Use {
        Use { sites: applied.map(|id| self.site_of(id)), ..Use::default() }
    }

    pub(super) fn user_of_input(&self, applied: [AtomId; 2], inputs: [usize; 2]) -> Use {
        let input = |side: Side| {
            self.prover
                .op_of(applied[side])
                .map(|op| &self.prover.programs.ops[op].inputs[inputs[side]])
        };
        let operands = Side::BOTH.map(|side| {
            let (site, index) = (self.site_of(applied[side])?, input(side)?.operand?);
            let data = &self.prover.programs.subjects[side].function[site.inst];
            // An instruction that was read in another form has its operands in other places.
            let is_as_written = self.prover.op_of(applied[side]).is_some_and(|op| {
                let opcode = self.prover.programs.shape(op).opcode;
                opcode == data.opcode || opcode == "load"
            });
            is_as_written.then_some(index)
        });
        Use {
            operands,
            may_be_idle: input(Side::Before).is_some_and(|input| input.may_be_idle),
            ..self.user(applied)
        }
    }

    fn difference(
        &self,
        kind: DifferenceKind,
        summary: String,
        user: &Use,
        origins: [Origin; 2],
        trail: usize,
    ) -> Difference {
        let [expected, found] = origins;
        let insts = user.sites.map(|site| site.map(|site| site.inst));
        Difference {
            kind,
            summary,
            insts,
            operands: user.operands,
            expected,
            found,
            path: self.path(trail, user.sites[Side::After]),
        }
    }

    /// The second side's blocks from the entry through the nodes of a trail, up to `site`.
    fn path(&self, trail: usize, site: Option<Site>) -> Vec<Block> {
        let (product, programs) = (self.prover.product, self.prover.programs);
        let stops = std::iter::successors(Some(trail), |&at| self.crossed[at].1)
            .map(|at| self.crossed[at].0);
        let mut blocks = Vec::new();
        for (nth, stop) in stops.enumerate() {
            let earlier = |&node: &_| {
                product.nodes[node]
                    .predecessors
                    .first()
                    .copied()
                    .filter(|_| nth == 0 || !product.is_root(node))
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
        let (programs, trace) = (self.prover.programs, &self.prover.trace);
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
            Atom::Nothing(Lack::Undefined | Lack::Unwritten(_), site) => {
                return plain("nothing: it has not been given a value", site);
            }
            Atom::Entry(reg) => plain(
                format!("what ${} held at the entry", programs.table.register_name(reg)),
                None,
            ),
            Atom::Out(applied, output) => result(self.site_of(applied), output),
            Atom::Result(effect, _, output) => result(self.effect_sites(effect)[side], output),
            Atom::Logic(site, ..) | Atom::Merge(site, _) => result(Some(site), Output::Nth(0)),
            Atom::Landed(..) => plain("what the unwinder left", None),
            _ => plain("a value from before the last join", None),
        };
        if piece.offset != 0 {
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
        let (before, after) = self.prover.trace.effects[effect];
        [Some(before), after].map(|id| self.site_of(id?))
    }

    pub(super) fn wrong_value(&self, lead: &Lead, pieces: [Piece; 2]) -> Difference {
        let (programs, user) = (self.prover.programs, &lead.user);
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
                format!("${} is not preserved", programs.table.register_name(reg)),
            ),
            (_, Some(operand)) => {
                (DifferenceKind::Value, format!("{opcode} reads another value in {operand}"))
            }
            _ => (DifferenceKind::Value, format!("{opcode} reads another value")),
        };
        self.difference(
            kind,
            summary,
            user,
            Side::BOTH.map(|side| self.origin(side, pieces[side])),
            lead.trail,
        )
    }

    pub(super) fn wrong_operand(
        &self,
        user: &Use,
        flaw: &[(usize, Operand); 2],
        is_branch: bool,
        trail: usize,
    ) -> Difference {
        let programs = self.prover.programs;
        let origins = Side::BOTH.map(|side| {
            plain(
                format!("`{}`", programs.subjects[side].function.show_operand(&flaw[side].1)),
                None,
            )
        });
        let operands = Side::BOTH.map(|side| {
            let data = &programs.subjects[side].function[user.sites[side]?.inst];
            data.operands
                .iter()
                .skip(flaw[side].0)
                .position(|operand| match (operand.as_reg(), flaw[side].1.as_reg()) {
                    (Some(own), Some(wanted)) => own.reg == wanted.reg,
                    _ => operand.kind == flaw[side].1.kind,
                })
                .map(|at| at + flaw[side].0)
        });
        let (kind, what) = if is_branch {
            (DifferenceKind::Condition, "condition")
        } else {
            let is_register = flaw[Side::After].1.as_reg().is_some();
            (DifferenceKind::Operand, if is_register { "register" } else { "immediate or symbol" })
        };
        let summary = format!("{} has another {what}", self.opcode(user.sites[Side::After]));
        self.difference(kind, summary, &Use { operands, ..*user }, origins, trail)
    }

    pub(super) fn other_condition(&self, user: &Use, trail: usize) -> Difference {
        let origins = user.sites.map(|site| plain(self.opcode(site), None));
        self.difference(
            DifferenceKind::Condition,
            "the branch has another condition".to_owned(),
            user,
            origins,
            trail,
        )
    }

    fn reordered(
        &self,
        user: &Use,
        other: [Option<Site>; 2],
        relation: Relation,
        trail: usize,
    ) -> Difference {
        let programs = self.prover.programs;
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
        self.difference(DifferenceKind::Order, summary, user, origins, trail)
    }

    pub(super) fn moved_load(
        &self,
        user: &Use,
        effect: EffectId,
        relation: Relation,
        trail: usize,
    ) -> Difference {
        self.reordered(user, self.effect_sites(effect), relation, trail)
    }

    pub(super) fn swapped(
        &self,
        [first, second]: [EffectId; 2],
        relation: Relation,
        trail: usize,
    ) -> Difference {
        self.reordered(
            &Use { sites: self.effect_sites(first), ..Use::default() },
            self.effect_sites(second),
            relation,
            trail,
        )
    }

    /// Whether `applied` is a store that one close by overlaps, so that either may be needless.
    fn may_be_dead(&self, applied: AtomId) -> bool {
        const NEAR: usize = 16;
        let (prover, effects) = (&*self.prover, &self.prover.trace.effects);
        let is_store =
            |id| prover.op_of(id).is_some_and(|op| prover.programs.ops[op].kind == Kind::Store);
        let Some(at) = effects.iter().position(|effect| effect.0 == applied) else { return false };
        let mut near = at.saturating_sub(NEAR)..effects.len().min(at + NEAR);
        is_store(applied)
            && near.any(|other| {
                other != at
                    && is_store(effects[other].0)
                    && super::order(prover, [at, other]) == Relation::Overlapping
            })
    }

    /// An effect with no partner. That is a fault if `is_lone`: if nothing else has changed.
    pub(super) fn unpaired(&mut self, duty: &Duty, is_lone: bool) -> Result<Difference, Doubt> {
        let Claim::Paired(side, applied, other) = duty.claim else {
            return Err(Doubt::new("the effects do not pair up"));
        };
        let site = self.site_of(applied);
        let op = self.prover.op_of(applied).map(|op| &self.prover.programs.ops[op]);
        let is_needed = op.is_some_and(Operation::is_essential) && !self.may_be_dead(applied);
        if !(is_lone && side == Side::Before && is_needed) {
            let reason = format!(
                "the effects do not pair up: the {} of {side} has no partner",
                self.opcode(site)
            );
            return Err(Doubt::new(reason)
                .at(site.into_iter().chain(other.and_then(|other| self.site_of(other)))));
        }
        let (user, trail) =
            (Use { sites: [site, None], ..Use::default() }, self.trail(duty.node, None));
        let origins = [plain(format!("this {}", self.opcode(site)), None), plain("nothing", None)];
        Ok(self.difference(
            DifferenceKind::Missing,
            format!("a {} is missing", self.opcode(site)),
            &user,
            origins,
            trail,
        ))
    }
}
