//! Puts a counterexample into words.

use mirlathe_interpreter::Cause;
use mirlathe_interpreter::isolated::{Datum, End, Event, EventKind, Run};

use super::comparison::{Mismatch, What};
use super::{Search, Trial, parting};
use crate::verdict::{Counterexample, Difference, DifferenceKind, Origin, Side, Site};

impl Search<'_> {
    /// What the world sees of `run`, a line for each thing.
    fn outcome(&self, side: Side, run: &Run) -> Vec<String> {
        let end = if let End::Stopped { message, .. } = &run.end {
            Some(format!("stops: {message}"))
        } else {
            None
        };
        run.events
            .iter()
            .flat_map(|it| it.lines(&self.listings[side], &run.frame))
            .chain(end)
            .collect()
    }

    pub(super) fn report(
        &self,
        Trial { scenario, runs }: &Trial,
        mismatch: &Mismatch,
    ) -> Difference {
        let [before, after] = runs;
        let is_volatile =
            |it: &&Event| matches!(it.kind, EventKind::Load(..) | EventKind::Store(..));
        let (own, passed) = (
            &before.events[mismatch.event],
            before.events[..mismatch.event].iter().filter(|it| !is_volatile(it)).count(),
        );
        let other = match mismatch.what {
            What::Stop => None,
            _ if is_volatile(&own) => after.events.get(mismatch.event),
            _ => after.events.iter().filter(|it| !is_volatile(it)).nth(passed),
        };
        let (stop, stopped_at, culprit) = match &after.end {
            End::Stopped { cause, message, inst, culprit } => {
                (Some((*cause, message.clone())), *inst, Some(*culprit))
            }
            End::Done => (None, None, None),
        };
        let place = match mismatch.what {
            What::Register(field) => Event::name(&self.listings[Side::Before], field),
            What::Argument(offset) => {
                format!("the argument {offset} bytes above the stack pointer")
            }
            What::Memory(address) => format!("the memory at {address:#x}"),
            What::Stored | What::Event | What::Stop => "the value".to_owned(),
        };
        let texts = match (mismatch.values, other) {
            (Some((values, bits)), _) => values.map(|it| it.text(bits)),
            (None, other) => [
                format!("code that {}", own.verb()),
                other.map_or("code that does not get there".to_owned(), |it| {
                    format!("code that {}", it.verb())
                }),
            ],
        };
        let (kind, summary) = match (&mismatch.what, stop) {
            (What::Stop, Some((cause, message))) => (
                if cause == Cause::NotRestored {
                    DifferenceKind::Preserved
                } else {
                    DifferenceKind::Value
                },
                format!("where BEFORE {}, AFTER goes wrong: {message}", own.verb()),
            ),
            (What::Event | What::Stop, _) => (
                if other.is_some() { DifferenceKind::Condition } else { DifferenceKind::Missing },
                format!(
                    "where BEFORE {}, AFTER {}",
                    own.verb(),
                    other.map_or("has ended".to_owned(), Event::verb)
                ),
            ),
            _ => (
                DifferenceKind::Value,
                format!(
                    "as it {}, {place} is {} and not {}",
                    own.verb(),
                    texts[Side::After],
                    texts[Side::Before]
                ),
            ),
        };
        let site = |side: Side, datum: Option<Datum>| {
            Some(Site { side, inst: runs[side].steps.get(datum?.maker? as usize)?.inst })
        };
        let values = Side::BOTH.map(|side| mismatch.values.map(|it| it.0[side]));
        let end = other.map_or(after.steps.len() as u32, |it| it.step);
        let parting =
            parting::find(runs, values[Side::After].or(culprit.filter(|_| other.is_none())), end);
        let insts = [Some(own.inst), other.map(|it| it.inst).or(stopped_at)];
        let [expected, found] = Side::BOTH
            .map(|side| Origin { text: texts[side].clone(), site: site(side, values[side]) });
        let counterexample = Counterexample {
            given: Side::BOTH.map(|side| self.placed(side, scenario).pairs(&self.listings[side])),
            outcomes: Side::BOTH.map(|side| self.outcome(side, &runs[side])),
            parts_at: parting
                .and_then(|it| after.steps.get(it.0 as usize))
                .map(|it| it.inst)
                .or(insts[Side::After]),
            parts_with: parting.and_then(|it| it.1).map(|(datum, bits)| datum.text(bits)),
        };
        let path = after.blocks.iter().filter(|it| it.1 <= end).map(|it| it.0).collect();
        Difference {
            kind,
            summary,
            insts,
            operands: [None; 2],
            expected,
            found,
            path,
            counterexample: Some(counterexample),
        }
    }
}
