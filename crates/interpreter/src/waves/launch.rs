//! The arguments of a work-group, the start of its waves, and their results.

use std::rc::Rc;

use mirlathe_ir::{Inst, Signature};
use mirlathe_semantics::amdgpu::Kernel;
use mirlathe_semantics::values::Class;
use mirlathe_semantics::values::{Bits, Place, mask, signed};

use super::{Wave, WorkGroup};
use crate::slots::Slot;
use crate::stop::{Location, Result, Stop, undefined};
use crate::{Argument, Contents, UsageError};

type Usage<T> = std::result::Result<T, UsageError>;

impl<'p> WorkGroup<'p> {
    fn signature(&self) -> Option<&'p Signature> {
        self.program.signature(self.launch.function)
    }

    fn is_kernel(&self) -> bool {
        let info = self.program.module.functions[self.launch.function].info();
        info.target_text("isEntryFunction") == Some("true")
            || self.signature().is_some_and(|it| it.convention.ends_with("_kernel"))
    }

    fn class(&self, ty: &str) -> Option<Class> {
        let is_global = matches!(ty, "ptr addrspace(1)" | "ptr addrspace(4)");
        Class::of(if is_global { "ptr" } else { ty }, self.program.convention)
            .filter(|it| it.bits() <= 64)
    }

    /// Without IR, an argument is a pointer, a `float` or a word.
    fn values(&self, arguments: &[Argument]) -> Usage<Vec<Contents>> {
        let (name, signature) =
            (self.program.module.functions[self.launch.function].name(), self.signature());
        if let Some(wanted) =
            signature.map(|it| it.parameters.len()).filter(|&it| it != arguments.len())
        {
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(UsageError(format!(
                "`{name}` takes {wanted} argument{plural}, not {}",
                arguments.len()
            )));
        }
        let is_known = signature.is_none_or(|it| {
            matches!(&*it.convention, "ccc" | "fastcc" | "amdgpu_kernel" | "spir_kernel")
        });
        let value = |(nth, argument): (usize, &Argument)| {
            let parameter = signature.and_then(|it| it.parameters.get(nth));
            let has = |name| parameter.is_some_and(|it| it.attributes.has(name));
            let class = match (parameter, argument) {
                (Some(it), _) => self
                    .class(&it.ty)
                    .filter(|_| is_known && !["byref", "byval", "inreg"].into_iter().any(has)),
                (None, Argument::Pointer(_)) => Some(Class::Integer(64)),
                (None, _) => {
                    Some(if argument.is_float() { Class::Float(32) } else { Class::Integer(32) })
                }
            };
            let class = class.ok_or_else(|| {
                UsageError(format!(
                    "parameter {nth} of `{name}` is no plain scalar; set its registers instead"
                ))
            })?;
            let contents = argument
                .contents(class)
                .map_err(|error| UsageError(format!("argument {nth}: {error}")))?;
            let (bits, value) = (class.bits(), contents.part(0, class.bits()).value);
            let size = if self.is_kernel() {
                bits.next_power_of_two().max(8)
            } else {
                bits.next_multiple_of(32)
            };
            Ok(Contents::of(
                Bits::defined(if has("signext") { signed(value, bits) as u128 } else { value }),
                size,
            ))
        };
        arguments.iter().enumerate().map(value).collect()
    }

    /// Says how many work-items there are, and gives them all `arguments`, unless there are none to give.
    pub fn pass(&mut self, threads: u32, arguments: Option<&[Argument]>) -> Usage<()> {
        if !(1..=Kernel::MOST_THREADS).contains(&threads) {
            return Err(UsageError(format!(
                "a work-group has 1 to {} work-items",
                Kernel::MOST_THREADS
            )));
        }
        let (mut bytes, mut words) = (vec![0; self.kernel.first_argument], 0);
        for value in arguments.map_or(Ok(Vec::new()), |it| self.values(it))? {
            if self.is_kernel() {
                let size = value.bits as usize / 8;
                bytes.resize(
                    self.kernel.first_argument
                        + (bytes.len() - self.kernel.first_argument).next_multiple_of(size),
                    0,
                );
                bytes.extend(&value.part(0, value.bits).value.to_le_bytes()[..size]);
                continue;
            }
            for low in (0..value.bits).step_by(32) {
                let name = Kernel::argument_register(words)
                    .ok_or_else(|| UsageError("the arguments do not fit in registers".into()))?;
                self.launch.registers.push((name, Contents::of(value.part(low, 32), 32)));
                words += 1;
            }
        }
        let (hidden, known) = (bytes.len().next_multiple_of(8), Kernel::hidden_arguments(threads));
        let is_old = self
            .program
            .module
            .ir
            .as_ref()
            .is_some_and(|it| it.text().contains("code_object_version\", i32 400"));
        bytes.resize(hidden, 0);
        // A load of the arguments may be widened into what follows them.
        bytes.extend(if is_old { &[0; 24] } else { &known[..] });
        let start = self.add_buffer(&bytes, "the kernel's arguments".into())?;
        let packet = self.add_buffer(&Kernel::packet(threads), "the dispatch packet".into())?;
        self.launch.unknown =
            start + bytes.len() as u64..start + hidden as u64 + Kernel::HIDDEN_BYTES;
        (self.launch.threads, self.launch.addresses) =
            (threads, [start, start + hidden as u64, packet]);
        Ok(())
    }

    /// Sets the physical register `name` in every lane of every wave, once they have started.
    pub fn pass_in_register(&mut self, name: &str, argument: &Argument) -> Usage<()> {
        let place = self.program.geometry.named(name);
        let bits = place
            .ok_or_else(|| UsageError(format!("there is no register ${name} to hold a value")))?
            .bits();
        let class = if argument.is_float() && bits >= 32 {
            Class::Float(bits.min(64))
        } else {
            Class::Integer(bits)
        };
        let contents =
            argument.contents(class).map_err(|error| UsageError(format!("${name}: {error}")))?;
        self.launch.registers.push((name.to_owned(), Contents { bits, ..contents }));
        Ok(())
    }

    fn set(&mut self, wave: &mut Wave, name: &str, contents: &Contents) -> Result<()> {
        let mut offset = 0;
        for field in self.program.geometry.named(name).unwrap_or_default().fields() {
            let ([new, _], kept) = (
                Slot::halves(contents.part(offset, field.bits)),
                !((mask(field.bits) as u64) << field.low),
            );
            for old in wave.slots(self.register(self.launch.function, field.word)?) {
                *old = Slot {
                    value: old.value & kept | new.value << field.low,
                    undefined: old.undefined & kept | new.undefined << field.low,
                };
            }
            offset += field.bits;
        }
        Ok(())
    }

    pub(super) fn start(&mut self, number: u32) -> Result<Wave> {
        let function = self.launch.function;
        let mut wave = Wave {
            number,
            private: (0..self.lanes).map(|_| Default::default()).collect(),
            ..Wave::default()
        };
        let lifter = self.routine(function)?.lifter.clone();
        let code = self.code(function, lifter.lift_start())?;
        self.apply(&mut wave, &code, None)?;
        let preserved = lifter.machine.subtarget.callee_saved().unwrap_or_default();
        let site = self.site(function, Inst::from_u32(u32::MAX - 1), preserved, Vec::new())?;
        if let Some(link) = self.program.convention.link.filter(|_| !self.is_kernel()) {
            self.set(&mut wave, link, &Contents::from_bytes(&site.return_address.to_le_bytes()))?;
        }
        for (name, contents) in self.launch.registers.clone() {
            self.set(&mut wave, &name, &contents)?;
        }
        self.enter(&mut wave, function, Rc::new(site)).map(|()| wave)
    }

    /// What a lane has in `place`.
    pub(super) fn contents(
        &mut self,
        wave: &Wave,
        function: usize,
        place: &Place,
        lane: usize,
    ) -> Result<Contents> {
        let mut contents = Contents::default();
        for field in place.fields() {
            let Slot { value, undefined } = wave.get(self.register(function, field.word)?, lane);
            contents.push(
                Bits {
                    value: (value >> field.low).into(),
                    undefined: (undefined >> field.low).into(),
                },
                field.bits,
            );
        }
        Ok(contents)
    }

    /// For each work-item, a value of the IR's type if that is a scalar, and else each register that
    /// the return names.
    pub(super) fn results(&mut self, wave: &Wave) -> Result<Vec<(String, Contents)>> {
        let Some((function, inst)) = wave.returned_by else { return Ok(Vec::new()) };
        let (geometry, data) =
            (&self.program.geometry, &self.program.module.functions[function][inst]);
        let names = data
            .regs()
            .filter(|(_, it)| it.is_implicit() && it.reads())
            .filter_map(|(_, it)| it.reg.as_phys());
        let mut places = Vec::from_iter(
            names.filter_map(|name| Some((format!("${name}"), geometry.named(name.as_str())?))),
        );
        if let Some((ty, class)) =
            self.signature().and_then(|it| Some((&it.result.ty, self.class(&it.result.ty)?)))
        {
            let words = self
                .program
                .convention
                .integer_results
                .iter()
                .filter_map(|name| geometry.named(name));
            places = vec![(
                ty.clone(),
                Place(words.flat_map(|it| it.0).collect()).part(0, class.bits()),
            )];
        }
        let mut results = Vec::new();
        for lane in (0..self.lanes).take((self.launch.threads - self.item(wave, 0)) as usize) {
            for (name, place) in &places {
                let contents = self.contents(wave, function, place, lane)?;
                if contents.undefined.count_ones()
                    >= if name.starts_with('$') { contents.bits.into() } else { 1 }
                {
                    let stop =
                        undefined(&format!("the result of work-item {}", self.item(wave, lane)));
                    return Err(Box::new(Stop {
                        stack: vec![Location { function, inst: Some(inst) }],
                        ..*stop
                    }));
                }
                results.push((name.clone(), contents));
            }
        }
        Ok(results)
    }
}
