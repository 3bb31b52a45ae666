//! Tests of the command.

mod alarms;
mod audit;
mod cc;
mod dumps;
mod files;
mod inputs;
mod kernels;
mod library;
mod lsp;
mod manual;
mod output;
mod page;
mod pressure;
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
