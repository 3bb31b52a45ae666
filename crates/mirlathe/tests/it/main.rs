//! Tests of the command.

mod cc;
mod spill2reg;
