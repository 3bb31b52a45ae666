//! Gives what an operand names the same form on both sides, however it is spelled or numbered.

mod constants;
mod objects;

use std::cell::RefCell;

use cranelift_entity::EntityRef;
use indexmap::IndexSet;
use mirlathe_ir::fields::OperandFields;
use mirlathe_ir::{
    Annotation, CfiArg, IrConstant, IrName, IrValue, JumpTable, Metadata, MetadataIdentities,
    Operand, OperandKind, Pointer, Symbol,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::constants::Constants;
pub(crate) use self::objects::{Home, Matching, Objects};
use crate::geometry::Geometry;
use crate::subject::Subject;
use crate::verdict::Side;

pub(crate) struct Identities<'a> {
    pub(crate) subjects: [Subject<'a>; 2],
    geometry: Option<&'a Geometry>,
    pub(crate) objects: Objects,
    pub(crate) constants: Constants,
    /// For the second side's labels that the first lacks, the first's that it lacks.
    labels: FxHashMap<IrName, IrName>,
    metadata: [MetadataIdentities<'a>; 2],
    literals: RefCell<FxHashMap<(Side, Symbol), Symbol>>,
}

/// The labels that the function defines and that do not leave the assembler, in order.
fn local_labels(subject: Subject) -> IndexSet<IrName, FxBuildHasher> {
    let defined = subject.code().flat_map(|data| {
        let is_label = matches!(data.opcode.as_str(), "EH_LABEL" | "GC_LABEL" | "ANNOTATION_LABEL");
        let own = data.operands.first().filter(|_| is_label).map(|operand| &operand.kind);
        own.into_iter().chain(data.annotations.iter().map(|annotation| &annotation.value))
    });
    let names = defined.filter_map(|kind| match kind {
        OperandKind::McSymbol(name, _) => Some(name.canonical()),
        _ => None,
    });
    let is_mach_o = subject.subtarget.triple().contains("apple");
    let private = if is_mach_o { "L" } else { ".L" };
    names.filter(|name| name.decoded().starts_with(private)).collect()
}

impl<'a> Identities<'a> {
    pub(crate) fn new(
        subjects: [Subject<'a>; 2],
        geometry: Option<&'a Geometry>,
        objects: Objects,
    ) -> Identities<'a> {
        let [old, new] = subjects.map(local_labels);
        Identities {
            subjects,
            geometry,
            objects,
            constants: Constants::new(subjects),
            labels: new.difference(&old).copied().zip(old.difference(&new).copied()).collect(),
            metadata: subjects.map(|it| MetadataIdentities::new(it.ir, it.function)),
            literals: RefCell::default(),
        }
    }

    /// A typed IR constant in its one spelling.
    fn literal(&self, side: Side, text: Symbol) -> Symbol {
        let parse =
            || IrConstant::parse(text.as_str(), self.subjects[side].ir).text.as_str().into();
        *self.literals.borrow_mut().entry((side, text)).or_insert_with(parse)
    }

    /// What tells a node from all with other contents; `None` if those are not known.
    pub(crate) fn metadata(&self, side: Side, node: Metadata) -> Option<mirlathe_ir::Digest> {
        self.metadata[side].get(node)
    }

    /// Jump tables go by their rows, or by their numbers where one side has more.
    pub(crate) fn jump_table(&self, side: Side, table: JumpTable) -> JumpTable {
        let [before, after] = self.subjects.map(|it| it.function.jump_tables().len());
        let number = self.subjects[side].function[table].id as usize;
        if before == after { table } else { JumpTable::new(number.min(u32::MAX as usize - 1)) }
    }

    /// The unwinder knows a register by one number, whichever part of it is named.
    fn whole_register(&self, name: Symbol) -> Symbol {
        let whole = self.geometry.and_then(|geometry| {
            let [bits] = geometry.bits(geometry.table.register(name.as_str())?) else {
                return None;
            };
            Some(geometry.table.register_name(bits.container).into())
        });
        whole.unwrap_or(name)
    }

    /// `None` for what is not understood. Registers and blocks are the caller's to follow.
    fn kind(&self, side: Side, kind: &OperandKind) -> Option<OperandKind> {
        use OperandKind as K;
        Some(match *kind {
            K::TypedImm { ty, value } | K::FloatImm { ty, value } => {
                K::Other(self.literal(side, format!("{ty} {value}").as_str().into()))
            }
            K::Stack(object) => K::Stack(self.objects.common(side, object)),
            K::Constant(constant, offset) => {
                K::Constant(self.constants.common(side, constant)?, offset)
            }
            K::JumpTable(table) => K::JumpTable(self.jump_table(side, table)),
            K::Global(name, offset) => K::Global(name.canonical(), offset),
            K::External(name, offset) => K::External(name.canonical(), offset),
            K::McSymbol(name, offset) => {
                let partner = self.labels.get(&name.canonical()).filter(|_| side == Side::After);
                K::McSymbol(partner.copied().unwrap_or(name.canonical()), offset)
            }
            K::BlockAddress { function, block, offset } => {
                K::BlockAddress { function: function.canonical(), block: block.canonical(), offset }
            }
            K::Intrinsic(name) => K::Intrinsic(name.canonical()),
            K::Metadata(node) => {
                K::Other(format!("{:?}", self.metadata(side, node)?).as_str().into())
            }
            K::CustomRegMask(ref names) | K::LiveOut(ref names) => {
                let mut names = names.clone();
                names.sort_unstable();
                if matches!(kind, K::LiveOut(_)) {
                    K::LiveOut(names)
                } else {
                    K::CustomRegMask(names)
                }
            }
            K::Cfi(ref cfi) => {
                let mut cfi = cfi.clone();
                for arg in &mut cfi.args {
                    if let CfiArg::Reg(name) = arg {
                        *name = self.whole_register(*name);
                    }
                }
                K::Cfi(cfi)
            }
            K::Reg(_) | K::Block(_) | K::Imm(_) | K::Mnemonic(_) | K::TargetIndex(..) => {
                kind.clone()
            }
            K::ShuffleMask(ref mask) => {
                K::ShuffleMask(mask.iter().map(|it| it.filter(|&at| at != -1)).collect())
            }
            K::RegMask(_) | K::SubRegIndex(_) | K::LaneMask(_) => kind.clone(),
            K::IntPredicate(_) | K::FloatPredicate(_) | K::DebugInstrRef(..) => kind.clone(),
            _ => return None,
        })
    }

    /// The common form of `operand`; `None` if it is not understood.
    pub(crate) fn operand(&self, side: Side, operand: &Operand) -> Option<Operand> {
        let OperandFields { kind, target_flags, comment: _ } = operand.fields();
        let mut common = Operand::from(self.kind(side, kind)?);
        common.target_flags = *target_flags;
        Some(common)
    }

    /// The annotations that change what is emitted; `None` if one is not understood.
    pub(crate) fn annotations(&self, side: Side, all: &[Annotation]) -> Option<Vec<Annotation>> {
        // These two are for the debugger.
        let kept =
            all.iter().filter(|it| it.key != "debug-instr-number" && it.key != "heap-alloc-marker");
        kept.map(|it| Some(Annotation { key: it.key, value: self.kind(side, &it.value)? }))
            .collect()
    }

    /// The common form of what a memory operand points at; `None` if it says nothing.
    pub(crate) fn pointer(&self, side: Side, pointer: Option<Pointer>) -> Option<Pointer> {
        Some(match pointer? {
            Pointer::Unknown => return None,
            Pointer::Object(object) => Pointer::Object(self.objects.common(side, object)),
            Pointer::IrValue(name) => Pointer::IrValue(name.canonical()),
            Pointer::Global(name) => Pointer::Global(name.canonical()),
            Pointer::IrConstant(text) => {
                match self.subjects[side].ir.and_then(|ir| ir.parse_value(text.as_str())) {
                    Some(IrValue::Global(name)) => Pointer::Global(name),
                    _ => Pointer::IrConstant(self.literal(side, text)),
                }
            }
            // Equal only if it is spelled alike.
            other => other,
        })
    }

    /// Whether two operands in common form, which are not equal, are sure to be different values.
    pub(crate) fn surely_differ(&self, [before, after]: [&Operand; 2]) -> bool {
        use OperandKind as K;
        let is_itself = |side: Side, name: IrName| {
            self.subjects[side].ir.is_none_or(|ir| {
                let name = name.decoded();
                ir.global_variable(&name).is_some() || ir.function(&name).is_some()
            })
        };
        match [&before.kind, &after.kind] {
            // The same symbol may be reached in another way.
            _ if before.target_flags != after.target_flags => false,
            // One may be the other, sign-extended from the size of its field.
            [&K::Imm(a), &K::Imm(b)] => {
                a.signum() == b.signum() || ![1 << 8, 1 << 16, 1 << 32].contains(&a.abs_diff(b))
            }
            [&K::Stack(a), &K::Stack(b)] => match [a, b].map(|it| self.objects.homes[it]) {
                [Home::Fixed(a), Home::Fixed(b)] => a != b,
                [Home::Other, _] | [_, Home::Other] => false,
                _ => self.objects.are_all_paired,
            },
            [&K::Global(a, _), &K::Global(b, _)] => {
                a == b || is_itself(Side::Before, a) && is_itself(Side::After, b)
            }
            [K::External(..), K::External(..)] | [K::Constant(..), K::Constant(..)] => true,
            [K::Reg(_), K::Reg(_)] | [K::Other(_), K::Other(_)] | [K::Cfi(_), K::Cfi(_)] => true,
            [K::IntPredicate(_), K::IntPredicate(_)] => true,
            [K::FloatPredicate(_), K::FloatPredicate(_)] => true,
            _ => false,
        }
    }
}
