//! Rewrites of a wave's arithmetic.

use crate::check;

const GPU: &str = "-mtriple=amdgcn -mcpu=gfx90a";
const FLAGS: &str = "implicit-def $exec, implicit-def $scc, implicit $exec";
const STORE: &str =
    "GLOBAL_STORE_DWORD $vgpr2_vgpr3, %9, 0, 0, implicit $exec :: (store (s32), addrspace 1)";

#[test]
fn an_operand_is_folded_under_a_divergent_branch() {
    let function = |sum: &str| {
        format!(
            "successors: %bb.1, %bb.2; %0:vgpr_32 = COPY $vgpr0; %5:sreg_32 = S_MOV_B32 5;
            %1:sreg_64 = V_CMP_LT_U32_e64 3, %0, implicit $exec; %2:sreg_64 = SI_IF %1, %bb.2, {FLAGS};
            bb.1:; %3:vgpr_32 = {sum}, implicit $exec;
            bb.2:; %9:vgpr_32 = PHI %0, %bb.0, %3, %bb.1; SI_END_CF %2, {FLAGS}; {STORE}; S_ENDPGM 0"
        )
    };
    let edits = [
        ("e32 5", "e32 6", "differs"),
        ("PHI %0", "PHI %5", "differs"),
        ("V_ADD_U32_e32", "nsw V_ADD_U32_e32", "undecided|differs"),
    ];
    check(GPU, "", &function("V_ADD_U32_e64 %0, %5, 0"), &function("V_ADD_U32_e32 5, %0"), &edits);
}

#[test]
fn a_dot_product_takes_the_halves_that_are_selected() {
    let function = |first: &str| {
        format!(
            "%0:vgpr_32 = COPY $vgpr0; %1:vgpr_32 = V_MOV_B32_e32 262148, implicit $exec;
            %2:vgpr_32 = V_MOV_B32_e32 4, implicit $exec;
            %9:vgpr_32 = V_DOT2_U32_U16 {first}, 8, %0, 8, %0, 0, 0, 0, 0, 0, implicit $exec; {STORE}; S_ENDPGM 0"
        )
    };
    check(GPU, "", &function("8, %1"), &function("0, %2"), &[("U16 0,", "U16 8,", "differs")]);
}

#[test]
fn a_carry_goes_through_its_mask() {
    let function = |body: &str| {
        format!("%0:vgpr_32 = COPY $vgpr0; %1:vgpr_32 = COPY $vgpr1; {body}; {STORE}; S_ENDPGM 0")
    };
    let before = "%2:vgpr_32, %3:sreg_64_xexec = V_ADD_CO_U32_e64 %0, %1, 0, implicit $exec;
        %9:vgpr_32, %4:sreg_64_xexec = V_ADDC_U32_e64 0, %0, %3, 0, implicit $exec";
    let after = "%2:vgpr_32 = V_ADD_CO_U32_e32 %0, %1, implicit-def $vcc, implicit $exec;
        %9:vgpr_32 = V_ADDC_U32_e32 0, %0, implicit-def $vcc, implicit $vcc, implicit $exec";
    check(GPU, "", &function(before), &function(after), &[("V_ADD_CO", "V_SUB_CO", "differs")]);
}

#[test]
fn the_lanes_that_a_caller_keeps_are_left_alone() {
    let before =
        "$vgpr0 = V_ADD_U32_e64 $vgpr0, $vgpr0, 0, implicit $exec; SI_RETURN implicit $vgpr0";
    let after = "$vgpr0 = V_LSHLREV_B32_e32 1, $vgpr0, implicit $exec; SI_RETURN implicit $vgpr0";
    let widened =
        "$sgpr4_sgpr5 = COPY $exec; $exec = S_MOV_B64 -1; $vgpr1 = V_MOV_B32_e32 0, implicit $exec;
        $exec = COPY $sgpr4_sgpr5; SI_RETURN";
    check(GPU, "", before, after, &[("SI_RETURN", widened, "undecided")]);
}

#[test]
fn a_wait_is_not_taken_for_nothing() {
    let before = "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec; $vgpr0 = V_NOT_B32_e32 $vgpr0, implicit $exec;
        SI_RETURN implicit $vgpr0";
    check(
        GPU,
        "",
        before,
        before,
        &[("$vgpr0 = V_NOT", "S_WAITCNT 0; $vgpr0 = V_NOT", "undecided")],
    );
}

#[test]
fn an_offset_must_fit_its_field_and_a_cache_policy_stay() {
    let function = |sum: i32, offset: i32| {
        format!(
            "%0:vgpr_32 = V_ADD_U32_e32 {sum}, $vgpr0, implicit $exec;
            %9:vgpr_32 = DS_READ_B32_gfx9 %0, {offset}, 0, implicit $exec; {STORE}; S_ENDPGM 0"
        )
    };
    let edits = [
        ("%9, 0, 0", "%9, 0, 1", "undecided|differs"),
        ("e32 0, $vgpr0", "e32 1, $vgpr0", "differs"),
    ];
    check(GPU, "", &function(16, 0), &function(0, 16), &edits);
    let folded = (&*function(65536, 0), &*function(0, 65536), "undecided");
    check(GPU, "", folded.0, folded.0, &[folded]);
}

#[test]
fn a_function_that_returns_by_its_address_has_saved_what_it_must() {
    let body = "$vgpr1 = V_NOT_B32_e32 $vgpr0, implicit $exec; $vgpr0 = V_BFREV_B32_e32 $vgpr1, implicit $exec;
        S_SETPC_B64_return undef $sgpr30_sgpr31, implicit $vgpr0";
    let [free, saved] = ["$vgpr2", "$vgpr40"].map(|it| body.replace("$vgpr1", it));
    check(GPU, "", body, body, &[(body, &free, "equivalent"), (body, &saved, "differs")]);
}

#[test]
fn a_tuple_is_written_member_by_member() {
    let before = "$sgpr6_sgpr7 = S_MOV_B64 1; SI_RETURN implicit $sgpr6_sgpr7";
    let after = "$sgpr6 = S_MOV_B32 1, implicit-def $sgpr6_sgpr7; $sgpr7 = S_MOV_B32 0, implicit-def $sgpr6_sgpr7
        SI_RETURN implicit $sgpr6_sgpr7";
    let wrong = [("S_MOV_B32 1,", "S_MOV_B32 3,", "differs")];
    check(GPU, "", before, after, &wrong);
    check(GPU, "", after, after, &wrong);
}
