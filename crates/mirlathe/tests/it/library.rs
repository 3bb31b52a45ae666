//! What the library tells a pass about instructions and registers.

use mirlathe::analysis::Liveness;
use mirlathe::ir::{Function, Inst, Module, Reg};
use mirlathe::target::{Machine, Subtarget, Target, TargetSpec};

/// Calls `test` with an x86-64 function of this body, and its instructions.
fn with(body: &str, test: impl FnOnce(&Function, &Subtarget, &[Inst])) {
    let head = "---\nname: f\nstack: [ { id: 0, type: spill-slot, size: 4, alignment: 4 } ]\nbody: |\n  bb.0:";
    let module = Module::parse("test.mir", format!("{head}{body}\n")).unwrap();
    let function = &module.functions[0];
    let subtarget =
        Target::new(&TargetSpec::of_triple("x86_64-linux-gnu")).subtarget(&module, function);
    test(function, &subtarget, &Vec::from_iter(function.layout().all_insts()));
}

/// A letter for each instruction, by whether `reg` is live before it, and one for after the last.
fn line(liveness: &Liveness, insts: &[Inst], reg: Reg) -> String {
    let before = insts.iter().map(|&inst| liveness.is_live_before(inst, reg));
    let after = liveness.is_live_after(insts[insts.len() - 1], reg);
    before.chain([after]).map(|is_live| if is_live { 'L' } else { '.' }).collect()
}

#[test]
fn physical_registers_are_live_where_any_part_is() {
    let body = "
    $ecx = MOV32ri 1
    $eax = MOV32rr $edi
  bb.1:
    $eax = ADD32rr $eax, $ecx, implicit-def $eflags
    JCC_1 %bb.1, 4, implicit $eflags
  bb.2:
    $dl = MOV8ri 2
    RET 0, $eax";
    with(body, |function, subtarget, insts| {
        let liveness = Liveness::new(function, subtarget);
        for (name, expected) in [
            ("ecx", ".LLL..."),
            ("rcx", ".LLL..."),
            ("ch", ".LLL..."),
            ("edi", "LL....."),
            ("eflags", "...L..."),
            ("dl", "......."),
            ("r9", "......."),
            ("rsp", "LLLLLLL"),
            ("unknown", "LLLLLLL"),
        ] {
            assert_eq!(line(&liveness, insts, Reg::phys(name)), expected, "{name}");
        }
    });
    with("\n    NO_SUCH_OPCODE\n    RET 0", |function, subtarget, insts| {
        assert!(Liveness::new(function, subtarget).is_live_before(insts[0], Reg::phys("r9")));
    });
}

#[test]
fn virtual_registers_are_live_round_loops_and_into_phis() {
    let body = "
    %0:gr32 = MOV32ri 1
    %1:gr32 = MOV32ri 2
  bb.1:
    %2:gr32 = PHI %0, %bb.0, %3, %bb.1
    %3:gr32 = ADD32rr %2, %1, implicit-def $eflags
    JCC_1 %bb.1, 4, implicit $eflags
  bb.2:
    RET 0";
    with(body, |function, subtarget, insts| {
        let liveness = Liveness::new(function, subtarget);
        let lines = insts[..4]
            .iter()
            .map(|&inst| line(&liveness, insts, function[inst].reg(0).unwrap().reg));
        assert_eq!(Vec::from_iter(lines), [".L.....", "..LLL..", "...L...", "....L.."]);
    });
}

#[test]
fn instructions_are_told_apart() {
    let body = "
    $eax = MOV32rr $edi
    MOV32mr %stack.0, 1, $noreg, 0, $noreg, $eax :: (store (s32) into %stack.0)
    $ecx = MOV32rm $rsi, 1, $noreg, 0, $noreg :: (volatile load (s32))
    $edx = MOV32rm %stack.0, 1, $noreg, 0, $noreg :: (load (s32) from %stack.0)
    CALL64r $rsi, csr_64, implicit $rsp, implicit $ssp
    NO_SUCH_OPCODE";
    with(body, |function, subtarget, insts| {
        let machine = Machine::new(subtarget).unwrap();
        let moves = insts.iter().filter_map(|&inst| machine.as_move(function, inst));
        assert_eq!(Vec::from_iter(moves.map(|it| (it.to, it.from))), [(0, 1)]);
        let accesses = insts.iter().filter_map(|&inst| machine.stack_access(function, inst));
        let accesses = accesses.map(|it| (it.is_store, it.value, it.bytes));
        assert_eq!(Vec::from_iter(accesses), [(true, 5, Some(4)), (false, 0, Some(4))]);
        let footprints = insts.iter().filter_map(|&inst| machine.footprint(function, inst));
        let facts = footprints.map(|it| {
            [it.may_load(), it.may_store(), it.is_call(), it.has_side_effects()].map(u8::from)
        });
        assert_eq!(
            Vec::from_iter(facts),
            [[0, 0, 0, 0], [0, 1, 0, 1], [1, 0, 0, 1], [1, 0, 0, 0], [1, 1, 1, 1]]
        );
    });
}

#[test]
fn registers_have_their_roles() {
    with("\n    RET 0", |function, subtarget, _| {
        let machine = Machine::new(subtarget).unwrap();
        let (saved, free) =
            (machine.callee_saved().unwrap(), machine.allocatable("gr64", function, None));
        let [rax, rbx, rsp, ah, al] = ["rax", "rbx", "rsp", "ah", "al"].map(Reg::phys);
        assert!(saved.contains(&rbx) && !saved.contains(&rax));
        assert!(free.contains(&rax) && !free.contains(&rsp));
        assert!(machine.overlap(rax, ah) && !machine.overlap(al, ah));
    });
}
