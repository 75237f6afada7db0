#include "handler/interpose/libc.h"

#include "handler/interpose/next.h"
#include "handler/signals/actions.h"
#include "handler/signals/origin.h"

#include <stdatomic.h>

static struct libc functions;
static atomic_int is_resolved;

static void *next(const char *name)
{
    void *_Atomic known = NULL;
    return interpose_next(&known, name);
}

/* It asks for a wrapper that no sanitizer has, since theirs pass calls on to ours. */
static bool comes_before_libc(void)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char _end[] __attribute__((visibility("hidden")));
    const char *first = dlsym(RTLD_DEFAULT, "__sysv_signal");
    return first >= __ehdr_start && first < _end;
}

const struct libc *libc(void)
{
    if (!is_resolved) {
        functions = (struct libc){next("signal"),      next("pthread_sigmask"), next("sigsuspend"),
                                  next("sigaltstack"), next("execve"),          next("execvpe"),
                                  next("fexecve"),     next("__assert_fail")};
        libc_abort = next("abort");
        libc_sigaction = next("sigaction");
        wrappers_apply = comes_before_libc();
        is_resolved = true;
    }
    return &functions;
}

__attribute__((constructor)) static void resolve_early(void)
{
    libc();
}
