; With -global-isel, llc 22 converts to 64 bits, and extends those with zeros.
target triple = "aarch64-unknown-linux-gnu"

define i128 @f(half %x) "target-features"="+fullfp16" {
  %r = call i128 @llvm.fptosi.sat.i128.f16(half %x)
  ret i128 %r
}
