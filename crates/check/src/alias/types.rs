//! Type-based alias analysis, on the struct-path tags that clang writes.
//!
//! A tag is a base type, an access type and an offset. A type is a name and its fields, each a type
//! and an offset; a scalar has its parent as its one field. Two accesses can alias only if, walking
//! down from the base of one, the base of the other is met at the same offset, or is met as a whole.

use mirlathe_ir::MetadataOperand::{Node, String as Name};
use mirlathe_ir::{Digest, IrModule, MemOperand, Metadata};

/// How deep types are followed.
const MOST_DEPTH: usize = 64;

/// Types go by their identities, since LLVM takes equal nodes of two numbers for one.
struct Tag {
    /// The types that the access lies in, outermost first, each with its offset there.
    path: Vec<(Digest, u64)>,
    accessed: Digest,
}

impl Tag {
    /// The newer format, whose types do not begin with their names, is left alone. A tag's last
    /// operand may say that the memory is constant, which nothing here relies on.
    fn of(ir: &IrModule, access: &MemOperand) -> Option<Tag> {
        let Metadata::Numbered(tag) = access.metadata("tbaa")? else { return None };
        let identity = |number| ir.describe_metadata(Metadata::Numbered(number));
        let &[Node(mut ty), Node(accessed), ref offset, ..] = ir.metadata_operands(tag)? else {
            return None;
        };
        let (accessed, mut offset, mut path) = (identity(accessed)?, offset.as_u64()?, Vec::new());
        for _ in 0..MOST_DEPTH {
            path.push((identity(ty)?, offset));
            (ty, offset) = match ir.metadata_operands(ty)? {
                [] | [Name(_)] => {
                    return path.contains(&(accessed, 0)).then_some(Tag { path, accessed });
                }
                &[Name(_), Node(parent)] => (parent, offset),
                [Name(_), fields @ ..] => {
                    let fields = fields.chunks(2).map(|field| match field {
                        [Node(ty), start] => Some((*ty, start.as_u64()?)),
                        _ => None,
                    });
                    let fields = fields.collect::<Option<Vec<(u32, u64)>>>()?;
                    let &(member, start) = fields.iter().rfind(|field| field.1 <= offset)?;
                    (member, offset - start)
                }
                _ => return None,
            };
        }
        None
    }

    /// Whether the access may touch that of `inner`; `None` if it does not lie in its base type.
    fn reaches(&self, inner: &Tag) -> Option<bool> {
        let (base, offset) = inner.path[0];
        let step = self.path.iter().find(|step| step.0 == base)?;
        Some(step.1 == offset || base == self.accessed || base == inner.accessed)
    }
}

/// Whether the tags are known not to keep the accesses apart.
pub(super) fn can_meet(ir: &IrModule, accesses: [&MemOperand; 2]) -> bool {
    accesses.iter().any(|access| access.metadata("tbaa").is_none())
        || accesses.iter().all(|access| Tag::of(ir, access).is_some()) && !are_apart(ir, accesses)
}

pub(super) fn are_apart(ir: &IrModule, accesses: [&MemOperand; 2]) -> bool {
    let [Some(a), Some(b)] = accesses.map(|access| Tag::of(ir, access)) else { return false };
    let same_root = a.path.last().map(|root| root.0) == b.path.last().map(|root| root.0);
    same_root && a.reaches(&b) != Some(true) && b.reaches(&a) != Some(true)
}
