/* Stands in front of the C++ runtime. Each wrapper ends in a tail call, so that the unwinder has no
 * frame of ours to pass. */
#include "addons/throw_sites/private_runtime.h"
#include "addons/throw_sites/sites.h"
#include "base/macros.h"

#include <dlfcn.h>
#include <stddef.h>

struct wrapped {
    const char *name;
    exception_starter *_Atomic next; /* NULL unless the program started with a C++ runtime */
};

static struct wrapped cxa_throw = {"__cxa_throw"}, cxa_init = {"__cxa_init_primary_exception"};

/* If only a plug-in has loaded us, what follows us is its runtime, and may not be another's. */
__attribute__((constructor(101))) static void find_global_runtime(void)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    if (program && dlsym(program, "faultline_throw_sites_recall")) {
        cxa_throw.next = (exception_starter *)dlsym(RTLD_NEXT, cxa_throw.name);
        cxa_init.next = (exception_starter *)dlsym(RTLD_NEXT, cxa_init.name);
    }
    (void)dlerror(); /* the program must not find our failures there */
}

ALWAYS_INLINE void *forward(struct wrapped *wrapped, void *object, void *type,
                            exception_destructor *destructor, void *caller)
{
    exception_starter *next = wrapped->next;
    if (!next)
        next = (exception_starter *)private_runtime_find(caller, wrapped->name);
    return next(object, type, throw_site_record(object, destructor, caller, wrapped == &cxa_throw));
}

/* The compiler has declarations of its own for these names. */
#pragma GCC visibility push(default)
exception_starter interpose_throw __asm__("__cxa_throw");
exception_starter interpose_init __asm__("__cxa_init_primary_exception");
#pragma GCC visibility pop

void *interpose_throw(void *object, void *type, exception_destructor *destructor)
{
    return forward(&cxa_throw, object, type, destructor, __builtin_return_address(0));
}

void *interpose_init(void *object, void *type, exception_destructor *destructor)
{
    return forward(&cxa_init, object, type, destructor, __builtin_return_address(0));
}
