//! Inline asm does what its constraints say, which are in the flag word before each operand.

use mirlathe_ir::{AsmGroup, RegFlags};

use crate::footprint::{Constraint, Effects, Footprint};
use crate::isa::Written;

/// The bit of operand 1 that says `unwind`.
const MAY_UNWIND: i64 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Input,
    Output,
    EarlyOutput,
    Clobber,
    /// An immediate, an address or a function.
    Other,
}

/// What a flag word says of its registers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Choice {
    Fixed,
    /// Any of the class with this number.
    Class(usize),
    /// Those of the group with this number.
    Matches(usize),
    /// The flag word has no class, but the operand is called `renamable`.
    Open,
}

fn read(group: &AsmGroup) -> (Kind, Choice) {
    let kind = match group.flag & 7 {
        1 => Kind::Input,
        2 => Kind::Output,
        3 => Kind::EarlyOutput,
        4 => Kind::Clobber,
        _ => Kind::Other,
    };
    let number = (group.flag >> 16) as usize;
    let choice = match number & 0x3fff {
        _ if number & 0x8000 != 0 => Choice::Matches(number & 0x7fff),
        0 => Choice::Fixed,
        class => Choice::Class(class - 1),
    };
    (kind, choice)
}

pub(crate) fn refine(written: &Written, footprint: &mut Footprint) {
    let data = written.data;
    footprint.effects = Effects::UNMODELLED;
    footprint.effects.set(Effects::MAY_THROW, data.imm(1).is_none_or(|it| it & MAY_UNWIND != 0));
    let groups: Vec<AsmGroup> = data.asm_groups().collect();
    let mut outputs: Vec<(usize, Choice)> = Vec::new();
    let mut add = |constraint| {
        if !footprint.constraints.contains(&constraint) {
            footprint.constraints.push(constraint);
        }
    };
    for group in &groups {
        let (kind, choice) = read(group);
        let registers = group.operands.clone().filter(|&index| data.reg(index).is_some());
        for index in registers.filter(|_| kind != Kind::Other) {
            let is_renamable =
                data.reg(index).is_some_and(|it| it.flags.contains(RegFlags::RENAMABLE));
            let choice =
                if choice == Choice::Fixed && is_renamable { Choice::Open } else { choice };
            match choice {
                Choice::Open => {}
                Choice::Fixed => add(Constraint::Fixed(index)),
                Choice::Class(number) => match written.table().classes().nth(number) {
                    Some(class) => add(Constraint::InClass(index, class)),
                    None => add(Constraint::Fixed(index)),
                },
                Choice::Matches(number) => {
                    let start = groups.get(number).map_or(0, |other| other.operands.start);
                    add(Constraint::Tied {
                        def: start + index - group.operands.start,
                        input: index,
                    })
                }
            }
            if matches!(kind, Kind::EarlyOutput | Kind::Clobber) {
                add(Constraint::EarlyClobber(index));
            }
            if kind != Kind::Input {
                // The source may name a register twice, but the allocator may not add to that.
                let rivals =
                    outputs.iter().filter(|it| (it.1, choice) != (Choice::Fixed, Choice::Fixed));
                rivals.for_each(|&(other, _)| add(Constraint::Distinct(other, index)));
                outputs.push((index, choice));
            }
        }
    }
}
