//! Takes all stages from one compile, through the plug-in.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::{io, thread};

use mirlathe_ir::{IrModule, Module, ReadError};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::error::Error;
use super::report::PassRun;
use super::tally::{Tally, Transition};
use crate::plugin::{Failure, Message, Plan, converse};
use crate::process::Inherited;

/// So many messages may wait while others are checked. Then the compile waits too.
const BACKLOG: usize = 64;

/// A batch grows to so much MIR, but has a step for each thread in any case.
const BATCH_BYTES: usize = 64 << 20;

/// Checks what `compile` does, which must load the plug-in and inherit the file.
pub(super) fn run<T: Send>(
    tally: &mut Tally,
    compile: impl FnOnce(&Inherited) -> T + Send,
) -> Result<T, Error> {
    let mut plan = Plan::default();
    plan.watch();
    let (sender, messages) = sync_channel(BACKLOG);
    let (result, talk) = thread::scope(|scope| -> io::Result<_> {
        let listen = move || converse(&plan, compile, |it| sender.send(it).map(|()| String::new()));
        let listener = thread::Builder::new().spawn_scoped(scope, listen)?;
        Watcher { tally, functions: FxHashMap::default(), selector: None }.take_all(messages);
        listener.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    match talk {
        Err(Failure::Plugin(cause)) => Err(Error::Unfit(cause)),
        Ok(_) | Err(Failure::Ours(_)) => Ok(result),
    }
}

/// A function as it last was.
#[derive(Default)]
struct State {
    name: String,
    ir: Option<IrModule>,
    module: Option<Arc<Module>>,
}

struct Watcher<'a, 'o> {
    tally: &'a mut Tally<'o>,
    functions: FxHashMap<usize, State>,
    /// The place of the pass that makes the first code.
    selector: Option<usize>,
}

/// A message with its IR and its MIR read.
struct Read {
    message: Message,
    ir: Option<IrModule>,
    module: Option<Result<Module, ReadError>>,
}

impl Watcher<'_, '_> {
    fn take_all(mut self, messages: Receiver<Message>) {
        while let Ok(first) = messages.recv() {
            let (mut batch, mut bytes) = (vec![first], 0);
            while (bytes < BATCH_BYTES || batch.len() < rayon::current_num_threads())
                && !matches!(batch[0], Message::Pipeline { .. })
                && let Ok(next) = messages.try_recv()
            {
                bytes += if let Message::Changed { text, .. } = &next { text.len() } else { 0 };
                batch.push(next);
            }
            let runs = &self.tally.runs;
            let batch: Vec<Read> =
                batch.into_par_iter().map(|message| read(message, runs)).collect();
            let steps: Vec<_> = batch.into_iter().filter_map(|read| self.take(read)).collect();
            self.tally.check(&steps);
            steps.into_par_iter().for_each(drop);
        }
    }

    fn take(&mut self, Read { message, ir, module }: Read) -> Option<Transition> {
        match message {
            Message::Pipeline { passes, .. } => {
                let passes = passes.into_iter().chain([("asm-printer".to_owned(), 0)]);
                let runs =
                    passes.map(|(name, instance)| PassRun { name, instance, changes: false });
                self.tally.set_pipeline(runs.collect());
                None
            }
            Message::Changed { place, function, .. } if place < self.tally.runs.len() => {
                self.advance(place, function, ir, module?)
            }
            Message::Finished { function } => self.functions.remove(&function).and(None),
            Message::Changed { .. } | Message::Edit { .. } => None,
        }
    }

    fn advance(
        &mut self,
        place: usize,
        number: usize,
        ir: Option<IrModule>,
        module: Result<Module, ReadError>,
    ) -> Option<Transition> {
        let state = self.functions.entry(number).or_default();
        state.ir = ir.or(state.ir.take());
        let before = state.module.take();
        let mut module = match module {
            Ok(module) => module,
            Err(error) => {
                self.tally.observer.note(&format!("cannot read LLVM's MIR: {error}"));
                self.tally.leave_undecided(place, number, &state.name);
                return None;
            }
        };
        // A function has no code before selection, nor after GlobalISel has given up on it.
        let function = module.functions.first().filter(|it| it.layout().entry().is_some())?;
        state.name = function.name().to_owned();
        module.ir = state.ir.clone();
        let after = state.module.insert(Arc::new(module)).clone();
        if let Some(before) = before {
            return Some(Transition {
                places: vec![place],
                number,
                selects: false,
                modules: [before, after],
            });
        }
        if place <= *self.selector.get_or_insert(place) {
            return self.tally.begin(vec![place], number, &after);
        }
        self.tally.leave_undecided(place, number, &state.name);
        None
    }
}

fn read(mut message: Message, runs: &[PassRun]) -> Read {
    let Message::Changed { place, ir, text, .. } = &mut message else {
        return Read { message, ir: None, module: None };
    };
    let name = runs.get(*place).map_or(String::new(), |run| format!("after {run}"));
    let ir = ir.take().and_then(|text| Module::parse(&name, text).ok()?.ir);
    // The stages that share the IR then share its index too.
    ir.iter().for_each(|ir| _ = ir.items());
    let module = Some(Module::parse(name, std::mem::take(text)));
    Read { message, ir, module }
}
