//! The object that a memory operand points into, found by following the IR's address arithmetic.

use mirlathe_ir::{Function, IrModule, MemOperand, Pointer, StackObject, ir_tokens};
use rustc_hash::FxHashMap;

use crate::Subject;

/// How many definitions are followed for one pointer.
pub(super) const MOST_STEPS: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Root {
    Global(String),
    /// An `alloca`, or the result of a call such as `malloc`.
    Local(String),
    Argument {
        name: String,
        noalias: bool,
    },
    Object(StackObject),
    /// The area for outgoing arguments.
    Outgoing,
    /// An IR value that is not followed further.
    Value(String),
    Unknown,
}

impl Root {
    /// Whether it is the same address all through a call of the function.
    pub(super) fn is_steady(&self) -> bool {
        matches!(self, Root::Global(_) | Root::Argument { .. } | Root::Object(_))
    }

    /// Whether it shares no byte with `other`, which is another root.
    pub(super) fn is_apart_from(&self, other: &Root, function: &Function) -> bool {
        use Root::*;
        let one_way = |a: &Root, b: &Root| match (a, b) {
            (&Object(a), &Object(b)) => {
                let [a, b] = [&function[a], &function[b]];
                let end = |data: &mirlathe_ir::StackObjectData| {
                    data.offset.saturating_add_unsigned(data.size)
                };
                !(a.fixed && b.fixed) || end(a) <= b.offset || end(b) <= a.offset
            }
            (&Object(object), Argument { .. } | Outgoing) => !function[object].fixed,
            (Global(_), Global(_) | Local(_) | Object(_) | Outgoing) => true,
            (Local(_), Local(_) | Argument { .. } | Outgoing) => true,
            (Argument { noalias, .. }, Argument { .. } | Global(_)) => *noalias,
            _ => false,
        };
        one_way(self, other) || one_way(other, self)
    }
}

/// The definitions of a function's IR values.
pub(super) struct Pointers<'a> {
    ir: Option<&'a IrModule>,
    pub(super) definitions: FxHashMap<&'a str, &'a str>,
    pub(super) arguments: FxHashMap<&'a str, Promises>,
}

/// What the attributes of an argument say of what it points to.
#[derive(Clone, Copy, Default)]
pub(super) struct Promises {
    pub(super) noalias: bool,
    /// That it has some size, or is a copy.
    pub(super) others: bool,
}

pub(super) fn tokens(text: &str) -> impl Iterator<Item = &str> {
    ir_tokens(text).map(|(_, token)| token)
}

/// The base of a `getelementptr`, and its offset if that is one index into an integer type.
pub(super) fn element_pointer<'t>(words: &[&'t str]) -> Option<(&'t str, Option<i64>)> {
    let base = words.windows(2).position(|pair| pair == [",", "ptr"])?;
    let at = base
        + words[base..]
            .iter()
            .position(|word| word.starts_with(['%', '@']) || *word == "getelementptr")?;
    let size =
        words[base.checked_sub(1)?].strip_prefix('i').and_then(|bits| bits.parse::<i64>().ok());
    let offset = match words[at + 1..] {
        [",", _, index] | [",", _, index, ")"] => index.parse::<i64>().ok(),
        [",", _, index, ",", note, ..] if note.starts_with('!') => index.parse().ok(),
        _ => None,
    };
    let size = size.filter(|bits| matches!(bits, 8 | 16 | 32 | 64));
    (words[at] != "getelementptr").then(|| {
        (words[at], offset.zip(size).and_then(|(index, bits)| index.checked_mul(bits / 8)))
    })
}

impl<'a> Pointers<'a> {
    pub(super) fn new(subject: Subject<'a>) -> Pointers<'a> {
        let function = subject.ir.and_then(|ir| ir.function(subject.function.name()));
        let lines = function.as_ref().and_then(|function| function.body()).unwrap_or("").lines();
        let definitions = lines.filter_map(|line| line.trim_start().split_once(" = ")).collect();
        let (mut arguments, mut promises) = (FxHashMap::default(), Promises::default());
        for token in tokens(function.as_ref().map_or("", |function| function.parameters())) {
            promises.noalias |= token == "noalias";
            promises.others |= token.starts_with("dereferenceable") || token == "byval";
            if token.starts_with('%') {
                arguments.insert(token, std::mem::take(&mut promises));
            }
        }
        Pointers { ir: subject.ir, definitions, arguments }
    }

    /// What `access` points into, and how far if that is known.
    pub(super) fn resolve(&self, access: &MemOperand) -> (Root, Option<i64>) {
        let mut steps = MOST_STEPS;
        match access.pointer {
            Some(Pointer::Object(object)) => (Root::Object(object), Some(0)),
            Some(Pointer::Stack) => (Root::Outgoing, Some(0)),
            Some(Pointer::Global(name)) => {
                self.follow(&format!("@{}", name.0), &mut Vec::new(), &mut steps)
            }
            Some(Pointer::IrValue(name)) => {
                self.follow(&format!("%{}", name.0), &mut Vec::new(), &mut steps)
            }
            Some(Pointer::IrConstant(text)) => {
                let words: Vec<&str> = tokens(text.as_str()).collect();
                let found = element_pointer(&words).filter(|_| words.contains(&"getelementptr"));
                found.map_or((Root::Unknown, None), |(base, offset)| {
                    (self.follow(base, &mut Vec::new(), &mut steps).0, offset)
                })
            }
            _ => (Root::Unknown, None),
        }
    }

    /// `open` holds the PHIs that are being followed.
    fn follow(&self, name: &str, open: &mut Vec<String>, steps: &mut usize) -> (Root, Option<i64>) {
        let stop = (Root::Value(name.to_owned()), Some(0));
        if name.starts_with('@') {
            let line = self.ir.and_then(|ir| Some(&ir.text()[ir.item(name)?.lines.clone()]));
            let is_alias =
                line.is_none_or(|line| tokens(line).take(12).any(|word| word == "alias"));
            return if is_alias { stop } else { (Root::Global(name.to_owned()), Some(0)) };
        }
        if let Some(&Promises { noalias, .. }) = self.arguments.get(name) {
            return (Root::Argument { name: name.to_owned(), noalias }, Some(0));
        }
        let Some(text) = self
            .definitions
            .get(name)
            .filter(|_| *steps > 0 && !open.iter().any(|phi| phi == name))
        else {
            return stop;
        };
        *steps -= 1;
        let words: Vec<&str> = tokens(text).collect();
        match words[..] {
            ["alloca", ..] | ["call", "noalias", ..] | [_, "call", "noalias", ..] => {
                (Root::Local(name.to_owned()), Some(0))
            }
            ["getelementptr", ..] => element_pointer(&words).map_or(stop, |(base, own)| {
                let (root, offset) = self.follow(base, open, steps);
                match (own.zip(offset).and_then(|(own, offset)| own.checked_add(offset)), &root) {
                    (None, Root::Value(_)) if open.is_empty() => {
                        (Root::Value(name.to_owned()), Some(0))
                    }
                    (offset, _) => (root, offset),
                }
            }),
            ["phi", ..] => {
                open.push(name.to_owned());
                let inputs = words.windows(2).filter(|pair| pair[0] == "[");
                let mut roots: Vec<Root> =
                    inputs.map(|pair| self.follow(pair[1], open, steps).0).collect();
                open.pop();
                roots.retain(|root| *root != stop.0);
                roots.dedup();
                match &roots[..] {
                    [Root::Value(outer)] if open.contains(outer) => (roots.remove(0), None),
                    [Root::Global(_) | Root::Local(_) | Root::Argument { .. }] => {
                        (roots.remove(0), None)
                    }
                    _ => stop,
                }
            }
            _ => stop,
        }
    }
}
