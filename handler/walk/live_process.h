/* This process as a target for the walker. Apart from live_process_prepare(), async-signal-safe. */
#ifndef FAULTLINE_HANDLER_WALK_LIVE_PROCESS_H
#define FAULTLINE_HANDLER_WALK_LIVE_PROCESS_H

#include "base/memory.h"
#include "report/report.h"
#include "unwinder/libunwind/live_cfi.h"

/* While other threads run, each read is a system call, so they are made a line at a time. */
enum { LINE_SIZE = 512, LINE_COUNT = 32 };
struct line_cache {
    uint64_t address[LINE_COUNT];
    uint8_t bytes[LINE_COUNT][LINE_SIZE];
};

struct live_process {
    const struct report *report;
    bool knows_all_mappings;
    struct walk_target target;
    struct live_cfi cfi;
    struct memory_probe probe;
    struct line_cache *lines; /* optional; set it after live_process_begin() */
};

void live_process_prepare(void);

/* Takes the mappings and modules from a sorted report or, if that is NULL, from the loader. */
void live_process_begin(struct live_process *process, const struct report *report,
                        const struct cpu *cpu, struct live_cfi_entry *entries, size_t capacity);

#endif
