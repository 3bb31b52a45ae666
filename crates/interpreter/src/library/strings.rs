//! The `mem` and `str` functions.

use mirlathe_semantics::values::Class;

use super::Call;
use crate::slots::Slot;
use crate::stop::Result;

impl Call<'_, '_> {
    /// The difference of the first bytes that differ.
    fn compare(&mut self, [a, b]: [u64; 2], most: u64, ends_at_zero: bool) -> Result<i32> {
        for offset in 0..most {
            let (x, y) = (self.byte(a.wrapping_add(offset))?, self.byte(b.wrapping_add(offset))?);
            if x != y || ends_at_zero && x == 0 {
                return Ok(i32::from(x) - i32::from(y));
            }
        }
        Ok(0)
    }

    /// The third argument, which is a size, if the function has one.
    fn bound(&mut self, has_one: bool) -> Result<u64> {
        if has_one { self.word() } else { Ok(u64::MAX) }
    }

    fn copy_string(&mut self) -> Result<u64> {
        let (to, from, most) = (self.word()?, self.word()?, self.bound(self.name.contains('n'))?);
        let start = if self.name.ends_with("cat") {
            to + self.string(to, u64::MAX)?.len() as u64
        } else {
            to
        };
        let text = self.string(from, most)?;
        let zeros = if self.name.ends_with("ncpy") { most - text.len() as u64 } else { 1 };
        self.write(start, &text)?;
        let end = start + text.len() as u64;
        self.run.memory.fill(end, Slot::default(), 1, zeros, self.floor)?;
        self.run.spend(zeros);
        Ok(if self.name.starts_with("stp") { end } else { to })
    }

    /// The offset that a function which searches a string finds.
    fn search(&mut self, address: u64) -> Result<Option<usize>> {
        let mut text = self.string(address, u64::MAX)?;
        if self.name.ends_with("chr") {
            let wanted = self.take_defined(Class::Integer(8))? as u8;
            text.push(0);
            let mut bytes = text.iter();
            return Ok(if self.name == "strchr" {
                bytes.position(|&it| it == wanted)
            } else {
                bytes.rposition(|&it| it == wanted)
            });
        }
        let other = self.take_string()?;
        Ok(match self.name {
            "strstr" => memchr::memmem::find(&text, &other),
            "strpbrk" => text.iter().position(|it| other.contains(it)),
            name => {
                Some(text.iter().take_while(|it| other.contains(it) == (name == "strspn")).count())
            }
        })
    }

    pub(super) fn strings(&mut self) -> Result<bool> {
        let result = match self.name {
            "memcpy" | "memmove" | "mempcpy" => {
                let (to, from, count) = (self.word()?, self.word()?, self.word()?);
                self.run.memory.copy(to, from, count, self.floor)?;
                self.run.spend(count);
                if self.name == "mempcpy" { to + count } else { to }
            }
            "memset" | "bzero" => {
                let to = self.word()?;
                let byte = if self.name == "bzero" {
                    Default::default()
                } else {
                    self.take(Class::Integer(8))?
                };
                let count = self.word()?;
                self.run.memory.fill(to, Slot::halves(byte)[0], 1, count, self.floor)?;
                self.run.spend(count);
                to
            }
            "memcmp" | "bcmp" | "strcmp" | "strncmp" | "strcoll" => {
                let (both, most) =
                    ([self.word()?, self.word()?], self.bound(!self.name.starts_with("strc"))?);
                let order = self.compare(both, most, self.name.starts_with("str"))?;
                return self.give_int(order).map(|()| true);
            }
            "memchr" => {
                let (start, wanted, count) =
                    (self.word()?, self.take_defined(Class::Integer(8))? as u8, self.word()?);
                let mut addresses = (0..count).map(|offset| start.wrapping_add(offset));
                let found = addresses.find_map(|at| {
                    self.byte(at).map(|it| (it == wanted).then_some(at)).transpose()
                });
                found.transpose()?.unwrap_or(0)
            }
            "strlen" | "strnlen" => {
                let (address, most) = (self.word()?, self.bound(self.name == "strnlen")?);
                self.string(address, most)?.len() as u64
            }
            "strcpy" | "stpcpy" | "strncpy" | "stpncpy" | "strcat" | "strncat" => {
                self.copy_string()?
            }
            "strchr" | "strrchr" | "strstr" | "strpbrk" => {
                let address = self.word()?;
                self.search(address)?.map_or(0, |offset| address + offset as u64)
            }
            "strspn" | "strcspn" => {
                self.word().and_then(|address| self.search(address))?.unwrap_or(0) as u64
            }
            "strdup" | "strndup" => {
                let (from, most) = (self.word()?, self.bound(self.name == "strndup")?);
                let text = [self.string(from, most)?, vec![0]].concat();
                let to = self.allocate(text.len() as u64)?;
                self.write(to, &text).map(|()| to)?
            }
            _ => return Ok(false),
        };
        self.give_word(result).map(|()| true)
    }
}
