; With -global-isel, llc 22 keeps a divergent PHI of constants in a scalar register. A later pass then drops the
; branch round the block that sets it.
target triple = "amdgcn-amd-amdhsa"

define i32 @f(i32 %x) "target-cpu"="gfx90a" {
entry:
  %is_small = icmp ult i32 %x, 5
  br i1 %is_small, label %small, label %join

small:
  br label %join

join:
  %r = phi i32 [ 7, %small ], [ 9, %entry ]
  ret i32 %r
}
