//! The helpers through which AArch64 code reaches the best atomic instructions of its processor.

use mirlathe_semantics::values::Class;
use mirlathe_semantics::values::{Bits, Op, evaluate};

use super::Call;
use crate::slots::Slot;
use crate::stop::Result;

impl Call<'_, '_> {
    /// `__aarch64_ldadd4_acq_rel` and the like.
    pub(super) fn atomic(&mut self) -> Result<bool> {
        let name = self.name.strip_prefix("__aarch64_").and_then(|it| it.split('_').next());
        let Some((name, size)) = name.and_then(|it| it.split_at_checked(it.len().checked_sub(1)?))
        else {
            return Ok(false);
        };
        let (Ok(bytes @ (1 | 2 | 4 | 8)), "cas" | "swp" | "ldadd" | "ldclr" | "ldeor" | "ldset") =
            (size.parse::<u64>(), name)
        else {
            return Ok(false);
        };
        let bits = 8 * bytes as u32;
        let expected =
            (name == "cas").then(|| self.take_defined(Class::Integer(bits))).transpose()?;
        let (x, address) = (self.take(Class::Integer(bits))?, self.word()?);
        let old = Slot::join(self.run.memory.load(address, bytes, self.floor)?, bits);
        let apply = |op, a, b| evaluate(op, bits, [a, b, Bits::default()], [bits; 3]);
        let new = match name {
            "cas" if old.undefined != 0 => return Err(self.undefined_byte()),
            "cas" if expected != Some(old.value) => old,
            "ldadd" => apply(Op::Add, old, x),
            "ldclr" => apply(Op::And, old, apply(Op::Not, x, x)),
            "ldeor" => apply(Op::Xor, old, x),
            "ldset" => apply(Op::Or, old, x),
            _ => x,
        };
        self.run.memory.store(address, bytes, Slot::halves(new)[0], self.floor)?;
        self.run.give_result(Class::Integer(64), old).map(|()| true)
    }
}
