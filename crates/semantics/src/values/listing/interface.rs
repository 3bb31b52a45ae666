//! What the calling convention and the IR say of the registers at a function's entry and after its calls.

use mirlathe_ir::{OperandKind, Parameter, Signature};

use super::super::{Assigner, Class, Field, Home};
use super::{Listing, Statement};

/// The attributes that give an argument another place than its type does.
const MOVING: [&str; 8] =
    ["byval", "inreg", "nest", "swiftself", "swifterror", "swiftasync", "inalloca", "preallocated"];

/// The low bits of a register are an extension of still fewer.
#[derive(Clone, Copy, Debug)]
pub struct Extension {
    /// How many bits count.
    pub from: u32,
    /// How far they are extended.
    pub to: u32,
    /// Whether that is with their sign.
    pub is_signed: bool,
}

impl<'a> Listing<'a> {
    /// The first word of the physical register `name`.
    pub fn named(&self, name: &str) -> Option<Field> {
        self.lifter.geometry.named(name)?.fields().next()
    }

    /// The words that the function must give back as it got them, if they are known.
    pub fn callee_saved(&self) -> Option<Vec<Field>> {
        let saved = self.lifter.machine.subtarget.callee_saved()?;
        let places = Vec::from_iter(saved.iter().map(|&reg| self.lifter.geometry.physical(reg)));
        let mut all = Vec::from_iter(places.iter().flatten().flat_map(|it| it.fields()));
        let link = self.convention().link.and_then(|name| self.named(name));
        all.extend(self.named(self.convention().frame_pointer).filter(|it| !all.contains(it)));
        all.retain(|&it| Some(it) != link);
        places.iter().all(Option::is_some).then_some(all)
    }

    /// Whether `signature` has the convention that [`Assigner`] knows, as far as its registers go.
    fn is_plain(&self, signature: &Signature) -> bool {
        self.lifter.machine.has_plain_convention()
            && matches!(&*signature.convention, "" | "ccc" | "fastcc")
    }

    /// The parameters that are known to arrive in one register, with that.
    pub fn parameters(&self) -> Vec<(Field, &'a Parameter)> {
        let own = self.ir.and_then(|ir| ir.function(self.function().name()));
        let mut all = own.map_or(Vec::new(), |it| self.in_registers(it.signature()));
        // Under a soft-float ABI a float takes an integer register, and moves all that follow.
        let entry = self.function().layout().entry().map(|it| &self.function()[it].live_ins[..]);
        let arriving = Vec::from_iter(
            entry.into_iter().flatten().filter_map(|it| self.named(it.reg.as_str())),
        );
        let is_doubtful = |(field, parameter): &(Field, &Parameter)| {
            matches!(Class::of(&parameter.ty, self.convention()), Some(Class::Float(_)))
                && arriving.iter().all(|it| it.word != field.word)
        };
        all.truncate(all.iter().position(is_doubtful).unwrap_or(all.len()));
        all
    }

    /// The same for any function.
    pub fn in_registers(&self, signature: &'a Signature) -> Vec<(Field, &'a Parameter)> {
        let (convention, mut all) = (self.convention(), Vec::new());
        let mut assigner = Assigner::new(convention, 0);
        for parameter in signature.parameters.iter().filter(|_| self.is_plain(signature)) {
            let is_moved = MOVING.iter().any(|it| parameter.attributes.has(it));
            let Some(class) = Class::of(&parameter.ty, convention).filter(|_| !is_moved) else {
                break;
            };
            let homes = match convention.result_address.filter(|_| parameter.attributes.has("sret"))
            {
                Some(name) => vec![(Home::Register(name), 0)],
                None => assigner.assign(class),
            };
            if let [(Home::Register(name), _)] = homes[..] {
                all.extend(self.named(name).map(|it| (it, parameter)));
            }
        }
        all
    }

    /// What the IR declares of the function that `call` names.
    pub fn callee(&self, call: &Statement) -> Option<&'a Signature> {
        self.function()[call.inst].operands.iter().find_map(|it| match it.kind {
            OperandKind::Global(name, 0) => Some(self.ir?.function(&name.decoded())?.signature()),
            _ => None,
        })
    }

    /// The register of the result of `signature`, if it has just one.
    pub fn result(&self, signature: &Signature) -> Option<Field> {
        let class = Class::of(&signature.result.ty, self.convention())
            .filter(|_| self.is_plain(signature))?;
        let [(Home::Register(name), _)] = Assigner::result(self.convention(), class)[..] else {
            return None;
        };
        self.named(name)
    }

    /// How an argument or a result is extended in its register.
    pub fn extension(&self, parameter: &Parameter) -> Option<Extension> {
        let convention = self.convention();
        let Class::Integer(from) = Class::of(&parameter.ty, convention)? else { return None };
        let to = if convention.extends_words { convention.pointer_bits } else { 32 };
        let is_signed = parameter.attributes.has("signext");
        (from < to && (is_signed || parameter.attributes.has("zeroext"))).then_some(Extension {
            from,
            to,
            is_signed,
        })
    }
}
