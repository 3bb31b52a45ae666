//! Programs whose loads and stores of one place stand close together, so that their order matters.
//! Pointers and indices that look unrelated often name the same place.

use std::fmt::Write;

use fastrand::Rng;

use super::expand;

const STATEMENTS: &[&str] = &[
    "t = p[{i}]; p[{i}] = {a|b}; sum = sum * 31 + t;",
    "t = shared[{i}]; shared[{i}] = {a|b}; sum ^= t + (sum << 3);",
    "p[{i}] = {a|b} + sum; q[{0|1|2|3}] = b; sum = sum * 33 + p[{i}];",
    "shared[{i}] = sum; q[{0|1|2|3}] = a; sum += shared[{i}] * 5;",
    "p[{i}] = sum; sum = sum * 17 + q[{i}];",
    "t = held[{i}]; q[{i}] = {a|b}; sum = sum * 19 + t;",
    "p[x] = sum + {a|b}; sum = sum * 21 + p[y];",
];

/// The program of a seed.
pub fn aliasing(seed: u64) -> String {
    const FUNCTIONS: usize = 4;
    let mut rng = Rng::with_seed(seed);
    let mut text =
        "long write(int, const void *, unsigned long);\nunsigned shared[8], first[8], second[8];\nunsigned *held = first;\n"
            .to_owned();
    let mut calls = String::new();
    for nth in 0..FUNCTIONS {
        let _ = writeln!(
            text,
            "__attribute__((noinline)) unsigned f{nth}(unsigned *p, unsigned *q, unsigned a, unsigned b, long x, long y) {{"
        );
        text.push_str("  unsigned t, sum = a;\n");
        for index in 0..6 {
            let template = STATEMENTS[rng.usize(..STATEMENTS.len())];
            let _ = writeln!(text, "  {}", expand(template, &mut rng, |_, _| index.to_string()));
        }
        text.push_str("  return sum;\n}\n");
        let arguments = "first, i & 1 ? first : second, sum, i * 2654435761u, i, 4 - i";
        let _ = writeln!(calls, "    sum = sum * 7 + f{nth}({arguments});");
    }
    let main = "int main(void) {\n  unsigned sum = 1;\n  for (unsigned i = 1; i < 4; i++) {\n";
    format!("{text}{main}{calls}  }}\n  write(1, &sum, sizeof sum);\n}}\n")
}
