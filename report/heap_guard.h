/* How the handler and the heap guard call each other. They are in different libraries, so this
 * layout is an interface: change the symbol's name with it. */
#ifndef FAULTLINE_REPORT_HEAP_GUARD_H
#define FAULTLINE_REPORT_HEAP_GUARD_H

#include "report/addon.h"

#define HEAP_GUARD_SYMBOL "faultline_heap_guard_1"

enum { HEAP_GUARD_RATE_LIMIT = 1000000000 };

struct heap_finding {
    struct heap_error error;
    struct addon_stack allocated, freed;
};

/* What the handler does for the guard. All of it is async-signal-safe. */
struct heap_guard_host {
    size_t (*backtrace)(void **addresses, size_t capacity, bool *is_whole);
    struct range (*find_module)(uint64_t address); /* empty if there is none */
    bool (*read)(uint64_t address, void *buffer, size_t size);
    void (*report)(void); /* of the calling thread's finding; the process goes on */
};

/* What the guard may know of a crash that it did not cause. */
struct heap_crash {
    const char *abort_message;
    bool is_memory_fault;
    bool is_unmapped; /* nothing is at the address, and no library was */
    uint64_t address; /* 0 if it is not known */
    const uint64_t *registers, *pcs;
    size_t register_count, pc_count; /* of the crashed thread */
};

enum heap_verdict {
    HEAP_NOT_GUARDED, /* the fault has nothing to do with the guard */
    HEAP_GO_ON,       /* its place has been reported before */
    HEAP_REPORT_AND_GO_ON,
    HEAP_REPORT_AND_DIE,
};

/* What the guard exports. All but `attach` are async-signal-safe. */
struct heap_guard {
    /* Starts sampling, or with NULL stops it. */
    void (*attach)(const struct heap_guard_host *host);
    /* Judges a SIGSEGV. If the program is to go on, the access will succeed when it is retried. */
    enum heap_verdict (*on_fault)(uintptr_t address, uintptr_t pc);
    /* What the guard has found in this thread, and is about to have reported. */
    struct heap_error (*pending_error)(void);
    /* The same with its stacks, or false if there is none. */
    bool (*recall)(struct heap_finding *finding);
    /* The report has been made or dropped. */
    void (*forget)(void);
    /* Looks among the recent frees of blocks that were not guarded. Fails unless it is certain. */
    bool (*explain)(const struct heap_crash *crash, struct heap_finding *finding);
};

#endif
