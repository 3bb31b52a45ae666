; With -global-isel, llc 22 reverses the bits as if the width were a number of whole bytes.
target triple = "riscv64-unknown-linux-gnu"

define i64 @f(i64 %x) nounwind {
  %narrow = trunc i64 %x to i25
  %reversed = call i25 @llvm.bitreverse.i25(i25 %narrow)
  %wide = zext i25 %reversed to i64
  ret i64 %wide
}
