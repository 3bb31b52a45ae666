//! Carries the compiler's code-generation options over to llc.
//!
//! Most options travel in the IR, as attributes and module flags. These are the ones that do not.

use std::ffi::OsString;

use mirlathe_targets::Arch;

use super::jobs::Command;

/// Compiler flags and llc's spelling. A trailing `=` stands for a value, which is appended.
const JOINED: &[(&str, &str)] = &[
    ("-debugger-tuning=", "-debugger-tune="),
    ("-enable-tlsdesc", "-enable-tlsdesc"),
    ("-faddrsig", "-addrsig"),
    ("-falign-loops=", "-align-loops="),
    ("-fdata-sections", "-data-sections"),
    ("-ffp-contract=fast", "-fp-contract=fast"),
    ("-ffunction-sections", "-function-sections"),
    ("-fno-unique-section-names", "-unique-section-names=false"),
    ("-fno-use-init-array", "-use-ctors"),
    ("-fno-verbose-asm", "-asm-verbose=false"),
    ("-fno-zero-initialized-in-bss", "-nozero-initialized-in-bss"),
    ("-fstack-size-section", "-stack-size-section"),
    ("-gstrict-dwarf", "-strict-dwarf"),
    ("-mcmodel=", "-code-model="),
    ("-mlarge-data-threshold=", "-large-data-threshold="),
];

/// The same for flags whose value is the next argument.
const SEPARATE: &[(&str, &str)] = &[
    ("-I", "-I="),
    ("-mllvm", ""),
    ("-mrelocation-model", "-relocation-model="),
    ("-split-dwarf-file", "-split-dwarf-file="),
    ("-split-dwarf-output", "-split-dwarf-output="),
    ("-target-abi", "-target-abi="),
    ("-target-cpu", "-mcpu="),
];

fn words(compiler: &Command) -> impl DoubleEndedIterator<Item = &str> {
    compiler.args.iter().filter_map(|arg| arg.to_str())
}

/// Whether llc is told of this flag of the compiler.
pub(crate) fn is_translated(word: &str) -> bool {
    translate(word).is_some()
}

fn translate(word: &str) -> Option<String> {
    JOINED.iter().find_map(|&(theirs, ours)| {
        let value = word.strip_prefix(theirs)?;
        (value.is_empty() || theirs.ends_with('=')).then(|| format!("{ours}{value}"))
    })
}

/// The code generator's level, from 0 to 3.
pub(crate) fn level(compiler: &Command) -> u8 {
    let level = |word: &str| match word.strip_prefix("-O")? {
        "" | "g" => Some(1),
        "s" | "z" => Some(2),
        "fast" => Some(3),
        digits => digits.parse::<u8>().ok().map(|level| level.min(3)),
    };
    words(compiler).rev().find_map(level).unwrap_or(0)
}

/// The flags with which llc goes on as `compiler` would have, on the IR or MIR with `ir`.
pub(crate) fn for_llc(compiler: &Command, ir: &str) -> Vec<OsString> {
    let mut flags: Vec<OsString> = vec![format!("-O{}", level(compiler)).into()];
    flags.push("-dwarf-directory".into());
    // x86 goes by the flags on instructions, and its llc warns of the option.
    let is_x86 = Arch::of_triple(compiler.text("-triple")) == Some(Arch::X86);
    for word in words(compiler).filter(|word| !(is_x86 && word.starts_with("-ffp-contract"))) {
        flags.extend(translate(word).map(OsString::from));
    }
    for &(theirs, ours) in SEPARATE {
        flags.extend(compiler.values(theirs).map(|value| [ours.as_ref(), value].join("".as_ref())));
    }
    if level(compiler) > 0 && words(compiler).any(|word| word.starts_with("-debug-info-kind=")) {
        flags.push("-emit-call-site-info".into());
    }
    let features = common_features(compiler, ir);
    flags.extend((!features.is_empty()).then(|| format!("-mattr={features}").into()));
    flags
}

/// The compiler's features that no function departs from. llc needs them for what lies outside
/// functions, but also appends them to each function's own, where they would override `target(...)`.
pub(crate) fn common_features(compiler: &Command, ir: &str) -> String {
    let groups = ir.lines().filter(|line| line.trim_start().starts_with("attributes #"));
    let lists =
        groups.filter_map(|line| line.split_once("\"target-features\"=\"")?.1.split('"').next());
    let mut lists: Vec<&str> = lists.collect();
    lists.sort();
    lists.dedup();
    let features = compiler.values("-target-feature").filter_map(|feature| feature.to_str());
    let shared = |feature: &&str| lists.iter().all(|list| list.split(',').any(|f| f == *feature));
    features.filter(shared).collect::<Vec<_>>().join(",")
}
