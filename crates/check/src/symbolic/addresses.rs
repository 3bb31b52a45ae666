//! The symbols of a proof: addresses, and values that come from outside. Both sides, and all rounds,
//! have the same symbol for the same thing.

use mirlathe_ir::{Block, Image, IrName, JumpTable, OperandKind};
use mirlathe_semantics::values::{Label, Op, Word, signed};
use mirlathe_solver::Term;
use rustc_hash::FxHashMap;

use super::memory::Span;
use super::state::Location;
use super::value::Value;
use super::walk::{Walk, Walked};
use crate::frames::{Anchor, Extent};
use crate::verdict::Side;

/// No constant is larger, and no offset that is taken apart from its base.
const MOST_BYTES: i128 = 1 << 29;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name {
    Entry(Word),
    EntryMemory,
    ReturnAddress,
    /// The lane of a wave that is followed.
    Lane,
    Anchor(Anchor),
    /// What both sides name alike.
    Label(Label),
    /// A block or a jump table of one side.
    Own(Side, Label),
    /// One of the results of an event, with its width; or else the memory that it leaves.
    Result(usize, Option<(usize, u32)>),
    /// A value at the head of a loop of the first side, or else its memory.
    Carried(Block, Option<Location>),
    /// A value of the first side at the start of a region.
    Merged(Block, Location),
    /// Whether that has its flaw with this number.
    MergedFlaw(Block, Location, usize),
    /// Which header that loop is at.
    Header(Block),
}

/// Memory that nothing writes.
#[derive(Clone)]
pub(super) enum Constant {
    /// The entry of the global offset table for this global.
    Got(IrName),
    Pool(Option<Image>),
    Table(JumpTable),
}

#[derive(Default)]
pub(super) struct Addresses {
    symbols: FxHashMap<Name, Term>,
    pub(super) constants: FxHashMap<Term, Constant>,
    /// How many bytes can be read at each address.
    pub(super) sizes: FxHashMap<Term, u64>,
    /// The entries of jump tables, each with its table and its index.
    pub(super) entries: FxHashMap<Term, (Term, JumpTable, Term)>,
}

impl Addresses {
    pub(super) fn is(&self, label: Label, term: Term) -> bool {
        self.symbols.get(&Name::Label(label)) == Some(&term)
    }

    pub(super) fn entry_word(&self, term: Term) -> Option<Word> {
        self.symbols.iter().find_map(|(&name, &own)| {
            if let Name::Entry(word) = name
                && own == term
            {
                Some(word)
            } else {
                None
            }
        })
    }
}

impl Walk<'_> {
    pub(super) fn symbol(&mut self, name: Name, bits: u32) -> Term {
        *self.addresses.symbols.entry(name).or_insert_with(|| self.values.solver.graph.symbol(bits))
    }

    pub(super) fn pointer_bits(&self) -> u32 {
        self.listing().convention().pointer_bits
    }

    /// With whether it is new.
    fn address(&mut self, name: Name, alignment: impl FnOnce() -> u64) -> (Term, bool) {
        let (bits, count) = (self.pointer_bits(), self.addresses.symbols.len());
        let term = *self
            .addresses
            .symbols
            .entry(name)
            .or_insert_with(|| self.values.solver.graph.aligned_symbol(bits, alignment()));
        (term, self.addresses.symbols.len() > count)
    }

    pub(super) fn anchor(&mut self, anchor: Anchor) -> Term {
        let frames = self.pair.frames;
        if let (Anchor::Aligned, Some(realignment)) = (anchor, frames.realignment) {
            let top = self.anchor(Anchor::Top);
            return realignment.of(self.values.graph(), top);
        }
        let term = self
            .address(Name::Anchor(anchor), || frames.alignments.get(&anchor).copied().unwrap_or(1))
            .0;
        self.memories.objects.insert(term);
        term
    }

    pub(super) fn extent(&mut self, Extent { anchor, offset, bytes }: Extent) -> Span {
        Span { base: self.anchor(anchor), offset, bytes }
    }

    pub(super) fn start_of(&mut self, span: Span) -> Term {
        self.values.graph().offset(span.base, span.offset as u128)
    }

    /// The `bytes` at `address`.
    pub(super) fn span(&mut self, address: Term, bytes: u32) -> Span {
        let (base, offset) = self.values.graph().split_offset(address);
        match signed(offset, self.values.graph().bits(address)) {
            offset if offset.abs() < MOST_BYTES => {
                Span { base, offset: offset as i32, bytes: bytes as i32 }
            }
            _ => Span { base: address, offset: 0, bytes: bytes as i32 },
        }
    }

    fn global(&mut self, name: IrName) -> Term {
        // A label has the first side's name for it.
        let common =
            self.pair.identities.operand(self.side, &OperandKind::McSymbol(name, 0).into());
        let name = if let Some(OperandKind::McSymbol(name, _)) = common.map(|it| it.kind) {
            name
        } else {
            name
        };
        let ir = self.pair.listings[Side::Before].ir;
        let variable = || ir?.global_variable(&name.decoded());
        let (term, is_new) = self.address(Name::Label(Label::Global(name)), || {
            variable().and_then(|it| it.alignment).unwrap_or(1)
        });
        if let Some(variable) = is_new.then(variable).flatten() {
            self.memories.objects.insert(term);
            self.addresses.sizes.extend(
                variable
                    .size
                    .filter(|_| variable.linkage.kind != "extern_weak")
                    .map(|it| (term, it)),
            );
        }
        term
    }

    pub(super) fn label(&mut self, label: Label) -> Walked<Value> {
        let (function, side) = (self.listing().function(), self.side);
        let (name, alignment, constant) = match label {
            Label::Global(name) => return Ok(self.global(name).into()),
            Label::After(_) => return Ok(self.values.undefined(self.pointer_bits())),
            Label::Stack(object) => {
                let Some(place) = self.pair.frames.places[side][object] else {
                    return self.doubt("it is not known where this stack object lies");
                };
                let span = self.extent(place);
                return Ok(self.start_of(span).into());
            }
            Label::GotEntry(name) => {
                (Name::Label(Label::GotEntry(name.canonical())), 8, Some(Constant::Got(name)))
            }
            Label::Constant(own) => {
                let Some(common) = self.pair.identities.constants.common(side, own) else {
                    return self.doubt("this constant is not declared");
                };
                let (data, name) = (&function[own], Name::Label(Label::Constant(common)));
                let image = (!data.is_target_specific
                    && !self.addresses.symbols.contains_key(&name))
                .then(|| Image::parse(&data.value, self.listing().ir, 4096));
                (name, data.alignment.unwrap_or(1), Some(Constant::Pool(image.flatten())))
            }
            Label::JumpTable(table) => (
                Name::Own(side, label),
                self.listing().lifter.jump_table_entry().map_or(1, |it| it.0.into()),
                Some(Constant::Table(table)),
            ),
            Label::Block(block) if let Some(name) = self.listing().ir_label(block) => {
                return self.label(Label::IrBlock(IrName::new(function.name()), name));
            }
            Label::Block(_) => (Name::Own(side, label), 1, None),
            Label::IrBlock(owner, block) => (
                Name::Label(Label::IrBlock(IrName::new(&owner.decoded()), block.canonical())),
                1,
                None,
            ),
            Label::ThreadPointer => (Name::Label(label), 1, None),
        };
        let (term, is_new) = self.address(name, || alignment);
        self.addresses.constants.extend(constant.filter(|_| is_new).map(|it| (term, it)));
        Ok(term.into())
    }

    /// What lies in `span`, if that is in memory that nothing writes and that is sure to be there.
    pub(super) fn constant(&mut self, path: Term, span: Span) -> Walked<Option<Value>> {
        let mut bases = self.values.graph().plain_addends(span.base);
        let Some((start, constant)) =
            bases.find_map(|it| Some((it, self.addresses.constants.get(&it)?)))
        else {
            return Ok(None);
        };
        let (bits, range) =
            (8 * span.bytes as u32, span.offset as usize..span.range().end as usize);
        Ok(match *constant {
            Constant::Got(name)
                if (span.base, span.offset, bits) == (start, 0, self.pointer_bits()) =>
            {
                Some(self.global(name).into())
            }
            Constant::Pool(Some(ref image))
                if span.base == start
                    && image.relocations.is_empty()
                    && span.offset >= 0
                    && range.end as u64 <= image.size =>
            {
                let number = range.rev().fold(0, |all, at| {
                    all << 8 | u128::from(image.bytes.get(at).copied().unwrap_or(0))
                });
                Some(self.values.graph().constant(bits, number).into())
            }
            Constant::Table(table) => Some(self.table_entry(path, span, start, table)?.into()),
            _ => None,
        })
    }

    fn table_entry(
        &mut self,
        path: Term,
        span: Span,
        start: Term,
        table: JumpTable,
    ) -> Walked<Term> {
        let (function, bits, address) =
            (self.listing().function(), self.pointer_bits(), self.start_of(span));
        let size = self.listing().lifter.jump_table_entry().map_or(0, |it| it.0);
        let graph = self.values.graph();
        let offset = graph.make(Op::Sub, bits, &[address, start]);
        if size != span.bytes as u32 || graph.low_zeros(offset) < size.ilog2() {
            return self.doubt("this does not read one entry of its jump table");
        }
        let index = graph.extract(offset, size.ilog2(), bits - size.ilog2());
        let count = graph.constant(bits - size.ilog2(), function[table].blocks.len() as u128);
        let is_inside = graph.make(Op::Ult, 1, &[index, count]);
        let (is_outside, entry) = (graph.not(is_inside), graph.apply(0, 8 * size, &[start, index]));
        self.addresses.entries.insert(entry, (start, table, index));
        self.exclude(path, is_outside, "the index may lie outside the jump table");
        Ok(entry)
    }
}
