; With -global-isel, llc 22 cannot legalize one of the shifts that it makes of this.
target triple = "aarch64-linux-gnu"

define i64 @f(i64 %a, i64 %c) {
  %v1 = trunc i64 %a to i32
  %v2 = sub i32 %v1, 0
  %v3 = sext i32 %v2 to i37
  %v4 = trunc i64 %c to i37
  %v5 = and i37 %v3, %v4
  %v6 = lshr i37 %v5, 3
  %v7 = trunc i37 %v6 to i12
  %v8 = trunc i37 %v5 to i12
  %v9 = trunc i64 %c to i12
  %v10 = and i12 %v9, 7
  %v11 = call i12 @llvm.fshr.i12(i12 %v7, i12 %v8, i12 %v10)
  %v12 = trunc i64 %a to i12
  %v13 = icmp ugt i12 %v11, %v12
  %v14 = trunc i32 %v2 to i12
  %v15 = select i1 %v13, i12 %v14, i12 -257
  %v16 = zext i12 %v15 to i32
  %v17 = ashr i32 %v16, 8
  %v18 = zext i32 %v17 to i64
  ret i64 %v18
}
