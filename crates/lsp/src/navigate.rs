//! Definitions, references and the outline.

use mirlathe_analysis::rdf::{DataFlowGraph, Def, DefSite, GraphOptions, UseSite};
use mirlathe_ir::{Entity, Function, Inst, Span};
use serde_json::{Value, json};

use crate::document::{Document, Scope};
use crate::text::{Bytes, Range};
use crate::tokens::{self, Kind, Role, Token};

/// The tokens that name what `token` does.
fn namesakes(scope: &Scope, token: &Token) -> Vec<Token> {
    let mut all = scope.part.tokens();
    all.retain(|other| other.kind == token.kind && scope.id(other) == scope.id(token));
    all
}

/// Where the name at `offset` is defined. For a physical register, those are the definitions that reach it.
pub(crate) fn definitions(scope: &Scope, offset: usize) -> Option<Vec<Range>> {
    let token = scope.token(offset)?;
    let places = match token.kind {
        Kind::Name(_) => {
            let all = namesakes(scope, &token);
            let with = |role| {
                Vec::from_iter(all.iter().filter(|it| it.role == role).map(|it| it.range.clone()))
            };
            Some(with(Role::Definition))
                .filter(|found| !found.is_empty())
                .unwrap_or_else(|| with(Role::Row))
        }
        Kind::Physical => Web::new(scope, &token)?.definitions(),
        Kind::Foreign => return in_ir(scope.document, &scope.text[token.range]).map(|it| vec![it]),
        _ => return None,
    };
    Some(places.into_iter().map(|place| scope.range(place)).collect())
}

/// Where the IR has the global or the metadata `name`.
fn in_ir(document: &Document, name: &str) -> Option<Range> {
    let ir = document.ir()?;
    let item = ir.item(name)?;
    let start = document.text.as_str().find(ir.text()[item.lines.clone()].trim_end())?
        + item.name.start
        - item.lines.start;
    Some(document.text.range(start..start + item.name.len()))
}

/// Where the name at `offset` is mentioned. For a physical register, those are the reads of its value.
pub(crate) fn references(
    scope: &Scope,
    offset: usize,
    with_definitions: bool,
) -> Option<Vec<Range>> {
    let token = scope.token(offset)?;
    let mut places = match token.kind {
        Kind::Physical if let Some(web) = Web::new(scope, &token) => {
            [web.reads(), if with_definitions { web.definitions() } else { Vec::new() }].concat()
        }
        Kind::Name(_) | Kind::Physical | Kind::Foreign => {
            let all = namesakes(scope, &token).into_iter();
            all.filter(|it| with_definitions || it.role == Role::Use).map(|it| it.range).collect()
        }
        _ => return None,
    };
    places.sort_by_key(|place| place.start);
    places.dedup();
    Some(places.into_iter().map(|place| scope.range(place)).collect())
}

/// The value of a physical register at one operand.
struct Web<'a> {
    function: &'a Function,
    graph: DataFlowGraph,
    /// The definitions that reach the operand, or that it makes.
    defs: Vec<Def>,
}

impl<'a> Web<'a> {
    fn new(scope: &Scope<'a>, token: &Token) -> Option<Web<'a>> {
        let (function, inst) = (scope.function?, scope.inst(token.range.start)?);
        let mut options = GraphOptions::default();
        options.track_reserved = true;
        let graph = DataFlowGraph::new(function, &scope.subtarget, options);
        let above = std::iter::once(inst).chain(function.layout().insts_before(inst));
        let head = { above }.find(|&inst| !function[inst].bundled)?;
        let lanes = graph.lanes().of(scope.id(token).into());
        let mut defs: Vec<Def> = match token.role {
            Role::Use => graph.uses(head).flat_map(|used| graph.sources(used)).collect(),
            _ => graph.defs(head).collect(),
        };
        defs.retain(|&def| lanes.contains(&graph.lane(def)));
        (!lanes.is_empty()).then_some(Web { function, graph, defs })
    }

    /// The operands of the statement `head` that have `role` and name the lane of `def`; else all of it.
    fn operands(&self, head: Inst, role: Role, def: Def) -> Vec<Bytes> {
        let text = self.function.source().text();
        let names_lane = |token: &Token| {
            self.graph
                .lanes()
                .written(text[token.id.clone()].into())
                .contains(&self.graph.lane(def))
        };
        let all =
            self.function.bundle(head).flat_map(|inst| tokens::of_instruction(self.function, inst));
        let own = all.filter(|token| {
            token.kind == Kind::Physical && token.role == role && names_lane(token)
        });
        let found = Vec::from_iter(own.map(|token| token.range));
        if found.is_empty() {
            Vec::from_iter(self.function.inst_span(head).map(Span::range))
        } else {
            found
        }
    }

    fn definitions(&self) -> Vec<Bytes> {
        let top = |block| {
            let label = || self.function.entity_span(Entity::Block(block));
            self.function.live_ins_span(block).or_else(label).map(Span::range)
        };
        let mut places =
            Vec::from_iter(self.defs.iter().flat_map(|&def| match self.graph.def_site(def) {
                DefSite::Statement(head, _) => self.operands(head, Role::Definition, def),
                DefSite::Unwinder(block) => Vec::from_iter(top(block)),
                _ => Vec::from_iter(self.function.layout().entry().and_then(top)),
            }));
        places.sort_by_key(|place| place.start);
        places.dedup();
        places
    }

    fn reads(&self) -> Vec<Bytes> {
        let of = |def: Def| {
            self.graph.readers(def).into_iter().flat_map(move |used| {
                match self.graph.use_site(used) {
                    UseSite::Operand(at) | UseSite::Debug(at) => {
                        self.operands(at.inst, Role::Use, def)
                    }
                    _ => Vec::new(),
                }
            })
        };
        self.defs.iter().copied().flat_map(of).collect()
    }
}

/// The functions, each with its blocks.
pub(crate) fn outline(document: &Document) -> Vec<Value> {
    // The protocol's kinds of symbol.
    const NAMESPACE: u8 = 3;
    const FUNCTION: u8 = 12;
    let of_function = |function: &Function, part: &Bytes| {
        let range =
            |bytes: Bytes| document.text.range(part.start + bytes.start..part.start + bytes.end);
        let blocks = function.layout().blocks().filter_map(|block| {
            let label = function.entity_span(Entity::Block(block))?.range();
            let last = function.layout().last_inst(block).and_then(|inst| function.inst_span(inst));
            let whole = label.start..last.map_or(label.end, |span| span.range().end);
            let name = function.show_label(block);
            Some(json!({ "name": name, "kind": NAMESPACE, "range": range(whole), "selectionRange": range(label) }))
        });
        json!({
            "name": function.name(),
            "kind": FUNCTION,
            "range": range(0..part.len()),
            "selectionRange": range(function.span().range()),
            "children": Vec::from_iter(blocks),
        })
    };
    document
        .parts
        .iter()
        .filter_map(|part| Some(of_function(document.function(part)?, &part.range)))
        .collect()
}
