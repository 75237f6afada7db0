/* Uses the parts of the library that differ between CPUs and C libraries, and does not crash. */
#include <faultline/faultline.h>

#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <threads.h>

static int c11_thread(void *argument)
{
    stack_t stack;
    assert(sigaltstack(NULL, &stack) == 0 && !(stack.ss_flags & SS_DISABLE));
    return *(int *)argument;
}

static void *posix_thread(void *argument)
{
    c11_thread(argument);
    return argument;
}

__attribute__((noipa)) void ask_for_report(void)
{
    void *addresses[8];
    assert(faultline_backtrace(addresses, 8) >= 3);
    uintptr_t caller = (uintptr_t)__builtin_return_address(0);
#ifdef __arm__
    caller &= ~(uintptr_t)1; /* as in backtrace(), an address does not say that it is Thumb code */
#endif
    assert((uintptr_t)addresses[1] == caller);
    assert(faultline_capture_report("asked", FAULTLINE_CAPTURE_PARKED, NULL, NULL) == FAULTLINE_OK);
}

int main(void)
{
    assert(faultline_init(NULL) == FAULTLINE_OK);
    int given = -7, number;
    void *pointer;
    pthread_t posix;
    thrd_t c11;
    assert(pthread_create(&posix, NULL, posix_thread, &given) == 0);
    assert(thrd_create(&c11, c11_thread, &given) == thrd_success);
    assert(pthread_join(posix, &pointer) == 0 && pointer == &given);
    assert(thrd_join(c11, &number) == thrd_success && number == given);
    ask_for_report();
    return 0;
}
