//! Tests of the command.

mod audit;
mod browser;
mod cc;
mod files;
mod kernels;
mod library;
mod manual;
mod output;
mod page;
mod project;
mod reduce;
mod regalloc;
mod released;
mod restart;
mod runner;
mod show;
mod spill2reg;
mod sve_sizes;
mod verify;
