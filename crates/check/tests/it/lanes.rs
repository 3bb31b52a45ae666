use crate::{assert_no_alarm, check};

const GPU: &str = "-mtriple=amdgcn -mcpu=gfx90a";
const FLAGS: &str = "implicit-def $exec, implicit-def $scc, implicit $exec";

#[test]
fn a_narrow_wave_reads_only_half_of_the_condition_register() {
    let before = "$vcc_lo = COPY $sgpr4; S_CBRANCH_VCCNZ %bb.2, implicit $vcc; bb.1:; S_SLEEP 0; bb.2:; S_ENDPGM 0";
    let after = before.replace("implicit $vcc", "implicit $vcc_lo");
    check("-mtriple=amdgcn -mcpu=gfx1101", "", before, &after, &[("$sgpr4", "$sgpr5", "differs")]);
}

#[test]
fn a_vector_copy_needs_the_mask_of_its_value() {
    let before = format!(
        "successors: %bb.1, %bb.2; %0:vgpr_32 = COPY $vgpr0; %1:sreg_64 = V_CMP_EQ_U32_e64 0, %0, implicit $exec;
        %2:sreg_64 = SI_IF %1, %bb.2, {FLAGS};
        bb.1:; %3:vgpr_32 = V_NOT_B32_e32 %0, implicit $exec;
        bb.2:; %4:vgpr_32 = PHI %0, %bb.0, %3, %bb.1; SI_END_CF %2, {FLAGS};
        GLOBAL_STORE_DWORD $vgpr2_vgpr3, %4, 0, 0, implicit $exec :: (store (s32)); S_ENDPGM 0"
    );
    let (copy, enter) = (
        "$vgpr1 = COPY $vgpr0;",
        "$sgpr4_sgpr5 = S_AND_SAVEEXEC_B64 $vcc, implicit-def $exec, implicit-def $scc, implicit $exec;",
    );
    let (restore, store) = (
        "$exec = S_OR_B64 $exec, $sgpr4_sgpr5, implicit-def $scc;",
        "GLOBAL_STORE_DWORD $vgpr2_vgpr3, $vgpr1, 0, 0, implicit $exec :: (store (s32));",
    );
    let after = format!(
        "$vcc = V_CMP_EQ_U32_e64 0, $vgpr0, implicit $exec; {copy}{enter} S_CBRANCH_EXECZ %bb.2, implicit $exec;
        bb.1:; $vgpr1 = V_NOT_B32_e32 $vgpr0, implicit $exec; bb.2:; {restore}{store} S_ENDPGM 0"
    );
    let late_copy = (&*format!("{copy}{enter}"), &*format!("{enter}{copy}"), "differs");
    let early_store = (&*format!("{restore}{store}"), &*format!("{store}{restore}"), "differs");
    check(GPU, "", &before, &after, &[late_copy, early_store]);
}

#[test]
fn a_value_is_reused_behind_a_divergent_loop_only_if_all_its_lanes_were_computed() {
    let shift = "%1:vgpr_32 = V_LSHLREV_B32_e32 3, %0, implicit $exec;";
    let function = |last: &str| {
        format!(
            "%0:vgpr_32 = COPY $vgpr0; %9:sreg_64 = S_MOV_B64 0; {shift}
            bb.1:; successors: %bb.1, %bb.2; %2:sreg_64 = PHI %9, %bb.0, %6, %bb.1;
            %3:vgpr_32 = PHI %0, %bb.0, %4, %bb.1;
            %4:vgpr_32 = V_ADD_U32_e32 1, %3, implicit $exec;
            %5:sreg_64 = V_CMP_EQ_U32_e64 0, %4, implicit $exec;
            %6:sreg_64 = SI_IF_BREAK %5, %2, implicit-def $scc; SI_LOOP %6, %bb.1, {FLAGS};
            bb.2:; SI_END_CF %6, {FLAGS}; %7:vgpr_32 = {last}, implicit $exec;
            GLOBAL_STORE_DWORD $vgpr2_vgpr3, %7, 0, 0, implicit $exec :: (store (s32)); S_ENDPGM 0"
        )
    };
    let narrowed =
        format!("%8:sreg_64 = S_AND_SAVEEXEC_B64 $vcc, {FLAGS}; {shift} $exec = S_MOV_B64 %8;");
    let edits = [("B32_e32 3", "B32_e32 2", "differs"), (shift, &*narrowed, "differs")];
    check(GPU, "", &function("V_LSHLREV_B32_e32 3, %0"), &function("COPY %1"), &edits);
}

#[test]
fn a_vector_instruction_that_sinks_out_of_a_divergent_loop_is_no_fault() {
    let function = |inside: &str, behind: &str| {
        format!(
            "%0:vgpr_32 = COPY $vgpr0; %1:sreg_64 = S_MOV_B64 0; %2:sreg_32 = S_MOV_B32 0;
            bb.1:; successors: %bb.1, %bb.2; %3:sreg_64 = PHI %1, %bb.0, %8, %bb.1;
            %4:sreg_32 = PHI %2, %bb.0, %5, %bb.1; %5:sreg_32 = S_ADD_I32 %4, 4, implicit-def dead $scc;
            %6:vgpr_32 = V_ADD_U32_e64 %0, %5, 0, implicit $exec;
            %7:sreg_64 = V_CMP_GE_U32_e64 %6, 64, implicit $exec; {inside}
            %8:sreg_64 = SI_IF_BREAK %7, %3, implicit-def $scc; SI_LOOP %8, %bb.1, {FLAGS};
            bb.2:; SI_END_CF %8, {FLAGS}; {behind}
            GLOBAL_STORE_DWORD $vgpr2_vgpr3, %9, 0, 0, implicit $exec :: (store (s32)); S_ENDPGM 0"
        )
    };
    let add = "%9:vgpr_32 = V_ADD_U32_e64 %6, 1, 0, implicit $exec;";
    assert_no_alarm(GPU, &function(add, ""), &function("", add));
}

#[test]
fn a_store_that_moves_past_hundreds_of_others_is_no_fault() {
    let store = |offset: u32| {
        format!(
            "BUFFER_STORE_DWORD_OFFEN $vgpr0, $vgpr1, $sgpr0_sgpr1_sgpr2_sgpr3, 0, {offset}, 0, 0, implicit $exec \
            :: (store (s32) into unknown-address + {offset}, addrspace 5);"
        )
    };
    let (others, last) = (String::from_iter((0..300).map(|nth| store(4 * nth))), store(1200));
    assert_no_alarm(
        GPU,
        &format!("{others}{last}S_ENDPGM 0"),
        &format!("{last}{others}S_ENDPGM 0"),
    );
}

#[test]
fn scalars_are_preserved_once_their_saves_are_there() {
    let file = |restore: &str| {
        let text = format!(
            "name: f\nframeInfo: {{ isCalleeSavedInfoValid: true }}\nbody: |\n  bb.0:
    $vgpr40 = SI_SPILL_S32_TO_VGPR $sgpr30, 0, $vgpr40
    $sgpr30 = S_MOV_B32 1
    {restore}
    SI_RETURN"
        );
        mirlathe_ir::Module::parse("", text).unwrap()
    };
    let before = file("$sgpr30 = SI_RESTORE_S32_FROM_VGPR $vgpr40, 0");
    for (restore, expected) in [
        ("$sgpr4 = SI_RESTORE_S32_FROM_VGPR $vgpr40, 0\n    $sgpr30 = COPY $sgpr4", "equivalent"),
        ("$sgpr30 = SI_RESTORE_S32_FROM_VGPR $vgpr40, 1", "differs"),
        ("", "differs"),
    ] {
        let found = crate::verdict(&Default::default(), GPU, &before, &file(restore));
        assert_eq!(found.word(), expected, "{restore}");
    }
}
