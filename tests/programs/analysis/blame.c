/* Bugs whose function is not the innermost on the stack, or is not on it at all.
 * Usage: blame BUG [POINTER] */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

static volatile int yes = 1, sink;
static char *volatile pointer;

/* The helpers have names that say nothing, so that only their code can give them away. */
NOINLINE _Noreturn void leave(const char *why)
{
    puts(why);
    abort();
}
NOINLINE void undeclared(const char *why)
{
    if (yes)
        puts(why);
    leave("undeclared");
}
static inline __attribute__((always_inline)) void inlined(void)
{
    sink = 9;
    abort();
}
NOINLINE void stop(void)
{
    __builtin_trap();
}
NOINLINE void signal_self(void)
{
    fflush(stdout);
    raise(SIGABRT);
}
NOINLINE void log_at(int level)
{
    sink = level;
    if (level > 2)
        abort();
}
NOINLINE void release(void *block)
{
    free(block);
}
static void on_fault(int number)
{
    sink = number;
    abort();
}

NOINLINE void open_db(void)
{
    if (yes)
        leave("db");
    sink = 1;
}
NOINLINE void parse_config(void)
{
    if (yes)
        leave("config");
    sink = 2;
}
NOINLINE void calls_undeclared(void)
{
    if (yes)
        undeclared("why");
    sink = 3;
}
NOINLINE void calls_inlined(void)
{
    if (yes)
        inlined();
    sink = 4;
}
NOINLINE void calls_trap(void)
{
    if (yes)
        stop();
    sink = 5;
}
NOINLINE void calls_raise(void)
{
    if (yes)
        signal_self();
    sink = 6;
}
NOINLINE void jumps_to_helper(void)
{
    if (yes)
        undeclared("last");
}
NOINLINE void aborts_itself(void)
{
    if (yes)
        abort();
    sink = 7;
}
NOINLINE void always_aborts(void)
{
    sink = 8;
    abort();
}
NOINLINE void logs_first(void)
{
    log_at(2 + yes);
    sink = 10;
}
NOINLINE void logs_second(void)
{
    log_at(3 + yes);
    sink = 11;
}
NOINLINE void store(void)
{
    *pointer = 1;
}

static void via_jump(void)
{
    jumps_to_helper();
    sink++;
}
static void via_inlined(void)
{
    calls_inlined();
    sink++;
}
static void via_loader(void)
{
    store();
    sink++;
}
static void via_saver(void)
{
    store();
    sink--;
}
static void via_handler(void)
{
    signal(SIGSEGV, on_fault);
    store();
    sink++;
}
static void frees_twice(void)
{
    pointer = malloc(8);
    release(pointer);
    release(pointer);
    sink++;
}

#define BUG(function)                                                                              \
    {                                                                                              \
#function, function                                                                        \
    }
static const struct {
    const char *name;
    void (*volatile run)(void);
} bugs[] = {
    BUG(open_db),       BUG(parse_config), BUG(calls_undeclared), BUG(via_inlined),
    BUG(calls_trap),    BUG(calls_raise),  BUG(via_jump),         BUG(aborts_itself),
    BUG(always_aborts), BUG(logs_first),   BUG(logs_second),      BUG(via_loader),
    BUG(via_saver),     BUG(via_handler),  BUG(frees_twice),
};

#ifdef FINGERPRINT
#include <faultline/faultline.h>
#endif

int main(int count, char **words)
{
    pointer = count > 2 ? (char *)strtoul(words[2], NULL, 16) : NULL;
#ifdef FINGERPRINT
    if (faultline_init(NULL) != FAULTLINE_OK ||
        faultline_set_fingerprint("replaced") != FAULTLINE_OK ||
        faultline_set_fingerprint(getenv("FINGERPRINT")) != FAULTLINE_OK)
        return 1;
#endif
    for (size_t i = 0; i < sizeof bugs / sizeof *bugs; i++) {
        if (strcmp(bugs[i].name, words[1]) == 0)
            bugs[i].run();
    }
    return 0;
}
