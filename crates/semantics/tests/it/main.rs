//! The footprints of instructions, and what is concluded from their names.

mod families;
mod footprints;
mod terms;
