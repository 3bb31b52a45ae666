// Compresses and expands generated data at each level and strategy, and prints checksums.
#include <stdio.h>
#include <string.h>

#include "zlib.h"

int main(void) {
  fill();
  for (int level = 0; level <= 9; level++)
    for (int strategy = 0; strategy <= (level == 6 ? Z_FIXED : 0); strategy++) {
      int window = level % 2 ? 31 : 12;
      z_stream out = {plain, SIZE, 0, packed, sizeof packed};
      deflateInit2(&out, level, Z_DEFLATED, window, 8, strategy);
      if (deflate(&out, Z_FINISH) != Z_STREAM_END) return 1;
      z_stream in = {packed, out.total_out, 0, expanded};
      memset(expanded, 0, SIZE);
      inflateInit2(&in, window);
      do in.avail_out = SIZE - in.total_out < 999 ? SIZE - in.total_out : 999;
      while (inflate(&in, Z_NO_FLUSH) == Z_OK);
      if (memcmp(plain, expanded, SIZE)) return 2;
      printf("%d %d %lu %08lx %08lx\n", level, strategy, out.total_out,
             crc32(0, packed, out.total_out), adler32(1, packed, out.total_out));
      deflateEnd(&out), inflateEnd(&in);
    }
  return 0;
}
