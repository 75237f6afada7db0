#include "addons/heap_guard/sampler.h"

#include "base/clock.h"

#include <stdatomic.h>

enum { IDLE_COUNTDOWN = 256 }; /* how often a thread looks whether sampling has started */

SAFE_THREAD_LOCAL int sampler_countdown;
static SAFE_THREAD_LOCAL bool is_counting;
static SAFE_THREAD_LOCAL uint64_t random_state;
static atomic_int current_rate;
static atomic_bool is_stopped;

uint32_t sampler_random(void)
{
    if (random_state == 0)
        random_state = clock_read(CLOCK_MONOTONIC) ^ (uintptr_t)&random_state;
    random_state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = (random_state ^ random_state >> 31) * UINT64_C(0xd3a9f07c5be18627);
    return (uint32_t)(mixed >> 32);
}

static int draw_countdown(int rate)
{
    return (int)(sampler_random() % (2 * (uint32_t)rate - 1));
}

bool sampler_chooses(void)
{
    int rate = is_stopped ? 0 : current_rate;
    bool is_first = !is_counting;
    is_counting = true;
    if (rate == 0) {
        sampler_countdown = IDLE_COUNTDOWN;
        return false;
    }
    sampler_countdown = draw_countdown(rate);
    return !is_first || sampler_random() % (uint32_t)rate == 0;
}

static void restart(void)
{
    is_counting = false;
    sampler_countdown = 0;
}

void sampler_set_rate(int rate)
{
    current_rate = rate;
    restart();
}

void sampler_stop_for_good(void)
{
    is_stopped = true;
}

void sampler_reseed(void)
{
    random_state = 0;
    restart();
}
