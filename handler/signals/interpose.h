#ifndef FAULTLINE_HANDLER_SIGNALS_INTERPOSE_H
#define FAULTLINE_HANDLER_SIGNALS_INTERPOSE_H

#include <dlfcn.h>

/* The function that one of ours stands in for. Once it is known, this is async-signal-safe. */
static inline void *interpose_next(void *_Atomic *known, const char *name)
{
    if (!*known)
        *known = dlsym(RTLD_NEXT, name);
    return *known;
}

#endif
