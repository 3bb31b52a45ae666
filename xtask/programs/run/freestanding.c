// For a machine without a C library: floating point, variadic calls, `alloca`, switches, loops that
// become hardware loops, short vectors and atomics. It prints hashes.
#include <stdarg.h>
#include <stdint.h>
#define APART __attribute__((noinline))
long write(int, const void *, unsigned long);

static volatile int one = 1;
static uint64_t hash;
APART static void mix(uint64_t x) { hash = (hash ^ x) * 0x100000001b3 + (x >> 29); }
static void mix_double(double x) { mix(x == x ? __builtin_bit_cast(uint64_t, x) : 1); }

APART static void show(void) {
  char line[17] = {[16] = '\n'};
  for (int i = 0; i < 16; i++) line[i] = "0123456789abcdef"[hash >> 4 * i & 15];
  write(1, line, sizeof line);
}

static volatile double values[] = {0, -0., 1, -2.5, 3.5, 1e-310, 1e-41, .1, 16777217, -1e9, 3e38, 1e300, __builtin_inf(), __builtin_nan("")};
enum { COUNT = sizeof values / sizeof *values };

APART void floats(float x, float y, double d, double e) {
  mix_double(x + y), mix_double(x - y), mix_double(x * y), mix_double(x / y), mix_double(-x);
  mix_double(d + e), mix_double(d - e), mix_double(d * e), mix_double(x < y ? d : e), mix_double(x * y + 3);
  mix(x < y), mix(x <= y), mix(x == y), mix(d != e), mix(!(d > e)), mix(__builtin_isunordered(d, e));
  if (d > -2e9 && d < 2e9) mix((int)d), mix((int64_t)(x * 1e6f)), mix_double((int)x), mix_double((float)(int64_t)d);
}

APART double sum(const char *kinds, ...) {
  va_list list;
  va_start(list, kinds);
  double total = 0;
  for (; *kinds; kinds++)
    total = total * 1.5 + (*kinds == 'd' ? va_arg(list, double) : *kinds == 'l' ? va_arg(list, int64_t) : va_arg(list, int));
  va_end(list);
  return total;
}

typedef struct { int words[9]; } Large;
APART Large shifted(Large large, int by) {
  for (int i = 0; i < 9; i++) large.words[i] += by * i;
  return large;
}
APART int64_t many(int a, int64_t b, char c, short d, int64_t e, int f, int64_t g) { return a - b + c * d - e + (f ^ g); }

APART int dynamic(int count) {
  _Alignas(64) int aligned[20];
  volatile char *bytes = __builtin_alloca(count * 100);
  for (int i = 0; i < 20; i++) bytes[i * count] = aligned[i] = i * count;
  int64_t called = many(1, 2, 3, 4, 5, aligned[count], 7);
  return called + bytes[0] + bytes[count] + (uintptr_t)aligned % 64;
}

APART int odd(unsigned n);
APART int even(unsigned n) { return n ? odd(n - 1) : 1; }
APART int odd(unsigned n) { return n ? even(n - 1) : 0; }
int (*volatile parities[])(unsigned) = {even, odd};
APART int through(int (*function)(unsigned), unsigned n) { return function(n + 1); }
APART int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
APART void perhaps(int n, int64_t *to) {
  if (n & 1) mix(n);
  if (n & 2) *to /= n;
}

APART int choose(int key, int x) {
  switch (key) {
  case 0: return x * 3;
  case 1: return even(x);
  case 2: x += 9;
  case 3: return x / key;
  case 4: return fibonacci(x % 12);
  case 6: return x << 4;
  case 7: return -x;
  default: return 11;
  }
}

int16_t halves[64];
uint8_t bytes[64];
APART int loops(int count) {
  int total = 0;
  for (int i = 0; i < count; i++) halves[i] = i * i - 300, bytes[i] = total += i * 7;
  for (int i = 0; i < count; i++)
    for (int j = 0; j < count; j++) total += halves[i] * bytes[j];
  for (int i = 0; i < 50; i++) total ^= halves[i] > 0 ? halves[i] << 3 : bytes[i]++;
  return total;
}

typedef int16_t Halves __attribute__((vector_size(8)));
typedef uint8_t Bytes __attribute__((vector_size(8)));
APART void vectors(Halves a, Halves b) {
  mix((uint64_t)(a + b)), mix((uint64_t)(a * b)), mix((uint64_t)(a >> 3)), mix((uint64_t)(a > b));
  mix((uint64_t)((Bytes)a - (Bytes)b)), mix((uint64_t)__builtin_shufflevector(a, b, 0, 4, 2, 6));
}

int main(void) {
  for (int i = 0; i < COUNT * COUNT; i++) floats(values[i / COUNT], values[i % COUNT], values[i / COUNT], values[i % COUNT]), show();
  mix_double(sum("idl", one, 2.5, 3LL << 40)), mix_double(sum("ddiiild", 1., 2., 3, 4, 5, 6LL, .5)), show();
  Large large = {{1, 2, 3, 4, 5, 6, 7, 8, one}};
  mix(shifted(large, 3).words[8]), mix(large.words[8]), mix(dynamic(5 * one)), show();
  for (int key = -one; key < 9; key++) {
    int64_t wide = hash;
    perhaps(key, &wide), mix(wide), mix(choose(key, 50 + key)), mix(parities[key & 1](key + 100));
    mix(through(even, key + 1)), mix(loops(key + 50)), vectors((Halves)hash, (Halves)(hash * 77)), show();
  }
  static int cell = 5;
  static int64_t pair = 6;
  mix(__atomic_fetch_add(&cell, one, __ATOMIC_SEQ_CST)), mix(__sync_val_compare_and_swap(&pair, 6, one));
  mix(cell), mix(pair), show();
  return 0;
}
