//! Where QEMU 7.2 departs from the architecture manuals. Inputs keep away from those cases.

/// Changes the `nth` word of an input register.
pub(super) type Avoidance = fn(nth: usize, word: u64) -> u64;

const ERRATA: &[(&str, Avoidance)] = &[
    // It counts into the upper half if the lower one is zero.
    ("CTZW", |_, word| word | 1 << 31),
    // It leaves the bits of an SVE register above the 128 that these write.
    (
        "{[SU]{ABA,ABD,ADD,SUB,MLA,MLS,MUL,SHL}Lv*,[SU]{ADD,SUB}Wv*,[SU]AD[AD]LPv*,SHLLv*,FCVTLv*,\
         REV{32,64}v*i{16,32},*Pv2[if]64,LD1i*,EOR3,BCAX}",
        |nth, word| if nth < 2 { word } else { 0 },
    ),
    // It extends the sign of the result to 32 bits.
    ("FCVTZSh", |_, word| word & !0x8000),
    // It negates a factor by subtracting it from zero, which loses the sign of a zero.
    ("F2_sffms", |_, word| word | 1),
    // It takes a distance of less than an element for a conflict in every element.
    ("WHILE{RW,WR}_PXX_[HSD]", |_, word| word & !7),
];

pub(super) fn avoidance(opcode: &str) -> Avoidance {
    ERRATA.iter().find(|it| fast_glob::glob_match(it.0, opcode)).map_or(|_, word| word, |it| it.1)
}
