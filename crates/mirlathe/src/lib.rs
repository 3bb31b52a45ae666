//! A workbench for LLVM Machine IR.
//!
//! Read a file into an [`ir::Module`], find its [`target::Target`], change it with a
//! [`pass::Pipeline`], and let [`verify`] and [`check`] judge the result.
//! `examples/drop_self_copies.rs` does all four. [`Command`] is the `mirlathe` command itself, to which
//! you can add passes, and so run them inside clang.
//!
//! The API is what these pages show. Hidden methods, and the `mirlathe-*` crates, may change in any
//! release.

#![warn(missing_docs)]

mod cli;
mod command;
mod liveness;
mod machine;

pub use self::command::Command;

/// The model of a MIR file: reading, editing and printing it.
///
/// A [`Function`](ir::Function) owns its blocks, instructions, registers and tables, and is indexed
/// by their handles. Edits of the control flow take a [`Flow`](ir::Flow), which the function's
/// [`Subtarget`](target::Subtarget) is.
pub mod ir {
    pub use mirlathe_ir::{
        Annotation, Block, BlockAttribute, BlockData, Branch, CERTAIN, Cfi, CfiArg, Constant,
        ConstantData, Cursor, DefUse, Edge, EdgeCode, EditError, Entity, Flow, Function,
        FunctionLiveIn, Inst, InstData, InstFlags, IrFunction, IrModule, IrName, JumpTable,
        JumpTableData, Layout, LiveIn, MemAttribute, MemFlags, MemOperand, MemSize, Metadata,
        Module, Operand, OperandKind, OperandRef, Ordering, Place, Pointer, Position, Property,
        ReadError, Reg, RegFlags, RegOperand, Source, Span, StackKind, StackObject,
        StackObjectData, Successor, Successors, Symbol, Type, VReg, VRegData, VRegName,
    };
}

/// What is known of a file's target, and of its opcodes, instructions and registers.
pub mod target {
    pub use mirlathe_targets::{
        Arch, Opcode, Properties, Subtarget, Target, TargetSpec, WrongGuess,
    };

    pub use crate::machine::{Footprint, Machine, Move, StackAccess};
}

/// The register data-flow graph, which links the uses and definitions of physical registers.
///
/// Registers are cut into [`Lane`](rdf::Lane)s, the parts that the function tells apart. Each use
/// of a lane is reached by one definition, which is a phi where paths join.
///
/// ```
/// use mirlathe::ir::Module;
/// use mirlathe::rdf::{DataFlowGraph, DefSite, GraphOptions};
/// use mirlathe::target::{Target, TargetSpec};
///
/// let text = "---
/// name: f
/// body: |
///   bb.0:
///     $rax = MOV64ri 1
///     $eax = MOV32ri 2
///     $al = MOV8ri 3
///     RET 0, $rax
/// ";
/// let module = Module::parse("example.mir", text)?;
/// let function = &module.functions[0];
/// let target = Target::new(&TargetSpec::of_triple("x86_64-linux-gnu"));
/// let subtarget = target.subtarget(&module, function);
/// let graph = DataFlowGraph::new(function, &subtarget, GraphOptions::default());
///
/// // The result comes from two instructions: a 32-bit write hides all of `$rax`.
/// let ret = function.layout().all_insts().last().unwrap();
/// let mut opcodes = std::collections::BTreeSet::new();
/// for def in graph.uses(ret).flat_map(|used| graph.sources(used)) {
///     if let DefSite::Statement(inst, _) = graph.def_site(def) {
///         opcodes.insert(function[inst].opcode.as_str());
///     }
/// }
/// assert_eq!(Vec::from_iter(opcodes), ["MOV32ri", "MOV8ri"]);
/// println!("{}", graph.dump(function));
/// # Ok::<(), mirlathe::ir::ReadError>(())
/// ```
pub mod rdf {
    pub use mirlathe_analysis::rdf::{DataFlowGraph, Def, DefSite, GraphOptions, Use, UseSite};
    pub use mirlathe_analysis::registers::{Lane, Lanes, WriteKind};
}

/// Analyses of control flow and of liveness, and what brings liveness flags up to date after an edit.
pub mod analysis {
    pub use mirlathe_analysis::registers::{refresh_liveness, statements};
    pub use mirlathe_analysis::{Cfg, Dominators, Loops, refresh_virtual_flags};

    pub use crate::liveness::Liveness;
}

/// Writing and running passes, our own among them.
///
/// [`Pipeline::parse`](pass::Pipeline::parse) takes the names that `mirlathe opt -p` does, and
/// [`Pipeline::push`](pass::Pipeline::push) adds a pass of yours.
pub mod pass {
    pub use mirlathe_passes::{
        Change, Context, Form, Observer, Outcome, Pass, PassInfo, Pipeline, Purpose, Remark,
        RemarkKind, Report, RunError, Selection, SpecError,
    };
}

/// Whether a function is well formed, as `mirlathe verify` tells.
pub mod verify {
    pub use mirlathe_analysis::verify::{Finding, Report, Rule, Subject, verify_function};
}

/// Whether a change kept a function's meaning, as `mirlathe check` tells.
pub mod check {
    pub use mirlathe_check::{
        Checker, Counterexample, Difference, DifferenceKind, Doubt, Origin, Outcome, Side, Site,
        Subject, Verdict,
    };
}
