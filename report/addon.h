/* How the handler asks the opt-in libraries for the stacks that they recorded before a crash.
 *
 * They are built and installed with the handler, but may be linked into a program that runs with a
 * later one. So this layout is an interface: change the functions' names with it. */
#ifndef FAULTLINE_REPORT_ADDON_H
#define FAULTLINE_REPORT_ADDON_H

#include "report/report.h"

struct addon_query {
    struct report_signal signal;
    uint32_t tid;        /* of the crashed thread */
    uintptr_t exception; /* the object of an uncaught C++ exception, or 0 */
};

struct addon_stack {
    uint32_t tid;
    uint32_t count;                 /* 0 if the library has no such stack */
    bool is_whole;                  /* no outer frames were left out */
    void *pcs[RELATED_FRAME_LIMIT]; /* return addresses, without the library's own frames */
};

struct addon_answer {
    struct addon_stack stacks[RELATED_ROLE_COUNT];
};

/* Fills in what the library knows for certain, and leaves the rest of the answer alone. It runs in
 * the crashed thread's signal handler, under the fault guard, while other threads are parked. */
typedef void addon_recall(const struct addon_query *query, struct addon_answer *answer);

__attribute__((visibility("default"))) addon_recall faultline_throw_sites_recall;

#endif
