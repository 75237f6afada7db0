/* Crashes in a cleanup, which only the unwinding of an exception reaches. Needs -fexceptions. */
#include <pthread.h>

static int *volatile nowhere;

__attribute__((noinline)) void clean_up(const int *value)
{
    *nowhere = *value;
}

__attribute__((noinline)) void leave(void)
{
    if (!nowhere)
        pthread_exit(NULL);
}

__attribute__((noinline)) void guarded(void)
{
    __attribute__((cleanup(clean_up))) int value = 1;
    leave();
    *nowhere = value;
}

int main(void)
{
    guarded();
    return *nowhere;
}
