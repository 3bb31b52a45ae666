// Runs each instruction under predicates that agree in the lowest bit of each element.
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { BYTES = 64 };
enum Vectors { DATA, OFFSETS, ADDRESSES };

struct Case {
  const char *name;
  void (*code)(void);
  int size;
  enum Vectors vectors;
};

struct State {
  uint8_t z[8][BYTES];
  uint8_t p[4][BYTES / 8];
  uint64_t x[2];
  uint8_t memory[8192];
};

#include "cases.h"

static struct State state;
static sigjmp_buf escape;

static void on_illegal(int signal) { siglongjmp(escape, signal); }

static uint8_t next(uint32_t *seed) { return (*seed = *seed * 1664525u + 1013904223u) >> 24; }

// Elements are active at random. `others` sets the bits between their lowest ones.
static struct State run(const struct Case *c, uint32_t pattern, int others) {
  uint32_t seed = 1;
  uint8_t *base = state.memory + 2048;
  for (size_t i = 0; i < sizeof state; i++) ((uint8_t *)&state)[i] = next(&seed) & (i % 2 ? 0x4f : 0xff);
  for (int i = 0; c->vectors != DATA && i < 8 * BYTES; i += c->size) {
    uint64_t value = i / c->size * 8 % 256 + (c->vectors == ADDRESSES ? (uint64_t)base : 0);
    memcpy(&state.z[0][0] + i, &value, c->size);
  }
  memset(state.p[0], 0, BYTES / 8);
  for (int bit = 0; bit < BYTES; bit++)
    state.p[0][bit / 8] |= (bit % c->size ? others : next(&pattern) & 1) << bit % 8;
  __asm__ volatile(
      ".irp n,0,1,2,3,4,5,6,7\n ldr z\\n, [%0, \\n, mul vl]\n .endr\n"
      ".irp n,0,1,2\n ldr p\\n, [%1, \\n, mul vl]\n .endr\n"
      "mov x0, %3\n mov x1, 3\n mov x3, 5\n setffr\n msr nzcv, xzr\n blr %4\n"
      "mrs x0, nzcv\n stp x0, x3, [%2]\n rdffr p3.b\n pfalse p0.b\n"
      ".irp n,0,1,2,3,4,5,6,7\n str z\\n, [%0, \\n, mul vl]\n .endr\n"
      ".irp n,0,1,2,3\n str p\\n, [%1, \\n, mul vl]\n .endr\n"
      :
      : "r"(state.z), "r"(state.p), "r"(state.x), "r"(base), "r"(c->code)
      : "x0", "x1", "x3", "x30", "z0", "z1", "z2", "z3", "z4", "z5", "z6", "z7", "p0", "p1", "p2", "p3", "cc",
        "memory");
  return state;
}

int main(void) {
  signal(SIGILL, on_illegal);
  for (const struct Case *c = cases; c->name; c++) {
    if (sigsetjmp(escape, 1)) {
      printf("illegal %s\n", c->name);
      continue;
    }
    int wrong = 0, matters = 0;
    struct State first = run(c, 1, 0);
    for (uint32_t pattern = 1; pattern < 5; pattern++) {
      struct State clean = run(c, pattern, 0), noisy = run(c, pattern, 1);
      wrong |= memcmp(&clean, &noisy, sizeof clean) != 0;
      matters |= memcmp(&clean, &first, sizeof clean) != 0;
    }
    printf("%s %s\n", wrong ? "wrong" : matters ? "confirmed" : "unseen", c->name);
  }
}
