//! Gives addresses to symbols, each when code first names it.

use mirlathe_ir::{
    Block, BlockAttribute, Constant, Function, GlobalContents, Image, IrName, IrOperation, IrValue,
    JumpTable, limits::MAX_NESTING,
};
use mirlathe_semantics::values::Label;
use rustc_hash::FxHashMap;

use crate::Program;
use crate::library;
use crate::memory::{CODE, Kind, Memory, ObjectId};
use crate::slots::Slot;
use crate::stop::{Cause, Result};

/// The distance between two addresses of code.
const STRIDE: u64 = 16;
/// The thread's control block. It begins with its own address, and holds the stack protector's value.
const CONTROL_BLOCK_BYTES: u64 = 64;

/// What an address of code stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Code {
    Function(usize),
    Block(usize, Block),
    /// A function that the module has no code for.
    External(IrName),
    AfterCall,
}

#[derive(Default)]
pub(crate) struct Symbols {
    /// With the function that the label belongs to, if any.
    addresses: FxHashMap<(Option<usize>, Label), u64>,
    code: Vec<Code>,
    /// Objects whose relocations are yet to be applied, and whether each is constant.
    pending: Vec<(ObjectId, Image, bool)>,
}

impl Symbols {
    pub(crate) fn code_at(&self, address: u64) -> Option<Code> {
        let offset = address.checked_sub(CODE.start).filter(|it| it.is_multiple_of(STRIDE))?;
        self.code.get((offset / STRIDE) as usize).copied()
    }

    pub(crate) fn add_code(&mut self, code: Code) -> u64 {
        self.code.push(code);
        CODE.start + (self.code.len() as u64 - 1) * STRIDE
    }
}

pub(crate) struct Linker<'a> {
    pub(crate) program: &'a Program<'a>,
    pub(crate) symbols: &'a mut Symbols,
    pub(crate) memory: &'a mut Memory,
}

fn is_ir_block(function: &Function, block: Block, name: IrName) -> bool {
    let is_named = |attribute: &BlockAttribute| matches!(attribute, BlockAttribute::IrAddressTaken(it) | BlockAttribute::IrBlock(it) if it.decoded() == name.decoded());
    let data = &function[block];
    data.attributes.iter().any(is_named)
        || data.attributes.contains(&BlockAttribute::AddressTaken)
            && data.name.is_some_and(|it| it == &*name.decoded())
}

impl Linker<'_> {
    /// The address of `label` in `function`, which is no stack object.
    pub(crate) fn address(&mut self, function: usize, label: Label) -> Result<u64> {
        let address = self.resolve(function, label, MAX_NESTING)?;
        while let Some((object, image, is_constant)) = self.symbols.pending.pop() {
            let base = self.memory.base(object);
            for (offset, size, value) in &image.relocations {
                match self.evaluate(value, MAX_NESTING)?.filter(|_| (1..=8).contains(size)) {
                    Some(value) => {
                        self.memory.store(base + offset, *size, Slot::defined(value), 0)?
                    }
                    None => {
                        self.memory.forget(object);
                        break;
                    }
                }
            }
            if is_constant {
                self.memory.protect(object);
            }
        }
        Ok(address)
    }

    fn resolve(&mut self, function: usize, label: Label, depth: usize) -> Result<u64> {
        let canonical = |name: IrName| IrName::new(&name.decoded());
        let key = match label {
            Label::Global(name) => (None, Label::Global(canonical(name))),
            Label::GotEntry(_) | Label::IrBlock(..) | Label::ThreadPointer => (None, label),
            _ => (Some(function), label),
        };
        if let Some(&address) = self.symbols.addresses.get(&key) {
            return Ok(address);
        }
        let depth =
            depth.checked_sub(1).ok_or_else(|| Cause::Unknown.because("aliases form a cycle"))?;
        let pointer_bytes = self.program.convention.pointer_bits as usize / 8;
        let address = match label {
            Label::Global(name) => self.global(name, depth)?,
            Label::GotEntry(name) => {
                let bytes = self.resolve(function, Label::Global(name), depth)?.to_le_bytes();
                self.data(
                    Kind::Constant,
                    &bytes[..pointer_bytes],
                    format!("the GOT entry of @{}", name.0),
                )?
            }
            Label::Constant(constant) => self.constant(function, constant)?,
            Label::JumpTable(table) => self.jump_table(function, table)?,
            Label::Block(block) => self.symbols.add_code(Code::Block(function, block)),
            Label::IrBlock(owner, name) => {
                let find = |index: usize| {
                    let function = &self.program.module.functions[index];
                    Some((
                        index,
                        function.layout().blocks().find(|&it| is_ir_block(function, it, name))?,
                    ))
                };
                match self.program.function(&owner.decoded()).and_then(find) {
                    Some((owner, block)) => self.resolve(owner, Label::Block(block), depth)?,
                    // A block that was deleted keeps an address, to which nothing may jump.
                    None => self.symbols.add_code(Code::AfterCall),
                }
            }
            Label::After(_) | Label::Stack(_) => self.symbols.add_code(Code::AfterCall),
            Label::ThreadPointer => {
                let bytes = [0x5a; CONTROL_BLOCK_BYTES as usize];
                let base =
                    self.data(Kind::ThreadLocal, &bytes, "the thread's control block".into())?;
                self.memory
                    .store(base, pointer_bytes as u64, Slot::defined(base), 0)
                    .map(|()| base)?
            }
        };
        self.symbols.addresses.insert(key, address);
        Ok(address)
    }

    fn data(&mut self, kind: Kind, bytes: &[u8], name: String) -> Result<u64> {
        let image =
            Image { size: bytes.len() as u64, bytes: bytes.to_vec(), relocations: Vec::new() };
        self.load(kind, Some(image), name)
    }

    fn load(&mut self, kind: Kind, image: Option<Image>, name: String) -> Result<u64> {
        let kind = if image.is_some() || kind == Kind::ThreadLocal { kind } else { Kind::Unknown };
        let object = self.memory.allocate(kind, image.as_ref().map_or(0, |it| it.size), name)?;
        match image {
            Some(image) => {
                self.memory.initialize(object, &image.bytes);
                self.symbols.pending.push((object, image, kind == Kind::Constant));
            }
            None => self.memory.forget(object),
        }
        Ok(self.memory.base(object))
    }

    fn global(&mut self, name: IrName, depth: usize) -> Result<u64> {
        let (text, ir) = (name.decoded(), self.program.module.ir.as_ref());
        if let Some(function) = self.program.function(&text) {
            return Ok(self.symbols.add_code(Code::Function(function)));
        }
        let variable = ir.and_then(|ir| ir.global_variable(&text));
        let of_function = || Some(ir?.function(&text)?.signature().linkage);
        let linkage = variable.map(|it| it.linkage).or_else(of_function);
        let kind = match variable {
            Some(it) if it.is_thread_local => Kind::ThreadLocal,
            Some(it) if it.is_constant => Kind::Constant,
            _ => Kind::Variable,
        };
        if variable.and_then(|it| it.size).is_some_and(|size| size > self.memory.limit()) {
            self.memory.charge(u64::MAX)?;
        }
        let described = format!("@{}", name.0);
        match ir.and_then(|ir| ir.global_contents(&text, self.memory.limit())) {
            Some(GlobalContents::Defined(image)) => self.load(kind, Some(image), described),
            Some(GlobalContents::Alias(value)) => match self.evaluate(&value, depth)? {
                Some(address) => Ok(address),
                None => self.load(kind, None, described),
            },
            None if let Some(value) = library::variable(&text) => {
                let bytes = self.program.convention.pointer_bits as usize / 8;
                self.data(Kind::Variable, &value.to_le_bytes()[..bytes], described)
            }
            None if linkage.is_some_and(|it| it.kind == "extern_weak") => Ok(0),
            None if variable.is_some() => self.load(kind, None, described),
            None => Ok(self.symbols.add_code(Code::External(name))),
        }
    }

    fn evaluate(&mut self, value: &IrValue, depth: usize) -> Result<Option<u64>> {
        let label = match value {
            IrValue::Bits(bits) => return Ok(Some(bits.iter_u64_digits().next().unwrap_or(0))),
            IrValue::Global(name) => Label::Global(*name),
            IrValue::Expression(operation) => match &**operation {
                IrOperation::ElementPointer(pointer) => {
                    let base = self.evaluate(&pointer.base, depth)?;
                    return Ok(base
                        .zip(pointer.offset)
                        .map(|(base, offset)| base.wrapping_add_signed(offset)));
                }
                // Only the low bytes are stored, and addresses in constants have 31 bits.
                IrOperation::Cast {
                    opcode: "ptrtoint" | "ptrtoaddr" | "inttoptr" | "trunc" | "bitcast",
                    value,
                    ..
                } => {
                    return self.evaluate(value, depth);
                }
                IrOperation::Other { head, operands } => {
                    match (head.split(' ').next(), &operands[..]) {
                        (
                            Some("blockaddress"),
                            &[IrValue::Global(function), IrValue::Local(block)],
                        ) => Label::IrBlock(function, block),
                        (Some("dso_local_equivalent" | "no_cfi"), [value]) => {
                            return self.evaluate(value, depth);
                        }
                        (Some(name @ ("add" | "sub")), [a, b]) => {
                            let op =
                                if name == "add" { u64::wrapping_add } else { u64::wrapping_sub };
                            return Ok(self
                                .evaluate(a, depth)?
                                .zip(self.evaluate(b, depth)?)
                                .map(|(a, b)| op(a, b)));
                        }
                        _ => return Ok(None),
                    }
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        self.resolve(0, label, depth).map(Some)
    }

    fn constant(&mut self, function: usize, constant: Constant) -> Result<u64> {
        let (module, most) = (self.program.module, self.memory.limit());
        let data = &module.functions[function][constant];
        let image = Image::parse(&data.value, module.ir.as_ref(), most)
            .filter(|_| !data.is_target_specific);
        self.load(Kind::Constant, image, format!("%const.{}", data.id))
    }

    fn jump_table(&mut self, index: usize, table: JumpTable) -> Result<u64> {
        let function = &self.program.module.functions[index];
        let (data, name) = (&function[table], format!("%jump-table.{}", function[table].id));
        let Some((size, is_relative)) = self.program.lifter(index)?.jump_table_entry() else {
            return self.load(Kind::Constant, None, name);
        };
        let size = u64::from(size);
        let object = self.memory.allocate(Kind::Constant, size * data.blocks.len() as u64, name)?;
        let base = self.memory.base(object);
        for (nth, &block) in (0..).zip(&data.blocks) {
            let address = self.resolve(index, Label::Block(block), 1)?;
            let entry = address.wrapping_sub(if is_relative { base } else { 0 });
            self.memory.store(base + nth * size, size, Slot::defined(entry), 0)?;
        }
        self.memory.protect(object);
        Ok(base)
    }
}
