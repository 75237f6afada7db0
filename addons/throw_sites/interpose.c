/* Stands in front of the C++ runtime. Each wrapper ends in a tail call, so that the unwinder has no
 * frame of ours to pass. */
#include "addons/throw_sites/private_runtime.h"
#include "addons/throw_sites/sites.h"
#include "base/macros.h"

#include <dlfcn.h>
#include <stddef.h>

/* NULL unless the program started with a C++ runtime. */
static exception_starter *_Atomic global_functions[RUNTIME_FUNCTION_COUNT];

/* If only a plug-in has loaded us, what follows us is its runtime, and may not be another's. */
__attribute__((constructor(101))) static void find_global_runtime(void)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    bool is_global = program && dlsym(program, "faultline_throw_sites_recall");
    for (size_t i = 0; is_global && i < RUNTIME_FUNCTION_COUNT; i++)
        global_functions[i] = (exception_starter *)dlsym(RTLD_NEXT, runtime_function_names[i]);
    (void)dlerror(); /* the program must not find our failures there */
}

/* libstdc++'s __cxa_throw() calls the other function, which then needs no search of its own. */
ALWAYS_INLINE exception_starter *find_private(enum runtime_function function, void *object,
                                              exception_destructor *destructor, void *caller)
{
    static SAFE_THREAD_LOCAL struct latest {
        void *object;
        exception_starter *init;
    } latest;
    if (function == RUNTIME_INIT && destructor == throw_site_destroy && object == latest.object &&
        latest.init)
        return latest.init;
    struct runtime runtime = private_runtime_find(caller, function);
    latest = (struct latest){object, runtime.functions[RUNTIME_INIT]};
    return runtime.functions[function];
}

ALWAYS_INLINE void *forward(enum runtime_function function, void *object, void *type,
                            exception_destructor *destructor, void *caller)
{
    exception_starter *next = global_functions[function];
    if (!next)
        next = find_private(function, object, destructor, caller);
    return next(object, type,
                throw_site_record(object, destructor, caller, function == RUNTIME_THROW));
}

/* The compiler has declarations of its own for these names. */
#pragma GCC visibility push(default)
exception_starter interpose_throw __asm__("__cxa_throw");
exception_starter interpose_init __asm__("__cxa_init_primary_exception");
#pragma GCC visibility pop

void *interpose_throw(void *object, void *type, exception_destructor *destructor)
{
    return forward(RUNTIME_THROW, object, type, destructor, __builtin_return_address(0));
}

void *interpose_init(void *object, void *type, exception_destructor *destructor)
{
    return forward(RUNTIME_INIT, object, type, destructor, __builtin_return_address(0));
}
