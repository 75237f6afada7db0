/* Everything that the private copy of libunwind can call. Nothing here uses the heap, opens a file
 * or waits, so the copy is async-signal-safe whatever its version. */
#ifndef FAULTLINE_UNWINDER_LIBUNWIND_IMPORTS_H
#define FAULTLINE_UNWINDER_LIBUNWIND_IMPORTS_H

#include "unwinder/libunwind/dynamic_section.h"

enum call_result {
    CALL_RETURNED,
    CALL_BUSY,   /* it needed a mutex that is held, perhaps by a thread that will never run again */
    CALL_FAILED, /* it called a function that is not provided, such as abort() */
};

/* Set while libunwind starts up, when all of its large objects are still zero. */
extern bool imports_memory_is_fresh;

/* A symbol_importer. */
void *imports_resolve(const char *name, const ElfW(Sym) * symbol);

/* Runs a function that calls libunwind, and abandons it where libunwind cannot go on. Every call
 * of libunwind must be made this way. Reentrant. */
enum call_result imports_call(void (*function)(void *argument), void *argument);

#endif
