; With -global-isel, llc 22 takes the maximum, which is +0 for -0.
target triple = "aarch64-unknown-linux-gnu"

define float @f(float %x) {
  %is_less = fcmp olt float %x, 0.0
  %r = select i1 %is_less, float 0.0, float %x
  ret float %r
}
