//! An open file. Each function is read and verified on its own, and again only when its text or the IR
//! that it names has changed, so an edit costs little more than its function does.

use std::sync::Arc;

use mirlathe_ir::{
    Function, Inst, IrItemKind, IrModule, Module, ReadError, Source, function_ranges,
};
use mirlathe_targets::{Origin, Subtarget, Table, Target, TargetSpec};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::problems::{self, Problem};
use crate::text::{Bytes, Range, Text};
use crate::tokens::{self, Token};

/// What the command line says of the target. It goes before what a file says.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// `-mtriple` and the like.
    pub flags: TargetSpec,
    /// An imported table.
    pub table: Option<Table>,
}

/// The document of one function.
pub(crate) struct Part {
    /// Where it is in the file. All else about it counts from its start.
    pub(crate) range: Bytes,
    source: Arc<Source>,
    /// Its place in the module, unless it has no name.
    function: Option<usize>,
    pub(crate) syntax: Vec<Problem>,
    /// `None` while they are yet to be found.
    findings: Option<Vec<Problem>>,
}

pub(crate) struct Document {
    pub(crate) text: Text,
    pub(crate) version: Option<i64>,
    /// Whether the text has changed since the last [`Document::update`].
    pub(crate) is_stale: bool,
    /// Read from what stands above the first function, and given the functions of all parts.
    module: Option<Module>,
    head_errors: Vec<Problem>,
    target: Target,
    pub(crate) parts: Vec<Part>,
}

/// A function's part of a file, with what a request needs of it.
pub(crate) struct Scope<'d> {
    pub(crate) document: &'d Document,
    pub(crate) part: &'d Part,
    pub(crate) text: &'d str,
    pub(crate) function: Option<&'d Function>,
    pub(crate) subtarget: Subtarget,
}

/// The module in `text`, if it is MIR at all, its source, and its errors.
fn read(text: &str) -> (Option<Module>, Arc<Source>, Vec<Problem>) {
    let problems = |errors: &[ReadError]| errors.iter().map(Problem::of_syntax).collect();
    match Module::parse_with_errors("", text) {
        Ok((module, errors)) => {
            let source = module.source().clone();
            (Some(module), source, problems(&errors))
        }
        Err(error) => (None, error.file.clone(), problems(&[error])),
    }
}

/// The names of the items in which two IR modules differ; `None` if that may concern any function.
fn changed_names<'a>(old: &'a IrModule, new: &'a IrModule) -> Option<Vec<&'a str>> {
    const MOST: usize = 8;
    let [old, new] = [old, new].map(|ir| {
        let items = ir
            .items()
            .iter()
            .map(|it| (it.kind, &ir.text()[it.name.clone()], &ir.text()[it.lines.clone()]));
        Vec::from_iter(items)
    });
    let same = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let same_end =
        old[same..].iter().rev().zip(new[same..].iter().rev()).take_while(|(a, b)| a == b).count();
    let changed =
        Vec::from_iter([&old, &new].into_iter().flat_map(|all| &all[same..all.len() - same_end]));
    let is_local = |kind| !matches!(kind, IrItemKind::Attributes | IrItemKind::Other);
    (changed.len() <= MOST && changed.iter().all(|it| is_local(it.0) && !it.1.contains('\\')))
        .then(|| changed.iter().map(|it| it.1.trim_start_matches('@').trim_matches('"')).collect())
}

impl Document {
    pub(crate) fn new(text: String, version: Option<i64>, settings: &Settings) -> Document {
        let target =
            settings.table.into_iter().fold(Target::new(&settings.flags), Target::with_table);
        let text = Text::new(text);
        let (head_errors, parts) = (Vec::new(), Vec::new());
        Document { text, version, is_stale: true, module: None, head_errors, target, parts }
    }

    /// Reads and verifies what has changed.
    pub(crate) fn update(&mut self, settings: &Settings) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        let mut old = self.module.take();
        let old_functions = old.as_mut().map(|module| std::mem::take(&mut module.functions));
        let old_functions = old_functions.unwrap_or_default();
        let old_names = FxHashSet::from_iter(old_functions.iter().map(|it| it.name().to_owned()));
        let functions = self.read_parts(old_functions);
        let Some(mut module) = self.read_head(old) else {
            return self.parts.clear();
        };
        module.functions = functions;
        // Without IR, the functions of the file are the globals that code may name.
        let names = || module.functions.iter().map(Function::name);
        if module.ir.is_none() && FxHashSet::from_iter(names().map(str::to_owned)) != old_names {
            self.forget_findings(Some(&["@"]));
        }
        let target = Document::choose_target(&module, settings);
        if target.spec() != self.target.spec() {
            self.target = target;
            self.forget_findings(None);
        }
        let pending = Vec::from_iter(self.parts.iter_mut().filter(|part| part.findings.is_none()));
        pending.into_par_iter().for_each(|part| {
            let of = |function| problems::of_function(&module, function, &self.target);
            part.findings =
                Some(part.function.map(|at| of(&module.functions[at])).unwrap_or_default());
        });
        self.module = Some(module);
    }

    /// Makes the parts anew, from old ones where the text is the same. Returns their functions.
    fn read_parts(&mut self, old_functions: Vec<Function>) -> Vec<Function> {
        let (text, mut old_functions) = (self.text.as_str(), old_functions.into_iter());
        let sources = Vec::from_iter(self.parts.iter().map(|part| part.source.clone()));
        let old = self
            .parts
            .drain(..)
            .map(|part| (part.function.and_then(|_| old_functions.next()), part));
        let mut old = FxHashMap::from_iter(sources.iter().map(|source| source.text()).zip(old));
        let found = Vec::from_iter(
            function_ranges(text).map(|range| (old.remove(&text[range.clone()]), range)),
        );
        let parts = found.into_par_iter().map(|(known, range)| match known {
            Some((function, part)) => (function, Part { range, ..part }),
            None => {
                let (module, source, syntax) = read(&text[range.clone()]);
                let function = module.and_then(|mut module| module.functions.pop());
                (function, Part { range, source, function: None, syntax, findings: None })
            }
        });
        let mut functions = Vec::new();
        for (function, part) in parts.collect::<Vec<_>>() {
            self.parts
                .push(Part { function: function.is_some().then_some(functions.len()), ..part });
            functions.extend(function);
        }
        functions
    }

    /// The module of the IR and the `RUN:` lines, which is `old` unless they have changed.
    fn read_head(&mut self, old: Option<Module>) -> Option<Module> {
        let (head, rest) = self.text.as_str().split_at(self.head().end);
        // A comment is MIR with no function, where a blank text would be an error.
        let mut head = format!("{head}\n#\n");
        for at in memchr::memmem::find_iter(rest.as_bytes(), "# RUN:") {
            head.extend([rest[at..].lines().next().unwrap_or(""), "\n"]);
        }
        if old.as_ref().is_some_and(|old| old.source().text() == head) {
            return old;
        }
        let (new, _, errors) = read(&head);
        self.head_errors = errors;
        match [&old, &new].map(|module| module.as_ref().map(|module| &module.ir)) {
            [Some(Some(old)), Some(Some(new))] => {
                self.forget_findings(changed_names(old, new).as_deref())
            }
            [Some(None), Some(None)] => {}
            _ => self.forget_findings(None),
        }
        new
    }

    /// Has the functions verified again that hold one of `names`, or with `None` all.
    fn forget_findings(&mut self, names: Option<&[&str]>) {
        for part in &mut self.parts {
            let holds = |name: &&str| {
                memchr::memmem::find(part.source.text().as_bytes(), name.as_bytes()).is_some()
            };
            part.findings.take_if(|_| names.is_none_or(|names| names.iter().any(holds)));
        }
    }

    /// Where nothing names the target, any table that fits the code is taken.
    fn choose_target(module: &Module, settings: &Settings) -> Target {
        let named = Target::resolve(&settings.flags, module);
        match settings.table {
            Some(table) => named.with_table(table),
            None if named.origin() != Origin::Host || named.fits(module) => named,
            None => Target::best_fit(module)
                .unwrap_or_else(|| Target::new(&TargetSpec::of_triple("unknown"))),
        }
    }

    /// What stands above the first function.
    pub(crate) fn head(&self) -> Bytes {
        0..self.parts.first().map_or(self.text.as_str().len(), |part| part.range.start)
    }

    /// All problems, each with the offset that its place counts from.
    pub(crate) fn problems(&self) -> Vec<(usize, Problem)> {
        /// No editor shows more.
        const MOST: usize = 2000;
        let mut all = Vec::from_iter(self.head_errors.iter().map(|problem| (0, problem.clone())));
        let mut names = FxHashSet::default();
        for part in &self.parts {
            let again = self.function(part).filter(|function| !names.insert(function.name()));
            let own =
                again.map(Problem::of_second_function).into_iter().chain(part.problems().cloned());
            all.extend(
                own.take(MOST.saturating_sub(all.len())).map(|problem| (part.range.start, problem)),
            );
        }
        all
    }

    pub(crate) fn function(&self, part: &Part) -> Option<&Function> {
        self.module.as_ref()?.functions.get(part.function?)
    }

    pub(crate) fn ir(&self) -> Option<&IrModule> {
        self.module.as_ref()?.ir.as_ref()
    }

    pub(crate) fn target(&self) -> &Target {
        &self.target
    }

    /// The function around `offset`, and the offset in it.
    pub(crate) fn scope(&self, offset: usize) -> Option<(Scope<'_>, usize)> {
        let part = self.parts.iter().rfind(|part| part.range.start <= offset)?;
        let function = self.function(part);
        let subtarget = match self.module.as_ref().zip(function) {
            Some((module, function)) => self.target.subtarget(module, function),
            None => self.target.plain_subtarget(),
        };
        let scope = Scope { document: self, part, text: part.source.text(), function, subtarget };
        (offset <= part.range.end).then_some((scope, offset - part.range.start))
    }
}

impl Part {
    pub(crate) fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.syntax.iter().chain(self.findings.iter().flatten())
    }

    pub(crate) fn tokens(&self) -> Vec<Token> {
        tokens::of_function(self.source.text())
    }
}

impl Scope<'_> {
    /// The place in the file of `bytes` of the part.
    pub(crate) fn range(&self, bytes: Bytes) -> Range {
        self.document
            .text
            .range(self.part.range.start + bytes.start..self.part.range.start + bytes.end)
    }

    /// The token that `offset` is in, or else just behind.
    pub(crate) fn token(&self, offset: usize) -> Option<Token> {
        self.part
            .tokens()
            .into_iter()
            .rfind(|it| it.range.start <= offset && offset <= it.range.end)
    }

    /// The name in `token`, without its sigil.
    pub(crate) fn id(&self, token: &Token) -> &str {
        &self.text[token.id.clone()]
    }

    /// The instruction that `offset` is in.
    pub(crate) fn inst(&self, offset: usize) -> Option<Inst> {
        let function = self.function?;
        let holds =
            |&inst: &_| function.inst_span(inst).is_some_and(|it| it.range().contains(&offset));
        function.layout().all_insts().find(holds)
    }
}
