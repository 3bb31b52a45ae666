// Small functions, each of which makes the back end use one more of MIR's features. All are run, and
// every result goes into the checksum that is printed. It needs no C library, and also compiles for
// AMDGPU.
#include <stdarg.h>
#include <stdint.h>

#define KEEP __attribute__((noinline))
typedef uint32_t u32;
typedef uint64_t u64;
typedef u32 lanes __attribute__((vector_size(16)));
struct record { u64 a, b, c, d; };
struct mixed { short small; float real; u32 word; uint8_t bytes[6]; };

static u64 checksum;
u32 counter, words[16], flag;
volatile u32 port[2];
const uint16_t table[8] = {3, 1, 4, 1, 5, 9, 2, 6};

KEEP void note(u64 value) { checksum = (checksum << 7 | checksum >> 57) + value * 0x9e3779b9u; }

KEEP int signed_sums(int a, int b) { return a + 5 > b ? (a * 4 + b) / 4 : (a - b) >> 2; }
KEEP u32 guarded_division(u32 a, u32 b) { return b ? a / b + a % b : 7; }
KEEP u64 extensions(int8_t a, uint16_t b, int c) { return (u64)a * b + (u32)c + ((u64)c << 9); }
KEEP u32 bit_tricks(u32 a, u32 b) { return __builtin_bswap32(a) ^ (a >> 5 & 63) ^ __builtin_clz(b | 1); }
KEEP u64 carries(u64 a, u64 b) { u64 sum; return __builtin_add_overflow(a, b, &sum) ? ~sum : sum; }
KEEP u32 lookup(u32 i) { return table[i & 7] + words[i & 15] + counter++; }

KEEP u32 dispatch(u32 which, u32 x) {
  switch (which & 7) {
  case 0: note(x); return 1;
  case 1: return x * 3;
  case 2: counter += x; return 2;
  case 3: return x ^ flag;
  case 4: return lookup(x);
  case 5: words[3] = x; return 9;
  default: return 0;
  }
}

KEEP u32 may_alias(u32 *p, u32 *q, u32 x) { *p = x; x = *q; p[1] = x + 1; return x + q[1]; }
KEEP void no_alias(u32 *restrict p, const u32 *restrict q) { p[0] = q[0] + 1; p[1] = q[1] * q[2]; }
static inline void scoped(u32 *restrict p, const u32 *restrict q) { p[0] = q[1]; p[1] = q[0] + 2; }
KEEP u32 scopes(u32 *p, u32 *q) { scoped(p, q); return q[2] + p[0]; }
KEEP u32 by_type(struct mixed *m, u32 *p) { m->small = *p; m->bytes[2] ^= 5; m->real += 1; return *p + m->word; }
KEEP struct record returned(const u64 *p, u64 k) { return (struct record){p[0] + k, p[1] ^ k, k, p[2]}; }
KEEP u64 copied(struct record r, u32 i) { r.b += i; return ((u64 *)&r)[i & 3]; }

KEEP u32 many(u32 a, u32 b, u32 c, u32 d, u32 e, u32 f, u32 g, u32 h, u32 i, u32 j) {
  return a + (b ^ c) - d + (e | f) + g * h + (i << 1) - j;
}

KEEP u32 calls_many(u32 x) { return many(x, 1, 2, x + 3, 4, 5, x >> 1, 7, x ^ 8, 9) + x; }
KEEP u32 tail(u32 a, u32 b) { return guarded_division(b + 1, a); }
KEEP u32 indirect(u32 f(u32, u32), u32 x) { return f(x, 3) + f(5, x); }
KEEP u32 early_exit(u32 *p, u32 x) { if (x & 1) return 0; note(*p); note(x); return *p + x; }

KEEP u32 spills(const volatile u32 *p) {
  u32 a = p[0], b = p[1], c = p[2], d = p[3], e = p[4], f = p[5], g = p[6], h = p[7];
  u32 i = p[8], j = p[9], k = p[10], l = p[11], m = p[12];
  note(a);
  return many(a, b, c, d, e, f, g, h, i, j) + k * l - m + (a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ i ^ j);
}

KEEP u32 loop(const u32 *p, u32 count) {
  u32 a = 1, b = 2;
#pragma clang loop unroll(disable) vectorize(disable)
  for (u32 i = 0; i < count; i++) { u32 next = a + p[i]; a = b; b = p[i] & 4 ? next : next * 3; }
  return a - b;
}

KEEP void fill(char *bytes, u32 count, u32 x) { while (count--) bytes[count] = x += 77; }
KEEP u32 buffer(u32 x) { char bytes[24]; fill(bytes, 24, x); return (uint8_t)bytes[x % 16]; }
KEEP u32 aligned(u32 x) { _Alignas(64) char bytes[4]; fill(bytes, 4, x); return (uint8_t)bytes[1]; }

KEEP u32 devices(u32 x) { port[0] = x; port[1] = x + 1; x = port[0]; return x + port[0]; }
KEEP u32 publish(u32 *p, u32 x) { *p = x; __atomic_store_n(&flag, 1, __ATOMIC_RELEASE); return p[1]; }
KEEP u32 consume(u32 *p) { return __atomic_load_n(&flag, __ATOMIC_ACQUIRE) ? *p : 0; }
KEEP u32 fenced(u32 *p) { *p += 1; __atomic_thread_fence(__ATOMIC_SEQ_CST); return p[1]; }
KEEP u32 counted(u32 *p, u32 x) { return __atomic_fetch_add(p, x, __ATOMIC_ACQ_REL) + p[1]; }
KEEP u32 exchanged(u32 *p, u32 old, u32 x) {
  return __atomic_compare_exchange_n(p, &old, x, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED) + old;
}

#ifdef __AMDGCN__
#define IN_OUT "+v"
#else
#define IN_OUT "+r"
#endif
KEEP u32 opaque(u32 *p, u32 x) { *p = x; __asm__ volatile("" : IN_OUT(x) : : "memory"); return *p + x; }
KEEP float reals(float a, float b) { return a < b ? a * 1.37f + b : b - 0.3f; }
KEEP int doubles(double a, int b) { note(b); return (int)(a + b + 0.1); }
KEEP float loosely(float a, float b) {
#pragma clang fp reassociate(on) contract(fast)
  return a * b + (a + 2) + 4;
}
KEEP void vectors(lanes *p, const lanes *q) { *p = (*p + *q) ^ (lanes){1, 20, 300, 4000}; }

#ifdef __AMDGCN__
__attribute__((address_space(3), loader_uninitialized)) u32 shared[64];

__attribute__((amdgpu_kernel)) void neighbours(__attribute__((address_space(1))) u32 *out) {
  u32 lane = __builtin_amdgcn_workitem_id_x() & 63;
  shared[lane] = out[lane];
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  out[lane] = shared[lane ^ 1];
}

KEEP u32 across_lanes(u32 x) {
  u32 moved = __builtin_amdgcn_update_dpp(0, x, 0x111, 15, 15, 0);
  return x > 9 ? __builtin_amdgcn_readfirstlane(x) : moved + x;
}
#else
#ifdef __hexagon__
void abort(void);
uintptr_t __stack_chk_guard = 0x5a5a5a00;
void __stack_chk_fail(void) { abort(); }
u32 own;
#else
_Thread_local u32 own;
#endif

KEEP u32 per_thread(u32 x) { return own += x; }
KEEP u32 dynamic(u32 x) { char bytes[x % 8 + 2]; fill(bytes, sizeof bytes, x); return (uint8_t)bytes[1]; }

KEEP u32 variadic(u32 count, ...) {
  va_list list;
  va_start(list, count);
  u32 first = va_arg(list, u32), second = count > 1 ? va_arg(list, u32) : 0;
  va_end(list);
  return first - second;
}

long write(int, const void *, unsigned long);

int main(void) {
  static const u32 edges[] = {0, 1, 2, 5, 0x7f, 0x80, 0xffff, 0x7fffffff, 0x80000000, 0xffffffff};
  u32 seed = 1;
  for (u32 round = 0; round < 200; round++) {
    for (u32 i = 0; i < 16; i++) words[i] = seed = seed * 1664525 + 1013904223;
    u32 x = round < 100 ? edges[round % 10] : seed >> 3, y = round < 100 ? edges[round / 10] : words[2];
    u32 *p = words + round % 3, *q = words + round % 4;
    u64 wide[3] = {(u64)x << 32 | y, (u64)y << 31, seed};
    struct mixed m = {1, 2, x, {0}};
    lanes pair[2] = {{x, y, 3, seed}, {y, 2, seed, x}};
    struct record r = returned(wide, y);
    note(signed_sums((int)x >> 4, (int)y >> 4)), note(guarded_division(x, y));
    note(extensions(x, y, seed)), note(bit_tricks(x, y)), note(carries(wide[0], wide[1] << 1));
    note(lookup(x)), note(dispatch(round, y)), note(may_alias(p, q, x)), no_alias(p, q + 8);
    note(scopes(p + 8, q)), note(by_type(&m, p)), note(m.small + m.bytes[2] + (int)m.real);
    note(r.a), note(r.b), note(r.c), note(r.d), note(copied(r, round)), note(calls_many(x));
    note(tail(x, y)), note(indirect(tail, x)), note(early_exit(p, x)), note(spills(p));
    note(loop(p, round % 9)), note(buffer(x)), note(aligned(y)), note(devices(x)), note(port[1]);
    flag = round & 1;
    note(consume(q)), note(publish(p, x)), note(fenced(q)), note(counted(p, y));
    note(exchanged(p, round & 2 ? *p : x, y)), note(opaque(q, x));
    note((int)(reals(x % 256, y % 128) * 64)), note(doubles(x % 1024, y % 4096));
    note((int)loosely(x % 64, y % 32)), vectors(pair, pair + (round & 1));
    note(per_thread(x)), note(dynamic(y)), note(variadic(1 + round % 2, x, y));
    for (u32 i = 0; i < 16; i++) note(words[i] + pair[0][i & 3]);
  }
  char text[17] = {[16] = '\n'};
  for (u32 i = 0; i < 16; i++) text[i] = "0123456789abcdef"[checksum >> 4 * i & 15];
  return write(1, text, sizeof text) != sizeof text;
}
#endif
