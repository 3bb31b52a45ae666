//! What instructions compute. A [`Lifter`] turns one into a [`Transfer`]: terms for the new values of
//! registers, with its stores, traps and exits. One text serves both running and proving.
//!
//! A term has at most 128 bits. A vector is handled element by element, so the length of a scalable
//! one is fixed before lifting. For a wave, the terms are those of one lane: see `lanes`.
//! A packet is one transfer. Floating point rounds to
//! the nearest unless the instruction says otherwise: no instruction that reads exception flags has an
//! entry, and only RISC-V's set the rounding mode. There is one thread, so an atomic access is a plain one.

mod arguments;
mod builder;
mod convention;
mod evaluate;
mod float;
mod generic;
mod generic_arithmetic;
mod generic_wide;
mod geometry;
mod lanes;
mod lifter;
mod listing;
mod operands;
mod packets;
mod pseudos;
mod simplify;
mod strict;
mod term;
mod transfer;
mod value;
mod width;

pub use arguments::{Assigner, Class, Home};
pub(crate) use builder::Builder;
pub(crate) use convention::Rules;
pub use convention::{Convention, Frames, Variadics};
pub use evaluate::{Bits, evaluate};
pub use float::{FloatKind, FloatOp, Nans, Rounding};
pub(crate) use generic::elements as typed_elements;
pub use geometry::{Field, Geometry, Piece, Place, Shape, Storage, Word};
pub use lanes::{Input, PRIVATE, SHARED};
pub use lifter::{Lifter, Unknown};
pub use listing::{Boundary, Extension, Listed, Listing, Role, Statement};
pub(crate) use pseudos::insert;
pub use term::{Label, Node, Op, Term, Terms};
pub use transfer::{Action, Exit, Transfer, Trap};
pub(crate) use value::{Sign, Value};
pub use width::{MAX_BITS, mask, signed};
