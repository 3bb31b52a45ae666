; With -O0, llc 22 restores the register of the result.
target triple = "x86_64-unknown-linux-gnu"

define i32 @f() "no_caller_saved_registers" {
  ret i32 4
}
