//! The parser of the embedded IR.

use mirlathe_ir::*;

use crate::parse;

const X86: &str = "target datalayout = \"e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16-S128\"\n";

fn module(ir: &str, header: &str) -> Module {
    let ir: String = ir.lines().map(|line| format!("  {line}\n")).collect();
    parse(&format!("--- |\n{ir}...\n---\nname: f\n{header}...\n"))
}

fn ir(text: &str) -> IrModule {
    module(text, "").ir.unwrap()
}

#[test]
fn constants_compare_by_value() {
    let groups: &[&[&str]] = &[
        &["double 1.0", "double 0x3FF0000000000000", "double 1.000000e+00", "double +10.0e-1"],
        &["double -0.0"],
        &["double 0.0", "double zeroinitializer"],
        &["half 1.5", "half 0xH3E00", "half 0x3FF8000000000000"],
        &["half 0xH0001", "half 0x3E70000000000000"],
        &["bfloat -2.0", "bfloat 0xRC000"],
        &["float 0x7FF8000000000000"],
        &["float 0x7FF4000000000000"],
        &["i32 -1", "i32 4294967295", "i32 u0xFFFFFFFF"],
        &["i64 4294967295"],
        &["i1 true", "i1 -1", "i1 1"],
        &["i130 -1", "i130 1361129467683753853853498429727072845823"],
        &["<2 x i32> zeroinitializer", "<2 x i32> <i32 0, i32 0>", "<2 x i32> splat (i32 0)"],
        &["<2 x i32> splat (i32 7)", "<2 x i32><i32 7,i32 7>"],
        &["<2 x i32> <i32 7, i32 undef>"],
        &["[2 x i8] c\"a\\FF\"", "[2 x i8] [i8 97, i8 -1]"],
        &["ptr @g", "i8* bitcast (i32* @\"g\" to i8*)", "ptr getelementptr (%T, ptr @g, i32 0)"],
        &[
            "ptr getelementptr (i8, ptr @g, i64 4)",
            "ptr getelementptr inbounds (i32, ptr @g, i8 1)",
        ],
    ];
    let all =
        groups.iter().enumerate().flat_map(|(at, group)| group.iter().map(move |it| (at, it)));
    for (i, a) in all.clone() {
        for (j, b) in all.clone() {
            let same = IrConstant::parse(a, None) == IrConstant::parse(b, None);
            assert_eq!(same, i == j, "{a} and {b}");
        }
    }
}

#[test]
fn constants_have_the_bytes_of_their_layout() {
    let bytes = |layout: &str, text| IrConstant::parse(text, Some(&ir(layout))).bytes;
    let padded = "{ i8, i16 } { i8 1, i16 2 }";
    assert_eq!(bytes(X86, padded).unwrap(), [1, 0, 2, 0]);
    assert_eq!(bytes("target datalayout = \"E\"", padded).unwrap(), [1, 0, 0, 2]);
    assert_eq!(bytes("; none", padded), None);
    assert_eq!(bytes(X86, "float 0x3FB99999A0000000").unwrap(), 0.1f32.to_le_bytes());
    let one = bytes(X86, "fp128 0xL00000000000000003FFF000000000000").unwrap();
    assert_eq!(one, (0x3fffu128 << 112).to_le_bytes());
    assert_eq!(bytes(X86, "[1 x ptr] [ptr @g]"), None);
}

#[test]
fn element_pointers_step_through_any_type() {
    let types = "%In = type <{ i8, i32 }>\n%Out = type { i8, [3 x %In], x86_fp80, %Out* }\n";
    for (layout, steps, expected) in [
        (X86, "{ i64, ptr }, ptr %p, i64 1", Some(16)),
        (X86, "%Out, ptr %p, i64 0, i32 1, i64 2, i32 1", Some(12)),
        (X86, "%Out, ptr %p, i64 -1, i32 3, !note !0", Some(-16)),
        (X86, "<3 x float>, ptr %p, i32 1, i32 2", Some(24)),
        (X86, "ptr addrspace(270), ptr %p, i8 255", Some(-4)),
        (X86, "i24, ptr %p, i64 2", Some(8)),
        (X86, "<vscale x 4 x i32>, ptr %p, i64 1", None),
        (X86, "i8, ptr %p, i64 %i", None),
        (X86, "i8, ptr %p, <2 x i64> zeroinitializer", None),
        ("", "{ i32, [2 x i16], ptr }, ptr %p, i64 0, i32 1, i32 1", Some(6)),
        ("", "{ i32, i64 }, ptr %p, i64 0, i32 1", None),
        ("", "ptr, ptr %p, i64 1", None),
    ] {
        let ir = ir(&format!(
            "{layout}{types}define void @f() {{\n%a = getelementptr {steps}\nret void\n}}"
        ));
        let found = ir.function("f").unwrap().definitions().get(IrName::new("a"));
        let Some(IrOperation::ElementPointer(pointer)) = found else { panic!("{steps}") };
        assert_eq!(pointer.offset, expected, "{steps}");
    }
}

#[test]
fn a_signature_gives_each_attribute_to_its_owner() {
    let ir = ir("%T = type { i8 }
define internal fastcc noundef { i8, i8 } @f(ptr sret(%T) align 8 noalias, %T, i8 signext %x, ptr %2, ...)
    readnone #0 prefix { i8 } { i8 1 } personality ptr @p !dbg !9 {\n  unreachable\n}
attributes #0 = { alignstack=16 \"key\"=\"optnone\" \"bare\" }");
    let function = ir.function("f").unwrap();
    let Signature { linkage, convention, result, parameters, attributes, .. } =
        function.signature();
    assert!(linkage.is_dso_local && function.is_variadic());
    assert_eq!(
        format!("{convention} {}{}", result.ty, result.attributes),
        "fastcc { i8, i8 } noundef"
    );
    let listed =
        parameters.iter().map(|it| format!("{}={}{}", it.name.unwrap().0, it.ty, it.attributes));
    assert_eq!(
        Vec::from_iter(listed),
        ["0=ptr align(8) noalias sret({ i8 })", "1={ i8 }", "x=i8 signext", "2=ptr"]
    );
    assert_eq!(
        attributes.to_string(),
        " \"bare\" \"key\"=\"optnone\" alignstack(16) memory(none) personality(ptr @p) prefix({ i8 } [0x1])"
    );
    assert!(["readnone", "bare", "personality"].iter().all(|name| function.has_attribute(name)));
    assert!(!function.has_attribute("optnone") && !function.has_attribute("noalias"));
    assert!(function.body().unwrap().contains("unreachable"));
}

#[test]
fn a_global_is_described_by_what_it_means() {
    let before =
        "%A = type { i32, ptr }\n@g = hidden constant %A { i32 -1, ptr @h }, align 8, !dbg !0
declare void @h(i8* nocapture %p) #3\nattributes #3 = { argmemonly readonly }";
    let after = "%B = type { i32, ptr }
@g = dso_local hidden constant %B {i32 4294967295, ptr @h}, align 8
define void @h(ptr captures(none)) memory(argmem: read) \"target-cpu\"=\"x\" {\n  ret void\n}";
    let describe = |text: &str| ["g", "h"].map(|name| ir(text).describe_global(name).cloned());
    assert_eq!(describe(before), describe(after));
    assert_eq!(describe(before)[0].as_ref().unwrap().globals, ["h"]);
    for (old, new) in [
        ("constant", "global"),
        ("hidden", "protected"),
        ("hidden", "hidden thread_local(initialexec)"),
        ("95", "94"),
        ("align 8", "section \"s\", align 8"),
        ("type { i32, ptr }", "type <{ i32, ptr }>"),
        ("define", "define coldcc"),
        ("captures(none)", "inreg captures(none)"),
        ("read)", "read) noreturn"),
    ] {
        assert_ne!(describe(before), describe(&after.replace(old, new)), "{new}");
    }
}

#[test]
fn a_variable_tells_what_code_may_assume() {
    let ir = ir(&format!(
        "{X86}@a = constant [3 x i64] zeroinitializer\n@b = weak constant i8 0, align 4
@c = external thread_local global i32\n@d = alias i8, ptr @b"
    ));
    let facts = |name| {
        let it = ir.global_variable(name)?;
        Some((it.is_constant, it.is_definitive, it.is_thread_local, it.size?, it.alignment?))
    };
    assert_eq!(facts("a"), Some((true, true, false, 24, 8)));
    assert_eq!(facts("b"), Some((true, false, false, 1, 4)));
    assert_eq!(facts("c"), Some((false, false, true, 4, 4)));
    assert_eq!(facts("d"), None);
}

#[test]
fn metadata_is_identified_by_its_structure_and_distinct_nodes_stay_distinct() {
    let scopes = "!0 = distinct !{!0}\n!1 = distinct !{!1, !0}\n!2 = distinct !{!2, !0}
!3 = !{!1}\n!4 = !{!2}\n!5 = !{!1}\n!6 = !{!7}\n!7 = !{!6}";
    let moved = "machineMetadataNodes:\n  - '!21 = distinct !{!21, !10}'\n  - '!20 = !{!21}'\n";
    let modules = [module(scopes, ""), module("!10 = distinct !{!10}\n!11 = !{!11, !10}", moved)];
    let [before, after] =
        modules.each_ref().map(|it| MetadataIdentities::new(it.ir.as_ref(), &it.functions[0]));
    let of = |side: &MetadataIdentities, number| side.get(Metadata::Numbered(number));
    assert_eq!(of(&before, 3).unwrap(), of(&before, 5).unwrap());
    assert_ne!(of(&before, 3).unwrap(), of(&before, 4).unwrap());
    assert_eq!(of(&before, 1).unwrap(), of(&after, 11).unwrap());
    assert_eq!(of(&before, 4).unwrap(), of(&after, 20).unwrap());
    assert_eq!(of(&before, 6), None);
}

#[test]
fn layouts_and_module_flags_are_canonical() {
    let layout = |text| DataLayout::parse(text).unwrap();
    assert_eq!(layout("e-i64:64:64-S128-m:e-i8:8"), layout("m:e-i64:64-S128"));
    assert_ne!(layout("e-i64:64"), layout("e"));
    let ir = ir("!llvm.module.flags = !{!1, !0}
!0 = !{i32 8, !\"PIC Level\", i32 2}\n!1 = !{i32 1, !\"abi\", !\"lp64\"}");
    let flags = ir.module_flags().into_iter().map(|(name, value)| format!("{name}={value}"));
    assert_eq!(Vec::from_iter(flags), ["PIC Level=0x2", "abi=\"lp64\""]);
}

#[test]
fn no_depth_and_no_damage_is_fatal() {
    let chain: String =
        (0..20_000).map(|n| format!("%t{} = type {{ %t{n}, %t{n} }}\n", n + 1)).collect();
    let deep = format!("%t0 = type {{ i8 }}\n{chain}@g = global %t20000 zeroinitializer\n");
    assert!(ir(&deep).describe_global("g").unwrap().text.len() < 300);
    assert_eq!(IrConstant::parse(&"[1 x ".repeat(100_000), None).bytes, None);

    let text = format!(
        "{X86}%T = type {{ i8, <2 x half>, [2 x %T*] }}
@g = constant %T {{ i8 1, <2 x half> splat (half 1.0e+0), [2 x ptr] [ptr @f, ptr null] }}, !a !{{!0}}
define cc 9 range(i8 0, 2) i8 @f(ptr byval(%T) %p, ...) #0 {{
  %a = getelementptr %T, ptr getelementptr (i8, ptr @g, i64 1), i64 1, i32 2\n}}
attributes #0 = {{ \"a\"=\"b\" uwtable(sync) }}\n!0 = distinct !{{!0, i8 1, !\"é\"}}"
    );
    let tokens = Vec::from_iter(ir_tokens(&text).map(|(at, token)| at..at + token.len()));
    let mut random = fastrand::Rng::with_seed(1);
    let mut described = 0;
    for _ in 0..4000 {
        let [to, from] = [(); 2].map(|()| tokens[random.usize(..tokens.len())].clone());
        let odd = ["", "\"", "é", "18446744073709551615", "i4294967295", &text[from]];
        let mut damaged = text.clone();
        damaged.replace_range(to, odd[random.usize(..9).min(5)]);
        let ir = ir(&damaged);
        described += ["f", "g"].iter().filter_map(|name| ir.describe_global(name)).count();
        ir.global_variable("g");
        ir.function("f").map(|it| it.definitions().get(IrName::new("a")));
        IrConstant::parse(
            damaged.split("constant").last().unwrap().split(", !a").next().unwrap(),
            Some(&ir),
        );
    }
    assert!(described > 7000);
}
