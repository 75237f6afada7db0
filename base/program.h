/* Finding a program, and whether it can take a preloaded library. Async-signal-safe. */
#ifndef FAULTLINE_BASE_PROGRAM_H
#define FAULTLINE_BASE_PROGRAM_H

#include <limits.h>
#include <stdbool.h>

/* The first executable file of that name in a folder of $PATH. */
bool program_find(char path[PATH_MAX], const char *name);

enum program_kind {
    PROGRAM_USUAL,     /* or not known: the file may be missing or unreadable */
    PROGRAM_STATIC,    /* it has no loader */
    PROGRAM_FOREIGN,   /* it is for another C library or CPU than this process */
    PROGRAM_WITH_ASAN, /* it links AddressSanitizer's shared runtime */
};

/* For a script, the kind of its interpreter. */
enum program_kind program_kind_of(const char *path);

/* Likewise, but a name without a slash is looked up in $PATH. */
enum program_kind program_kind_of_command(const char *name);

/* Whether our libraries must be left out of its $LD_PRELOAD. A static program would pass them on
 * unchecked, which on a machine with musl's loader could stop a child from starting. */
bool program_refuses_preload(enum program_kind kind);

/* That runtime refuses to start behind a preloaded library, unless $ASAN_OPTIONS has this. */
#define PROGRAM_ASAN_OPTION "verify_asan_link_order=0"

#endif
