// The data that the compressors are given. It is put in front of their mains.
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

