; llc 22 hands all 64 bits to memset.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %to, i64 %wide) {
  %bytes = trunc i64 %wide to i32
  call void @llvm.memset.p0.i32(ptr %to, i8 0, i32 %bytes, i1 false)
  ret void
}
