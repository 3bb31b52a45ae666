//! Limits on the input, far above what llc writes. Past them the reader refuses at once.

/// The largest file, in bytes. Spans are 32-bit offsets.
pub const MAX_FILE_BYTES: u64 = 2 << 30;

/// The deepest nesting of YAML collections, or of brackets in an operand.
pub const MAX_NESTING: usize = 64;

/// The most operands of one instruction. A PHI has two for each predecessor.
pub const MAX_OPERANDS: usize = 1 << 20;

/// The most flags that are not known on one instruction, register or memory operand.
pub const MAX_UNKNOWN_FLAGS: usize = 64;

/// The largest number of a register, a block or a row. The rest is left for new ones.
pub const MAX_NUMBER: u32 = (1 << 31) - 1;

/// What to say of a file that is larger than [`MAX_FILE_BYTES`].
pub fn too_large() -> String {
    format!("the file is larger than the limit of {} GiB", MAX_FILE_BYTES >> 30)
}
