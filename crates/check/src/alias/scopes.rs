//! Scoped alias analysis, on the `alias.scope` and `noalias` lists that inlining leaves.
//!
//! A scope belongs to a domain. Two accesses are apart if, in some domain, one is in a scope and the other
//! is said to alias none of the scopes that it is in.

use mirlathe_ir::MetadataOperand::Node;
use mirlathe_ir::{IrModule, MemOperand, Metadata};

/// The scopes in the list `kind` of `access`, each behind its domain.
fn list(ir: &IrModule, access: &MemOperand, kind: &str) -> Option<Vec<(u32, u32)>> {
    let Metadata::Numbered(list) = access.metadata(kind)? else { return None };
    let scope = |operand: &_| {
        let &Node(scope) = operand else { return None };
        let &[_, Node(domain), ..] = ir.metadata_operands(scope)? else { return None };
        Some((domain, scope))
    };
    ir.metadata_operands(list)?.iter().map(scope).collect()
}

pub(super) fn are_apart(ir: &IrModule, [a, b]: [&MemOperand; 2]) -> bool {
    [[a, b], [b, a]].into_iter().any(|[a, b]| {
        let Some((own, excluded)) = list(ir, a, "alias.scope").zip(list(ir, b, "noalias")) else {
            return false;
        };
        own.iter().any(|(domain, _)| own.iter().all(|it| it.0 != *domain || excluded.contains(it)))
    })
}
