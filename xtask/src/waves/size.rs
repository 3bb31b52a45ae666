//! What the final code costs, read from llc's assembly.

use std::ops::AddAssign;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    pub(crate) instructions: u64,
    pub(crate) vgprs: u64,
    pub(crate) agprs: u64,
    pub(crate) sgprs: u64,
    /// In bytes for each lane.
    pub(crate) scratch: u64,
    /// 0 for a function that is no kernel.
    pub(crate) occupancy: u64,
}

impl AddAssign for Size {
    fn add_assign(&mut self, other: Size) {
        self.instructions += other.instructions;
        self.vgprs += other.vgprs;
        self.agprs += other.agprs;
        self.sgprs += other.sgprs;
        self.scratch += other.scratch;
        self.occupancy += other.occupancy;
    }
}

/// The name and size of each function.
pub(crate) fn sizes(assembly: &str) -> Vec<(&str, Size)> {
    let (mut found, mut in_code): (Vec<(&str, Size)>, _) = (Vec::new(), false);
    for line in assembly.lines() {
        if let Some((_, name)) = line.split_once("; -- Begin function ") {
            found.push((name, Size::default()));
            in_code = true;
        }
        in_code &= !line.contains("; -- End function");
        let Some((_, size)) = found.last_mut() else { continue };
        let number = |key| line.strip_prefix(key).and_then(|rest: &str| rest.parse::<u64>().ok());
        let code = line.strip_prefix('\t').filter(|_| in_code);
        size.instructions += u64::from(code.is_some_and(|it| it.starts_with(char::is_alphabetic)));
        size.vgprs += number("; NumVgprs: ").unwrap_or(0);
        size.agprs += number("; NumAgprs: ").unwrap_or(0);
        size.sgprs += number("; TotalNumSgprs: ").unwrap_or(0);
        size.scratch += number("; ScratchSize: ").unwrap_or(0);
        size.occupancy += number("; Occupancy: ").unwrap_or(0);
    }
    found
}
