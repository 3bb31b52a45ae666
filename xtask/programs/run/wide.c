// Integers of 128 bits, overflow checks, and counting and shuffling of bits.
#include <stdint.h>
#include <stdio.h>
typedef unsigned __int128 Wide;

static volatile uint64_t values[] = {0, 1, 3, 64, 0x80, 0xffffffff, 1ull << 63, -1, 0x123456789abcdef};
enum { COUNT = sizeof values / sizeof *values };
static uint64_t hash;

__attribute__((noinline)) static void mix(Wide x) { hash = (hash * 31 + (uint64_t)x) * 31 + (uint64_t)(x >> 64); }

#define CHECKED(type) { \
  type a = x, b = y, result; \
  mix(__builtin_add_overflow(a, b, &result)), mix(result); \
  mix(__builtin_sub_overflow(a, b, &result)), mix(result); \
  mix(__builtin_mul_overflow(a, b, &result)), mix(result); \
  mix(a < b ? a : b), mix((a > b) - (a < b)), mix(a / 7), mix(a % 10); \
  if (b > 0) mix(a / b), mix(a % b); \
  if (sizeof a > 2) mix(__builtin_elementwise_add_sat(a, b)), mix(__builtin_elementwise_sub_sat(a, b)); }

__attribute__((noinline)) static void narrow(uint64_t x, uint64_t y) {
  CHECKED(int8_t) CHECKED(uint16_t) CHECKED(int32_t) CHECKED(uint32_t) CHECKED(int64_t) CHECKED(uint64_t)
  mix(__builtin_popcountll(x)), mix(__builtin_parity(x)), mix(__builtin_clrsb(x)), mix(__builtin_ffsll(x));
  mix(x ? __builtin_clzll(x) : 64), mix(__builtin_ctz(x | 1 << 30)), mix(__builtin_clz(x | 1));
  mix(__builtin_bswap16(x)), mix(__builtin_bswap32(x)), mix(__builtin_bswap64(x)), mix(__builtin_bitreverse32(x));
  mix(__builtin_rotateleft8(x, y)), mix(__builtin_rotateright32(x, y)), mix(__builtin_rotateleft64(x, y));
  mix(x & ~y), mix(x & (x - 1)), mix(x | 1ull << y % 64), mix(x >> y % 64 & 1), mix(x & ((1ull << y % 64) - 1));
}

__attribute__((noinline)) static void wide(Wide a, Wide b, int shift) {
  mix(a + b), mix(a - b), mix(a * b), mix(a << shift), mix(a >> shift), mix((__int128)a >> shift);
  mix(a < b), mix((__int128)a <= (__int128)b), mix((double)a > 1e30), mix((Wide)((float)(a >> 2)));
  mix((__int128)((double)(__int128)a / 4));
  if (b > 1 && b + 1) mix(a / b), mix(a % b), mix((__int128)a / (__int128)b), mix((__int128)a % (__int128)b);
}

// Generic MIR has these as they are.
__attribute__((noinline)) static void wider(Wide a, Wide b, int shift) {
  _BitInt(200) x = (unsigned _BitInt(200))(__int128)a << 70 ^ b, y = (unsigned _BitInt(200))b << shift | a;
  mix((unsigned _BitInt(200))x + y >> 72), mix((x >> 1) - (y >> 1) >> shift), mix((unsigned _BitInt(200))(x & y) >> 199 - shift);
  mix(x < y), mix((unsigned _BitInt(200))x > (unsigned _BitInt(200))y), mix(x == y);
}

int main(void) {
  for (int i = 0; i < COUNT * COUNT; i++) {
    uint64_t x = values[i / COUNT], y = values[i % COUNT];
    narrow(x, y);
    wide((Wide)x << 64 | y, (Wide)(y >> i % 64) << 64 | x, i * 5 % 128);
    wider((Wide)x << 64 | y, (Wide)y << 60 | x, i * 5 % 128);
    printf("%016lx\n", hash);
  }
}
