; With -global-isel, llc 22 converts to 16 bits and back.
target triple = "aarch64-unknown-linux-gnu"

define half @f(half %x) "target-features"="+fullfp16" {
  %whole = fptosi half %x to i32
  %r = sitofp i32 %whole to half
  ret half %r
}
