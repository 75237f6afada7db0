/* How the opt-in libraries give the handler the stacks that they recorded before a crash.
 *
 * They are built and installed with the handler, but may be linked into a program that runs with a
 * later one. So this layout is an interface: change the functions' names with it. */
#ifndef FAULTLINE_REPORT_ADDON_H
#define FAULTLINE_REPORT_ADDON_H

#include "report/report.h"

struct addon_stack {
    uint32_t tid;
    uint32_t count;                 /* 0 if the library has no such stack */
    bool is_whole;                  /* no outer frames were left out */
    void *pcs[RELATED_FRAME_LIMIT]; /* return addresses, without the library's own frames */
};

/* The handler's walk for a throw. Unlike faultline_backtrace(), it does not search the stack for
 * the callers of code without CFI, such as a JIT's, unless the handler can read no CFI at all. */
__attribute__((visibility("default"))) size_t
faultline_addon_backtrace(void **addresses, size_t capacity, bool *is_whole);

/* What the C++ runtime says of a thread that has called std::terminate(). */
struct addon_exception {
    uintptr_t object, type; /* of the exception that it caught last; 0 if there is none */
    bool is_dependent;      /* that one came from std::rethrow_exception() */
    uint32_t tid;
    uint32_t in_flight_count; /* as std::uncaught_exceptions() */
};

/* Gives the stack of the exception that ends the program, if that is certain. Where this is one in
 * flight, it replaces the object and the type. It runs in the signal handler, under the fault
 * guard. */
typedef void throw_sites_recall(struct addon_exception *exception, struct addon_stack *stack);
__attribute__((visibility("default"))) throw_sites_recall faultline_throw_sites_recall;

#endif
