#include "unwinder/cpu.h"

const struct cpu *const cpu_list[] = {
    &cpu_x86_64, &cpu_aarch64, &cpu_aarch64_breakpad, &cpu_arm,  &cpu_ppc,
    &cpu_ppc64,  &cpu_ppc64le, &cpu_riscv64,          &cpu_ia64, NULL,
};
