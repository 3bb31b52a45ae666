//! The families of AMDGPU's opcodes. Only pseudos count: no pass sees the encodings.

crate::family::families! {
    /// Their side effects reach no register that they do not name.
    NamesAllRegisters = "ATOMIC_FENCE BUFFER_{GL?_INV,INV*,WB*} GLOBAL_{INV,WB,WBINV} DS_GWS_* IGLP_OPT
        SCHED_{GROUP_,}BARRIER WAVE_BARRIER SI_{IF,ELSE,LOOP,END_CF} SI_INDIRECT_* SI_INIT_M0
        SI_KILL_* SI_MASKED_UNREACHABLE SI_SPILL_* V_INDIRECT_REG_*_GPR_IDX_* S_*_{SAVE,WR}EXEC_*
        S_BARRIER* S_GET_BARRIER_STATE_* S_{D,I}CACHE_* S_GL1_INV S_MEM{REAL,}TIME GET_SHADERCYCLESHILO
        S_GETREG_B32 S_SETREG_{IMM32_,}B32 S_SENDMSG* S_SLEEP* S_SETPRIO S_{INC,DEC}PERFLEVEL S_TRAP
        {SIMULATED,ENDPGM}_TRAP S_WAIT* S_MOV_B32_sideeffects S_NOP V_NOP_* S_DELAY_ALU
        S_CLAUSE S_SETHALT";
    /// They index the register file.
    ReachesUnnamed = "*MOVREL* V_SWAPREL_* V_MOV_B32_indirect_*";
    /// They wait for, count or change the instructions round them.
    BindsNeighbours = "S_WAIT* !S_WAIT*_soft S_NOP V_NOP_* S_DELAY_ALU S_CLAUSE S_SET_VGPR_MSB S_SET_GPR_IDX_*
        S_SETVSKIP S_SUBVECTOR_* S_ADD_PC_I64 S_INST_PREFETCH V_PIPEFLUSH_*";
    /// They depend on which lanes were killed so far.
    FollowsKills = "SI_LIVE_MASK SI_DEMOTE_I1";
    /// They take lanes away for good.
    KillsLanes = "SI_KILL_* SI_DEMOTE_I1";
    /// They write lanes that are not active, or make others do so.
    WritesAllLanes = "V_WRITELANE_* V_SET_INACTIVE_* V_PERMLANE*_SWAP_* V_{MFMA,SMFMAC,WMMA,SWMMAC}_*
        {SOFT_,}WQM {ENTER_,EXIT_,}STRICT_W[QW]M SI_INIT_EXEC* *WHOLE_WAVE* SI_SPILL_WWM_* WWM_COPY
        SI_SPILL_S32_TO_VGPR SI_RESTORE_S32_FROM_VGPR";
    /// They spill or reload all lanes.
    SpillsWholeWave = "SI_SPILL_WWM_*";
    /// They read other lanes, active or not. So does whatever has DPP, samples an image or
    /// interpolates, which `TSFlags` tell.
    ReadsAllLanes = "V_READLANE_* V_PERMLANE* DS_{B,}PERMUTE_* DS_SWIZZLE_* {DS,GLOBAL}_{LOAD,READ}*_TR[1468_]*
        V_INTERP_* V_MOV_B64_DPP_PSEUDO";
    /// A lane that has no source keeps its own old value, as with DPP.
    FallsBackOnOld = "V_PERMLANE{16,X16}{_VAR,}_B32_e64";
    /// They read their result, and no operand says so.
    ReadsResult = "V_PK_FMAC_F16_e{32,64} V_CVT_PKACCUM_U8_F32_e{32,64}";
    /// Their result depends on which lanes are active.
    ReadsActiveLanes = "V_READFIRSTLANE_* WAVE_REDUCE_* DS_{APPEND,CONSUME,ORDERED_COUNT} SI_INDIRECT_*";
    /// Each active lane sets its bit of the result, and the other bits are cleared.
    Compares = "V_CMP_*";
    /// Without `_term`, the name is that of the same instruction as no terminator.
    OrderedLast = "*_term";
    /// LLVM lets their sources change places, though the result changes.
    Asymmetric = "V_PK_MOV_B32";
    /// They write their result only if SCC is set.
    MovesConditionally = "S_CMOV{_B32,_B64,K_I32}";
}
