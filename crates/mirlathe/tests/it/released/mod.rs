//! What release 0.1.0 offered must go on working: each item of its library, and its stored tables.
//!
//! The modules name every documented item with its types, so the test is that they compile. A line
//! may be added to them, and none may be changed. `cargo-semver-checks` cannot do this, as it does
//! not follow re-exports from other crates.

#![allow(dead_code, clippy::all)]

/// Calls each function with arguments of these types, and returns its result as this one.
macro_rules! functions {
    ($($([$($generics:tt)*])? $($path:ident)::+ ($($name:ident: $type:ty),*) -> $result:ty;)*) => {$(
        const _: () = {
            fn call<$($($generics)*)?>($($name: $type),*) -> $result {
                $($path)::+($($name),*)
            }
        };
    )*};
}

macro_rules! constants {
    ($($($path:ident)::+ : $type:ty;)*) => {
        fn constants() {
            $(let _: $type = $($path)::+;)*
        }
    };
}

/// Requires each type to implement these traits.
macro_rules! traits {
    ($($type:ty: [$($bounds:tt)*];)*) => {$(
        const _: () = {
            const fn implements<T: $($bounds)*>() {}
            implements::<$type>()
        };
    )*};
}

/// Matches each type exhaustively, unless it was released as open, and gives each field's type.
macro_rules! shapes {
    ($($type:ident { $($pattern:pat => [$($field:ident: $inner:ty),*];)* })*) => {$(
        const _: () = {
            fn take_apart(value: &$type) {
                match value {
                    $($pattern => { $(let _: &$inner = $field;)* })*
                }
            }
        };
    )*};
}

mod analysis;
mod check;
mod ir_functions;
mod ir_types;
mod pass;
mod rdf;
mod table;
mod target;
mod verify;
