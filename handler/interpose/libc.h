/* The C library's versions of the wrapped functions that signal handlers and the child of a fork()
 * may call, where dlsym() is not safe. Only the shared libraries have this folder's files. */
#ifndef FAULTLINE_HANDLER_INTERPOSE_LIBC_H
#define FAULTLINE_HANDLER_INTERPOSE_LIBC_H

#include <signal.h>
#include <spawn.h>
#include <unistd.h>

typedef void assertion_failure(const char *condition, const char *file, unsigned line,
                               const char *function);

struct libc {
    __typeof__(signal) *signal;
    __typeof__(pthread_sigmask) *pthread_sigmask;
    __typeof__(sigsuspend) *sigsuspend;
    __typeof__(sigaltstack) *sigaltstack;
    __typeof__(execve) *execve;
    __typeof__(execvpe) *execvpe;
    __typeof__(fexecve) *fexecve;
    assertion_failure *assert_fail;
};

/* The first call, which is made as the library is loaded, also sets libc_sigaction,
 * libc_abort and wrappers_apply. */
const struct libc *libc(void);

#endif
