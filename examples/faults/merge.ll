; llc 22 turns the merge into a move, though the load may overwrite the elements that its mask leaves out.
target triple = "riscv64-unknown-linux-gnu"

define <vscale x 4 x i16> @f(ptr %p, <vscale x 4 x i16> %tail, <vscale x 4 x i16> %old, <vscale x 4 x i1> %mask) "target-features"="+v" {
  %new = call <vscale x 4 x i16> @llvm.riscv.vle.mask(<vscale x 4 x i16> %old, ptr %p, <vscale x 4 x i1> %mask, i64 4, i64 3)
  %r = call <vscale x 4 x i16> @llvm.riscv.vmerge(<vscale x 4 x i16> %tail, <vscale x 4 x i16> %old, <vscale x 4 x i16> %new, <vscale x 4 x i1> %mask, i64 4)
  ret <vscale x 4 x i16> %r
}
