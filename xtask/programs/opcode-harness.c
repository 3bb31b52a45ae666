// Runs tiny functions on given registers and memory, and tells what changed.
//
// The input is 64-bit words. It begins with the address of the buffer and the first contents of
// `state` and of the buffer. Each trial is then a function's number, a count, and so many pairs of
// a word's index and its new value. The answer is a signal's number or zero, a count, and the pairs
// that differ afterwards. Indices past those of `state` are in the buffer.
#include <stdint.h>
#ifndef __hexagon__
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#endif

// The last word is the function to call.
_Alignas(64) uint64_t state[STATE_WORDS + 1];
extern const uint64_t functions[];
// Loads all registers, calls the function, stores them, and goes to `finished`.
void trampoline(void);

enum { WORDS = STATE_WORDS + BUFFER_WORDS, FINISHED = 1000 };
static uint64_t first[WORDS], before[WORDS], after[WORDS], answer[2 + 2 * WORDS];

static int get(uint64_t *words, size_t count) { return fread(words, 8, count, stdin) == count; }

#ifdef __hexagon__
// There the trampoline returns.
static int attempt(void) { return trampoline(), 0; }
static void catch_signals(void) {}
#else
static sigjmp_buf back;

void finished(void) { siglongjmp(back, FINISHED); }
static void caught(int signal) { siglongjmp(back, signal); }

static int attempt(void) {
  int signal = sigsetjmp(back, 0);
  if (!signal) trampoline();
  return signal == FINISHED ? 0 : signal;
}

static void catch_signals(void) {
  static const int signals[] = {SIGILL, SIGFPE, SIGSEGV, SIGBUS, SIGTRAP};
  struct sigaction action = {.sa_handler = caught, .sa_flags = SA_NODEFER};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) sigaction(signals[i], &action, 0);
}
#endif

int main(void) {
  catch_signals();
  uint64_t address, head[2], patch[2];
  if (!get(&address, 1) || !get(first, WORDS)) return 1;
  uint64_t *buffer = mmap((void *)address, 8 * BUFFER_WORDS, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if ((uintptr_t)buffer != address) return 2;
  while (get(head, 2)) {
    memcpy(before, first, sizeof first);
    while (head[1]-- && get(patch, 2)) before[patch[0]] = patch[1];
    memcpy(state, before, 8 * STATE_WORDS);
    memcpy(buffer, before + STATE_WORDS, 8 * BUFFER_WORDS);
    state[STATE_WORDS] = functions[head[0]];
    answer[0] = attempt();
    memcpy(after, state, 8 * STATE_WORDS);
    memcpy(after + STATE_WORDS, buffer, 8 * BUFFER_WORDS);
    size_t end = 2;
    for (size_t i = 0; i < WORDS; i++)
      if (after[i] != before[i]) answer[end++] = i, answer[end++] = after[i];
    answer[1] = end / 2 - 1;
    fwrite(answer, 8, end, stdout);
  }
  return 0;
}
