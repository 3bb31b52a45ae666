//! Runs the passes inside the compiler's own pipeline, through the plug-in.

use std::path::PathBuf;

use mirlathe_ir::Module;
use mirlathe_passes::Stage;
use mirlathe_targets::{Arch, Target, TargetSpec, restart};

use super::error::Error;
use super::options::Passes;
use super::selection::Selection;
use super::session::{Session, write_mir};
use super::summary::{Direct, Summary};
use crate::clang::{Command, llc_flags};
use crate::handover::{BYPASSED_ONCE_ALLOCATED, HandOver, plugin_points, replaced_passes};
use crate::plugin::{self, Failure, Kept, Message, Plan, Plugin, Sending, converse};
use crate::process::Job;
use crate::tools;

/// A place in the pipeline where passes run.
struct Stop {
    /// The latest stage among the passes.
    stage: Stage,
    /// Their places in the user's list.
    passes: Vec<usize>,
    /// Its number in the plan.
    point: usize,
    /// The numbers of the points that keep the MIR before and after it, with their files.
    kept: Option<[(usize, PathBuf); 2]>,
}

/// Carries out `compiler`, and returns its exit status.
pub(super) fn compile(
    session: &Session,
    compiler: &Command,
    plugin: &Plugin,
    selection: Selection,
    passes: &mut dyn Passes,
    summary: &mut Summary,
) -> Result<u8, Error> {
    let (plan, stops) = plan(session, compiler, &selection, passes.take_all_functions());
    // The plug-in writes the CPU and the features on each function.
    let target = Target::new(&TargetSpec::of_triple(compiler.text("-triple")));
    summary.direct = Some(Direct::NoPoint);
    let mut unit = Unit { session, compiler, target, stops, passes, summary };
    let command = compiler.with(plugin.flags());
    let run = |socket: &_| session.run_as_it_stands(&command, None, Some(socket));
    let conversation = converse(&plan, run, |message| unit.answer(message));
    match conversation.map_err(|cause| unit.failure(cause))? {
        (0, Ok(kept)) => unit.keep(&kept, selection.arch).map(|()| 0),
        (status, Ok(_)) => Ok(status),
        (_, Err(Failure::Ours(error))) => Err(error),
        (_, Err(Failure::Plugin(cause))) => Err(unit.failure(cause.trim_end())),
    }
}

/// With no pass there is one stop, after allocation.
fn plan(
    session: &Session,
    compiler: &Command,
    selection: &Selection,
    replaces_all: bool,
) -> (Plan, Vec<Stop>) {
    let groups = [Stage::Ssa, Stage::PhiElimination, Stage::AfterAllocation].map(|group| {
        let group_of = |stage: Stage| {
            if stage == Stage::Allocation {
                Stage::PhiElimination
            } else {
                stage.min(Stage::AfterAllocation)
            }
        };
        let members = selection.stages.iter().filter(|it| group_of(it.1) == group);
        let stage = members.clone().map(|it| it.1).max().unwrap_or(group);
        (stage, Vec::from_iter(members.map(|it| it.0)))
    });
    let is_wanted = |(stage, passes): &(Stage, Vec<usize>)| {
        let is_baseline = *stage == Stage::AfterAllocation && selection.stages.is_empty();
        !passes.is_empty()
            || is_baseline
            || (session.options.round_trip && *stage != Stage::PhiElimination)
    };
    let groups: Vec<_> = groups.into_iter().filter(is_wanted).collect();
    let (mut plan, mut stops, is_numbered) = (Plan::default(), Vec::new(), groups.len() > 1);
    for ((stage, passes), number) in groups.into_iter().zip(1..) {
        let places = plugin_points(stage, selection.arch);
        let keep = |plan: &mut Plan, when| {
            let path = session.options.kept_path(compiler, is_numbered.then_some(number), when)?;
            Some((plan.keep(&places), path))
        };
        let (before, point, after) =
            (keep(&mut plan, "before"), plan.edit(&places), keep(&mut plan, "after"));
        // The functions that our lowering is not given still need LLVM's.
        if replaces_all || stage != Stage::PhiElimination {
            replaced_passes(stage, selection.arch).iter().for_each(|pass| plan.remove(pass));
        }
        if stage == Stage::Allocation {
            BYPASSED_ONCE_ALLOCATED.iter().for_each(|pass| plan.bypass(pass));
        }
        stops.push(Stop { stage, passes, point, kept: before.zip(after).map(Into::into) });
    }
    (plan, stops)
}

struct Unit<'a> {
    session: &'a Session<'a>,
    compiler: &'a Command,
    target: Target,
    stops: Vec<Stop>,
    passes: &'a mut dyn Passes,
    summary: &'a mut Summary,
}

impl Unit<'_> {
    fn failure(&self, cause: impl ToString) -> Error {
        Error::Edit { file: self.compiler.input().to_owned(), cause: cause.to_string() }
    }

    fn name(&self) -> String {
        format!("MIR of {}", self.compiler.input().display())
    }

    fn answer(&mut self, message: Message) -> Result<String, Error> {
        match message {
            Message::Edit { point, function, text } => return self.edit(point, function, text),
            Message::Pipeline { points, .. }
                if self.stops.iter().all(|it| points.contains(&it.point)) =>
            {
                (self.summary.direct, self.summary.is_in_process) = (None, true);
            }
            Message::Pipeline { .. } | Message::Changed { .. } | Message::Finished { .. } => {}
        }
        Ok(String::new())
    }

    /// The script for the function with this `number` in the file.
    fn edit(&mut self, point: usize, number: usize, text: String) -> Result<String, Error> {
        self.summary.functions = self.summary.functions.max(number + 1);
        let stop = self.stops.iter().find(|stop| stop.point == point);
        let stop =
            stop.ok_or_else(|| self.failure("the plug-in stopped where it was not asked to"))?;
        let before = Module::parse(self.name(), text).map_err(|error| self.failure(error))?;
        let mut after = before.clone();
        match self.passes.apply(&stop.passes, &mut after, &self.target, number) {
            Ok(changed) => self.summary.changed.extend(changed),
            Err(status) => {
                // The whole file would come only at the end of the compile.
                stop.kept.iter().try_for_each(|[(_, path), _]| write_mir(path, &before))?;
                return Err(Error::Pass(status));
            }
        }
        let ([old], [new]) = (&before.functions[..], &after.functions[..]) else {
            return Err(self.failure("the plug-in did not send one function"));
        };
        let sending =
            if self.session.options.round_trip { Sending::Everything } else { Sending::Changes };
        let script = plugin::script(old, new, &self.target.subtarget(&after, new), sending);
        script
            .map_err(|why| self.failure(format!("cannot apply an edit to `{}`: {why}", old.name())))
    }

    /// Writes the files of `--save-temps`.
    fn keep(&mut self, kept: &Kept, arch: Arch) -> Result<(), Error> {
        for stop in self.stops.iter().filter(|_| self.summary.direct.is_none()) {
            let Some(files) = &stop.kept else { continue };
            for (point, path) in files {
                let mut module =
                    kept.module(*point, &self.name()).map_err(|error| self.failure(error))?;
                restart::repair(&mut module, &self.target);
                write_mir(path, &module)?;
                self.summary.llc = self.llc(stop.stage, arch, &module);
            }
            self.summary.mir.push(files.clone().map(|(_, path)| path).into());
        }
        Ok(())
    }

    /// The llc that goes on from the MIR of a stop, as far as a restart can.
    fn llc(&self, stage: Stage, arch: Arch, module: &Module) -> Option<String> {
        let hand_over = if llc_flags::level(self.compiler) > 0 {
            HandOver::for_stage
        } else {
            HandOver::unoptimized
        };
        let start = match hand_over(stage, arch) {
            HandOver { stop, start } if stop != start || llc_flags::level(self.compiler) == 0 => {
                start
            }
            _ => plugin_points(stage, arch)[0],
        };
        let flags = llc_flags::for_llc(self.compiler, module.ir.as_ref()?.text());
        let kind = if self.compiler.has("-emit-obj") { "-filetype=obj" } else { "-filetype=asm" };
        Some(
            Job::new(tools::llvm("llc").ok()?)
                .args(flags)
                .args([&start.start_flag(), kind])
                .to_string(),
        )
    }
}
