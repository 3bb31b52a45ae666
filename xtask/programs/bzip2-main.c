// Compresses and expands generated data with both sorts and both decoders, and prints checksums.
#include <stdio.h>
#include <string.h>

#include "bzlib.h"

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
