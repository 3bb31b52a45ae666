//! The families of RISC-V's opcodes.

crate::family::families! {
    /// Their side effects reach no register that they do not name.
    NamesAllRegisters = "FENCE{,_I,_TSO} {C_,}EBREAK {C_,}UNIMP PseudoQuietF* {Read,Write}FFLAGS
        ReadCounterWide PROBED_STACKALLOC* WRS_?TO WFI";
    /// They name a list of registers by an immediate.
    ReachesUnnamed = "{QC_,}CM_{PUSH,POP}*";
    /// They are atomic, or order other accesses.
    Atomic = "AMO* SSAMO* {LR,SC}_[WD]* [LS][BHWD]_{AQ,RL,AQRL} Pseudo{Masked,}{Atomic,CmpXchg}*";
    /// They begin an exclusive pair.
    LoadsReserved = "LR_[WD]*";
    /// They access 1 byte at a base and an offset.
    Bytes1 = "LB LBU SB";
    /// 2 bytes.
    Bytes2 = "LH LHU SH F[LS]H";
    /// 4 bytes.
    Bytes4 = "LW LWU SW F[LS]W";
    /// 8 bytes.
    Bytes8 = "LD SD F[LS]D";
    /// They access whole vector registers.
    Scalable = "VL[1248]RE*_V VS[1248]R_V PseudoV{SPILL,RELOAD}*";
    /// They move whole vector registers, whatever `vtype` says.
    MovesVector = "VMV[1248]R_V";
    /// They came with Zba.
    Zba = "ADD_UW SH[123]ADD{,_UW}";
    /// They came with Zbb.
    Zbb = "SEXT_[BH] ZEXT_H_RV{32,64}";
}
