//! The generated facts against what the architectures' manuals say.

use mirlathe_ir::{InstData, OperandKind};
use mirlathe_targets::{Arch, Move, Table, TableError};

use crate::{inst, module, subtarget};

const HEXAGON: &[u8] = include_bytes!("../../tables/hexagon.table");

#[test]
fn every_name_finds_its_own_record() {
    for table in Arch::ALL.map(|arch| arch.table().unwrap()) {
        assert!(table.opcodes().all(|it| table.opcode(it.name()) == Some(it)));
        assert!(table.registers().all(|it| table.register(table.register_name(it)) == Some(it)));
        assert!(table.classes().all(|it| table.class(table.class_name(it)) == Some(it)));
        assert!(table.opcode("").is_none() && table.register("noreg").is_none());
    }
}

#[test]
fn every_variant_is_in_its_table() {
    for arch in Arch::ALL {
        let labels = arch.variants().iter().map(|variant| variant.label);
        assert!(labels.eq(arch.table().unwrap().variants()), "{arch:?}");
    }
}

#[test]
fn sub_registers_compose_and_lie_within_their_units() {
    for table in Arch::ALL.map(|arch| arch.table().unwrap()) {
        for whole in table.registers().step_by(1 + table.register_capacity() / 300) {
            for (outer, part) in table.sub_registers(whole) {
                assert!(table.units(part).all(|unit| table.units(whole).any(|it| it == unit)));
                for (inner, piece) in table.sub_registers(part) {
                    let index = table.compose(outer, inner).unwrap();
                    assert_eq!(table.sub_register(whole, index), Some(piece), "{table:?}");
                }
            }
        }
    }
}

#[test]
fn x86_registers_overlap_as_in_the_hardware() {
    let table = Arch::X86.table().unwrap();
    let [al, ah, rax, rbx] = ["al", "ah", "rax", "rbx"].map(|name| table.register(name).unwrap());
    assert!(!table.overlap(al, ah) && table.overlap(ah, rax) && !table.overlap(rax, rbx));
    let high = table.sub_index_of(rax, ah).unwrap();
    assert_eq!((table.sub_index_offset(high), table.sub_index_bits(high)), (Some(8), Some(8)));
    let supers: Vec<_> = table.super_registers(ah).map(|it| table.register_name(it)).collect();
    assert_eq!(supers, ["ax", "eax", "rax"]);
    let mask = table.mask("csr_64").unwrap();
    assert!(table.preserves(mask, rbx) && !table.preserves(mask, rax));
    let [gr64, no_rex, no_sp] =
        ["gr64", "gr64_norex", "gr64_nosp"].map(|it| table.class(it).unwrap());
    assert_eq!(table.common_sub_class(no_rex, no_sp), table.class("gr64_norex_nosp"));
    assert_eq!(table.spill_size(gr64), 8);
}

#[test]
fn lanes_move_between_a_part_and_its_whole() {
    let table = Arch::Amdgpu.table().unwrap();
    let [pair, second, fourth] =
        ["sub2_sub3", "sub1", "sub3"].map(|it| table.sub_index(it).unwrap());
    assert_eq!(
        table.lanes_in_whole(pair, table.sub_index_lanes(second)),
        table.sub_index_lanes(fourth)
    );
    assert_eq!(
        table.lanes_in_part(pair, table.sub_index_lanes(fourth)),
        table.sub_index_lanes(second)
    );
}

#[test]
fn classes_and_sizes_follow_the_variant() {
    let class_of = |flags, opcode, index| {
        let table = subtarget(flags).table().unwrap();
        let class = table.opcode(opcode).unwrap().operand(index).unwrap().class.unwrap();
        (table.class_name(class), table.class_bits(class))
    };
    assert_eq!(class_of("-mtriple=i686", "MOV32rm", 1), ("gr32", 32));
    assert_eq!(class_of("-mtriple=x86_64", "MOV32rm", 1), ("gr64", 64));
    assert_eq!(class_of("-mtriple=riscv32", "ADD", 0), ("gpr", 32));
    assert_eq!(class_of("-mtriple=riscv64", "ADD", 0), ("gpr", 64));
    assert_eq!(class_of("-mtriple=amdgcn -mcpu=gfx90a", "V_CMP_EQ_U32_e64", 0).1, 64);
    assert_eq!(class_of("-mtriple=amdgcn -mcpu=gfx1100", "V_CMP_EQ_U32_e64", 0).1, 32);
}

fn commuted(flags: &str, line: &str) -> Vec<String> {
    let (data, function) = (inst(line), &module(line).functions[0]);
    let rewrites = subtarget(flags).opcode(&data).unwrap().commutes().map(|it| it.rewrite);
    let made =
        rewrites.filter_map(|it| Some(InstData::new(it.opcode.name(), it.operands(&data, None)?)));
    made.map(|data| function.show_inst(&data)).collect()
}

#[test]
fn commuting_adjusts_opcodes_and_immediates() {
    let x86 = |line| commuted("-mtriple=x86_64", line);
    assert_eq!(x86("$eax = CMOV32rr $ebx, $ecx, 4"), ["$eax = CMOV32rr $ecx, $ebx, 5"]);
    assert_eq!(x86("$eax = SHLD32rri8 $ebx, $ecx, 5"), ["$eax = SHRD32rri8 $ecx, $ebx, 27"]);
    // "Equal" commutes, and SSE has no opposite of "less".
    assert_eq!(x86("$xmm0 = CMPPSrri $xmm1, $xmm2, 0").len(), 1);
    assert!(
        x86("$xmm0 = CMPPSrri $xmm1, $xmm2, 1").is_empty()
            && x86("$eax = SUB32rr $ebx, $ecx").is_empty()
    );
    assert_eq!(
        commuted("-mtriple=amdgcn", "$vgpr0 = V_SUB_F32_e64 1, $vgpr1, 2, $vgpr2, 0, 0"),
        ["$vgpr0 = V_SUBREV_F32_e64 2, $vgpr2, 1, $vgpr1, 0, 0"]
    );
}

#[test]
fn a_fold_makes_a_whole_address() {
    let line = "$eax = SUB32rr $eax, $ecx";
    let (data, function) = (inst(line), &module(line).functions[0]);
    let folds = subtarget("-mtriple=x86_64").opcode(&data).unwrap().folds().map(|fold| {
        let operands = fold.rewrite.operands(&data, function.stack_objects().next()).unwrap();
        (
            function.show_inst(&InstData::new(fold.rewrite.opcode.name(), operands)),
            fold.loads,
            fold.stores,
        )
    });
    let expected = [
        ("SUB32mr %stack.0, 1, $noreg, 0, $noreg, $ecx".to_owned(), true, true),
        ("$eax = SUB32rm $eax, %stack.0, 1, $noreg, 0, $noreg".to_owned(), true, false),
    ];
    assert_eq!(folds.collect::<Vec<_>>(), expected);
}

#[test]
fn only_plain_forms_are_moves_and_stack_accesses() {
    let moved = |flags, line| subtarget(flags).opcode(&inst(line)).unwrap().as_move(&inst(line));
    assert_eq!(
        moved("-mtriple=aarch64", "$x0 = ORRXrs $xzr, $x1, 0"),
        Some(Move { to: 0, from: 2 })
    );
    assert_eq!(moved("-mtriple=aarch64", "$x0 = ORRXrs $xzr, $x1, 3"), None);
    assert_eq!(moved("-mtriple=riscv64", "$f1_d = FSGNJ_D $f2_d, $f3_d"), None);
    let store = inst("MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rax");
    let opcode = subtarget("-mtriple=x86_64").opcode(&store).unwrap();
    let access = opcode.stack_access(&store).unwrap();
    assert_eq!((access.is_store, access.value, access.bytes), (true, 5, Some(8)));
    assert_eq!(store.operands[0].kind, OperandKind::Stack(access.object));
    let inside = inst("MOV64mr %stack.0, 1, $noreg, 4, $noreg, $rax");
    assert_eq!(opcode.stack_access(&inside), None);
}

#[test]
fn a_file_that_is_not_a_sound_table_is_refused() {
    let read = |change: fn(&mut Vec<u8>)| {
        let mut bytes = HEXAGON.to_vec();
        change(&mut bytes);
        Table::from_bytes(bytes).map(Table::triple)
    };
    assert_eq!(read(|_| {}), Ok("hexagon"));
    assert_eq!(read(Vec::clear), Err(TableError::NotATable));
    assert_eq!(read(|bytes| bytes[8] = 99), Err(TableError::Version(99)));
    assert_eq!(read(|bytes| bytes[5000] ^= 1), Err(TableError::Damaged));
    assert_eq!(read(|bytes| bytes.truncate(5000)), Err(TableError::Damaged));
}
