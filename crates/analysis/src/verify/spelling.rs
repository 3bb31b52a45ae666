//! Names that no table has, and the known ones that they may be misspellings of.

use mirlathe_ir::{Inst, InstData, Symbol, schema};
use mirlathe_targets::{Arch, Table};
use rustc_hash::FxHashMap;

use super::{Rule, Subject, Suggestion, Verifier};

const NO_SUCH_KEY: &str = "llc knows no such key";

/// The one of `known` that is nearest to `wrong`, if a slip of the hand can explain the difference.
fn nearest(wrong: &str, known: impl Iterator<Item = &'static str>) -> Option<&'static str> {
    let most = if wrong.len() < 8 { 1 } else { 2 };
    let letters =
        |word: &str| word.bytes().fold(0u64, |set, it| set | 1 << (it.to_ascii_lowercase() % 64));
    let (lower, own) = (wrong.to_ascii_lowercase(), letters(wrong));
    // A table has tens of thousands of names, and these two tests rule out nearly all.
    let near = known.filter(|name| {
        name.len().abs_diff(wrong.len()) <= most
            && (letters(name) ^ own).count_ones() <= 2 * most as u32
    });
    let scored = near.map(|name| (strsim::osa_distance(&lower, &name.to_ascii_lowercase()), name));
    let close = scored.filter(|&(distance, _)| distance <= most);
    let best = close.min_by_key(|&(distance, name)| (distance, strsim::osa_distance(wrong, name)));
    best.map(|(_, name)| name)
}

/// The target flags in `data`, each with the index of its operand.
fn target_flags(data: &InstData) -> impl Iterator<Item = (usize, &'static str)> {
    let lists = data.operands.iter().enumerate();
    let lists = lists.filter_map(|(index, operand)| Some((index, operand.target_flags?.as_str())));
    lists.flat_map(|(index, list)| list.split(',').map(move |flag| (index, flag.trim())))
}

impl Verifier<'_> {
    /// Adds to the last finding the one of `known` that `wrong` may stand for.
    pub(super) fn suggest(&mut self, wrong: &str, known: impl Iterator<Item = &'static str>) {
        // The search is slow, and only people want its result.
        if self.warns {
            self.suggest_just(wrong, nearest(wrong, known));
        }
    }

    pub(super) fn suggest_register(&mut self, table: Table, wrong: Symbol) {
        self.suggest(wrong.as_str(), table.registers().map(|reg| table.register_name(reg)));
    }

    fn suggest_just(&mut self, wrong: &str, right: Option<&'static str>) {
        if let Some((finding, right)) = self.findings.last_mut().zip(right) {
            finding.suggestion = Some(Suggestion { wrong: Symbol::new(wrong), right });
        }
    }

    pub(super) fn spelling(&mut self) {
        self.keys();
        let mut guesses = FxHashMap::default();
        for inst in self.function.layout().all_insts() {
            self.opcode_name(inst, &mut guesses);
            self.target_flag_names(inst);
            self.flag_names(inst);
        }
        let function = self.function;
        for span in function.layout().blocks().flat_map(|block| function.unknown_lines(block)) {
            let key = function.source().slice(span).split(':').next().unwrap_or("").trim();
            let right = nearest(key, ["liveins", "successors"].into_iter()).filter(|&it| it != key);
            self.near_miss(Subject::Text(span), NO_SUCH_KEY, key, right);
        }
    }

    /// Warns of `wrong` only if it is like a known name. Any other is taken to be from a newer LLVM or a fork.
    fn near_miss(
        &mut self,
        subject: Subject,
        summary: &'static str,
        wrong: &str,
        right: Option<&'static str>,
    ) {
        if right.is_some() {
            self.report(Rule::Spelling, subject, summary, wrong);
            self.suggest_just(wrong, right);
        }
    }

    fn flag_names(&mut self, inst: Inst) {
        let data = &self.function[inst];
        let words = |list: Option<Symbol>| list.into_iter().flat_map(|it| it.as_str().split(' '));
        let of_registers = data.regs().flat_map(|(_, operand)| words(operand.other_flags));
        let of_memory = data.memory.iter().flat_map(|access| words(access.other_flags));
        let all = (words(data.other_flags)
            .map(|it| (it, nearest(it, schema::instruction_flags()))))
        .chain(of_registers.map(|it| (it, nearest(it, schema::register_flags()))))
        .chain(of_memory.map(|it| (it, nearest(it, schema::memory_flags()))));
        for (wrong, right) in all {
            self.near_miss(Subject::Inst(inst), "llc knows no such flag", wrong, right);
        }
    }

    fn keys(&mut self) {
        for schema::UnknownKey { section, span } in self.function.header().unknown_keys() {
            let key = self.function.source().slice(span);
            let right = nearest(key, schema::known_keys(section));
            // Each target has keys of its own there.
            if right.is_some() || section != Some("machineFunctionInfo") {
                self.report(Rule::Spelling, Subject::Text(span), NO_SUCH_KEY, key);
                self.suggest_just(key, right);
            }
        }
    }

    fn opcode_name(&mut self, inst: Inst, guesses: &mut FxHashMap<Symbol, Option<&'static str>>) {
        let data = &self.function[inst];
        let is_unknown = self.opcode(inst).is_none() && !data.is_unread();
        let Some(table) = self.subtarget.table().filter(|_| is_unknown) else { return };
        let name = data.opcode.as_str();
        let guess = || nearest(name, table.opcodes().map(|opcode| opcode.name()));
        let right = *guesses.entry(data.opcode).or_insert_with(guess);
        self.near_miss(Subject::Inst(inst), "the table has no such opcode", name, right);
    }

    fn target_flag_names(&mut self, inst: Inst) {
        let Some(known) = self.subtarget.arch().map(Arch::operand_flags) else { return };
        for (index, flag) in target_flags(&self.function[inst]) {
            if !known.clone().any(|name| name == flag) {
                let summary = "the target has no such flag";
                self.report(Rule::Spelling, Subject::Operand(inst, index), summary, flag);
                self.suggest(flag, known.clone());
            }
        }
    }
}
