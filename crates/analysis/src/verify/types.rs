//! The types of GlobalISel's registers: that they agree, and suit the common generic opcodes.

use mirlathe_ir::{Inst, InstData, OperandKind, Type, ir_tokens};
use mirlathe_targets::{Opcode, OperandType, Properties};

use super::{Rule, Subject, Verifier};

/// A type, taken apart.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Shape {
    /// The number of elements, if it is a vector; the least if it is scalable.
    count: Option<u64>,
    is_scalable: bool,
    is_pointer: bool,
    /// The size of an element, if it is known.
    bits: Option<u64>,
}

impl Shape {
    fn size(self) -> Option<u64> {
        self.bits?.checked_mul(self.count.unwrap_or(1)).filter(|_| !self.is_scalable)
    }
}

/// Whether both are known and `wrong` holds of them.
fn both(a: Option<u64>, b: Option<u64>, wrong: fn(&u64, &u64) -> bool) -> bool {
    a.zip(b).is_some_and(|(a, b)| wrong(&a, &b))
}

impl Verifier<'_> {
    fn type_at(&self, data: &InstData, index: usize) -> Option<Type> {
        self.function[data.operands.get(index)?.as_vreg()?].ty
    }

    fn shape(&self, ty: Type) -> Shape {
        let words = || ir_tokens(ty.0.as_str()).map(|(_, word)| word).filter(|&word| word != ">");
        let element = words().last().unwrap_or("");
        let number = element.get(1..).and_then(|digits| digits.parse().ok());
        let is_pointer = element.starts_with('p');
        Shape {
            count: words().find_map(|word| word.parse().ok()),
            is_scalable: words().any(|word| word == "vscale"),
            is_pointer,
            bits: if is_pointer {
                self.subtarget.pointer_bits().filter(|_| number == Some(0))
            } else {
                number
            },
        }
    }

    /// `G_ASSERT_ZEXT` and its like, which may outlive selection.
    pub(super) fn is_hint(&self, inst: Inst) -> bool {
        self.function[inst].opcode.as_str().starts_with("G_ASSERT_")
    }

    pub(super) fn types(&mut self, inst: Inst, opcode: Opcode) {
        let data = &self.function[inst];
        let is_generic =
            opcode.properties().contains(Properties::GENERIC | Properties::TARGET_INDEPENDENT);
        if !is_generic && data.opcode != "COPY" {
            return;
        }
        self.agreement(inst, opcode, is_generic && !self.is_hint(inst));
        let shapes = [0, 1, 2].map(|index| self.type_at(data, index).map(|ty| self.shape(ty)));
        let fault = if is_generic { fault(data, shapes) } else { self.copy_fault(data, shapes) };
        if let Some(detail) = fault {
            let summary = "the types do not suit the opcode";
            self.report(Rule::Type, Subject::Inst(inst), summary, detail);
        }
    }

    fn agreement(&mut self, inst: Inst, opcode: Opcode, needs_types: bool) {
        let data = &self.function[inst];
        let mut first = [None; 6];
        for (index, operand) in data.regs().filter(|(_, operand)| !operand.is_implicit()) {
            let number = match opcode.operand(index).map(|info| info.ty) {
                _ if operand.reg.as_phys().is_some() && data.opcode != "COPY" => {
                    let summary = "a generic instruction takes no physical register";
                    self.report_operand(Rule::Type, (inst, index), summary, "");
                    continue;
                }
                Some(OperandType::Generic(number)) => usize::from(number),
                _ if data.opcode == "G_PHI" || data.opcode == "COPY" => 0,
                _ => continue,
            };
            match (self.type_at(data, index), first[number]) {
                (None, _) if needs_types => {
                    let summary = "a generic instruction needs a type here";
                    self.report_operand(Rule::Type, (inst, index), summary, "");
                }
                (Some(ty), Some(other)) if ty != other => {
                    let detail = format!("it is {}, and must be {}", ty.0, other.0);
                    let summary = "the types do not agree";
                    self.report_operand(Rule::Type, (inst, index), summary, &detail);
                }
                (ty, other) => first[number] = other.or(ty),
            }
        }
    }

    /// A copy between a generic and a physical register keeps the size.
    fn copy_fault(
        &self,
        data: &InstData,
        [to, from, _]: [Option<Shape>; 3],
    ) -> Option<&'static str> {
        let (shape, other) = to.map(|shape| (shape, 1)).or(from.map(|shape| (shape, 0)))?;
        let (table, size) = (self.subtarget.table()?, shape.size()?);
        let reg = self.subtarget.physical(data.reg(other)?.reg)?;
        let mut classes =
            table.classes().filter(|&class| table.class_contains(class, reg)).peekable();
        classes.peek()?;
        let is_whole = data.regs().all(|(_, operand)| operand.subreg.is_none());
        let differs = classes.all(|class| u64::from(table.class_bits(class)) != size);
        // A truth value may stand for a whole mask of lanes.
        (is_whole && differs && size > 1).then_some("the two registers differ in size")
    }
}

/// What is wrong with the types of the first three operands.
fn fault(data: &InstData, [result, input, second]: [Option<Shape>; 3]) -> Option<&'static str> {
    let result = result?;
    let unless = |is_right: bool, fault| (!is_right).then_some(fault);
    let opcode = data.opcode.as_str();
    if opcode == "G_CONSTANT" {
        let OperandKind::TypedImm { ty, .. } = data.operands.get(1)?.kind else { return None };
        let is_right = result.count.is_none() && !both(result.bits, Type(ty).bits(), u64::ne);
        return unless(is_right, "the result must be a scalar of the constant's size");
    }
    let input = input?;
    let is_plain = !result.is_pointer && !input.is_pointer && result.count == input.count;
    let accessed = data.memory.first().and_then(|access| access.bytes());
    match opcode {
        "G_LOAD" | "G_STORE" | "G_ZEXTLOAD" | "G_SEXTLOAD" => {
            unless(input.is_pointer, "the address must be a pointer")
                .or(unless(data.memory.len() == 1, "it needs one memory operand"))
                .or(unless(
                    !both(accessed, result.size().map(|it| it.div_ceil(8)), u64::gt),
                    "the access is larger than the value",
                ))
        }
        "G_PTR_ADD" => {
            unless(result.is_pointer && !second?.is_pointer, "it adds an integer to a pointer")
        }
        "G_ZEXT" | "G_SEXT" | "G_ANYEXT" | "G_FPEXT" => {
            unless(is_plain && result.bits > input.bits, "each element must get wider")
        }
        "G_TRUNC" | "G_FPTRUNC" => {
            unless(is_plain && result.bits < input.bits, "each element must get narrower")
        }
        "G_INTTOPTR" => {
            unless(result.is_pointer && !input.is_pointer, "it makes a pointer of an integer")
        }
        "G_PTRTOINT" => {
            unless(!result.is_pointer && input.is_pointer, "it makes an integer of a pointer")
        }
        "G_BITCAST" => {
            unless(!both(result.size(), input.size(), u64::ne), "the size must stay the same")
        }
        "G_BUILD_VECTOR" => {
            let is_right = result.count == Some(data.operands.len() as u64 - 1)
                && input == Shape { count: None, ..result };
            unless(is_right, "the inputs must be the result's elements")
        }
        _ => None,
    }
}
