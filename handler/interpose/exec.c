/* Wraps each way of starting a program, so that it gets the signal mask and the ignored signals
 * that it would without us, and an environment in which it can run. */
#include "base/text.h"
#include "handler/interpose/child_environment.h"
#include "handler/interpose/libc.h"
#include "handler/interpose/next.h"
#include "handler/signals/actions.h"
#include "handler/signals/crash.h"
#include "handler/signals/mask.h"

#include <faultline/error.h>

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- Signals ---- */

struct inherited_signals {
    struct mask_pause mask;
    signal_set ignored;
};

static struct inherited_signals pass_on_signals(void)
{
    signal_set before_crash;
    /* The callback of a crash may restart the program. */
    if (crash_program_mask(&before_crash))
        return (struct inherited_signals){{true, signal_set_mask(SIG_SETMASK, before_crash)},
                                          actions_ignore_in_kernel()};
    return (struct inherited_signals){mask_pause(), actions_ignore_in_kernel()};
}

static void take_back_signals(struct inherited_signals inherited)
{
    actions_chain_again(inherited.ignored);
    mask_resume(inherited.mask);
}

/* ---- A program that is named by its file ---- */

enum method { BY_PATH, BY_SEARCH, BY_DESCRIPTOR, BY_FOLDER };

struct start {
    enum method method;
    const char *path;
    char *const *arguments;
    int fd, flags;
    /* Only for posix_spawn() and posix_spawnp(). */
    __typeof__(posix_spawn) *spawn;
    pid_t *pid;
    const posix_spawn_file_actions_t *file_actions;
    const posix_spawnattr_t *attributes;
};

static int call_libc(const struct start *start, char *const *variables)
{
    if (start->spawn)
        return start->spawn(start->pid, start->path, start->file_actions, start->attributes,
                            start->arguments, variables);
    switch (start->method) {
    case BY_SEARCH:
        return libc()->execvpe(start->path, start->arguments, variables);
    case BY_DESCRIPTOR:
        return libc()->fexecve(start->fd, start->arguments, variables);
    case BY_FOLDER: /* older C libraries lack the function */
        return (int)syscall(SYS_execveat, start->fd, start->path, start->arguments, variables,
                            start->flags);
    default:
        return libc()->execve(start->path, start->arguments, variables);
    }
}

static int start_with(void *start, char *const *variables)
{
    struct inherited_signals inherited = pass_on_signals();
    int result = call_libc(start, variables);
    take_back_signals(inherited);
    return result;
}

static enum program_kind kind_of(const struct start *start)
{
    if (start->method == BY_SEARCH)
        return program_kind_of_command(start->path);
    if (start->method == BY_PATH || start->fd == AT_FDCWD || start->path[0] == '/')
        return program_kind_of(start->path);
    char path[PATH_MAX];
    text_print(path, sizeof path, "/proc/self/fd/%d%s%s", start->fd, start->path[0] ? "/" : "",
               start->path);
    return program_kind_of(path);
}

static int start_program(struct start start, char *const *variables)
{
    if (!start.path || !child_environment_preloads_us(variables))
        return start_with(&start, variables);
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    enum program_kind kind = kind_of(&start);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return child_environment_use(variables, kind, start_with, &start);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

FAULTLINE_API int execve(const char *path, char *const arguments[], char *const variables[])
{
    return start_program((struct start){BY_PATH, path, arguments}, variables);
}

FAULTLINE_API int execv(const char *path, char *const arguments[])
{
    return start_program((struct start){BY_PATH, path, arguments}, environ);
}

FAULTLINE_API int execvpe(const char *name, char *const arguments[], char *const variables[])
{
    return start_program((struct start){BY_SEARCH, name, arguments}, variables);
}

FAULTLINE_API int execvp(const char *name, char *const arguments[])
{
    return start_program((struct start){BY_SEARCH, name, arguments}, environ);
}

FAULTLINE_API int fexecve(int fd, char *const arguments[], char *const variables[])
{
    return start_program((struct start){BY_DESCRIPTOR, "", arguments, fd}, variables);
}

/* NOLINTNEXTLINE(readability-redundant-declaration): older C libraries do not declare it */
FAULTLINE_API int execveat(int fd, const char *path, char *const arguments[],
                           char *const variables[], int flags);
int execveat(int fd, const char *path, char *const arguments[], char *const variables[], int flags)
{
    return start_program((struct start){BY_FOLDER, path, arguments, fd, flags}, variables);
}

/* The list ends in NULL, which the variables follow if `has_variables`. */
static int start_from_list(struct start start, const char *first, va_list rest, bool has_variables)
{
    va_list counter;
    size_t count = 1;
    va_copy(counter, rest);
    for (const char *word = first; word; word = va_arg(counter, const char *))
        count++;
    va_end(counter);
    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    start.arguments = arguments;
    return start_program(start, has_variables ? va_arg(rest, char *const *) : environ);
}

#define DEFINE_WITH_LIST(name, method, has_variables)                                              \
    FAULTLINE_API int name(const char *path, const char *first, ...)                               \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = start_from_list((struct start){method, path}, first, rest, has_variables);    \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_WITH_LIST(execl, BY_PATH, false)
DEFINE_WITH_LIST(execle, BY_PATH, true)
DEFINE_WITH_LIST(execlp, BY_SEARCH, false)

#define DEFINE_SPAWN(name, method)                                                                 \
    FAULTLINE_API int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *files,  \
                           const posix_spawnattr_t *attributes, char *const arguments[],           \
                           char *const variables[])                                                \
    {                                                                                              \
        static void *_Atomic known;                                                                \
        return start_program((struct start){method, path, arguments,                               \
                                            .spawn = interpose_next(&known, #name), pid, files,    \
                                            attributes},                                           \
                             variables);                                                           \
    }

DEFINE_SPAWN(posix_spawn, BY_PATH)
DEFINE_SPAWN(posix_spawnp, BY_SEARCH)

/* ---- A command for the shell, which has these wrappers too ---- */

FAULTLINE_API int system(const char *command)
{
    static void *_Atomic known;
    __typeof__(system) *next = interpose_next(&known, "system");
    struct inherited_signals inherited = pass_on_signals();
    int status = next(command);
    take_back_signals(inherited);
    return status;
}

FAULTLINE_API FILE *popen(const char *command, const char *mode)
{
    static void *_Atomic known;
    __typeof__(popen) *next = interpose_next(&known, "popen");
    struct inherited_signals inherited = pass_on_signals();
    FILE *stream = next(command, mode);
    take_back_signals(inherited);
    return stream;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
