//! Internal to mirlathe: use the `mirlathe` crate instead.
