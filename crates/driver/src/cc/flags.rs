//! Carries the compiler's code-generation options over to llc.
//!
//! Most options travel in the IR, as attributes and module flags. These are the ones that do not.

use std::ffi::OsString;

use mirlathe_ir::Module;
use mirlathe_targets::Arch;

use super::jobs::Command;

/// Compiler flags and llc's spelling. A trailing `=` stands for a value, which is appended.
const JOINED: &[(&str, &str)] = &[
    ("--crel", "--crel"),
    ("--gsframe", "--gsframe"),
    ("-debugger-tuning=", "-debugger-tune="),
    ("-enable-tlsdesc", "-enable-tlsdesc"),
    ("-exception-model=seh", "-exception-model=wineh"),
    ("-exception-model=", "-exception-model="),
    ("-faddrsig", "-addrsig"),
    ("-fbasic-block-address-map", "-basic-block-address-map"),
    ("-fbasic-block-sections=all", "-basic-block-sections=all"),
    ("-fbinutils-version=", "-binutils-version="),
    ("-falign-loops=", "-align-loops="),
    ("-fdata-sections", "-data-sections"),
    ("-femit-compact-unwind-non-canonical", "-emit-compact-unwind-non-canonical"),
    ("-femit-dwarf-unwind=", "-emit-dwarf-unwind="),
    ("-femulated-tls", "-emulated-tls"),
    ("-fforce-dwarf-frame", "-force-dwarf-frame-section"),
    ("-ffp-contract=fast", "-fp-contract=fast"),
    ("-ffunction-sections", "-function-sections"),
    ("-fno-dwarf-directory-asm", "-dwarf-directory=false"),
    ("-fno-preserve-as-comments", "-preserve-as-comments=false"),
    ("-fno-unique-section-names", "-unique-section-names=false"),
    ("-fno-use-init-array", "-use-ctors"),
    ("-fno-verbose-asm", "-asm-verbose=false"),
    ("-fno-xray-function-index", "-xray-function-index=false"),
    ("-fno-zero-initialized-in-bss", "-nozero-initialized-in-bss"),
    ("-fseparate-named-sections", "-separate-named-sections"),
    ("-fsplit-machine-functions", "-split-machine-functions"),
    ("-fstack-size-section", "-stack-size-section"),
    ("-funique-basic-block-section-names", "-unique-basic-block-section-names"),
    ("-gdwarf64", "-dwarf64"),
    ("-gstrict-dwarf", "-strict-dwarf"),
    ("-massembler-fatal-warnings", "-fatal-warnings"),
    ("-massembler-no-warn", "-no-warn"),
    ("-mcmodel=", "-code-model="),
    ("-mincremental-linker-compatible", "-incremental-linker-compatible"),
    ("-mlarge-data-threshold=", "-large-data-threshold="),
    ("-mmapsyms=implicit", "-implicit-mapsyms"),
    ("-mrelax-all", "-mc-relax-all"),
    ("-mrelax-relocations=no", "-x86-relax-relocations=false"),
    ("-msave-temp-labels", "-save-temp-labels"),
    ("-msse2avx", "-x86-sse2avx"),
    ("-mtls-size=", "-tls-size="),
    ("-no-integrated-as", "-no-integrated-as"),
];

/// The same for flags whose value is the next argument.
const SEPARATE: &[(&str, &str)] = &[
    ("-I", "-I="),
    ("-mfloat-abi", "-float-abi="),
    ("-mllvm", ""),
    ("-mrelocation-model", "-relocation-model="),
    ("-mthread-model", "-thread-model="),
    ("-split-dwarf-file", "-split-dwarf-file="),
    ("-split-dwarf-output", "-split-dwarf-output="),
    ("-target-abi", "-target-abi="),
    ("-target-cpu", "-mcpu="),
];

/// The beginnings of flags that act on the end of the pipeline, and that llc cannot be given.
const UNCARRIED: &[&str] = &[
    "--compress-debug-sections=z",
    "-Rpass",
    "-fbasic-block-sections=list",
    "-fexperimental-call-graph-section",
    "-fms-hotpatch",
    "-fpartition-static-data-sections",
    "-fprofile-sample-use",
    "-fthinlto-index",
    "-gcodeview",
    "-opt-record-file",
    "-stack-usage-file",
    "-start-after",
    "-start-before",
    "-stop-after",
    "-stop-before",
    "-tailcallopt",
];

fn words(compiler: &Command) -> impl DoubleEndedIterator<Item = &str> {
    compiler.args.iter().filter_map(|arg| arg.to_str())
}

/// A flag of the compiler whose effect would be lost.
pub(super) fn uncarried(compiler: &Command) -> Option<&str> {
    words(compiler).find(|word| UNCARRIED.iter().any(|start| word.starts_with(start)))
}

/// The code generator's level, from 0 to 3.
pub(super) fn level(compiler: &Command) -> u8 {
    let level = |word: &str| match word.strip_prefix("-O")? {
        "" | "g" => Some(1),
        "s" | "z" => Some(2),
        "fast" => Some(3),
        digits => digits.parse::<u8>().ok().map(|level| level.min(3)),
    };
    words(compiler).rev().find_map(level).unwrap_or(0)
}

/// The flags with which llc goes on as `compiler` would have, on the MIR of `module`.
pub(super) fn for_llc(compiler: &Command, module: &Module) -> Vec<OsString> {
    let mut flags: Vec<OsString> = vec![format!("-O{}", level(compiler)).into()];
    flags.push("-dwarf-directory".into());
    // x86 goes by the flags on instructions, and its llc warns of the option.
    let is_x86 = Arch::of_triple(compiler.text("-triple")) == Some(Arch::X86);
    for word in words(compiler).filter(|word| !(is_x86 && word.starts_with("-ffp-contract"))) {
        flags.extend(JOINED.iter().find_map(|&(theirs, ours)| {
            let value = word.strip_prefix(theirs)?;
            (value.is_empty() || theirs.ends_with('=')).then(|| format!("{ours}{value}").into())
        }));
    }
    for &(theirs, ours) in SEPARATE {
        flags.extend(compiler.values(theirs).map(|value| [ours.as_ref(), value].join("".as_ref())));
    }
    if level(compiler) > 0 && words(compiler).any(|word| word.starts_with("-debug-info-kind=")) {
        flags.push("-emit-call-site-info".into());
    }
    let features = common_features(compiler, module);
    flags.extend((!features.is_empty()).then(|| format!("-mattr={features}").into()));
    flags
}

/// The compiler's features that no function departs from. llc needs them for what lies outside
/// functions, but also appends them to each function's own, where they would override `target(...)`.
pub(super) fn common_features(compiler: &Command, module: &Module) -> String {
    let functions = module.functions.iter().filter_map(|function| module.ir_function(function));
    let mut lists: Vec<_> = functions.filter_map(|ir| ir.attribute("target-features")).collect();
    lists.sort();
    lists.dedup();
    let features = compiler.values("-target-feature").filter_map(|feature| feature.to_str());
    let shared = |feature: &&str| lists.iter().all(|list| list.split(',').any(|f| f == *feature));
    features.filter(shared).collect::<Vec<_>>().join(",")
}
