//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! A language server for MIR. `server` speaks the protocol, and `document` keeps each open file read and
//! verified, one function at a time. Whatever only needs to know the name under the cursor works on
//! `tokens`, and so in a file full of errors too. Edits are made on the model, and printed.

#![warn(missing_docs)]

mod complete;
mod document;
mod edits;
mod highlight;
mod hover;
mod navigate;
mod problems;
mod server;
mod text;
mod tokens;

pub use self::document::Settings;
pub use self::server::{Ending, serve};
