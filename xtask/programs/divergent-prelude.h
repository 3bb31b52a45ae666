/* Each kernel is written for one lane `t`, which owns every 64th word of `memory`. */
typedef unsigned u32;
#define M(slot) memory[t + 64 * (slot)]

#ifdef __AMDGPU__
#define KERNEL(name) \
  __attribute__((amdgpu_kernel)) void name(__attribute__((address_space(1))) u32 *memory, u32 u, u32 v)
#define LANE u32 t = __builtin_amdgcn_workitem_id_x()
#else
int printf(const char *, ...);
#define KERNEL(name) static void name(u32 *memory, u32 u, u32 v, u32 t)
#define LANE

static void print(const u32 *memory) {
  for (int i = 0; i < 64 * 8; i++) printf(" %u", memory[i]);
}

/* Prints one line: the name, the uniform arguments, and the memory before and after. */
static void run(const char *name, void kernel(u32 *, u32, u32, u32), u32 seed) {
  u32 words[64 * 8 + 2], *memory = words + 2;
  for (int i = 0; i < 64 * 8 + 2; i++) {
    seed = seed * 1664525 + 1013904223;
    words[i] = seed ^ seed >> 15;
  }
  printf("%s %u %u", name, words[0], words[1]);
  print(memory);
  for (u32 t = 0; t < 64; t++) kernel(memory, words[0], words[1], t);
  print(memory);
  printf("\n");
}
#endif
