//! The values of a wave.
//!
//! A transfer tells what each lane does. A word of a vector register is that lane's own, and all
//! lanes see the same scalar registers. Only [`Op::Ballot`] and [`Op::InLane`] look across lanes. A
//! transfer that loads and stores is atomic: its lanes take turns. All addresses are flat ones.

use mirlathe_ir::Reg;
use mirlathe_targets::Properties;

use super::*;

/// Where the 4 GiB begin that stand for the memory of the work-group.
pub const SHARED: u64 = 0x1000 << 32;
/// The same for the lane's own memory. A scalar access there is one of lane 0.
pub const PRIVATE: u64 = 0x2000 << 32;

/// What a wave is started with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// The number of the lane in its wave.
    Lane,
    /// The number of its work-item in the work-group.
    WorkItem,
    /// The mask of the lanes that have a work-item.
    Mask,
    /// The address of the kernel's arguments.
    Arguments,
    /// That of the arguments which the runtime adds.
    HiddenArguments,
    /// That of the request that started the kernel.
    Packet,
}

impl Lifter<'_> {
    /// Whether the function has generic instructions. Those tell what one work-item does, which is
    /// then a wave by itself.
    pub fn is_generic(&self) -> bool {
        *self.is_generic.get_or_init(|| {
            let opcode = |inst| self.machine.subtarget.opcode(&self.function[inst]);
            let mut opcodes = self.function.layout().all_insts().filter_map(opcode);
            opcodes.any(|it| it.is(Properties::GENERIC))
        })
    }

    /// Whether each lane of a wave has a `storage` of its own.
    pub fn is_per_lane(&self, storage: Storage) -> bool {
        let reg = match storage {
            Storage::Cell(cell) => Reg::phys(self.machine.table.register_name(cell)),
            Storage::Virtual(vreg) => vreg.into(),
        };
        self.machine
            .waves()
            .is_some_and(|it| !self.is_generic() && it.is_per_lane(self.function, reg))
    }
}

impl Place {
    /// Where the lanes leave their inputs for the PHI whose result this is.
    pub(crate) fn of_inputs(mut self) -> Place {
        for piece in &mut self.0 {
            (piece.offset, piece.shape.bits) =
                (piece.offset + lifter::WIDEST, piece.shape.bits + lifter::WIDEST);
        }
        self
    }
}

impl Transfer {
    /// Whether it gives a scalar register, or the choice of where to go on, what differs between lanes.
    pub(super) fn mixes_lanes(&self, lifter: &Lifter) -> bool {
        let mut varies = Vec::<bool>::new();
        for node in self.terms.all().map(|it| self.terms.node(it)) {
            varies.push(match node.op {
                Op::Word(word) => lifter.is_per_lane(word.storage),
                Op::Input(input) => matches!(input, Input::Lane | Input::WorkItem),
                Op::Ballot => false,
                Op::InLane => varies[node.args()[1].index()],
                _ => node.args().iter().any(|it| varies[it.index()]),
            });
        }
        let scalars =
            self.writes.iter().filter(|it| !lifter.is_per_lane(it.0.storage)).map(|it| it.1);
        let targets = self.exits.iter().filter_map(|it| match it.1 {
            Exit::JumpTo(to) | Exit::Call(to) | Exit::TailCall(to) | Exit::Return(Some(to)) => {
                Some(to)
            }
            _ => None,
        });
        scalars.chain(targets).chain(self.exits.iter().map(|it| it.0)).any(|it| varies[it.index()])
    }
}

impl<'t> Builder<'t> {
    pub(crate) fn input(&self, input: Input, bits: u32) -> Value<'t> {
        self.value(self.terms.make(Op::Input(input), bits, &[]))
    }

    pub(crate) fn barrier(&self) {
        self.act(self.truth(true), Action::Barrier);
    }

    /// Takes back what the entry has written to vector registers, unless the bit `when` is set.
    pub(crate) fn write_lanes_only_if(&self, when: Value<'t>) {
        self.pending.active.set(Some(when.term));
        for (&word, term) in self.pending.writes.borrow_mut().iter_mut() {
            if self.lifter.is_per_lane(word.storage) {
                let new = self.value(*term);
                *term = when.select(new, new.make(Op::Word(word), new.bits(), &[])).term;
            }
        }
    }

    /// The entries of the opcodes that all targets have.
    pub(crate) fn shared_entries(&self) -> Option<()> {
        self.instruction.opcode.is(Properties::TARGET_INDEPENDENT).then_some(())?;
        self.first_of(&[&|| pseudos::lift(self), &|| generic::lift(self)])
    }

    /// The address space of the generic pointer in operand `index`.
    pub(crate) fn address_space(&self, index: usize) -> Option<u32> {
        let ty = self.lifter.function[self.data.reg(index)?.reg.as_virt()?].ty?;
        ty.0.as_str().strip_prefix('p')?.parse().ok()
    }

    /// That pointer as a flat address.
    pub(crate) fn pointer(&self, index: usize) -> Value<'t> {
        match self.lifter.machine.waves().zip(self.address_space(index)) {
            Some((waves, space)) => self.get(index).zext(64) | u128::from(waves.aperture(space)),
            None => self.get(index),
        }
    }
}

impl Value<'_> {
    /// This bit of each of so many `lanes`.
    pub(crate) fn ballot(self, lanes: u32) -> Self {
        self.make(Op::Ballot, lanes, &[self.term])
    }

    pub(crate) fn in_lane(self, lane: Self) -> Self {
        self.binary(Op::InLane, lane)
    }
}
