//! The registers of a wave.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result, bail};
use mirlathe_ir::{Function, Inst, Operand, Reg, RegOperand, Symbol, VReg};
use mirlathe_targets::Table;

/// One 32-bit register in all lanes. A scalar is the same in each.
pub(super) type Word = [u32; 64];

/// What a register holds that was never written, or is undefined.
pub(super) const JUNK: Word = [0xdead_beef; 64];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cell {
    Virtual(VReg, u32),
    Physical(Symbol),
    /// The input of a PHI, on its way to the result.
    Input(Inst, u32),
}

/// The words that an operand names.
pub(super) struct Location {
    cells: Vec<Cell>,
    /// The shift, if it is only half of a word.
    half: Option<u32>,
    pub(super) per_lane: bool,
}

impl Location {
    /// A place of the same shape for the input of `phi`.
    pub(super) fn for_input(&self, phi: Inst) -> Location {
        let cells = (0..self.cells.len() as u32).map(|word| Cell::Input(phi, word)).collect();
        Location { cells, half: None, per_lane: self.per_lane }
    }
}

pub(super) struct Registers<'a> {
    function: &'a Function,
    table: Table,
    pub(super) lanes: usize,
    cells: HashMap<Cell, Word>,
    exec: [Cell; 2],
}

fn is_per_lane(name: &str) -> bool {
    name.starts_with("vgpr") || name.starts_with("agpr")
}

pub(super) fn physical(name: &str) -> Location {
    let parts: Vec<String> = match name {
        "exec" | "vcc" => vec![format!("{name}_lo"), format!("{name}_hi")],
        _ if name.contains("gpr") && !name.contains("null") => {
            name.split('_').map(str::to_owned).collect()
        }
        _ => vec![name.to_owned()],
    };
    let cells = parts.iter().map(|part| Cell::Physical(Symbol::new(part))).collect();
    Location { cells, half: None, per_lane: is_per_lane(name) }
}

/// `new`, or `old` with the low half of `new` at the shift `half`.
pub(super) fn with_part(old: &Word, new: &Word, half: Option<u32>) -> Word {
    let Some(shift) = half else { return *new };
    std::array::from_fn(|lane| old[lane] & !(0xffff << shift) | (new[lane] & 0xffff) << shift)
}

/// A scalar of 64 bits.
pub(super) fn scalar(value: u64) -> Vec<Word> {
    vec![[value as u32; 64], [(value >> 32) as u32; 64]]
}

/// The first two of `words` in one lane.
pub(super) fn in_lane(words: &[Word], lane: usize) -> u64 {
    words.iter().take(2).rfold(0, |high, word| high << 32 | u64::from(word[lane]))
}

impl<'a> Registers<'a> {
    pub(super) fn new(function: &'a Function, table: Table, lanes: usize) -> Registers<'a> {
        let exec = ["exec_lo", "exec_hi"].map(|name| Cell::Physical(Symbol::new(name)));
        Registers { function, table, lanes, cells: HashMap::new(), exec }
    }

    /// The words of a sub-register index, and the shift if it is half of one.
    pub(super) fn part(&self, index: Symbol) -> Result<(Range<u32>, Option<u32>)> {
        let table = self.table;
        let known = table.sub_index(index.as_str());
        let bits = known.and_then(|it| table.sub_index_offset(it).zip(table.sub_index_bits(it)));
        let (offset, bits) =
            bits.with_context(|| format!("the sub-register {index} is unknown"))?;
        Ok((offset / 32..(offset + bits).div_ceil(32), (bits == 16).then_some(offset % 32)))
    }

    pub(super) fn locate(&self, operand: &RegOperand) -> Result<Location> {
        let vreg = match operand.reg {
            Reg::Virt(vreg) => vreg,
            Reg::Phys(name) => return Ok(physical(name.as_str())),
            Reg::None => bail!("an operand is `$noreg`"),
        };
        let table = self.table;
        let class = self.function[vreg].class.and_then(|class| table.class(class.as_str()));
        let class = class.context("a register has no class")?;
        let member = table.members(class).next().context("a class is empty")?;
        let whole = (0..table.class_bits(class).div_ceil(32), None);
        let (words, half) = operand.subreg.map_or(Ok(whole), |index| self.part(index))?;
        let cells = words.map(|word| Cell::Virtual(vreg, word)).collect();
        Ok(Location { cells, half, per_lane: is_per_lane(table.register_name(member)) })
    }

    pub(super) fn get(&self, location: &Location) -> Vec<Word> {
        let words = location.cells.iter().map(|cell| *self.cells.get(cell).unwrap_or(&JUNK));
        words.map(|word| location.half.map_or(word, |shift| word.map(|it| it >> shift))).collect()
    }

    /// Writes the active lanes of a vector, or all of a scalar. Missing words are undefined.
    pub(super) fn set(&mut self, location: &Location, words: &[Word]) {
        let mask = if location.per_lane { self.exec() } else { u64::MAX };
        for (index, &cell) in location.cells.iter().enumerate() {
            let (new, old) =
                (words.get(index).unwrap_or(&JUNK), self.cells.entry(cell).or_insert(JUNK));
            let new = with_part(old, new, location.half);
            (0..64).filter(|lane| mask >> lane & 1 == 1).for_each(|lane| old[lane] = new[lane]);
        }
    }

    pub(super) fn read(&self, operand: &Operand) -> Result<Vec<Word>> {
        match (operand.as_reg(), operand.as_imm()) {
            (Some(register), _) if register.is_undef() => Ok(vec![JUNK; 2]),
            (Some(register), _) => Ok(self.get(&self.locate(register)?)),
            (_, Some(value)) => Ok(scalar(value as u64)),
            _ => bail!("`{}` is no register or number", self.function.show_operand(operand)),
        }
    }

    pub(super) fn write(&mut self, operand: &Operand, words: &[Word]) -> Result<()> {
        let location = self.locate(operand.as_reg().context("a result is no register")?)?;
        self.set(&location, words);
        Ok(())
    }

    /// The bits of a mask that stand for lanes.
    pub(super) fn all_lanes(&self) -> u64 {
        u64::MAX >> (64 - self.lanes)
    }

    pub(super) fn exec(&self) -> u64 {
        let [low, high] = self.exec.map(|cell| self.cells.get(&cell).map_or(0, |word| word[0]));
        (u64::from(high) << 32 | u64::from(low)) & self.all_lanes()
    }

    pub(super) fn set_exec(&mut self, mask: u64) {
        self.cells.extend(self.exec.into_iter().zip(scalar(mask)));
    }

    pub(super) fn named(&self, name: &str) -> u64 {
        in_lane(&self.get(&physical(name)), 0)
    }

    pub(super) fn set_named(&mut self, name: &str, value: u64) {
        self.set(&physical(name), &scalar(value));
    }
}
