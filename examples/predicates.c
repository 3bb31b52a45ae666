// Three loops over three element sizes. Each gets its own all-active predicate from llc.
#include <stdint.h>
#include <stdio.h>

enum { COUNT = 256 };
static int8_t bytes[COUNT];
static int32_t words[COUNT];
static int64_t longs[COUNT];

__attribute__((noinline)) void shrink(void) {
  for (int i = 0; i < COUNT; i++) longs[i] /= 5;
  for (int i = 0; i < COUNT; i++) words[i] /= 3;
  for (int i = 0; i < COUNT; i++) bytes[i] = bytes[i] < 0 ? -bytes[i] : bytes[i];
}

int main(void) {
  int64_t sum = 0;
  for (int i = 0; i < COUNT; i++) bytes[i] = i - 100, words[i] = i * 1000, longs[i] = i * 77;
  shrink();
  for (int i = 0; i < COUNT; i++) sum += bytes[i] + words[i] + longs[i];
  printf("%lld\n", (long long)sum);
}
