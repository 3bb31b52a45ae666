//! The values that are live at the peaks of pressure, or after one line.

use mirlathe_analysis::pressure::{LiveValue, Point};
use mirlathe_ir::{Entity, Function, Operand, Reg, Span};
use serde::Serialize;

use crate::facts::{Facts, Site};
use crate::source_lines::source_line;

/// Where to list the live values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiveAt {
    /// Those of each register file where its pressure is greatest.
    Peaks,
    /// After this line of the input file.
    Line(usize),
}

/// What is live in one register file.
#[derive(Serialize)]
pub(crate) struct LiveSet {
    pub(crate) set: &'static str,
    pub(crate) pressure: u32,
    pub(crate) limit: u32,
    pub(crate) at: Site,
    pub(crate) values: Vec<Value>,
}

#[derive(Serialize)]
pub(crate) struct Value {
    pub(crate) register: String,
    pub(crate) class: Option<&'static str>,
    /// In registers of the file.
    pub(crate) size: u32,
    pub(crate) passes_through: Option<String>,
    pub(crate) definition: Option<Site>,
    pub(crate) next_use: Site,
    pub(crate) source: Option<String>,
}

fn line_of(function: &Function, span: Option<Span>) -> Option<usize> {
    span.map(|span| function.source().position(span).line)
}

impl LiveAt {
    /// Whether `function` has the place: a line must lie between its first label and its last line.
    pub fn is_in(self, function: &Function) -> bool {
        let (LiveAt::Line(line), layout) = (self, function.layout()) else { return true };
        let label = |block| line_of(function, function.entity_span(Entity::Block(block)));
        let last =
            layout.all_insts().next_back().and_then(|it| line_of(function, function.inst_span(it)));
        let last = last.max(layout.blocks().next_back().and_then(label));
        layout.entry().and_then(label).is_some_and(|first| first <= line) && Some(line) <= last
    }
}

/// The last point that begins at or before `line`.
fn point_of(facts: &Facts, line: usize) -> Option<Point> {
    let (function, points) = (facts.function, &facts.pressure.points);
    points.all().rfind(|&point| {
        let span = match points.statement(point) {
            Some(head) => function.inst_span(head),
            None => function.entity_span(Entity::Block(points.block(point))),
        };
        line_of(function, span).is_some_and(|own| own <= line)
    })
}

pub(crate) fn sets(facts: &Facts, at: LiveAt) -> Vec<LiveSet> {
    let sets = facts.files().filter_map(|(index, file)| {
        let point = match at {
            LiveAt::Peaks => facts.peak(file),
            LiveAt::Line(line) => point_of(facts, line)?,
        };
        let values =
            facts.pressure.live_values(facts.function, &facts.cfg, &facts.loops, point, index);
        Some(LiveSet {
            set: file.name,
            pressure: file.at(point),
            limit: file.limit,
            at: facts.site(point),
            values: values.iter().map(|it| value(facts, it)).collect(),
        })
    });
    sets.collect()
}

fn value(facts: &Facts, live: &LiveValue) -> Value {
    let function = facts.function;
    let (register, class) = match live.reg {
        Reg::Virt(vreg) => (function[vreg].name.to_string(), function[vreg].class),
        reg => (function.show_operand(&Operand::using(reg)), None),
    };
    // Copies and PHIs seldom have a line of their own.
    let mut sites = live.definition.into_iter().chain([live.next_use]);
    Value {
        register,
        class: class.map(|class| class.as_str()),
        size: live.registers,
        passes_through: live.passes_through.map(|header| facts.name(header)),
        definition: live.definition.map(|inst| facts.site_of(inst)),
        next_use: facts.site_of(live.next_use),
        source: sites.find_map(|inst| source_line(facts.ir?, function[inst].debug_location?)),
    }
}
