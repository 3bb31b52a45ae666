//! The families of Hexagon's opcodes.

crate::family::families! {
    /// Their side effects reach no register that they do not name.
    NamesAllRegisters = "PS_alloca PS_crash Y2_{barrier,break,syncht} Y2_dc* Y[45]_l2fetch";
    /// They work on all vector registers, or on the Z buffer, and do not name them.
    ReachesUnnamed = "V6_vhist* V6_vwhist* V6_zLd* V6_zextract V6_vrmpyz*";
    /// They are atomic, or order other accesses.
    Atomic = "*_locked *_aq *_rl_??_vi";
    /// They begin an exclusive pair.
    LoadsReserved = "L[24]_load?_locked";
    /// Their modifier register also selects the start of the circular buffer.
    Circular = "[LS]2_*_pc[ir]";
    /// Their result is seen inside their packet, where it may be all there is of it.
    LoadsForPacket = "V6_*_{tmp,cur}*";
    /// Their offset is the first immediate, and the base stands before it.
    BaseAndOffset = "[LS][24]_*_io";
    /// They advance their base, which is their last result. With `_io` for `_pi`, the name is that
    /// of the plain access.
    PostIncrement = "[LS]2_*_pi";
    /// The same with `_ai`.
    VectorPostIncrement = "V6_*_pi";
    /// They take any address, or become an access that does if their memory operand asks for it.
    Unaligned = "V6_v[LS]32Ub_* PS_v{load,store}r*";
}
