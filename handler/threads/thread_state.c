#include "handler/threads/thread_state.h"

#include <pthread.h>
#include <time.h>

/* glibc may allocate on first use of any other kind of thread-local variable; musl never does, and
 * cannot dlopen() a library that has this kind. */
#ifdef __GLIBC__
__attribute__((tls_model("initial-exec")))
#endif
static _Thread_local struct thread_state state;

struct thread_state *thread_state(void)
{
    if (state.first_check != &state || state.last_check != &state)
        state = (struct thread_state){.first_check = &state, .last_check = &state};
    return &state;
}

/* The kernel's name for a thread's CPU clock is the complement of its id, and three flags. */
pid_t thread_id(void)
{
    clockid_t clock;
    return pthread_getcpuclockid(pthread_self(), &clock) == 0 ? ~(clock >> 3) : 0;
}
