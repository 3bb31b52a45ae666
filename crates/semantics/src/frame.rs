//! What makes a function keep a frame pointer or a base pointer, on any target.

use mirlathe_ir::{Function, FunctionInfo, IrFunction, StackKind};
use mirlathe_targets::Subtarget;

/// The stack's own alignment on most systems, in bytes.
const STACK_ALIGNMENT: u64 = 16;

/// The facts from which a target decides.
pub(crate) struct FrameNeeds<'a> {
    pub(crate) info: &'a FunctionInfo,
    /// An attribute, or the code, asks for a frame pointer on every target.
    pub(crate) frame_pointer: bool,
    pub(crate) realigns: bool,
    pub(crate) has_variable_size: bool,
}

impl<'a> FrameNeeds<'a> {
    pub(crate) fn of(function: &'a Function, ir: Option<&IrFunction>) -> FrameNeeds<'a> {
        let (info, has) = (function.info(), |name| ir.is_some_and(|ir| ir.has_attribute(name)));
        let mut objects = function.stack_objects().map(|object| &function[object]);
        let has_variable_size =
            objects.any(|it| it.declared && it.kind == StackKind::VariableSized);
        let realigns = !has("no-realign-stack")
            && (info.frame.max_alignment > STACK_ALIGNMENT
                || has("stackrealign")
                || has("alignstack"));
        let is_asked = match ir.and_then(|ir| ir.attribute("frame-pointer")).as_deref() {
            None | Some("none") => false,
            Some("non-leaf" | "non-leaf-no-reserve") => info.frame.has_calls,
            Some(_) => true,
        };
        let frame_pointer =
            is_asked || realigns || has_variable_size || info.frame.is_frame_address_taken;
        FrameNeeds { info, frame_pointer, realigns, has_variable_size }
    }

    /// Whether it must realign a stack that is aligned only to the size of a pointer.
    pub(crate) fn outgrows_word(&self, on: &Subtarget) -> bool {
        on.pointer_bits().is_none_or(|bits| self.info.frame.max_alignment > bits / 8)
    }
}
