//! Kernels whose lanes go different ways, as C for both AMDGPU and the host.
//!
//! Lanes share nothing, so the host can run them one by one. Stores keep the arms of a branch from
//! being merged into selects.

use std::ops::Range;

use fastrand::Rng;

use super::{expand, pick};

/// In all templates `{x}` is a variable of the lane, `{u}` one of the wave, and `{m}` memory.
const SIMPLE: &[&str] = &[
    "{x} {+|-|^}= {x} {+|^|&} {x};",
    "{x} = {x} * {x} + {u};",
    "{x} = ({x} {<<|>>} {1|3|5}) {+|^} {u};",
    "{x} {+|^}= {m};",
    "{m} = {x};",
    "{m} = {x} {+|^} {x};",
    "{m} {+|^}= {x};",
    "s = a; a = b; b = s;",
];
const DIVERGENT: &[&str] = &[
    "{x} & {1|2|4|16|64}",
    "{x} {<|>} {x}",
    "({x} & {3|7}) {==|!=|>} {1|2}",
    "{x} < {u}",
    "{x} & 4 {&&|OR} {m} & 2",
];
const UNIFORM: &[&str] = &["{u} & {1|2|4|16}", "u < v"];

/// One file with the kernels of `seeds`, each named `k` and its seed. On the host it prints what
/// they do.
pub fn divergent(seeds: Range<u64>) -> String {
    let mut text = include_str!("../../programs/divergent-prelude.h").to_owned();
    let mut calls = String::new();
    for seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let mut writer = Writer { branches: rng.u32(3..7), rng };
        let body: String = (0..2).map(|_| writer.compound(0, false)).collect();
        text += &format!(
            "KERNEL(k{seed}) {{\nLANE;\nu32 a = M(0), b = M(1), c = M(2), s;\n\
             {body}M(0) = a; M(1) = b; M(2) = c;\n}}\n"
        );
        calls += &format!("run(\"k{seed}\", k{seed}, {});\n", seed as u32);
    }
    text + &format!("#ifndef __AMDGPU__\nint main(void) {{\n{calls}}}\n#endif\n")
}

struct Writer {
    rng: Rng,
    /// How many more compound statements the kernel may have.
    branches: u32,
}

impl Writer {
    fn fill(&mut self, templates: &[&str]) -> String {
        let template = pick(&mut self.rng, templates);
        let text = expand(template, &mut self.rng, |key, rng| match key {
            "x" => pick(rng, &["a", "b", "c"]).to_owned(),
            "u" => pick(rng, &["u", "v"]).to_owned(),
            _ => format!("M({})", rng.u32(3..8)),
        });
        text.replace("OR", "||")
    }

    fn condition(&mut self) -> String {
        let is_uniform = self.rng.u32(..5) == 0;
        self.fill(if is_uniform { UNIFORM } else { DIVERGENT })
    }

    fn block(&mut self, depth: u32, in_loop: bool) -> String {
        let statements = (0..self.rng.u32(1..4)).map(|_| match self.rng.u32(..8) {
            0..3 if self.branches > 0 && depth < 4 => self.compound(depth, in_loop),
            3 if in_loop => {
                format!("if ({}) {};\n", self.condition(), self.fill(&["break", "continue"]))
            }
            _ => self.fill(SIMPLE) + "\n",
        });
        format!("{{\n{}}}\n", statements.collect::<String>())
    }

    fn compound(&mut self, depth: u32, in_loop: bool) -> String {
        self.branches = self.branches.saturating_sub(1);
        let (condition, inner) = (self.condition(), depth + 1);
        match self.rng.u32(..12) {
            0..3 => format!("if ({condition}) {}", self.block(inner, in_loop)),
            3..7 => {
                let [then, other] = [(); 2].map(|()| self.block(inner, in_loop));
                format!("if ({condition}) {then}else {other}")
            }
            7..10 => {
                let count = self.fill(&["({x} & 7)", "({x} & 3) + 1", "({u} & 3) + 1"]);
                let (i, n) = (format!("i{depth}"), format!("n{depth}"));
                let (step, body) = (self.fill(&["{x} += {m}"]), self.block(inner, true));
                format!(
                    "#pragma nounroll\n\
                     for (u32 {i} = 0, {n} = {count}; {i} < {n}; {i}++, {step} + {i}) {body}"
                )
            }
            10 => {
                let mut text = self.fill(&["switch (({x} >> 2) & 7)", "switch ({u} & 3)"]) + " {\n";
                for label in ["case 0", "case 2", "case 3", "default"] {
                    let end = self.fill(&["break;", "break;", ""]);
                    text += &format!("{label}: {}{end}\n", self.block(inner + 1, in_loop));
                }
                text + "}\n"
            }
            _ => format!("if ({condition}) {{ {} return; }}\n", self.fill(&["{m} = {x};"])),
        }
    }
}
