// A Hexagon program that exits with 0 if an alloca moves the stack pointer as far as it should.
__attribute__((noinline)) int growth(int size) {
  int before = __builtin_HEXAGON_A2_tfr((int)__builtin_stack_address());
  volatile char *bytes = __builtin_alloca(size);
  *bytes = 1;
  return before - (int)bytes;
}

void _start(void) {
  register int status __asm__("r0") = growth(64) < 64;
  register int exit_call __asm__("r6") = 93;
  __asm__ volatile("trap0(#1)" : : "r"(status), "r"(exit_call));
}
