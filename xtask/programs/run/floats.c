// Scalar floating point on ordinary and special values.
#include <math.h>
#include <stdint.h>
#include <stdio.h>

static volatile double values[] = {0, -0., 1, -2.5, 3.5, 1e-310, .1, 16777217, -1e9, 1e300, INFINITY, NAN};
enum { COUNT = sizeof values / sizeof *values };

// Which NaN an operation gives is the machine's affair.
static void show(double x) { x == x ? printf("%a ", x) : printf("nan "); }

#define TEST(name, type, f) \
  __attribute__((noinline)) static void name(type x, type y) { \
    show(x + y), show(x - y), show(x * y), show(x / y), show(-x), show(fabs##f(x)); \
    show(fma##f(x, y, 3)), show(fma##f(-x, y, -y)), show(sqrt##f(x)), show(x < y ? x : y); \
    if (y == y) show(copysign##f(x, y)); \
    if (x != y) show(fmin##f(x, y)), show(fmax##f(x, y)); \
    show(floor##f(x)), show(ceil##f(x)), show(trunc##f(x)), show(round##f(x)), show(rint##f(x)); \
    show(fmod##f(x, y)), show((float)x); \
    printf("%d%d%d%d%d%d%d%d%d\n", x < y, x <= y, x == y, x != y, !(x > y), isunordered(x, y), \
           !!isinf(x), !!isnormal(y), x > 1 && y < 2); \
    if (fabs##f(x) < 2e9) printf("%d %ld %ld %ld\n", (int)x, (long)(x * 1e6f), lrint##f(x), lround##f(x)); \
    if (x >= 0 && x < 4e9) printf("%u %lu\n", (unsigned)x, (unsigned long)(x * 4e9f)); \
  }
TEST(singles, float, f)
TEST(doubles, double, )

int main(void) {
  for (int i = 0; i < COUNT * COUNT; i++) {
    singles(values[i / COUNT], values[i % COUNT]);
    doubles(values[i / COUNT], values[i % COUNT]);
  }
  for (volatile uint64_t n = 1; n; n = n * 6 + (n & 1 && n < 1000)) {
    show((float)n), show((double)n), show((float)(int64_t)n), show((double)(int64_t)n);
    show((float)(uint32_t)n), show((double)(uint32_t)n), show((float)(int)n), show((int16_t)n / 256.);
    putchar('\n');
  }
}
