/* Errors for sanitizers to find. */
#include "tests/programs/scenario.h"

#include <limits.h>

SCENARIO(use_after_free)
{
    char *volatile block = malloc(1);
    free(block);
    zero = (unsigned char)*block;
}

SCENARIO(null_write)
{
    fault();
}

SCENARIO(leak)
{
    for (int i = 0; i < 8; i++)
        null_pointer = malloc(64);
}

SCENARIO(overflow)
{
    zero = INT_MAX;
    zero += 1;
}

SCENARIO(overflow_then_abort)
{
    overflow();
    abort();
}

static void *count(void *unused)
{
    static int counter;
    for (int i = 0; i < 1000; i++, usleep(100))
        counter++;
    return counter ? unused : NULL;
}

SCENARIO(race)
{
    pthread_t other = start_thread(count, NULL);
    count(NULL);
    pthread_join(other, NULL);
}

SCENARIO(uninitialized)
{
    int *volatile block = malloc(sizeof *block);
    if (*block == 7)
        puts("seven");
}
