//! The known losses of a restart, and their workarounds.

use std::fmt;

/// State of a function that MIR does not carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Which calls unwind to which landing pad.
    ExceptionTables,
    /// The labels of `asm goto`.
    AsmGoto,
    /// The flag `nomerge`, which llc writes and cannot read.
    NoMerge,
    /// The state of the thunks that llc adds against speculative execution.
    Thunks,
    /// What the prologue or epilogue must do for this convention, attribute or intrinsic.
    FrameState(&'static str),
    /// Which objects must lie next to the stack protector's guard.
    ProtectorLayout,
    /// That objects share a base register, and so must keep their distances.
    LocalBlock,
    /// x86: that the function pushes call arguments.
    PushedArguments,
    /// AArch64: that the function follows the SVE calling convention.
    SveConvention,
    /// AArch64: the entry size of a jump table that llc does not compress.
    JumpTableSize,
    /// RISC-V: that the function takes or returns vectors.
    VectorConvention,
    /// Hexagon with musl, and AArch64 on Windows: the save area of a variadic function.
    VariadicSaveArea,
    /// AMDGPU: the padded count of user SGPRs.
    UserSgprCount,
}

/// How to get right code in spite of a [`Loss`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workaround {
    /// Give the first llc a flag that keeps it from making that state.
    Flags,
    /// Edit the MIR with [`repair`](super::repair).
    Repair,
    /// Leave this pass of llc out, by stopping before it and starting after it.
    Bypass(&'static str),
    /// None is known: compile the file without a stop.
    None,
}

impl Loss {
    /// What helps.
    pub fn workaround(self) -> Workaround {
        match self {
            Loss::PushedArguments => Workaround::Flags,
            Loss::SveConvention => Workaround::Repair,
            Loss::LocalBlock => Workaround::Bypass("localstackalloc"),
            _ => Workaround::None,
        }
    }

    /// What a user who runs llc by hand can do.
    pub fn advice(self) -> &'static str {
        match self {
            Loss::PushedArguments => "give the first llc -no-x86-call-frame-opt",
            Loss::SveConvention => "define the IR function as aarch64_sve_vector_pcs",
            Loss::LocalBlock => "stop before localstackalloc and start after it, as `cc` does",
            _ => "compile this function without stopping llc",
        }
    }
}

/// Completes the sentence "In this function, ...".
impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self {
            Loss::ExceptionTables => "its exception tables",
            Loss::AsmGoto => "the labels of its asm goto",
            Loss::FrameState(cause) => {
                return write!(f, "a restart of llc loses what the frame needs for {cause}");
            }
            Loss::NoMerge => {
                return f.write_str("llc cannot read the flag `nomerge` that it wrote");
            }
            Loss::Thunks => "the ability to add thunks against speculative execution",
            Loss::ProtectorLayout => "which arrays must lie next to the stack protector",
            Loss::LocalBlock => "the layout of stack objects that may share a base register",
            Loss::PushedArguments => "that it pushes call arguments, and unbalances the stack",
            Loss::SveConvention => "that it must preserve SVE registers",
            Loss::JumpTableSize => "the entry size of a jump table that is not compressed",
            Loss::VectorConvention => "that it takes or returns vectors (.variant_cc)",
            Loss::VariadicSaveArea => "the save area of its variadic arguments",
            Loss::UserSgprCount => "the count of user SGPRs in its kernel descriptor",
        };
        write!(f, "a restart of llc loses {what}")
    }
}
