/* The guard's settings, from the environment. */
#ifndef FAULTLINE_ADDONS_HEAP_GUARD_OPTIONS_H
#define FAULTLINE_ADDONS_HEAP_GUARD_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

/* Which end of a block touches a guard page. */
enum guard_side { SIDE_MIXED, SIDE_END, SIDE_START };

struct guard_options {
    int rate; /* one allocation in this many is guarded; 0 for none */
    size_t slots;
    enum guard_side side;
    bool is_fatal;
};

/* Complains on stderr of a value that it cannot use, and takes the default. */
struct guard_options options_read(void);

#endif
