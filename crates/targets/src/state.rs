//! What the keys of `machineFunctionInfo` are for. No two targets use one name, so one list serves all.

use mirlathe_ir::IrFunction;

use crate::{Arch, Subtarget};

/// How a key may change without changing what the function does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    /// It may not. Where it is missing llc takes this value, if that is known.
    Fixed(Option<&'static str>),
    /// The same, until the frame is laid out, which sets it.
    SetWithFrame(Option<&'static str>),
    /// It may not, but where it is missing llc works it out from the IR and the processor.
    Derived,
    /// A flag or a list of registers that asks the prologue for more. It may grow.
    Grows,
    /// A register that later passes overwrite at will, so the code must not use it.
    Scratch,
    /// The same, but where it is missing llc picks one.
    DerivedScratch,
    /// It only steers heuristics, or is a count that the assembly printer makes anew.
    Hint,
}

/// The role of the key at `path`, such as `mode.ieee`. The entries of a list have that of the list.
pub fn key(subtarget: &Subtarget, ir: Option<&IrFunction>, path: &str) -> Key {
    let fixed = |default| Key::Fixed(Some(default));
    let is_gpu = subtarget.arch() == Some(Arch::Amdgpu);
    match path.split_once('.').unwrap_or((path, "")) {
        ("amxProgModel", "") => fixed("None"),
        ("varArgsFrameIndex" | "varArgsSaveSize", "") => fixed("0"),
        ("stackAlignBaseReg", "") => Key::SetWithFrame(Some("")),
        ("hasRedZone", "") if ir.is_some_and(|ir| ir.has_attribute("noredzone")) => {
            Key::SetWithFrame(Some("false"))
        }
        ("hasRedZone", "") => Key::SetWithFrame(None),
        // Shrink-wrapping sets it too, as it looks ahead to the saved registers.
        ("hasStackFrame", "") => Key::Grows,
        ("stackSizeSVE" | "stackSizeZPR" | "stackSizePPR", "") => Key::SetWithFrame(None),
        ("isLRSpilled" | "isCFGStackified", "") => fixed("false"),
        _ if !is_gpu => Key::Fixed(None),
        ("occupancy" | "memoryBound" | "waveLimiter" | "maxMemoryClusterDWords", "") => Key::Hint,
        ("hasSpilledSGPRs" | "hasSpilledVGPRs", "") => Key::Grows,
        ("wwmReservedRegs" | "spillPhysVGPRs", _) => Key::Grows,
        // Where a copy between accumulation registers needs one, llc picks it.
        ("vgprForAGPRCopy", "")
            if subtarget.has_feature("mai-insts") && !subtarget.has_feature("gfx90a-insts") =>
        {
            Key::DerivedScratch
        }
        ("vgprForAGPRCopy" | "sgprForEXECCopy" | "longBranchReservedReg", "") => Key::Scratch,
        ("scratchRSrcReg", "") => Key::SetWithFrame(Some("$private_rsrc_reg")),
        ("scavengeFI", "") => Key::SetWithFrame(None),
        ("frameOffsetReg", "") => fixed("$fp_reg"),
        ("stackPtrOffsetReg", "") => fixed("$sp_reg"),
        ("argumentInfo", _) | ("dynamicVGPRBlockSize", "") => Key::Derived,
        // From gfx12 on there are no such modes.
        ("mode", "ieee" | "dx10-clamp") if subtarget.has_feature("gfx12-insts") => Key::Derived,
        ("mode", "ieee" | "dx10-clamp" | "fp32-input-denormals" | "fp32-output-denormals")
        | ("mode", "fp64-fp16-input-denormals" | "fp64-fp16-output-denormals")
        | ("returnsVoid", "") => fixed("true"),
        ("maxKernArgAlign" | "dynLDSAlign", "") => fixed("1"),
        // llc neither reads it nor writes its true value.
        ("isChainFunction", "") => Key::Hint,
        ("isEntryFunction" | "noSignedZerosFPMath", "")
        | ("hasInitWholeWave" | "isWholeWaveFunction", "") => fixed("false"),
        ("explicitKernArgSize" | "ldsSize" | "gdsSize" | "bytesInStackArgArea", "")
        | ("psInputAddr" | "psInputEnable" | "highBitsOf32BitAddress", "")
        | ("numWaveDispatchSGPRs" | "numWaveDispatchVGPRs" | "numKernargPreloadSGPRs", "")
        | ("scratchReservedForDynamicVGPRs", "") => fixed("0"),
        _ => Key::Fixed(None),
    }
}
