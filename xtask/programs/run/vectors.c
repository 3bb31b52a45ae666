// Loops that the vectorizers take.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { N = 83 };
static volatile int count = N;
uint8_t b1[4 * N], b2[4 * N];
int16_t h1[N], h2[N];
int32_t w1[N], w2[N];
int64_t d1[N], d2[N];
float f1[N], f2[N];
double g1[N], g2[N];
static uint64_t seed = 1;

static int next(void) { return (seed = seed * 6364136223846793005 + 1442695040888963407) >> 32; }

__attribute__((noinline, optnone)) static void show(const char *name, const void *bytes, size_t size) {
  uint32_t hash = 0;
  for (size_t i = 0; i < size; i++) hash = hash * 33 + ((const uint8_t *)bytes)[i];
  printf("%s %08x\n", name, hash);
}

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAP(name, to, statement) \
  __attribute__((noinline)) static void name(int n) { \
    for (int i = 0; i < n; i++) statement; \
    show(#name, to, sizeof to); \
  }
#define FOLD(name, type, first, step) \
  __attribute__((noinline)) static void name(int n) { \
    type x = first; \
    for (int i = 0; i < n; i++) x = step; \
    type result = x; \
    show(#name, &result, sizeof result); \
  }
#define KERNELS(MAP, FOLD) \
  MAP(average, b1, b1[i] = (b1[i] + b2[i] + 1) >> 1) \
  MAP(saturate, b2, b2[i] = MIN(b1[i] + b2[i], 255)) \
  MAP(grey, h2, h2[i] = b1[3 * i] * 77 + b1[3 * i + 1] * 150 + b1[3 * i + 2] * 29) \
  MAP(interleave, b2, (b2[2 * i] = h1[i], b2[2 * i + 1] = w1[i] >> 5)) \
  MAP(reverse, h1, h1[i] += h2[n - 1 - i]) \
  MAP(high, h2, h2[i] = h1[i] * h2[i] >> 16) \
  MAP(widen, d1, d1[i] += (int64_t)w1[i] * w2[i] + b1[i]) \
  MAP(shifts, w1, w1[i] = (uint32_t)w1[i] << (w2[i] & 31) ^ w1[i] >> (b1[i] & 15)) \
  MAP(divide, w2, w2[i] = w2[i] / 7 + w1[i] % 16) \
  MAP(masked, w1, if (w2[i] > 0) w1[i] = h1[i] + i) \
  MAP(gather, w2, w2[i] ^= w1[b1[i] % 64]) \
  MAP(longs, d2, d2[i] = d1[i] > d2[i] ? (uint64_t)d1[i] * d2[i] : d2[i] >> 7) \
  MAP(bits, w1, w1[i] = __builtin_popcount(w1[i]) + __builtin_bswap32(w2[i])) \
  MAP(axpy, f1, f1[i] = f1[i] * 1.5f + f2[i]) \
  MAP(norm, g1, g1[i] = sqrt(fabs(g1[i])) / (g2[i] * g2[i] + 1)) \
  MAP(clamp, f2, f2[i] = f1[i] < f2[i] ? -f1[i] : MIN(f2[i], 99)) \
  MAP(to_float, g2, g2[i] = (float)w1[i] + (double)h1[i] + f1[i] + (uint32_t)w2[i]) \
  MAP(to_integer, h1, h1[i] = (int)f1[i] + (int)floor(g1[i])) \
  MAP(to_single, f1, f1[i] = g2[i] + d1[i]) \
  FOLD(total, uint32_t, 0, x + w1[i]) \
  FOLD(product, uint32_t, 1, x * (w2[i] | 1)) \
  FOLD(dot, int, 0, x + b1[i] * b2[i]) \
  FOLD(distance, int, 0, x + __builtin_abs(b1[i] - b2[i])) \
  FOLD(least, int16_t, 32767, MIN(x, h1[i])) \
  FOLD(parity, int64_t, 0, x ^ d1[i]) \
  FOLD(matches, long, 0, x + (b1[i] > 100)) \
  FOLD(any, int, 0, w1[i] == w2[7] ? 5 : x) \
  FOLD(ordered, double, 0, x + g1[i])
KERNELS(MAP, FOLD)

int main(void) {
  for (int i = 0; i < 4 * count; i++) b1[i] = next(), b2[i] = next();
  for (int i = 0; i < count; i++) {
    h1[i] = next(), h2[i] = next(), w1[i] = next(), w2[i] = next(), d1[i] = next(), d2[i] = seed >> 1;
    f1[i] = next() / 65536.f, f2[i] = next() % 200, g1[i] = next() / 3., g2[i] = next() % 9 - .5;
  }
#define CALL(name, ...) name(count), name(count - 70);
  KERNELS(CALL, CALL)
}
