//! The families of Hexagon's opcodes.

crate::family::families! {
    /// Their side effects reach no register that they do not name.
    NamesAllRegisters = "PS_alloca PS_crash Y2_{barrier,break,syncht} Y2_dc* Y[45]_l2fetch";
    /// They work on all vector registers, and name none.
    ReachesUnnamed = "V6_vhist* V6_vwhist*";
    /// They are atomic, or order other accesses.
    Atomic = "*_locked *_aq *_rl_??_vi";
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
