/* The functions that our wrappers stand in front of. */
#ifndef FAULTLINE_HANDLER_INTERPOSE_NEXT_H
#define FAULTLINE_HANDLER_INTERPOSE_NEXT_H

#include <dlfcn.h>

/* Once the function is known, this is async-signal-safe. Where we are an indirect dependency the C
 * library comes before us, and a wrapper is reached only from a library that binds to it itself. */
static inline void *interpose_next(void *_Atomic *known, const char *name)
{
    if (!*known) {
        void *next = dlsym(RTLD_NEXT, name);
        *known = next ? next : dlsym(RTLD_DEFAULT, name);
    }
    return *known;
}

#endif
