; llc 22 makes a hardware loop whose count overflows, and so is taken for 1. bzip2 has such a loop.
target triple = "hexagon-unknown-linux-musl"

define i32 @f(i32 %start, ptr %text) {
entry:
  %is_due = icmp slt i32 %start, 0
  br i1 %is_due, label %loop, label %end
loop:
  %at = phi i32 [ %start, %entry ], [ %next, %latch ]
  %sum = phi i32 [ 0, %entry ], [ %more, %latch ]
  %place = getelementptr i8, ptr %text, i32 %sum
  %byte = load i8, ptr %place
  %is_end = icmp eq i8 %byte, 0
  br i1 %is_end, label %end, label %latch
latch:
  %wide = zext i8 %byte to i32
  %more = add i32 %sum, %wide
  %next = add nsw i32 %at, 8
  %goes_on = icmp slt i32 %next, 0
  br i1 %goes_on, label %loop, label %end
end:
  %r = phi i32 [ 0, %entry ], [ %sum, %loop ], [ %more, %latch ]
  ret i32 %r
}
