/* Starting and stopping the guard, and what it must notice of the rest of the process. */
#include "addons/heap_guard/explain.h"
#include "addons/heap_guard/guarded.h"
#include "addons/heap_guard/host.h"
#include "addons/heap_guard/malloc_family.h"
#include "addons/heap_guard/mapped_frees.h"
#include "addons/heap_guard/next.h"
#include "addons/heap_guard/recent_frees.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

static int rate; /* 0 if the guard cannot work in this process */

/* A program with an allocator of its own inside it would pass our blocks to that one's free(). */
static bool is_in_front(void)
{
    enum { MARK = 1000 };
    sampler_countdown = MARK;
    void *volatile block = malloc(1);
    free(block);
    return *(volatile int *)&sampler_countdown != MARK;
}

/* A sanitizer checks every block itself, and would take what ours point to for leaked. */
static bool has_sanitizer(void)
{
    return dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path") != NULL;
}

static void examine_allocator(void)
{
    struct range module = host->find_module((uintptr_t)malloc_find_next());
    bool is_glibc = range_size(module) > 0 && module.start == host_find_libc().start;
    next_allocator.has_usable_size =
        range_contains(module, (uintptr_t)malloc_find_next_usable_size());
    next_allocator.has_operators =
        range_contains(module, (uintptr_t)dlsym(RTLD_NEXT, "_Znw" MANGLED_SIZE));
    while (dlerror()) /* frees its messages now, so that they are not among the recent frees */
        continue;
    if (is_glibc && recent_frees_prepare()) {
        explain_prepare();
        next_allocator.is_glibc = true;
    }
}

static void start_in_child(void)
{
    host_forget_tid();
    sampler_reseed();
    recent_frees_keep_own_thread();
}

static void prepare(void)
{
    struct guard_options options = options_read();
    if (options.rate > 0 && is_in_front() && !has_sanitizer() && guarded_prepare(&options)) {
        examine_allocator();
        pthread_atfork(NULL, NULL, start_in_child);
        rate = options.rate;
    }
    dlerror(); /* the program must not find our failed look-ups */
}

static void attach(const struct heap_guard_host *new_host)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (new_host) {
        host = new_host;
        pthread_once(&once, prepare);
    }
    sampler_set_rate(new_host ? rate : 0);
}

FAULTLINE_API extern const struct heap_guard exported_guard __asm__(HEAP_GUARD_SYMBOL);
const struct heap_guard exported_guard = {attach,         guarded_on_fault, guarded_pending_error,
                                          guarded_recall, guarded_forget,   explain_crash};

/* ---- Other wrappers ---- */

NEXT_IN_LIBC(munmap);

/* A fault where the program has had a mapping of its own says nothing about an earlier block. */
FAULTLINE_API int munmap(void *start, size_t size)
{
    mapped_frees_forget((struct range){(uintptr_t)start, (uintptr_t)start + size});
    return NEXT(munmap)(start, size);
}

NEXT_IN_LIBC(dlclose);

FAULTLINE_API int dlclose(void *handle)
{
    next_pin_modules();
    return NEXT(dlclose)(handle);
}

/* PowerPC cannot jump to another module, and dlopen() searches the run path of its caller. */
#if defined(RTLD_DEEPBIND) && !defined(__powerpc__) && !defined(__powerpc64__)
NEXT_IN_LIBC(dlopen);

/* Such a library binds to glibc's free() and not to ours, yet gets blocks from our malloc(). */
FAULTLINE_API void *dlopen(const char *path, int flags)
{
    if (flags & RTLD_DEEPBIND) {
        sampler_stop_for_good();
        recent_frees_distrust();
    }
    return NEXT(dlopen)(path, flags);
}
#endif

__attribute__((constructor)) static void resolve_early(void)
{
    next_address(&next_munmap); /* a crash may be the first to call it */
}
