//! Programs that use all-active SVE predicates in every way, and often at the wrong element size.
//!
//! One use that cannot be judged rules a predicate out, so a program is many small functions. Each
//! statement writes all that it computes to a slot of its own, and `main` hashes the slots.

use std::fmt::Write;

use fastrand::Rng;

use super::sve_statements::{FAMILIES, LOOPS};
use super::{expand, pick};

const FUNCTIONS: usize = 14;
const SIZES: [u32; 4] = [8, 16, 32, 64];

/// The program of a seed.
pub fn sve(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut text = include_str!("../../programs/sve-prelude.h").to_owned();
    for number in 0..FUNCTIONS {
        let mut writer = Writer { sizes: some_sizes(&mut rng), slots: 0 };
        let body: String = (0..rng.usize(2..=5)).map(|_| writer.construct(&mut rng)).collect();
        let head = format!("NOINLINE void f{number}(svbool_t all, svbool_t some, int n)");
        let _ = writeln!(text, "{head} {{\n{body}}}\n");
    }
    let names: Vec<_> = (0..FUNCTIONS).map(|number| format!("f{number}")).collect();
    let _ = writeln!(text, "static test *const tests[] = {{{}}};", names.join(", "));
    text + &format!("int main(void) {{ return run({seed}, tests, {FUNCTIONS}); }}\n")
}

/// Two to four element sizes, some perhaps the same.
fn some_sizes(rng: &mut Rng) -> Vec<u32> {
    (0..rng.usize(2..=4)).map(|_| pick(rng, &SIZES)).collect()
}

struct Writer {
    /// The sizes that this function prefers.
    sizes: Vec<u32>,
    slots: usize,
}

impl Writer {
    /// Statements, perhaps under control flow that varies dominance or makes a PHI of predicates.
    fn construct(&mut self, rng: &mut Rng) -> String {
        let first = self.statement(rng, None);
        match rng.u32(..16) {
            0 | 1 => format!("  if (n & {}) {{\n{first}  }}\n", rng.u32(1..4)),
            2 | 3 => {
                format!("  if (n & 1) {{\n{first}  }} else {{\n{}  }}\n", self.statement(rng, None))
            }
            4 => format!("  for (int k = 0; k < n; k++) {{\n{first}  barrier(); }}\n"),
            5 => {
                let [a, b] = [(); 2].map(|()| self.all_active(rng));
                let user = self.statement(rng, Some("q"));
                format!(
                    "{first}  {{ svbool_t q = {a}; if (n & 2) q = {b}, barrier();\n{user}  }}\n"
                )
            }
            6 => {
                let [a, b] = [(); 2].map(|()| self.all_active(rng));
                let user = self.statement(rng, Some("q"));
                let repeat = "for (int k = 0; k < n; k++, barrier())";
                format!("{first}  {{ svbool_t q = {a}; {repeat} {{\n{user}  q = {b}; }} }}\n")
            }
            _ => first,
        }
    }

    fn all_active(&self, rng: &mut Rng) -> String {
        format!("svptrue_b{}()", pick(rng, &self.sizes))
    }

    /// A statement whose predicates are all `given`, or else chosen one by one.
    fn statement(&mut self, rng: &mut Rng, given: Option<&str>) -> String {
        let slot = self.slots;
        self.slots += 1;
        if given.is_none() && rng.u32(..8) == 0 {
            let (kind, template) = (Element::any(rng), pick(rng, LOOPS));
            let body = expand(template, rng, |key, rng| kind.fill(key, slot, rng));
            return format!("  VECTORIZE for (int i = 0; i < 29 * n; i++) {body};\n");
        }
        let (kind, template) = loop {
            let kind = Element { bits: pick(rng, &self.sizes), ..Element::any(rng) };
            let (letters, bits, templates) = pick(rng, FAMILIES);
            let exists = kind.letter != 'f' || kind.bits > 8;
            if exists && letters.contains(kind.letter) && bits.contains(&kind.bits) {
                break (kind, pick(rng, templates));
            }
        };
        let text = expand(template, rng, |key, rng| match (key, given) {
            ("p", Some(given)) => given.to_owned(),
            ("p", None) => self.predicate(kind, rng),
            _ => kind.fill(key, slot, rng),
        });
        format!("  {text};\n")
    }

    fn predicate(&self, kind: Element, rng: &mut Rng) -> String {
        match rng.u32(..20) {
            0..8 => format!("svptrue_b{}()", kind.bits),
            8..15 => self.all_active(rng),
            15..18 => format!("svptrue_b{}()", pick(rng, &SIZES)),
            18 => format!("svptrue_pat_b{}(SV_{})", kind.bits, pick(rng, &["VL3", "POW2", "MUL3"])),
            _ => "some".to_owned(),
        }
    }
}

/// An element type: `s`, `u` or `f`, and its width.
#[derive(Clone, Copy)]
struct Element {
    letter: char,
    bits: u32,
}

impl Element {
    fn any(rng: &mut Rng) -> Element {
        let letter = pick(rng, &['s', 'u', 'f']);
        Element { letter, bits: pick(rng, &SIZES[usize::from(letter == 'f')..]) }
    }

    /// The keys of the templates, but for `p`.
    fn fill(self, key: &str, slot: usize, rng: &mut Rng) -> String {
        let Element { letter, bits } = self;
        match key {
            "t" => format!("{letter}{bits}"),
            "bits" => bits.to_string(),
            "half" => (bits / 2).to_string(),
            "l" => letter.to_string(),
            "slot" => slot.to_string(),
            "out" => format!("out[{slot}].{letter}{bits}"),
            "in" => format!("(in_{letter}{bits} + {})", rng.u32(..40)),
            // Loads that need no all-active predicate, and one that does.
            "v" => "{svld1(all, {in})|svld1(all, {in})|svld1(some, {in})|{w}}".to_owned(),
            "w" => "svld1(svptrue_b{bits}(), {in})".to_owned(),
            "u" => format!("svld1(all, in_u{bits} + {})", rng.u32(..40)),
            "index" => format!("svld1(all, index_u{bits} + {})", rng.u32(..40)),
            "keep" => "svst1({all|all|svptrue_b{bits}()|svptrue_b8()}, {out},".to_owned(),
            "keep_u" => "svst1(all, out[{slot}].u{bits},".to_owned(),
            "keep_p" => "KEEP_PREDICATE({slot},".to_owned(),
            "keep_n" => "out[{slot}].u64[0] = (".to_owned(),
            "mz" => "{m|z}".to_owned(),
            "other" => Element::any(rng).fill("in", slot, rng),
            _ => panic!("no template key `{key}`"),
        }
    }
}
