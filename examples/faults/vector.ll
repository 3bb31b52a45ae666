; llc 22 loads only the half of a volatile vector that is used.
target triple = "riscv64-unknown-linux-gnu"

define <4 x i32> @f(ptr %p, <4 x i32> %rest) "target-features"="+v" {
  %loaded = load volatile <4 x i32>, ptr %p, align 4
  %r = shufflevector <4 x i32> %loaded, <4 x i32> %rest, <4 x i32> <i32 0, i32 1, i32 6, i32 7>
  ret <4 x i32> %r
}
