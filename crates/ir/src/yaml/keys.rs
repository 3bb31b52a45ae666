//! Takes typed values out of a mapping, and keeps account of the entries that nothing took.

use super::{Node, Value};

/// YAML's spellings of a truth value, as LLVM takes them.
pub(crate) fn truth(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "y" | "Y" => {
            Some(true)
        }
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "n" | "N" => {
            Some(false)
        }
        _ => None,
    }
}

impl Node {
    /// Whether no value is written.
    pub(crate) fn is_null(&self) -> bool {
        matches!(self.as_str(), Some("" | "~" | "null"))
    }

    pub(crate) fn truth(&self) -> Option<bool> {
        truth(self.as_str()?)
    }

    /// The number, whose radix is given as in C.
    pub(crate) fn number<T: TryFrom<i128>>(&self) -> Option<T> {
        let text = self.as_str()?;
        let (sign, text) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
        let (radix, digits) = match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => (16, &text[2..]),
            [b'0', b'b' | b'B', ..] => (2, &text[2..]),
            [b'0', b'o', ..] => (8, &text[2..]),
            [b'0', _, ..] => (8, &text[1..]),
            _ => (10, text),
        };
        T::try_from(sign * i128::from(u64::from_str_radix(digits, radix).ok()?)).ok()
    }

    /// Each item as `read` takes it, if this is a sequence and it takes them all.
    pub(crate) fn list<'a, T>(&'a self, read: impl FnMut(&'a Node) -> Option<T>) -> Option<Vec<T>> {
        let is_list = self.is_null() || matches!(self.value, Value::List(_));
        is_list.then(|| self.items().iter().map(read).collect())?
    }

    /// The value on one line, however it was laid out. The reader has limited its depth.
    pub(crate) fn spelled(&self) -> String {
        match &self.value {
            Value::Scalar(text) => text.clone(),
            Value::List(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(Node::spelled)).join(", "))
            }
            Value::Map(entries) => format!("{{{}}}", spelled_entries(entries.iter())),
        }
    }
}

fn spelled_entries<'a>(entries: impl Iterator<Item = &'a (String, Node)>) -> String {
    let mut entries = Vec::from_iter(entries.map(|(key, it)| format!("{key}: {}", it.spelled())));
    entries.sort_unstable();
    entries.join(", ")
}

/// A mapping whose entries are being taken.
pub(crate) struct Keys<'a> {
    entries: &'a [(String, Node)],
    /// A bit for each of the first entries. No mapping that LLVM writes has more.
    taken: u128,
}

impl<'a> Keys<'a> {
    pub(crate) fn new(entries: &'a [(String, Node)]) -> Keys<'a> {
        Keys { entries, taken: 0 }
    }

    /// The value of `key` as `read` takes it. An entry that `read` refuses is left.
    pub(crate) fn take<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&'a Node) -> Option<T>,
    ) -> Option<T> {
        let index = self.entries.iter().position(|(name, _)| name == key)?;
        let node = &self.entries[index].1;
        let value = read(node);
        if value.is_some() || node.as_str() == Some("") {
            self.taken |= 1u128.checked_shl(index as u32).unwrap_or(0);
        }
        value
    }

    /// Takes entries whose values are read elsewhere.
    pub(crate) fn skip(&mut self, keys: &[&str]) {
        for key in keys {
            self.take(key, Some);
        }
    }

    /// A truth value that is false if it is missing.
    pub(crate) fn flag(&mut self, key: &str) -> bool {
        self.take(key, Node::truth).unwrap_or(false)
    }

    pub(crate) fn number<T: TryFrom<i128>>(&mut self, key: &str) -> Option<T> {
        self.take(key, Node::number)
    }

    /// A scalar that is not empty.
    pub(crate) fn text(&mut self, key: &str) -> Option<&'a str> {
        self.take(key, |node| node.as_str().filter(|text| !text.is_empty()))
    }

    /// The entries that nothing took.
    pub(crate) fn rest(&self) -> impl Iterator<Item = &'a (String, Node)> + use<'a> {
        let taken = self.taken;
        let is_left = move |index: usize| taken.checked_shr(index as u32).unwrap_or(0) & 1 == 0;
        self.entries.iter().enumerate().filter(move |it| is_left(it.0)).map(|it| it.1)
    }

    /// The entries that nothing took, sorted and on one line.
    pub(crate) fn spelled_rest(&self) -> Option<String> {
        self.rest().next().map(|_| spelled_entries(self.rest()))
    }
}
