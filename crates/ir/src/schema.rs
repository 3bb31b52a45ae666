//! The keys and flags that some LLVM, from 14 to its main branch, takes.

use crate::inst::INST_FLAG_WORDS;
use crate::memory::MEM_FLAG_WORDS;
use crate::operand::REG_FLAG_WORDS;
use crate::source::lines;
use crate::{Header, Span};

const FUNCTION: &str = "name alignment exposesReturnsTwice legalized regBankSelected selected \
    failedISel tracksRegLiveness hasWinCFI noPhis isSSA noVRegs hasFakeUses callsEHReturn \
    callsUnwindInit hasEHContTarget hasEHCatchret hasEHScopes hasEHFunclets isOutlined debugInstrRef \
    failsVerification tracksDebugUserValues registers liveins calleeSavedRegisters frameInfo \
    fixedStack stack entry_values callSites debugValueSubstitutions constants machineFunctionInfo \
    jumpTable machineMetadataNodes calledGlobals body";

const FRAME: &str = "isFrameAddressTaken isReturnAddressTaken hasStackMap hasPatchPoint stackSize \
    offsetAdjustment maxAlignment adjustsStack hasCalls stackProtector functionContext \
    maxCallFrameSize cvBytesOfCalleeSavedRegisters hasOpaqueSPAdjustment hasVAStart \
    hasMustTailInVarArgFunc hasTailCall isCalleeSavedInfoValid localFrameSize savePoint restorePoint \
    point registers";

const STACK: &str = "id name type offset size alignment stack-id callee-saved-register \
    callee-saved-restored local-offset debug-info-variable debug-info-expression debug-info-location";

const FIXED_STACK: &str = "id type offset size alignment stack-id isImmutable isAliased \
    callee-saved-register callee-saved-restored debug-info-variable debug-info-expression \
    debug-info-location";

/// No two targets use one name, so one list serves all.
const TARGETS: &str = "amxProgModel varArgsFrameIndex varArgsSaveSize stackAlignBaseReg hasRedZone \
    hasStackFrame stackSizeSVE stackSizeZPR stackSizePPR isLRSpilled params results isCFGStackified \
    wasmEHFuncInfo explicitKernArgSize maxKernArgAlign ldsSize gdsSize dynLDSAlign isEntryFunction \
    isChainFunction noSignedZerosFPMath memoryBound waveLimiter hasSpilledSGPRs hasSpilledVGPRs \
    numWaveDispatchSGPRs numWaveDispatchVGPRs scratchRSrcReg frameOffsetReg stackPtrOffsetReg \
    bytesInStackArgArea returnsVoid argumentInfo psInputAddr psInputEnable maxMemoryClusterDWords mode \
    highBitsOf32BitAddress occupancy spillPhysVGPRs wwmReservedRegs scavengeFI vgprForAGPRCopy \
    sgprForEXECCopy longBranchReservedReg hasInitWholeWave dynamicVGPRBlockSize \
    scratchReservedForDynamicVGPRs numKernargPreloadSGPRs isWholeWaveFunction privateSegmentBuffer \
    dispatchPtr queuePtr kernargSegmentPtr dispatchID flatScratchInit privateSegmentSize \
    firstKernArgPreloadReg workGroupIDX workGroupIDY workGroupIDZ workGroupInfo LDSKernelId \
    privateSegmentWaveByteOffset implicitArgPtr implicitBufferPtr workItemIDX workItemIDY workItemIDZ \
    reg offset mask ieee dx10-clamp fp32-input-denormals fp32-output-denormals \
    fp64-fp16-input-denormals fp64-fp16-output-denormals";

/// The keys at any depth under the top-level key `section`, or with `None` the top-level keys.
pub fn known_keys(section: Option<&str>) -> impl Iterator<Item = &'static str> + Clone + use<> {
    let keys = match section {
        None => FUNCTION,
        Some("frameInfo") => FRAME,
        Some("stack") => STACK,
        Some("fixedStack") => FIXED_STACK,
        Some("machineFunctionInfo") => TARGETS,
        Some("registers") => {
            "id class preferred-register flags split-from assigned-phys anti-hints"
        }
        Some("liveins") => "reg virtual-reg",
        Some("constants") => "id value alignment isTargetSpecific",
        Some("jumpTable") => "kind entries id blocks",
        Some("callSites") => "bb offset fwdArgRegs arg reg calleeTypeIds",
        Some("calledGlobals") => "bb offset callee flags",
        Some("debugValueSubstitutions") => "srcinst srcop dstinst dstop subreg",
        Some("entry_values") => {
            "entry-value-register debug-info-variable debug-info-expression debug-info-location"
        }
        Some(_) => "",
    };
    keys.split_ascii_whitespace()
}

/// The flags of an instruction.
pub fn instruction_flags() -> impl Iterator<Item = &'static str> {
    INST_FLAG_WORDS.iter().map(|row| row.0)
}

/// The flags of a register.
pub fn register_flags() -> impl Iterator<Item = &'static str> {
    REG_FLAG_WORDS.iter().map(|row| row.0)
}

/// The flags of a memory operand that every target has.
pub fn memory_flags() -> impl Iterator<Item = &'static str> {
    MEM_FLAG_WORDS.iter().map(|row| row.0)
}

/// The keys in one line of YAML, with their offsets. It takes no parser, so any line will do.
pub fn keys_in_line(line: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut quote, mut start) = (None, 0);
    let mut in_comment = false;
    line.bytes().enumerate().filter_map(move |(at, byte)| {
        match (quote, byte) {
            _ if in_comment => {}
            (Some(open), _) => quote = Some(open).filter(|&open| open != byte),
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'#') => in_comment = true,
            (None, b'{' | b',') => start = at + 1,
            (None, b':') if line.as_bytes().get(at + 1).is_none_or(u8::is_ascii_whitespace) => {
                let rest = line[start..at].trim_start_matches([' ', '\t', '-']);
                let key = rest.trim_end();
                let is_word =
                    key.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it));
                return (is_word && !key.is_empty()).then_some((at - rest.len(), key));
            }
            _ => {}
        }
        None
    })
}

/// A key that no LLVM is known to take.
#[derive(Clone, Copy, Debug)]
pub struct UnknownKey {
    /// The top-level key that it is under, unless it is one.
    pub section: Option<&'static str>,
    /// Where it is written.
    pub span: Span,
}

impl Header {
    /// The keys in the source that are not among the [`known_keys`].
    pub fn unknown_keys(&self) -> Vec<UnknownKey> {
        let mut unknown = Vec::new();
        for own in self.sections.iter().filter(|section| section.key != "body") {
            let inner = Vec::from_iter(known_keys(Some(own.key.as_str())));
            let rows = lines(self.source.text(), own.span.range());
            let mut keys =
                rows.flat_map(|(at, row)| keys_in_line(row).map(move |(to, key)| (at + to, key)));
            let first = keys.next().filter(|(_, key)| !known_keys(None).any(|it| it == *key));
            let others = keys.filter(|(_, key)| !inner.is_empty() && !inner.contains(key));
            let all = first.into_iter().map(|key| (None, key));
            let all = all.chain(others.map(|key| (Some(own.key.as_str()), key)));
            unknown.extend(all.map(|(section, (at, key))| UnknownKey {
                section,
                span: Span::new(at, at + key.len()),
            }));
        }
        unknown
    }
}
