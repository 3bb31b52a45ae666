//! What the name under the cursor stands for.

use mirlathe_ir::{Entity, Function, InstData, Symbol};
use mirlathe_semantics::{Machine, Meaning};
use mirlathe_targets::describe::View;
use serde_json::{Value, json};

use crate::document::Scope;
use crate::tokens::{Kind, Token};

/// A class may have thousands of registers.
const MOST_CHARACTERS: usize = 400;

pub(crate) fn hover(scope: &Scope, offset: usize) -> Option<Value> {
    let token = scope.token(offset)?;
    let shorten = |line: &str| match line.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("    {} ...\n", &line[..end]),
        None => format!("    {line}\n"),
    };
    // Indented, it is a block of code that nothing in it can end.
    let text: String = describe(scope, &token)?
        .split(['\n', '\r'])
        .filter(|it| !it.is_empty())
        .map(shorten)
        .collect();
    Some(
        json!({ "contents": { "kind": "markdown", "value": text }, "range": scope.range(token.range) }),
    )
}

fn describe(scope: &Scope, token: &Token) -> Option<String> {
    let (name, subtarget) = (scope.id(token), &scope.subtarget);
    let view = subtarget.table().map(|table| View { subtarget, table });
    match (token.kind, &view) {
        (Kind::Name(space), _) => {
            let (function, class) =
                (scope.function?, |name: Symbol| class(view.as_ref()?, name.as_str()));
            Some(entity(scope, function, space.entity(function, name)?, &class))
        }
        (Kind::Foreign, _) => {
            let ir = scope.document.ir()?;
            ir.text()[ir.item(&scope.text[token.range.clone()])?.lines.clone()]
                .lines()
                .next()
                .map(|it| it.trim().to_owned())
        }
        (Kind::Opcode, Some(view)) => {
            let mut text = view.opcode(view.table.opcode(name)?);
            let inst = scope.function.zip(scope.inst(token.range.start));
            let meaning =
                inst.and_then(|(function, inst)| meaning(scope, function, &function[inst]));
            text.extend(meaning.map(|meaning| format!("  meaning: {meaning}\n")));
            Some(text)
        }
        (Kind::Physical, Some(view)) => Some(view.register(view.table.register(name)?)),
        (Kind::Class, Some(view)) => class(view, name),
        (Kind::SubIndex, Some(view)) => Some(view.sub_index(view.table.sub_index(name)?)),
        (Kind::Word, Some(view)) => Some(view.mask(view.table.mask(name)?)),
        _ => None,
    }
}

fn class(view: &View, name: &str) -> Option<String> {
    Some(view.class(view.table.class(name)?))
}

/// The text that declares `entity`, and for a register its class.
fn entity(
    scope: &Scope,
    function: &Function,
    entity: Entity,
    class: &dyn Fn(Symbol) -> Option<String>,
) -> String {
    let names = |blocks: &[_]| {
        Vec::from_iter(blocks.iter().map(|&it| function.name_of(Entity::Block(it)))).join(", ")
    };
    match entity {
        Entity::VReg(vreg) => {
            let data = &function[vreg];
            let defines =
                |inst: &&InstData| inst.regs().any(|(_, it)| it.is_def() && it.reg == vreg.into());
            let defs = function.layout().all_insts().map(|inst| &function[inst]).filter(defines);
            let mut text = data.name.to_string();
            text.extend(data.class.map(|class| format!(":{class}")));
            text.extend(data.ty.map(|ty| format!("({})", ty.0)));
            text.extend(
                defs.filter(|it| !it.is_unread())
                    .take(4)
                    .map(|it| format!("\n  {}", function.show_inst(it))),
            );
            format!("{text}\n{}", data.class.and_then(class).unwrap_or_default())
        }
        Entity::Block(block) => {
            let cfg = mirlathe_analysis::Cfg::new(function, &scope.subtarget);
            let (from, to) = (names(cfg.predecessors(block)), names(cfg.successors(block)));
            format!("{}\n  predecessors: {from}\n  successors: {to}", function.show_label(block))
        }
        _ => {
            let row = function.entity_span(entity).map_or("", |span| function.source().slice(span));
            format!("{}\n  {row}", function.name_of(entity))
        }
    }
}

/// What `data` computes and what else it may do, as far as the semantics name it.
fn meaning(scope: &Scope, function: &Function, data: &InstData) -> Option<String> {
    let decoded = Machine::new(&scope.subtarget)?.decode(function, data)?;
    let operand = |index: usize| {
        data.operands.get(index).map_or("?".to_owned(), |it| function.show_operand(it))
    };
    Some(match &decoded.meaning {
        _ if let Some(access) = decoded.stack_access => {
            let (value, object) =
                (operand(access.value), function.name_of(Entity::Stack(access.object)));
            if access.is_store {
                format!("stores {value} in {object}")
            } else {
                format!("loads {object}")
            }
        }
        Meaning::Uninterpreted => return None,
        Meaning::BundleHeader => "sums up the members of its bundle".to_owned(),
        Meaning::Undefined => "no value in particular".to_owned(),
        Meaning::Kill => format!("{}, in the same place", operand(1)),
        Meaning::Copy => format!("a copy of {}", operand(1)),
        Meaning::Move(from) => format!("a move of {}", operand(*from)),
        Meaning::Swap => "an exchange of two registers".to_owned(),
        Meaning::ExtractSubreg => format!("part {} of {}", operand(2), operand(1)),
        Meaning::InsertSubreg => {
            format!("{} with {} as part {}", operand(1), operand(2), operand(3))
        }
        Meaning::SubregToReg => {
            format!("{} as part {} of a wider register", operand(2), operand(3))
        }
        Meaning::RegSequence | Meaning::Combine(_) => "a register made of its inputs".to_owned(),
        Meaning::Constant(value) => format!("the constant {value:#x}"),
        Meaning::Sum(terms, constant) => {
            let term = |&(index, factor): &(usize, i64)| match factor {
                1 => operand(index),
                _ => format!("{factor} * {}", operand(index)),
            };
            let constant = (*constant != 0 || terms.is_empty()).then(|| constant.to_string());
            Vec::from_iter(terms.iter().map(term).chain(constant)).join(" + ")
        }
        Meaning::ZeroExtend(bits) => format!("the low {bits} bits, extended with zeros"),
        Meaning::SignExtend(bits) => format!("the low {bits} bits, extended with their sign"),
        Meaning::ConditionalMove(from) => format!("{}, or else the old value", operand(*from)),
        Meaning::AllActive(bytes) => {
            format!("a predicate with every element of {bytes} bytes active")
        }
        Meaning::ClearsFrom(bit) => format!("clears its results from bit {bit} on"),
        Meaning::Masks(_) => "an operation on lane masks".to_owned(),
        Meaning::BranchOnLanes { taken_when_idle: true } => {
            "branches if no lane is active".to_owned()
        }
        Meaning::BranchOnLanes { .. } => "branches if some lane is active".to_owned(),
        Meaning::LaneSpill(_) => "a move between a scalar register and one lane".to_owned(),
        Meaning::WholeWaveMove => "a move of all lanes, active or not".to_owned(),
    })
}
