; llc 22 merges the two into a conversion from fixed point, which does not overflow where the first does.
target triple = "aarch64-unknown-linux-gnu"

define half @f(i32 %x) "target-features"="+fullfp16" {
  %whole = sitofp i32 %x to half
  %r = fdiv half %whole, 4.0
  ret half %r
}
