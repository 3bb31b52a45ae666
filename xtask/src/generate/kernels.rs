//! Kernels that use much of a GPU, as C for both AMDGPU and the host: divergence, wide and
//! floating-point arithmetic, private arrays, LDS, atomics, calls, and too few registers.

use std::ops::Range;

use fastrand::Rng;

use super::{expand, pick};

/// `{x}` is a word of the lane, `{u}` one of the wave, `{i}` either, `{w}` a wide integer, `{f}` a
/// single, `{d}` a double and `{m}` memory. `OR` stands for a bar.
const INTEGERS: &[&str] = &[
    "{x} {+|-|^}= {i} {+|-|*|^|&|OR} {i};",
    "{x} += ({i} {+|*|^|&|OR} {i}) {+|^|OR} {i};",
    "{x} ^= ({u32|int}){i} >> ({i} & 31);",
    "{x} += ({i} << ({i} & 31)) {+|OR} {i};",
    "{x} += (({u32|int}){i} >> {3|8|16|24}) & {7|255|65535};",
    "{x} += (u32)({u8|u16|short|signed char})({i} >> {0|8|16|24}) {+|-|*|^|&|OR} ({u8|u16|short|signed char})({i} >> {0|8|16});",
    "{x} ^= (u16)((u32)(u16){i} {+|-|*} ({i} >> {0|16})) {>> 3|<< 8|/ 7};",
    "{x} += {i} {/|%} ({i} OR 1);",
    "{x} += (int){i} {/|%} (int)(({i} >> {1|12|22}) + 1 & 0x7ffffffe OR 2);",
    "{x} ^= ({u32|int}){i} {/|%} {3|10|641};",
    "{x} += (u32)((int)({i} << 8) >> 8) * ((int){i} >> {8|12}) + {i};",
    "{x} += ({i} & 0xffffff) * ({i} >> {8|16});",
    "{x} += (u64){i} * {i} >> 32;",
    "{x} += (i64)(int){i} * (int){i} >> 32;",
    "{x} += __builtin_{popcount|bitreverse32|bswap32|clz|ctz|clrsb}({i} OR {1|256});",
    "{x} ^= __builtin_rotate{left|right}32({i}, {i});",
    "{x} ^= __builtin_elementwise_{min|max|add_sat|sub_sat}({i}, {i});",
    "{x} ^= __builtin_elementwise_{min|max|add_sat|sub_sat}((int){i}, (int){i});",
    "{x} += __builtin_elementwise_{min|max}(__builtin_elementwise_{min|max}((int){i}, {-90000|(int)b}), {70000|(int)c});",
    "{x} += __builtin_abs((int){i} >> 1) + ({i} {&|OR|^} ~{i});",
    "{x} = (a & {i}) OR (~a & {i}) ^ t;",
    "{x} += {i} {<|<=|==|!=|>|>=} {i} ? {i} : {i} + 1;",
    "{x} -= (int){i} {<|<=|>|>=} (int){i};",
    "{x} += ({u16|short}){i} {<|==|>} ({u16|short}){i} ? 9 : {i};",
    "{x} ^= AS(u32, AS(Shorts, {i}) {+|-|*} AS(Shorts, {i}).{xy|yx|xx});",
    "{x} ^= AS(u32, __builtin_elementwise_{min|max|add_sat|sub_sat}(AS(Shorts, {i}), AS(Shorts, {i}) {>>|<<} 3));",
    "{u} = {u} * {u} {+|-|^} ({u} {<<|>>} {3|17});",
    "{x} += table[{i} & 15] + GROUP_SIZE;",
    "{w} {+|-|^}= {W} {+|-|*|&|OR} {W};",
    "{w} += (u64){i} * {i};",
    "{w} += (i64)(int){i} * (int){i};",
    "{w} ^= ({u64|i64}){W} >> ({i} & 63);",
    "{w} += {W} << ({i} & {3|63});",
    "{w} += {W} {/|%} ({W} >> ({i} & 63) OR 1);",
    "{w} += (i64){W} {/|%} (i64)({W} >> {1|30} OR 1);",
    "{x} += ({u64|i64}){W} {<|<=|==|>} ({u64|i64}){W} ? {W} >> 19 : __builtin_{popcount|clz|ctz}ll({W} OR 64);",
];
const FLOATS: &[&str] = &[
    "{f} = {f} {+|-|*|/} {F};",
    "{d} = {d} {+|-|*|/} {D};",
    "{f} = __builtin_fmaf({F}, {F}, {F});",
    "{d} = __builtin_fma({D}, {D}, {D});",
    "{f} += __builtin_{sqrt|floor|ceil|trunc|rint|round}f(__builtin_fabsf({F}));",
    "{d} += __builtin_{sqrt|floor|ceil|trunc|rint|round}(__builtin_fabs({D}));",
    "{f} = __builtin_f{min|max}f(__builtin_f{min|max}f({F}, {0.f|1.f|g}), {0.f|1.f|f}) + 0.f;",
    "{d} = __builtin_f{min|max}({D}, {D}) + 0.;",
    "{f} = __builtin_copysignf({F}, single({i}));",
    "{x} ^= of_single(single({i}) {+|*|/} single({i}));",
    "{x} ^= of_single(__builtin_sqrtf(single({i} >> {1|9})));",
    "{w} ^= of_double(twofold({W} * 0x9e3779b97f4a7c15) {*|/} twofold({W} * 0xd1b54a32d192ed03));",
    "{w} ^= of_double(__builtin_sqrt(twofold({W} * 0x9e3779b97f4a7c15 >> {1|12})));",
    "{f} = ({int|u32|u8|short}){i}; {d} += ({int|u32}){i};",
    "{f} += ({u64|i64}){W}; {d} = ({u64|i64}){W};",
    "{x} += of_single(f); f = {d}; {d} += g;",
    "{x} += (int)FITS(f, 2e9f) ^ (u32)__builtin_fabs(FITS(d, 4e9));",
    "{w} += (i64)FITS(g, 9e18f) ^ (u64)__builtin_fabs(FITS(e, 1e19));",
    "{x} += {F} {<|<=|==|!=|>|>=} {F} ? 3 : {i};",
    "{x} += {!|+}({D} {<|<=|==|>|>=} {D}) + __builtin_is{inf|nan|normal|finite}({f|d});",
    "{f} = __builtin_ldexpf({F}, (int){i} >> {24|28}); {d} = __builtin_ldexp({D}, (int){i} >> {21|28});",
    "{x} += of_half((_Float16)((_Float16)({i} & 1023) {+|-|*} (_Float16){f}));",
    "{f} += AS(_Float16, (u16)({i} & 0xbfff));",
    "pair.x = f; pair.y = g; pair = pair {+|*} pair.{xy|yx} {+|-} 1.5f; f = pair.x; g = pair.y;",
];
const MEMORY: &[&str] = &[
    "{x} {+|^}= {m};",
    "{m} {+|^}= {x};",
    "{x} += (&AT(GLOBAL, {u8|signed char|u16|short}, {m}))[{i} & 1];",
    "(&AT(GLOBAL, {u8|u16}, {m}))[{i} & 1] = {x} >> {0|16};",
    "{x} += __atomic_fetch_{add|sub|and|or|xor|min|max}(&{m}, {i}, __ATOMIC_RELAXED);",
    "{x} += __atomic_exchange_n(&{m}, {i}, __ATOMIC_RELAXED) + 1;",
    "{x} += __sync_val_compare_and_swap(&M(4), M(4) + ({i} & 1), {i});",
];
const PRIVATE: &[&str] = &[
    "own[{i} % OWN] {+|^}= {x};",
    "{x} += own[{i} % OWN];",
    "{x} += (&AT(, {u8|signed char|u16|short}, own[0]))[{i} % OWN];",
    "(&AT(, {u8|u16}, own[0]))[{i} % OWN] = {x};",
    "{x} += AT(, Words, own[{i} % (OWN - 3)]).{x|y|w};",
    "four[{i} & 3] = {x}; {x} += four[{i} & 3];",
];
const CALLS: &[&str] = &[
    "{x} += {nested|forward}({i}, {i});",
    "{d} = blend({D}, {F}, {W});",
    "{x} += sum(own + 1, {i} & 3);",
    "{w} ^= MANY;",
    "{x} += ({i} & 2 ? nested : forward)({i}, {i});",
];
/// All work-items must come to these.
const TOGETHER: &[&str] = &[
    "shared[t] = {x}; shared[t + THREADS] = {x}; BARRIER; {x} += shared[{i} % THREADS] ^ shared[(t + 1) % THREADS + THREADS]; BARRIER;",
    "wide[t] = {w}; BARRIER; {w} += wide[{i} % THREADS] + wide[t / 2] * wide[t / 2 + 9]; BARRIER;",
    "AT(LOCAL, Words, shared[4 * t]) = four + {x}; BARRIER; four = AT(LOCAL, Words, shared[{i} % 300]); {x} += shared[t] - shared[t + {1|64|128}]; BARRIER;",
    "shared[t] = {x}; BARRIER; {x} += (&AT(LOCAL, {u8|signed char|u16|short}, shared[0]))[{i} % 200]; BARRIER;",
    "(&AT(LOCAL, u16, shared[0]))[t] = {x}; (&AT(LOCAL, u8, shared[50]))[t] = {x} >> 16; BARRIER; {x} += shared[{i} % 75]; BARRIER;",
    "shared[t] = {x}; BARRIER; __atomic_fetch_{add|sub|and|or|xor|min|max}(&shared[({x} + t) & 7], {x}, __ATOMIC_RELAXED); BARRIER; {x} += shared[t & 15]; BARRIER;",
    "shared[t] = {x}; BARRIER; {x} += sum((const u32 *)&shared[t / 2], 5); BARRIER;",
];
const ACROSS_LANES: &str = "a += NEIGHBOUR(b); b += VOTES(a); c += LEADER(a + b);\n";
const CONDITIONS: &[&str] =
    &["{x} & {1|2|16}", "{x} < {i}", "{u} & {1|4}", "{f} < {F}", "({x} & 7) > 1 && {w} & 2"];

/// One file with the kernels of `seeds`, each named `k` and its seed. On the host it prints what
/// they do.
pub fn kernels(seeds: Range<u64>) -> String {
    let (mut text, mut calls) =
        (include_str!("../../programs/kernel-prelude.h").to_owned(), String::new());
    for seed in seeds {
        text += &kernel(seed);
        calls += &format!("run(\"k{seed}\", k{seed}, {});\n", seed as u32);
    }
    text + &format!("#ifndef __AMDGPU__\nint main(void) {{\n{calls}}}\n#endif\n")
}

fn kernel(seed: u64) -> String {
    let (spills, has_calls) = (seed.is_multiple_of(3), seed % 4 == 1);
    let mut writer = Writer { rng: Rng::with_seed(seed), has_calls };
    let each = |count: u32, line: &dyn Fn(u32) -> String| {
        String::from_iter((0..count).filter(|_| spills).map(line))
    };
    // The values stay alive across the body, and outnumber the registers.
    let before = each(40, &|n| {
        format!("u32 r{n} = *(volatile GLOBAL u32 *)&M({}) + {n}, s{n} = u + {n};\n", n % 8)
    }) + "#pragma nounroll\nfor (u32 i = 0; i <= (v & 1); i++) {\n"
        + &each(40, &|n| format!("s{n} = s{n} * v + s{};\n", (n + 1) % 40))
        + "}\n";
    let after = each(40, &|n| format!("a = (a ^ r{n}) * s{n} + b;\n"));
    let mut body = String::new();
    for _ in 0..5 {
        body += &writer.statement(0);
        body += &writer.compound(0);
        let together = writer.fill(TOGETHER);
        body += if writer.rng.u32(..4) == 0 && (writer.has_calls || !together.contains("sum(")) {
            &together
        } else {
            ""
        };
    }
    format!(
        "{} KERNEL(k{seed}) {{\nLANE;\nenum {{ OWN = {} }};\n\
         u32 a = M(0), b = M(1), c = M(2), own[OWN];\n\
         u64 w = (u64)a << 32 | b, z = (u64)c * M(3);\n\
         float f = (int)a / 4096.f, g = b >> 20; double d = (int)c * .1, e = a;\n\
         Words four = {{a, b, c, u}}; Floats pair;\n\
         for (u32 i = 0; i < OWN; i++) own[i] = a * i + c;\n\
         {before}{body}{}{after}\
         M(0) = a; M(1) = b + four.x - four.w; M(2) = c; M(3) += w ^ z >> 32; M(4) += z ^ w >> 32;\n\
         M(5) += of_single(f) + 3 * of_single(g); M(6) += of_double(d) ^ of_double(e) >> 32; M(7) += of_double(e) ^ of_double(d) >> 32;\n}}\n",
        if spills { "FEW_REGISTERS(32, 40)" } else { "" },
        pick(&mut writer.rng, if spills { &[40] } else { &[6, 12, 16, 40] }),
        if seed % 64 == 6 { ACROSS_LANES } else { "" },
    )
}

struct Writer {
    rng: Rng,
    has_calls: bool,
}

impl Writer {
    fn fill(&mut self, templates: &[&str]) -> String {
        let text = expand(pick(&mut self.rng, templates), &mut self.rng, |key, rng| {
            let choices: &[_] = match key {
                "x" => &["a", "b", "c"],
                "u" => &["u", "v"],
                "i" => &["a", "b", "c", "a", "b", "u", "v"],
                "w" => &["w", "z"],
                "W" => &["w", "z", "w", "((u64)u << 32 OR v)", "((u64)v * u)"],
                "f" => &["f", "g"],
                "F" => &["f", "g", "(-f)", "__builtin_fabsf(g)", "2.f", "0.3f", "(float)u"],
                "d" => &["d", "e"],
                "D" => &["d", "e", "(-d)", "__builtin_fabs(e)", "0.5", "1e10", "0.3"],
                _ => &["M(3)", "M(4)", "M(5)", "M(6)", "M(7)"],
            };
            pick(rng, choices).to_owned()
        });
        text.replace(" OR ", " | ") + "\n"
    }

    fn statement(&mut self, depth: u32) -> String {
        match self.rng.u32(..16) {
            0 | 1 if depth < 3 => self.compound(depth),
            2 | 3 if self.has_calls => self.fill(CALLS),
            4 | 5 => self.fill(PRIVATE),
            6 | 7 => self.fill(MEMORY),
            8..12 => self.fill(FLOATS),
            _ => self.fill(INTEGERS),
        }
    }

    fn block(&mut self, depth: u32) -> String {
        String::from_iter((0..self.rng.u32(1..4)).map(|_| self.statement(depth + 1)))
            + &self.fill(INTEGERS)
    }

    fn compound(&mut self, depth: u32) -> String {
        let (condition, body) = (self.fill(CONDITIONS), self.block(depth));
        match self.rng.u32(..5) {
            0 | 1 => format!("if ({condition}) {{\n{body}}}\n"),
            2 | 3 => format!("if ({condition}) {{\n{body}}} else {{\n{}}}\n", self.block(depth)),
            _ => {
                let (count, leave) = (self.fill(&["{i} & 3"]), self.fill(&["break", "continue"]));
                format!(
                    "#pragma nounroll\nfor (u32 n = {count}; n--;) {{\n{body}if ({condition}) {leave};\n{}}}\n",
                    self.fill(MEMORY)
                )
            }
        }
    }
}
