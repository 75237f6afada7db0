/* Chooses the allocations to guard. Each thread counts down by itself. */
#ifndef FAULTLINE_ADDONS_HEAP_GUARD_SAMPLER_H
#define FAULTLINE_ADDONS_HEAP_GUARD_SAMPLER_H

#include "base/macros.h"

#include <stdbool.h>
#include <stdint.h>

/* How many allocations pass before the next is due. */
extern SAFE_THREAD_LOCAL int sampler_countdown;

/* Counts an allocation. If this is true, ask sampler_chooses(). */
ALWAYS_INLINE bool sampler_is_due(void)
{
    return !LIKELY(--sampler_countdown >= 0);
}

/* The same, but it does not count. */
ALWAYS_INLINE bool sampler_would_be_due(void)
{
    return !LIKELY(sampler_countdown > 0);
}

/* Whether to guard the allocation that is due. It starts the next countdown. */
bool sampler_chooses(void);

/* One allocation in `rate`, on average, or none for 0. Other threads follow a little later. */
void sampler_set_rate(int rate);

/* Chooses none from now on, whatever the rate. */
void sampler_stop_for_good(void);

/* In the child of a fork(), which would otherwise choose the same as its parent and siblings. */
void sampler_reseed(void);

uint32_t sampler_random(void);

#endif
