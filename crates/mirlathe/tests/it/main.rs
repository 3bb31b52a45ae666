//! Tests of the command.

mod cc;
mod files;
mod reduce;
mod spill2reg;
mod verify;
