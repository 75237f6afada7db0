/* cmocka, with the headers that it needs before it, and numbers that are the same in every run. */
#ifndef FAULTLINE_TESTS_SUPPORT_UNIT_H
#define FAULTLINE_TESTS_SUPPORT_UNIT_H

#include "base/macros.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

static inline size_t random_below(size_t limit)
{
    static unsigned short seed[3] = {1, 2, 3};
    return (size_t)nrand48(seed) % limit;
}

/* Small and large magnitudes are equally likely. */
static inline uint64_t random_number(void)
{
    uint64_t bits = 0;
    for (unsigned i = 0; i < 4; i++)
        bits = bits << 16 | random_below(0x10000);
    return bits >> random_below(64);
}

#endif
