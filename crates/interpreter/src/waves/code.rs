//! Transfers, made ready to run on a wave.

use std::hash::Hash;

use mirlathe_ir::IrName;
use mirlathe_semantics::values::{
    Action, Bits, Exit, Input, Label, Op, SHARED, Storage, Term, Transfer, Word, mask,
};
use rustc_hash::FxHashMap;

use super::WorkGroup;
use crate::link::Linker;
use crate::stop::{Cause, Result};

/// Where a word of a register is, or the value of a term.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Register {
    pub(super) is_virtual: bool,
    pub(super) first: usize,
    /// One, or the number of lanes.
    pub(super) width: usize,
}

impl Register {
    #[inline(always)]
    pub(super) fn slot(self, lane: usize) -> usize {
        self.first + if self.width > 1 { lane } else { 0 }
    }
}

/// Gives each key its slots when code first names it.
pub(super) struct Layout<K> {
    pub(super) registers: FxHashMap<K, Register>,
    pub(super) size: usize,
}

impl<K> Default for Layout<K> {
    fn default() -> Self {
        Layout { registers: FxHashMap::default(), size: 0 }
    }
}

impl<K: Hash + Eq> Layout<K> {
    pub(super) fn add(
        &mut self,
        key: K,
        is_virtual: bool,
        width: impl FnOnce() -> usize,
    ) -> Register {
        *self.registers.entry(key).or_insert_with(|| {
            let register = Register { is_virtual, first: self.size, width: width() };
            self.size += register.width;
            register
        })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Constant(Bits),
    Register(Register),
    /// An address so far into the objects of the frame, or else into its arguments.
    Frame {
        offset: u64,
        is_fixed: bool,
    },
    Op(Op),
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) source: Source,
    pub(super) to: Register,
    pub(super) bits: u32,
    pub(super) args: [Register; 3],
    pub(super) widths: [u32; 3],
}

/// A transfer whose terms have their places among the values.
#[derive(Default)]
pub(super) struct Code {
    pub(super) nodes: Vec<Node>,
    /// The place and the width of each term.
    terms: Vec<(Register, u32)>,
    pub(super) size: usize,
    pub(super) actions: Vec<(Term, Action)>,
    pub(super) writes: Vec<(Register, Term)>,
    pub(super) exits: Vec<(Term, Exit)>,
    /// Whether the lanes take turns.
    pub(super) is_atomic: bool,
}

impl Code {
    pub(super) fn term(&self, term: Term) -> (Register, u32) {
        self.terms[term.index()]
    }
}

impl WorkGroup<'_> {
    pub(super) fn register(&mut self, function: usize, word: Word) -> Result<Register> {
        let (lifter, lanes) = (self.routine(function)?.lifter.clone(), self.lanes);
        let width = || if lifter.is_per_lane(word.storage) { lanes } else { 1 };
        Ok(match word.storage {
            Storage::Cell(_) => self.cells.add(word, false, width),
            Storage::Virtual(_) => {
                self.routine(function)?.registers.add((word, false), true, width)
            }
        })
    }

    /// Where the variable `name` is, if it is one of the work-group's memory. One that llc has not
    /// placed yet goes behind the others.
    fn shared_address(&mut self, name: IrName) -> Option<Result<u64>> {
        let (ir, text) = (self.program.module.ir.as_ref()?, name.decoded());
        let variable = ir.global_variable(&text).filter(|it| it.address_space == 3)?;
        let number = |text: &str, before: &str| {
            text.split_once(before)?
                .1
                .split(|it: char| !it.is_ascii_digit())
                .next()?
                .parse::<u32>()
                .ok()
        };
        let node = number(&ir.text()[ir.global(&text)?.lines.clone()], "!absolute_symbol !")
            .and_then(|it| ir.metadata(it));
        let offset = node.and_then(|it| number(&ir.text()[it.lines.clone()], "!{i32 "));
        if let Some(offset) = offset.map(u64::from).or(self.placed.get(&name).copied()) {
            return Some(Ok(SHARED + offset));
        }
        let Some(size @ 1..=0x10000) = variable.size else {
            return Some(Err(Cause::Unknown
                .because(format!("the size of @{text} in the work-group's memory is not known"))));
        };
        let offset = self
            .kernel
            .shared_bytes
            .next_multiple_of(variable.alignment.unwrap_or(1).clamp(16, 4096));
        self.kernel.shared_bytes = offset + size;
        self.placed.insert(name, offset);
        Some(Ok(SHARED + offset))
    }

    pub(super) fn address(&mut self, function: usize, label: Label) -> Result<u64> {
        match label {
            Label::Global(name) if let Some(address) = self.shared_address(name) => address,
            _ => Linker {
                program: self.program,
                symbols: &mut self.symbols,
                memory: &mut self.memory,
            }
            .address(function, label),
        }
    }

    fn source(&mut self, function: usize, op: Op, bits: u32) -> Result<Source> {
        let number = |number: u64| Source::Constant(Bits::defined(number.into()));
        Ok(match op {
            Op::Const(value) => Source::Constant(Bits::defined(value)),
            Op::Undefined(_) | Op::Poison => {
                Source::Constant(Bits { value: 0, undefined: mask(bits) })
            }
            Op::Word(word) => Source::Register(self.register(function, word)?),
            Op::Address(Label::Stack(object)) => self.routine(function)?.stack_object(object)?,
            Op::Address(label) => number(self.address(function, label)?),
            Op::Input(Input::Arguments) => number(self.launch.addresses[0]),
            Op::Input(Input::HiddenArguments) => number(self.launch.addresses[1]),
            Op::Input(Input::Packet) => number(self.launch.addresses[2]),
            Op::Ballot | Op::InLane if self.lanes == 1 => {
                return Err(Cause::Unknown
                    .because("the instruction needs a wave, which generic MIR does not have"));
            }
            op => Source::Op(op),
        })
    }

    pub(super) fn compile(&mut self, function: usize, transfer: &Transfer) -> Result<Code> {
        let terms = &transfer.terms;
        let mut is_needed = vec![false; terms.all().len()];
        transfer.roots().iter().for_each(|root| is_needed[root.index()] = true);
        for term in terms.all().rev() {
            if is_needed[term.index()] {
                terms.node(term).args().iter().for_each(|arg| is_needed[arg.index()] = true);
            }
        }
        let mut code = Code { terms: vec![Default::default(); is_needed.len()], ..Code::default() };
        for term in terms.all().filter(|term| is_needed[term.index()]) {
            let node = terms.node(term);
            let arg = |nth: usize| {
                node.args().get(nth).map_or((Register::default(), 1), |&it| code.term(it))
            };
            let (args, widths) = ([0, 1, 2].map(|nth| arg(nth).0), [0, 1, 2].map(|nth| arg(nth).1));
            let source = self.source(function, node.op, node.bits)?;
            let width = match source {
                Source::Register(register) => register.width,
                Source::Op(Op::Input(Input::Lane | Input::WorkItem)) => self.lanes,
                Source::Op(Op::Ballot) => 1,
                Source::Op(Op::InLane) => args[1].width,
                _ => args.iter().fold(1, |most, it| it.width.max(most)),
            };
            let to = Register { is_virtual: false, first: code.size, width };
            code.size += width;
            code.terms[term.index()] = (to, node.bits);
            code.nodes.push(Node { source, to, bits: node.bits, args, widths });
        }
        for &(word, term) in &transfer.writes {
            let register = self.register(function, word)?;
            if register.width < code.term(term).0.width {
                return Err(
                    Cause::Unknown.because("a scalar register cannot take a value from each lane")
                );
            }
            code.writes.push((register, term));
        }
        let has = |is: fn(&Action) -> bool| transfer.actions.iter().any(|it| is(&it.1));
        code.is_atomic =
            has(|it| matches!(it, Action::Load(_))) && has(|it| matches!(it, Action::Store { .. }));
        Ok(Code { actions: transfer.actions.clone(), exits: transfer.exits.clone(), ..code })
    }
}
