//! The keys of a function's header that the model does not hold otherwise, typed.
//!
//! The header's text stays the truth: this is a view of it, made on first use and dropped by any edit
//! that could change it. A missing key has the value that llc gives it, so that two headers which
//! llc reads alike compare equal. The structs are exhaustive on purpose.

mod read;

use std::sync::Arc;

use crate::{Block, Entity, Function, Inst, IrName, StackObject, Symbol};

/// A function's header, without its tables of registers, stack objects, constants and jump tables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionInfo {
    /// `alignment`, in bytes.
    pub alignment: u64,
    /// `exposesReturnsTwice`
    pub exposes_returns_twice: bool,
    /// `legalized`
    pub legalized: bool,
    /// `regBankSelected`
    pub reg_bank_selected: bool,
    /// `selected`
    pub selected: bool,
    /// `failedISel`
    pub failed_isel: bool,
    /// `tracksRegLiveness`
    pub tracks_reg_liveness: bool,
    /// `hasWinCFI`
    pub has_win_cfi: bool,
    /// `noPhis`; without it, llc looks at the code.
    pub no_phis: Option<bool>,
    /// `isSSA`; without it, llc looks at the code.
    pub is_ssa: Option<bool>,
    /// `noVRegs`; without it, llc looks at the code.
    pub no_vregs: Option<bool>,
    /// `hasFakeUses`; without it, llc looks at the code.
    pub has_fake_uses: Option<bool>,
    /// `callsEHReturn`
    pub calls_eh_return: bool,
    /// `callsUnwindInit`
    pub calls_unwind_init: bool,
    /// `hasEHContTarget`, which was `hasEHCatchret` before LLVM 21.
    pub has_eh_cont_target: bool,
    /// `hasEHScopes`
    pub has_eh_scopes: bool,
    /// `hasEHFunclets`
    pub has_eh_funclets: bool,
    /// `isOutlined`
    pub is_outlined: bool,
    /// `debugInstrRef`
    pub debug_instr_ref: bool,
    /// `failsVerification`
    pub fails_verification: bool,
    /// `tracksDebugUserValues`
    pub tracks_debug_user_values: bool,
    /// `calleeSavedRegisters`, without their `$`; without it, the calling convention tells.
    pub callee_saved_registers: Option<Vec<Symbol>>,
    /// `frameInfo`
    pub frame: FrameInfo,
    /// `entry_values`
    pub entry_values: Vec<EntryValue>,
    /// `callSites`
    pub call_sites: Vec<CallSiteInfo>,
    /// `calledGlobals`
    pub called_globals: Vec<CalledGlobal>,
    /// `debugValueSubstitutions`
    pub debug_value_substitutions: Vec<DebugValueSubstitution>,
    /// The `kind` of `jumpTable`, such as `label-difference32`.
    pub jump_table_kind: Option<Symbol>,
    /// The scalars of `machineFunctionInfo`, sorted by their paths, such as `mode.ieee` or
    /// `wwmReservedRegs.0`. Only the target knows their defaults, so none is filled in.
    pub machine_function_info: Vec<(String, InfoValue)>,
    /// `machineMetadataNodes`: each number with what follows its `=`.
    pub machine_metadata_nodes: Vec<(u32, String)>,
    /// The keys that are not known, and those whose values do not parse, sorted by their paths. Those
    /// in the rows of registers, stack objects, constants and jump tables are in the rows' data.
    pub unknown: Vec<(String, String)>,
}

/// The keys of `frameInfo`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameInfo {
    /// `isFrameAddressTaken`
    pub is_frame_address_taken: bool,
    /// `isReturnAddressTaken`
    pub is_return_address_taken: bool,
    /// `hasStackMap`
    pub has_stack_map: bool,
    /// `hasPatchPoint`
    pub has_patch_point: bool,
    /// `stackSize`
    pub stack_size: u64,
    /// `offsetAdjustment`
    pub offset_adjustment: i64,
    /// `maxAlignment`, raised to that of the stack objects, as llc raises it.
    pub max_alignment: u64,
    /// `adjustsStack`
    pub adjusts_stack: bool,
    /// `hasCalls`
    pub has_calls: bool,
    /// `stackProtector`
    pub stack_protector: Option<StackObject>,
    /// `functionContext`
    pub function_context: Option<StackObject>,
    /// `maxCallFrameSize`, once it is computed.
    pub max_call_frame_size: Option<u64>,
    /// `cvBytesOfCalleeSavedRegisters`
    pub cv_bytes_of_callee_saved_registers: u64,
    /// `hasOpaqueSPAdjustment`
    pub has_opaque_sp_adjustment: bool,
    /// `hasVAStart`
    pub has_va_start: bool,
    /// `hasMustTailInVarArgFunc`
    pub has_must_tail_in_var_arg_func: bool,
    /// `hasTailCall`
    pub has_tail_call: bool,
    /// `isCalleeSavedInfoValid`, which older versions of LLVM do not write.
    pub is_callee_saved_info_valid: Option<bool>,
    /// `localFrameSize`
    pub local_frame_size: u64,
    /// `savePoint`: where the prologue goes, if not in the entry block.
    pub save_points: Vec<FramePoint>,
    /// `restorePoint`: where the epilogue goes, if not before each return.
    pub restore_points: Vec<FramePoint>,
}

/// A block in which callee-saved registers are saved or restored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FramePoint {
    /// The block.
    pub block: Block,
    /// The registers, which LLVM lists from version 22 on, once they are chosen.
    pub registers: Vec<Symbol>,
}

/// A row of `entry_values`: a debug variable that lives in a register's value on entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryValue {
    /// `entry-value-register`
    pub register: Symbol,
    /// `debug-info-variable`
    pub variable: String,
    /// `debug-info-expression`
    pub expression: String,
    /// `debug-info-location`
    pub location: String,
}

/// A row of `callSites`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallSiteInfo {
    /// The call; `None` if the row points at no instruction.
    pub inst: Option<Inst>,
    /// `fwdArgRegs`: the number of each argument that is passed in a register, and the register.
    pub forwarded_arguments: Vec<(u32, Symbol)>,
    /// `calleeTypeIds`
    pub callee_type_ids: Vec<u64>,
}

/// A row of `calledGlobals`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CalledGlobal {
    /// The call; `None` if the row points at no instruction.
    pub inst: Option<Inst>,
    /// `callee`
    pub callee: IrName,
    /// `flags`
    pub flags: u32,
}

/// A row of `debugValueSubstitutions`. A value is an instruction's debug number and an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugValueSubstitution {
    /// `srcinst` and `srcop`
    pub from: (u32, u32),
    /// `dstinst` and `dstop`
    pub to: (u32, u32),
    /// `subreg`
    pub subreg: u32,
}

/// A scalar of `machineFunctionInfo`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InfoValue {
    /// A `%` name.
    Entity(Entity),
    /// Anything else, without its quotes.
    Text(String),
}

impl FunctionInfo {
    /// The text at `path` in `machineFunctionInfo`, such as `argumentInfo.workGroupIDX.reg`.
    pub fn target_text(&self, path: &str) -> Option<&str> {
        let entries = &self.machine_function_info;
        match &entries[entries.binary_search_by(|(own, _)| own.as_str().cmp(path)).ok()?].1 {
            InfoValue::Text(text) => Some(text),
            InfoValue::Entity(_) => None,
        }
    }
}

impl Function {
    /// The header's keys, typed. They are parsed on the first call after an edit of the header, of a
    /// stack object or of the call sites, or after a block was removed.
    #[doc(hidden)]
    pub fn info(&self) -> &FunctionInfo {
        self.info.get_or_init(|| Arc::new(read::function_info(self)))
    }

    /// Must precede any edit that [`Function::info`] would show.
    pub(crate) fn forget_info(&mut self) {
        self.info.take();
    }
}
