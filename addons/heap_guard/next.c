#include "addons/heap_guard/next.h"

#include "addons/common/module.h"
#include "addons/heap_guard/host.h"
#include "addons/heap_guard/hot.h"

#include <dlfcn.h>
#include <errno.h>

/* The linker defines these around the records of NEXT_ELSEWHERE(). */
extern struct next_function __start_faultline_next[] __attribute__((visibility("hidden")));
extern struct next_function __stop_faultline_next[] __attribute__((visibility("hidden")));

HOT_DATA struct next_allocator next_allocator;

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

struct search {
    struct next_function *function;
    bool is_past_us;
};

static int search_module(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    struct module module = describe_module(info);
    void *address = search->is_past_us ? find_export(module, search->function->name) : NULL;
    search->is_past_us |= is_in_guard(module.dynamic);
    if (address) {
        search->function->module_to_pin = info->dlpi_name;
        search->function->address = address;
    }
    return address != NULL;
}

/* A C program can load a plug-in whose C++ library or allocator is not in the global scope, where
 * dlsym() looks. The plug-in binds to our wrappers all the same, and may call them from a thread
 * that its constructor waits for, under the loader's lock. */
static void *find_elsewhere(struct next_function *function)
{
    dl_iterate_phdr(search_module, &(struct search){function});
    void *address = function->address;
    return address ? address : function->fallback;
}

/* The child of a fork() can find the list of modules locked for good. */
__attribute__((constructor)) static void resolve_early(void)
{
    for (struct next_function *at = __start_faultline_next; at < __stop_faultline_next; at++)
        if (!at->address)
            find_elsewhere(at);
}

void next_pin_modules(void)
{
    for (struct next_function *at = __start_faultline_next; at < __stop_faultline_next; at++) {
        const char *path = atomic_exchange(&at->module_to_pin, NULL);
        if (path)
            dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    }
}

void *next_resolve(struct next_function *function)
{
    int saved_errno = errno;
    bool is_in_libc = function < __start_faultline_next || function >= __stop_faultline_next;
    void *address = is_in_libc ? find_in_libc(function->name) : find_elsewhere(function);
    errno = saved_errno;
    if (!address)
        return fail;
    function->address = address;
    return address;
}
