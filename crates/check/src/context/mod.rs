//! All that decides what a function does besides its code: its header, and the IR that it refers to.

pub(crate) mod header;
pub(crate) mod symbols;
mod target_state;
