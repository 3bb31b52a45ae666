//! Whether two functions are the same code, apart from spelling and numbers. This needs no tables, and
//! no knowledge of any instruction.

use cranelift_entity::SecondaryMap;
use mirlathe_ir::fields::{BlockFields, InstFields, RegOperandFields};
use mirlathe_ir::{
    Block, BlockAttribute, FramePoint, Function, InstData, Operand, OperandKind, Reg, RegFlags,
    RegOperand, Successors, Symbol, VReg,
};
use mirlathe_semantics::Machine;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::claims::MemoryClaims;
use crate::identity::Identities;
use crate::spelling::as_llc_reads;
use crate::verdict::Side;

struct Comparison<'c, 'a> {
    identities: &'c Identities<'a>,
    functions: [&'a Function; 2],
    machine: Option<Machine<'a>>,
    /// The position of each block.
    ranks: [SecondaryMap<Block, Option<usize>>; 2],
    /// The partner of each virtual register that has been met.
    partners: [SecondaryMap<VReg, Option<VReg>>; 2],
}

pub(crate) fn is_identical(identities: &Identities) -> bool {
    let functions @ [before, after] = identities.subjects.map(|it| it.function);
    let ranks = functions
        .map(|it| it.layout().blocks().zip(0..).map(|(block, rank)| (block, Some(rank))).collect());
    let mut comparison = Comparison {
        identities,
        machine: Machine::new(identities.subjects[0].subtarget),
        functions,
        ranks,
        partners: Default::default(),
    };
    // Where only the second side tracks liveness, its flags are new claims.
    (before.info().tracks_reg_liveness || !after.info().tracks_reg_liveness)
        && before.layout().blocks().count() == after.layout().blocks().count()
        && before
            .layout()
            .blocks()
            .zip(after.layout().blocks())
            .all(|pair| comparison.blocks(pair.into()))
        && comparison.tables()
}

impl Comparison<'_, '_> {
    fn positions(&self, side: Side, blocks: impl IntoIterator<Item = Block>) -> Vec<Option<usize>> {
        blocks.into_iter().map(|block| self.ranks[side][block]).collect()
    }

    fn tables(&self) -> bool {
        let [old, new] = Side::BOTH.map(|side| {
            let function = self.functions[side];
            let jumps = function.jump_tables().map(|table| {
                let blocks = self.positions(side, function[table].blocks.iter().copied());
                (self.identities.jump_table(side, table), blocks)
            });
            let points = |all: &[FramePoint]| -> Vec<_> {
                all.iter().map(|it| (self.ranks[side][it.block], it.registers.clone())).collect()
            };
            let frame = &function.info().frame;
            (jumps.collect::<Vec<_>>(), points(&frame.save_points), points(&frame.restore_points))
        });
        old == new
    }

    fn blocks(&mut self, blocks: [Block; 2]) -> bool {
        // Without a table, only llc can tell whether the last instruction falls through.
        let leaves_it_to_llc = self.machine.is_none()
            && Side::BOTH
                .iter()
                .any(|&side| self.functions[side][blocks[side]].successors == Successors::Implied);
        let [old, new] = Side::BOTH.map(|side| {
            let (function, block) = (self.functions[side], blocks[side]);
            let BlockFields { number: _, name: _, attributes, successors: _, live_ins } =
                function[block].fields();
            let mut successors =
                function.successors(block, self.identities.subjects[side].subtarget);
            if leaves_it_to_llc {
                let is_named = |next: Block| {
                    function
                        .layout()
                        .insts(block)
                        .any(|it| function[it].blocks().any(|to| to == next))
                };
                successors.retain(|&mut next| {
                    Some(next) != function.layout().next_block(block) || is_named(next)
                });
            }
            let mut lanes: FxHashMap<Symbol, u64> = FxHashMap::default();
            for live_in in live_ins {
                *lanes.entry(live_in.reg).or_default() |= live_in.lanes.unwrap_or(u64::MAX);
            }
            let attributes = attributes.iter().filter_map(|&attribute| match attribute {
                BlockAttribute::IrBlock(_)
                | BlockAttribute::Align(_)
                | BlockAttribute::CallFrameSize(0) => None,
                BlockAttribute::IrAddressTaken(name) => {
                    Some(BlockAttribute::IrAddressTaken(name.canonical()))
                }
                other => Some(other),
            });
            (
                FxHashSet::from_iter(self.positions(side, successors)),
                lanes,
                FxHashSet::from_iter(attributes),
            )
        });
        let [mut before, mut after] = Side::BOTH.map(|side| {
            let function = self.functions[side];
            function
                .layout()
                .insts(blocks[side])
                .map(|inst| &function[inst])
                .filter(|it| !it.is_debug())
        });
        old == new
            && before.all(|old| after.next().is_some_and(|new| self.instructions(old, new)))
            && after.next().is_none()
    }

    fn instructions(&mut self, before: &InstData, after: &InstData) -> bool {
        let [before, after] = [before, after].map(|it| as_llc_reads(self.machine.as_ref(), it));
        let (before, after) = (&*before, &*after);
        let InstFields {
            opcode,
            flags,
            other_flags,
            bundled,
            operands,
            annotations,
            debug_location: _,
            memory,
        } = after.fields();
        let (identities, data) = (self.identities, [before, after]);
        let has_same_notes = || {
            let old = identities.annotations(Side::Before, &before.annotations);
            old.is_some() && old == identities.annotations(Side::After, annotations)
        };
        let ties = |side: Side| {
            let mut ties = identities.subjects[side].subtarget.ties(data[side]);
            ties.sort_unstable();
            ties
        };
        let is_tied_alike = |(old, new): (&Operand, &Operand)| {
            old.as_reg().map(|it| it.tied_def) == new.as_reg().map(|it| it.tied_def)
        };
        (before.opcode, before.flags, before.other_flags) == (*opcode, *flags, *other_flags)
            && (before.bundled, before.operands.len()) == (*bundled, operands.len())
            && before.operands.iter().zip(operands).all(|pair| self.operands(pair.into(), after))
            && (before.operands.iter().zip(operands).all(is_tied_alike)
                || ties(Side::Before) == ties(Side::After))
            && has_same_notes()
            && MemoryClaims { identities, hints: &[], are_binding: true }
                .refine(&before.memory, memory)
                .is_ok()
    }

    fn operands(&mut self, [before, after]: [&Operand; 2], data: &InstData) -> bool {
        match [&before.kind, &after.kind] {
            _ if before.target_flags != after.target_flags => false,
            [OperandKind::Reg(old), OperandKind::Reg(new)] => self.registers(old, new),
            [&OperandKind::Block(old), &OperandKind::Block(new)] => {
                self.ranks[0][old] == self.ranks[1][new]
            }
            // The place in the source, for the assembler's messages.
            [OperandKind::Metadata(_), OperandKind::Metadata(_) | OperandKind::Other(_)]
                if data.is_inline_asm() =>
            {
                true
            }
            // Syntax that is not understood pins the names in it, so all must be as they were.
            [OperandKind::Other(old), OperandKind::Other(new)] => {
                old == new && !old.as_str().contains(['%', '!'])
            }
            _ => {
                let old = self.identities.operand(Side::Before, before);
                old.is_some() && old == self.identities.operand(Side::After, after)
            }
        }
    }

    fn registers(&mut self, before: &RegOperand, after: &RegOperand) -> bool {
        // Ties are compared with those that the opcode implies.
        let RegOperandFields { reg, subreg, flags, tied_def: _, other_flags } = after.fields();
        let is_same = match (before.reg, *reg) {
            (Reg::Virt(old), Reg::Virt(new)) => {
                let [a, b] = [&self.functions[0][old], &self.functions[1][new]];
                let [a, b] =
                    [a, b].map(|it| (it.class.filter(|&class| class != "_"), it.ty, &it.flags));
                a == b
                    && *self.partners[0][old].get_or_insert(new) == new
                    && *self.partners[1][new].get_or_insert(old) == old
            }
            (old, new) => old == new,
        };
        // To lose one of these is to claim less.
        let optional = RegFlags::KILLED | RegFlags::DEAD | RegFlags::RENAMABLE;
        is_same
            && (before.subreg, before.other_flags) == (*subreg, *other_flags)
            && before.flags.contains(*flags)
            && optional.contains(before.flags - *flags)
    }
}
