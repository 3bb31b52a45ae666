// Scalar work for timing interpreters: a sieve, a sort, a hash and recursion.
#include <stdio.h>

enum { N = 200000 };
static unsigned char composite[N];
static unsigned keys[N];

static int sieve(void) {
  int count = 0;
  for (int i = 2; i < N; i++)
    if (!composite[i]) {
      count++;
      for (int j = 2 * i; j < N; j += i) composite[j] = 1;
    }
  return count;
}

static void sort(unsigned *first, unsigned *last) {
  while (first < last) {
    unsigned pivot = first[(last - first) / 2], *low = first, *high = last;
    while (low <= high) {
      while (*low < pivot) low++;
      while (*high > pivot) high--;
      if (low > high) break;
      unsigned kept = *low;
      *low++ = *high, *high-- = kept;
    }
    sort(first, high);
    first = low;
  }
}

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

int main(void) {
  unsigned hash = 1;
  for (int i = 0; i < N; i++) keys[i] = hash = hash * 1664525 + 1013904223;
  sort(keys, keys + N - 1);
  for (int i = 0; i < N; i++) hash = (hash ^ keys[i] >> 3) * 16777619;
  printf("%d %u %d\n", sieve(), hash, fibonacci(27));
}
