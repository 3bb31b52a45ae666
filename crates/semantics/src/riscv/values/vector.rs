//! The pseudos of the vector extension for moves, loads, stores and plain integer arithmetic, in at most
//! one register. They name their length and their element width, until `vsetvli`s are inserted.

use super::{word, word_bits};
use crate::values::Sign::{Signed, Unsigned};
use crate::values::{Builder, Op, Trap, Value};

/// Every processor with the V extension has registers of at least so many bits.
const LEAST_BITS: u32 = 128;
/// The bits of the policy operand.
const TAIL_AGNOSTIC: i64 = 1;
const MASK_AGNOSTIC: i64 = 2;

/// The elements that an instruction works on.
struct Body<'b, 't> {
    b: &'b Builder<'t>,
    bits: u32,
    /// For each element up to the most that there can be: whether it lies within the length, and its bit of the mask.
    elements: Vec<[Value<'t>; 2]>,
    policy: i64,
}

impl<'b, 't> Body<'b, 't> {
    /// The operands from `at` on are the mask if there is one, the length, the width and perhaps the policy.
    /// It uses one in so many `parts` of a register.
    fn new(b: &'b Builder<'t>, parts: u32, at: usize, is_masked: bool) -> Self {
        let (subtarget, length) = (b.lifter.machine.subtarget, at + usize::from(is_masked));
        let bits = 1 << b.field(length + 1, 3..7);
        let most = b.lifter.geometry.vector_bits / parts / bits;
        let has_settings = b
            .data
            .regs()
            .any(|(_, it)| it.is_implicit() && it.reg.as_phys().is_some_and(|it| it == "vl"));
        b.require(subtarget.has_feature("v") && bits * parts <= 64 && !has_settings);
        b.require(!b.lifter.is_strict || !subtarget.has_feature("zvl512b"));
        let asked = match b.data.imm(length) {
            // LLVM also asks for all elements where it knows the size of a register.
            Some(-1) => {
                b.only_for_running();
                b.number(word_bits(b), most)
            }
            Some(_) => b.number(word_bits(b), b.field(length, 0..32)),
            None => word(b, length),
        };
        if b.data.imm(length).is_none_or(|it| it as u64 > u64::from(LEAST_BITS / parts / bits)) {
            b.note_scalable();
            // The processor may share such a length out between two turns of a loop.
            b.trap_if(asked.like(most).ult(asked) & asked.ult(2 * most), Trap::Uncovered);
        }
        let mask =
            if is_masked { b.elements(at, most, 1) } else { vec![b.truth(true); most as usize] };
        let elements =
            (0u32..).zip(mask).map(|(nth, bit)| [asked.like(nth).ult(asked), bit]).collect();
        let has_policy = b.instruction.opcode.operands().len() > length + 2;
        Body { b, bits, elements, policy: if has_policy { b.imm(length + 2) } else { 0 } }
    }

    fn vector(&self, index: usize) -> Vec<Value<'t>> {
        self.b.elements(index, self.elements.len() as u32, self.bits)
    }

    /// A source of the `form` that the opcode's name gives. Shifts have an unsigned immediate.
    fn source(&self, form: char, index: usize, is_amount: bool) -> Vec<Value<'t>> {
        if form == 'V' {
            return self.vector(index);
        }
        self.b.require(
            self.b
                .data
                .imm(index)
                .is_none_or(|it| if is_amount { 0..32 } else { -16..16 }.contains(&it)),
        );
        vec![word(self.b, index).resize(Signed, self.bits); self.elements.len()]
    }

    /// Gives the result `new` for its active elements. The others are those of operand 1, or undefined.
    fn finish(&self, new: impl IntoIterator<Item = Value<'t>>) {
        let (b, count) = (self.b, self.b.bits(0) / self.bits);
        let old = (!b.is_absent(1)).then(|| b.elements(1, count, self.bits));
        let kept = |nth: usize, agnostic: i64| {
            old.as_ref()
                .filter(|_| self.policy & agnostic == 0)
                .map_or_else(|| b.undefined(self.bits), |it| it[nth])
        };
        let mut new = new.into_iter().zip(&self.elements);
        let element = |nth| match new.next() {
            Some((value, &[is_within, is_active])) => is_within.select(
                is_active.select(value, kept(nth, MASK_AGNOSTIC)),
                kept(nth, TAIL_AGNOSTIC),
            ),
            None => kept(nth, TAIL_AGNOSTIC),
        };
        b.set_elements(0, &Vec::from_iter((0..count as usize).map(element)));
    }

    /// For each element, whether it is accessed and where. Without a `stride` they lie side by side.
    fn addresses(&self, base: usize, stride: Option<usize>) -> Vec<[Value<'t>; 2]> {
        let base = word(self.b, base);
        let stride = stride.map_or(base.like(self.bits / 8), |it| word(self.b, it));
        (0u32..).zip(&self.elements).map(|(nth, it)| [it[0] & it[1], base + stride * nth]).collect()
    }
}

fn operation<'t>(name: &str) -> Option<fn(Value<'t>, Value<'t>) -> Value<'t>> {
    Some(match name {
        "VADD" => |x, y| x + y,
        "VSUB" => |x, y| x - y,
        "VRSUB" => |x, y| y - x,
        "VAND" => |x, y| x & y,
        "VOR" => |x, y| x | y,
        "VXOR" => |x, y| x ^ y,
        "VMUL" => |x, y| x * y,
        "VMIN" => |x, y| x.min(Signed, y),
        "VMAX" => |x, y| x.max(Signed, y),
        "VMINU" => |x, y| x.min(Unsigned, y),
        "VMAXU" => |x, y| x.max(Unsigned, y),
        "VSLL" => |x, y| x << (y & (x.bits() - 1)),
        "VSRL" => |x, y| x >> (y & (x.bits() - 1)),
        "VSRA" => |x, y| x.binary(Op::AShr, y & (x.bits() - 1)),
        _ => return None,
    })
}

fn access(b: &Builder, name: &str, parts: u32, is_masked: bool) -> Option<()> {
    let (kind, bits) = name.split_once('E')?;
    let bits: u32 = bits.parse().ok()?;
    let (is_load, has_stride) = match kind {
        "VL" | "VLS" => (true, kind == "VLS"),
        "VS" | "VSS" => (false, kind == "VSS"),
        _ => return None,
    };
    let base = 1 + usize::from(is_load);
    let body = Body::new(b, parts, base + 1 + usize::from(has_stride), is_masked);
    b.require(body.bits == bits);
    let addresses = body.addresses(base, has_stride.then_some(base + 1)).into_iter();
    if !b.lifter.machine.subtarget.has_feature("unaligned-vector-mem") {
        addresses.clone().for_each(|[when, at]| {
            b.trap_if(when & (at & (body.bits / 8 - 1)).ne(0), Trap::Misaligned)
        });
    }
    match is_load {
        true => body.finish(addresses.map(|[when, at]| b.load_if(when, at, body.bits))),
        false => addresses
            .zip(body.vector(0))
            .for_each(|([when, at], value)| b.store_if(when, at, value)),
    }
    Some(())
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    let name = b.name().strip_prefix("Pseudo")?;
    let (name, is_masked) = name.strip_suffix("_MASK").map_or((name, false), |it| (it, true));
    let (name, group) = name.rsplit_once('_')?;
    let parts = 1 << ["M1", "MF2", "MF4", "MF8"].iter().position(|&it| it == group)?;
    let (name, forms) = name.split_once('_')?;
    let form = forms.trim_end_matches('M').chars().last()?;
    match (name, forms) {
        ("VMV", "V_V" | "V_X" | "V_I") => {
            let body = Body::new(b, parts, 3, false);
            body.finish(body.source(form, 2, false));
        }
        ("VMERGE", "VVM" | "VXM" | "VIM") => {
            let body = Body::new(b, parts, 5, false);
            let mask = b.elements(4, body.elements.len() as u32, 1);
            let pairs = body.source(form, 3, false).into_iter().zip(body.vector(2));
            body.finish(
                mask.into_iter().zip(pairs).map(|(bit, (set, clear))| bit.select(set, clear)),
            );
        }
        (_, "V") => access(b, name, parts, is_masked)?,
        (_, "VV" | "VX" | "VI") => {
            let (compute, body) = (operation(name)?, Body::new(b, parts, 4, is_masked));
            let others = body.source(form, 3, matches!(name, "VSLL" | "VSRL" | "VSRA"));
            body.finish(body.vector(2).into_iter().zip(others).map(|(x, y)| compute(x, y)));
        }
        _ => return None,
    }
    Some(())
}
