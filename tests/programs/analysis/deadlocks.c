/* Threads that wait for mutexes, until the watchdog has reported the main one.
 *
 *   deadlocks SCENARIO [KIND] */
#include "tests/programs/scenario.h"

#include <faultline/faultline.h>

#include <fcntl.h>
#include <sys/syscall.h>
#include <time.h>

enum { RING_SIZE = 3 };

static pthread_mutex_t *mutexes;
static pthread_barrier_t all_hold_one;

static bool is_kind(const char *kind)
{
    return arguments[0] && strcmp(arguments[0], kind) == 0;
}

static void set_up(unsigned thread_count)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    if (is_kind("recursive"))
        pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    if (is_kind("robust"))
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (is_kind("inherit"))
        pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    mutexes = calloc(RING_SIZE, sizeof(pthread_mutex_t));
    for (int i = 0; i < RING_SIZE; i++)
        REQUIRE(pthread_mutex_init(&mutexes[i], &attributes) == 0);
    pthread_barrier_init(&all_hold_one, NULL, thread_count);
    REQUIRE(faultline_init(NULL) == FAULTLINE_OK);
}

/* Keeps the watchdog quiet until the test, which has seen the threads fall asleep, sends a line. */
static void *beat_until_told(void *unused)
{
    pthread_setname_np(pthread_self(), "heart");
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    for (char byte; read(STDIN_FILENO, &byte, 1) < 0; usleep(1000))
        faultline_heartbeat();
    return idle(unused);
}

FRAME void wait_for(pthread_mutex_t *mutex)
{
    printf("%ld %p\n", syscall(SYS_gettid), (void *)mutex);
    if (is_kind("timed"))
        pthread_mutex_timedlock(mutex, &(struct timespec){time(NULL) + 600});
    else
        pthread_mutex_lock(mutex);
    _exit(1);
}

static void watch_this_thread(void)
{
    start_thread(beat_until_told, NULL);
    REQUIRE(faultline_watchdog(200) == FAULTLINE_OK);
}

static void *take_own_then_next(void *index)
{
    char name[] = {'r', 'i', 'n', 'g', (char)('0' + (intptr_t)index), 0};
    pthread_setname_np(pthread_self(), name);
    pthread_mutex_lock(&mutexes[(intptr_t)index]);
    pthread_barrier_wait(&all_hold_one);
    wait_for(&mutexes[((intptr_t)index + 1) % RING_SIZE]);
    return NULL;
}

SCENARIO(ring)
{
    set_up(RING_SIZE);
    watch_this_thread();
    for (intptr_t i = 1; i < RING_SIZE; i++)
        start_thread(take_own_then_next, (void *)i);
    take_own_then_next(0);
}

static void *hold(void *unused)
{
    pthread_setname_np(pthread_self(), "holder");
    pthread_mutex_lock(&mutexes[0]);
    flockfile(stderr);
    pthread_barrier_wait(&all_hold_one);
    return is_kind("exited") ? NULL : idle(unused);
}

static void *wait_for_stdio(void *unused)
{
    printf("%ld stdio\n", syscall(SYS_gettid));
    flockfile(stderr);
    return unused;
}

SCENARIO(held)
{
    set_up(2);
    pthread_t holder = start_thread(hold, NULL);
    pthread_barrier_wait(&all_hold_one);
    start_thread(wait_for_stdio, NULL);
    if (is_kind("exited"))
        pthread_join(holder, NULL);
    watch_this_thread();
    wait_for(&mutexes[0]);
}

SCENARIO(twice)
{
    set_up(1);
    watch_this_thread();
    pthread_mutex_lock(&mutexes[0]);
    wait_for(&mutexes[0]);
}
