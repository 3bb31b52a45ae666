//! Compares two headers. Each key is named here, with the reason if it has no meaning.

use mirlathe_ir::fields::{JumpTableFields, VRegFields};
use mirlathe_ir::{
    FrameInfo, FrameState, Function, FunctionInfo, Reg, StackKind, StackObject, VRegName,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::target_state;
use crate::identity::Identities;
use crate::subject::Subject;
use crate::verdict::{Doubt, Side};

type Compared = Result<(), Doubt>;

fn holds(key: &str, is_kept: bool) -> Compared {
    if is_kept { Ok(()) } else { Err(Doubt::new(format!("`{key}` has changed in the header"))) }
}

/// A flag that makes later passes more careful may be gained.
fn is_not_lost(key: &str, before: bool, after: bool) -> Compared {
    holds(key, after || !before)
}

pub(crate) fn compare(identities: &Identities) -> Compared {
    let subjects = identities.subjects;
    let old = subjects[Side::Before].function.info();
    let FunctionInfo {
        alignment,
        exposes_returns_twice,
        // These three name the stage, which the code shows too.
        legalized: _,
        reg_bank_selected: _,
        selected: _,
        failed_isel,
        // The decoder holds the flags and live-in lists to it.
        tracks_reg_liveness: _,
        has_win_cfi,
        // llc refuses these four where the code belies them.
        no_phis: _,
        is_ssa: _,
        no_vregs: _,
        has_fake_uses: _,
        calls_eh_return,
        calls_unwind_init,
        has_eh_cont_target,
        has_eh_scopes,
        has_eh_funclets,
        is_outlined,
        // It only turns the verifier off.
        fails_verification: _,
        callee_saved_registers,
        frame: _, // Below.
        // These five are for the debugger.
        debug_instr_ref: _,
        tracks_debug_user_values: _,
        entry_values: _,
        call_sites: _,
        debug_value_substitutions: _,
        called_globals,
        jump_table_kind,
        machine_function_info: _, // Below.
        // Nodes are compared where they are used.
        machine_metadata_nodes: _,
        unknown,
    } = subjects[Side::After].function.info();
    holds("alignment", old.alignment <= *alignment)?;
    is_not_lost("exposesReturnsTwice", old.exposes_returns_twice, *exposes_returns_twice)?;
    is_not_lost("hasWinCFI", old.has_win_cfi, *has_win_cfi)?;
    is_not_lost("hasEHContTarget", old.has_eh_cont_target, *has_eh_cont_target)?;
    holds("failedISel", old.failed_isel == *failed_isel)?;
    holds("callsEHReturn", old.calls_eh_return == *calls_eh_return)?;
    holds("callsUnwindInit", old.calls_unwind_init == *calls_unwind_init)?;
    holds("hasEHScopes", old.has_eh_scopes == *has_eh_scopes)?;
    holds("hasEHFunclets", old.has_eh_funclets == *has_eh_funclets)?;
    holds("isOutlined", old.is_outlined == *is_outlined)?;
    let saved = subjects.map(|it| it.subtarget.callee_saved().map(FxHashSet::from_iter));
    let has_same_list = old.callee_saved_registers == *callee_saved_registers;
    holds("calleeSavedRegisters", has_same_list || saved[0].is_some() && saved[0] == saved[1])?;
    let callees = [&old.called_globals, called_globals]
        .map(|rows| rows.iter().map(|row| (row.callee.canonical(), row.flags)).collect::<Vec<_>>());
    holds("calledGlobals", callees[0] == callees[1])?;
    holds("jumpTable", old.jump_table_kind.zip(*jump_table_kind).is_none_or(|(a, b)| a == b))?;
    let mut all = old.unknown.iter().chain(unknown);
    if let Some((key, _)) = all.find(|it| !old.unknown.contains(it) || !unknown.contains(it)) {
        return Err(Doubt::new(format!("`{key}`, which is not known, has changed in the header")));
    }
    let [before, after] = Subject::frame_states(subjects);
    let lays_out = before != FrameState::LaidOut && after == FrameState::LaidOut;
    frame(identities, lays_out)?;
    stack_rows(identities, lays_out)?;
    holds("constants", !identities.constants.has_lost_alignment)?;
    holds(
        "jumpTable",
        unknown_table_keys(subjects[0].function) == unknown_table_keys(subjects[1].function),
    )?;
    holds("registers", keeps_register_flags(subjects))?;
    holds("liveins", keeps_live_ins(subjects))?;
    target_state::changed_key(identities, lays_out).map_or(Ok(()), |key| holds(&key, false))
}

/// `lays_out` says that only the second side has its frame, whose sizes are then new.
fn frame(identities: &Identities, lays_out: bool) -> Compared {
    let [before, after] = identities.subjects.map(|it| it.function);
    let old = &before.info().frame;
    let FrameInfo {
        is_frame_address_taken,
        is_return_address_taken,
        has_stack_map,
        has_patch_point,
        stack_size,
        offset_adjustment,
        max_alignment,
        adjusts_stack,
        has_calls,
        stack_protector,
        function_context,
        max_call_frame_size,
        // For the debugger.
        cv_bytes_of_callee_saved_registers: _,
        has_opaque_sp_adjustment,
        has_va_start,
        has_must_tail_in_var_arg_func,
        has_tail_call,
        // Rows of saved registers set it too.
        is_callee_saved_info_valid: _,
        local_frame_size,
        // `save_points` holds the code to these two.
        save_points: _,
        restore_points: _,
    } = &after.info().frame;
    is_not_lost("isFrameAddressTaken", old.is_frame_address_taken, *is_frame_address_taken)?;
    is_not_lost("isReturnAddressTaken", old.is_return_address_taken, *is_return_address_taken)?;
    is_not_lost("hasStackMap", old.has_stack_map, *has_stack_map)?;
    is_not_lost("hasPatchPoint", old.has_patch_point, *has_patch_point)?;
    is_not_lost("adjustsStack", old.adjusts_stack, *adjusts_stack)?;
    is_not_lost("hasCalls", old.has_calls, *has_calls)?;
    is_not_lost("hasOpaqueSPAdjustment", old.has_opaque_sp_adjustment, *has_opaque_sp_adjustment)?;
    is_not_lost("hasVAStart", old.has_va_start, *has_va_start)?;
    let must_tail = *has_must_tail_in_var_arg_func;
    is_not_lost("hasMustTailInVarArgFunc", old.has_must_tail_in_var_arg_func, must_tail)?;
    is_not_lost("hasTailCall", old.has_tail_call, *has_tail_call)?;
    is_not_lost(
        "isCalleeSavedInfoValid",
        before.has_callee_saved_info(),
        after.has_callee_saved_info(),
    )?;
    holds("maxAlignment", old.max_alignment <= *max_alignment)?;
    holds("stackSize", lays_out || old.stack_size == *stack_size)?;
    holds("offsetAdjustment", lays_out || old.offset_adjustment == *offset_adjustment)?;
    let is_new = lays_out || old.max_call_frame_size.is_none();
    holds("maxCallFrameSize", is_new || old.max_call_frame_size == *max_call_frame_size)?;
    holds(
        "localFrameSize",
        old.local_frame_size == 0 || old.local_frame_size == *local_frame_size,
    )?;
    let is_same = |old: Option<StackObject>, new: Option<StackObject>| {
        let common = |side, object: Option<_>| object.map(|it| identities.objects.common(side, it));
        common(Side::Before, old) == common(Side::After, new)
    };
    holds("stackProtector", is_same(old.stack_protector, *stack_protector))?;
    holds("functionContext", is_same(old.function_context, *function_context))
}

/// What rows mean even if no instruction names them.
fn stack_rows(identities: &Identities, lays_out: bool) -> Compared {
    let functions = identities.subjects.map(|it| it.function);
    let rows = |side: Side| {
        let function = functions[side];
        function.stack_objects().map(move |it| (it, &function[it])).filter(|(_, row)| row.declared)
    };
    let [old, new] = Side::BOTH.map(|side| {
        // A base register reaches an object in the local block by its distance from another.
        let has_place = rows(Side::Before).any(|(_, row)| row.local_offset.is_some());
        let binding = rows(side).filter(|(_, row)| {
            row.fixed || row.saved_register.is_some() || has_place && row.local_offset.is_some()
        });
        binding.map(|(it, _)| identities.objects.common(side, it)).collect::<FxHashSet<_>>()
    });
    holds("fixedStack` or `stack", if lays_out { old.is_subset(&new) } else { old == new })?;
    let has_alloca = |side| rows(side).any(|(_, row)| row.kind == StackKind::VariableSized);
    holds("stack", has_alloca(Side::Before) == has_alloca(Side::After))?;
    let block = rows(Side::After).filter_map(|(_, row)| Some((row.local_offset?, row.size)));
    let mut block: Vec<(i64, u64)> = block.collect();
    block.sort_unstable();
    let are_apart = block.windows(2).all(|pair| pair[1].0.abs_diff(pair[0].0) >= pair[0].1);
    holds(
        "local-offset",
        are_apart || rows(Side::Before).any(|(_, row)| row.local_offset.is_some()),
    )
}

fn unknown_table_keys(function: &Function) -> Vec<mirlathe_ir::Symbol> {
    let keys = function.jump_tables().filter_map(|table| {
        // The blocks are followed as the successors of a branch.
        let JumpTableFields { id: _, declared: _, blocks: _, other_keys } =
            function[table].fields();
        *other_keys
    });
    keys.collect()
}

/// Whether each virtual register that is still used has the flags and the unknown keys that it had.
fn keeps_register_flags(subjects: [Subject; 2]) -> bool {
    let marks = subjects.map(|Subject { function, .. }| {
        let marked = function.vregs().filter_map(|vreg| {
            // The decoder reads the class and the type. A hint binds nobody.
            let VRegFields { name, class: _, ty: _, hint: _, declared: _, flags, other_keys } =
                function[vreg].fields();
            (!flags.is_empty() || other_keys.is_some()).then_some((*name, (flags, *other_keys)))
        });
        marked.collect::<FxHashMap<VRegName, _>>()
    });
    let after = subjects[Side::After];
    let used = after.code().flat_map(|data| data.regs()).filter_map(|(_, it)| it.reg.as_virt());
    marks.iter().all(FxHashMap::is_empty)
        || used.map(|vreg| &after.function[vreg].name).all(|name| match marks[0].get(name) {
            Some(old) => marks[1].get(name) == Some(old),
            None => marks[1].get(name).is_none_or(|(_, other_keys)| other_keys.is_none()),
        })
}

/// The prologue spares the registers that are listed, and GlobalISel finds arguments through them.
fn keeps_live_ins([before, after]: [Subject; 2]) -> bool {
    let listed = after.function.live_ins();
    let is_copied_from = |vreg, reg| {
        let mut defs = after
            .code()
            .filter(|data| data.reg(0).is_some_and(|it| it.is_def() && it.reg == Reg::Virt(vreg)));
        defs.all(|data| data.reg(1).is_some_and(|it| it.reg == Reg::Phys(reg)))
    };
    let is_as_before = |reg, name: &VRegName| {
        let mut old = before.function.live_ins().iter().filter(|it| it.reg == reg);
        old.any(|it| it.vreg.is_some_and(|vreg| before.function[vreg].name == *name))
    };
    let mut copies = listed.iter().filter_map(|it| Some((it.reg, it.vreg?)));
    before.function.live_ins().iter().all(|old| listed.iter().any(|new| new.reg == old.reg))
        && (!after.function.is_generic()
            || copies.all(|(reg, vreg)| {
                is_as_before(reg, &after.function[vreg].name) || is_copied_from(vreg, reg)
            }))
}
