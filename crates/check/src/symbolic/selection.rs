//! What instruction selection makes of calls: those of the C library that only move memory, and tail calls.

use mirlathe_ir::IrName;
use mirlathe_semantics::values::{Field, Label, Op, Statement};

use super::accesses::Access;
use super::events::{Input, Key, Meeting};
use super::plan::boundary;
use super::state::State;
use super::value::Value;
use super::walk::{Walk, Walked};
use crate::verdict::Side;

impl Walk<'_> {
    /// Does the work of `memcpy`, `memmove` or `memset` if that is `target`, and gives its result.
    pub(super) fn library(
        &mut self,
        state: &mut State,
        statement: &Statement,
        target: Value,
    ) -> Walked<Option<Value>> {
        let listing = self.listing();
        let mut names = ["memcpy", "memmove", "memset"]
            .into_iter()
            .filter(|_| self.pair.listings[Side::Before].lifter.is_generic());
        let Some(name) =
            names.find(|it| self.addresses.is(Label::Global(IrName::new(it)), target.term))
        else {
            return Ok(None);
        };
        let fields = Vec::from_iter(
            listing
                .convention()
                .integer_arguments
                .iter()
                .take(3)
                .filter_map(|it| listing.named(it)),
        );
        let is_passed = |field: &Field| {
            boundary(statement).is_some_and(|it| it.passed.iter().any(|own| own.word == field.word))
        };
        let [to, from, count] = Vec::from_iter(
            fields.iter().filter(|it| is_passed(it)).map(|&it| state.field(&mut self.values, it)),
        )[..] else {
            return Ok(None);
        };
        let access =
            Access { inst: statement.inst, order: None, stack_pointer: self.stack_pointer(state) };
        let mut operands = [to, from, count].map(|it| self.values.make(Op::ZExt, 64, &[it]));
        match name {
            "memset" => {
                operands[1] = self.values.extract(from, 0, 8);
                self.fill(state, access, operands)?
            }
            "memcpy" => {
                self.exclude_overlap(state.path, statement.inst, operands)?;
                self.copy(state, access, operands, None)?
            }
            _ => self.copy(state, access, operands, None)?,
        }
        Ok(Some(to))
    }

    /// Follows a tail call as a call and a return, if that is what the first side has. It gives the registers
    /// that come back.
    pub(super) fn as_plain_call(
        &mut self,
        state: &mut State,
        statement: &Statement,
        target: Value,
    ) -> Walked<Option<Vec<(Input, Value)>>> {
        let (listing, convention, events) =
            (self.listing(), self.listing().convention(), &self.reference.events);
        let is_plain = !self.is_first()
            && events
                .next(&mut self.values.solver.graph, state.path)
                .is_some_and(|it| events[it].key == Key::Call);
        let first = convention.integer_results.first().and_then(|it| listing.named(it));
        let (result, boundary) = (
            self.library(state, statement, target)?,
            boundary(statement).filter(|_| is_plain && self.pair.selects()),
        );
        if (result.is_some() || boundary.is_some()) && !self.stack.is_empty() {
            return self.doubt("a variable may be gone when the callee of this tail call uses it");
        } else if let Some(result) = result {
            return Ok(Some(Vec::from_iter(first.map(|it| (Input::Register(it), result)))));
        }
        let Some(boundary) = boundary else { return Ok(None) };
        let names =
            convention.integer_results.iter().chain(convention.float_arguments.iter().take(4));
        let places = Vec::from_iter(names.filter_map(|it| listing.lifter.geometry.named(it)));
        let results = Vec::from_iter(
            places.iter().flat_map(|it| it.fields()).map(|it| (Input::Register(it), it.bits)),
        );
        let pointer = self.arguments(state).is_none().then(|| self.stack_pointer(state).into());
        let meeting = Meeting::new(Key::Call)
            .with_operands([target].into_iter().chain(pointer))
            .with_inputs(self.passed(state, boundary));
        let met = self
            .meet(state, meeting.with_results(results.iter().copied()).writing_memory_if(true))?;
        Ok(Some(results.into_iter().map(|it| it.0).zip(met.results).collect()))
    }
}
