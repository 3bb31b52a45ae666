//! Where the calling convention puts arguments and results.

use super::{Convention, Variadics};

/// A type as far as the convention cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// An integer or a pointer of so many bits.
    Integer(u32),
    /// A float of so many bits.
    Float(u32),
}

impl Class {
    /// Its width.
    pub fn bits(self) -> u32 {
        let (Class::Integer(bits) | Class::Float(bits)) = self;
        bits
    }

    /// That of an IR type, if it is a scalar.
    pub fn of(ty: &str, convention: &Convention) -> Option<Class> {
        match ty {
            "ptr" => Some(Class::Integer(convention.pointer_bits)),
            "float" => Some(Class::Float(32)),
            "double" => Some(Class::Float(64)),
            _ => ty
                .strip_prefix('i')?
                .parse()
                .ok()
                .filter(|bits| (1..=2 * convention.pointer_bits).contains(bits))
                .map(Class::Integer),
        }
    }
}

/// Where a part of an argument lies.
#[derive(Clone, Copy)]
pub enum Home {
    /// In this register.
    Register(&'static str),
    /// At this address.
    Stack(u64),
}

/// Hands out the places of a call's arguments, in their order.
pub struct Assigner {
    convention: &'static Convention,
    integers: usize,
    /// How many registers for floats are taken.
    pub floats: usize,
    stack: u64,
    /// Whether the named parameters are through.
    pub is_variadic: bool,
}

impl Assigner {
    /// `stack` is the stack pointer before the call.
    pub fn new(convention: &'static Convention, stack: u64) -> Assigner {
        Assigner { convention, integers: 0, floats: 0, stack, is_variadic: false }
    }

    /// The parts of the next argument, the lowest first, with their widths.
    pub fn assign(&mut self, class: Class) -> Vec<(Home, u32)> {
        let (convention, bits) = (self.convention, class.bits());
        let (word, mut registers) = (convention.pointer_bits, convention.integer_arguments);
        if let Class::Float(_) = class {
            let is_allowed = bits <= convention.widest_float
                && !(self.is_variadic && convention.floats_become_integers);
            if let Some(&name) = convention.float_arguments.get(self.floats).filter(|_| is_allowed)
            {
                self.floats += 1;
                return vec![(Home::Register(name), bits)];
            }
            registers = if convention.floats_become_integers { registers } else { &[] };
        }
        if self.is_variadic && convention.frames.variadics == Variadics::OnStack {
            registers = &[];
        }
        let words = bits.div_ceil(word) as usize;
        if words == 2
            && !registers.is_empty()
            && (convention.aligns_pairs || self.is_variadic && convention.floats_become_integers)
        {
            self.integers = self.integers.next_multiple_of(2);
        }
        // Only RISC-V puts half of a pair on the stack.
        if self.integers + words > registers.len()
            && !(convention.extends_words && self.integers < registers.len())
        {
            registers = &[];
            self.stack = self
                .stack
                .wrapping_add(self.stack.wrapping_neg() % (u64::from(word / 8) * words as u64));
        }
        let part = |_| match registers.get(self.integers) {
            Some(&name) => {
                self.integers += 1;
                (Home::Register(name), word)
            }
            None => {
                let address = self.stack;
                self.stack = address.wrapping_add(u64::from(word / 8));
                (Home::Stack(address), word)
            }
        };
        (0..words).map(part).collect()
    }

    /// The parts of a result.
    pub fn result(convention: &'static Convention, class: Class) -> Vec<(Home, u32)> {
        match (class, convention.float_arguments) {
            (Class::Float(bits), [first, ..]) if bits <= convention.widest_float => {
                vec![(Home::Register(first), bits)]
            }
            _ => {
                let registers = convention
                    .integer_results
                    .iter()
                    .take(class.bits().div_ceil(convention.pointer_bits) as usize);
                registers.map(|name| (Home::Register(name), convention.pointer_bits)).collect()
            }
        }
    }
}
