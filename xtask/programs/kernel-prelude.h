/* Each kernel is written for one work-item `t` of a group of 100, which owns every 100th word of
   `memory`. On the host, each work-item is a thread. No result depends on the bits of a NaN. */
#pragma clang fp contract(off)
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef long long i64;
typedef u16 Shorts __attribute__((ext_vector_type(2)));
typedef float Floats __attribute__((ext_vector_type(2)));
typedef u32 Words __attribute__((ext_vector_type(4), aligned(4)));
enum { THREADS = 100, WORDS = 8 * THREADS };
#define M(slot) memory[t + THREADS * (slot)]
#define APART static __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))
#define AS(type, value) __builtin_bit_cast(type, value)
#define AT(space, type, place) (*(space type *)&(place))

#ifdef __AMDGPU__
#define GLOBAL __attribute__((address_space(1)))
#define LOCAL __attribute__((address_space(3)))
#define SHARED static LOCAL __attribute__((loader_uninitialized))
#define KERNEL(name) __attribute__((amdgpu_kernel)) void name(GLOBAL u32 *memory, u32 u, u32 v)
/* With fewer, and no accumulation registers, llc finds no room for its spills round a call. */
#ifdef __gfx90a__
#define SPARE 0
#else
#define SPARE 10
#endif
#define FEW_REGISTERS(vector, scalar) __attribute__((amdgpu_num_vgpr(vector + SPARE), amdgpu_num_sgpr(scalar)))
#define LANE u32 t = __builtin_amdgcn_workitem_id_x()
#define GROUP_SIZE __builtin_amdgcn_workgroup_size_x()
#define FENCE __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup")
#define BARRIER (FENCE, __builtin_amdgcn_s_barrier(), FENCE)
#else
#include <pthread.h>
#include <stdio.h>
#define GLOBAL
#define LOCAL
#define SHARED static
#define KERNEL(name) static void name(u32 *memory, u32 u, u32 v, u32 t)
#define FEW_REGISTERS(vector, scalar)
#define LANE
#define GROUP_SIZE THREADS
#define BARRIER pthread_barrier_wait(&barrier)
static pthread_barrier_t barrier;
#endif

SHARED u32 shared[4 * THREADS];
SHARED u64 wide[THREADS];
static const u32 table[16] = {2, 3, 5, 7, 1u << 31, 13, 0, 19, 0xffff, 29, 31, -1, 41, 0x800000, 47, 53};

INLINE float single(u32 bits) { return AS(float, bits) == AS(float, bits) ? AS(float, bits) : 0.75f; }
INLINE double twofold(u64 bits) { return AS(double, bits) == AS(double, bits) ? AS(double, bits) : -3; }
INLINE u32 of_single(float x) { return x == x ? AS(u32, x) : 1; }
INLINE u64 of_double(double x) { return x == x ? AS(u64, x) : 1; }
INLINE u32 of_half(_Float16 x) { return x == x ? AS(u16, x) : 1; }
#define FITS(x, most) (__builtin_elementwise_abs(x) < (most) ? (x) : 5)

APART u32 sum(const u32 *words, u32 count) {
  u32 all = 1;
  for (u32 i = 0; i < count; i++) all = all * table[i] + words[i];
  return all;
}

APART u32 nested(u32 a, u32 b) {
  u32 words[8];
  for (u32 i = 0; i < 8; i++) words[i] = a * i ^ b;
  return a & 1 ? sum(words, b & 7) + a : sum(words + 1, 3) - b;
}

APART double blend(double x, float y, u64 z) { return z & 1 ? x * y : x - (double)z; }
APART u32 forward(u32 a, u32 b) { return nested(b, a + 1); }

/* The last arguments go on the stack. */
#define NINE(f, n) f(n##0), f(n##1), f(n##2), f(n##3), f(n##4), f(n##5), f(n##6), f(n##7), f(n##8)
#define PARAMETER(n) u64 x##n
#define MIX(n) all = all * 3 + x##n
#define ARGUMENT(n) w * n + a
APART u64 many(NINE(PARAMETER, 1), NINE(PARAMETER, 2)) {
  u64 all = 0;
  return NINE(MIX, 1), NINE(MIX, 2);
}
#define MANY many(NINE(ARGUMENT, 1), NINE(ARGUMENT, 2))

/* What a neighbour in the same four has, which of those four have a bit, and what the first of 32 has. */
#ifdef __AMDGPU__
#define NEIGHBOUR(x) __builtin_amdgcn_ds_bpermute(4 * (t ^ 3), x)
#define OWN_LANE __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0))
#define VOTES(x) (u32)(__builtin_amdgcn_ballot_w64((x) & 1) >> (OWN_LANE & ~3) & 15)
#define LEADER(x) (OWN_LANE < 32 ? __builtin_amdgcn_readfirstlane(x) : __builtin_amdgcn_readlane(x, 32))
#else
static u32 *exchanged(u32 t, u32 x) {
  static u32 all[THREADS];
  return BARRIER, all[t] = x, BARRIER, all;
}
static u32 votes(const u32 *four) { return four[0] | four[1] << 1 | four[2] << 2 | four[3] << 3; }
#define NEIGHBOUR(x) exchanged(t, x)[t ^ 3]
#define VOTES(x) votes(exchanged(t, (x) & 1) + (t & ~3))
#define LEADER(x) exchanged(t, x)[t & ~31]

static u32 words[2 + WORDS];
static void (*running)(u32 *, u32, u32, u32);
static void *work(void *t) { return running(words + 2, words[0], words[1], (u64)t), NULL; }

/* Prints one line: the name, the uniform arguments, and the memory before and after. */
static void run(const char *name, void kernel(u32 *, u32, u32, u32), u32 seed) {
  pthread_t threads[THREADS];
  printf("%s", name);
  for (int i = 0; i < 2 + WORDS; i++) {
    seed = seed * 1664525 + 1013904223;
    words[i] = seed >> 29 ? seed ^ seed >> 15 : table[seed >> 8 & 15];
    printf(" %u", words[i]);
  }
  running = kernel;
  pthread_barrier_init(&barrier, NULL, THREADS);
  for (u64 t = 0; t < THREADS; t++) pthread_create(threads + t, NULL, work, (void *)t);
  for (u64 t = 0; t < THREADS; t++) pthread_join(threads[t], NULL);
  pthread_barrier_destroy(&barrier);
  for (int i = 2; i < 2 + WORDS; i++) printf(" %u", words[i]);
  printf("\n");
}
#endif
