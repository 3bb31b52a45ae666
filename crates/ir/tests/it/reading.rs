use mirlathe_ir::*;

use crate::{file, parse};

const EVERYTHING: &str = include_str!("everything.mir");
const REPRINT: Style = Style { reprint: true, spelling: None };

fn error(text: &str) -> String {
    Module::parse("test.mir", text).unwrap_err().to_string()
}

#[test]
fn every_construct_reprints_as_llc_spells_it() {
    assert_eq!(parse(EVERYTHING).print_with(REPRINT), EVERYTHING);
}

#[test]
fn a_function_that_was_touched_but_not_changed_keeps_every_byte() {
    let odd = "name:   f\nbody:\t|\n   bb.0: liveins:$a ,$b\n    %0 : c=OP  1,%1:c { X\n   }  Y ; z\n\n# end";
    for text in [EVERYTHING, odd] {
        let mut module = parse(text);
        let function = &mut module.functions[0];
        for inst in function.layout().all_insts().collect::<Vec<_>>() {
            function[inst] = function[inst].clone();
        }
        assert_eq!(module.print(), text);
    }
}

#[test]
fn files_as_people_save_them_read_as_the_clean_one() {
    let code = |module: &Module| {
        let function = &module.functions[0];
        function
            .layout()
            .all_insts()
            .map(|inst| function.show_inst(&function[inst]))
            .collect::<Vec<_>>()
    };
    let variants = [
        EVERYTHING.replace('\n', "\r\n"),
        format!("\u{feff}{EVERYTHING}"),
        EVERYTHING.replace('\n', " \t\n"),
        EVERYTHING.trim_end().trim_end_matches("...").trim_end().to_owned(),
        format!("\n\n# more\n{EVERYTHING}\n\n"),
    ];
    for text in variants {
        let mut module = parse(&text);
        assert_eq!(module.print(), text);
        assert_eq!(code(&module), code(&parse(EVERYTHING)));
        assert_eq!(
            module.ir_function(&module.functions[0]).unwrap().attribute("tune-cpu").unwrap(),
            "two"
        );
        module.functions[0].renumber_blocks();
        assert_eq!(module.print().matches('\r').count(), text.matches('\r').count());
    }
}

#[test]
fn references_outside_the_body_follow_new_numbers_and_unknown_text_pins_its_own() {
    let mut module = parse(EVERYTHING);
    let function = &mut module.functions[0];
    function.renumber_blocks();
    function.renumber_vregs_in(function.vregs().collect::<Vec<_>>().into_iter().rev());
    let text = module.print();
    for expected in [
        "savePoint: '%bb.1'",
        "blocks: [ '%bb.1', '%bb.2' ]",
        "BRANCH %bb.2",
        "future(%8, 1)",
        "mentions: '%9'",
    ] {
        assert!(text.contains(expected), "{expected} in {text}");
    }
    assert!(text.contains("{ id: 4, class: gpr, preferred-register: '%3' }"), "{text}");
    assert!(text.contains("virtual-reg: '%4'") && text.contains("%4:gpr = COPY"), "{text}");
}

#[test]
fn names_that_llc_writes_but_cannot_read_are_kept_and_then_repaired() {
    let text = file(
        "stack:\n  - { id: 0, name: 'a b' }\n",
        "bb.0.left, right (align 4):\n  USE %stack.0.a b, 1",
    );
    let module = parse(&text);
    assert_eq!(module.print(), text);
    let repaired = module.print_with(REPRINT);
    assert!(
        repaired.contains("bb.0 (%ir-block.\"left, right\", align 4):\n    USE %stack.0, 1\n"),
        "{repaired}"
    );
}

#[test]
fn a_second_line_of_successors_finds_the_first_already_scaled() {
    let module = parse(&file("", "bb.0:\n  successors: %bb.0\n  successors: %bb.1\nbb.1:"));
    assert!(
        module
            .print_with(REPRINT)
            .contains("successors: %bb.0(0x80000000), %bb.1(0x00000000)\n  bb.1")
    );
}

#[test]
fn errors_give_the_place_and_the_cause() {
    let cases = [
        ("bb.0:\n  OP 1 2", "5:10: expected `,` before the next operand, found `2`"),
        ("OP", "4:3: expected a block's label"),
        ("bb.0:\nbb.0:", "5:3: bb.0 is defined twice"),
        ("bb.0:\n  A {\n  B", "5:5: this bundle has no closing `}`"),
        ("bb.0:\n  %0:a = A %0:b", "5:14: %0 has the class `b` here, but `a` before"),
        ("bb.0:\n  A 99999999999999999999", "5:7: the number does not fit in 64 bits"),
        ("bb.0:\n  A &\"open", "5:8: this quote is not closed"),
        ("bb.0:\n  A\n  liveins: $r0", "6:5: this line must come before"),
    ];
    for (body, expected) in cases {
        let message = error(&file("", body));
        assert!(message.starts_with(&format!("test.mir:{expected}")), "{message}");
    }
    assert!(error(&file("stack:\n  - { id: 0\n", "bb.0:")).contains("in `stack`"));
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let cases: [(&[u8], &str); 8] = [
        (b"# a\rname: f\r", "carriage return"),
        (b"\x1b[1mname: f\n", "colour codes"),
        (b"; ModuleID = 'a'\ndefine void @f() {\n}\n", "LLVM IR"),
        (b"BC\xc0\xde\x35\x14", "bitcode"),
        (b" \n", "empty"),
        (
            b"# *** IR Dump After Greedy (greedy) ***:\n# Machine code for function f:\n\nbb.0:\n",
            "debug dump",
        ),
        (b"\xff\xfe-\0-\0-\0", "UTF-16"),
        (b"name: f\xe9\n", "not UTF-8"),
    ];
    for (bytes, expected) in cases {
        let error = Module::from_bytes("input", bytes.to_vec()).unwrap_err();
        assert!(error.message.contains(expected) && error.help.is_some(), "{error}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    assert!(
        error(&file("", &format!("bb.0:\n  A new{}", "(".repeat(100_000))))
            .contains("nested more than")
    );
    assert!(
        error(&file(&format!("key: {}{}\n", "[".repeat(100), "]".repeat(100)), ""))
            .contains("nested more than")
    );
}

#[test]
fn endless_unknown_flags_are_refused() {
    let flags = "new ".repeat(100_000);
    for code in [format!("{flags}A"), format!("A {flags}$r0"), format!("A :: ({flags}load 4)")] {
        assert!(error(&file("", &format!("bb.0:\n  {code}"))).contains("unknown flags in a row"));
    }
}

#[test]
fn damaged_files_are_refused_or_survive_a_round_trip() {
    let mut random = fastrand::Rng::with_seed(7);
    let original: Vec<char> = EVERYTHING.chars().collect();
    for _ in 0..3000 {
        let mut text = original.clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..text.len());
            match random.u8(..3) {
                0 => text[at] = original[random.usize(..original.len())],
                1 => drop(text.drain(at..text.len().min(at + random.usize(..12)))),
                _ => text.insert(
                    at,
                    *random.choice(&['%', '{', '\'', '"', '\n', ':', 'é', '(', '-']).unwrap(),
                ),
            }
        }
        let text: String = text.into_iter().collect();
        let Ok(mut module) = Module::parse("test.mir", text.clone()) else { continue };
        assert_eq!(module.print(), text);
        module.functions.iter_mut().for_each(Function::renumber_vregs);
        module.print_with(REPRINT);
    }
}

#[test]
fn comments_go_and_strings_stay() {
    let text = "# a\r\n--- |\n  ; b\n  @s = constant [1 x i8] c\";\" ; c\n  attributes #0 = { cold }\n  #dbg_value()\n...\n\
        name: 'x # y' # d\nbody: |\n  bb.0: ; e\n    ; f\n    INLINEASM &\"a; b\", 1 /* sideeffect */\n";
    let expected = "--- |\n  @s = constant [1 x i8] c\";\"\n  attributes #0 = { cold }\n  #dbg_value()\n...\n\
        name: 'x # y'\nbody: |\n  bb.0:\n    INLINEASM &\"a; b\", 1 /* sideeffect */\n";
    assert_eq!(mirlathe_ir::without_comments(text), expected);
}

#[test]
fn reading_goes_on_behind_each_syntax_error() {
    let header = "stack:\n  - { id: x }\n  - { id: 1, size: 4 }\n";
    let body = "bb.0:\n  liveins: $a $b\n  %0:c = A ...\n  B %0\nbb.1 (:\n  C .5\n  D";
    let text = file(header, body) + "---\nname: g\nbody: |\n  bb.0:\n  E 1 2\n";
    let (mut module, errors) = Module::parse_with_errors("", &*text).unwrap();
    let lines =
        errors.iter().map(|error| error.file.slice(error.file.line_of(error.span.unwrap())));
    let wrong = ["- { id: x }", "liveins: $a $b", "%0:c = A ...", "bb.1 (:", "C .5", "E 1 2"];
    assert_eq!(Vec::from_iter(lines.map(str::trim)), wrong);
    let function = &mut module.functions[0];
    assert_eq!((function.layout().blocks().count(), function.layout().all_insts().count()), (2, 4));
    function.remove_inst(function.layout().all_insts().last().unwrap());
    assert_eq!(module.print(), text.replace("    D\n", ""));
}

#[test]
fn quoted_block_names_lose_their_quotes() {
    let module = parse(&file("", "bb.0.\"a, b\" (align 4):\n  BR %bb.0.\"a, b\""));
    let expected = "bb.0 (%ir-block.\"a, b\", align 4):\n    BR %bb.0\n";
    assert!(module.print_with(REPRINT).contains(expected));
}

#[test]
fn a_bare_comma_in_a_name_and_metadata_without_a_number_are_repaired() {
    let header = "stack:\n  - { id: 0, name: a, b,,c, type: default, size: 4 }\n";
    let mut module =
        parse(&file(header, "bb.0:\n  A %stack.0.a, b,,c :: (load (s8), !range <0x5a>)"));
    module.functions[0].repair();
    let text = module.print();
    assert!(
        text.contains("name: 'a, b,,c', type") && text.contains("A %stack.0 :: (load (s8))"),
        "{text}"
    );
}
