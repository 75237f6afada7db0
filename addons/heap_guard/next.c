#include "addons/heap_guard/next.h"

#include "addons/heap_guard/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

/* The linker defines these around the records of NEXT_ELSEWHERE(). */
extern struct next_function __start_faultline_next[] __attribute__((visibility("hidden")));
extern struct next_function __stop_faultline_next[] __attribute__((visibility("hidden")));

struct next_allocator next_allocator;

static SAFE_THREAD_LOCAL volatile bool is_resolving;

static void *fail(void)
{
    return NULL;
}

/* Where another library links the guard, the C library can come before it. */
static void *find_in_libc(const char *name)
{
    if (is_resolving)
        return NULL;
    is_resolving = true;
    void *address = dlsym(RTLD_NEXT, name);
    address = address ? address : dlsym(RTLD_DEFAULT, name);
    is_resolving = false;
    return address;
}

/* Returns whether any function that was missing is in the handle's scope. */
static bool find_missing(void *handle)
{
    bool found = false;
    for (struct next_function *at = __start_faultline_next; at < __stop_faultline_next; at++) {
        void *address = at->address ? NULL : dlsym(handle, at->name);
        if (address && !is_in_guard(address)) {
            at->address = address;
            found = true;
        }
    }
    return found;
}

struct module_search {
    size_t remaining;
    char path[NAME_MAX * 2];
};

static int copy_path(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct module_search *search = argument;
    if (search->remaining-- > 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", module->dlpi_name);
    return 1;
}

/* A C program can load a plug-in whose C++ library or allocator is not in the global scope. The
 * plug-in binds to our wrappers all the same. A module that we take functions from stays loaded. */
static void find_in_plugins(const struct next_function *wanted)
{
    for (size_t index = 1; !wanted->address; index++) {
        struct module_search search = {index};
        if (!dl_iterate_phdr(copy_path, &search))
            return;
        void *handle = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (handle && !find_missing(handle))
            dlclose(handle);
    }
}

/* It finds all that it can at once, because a look-up waits for the loader's lock, and a later one
 * might come from a thread that a plug-in's constructor is waiting for. */
static void *find_elsewhere(struct next_function *function)
{
    find_missing(RTLD_NEXT);
    find_in_plugins(function);
    dlerror(); /* the program must not find our failed look-ups */
    return function->address ? function->address : function->fallback;
}

void *next_resolve(struct next_function *function)
{
    int saved_errno = errno;
    bool is_in_libc = function < __start_faultline_next || function >= __stop_faultline_next;
    void *address = is_in_libc ? find_in_libc(function->name) : find_elsewhere(function);
    errno = saved_errno;
    if (!address)
        return fail;
    return function->address = address;
}
