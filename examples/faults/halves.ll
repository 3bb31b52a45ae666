; llc 22 swaps the writes of two halves, and leaves `undef` on the one that is now second.
target triple = "amdgcn-amd-amdhsa"

define void @f(ptr addrspace(1) inreg %to) "target-cpu"="gfx942" {
  %pair = call { i32, i32 } asm "", "={v4},={v5}"()
  %low = extractvalue { i32, i32 } %pair, 1
  %high = extractvalue { i32, i32 } %pair, 0
  %half = insertelement <2 x i32> poison, i32 %low, i32 0
  %both = insertelement <2 x i32> %half, i32 %high, i32 1
  store <2 x i32> %both, ptr addrspace(1) %to
  ret void
}
