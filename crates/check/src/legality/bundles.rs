//! What the members of a bundle owe to each other and to its header.

use mirlathe_ir::{Function, Inst, RegFlags};
use mirlathe_semantics::{Control, Effects, Meaning};

use super::{Breach, Inspector};
use crate::code::Known;

/// The members in front of `inst` in its bundle, the nearest first. The header is the last.
fn earlier_members(function: &Function, inst: Inst) -> impl Iterator<Item = Inst> {
    let step =
        |&it: &Inst| function.layout().insts_before(it).next().filter(|_| function[it].bundled);
    std::iter::successors(Some(inst), step).skip(1)
}

impl Inspector<'_, '_> {
    pub(super) fn of_bundle(&self, inst: Inst, known: &Known, found: &mut impl FnMut(Breach)) {
        let is_packed = !self.machine.runs_bundles_in_order();
        let all = [
            (!self.has_true_internal_flags(inst), Breach::NotInternal),
            (self.is_hidden_in_bundle(inst), Breach::HiddenInBundle),
            (
                is_packed && self.lacks_producer(inst, known),
                Breach::LacksProducer(known.data.opcode),
            ),
            (is_packed && self.writes_twice(inst, known), Breach::WrittenTwice),
        ];
        all.into_iter().filter(|it| it.0).for_each(|it| found(it.1));
    }

    fn has_true_internal_flags(&self, inst: Inst) -> bool {
        let function = self.subject.function;
        let is_defined = |reg| {
            let mut defs = earlier_members(function, inst).flat_map(|it| function[it].regs());
            defs.any(|(_, def)| def.is_def() && self.overlap(def.reg, reg))
        };
        function[inst]
            .regs()
            .all(|(_, it)| !it.flags.contains(RegFlags::INTERNAL) || is_defined(it.reg))
    }

    fn is_hidden_in_bundle(&self, inst: Inst) -> bool {
        let function = self.subject.function;
        let head = earlier_members(function, inst).last().and_then(|it| self.code.get(it));
        head.filter(|it| it.meaning == Meaning::BundleHeader).is_some_and(|header| {
            let visible =
                function[inst].regs().filter(|(_, it)| !it.flags.contains(RegFlags::INTERNAL));
            let mut needed = visible.filter(|(_, it)| it.is_def() || it.reads());
            needed.any(|(_, own)| {
                let covers =
                    |other| own.reg == mirlathe_ir::Reg::None || self.overlap(other, own.reg);
                !header.data.regs().any(|(_, it)| it.is_def() == own.is_def() && covers(it.reg))
            })
        })
    }

    /// Whether it takes a new value from its packet, and nothing there makes one.
    fn lacks_producer(&self, inst: Inst, known: &Known) -> bool {
        let function = self.subject.function;
        let inputs =
            || known.data.regs().map(|it| it.1).filter(|it| it.is_use() && !it.is_implicit());
        let feeds = |other: Inst| {
            let mut defs = function[other]
                .regs()
                .filter(|it| it.1.is_def() && function[other].opcode != "BUNDLE");
            defs.any(|(_, def)| inputs().any(|it| self.overlap(it.reg, def.reg)))
        };
        // A new-value jump is made before the packets, and is put with its producer then.
        let is_early =
            !function[inst].bundled && matches!(known.footprint.control, Control::Branches { .. });
        known.footprint.has(Effects::BINDS_NEIGHBOURS)
            && inputs().next().is_some()
            && !earlier_members(function, inst).any(feeds)
            && !(is_early && function.layout().insts_before(inst).any(feeds))
    }

    /// Whether it and an earlier member are both sure to write one register.
    fn writes_twice(&self, inst: Inst, known: &Known) -> bool {
        let results = |known: &Known| {
            let sure = known.footprint.writes.iter().filter(|it| !it.is_conditional);
            Vec::from_iter(
                sure.filter_map(|it| known.data.reg(it.operand))
                    .filter(|it| !it.is_implicit())
                    .map(|it| it.reg),
            )
        };
        let mut others = earlier_members(self.subject.function, inst)
            .filter_map(|it| self.code.get(it))
            .flat_map(results);
        others.any(|other| results(known).into_iter().any(|own| self.overlap(own, other)))
    }
}
