//! Tests of the command.

mod audit;
mod cc;
mod files;
mod manual;
mod output;
mod reduce;
mod spill2reg;
mod sve_sizes;
mod verify;
