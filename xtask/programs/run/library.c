// The C library that `run` has.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *volatile words[] = {"", "lathe", "a mirror of a lathe", "mirrors"};
static const char *volatile integers[] = {"%d", "%+5i", "%-7u|", "%#x", "%#.0o", "%08X", "% .3d", "%hhd", "%hu", "%.0d"};
static const char *volatile floats[] = {"%f",    "%.0f", "%#.0f", "%10.3e", "%-+12G|", "%g",  "%#g",
                                        "%.17g", "%a",   "%.1a",  "%#.0A",  "%012.4f", "%.0e"};
static volatile double values[] = {0, -0., .5, 1.5, 2.5, -1e-5, 123456789, 99999.75, 1e21, 5e-324, .03125, INFINITY, NAN};
#define EACH(i, array) for (size_t i = 0; i < sizeof array / sizeof *array; i++)

static int sign(int n) { return (n > 0) - (n < 0); }
static long offset(const char *found, const char *text) { return found ? found - text : -1; }

int main(void) {
  EACH(i, integers) for (int n = -70000; n < 80000; n += 35000) printf(integers[i], n), putchar(' ');
  EACH(i, floats) EACH(j, values) printf(floats[i], values[j]), putchar(j ? ' ' : '\n');
  printf("\n%lld %zu %lx %c%5c %% %*d|%-*d|%.*s|%8s|%p\n", -1LL << 40, sizeof(long), -1L, 'a', 'b', 4, 1, 4, 2, 3, words[1], words[3], NULL);
  EACH(i, words) EACH(j, words) {
    const char *a = words[i], *b = words[j];
    char *both = malloc(strlen(a) + strlen(b) + 1), *copy = strdup(a), small[8];
    strcat(strcpy(both, a), b);
    strncpy(small, b, sizeof small);
    printf("%d %d %d ", sign(strcmp(a, b)), sign(strncmp(a, b, 1)), sign(memcmp(both, copy, strlen(a))));
    printf("%ld %ld %ld %ld ", offset(strstr(a, b), a), offset(strchr(a, 'r'), a), offset(strrchr(a, 'r'), a), offset(strpbrk(a, b), a));
    printf("%zu %zu %zu %ld ", strspn(a, b), strcspn(a, b), strnlen(small, 8), offset(memchr(small, 0, 8), small));
    both = realloc(both, 200);
    memmove(both + 2, both, strlen(both) + 1);
    memset(both, '-', j);
    printf("%d %s ", snprintf(small, i + 2, "%s%zu", a, j), small);
    fputs(both, stdout), fputc('|', stdout), fwrite(a, 1, strlen(a), stdout), puts(strncat(both, a, 3));
    free(both), free(copy);
  }
  long *zeros = calloc(strlen(words[1]), sizeof(long));
  fprintf(stdout, "%ld\n", zeros[strlen(words[1]) - 1]);
  exit(0);
}
