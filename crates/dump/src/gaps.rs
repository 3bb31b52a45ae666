//! What a dump does not hold.

use std::collections::BTreeSet;

/// What no dump holds, and the MIR goes without.
pub const NEVER_HELD: &str = "the IR and what memory operands say of it; debug information; \
    register hints; most of frameInfo and machineFunctionInfo";

/// Something that MIR must state, that the dump does not, and that the meaning may depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gap {
    Target,
    TargetState,
    Frame,
    StackObjects,
    Constants,
    JumpTables,
    Globals,
    Masks,
    Classes,
    Definitions,
    Blocks,
    Elided,
    End,
}

pub(crate) type Gaps = BTreeSet<Gap>;

impl Gap {
    pub(crate) fn text(self) -> &'static str {
        match self {
            Gap::Target => "the target",
            Gap::TargetState => "the GPU's modes and special registers",
            Gap::Frame => "the calling convention and the state of the frame",
            Gap::StackObjects => "the kinds of stack objects",
            Gap::Constants => "constants or their types",
            Gap::JumpTables => "jump tables or their kind",
            Gap::Globals => "the declarations of globals",
            Gap::Masks => "the rest of a call's mask",
            Gap::Classes => "classes of virtual registers",
            Gap::Definitions => "definitions of virtual registers",
            Gap::Blocks => "blocks that are only named",
            Gap::Elided => "that nothing stands where lines were left out",
            Gap::End => "the end of the function",
        }
    }
}
