; llc 22 selects FNMADD, which gives +0 where the sum is +0 and so the result -0.
target triple = "aarch64-unknown-linux-gnu"

define float @f(float %x, float %y, float %z) {
  %sum = call float @llvm.fma.f32(float %x, float %y, float %z)
  %r = fneg float %sum
  ret float %r
}
