// A plug-in for QEMU that logs how many instructions each translated block has executed, with the name
// of its function. QEMU's header is not packaged, so the few declarations that it takes stand here.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

size_t qemu_plugin_tb_n_insns(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);
const char *qemu_plugin_insn_symbol(const void *instruction);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*translated)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*ran)(unsigned, void *), int flags, void *data);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*ended)(uint64_t, void *), void *data);
void qemu_plugin_outs(const char *text);

int qemu_plugin_version = 1;

static struct count {
  const char *function;
  unsigned long length, runs;
  struct count *next;
} *counts;

static void ran(unsigned cpu, void *count) { ((struct count *)count)->runs++; }

static void translated(uint64_t id, void *block) {
  struct count *count = malloc(sizeof *count);
  const char *function = qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(block, 0));
  *count = (struct count){function ? function : "?", qemu_plugin_tb_n_insns(block), 0, counts};
  counts = count;
  qemu_plugin_register_vcpu_tb_exec_cb(block, ran, 0, count);
}

static void ended(uint64_t id, void *data) {
  for (char line[300]; counts; counts = counts->next) {
    snprintf(line, sizeof line, "%.250s %lu\n", counts->function, counts->length * counts->runs);
    qemu_plugin_outs(line);
  }
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
  qemu_plugin_register_atexit_cb(id, ended, NULL);
  return 0;
}
