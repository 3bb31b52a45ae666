//! RISC-V's narrow registers, vectors and rounding mode.

use crate::check;

#[test]
fn rv32_has_words_of_32_bits() {
    let before = "$x10 = SRAI $x10, 31; $x10 = ANDI $x10, 1; PseudoRET implicit $x10";
    let after = "$x10 = SLT $x10, $x0; PseudoRET implicit $x10";
    check("-mtriple=riscv32", "", before, after, &[("SLT", "SLTU", "differs")]);
    check("-mtriple=riscv64", "", before, before, &[("SRAI $x10, 31", "SLT $x10, $x0", "differs")]);
}

#[test]
fn vectors_are_proved_only_for_lengths_that_every_processor_has() {
    let function = |sum: &str, length: u32| {
        format!(
            "%0:vr = PseudoVLE32_V_M1 $noreg, $x10, {length}, 5, 3; %1:vr = {sum}, {length}, 5, 3;
            PseudoVSE32_V_M1 %1, $x10, {length}, 5; PseudoRET"
        )
    };
    let [sum, shift] = ["PseudoVADD_VV_M1 $noreg, %0, %0", "PseudoVSLL_VI_M1 $noreg, %0, 1"];
    let flags = "-mtriple=riscv64 -mattr=+v";
    check(
        flags,
        "",
        &function(sum, 4),
        &function(shift, 4),
        &[("%0, 1, 4", "%0, 1, 3", "differs")],
    );
    check(flags, "", &function(sum, 8), &function(sum, 8), &[(sum, shift, "undecided")]);
}

#[test]
fn the_dynamic_rounding_mode_is_the_one_last_written() {
    let function = |mode: u32| {
        format!(
            "$x5 = SwapFRMImm 1, implicit-def $frm, implicit $frm; $f10_d = nofpexcept FDIV_D $f10_d, $f11_d, {mode}, implicit $frm;
            WriteFRM $x5, implicit-def $frm; PseudoRET implicit $f10_d"
        )
    };
    check(
        "-mtriple=riscv64 -mattr=+d",
        "",
        &function(7),
        &function(1),
        &[("$f11_d, 1", "$f11_d, 3", "differs")],
    );
}
