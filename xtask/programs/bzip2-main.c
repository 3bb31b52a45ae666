// Compresses and expands generated data with both sorts and both decoders, and prints checksums.
#include <stdio.h>
#include <string.h>

#include "bzlib.h"

enum { SIZE = 150000 };
static unsigned char plain[SIZE], packed[2 * SIZE], expanded[SIZE];

// Noise, runs and repeats of earlier text.
static void fill(void) {
  unsigned x = 1;
  for (int at = 0; at < SIZE;) {
    x = x * 1664525u + 1013904223u;
    int back = (x >> 8) % (x & 64 ? 3 : 20000) + 1;
    if (x >> 30 || back > at)
      plain[at++] = 32 + (x >> 16) % 40;
    else
      for (int left = x >> 24; left-- && at < SIZE; at++) plain[at] = plain[at - back];
  }
}

int main(void) {
  fill();
  for (int round = 0; round < 2; round++) {
    unsigned size = sizeof packed, back = SIZE, sum = 0;
    if (BZ2_bzBuffToBuffCompress((char *)packed, &size, (char *)plain, SIZE, 1 + round, 0, round ? 1 : 100))
      return 1;
    memset(expanded, 0, SIZE);
    if (BZ2_bzBuffToBuffDecompress((char *)expanded, &back, (char *)packed, size, round, 0)) return 2;
    if (back != SIZE || memcmp(plain, expanded, SIZE)) return 3;
    for (unsigned i = 0; i < size; i++) sum = sum * 31 + packed[i];
    printf("%d %u %08x\n", round, size, sum);
  }
  return 0;
}
