//! What IR pointers are made from, as far as that shows that they can be equal.

use mirlathe_ir::{IrName, IrOperation, IrValue, MemOperand, Pointer};

use super::objects::{MOST_STEPS, Pointers, Root, is_exclusive};

/// The attributes by which an argument is known to point to a number of bytes.
const SIZED: [&str; 4] = ["dereferenceable", "dereferenceable_or_null", "sret", "byref"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Base {
    /// An argument or a loaded pointer. With `is_sized`, it is known to point to a number of bytes.
    Free {
        name: IrName,
        is_sized: bool,
    },
    /// A variable that may be written.
    Global,
    Other,
}

impl Pointers<'_> {
    pub(super) fn has_noalias_argument(&self) -> bool {
        self.parameters.iter().any(is_exclusive)
    }

    /// `name` as a value about which the function knows nothing.
    fn free(&self, name: IrName) -> Option<Base> {
        if let Some(parameter) = self.parameter(name) {
            let is_sized = SIZED.iter().any(|key| parameter.attributes.has(key));
            return (!is_exclusive(parameter)).then_some(Base::Free { name, is_sized });
        }
        let IrOperation::Load { is_dereferenceable } = *self.operation(name)? else { return None };
        Some(Base::Free { name, is_sized: is_dereferenceable })
    }

    /// All that `access` may point into, through address arithmetic, PHIs and selects.
    pub(super) fn bases(&self, access: &MemOperand) -> Vec<Base> {
        let name = match (access.pointer, self.resolve(access).0) {
            (_, Root::Global { is_constant: false, .. }) => return vec![Base::Global],
            (Some(Pointer::IrValue(name)), _) => name.canonical(),
            _ => return vec![Base::Other],
        };
        let (mut names, mut bases) = (vec![name], Vec::new());
        for next in 0..MOST_STEPS {
            let Some(&name) = names.get(next) else { return bases };
            let operation = self.operation(name);
            let inputs = match operation.as_deref() {
                Some(IrOperation::Choice(inputs)) => &inputs[..],
                Some(IrOperation::ElementPointer(pointer)) => std::slice::from_ref(&pointer.base),
                Some(IrOperation::Cast { opcode: "bitcast", value, .. }) => {
                    std::slice::from_ref(value)
                }
                _ => &[],
            };
            if inputs.is_empty() {
                bases.push(self.free(name).unwrap_or(Base::Other));
            }
            for input in inputs {
                match *input {
                    IrValue::Local(input) if names.contains(&input) => {}
                    IrValue::Local(input) => names.push(input),
                    _ => bases.push(Base::Other),
                }
            }
        }
        vec![Base::Other]
    }

    /// Whether some inputs of the function make the two accesses overlap.
    pub(super) fn can_meet(&self, pair: [&MemOperand; 2]) -> bool {
        match pair.map(|access| self.bases(access)) {
            [a, b] if a == [Base::Global] && b != a => self.can_reach_global(&b, pair[1], pair[0]),
            [a, b] if b == [Base::Global] && b != a => self.can_reach_global(&a, pair[0], pair[1]),
            [a, b] => {
                let has_own = |own: &[Base], other: &[Base]| {
                    own.iter().any(|it| matches!(it, Base::Free { .. }) && !other.contains(it))
                };
                has_own(&a, &b) && has_own(&b, &a) || self.have_free_indices(pair)
            }
        }
    }

    /// An access that would begin before the global, or not fit into it, is none of it.
    fn can_reach_global(&self, bases: &[Base], access: &MemOperand, global: &MemOperand) -> bool {
        let sizes = access.bytes().zip(global.bytes());
        let offsets = self.resolve(access).1.zip(self.resolve(global).1);
        bases.iter().any(|base| matches!(base, Base::Free { is_sized: false, .. }))
            && sizes.is_some_and(|(own, other)| own <= other)
            && offsets.is_none_or(|(own, other)| own <= other)
            && access.offset <= global.offset
    }

    /// Whether they are two elements of one array, whose indices have nothing to do with each other.
    fn have_free_indices(&self, pair: [&MemOperand; 2]) -> bool {
        let element = |access: &MemOperand| {
            let Some(Pointer::IrValue(name)) = access.pointer else { return None };
            let operation = self.operation(name.canonical())?;
            let IrOperation::ElementPointer(pointer) = &*operation else { return None };
            let (&IrValue::Local(index), outer) = pointer.indices.split_last()? else {
                return None;
            };
            let index = match self.operation(index).as_deref() {
                Some(&IrOperation::Cast {
                    opcode: "zext" | "sext",
                    value: IrValue::Local(narrow),
                    ..
                }) => narrow,
                _ => index,
            };
            let array = (pointer.base.clone(), pointer.types.clone(), outer.to_vec());
            Some(((array, access.offset), self.free(index)?))
        };
        let [Some((a, i)), Some((b, j))] = pair.map(element) else { return false };
        a == b && i != j
    }
}
