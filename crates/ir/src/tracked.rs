//! An arena that remembers what its entries were when they were read.

use cranelift_entity::{EntityRef, Keys, PrimaryMap};
use rustc_hash::FxHashMap;

/// The first mutable access to an entry that came from the file keeps a copy of it. The printer
/// compares the two, so an entry that was touched but not changed keeps its source text.
#[derive(Clone, Debug)]
pub(crate) struct Tracked<K: EntityRef, V> {
    values: PrimaryMap<K, V>,
    originals: FxHashMap<usize, V>,
    /// How many entries came from the file.
    read: usize,
}

impl<K: EntityRef, V> Default for Tracked<K, V> {
    fn default() -> Self {
        Tracked { values: PrimaryMap::new(), originals: FxHashMap::default(), read: 0 }
    }
}

impl<K: EntityRef, V: Clone> Tracked<K, V> {
    pub(crate) fn push(&mut self, value: V) -> K {
        self.values.push(value)
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }

    pub(crate) fn keys(&self) -> Keys<K> {
        self.values.keys()
    }

    #[inline]
    pub(crate) fn get(&self, key: K) -> &V {
        &self.values[key]
    }

    pub(crate) fn get_mut(&mut self, key: K) -> &mut V {
        let value = &mut self.values[key];
        if key.index() < self.read {
            self.originals.entry(key.index()).or_insert_with(|| value.clone());
        }
        value
    }

    /// Declares the entries so far to be the file's.
    pub(crate) fn finish_reading(&mut self) {
        self.read = self.values.len();
        self.values.shrink_to_fit();
    }

    /// The entry as it was read; `None` if it was made later.
    pub(crate) fn original(&self, key: K) -> Option<&V> {
        (key.index() < self.read).then(|| self.touched(key).unwrap_or(&self.values[key]))
    }

    /// The entry as it was read, if it may have changed since.
    #[inline]
    pub(crate) fn touched(&self, key: K) -> Option<&V> {
        self.originals.get(&key.index())
    }
}
