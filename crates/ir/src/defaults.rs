//! The values that llc takes for the keys that a header leaves out.

use crate::{Node, Value};

/// Whether llc takes this value when the key is missing. It knows nothing of the keys of
/// `machineFunctionInfo`, and for those of a newer LLVM it guesses.
pub fn is_default(key: &str, node: &Node) -> bool {
    match (key, node.as_str()) {
        ("id" | "name" | "bb" | "offset" | "size" | "arg" | "value", Some("0")) => key == "offset",
        ("isSSA" | "noPhis" | "noVRegs", _) => false,
        ("callee-saved-restored", Some(text)) => text == "true",
        ("maxCallFrameSize", Some(text)) => text == "4294967295",
        ("maxAlignment", Some(text)) => text == "1",
        (_, Some(text)) => matches!(text, "" | "0" | "false" | "default"),
        ("calleeSavedRegisters" | "entries" | "blocks", None) => false,
        (_, None) => matches!(&node.value, Value::List(items) if items.is_empty()),
    }
}
