//! Whether the second side's unwind table is true at each call.
//!
//! The assembler reads the directives in the order of the layout. Until a late pass has made up for that,
//! LLVM means them along the edges, so either reading may be the true one.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{Block, Cfi, CfiArg, FrameState, Inst, InstData, OperandKind};
use mirlathe_semantics::values::{Field, Listing, Role, Statement, Word};
use rustc_hash::FxHashMap;

use super::addresses::Name;
use super::memory::Span;
use super::state::State;
use super::walk::{Walk, Walked};
use crate::frames::Anchor;
use crate::verdict::{Doubt, Side};

const RULES: [&str; 9] = [
    "def_cfa",
    "def_cfa_offset",
    "def_cfa_register",
    "adjust_cfa_offset",
    "offset",
    "restore",
    "same_value",
    "remember_state",
    "restore_state",
];

/// A row of the table.
#[derive(Clone, Default)]
struct Row {
    /// What the top of the frame is counted from, if that is known.
    register: Option<Field>,
    offset: i64,
    saved: FxHashMap<Word, i64>,
}

#[derive(Default)]
pub(super) struct Unwinding {
    /// The rows at the calls: by the layout, and along the edges.
    readings: Vec<FxHashMap<Inst, Rc<Row>>>,
    /// Why each reading is not true.
    faults: Vec<Option<Doubt>>,
}

fn directive(data: &InstData) -> Option<&Cfi> {
    data.operands
        .first()
        .and_then(|it| if let OperandKind::Cfi(cfi) = &it.kind { Some(&**cfi) } else { None })
}

pub(super) fn is_rule(data: &InstData) -> bool {
    directive(data).is_some_and(|it| RULES.contains(&it.directive.as_str()))
}

/// Goes through `block`, and notes the row at each call.
fn read(
    listing: &Listing,
    block: Block,
    row: &mut Rc<Row>,
    stack: &mut Vec<Rc<Row>>,
    rows: &mut FxHashMap<Inst, Rc<Row>>,
) {
    for statement in &listing.blocks[block].statements {
        if let Role::Boundary(_) = statement.role {
            rows.insert(statement.inst, row.clone());
        }
        let Some(cfi) = directive(&listing.function()[statement.inst]) else { continue };
        let register = cfi
            .args
            .iter()
            .find_map(
                |it| if let CfiArg::Reg(name) = it { listing.named(name.as_str()) } else { None },
            )
            .map(Field::whole);
        let number = cfi
            .args
            .iter()
            .find_map(|it| if let CfiArg::Int(number) = it { Some(*number) } else { None })
            .unwrap_or(0);
        match cfi.directive.as_str() {
            "remember_state" => stack.push(row.clone()),
            "restore_state" => *row = stack.pop().unwrap_or_default(),
            name => {
                let row = Rc::make_mut(row);
                match (name, register) {
                    ("def_cfa", _) => (row.register, row.offset) = (register, number),
                    ("def_cfa_offset", _) => row.offset = number,
                    ("def_cfa_register", _) => row.register = register,
                    ("adjust_cfa_offset", _) => row.offset = row.offset.wrapping_add(number),
                    ("offset", Some(register)) => _ = row.saved.insert(register.word, number),
                    ("restore" | "same_value", Some(register)) => {
                        _ = row.saved.remove(&register.word)
                    }
                    _ => {}
                }
            }
        }
    }
}

impl Unwinding {
    pub(super) fn new(listing: &Listing) -> Unwinding {
        let (function, convention) = (listing.function(), listing.convention());
        let directives = || listing.statements().filter_map(|it| directive(&function[it.inst]));
        let may_unwind = listing
            .ir
            .and_then(|ir| ir.function(function.name()))
            .is_some_and(|it| !it.has_attribute("nounwind"));
        if listing.lifter.frame != FrameState::LaidOut
            || !may_unwind && directives().next().is_none()
        {
            return Unwinding::default();
        }
        let first = Rc::new(Row {
            register: listing.named(convention.stack_pointer),
            offset: convention.pushed_bytes() as i64,
            ..Row::default()
        });
        let (mut row, mut stack, mut by_layout, mut by_edges) =
            (first.clone(), Vec::new(), FxHashMap::default(), FxHashMap::default());
        function
            .layout()
            .blocks()
            .for_each(|block| read(listing, block, &mut row, &mut stack, &mut by_layout));
        let (mut seen, mut pending) = (
            SecondaryMap::<Block, bool>::new(),
            Vec::from_iter(function.layout().entry().map(|it| (it, first))),
        );
        while let Some((block, mut row)) = pending.pop() {
            if !std::mem::replace(&mut seen[block], true) {
                read(listing, block, &mut row, &mut stack, &mut by_edges);
                pending
                    .extend(listing.blocks[block].successors.iter().map(|it| (it.0, row.clone())));
            }
        }
        let is_final = directives().any(|it| it.directive == "remember_state");
        let readings = Vec::from_iter(
            [Some(by_layout), (!is_final).then_some(by_edges)].into_iter().flatten(),
        );
        Unwinding { faults: vec![None; readings.len()], readings }
    }

    pub(super) fn restart(&mut self) {
        self.faults.fill(None);
    }

    pub(super) fn finish(&self) -> Walked {
        self.faults
            .iter()
            .cloned()
            .map(|it| it.map_or(Ok(()), Err))
            .reduce(|first, next| first.or(next))
            .unwrap_or(Ok(()))
    }
}

impl Walk<'_> {
    /// Whether `row` leads to the caller's stack pointer, registers and address. A register that the
    /// first side, with its own table, has not saved either is no fault of the second.
    fn is_true(&mut self, state: &State, row: &Row) -> bool {
        let (top, bits) = (self.anchor(Anchor::Top), self.pointer_bits());
        let Some(base) = row.register.map(|it| state.field(&mut self.values, it).term) else {
            return false;
        };
        let mut due = Vec::from_iter(
            self.listing().callee_saved().into_iter().flatten().map(|it| (it, self.at_entry(it))),
        );
        let address = self.symbol(Name::ReturnAddress, bits).into();
        due.extend(self.link().ok().and_then(|it| it.fields().next()).map(|it| (it, address)));
        self.values.graph().offset(base, row.offset as u128) == top
            && due.into_iter().all(|(field, due)| {
                let place = row.saved.get(&field.word).map(|&it| Span {
                    base: top,
                    offset: it.clamp(-1 << 28, 1 << 28) as i32,
                    bytes: field.bits as i32 / 8,
                });
                due == match place {
                    Some(span) => state.in_cells(&mut self.values, span),
                    None => state.field(&mut self.values, field),
                }
            })
    }

    pub(super) fn check_unwinding(&mut self, state: &State, call: &Statement) {
        for nth in (0..self.unwinding.readings.len())
            .filter(|_| self.side == Side::After)
            .collect::<Vec<_>>()
        {
            let row = self.unwinding.readings[nth].get(&call.inst).cloned().unwrap_or_default();
            if self.unwinding.faults[nth].is_none() && !self.is_true(state, &row) {
                self.unwinding.faults[nth] =
                    self.doubt::<()>("the unwind table is not true at this call").err();
            }
        }
    }
}
