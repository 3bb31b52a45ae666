// Kernels that keep more integers alive than x86-64 has registers. The argument names the one to
// run; it prints a checksum.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define KERNEL __attribute__((noinline)) uint64_t
#define EACH(X)                                                                                    \
  X(0, 1) X(1, 2) X(2, 3) X(3, 4) X(4, 5) X(5, 6) X(6, 7) X(7, 8) X(8, 9) X(9, 10) X(10, 11)       \
  X(11, 12) X(12, 13) X(13, 14) X(14, 15) X(15, 16) X(16, 17) X(17, 18) X(18, 19) X(19, 20)        \
  X(20, 21) X(21, 22) X(22, 23) X(23, 0)
#define LOAD(i, next) uint64_t x##i = from[i];
#define STORE(i, next) to[next * 7 % 24] = x##i;

// Nothing but loads and stores: all are read before any is written, since the arrays may overlap.
KERNEL permute(uint64_t *to, const uint64_t *from) {
  EACH(LOAD)
  EACH(STORE)
  return x0;
}

// One chain of dependent operations that runs through every value, and so through every spill.
KERNEL chain(uint64_t *to, const uint64_t *from) {
  EACH(LOAD)
#define STEP(i, next) x##next = (x##next << 7 | x##next >> 57) + x##i;
#pragma clang loop unroll(disable)
  for (int round = 0; round < 8; round++) {
    EACH(STEP)
  }
  EACH(STORE)
  return x0;
}

// Independent operations, limited by how many the core can start in a cycle.
KERNEL lanes(uint64_t *to, const uint64_t *from) {
  EACH(LOAD)
#define STIR(i, next) x##i ^= x##i >> (i + 3);
#pragma clang loop unroll(disable)
  for (int round = 0; round < 8; round++) {
    EACH(STIR)
  }
  EACH(STORE)
  return x0;
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  int is_permute = !strcmp(argv[1], "permute");
  uint64_t (*kernel)(uint64_t *, const uint64_t *) =
      is_permute ? permute : !strcmp(argv[1], "chain") ? chain : lanes;
  uint64_t state[24], sum = 0;
  for (int i = 0; i < 24; i++) state[i] = 0x9e3779b97f4a7c15u * (i + 1);
  for (int i = is_permute ? 4000000 : 400000; i--;) sum += kernel(state, state);
  printf("%llx\n", (unsigned long long)sum);
}
