//! The IR module for converted functions: a stub of each, and a declaration of all that they name.
//!
//! The IR in a log is of no use for that, since it is shown in pieces and before later passes change
//! it. Only the triple and the functions' attributes are taken from there.

use std::collections::{BTreeMap, BTreeSet};

use mirlathe_ir::{BlockAttribute, Function, IrName, Operand, OperandKind, Symbol, ir_tokens};
use mirlathe_targets::TargetSpec;
use rustc_hash::FxHashMap;

/// The attributes without a value that steer code generation, and hold for a stub too.
const KEPT: [&str; 8] =
    ["minsize", "noinline", "noredzone", "nounwind", "optnone", "optsize", "strictfp", "uwtable"];

#[derive(Default)]
pub(crate) struct Stubs {
    functions: Vec<Symbol>,
    /// By function, the IR blocks whose addresses are taken.
    blocks: BTreeMap<Symbol, BTreeSet<Symbol>>,
    /// Whether each is called. Unnamed ones must be declared in the order of their numbers.
    globals: BTreeMap<(Option<u32>, Symbol), bool>,
}

/// The triple that IR names, alone or in a log.
pub fn triple(log: &str) -> Option<&str> {
    let triple = log.split_once("target triple = \"")?.1.split(['"', '\n']).next()?;
    Some(triple).filter(|triple| !triple.is_empty())
}

/// The attributes of each function that the log's IR defines, by its name with the sigil.
fn attributes(log: &str) -> FxHashMap<&str, &str> {
    let (mut waiting, mut found) = (FxHashMap::<&str, Vec<&str>>::default(), FxHashMap::default());
    for line in log.lines() {
        if line.starts_with("define ") {
            let mut tokens = ir_tokens(line).map(|(_, token)| token);
            let name =
                tokens.find(|token| token.starts_with('@')).filter(|it| !found.contains_key(it));
            if let Some((name, group)) = name.zip(tokens.find(|token| token.starts_with('#'))) {
                waiting.entry(group).or_default().push(name);
            }
        } else if let Some((group, list)) =
            line.strip_prefix("attributes ").and_then(|it| it.split_once(" = "))
        {
            found.extend(waiting.remove(group).into_iter().flatten().map(|name| (name, list)));
        }
    }
    found
}

/// Those of `{ nounwind "target-cpu"="znver5" }` that a stub can have, and what `spec` adds.
fn kept(list: &str, spec: &TargetSpec) -> String {
    let mut text = String::new();
    for (_, token) in ir_tokens(list) {
        if token == "=" || text.ends_with('=') {
            text += token;
        } else if token.starts_with('"') || KEPT.contains(&token) {
            text.extend([" ", token]);
        }
    }
    let features = Some(spec.attrs.join(",")).filter(|features| !features.is_empty());
    for (key, value) in [("\"target-cpu\"", &spec.cpu), ("\"target-features\"", &features)] {
        if let Some(value) = value.as_ref().filter(|_| !text.contains(key)) {
            text += &format!(" {key}={}", string(value));
        }
    }
    text
}

fn string(text: &str) -> String {
    format!("\"{}\"", IrName::new(text).0.as_str().trim_matches('"'))
}

impl Stubs {
    pub(crate) fn add(&mut self, function: &Function) {
        let own = IrName::new(function.name()).0;
        self.functions.push(own);
        for attribute in function.layout().blocks().flat_map(|block| &function[block].attributes) {
            if let BlockAttribute::IrAddressTaken(name) = attribute {
                self.blocks.entry(own).or_default().insert(name.0);
            }
        }
        for data in function.layout().all_insts().map(|inst| &function[inst]) {
            let is_call = data.operands.iter().any(Operand::is_register_mask);
            for name in data.globals() {
                // MIR may quote a name that the log's heading does not.
                let spelled = name.number().map_or_else(|| IrName::new(&name.decoded()), |_| name);
                *self.globals.entry((name.number(), spelled.0)).or_default() |= is_call;
            }
            for operand in &data.operands {
                if let OperandKind::BlockAddress { function, block, .. } = operand.kind {
                    self.blocks.entry(function.0).or_default().insert(block.0);
                }
            }
        }
    }

    /// The module, indented.
    pub(crate) fn module(mut self, log: &str, spec: &TargetSpec) -> String {
        let mut lines =
            Vec::from_iter(spec.triple.iter().map(|it| format!("target triple = {}", string(it))));
        let own = BTreeSet::from_iter(self.functions.iter().copied());
        self.functions.extend(self.blocks.keys().filter(|name| !own.contains(name)));
        for ((_, name), is_called) in self.globals {
            if !own.contains(&name) && !self.blocks.contains_key(&name) {
                lines.push(match is_called {
                    true => format!("declare void @{name}()"),
                    false => format!("@{name} = external global i8"),
                });
            }
        }
        let attributes = attributes(log);
        for name in self.functions {
            let list = attributes.get(&*format!("@{name}")).unwrap_or(&"");
            lines.push(format!("define void @{name}(){} {{", kept(list, spec)));
            lines.push("  unreachable".to_owned());
            for block in self.blocks.get(&name).into_iter().flatten() {
                let taking = format!("  store ptr blockaddress(@{name}, %{block}), ptr null");
                lines.extend([format!("{block}:"), taking, "  unreachable".to_owned()]);
            }
            lines.push("}".to_owned());
        }
        lines.iter().map(|line| format!("  {line}\n")).collect()
    }
}
