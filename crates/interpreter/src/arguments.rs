//! Arguments and results, by the calling convention.

use mirlathe_ir::Parameter;
use mirlathe_semantics::values::{Assigner, Bits, Class, Home, mask, signed};
use num_bigint::{BigInt, BigUint};

use crate::Interpreter;
use crate::contents::Contents;
use crate::slots::Slot;
use crate::stop::{Location, Result, Stop, undefined};

/// The request makes no sense for the program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

impl From<Box<Stop>> for UsageError {
    fn from(stop: Box<Stop>) -> UsageError {
        UsageError(stop.message)
    }
}

/// What the user gives for a parameter or a register.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// An integer in decimal or after `0x`, or a float.
    Number(String),
    /// The address of a buffer.
    Pointer(u64),
}

/// The integer that `text` is, as `bits` bits, if it fits as signed or as unsigned.
fn integer(text: &str, bits: u32) -> Option<BigUint> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |hex| (hex, 16));
    let size = BigInt::from(BigUint::parse_bytes(digits.as_bytes(), radix)?);
    let (number, modulus) =
        (if text.starts_with('-') { -size } else { size }, BigInt::from(1) << bits);
    (number < modulus && &number << 1 >= -&modulus)
        .then(|| ((number + &modulus) % modulus).into_parts().1)
}

impl Argument {
    pub(crate) fn contents(&self, class: Class) -> std::result::Result<Contents, UsageError> {
        let value = match (self, class) {
            (Argument::Pointer(address), Class::Integer(bits)) => {
                integer(&address.to_string(), bits)
            }
            (Argument::Number(text), Class::Integer(bits)) => integer(text, bits),
            (Argument::Number(text), Class::Float(bits)) if text.starts_with("0x") => {
                integer(text, bits)
            }
            (Argument::Number(text), Class::Float(32)) => {
                text.parse().ok().map(|it: f32| it.to_bits().into())
            }
            (Argument::Number(text), Class::Float(_)) => {
                text.parse().ok().map(|it: f64| it.to_bits().into())
            }
            (Argument::Pointer(_), Class::Float(_)) => None,
        };
        let value = value.ok_or_else(|| {
            let what = if let Argument::Number(text) = self {
                format!("`{text}`")
            } else {
                "a pointer".to_owned()
            };
            let kind = if let Class::Float(_) = class { "float" } else { "integer" };
            UsageError(format!("{what} is no {kind} of {} bits", class.bits()))
        })?;
        Ok(Contents { bits: class.bits(), value, ..Contents::default() })
    }

    /// Without a type, it is a float if it reads as one and not as an integer.
    pub(crate) fn is_float(&self) -> bool {
        matches!(self, Argument::Number(text) if integer(text, 1 << 16).is_none() && text.parse::<f64>().is_ok())
    }
}

impl<'p> Interpreter<'p> {
    fn get(&mut self, parts: &[(Home, u32)], bits: u32) -> Result<Bits> {
        let (mut all, mut low) = (Bits::default(), 0);
        for &(home, width) in parts {
            let part = match home {
                Home::Register(name) => {
                    let slots = self
                        .program
                        .geometry
                        .named(name)
                        .map(|it| self.slots.of(&it))
                        .unwrap_or_default();
                    Slot::join(
                        [0, 1].map(|nth| {
                            slots.get(nth).map_or(Slot::UNDEFINED, |&it| self.slots[it])
                        }),
                        width,
                    )
                }
                Home::Stack(address) => {
                    Slot::join(self.memory.load(address, u64::from(width / 8), 0)?, width)
                }
            };
            all = Bits {
                value: all.value | part.value << low,
                undefined: all.undefined | part.undefined << low,
            };
            low += width;
        }
        Ok(Slot::join(Slot::halves(all), bits))
    }

    fn put(&mut self, parts: &[(Home, u32)], mut value: Bits) -> Result<()> {
        for &(home, width) in parts {
            match home {
                Home::Register(name) => {
                    self.program
                        .geometry
                        .named(name)
                        .inspect(|it| self.slots.set(it, &Contents::of(value, width)));
                }
                Home::Stack(address) => {
                    self.memory.store(address, u64::from(width / 8), Slot::halves(value)[0], 0)?
                }
            }
            value = Bits {
                value: value.value.unbounded_shr(width),
                undefined: value.undefined.unbounded_shr(width),
            };
        }
        Ok(())
    }

    /// The next argument of a function of the library.
    pub(crate) fn take_argument(&mut self, assigner: &mut Assigner, class: Class) -> Result<Bits> {
        self.get(&assigner.assign(class), class.bits())
    }

    /// Sets the result of a function of the library.
    pub(crate) fn give_result(&mut self, class: Class, mut value: Bits) -> Result<()> {
        let convention = self.program.convention;
        if class == Class::Integer(32) && convention.extends_words {
            value = Bits {
                value: signed(value.value, 32) as u128,
                undefined: signed(value.undefined, 32) as u128,
            };
        } else {
            value.undefined |= !mask(class.bits());
        }
        self.put(&Assigner::result(convention, class), value)
    }

    /// The parameters of `function`, if the IR tells.
    pub fn parameters(&self, function: usize) -> Option<&'p [Parameter]> {
        Some(&self.program.signature(function)?.parameters)
    }

    /// Puts `arguments` where `function` expects them.
    pub fn pass(
        &mut self,
        function: usize,
        arguments: &[Argument],
    ) -> std::result::Result<(), UsageError> {
        let (convention, signature) = (self.program.convention, self.program.signature(function));
        let name = self.program.module.functions[function].name();
        let parameters = signature.map_or(&[][..], |it| &it.parameters);
        let (wanted, is_open) = (parameters.len(), signature.is_none_or(|it| it.is_variadic));
        if arguments.len() < wanted || arguments.len() > wanted && !is_open {
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(UsageError(format!(
                "`{name}` takes {wanted} argument{plural}, not {}",
                arguments.len()
            )));
        }
        let is_c = signature.is_none_or(|it| {
            // Where C's registers run out, RISC-V's `fastcc` goes on with others.
            let may_overflow = convention.floats_become_integers
                && arguments.len() > convention.integer_arguments.len();
            matches!(&*it.convention, "ccc" | "coldcc" | "aarch64_vector_pcs")
                || it.convention == "fastcc" && !may_overflow
        });
        if !(arguments.is_empty() || is_c && self.program.has_plain_convention()) {
            return Err(UsageError(format!(
                "the calling convention of `{name}` is not known; set its registers instead"
            )));
        }
        let mut assigner = Assigner::new(convention, self.slots[self.stack_pointer].value);
        for (nth, argument) in arguments.iter().enumerate() {
            let parameter = parameters.get(nth);
            let has = |name| parameter.is_some_and(|it| it.attributes.has(name));
            let class = match parameter {
                Some(it) => Class::of(&it.ty, convention).filter(|_| {
                    !["byval", "sret", "inalloca", "inreg", "nest", "swiftself"]
                        .into_iter()
                        .any(has)
                }),
                None => Some(if argument.is_float() {
                    Class::Float(64)
                } else {
                    Class::Integer(convention.pointer_bits)
                }),
            };
            let class = class.ok_or_else(|| {
                UsageError(format!(
                    "parameter {nth} of `{name}` is no plain scalar; set its registers instead"
                ))
            })?;
            let (bits, contents) = (class.bits(), argument.contents(class));
            let value = contents
                .map_err(|error| UsageError(format!("argument {nth}: {error}")))?
                .part(0, bits)
                .value;
            let value = match () {
                _ if has("signext") => Bits::defined(signed(value, bits) as u128),
                _ if has("zeroext") || bits == 1 => Bits::defined(value),
                _ => Bits { value, undefined: !mask(bits) },
            };
            assigner.is_variadic = signature.is_some() && parameter.is_none();
            self.put(&assigner.assign(class), value)?;
        }
        if let Some(name) =
            convention.float_count.filter(|_| signature.is_some_and(|it| it.is_variadic))
        {
            self.set_register(name, &Contents::from_bytes(&[assigner.floats as u8]))?;
        }
        Ok(())
    }

    /// Sets the physical register `name`, all of it, to what the user gave.
    pub fn pass_in_register(
        &mut self,
        name: &str,
        argument: &Argument,
    ) -> std::result::Result<(), UsageError> {
        let bits = self.register(name)?.bits;
        let class = if argument.is_float() && bits >= 32 {
            Class::Float(bits.min(64))
        } else {
            Class::Integer(bits)
        };
        let contents =
            argument.contents(class).map_err(|error| UsageError(format!("${name}: {error}")))?;
        self.set_register(name, &Contents { bits, ..contents })
    }

    /// What `function` gave when it returned at `place`: a value of its IR type if that is a scalar,
    /// and else each register that the return names. An undefined one is a finding.
    pub fn results(&mut self, function: usize, place: Location) -> Result<Vec<(String, Contents)>> {
        let (convention, ty) =
            (self.program.convention, self.program.signature(function).map(|it| &it.result.ty));
        let mut results = Vec::new();
        let is_plain =
            self.program.signature(function).is_some_and(|it| it.convention.ends_with("cc"))
                && self.program.has_plain_convention();
        if let Some((ty, class)) =
            ty.filter(|_| is_plain).and_then(|ty| Some((ty, Class::of(ty, convention)?)))
        {
            let value = self.get(&Assigner::result(convention, class), class.bits())?;
            results.push((ty.clone(), Contents::of(value, class.bits())));
        } else if let Some(inst) = place.inst.filter(|_| ty.is_none_or(|ty| ty != "void")) {
            let data = &self.program.module.functions[place.function][inst];
            let names = data
                .regs()
                .filter(|(_, it)| it.is_use() && it.reads())
                .filter_map(|(_, it)| it.reg.as_phys());
            let names = names.filter(|&it| {
                it != convention.stack_pointer && Some(it.as_str()) != convention.link
            });
            results.extend(
                names.filter_map(|name| {
                    Some((format!("${name}"), self.register(name.as_str()).ok()?))
                }),
            );
        }
        // A register may be wider than the value in it, and a struct may have padding.
        let is_undefined = |(name, it): &(String, Contents)| match name.starts_with('$') {
            true => it.undefined.count_ones() == u64::from(it.bits),
            false => it.undefined != BigUint::ZERO,
        };
        match !results.is_empty() && results.iter().all(is_undefined) {
            true => Err(Box::new(Stop { stack: vec![place], ..*undefined("the result") })),
            false => Ok(results),
        }
    }
}
