//! Tests of the command.

mod cc;
