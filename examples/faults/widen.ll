; With -global-isel, llc 22 widens the OR and keeps its flag, though the new upper bits may overlap.
target triple = "aarch64-unknown-linux-gnu"

define i64 @f(i64 %x) nounwind {
  %narrow = trunc i64 %x to i16
  %joined = or disjoint i16 %narrow, -2
  %wide = zext i16 %joined to i64
  ret i64 %wide
}
