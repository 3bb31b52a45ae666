// What the generated programs of high register pressure share.
#include <stdint.h>

long write(int, const void *, unsigned long);

#pragma STDC FP_CONTRACT OFF
#define NOINLINE __attribute__((noinline))
#define ROLLED _Pragma("clang loop unroll(disable) vectorize(disable) interleave(disable)")
#define REPEAT(i, n) ROLLED for (int i = 0; i < (n); i++)

#ifdef __x86_64__
#define WINDOWS __attribute__((ms_abi))
#define ZERO(n) "xorps %%xmm" #n ", %%xmm" #n "\n"
#define CLOBBER_VECTORS() \
  __asm__ volatile(ZERO(0) ZERO(1) ZERO(5) ZERO(15) ::: "xmm0", "xmm1", "xmm5", "xmm15")
// Really destroys all that a call may, so that a value left there is missed.
#define DESTROY_VECTORS()                                                                      \
  __asm__ volatile(ZERO(0) ZERO(1) ZERO(2) ZERO(3) ZERO(4) ZERO(5) ZERO(6) ZERO(7) ZERO(8)     \
                   ZERO(9) ZERO(10) ZERO(11) ZERO(12) ZERO(13) ZERO(14) ZERO(15)               \
                   ::: "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                   "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")
#else
#define WINDOWS
#define CLOBBER_VECTORS() ((void)0)
#define DESTROY_VECTORS() __asm__ volatile("")
#endif

#define VECTOR(bytes) \
  typedef uint32_t vector##bytes __attribute__((vector_size(bytes), aligned(4), may_alias));
VECTOR(16) VECTOR(32) VECTOR(64)

uint8_t memory8[64];
uint16_t memory16[64];
uint32_t memory32[64];
uint64_t memory64[64];

NOINLINE uint64_t mix(uint64_t a, uint64_t b) {
  DESTROY_VECTORS();
  return (a ^ a >> 29) * 0x9e3779b97f4a7c15u + b;
}

NOINLINE uint64_t mix_many(uint64_t a, uint32_t b, uint16_t c, uint8_t d, uint64_t e, uint32_t f,
                           uint16_t g, uint8_t h) {
  return mix(a + b + 3 * c + 5 * d, e + f + 7 * g + 9 * h);
}

// Under the Windows convention, XMM6 to XMM15 survive the call.
NOINLINE WINDOWS uint64_t mix_preserving(uint64_t a) { return mix(a, 1) + 1; }

NOINLINE double halve(double x) { return x / 2; }

NOINLINE static void fill(uint64_t x) {
  REPEAT(i, 64) memory8[i] = memory16[i] = memory32[i] = memory64[i] = x = mix(x, i + 1);
}

NOINLINE static uint64_t checksum(void) {
  uint64_t sum = 0;
  REPEAT(i, 64) sum = mix(sum, memory8[i] + memory16[i] + memory32[i] + memory64[i]);
  return sum;
}

NOINLINE static void print(uint64_t value) {
  char line[17] = {[16] = '\n'};
  REPEAT(i, 16) line[i] = "0123456789abcdef"[value >> (60 - 4 * i) & 15];
  write(1, line, sizeof line);
}
