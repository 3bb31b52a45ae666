//! Small loop-free IR functions of odd widths, with shifts, selects, intrinsics, vectors and narrow accesses.

use fastrand::Rng;

const USUAL_WIDTHS: [u32; 4] = [8, 16, 32, 64];
const OPERATORS: [&str; 6] = ["add", "sub", "and", "or", "xor", "mul"];
const SHIFTS: [&str; 3] = ["shl", "lshr", "ashr"];
const PREDICATES: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const BINARY_INTRINSICS: [&str; 8] =
    ["smin", "smax", "umin", "umax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"];
/// The size of the buffer that the last parameter points to.
pub(super) const BUFFER: u32 = 16;

#[derive(Clone)]
struct Value {
    text: String,
    bits: u32,
}

struct Builder {
    rng: Rng,
    body: String,
    values: Vec<Value>,
    names: usize,
    has_vectors: bool,
}

impl Builder {
    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        words[self.rng.usize(..words.len())]
    }

    fn width(&mut self) -> u32 {
        if self.rng.u32(..4) == 0 {
            self.rng.u32(2..=64)
        } else {
            USUAL_WIDTHS[self.rng.usize(..4)]
        }
    }

    fn emit(&mut self, operation: &str) -> String {
        self.names += 1;
        self.body += &format!("  %v{} = {operation}\n", self.names);
        format!("%v{}", self.names)
    }

    fn resized(&mut self, value: &Value, bits: u32) -> String {
        let cast = match value.bits.cmp(&bits) {
            std::cmp::Ordering::Equal => return value.text.clone(),
            std::cmp::Ordering::Greater => "trunc",
            std::cmp::Ordering::Less => self.pick(&["zext", "sext"]),
        };
        self.emit(&format!("{cast} i{} {} to i{bits}", value.bits, value.text))
    }

    fn constant(&mut self, bits: u32) -> String {
        let bit = 1u64 << self.rng.u32(..bits);
        let choices = [
            bit,
            bit - 1,
            !bit,
            bit.wrapping_neg(),
            self.rng.u64(..9),
            self.rng.i64(-4..0) as u64,
            self.rng.u64(..),
        ];
        let value = choices[self.rng.usize(..choices.len())];
        ((value << (64 - bits)) as i64 >> (64 - bits)).to_string()
    }

    fn variable(&mut self, bits: u32) -> String {
        let value = self.values[self.rng.usize(..self.values.len())].clone();
        self.resized(&value, bits)
    }

    fn operand(&mut self, bits: u32) -> String {
        if self.rng.bool() { self.constant(bits) } else { self.variable(bits) }
    }

    /// It is always below `bits`, so that no poison arises.
    fn shift_amount(&mut self, bits: u32) -> String {
        if self.rng.u32(..3) > 0 {
            return self.rng.u32(..bits).to_string();
        }
        let amount = self.variable(bits);
        self.emit(&format!("and i{bits} {amount}, {}", (1 << bits.ilog2()) - 1))
    }

    /// An address in the buffer, and a width that fits there.
    fn place(&mut self) -> (String, u32) {
        let bits = USUAL_WIDTHS[self.rng.usize(..4)];
        let offset = self.rng.u32(..BUFFER * 8 / bits) * bits / 8;
        (self.emit(&format!("getelementptr inbounds i8, ptr %p, i64 {offset}")), bits)
    }

    fn select(&mut self, condition: &str, x: &str, bits: u32) -> String {
        let y = self.operand(bits);
        format!("select i1 {condition}, i{bits} {x}, i{bits} {y}")
    }

    /// An operation on the elements of the word `x`, which gives a word again.
    fn on_elements(&mut self, x: &str) -> String {
        let bits = USUAL_WIDTHS[self.rng.usize(..3)];
        let (count, y) = (64 / bits, self.operand(64));
        let ty = format!("<{count} x i{bits}>");
        let [x, y] = [x, &y].map(|it| self.emit(&format!("bitcast i64 {it} to {ty}")));
        let operation = match self.rng.u32(..6) {
            0 | 1 => format!("{} {ty} {x}, {y}", self.pick(&OPERATORS)),
            2 => {
                format!("{} {ty} {x}, splat (i{bits} {})", self.pick(&SHIFTS), self.rng.u32(..bits))
            }
            3 => format!("call {ty} @llvm.{}({ty} {x}, {ty} {y})", self.pick(&BINARY_INTRINSICS)),
            4 => {
                let compare = format!("icmp {} {ty} {x}, {y}", self.pick(&PREDICATES));
                format!("select <{count} x i1> {}, {ty} {y}, {ty} {x}", self.emit(&compare))
            }
            _ => {
                let picks = Vec::from_iter(
                    (0..count).map(|_| format!("i32 {}", self.rng.u32(..2 * count))),
                );
                format!("shufflevector {ty} {x}, {ty} {y}, <{count} x i32> <{}>", picks.join(", "))
            }
        };
        format!("bitcast {ty} {} to i64", self.emit(&operation))
    }

    /// Computes one more value from `last`.
    fn step(&mut self, last: &Value) -> Value {
        let bits = if self.rng.u32(..3) == 0 { self.width() } else { last.bits };
        let (x, ty) = (self.resized(last, bits), format!("i{bits}"));
        let operation = match self.rng.u32(..if self.has_vectors && bits == 64 { 40 } else { 20 }) {
            20.. => self.on_elements(&x),
            0..=6 => format!("{} {ty} {x}, {}", self.pick(&OPERATORS), self.operand(bits)),
            7..=9 => format!("{} {ty} {x}, {}", self.pick(&SHIFTS), self.shift_amount(bits)),
            10..=12 => {
                let compare =
                    format!("icmp {} {ty} {x}, {}", self.pick(&PREDICATES), self.operand(bits));
                let (condition, chosen) = (self.emit(&compare), self.operand(bits));
                self.select(&condition, &chosen, bits)
            }
            13 | 14 => format!(
                "call {ty} @llvm.{}({ty} {x}, {ty} {})",
                self.pick(&BINARY_INTRINSICS),
                self.operand(bits)
            ),
            15 => match self.pick(&["ctlz", "cttz", "abs", "ctpop", "bitreverse", "bswap"]) {
                "bswap" if !bits.is_multiple_of(16) => format!("freeze {ty} {x}"),
                name @ ("ctlz" | "cttz" | "abs") => {
                    format!("call {ty} @llvm.{name}({ty} {x}, i1 false)")
                }
                name => format!("call {ty} @llvm.{name}({ty} {x})"),
            },
            16 => {
                let (name, y, amount) =
                    (self.pick(&["fshl", "fshr"]), self.operand(bits), self.shift_amount(bits));
                format!("call {ty} @llvm.{name}({ty} {x}, {ty} {y}, {ty} {amount})")
            }
            17 => {
                let (name, y) = (self.pick(&["uadd", "usub", "sadd", "ssub"]), self.operand(bits));
                let pair = self.emit(&format!(
                    "call {{{ty}, i1}} @llvm.{name}.with.overflow({ty} {x}, {ty} {y})"
                ));
                let [sum, overflows] = [0, 1]
                    .map(|nth| self.emit(&format!("extractvalue {{{ty}, i1}} {pair}, {nth}")));
                self.select(&overflows, &sum, bits)
            }
            18 => {
                let (address, loaded) = self.place();
                let text =
                    self.emit(&format!("load i{loaded}, ptr {address}, align {}", loaded / 8));
                let y = self.resized(&Value { text, bits: loaded }, bits);
                format!("{} {ty} {x}, {y}", self.pick(&OPERATORS))
            }
            _ => {
                let (address, stored) = self.place();
                let value = self.resized(last, stored);
                self.body +=
                    &format!("  store i{stored} {value}, ptr {address}, align {}\n", stored / 8);
                return Value { text: x, bits };
            }
        };
        Value { text: self.emit(&operation), bits }
    }
}

/// The function `f<seed>`, which is defined on all inputs. It takes three words and a buffer, and returns a word.
pub(super) fn function(seed: u64, has_vectors: bool) -> String {
    let values =
        Vec::from_iter(["%a", "%b", "%c"].map(|it| Value { text: it.to_owned(), bits: 64 }));
    let mut builder =
        Builder { rng: Rng::with_seed(seed), body: String::new(), values, names: 0, has_vectors };
    let (bits, first) = (if has_vectors { 64 } else { builder.width() }, builder.values[0].clone());
    let mut last = Value { text: builder.resized(&first, bits), bits };
    for _ in 0..builder.rng.u32(2..=6) {
        last = builder.step(&last);
        builder.values.push(last.clone());
    }
    let result = builder.resized(&last, 64);
    format!(
        "define i64 @f{seed}(i64 %a, i64 %b, i64 %c, ptr align 8 dereferenceable({BUFFER}) %p) nounwind {{\n{}  ret i64 {result}\n}}\n",
        builder.body
    )
}
