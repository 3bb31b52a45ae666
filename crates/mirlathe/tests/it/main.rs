//! Tests of the command.

mod audit;
mod browser;
mod cc;
mod files;
mod manual;
mod output;
mod page;
mod reduce;
mod released;
mod show;
mod spill2reg;
mod sve_sizes;
mod verify;
