//! Tests of the command.

mod cc;
mod files;
mod spill2reg;
