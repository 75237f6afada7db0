/* The frame of a test program whose first argument names one of its scenarios. */
#ifndef FAULTLINE_TESTS_SCENARIO_H
#define FAULTLINE_TESTS_SCENARIO_H

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, used)) static
#define REQUIRE(condition) require(condition, #condition)

struct scenario {
    const char *name;
    void (*run)(void);
};

/* The linker gathers these into one array. */
#define SCENARIO(name)                                                                             \
    FRAME void name(void);                                                                         \
    static const struct scenario *const scenario_##name                                            \
        __attribute__((used, section("scenarios"))) = &(const struct scenario){#name, name};       \
    FRAME void name(void)
extern const struct scenario *const __start_scenarios[], *const __stop_scenarios[];

static char **arguments; /* those after the scenario's name */
static int *volatile null_pointer;
static volatile int zero;

static void require(_Bool holds, const char *condition)
{
    if (!holds) {
        perror(condition);
        _exit(99);
    }
}

FRAME void fault(void)
{
    *null_pointer = 1;
}

FRAME void recurse(void)
{
    volatile char locals[64];
    locals[0] = 1;
    if (!zero)
        recurse();
    zero = locals[0] != 0;
}

FRAME void *idle(void *unused)
{
    while (!zero)
        pause();
    return unused;
}

FRAME pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 * 1024);
    REQUIRE(pthread_create(&thread, &attributes, body, argument) == 0);
    return thread;
}

int main(int argc, char **argv)
{
    arguments = argv + 2;
    setvbuf(stdout, NULL, _IONBF, 0);
    for (const struct scenario *const *at = __start_scenarios; argc > 1 && at < __stop_scenarios;
         at++) {
        if (strcmp((*at)->name, argv[1]) == 0) {
            (*at)->run();
            return 0;
        }
    }
    fputs("no such scenario\n", stderr);
    return 2;
}

#endif
