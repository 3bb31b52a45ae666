//! What is checked.

use mirlathe_ir::{
    Entity, FrameState, Function, InstData, IrConstant, IrFunction, IrModule, Pointer, Property,
};
use mirlathe_semantics::Machine;
use mirlathe_targets::Subtarget;

/// One side of a check.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// The function.
    pub function: &'a Function,
    /// The IR module of its file.
    pub ir: Option<&'a IrModule>,
    /// The target as it sees it.
    pub subtarget: &'a Subtarget,
}

impl<'a> Subject<'a> {
    /// The function in the IR.
    pub(crate) fn source(self) -> Option<IrFunction<'a>> {
        self.ir?.function(self.function.name())
    }

    /// All instructions but those for the debugger, which emit nothing.
    pub(crate) fn code(self) -> impl Iterator<Item = &'a InstData> {
        let function = self.function;
        function.layout().all_insts().map(move |inst| &function[inst]).filter(|it| !it.is_debug())
    }

    /// The address space that llc gives a memory operand which states none; `None` if we cannot tell.
    pub(crate) fn address_space_of(self, pointer: Option<Pointer>) -> Option<u64> {
        let of_type = |ty: &str| match ty.strip_prefix("ptr")?.strip_prefix(" addrspace(") {
            Some(rest) => rest.split_once(')')?.0.parse().ok(),
            None => Some(0),
        };
        let (stack, tables) = self.subtarget.address_spaces();
        match pointer {
            None | Some(Pointer::Unknown) => Some(0),
            Some(Pointer::Object(_) | Pointer::Stack) => Some(stack),
            Some(Pointer::ConstantPool | Pointer::Got | Pointer::JumpTable) => Some(tables),
            Some(Pointer::GlobalCallEntry(_) | Pointer::ExternalCallEntry(_)) => Some(tables),
            Some(Pointer::IrConstant(text)) => {
                of_type(&IrConstant::parse(text.as_str(), self.ir).text)
            }
            Some(Pointer::Global(name)) => {
                Some(self.ir?.global_variable(&name.decoded())?.address_space)
            }
            Some(Pointer::IrValue(name)) => {
                let source = self.source()?;
                match source
                    .signature()
                    .parameters
                    .iter()
                    .find(|it| it.name == Some(name.canonical()))
                {
                    Some(parameter) => of_type(&parameter.ty),
                    None => source.definitions().address_space(name),
                }
            }
            Some(_) => None,
        }
    }

    /// A side that does not show its state is not laid out if the other is not.
    pub(crate) fn frame_states(pair: [Self; 2]) -> [FrameState; 2] {
        use FrameState::{Abstract, Unstated};
        let own = |side: Self| {
            let has_waves = Machine::new(side.subtarget).is_some_and(|it| it.waves().is_some());
            // A wave's function that needs no frame has no prologue. Frame lowering has then measured its calls,
            // and a later pass gives its return an address.
            let frame = &side.function.info().frame;
            let is_measured = frame.max_call_frame_size.is_some()
                && frame.is_callee_saved_info_valid == Some(true);
            let is_lowered = || {
                is_measured && side.function.has(Property::NoVRegs)
                    || side.code().any(|it| it.opcode == "S_SETPC_B64_return")
            };
            let names_object = || {
                side.code()
                    .flat_map(|it| &it.operands)
                    .any(|it| matches!(it.entity(), Some(Entity::Stack(_) | Entity::VReg(_))))
            };
            if has_waves && is_lowered() && !names_object() {
                FrameState::LaidOut
            } else {
                side.function.frame_state(has_waves)
            }
        };
        match pair.map(own) {
            [Abstract, Unstated] | [Unstated, Abstract] => [Abstract; 2],
            states => states,
        }
    }
}
