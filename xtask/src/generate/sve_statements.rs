//! The statements of the SVE programs.
//!
//! `{p}` is a predicate, `{v}` a vector of the statement's element type `{t}`, `{u}` an unsigned
//! one, `{in}` and `{out}` pointers. Each `{keep...}` opens a parenthesis and stores what follows.
//! Forms that leave inactive lanes undefined appear only under a predicate with none.

const ANY: &[u32] = &[8, 16, 32, 64];
const OVER_8: &[u32] = &[16, 32, 64];
const OVER_16: &[u32] = &[32, 64];

/// The kinds and widths of element for which some statements are valid, and the statements.
pub(super) const FAMILIES: &[(&str, &[u32], &[&str])] = &[
    ("suf", ANY, ARITHMETIC),
    ("suf", ANY, MEMORY),
    ("suf", ANY, PERMUTATIONS),
    ("suf", ANY, COMPARISONS),
    ("suf", ANY, REDUCTIONS),
    ("suf", ANY, PREDICATES),
    ("su", ANY, INTEGER),
    ("su", OVER_8, WIDENING),
    ("su", OVER_16, WIDENING_AND_GATHERS),
    ("su", &[64], DOUBLEWORDS),
    ("su", &[8, 16], NARROW),
    ("s", &[8, 16, 32], WIDE_OPERANDS),
    ("suf", OVER_16, GATHERS),
    ("f", OVER_8, FLOAT),
    ("f", OVER_8, CONVERSIONS),
];

const ARITHMETIC: &[&str] = &[
    "{keep} sv{add|sub|subr|mul|max|min|abd}_{mz}({p}, {v}, {v}))",
    "{keep} sv{add|sub|mul|max|min|abd}_x(svptrue_b{bits}(), {v}, {v}))",
    "{keep} sv{add|mul|max|min}_x(svptrue_b8(), {v}, {v}))",
    "{keep} sv{mla|mls|mad|msb}_{mz}({p}, {v}, {v}, {v}))",
    "{keep} sv{mla|mls}_x(svptrue_b{bits}(), {v}, {v}, {v}))",
    "{keep} sv{add|mul|max}_n_{t}_{mz}({p}, {v}, {1|2|n}))",
    "{keep} sv{addp|maxp|minp}_m({p}, {v}, {v}))",
    "{keep} svdup_{t}_z({p}, {1|n}))",
    "{keep} svdup_{t}_m({v}, {p}, {0|3|n}))",
];

const MEMORY: &[&str] = &[
    "{keep} sv{ld1|ldnt1|ld1rq}({p}, {in}))",
    "{keep} svld1({p}, {in} + n))",
    "{keep} svld1_vnum({p}, {in}, {1|2|n}))",
    "sv{st1|stnt1}({p}, {out}{| + n}, {v})",
    "{keep} svget2(svld2({p}, {in}), {0|1}))",
    "{keep} svget3(svld3({p}, {in}), {0|2}))",
    "{keep} svget4(svld4({p}, {in}), {1|3}))",
    "svst2({p}, {out}, svcreate2({v}, {v}))",
    "svst3({p}, {out}, svcreate3({v}, {v}, {v}))",
    "{keep} svdup_{t}({in}[n]))",
    "{keep} svdup_{t}_z({p}, {in}[1]))",
    "{keep} svreinterpret_{t}(svld1({p}, {other})))",
    "svprf{b|h|w|d}({p}, {in}, SV_PLDL1KEEP)",
    "svsetffr(); {keep} sv{ldff1|ldnf1}({p}, aligned_page.{t}))",
];

const PERMUTATIONS: &[&str] = &[
    "{keep} svsel({p}, {v}, {v}))",
    "{keep} svsplice({p}, {v}, {v}))",
    "{keep} sv{clasta|clastb}({p}, {v}, {v}))",
    "{out}[0] = sv{lasta|lastb}({p}, {v})",
    "{out}[0] = sv{clasta|clastb}({p}, {in}[0], {v})",
];

const COMPARISONS: &[&str] = &[
    "{keep_p} svcmp{eq|ne|lt|le|gt|ge}({p}, {v}, {v}))",
    "{keep_p} svcmp{eq|ne|lt|ge}_n_{t}({p}, {v}, {0|1}))",
    "{keep} svsel(svcmp{lt|ne|ge}({p}, {v}, {v}), {v}, {v}))",
    "{keep_n} svptest_{any|first|last}({p}, svcmp{lt|ne|ge}({p}, {v}, {v})))",
    "{keep_n} svcntp_b{8|16|32|64}({p}, svcmp{lt|ne}({p}, {v}, {v})))",
    "if (svptest_{any|first|last}({p}, svcmplt({p}, {v}, {v}))) barrier(), {out}[0] = 1",
];

const REDUCTIONS: &[&str] = &["{out}[0] = sv{addv|maxv|minv}({p}, {v})"];

const PREDICATES: &[&str] = &[
    "{keep_p} sv{and|bic|eor|nand|nor|orn|orr}_z({p}, {some|{p}}, {some|{p}}))",
    "{keep_p} sv{not|mov|brka|brkb}_z({p}, some))",
    "{keep_p} sv{brka|brkb}_m({some|{p}}, {p}, some))",
    "{keep_p} sv{brkn|brkpa|brkpb}_z({p}, {some|{p}}, {some|{p}}))",
    "{keep_p} svsel({some|{p}}, {p}, {some|{p}}))",
    "{keep_p} sv{pfirst|pnext_b{bits}|pnext_b8}({p}, {some|{p}|svpfalse()}))",
    "{keep_p} sv{zip1|zip2|uzp1|uzp2|trn1|trn2}_b{8|16|32|64}({p}, {some|{p}}))",
    "{keep_p} sv{rev_b8|rev_b{bits}|unpklo|unpkhi}({p}))",
    "{keep_n} svcntp_b{8|16|32|64}({p}, {some|{p}}))",
    "{keep_n} n + svcntp_b{8|16|32|64}({some|{p}}, {p}))",
    "{keep_n} svq{inc|dec}p_n_s64_b{8|16|32|64}(n, {p}))",
    "{keep_n} svptest_{any|first|last}({p}, {some|{p}}))",
    "{keep_n} svptest_{any|first|last}({p}, svwhilelt_b{bits}(0, n)))",
    "*(svbool_t *){out} = {p}",
    "{keep_n} count_bits({p}))",
    "{keep_p} pass_on({p}, {some|{p}}))",
    "svsetffr(); {keep_p} svrdffr_z({p}))",
];

const INTEGER: &[&str] = &[
    "{keep} sv{and|orr|eor|bic|mulh|qadd|qsub|hadd|rhadd|hsub}_{mz}({p}, {v}, {v}))",
    "{keep} sv{mulh|hadd|qsubr}_x(svptrue_b{bits}(), {v}, {v}))",
    "{keep} svlsl_{mz}({p}, {v}, svand_x(all, {u}, 7)))",
    "{keep} sv{lsl|rshr}_n_{t}_{mz}({p}, {v}, 3))",
    "{keep} sv{not|cnot|rbit}_z({p}, {v}))",
    "{keep} sv{not|cnot|rbit}_m({v}, {p}, {v}))",
    "{keep_u} sv{clz|cnt}_z({p}, {v}))",
    "{keep_u} sv{clz|cnt}_x(svptrue_b{bits}(), {v}))",
    "{keep_n} sv{addv|andv|orv|eorv}({p}, {v}))",
];

const WIDENING: &[&str] = &[
    "{keep} svld1sb_{t}({p}, in_s8 + {1|n}))",
    "{keep} svld1ub_{t}({p}, in_u8 + {1|n}))",
    "svst1b({p}, out[{slot}].{l}8{| + n}, {v})",
    "{keep} sv{extb|revb}_z({p}, {v}))",
    "{keep} sv{extb|revb}_m({v}, {p}, {v}))",
    "{keep} svadalp_{mz}({p}, {v}, svld1(all, in_{l}{half})))",
    "{keep} svq{inc|dec}p({v}, {p}))",
    "{keep} svdup_{t}(in_{l}{half}[n]))",
];

const WIDENING_AND_GATHERS: &[&str] = &[
    "{keep} svld1sh_{t}({p}, in_s16 + {1|n}))",
    "{keep} svld1uh_{t}({p}, in_u16 + {1|n}))",
    "svst1h({p}, out[{slot}].{l}16, {v})",
    "{keep} sv{exth|revh}_z({p}, {v}))",
    "{keep} sv{div|divr}_{mz}({p}, svorr_x(all, {v}, 2), svorr_x(all, svreinterpret_{t}({index}), 2)))",
    "{keep} svld1sb_gather_offset_{t}({p}, in_s8, {index}))",
    "{keep} svld1uh_gather_index_{t}({p}, in_u16, {index}))",
    "{keep} svldnt1ub_gather_offset_{t}({p}, in_u8, {index}))",
    "svst1b_scatter_offset({p}, out[{slot}].{l}8, {index}, {v})",
    "svst1h_scatter_index({p}, out[{slot}].{l}16, {index}, {v})",
    "{keep_u} svhistcnt_z({p}, {index}, {index}))",
];

const DOUBLEWORDS: &[&str] = &[
    "{keep} svld1sw_{t}({p}, in_s32 + {1|n}))",
    "{keep} svld1uw_{t}({p}, in_u32 + {1|n}))",
    "svst1w({p}, out[{slot}].{l}32, {v})",
    "{keep} sv{extw|revw}_z({p}, {v}))",
    "{keep} svld1sw_gather_index_{t}({p}, in_s32, {index}))",
    "{keep} svld1_gather_{t}({p}, svadd_x(all, {index}, (uint64_t)in_u8)))",
];

const NARROW: &[&str] = &["{keep_p} sv{match|nmatch}({p}, {v}, {v}))"];

const WIDE_OPERANDS: &[&str] = &[
    "{keep_p} svcmp{ne|lt|ge}_wide({p}, {v}, svreinterpret_s64(svld1(all, index_u64))))",
    "{keep} sv{lsl|asr}_wide_{mz}({p}, {v}, svand_x(all, svld1(all, index_u64), 7)))",
    "{keep} sv{abs|neg|qabs|qneg}_z({p}, {v}))",
    "{keep} svasrd_{mz}({p}, {v}, 2))",
];

const GATHERS: &[&str] = &[
    "{keep} svld1_gather_index({p}, {in}, {index}))",
    "svst1_scatter_index({p}, {out}, {index}, {v})",
    "{keep} svcompact({p}, {v}))",
];

const FLOAT: &[&str] = &[
    "{keep} sv{maxnm|minnm|mulx}_{mz}({p}, {v}, {v}))",
    "{keep} svdiv_{mz}({p}, {v}, svld1(all, {in})))",
    "{keep} sv{abs|neg|rinta|rintm|rintn|rintz|recpx}_z({p}, {v}))",
    "{keep} sv{abs|neg|rintp}_x(svptrue_b{bits}(), {v}))",
    "{keep} svsqrt_m({v}, {p}, svabs_x(all, {v})))",
    "{keep} sv{nmla|nmls}_{mz}({p}, {v}, {v}, {v}))",
    "{keep} svcadd_{mz}({p}, {v}, {v}, {90|270}))",
    "{keep} svcmla_{mz}({p}, {v}, {v}, {v}, {0|90}))",
    "{keep_p} sv{acge|aclt|cmpuo}({p}, {v}, {v}))",
    "{out}[0] = svadda({p}, 1, {v})",
    "{out}[0] = sv{maxnmv|minnmv}({p}, {v})",
    "svst1(all, out[{slot}].s{bits}, svlogb_z({p}, {v}))",
];

const CONVERSIONS: &[&str] = &[
    "{keep} svcvt_{t}_z({p}, svld1(all, in_{s|u}{32|64})))",
    "{keep} svcvt_{t}_m({v}, {p}, svld1(all, in_{s|u}{32|64|{bits}})))",
    "svst1(all, out[{slot}].s32, svcvt_s32_z({p}, {v}))",
    "svst1(all, out[{slot}].u64, svcvt_u64_z({p}, {v}))",
    "svst1(all, out[{slot}].s{bits}, svcvt_s{bits}_x(svptrue_b{bits}(), {v}))",
    "svst1(all, out[{slot}].f16, svcvt_f16_z({p}, svld1(all, in_f{32|64})))",
    "svst1(all, out[{slot}].f32, svcvt_f32_z({p}, svld1(all, in_f{16|64})))",
    "svst1(all, out[{slot}].f64, svcvt_f64_z({p}, svld1(all, in_f{16|32})))",
    "svst1(all, out[{slot}].f32, svcvtx_f32_z({p}, svld1(all, in_f64)))",
    "svst1(all, out[{slot}].f32, svcvtlt_f32_m(svld1(all, in_f32), {p}, svld1(all, in_f16)))",
    "svst1(all, out[{slot}].f64, svcvtlt_f64_m(svld1(all, in_f64), {p}, svld1(all, in_f32)))",
    "svst1(all, out[{slot}].f16, svcvtnt_f16_m(svld1(all, in_f16), {p}, svld1(all, in_f32)))",
    "svst1(all, out[{slot}].f32, svcvtnt_f32_m(svld1(all, in_f32), {p}, svld1(all, in_f64)))",
];

/// Bodies of loops over `i`, for the vectorizer. Each value fits the type that it is converted to.
pub(super) const LOOPS: &[&str] = &[
    "{out}[i] = SMALL({other}[i]) {+|*} SMALL({other}[i])",
    "out[{slot}].u{8|16|32|64}[i] = in_u{8|16|32|64}[i] {+|^|-} (uint64_t)in_s{8|16|32}[i]",
    "out[{slot}].f{32|64}[i] = in_f{16|32|64}[i] * in_s{8|16|32}[i]",
    "out[{slot}].s{16|32|64}[i] = in_f{32|64}[i]",
    "if ({other}[i] > 3) {out}[i] = {in}[i]",
    "{out}[i] = {other}[i] < 5 ? {in}[i] : {in}[i]",
    "{out}[i] = {in}[index_u{32|64}[i]]",
    "{out}[i] = {in}[2 * i] > {in}[2 * i + 1]",
    "out[{slot}].u{32|64}[0] {+|^}= in_u{8|16|32}[i]",
];
