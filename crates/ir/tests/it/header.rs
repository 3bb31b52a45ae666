//! The typed header.

use mirlathe_ir::{Entity, FramePoint, FrameState, Function, InfoValue, Step, Symbol};

use crate::{file, parse};

const BODY: &str = "bb.0:\n  CALL @g, csr\nbb.1:\n  RET\n";

fn function(header: &str, body: &str) -> Function {
    parse(&file(header, body)).functions.remove(0)
}

#[test]
fn a_missing_key_equals_its_default() {
    let stack = "stack:\n  - { id: 0, size: 8, alignment: 8 }\n";
    let spelled = "alignment: 1\nhasWinCFI: false\nhasEHCatchret: no\ncallSites: []
frameInfo:\n  stackSize: 0x0\n  maxAlignment: 8\n  maxCallFrameSize: 4294967295
  stackProtector: ''\n  savePoint: []\n  restorePoint: ''\nmachineFunctionInfo: {}\n";
    let bare = function(stack, BODY);
    assert_eq!(function(&format!("{spelled}{stack}"), BODY).info(), bare.info());
    assert_eq!(bare.info().unknown, []);
}

#[test]
fn what_is_not_understood_is_listed() {
    let header = "novel: { b: 1, a: [x] }\nalignment: wide\nframeInfo: { hasCalls: 2, deep: 1 }
liveins:\n  - { reg: '$x0', lanes: 3 }\ncalleeSavedRegisters: [ x ]
registers:\n  - { id: 0, class: c, flags: [ WWM_REG ], colour: red }
fixedStack:\n  - { id: 0, type: odd, isImmutable: true, isAliased: maybe }\n";
    let function = function(header, BODY);
    let listed = function.info().unknown.iter().map(|(path, value)| format!("{path}={value}"));
    assert_eq!(
        Vec::from_iter(listed).join(" "),
        "alignment=wide calleeSavedRegisters=[x] frameInfo.deep=1 frameInfo.hasCalls=2 \
         liveins.0.lanes=3 novel={a: [x], b: 1}"
    );
    let register = function[function.vregs().next().unwrap()].fields();
    assert_eq!(register.flags[..], [Symbol::new("WWM_REG")]);
    assert_eq!(register.other_keys.unwrap(), "colour: red");
    let object = function[function.stack_objects().next().unwrap()].fields();
    assert!(object.is_immutable);
    assert_eq!(object.other_keys.unwrap(), "isAliased: maybe, type: odd");
}

#[test]
fn save_points_are_read_in_both_syntaxes() {
    let header = "frameInfo:\n  savePoint: '%bb.1'
  restorePoint:\n    - point: '%bb.1'\n      registers:\n        - '$rbx'\n";
    let function = function(header, BODY);
    let (frame, block) = (&function.info().frame, function.layout().blocks().nth(1).unwrap());
    assert_eq!(frame.save_points, [FramePoint { block, registers: vec![] }]);
    assert_eq!(frame.restore_points, [FramePoint { block, registers: vec!["rbx".into()] }]);
}

#[test]
fn call_sites_are_read_as_llc_writes_them() {
    let header = "callSites:\n  - { bb: 0, offset: 0, fwdArgRegs:
      - { arg: 0, reg: '$edi' }\n      - { arg: 1, reg: '$esi' }, calleeTypeIds: [ 7 ] }
calledGlobals:\n  - { bb: 0, offset: 0, callee: g, flags: 144 }\n";
    let mut function = function(header, BODY);
    let info = function.info();
    assert_eq!(info.unknown, []);
    assert_eq!(info.call_sites[0].inst, function.layout().all_insts().next());
    assert_eq!(info.call_sites[0].forwarded_arguments, [(0, "edi".into()), (1, "esi".into())]);
    assert_eq!(info.call_sites[0].callee_type_ids, [7]);
    assert_eq!(info.called_globals[0].flags, 144);
    function.retain_call_sites(|_| false);
    assert_eq!(function.info().call_sites, []);
}

#[test]
fn it_follows_edits() {
    let header = "frameInfo: { stackProtector: '%stack.3.guard' }
stack:\n  - { id: 3, name: guard, size: 8 }
machineFunctionInfo: { mode: { ieee: true }, scavengeFI: '%stack.3' }\n";
    let mut function = function(header, BODY);
    let object = function.stack_objects().next().unwrap();
    assert_eq!(function.info().target_text("mode.ieee"), Some("true"));
    function[object].id = 0;
    function.header_mut().set(&[Step::Key("frameInfo"), Step::Key("hasCalls")], "true");
    assert!(function.info().frame.has_calls);
    assert_eq!(function.info().frame.stack_protector, Some(object));
    assert_eq!(
        function.info().machine_function_info[1].1,
        InfoValue::Entity(Entity::Stack(object))
    );
    function[object].declared = false;
    assert_eq!(function.info().frame.stack_protector, None);
}

#[test]
fn one_answer_to_whether_the_frame_is_laid_out() {
    use FrameState::*;
    let says = |valid| format!("frameInfo: {{ isCalleeSavedInfoValid: {valid} }}\n");
    let cases = [
        (String::new(), "RET", [Unstated, Abstract]),
        (says(false), "RET", [Abstract, Abstract]),
        (says(true), "RET", [LaidOut, Abstract]),
        (says(true), "RET %0", [Abstract, Abstract]),
        (String::new(), "frame-setup PUSH $rbx", [LaidOut, LaidOut]),
        (says(false), "frame-setup PUSH $rbx", [Abstract, LaidOut]),
    ];
    for (header, code, expected) in cases {
        let function = function(&header, &format!("bb.0:\n  {code}\n"));
        assert_eq!([false, true].map(|early| function.frame_state(early)), expected, "{code}");
        assert_eq!(function.has_frame(), expected[0] == LaidOut);
    }
}
