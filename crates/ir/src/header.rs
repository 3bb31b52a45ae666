//! A function's YAML keys, kept as text.

use std::sync::Arc;

use crate::yaml::{self, Node, Splices, truth};
use crate::{Source, Span, Symbol};

/// The top-level keys of a function, in order.
///
/// The rows of `registers`, `liveins`, `stack`, `fixedStack`, `constants`, `jumpTable`, `callSites`
/// and `calledGlobals` belong to the model, which brings them up to date when it prints: change
/// those through the [`Function`](crate::Function). Names in this text are the ones that were read.
#[derive(Clone, Debug)]
pub struct Header {
    pub(crate) source: Arc<Source>,
    pub(crate) sections: Vec<Section>,
}

/// One top-level key with all lines up to the next. The text of `body` is not used.
#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub(crate) key: Symbol,
    pub(crate) span: Span,
    pub(crate) edited: Option<String>,
}

/// One step of a path into the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step<'a> {
    /// Into a mapping.
    Key(&'a str),
    /// Into a sequence.
    Index(usize),
}

impl Header {
    /// The keys other than `body`.
    pub fn keys(&self) -> impl Iterator<Item = &'static str> {
        self.sections.iter().map(|section| section.key.as_str()).filter(|&key| key != "body")
    }

    /// The value of a top-level key, parsed on each call.
    pub fn get(&self, key: &str) -> Option<Node> {
        yaml::parse_entry(self.text(self.section(key)?)).ok()
    }

    /// The scalar at `path`, such as `["frameInfo", "hasCalls"]`.
    pub fn scalar(&self, path: &[&str]) -> Option<String> {
        let (key, inner) = path.split_first()?;
        let root = self.get(key)?;
        inner.iter().try_fold(&root, |node, key| node.get(key))?.as_str().map(str::to_owned)
    }

    /// The text of a top-level key and its value, for a look that is cheaper than parsing.
    pub fn raw(&self, key: &str) -> Option<&str> {
        self.section(key).map(|section| self.text(section))
    }

    /// The truth value of a top-level key.
    pub fn flag(&self, key: &str) -> Option<bool> {
        let (_, value) = self.text(self.section(key)?).split_once(':')?;
        truth(value.trim()).or_else(|| truth(self.get(key)?.as_str()?))
    }

    /// The first line of a top-level key in the source.
    pub fn span(&self, key: &str) -> Option<Span> {
        let span = self.section(key)?.span;
        let line = self.source.slice(span).lines().next()?;
        Some(Span { start: span.start, end: span.start + line.trim_end().len() as u32 })
    }

    /// Sets a top-level truth value.
    pub fn set_flag(&mut self, key: &str, value: bool) {
        self.set(&[Step::Key(key)], if value { "true" } else { "false" });
    }

    /// Sets the value at `path` to `yaml`, a value on one line. The last key is added if it is
    /// missing. Returns whether the path led anywhere.
    pub fn set(&mut self, path: &[Step], yaml: &str) -> bool {
        if let [Step::Key(key)] = path
            && *key != "body"
        {
            self.ensure(key);
        }
        self.edit(path, |splices, parent, step| {
            match step {
                Step::Key(key) => splices.set(parent, key, yaml),
                Step::Index(index) => splices.replace(parent.items().get(index)?, yaml),
            }
            Some(())
        })
    }

    /// Removes the entry or item at `path`. Returns whether it was there.
    pub fn remove(&mut self, path: &[Step]) -> bool {
        if let [Step::Key(key)] = path {
            let before = self.sections.len();
            self.sections.retain(|section| section.key != *key || matches!(*key, "body" | "name"));
            return self.sections.len() < before;
        }
        self.edit(path, |splices, parent, step| {
            let keep: Vec<bool> = match step {
                Step::Key(key) => parent.entries().iter().map(|(name, _)| name != key).collect(),
                Step::Index(index) => (0..parent.items().len()).map(|i| i != index).collect(),
            };
            keep.contains(&false).then(|| splices.rewrite_items(parent, &keep, &[]))
        })
    }

    /// Removes the entries inside the top-level `key`, at any depth, for which `keep` is false. It
    /// is not asked about what an entry holds if it drops the entry.
    pub fn retain_in(&mut self, key: &str, mut keep: impl FnMut(&str, &Node) -> bool) {
        let Some(index) = self.position(key) else { return };
        let text = self.text(&self.sections[index]);
        let Ok(root) = yaml::parse_entry(text) else { return };
        let mut splices = Splices::new(text, self.source.newline());
        let mut pending = std::collections::VecDeque::from([&root]);
        while let Some(node) = pending.pop_front() {
            let kept: Vec<bool> = node.entries().iter().map(|(key, it)| keep(key, it)).collect();
            let staying = node.entries().iter().zip(&kept).filter(|(_, kept)| **kept);
            pending.extend(node.items().iter().chain(staying.map(|((_, child), _)| child)));
            if kept.contains(&false) {
                splices.rewrite_items(node, &kept, &[]);
            }
        }
        self.sections[index].edited = Some(splices.apply().into_owned());
    }

    fn edit(
        &mut self,
        path: &[Step],
        change: impl FnOnce(&mut Splices, &Node, Step) -> Option<()>,
    ) -> bool {
        let edit = || {
            let (&last, parents) = path.split_last()?;
            let Step::Key(key) = path[0] else { return None };
            let index = self.position(key)?;
            let text = self.text(&self.sections[index]);
            let root = yaml::parse(text).ok()?;
            let parent = parents.iter().try_fold(&root, |node, step| match *step {
                Step::Key(key) => node.get(key),
                Step::Index(index) => node.items().get(index),
            })?;
            let mut splices = Splices::new(text, self.source.newline());
            change(&mut splices, parent, last)?;
            Some((index, splices.apply().into_owned()))
        };
        edit().map(|(index, text)| self.sections[index].edited = Some(text)).is_some()
    }

    /// Adds `key`, with no value, before the body if it is missing.
    pub(crate) fn ensure(&mut self, key: &str) {
        if self.section(key).is_none() {
            let at = self.sections.iter().position(|section| section.key == "body");
            let first = self.sections.first().map_or("", |first| self.source.slice(first.span));
            let indent = &first[..crate::source::indentation(first)];
            let edited = Some(format!("{indent}{key}:{}", self.source.newline()));
            let section = Section { key: key.into(), span: Span::default(), edited };
            self.sections.insert(at.unwrap_or(self.sections.len()), section);
        }
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.sections.iter().position(|section| section.key == key && key != "body")
    }

    fn section(&self, key: &str) -> Option<&Section> {
        self.position(key).map(|index| &self.sections[index])
    }

    pub(crate) fn text<'a>(&'a self, section: &'a Section) -> &'a str {
        section.edited.as_deref().unwrap_or_else(|| self.source.slice(section.span))
    }
}
