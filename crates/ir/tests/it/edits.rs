use mirlathe_ir::*;

use crate::{file, parse};

const DIAMOND: &str = "bb.0:
  successors: %bb.1(0x20000000), %bb.2(0x60000000)
  %0:_(s1) = G_IMPLICIT_DEF
  G_BRCOND %0, %bb.2
bb.1:
  %1:_(s1) = COPY %0
bb.2:
  %2:_(s1) = G_PHI %0, %bb.0, %1, %bb.1
  RETURN";

/// The body after `edit`, without indentation and blank lines.
fn edited(header: &str, body: &str, edit: impl FnOnce(&mut Function, &[Block])) -> String {
    let mut module = parse(&file(header, body));
    let blocks: Vec<Block> = module.functions[0].layout().blocks().collect();
    edit(&mut module.functions[0], &blocks);
    let text = parse(&module.print()).print();
    let lines =
        text.lines().skip(2).map(str::trim).filter(|line| !matches!(*line, "" | "..." | "body: |"));
    lines.collect::<Vec<_>>().join("\n")
}

#[test]
fn a_split_edge_keeps_its_probability_its_phi_input_and_the_fall_through() {
    let text = edited("", DIAMOND, |function, blocks| {
        function.split_edge(blocks[0], blocks[2], &GenericFlow).unwrap();
    });
    assert!(text.contains("successors: %bb.1(0x20000000), %bb.3(0x60000000)"), "{text}");
    assert!(text.contains("G_BRCOND %0(s1), %bb.3\nbb.1:\n%1:_(s1) = COPY %0\nbb.2:"), "{text}");
    assert!(text.contains("G_PHI %0(s1), %bb.3, %1(s1), %bb.1"), "{text}");
    assert!(text.ends_with("bb.2:\nsuccessors:\n%2:_(s1) = G_PHI %0(s1), %bb.3, %1(s1), %bb.1\nRETURN\nbb.3:\nsuccessors: %bb.2(0x80000000)\nG_BR %bb.2"), "{text}");
}

#[test]
fn removing_a_fall_through_makes_the_branch_unconditional() {
    let text = edited("", DIAMOND, |function, blocks| {
        function.remove_blocks(&blocks[1..2], &GenericFlow).unwrap()
    });
    let expected = "bb.0:\nsuccessors: %bb.2(0x80000000)\n%0:_(s1) = G_IMPLICIT_DEF\nG_BR %bb.2\nbb.2:\n%2:_(s1) = G_PHI %0(s1), %bb.0\nRETURN";
    assert_eq!(text, expected);
}

#[test]
fn merging_turns_phis_into_copies_and_splitting_moves_their_inputs() {
    let text = edited("", DIAMOND, |function, blocks| {
        assert_eq!(
            function.merge_blocks(blocks[1], blocks[2], &GenericFlow),
            Err(EditError::NoSuchEdge)
        );
        function.remove_edge(blocks[0], blocks[2], &GenericFlow).unwrap();
        function.merge_blocks(blocks[1], blocks[2], &GenericFlow).unwrap();
    });
    assert!(
        text.ends_with("%1:_(s1) = COPY %0\n%2:_(s1) = COPY %1(s1)\nRETURN")
            && !text.contains("G_BR"),
        "{text}"
    );
    let text = edited("", DIAMOND, |function, blocks| {
        function
            .split_block(function.layout().last_inst(blocks[0]).unwrap(), &GenericFlow)
            .unwrap();
    });
    assert!(
        text.contains("bb.3:\nsuccessors: %bb.1(0x20000000), %bb.2(0x60000000)\nG_BRCOND")
            && text.contains("%0(s1), %bb.3"),
        "{text}"
    );
}

#[test]
fn an_edit_that_would_leave_a_phi_without_an_input_is_refused() {
    edited("", DIAMOND.replace("%0, %bb.0, ", "").as_str(), |function, blocks| {
        assert_eq!(
            function.redirect_edge(blocks[0], blocks[1], blocks[2], &GenericFlow),
            Err(EditError::MissingPhiInput)
        );
        assert!(!function.is_edited());
    });
}

#[test]
fn a_removed_instruction_leaves_its_comments_its_bundle_and_its_class() {
    let body = "bb.0:\n  ; kept\n  %0:c = A\n  %0 = B {\n    C\n  }\n  D";
    let text = edited("", body, |function, _| {
        let mut cursor = function.cursor();
        while let Some(inst) = cursor.next_inst() {
            match cursor.function[inst].opcode.as_str() {
                "A" | "C" => cursor.remove(),
                "D" => drop(cursor.insert_after(InstData::new("E", [Operand::imm(1)]))),
                _ => {}
            }
        }
    });
    assert_eq!(text, "bb.0:\n; kept\n%0:c = B\nD\nE 1");
}

#[test]
fn tables_follow_the_code() {
    let header = "stack:\n  - { id: 0, size: 4 }\n  - { id: 1, size: 8 }\ncallSites:\n  - { bb: 0, offset: 1 }\n  - { bb: 0, offset: 2 }\n";
    let text = edited(header, "bb.0:\n  A\n  CALL1\n  CALL2", |function, blocks| {
        let calls: Vec<Inst> = function.layout().insts(blocks[0]).collect();
        function.remove_inst(calls[1]);
        let first = function.stack_objects().next().unwrap();
        function[first].declared = false;
        let mut slot = StackObjectData::default();
        (slot.size, slot.kind) = (2, StackKind::SpillSlot);
        function.new_stack_object(slot);
    });
    let expected = "stack:\n- { id: 1, size: 8 }\n- { id: 2, type: spill-slot, offset: 0, size: 2 }\ncallSites:\n- { bb: 0, offset: 1 }\nbb.0:\nA\nCALL2";
    assert_eq!(text, expected);
}

#[test]
fn definitions_and_uses_are_found_in_order() {
    let module = parse(&file("", DIAMOND));
    let function = &module.functions[0];
    let (def_use, first) = (DefUse::new(function), function.vregs().next().unwrap());
    assert_eq!(function[def_use.def(first).unwrap().inst].opcode, "G_IMPLICIT_DEF");
    let users: Vec<_> = def_use
        .uses(first)
        .iter()
        .map(|user| (function[user.inst].opcode.as_str(), user.index))
        .collect();
    assert_eq!(users, [("G_BRCOND", 0), ("COPY", 1), ("G_PHI", 1)]);
}
