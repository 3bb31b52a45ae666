//! The C library, as far as there is one. It reaches nothing but the host's two streams.

mod arithmetic;
mod atomics;
mod format;
mod strings;

use mirlathe_ir::IrName;
use mirlathe_semantics::values::Bits;
use mirlathe_semantics::values::{Assigner, Class};

use crate::memory::Kind;
use crate::stop::{Cause, Result, undefined};
use crate::{Ending, Interpreter, Stream};

/// What `stdout` and `stderr` hold. No object is there.
const STREAMS: [(u64, Stream); 2] = [(0x1001, Stream::Out), (0x1002, Stream::Error)];

/// The value of a variable of the library.
pub(crate) fn variable(name: &str) -> Option<u64> {
    match name {
        "stdout" => Some(STREAMS[0].0),
        "stderr" => Some(STREAMS[1].0),
        "__stack_chk_guard" => Some(0x5a5a_5a5a_5a5a_5a5a),
        _ => None,
    }
}

/// A call in progress.
struct Call<'a, 'p> {
    run: &'a mut Interpreter<'p>,
    name: &'a str,
    assigner: Assigner,
    floor: u64,
}

/// Runs the function `name`, which may end the program. `stack` is the stack pointer before the call.
pub(crate) fn call(run: &mut Interpreter, name: IrName, stack: u64) -> Result<Option<Ending>> {
    let (name, assigner) = (&*name.decoded(), Assigner::new(run.program.convention, stack));
    let renamed = name.strip_prefix("__hexagon_").map(|name| match name {
        "memcpy_likely_aligned_min32bytes_mult8bytes" => "memcpy".to_owned(),
        "sqrtf" => name.to_owned(),
        "sqrtdf2" => "sqrt".to_owned(),
        _ => format!("__{name}"),
    });
    let name = renamed.as_deref().unwrap_or(name);
    if !run.program.has_plain_convention() {
        return Err(Cause::Unknown
            .because(format!("`{name}` is not in the file, and the C library is that of Linux")));
    }
    let mut call = Call { floor: run.floor(), run, name, assigner };
    match name {
        "exit" | "_exit" | "_Exit" => return Ok(Some(Ending::Exited(call.int()?))),
        "abort" | "__assert_fail" | "__stack_chk_fail" => {
            return Err(Cause::Trap.because(format!("the program calls `{name}`")));
        }
        _ if call.strings()?
            || call.heap()?
            || call.output()?
            || call.arithmetic()?
            || call.atomic()? => {}
        _ => {
            return Err(Cause::Unknown.because(format!(
                "`{name}` is neither in the file nor in the C library that `run` has"
            )));
        }
    }
    Ok(None)
}

impl Call<'_, '_> {
    fn take(&mut self, class: Class) -> Result<Bits> {
        self.run.take_argument(&mut self.assigner, class)
    }

    fn take_defined(&mut self, class: Class) -> Result<u128> {
        let bits = self.take(class)?;
        if bits.undefined == 0 {
            Ok(bits.value)
        } else {
            Err(undefined(&format!("an argument of `{}`", self.name)))
        }
    }

    fn word_class(&self) -> Class {
        Class::Integer(self.run.program.convention.pointer_bits)
    }

    /// A pointer or a size.
    fn word(&mut self) -> Result<u64> {
        Ok(self.take_defined(self.word_class())? as u64)
    }

    fn int(&mut self) -> Result<i32> {
        Ok(self.take_defined(Class::Integer(32))? as i32)
    }

    fn give_word(&mut self, value: u64) -> Result<()> {
        self.run.give_result(self.word_class(), Bits::defined(value.into()))
    }

    fn give_int(&mut self, value: i32) -> Result<()> {
        self.run.give_result(Class::Integer(32), Bits::defined(value.cast_unsigned().into()))
    }

    fn undefined_byte(&self) -> Box<crate::Stop> {
        undefined(&format!("a byte that `{}` reads", self.name))
    }

    fn byte(&mut self, address: u64) -> Result<u8> {
        self.run.jumps += 1;
        let [byte, _] = self.run.memory.load(address, 1, self.floor)?;
        if byte.undefined as u8 == 0 { Ok(byte.value as u8) } else { Err(self.undefined_byte()) }
    }

    fn bytes(&mut self, address: u64, count: u64) -> Result<Vec<u8>> {
        self.run.spend(count);
        let (bytes, defined) = self.run.memory.read(address, count, self.floor)?;
        if defined.iter().all(|&it| it == 0xff) {
            Ok(bytes.to_vec())
        } else {
            Err(self.undefined_byte())
        }
    }

    /// At most `most` bytes of the string at `address`.
    fn string(&mut self, address: u64, most: u64) -> Result<Vec<u8>> {
        let bytes = (0..most).map(|offset| self.byte(address.wrapping_add(offset)));
        bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
    }

    fn take_string(&mut self) -> Result<Vec<u8>> {
        self.word().and_then(|address| self.string(address, u64::MAX))
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.run.memory.write(address, bytes, self.floor)
    }

    /// Null for a size that no machine has.
    fn allocate(&mut self, size: u64) -> Result<u64> {
        if size >> (self.word_class().bits() - 1).min(48) != 0 {
            return Ok(0);
        }
        self.run.spend(size);
        let object = self.run.memory.allocate(Kind::Heap, size, "a heap block".into())?;
        Ok(self.run.memory.base(object))
    }

    fn heap(&mut self) -> Result<bool> {
        let address = match self.name {
            "malloc" | "_Znwm" | "_Znam" => self.word().and_then(|size| self.allocate(size))?,
            "calloc" => {
                let size = self.word()?.saturating_mul(self.word()?);
                let address = self.allocate(size)?;
                self.run.memory.fill(
                    address,
                    Default::default(),
                    1,
                    if address == 0 { 0 } else { size },
                    0,
                )?;
                address
            }
            "aligned_alloc" => match (self.word()?, self.word()?) {
                (..=4096, size) => self.allocate(size)?,
                _ => return Ok(false),
            },
            "realloc" => {
                let (old, size) = (self.word()?, self.word()?);
                let new = if old != 0 && size == 0 { 0 } else { self.allocate(size)? };
                if old != 0 && (new != 0 || size == 0) {
                    let kept = self.run.memory.block_size(old)?.min(size);
                    self.run.memory.copy(new, old, kept, 0)?;
                    self.run.memory.free(old)?;
                }
                new
            }
            "free" | "_ZdlPv" | "_ZdaPv" | "_ZdlPvm" | "_ZdaPvm" => match self.word()? {
                0 => 0,
                address => self.run.memory.free(address).map(|()| 0)?,
            },
            _ => return Ok(false),
        };
        self.give_word(address).map(|()| true)
    }

    fn stream(&mut self) -> Result<Stream> {
        let file = self.word()?;
        let stream = STREAMS.iter().find(|it| it.0 == file).map(|it| it.1);
        stream.ok_or_else(|| self.other_file())
    }

    fn other_file(&self) -> Box<crate::Stop> {
        Cause::Unknown.because(format!(
            "`{}` can write only to standard output and standard error",
            self.name
        ))
    }

    fn output(&mut self) -> Result<bool> {
        let counted = |text: Vec<u8>, stream| (text.len() as u64, text, stream);
        let (result, text, stream) = match self.name {
            "printf" => counted(self.formatted()?, Stream::Out),
            "fprintf" => self.stream().and_then(|stream| Ok(counted(self.formatted()?, stream)))?,
            "puts" => counted([self.take_string()?, vec![b'\n']].concat(), Stream::Out),
            "fputs" => (1, self.take_string()?, self.stream()?),
            "putchar" | "putc" | "fputc" => {
                let byte = self.take_defined(Class::Integer(8))? as u8;
                (
                    byte.into(),
                    vec![byte],
                    if self.name == "putchar" { Stream::Out } else { self.stream()? },
                )
            }
            "fflush" => (0, Vec::new(), Stream::Out),
            "fwrite" => {
                let (address, size, count) = (self.word()?, self.word()?, self.word()?);
                (
                    count.min(size.saturating_mul(count)),
                    self.bytes(address, size.saturating_mul(count))?,
                    self.stream()?,
                )
            }
            "write" => {
                let (file, address, count) = (self.int()?, self.word()?, self.word()?);
                let stream = STREAMS
                    .get((file as usize).wrapping_sub(1))
                    .ok_or_else(|| self.other_file())?
                    .1;
                counted(self.bytes(address, count)?, stream)
            }
            "sprintf" | "snprintf" => {
                let (to, room) =
                    (self.word()?, if self.name == "sprintf" { u64::MAX } else { self.word()? });
                let text = self.formatted()?;
                if let Some(most) = room.checked_sub(1) {
                    self.write(
                        to,
                        &[&text[..most.min(text.len() as u64) as usize], &[0]].concat(),
                    )?;
                }
                (text.len() as u64, Vec::new(), Stream::Out)
            }
            _ => return Ok(false),
        };
        self.run.host.write(stream, &text);
        self.give_word(result).map(|()| true)
    }
}
