// What the harness needs of a C library, on Hexagon Linux. No signal is caught, so no trial may fault.
#include <stddef.h>

void *memcpy(void *, const void *, size_t);
enum { PROT_READ = 1, PROT_WRITE = 2, MAP_PRIVATE = 2, MAP_ANONYMOUS = 32, stdin = 0, stdout = 1 };

static long system_call(long number, long a, long b, long c, long d, long e) {
  register long r6 __asm__("r6") = number, r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
  register long r3 __asm__("r3") = d, r4 __asm__("r4") = e, r5 __asm__("r5") = 0;
  __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r6), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5) : "memory");
  return r0;
}

static size_t transfer(long number, char *bytes, size_t size, size_t count, int file) {
  size_t done = 0;
  for (long last = 1; done < size * count && last > 0; done += last)
    last = system_call(number, file, (long)(bytes + done), size * count - done, 0, 0);
  return done == size * count ? count : 0;
}

#define fread(words, size, count, file) transfer(63, (char *)(words), size, count, file)
#define fwrite(words, size, count, file) transfer(64, (char *)(words), size, count, file)

// A page has 64 KiB.
static void *mmap(char *at, long size, int rights, int flags, int file, long offset) {
  long skipped = (long)at & 0xffff;
  return (char *)system_call(222, (long)at - skipped, skipped + size, rights, flags, file) + skipped;
}
