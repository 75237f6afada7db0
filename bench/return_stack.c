/* Prints the nanoseconds that one call of an empty function takes. return_stack.py builds it with
 * and without the hooks. */
#include "base/clock.h"

#include <stdio.h>

enum { CALLS = 20000000 };

__attribute__((noinline)) static void callee(void)
{
    __asm__ volatile("");
}

int main(void)
{
    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < CALLS; i++)
        callee();
    printf("%f\n", (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - start) / CALLS);
    return 0;
}
