; The loop of probes in the prologue of llc 22 overwrites r11, which this function must keep.
target triple = "x86_64-unknown-linux-gnu"

define void @f(i8 %x) "probe-stack"="inline-asm" "no_caller_saved_registers" {
  %buffer = alloca [40000 x i8]
  store volatile i8 %x, ptr %buffer
  ret void
}
