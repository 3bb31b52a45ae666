// Calls of all kinds, frames, switches, thread-local variables and atomics.
#include <alloca.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#define APART __attribute__((noinline))

typedef struct { long words[9]; } Large;
typedef struct { float x, y; int tag; } Small;
static volatile int one = 1;
_Thread_local long counter = 40;
static int started;
__attribute__((constructor)) static void start(void) { started = one; }

APART double sum(const char *kinds, ...) {
  va_list list, copy;
  va_start(list, kinds);
  va_copy(copy, list);
  double total = 0;
  for (; *kinds; kinds++)
    total = total * 1.5 + (*kinds == 'd'   ? va_arg(copy, double)
                           : *kinds == 'l' ? va_arg(copy, long)
                                           : va_arg(copy, int));
  va_end(copy), va_end(list);
  return total;
}

APART long many(int a, char b, long c, short d, long e, int f, long g, int h, long i, char j, long k) {
  return a - b + c * d - e + (f ^ g) + h * i - j * k;
}
APART long forwarded(int a, long c) { return a > 3 ? many(a, 2, c, 4, 5, 6, 7, 8, 9, 10, 0x12345678) : c; }
APART Large shifted(Large large, int by) {
  for (int i = 0; i < 9; i++) large.words[i] += by * i;
  return large;
}
APART Small swapped(Small small) { return (Small){small.y, small.x, ~small.tag}; }

APART int dynamic(int count) {
  _Alignas(64) int aligned[20];
  int total = 0;
  for (int round = 1; round < 4; round++) {
    volatile int sized[count + round];
    for (int i = 0; i < count + round; i++) sized[i] = aligned[i % 20] = i * round;
    total += sized[count] + aligned[count % 3];
  }
  volatile char *bytes = alloca(count * 100);
  bytes[count * 100 - 1] = 3;
  return total + bytes[count * 100 - 1] + (uintptr_t)aligned % 64 + forwarded(count, total);
}

APART int deep(int n) {
  volatile char pad[40000];
  pad[n] = n;
  return n ? deep(n - 1) * 3 + pad[n] : 1;
}

APART int odd(unsigned n);
APART int even(unsigned n) { return n ? odd(n - 1) : 1; }
APART int odd(unsigned n) { return n ? even(n - 1) : 0; }
int (*volatile parities[])(unsigned) = {even, odd};
int (*table[])(unsigned) = {odd, even};
APART int through(int (*function)(unsigned), unsigned n) { return function(n + 1); }
APART int indexed(unsigned n) { return table[n & 1](n); }
APART int after(unsigned n) { return table[n & 1](n) + 2; }
APART __attribute__((minsize)) int perhaps(unsigned n) { return n > 4 ? even(n) : 7; }

APART int choose(int key, int x) {
  switch (key) {
  case 0: return x * 3;
  case 1: return even(x);
  case 2: x += 9;
  case 3: return x / 7;
  case 4: return forwarded(x, 3);
  case 6: return x << 4;
  case 7: return -x;
  case 8: return x ^ 5;
  case 9: return odd(x);
  case 10: return x * x;
  case 11: return x >> 2;
  case 12: return x | 64;
  case 13: return ~x;
  case 14: return x - 70;
  case 1000: return x % 5;
  default: return 11;
  }
}

APART int threaded(const char *code) {
  static void *const steps[] = {&&add, &&twice, &&end};
  int value = 0;
add: value += 3;
  goto *steps[*code++ - '0'];
twice: value *= 2;
  goto *steps[*code++ - '0'];
end: return value;
}

#define ATOMICS(type) { \
  static type cells[8] = {1, 2, -3, 4, 5, 6, 7, 8}; \
  type *cell = cells + 1 + one, expected = 9; \
  long all = __atomic_fetch_add(cell, 5, __ATOMIC_SEQ_CST); \
  all = all * 3 + __atomic_fetch_sub(cell, one, __ATOMIC_ACQUIRE); \
  all = all * 3 + __atomic_fetch_nand(cell, 77, __ATOMIC_RELEASE); \
  all = all * 3 + __atomic_fetch_max(cell, (type)-9, __ATOMIC_RELAXED); \
  all = all * 3 + __atomic_fetch_min(cell, 3, __ATOMIC_RELAXED); \
  all = all * 3 + __atomic_fetch_xor(cell, 21, __ATOMIC_ACQ_REL); \
  all = all * 3 + __atomic_fetch_or(cell, 64, __ATOMIC_RELAXED); \
  all = all * 3 + __atomic_fetch_and(cell, 111, __ATOMIC_RELAXED); \
  all = all * 3 + __atomic_exchange_n(cell, 8 + one, __ATOMIC_SEQ_CST); \
  for (int i = 0; i < 2; i++) all += __atomic_compare_exchange_n(cell, &expected, 30, 0, 5, 5); \
  __atomic_thread_fence(__ATOMIC_SEQ_CST); \
  __atomic_store_n(cells, expected, __ATOMIC_RELEASE); \
  printf("%ld %d %d\n", all, (int)__atomic_load_n(cells, __ATOMIC_ACQUIRE), (int)cells[3]); }

int main(void) {
  printf("%d %a %a\n", started, sum("idl", one, 2.5, 3L << 40), sum("i", 7));
  printf("%a\n", sum("dddddddddiiiiiiiild", 1., 2., 3., 4., 5., 6., 7., 8., 9., 1, 2, 3, 4, 5, 6, 7, 8, 9L, .5));
  Large large = {{1, 2, 3, 4, 5, 6, 7, 8, one}};
  Small small = swapped((Small){one, 2.5f, 4});
  printf("%ld %ld %g %g %d\n", shifted(large, 3).words[8], large.words[8], small.x, small.y, small.tag);
  printf("%d %d %d\n", dynamic(5 * one), deep(6 * one), threaded(one ? "01102" : ""));
  for (int key = -one; key < 16; key++)
    printf("%d %d %d %d %d %ld\n", choose(key, 50 + key), parities[key & 1](key + 100),
           through(even, key + 1), indexed(key + 1) + after(key + 1), perhaps(key + 1), counter += key);
  ATOMICS(signed char) ATOMICS(unsigned short) ATOMICS(int) ATOMICS(long)
}
