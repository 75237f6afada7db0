/* Making indexes in a process that outlives the command. */
#include "symbolizer/cache/index.h"

#include <signal.h>
#include <unistd.h>

/* Whoever reads our output to its end, or needs the CPU, must not wait for the child. */
static void step_into_background(int lock)
{
    enum { NICENESS = 10, LIFE_SECONDS = 600 };
    (void)!nice(NICENESS);
    dup2(lock, 0);
    closefrom(1);
    signal(SIGALRM, SIG_DFL);
    alarm(LIFE_SECONDS);
}

static void start_child(struct symbols *symbols, int lock)
{
    pid_t child = fork();
    if (child > 0)
        setpgid(child, child); /* or closing the terminal would end it */
    if (child != 0)
        return;
    step_into_background(lock);
    for (struct symbols_module *module = NULL; (module = symbols_next_module(symbols, module));)
        if (module->awaits_index)
            index_build(module);
    _exit(0);
}

/* One child can take hundreds of megabytes, so a cache has one at a time. */
void symbols_index_in_background(struct symbols *symbols)
{
    int lock = -1;
    bool is_claimed = false;
    for (struct symbols_module *module = NULL; (module = symbols_next_module(symbols, module));) {
        if (index_is_wanted(module) && (lock >= 0 || (lock = cache_lock()) >= 0))
            is_claimed |= module->awaits_index = index_claim(module);
    }
    if (is_claimed)
        start_child(symbols, lock);
    if (lock >= 0)
        close(lock);
}
