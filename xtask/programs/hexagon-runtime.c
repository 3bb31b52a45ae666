// The least that a freestanding program needs on Hexagon Linux: a start, output, the memory
// functions, and the division helpers that the compiler calls.
#include <stddef.h>
#include <stdint.h>

static long system_call(long number, long a, long b, long c) {
  register long r6 __asm__("r6") = number, r0 __asm__("r0") = a;
  register long r1 __asm__("r1") = b, r2 __asm__("r2") = c;
  __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r6), "r"(r1), "r"(r2) : "memory");
  return r0;
}

long write(int file, const void *bytes, unsigned long count) {
  return system_call(64, file, (long)bytes, count);
}

void exit(int status) {
  for (;;) system_call(94, status, 0, 0);
}

void abort(void) { exit(134); }

int main(int, char **);

void _start(void) {
  static char *arguments[] = {"program", 0};
  exit(main(1, arguments));
}

void *memmove(void *to, const void *from, size_t count) {
  volatile char *t = to;
  const char *f = from;
  if (t < f)
    while (count--) *t++ = *f++;
  else
    while (count--) t[count] = f[count];
  return to;
}

void *memcpy(void *to, const void *from, size_t count) { return memmove(to, from, count); }

void *__hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void *to, const void *from, size_t count) {
  return memmove(to, from, count);
}

void *memset(void *to, int byte, size_t count) {
  for (volatile char *t = to; count--;) *t++ = byte;
  return to;
}

int memcmp(const void *left, const void *right, size_t count) {
  for (const unsigned char *l = left, *r = right; count--; l++, r++)
    if (*l != *r) return *l - *r;
  return 0;
}

uint64_t __hexagon_udivdi3(uint64_t dividend, uint64_t divisor) {
  uint64_t quotient = 0;
  for (int bit = 63; bit >= 0; bit--)
    if (dividend >> bit >= divisor) dividend -= divisor << bit, quotient |= 1ull << bit;
  return quotient;
}

static uint64_t magnitude(int64_t x) { return x < 0 ? -(uint64_t)x : x; }

int64_t __hexagon_divdi3(int64_t a, int64_t b) {
  uint64_t quotient = __hexagon_udivdi3(magnitude(a), magnitude(b));
  return (a ^ b) < 0 ? -quotient : quotient;
}

uint64_t __hexagon_umoddi3(uint64_t a, uint64_t b) { return a - __hexagon_udivdi3(a, b) * b; }
int64_t __hexagon_moddi3(int64_t a, int64_t b) { return a - (uint64_t)__hexagon_divdi3(a, b) * b; }
uint32_t __hexagon_udivsi3(uint32_t a, uint32_t b) { return __hexagon_udivdi3(a, b); }
uint32_t __hexagon_umodsi3(uint32_t a, uint32_t b) { return __hexagon_umoddi3(a, b); }
int32_t __hexagon_divsi3(int32_t a, int32_t b) { return __hexagon_divdi3(a, b); }
int32_t __hexagon_modsi3(int32_t a, int32_t b) { return __hexagon_moddi3(a, b); }
