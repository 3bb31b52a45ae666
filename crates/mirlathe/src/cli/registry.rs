//! The passes that a list may name: ours, and those of a program that stands in for `mirlathe`.

use std::sync::Arc;

use anyhow::{Result, bail};
use mirlathe_ir::Function;
use mirlathe_passes::{Change, Context, PASSES, Pass, PassInfo, Pipeline, split_list};

#[derive(Default)]
pub(crate) struct Registry {
    added: Vec<(&'static PassInfo, Arc<dyn Pass>)>,
}

/// A list may name a pass twice.
struct Shared(Arc<dyn Pass>);

impl Pass for Shared {
    fn run(&self, function: &mut Function, context: &mut Context) -> Change {
        self.0.run(function, context)
    }
}

impl Registry {
    pub(crate) fn add(&mut self, info: &'static PassInfo, pass: impl Pass + 'static) {
        self.added.retain(|(other, _)| other.name != info.name);
        self.added.push((info, Arc::new(pass)));
    }

    fn find(&self, name: &str) -> Option<&(&'static PassInfo, Arc<dyn Pass>)> {
        self.added.iter().find(|(info, _)| info.name == name)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &'static PassInfo> {
        let ours = PASSES.iter().copied().filter(|pass| self.find(pass.name).is_none());
        ours.chain(self.added.iter().map(|&(info, _)| info))
    }

    /// The passes of `list`, with the flags of LLVM's that set options.
    pub(super) fn pipeline(&self, list: &str, llvm_flags: &[(&str, &str)]) -> Result<Pipeline> {
        let mut pipeline = Pipeline::default();
        for item in split_list(list) {
            let name = item.split('<').next().unwrap_or(item);
            match self.find(name) {
                Some(_) if name != item => bail!("{name} has no options"),
                Some((info, pass)) => pipeline.push(info, Shared(pass.clone())),
                None if self
                    .all()
                    .any(|pass| pass.name == name || pass.aliases.contains(&name)) =>
                {
                    pipeline.append(Pipeline::parse_with_flags(item, llvm_flags)?);
                }
                None => {
                    let all = Vec::from_iter(self.all().map(|pass| pass.name)).join(", ");
                    bail!("there is no pass `{name}`; the passes are {all}");
                }
            }
        }
        Ok(pipeline)
    }
}
