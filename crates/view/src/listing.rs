//! A function's code as lines.

use mirlathe_ir::{Block, Function, Inst, Successors};

/// What a line shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shown {
    Label(Block),
    LiveIns,
    Inst(Inst),
    Other,
}

#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub(crate) text: String,
    pub(crate) shown: Shown,
}

/// The body of `function`. A member of a bundle is indented further.
pub(crate) fn lines(function: &Function) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut add = |shown, text| lines.push(Line { text, shown });
    for block in function.layout().blocks() {
        add(Shown::Label(block), format!("{}:", function.show_label(block)));
        if let Successors::Written(edges) = &function[block].successors
            && !edges.is_empty()
        {
            let edges = edges.iter().map(|edge| {
                let odds = edge.probability.map_or(String::new(), |it| format!("({it:#010x})"));
                format!("%bb.{}{odds}", function[edge.block].number)
            });
            add(Shown::Other, format!("  successors: {}", Vec::from_iter(edges).join(", ")));
        }
        let live_ins = Vec::from_iter(function[block].live_ins.iter().map(|entry| {
            let lanes = entry.lanes.map_or(String::new(), |it| format!(":{it:#x}"));
            format!("${}{lanes}", entry.reg)
        }));
        if !live_ins.is_empty() {
            add(Shown::LiveIns, format!("  liveins: {}", live_ins.join(", ")));
        }
        for inst in function.layout().insts(block) {
            let indent = if function[inst].bundled { "    " } else { "  " };
            add(Shown::Inst(inst), format!("{indent}{}", function.show_inst(&function[inst])));
        }
    }
    lines
}
