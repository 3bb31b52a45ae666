//! The families of x86's opcodes.

crate::family::families! {
    /// Their side effects reach no register that they do not name.
    NamesAllRegisters = "{I,}DIV{8,16,32,64}[rm]{,_EVEX,_NF} [LMS]FENCE OR32mi8Locked PAUSE TRAP INT3
        NOOP{,L,Lr,Q,Qr,W,Wr} UBSAN_UD1 ENDBR{32,64} SEH_* KCFI_CHECK VASTART_SAVE_XMM_REGS VZERO{ALL,UPPER} MOVSHPmr
        {V,}{LD,ST}MXCSR F{LD,NST}CW16m CLFLUSH{,OPT} CLWB CLDEMOTE PREFETCH* CPUID RDTSC{,P} RDPMC
        RD{RAND,SEED}*r XGETBV {RD,WR}FLAGS{32,64} {RD,WR}[FG]SBASE{,64} MULX{32,64}Hr[rm] XOR{32,64}_FP
        PLEA{32,64}r {V,}MASKMOVDQU{,64} STACKALLOC_W_PROBING XAM_Fp* V{P,}COMPRESS*rr V{P,}EXPAND*rm
        VCOMISBF16Zrm V{U,}COMXS?Zrrb_Int VMOVSH2Wrr MMX_MOV{D64mr,FR642Qrr,Q2FR64rr,NTQmr}";
    /// They read blocks of registers of which they name the first, or state that LLVM does not model.
    ReachesUnnamed = "V4F{N,}MADD* VP4DPWSSD* MMX_EMMS FEMMS";
    /// LLVM gives them side effects only because they trap.
    Divides = "{I,}DIV{8,16,32,64}[rm]{,_EVEX,_NF}";
    /// They change the next instruction.
    Prefix = "*_PREFIX";
    /// They are expanded into calls.
    BecomesCall = "TLS_* TLSCall_* {DYN,SEG,PROBED}_ALLOCA_* ASAN_CHECK_MEMACCESS";
    /// They are atomic without a `LOCK` prefix in their entries.
    Atomic = "XCHG{8,16,32,64}rm LCMPXCHG* CMPCCXADD*";
    /// They may not write their 32-bit result, and then leave the bits above it too.
    MayNotWrite = "{L,}CMPXCHG{32,8B}* BS[FR]32* LAR32* LSL32* RDSSPD XBEGIN* REP_* XCHG32ar CMPCCXADD*
        CFCMOV* LODS? STOS? MOVS[BWLQ] SCAS? CMPS[BWLQ]";
    /// Pseudos that become one instruction with a 32-bit result.
    ClearingPseudo = "MOV32r{0,1,_1} MOV32ImmSExti8 SETB_C32r ADD32r[ri]_DB SH[LR]DROT32ri";
    /// Pseudos that become one legacy instruction with an 8-bit or 16-bit result.
    KeepingPseudo = "ADD{8,16}r[ri]_DB";
    /// Pseudos that become one vector instruction, with a VEX or an EVEX prefix if there is AVX.
    VectorPseudo = "V_SET{0,ALLONES} FsFLD0* AVX{,1,2}_SET* AVX512_{128,256}_SET* AVX512_FsFLD0*";
    /// They add inputs that have no bit in common, and may become an OR.
    AddsDisjoint = "ADD*_DB";
    /// The sum of two registers.
    AddsRegisters = "ADD{8,16,32,64}rr{,_DB}";
    /// The sum of a register and an immediate.
    AddsImmediate = "ADD{8,16,32,64}ri{,8,32}{,_DB}";
    /// The difference of a register and an immediate.
    SubtractsImmediate = "SUB{8,16,32,64}ri{,8,32}";
    /// They move the low 32 bits of a vector register in or out, and clear the rest.
    MovesLow32 = "{V,}MOV{DI2PDI,PDI2DI}{Z,}{rr,rm,mr}";
    /// The same with 64 bits.
    MovesLow64 = "{V,}MOV{64toPQI,PQIto64,QI2PQI,PQI2QI}{Z,}{rr,rm,mr}";
    /// Their last immediate is a condition on the flags.
    TestsCondition = "JCC_? SETCC[rm] CMOV{16,32,64}r[rm]{,_ND} CMOV_{FR,GR,RFP,VK,VR}*";
    /// Of the flags they read only the carry.
    ReadsCarry = "{ADC,SBB}{8,16,32,64}* SETB_C*";
    /// They leave the carry flag.
    KeepsCarry = "{INC,DEC}{8,16,32,64}[rm]* LOCK_{INC,DEC}*";
    /// They leave the zero flag.
    KeepsZero = "BT{,C,R,S}{16,32,64}* LOCK_BT*";
    /// They write the carry and overflow flags at most.
    Rotates = "{ROL,ROR,RCL,RCR}{8,16,32,64}*";
    /// With a count of zero, they leave all flags.
    ShiftsByRegister = "{SHL,SHR,SAR,ROL,ROR,RCL,RCR,SHLD,SHRD}{8,16,32,64}*CL*";
    /// A register adds to their address, or makes many.
    ReachesBeyondAddress = "BT{,C,R,S}{16,32,64}mr LOCK_BT?_RM* V{P,}{GATHER,SCATTER}* {P,}TILE{LOAD,STORE}*";
    /// They access memory under a mask that is no mask register.
    MaskedByVector = "V{P,}MASKMOV* MASKMOVDQU* MMX_MASKMOVQ* V{P,}GATHER* CFCMOV*";
    /// They need an address that is aligned to their size, in any encoding.
    AlignedMove = "{V,}MOV{AP[SD],DQA,NT{P[SD],DQ}}*{rm,mr}*";
    /// Legacy SSE that takes any address, though its register form has 16 bytes.
    UnalignedSse = "MOV{UP[SD],DQU}{rm,mr} LDDQUrm PCMP[EI]STR[IM]* *S[SD]{r,}m{i,}_Int
        CVT*S[SD]2*rm_Int CVT{PS,DQ}2PDrm PMOV[SZ]X*rm MOVDDUPrm INSERTPSrmi MOV[HL]P[SD]{rm,mr} !V*";
    /// From a register they take the element that the immediate picks, and from memory the first.
    PicksElement = "{V,}INSERTPS{Z,}rri";
    /// With its sources swapped, one is the other by the rest of the width, unless that is all of it.
    ShiftsDouble = "SH[LR]D{16,32,64}rri8*";
    /// They came with SSE4.1.
    Blends = "BLENDP[SD]r*";
}
