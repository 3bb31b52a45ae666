//! A workbench for LLVM Machine IR.
