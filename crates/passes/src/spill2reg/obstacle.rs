//! Why a value stays in memory.

/// Of several, the first is the one reported: legality comes before profit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    AddressTaken,
    SideEntry,
    ReturnsTwice,
    OverBudget,
    Folded,
    PartlyUndefined,
    NoMove,
    OtherBitsLive,
    ShortWindow,
    FewMemoryInstructions,
    VectorInstructions,
    Call,
    NoRegister,
}

/// The name of a count, which must be static.
macro_rules! left {
    ($reason:literal) => {
        concat!("spills and reloads left: ", $reason)
    };
}

impl Obstacle {
    /// The name of the count of plain spills and reloads that it keeps.
    pub(super) fn count(self) -> &'static str {
        match self {
            Obstacle::AddressTaken => left!("the slot's address is taken"),
            Obstacle::SideEntry => left!("live into a landing pad or an asm label"),
            Obstacle::ReturnsTwice => left!("live across a call that may return twice"),
            Obstacle::OverBudget => left!("too many slots are live at once"),
            Obstacle::Folded => left!("an access is folded, or not of a general register"),
            Obstacle::PartlyUndefined => {
                left!("on some path a reload reads bytes that no one store wrote")
            }
            Obstacle::NoMove => left!("no move reaches the general register"),
            Obstacle::OtherBitsLive => left!("other bits of the 32-bit register are live"),
            Obstacle::ShortWindow => left!("too near the edge of a block"),
            Obstacle::FewMemoryInstructions => left!("too few memory instructions nearby"),
            Obstacle::VectorInstructions => left!("vector instructions nearby"),
            Obstacle::Call => left!("live across a call"),
            Obstacle::NoRegister => left!("no vector register is free"),
        }
    }

    /// The reason alone.
    pub(super) fn reason(self) -> &'static str {
        self.count().trim_start_matches(left!(""))
    }
}
