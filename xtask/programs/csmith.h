// What a Csmith program needs, with nothing of a C library but `write`.
#include <float.h>
#include <limits.h>
#include <stdint.h>
#define STATIC static
#define UNDEFINED(x) (x)
#define LOG_INDEX
#define LOG_EXEC
#define FUNC_NAME(x) (safe_##x)
#define NO_FLOAT
#define assert(x)
#define printf(...) ((void)0)
#define fabs __builtin_fabs
#define fabsf __builtin_fabsf
#define ldexp __builtin_ldexp
#define ldexpf __builtin_ldexpf
long write(int, const void *, unsigned long);
static uint32_t crc32_context;
static void crc32_gentab(void) {}
static void platform_main_begin(void) {}
__attribute__((noinline)) static void transparent_crc(uint64_t value, char *name, int verbose) {
  crc32_context = (crc32_context ^ (uint32_t)value) * 16777619u;
  crc32_context = (crc32_context ^ (uint32_t)(value >> 32) ^ crc32_context >> 15) * 16777619u;
}
static void transparent_crc_bytes(char *bytes, int count, char *name, int verbose) {
  while (count--) transparent_crc((uint8_t)*bytes++, name, verbose);
}
static void platform_main_end(uint32_t sum, int verbose) {
  char text[9] = {[8] = '\n'};
  for (int i = 8; i--; sum >>= 4) text[i] = "0123456789abcdef"[sum & 15];
  write(1, text, 9);
}
