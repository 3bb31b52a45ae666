//! What each cell holds, now and at every earlier moment of the run.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::product::Node;
use crate::program::Cell;
use crate::terms::Value;
use crate::verdict::Side;

type Key = (Side, Cell);

/// The run walks trees of nodes depth first, and takes back a node's writes when it leaves it. Each
/// change is kept with its moment, so that no node needs a copy of all cells.
#[derive(Default)]
pub(crate) struct Cells {
    /// `None` means what the cell held at the tree's root.
    history: FxHashMap<Key, Vec<(u32, Option<Value>)>>,
    undo: Vec<(Key, Option<Value>)>,
    pub(crate) now: u32,
    /// The nodes that write each cell.
    writers: FxHashMap<Key, SmallVec<[Node; 1]>>,
}

impl Cells {
    pub(crate) fn at(&self, key: Key, moment: u32) -> Option<&Value> {
        let changes = self.history.get(&key)?;
        let count = match changes.last() {
            Some(&(last, _)) if last <= moment => changes.len(),
            _ => changes.partition_point(|&(when, _)| when <= moment),
        };
        changes[count.checked_sub(1)?].1.as_ref()
    }

    pub(crate) fn writers(&self, key: Key) -> &[Node] {
        self.writers.get(&key).map_or(&[], |it| it)
    }

    pub(crate) fn set(&mut self, node: Node, key: Key, value: Value) {
        let writers = self.writers.entry(key).or_default();
        writers.extend((writers.last() != Some(&node)).then_some(node));
        let changes = self.history.entry(key).or_default();
        match changes.last_mut() {
            Some(last) if last.0 == self.now => last.1 = Some(value),
            last => {
                self.undo.push((key, last.and_then(|last| last.1.clone())));
                changes.push((self.now, Some(value)));
            }
        }
    }

    /// Begins a new moment, and returns a mark to come back to.
    pub(crate) fn enter(&mut self) -> usize {
        self.now += 1;
        self.undo.len()
    }

    pub(crate) fn leave(&mut self, mark: usize) {
        self.now += 1;
        for (key, old) in self.undo.drain(mark..).rev() {
            self.history.entry(key).or_default().push((self.now, old));
        }
    }
}
