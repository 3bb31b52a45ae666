//! What IR pointers are made from, as far as that shows that they can be equal.

use mirlathe_ir::{MemOperand, Pointer};

use super::objects::{MOST_STEPS, Pointers, Root, element_pointer, tokens};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Base<'a> {
    /// An argument or a loaded pointer. With `is_sized`, it is known to point to a number of bytes.
    Free {
        name: &'a str,
        is_sized: bool,
    },
    Global,
    Other,
}

impl<'a> Pointers<'a> {
    pub(super) fn has_noalias_argument(&self) -> bool {
        self.arguments.values().any(|promises| promises.noalias)
    }

    fn words(&self, name: &str) -> Vec<&'a str> {
        self.definitions.get(name).map_or(Vec::new(), |text| tokens(text).collect())
    }

    /// `name` as a value about which the function knows nothing.
    fn free(&self, name: &str) -> Option<Base<'a>> {
        if let Some((&name, promises)) = self.arguments.get_key_value(name) {
            return (!promises.noalias).then_some(Base::Free { name, is_sized: promises.others });
        }
        let (&name, text) = self.definitions.get_key_value(name)?;
        let is_sized = text.contains("!dereferenceable");
        text.starts_with("load ").then_some(Base::Free { name, is_sized })
    }

    /// All that `access` may point into, through address arithmetic and PHIs.
    pub(super) fn bases(&self, access: &MemOperand) -> Vec<Base<'a>> {
        let name = match access.pointer {
            _ if matches!(self.resolve(access).0, Root::Global(_)) => return vec![Base::Global],
            Some(Pointer::IrValue(name)) => format!("%{}", name.0),
            _ => return vec![Base::Other],
        };
        let (mut names, mut bases) = (vec![name.as_str()], Vec::new());
        for next in 0..MOST_STEPS {
            let Some(&name) = names.get(next) else { return bases };
            let words = self.words(name);
            let inputs: Vec<&str> = match words.first().copied() {
                Some("phi") => words.windows(2).filter(|it| it[0] == "[").map(|it| it[1]).collect(),
                Some("getelementptr") => element_pointer(&words).iter().map(|it| it.0).collect(),
                _ => Vec::new(),
            };
            if inputs.is_empty() {
                bases.push(self.free(name).unwrap_or(Base::Other));
            }
            for input in inputs {
                if !names.contains(&input) {
                    names.push(input);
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
            let mut words = self.words(&format!("%{}", name.0));
            words.retain(|word| !matches!(*word, "inbounds" | "nuw" | "nusw"));
            let ["getelementptr", ref array @ .., index] = words[..] else { return None };
            let index = match self.words(index)[..] {
                ["zext" | "sext", .., narrow, "to", _] => narrow,
                _ => index,
            };
            Some(((array.to_vec(), access.offset), self.free(index)?))
        };
        let [Some((a, i)), Some((b, j))] = pair.map(element) else { return false };
        a == b && i != j
    }
}
