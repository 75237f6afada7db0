#include "unwinder/cpu.h"

const struct cpu *const cpu_list[] = {
    &cpu_x86_64,
    NULL,
};
