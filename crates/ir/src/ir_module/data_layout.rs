//! `target datalayout`: the sizes and alignments of the IR's scalars.

use std::collections::BTreeMap;

/// LLVM's own specifications, which the written ones replace.
const DEFAULTS: &str = "e-p:64:64-i1:8-i8:8-i16:16-i32:32-i64:32:64-f16:16-f32:32-f64:64-f128:128-\
                        v64:64-v128:128-a:0:64";

/// A parsed data layout. Two that mean the same are equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    is_big_endian: bool,
    /// The needed and the preferred alignment in bits, by the kind's letter and the width.
    alignments: BTreeMap<(u8, u64), [u64; 2]>,
    /// The width, both alignments and the width of an index, in bits, by address space.
    pointers: BTreeMap<u64, [u64; 4]>,
    /// The specifications that bear on no size, such as the mangling, sorted.
    others: Vec<String>,
}

impl DataLayout {
    /// Reads the text between the quotes.
    pub fn parse(text: &str) -> Option<DataLayout> {
        let (alignments, pointers, others) = Default::default();
        let mut layout = DataLayout { is_big_endian: false, alignments, pointers, others };
        DEFAULTS.split('-').chain(text.split('-')).try_for_each(|spec| layout.set(spec))?;
        layout.others.sort_unstable();
        Some(layout)
    }

    fn set(&mut self, spec: &str) -> Option<()> {
        let (&kind, numbers) = (spec.as_bytes().first()?, spec.get(1..)?);
        let number = |text: &str| if text.is_empty() { Some(0) } else { text.parse::<u32>().ok() };
        let numbers = numbers.split(':').map(|text| number(text).map(u64::from));
        match (kind, numbers.collect::<Option<Vec<u64>>>().as_deref()) {
            (b'e' | b'E', _) => self.is_big_endian = kind == b'E',
            (b'p', Some(&[space, bits, needed, ref rest @ ..])) => {
                let (preferred, index) = (rest.first(), rest.get(1));
                let spec = [bits, needed, *preferred.unwrap_or(&needed), *index.unwrap_or(&bits)];
                self.pointers.insert(space, spec);
            }
            (b'i' | b'f' | b'v' | b'a', Some(&[bits, needed, ref rest @ ..])) => {
                self.alignments.insert((kind, bits), [needed, *rest.first().unwrap_or(&needed)]);
            }
            (b'p' | b'i' | b'f' | b'v' | b'a', _) => return None,
            _ => self.others.push(spec.to_owned()),
        }
        Some(())
    }

    /// Whether the most significant byte comes first.
    pub fn is_big_endian(&self) -> bool {
        self.is_big_endian
    }

    fn pointer(&self, space: u64) -> [u64; 4] {
        *self.pointers.get(&space).or(self.pointers.get(&0)).unwrap_or(&[64; 4])
    }

    /// The width of a pointer in bits, and its alignment in bytes.
    pub(super) fn pointer_shape(&self, space: u64) -> (u64, u64) {
        let [bits, needed, ..] = self.pointer(space);
        (bits, (needed / 8).max(1))
    }

    /// The width in which addresses are computed, in the address space where it is least.
    pub(super) fn least_index_bits(&self) -> u64 {
        self.pointers.values().map(|&[.., index]| index).min().unwrap_or(64)
    }

    /// The alignment in bytes of an integer (`i`), a float (`f`), a vector (`v`) or a struct (`a`).
    pub(super) fn alignment(&self, kind: u8, bits: u64) -> Option<u64> {
        let mut of_kind = self.alignments.range((kind, 0)..=(kind, u64::MAX));
        let listed = match kind {
            b'i' => of_kind.clone().find(|(key, _)| key.1 >= bits).or(of_kind.next_back()),
            _ => of_kind.find(|(key, _)| key.1 == bits),
        };
        match listed {
            Some((_, [needed, _])) => Some((needed / 8).max(1)),
            None => bits.div_ceil(8).checked_next_power_of_two(),
        }
    }
}
