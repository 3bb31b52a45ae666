//! The ways in which an instruction of one shape can be one of another: as it is, commuted, or with
//! an operand folded into memory. The tables say which rewrites there are.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use mirlathe_ir::{InstData, Operand, OperandKind, Reg, StackObject, Symbol};
use mirlathe_semantics::Machine;
use mirlathe_targets::{Fold, Properties, Rewrite, Table};
use rustc_hash::FxHashMap;

use crate::shape::{Arg, Shape, ShapeId};

/// One such way. Each pair has the first side first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Alignment {
    pub(crate) inputs: Vec<[usize; 2]>,
    pub(crate) outputs: Vec<[usize; 2]>,
    /// Whether the implicit results are the same too.
    pub(crate) keeps_flags: bool,
    /// The immediates and symbols that differ, each with its place. With any, it proves nothing.
    pub(crate) flaws: Vec<[(usize, Operand); 2]>,
}

/// Finds alignments, and remembers them.
#[derive(Default)]
pub(crate) struct Aligner(FxHashMap<[ShapeId; 2], Rc<[Alignment]>>);

/// A shape's explicit part after some rewrites.
#[derive(Clone, PartialEq, Eq)]
struct View {
    opcode: Symbol,
    args: Vec<Arg>,
    /// An input that a fold left out, and the one that it must equal.
    twin: Option<(usize, usize)>,
    keeps_flags: bool,
}

impl View {
    /// An instruction with the view's opcode and immediates.
    fn template(&self) -> InstData {
        let stand_in = |arg: &Arg| match arg {
            Arg::Fixed(operand) => operand.clone(),
            _ => OperandKind::Other("".into()).into(),
        };
        InstData::new(self.opcode, self.args.iter().map(stand_in))
    }
}

impl Aligner {
    /// The alignments of two shapes, those without flaws first.
    pub(crate) fn align(
        &mut self,
        machine: &Machine,
        ids: [ShapeId; 2],
        shapes: [&Shape; 2],
    ) -> Rc<[Alignment]> {
        self.0.entry(ids).or_insert_with(|| align(machine, shapes).into()).clone()
    }
}

fn align(machine: &Machine, [before, after]: [&Shape; 2]) -> Vec<Alignment> {
    let Some(implicit) =
        implicit_inputs(machine.table, before, after).filter(|_| before.notes == after.notes)
    else {
        return Vec::new();
    };
    let has_memory = |shape: &Shape| shape.args.iter().any(|arg| matches!(arg, Arg::Memory { .. }));
    let unfolds = has_memory(before) && !has_memory(after);
    let (from, to) = if unfolds { (after, before) } else { (before, after) };
    let mut found = Vec::new();
    for view in views(machine, from, has_memory(to) && !has_memory(from)) {
        let Some(mut alignment) = unify(&view, to) else { continue };
        if unfolds {
            alignment
                .inputs
                .iter_mut()
                .chain(&mut alignment.outputs)
                .for_each(|pair| pair.reverse());
            alignment.flaws.iter_mut().for_each(|pair| pair.reverse());
        }
        alignment.inputs.extend(&implicit.inputs);
        alignment.flaws.extend_from_slice(&implicit.flaws);
        if !found.contains(&alignment) {
            found.push(alignment);
        }
    }
    found.sort_by_key(|alignment| alignment.flaws.len());
    found
}

/// The second side may have more: an implicit use changes nothing that the hardware does. It is a flaw
/// if a call or a return has its value in another register.
fn implicit_inputs(table: Table, before: &Shape, after: &Shape) -> Option<Alignment> {
    let (mut rest, mut lacking): (Vec<_>, Vec<_>) = (after.implicit.iter().collect(), Vec::new());
    let mut alignment = Alignment::default();
    for &(input, name) in &before.implicit {
        match rest.iter().position(|&&(_, other)| name.is_none() || name == other) {
            Some(at) => alignment.inputs.push([input, rest.remove(at).0]),
            None => lacking.push((input, name)),
        }
    }
    match (&lacking[..], &rest[..]) {
        ([], _) => {}
        (&[(input, Some(old))], &[&(other, Some(new))]) => {
            let passes =
                table.opcode(before.opcode.as_str())?.is(Properties::CALL | Properties::RETURN);
            let overlap =
                table.overlap(table.register(old.as_str())?, table.register(new.as_str())?);
            (passes && !overlap).then_some(())?;
            alignment.inputs.push([input, other]);
            alignment.flaws.push([old, new].map(|name| (0, Operand::using(Reg::Phys(name)))));
        }
        _ => return None,
    }
    Some(alignment)
}

fn views(machine: &Machine, shape: &Shape, folded: bool) -> Vec<View> {
    let entry =
        |view: &View, holds: bool| machine.table.opcode(view.opcode.as_str()).filter(|_| holds);
    let mut views = vec![View {
        opcode: shape.opcode,
        args: shape.args.clone(),
        twin: None,
        keeps_flags: true,
    }];
    if let Some([a, b]) =
        shape.symmetric.filter(|pair| pair.iter().all(|&at| at < shape.args.len()))
    {
        let mut view = views[0].clone();
        view.args.swap(a, b);
        views.push(view);
    }
    // Three inputs have six orders; a few more rounds cannot find others.
    const MOST_VIEWS: usize = 12;
    let mut next = 0;
    while let Some(view) = views.get(next).filter(|_| views.len() < MOST_VIEWS).cloned() {
        for commute in
            entry(&view, shape.commutes).into_iter().flat_map(|opcode| machine.commutes(opcode))
        {
            let Some(mut new) = rewritten(&view, commute.rewrite, None) else { continue };
            new.keeps_flags &= new.opcode == view.opcode
                || commute.rewrite.opcode.implicit_defs().len() == 0
                || commute.rewrite.opcode.is(Properties::COMPARE);
            if !views.iter().any(|known| (known.opcode, &known.args) == (new.opcode, &new.args)) {
                views.push(new);
            }
        }
        next += 1;
    }
    if !folded {
        return views;
    }
    let folds = |view: &View| {
        let folds = entry(view, shape.folds).into_iter().flat_map(|opcode| machine.folds(opcode));
        folds.filter_map(|fold| rewritten(view, fold.rewrite, Some(fold))).collect::<Vec<_>>()
    };
    views.iter().flat_map(folds).collect()
}

fn rewritten(view: &View, rewrite: Rewrite, fold: Option<Fold>) -> Option<View> {
    let (mut inputs, mut output) = (Vec::new(), None);
    for index in fold.into_iter().flat_map(|fold| [Some(fold.operand), fold.same_as]).flatten() {
        match *view.args.get(index)? {
            Arg::Input(input) => inputs.push(input),
            Arg::Output(nth) => output = Some(nth),
            _ => return None,
        }
    }
    let operands = rewrite.operands(&view.template(), Some(StackObject::new(0)))?;
    let args = rewrite.sources().zip(operands).map(|(source, operand)| match source {
        Some(index) => view.args.get(index).cloned(),
        None if matches!(operand.kind, OperandKind::Stack(_)) => {
            Some(Arg::Memory { input: inputs.first().copied(), output })
        }
        None => Some(Arg::Fixed(operand)),
    });
    // A call's mask and other variadic operands follow unchanged.
    let listed = rewrite.opcode.table().opcode(view.opcode.as_str())?.operands().len();
    let args = args.chain(view.args.iter().skip(listed).cloned().map(Some));
    let twin = inputs.get(1).map(|&second| (second, inputs[0]));
    Some(View {
        opcode: rewrite.opcode.symbol(),
        args: args.collect::<Option<_>>()?,
        twin,
        keeps_flags: view.keeps_flags,
    })
}

fn unify(view: &View, shape: &Shape) -> Option<Alignment> {
    if view.opcode != shape.opcode || view.args.len() != shape.args.len() {
        return None;
    }
    let mut alignment = Alignment { keeps_flags: view.keeps_flags, ..Alignment::default() };
    for (index, pair) in view.args.iter().zip(&shape.args).enumerate() {
        match pair {
            (&Arg::Input(a), &Arg::Input(b)) => alignment.inputs.push([a, b]),
            (&Arg::Output(a), &Arg::Output(b)) => alignment.outputs.push([a, b]),
            (&Arg::Memory { input: a, output: x }, &Arg::Memory { input: b, output: y })
                if (a.is_some(), x.is_some()) == (b.is_some(), y.is_some()) =>
            {
                alignment.inputs.extend(a.zip(b).map(<[usize; 2]>::from));
                alignment.outputs.extend(x.zip(y).map(<[usize; 2]>::from));
            }
            (Arg::Fixed(a), Arg::Fixed(b)) if a == b => {}
            (Arg::Fixed(a), Arg::Fixed(b)) => {
                alignment.flaws.push([(index, a.clone()), (index, b.clone())])
            }
            _ => return None,
        }
    }
    if let Some((twin, of)) = view.twin {
        let &[_, other] = alignment.inputs.iter().find(|pair| pair[0] == of)?;
        alignment.inputs.push([twin, other]);
    }
    Some(alignment)
}
