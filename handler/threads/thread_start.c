#include "handler/threads/thread_start.h"

#include "handler/api/fork.h"
#include "handler/api/settings.h"
#include "handler/emulator.h"
#include "handler/interpose/next.h"
#include "handler/signals/mask.h"
#include "handler/threads/alternate_stack.h"
#include "handler/threads/task.h"
#include "handler/threads/thread_state.h"
#include "handler/threads/threads.h"

#include <errno.h>
#include <pthread.h>
#include <threads.h>
#include <time.h>

typedef int create_function(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

static pthread_key_t stack_key;
static bool has_key;

static bool release(struct alternate_stack *stack)
{
    if (!alternate_stack_uninstall())
        return false;
    thread_state()->pool_entry = NULL;
    alternate_stack_give_back(stack);
    return true;
}

/* Other destructors may still overflow, so it lets them go first. */
static void on_thread_exit(void *stack)
{
    if (emulator_is_present)
        task_note_exit();
    if (!thread_state()->is_exiting && pthread_setspecific(stack_key, stack) == 0)
        thread_state()->is_exiting = true;
    else
        release(stack);
}

static void create_key(void)
{
    has_key = pthread_key_create(&stack_key, on_thread_exit) == 0;
}

static bool adopt(struct alternate_stack *stack, bool installs)
{
    if (pthread_setspecific(stack_key, stack) != 0) {
        alternate_stack_give_back(stack);
        return false;
    }
    thread_state()->pool_entry = stack;
    stack->tid = (unsigned)thread_id();
    if (installs && stack->memory)
        alternate_stack_install(stack);
    return true;
}

bool thread_protect(struct faultline_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    if (!has_key)
        return error_set(error, FAULTLINE_ERROR_LIMIT, "no thread-specific key is left");
    mask_adopt();
    if (thread_state()->alternate_stack)
        return true;
    thread_unprotect();
    struct alternate_stack *stack = alternate_stack_take(true);
    return (stack && adopt(stack, true)) || error_out_of_memory(error);
}

void thread_unprotect(void)
{
    struct alternate_stack *stack = thread_state()->pool_entry;
    if (stack && release(stack))
        pthread_setspecific(stack_key, NULL);
}

static bool gives_stacks(const struct settings *settings)
{
    return settings && !(settings->flags & FAULTLINE_NO_THREAD_STACKS);
}

/* Returns the routine's argument. */
static void *begin_thread(struct alternate_stack *stack, const void *frame)
{
    void *argument = stack->argument;
    stack->argument = NULL; /* or leak checkers would take it for a reference */
    adopt(stack, gives_stacks(settings_current));
    mask_adopt();
    threads_note_stack_top(frame);
    return argument;
}

/* These end in a tail call, which leaves no frame of ours under the application's. */
static void *start_posix_thread(void *stack)
{
    void *(*routine)(void *) = ((struct alternate_stack *)stack)->routine.posix;
    return routine(begin_thread(stack, __builtin_frame_address(0)));
}

static int start_c11_thread(void *stack)
{
    int (*routine)(void *) = ((struct alternate_stack *)stack)->routine.c11;
    return routine(begin_thread(stack, __builtin_frame_address(0)));
}

/* A thread for which there is no stack starts all the same. */
static struct alternate_stack *stack_for_new_thread(void *argument)
{
    int saved_errno = errno;
    const struct settings *settings = settings_current;
    struct alternate_stack *stack = settings ? alternate_stack_take(gives_stacks(settings)) : NULL;
    if (stack) {
        stack->argument = argument;
        fork_watch();
    }
    errno = saved_errno;
    return stack;
}

/* A fully static program has no next definition, but the C library's is there by its inner name.
 * A weak reference brings nothing in from an archive; the other two do, in glibc and in musl. */
extern create_function __pthread_create __attribute__((weak, visibility("default")));
__attribute__((used)) static void *const needs_pthread_create[] = {timer_create, pthread_exit};

/* A sanitizer that is linked into the same file has lost the plain name to us. */
extern create_function __interceptor_pthread_create __attribute__((weak, visibility("hidden")));

static create_function *next_pthread_create(void)
{
    static void *_Atomic known;
    if (__interceptor_pthread_create)
        return __interceptor_pthread_create;
    if (__pthread_create)
        return __pthread_create;
    return interpose_next(&known, "pthread_create");
}

FAULTLINE_API int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
                                 void *(*start_routine)(void *), void *arg)
{
    create_function *create = next_pthread_create();
    struct alternate_stack *stack = stack_for_new_thread(arg);
    if (stack)
        stack->routine.posix = start_routine;
    struct mask_pause pause = mask_pause(); /* the thread inherits the program's mask */
    int failure = stack ? create(newthread, attr, start_posix_thread, stack)
                        : create(newthread, attr, start_routine, arg);
    mask_resume(pause);
    if (failure && stack)
        alternate_stack_give_back(stack);
    return failure;
}

FAULTLINE_API int thrd_create(thrd_t *thr, thrd_start_t func, void *arg)
{
    if (__pthread_create) /* thrd_join() takes the result from the low half of the pointer */
        return pthread_create(thr, NULL, (void *)func, arg) == 0 ? thrd_success : thrd_nomem;
    static void *_Atomic known;
    int (*create)(thrd_t *, thrd_start_t, void *) = interpose_next(&known, "thrd_create");
    struct alternate_stack *stack = stack_for_new_thread(arg);
    if (stack)
        stack->routine.c11 = func;
    struct mask_pause pause = mask_pause();
    int result = stack ? create(thr, start_c11_thread, stack) : create(thr, func, arg);
    mask_resume(pause);
    if (result != thrd_success && stack)
        alternate_stack_give_back(stack);
    return result;
}

enum faultline_status faultline_protect_thread(void)
{
    struct faultline_error error;
    return thread_protect(&error) ? FAULTLINE_OK : error.status;
}
