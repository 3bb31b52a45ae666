//! Reads operands.

use super::scanner::Scanner;
use super::{Parsed, Reader, error};
use crate::limits::MAX_UNKNOWN_FLAGS;
use crate::operand::{REG_FLAG_WORDS, is_name_byte};
use crate::*;

pub(super) fn reg_flag(word: &str) -> Option<RegFlags> {
    REG_FLAG_WORDS.iter().find(|(name, _)| *name == word).map(|&(_, flag)| flag)
}

/// Whether `word` is spelled as LLVM spells its flags and keywords.
pub(super) fn is_keyword(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
}

impl Scanner<'_> {
    /// Adds `word`, which has just been read, to a list of unknown flags.
    pub(super) fn add_word(&self, words: &mut Option<Symbol>, word: &str) -> Parsed<()> {
        let list = words.map_or_else(|| word.to_owned(), |old| format!("{old} {word}"));
        if list.split(' ').count() > MAX_UNKNOWN_FLAGS {
            let span = Span::new(self.at - word.len(), self.at);
            return error(span, format!("more than {MAX_UNKNOWN_FLAGS} unknown flags in a row"));
        }
        *words = Some(Symbol::new(&list));
        Ok(())
    }

    /// Whether a register follows, behind any number of flags, known or not.
    fn at_flagged_register(mut self) -> bool {
        while is_keyword(self.peek_word()) {
            self.word();
        }
        self.peek() == b'$' || matches!(self.name(), Ok(super::Name::VReg(_)))
    }

    pub(super) fn metadata(&mut self) -> Parsed<Metadata> {
        if let [b'!', b'0'..=b'9', ..] = self.rest().trim_ascii_start().as_bytes() {
            self.eat(b'!');
            return Ok(Metadata::Numbered(self.unsigned()?));
        }
        if !matches!(self.peek(), b'!' | b'<') && self.peek_word() != "distinct" {
            return self.expected("a metadata node");
        }
        Ok(Metadata::Inline(Symbol::new(self.raw()?)))
    }

    /// A type and the `)` behind it.
    pub(super) fn closed_type(&mut self) -> Parsed<Type> {
        let ty = if self.eat(b'<') {
            let inner = self.take(|byte| byte == b' ' || byte.is_ascii_alphanumeric());
            self.expect(b'>')?;
            let words: Vec<&str> = inner.split_ascii_whitespace().collect();
            Symbol::new(&format!("<{}>", words.join(" ")))
        } else {
            self.symbol("a type")?
        };
        self.expect(b')')?;
        Ok(Type(ty))
    }

    pub(super) fn sigil_name(&mut self, sigil: &str) -> Parsed<IrName> {
        if self.eat_str(sigil) { self.ir_name() } else { self.expected(&format!("`{sigil}NAME`")) }
    }

    fn in_parentheses<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(b'(')?;
        let value = inner(self)?;
        self.expect(b')')?;
        Ok(value)
    }

    fn literal(&mut self) -> Parsed<Symbol> {
        let before = *self;
        self.at = self.start();
        match self.take(|byte| byte == b'+' || is_name_byte(byte)) {
            "" => before.expected("a literal"),
            text => Ok(Symbol::new(text)),
        }
    }

    /// The rest of an operand that begins with `word`; `None` if that is no keyword.
    fn keyword_operand(&mut self, word: &str) -> Parsed<Option<OperandKind>> {
        use OperandKind::*;
        let name = |scan: &mut Self| scan.in_parentheses(|scan| scan.symbol("a name"));
        let sized = matches!(word.as_bytes(), [b'i' | b's' | b'p', b'0'..=b'9', rest @ ..]
            if rest.iter().all(u8::is_ascii_digit));
        Ok(Some(match word {
            _ if sized => TypedImm { ty: word.into(), value: self.literal()? },
            "half" | "bfloat" | "float" | "double" | "x86_fp80" | "fp128" | "ppc_fp128" => {
                FloatImm { ty: word.into(), value: self.literal()? }
            }
            "blockaddress" => {
                let (function, block) = self.in_parentheses(|scan| {
                    let function = scan.sigil_name("@")?;
                    scan.expect(b',')?;
                    Ok((function, scan.sigil_name("%ir-block.")?))
                })?;
                BlockAddress { function, block, offset: self.offset()? }
            }
            "target-index" => TargetIndex(name(self)?, self.offset()?),
            "CustomRegMask" => CustomRegMask(self.list(Self::physical)?),
            "liveout" => LiveOut(self.list(Self::physical)?),
            "intrinsic" => Intrinsic(self.in_parentheses(|scan| scan.sigil_name("@"))?),
            "intpred" => IntPredicate(name(self)?),
            "floatpred" => FloatPredicate(name(self)?),
            "lanemask" => LaneMask(self.in_parentheses(Self::unsigned)?),
            "shufflemask" => ShuffleMask(self.list(|scan| match scan.eat_word("undef") {
                true => Ok(None),
                false => Ok(Some(scan.integer()? as i32)),
            })?),
            "dbg-instr-ref" => self.in_parentheses(|scan| {
                let number = scan.unsigned()?;
                scan.expect(b',')?;
                Ok(DebugInstrRef(number, scan.unsigned()?))
            })?,
            _ => return Ok(None),
        }))
    }
}

impl Reader<'_> {
    pub(super) fn operand(&mut self, inst: Inst) -> Parsed<Operand> {
        let mut target_flags = None;
        if self.scan.peek() == b't' && self.scan.eat_word("target-flags") {
            self.scan.expect(b'(')?;
            target_flags = Some(Symbol::new(self.scan.take(|b| !b")\n".contains(&b)).trim()));
            self.scan.expect(b')')?;
        }
        let kind = self.operand_kind(inst)?;
        Ok(Operand { kind, target_flags, comment: self.scan.comment().map(Symbol::new) })
    }

    pub(super) fn operand_kind(&mut self, inst: Inst) -> Parsed<OperandKind> {
        let scan = &mut self.scan;
        Ok(match scan.peek() {
            b'$' => OperandKind::Reg(self.register(inst, RegFlags::empty())?),
            b'%' => self.percent_operand(inst)?,
            b'-' | b'0'..=b'9' => OperandKind::Imm(scan.integer()?),
            b'@' => OperandKind::Global(scan.sigil_name("@")?, scan.offset()?),
            b'&' => OperandKind::External(scan.sigil_name("&")?, scan.offset()?),
            b'!' => OperandKind::Metadata(scan.metadata()?),
            b'<' if scan.eat_str("<mcsymbol ") => {
                // llc writes some names bare that would need quotes.
                let name = match scan.adjacent() {
                    b'"' => scan.ir_name()?,
                    _ => IrName(Symbol::new(scan.take(|byte| !b">\n".contains(&byte)))),
                };
                scan.expect(b'>')?;
                OperandKind::McSymbol(name, scan.offset()?)
            }
            b'<' => self.unknown_operand()?,
            b'.' if self.text[scan.start() + 1..].starts_with(char::is_alphabetic) => {
                OperandKind::Mnemonic(Symbol::new(scan.raw()?))
            }
            _ => self.word_operand(inst)?,
        })
    }

    fn percent_operand(&mut self, inst: Inst) -> Parsed<OperandKind> {
        let before = self.scan;
        if self.scan.eat_str("%subreg.") {
            return Ok(OperandKind::SubRegIndex(self.scan.ir_name()?.0));
        }
        Ok(match self.reference()? {
            Entity::VReg(vreg) => {
                let operand = RegOperand::new(vreg, RegFlags::empty());
                OperandKind::Reg(self.register_suffixes(inst, operand, before.start())?)
            }
            Entity::Block(block) => OperandKind::Block(block),
            Entity::Stack(object) => OperandKind::Stack(object),
            Entity::Constant(constant) => OperandKind::Constant(constant, self.scan.offset()?),
            Entity::JumpTable(table) => OperandKind::JumpTable(table),
        })
    }

    fn word_operand(&mut self, inst: Inst) -> Parsed<OperandKind> {
        let before = self.scan;
        let word = self.scan.word();
        if word.is_empty() {
            return before.expected("an operand");
        }
        if word != "_" && reg_flag(word).is_none() {
            if let Some(kind) = self.scan.keyword_operand(word)? {
                return Ok(kind);
            }
            if self.scan.at_line_end() || matches!(self.scan.peek(), b',' | b':' | b'{') {
                return Ok(OperandKind::RegMask(Symbol::new(word)));
            }
            if !before.at_flagged_register() {
                self.scan = before;
                return self.unknown_operand();
            }
        }
        self.scan = before;
        Ok(OperandKind::Reg(self.register(inst, RegFlags::empty())?))
    }

    pub(super) fn unknown_operand(&mut self) -> Parsed<OperandKind> {
        match self.scan.raw()? {
            "" => self.scan.expected("an operand"),
            text => Ok(OperandKind::Other(self.unknown(text))),
        }
    }

    /// A register with its flags, to which `flags` are added.
    pub(super) fn register(&mut self, inst: Inst, flags: RegFlags) -> Parsed<RegOperand> {
        let mut operand = RegOperand::new(Reg::None, flags);
        loop {
            let before = self.scan;
            operand.reg = match self.scan.word() {
                "_" => Reg::None,
                "" => self.bare_register()?,
                word => {
                    match reg_flag(word) {
                        Some(flag) => operand.flags |= flag,
                        None if is_keyword(word) => {
                            self.scan.add_word(&mut operand.other_flags, word)?
                        }
                        None => return before.expected("a register"),
                    }
                    continue;
                }
            };
            return self.register_suffixes(inst, operand, before.start());
        }
    }

    pub(super) fn bare_register(&mut self) -> Parsed<Reg> {
        let before = self.scan;
        match before.peek() {
            b'$' if self.scan.rest().trim_ascii_start().starts_with("$noreg") => {
                let name = self.scan.physical()?;
                Ok(if name == "noreg" { Reg::None } else { Reg::Phys(name) })
            }
            b'$' => Ok(Reg::Phys(self.scan.physical()?)),
            b'%' => match self.reference()? {
                Entity::VReg(vreg) => Ok(Reg::Virt(vreg)),
                _ => before.expected("a register"),
            },
            _ => before.expected("a register"),
        }
    }

    /// `.subreg`, `:class`, and a type or a tie in parentheses.
    fn register_suffixes(
        &mut self,
        inst: Inst,
        mut operand: RegOperand,
        start: usize,
    ) -> Parsed<RegOperand> {
        if self.scan.eat(b'.') {
            operand.subreg = Some(self.scan.symbol("a sub-register index")?);
        }
        let (mut class, mut ty) = (None, None);
        if self.scan.peek() == b':' && !{ self.scan }.eat_str("::") && self.scan.eat(b':') {
            class = Some(self.scan.symbol("a register class or bank")?);
        }
        while self.scan.eat(b'(') {
            if self.scan.eat_word("tied-def") {
                operand.tied_def = Some(self.scan.unsigned()?);
                self.scan.expect(b')')?;
            } else {
                ty = Some(self.scan.closed_type()?);
            }
        }
        let span = Span::new(start, self.scan.at);
        match operand.reg {
            _ if class.is_none() && ty.is_none() => {}
            Reg::Virt(vreg) => self.describe(vreg, inst, class, ty, span)?,
            _ => return error(span, "only a virtual register can have a class or a type"),
        }
        Ok(operand)
    }

    fn describe(
        &mut self,
        vreg: VReg,
        inst: Inst,
        class: Option<Symbol>,
        ty: Option<Type>,
        span: Span,
    ) -> Parsed<()> {
        let data = self.function.vregs.get_mut(vreg);
        let pairs = [("class", data.class, class), ("type", data.ty.map(|t| t.0), ty.map(|t| t.0))];
        for (what, old, new) in pairs {
            if let Some((old, new)) = old.zip(new).filter(|(old, new)| old != new) {
                let name = data.name;
                return error(
                    span,
                    format!("{name} has the {what} `{new}` here, but `{old}` before"),
                );
            }
        }
        let origin = &mut self.function.origin.vregs[vreg];
        if data.class.is_none() && class.is_some() {
            (data.class, origin.class_at) = (class, inst.into());
        }
        if data.ty.is_none() && ty.is_some() {
            (data.ty, origin.type_at) = (ty, inst.into());
        }
        Ok(())
    }
}
