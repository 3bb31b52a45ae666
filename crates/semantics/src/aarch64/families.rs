//! The families of AArch64's opcodes.

crate::family::families! {
    /// Their side effects reach no register that they do not name.
    NamesAllRegisters = "DMB DSB{,nXS} ISB SB CLREX BRK UDF CMP_SWAP_* JumpTableDest* KCFI_CHECK SPACE
        MOPSMemory*Pseudo M{RS,SR}_FP{CR,SR} PRF* RPRFM SEH_* EMIT{BKEY,MTETAGGED} SMOVvi*_idx0
        FCVTZ[SU]_ZPmZ_*_UNDEF *_ZPZ[IZ]_?_ZERO SpeculationSafeValue? TLSDESCCALL PROBED_STACKALLOC*
        {AUT,PAC}[DI]{A,B,ZA,ZB} {G,}LD{FF,NF}1* RDFFR* WRFFR IRG{,stack} TAGPstack ST{Z,}Gloop*";
    /// They are atomic, or order other accesses. They name all their registers.
    Atomic = "CAS* SWP* RCW* LD{T,}{ADD,CLR,SET}* LD{EOR,SMAX,SMIN,UMAX,UMIN}* {LD,ST}{B,}F{ADD,MAX,MIN}*
        LDA[PRTX]* LDX[PR]* LDTXR* LDLAR* LDIAPP* STL* STX[PR]* STTXR* STILP* CMP_SWAP_*";
    /// They begin an exclusive pair.
    LoadsReserved = "LD{A,}X[PR]* LD{A,}TXR*";
    /// They may set the sticky QC bit of FPSR, which they do not name.
    Saturating = "[SU]Q* SUQADD* USQADD* !*_[VWXZ]*";
    /// Pseudos that become instructions which write their whole result.
    ClearingPseudo = "{ADD,SUB,AND,BIC}{S,}Wrr {EON,EOR,ORN,ORR}Wrr MOVi32imm FMOV[HSD]0 BSPv* AES{I,}MCrrTied";
    /// The two sources can change places, if they are not shifted.
    Symmetric = "{ADD,ADDS,AND,ANDS,ORR,EOR,EON}[WX]r[rs] M{ADD,SUB}[WX]rrr [SU]M{ADD,SUB}Lrrr [SU]MULHrr";
    /// Their last immediate is a condition on the flags.
    TestsCondition = "Bcc CS{EL,INC,INV,NEG}[WX]r FCSEL[HSD]rrr";
    /// They add their last operand to their own address.
    PcRelative = "ADR ADRP LDR{[WXSDQ],SW}l PRFMl";
    /// They change the next instruction.
    Prefix = "MOVPRFX_*";
    /// They access one register, at an offset that counts in its size.
    Scaled = "{LD,ST}R{[BHSDQWX],BB,HH,S[BH][WX],SW}ui";
    /// The same at an offset in bytes.
    Unscaled = "{LD,ST}UR{[BHSDQWX],BB,HH,S[BH][WX],SW}i";
    /// They access two registers, at an offset that counts in the size of one.
    Pair = "{LD,ST}P[SDQWX]i LDPSWi";
    /// Of those three, the ones whose register takes 1 byte of memory.
    Bytes1 = "{LD,ST}{R,UR}{B,BB,SB[WX]}{ui,i}";
    /// 2 bytes.
    Bytes2 = "{LD,ST}{R,UR}{H,HH,SH[WX]}{ui,i}";
    /// 4 bytes.
    Bytes4 = "{LD,ST}{R,UR,P}{W,S,SW}{ui,i}";
    /// 8 bytes.
    Bytes8 = "{LD,ST}{R,UR,P}[XD]{ui,i}";
    /// 16 bytes.
    Bytes16 = "{LD,ST}{R,UR,P}Q{ui,i}";
    /// They access whole scalable registers.
    Scalable = "{LD,ST}R_[PZ]*XI*";
    /// They advance their base. Without `post`, and with `ui`, the name is that of the plain access.
    PostIndexed = "{LD,ST}R{[BHSDQWX],BB,HH,S[BH][WX],SW}post";
    /// The same with `i`.
    PostIndexedPair = "{LD,ST}P{[SDQWX],SW}post";
    /// They advance their base. Without `_POST`, the name is that of the plain access.
    PostIndexedVector = "{LD,ST}[1-4]*_POST";
    /// Their three registers must all differ.
    MemorySequence = "MOPSMemory*Pseudo";
}
