/* Finding the C++ runtime of a plug-in that was loaded with RTLD_LOCAL. One process can have
 * several, and an exception must be thrown by the one that allocated it.
 *
 * dlsym() is of no use here. It cannot search another module's scope, and its lock would hang a
 * thread that throws while a constructor waits for it. */
#ifndef FAULTLINE_ADDONS_THROW_SITES_PRIVATE_RUNTIME_H
#define FAULTLINE_ADDONS_THROW_SITES_PRIVATE_RUNTIME_H

#include "addons/throw_sites/sites.h"

enum runtime_function { RUNTIME_THROW, RUNTIME_INIT, RUNTIME_FUNCTION_COUNT };

extern const char *const runtime_function_names[RUNTIME_FUNCTION_COUNT];

struct runtime {
    exception_starter *functions[RUNTIME_FUNCTION_COUNT]; /* NULL where it lacks one */
};

/* The runtime that the code at `caller` uses. If no runtime has the function that is needed, the
 * process ends, as it would have in the loader. */
struct runtime private_runtime_find(const void *caller, enum runtime_function needed);

#endif
