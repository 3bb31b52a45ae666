//! Remarks and verdicts, put under the lines that they are about.

use mirlathe_check::{Difference, Side, Verdict};
use mirlathe_ir::{Function, Inst, Operand, Reg};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Judgement;
use crate::listing::{Line, Shown};

/// A remark to put under a line.
pub struct Note {
    about: Shown,
    mark: Mark,
    text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mark {
    Remark,
    /// Part of the story of a difference.
    Fault,
    /// Where the difference shows.
    Culprit,
}

/// The line that a note is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Anchor {
    Own(usize),
    /// A line of the state before, which the pass has removed.
    Earlier(usize),
}

pub(super) struct Placed {
    pub(super) anchor: Option<Anchor>,
    pub(super) mark: Mark,
    pub(super) text: String,
    /// The operand that it is about, as offsets into the line in UTF-16.
    pub(super) operand: Option<[usize; 2]>,
}

/// Why a step is not proved.
#[derive(Serialize)]
pub(super) struct Finding {
    headline: String,
    /// The input on which it goes wrong, and what each side then does.
    input: Vec<String>,
    explanation: String,
}

impl Note {
    /// A remark on `inst`, or on the whole function.
    pub fn new(inst: Option<Inst>, text: impl Into<String>) -> Note {
        Note {
            about: inst.map_or(Shown::Other, Shown::Inst),
            mark: Mark::Remark,
            text: text.into(),
        }
    }
}

/// A note goes under its instruction, or under where that was removed.
pub(super) fn place(notes: Vec<Note>, old: &[Line], new: &[Line]) -> Vec<Placed> {
    if notes.is_empty() {
        return Vec::new();
    }
    let earlier = old.iter().enumerate().map(|(at, line)| (line.shown, Anchor::Earlier(at)));
    let own = new.iter().enumerate().map(|(at, line)| (line.shown, Anchor::Own(at)));
    let anchors = FxHashMap::from_iter(earlier.chain(own).filter(|it| it.0 != Shown::Other));
    let place = |Note { about, mark, text }| Placed {
        anchor: anchors.get(&about).copied(),
        mark,
        text,
        operand: None,
    };
    notes.into_iter().map(place).collect()
}

/// What `judgement` says of one side, which has these `lines`.
pub(super) fn of_judgement(judgement: &Judgement, side: Side, lines: &[Line]) -> Vec<Placed> {
    let difference = match judgement.verdict {
        Verdict::Differs(difference) if judgement.excuse.is_none() => difference,
        Verdict::Undecided(doubt) if doubt.insts[side].is_some() => {
            let text = format!("undecided: {}", doubt.reason);
            return place(vec![Note::new(doubt.insts[side], text)], &[], lines);
        }
        _ => return Vec::new(),
    };
    let mut notes = place(story(difference, side), &[], lines);
    if let [culprit, ..] = &mut notes[..]
        && let Some(Anchor::Own(at)) = culprit.anchor
    {
        let site = judgement.functions[side].zip(difference.insts[side]);
        culprit.operand =
            site.zip(difference.operands[side]).and_then(|((function, inst), index)| {
                operand_in(&lines[at].text, function, inst, index)
            });
    }
    notes
}

/// The value that differs, its origin and the path to it.
fn story(difference: &Difference, side: Side) -> Vec<Note> {
    let values = [("should be", &difference.expected), ("is", &difference.found)];
    let note = |mark, inst, text| Note { mark, ..Note::new(inst, text) };
    let text = format!("it {} {}", values[side].0, values[side].1.text);
    let mut notes = vec![note(Mark::Culprit, difference.insts[side], text)];
    for (verb, origin) in values {
        let site = origin.site.filter(|site| site.side == side);
        let text = format!("what it {verb} comes from here");
        notes.extend(site.map(|it| note(Mark::Fault, Some(it.inst), text)));
    }
    if side == Side::After {
        let parting = difference.counterexample.as_ref().and_then(|it| it.parts_at);
        notes
            .extend(parting.map(|it| note(Mark::Fault, Some(it), "the runs part here".to_owned())));
        // A block of a loop gets one note, however often the path comes by.
        let mut visits = indexmap::IndexMap::<_, (usize, usize)>::new();
        for (&block, step) in difference.path.iter().zip(1..) {
            visits.entry(block).or_insert((step, 0)).1 += 1;
        }
        notes.extend(visits.into_iter().map(|(block, (step, count))| {
            let again =
                if count > 1 { format!(", which comes by {count} times") } else { String::new() };
            Note {
                about: Shown::Label(block),
                ..Note::new(None, format!("step {step} of the path{again}"))
            }
        }));
    }
    notes
}

/// Where operand `index` is in `line`, which shows `inst`: the text that changes with that operand.
fn operand_in(line: &str, function: &Function, inst: Inst, index: usize) -> Option<[usize; 2]> {
    const STAND_IN: &str = "$\u{1}";
    let (mut data, stand_in) = (function[inst].clone(), Reg::phys(&STAND_IN[1..]));
    let operand = data.operands.get_mut(index)?;
    match operand.as_reg_mut() {
        Some(register) => (register.reg, register.subreg) = (stand_in, None),
        None => *operand = Operand::using(stand_in),
    }
    let text = function.show_inst(&data);
    let (before, after) = text.split_once(STAND_IN)?;
    let start = line.len() - line.trim_start().strip_prefix(before)?.len();
    let units = |text: &str| text.encode_utf16().count();
    Some([units(&line[..start]), units(line.strip_suffix(after)?)])
}

impl Finding {
    pub(super) fn of(judgement: &Judgement) -> Option<Finding> {
        let (headline, shown) = match (judgement.verdict, judgement.excuse) {
            (Verdict::Equivalent, _) => return None,
            (_, Some(excuse)) => (excuse, None),
            (Verdict::Undecided(doubt), _) => (&*doubt.reason, None),
            (Verdict::Differs(it), _) => (&*it.summary, it.counterexample.as_ref()),
        };
        let input = shown.into_iter().flat_map(|shown| {
            let given = match &shown.given[Side::After][..] {
                [] => "all zeros".to_owned(),
                given => format!("{}, and zeros elsewhere", given.join(" ")),
            };
            let outcomes =
                Side::BOTH.map(|side| format!("{side} {}", shown.outcomes[side].join("; ")));
            [format!("The failing input: {given}")].into_iter().chain(outcomes)
        });
        let (headline, explanation) = (headline.to_owned(), judgement.explanation.clone());
        Some(Finding { headline, input: input.collect(), explanation })
    }
}
