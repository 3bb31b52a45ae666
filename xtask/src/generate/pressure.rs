//! Programs that keep more values alive than there are registers.
//!
//! A function loads 16 to 28 integers of all widths, stirs them through a few phases of straight
//! code, branches and loops, and folds them into its result. Functions differ in whether they also
//! make calls, and whether floating-point and vector values compete for the vector registers.

use std::fmt::Write;

use fastrand::Rng;

use super::{expand, pick};

const FUNCTIONS: usize = 3;

/// In all templates `{x}` is an integer variable, and `{r}` one widened for unsigned arithmetic.
const INTEGER: &[&str] = &[
    "{x} = {r} {+|-|^|*} {r}",
    "{x} {+|-|^}= {r} {&|*|+} {r}",
    "{x} = ({r} {<<|>>} {1|3|7}) {+|^} {r}",
    "{x} ^= {r} {<<|>>} ({r} & 15)",
    "{x} += {r} * {3|5|77|40503}u",
    "{x} = {x} < {x} ? {r} : {r} + 1",
    "{x} += (int{8|16|32}_t){x} + 0ull",
    "{x} ^= (uint8_t)({r} >> 8)",
    "{x} += {r} {/|%} (({r} & 255) + 1)",
    "{x} += memory{8|16|32|64}[{r} & 63]",
    "{x} ^= memory{8|16|32|64}[{n}]",
    "memory{8|16|32|64}[{r} & 63] = {x}",
    "memory{8|16|32|64}[{n}] = {x}",
];
const FLOAT: &[&str] =
    &["{f} = {f} / 2 + (uint8_t){x}", "{f} = ({f} + {f}) / 4 + 1", "{x} += (int32_t){f}"];
const VECTOR: &[&str] = &[
    "{v} = {v} {+|^|*} {v}",
    "{v} += (uint32_t){x}",
    "{x} ^= {v}[{0|1|3}]",
    "{v} = ({v} >> 3) - {v}",
];
const CALLS: &[&str] = &[
    "{x} += mix({x}, {x})",
    "{x} ^= mix_many({x}, {x}, {x}, {x}, {x}, {x}, {x}, {x})",
    "if (({x} & 7) == 1) {x} = mix({x}, 1)",
    "{x} += (uint32_t)halve((uint16_t){x})",
    "{x} += mix_preserving({x})",
    "CLOBBER_VECTORS()",
];

/// The program of a seed.
pub fn pressure(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut text = include_str!("../../programs/pressure-prelude.h").to_owned();
    let mut calls = String::new();
    for number in 0..FUNCTIONS {
        text += &Shape::random(&mut rng).function(number, &mut rng);
        let _ = write!(calls, " print(f{number}({}));", rng.u32(3..9));
    }
    text + &format!("int main(void) {{ fill({seed});{calls} print(checksum()); }}\n")
}

/// How many variables of each kind a function has, and whether it makes calls.
struct Shape {
    integers: usize,
    floats: usize,
    vectors: usize,
    calls: bool,
}

impl Shape {
    fn random(rng: &mut Rng) -> Shape {
        let mut sometimes = |most| if rng.u32(..3) == 0 { rng.usize(1..=most) } else { 0 };
        let (floats, vectors) = (sometimes(8), sometimes(6));
        Shape { integers: rng.usize(16..=28), floats, vectors, calls: rng.u32(..3) == 0 }
    }

    fn function(&self, number: usize, rng: &mut Rng) -> String {
        let convention = if rng.u32(..8) == 0 { "WINDOWS " } else { "" };
        let mut text = format!("NOINLINE {convention}uint64_t f{number}(int n) {{\n");
        let mut result = "  uint64_t sum = 0;\n".to_owned();
        for i in 0..self.integers {
            let bits = pick(rng, &[8, 16, 32, 32, 64, 64]);
            let _ = writeln!(text, "  uint{bits}_t x{i} = memory{bits}[{i}];");
            let _ = writeln!(result, "  sum = sum * 31 + x{i};");
        }
        for i in 0..self.floats {
            let _ = writeln!(text, "  {} f{i} = memory8[{i}];", pick(rng, &["float", "double"]));
            let _ = writeln!(result, "  sum += (int32_t)(f{i} * 64);");
        }
        let vector = pick(rng, &["vector16", "vector16", "vector32", "vector64"]);
        for i in 0..self.vectors {
            let _ = writeln!(text, "  {vector} v{i} = *({vector} *)(memory32 + {i});");
            let _ = writeln!(result, "  *({vector} *)(memory32 + {}) ^= v{i};", 4 * i);
        }
        text.extend((0..rng.usize(2..=3)).map(|_| self.phase(rng)));
        text + &result + "  return sum;\n}\n\n"
    }

    fn phase(&self, rng: &mut Rng) -> String {
        let [a, b] = [(); 2].map(|()| self.statements(rng));
        let test = self.filled("({x} ^ {x}) & {1|2|4}", rng);
        match rng.u32(..6) {
            0 => a + &b,
            1 => format!("  if ({test}) {{\n{a}  }} else {{\n{b}  }}\n"),
            2 => format!("  REPEAT(i, n) {{\n{a}  if ({test}) {{\n{b}  }} }}\n"),
            3 => format!("  REPEAT(i, n) {{\n{a}  REPEAT(j, i) {{\n{b}  }} }}\n"),
            4 => format!("  REPEAT(i, n) {{\n{a}  if (i > 1 && {test}) break;\n{b}  }}\n"),
            _ => format!("  REPEAT(i, n) {{\n{a}{b}  }}\n"),
        }
    }

    fn statements(&self, rng: &mut Rng) -> String {
        let statement = |rng: &mut Rng| {
            let templates = match rng.u32(..16) {
                0..2 if self.floats > 0 => FLOAT,
                2..4 if self.vectors > 0 => VECTOR,
                4 if self.calls => CALLS,
                _ => INTEGER,
            };
            format!("    {};\n", self.filled(pick(rng, templates), rng))
        };
        (0..rng.usize(4..=10)).map(|_| statement(rng)).collect()
    }

    fn filled(&self, template: &str, rng: &mut Rng) -> String {
        expand(template, rng, |key, rng| match key {
            "x" => format!("x{}", rng.usize(..self.integers)),
            "r" => "(0u + {x})".to_owned(),
            "f" => format!("f{}", rng.usize(..self.floats)),
            "v" => format!("v{}", rng.usize(..self.vectors)),
            "n" => rng.u32(..64).to_string(),
            _ => panic!("no template key `{key}`"),
        })
    }
}
