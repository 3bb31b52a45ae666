// What the generated SVE programs share: inputs, slots for results, and the runner.
#include <arm_sve.h>

long write(int, const void *, unsigned long);

#define NOINLINE __attribute__((noinline))
#define VECTORIZE _Pragma("clang loop vectorize_width(scalable) interleave_count(1)")
#define SMALL(x) ((x) > 0 ? 7 : 2)
#define KEEP_PREDICATE(slot, p) (*(svbool_t *)out[slot].u8 = (p))
#define TYPES(X)                                                             \
  X(s8, int8_t) X(s16, int16_t) X(s32, int32_t) X(s64, int64_t)              \
  X(u8, uint8_t) X(u16, uint16_t) X(u32, uint32_t) X(u64, uint64_t)          \
  X(f16, float16_t) X(f32, float32_t) X(f64, float64_t)

// Room for four vectors of 2,048 bits, and for every offset that a statement adds.
enum { INPUTS = 1200, SLOT_BYTES = 1024, SLOTS = 12 };

#define INPUT(name, type) type in_##name[INPUTS];
#define VIEW(name, type) type name[SLOT_BYTES / sizeof(type)];
TYPES(INPUT)
uint32_t index_u32[INPUTS];
uint64_t index_u64[INPUTS];
union slot { TYPES(VIEW) } out[SLOTS];
// A first-faulting load may stop at the edge of a page.
_Alignas(4096) union slot aligned_page;

static inline void barrier(void) { __asm__ volatile("" ::: "memory"); }
NOINLINE uint64_t count_bits(svbool_t p) { return svcntp_b8(p, p); }
NOINLINE svbool_t pass_on(svbool_t p, svbool_t q) { return svzip1_b8(p, q); }

typedef void test(svbool_t all, svbool_t some, int n);

// Unoptimized, so that no pass under test touches it, and it compiles quickly.
__attribute__((optnone, noinline)) static int run(uint64_t x, test *const *tests, int count) {
  for (int i = 0; i < INPUTS; i++) {
    x = x * 6364136223846793005u + 1442695040888963407u;
    uint64_t bits = i % 5 ? x ^ x >> 29 : x >> 61;
    in_s8[i] = in_u8[i] = bits, in_s16[i] = in_u16[i] = bits;
    in_s32[i] = in_u32[i] = bits, in_s64[i] = in_u64[i] = bits;
    // Never zero, so that no NaN arises.
    in_f16[i] = in_f32[i] = in_f64[i] = ((int)(x >> 58) - 31.5) / 4;
    index_u32[i] = index_u64[i] = x >> 40 & 63;
    if (i < SLOT_BYTES / 4) aligned_page.f32[i] = in_f32[i];
  }
  for (int i = 0; i < count; i++) {
    uint64_t hash = 0;
    for (int n = 1; n <= 3; n++) {
      __builtin_memset(out, 0, sizeof out);
      svbool_t all = svptrue_b8();
      tests[i](all, svcmpgt(all, svld1(all, in_u8 + i + n), 90), n);
      for (uint64_t *word = out[0].u64; word < (uint64_t *)(out + SLOTS); word++)
        hash = (hash ^ hash >> 31 ^ *word) * 1099511628211u;
    }
    char line[17] = {[16] = '\n'};
    for (int digit = 16; digit--; hash >>= 4) line[digit] = "0123456789abcdef"[hash & 15];
    write(1, line, sizeof line);
  }
  return 0;
}
