//! What the integer instructions compute in one lane, after AMD's instruction set manuals.

/// A result from up to three sources. Bit 32 of a 32-bit sum or difference is its carry.
pub(super) type Formula = fn(u64, u64, u64) -> u64;

fn low(value: u64) -> u64 {
    value & 0xffff_ffff
}

fn signed(value: u64) -> i64 {
    i64::from(value as i32)
}

fn field(value: u64, offset: u64, width: u64) -> u64 {
    low(value) >> (offset & 31) & ((1 << width.min(32)) - 1)
}

fn signed_field(value: u64, offset: u64, width: u64) -> u64 {
    let unused = 64 - width.min(32) as u32;
    (signed(value) >> (offset & 31)).checked_shl(unused).map_or(0, |top| (top >> unused) as u64)
}

/// The formula of an opcode without its `S_` or `V_` and its encoding.
pub(super) fn formula(name: &str) -> Option<Formula> {
    Some(match name {
        "MOV_B32" | "MOV_B64" | "MOV_B64_PSEUDO" | "MOV_B64_IMM_PSEUDO" => |a, _, _| a,
        "NOT_B32" | "NOT_B64" => |a, _, _| !a,
        "AND_B32" | "AND_B64" => |a, b, _| a & b,
        "OR_B32" | "OR_B64" => |a, b, _| a | b,
        "XOR_B32" | "XOR_B64" => |a, b, _| a ^ b,
        "XNOR_B32" | "XNOR_B64" => |a, b, _| !(a ^ b),
        "NAND_B32" | "NAND_B64" => |a, b, _| !(a & b),
        "NOR_B32" | "NOR_B64" => |a, b, _| !(a | b),
        "ANDN2_B32" | "ANDN2_B64" => |a, b, _| a & !b,
        "ORN2_B32" | "ORN2_B64" => |a, b, _| a | !b,
        "OR3_B32" => |a, b, c| a | b | c,
        "XOR3_B32" => |a, b, c| a ^ b ^ c,
        "AND_OR_B32" => |a, b, c| a & b | c,
        "BFI_B32" => |a, b, c| a & b | !a & c,
        "ADD_U32" | "ADD_I32" | "ADD_CO_U32" => |a, b, _| low(a) + low(b),
        "ADDC_U32" | "ADD3_U32" => |a, b, c| low(a) + low(b) + low(c),
        "SUB_U32" | "SUB_I32" | "SUB_CO_U32" => |a, b, _| low(a).wrapping_sub(low(b)),
        "SUBREV_U32" | "SUBREV_CO_U32" => |a, b, _| low(b).wrapping_sub(low(a)),
        "SUBB_U32" => |a, b, c| low(a).wrapping_sub(low(b) + c),
        "SUBBREV_U32" => |a, b, c| low(b).wrapping_sub(low(a) + c),
        "ADD_U16" | "ADD_NC_U16" => |a, b, _| (low(a) + low(b)) & 0xffff,
        "XAD_U32" => |a, b, c| low(a ^ b) + low(c),
        "MUL_LO_U32" | "MUL_I32" => |a, b, _| low(a) * low(b),
        "MUL_HI_U32" => |a, b, _| (low(a) * low(b)) >> 32,
        "MUL_U32_U24" => |a, b, _| field(a, 0, 24) * field(b, 0, 24),
        "MUL_I32_I24" => |a, b, _| signed_field(a, 0, 24).wrapping_mul(signed_field(b, 0, 24)),
        "MAD_U32_U24" => |a, b, c| field(a, 0, 24) * field(b, 0, 24) + low(c),
        "MAD_U64_U32" | "MAD_U64_U32_gfx11" => |a, b, c| (low(a) * low(b)).wrapping_add(c),
        "MIN_U32" => |a, b, _| low(a).min(low(b)),
        "MAX_U32" => |a, b, _| low(a).max(low(b)),
        "LSHL_B32" => |a, b, _| a << (b & 31),
        "LSHR_B32" => |a, b, _| low(a) >> (b & 31),
        "LSHLREV_B32" => |a, b, _| b << (a & 31),
        "LSHRREV_B32" => |a, b, _| low(b) >> (a & 31),
        "ASHRREV_I32" => |a, b, _| (signed(b) >> (a & 31)) as u64,
        "LSHLREV_B64" => |a, b, _| b << (a & 63),
        "LSHRREV_B64" => |a, b, _| b >> (a & 63),
        "LSHR_B64" => |a, b, _| a >> (b & 63),
        "LSHL_ADD_U32" => |a, b, c| low(a << (b & 31)) + low(c),
        "ADD_LSHL_U32" => |a, b, c| (low(a) + low(b)) << (c & 31),
        "LSHL_OR_B32" => |a, b, c| a << (b & 31) | c,
        "ALIGNBIT_B32" => |a, b, c| (a << 32 | low(b)) >> (c & 31),
        "BFE_U32" => |a, b, c| field(a, b, c & 31),
        "BFE_I32" => |a, b, c| signed_field(a, b, c & 31),
        _ => return None,
    })
}

/// The formula of a scalar opcode whose operands differ from the vector opcode's.
pub(super) fn scalar_formula(name: &str) -> Option<Formula> {
    match name {
        "BFE_U32" => Some(|a, b, _| field(a, b, b >> 16 & 127)),
        "BFE_I32" => Some(|a, b, _| signed_field(a, b, b >> 16 & 127)),
        _ => formula(name),
    }
}

/// A comparison such as `LT_U32`.
pub(super) fn compare(name: &str, a: u64, b: u64) -> Option<bool> {
    let (relation, ty) = name.split_once('_')?;
    let order = match ty {
        "U32" => low(a).cmp(&low(b)),
        "I32" => signed(a).cmp(&signed(b)),
        "U16" => (a as u16).cmp(&(b as u16)),
        "U64" => a.cmp(&b),
        _ => return None,
    };
    Some(match relation {
        "EQ" => order.is_eq(),
        "NE" | "LG" => order.is_ne(),
        "LT" => order.is_lt(),
        "LE" => order.is_le(),
        "GT" => order.is_gt(),
        "GE" => order.is_ge(),
        _ => return None,
    })
}
