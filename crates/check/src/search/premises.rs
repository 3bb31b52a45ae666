//! What a run must respect beyond the code of the first side, and the pairs of which no run is a fair test.

use mirlathe_interpreter::isolated::{EventKind, Key, Run, Scenario};
use mirlathe_ir::{
    FrameState, InstData, IrFunction, IrModule, IrName, Metadata, OperandKind, Parameter, Property,
    Signature, ir_tokens,
};
use mirlathe_semantics::values::{Listing, Word, mask};
use mirlathe_targets::Arch;
use rustc_hash::FxHashMap;

use crate::subject::Subject;
use crate::verdict::Side;

/// A run has no room for the objects of a larger frame.
const LARGEST_FRAME: u64 = 1 << 21;

/// Whether the two sides must look the same in a run.
pub(crate) fn are_comparable(subjects: [Subject; 2], listings: &[Listing; 2]) -> bool {
    let [before, after] = subjects;
    let fits = |Subject { function, .. }: Subject| {
        let sizes = function.stack_objects().map(|it| function[it].size);
        sizes.fold(0, u64::saturating_add) <= LARGEST_FRAME
    };
    let frames = listings.each_ref().map(|it| it.lifter.frame);
    let has = |name| before.source().is_some_and(|it| it.has_attribute(name));
    subjects.into_iter().all(fits)
        && !has("speculative_load_hardening")
        && !relies_on_undef(subjects)
        && !before.source().is_some_and(preloads_arguments)
        && (frames[Side::After] != FrameState::LaidOut
            || frames[Side::Before] == FrameState::LaidOut
            || has_usual_frame(before))
        && (!before.function.is_generic() || !relaxes_floats(before))
        && (!before.function.is_generic() || after.function.is_generic() || is_faithful(subjects))
}

fn globals(subject: Subject) -> impl Iterator<Item = IrName> {
    subject.code().flat_map(|it| &it.operands).filter_map(|it| match it.kind {
        OperandKind::Global(name, _) => Some(name),
        _ => None,
    })
}

/// The function in the IR, and those that it names.
fn sources(subject: Subject) -> impl Iterator<Item = IrFunction> {
    let named = globals(subject).filter_map(move |it| subject.ir?.function(&it.decoded()));
    subject.source().into_iter().chain(named)
}

/// Whether a `SUBREG_TO_REG` may have become a move of a whole register that is called `undef`. The processor
/// has the zeros there, which a run has forgotten.
fn relies_on_undef([before, after]: [Subject; 2]) -> bool {
    let moves_whole = |it: &InstData| {
        it.regs().any(|(_, it)| it.is_use() && it.is_undef())
            && it.regs().any(|(_, it)| it.is_use() && it.is_implicit() && it.reads())
    };
    let count = |side: Subject| side.code().filter(|it| it.opcode == "SUBREG_TO_REG").count();
    before.function.has(Property::NoVRegs)
        && count(after) < count(before)
        && after.code().filter(|it| moves_whole(it)).count()
            > before.code().filter(|it| moves_whole(it)).count()
}

/// Whether a kernel has a second entry, for a processor that puts its arguments into registers.
fn preloads_arguments(source: IrFunction) -> bool {
    let Signature { convention, parameters, .. } = source.signature();
    convention == "amdgpu_kernel" && parameters.iter().any(|it| it.attributes.has("inreg"))
}

/// Whether the prologue keeps to C's rules for the stack, and to itself.
fn has_usual_frame(subject: Subject) -> bool {
    let frame = &subject.function.info().frame;
    let is_usual = |it: IrFunction| {
        !["shadowcallstack", "naked"].iter().any(|name| it.has_attribute(name))
            && !it.body().is_some_and(|it| it.contains("_register."))
            && !matches!(&*it.signature().convention, "ghccc" | "cc(10)" | "cc(11)")
    };
    let flags = subject.ir.map_or(Vec::new(), IrModule::module_flags);
    let has_narrow_stack =
        |kind: &OperandKind| matches!(kind, OperandKind::RegMask(it) if *it == "csr_ilp32e_lp64e");
    !(frame.is_frame_address_taken || frame.is_return_address_taken)
        && subject.source().is_none_or(is_usual)
        && flags.iter().all(|it| !it.0.contains("override-stack-alignment"))
        && !subject.code().flat_map(|it| &it.operands).any(|it| has_narrow_stack(&it.kind))
}

/// Whether attributes rule out some floats, or allow other results. No instruction shows that.
fn relaxes_floats(subject: Subject) -> bool {
    let is_lax = |own: IrFunction| {
        let on = ["no-nans", "no-infs", "no-signed-zeros", "unsafe", "approx-func"];
        let modes = ["denormal-fp-math", "denormal-fp-math-f32"];
        on.iter().any(|it| own.attribute(&format!("{it}-fp-math")).is_some_and(|it| it == "true"))
            || modes.iter().filter_map(|it| own.attribute(it)).any(|it| it != "ieee,ieee")
            || own.body().is_some_and(|it| it.contains("nofpclass"))
    };
    let has_class = |it: IrFunction| {
        let mut values = it.signature().parameters.iter().chain([&it.signature().result]);
        values.any(|it| it.attributes.has("nofpclass"))
    };
    subject.source().is_some_and(is_lax) || sources(subject).any(has_class)
}

/// Whether the IR translator has kept all the freedom of the IR, and has the interface that the selector has.
fn is_faithful([generic, selected]: [Subject; 2]) -> bool {
    let subtarget = generic.subtarget;
    let is_known = |it: IrFunction| {
        let signature = it.signature();
        let is_apart =
            |it: &Parameter| it.attributes.has("inalloca") || it.attributes.has("preallocated");
        let mut values = signature.parameters.iter().chain([&signature.result]);
        let has_pointer_vector =
            subtarget.arch() == Some(Arch::X86) && values.any(|it| it.ty.contains(" x ptr"));
        !signature.parameters.iter().any(is_apart)
            && !has_pointer_vector
            && (subtarget.arch() == Some(Arch::AArch64)
                || matches!(&*signature.convention, "" | "ccc" | "fastcc" | "coldcc"))
    };
    let is_windows = ["windows", "win32", "mingw", "cygwin", "uefi"]
        .iter()
        .any(|it| subtarget.arch() == Some(Arch::X86) && subtarget.triple().contains(it));
    let [old, new] = [generic, selected].map(|Subject { function, .. }| {
        let live = function.layout().entry().into_iter().flat_map(|it| &function[it].live_ins);
        Vec::from_iter(live.filter_map(|it| subtarget.table()?.register(it.reg.as_str())))
    });
    let arrives = |&reg: &_| {
        old.iter().any(|&it| subtarget.table().is_some_and(|table| table.overlap(it, reg)))
    };
    // A variable of a thread is a plain address in generic code. Two files may number the unnamed ones differently.
    let is_placed = |name: IrName| {
        let variable = generic.ir.and_then(|ir| ir.global_variable(&name.decoded()));
        !variable.is_some_and(|it| it.is_thread_local)
            && (name.number().is_none() || globals(selected).any(|it| it == name))
    };
    // It takes a vector of one element for a scalar, and drops a copy of what is undefined.
    let is_narrowed = |line: &str| {
        line.contains("<1 x i1>")
            || line.contains("element <1 x") && !line.trim_end().ends_with(" 0")
            || line.contains("@llvm.mem") && (line.contains(" undef") || line.contains(" poison"))
    };
    let body = generic.source().and_then(|it| it.body()).unwrap_or("");
    !is_windows
        && sources(generic).all(is_known)
        && new.iter().all(arrives)
        && globals(generic).all(is_placed)
        && !body.lines().any(is_narrowed)
}

/// From the first number up to the second, which may wrap round.
#[derive(Clone, Copy)]
struct Span {
    bits: u32,
    ends: [u128; 2],
}

/// The values that `range` or `!range` allows. With no span, they are not known.
#[derive(Clone, Default)]
struct Range(Vec<Span>);

impl Range {
    /// From such words as `i8 0 , i8 2` or `i8 0 , 2`, up to a closing bracket.
    fn parse<'t>(words: impl Iterator<Item = &'t str>) -> Range {
        let (mut bits, mut numbers) = (None, Vec::new());
        for word in words.take_while(|it| !matches!(*it, ")" | "}")) {
            bits = bits.or(word.strip_prefix('i').and_then(|it| it.parse().ok()));
            numbers.extend(word.parse::<i128>().ok().map(|it| it as u128));
        }
        let spans = numbers.as_chunks().0.iter().filter_map(|&ends| {
            Some(Span { bits: bits.filter(|it| (1..=64).contains(it))?, ends })
        });
        Range(spans.collect())
    }

    fn of_text(text: &str) -> Range {
        Range::parse(ir_tokens(text).map(|it| it.1))
    }

    fn of_node(ir: Option<&IrModule>, number: Option<u32>) -> Range {
        let text =
            ir.zip(number).and_then(|(ir, it)| ir.text().get(ir.metadata(it)?.lines.clone()));
        text.map_or(Range::default(), Range::of_text)
    }

    fn of_value(value: &Parameter) -> Option<Range> {
        let is_pointer = value.attributes.has("nonnull") || value.attributes.has("dereferenceable");
        let not_null = is_pointer.then(|| Range(vec![Span { bits: 64, ends: [1, 0] }]));
        value.attributes.get("range").map(Range::of_text).or(not_null)
    }

    fn contains(&self, value: u128) -> bool {
        self.0.iter().any(|&Span { bits, ends: [low, high] }| {
            value.wrapping_sub(low) & mask(bits) < high.wrapping_sub(low) & mask(bits)
        })
    }
}

/// The ranges that the IR gives to values, of which selection makes use.
#[derive(Default)]
pub(super) struct Ranges {
    parameters: Vec<(Word, Range)>,
    /// The arguments that have an alignment, with that.
    aligned: Vec<(Word, u128)>,
    /// By the callee, with its sigil. That of a call through a pointer has no name.
    results: FxHashMap<String, Vec<Range>>,
}

impl Ranges {
    pub(super) fn new(subject: Subject, listing: &Listing) -> Ranges {
        let mut ranges = Ranges::default();
        if !subject.function.is_generic() {
            return ranges;
        }
        let parameters = listing.parameters().into_iter();
        ranges
            .parameters
            .extend(parameters.filter_map(|it| Some((it.0.word, Range::of_value(it.1)?))));
        ranges.aligned.extend(listing.parameters().into_iter().filter_map(|(field, it)| {
            Some((field.word, it.attributes.get("align")?.parse().ok()?))
        }));
        let body = subject.source().and_then(|it| it.body()).unwrap_or("");
        for line in body.lines().filter(|it| it.contains("call ") || it.contains("invoke ")) {
            let words = Vec::from_iter(ir_tokens(line).map(|it| it.1));
            let is_callee = |pair: &[&str]| pair[0].starts_with(['@', '%']) && pair[1] == "(";
            let Some(at) = words.windows(2).position(is_callee) else { continue };
            let name =
                words[at].strip_prefix('@').map(|it| IrName::new(it.trim_matches('"')).decoded());
            let declared = name.as_ref().and_then(|it| subject.ir?.function(it));
            let stated = words[..at].iter().position(|&it| it == "range");
            let attached = words.windows(2).find(|it| it[0] == "!range");
            let all = [
                declared.and_then(|it| Range::of_value(&it.signature().result)),
                stated.map(|nth| Range::parse(words[nth..].iter().copied())),
                attached.map(|it| {
                    Range::of_node(subject.ir, it[1].trim_start_matches('!').parse().ok())
                }),
            ];
            let key = name.map_or(String::new(), |it| format!("@{it}"));
            ranges.results.entry(key).or_default().extend(all.into_iter().flatten());
        }
        ranges
    }

    /// Whether the arguments of `run`, the results of its calls and what it has loaded are within them.
    pub(super) fn hold(&self, listing: &Listing, run: &Run, scenario: &Scenario) -> bool {
        let given =
            |call, word| scenario.0.get(&Key::Register(call, word)).map_or(0, |&it| it.into());
        let result = listing.named(listing.convention().integer_results[0]);
        let callees = run.events.iter().filter_map(|it| match &it.kind {
            EventKind::Call(name) => Some(if name.starts_with('@') { &**name } else { "" }),
            _ => None,
        });
        let mut returned =
            (1..).zip(callees).filter(|it| !scenario.0.contains_key(&Key::Exits(it.0)));
        let mut loads =
            run.steps.iter().filter(|_| listing.lifter.is_generic()).filter_map(|step| {
                let node = listing.function()[step.inst].memory.first()?.metadata("range")?;
                let number = if let Metadata::Numbered(it) = node { Some(it) } else { None };
                Some((Range::of_node(listing.ir, number), &step.results))
            });
        self.parameters.iter().all(|(word, range)| range.contains(given(0, *word)))
            && self.aligned.iter().all(|&(word, by)| u128::is_multiple_of(given(0, word), by))
            && returned.all(|(call, name)| {
                let mut ranges = self.results.get(name).into_iter().flatten();
                ranges.all(|range| result.is_some_and(|it| range.contains(given(call, it.word))))
            })
            && loads.all(|(range, values)| {
                let is_scalar = |bits| range.0.iter().all(|it| it.bits == bits);
                values.iter().all(|it| is_scalar(it.1) && range.contains(it.0.bits.value))
            })
    }
}
