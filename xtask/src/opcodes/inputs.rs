//! Edge and random inputs.

use fastrand::Rng;
use mirlathe_semantics::values::{Action, Op, Storage, Term, Word};

use super::errata::{Avoidance, avoidance};
use super::recipe::Register;
use super::sample::{Sample, Sampler};

pub(super) const BUFFER_WORDS: usize = 256;

/// Words of the harness's registers, and then of its buffer, with their values.
pub(super) type Patches = Vec<(usize, u64)>;

/// A float of `bits`, with `fraction` bits behind the point.
fn float(rng: &mut Rng, bits: u32, fraction: u32) -> u64 {
    let (top, all) = ((1u64 << (bits - 1 - fraction)) - 1, (1u64 << fraction) - 1);
    let near =
        top / 2 + rng.choice([0, 1, 2, 7, 15, 30, 31, 32, 62, 63, 64]).unwrap_or(0) - rng.u64(..2);
    let exponent = rng
        .choice([0, 1, top, top, top - 1, near, near, near, top / 2 + 3, top / 2 - 1])
        .unwrap_or(0)
        .min(top);
    let digits = [0, 0, 1, all, all / 2 + 1, rng.u64(..8) << (fraction - 3), rng.u64(..=all)];
    u64::from(rng.bool()) << (bits - 1) | exponent << fraction | digits[rng.usize(..digits.len())]
}

/// How the words of one input are drawn: as elements of so many bits, and whether they are floats.
#[derive(Clone, Copy)]
pub(super) enum Style {
    Random,
    Edges(u32),
    Floats(u32),
    /// No element is a NaN or a zero in any format, so that the order of operands does not matter.
    Ordinary,
}

impl Style {
    fn draw(rng: &mut Rng, has_floats: bool) -> Style {
        match rng.u32(..8) {
            0..6 if has_floats => Style::Floats(rng.choice([16, 32, 32, 64, 64]).unwrap_or(64)),
            0 | 6 => Style::Random,
            _ => Style::Edges(rng.choice([8, 16, 32, 64, 64]).unwrap_or(64)),
        }
    }

    pub(super) fn word(self, rng: &mut Rng) -> u64 {
        let (Style::Edges(bits) | Style::Floats(bits)) = self else {
            let word = rng.u64(..);
            return if let Style::Ordinary = self {
                word & !0x4000_4000_4000_4000 | 0x3000_3000_3000_3000
            } else {
                word
            };
        };
        let element = |rng: &mut Rng| match (self, rng.u32(..8)) {
            (Style::Floats(_), 0..7) => float(rng, bits, [10, 23, 52][bits as usize / 32]),
            (_, 0) => rng.u64(..),
            (_, 1 | 2) => rng.u64(..70),
            (_, 3) => rng.i64(-70..0) as u64,
            (_, 4) => 0,
            (_, 5) => (1u64 << rng.u32(..bits)).wrapping_add_signed(rng.i64(-1..2)),
            _ => (u64::from(rng.bool()) << (bits - 1)).wrapping_add_signed(rng.i64(-1..2)),
        };
        (0..64)
            .step_by(bits as usize)
            .fold(0, |all, low| all | (element(rng) & u64::MAX >> (64 - bits)) << low)
    }
}

/// Draws the inputs of one sample.
pub(super) struct Inputs<'r> {
    /// The registers that it names.
    pub(super) registers: Vec<&'r Register>,
    /// The harness's words that must have ones in their upper halves.
    boxed: Vec<usize>,
    /// Those of its addresses, and of its counts of bytes.
    addressing: Vec<&'r Register>,
    has_floats: bool,
    avoid: Avoidance,
    state_words: usize,
}

impl<'r> Inputs<'r> {
    pub(super) fn new(sampler: &Sampler<'r>, sample: &Sample) -> Inputs<'r> {
        let (terms, recipe) = (&sample.transfer.terms, sampler.recipe);
        let cells = sample.data.regs().flat_map(|(_, it)| sampler.cells(it.reg));
        let mut registers = Vec::from_iter(cells.filter_map(|cell| sampler.register_of(cell)));
        registers.extend(
            recipe.registers.iter().filter(|it| it.name == recipe.marker || it.flags.is_some()),
        );
        let mut pending = Vec::<Term>::new();
        for (_, action) in &sample.transfer.actions {
            match *action {
                Action::Load(load) => pending.extend(terms.node(load).args().first()),
                Action::Store { address, .. } => pending.push(address),
                Action::Move { to, from, bytes, .. } => pending.extend([to, from, bytes]),
                Action::Fill { to, count, .. } => pending.extend([to, count]),
                Action::Trap(_) | Action::Barrier => {}
            }
        }
        let mut addressing = Vec::new();
        while let Some(node) = pending.pop().map(|term| terms.node(term)) {
            pending.extend(node.args());
            if let Op::Word(Word { storage: cell @ Storage::Cell(_), .. }) = node.op {
                addressing.extend(sampler.register_of(cell));
            }
        }
        for list in [&mut registers, &mut addressing] {
            list.sort_by_key(|it| it.word);
            list.dedup_by_key(|it| it.word);
        }
        let singles = sample
            .data
            .regs()
            .filter_map(|(_, it)| sampler.geometry.named(it.reg.as_phys()?.as_str()));
        let singles = singles.filter(|place| recipe.boxes_floats && place.bits() == 32);
        let boxed = singles
            .filter_map(|place| Some(sampler.register_of(place.0[0].storage)?.word))
            .collect();
        let has_floats = terms.all().any(|it| matches!(terms.node(it).op, Op::Float(_)));
        Inputs {
            registers,
            boxed,
            addressing,
            has_floats,
            avoid: avoidance(sample.data.opcode.as_str()),
            state_words: recipe.words,
        }
    }

    /// One input, whose accesses are likely to fall into the buffer at `address`.
    pub(super) fn draw(&self, rng: &mut Rng, address: u64, is_ordinary: bool) -> Patches {
        let style = if is_ordinary { Style::Ordinary } else { Style::draw(rng, self.has_floats) };
        let (mut patches, middle) = (Patches::new(), BUFFER_WORDS / 2);
        // Equal and nearly equal inputs are what comparisons turn on.
        let shared: [u64; 4] = std::array::from_fn(|_| style.word(rng));
        let shares = rng.u32(..4) == 0;
        let word = |rng: &mut Rng, nth: usize| match rng.u32(..8) {
            0 if shares => shared[nth % 4].wrapping_add_signed(rng.i64(-9..10)),
            _ if shares => shared[nth % 4],
            _ => style.word(rng),
        };
        let (base, mut next_block) = (rng.usize(..self.addressing.len().max(1)), 0);
        for register in &self.registers {
            let rank = self.addressing.iter().position(|it| it.word == register.word);
            let is_pointer =
                rank == Some(base) || rank.is_some() && self.addressing.len() > 2 && rng.bool();
            for nth in 0..register.bits.div_ceil(64) as usize {
                let value = match register.flags {
                    Some((mask, shift)) => (rng.u64(..) & mask) << shift,
                    None if is_pointer => {
                        next_block += 64 * u64::from(self.addressing.len() > 2);
                        address + 8 * middle as u64 + next_block - next_block.min(64)
                            + if rng.bool() { 0 } else { rng.u64(..32) }
                    }
                    None if rank.is_some() && register.bits > 64 => {
                        rng.u64(..) & rng.choice([0x7, 0x7_0000_0007]).unwrap_or(0)
                    }
                    None if rank.is_some() => {
                        rng.i64(-3..8) as u64
                            & if rng.u32(..4) == 0 { 0xffff_ffff } else { u64::MAX }
                    }
                    None if self.boxed.contains(&register.word) => {
                        word(rng, nth) | 0xffff_ffff << 32
                    }
                    None => {
                        word(rng, nth) & u64::MAX >> (64 - 64.min(register.bits - 64 * nth as u32))
                    }
                };
                let is_narrow = register.flags.is_none() && register.bits < 64;
                let value = if is_narrow { value % (1 << register.bits) } else { value };
                patches.push((
                    register.word + nth,
                    if register.flags.is_some() { value } else { (self.avoid)(nth, value) },
                ));
            }
        }
        if !self.addressing.is_empty() {
            patches.extend((0..12).map(|nth| (self.state_words + middle + nth, word(rng, nth))));
        }
        patches
    }
}
